"""One small competition, saved in many ways and with many faults, from its files to its submission."""

import csv
import io
from contextlib import redirect_stdout

import numpy as np
import pandas as pd
import pytest

from framework.cli.main import main
from framework.data.folder import DataFolder
from framework.data.table_competition import TableCompetition
from framework.errors import MedalkitError
from framework.runs.runner import run_experiment

LABELS = ["NA", "None", "True", "01", "1.0", "żółw"]


def csv_text(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


FORMS = {
    "windows": lambda frame, path: path.write_text(csv_text(frame), encoding="utf-8-sig", newline="\r\n"),
    "german": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "tabs": lambda frame, path: frame.to_csv(path.with_suffix(".tsv"), index=False, sep="\t"),
    "titled": lambda frame, path: path.write_text("Export\n\n" + csv_text(frame).replace("\n", "\n\n"), "utf-8"),
    "index": lambda frame, path: frame.to_csv(path),
    "reordered": lambda frame, path: frame.iloc[::-1, ::-1].to_csv(path, index=False),
    "capitals": lambda frame, path: frame.rename(columns=str.upper).to_csv(path.with_name(path.name.upper())),
    "gzip": lambda frame, path: frame.to_csv(f"{path}.gz", index=False),
    "zip": lambda frame, path: frame.to_csv(f"{path}.zip", index=False),
    "parquet": lambda frame, path: frame.to_parquet(path.with_suffix(".parquet")),
}


@pytest.fixture
def frames():
    """The label is a function of `x`; the other columns are all awkward in some way."""
    rng, number = np.random.default_rng(0), np.arange(120)
    frame = pd.DataFrame({"id": [f"{n:03}" if n % 2 else f"{n:04}_01" for n in number], "subject": number // 12})
    frame["x"] = 10 * (number % 6) + 0.25
    frame["ratio"] = np.where(number % 7, rng.random(120).round(2), np.inf)
    frame = frame.assign(town=[f"t{n // 40}" for n in number], constant=1, empty="", label=np.tile(LABELS, 20))
    test = frame[96:]
    return {"train": frame[:96], "test": test.drop(columns="label"), "sample_submission": test[["id"]].assign(label=0)}


def save(frames, folder, form=FORMS["windows"]):
    folder.mkdir(exist_ok=True)
    for name, frame in frames.items():
        form(frame, folder / f"{name}.csv")
    return folder


def read(folder, **settings):
    competition, data = TableCompetition(id="id", target="label", group="subject", **settings), DataFolder(folder)
    (train,), (test,) = competition.train(data), competition.test(data)
    return train, test, competition.sample(data, test)


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_values_that_were_saved(frames, tmp_path, form):
    train, test, sample = read(save(frames, tmp_path, FORMS[form]))
    for task, frame in ((train, frames["train"]), (test, frames["test"])):
        task = task.select(pd.Index(frame["id"]))
        cells = task.view("table").read().rename(columns=str.lower)
        np.testing.assert_array_equal(cells[["x", "ratio"]], frame[["x", "ratio"]].replace(np.inf, np.nan))
        assert (list(cells["town"]), list(task.groups)) == (list(frame["town"]), list(frame["subject"].astype(str)))
    labels = np.array(train.target("label").columns)[train.select(pd.Index(frames["train"]["id"])).truth()]
    assert list(labels) == list(frames["train"]["label"])
    assert sorted(sample.iloc[:, 0]) == sorted(frames["test"]["id"])


def test_ids_and_labels_come_back_as_written_from_every_command(frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = [["id", "label"], *map(list, zip(frames["test"]["id"], LABELS * 4, strict=True))]
    frames["train"].loc[0, ["x", "label"]] = [-50, "one row"]
    data, run = save(frames, tmp_path / "dane, (1) [ż]=x", FORMS["german"]), tmp_path / "bieg, [ż] {1}"
    settings = ["competition.id=id", "competition.target=label", "metric=accuracy", "cv.folds=2"]
    settings += ["members.trees.rounds=20", "members.trees.params.min_data_in_leaf=2"]
    assert main(["run", "experiment=examples/table", f"data.dir={data}", f"run.dir={run}", *settings]) == 0
    assert main(["predict", str(run), f"data.dir={save(frames, tmp_path / 'ż, 2', FORMS['parquet'])}"]) == 0
    assert rows_of(run / "submission.csv") == rows_of(tmp_path / "submission.csv") == expected

    classes = [*LABELS, "one row"]
    theirs = pd.DataFrame(0.01 + 0.93 * np.eye(7)[np.arange(120) % 6], columns=classes)
    theirs.insert(7, "ID", [*frames["train"]["id"], *frames["test"]["id"]])
    FORMS["german"](theirs[96:], tmp_path / "test (ż).csv")
    FORMS["reordered"](theirs[:96].assign(ID=theirs["ID"].str.replace(r"^0+(\d+)$", r"\1", regex=True)), "oof.csv")
    assert main(["blend", str(run), "--csv", "oof.csv", "test (ż).csv", "run.dir=blend, [ż]"]) == 0
    assert rows_of(tmp_path / "blend, [ż]/submission.csv") == expected
    assert main(["assign", "test (ż).csv", "--capacity", "4", "-o", "labels.csv"]) == 0
    assert rows_of(tmp_path / "labels.csv") == expected


@pytest.mark.parametrize(
    ("name", "column", "value", "message"),
    [
        ("train", "label", "", "data row 6, column 'label' is empty"),
        ("train", "id", "001", "data row 6, column 'id' repeats the id '001'"),
        ("test", "id", "097", "data row 6, column 'id' repeats the id '097'"),
        ("train", "subject", "0.0", "data row 6, column 'subject' differs from the group '0'"),
        ("test", "subject", "8.", "data row 6, column 'subject' differs from the group '8'"),
        ("test", "x", "high", "data row 6, column 'x': 'high'"),
        ("extra", "x", "high", "data row 6, column 'x': 'high'"),
    ],
)
def test_a_faulty_cell_is_named_with_its_file(frames, tmp_path, name, column, value, message):
    frames["extra"] = frames["train"].assign(x=frames["train"]["x"] + 1, constant=2)
    frames["extra"].loc[0, "label"] = ""  # it is left out, and the rows keep their numbers
    frames[name] = frames[name].astype(str).reset_index(drop=True)
    frames[name].loc[5, column] = value
    with pytest.raises(MedalkitError, match=rf"{name}\.csv, {message}"):
        read(save(frames, tmp_path), extra_file="extra.csv")


@pytest.mark.parametrize("name", ["train", "test", "sample_submission"])
def test_a_header_alone_is_refused(frames, tmp_path, name):
    with pytest.raises(MedalkitError, match=rf"{name}\.csv has no rows"):
        read(save(frames | {name: frames[name][:0]}, tmp_path))


def test_an_na_among_numbers_is_a_missing_label_unless_it_is_listed_as_a_class(frames, tmp_path):
    frames["train"] = frames["train"].assign(label=["0", "1"] * 47 + ["1", "NA"])
    with pytest.raises(MedalkitError, match="data row 96, column 'label' has no label"):
        read(save(frames, tmp_path))
    assert read(tmp_path, classes=[0, 1, "NA"])[0].target("label").columns == ("0", "1", "NA")


def test_a_test_group_too_large_for_its_quota_stops_the_run_before_training(table_config, table_data, tmp_path):
    pd.read_csv(table_data / "test.csv", dtype=str).assign(subject="S0").to_csv(table_data / "test.csv")
    steps = {"assign": {"_target_": "assign", "capacity": 8}}
    with pytest.raises(MedalkitError, match="on the test rows: Group 'S0' has 50 rows"), redirect_stdout(io.StringIO()):
        run_experiment(table_config(competition={"group": "subject"}, postprocess=steps))
    assert not (tmp_path / "run/jobs").exists()
