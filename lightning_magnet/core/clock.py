"""The clock behind every time limit, which stands still while our own code is first loaded or compiled.

Times that are reported come from `wall`, which never does. A comparison can put both on CPU time.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class _Clock:
    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._pauses = 0
        self._paused_at = 0.0
        self._lost = 0.0
        self._source: Callable[[], float] = time.perf_counter
        self._offset = 0.0

    def wall(self) -> float:
        return self._source() + self._offset

    def now(self) -> float:
        with self._guard:
            return (self._paused_at if self._pauses else self.wall()) - self._lost

    def pause(self) -> None:
        with self._guard:
            if not self._pauses:
                self._paused_at = self.wall()
            self._pauses += 1

    def resume(self) -> None:
        with self._guard:
            self._pauses -= 1
            if not self._pauses:
                self._lost += self.wall() - self._paused_at

    def follow(self, source: Callable[[], float]) -> Callable[[], float]:
        """Go on by another source of time, with no jump. Returns the old one."""
        with self._guard:
            earlier, self._source, self._offset = self._source, source, self.wall() - source()
        return earlier


_CLOCK = _Clock()
now = _CLOCK.now
wall = _CLOCK.wall


@contextmanager
def loading() -> Iterator[None]:
    """Keep a one-off cost, such as importing a native solver, out of every time limit."""
    _CLOCK.pause()
    try:
        yield
    finally:
        _CLOCK.resume()


def _cpu_time() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


@contextmanager
def on_cpu_time() -> Iterator[None]:
    """Inside this `with` block, time limits and reported times count CPU time, which other work does not disturb.

    That is the time of all this process's threads, and of the programs that it has run, so solve with `threads=1`.
    """
    earlier = _CLOCK.follow(_cpu_time)
    try:
        yield
    finally:
        _CLOCK.follow(earlier)
