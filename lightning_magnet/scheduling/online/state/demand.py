"""The tasks that have lately come to a live fleet, and how fast."""

import statistics
from collections import deque
from itertools import islice
from typing import NamedTuple

import numpy as np

from lightning_magnet.scheduling.online.prices.demand import (
    ARRIVALS_COUNTED,
    LONGEST_LULL,
    NOT_IN_SAMPLE,
    RECENT_TASKS,
    Demand,
    all_of,
    arrival_rate,
    usual_of,
)
from lightning_magnet.scheduling.online.records import Robot, Task
from lightning_magnet.scheduling.online.site import Spot
from lightning_magnet.scheduling.online.state.fleet_state import FleetState


class _Arrival(NamedTuple):
    task: Task
    spot: Spot
    durations: list[float]  # on each robot, infinite where it cannot


class _Lull(NamedTuple):
    """Before an arrival."""

    length: float
    ended: float
    patience: float  # from that arrival to its deadline


class Arrivals:
    def __init__(self) -> None:
        self._recent: deque[_Arrival] = deque(maxlen=RECENT_TASKS)
        self._robots: list[Robot] = []  # that the durations are for
        self._last: float | None = None  # the time of the last arrival, or of the first decision
        self._lulls: deque[_Lull] = deque()  # the latest first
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
        self._lulls.appendleft(_Lull(now - self._last, now, patience))
        self._wave = self._wave + 1 if now == self._last else 1
        self._first = min(self._first, now)
        self._least_patience = min(self._least_patience, patience)
        self._last = now
        while len(self._lulls) > max(RECENT_TASKS, self._wave):
            self._lulls.pop()

    def _arrival(self, task: Task) -> _Arrival:
        needs = set(task.needs)
        durations = [task.duration_on(each.name) if needs.issubset(each.skills) else np.inf for each in self._robots]
        return _Arrival(task, Spot.of(task), durations)

    def _quiet(self, now: float) -> float:
        return 0.0 if self._last is None else now - self._last

    def _rate_of(self, count: int, span: float, patience: float, now: float) -> float:
        lasted = max(0.0, now - self._quiet(now) - self._first)
        return arrival_rate(count, span + self._quiet(now), lasted, patience)

    def rate(self, now: float) -> float:
        counted = list(islice(self._lulls, max(ARRIVALS_COUNTED, self._wave)))
        span = sum(min(lull.length, LONGEST_LULL * lull.patience) for lull in reversed(counted))
        return self._rate_of(len(counted), span, self._least_patience, now)

    def _least_rate(self, now: float) -> float:
        """Over any stretch of the last arrivals that is at least as long as the one which `rate` counts.

        That one may begin inside a burst, and leave out the lull in which the burst can be worked off. Likewise
        a first burst is judged by how long its tasks can usually wait, until their deadlines or the last shift's end.
        """
        closing = max(np.inf if robot.shift_end is None else robot.shift_end for robot in self._robots)
        limits = [min(lull.patience, closing - lull.ended) for lull in self._lulls]
        patience = statistics.median([limit for limit in limits if limit < np.inf] or [np.inf])
        spans = np.cumsum([min(lull.length, lull.patience) for lull in self._lulls]).tolist()
        counts = range(min(len(spans), max(ARRIVALS_COUNTED, self._wave)), len(spans) + 1)
        return min(self._rate_of(count, spans[count - 1], patience, now) for count in counts) if spans else 0.0

    def least_load(self, state: FleetState, places: list[Spot], now: float) -> float:
        """The work that arrives per unit of the robots' time, at the least rate that the last arrivals bear out."""
        demand = self.demand(state, places, now)
        pace = float(np.median([1 / robot.speed if robot.speed else 0.0 for robot in self._robots]))
        usual = usual_of(demand.duration, demand.value, demand.distance, np.arange(len(places)), pace, all_of(demand))
        team = np.mean([each.task.team_size or max([1, *each.task.needs.values()]) for each in self._recent])
        return float(self._least_rate(now) * usual.step * team / len(self._robots))

    def demand(self, state: FleetState, places: list[Spot], now: float) -> Demand:
        """Seen from these places: those of the state's pending tasks, and then of its robots."""
        robots = [position.robot for position in state.positions.values()]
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
            distance=state.site.distances(places, [each.spot for each in self._recent]),
            position=np.array([position.get(id(job.task), NOT_IN_SAMPLE) for job in state.pending.values()], np.int64),
        )
