"""The clock behind every time limit, which stands still while our own code is first loaded or compiled.

Times that are reported come from `wall`, which never does.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class _Clock:
    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._pauses = 0
        self._paused_at = 0.0
        self._lost = 0.0

    def now(self) -> float:
        with self._guard:
            return (self._paused_at if self._pauses else time.perf_counter()) - self._lost

    def pause(self) -> None:
        with self._guard:
            if not self._pauses:
                self._paused_at = time.perf_counter()
            self._pauses += 1

    def resume(self) -> None:
        with self._guard:
            self._pauses -= 1
            if not self._pauses:
                self._lost += time.perf_counter() - self._paused_at


_CLOCK = _Clock()
now = _CLOCK.now


def wall() -> float:
    return time.perf_counter()


@contextmanager
def loading() -> Iterator[None]:
    """Keep a one-off cost, such as importing a native solver, out of every time limit."""
    _CLOCK.pause()
    try:
        yield
    finally:
        _CLOCK.resume()
