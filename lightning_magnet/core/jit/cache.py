"""Compiled kernels on disk, under a name that holds all that their machine code depends on.

Numba's own cache looks at a kernel's file alone, and so runs old code after a change to a helper or a constant in
another. It also numbers its files through an index that has no lock, so that two processes can get each other's code.
This builds on Numba's internals, which is why pyproject.toml caps its version.
"""

import functools
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from lightning_magnet.core.jit.sources import short_digest, sources_digest


class KernelCache(FunctionCache):
    """One kernel's compiled versions. Its folder is the one that Numba chooses.

    Raises:
        RuntimeError: If there is no folder that can be written to.
    """

    def __init__(self, function: Callable[..., object], settings: object) -> None:
        super().__init__(function)
        self._cache_file = _Files(Path(self.cache_path), function, settings)


class _Files:
    def __init__(self, folder: Path, function: Callable[..., object], settings: object) -> None:
        self._folder = folder
        self._settings = settings
        self._function = function
        self._kernel = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    @functools.cached_property
    def _current(self) -> str:
        """Worked out at the first call, when all that the kernel refers to has been defined."""
        return f"{self._kernel}-{sources_digest(self._function)}"

    def _path(self, key: object) -> Path:
        """Numba's key holds the types of the arguments, and the processor."""
        variant = short_digest(repr((key, self._settings, numba.__version__, sys.implementation.cache_tag)).encode())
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
