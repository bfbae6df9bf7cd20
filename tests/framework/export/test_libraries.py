import json
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from lightgbm import LGBMClassifier

from framework.data.adapters.image_files import ImageFiles
from framework.data.adapters.text import SentenceEmbedding, Terms
from framework.errors import MedalkitError
from framework.export import kaggle
from framework.export.code import imported_by_user
from framework.export.libraries import decoders_for, libraries_of, libraries_to_ship, pinned_versions, runs_networks
from framework.features.frozen import FrozenBackbone
from framework.models.boosting.lightgbm import LightGBM
from framework.models.network import Network


def write_wheel(folder, name, version, tag="py3-none-any"):
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-{tag}.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{name}.py", f"__version__ = {version!r}")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a library look installed, with these requirements."""

    def make(name, *requirements):
        (info := tmp_path / f"site/{name}-1.dist-info").mkdir(parents=True)
        lines = [f"Name: {name}", "Version: 1", *(f"Requires-Dist: {item}" for item in requirements)]
        (info / "METADATA").write_text("\n".join(lines))
        monkeypatch.syspath_prepend(info.parent)

    return make


def test_only_libraries_that_kaggle_lacks_or_must_match_are_shipped():
    shipped = libraries_to_ship(["numpy", "iniconfig"], {"scikit-learn": "1.7.0", "skops": "0.13.0"})
    assert shipped["scikit-learn"] == "1.7.0" and {"iniconfig", "prettytable", "wcwidth"} < shipped.keys()
    assert not {"numpy", "scipy"} & shipped.keys()


def test_a_requirement_goes_along_unless_kaggles_version_is_known_to_meet_it(install):
    install("newt", "scipy>=1.17", "numpy>=1.24", "safetensors>=0.8", "pyyaml", "iniconfig; python_version < '3.12'")
    assert libraries_to_ship(["newt"], {}).keys() == {"newt", "scipy", "safetensors"}
    install("toad", "torch>=2.13")
    with pytest.raises(MedalkitError, match=r"toad needs torch>=2\.13"):
        libraries_to_ship(["toad"], {})


def test_the_version_that_saved_a_model_wins_over_the_installed_one(tmp_path):
    saved = {"sentence_transformers": "5.1.2", "transformers": "4.57.1", "pytorch": "2.6.0+cu124"}
    (tmp_path / "config_sentence_transformers.json").write_text(json.dumps({"__version__": saved}))
    (tmp_path / "job.json").write_text(json.dumps({"versions": {"lightgbm": "4.6.0", "xgboost_cpu": "2.1.0"}}))
    used = libraries_of([SentenceEmbedding, LightGBM, ImageFiles])
    assert pinned_versions(tmp_path, used, ["xgboost-cpu"]) == {
        **{"sentence-transformers": "5.1.2", "transformers": "4.57.1", "lightgbm": "4.6.0", "xgboost-cpu": "2.1.0"},
        "pillow": metadata.version("pillow"),
    }
    assert libraries_of([LGBMClassifier, Terms]) == {"lightgbm"}
    with pytest.raises(MedalkitError, match="asks for xgboost-cpu"):
        pinned_versions(tmp_path, used, [])


def test_the_notebook_gets_a_gpu_for_any_network_and_only_then(tmp_path):
    class Mine(FrozenBackbone):
        pass

    def has_gpu(*components):
        return runs_networks(components, libraries_of(components) | imported_by_user(tmp_path))

    assert all(map(has_gpu, (FrozenBackbone, Mine, SentenceEmbedding, Network)))
    assert not has_gpu(Terms, ImageFiles, LightGBM, len)
    (tmp_path / "my_adapter.py").write_text("def read():\n    import torch.nn")
    assert has_gpu(LightGBM)


@pytest.mark.slow
def test_wheels_are_carried_for_both_pythons(tmp_path, monkeypatch):
    tags = ["cp311-cp311-manylinux_2_28_x86_64", "cp313-cp313-win_amd64", "cp312-cp312-manylinux2014_x86_64"]
    for tag in tags:
        write_wheel(tmp_path / "index", "newt", "1.0", tag)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "index"))
    with pytest.raises(MedalkitError, match=r"Python 3\.13"):
        kaggle.download_wheels({"newt": "1.0"}, tmp_path / "wheels")
    write_wheel(tmp_path / "index", "newt", "1.0", "cp313-cp313-manylinux_2_24_x86_64")
    kaggle.download_wheels({"newt": "1.0"}, tmp_path / "wheels")
    assert sorted(path.name.split("-")[2] for path in (tmp_path / "wheels").iterdir()) == ["cp312", "cp313"]


@pytest.mark.slow
def test_a_carried_library_replaces_one_that_the_notebook_has_loaded(tmp_path):
    (tmp_path / "code").mkdir()
    shutil.copy(Path(kaggle.__file__).with_name("solution.py"), tmp_path)
    (tmp_path / "export.json").write_text(json.dumps({"libraries": {"iniconfig": "99"}, "server": "mine.serve"}))
    (tmp_path / "code/mine.py").write_text("import iniconfig\ndef serve(run, data):\n    print(iniconfig.__version__)")
    notebook = [sys.executable, "-c", "import iniconfig, runpy; runpy.run_path('solution.py')['main']('.')"]
    failed = subprocess.run(notebook, cwd=tmp_path, capture_output=True, text=True)
    assert failed.returncode and "need iniconfig==99" in failed.stderr
    write_wheel(tmp_path / "wheels", "iniconfig", "99")
    assert subprocess.check_output(notebook, cwd=tmp_path, text=True) == "99\n"


def test_tifffile_goes_along_only_with_a_run_of_images_that_has_tiff_files(tmp_path):
    (tmp_path / "test").mkdir()
    (tmp_path / "test/1.png").touch()
    assert not decoders_for({"pillow"}, tmp_path)
    (tmp_path / "test/2.TIF").touch()
    assert "tifffile" in libraries_to_ship(decoders_for({"pillow"}, tmp_path), {})
    assert not decoders_for({"lightgbm"}, tmp_path)
