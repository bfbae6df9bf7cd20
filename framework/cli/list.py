"""`medalkit list`: what the installed plugins offer, and the settings of any one component."""

import argparse
import dataclasses
import inspect
import textwrap
from collections.abc import Sequence

from framework.components import locate_class, parameters
from framework.config.search_path import group_options
from framework.plugins import catalog, installed_plugins

PRESETS = {"experiment=": "experiment", "+member@members.NAME=": "member", "+postprocess=": "postprocess"}


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="medalkit list", description="Show what an experiment can name.")
    parser.add_argument("name", nargs="?", metavar="NAME", help="show the settings of this component or dotted class")
    parser.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder of your own configs")
    options = parser.parse_args(arguments)
    if options.name:
        _print_settings(locate_class(options.name))
        return
    plugins, components = installed_plugins(), dict[str, list[str]]()
    for name, entry in catalog().items():
        components.setdefault(f"{entry.kind}s", []).append(name)
    demos = [name for name, plugin in plugins.items() if plugin.demo]
    presets = {override: group_options(group, options.config_dir) for override, group in PRESETS.items()}
    _print_section("Installed", {"plugins": list(plugins), "demos": demos})
    _print_section("\nConfigs, to choose on the command line", presets)
    _print_section("\nComponents, for _target_; `medalkit list NAME` shows one's settings", components)


def _print_section(title: str, rows: dict[str, list[str]]) -> None:
    print(title)
    for label, names in rows.items():
        print(textwrap.fill(", ".join(names), 100, initial_indent=f"  {label:<23}", subsequent_indent=" " * 25))


def _print_settings(cls: type) -> None:
    print(f"{cls.__module__}.{cls.__qualname__}\n\n{inspect.getdoc(cls) or ''}\n")
    defaults = {name: parameter.default for name, parameter in parameters(cls).items()}
    for field in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
        if field.name in defaults and field.default_factory is not dataclasses.MISSING:
            defaults[field.name] = field.default_factory()
    print("\n".join(f"  {name}: {_as_written(value)}" for name, value in defaults.items()) or "It has no settings.")


def _as_written(default: object) -> str:
    """As a config would give it."""
    if default is inspect.Parameter.empty:
        return "required"
    if inspect.isclass(default):
        return default.__name__
    if isinstance(default, tuple):
        return f"[{', '.join(map(_as_written, default))}]"
    return "null" if default is None else str(default).lower() if isinstance(default, bool) else str(default)
