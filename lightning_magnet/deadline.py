"""The clock behind every time limit."""

import math
import time


class Deadline:
    """A time limit that starts now. The one-off compilation of kernels does not count against it."""

    seconds_compiling = 0.0

    def __init__(self, seconds: float | None) -> None:
        self.limited = seconds is not None
        self.seconds = math.inf if seconds is None else seconds
        self._started = self._now()

    def _now(self) -> float:
        return time.perf_counter() - Deadline.seconds_compiling

    @property
    def elapsed(self) -> float:
        return self._now() - self._started

    @property
    def remaining(self) -> float:
        return max(0.0, self.seconds - self.elapsed)

    @property
    def passed(self) -> bool:
        return self.remaining == 0

    def share(self, fraction: float) -> "Deadline":
        """A deadline for one stage, which may use `fraction` of the time that is left."""
        return Deadline(self.remaining * fraction if self.limited else None)
