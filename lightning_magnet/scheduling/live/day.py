"""A problem played through time: it tells a fleet of each event as it happens, and carries out the fleet's moves."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling import precedence
from lightning_magnet.scheduling.changes import disruptions
from lightning_magnet.scheduling.live.fleet import Fleet
from lightning_magnet.scheduling.live.records import Move, Robot, Task
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem


def _finite(number: float) -> float | None:
    return float(number) if number < math.inf else None


def _point(point: FloatArray) -> list[float] | None:
    return None if np.isnan(point[0]) else point.tolist()


def robot_of(problem: SchedulingProblem, robot: int) -> Robot:
    has_node = problem.distance is not None and problem.has_home[robot]
    return Robot(
        str(problem.robot_names[robot]),
        speed=None if problem.speed is None else float(problem.speed[robot]),
        home=_point(problem.home[robot]),
        node=problem.shape[0] + robot if has_node else None,
        skills=problem.skills[robot] if problem.skills else (),
        available=float(problem.available[robot]),
        shift_end=_finite(problem.shift_end[robot]),
    )


def task_of(problem: SchedulingProblem, task: int) -> Task:
    durations = problem.duration[task].tolist()
    by_robot = {robot: time for robot, time in zip(problem.robot_names.labels(), durations) if time < math.inf}
    waits = problem.wait_columns.select(problem.wait_columns.task == task)
    after: dict[str, float] = {}
    for awaited, delay in sorted(zip(waits.after.tolist(), waits.delay.tolist())):
        after[str(problem.task_names[awaited])] = delay
    return Task(
        str(problem.task_names[task]),
        durations[0] if len(by_robot) == len(durations) and len(set(durations)) == 1 else by_robot,
        location=_point(problem.location[task]),
        node=None if problem.distance is None else task,
        release=float(problem.release[task]),
        deadline=_finite(problem.deadline[task]),
        soft_deadline=_finite(problem.soft_deadline[task]),
        value=_finite(problem.value[task]),
        needs=problem.needs_of(task),
        team_size=problem.team_size[task] if problem.team_size else None,
        after=after,
        place=problem.places[task] if problem.places else None,
        safety_radius=float(problem.radius[task]),
    )


def _arrivals(problem: SchedulingProblem) -> list[tuple[float, int]]:
    """When the fleet hears of each task: once it and all that it waits for are released. Never, in a cycle of waits."""
    tasks = problem.shape[0]
    waits = problem.wait_columns
    order = precedence.ordered(waits, np.ones(tasks, bool))
    waiting = precedence.Links.of(waits.after, waits.task, np.zeros(len(waits.task)), tasks)
    known = problem.release.copy()
    precedence.push(waiting, order, np.zeros(tasks), known)
    order = order[np.argsort(known[order], kind="stable")]
    return list(zip(known[order].tolist(), order.tolist()))


@dataclass
class Log:
    """What happened."""

    stretch: FloatArray  # (tasks,) each one's true duration over its stated one
    entries: list[tuple[int, int, float, float]] = field(default_factory=list)  # the task, robot, start and finish
    losses: list[tuple[int, float]] = field(default_factory=list)  # the robot and the time
    seconds: list[float] = field(default_factory=list)  # of each decision for which the policy was asked
    changes: int = 0

    @property
    def plan(self) -> Schedule:
        task, robot, start, finish = np.reshape(self.entries, (-1, 4)).T
        return Schedule(task.astype(np.int64), robot.astype(np.int64), start, finish, simulated=True)


class Day:
    """Each task's overrun is drawn as it arrives, so that it depends neither on the policy nor on later tasks."""

    def __init__(
        self,
        problem: SchedulingProblem,
        fleet: Fleet,
        overrun: float,
        losses: Mapping[int, float],
        rng: np.random.Generator,
    ) -> None:
        self._problem = problem
        self._fleet = fleet
        self._arrivals = deque(_arrivals(problem))
        self._losses = deque(sorted((time, robot) for robot, time in losses.items()))
        self._tasks = {name: task for task, name in enumerate(problem.task_names.labels())}
        self._robots = {name: robot for robot, name in enumerate(problem.robot_names.labels())}
        self._running: dict[str, list[tuple[int, int, float, float]]] = {}  # the entries that each will leave
        self._last_done = [(problem.shape[0] + robot, free) for robot, free in enumerate(problem.available.tolist())]
        self._log = Log(np.ones(problem.shape[0]))
        self._log.stretch[[task for _, task in self._arrivals]] += rng.exponential(overrun, len(self._arrivals))

    def play(self) -> Log:
        next_decision: float | None = float(self._problem.available.min())
        while True:
            starts = self._starts()
            times = [*starts.values(), *(entries[0][3] for entries in self._running.values())]
            times += [self._arrivals[0][0]] if self._arrivals else []
            times += [] if next_decision is None else [next_decision]
            if not times:
                return self._log
            now = min([*times, self._losses[0][0]] if self._losses else times)
            if self._tell_events(now) or now == next_decision:
                next_decision = self._decide(now)
            else:
                self._start(min(starts, key=starts.__getitem__), now)

    def _starts(self) -> dict[str, float]:
        """When each task can start that waits for nothing but its time."""
        starts: dict[str, float] = {}
        for move in self._fleet.under_way:
            if move.task is not None and not move.after and move.task not in self._running:
                starts[move.task] = max(starts.get(move.task, move.start), self._by_the_direct_way(move, move.task))
        return starts

    def _by_the_direct_way(self, move: Move, task: str) -> float:
        """A plan does not show the detour of a recalled robot, so in a matrix that must not serve as a short cut."""
        if not self._log.losses or self._problem.distance is None:
            return 0.0
        robot = self._robots[move.robot]
        place, free = self._last_done[robot]
        return free + float(self._problem.travel_time(robot, place, self._tasks[task]))

    def _start(self, name: str, now: float) -> None:
        task = self._tasks[name]
        team = [self._robots[move.robot] for move in self._fleet.under_way if move.task == name]
        finish = now + float(self._problem.duration[task, team].max() * self._log.stretch[task])
        self._running[name] = [(task, robot, now, finish) for robot in team]
        self._fleet.start_task(name, now)

    def _tell_events(self, now: float) -> bool:
        """Returns whether there were any."""
        finished = [name for name, entries in self._running.items() if entries[0][3] <= now]
        told = bool(finished)
        for name in finished:
            for task, robot, *_ in self._running[name]:
                self._last_done[robot] = task, now
            self._log.entries += self._running.pop(name)
            self._fleet.finish_task(name, now)
        while self._losses and self._losses[0][0] <= now:
            robot = self._losses.popleft()[1]
            self._fleet.lose_robot(str(self._problem.robot_names[robot]), now)
            self._log.losses.append((robot, now))
            told = True
        while self._arrivals and self._arrivals[0][0] <= now:
            self._fleet.add_task(task_of(self._problem, self._arrivals.popleft()[1]), now)
            told = True
        return told

    def _decide(self, now: float) -> float | None:
        decision = self._fleet.decide(now)
        for move in decision.recalled:
            self._running.pop(str(move.task), None)
        self._log.changes += disruptions(decision.changes)
        if decision.replanned:
            self._log.seconds.append(decision.seconds)
        return decision.next_time
