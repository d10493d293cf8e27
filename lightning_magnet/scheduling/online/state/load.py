"""How fast tasks come to a live fleet, and its load: the work that arrives per unit of the robots' time."""

import statistics
from collections import deque
from dataclasses import dataclass, field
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
    urgency,
    usual_of,
)
from lightning_magnet.scheduling.online.records import Robot, Task
from lightning_magnet.scheduling.online.site import Spot
from lightning_magnet.scheduling.online.state.jobs import durations
from lightning_magnet.scheduling.online.state.part import Part
from lightning_magnet.scheduling.online.state.situation import Situation

_MOST_LOAD = 4.0  # past which prices rise no further


def _load(rate: float, step: float, team_size: float, robots: int) -> float:
    """A step is the mean time that a task takes, with the way there."""
    return float(rate * step * team_size / robots)


def step_and_load(situation: Situation) -> tuple[float, float]:
    """If the tasks to come are like the pending ones. The load is less where those can wait for long."""
    problem, data = situation.problem, situation.data
    assert data is not None
    tasks, robots = problem.shape
    robot = np.arange(robots)
    way = problem.travel_time(robot, tasks + robot, np.arange(tasks)[:, None]).mean()
    step = float(data.scale.to_time(data.shortest.mean() or data.unit) + way)
    team = problem.robots_needed.mean()
    slacks = (np.minimum(problem.deadline, problem.shift_end.max()) - situation.now) / step
    mean_urgency = float(np.mean([urgency(slack, team * tasks / robots) for slack in slacks.tolist()]))
    return step, min(_load(situation.arrival_rate, step, team, robots), _MOST_LOAD) * mean_urgency


class Lull(NamedTuple):
    """Before an arrival."""

    length: float
    ended: float
    patience: float  # from that arrival to its deadline


@dataclass
class Arrivals:
    recent: deque[Task] = field(default_factory=deque)
    last: float | None = None  # the time of the last arrival, or of the first decision
    lulls: deque[Lull] = field(default_factory=deque)  # the latest first
    wave: int = 0  # how many came at that time
    first: float = np.inf  # the time of the first that counted
    least_patience: float = np.inf  # from the arrival of any of them to its deadline

    def begin(self, now: float) -> None:
        """At each decision. The tasks that were there before the first do not count in the rate."""
        if self.last is None:
            self.last = now

    def add(self, task: Task, now: float) -> None:
        """A wave of tasks at one instant counts whole, however large. A night before them counts only in part."""
        self.recent.append(task)
        if len(self.recent) > RECENT_TASKS:
            self.recent.popleft()
        if self.last is None:
            return
        patience = np.inf if task.deadline is None else max(0.0, task.deadline - now)
        self.lulls.appendleft(Lull(now - self.last, now, patience))
        self.wave = self.wave + 1 if now == self.last else 1
        self.first = min(self.first, now)
        self.least_patience = min(self.least_patience, patience)
        self.last = now
        while len(self.lulls) > max(RECENT_TASKS, self.wave):
            self.lulls.pop()

    def _quiet(self, now: float) -> float:
        return 0.0 if self.last is None else now - self.last

    def _rate_of(self, count: int, span: float, patience: float, now: float) -> float:
        lasted = max(0.0, now - self._quiet(now) - self.first)
        return arrival_rate(count, span + self._quiet(now), lasted, patience)

    def rate(self, now: float) -> float:
        counted = list(islice(self.lulls, max(ARRIVALS_COUNTED, self.wave)))
        span = sum(min(lull.length, LONGEST_LULL * lull.patience) for lull in reversed(counted))
        return self._rate_of(len(counted), span, self.least_patience, now)

    def _least_rate(self, robots: list[Robot], now: float) -> float:
        """Over any stretch of the last arrivals that is at least as long as the one which `rate` counts.

        That one may begin inside a burst, and leave out the lull in which the burst can be worked off. Likewise
        a first burst is judged by how long its tasks can usually wait, until their deadlines or the last shift's end.
        """
        closing = max(np.inf if robot.shift_end is None else robot.shift_end for robot in robots)
        limits = [min(lull.patience, closing - lull.ended) for lull in self.lulls]
        patience = statistics.median([limit for limit in limits if limit < np.inf] or [np.inf])
        spans = np.cumsum([min(lull.length, lull.patience) for lull in self.lulls]).tolist()
        counts = range(min(len(spans), max(ARRIVALS_COUNTED, self.wave)), len(spans) + 1)
        return min(self._rate_of(count, spans[count - 1], patience, now) for count in counts) if spans else 0.0

    def least_load(self, demand: Demand, whole: Part, now: float) -> float:
        """If the tasks to come are like the last ones, and come at the least rate that those bear out."""
        robots = [position.robot for position in whole.positions.values()]
        places = np.arange(len(demand.distance))
        pace = statistics.median([1 / robot.speed if robot.speed else 0.0 for robot in robots])
        usual = usual_of(demand.duration, demand.value, demand.distance, places, pace, all_of(demand))
        team = statistics.fmean(task.robots_needed for task in self.recent)
        return _load(self._least_rate(robots, now), usual.step, team, len(robots))

    def demand(self, part: Part, rate: float, now: float) -> Demand:
        """Seen from the part's tasks, and then from its robots."""
        duration = durations(self.recent, [position.robot for position in part.positions.values()], skilled=True)
        shortest = duration.min(1) * part.state.noise.work.pace
        position = {task.name: at for at, task in enumerate(self.recent)}
        return Demand(
            rate=rate,
            quiet=self._quiet(now),
            duration=np.where(shortest < np.inf, shortest, 0.0),
            value=np.array([np.inf if task.value is None else task.value for task in self.recent]),
            able=duration < np.inf,
            distance=part.state.site.distances(part.spots, list(map(Spot.of, self.recent))),
            position=np.array([position.get(name, NOT_IN_SAMPLE) for name in part.jobs], np.int64),
        )
