import pytest

from competitions.cmi.generator import generate


@pytest.fixture(scope="session")
def data_dir(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cmi")
    generate(directory, train_subjects=4, test_subjects=2)
    return directory
