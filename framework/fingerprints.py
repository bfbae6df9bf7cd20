"""Short digests of data, settings and code."""

import copyreg
import dis
import functools
import hashlib
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from framework.outlines import REFLECTION
from framework.reach import find_source, is_framework, reached
from framework.trust import is_standard, package_of, source_file

PLAIN = (str, bytes, int, float, complex, type(None))
# What Python writes into a class, some of it only when the class is first inspected or pickled.
BOOKKEEPING = {
    *("__annotations__", "__annotations_cache__", "__annotate_func__"),
    *("__dataclass_fields__", "__dict__", "__doc__", "__firstlineno__", "__slotnames__"),
}


def digest(*parts: Any) -> str:
    """A digest of nested plain values, arrays and frames that is the same in every process."""
    hasher = hashlib.sha256()
    _feed(hasher.update, parts)
    return hasher.hexdigest()[:16]


def _feed(update: Callable[[Any], None], value: Any) -> None:
    match value:
        case pd.DataFrame():
            _feed(update, [list(value.columns), pd.util.hash_pandas_object(value, categorize=False).to_numpy()])
        case np.ndarray() if value.dtype != object:
            update(f"{value.dtype}{value.shape}".encode())
            update(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
        case Mapping():
            _feed(update, list(value.items()))
        case list() | tuple() | np.ndarray():
            update(f"[{len(value)}".encode())
            for item in value:
                _feed(update, item)
        case _:
            update(f"{value!r},".encode())


def file_stamp(path: Path) -> tuple[str, int, int, int]:
    """What changes when a file does. The change time catches copies that keep the size and modification time."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def code_digest(*definitions: Any, within: str = "") -> str:
    """A digest of the code that functions, classes, modules or dotted paths may run, less comments and docstrings.

    It follows all that they name in the user's files, in medalkit and in plugins, or only `within` one package. Of a
    library it takes just the file that defines each class or function. What was typed into a notebook or a script
    counts as it is in memory, with the values of the globals that it uses.
    """
    objects = _Objects({item for item in definitions if isinstance(item, str)})
    live = [objects.describe(item) for item in definitions if not isinstance(item, str)]
    ours = frozenset(filter(is_framework, objects.paths))
    found = [*_reached_in_framework(ours, within).items(), *reached(objects.paths - ours, within).items()]
    return digest(repr([live, [item for item in found if item[1]]]))


_reached_in_framework = functools.cache(reached)


@functools.cache
def _file_digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


class _Objects:
    """Describes objects in plain values. `paths` gathers the names of those whose source can be read instead."""

    def __init__(self, paths: set[str]) -> None:
        self.paths = paths
        self._seen: dict[int, tuple[int, Any]] = {}

    def describe(self, value: Any) -> Any:
        if type(value) in (bool, *PLAIN):
            return value
        if type(value) in (list, tuple, dict, set, frozenset) and id(value) not in self._seen:
            self._seen[id(value)] = len(self._seen), value  # only meanwhile, in case it holds itself
            items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
            described = [self.describe(item) for item in (value.items() if isinstance(value, dict) else items)]
            del self._seen[id(value)]
            return type(value).__name__, described
        if id(value) in self._seen:
            return "again", self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        return self.describe(list(self._parts(value)))

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, ModuleType):
            self.paths.add(value.__name__)
            yield value.__name__
        elif isinstance(value, type | FunctionType):
            yield from self._definition(value)
        elif isinstance(value, property):
            yield value.fget, value.fset
        elif isinstance(value, MethodType):
            yield value.__self__, value.__func__
        elif package_of(type(value)) in ("builtins", "functools", "numba") and hasattr(value, "__wrapped__"):
            yield type(value), value.__wrapped__
        else:
            yield type(value)
            yield from _contents(value)

    def _definition(self, value: Any) -> Iterator[Any]:
        module = value.__module__ or "__main__"
        file, is_followed = source_file(sys.modules.get(module)), find_source(module) is not None
        is_in_memory = module == "__main__" or (module not in sys.modules and not is_standard(module))
        yield value.__qualname__, getattr(value, "__bases__", ())
        if not is_in_memory and "<" not in value.__qualname__:
            self.paths.add(f"{module}.{value.__qualname__}")
            yield module, file and not is_followed and not is_standard(module) and _file_digest(file)
        elif isinstance(value, type):
            yield type(value), sorted(item for item in vars(value).items() if item[0] not in BOOKKEEPING)
        else:  # a lambda or a closure holds values that its source does not show
            yield value.__defaults__, value.__kwdefaults__, vars(value)
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # it is not filled yet
                    yield cell.cell_contents
            if is_in_memory or is_followed:
                yield from self._code(value.__code__, value.__globals__)
        if not isinstance(value, type):  # a decorator gives its own function the name of the one that it wraps
            self.paths.add(f"{value.__globals__.get('__name__')}.{value.__code__.co_qualname}")

    def _code(self, code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
        yield code.co_varnames, code.co_argcount, code.co_kwonlyargcount, code.co_exceptiontable
        for step in dis.get_instructions(code):
            argument = code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval
            yield step.opname
            yield from self._code(argument, scope) if isinstance(argument, CodeType) else [argument]
            if step.opname == "IMPORT_NAME":
                self.paths.add(argument)
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and argument in scope:
                yield (found := scope[argument])
                if isinstance(found, ModuleType) and find_source(found.__name__):  # a notebook may have set these
                    yield [vars(found).get(name) for name in code.co_names]
            elif step.opname == "LOAD_GLOBAL" and argument in REFLECTION:  # it may then use any definition or constant
                own = {name: item for name, item in scope.items() if name[0] != "_"}
                yield sorted(item for item in own.items() if isinstance(item[1], (type, FunctionType, *PLAIN)))


def _contents(value: Any) -> list[Any]:
    """What pickle would store of an object. A lock or an open file has nothing."""
    with suppress(TypeError, RuntimeError):  # cells that cannot be hashed, or a tensor on a GPU
        if isinstance(value, pd.DataFrame | pd.Series):
            return [digest(pd.DataFrame(value))]
        if package_of(type(value)) in ("numpy", "torch") and hasattr(value, "__dlpack__"):
            return [digest(np.asarray(value.detach() if hasattr(value, "detach") else value))]
    with suppress(Exception):
        reducer = copyreg.dispatch_table.get(type(value))
        parts = reducer(value) if reducer else value.__reduce_ex__(4)
        return [parts] if isinstance(parts, str) else [*parts[:3], *(list(items or ()) for items in parts[3:5])]
    return []
