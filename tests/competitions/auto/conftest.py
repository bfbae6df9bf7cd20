"""Small generated competitions in the layouts that Kaggle uses."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image
from sklearn.datasets import load_digits

WORDS = np.array(["the", "a", "of", "old", "dark", "house", "sea", "night", "said", "very", "long", "door"])


def write(folder, frame, targets, sample, id=None, cut=0.75):
    """Returns the test rows' answers."""
    train, test = frame[: int(cut * len(frame))], frame[int(cut * len(frame)) :]
    train.to_csv(folder / "train.csv", index=False)
    test.drop(columns=targets).to_csv(folder / "test.csv", index=False)
    pd.DataFrame(({id: test[id]} if id else {}) | sample).to_csv(folder / "sample_submission.csv", index=False)
    return test[targets].reset_index(drop=True)


def sentences(rng, markers):
    return [" ".join(rng.permutation([*rng.choice(WORDS, 6), *own])) for own in markers]


def passengers(folder, rng, rows=600):
    deck, side = rng.choice(list("ABCD"), rows), rng.choice(list("PS"), rows)
    age = np.where(rng.random(rows) < 0.1, np.nan, rng.integers(80, size=rows))
    frame = pd.DataFrame({"PassengerId": [f"{n:04}_01" for n in range(rows)], "Age": age, "Ship": "Titan"})
    frame["Cabin"] = [f"{d}/{n}/{s}" for d, n, s in zip(deck, rng.integers(900, size=rows), side, strict=True)]
    frame["Name"] = [f"Name{n} Family{n % 200}" for n in range(rows)]
    frame["VIP"] = rng.choice(["True", "False", ""], rows)
    frame["Transported"] = (side == "S") | (age < 12)
    return write(folder, frame, ["Transported"], {"Transported": False}, "PassengerId")


def rentals(folder, rng, rows=800):
    times, temp = pd.date_range("2024-01-01", periods=rows, freq="h"), rng.normal(15, 5, rows).round(1)
    count = np.exp(3 + np.sin(times.hour / 24 * 2 * np.pi) + temp / 15).round().astype(int)
    frame = pd.DataFrame({"datetime": times, "temp": temp, "casual": count // 3, "count": count})
    return write(folder, frame, ["casual", "count"], {"count": 0}, "datetime")[["count"]]


def authors(folder, rng, rows=300):
    author = rng.choice(["EAP", "HPL", "MWS"], rows)
    marks = {"EAP": ["raven"], "HPL": ["eldritch"], "MWS": ["creature"]}
    frame = pd.DataFrame({"id": [f"id{n}" for n in range(rows)], "text": sentences(rng, map(marks.get, author))})
    return write(folder, frame.assign(author=author), ["author"], dict.fromkeys(marks, 1 / 3), "id")


def comments(folder, rng, rows=300):
    labels = pd.DataFrame(rng.random((rows, 2)) < 0.3, columns=["toxic", "threat"]).astype(int)
    text = sentences(rng, [["rude"] * a + ["or else"] * b for a, b in labels.to_numpy()])
    frame = labels.assign(id=range(rows), comment=text)
    return write(folder, frame, ["toxic", "threat"], {"threat": 0.5, "toxic": 0.5}, "id")


def tags(folder, rng, rows=300):
    x = rng.normal(size=(rows, 3))
    listed = [" ".join(np.array(["haze", "road", "water"])[row > 0]) for row in x]
    frame = pd.DataFrame(x, columns=list("abc")).assign(image_name=[f"i{n}" for n in range(rows)], tags=listed)
    return write(folder, frame, ["tags"], {"tags": "haze road"}, "image_name")


def digits(folder, rng, rows=600):
    bundled = load_digits()
    frame = pd.DataFrame(bundled.data[:rows].astype(int)).add_prefix("pixel").assign(label=bundled.target[:rows])
    return write(folder, frame, ["label"], {"ImageId": range(1, rows // 4 + 1), "Label": 0})


def pictures(folder, rng, rows=80):
    """The test has no table of its own, and its files' names are also the training files'."""
    for side, count in (("train", rows), ("test", rows // 4)):
        (folder / side).mkdir()
        green = rng.integers(2, size=count)
        for number, is_green in enumerate(green):
            pixels = rng.integers(100, size=(*rng.integers(20, 40, 2), 3)) + np.array([0, 120 * is_green, 0])
            Image.fromarray(pixels.astype(np.uint8)).save(folder / side / f"{number}.png")
        table = pd.DataFrame({"id": range(count), "has_cactus": green if side == "train" else 0.5})
        table.to_csv(folder / ("train_labels.csv" if side == "train" else "sample_submission.csv"), index=False)
    return pd.DataFrame({"has_cactus": green})


def tones(folder, rng, rows=120):
    (folder / "audio").mkdir()
    pitch = rng.choice(["low", "high"], rows)
    for number in range(rows):
        time = np.arange(rng.integers(2000, 4000)) / 8000
        wave = 0.3 * np.sin(2 * np.pi * (300 if pitch[number] == "low" else 900) * time)
        soundfile.write(folder / f"audio/c{number}.wav", wave + rng.normal(0, 0.05, len(time)), 8000)
    frame = pd.DataFrame({"fname": [f"c{n}.wav" for n in range(rows)], "speaker": [f"p{n // 15}" for n in range(rows)]})
    return write(folder, frame.assign(label=pitch), ["label"], {"label": "low"}, "fname")


def surfaces(folder, rng, rows=160):
    """Long-format signals with the labels in a file of their own; each robot drives on each surface five times."""
    surface = np.tile(["carpet", "tiles"], rows // 2)
    lines = pd.DataFrame({"series_id": np.repeat(range(rows), 30), "measurement_number": np.tile(range(30), rows)})
    lines["row_id"] = lines["series_id"].astype(str) + "_" + lines["measurement_number"].astype(str)
    lines["robot"] = lines["series_id"] // 10
    lines["shake"] = rng.normal(size=len(lines)) * np.repeat(np.where(surface == "tiles", 1.4, 1), 30)
    labels = pd.DataFrame({"series_id": range(rows), "surface": surface})
    lines[: 120 * 30].to_csv(folder / "X_train.csv", index=False)
    lines[120 * 30 :].to_csv(folder / "X_test.csv", index=False)
    labels[:120][::-1].to_csv(folder / "y_train.csv", index=False)
    labels[120:].assign(surface="tiles").to_csv(folder / "sample_submission.csv", index=False)
    return labels[120:][["surface"]].reset_index(drop=True)


@pytest.fixture
def competition(tmp_path):
    """Writes the named competition, and returns its folder and answers. A decoy fails any run that reads it."""

    def make(name):
        folder = tmp_path / name
        folder.mkdir()
        (folder / "solution.csv").write_bytes(b"\xff\xfe not a table")
        return folder, globals()[name](folder, np.random.default_rng(0))

    return make
