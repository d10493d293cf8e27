"""A schedule as each robot lives it: trips, waits, tasks and stops, in order."""

import math
from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, Names
from lightning_magnet.files.plans.presentation import rounded, shown
from lightning_magnet.scheduling.arguments import Wait
from lightning_magnet.scheduling.levels import charge_levels, load_levels
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.turn import Doing, Stretch
from lightning_magnet.scheduling.views.ground import Ground, Point
from lightning_magnet.scheduling.visits import Visit, visits_by_robot

_ROUNDING = 1e-6  # of the longest task


class DrawnLeg(NamedTuple):
    """A visit, with where its trip begins and ends."""

    visit: Visit
    origin: Point
    target: Point
    between: list[list[float]]  # the corners of the lanes that it takes

    @property
    def path(self) -> list[Point]:
        return [self.origin, *self.between, self.target]

    def shares(self) -> list[float]:
        """How much of the way is done at each point of the path."""
        lengths = [math.dist(one, other) if one and other else 0.0 for one, other in pairwise(self.path)]
        done = np.cumsum([0.0, *lengths])
        return (done / done[-1] if done[-1] else np.linspace(0, 1, len(done))).tolist()

    def cut(self, share: float) -> "DrawnLeg":
        """Its beginning. Both of its ends must be on the map."""
        shares = self.shares()
        end = [float(np.interp(share, shares, axis)) for axis in zip(*filter(None, self.path))]
        return self._replace(target=end, between=[at for at, done in zip(self.between, shares[1:]) if done < share])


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
        self.visits = visits_by_robot(problem, plan)
        self.ground = Ground(problem)
        self.charge = charge_levels(problem, plan, self.visits)
        self.load = load_levels(problem, plan, self.visits)
        self._by_task: defaultdict[int | None, list[Visit]] = defaultdict(list)
        self._previous: dict[Visit, Visit] = {}
        for visits in self.visits:
            self._previous.update(zip(visits[1:], visits))
            for visit in visits:
                if not visit.broken_off:
                    self._by_task[visit.task].append(visit)
        self._waits: defaultdict[int, list[Wait]] = defaultdict(list)
        for wait in problem.waits:
            self._waits[wait.task].append(wait)
        # (robots,) when each is lost, or infinity
        self.lost = np.full(problem.shape[1], np.inf) if plan.turn is None else plan.turn.lost
        for failure in () if plan.history is None else plan.history.failures:
            self.lost[failure.robot] = failure.time
        self.end = max((visits[-1].finish for visits in self.visits if visits), default=0.0)

    def previous(self, visit: Visit) -> Visit | None:
        return self._previous.get(visit)

    def wait(self, visit: Visit) -> float:
        """The time before the task or stop for which the robot neither travels nor works, and is not lost."""
        previous = self.previous(visit)
        free = self.problem.available[visit.robot] if previous is None else previous.finish
        return self.idle_time(visit.robot, free, visit.leave) + visit.start - visit.arrive

    def idle_time(self, robot: int, since: float, until: float) -> float:
        """How much of a time between visits the robot is neither lost nor astray."""
        absent = sum(stretch.until - stretch.since for stretch in self.absences(robot, since, until))
        return max(0.0, until - since - absent)

    def absences(self, robot: int, since: float, until: float) -> list[Stretch]:
        """The parts of that time for which a re-planned robot was lost or astray."""
        return [
            stretch._replace(since=max(since, stretch.since), until=min(until, stretch.until))
            for stretch in (() if self.plan.turn is None else self.plan.turn.detours[robot])
            if stretch.doing in (Doing.LOST, Doing.ASTRAY) and min(until, stretch.until) > max(since, stretch.since)
        ]

    def point(self, robot: int, task: int | None) -> Point:
        """Where a task is on the map, or for None the robot's home."""
        return self.ground.point(self.problem.shape[0] + robot if task is None else task)

    def ways(self, robot: int) -> list[DrawnLeg]:
        origin = self.problem.shape[0] + robot
        here = self.ground.point(origin)
        ways = []
        for visit in self.visits[robot]:
            target = visit.place(self.problem)
            there = self.ground.point(target) or here
            between = self.ground.between(origin, target) if here and visit.arrive > visit.leave else []
            way = DrawnLeg(visit, here or there, there, between)
            ways.append(way.cut(visit.covered) if here and visit.covered < 1 else way)
            origin, here = target, ways[-1].target
        return ways

    def charger_name(self, charger: int) -> str:
        return _name(self.problem.charger_names, charger)

    def task_name(self, task: int) -> str:
        return _name(self.problem.task_names, task)

    def robot_name(self, robot: int) -> str:
        return _name(self.problem.robot_names, robot)

    def destination(self, visit: Visit) -> str:
        if visit.charger is not None:
            return self.charger_name(visit.charger)
        return "home" if visit.task is None else self.task_name(visit.task)

    def visits_of(self, task: int | None) -> list[Visit]:
        """Those of the team that does it. For None, all the stops and the ways home."""
        return self._by_task[task]

    def team_mates(self, visit: Visit) -> list[int]:
        team = [] if visit.task is None or visit.broken_off else self.visits_of(visit.task)
        return [member.robot for member in team if member.robot != visit.robot]

    def known(self, task: int) -> float:
        """When a live fleet heard of the task."""
        heard = {} if self.plan.history is None else self.plan.history.known
        return heard.get(task, float(self.problem.release[task]))

    def waits_of(self, task: int) -> list[Wait]:
        return self._waits[task]

    def due(self, task: int) -> float:
        """The earlier of a task's deadline and its soft one."""
        return float(min(self.problem.deadline[task], self.problem.soft_deadline[task]))

    def lost_on_the_way_to(self, task: int) -> list[int]:
        """The robots that were lost while they went to the task, waited for it or worked on it."""
        last = [self.visits[robot][-1] for robot in np.flatnonzero(self.lost < np.inf) if self.visits[robot]]
        return [visit.robot for visit in last if visit.broken_off and visit.task == task]

    def is_cancelled(self, task: int) -> bool:
        return self.plan.turn is not None and bool(self.plan.turn.cancelled[task])

    @cached_property
    def soonest_arrivals(self) -> FloatArray:
        """(robots, tasks) by going straight there: from home, or in a re-plan from where each robot is then."""
        problem, turn = self.problem, self.plan.turn
        tasks, robots = problem.shape
        if turn is not None:
            return turn.robots.free[:, None] + turn.times_to_places(problem)[:, :tasks]
        robot = np.arange(robots)[:, None]
        return problem.available[:, None] + problem.travel_time(robot, tasks + robot, np.arange(tasks))

    def is_late(self, task: int) -> bool:
        return bool(self.finish[task] > self.due(task) + self.rounding)

    def cell(self, time: float) -> object:
        """A time for a table: on the clock if the problem is, and None if it is infinite."""
        if not np.isfinite(time):
            return None
        return round(float(time), self.problem.time_decimals) if self.clock is None else self.clock.cell(time)

    def text(self, time: float) -> str:
        return self.problem.describe_time(time)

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


def _name(names: Names, index: int) -> str:
    """A number alone would be taken for a time."""
    return str(names[index]) if names.given else names.describe(index)
