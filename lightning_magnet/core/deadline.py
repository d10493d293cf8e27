"""A time limit, which the user can also bring forward by stopping the solve."""

import math

from lightning_magnet.core import clock
from lightning_magnet.core.monitor import Monitor


class Deadline:
    """A time limit that starts now, or no limit for None. Its stages share one monitor."""

    def __init__(self, seconds: float | None = None, monitor: Monitor | None = None) -> None:
        self.limited = seconds is not None
        self.seconds = math.inf if seconds is None else seconds
        self.monitor = monitor or Monitor()
        self._started = clock.now()

    @property
    def elapsed(self) -> float:
        return clock.now() - self._started

    @property
    def remaining(self) -> float:
        """Zero once the time is up or the solve is stopped, with or without a limit."""
        return 0.0 if self.monitor.stopped else max(0.0, self.seconds - self.elapsed)

    @property
    def passed(self) -> bool:
        return self.remaining == 0

    def share(self, fraction: float) -> "Deadline":
        """A deadline for one stage, which may use `fraction` of the time that is left."""
        return Deadline(self.remaining * fraction if self.limited else None, self.monitor)

    def less(self, seconds: float) -> "Deadline":
        """A deadline that leaves so much of the time for what follows."""
        return Deadline(max(0.0, self.remaining - seconds) if self.limited else None, self.monitor)
