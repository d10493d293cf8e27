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
from typing import ClassVar
from uuid import uuid4

import numba
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target
from numba.core.serialize import dumps

from lightning_magnet.core.jit import linking
from lightning_magnet.core.jit.sources import file_digest, short_digest, sources_digest

Signature = tuple[numba.types.Type, ...]  # the types of a kernel's arguments
_SIGNATURE = 3  # its place among the parts that Numba stores


class KernelCache(FunctionCache):
    """One kernel's compiled versions. Its folder is the one that Numba chooses.

    Raises:
        RuntimeError: If there is no folder that can be written to.
    """

    def __init__(self, function: Callable[..., object], settings: object) -> None:
        super().__init__(function)
        self._cache_file = self.files = Files(Path(self.cache_path), function, settings)

    def _index_key(self, signature: Signature, codegen: object) -> Signature:
        return signature


class Files:
    """Each is named for the kernel, its sources, how and for what processor it was built, and its signature."""

    opened: ClassVar[list["Files"]] = []

    def __init__(self, folder: Path, function: Callable[..., object], settings: object) -> None:
        self._folder = folder
        self._settings = settings
        self._function = function
        self._kernel = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        self.module = function.__module__
        self.name = f"{self.module}.{function.__name__}"
        self.opened.append(self)

    @functools.cached_property
    def _current(self) -> str:
        """Worked out at the first call, when all that the kernel refers to has been defined."""
        return f"{self._kernel}-{sources_digest(self._function)}"

    @functools.cached_property
    def _usable(self) -> str:
        processor = cpu_target.target_context.codegen().magic_tuple()
        options = [getattr(numba.config, name) for name in ("BOUNDSCHECK", "OPT")]
        compiler = numba.__version__, sys.implementation.cache_tag, options, file_digest(linking.__name__)
        return f"{self._current}-{short_digest(repr((self._settings, processor, compiler)).encode())}"

    def path(self, signature: Signature) -> Path:
        return self._folder / f"{self._usable}-{short_digest(repr(signature).encode())}.nbc"

    def paths(self) -> list[Path]:
        """Of the versions that this process could load."""
        return list(self._folder.glob(f"{self._usable}-*.nbc"))

    def signatures(self) -> list[Signature]:
        return [pickle.loads(path.read_bytes())[_SIGNATURE].args for path in self.paths()]

    def load(self, signature: Signature) -> object | None:
        try:
            return pickle.loads(self.path(signature).read_bytes())
        except FileNotFoundError:
            return None

    def save(self, signature: Signature, compiled: object) -> None:
        for path in self._folder.glob(f"{self._kernel}-*.nb[ic]"):
            if not path.name.startswith(self._current):
                with suppress(FileNotFoundError, PermissionError):  # another process's, or another user's
                    path.unlink()
        partial = self._folder / f"{uuid4().hex}.partial"
        try:
            partial.write_bytes(dumps(compiled))
            partial.replace(self.path(signature))
        finally:
            partial.unlink(missing_ok=True)
