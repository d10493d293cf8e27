"""How many processes and threads there is room for, and ending them along with the program."""

import atexit
import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from lightning_magnet.core.deadline import Deadline

if TYPE_CHECKING:
    from filelock import BaseFileLock

Answer = TypeVar("Answer")
_POLL_SECONDS = 0.03


def machine_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def available_cores() -> int:
    """Those cores, or this process's share of them where OMP_NUM_THREADS states one."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(machine_cores(), int(share))) if share.isdecimal() else machine_cores()


@contextmanager
def importing() -> Iterator[None]:
    """For heavy imports, whose objects the garbage collector would otherwise go through again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(before_exit)


def before_exit() -> None:
    """Spare the collector the libraries' objects, which would take a third of a short command.

    Triton, which comes with torch for CUDA, reports each of its objects that is left as a leak.
    """
    if "triton" in sys.modules:
        gc.unfreeze()
    else:
        gc.freeze()


def interruptibly(run: Callable[[], Answer], stop: Callable[[], object], deadline: Deadline) -> Answer:
    """Run a native solver on another thread, and call `stop` once the deadline passes or on Ctrl-C."""
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(run)
        try:
            while wait([answer], _POLL_SECONDS).not_done:
                if deadline.passed:
                    stop()
        finally:
            # A solver that has not begun yet misses the request, so it is repeated.
            while not answer.done():
                stop()
                wait([answer], _POLL_SECONDS)
        return answer.result()


def file_lock(path: Path) -> "BaseFileLock":
    """A lock that the system frees when its holder dies. A filesystem with no such locks is refused."""
    from filelock import FileLock

    return FileLock(path, fallback_to_soft=False)


def follow_parent(parent: int, end: Callable[[], object] = lambda: os._exit(1)) -> None:
    """Call `end` once the process `parent` is gone, even if it was killed with no chance to clean up."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        end()

    threading.Thread(target=watch, daemon=True).start()
