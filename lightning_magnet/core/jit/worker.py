"""A process that compiles. All run the same exercises, and the first to reach a kernel takes it."""

import gc
import importlib
import sys
import time
from collections import deque
from functools import partial
from pathlib import Path

from lightning_magnet.core.jit.cache import Signature
from lightning_magnet.core.jit.kernels import Kernel
from lightning_magnet.core.processes import follow_parent

_RETRY_SECONDS = 0.3
_OBJECTS_BETWEEN_COLLECTIONS = 500_000  # Numba makes millions, and nearly all stay


class _Taken(Exception):
    """Another worker is compiling the kernel."""


def _claim(folder: Path, kernel: Kernel, signature: Signature) -> None:
    assert kernel.files is not None
    try:
        (folder / kernel.files.path(signature).name).touch(exist_ok=False)
    except FileExistsError:
        raise _Taken from None


def _work(folder: Path, packages: list[str]) -> None:
    Kernel.before_compiling = staticmethod(partial(_claim, folder))
    exercises = [each for package in packages for each in importlib.import_module(f"{package}.exercises").EXERCISES]
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    left = deque(enumerate(exercises))
    blocked = 0
    while left:
        number, exercise = left.popleft()
        done = folder / f"{number}.done"
        try:
            if not done.exists():
                exercise()
                done.touch()
        except _Taken:
            left.append((number, exercise))
            blocked += 1
            if blocked % len(left) == 0:
                time.sleep(_RETRY_SECONDS)


if __name__ == "__main__":
    parent, claims, *names = sys.argv[1:]
    follow_parent(int(parent))
    _work(Path(claims), names)
