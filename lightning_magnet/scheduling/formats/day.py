"""A schedule as each robot lives it: trips, waits and tasks, in order."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from lightning_magnet.files.presentation import rounded, shown
from lightning_magnet.scheduling.arguments import Wait
from lightning_magnet.scheduling.plan import Schedule, legs
from lightning_magnet.scheduling.problem import SchedulingProblem

_ROUNDING = 1e-6  # of the longest task


@dataclass(frozen=True)
class Visit:
    """One robot's trip and the task at its end. A task of None stands for the robot's home."""

    robot: int
    origin: int | None
    task: int | None
    leave: float
    arrive: float
    start: float
    finish: float


class Day:
    """A schedule with what reports ask of it. A dropped task's start and finish are NaN."""

    def __init__(self, problem: SchedulingProblem, plan: Schedule) -> None:
        self.problem = problem
        self.plan = plan
        self.clock = problem.clock
        self.start = np.full(problem.shape[0], np.nan)
        self.finish = np.full(problem.shape[0], np.nan)
        self.start[plan.task] = plan.start
        self.finish[plan.task] = plan.finish
        self.rounding = _ROUNDING * float((plan.finish - plan.start).max(initial=0))
        self.visits: list[list[Visit]] = [[] for _ in range(problem.shape[1])]
        self._by_task: defaultdict[int | None, list[Visit]] = defaultdict(list)
        for visit in self._visits():
            self.visits[visit.robot].append(visit)
            self._by_task[visit.task].append(visit)
        self._waits: defaultdict[int, list[Wait]] = defaultdict(list)
        for wait in problem.waits:
            self._waits[wait.task].append(wait)

    def _visits(self) -> list[Visit]:
        tasks = self.problem.shape[0]
        trips = legs(self.problem, self.plan)
        visits = []
        columns = (trips.robot, trips.origin, trips.target, trips.leave, trips.arrive, trips.due)
        for robot, origin, target, leave, arrive, due in zip(*(column.tolist() for column in columns)):
            came_from = origin if origin < tasks else None
            if due < np.inf:
                # Work that a re-plan kept may have begun sooner than the changed problem allows.
                visits.append(
                    Visit(robot, came_from, target, min(leave, due), min(arrive, due), due, self.finish[target])
                )
            elif arrive > leave:
                visits.append(Visit(robot, came_from, None, leave, arrive, arrive, arrive))
        return visits

    def visits_of(self, task: int) -> list[Visit]:
        return self._by_task[task]

    def waits_of(self, task: int) -> list[Wait]:
        return self._waits[task]

    def due(self, task: int) -> float:
        """The earlier of a task's deadline and its soft one."""
        return float(min(self.problem.deadline[task], self.problem.soft_deadline[task]))

    def is_late(self, task: int) -> bool:
        return bool(self.finish[task] > self.due(task) + self.rounding)

    def cell(self, time: float) -> object:
        """A time for a table: on the clock if the problem is, and None if it is infinite."""
        if not np.isfinite(time):
            return None
        return rounded(time) if self.clock is None else self.clock.cell(time)

    def text(self, time: float) -> str:
        return shown(self.cell(time))

    def length(self, span: float) -> float | None:
        """A length of time for a table."""
        if not np.isfinite(span):
            return None
        return 0.0 if abs(span) <= self.rounding else rounded(span, 3)

    def span(self, span: float) -> str:
        return f"{shown(self.length(span))} {self.problem.time_unit or ''}".strip()

    def headed(self, name: str) -> str:
        """The heading of a column of lengths of time."""
        return name if self.problem.time_unit is None else f"{name} ({self.problem.time_unit})"
