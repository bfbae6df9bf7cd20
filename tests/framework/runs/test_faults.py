"""Full disks, damaged files and failing members, through the command. tests/system/test_kill.py has the signals."""

import resource
import shutil
import signal
from pathlib import Path

import pytest
from sklearn.neural_network import MLPClassifier

from framework.cli.main import main
from framework.models.boosting.lightgbm import LightGBM
from framework.runs.runner import run_experiment


@pytest.fixture
def words(table_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [
        *("run", "experiment=examples/table", f"data.dir={table_data}", "data.cache=cache", "run.dir=run"),
        *("competition.id=id", "competition.target=label", "metric=accuracy", "cv.folds=2", "members.trees.rounds=5"),
    ]


def cut_short(*patterns):
    files = [file for pattern in patterns for file in Path().glob(pattern) if file.is_file()]
    for file in files:
        contents = file.read_bytes()
        file.unlink()
        file.write_bytes(contents[: len(contents) // 2])
    assert files


def models():
    return {path: path.stat().st_mtime_ns for path in Path("run/jobs").glob("*/*/model")}


def test_damaged_files_are_made_again_and_only_a_damaged_model_is_retrained(words, capsys):
    assert main(words) == 0
    expected, trained = Path("run/submission.csv").read_bytes(), models()
    cut_short("cache/**/*.npy", "run/folds/*", "run/jobs/*/*/validation/*.parquet", "run/jobs/*/*/test-*/*.json")
    cut_short("run/result/**/*", "run/submission.csv", "run/metrics.json")
    assert main(words) == 0 and Path("run/submission.csv").read_bytes() == expected and models() == trained
    cut_short("run/jobs/*/fold0*/model/booster-0.txt")
    assert main(words) == 0 and Path("run/submission.csv").read_bytes() == expected
    assert "trees, fold 0, seed 0: its files are damaged" in capsys.readouterr().out
    assert [path.parent.name[:5] for path, _ in models().items() & trained.items()] == ["fold1"]


def test_predicting_or_blending_names_a_damaged_file_or_does_not_need_it(words, capsys):
    assert main([*words, "+postprocess=temperature"]) == 0
    Path("run").rename("whole")
    expected, needed = Path("whole/submission.csv").read_bytes(), set()
    for file in (path for path in Path("whole").rglob("*") if path.is_file() and "fold1" not in str(path)):
        shutil.rmtree("run", ignore_errors=True)
        shutil.copytree("whole", "run")
        cut_short(damaged := str(Path("run", *file.parts[1:])))
        commands = [["predict", "run", "-o", "out.csv"]] + [["blend", "run", "run.dir=blend"]] * ("oof" in damaged)
        for command in commands:
            if main(command):
                assert f"{damaged} is damaged" in capsys.readouterr().err
                needed.add(file.name)
            elif command[0] == "predict":
                assert Path("out.csv").read_bytes() == expected
    assert {"run.json", "config.yaml", "manifest.json", "booster-0.txt", "temperature.parquet"} <= needed


@pytest.mark.parametrize("change", ["members.trees.rounds=1", "+postprocess=temperature"])
def test_a_full_disk_is_named_and_leaves_the_earlier_result(words, capsys, change):
    assert main(words) == 0
    words.append(change)
    earlier, limits = models(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (300, limits[1]))
    try:
        status = main(words)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 2 and "There is no room to write run/" in capsys.readouterr().err
    assert earlier.items() <= models().items() and not any(Path("run").rglob(".new-*"))
    assert main(["predict", "run"]) == 0
    assert Path("submission.csv").read_bytes() == Path("run/submission.csv").read_bytes()
    assert main(words) == 0


@pytest.mark.parametrize("sweep", [[], ["-m"]])
def test_a_member_that_fails_to_predict_is_named_and_keeps_its_training(words, capsys, monkeypatch, sweep):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="1"):
        patch.setattr(LightGBM, "predict", lambda *_: 1 / 0)
        raise SystemExit(main([*words, *sweep]))
    message, place, advice = capsys.readouterr().err.splitlines()
    assert (message, place) == ("Error: ZeroDivisionError: division by zero", "This happened in trees, fold 0, seed 0.")
    (kept,) = Path("run").rglob("traceback.txt")
    assert advice.endswith(f"{kept}.") and "1 / 0" in kept.read_text()
    assert len(list(Path("run").rglob("booster-0.txt"))) == 1
    assert main([*words, *sweep]) == 0 and not kept.exists()


@pytest.mark.filterwarnings("ignore:Training interrupted")
def test_a_model_that_swallows_ctrl_c_is_not_stored_as_finished(table_config, tmp_path, monkeypatch):
    monkeypatch.setattr(MLPClassifier, "_update_no_improvement_count", lambda *_: signal.raise_signal(signal.SIGINT))
    member = {"_target_": "sklearn", "estimator": {"_target_": "sklearn.neural_network.MLPClassifier"}}
    with pytest.raises(KeyboardInterrupt):
        run_experiment(table_config({"mlp": member}))
    assert not any(tmp_path.rglob("job.json"))


def test_a_reused_folder_gives_what_a_fresh_one_does_and_keeps_its_models(words, table_data):
    assert main(words) == 0
    train = (table_data / "train.csv").read_text(encoding="utf-8")
    for number, change in enumerate(["cv.seed=1", "cv.folds=3", "members.trees.learning_rate=0.5", "seed=0"]):
        if change == "seed=0":  # the first settings again, with other labels
            (table_data / "train.csv").write_text(train.replace(",True,", ",NA,", 9), encoding="utf-8")
        earlier = models()
        assert main([*words, change]) == main([*words, change, f"run.dir=fresh{number}"]) == 0
        assert earlier.items() < models().items()
        for side in ("oof", "test"):
            name = f"result/{side}/trees.parquet"
            assert Path("run", name).read_bytes() == Path(f"fresh{number}", name).read_bytes()
