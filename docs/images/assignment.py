"""Draws assignment.png from generated scores: python docs/images/assignment.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import softmax

from framework.postprocess import OnlineAssigner, assign

CLASSES, SUBJECTS, SHOWN = 8, 1000, 4
RIGHT, WRONG, ONLINE = "#1b7837", "#c51b2d", "#e08214"


def generate(signal: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Logits, subjects and labels; each subject shows each class once."""
    rng = np.random.default_rng(0)
    labels = np.concatenate([rng.permutation(CLASSES) for _ in range(SUBJECTS)])
    logits = signal * (signal * np.eye(CLASSES)[labels] + rng.normal(size=(len(labels), CLASSES)))
    return logits, np.arange(len(labels)) // CLASSES, labels


def draw_subject(axes: plt.Axes, title: str, logits: np.ndarray, chosen: np.ndarray, labels: np.ndarray) -> None:
    axes.imshow(softmax(logits, axis=1), cmap="Blues", vmin=0, vmax=1.6)
    for correct, marker, colour, name in [(True, "o", RIGHT, "right"), (False, "X", WRONG, "wrong")]:
        rows = np.flatnonzero((chosen == labels) == correct)
        axes.scatter(chosen[rows], rows, s=110, marker=marker, color=colour, edgecolor="white", label=name)
    axes.set(title=f"{title}: {(chosen == labels).sum()} of {CLASSES} right", xlabel="class (darker is more probable)")
    axes.set(xticks=range(CLASSES), ylabel="row of one subject")


def accuracies(signal: float) -> list[float]:
    logits, subjects, labels = generate(signal)
    assigner = OnlineAssigner()
    online = [assigner.step(subject, row) for subject, row in zip(subjects, logits, strict=True)]
    return [(chosen == labels).mean() for chosen in (logits.argmax(axis=1), online, assign(logits, subjects))]


if __name__ == "__main__":
    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
    logits, _, labels = (array[SHOWN * CLASSES :][:CLASSES] for array in generate(2.0))
    draw_subject(left, "argmax", logits, logits.argmax(axis=1), labels)
    draw_subject(middle, "assign", logits, assign(logits), labels)
    plain, online, joint = np.transpose([accuracies(signal) for signal in np.linspace(1, 4, 13)])
    right.plot(plain, joint, color=RIGHT, label="assign")
    right.plot(plain, online, color=ONLINE, label="OnlineAssigner")
    right.plot(plain, plain, color="grey", linestyle="--", label="argmax")
    right.set(title=f"{SUBJECTS:,} generated subjects", xlabel="accuracy of the model alone", ylabel="accuracy")
    right.legend(frameon=False)
    figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
