"""The `medalkit` command."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from importlib.metadata import version

from framework.errors import MedalkitError, suggest

# Each is a module of this package with `main(arguments)`, and is imported only when chosen.
COMMANDS = {
    "demo": "solve a generated task, to see a whole run",
    "run": "train an experiment and write its submission and report",
    "predict": "write a submission with a stored run",
    "assign": "label a file of probabilities under capacities or proportions",
    "list": "show the experiments and components that are installed",
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser(
        prog="medalkit",
        usage="medalkit COMMAND [-h] ...",
        description="Multimodal Kaggle solutions, from a competition's files to a checked submission.",
        epilog="commands:\n" + "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=version("medalkit"))
    parser.add_argument("command", help=argparse.SUPPRESS)
    command = parser.parse_args(arguments[:1] or ["--help"]).command
    try:
        if command not in COMMANDS:
            raise MedalkitError(f"There is no command {command!r}. {suggest(command, COMMANDS)}")
        importlib.import_module(f"framework.cli.{command}").main(arguments[1:])
    except (MedalkitError, OSError) as error:
        print(f"Error: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. Finished work is kept, and the same command resumes.", file=sys.stderr)
        return 130
    return 0
