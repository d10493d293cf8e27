"""The tasks that have lately come to a live fleet, and how fast."""

from collections import deque
from typing import NamedTuple

import numpy as np

from lightning_magnet.scheduling.live.board import Board
from lightning_magnet.scheduling.live.records import Robot, Task
from lightning_magnet.scheduling.live.site import Spot
from lightning_magnet.scheduling.pricing.demand import (
    ARRIVALS_COUNTED,
    LONGEST_LULL,
    NOT_IN_SAMPLE,
    RECENT_TASKS,
    Demand,
    arrival_rate,
)


class _Arrival(NamedTuple):
    task: Task
    spot: Spot
    durations: list[float]  # on each robot, infinite where it cannot


class Arrivals:
    def __init__(self) -> None:
        self._recent: deque[_Arrival] = deque(maxlen=RECENT_TASKS)
        self._robots: list[Robot] = []  # that the durations are for
        self._last: float | None = None  # the time of the last arrival, or of the first decision
        self._lulls: deque[float] = deque()  # before each arrival that counts in the rate
        self._wave = 0  # how many came at that time
        self._first = np.inf  # the time of the first that counted
        self._least_patience = np.inf  # from the arrival of any of them to its deadline

    def begin(self, now: float) -> None:
        """At each decision. The tasks that were there before the first do not count in the rate."""
        if self._last is None:
            self._last = now

    def add(self, task: Task, now: float) -> None:
        """A wave of tasks at one instant counts whole, however large. A night before them counts only in part."""
        self._recent.append(self._arrival(task))
        if self._last is None:
            return
        patience = np.inf if task.deadline is None else max(0.0, task.deadline - now)
        self._lulls.append(min(now - self._last, LONGEST_LULL * patience))
        self._wave = self._wave + 1 if now == self._last else 1
        self._first = min(self._first, now)
        self._least_patience = min(self._least_patience, patience)
        self._last = now
        while len(self._lulls) > max(ARRIVALS_COUNTED, self._wave):
            self._lulls.popleft()

    def _arrival(self, task: Task) -> _Arrival:
        needs = set(task.needs)
        durations = [task.duration_on(each.name) if needs.issubset(each.skills) else np.inf for each in self._robots]
        return _Arrival(task, Spot.of(task), durations)

    def _quiet(self, now: float) -> float:
        return 0.0 if self._last is None else now - self._last

    def rate(self, now: float) -> float:
        lasted = max(0.0, now - self._quiet(now) - self._first)
        return arrival_rate(len(self._lulls), sum(self._lulls) + self._quiet(now), lasted, self._least_patience)

    def demand(self, board: Board, places: list[Spot], now: float) -> Demand:
        """Seen from these places: those of the board's pending tasks, and then of its robots."""
        robots = [position.robot for position in board.positions.values()]
        if robots != self._robots:
            self._robots = robots
            self._recent = deque((self._arrival(each.task) for each in self._recent), RECENT_TASKS)
        durations = np.array([each.durations for each in self._recent])
        position = {id(each.task): at for at, each in enumerate(self._recent)}
        return Demand(
            rate=self.rate(now),
            quiet=self._quiet(now),
            duration=np.nan_to_num(durations.min(1), posinf=0.0),
            value=np.array([np.inf if each.task.value is None else each.task.value for each in self._recent]),
            able=durations < np.inf,
            distance=board.site.distances(places, [each.spot for each in self._recent]),
            position=np.array([position.get(id(job.task), NOT_IN_SAMPLE) for job in board.pending.values()], np.int64),
        )
