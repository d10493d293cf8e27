"""Compiling all the kernels of some packages at once, in other processes, which end before this returns.

A package's `exercises.py` lists small jobs that between them call each of its kernels, and so give their types.
"""

import functools
import importlib
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from lightning_magnet.core.jit.cache import Files
from lightning_magnet.core.processes import machine_cores
from lightning_magnet.core.terminal import progress, say

_ROOT = Path(__file__).parents[2]
_MOST_WORKERS = 8  # more would only wait for the largest kernel
_POLL_SECONDS = 0.2
_POLLS_BETWEEN_COUNTS = 10  # of the kernels that are done, which reads many folders


class CompileFailed(RuntimeError):
    """A worker could not run, or left a kernel out."""


@functools.cache
def packages() -> list[str]:
    """Those that have exercises, each before the one that it lies in."""
    folders = [path.parent.relative_to(_ROOT.parent) for path in _ROOT.rglob("exercises.py")]
    return sorted((".".join(folder.parts) for folder in folders), reverse=True)


def package_of(module: str) -> str | None:
    return next((package for package in packages() if module.startswith(f"{package}.")), None)


def missing(wanted: Sequence[str]) -> list[Files]:
    """The kernels of these packages that are not in the cache."""
    for package in wanted:
        importlib.import_module(f"{package}.exercises")
    return [files for files in Files.opened if package_of(files.module) in wanted and not files.paths()]


def compile_packages(wanted: Sequence[str], cores: int | None = None) -> None:
    """Fill the cache with what it lacks of these packages."""
    waiting = missing(wanted)
    if not waiting:
        return
    count = min(cores or machine_cores(), _MOST_WORKERS, len(waiting))
    say(f"Compiling {len(waiting)} kernels on {count} {'core' if count == 1 else 'cores'}. They are kept for later.")
    needed = [package for package in wanted if any(package_of(files.module) == package for files in waiting)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="magnet-compile-")))
        running = {folder / f"{at}.log": _start(stack, folder / f"{at}.log", needed) for at in range(count)}
        advance = stack.enter_context(progress("Compiling", len(waiting)))
        for polls in itertools.count(1):
            time.sleep(_POLL_SECONDS)
            for log, worker in list(running.items()):
                if worker.poll():
                    raise CompileFailed(f"a compiling process ended with status {worker.returncode}. {log.read_text()}")
                if worker.returncode == 0:
                    del running[log]
            if not running or polls % _POLLS_BETWEEN_COUNTS == 0:
                for files in [files for files in waiting if files.paths()]:
                    waiting.remove(files)
                    advance()
            if not running:
                break
    if waiting:
        names = ", ".join(files.name for files in waiting)
        raise CompileFailed(f"no exercise calls {names}. Add one to the nearest exercises.py.")


def _start(stack: ExitStack, log: Path, wanted: Sequence[str]) -> "subprocess.Popen[bytes]":
    """It is a new program, so it never runs the user's script again, as one of `multiprocessing` would."""
    command = [sys.executable, "-P", "-m", f"{__package__}.worker", str(os.getpid()), str(log.parent), *wanted]
    paths = os.pathsep.join([*filter(None, sys.path), str(_ROOT.parent)])
    environment = os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1"}
    with log.open("wb") as output:
        # In its own session it is spared Ctrl-C, which is this process's to answer. It ends when this one does.
        worker = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment, start_new_session=True
        )
    stack.enter_context(worker)
    stack.callback(worker.kill)
    return worker
