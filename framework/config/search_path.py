"""Where Hydra looks for configs."""

import functools
from importlib.resources import files
from pathlib import Path

from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.plugins import Plugins
from hydra.plugins.search_path_plugin import SearchPathPlugin

from framework.plugins import installed_plugins

ROOT_PACKAGE = "framework.conf"


def config_folders() -> list[Path]:
    packages = [ROOT_PACKAGE, *(plugin.conf for plugin in installed_plugins().values() if plugin.conf)]
    return [Path(str(files(package).joinpath("config.yaml"))).parent for package in packages]


class PluginConfigs(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for folder in config_folders()[1:]:
            search_path.append("medalkit", f"file://{folder}")


@functools.cache
def register_search_path() -> None:
    """Explicitly, since Hydra's `hydra_plugins` discovery misses editable installs."""
    Plugins.instance().register(PluginConfigs)


def group_options(group: str, config_dir: str | None = None) -> list[str]:
    """The names that `group=NAME` accepts, nested ones included."""
    roots = [folder / group for folder in [*config_folders(), *([Path(config_dir)] if config_dir else [])]]
    names = {path.relative_to(root).with_suffix("").as_posix() for root in roots for path in root.rglob("*.yaml")}
    return sorted(name for name in names if not name.rpartition("/")[2].startswith("_"))
