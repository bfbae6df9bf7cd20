"""Puts an export together, and keeps it only if it verifies."""

import re
import shutil
import sys
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from framework.errors import MedalkitError, listing
from framework.export.code import copy_code, libraries_to_ship, named_modules
from framework.export.kaggle import Destination, download_wheels
from framework.export.verification import Verification, verify
from framework.files import atomic, read_json, write_json
from framework.runs.inference import StoredRun
from framework.runs.result import Result

OWN_NAMES = (
    *("export.json", "solution.py", "notebook.ipynb", "dataset-metadata.json", "kernel-metadata.json"),
    *("run", "code", "wheels"),
)
# Another version of these libraries gives an adapter slightly different pixels or features.
PINNED_BY_ADAPTER = {"framework.data.adapters.image_files": "pillow", "framework.features.frozen": "timm"}
PINNED_BY_JOB = ("timm", "scikit-learn", "skops")


def export(
    run: StoredRun, folder: Path, destination: Destination, wheels: bool = True, python: str = sys.executable
) -> Verification:
    """Write `folder`, or replace an earlier export there. `python` is the interpreter to verify with."""
    _check_replaceable(folder)
    server = getattr(run.experiment.competition, "server", None)
    if server and not run.is_streamed:
        raise MedalkitError(f"This competition asks one row at a time, but {run.folder} was not validated as a stream.")
    with atomic(folder.resolve()) as draft:
        Result(run.folder).copy_for_prediction(draft / "run")
        modules = _modules(run)
        pinned = _adapter_versions(modules) | _versions(draft / "run")
        libraries = libraries_to_ship(copy_code(modules, draft / "code"), pinned)
        if wheels:
            download_wheels(libraries, draft / "wheels")
        shutil.copyfile(Path(__file__).with_name("solution.py"), draft / "solution.py")
        destination.write(draft, gpu=any(draft.glob("run/**/weights.safetensors")))
        facts = {"libraries": libraries, "server": server}
        write_json(draft / "export.json", facts)
        verification = verify(draft, run, python)
        write_json(draft / "export.json", facts | {"verification": asdict(verification)})
    return verification


def _check_replaceable(folder: Path) -> None:
    names = [path.name for path in folder.iterdir()] if folder.exists() else []
    if foreign := [name for name in names if name not in OWN_NAMES or "export.json" not in names]:
        raise MedalkitError(
            f"{folder} holds {listing(foreign, most=3)}, which would be lost. Export to another folder."
        )


def _modules(run: StoredRun) -> set[str]:
    return named_modules(run.experiment).union(*map(_modules, run.sources.values()))


def _adapter_versions(modules: set[str]) -> dict[str, str]:
    return {name: metadata.version(name) for module, name in PINNED_BY_ADAPTER.items() if module in modules}


def _versions(run: Path) -> dict[str, str]:
    """The versions of the libraries that wrote the stored models, where another version might not read them."""
    versions: dict[str, str] = {}
    for path in run.rglob("job.json"):
        for name, version in read_json(path)["versions"].items():
            if name not in PINNED_BY_JOB or not re.fullmatch(r"[\w.+!]+", version):  # pip will fetch and install it
                raise MedalkitError(f"{path.relative_to(run)} asks for {name} {version}, which no job needs.")
            if versions.setdefault(name, version) != version:
                raise MedalkitError(
                    f"Some models were trained with {name} {version} and some with {versions[name]}, and Kaggle can "
                    "load only one. Delete the older ones' folders under `jobs`, and run the experiment again."
                )
    return versions
