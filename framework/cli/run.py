"""`medalkit run`: Hydra's own command line, with every config checked before any work starts."""

import argparse
import itertools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import DictConfig

from framework.cli.failures import explained
from framework.config.composition import compose_unresolved, quote_paths, resolve
from framework.config.search_path import ROOT_PACKAGE, register_search_path
from framework.errors import MedalkitError


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="medalkit run",
        description="Train an experiment. The same command resumes it, and retrains only what has changed.",
        epilog="example: medalkit run experiment=space_signals/fast data.dir=DIR run.dir=runs/first seed=1",
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides")
    parser.add_argument(
        "-m", "--multirun", action="store_true", help="sweep comma-separated values into run.dir/0, ..."
    )
    parser.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder of your own configs")
    parser.add_argument("-c", "--cfg", choices=["job", "hydra", "all"], help="print the config instead of running")
    parser.add_argument("-p", "--package", help="with --cfg, print only this part")
    parser.add_argument("--resolve", action="store_true", help="with --cfg, resolve interpolations")
    parser.add_argument("-i", "--info", nargs="?", const="all", help="print Hydra's search path, defaults or plugins")
    options = parser.parse_intermixed_args(arguments)
    overrides = quote_paths(options.overrides, options.multirun)
    config_dir = options.config_dir and str(Path(options.config_dir).resolve())
    flags = [argument for argument in arguments if argument not in options.overrides]
    if options.multirun:
        for number, job in enumerate(_sweep(overrides)):
            _check(resolved := resolve(config := compose_unresolved(job, config_dir)))
            if number == 0 and _note_diversion(config, resolved):
                overrides = [*overrides, *quote_paths([f"run.dir={resolved['run']['dir']}"])]
    else:
        config = compose_unresolved(overrides, config_dir)
        if not (options.cfg or options.info):
            _note_diversion(config, resolved := resolve(config))
            run(resolved)
            return
    _hand_to_hydra([*overrides, *flags])


def run(config: dict[str, Any]) -> float:
    from framework.runs.runner import run_experiment  # only once the overrides are known to be right

    return run_experiment(config).score


def _note_diversion(composed: DictConfig, config: dict[str, Any]) -> bool:
    """If the default run folder was taken, say so and return True."""
    if is_diverted := composed.run.dir != config["run"]["dir"]:
        print(f"{composed.run.dir} holds a run on other data, so this one goes to {config['run']['dir']}.", flush=True)
    return is_diverted


def _check(config: dict[str, Any]) -> None:
    from framework.experiment.checks import check_config
    from framework.experiment.experiment import Experiment

    if not config["planner"]:  # a planner has yet to write the rest
        check_config(Experiment.from_config(config))


def _sweep(overrides: list[str]) -> list[list[str]]:
    try:
        choices = {
            override.get_key_element(): list(override.sweep_string_iterator())
            if override.is_sweep_override()
            else [override.get_value_element_as_str()]
            for override in OverridesParser.create().parse_overrides(overrides)
        }
    except HydraException as error:
        raise MedalkitError(str(error)) from error
    return [list(map("{}={}".format, choices, values)) for values in itertools.product(*choices.values())]


def _sweep_job(composed: DictConfig) -> float:
    config = resolve(composed)
    config["run"]["dir"] = HydraConfig.get().runtime.output_dir
    scores: list[float] = []
    if status := explained(lambda: scores.append(run(config))):  # Hydra would print a traceback
        raise SystemExit(status)
    return scores[0]


def _hand_to_hydra(arguments: list[str]) -> None:
    from unittest.mock import patch  # slow to import

    register_search_path()
    # From Python 3.14, argparse checks that each help is a string, and one of Hydra 1.3's is not.
    unchecked = patch.object(argparse.ArgumentParser, "_check_help", create=True)
    with unchecked, patch.object(sys, "argv", ["medalkit", *arguments]):
        hydra.main(f"pkg://{ROOT_PACKAGE}", "config", version_base="1.3")(_sweep_job)()
