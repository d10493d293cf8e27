"""A process that compiles. All run the same exercises, and the first to reach a kernel takes it."""

import gc
import importlib
import sys
import time
from functools import partial
from pathlib import Path

from lightning_magnet.core.jit.cache import Signature
from lightning_magnet.core.jit.kernels import Kernel
from lightning_magnet.core.processes import follow_parent

_POLL_SECONDS = 0.05
_OBJECTS_BETWEEN_COLLECTIONS = 500_000  # Numba makes millions, and nearly all stay


class _Taken(Exception):
    """Another worker is compiling the kernel. The argument is the file that it will write."""


def _claim(folder: Path, kernel: Kernel, signature: Signature) -> None:
    assert kernel.files is not None
    path = kernel.files.path(signature)
    try:
        (folder / path.name).touch(exist_ok=False)
    except FileExistsError:
        raise _Taken(path) from None


def _work(folder: Path, packages: list[str]) -> None:
    Kernel.before_compiling = staticmethod(partial(_claim, folder))
    exercises = [each for package in packages for each in importlib.import_module(f"{package}.exercises").EXERCISES]
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    awaited = dict.fromkeys(range(len(exercises)), folder)  # what must exist before each can get further
    while awaited:
        number = next((number for number, path in awaited.items() if path.exists()), None)
        if number is None:
            time.sleep(_POLL_SECONDS)
            continue
        done = folder / f"{number}.done"
        try:
            if not done.exists():
                exercises[number]()
                done.touch()
            del awaited[number]
        except _Taken as taken:
            awaited[number] = taken.args[0]


if __name__ == "__main__":
    parent, claims, *names = sys.argv[1:]
    follow_parent(int(parent))
    _work(Path(claims), names)
