"""Users' own parts, which a config names as `module:name`."""

import functools
import importlib.util
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.generator import Generator
from lightning_magnet.core.solver import Solver

Base = TypeVar("Base")
# Classes and functions that were given as objects, and that no import can find.
_UNIMPORTABLE: dict[str, object] = {}


def is_import_path(name: str) -> bool:
    return ":" in name or "." in name


def path_of(part: object, called: str | None = None) -> str:
    """The name of a class or function that was given as an object."""
    name = called or getattr(part, "__qualname__", type(part).__qualname__)
    path = f"{getattr(part, '__module__', type(part).__module__)}:{name}"
    try:
        if pkgutil.resolve_name(path) is part:
            return path
    except (ImportError, AttributeError, ValueError):
        pass
    path = f"__main__:{name.rpartition('.')[2].strip('<>')}_{id(part):x}"
    _UNIMPORTABLE[path] = part
    return path


def title_of(path: str) -> str:
    """What a report calls a part: its path, or its bare name if no import could find it."""
    return path.partition(":")[2].rpartition("_")[0] if path in _UNIMPORTABLE else path


@functools.singledispatch
def as_name(part: object) -> object:
    """The name of a part that was given as an object. Anything else is left as it is."""
    return path_of(part) if callable(part) or isinstance(part, Generator | Solver) else part


def is_in_this_process_only(path: str) -> bool:
    """Whether a part was defined in the running script or notebook, where other processes cannot import it."""
    return path.startswith("__main__:")


def adopt(parts: Mapping[str, object]) -> None:
    """Know copies of another process's parts by the names that they have there."""
    _UNIMPORTABLE.update(parts)


def import_object(path: str) -> object:
    if path in _UNIMPORTABLE:
        return _UNIMPORTABLE[path]
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {path!r} ({error}). Install its module or put it on PYTHONPATH.") from None


def import_class(path: str, base: type[Base], called: str | None = None) -> type[Base]:
    found = import_object(path)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{path!r} is not a subclass of {called or base.__name__}.")
    return found


def require_installed(path: str, folder: Path) -> None:
    """Refuse an import path in a stored model that would run a program, or code that came with the model."""
    if not is_import_path(path) or path in _UNIMPORTABLE:
        return
    parts = path.partition(":")[0].split(".")
    for count in range(1, len(parts) + 1):
        try:
            spec = importlib.util.find_spec(".".join(parts[:count]))
        except (ImportError, ValueError):
            return
        if spec is None or spec.name == "__main__":
            return
        inside = spec.origin is not None and Path(spec.origin).resolve().is_relative_to(folder.resolve())
        if inside or spec.name.endswith(".__main__"):
            raise InputError(
                f"it names the code {path!r}, which is never run from a model. Install that code elsewhere."
            )
