"""`medalkit demo`: the only command that runs on generated data."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from framework.cli.run import run
from framework.components import locate
from framework.config.composition import compose
from framework.errors import MedalkitError, suggest
from framework.files import atomic
from framework.plugins import Demo, installed_plugins


def main(arguments: Sequence[str]) -> None:
    demos = {name: plugin.demo for name, plugin in installed_plugins().items() if plugin.demo}
    parser = argparse.ArgumentParser(
        prog="medalkit demo",
        usage=f"medalkit demo [{'|'.join(demos)}] [KEY=VALUE ...]",
        description="Generate data in a competition's real format, under run.dir, and solve it.",
    )
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    words = parser.parse_args(arguments).words
    name = words.pop(0) if words and "=" not in words[0] else "space_signals"
    if name not in demos:
        raise MedalkitError(f"There is no demo named {name!r}. {suggest(name, demos)}")
    if any(word.startswith("data.dir=") for word in words):
        raise MedalkitError(
            f"A demo makes its own data. For yours: medalkit run experiment={demos[name].experiment} ..."
        )
    config = compose(demos[name].with_overrides(words, f"run.dir=runs/demo/{name}", "data.dir=generated"))
    folder = Path(config["run"]["dir"]).expanduser() / "generated-data"
    if not folder.exists():
        _generate(demos[name], folder)
    print(f"Solving generated {name} data in {folder}.")
    config["data"]["dir"] = str(folder)
    run(config)


def _generate(demo: Demo, folder: Path) -> None:
    from framework.data.folder import GENERATED_MARKER

    with atomic(folder) as draft:
        draft.mkdir()
        locate(demo.generate)(draft)
        (draft / GENERATED_MARKER).write_text("This data is generated. Its scores say nothing about a leaderboard.\n")
