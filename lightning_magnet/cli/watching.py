"""What a user sees and can do while a solve runs."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from lightning_magnet.core.monitor import Progress
from lightning_magnet.core.problem import Problem
from lightning_magnet.core.terminal import say
from lightning_magnet.files.plans.presentation import with_decimals
from lightning_magnet.files.writing import printable
from lightning_magnet.planning.registry import family_of

_QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_LINES = 2.0  # in a log; a terminal's one line is rewritten


def number(problem: Problem, value: float) -> str:
    """To the decimals that suit the problem. Failing those, six digits, and more where that would round off units."""
    decimals = family_of(problem).formats.presentation.decimals(problem)
    if decimals is not None:
        return with_decimals(value, decimals)
    return f"{value:.6g}" if abs(value) < 1e3 else with_decimals(value, 3)


class Watcher:
    """A progress callback. It shows a long solve's best plan and bound, and stops the solve after Ctrl-C."""

    def __init__(self, problem: Problem, heading: str) -> None:
        self.interrupted = False
        self._problem = problem
        self._heading: str | None = heading
        self._shown: Progress | None = None

    def say_heading(self) -> None:
        """It waits for the solve to get under way, so that a refusal stays one line."""
        if self._heading is not None:
            say(printable(self._heading))
            self._heading = None

    def __call__(self, progress: Progress) -> bool:
        self.say_heading()
        if progress.seconds >= _QUIET_SECONDS and not self.interrupted:
            self._show(progress)
        return self.interrupted

    def _show(self, progress: Progress) -> None:
        best = "no plan yet"
        if progress.objective is not None:
            best = f"best objective {number(self._problem, progress.objective)}"
        bound = "" if progress.bound is None else f", bound {number(self._problem, progress.bound)}"
        line = f"{progress.seconds:.0f} s: {best}{bound}. Ctrl-C stops with the best plan so far."
        last = self._shown
        if sys.stderr.isatty():
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
        elif last is None or progress.seconds >= last.seconds + _SECONDS_BETWEEN_LINES * _patience(last, progress):
            say(line)
        else:
            return
        self._shown = progress

    def _interrupt(self, *_: int | FrameType | None) -> None:
        self.interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second one ends the program

    @contextmanager
    def watching(self) -> Iterator[None]:
        handles = threading.current_thread() is threading.main_thread()
        handles = handles and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if handles:
            signal.signal(signal.SIGINT, self._interrupt)
        try:
            yield
        finally:
            if handles:
                signal.signal(signal.SIGINT, signal.default_int_handler)
            if self._shown is not None and sys.stderr.isatty():
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self.say_heading()
        if self.interrupted:
            say("Stopped early.")


def _patience(last: Progress, now: Progress) -> int:
    """A line that says nothing new is written less often."""
    return 1 if (last.objective, last.bound) != (now.objective, now.bound) else 15
