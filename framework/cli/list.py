"""`medalkit list`: what the installed plugins offer."""

import argparse
import textwrap
from collections.abc import Sequence

from framework.config.search_path import group_options
from framework.plugins import catalog, installed_plugins


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="medalkit list", description="Show what an experiment can name.")
    parser.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder of your own configs")
    options = parser.parse_args(arguments)
    sections = {
        "plugins": list(installed_plugins()),
        "demos": [name for name, plugin in installed_plugins().items() if plugin.demo],
        "experiments": group_options("experiment", options.config_dir),
    }
    for name, entry in catalog().items():
        sections.setdefault(f"{entry.kind}s", []).append(name)
    for title, names in sections.items():
        print(textwrap.fill(", ".join(names), 100, initial_indent=f"{title:<16}", subsequent_indent=" " * 16))
