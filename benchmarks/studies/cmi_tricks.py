"""CMI tricks

**Generated data**, 16 subjects, `size=small`, one training seed. In the first table a score is the mean and standard
deviation over 3 replayed orders, with half of the sequences IMU-only. On the real data, their authors found that
assignment adds about 0.03 and subject context about 0.02. The second table scores the 2nd place's IMU network alone,
out of fold, after 15 epochs. The 7th place's augmentations and EMA were not ablated.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.bench import Bench
from benchmarks.rows import Row
from competitions.cmi.generator import generate

STAGES = {
    "second_place": {"base": "Base model, routed", "second": "Three depths", "assignment": "Online assignment"},
    "fifth_place": {"no_context": "Sequence models", "fifth": "Subject context"},
    "seventh_place": {
        "gestures": "18-class head",
        "seventh": "Times the 9-class head",
        "by_subject": "Quotas per subject",
        "by_orientation": "Or per subject and orientation",
    },
    "ensemble": {"blend": "Blend", "assignment": "Online assignment"},
}
ABLATIONS = {
    "As in the recipe": [],
    "No mirroring": ["competition.mirror=false"],
    "No upside-down correction": ["competition.turn=false"],
    "The mean instead of phase attention": ["~members.base_imu.pooling"],
    "Mixup without phases": ["members.base_imu.augment.1.phases=null"],
    "No mixup": ["members.base_imu.augment=[]"],
}
IMU_NETWORK_ALONE = [
    *["stream=null", "postprocess.base=null", "postprocess.assignment=null", "+postprocess.answer.inputs=[base_imu]"],
    *["members.base_all=null", "members.base_no_rot=null", "members.base_acc=null", "members.base_imu.needs=[]"],
]


def rows(bench: Bench) -> Iterator[Row]:
    generate(bench.work / "data")
    words = ["size=small", "data.dir=data", "run.dir=run"]  # one folder, so that no network is trained twice
    for recipe, stages in STAGES.items():
        bench.medalkit("run", f"experiment=cmi/{recipe}", *words)
        for step, title in stages.items():
            score = bench.metrics("run")["scores"][step]
            without = score["orders_without_pseudo_labels"]
            yield {
                "Recipe": f"`{recipe}`",
                "Stage": title,
                "Score": spread(without or score["orders"]),
                "With pseudo-labels": spread(score["orders"]) if without else "",
            }
    for title, overrides in ABLATIONS.items():
        bench.medalkit("run", "experiment=cmi/second_place_base", *words, *IMU_NETWORK_ALONE, *overrides)
        yield {"Change": title, "Score": f"{bench.score('run'):.3f}"}


def spread(values: list[float]) -> str:
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}"
