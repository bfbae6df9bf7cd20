import shutil

import pytest

from competitions.indoor.competition import IndoorLocation
from competitions.indoor.generator import generate
from framework.data.cache import Cache
from framework.data.folder import DataFolder


@pytest.fixture(scope="session")
def mall(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mall")
    generate(folder / "data", sites=1, paths=18)
    return DataFolder(folder / "data", Cache(folder / "cache"))


@pytest.fixture
def spare_mall(mall, tmp_path):
    return DataFolder(shutil.copytree(mall.path, tmp_path / "data"), Cache(tmp_path / "cache"))


@pytest.fixture(scope="session")
def sides(mall):
    """The training and the test tasks, by name."""
    competition = IndoorLocation()
    return [{task.name: task for task in read(mall)} for read in (competition.train, competition.test)]
