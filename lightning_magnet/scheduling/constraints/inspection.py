"""What every check needs to know of a schedule."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.scheduling.plan import Legs, Schedule, legs, per_task
from lightning_magnet.scheduling.problem import TIME_ROUNDING, SchedulingProblem

_PAIRS_AT_ONCE = 50_000


class Inspection:
    """A schedule beside its problem.

    Attributes:
        plan: In order of start.
        complete: Whether it is a whole schedule, and not only the beginning of one.
        slack: How far a time may be out through rounding.
        start: (tasks,) infinite where it is not scheduled.
        finish: (tasks,) minus infinity where it is not scheduled.
        judged: (places,) the tasks that are scheduled and not past, the chargers, and no home.
    """

    def __init__(self, problem: SchedulingProblem, plan: Schedule, complete: bool = True) -> None:
        self.problem = problem
        self.plan = plan.by_start()
        self.complete = complete
        self.slack = problem.tolerance + TIME_ROUNDING * plan.finish.max(initial=0)
        self.task = problem.task_names.describe
        self.robot = problem.robot_names.describe
        self.time = problem.describe_time
        self.start = per_task(problem, plan, plan.start, np.minimum)
        self.finish = per_task(problem, plan, plan.finish, np.maximum)
        self.judged = np.arange(len(problem.points)) >= sum(problem.shape)
        self.judged[plan.task] = True
        self.judged[list(plan.past)] = False

    def against(self, time: float, limit: float) -> str:
        """A time that breaks a limit. If the two would read the same, it says by how much."""
        text = self.time(time)
        if text != self.time(limit):
            return text
        return f"{text} ({self.problem.describe_span(abs(time - limit))} {'later' if time > limit else 'sooner'})"

    @cached_property
    def judged_entries(self) -> Schedule:
        return self.plan.select(self.judged[self.plan.task])

    @cached_property
    def legs(self) -> Legs:
        return legs(self.problem, self.plan)

    @property
    def judged_since(self) -> float:
        """Stops that start before then are past."""
        return -np.inf if self.plan.turn is None else self.plan.turn.now

    @cached_property
    def judged_legs(self) -> BoolArray:
        """(legs,) those to a task or a stop that is judged, and those home from one."""
        trips = self.legs
        is_past_stop = (trips.target >= sum(self.problem.shape)) & (trips.due < self.judged_since)
        judged = self.judged[trips.target] & ~is_past_stop
        return np.where(trips.due < np.inf, judged, np.roll(judged, 1))

    def overlapping(self, plan: Schedule) -> Iterator[tuple[IntArray, IntArray]]:
        """The pairs of tasks that run at once, some at a time. `plan` is in order of start."""
        entries = np.arange(len(plan.task))
        later = np.maximum(0, np.searchsorted(plan.start, plan.finish - self.slack) - entries - 1)
        if not later.any():
            return
        for block in np.array_split(entries, 1 + later.sum() // _PAIRS_AT_ONCE):
            counts = later[block]
            first = np.repeat(block, counts)
            second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)
            task, other = plan.task[first], plan.task[second]
            counted = (plan.finish[second] > plan.start[first] + self.slack) & (self.judged[task] | self.judged[other])
            yield task[counted], other[counted]
