"""Stores fitted estimators with skops, and loads only what a fitted estimator has reason to hold."""

import functools
import inspect
import pkgutil
import re
import sys
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from pickle import PicklingError
from typing import Any

from framework.errors import MedalkitError, listing
from framework.messages import say
from framework.models.stored_frames import with_stored_frames
from framework.trust import is_own_code

# No package is trusted whole: NumPy and pandas have functions that unpickle, and a pipeline may call any function.
HARMLESS = re.compile(
    r"builtins\.(bytearray|object)|collections\.(OrderedDict|defaultdict|Counter)|numpy\.(dtype|mean|number)"
    r"|scipy\.sparse\._\w+\.\w+_(matrix|array)|scipy\.interpolate\._bsplines\._?BSpline|scipy\.[\w.]+\.asarray"
    r"|skrub\._dataframe\._common\.is_\w+|skrub\._table_vectorizer\._created_by_predicate"
    r"|framework\.models\.stored_frames\.StoredFrame"
    r"|_loss\.Cy\w+"  # scikit-learn 1.6 leaves its package out of these names
)
CALLED_BY_ESTIMATORS = ("sklearn.cluster.", "sklearn.feature_selection.", "sklearn.metrics.", "skrub.selectors.")
NOT_MODELS = re.compile(r"\.(__|tests?\b|_?testing|conftest|externals|datasets|_build_utils)")
ARRAY_LIBRARIES = [f"sklearn.externals.array_api_compat.{name}" for name in ("cupy", "dask", "torch")]


@functools.cache
def _skops() -> Any:
    """skops walks every package of scikit-learn as it loads. These hold no estimator, and would import torch."""
    hidden = [name for name in ARRAY_LIBRARIES if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import skops.io
    finally:
        for name in hidden:
            del sys.modules[name]
    return skops.io


def save_estimators(path: Path, estimators: list[Any]) -> None:
    with suppress(TypeError):  # it holds a frame; looking for one copies the models, which may be large
        return _skops().dump(estimators, path, compression=zipfile.ZIP_STORED)
    try:
        _skops().dump(with_stored_frames(estimators), path, compression=zipfile.ZIP_STORED)
    except (TypeError, AttributeError, ValueError, PicklingError) as error:
        raise MedalkitError(
            f"The fitted {type(estimators[0]).__name__} holds something that skops cannot store, such as an open file "
            f"({error}). Choose another, or write a component of your own."
        ) from error


def save_if_loadable(path: Path, estimators: list[Any], configured: Iterable[Any]) -> bool:
    """Whether they could be stored in a form that `load_estimators` accepts. A torch module cannot."""
    try:
        save_estimators(path, estimators)
        _trusted_names(path, configured)
    except OSError:
        raise
    except Exception:  # each object that resists has an error of its own
        path.unlink(missing_ok=True)
        _say_once(
            f"The fitted {type(estimators[0]).__name__} cannot be stored safely. The run keeps its training rows, and "
            "fits it again whenever it is loaded. If that is what you want, set the member's `store` to rows."
        )
        return False
    return True


@functools.cache
def _say_once(line: str) -> None:
    say(line)


def load_estimators(path: Path, configured: Iterable[Any]) -> Any:
    """`configured` are the unfitted estimators of the member's config. Their packages' classes may be in the file."""
    return _skops().load(path, trusted=_trusted_names(path, configured))


def _trusted_names(path: Path, configured: Iterable[Any]) -> list[str]:
    configured = list(configured)
    settings = (value for estimator in configured for value in estimator.get_params(deep=False).values())
    functions = {f"{value.__module__}.{value.__name__}" for value in settings if inspect.isfunction(value)}
    packages = {"sklearn", *(type(estimator).__module__.partition(".")[0] for estimator in configured)}
    names = _skops().get_untrusted_types(file=path)
    if foreign := [name for name in names if name not in functions and not _is_trusted(name, packages)]:
        raise MedalkitError(f"{path} holds {listing(foreign)}, which no estimator in the member's config accounts for.")
    return names


def _is_trusted(name: str, packages: set[str]) -> bool:
    if HARMLESS.fullmatch(name):
        return True
    if name.partition(".")[0] not in packages or NOT_MODELS.search(name):
        return False
    found = pkgutil.resolve_name(name)
    home = getattr(found, "__module__", None) or ""
    if home.partition(".")[0] not in packages:  # merely imported there
        return False
    return inspect.isclass(found) or home.startswith(CALLED_BY_ESTIMATORS) or is_own_code(sys.modules[home])
