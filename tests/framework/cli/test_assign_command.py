import numpy as np
import pandas as pd
import pytest

from framework.cli.main import main

CLEAN = "id,subject,cat,dog\n007,a,0.6,0.4\n2,b,0.7,0.3\n3,a,0.9,0.1\n4,b,0.55,0.45\n"
PER_SUBJECT = "--id id --group subject --capacity 1"
LABELS = "id,label\n007,dog\n2,cat\n3,cat\n4,dog\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(text, options):
        (tmp_path / "p.csv").write_text(text, encoding="utf-8", newline="")
        status = main(["assign", "p.csv", *options.split()])
        printed = capsys.readouterr()
        return printed.out if status == 0 else printed.err

    return run


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", ",note\n"),
        CLEAN.replace("7,a", "7,\u00e9").replace("3,a", "3,e\u0301"),
        CLEAN.replace(",", ";").replace(".", ","),
        "\ufeffModel 3\r\n\r\n" + CLEAN.replace("\n", "\r\n\r\n").replace("subject", "Subject"),
    ],
)
def test_labels_are_written_by_id(run, tmp_path, text):
    run(text, f"{PER_SUBJECT} -o labels.csv")
    assert (tmp_path / "labels.csv").read_text() == LABELS


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ("--group subject --capacity dog=2,cat=0", "dog dog dog dog"),
        ("--group subject --capacity inf", "cat cat cat cat"),
        ("--group subject --group-proportions equal", "dog cat cat dog"),
        ("--classes cat dog --proportions 1,3", "dog dog cat dog"),
        ("--classes cat dog --proportions equal --tolerance 1", "cat cat cat dog"),
        ("--group subject --capacity 1,2 --proportions 1,3", "dog dog cat dog"),
        ("--classes dog --proportions equal", "1 0 0 1"),
        ("--classes cat dog --capacity 1 --overflow relax", "cat cat cat dog"),
    ],
)
def test_each_constraint(run, options, labels):
    assert [line.split(",")[1] for line in run(CLEAN, options).splitlines()[1:]] == labels.split()


def test_a_zero_is_unlikely_but_minus_infinity_forbids(run):
    assert run("a,b\n1,0\n1,0\n", "--capacity 1").split()[1:] in (["0,a", "1,b"], ["0,b", "1,a"])
    assert "no class left for row" in run("a,b\n0,-inf\n0,-inf\n", "--capacity 1 --logits")


def test_known_labels_are_kept(run):
    assert run("1,2,known\n0.9,0.1,2.0\n0.1,0.9,\n", "--capacity 1 --pinned known") == "id,label\n0,2\n1,1\n"


def test_parquet_in_and_probabilities_out(tmp_path):
    source, output = tmp_path / "p.parquet", tmp_path / "out.parquet"
    pd.DataFrame({"id": [5, 6], "cat": [0.6, 0.9], "dog": [0.4, 0.1]}).to_parquet(source)
    assert main(["assign", str(source), "--capacity", "1", "--soft", "-o", str(output)]) == 0
    np.testing.assert_allclose(pd.read_parquet(output).to_numpy(), [[5, 1 / 7, 6 / 7], [6, 6 / 7, 1 / 7]])


def test_a_file_without_rows_gives_a_header(run):
    assert run("id,subject,cat,dog\n", PER_SUBJECT) == "id,label\n"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN.replace("0.7", ""), PER_SUBJECT, "data row 2, column 'cat' is empty"),
        (CLEAN.replace("0.7", "-0.7"), PER_SUBJECT, "pass --logits"),
        (CLEAN.replace("0.7", "0.2"), PER_SUBJECT, "data row 2: 'cat', 'dog' sum to 0.5"),
        (CLEAN.replace("2,b", "2,"), PER_SUBJECT, "data row 2, column 'subject' is empty"),
        (CLEAN.replace("3,a", "2,a"), PER_SUBJECT, "data row 3, column 'id' repeats the id '2'"),
        (CLEAN.replace("3,a", "3,A"), PER_SUBJECT, "only in letter case"),
        (CLEAN.replace("3,a", "3,\uff41."), PER_SUBJECT, "data row 3, column 'subject' differs"),
        (CLEAN.replace("2,b", "2,a"), PER_SUBJECT, "Group 'a' has 3 rows"),
        (CLEAN, "--capacity 2", "Name the class columns with --classes"),
        ("0.6,0.4\n0.3,0.7\n", "--capacity 1", "starts with probabilities"),
        (CLEAN, "--group subjet --capacity 1", "Did you mean 'subject'"),
        (CLEAN, "--group subject --capacity cat=1", "a number for each of 'cat', 'dog'"),
        (CLEAN, "--group subject", "Name a constraint"),
        (CLEAN, "--group subject --proportions equal", "--group-proportions"),
        (CLEAN, f"{PER_SUBJECT} --logits", "Leave out --logits"),
        (CLEAN, f"{PER_SUBJECT} -o p.csv", "names the input file"),
    ],
)
def test_problems_are_named(run, tmp_path, text, options, message):
    assert message in run(text, options)
    assert (tmp_path / "p.csv").read_text() == text
