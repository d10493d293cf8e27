"""Following a solve as it runs, and stopping it."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass

from lightning_magnet.core import clock
from lightning_magnet.core.problem import VALUE_ROUNDING

_SECONDS_BETWEEN_CALLS = 0.1


@dataclass(frozen=True)
class Progress:
    """Where a solve stands. `objective` and `bound` are None until the method has one."""

    seconds: float
    objective: float | None
    bound: float | None
    dropped_value: float = 0.0  # of the optional tasks that the best plan leaves out


ProgressCallback = Callable[[Progress], bool | None]  # returns True to stop the solve


class Monitor:
    """Keeps one solve's best objective and bound, and shows them to the user's callback.

    The callback is called at each better plan and about ten times a second, on one thread at a time.
    """

    def __init__(self, maximise: bool = False, callback: ProgressCallback | None = None) -> None:
        self.incumbents: list[tuple[float, float]] = []  # (seconds, objective)
        self._sign = -1 if maximise else 1
        self._callback = callback
        self._bound: float | None = None
        self._dropped_value = 0.0
        self._stopped = False
        self._started = self._last_call = clock.wall()
        self._guard = threading.RLock()

    @property
    def seconds(self) -> float:
        """Since the solve began, with any loading or compiling."""
        return clock.wall() - self._started

    def found(self, objective: float, dropped_value: float = 0.0) -> None:
        """Note a feasible plan. One that drops less value is better, whatever its objective."""
        with self._guard:
            if not self.incumbents:
                better = True
            elif math.isclose(dropped_value, self._dropped_value, rel_tol=VALUE_ROUNDING):
                better = self._sign * objective < self._sign * self.incumbents[-1][1]
            else:
                better = dropped_value < self._dropped_value
            if better:
                self._dropped_value = dropped_value
                self.incumbents.append((self.seconds, float(objective)))
                self._call()

    def bounded(self, bound: float) -> None:
        """Note a bound that no plan can beat."""
        with self._guard:
            if math.isfinite(bound) and (self._bound is None or self._sign * bound > self._sign * self._bound):
                self._bound = float(bound)

    @property
    def stopped(self) -> bool:
        """Whether the user has asked to stop. Asking this is what keeps the callback informed."""
        if self._callback is not None and clock.wall() - self._last_call >= _SECONDS_BETWEEN_CALLS:
            with self._guard:
                self._call()
        return self._stopped

    def _call(self) -> None:
        if self._callback is None or self._stopped:
            return
        self._last_call = clock.wall()
        objective = self.incumbents[-1][1] if self.incumbents else None
        # If the callback raises, the solve's other threads must end too.
        self._stopped = True
        progress = Progress(self._last_call - self._started, objective, self._bound, self._dropped_value)
        self._stopped = bool(self._callback(progress))
