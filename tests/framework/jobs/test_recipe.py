import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from framework import fingerprints
from framework.jobs.execution import Execution
from framework.reach import find_source, reached
from framework.runs.runner import run_experiment

ROOT = Path(__file__).parents[3]
ENCODED = [{"_target_": "target_encoding"}]
MEMBERS = {
    "trees": {"_target_": "lightgbm", "rounds": 2, "features": ENCODED},
    "net": {"_target_": "network", "epochs": 1, "encoders": {"table": {"_target_": "mlp"}}},
}
# These only pass on what a job says.
AROUND_A_JOB = ("framework.jobs.progress", "framework.jobs.schedule", "framework.messages")


@pytest.mark.slow
@pytest.mark.parametrize("name", MEMBERS)
def test_the_fingerprint_covers_every_function_that_a_job_is_seen_to_call(table_config, monkeypatch, name):
    covered, called, run_job = set(), set(), Execution._run

    def note_covered(*arguments):
        found = reached(*arguments)
        if "recipe_digest" in {frame.f_code.co_name for frame in _callers()}:
            covered.update((module, digest) for module, digests in found.items() for digest in digests)
        return found

    def traced(*arguments):
        sys.setprofile(lambda frame, *_: called.add((frame.f_globals.get("__name__"), frame.f_code.co_qualname)))
        try:
            return run_job(*arguments)
        finally:
            sys.setprofile(None)

    monkeypatch.setattr(fingerprints, "_reached_in_framework", note_covered)
    monkeypatch.setattr(Execution, "_run", traced)
    config = table_config({name: MEMBERS[name]}, cv={"folds": 2})
    with monkeypatch.context() as untraced:  # the first run imports what the member needs
        untraced.setattr(Execution, "_run", run_job)
        run_experiment(config)
    run_experiment(config | {"seed": 1})
    ours = {(module, function.partition(".")[0]) for module, function in called if str(module).startswith("framework.")}
    missed = {
        (module, definition)
        for module, definition in ours
        for statement in find_source(module).statements
        if definition in statement.defines and (module, statement.digest) not in covered and module not in AROUND_A_JOB
    }
    assert len(ours) > 20 and not missed


def _callers():
    frame = sys._getframe()
    while frame := frame.f_back:
        yield frame


@pytest.mark.slow
def test_only_an_edit_to_the_code_that_a_job_runs_retrains_it(table_config, tmp_path):
    copy = tmp_path / "copy"
    for package in ("framework", "competitions"):
        shutil.copytree(ROOT / package, copy / package)
    (copy / "config.yaml").write_text(yaml.safe_dump(table_config(MEMBERS, cv={"folds": 2})))
    script = "import yaml, framework.runs.runner as r; r.run_experiment(yaml.safe_load(open('config.yaml')))"
    cache = Path(os.environ["MEDALKIT_CACHE"])

    def made():
        return set(tmp_path.glob("run/jobs/*/*")) | {entry for entry in cache.glob("*/*") if entry.is_dir()}

    def remade_after(*edits):
        for name, old, new in edits:
            text = (copy / "framework" / name).read_text()
            assert old in text
            (copy / "framework" / name).write_text(text.replace(old, new, 1))
        before = made()
        subprocess.run([sys.executable, "-c", script], cwd=copy, check=True, capture_output=True)
        return {"views" if path.is_relative_to(cache) else path.parent.name for path in made() - before}

    assert remade_after() == {"trees", "net", "views"}
    prose = [(name, '"""', '# A comment.\n"""More words. ') for name in ("models/boosting/base.py", "data/views.py")]
    prose += [("data/task.py", "    def __len__(self) -> int:\n", '    def __len__(self) -> int:\n        "Rows."\n')]
    not_run = [
        ("models/sequences/packing.py", "= 64", "= 32"),
        ("data/reading/bands.py", "\nimport ", "\nX = 1\nimport "),
    ]
    assert remade_after(*prose, *not_run) == set()
    # The trainer is imported inside a method, and only when a network trains.
    assert remade_after(("models/training/trainer.py", "2**62", "2**61")) == {"net"}
    of_trees = ("models/boosting/base.py", "\n    def fit(", "\n    edited = True\n\n    def fit(")
    assert remade_after(of_trees, ("data/reading/tables.py", "\nimport ", "\nX = 1\nimport ")) == {"trees", "views"}


@pytest.mark.parametrize(
    ("start", "run", "not_run"),
    [
        ("cmi.reading.read", ["cmi.features", "cmi.wear"], ["cmi.metric", "cmi.serving"]),
        ("indoor.sites._read", ["indoor.traces", "indoor.motion", "indoor.extraction"], ["indoor.lattice"]),
        ("auto.planner", ["auto.survey", "auto.candidates", "auto.table_search"], ["auto.inspect", "auto.pictures"]),
    ],
)
def test_what_the_plugins_cache_depends_on_the_code_that_made_it(start, run, not_run):
    code = reached([f"competitions.{start}"], within="competitions")
    found = {name.removeprefix("competitions.") for name in code if code[name]}
    assert found >= set(run) and found.isdisjoint(not_run)
