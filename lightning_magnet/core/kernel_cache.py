"""Compiled kernels on disk, under a name that holds all that their machine code depends on.

Numba's own cache looks at a kernel's file alone, and so runs old code after a change to a helper or a constant in
another. It also numbers its files through an index that has no lock, so that two processes can get each other's code.
This builds on Numba's internals, which is why pyproject.toml caps its version.
"""

import functools
import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

# The imports at the top level of a file, which are all that a kernel can see.
_IMPORT = re.compile(rb"^(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)


class KernelCache(FunctionCache):
    """One kernel's compiled versions. Its folder is the one that Numba chooses.

    Raises:
        RuntimeError: If there is no folder that can be written to.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        self._cache_file = _Files(Path(self.cache_path), name, sources_digest(function.__module__))


class _Files:
    def __init__(self, folder: Path, kernel: str, sources: str) -> None:
        self._folder = folder
        self._kernel = kernel
        self._current = f"{kernel}-{sources}"

    def _path(self, key: object) -> Path:
        """Numba's key holds the types of the arguments, and the processor."""
        variant = _digest(repr((key, numba.__version__, sys.implementation.cache_tag)).encode())
        return self._folder / f"{self._current}-{variant}.nbc"

    def load(self, key: object) -> object | None:
        try:
            return pickle.loads(self._path(key).read_bytes())
        except FileNotFoundError:
            return None

    def save(self, key: object, compiled: object) -> None:
        for path in self._folder.glob(f"{self._kernel}-*.nb[ic]"):
            if not path.name.startswith(self._current):
                with suppress(FileNotFoundError, PermissionError):  # another process's, or another user's
                    path.unlink()
        partial = self._folder / f"{uuid4().hex}.partial"
        try:
            partial.write_bytes(dumps(compiled))
            partial.replace(self._path(key))
        finally:
            partial.unlink(missing_ok=True)


@functools.cache
def sources_digest(module: str) -> str:
    """A digest of a module's file, and of each file of its package that it imports, directly or not."""
    package = module.partition(".")[0]
    root = Path(str(sys.modules[package].__file__)).parents[1]
    digests: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in digests and name.startswith(f"{package}."):
            digests[name], imported = _read(root, name)
            waiting += imported
    return _digest(repr(sorted(digests.items())).encode())


@functools.cache
def _read(root: Path, module: str) -> tuple[str, list[str]]:
    """The digest of a module's file, and the modules that it imports."""
    path = root.joinpath(*module.split("."))
    is_package = path.is_dir()
    source = (path / "__init__.py" if is_package else path.with_suffix(".py")).read_bytes()
    imported = []
    for origin, names, whole in _IMPORT.findall(source):
        name = (origin or whole).decode()
        imported.append(name)
        folder = root.joinpath(*name.split("."))
        if folder.is_dir():  # `from package import module`
            inner = re.findall(r"\w+", names.decode())
            imported += [f"{name}.{each}" for each in inner if (folder / f"{each}.py").is_file()]
    return _digest(source), imported


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
