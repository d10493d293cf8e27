"""A digest of all that a kernel is compiled from: the files of its functions and types, and its constants' values."""

import functools
import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from enum import EnumType
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import get_args

import numpy as np

_CONSTANTS = (bool, int, float, str, bytes, type(None), np.generic, np.dtype)


def note_files(function: Callable[..., object]) -> None:
    """Read the files that a function's module uses as it is imported, so that a later edit does not pass for them."""
    package = function.__module__.partition(".")[0]
    used = {_home_of(value) for value in vars(sys.modules[function.__module__]).values()}
    for module in {function.__module__, *used}:
        if module.startswith(f"{package}."):
            file_digest(module)


def sources_digest(kernel: Callable[..., object]) -> str:
    package = kernel.__module__.partition(".")[0]
    texts: set[str] = set()
    seen: dict[int, object] = {}
    waiting: list[object] = [kernel]
    while waiting:
        part = inspect.unwrap(waiting.pop())  # type: ignore[arg-type]
        if id(part) in seen or not _home_of(part).startswith(f"{package}."):
            continue
        seen[id(part)] = part
        texts.add(file_digest(_home_of(part)))
        for name, value in _used_by(part, package):
            texts.add(f"{_home_of(part)}.{name}={_value_of(value)}")
            waiting += value if isinstance(value, tuple) else [value]
    return short_digest(repr(sorted(texts)).encode())


def _used_by(part: object, package: str) -> Iterator[tuple[str, object]]:
    if isinstance(part, EnumType):
        yield part.__name__, tuple(part)
    elif isinstance(part, type):
        yield from part.__annotations__.items()
    elif isinstance(part, FunctionType):
        yield from ((name, (kind, *get_args(kind))) for name, kind in part.__annotations__.items())
        yield part.__name__, part.__defaults__
        names = _names_in(part.__code__)
        for name in names & part.__globals__.keys():
            value = part.__globals__[name]
            if isinstance(value, ModuleType) and value.__name__.startswith(f"{package}."):
                yield from ((f"{name}.{inner}", getattr(value, inner)) for inner in names & vars(value).keys())
            else:
                yield name, value
    else:  # a record that stands as a constant
        yield type(part).__name__, type(part)


def _names_in(code: CodeType) -> set[str]:
    inner = [_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*inner)


def _value_of(value: object) -> str:
    """Numba builds a constant into the machine code. Anything else counts by its file."""
    if isinstance(value, tuple):
        return repr([_value_of(item) for item in value])
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{short_digest(value.tobytes())}"
    return repr(value) if isinstance(value, _CONSTANTS) else ""


def _home_of(value: object) -> str:
    return str(value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", ""))


@functools.cache
def file_digest(module: str) -> str:
    return short_digest(Path(str(sys.modules[module].__file__)).read_bytes())


def short_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
