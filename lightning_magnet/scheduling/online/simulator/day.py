"""A problem played through time: it tells a fleet of each event as it happens, and carries out the fleet's moves."""

import dataclasses
import math
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.data import precedence
from lightning_magnet.scheduling.fields import FIELD_NAMED
from lightning_magnet.scheduling.history import DayRecord, Ending
from lightning_magnet.scheduling.online.fleet import Fleet
from lightning_magnet.scheduling.online.records import Decision, Move, Robot, Task
from lightning_magnet.scheduling.online.replanning.changes import disruptions
from lightning_magnet.scheduling.online.simulator.drops import Inquiry
from lightning_magnet.scheduling.online.simulator.trips import TripLog
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem


def _cells(problem: SchedulingProblem, record: type[Task | Robot], at: int) -> dict[str, Any]:
    """The attributes of one's record that are fields of the problem."""
    return {each.name: problem.cells(each.name)[at] for each in dataclasses.fields(record) if each.name in FIELD_NAMED}


def robot_of(problem: SchedulingProblem, robot: int) -> Robot:
    node = problem.shape[0] + robot if problem.distance is not None and problem.has_home[robot] else None
    return Robot(str(problem.robot_names[robot]), node=node, **_cells(problem, Robot, robot))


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
        node=None if problem.distance is None else task,
        after=after,
        **_cells(problem, Task, task),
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


class Log(NamedTuple):
    """What happened."""

    history: DayRecord
    plan: Schedule
    stretch: FloatArray  # (tasks,) each one's true duration over its stated one
    seconds: list[float]  # of each decision for which the policy was asked
    changes: int


class _Work(NamedTuple):
    """A task that has started."""

    moves: list[Move]
    start: float
    finish: float


class SimulatedWorld:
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
        self._running: dict[str, _Work] = {}
        self._last_done = [(problem.shape[0] + robot, free) for robot, free in enumerate(problem.available.tolist())]
        self._stretch = np.ones(problem.shape[0])
        self._stretch[[task for _, task in self._arrivals]] += rng.exponential(overrun, len(self._arrivals))
        self._known = np.full(problem.shape[0], np.inf)
        self._given_up: dict[int, float] = {}
        self._lost = np.full(problem.shape[1], np.inf)
        self._interrupted: defaultdict[int, list[int]] = defaultdict(list)  # the failed robots, by task
        self._trips = TripLog(problem)
        self.entries: list[tuple[int, int, float, float]] = []  # the task, robot, start and finish, as each ends
        self._seconds: list[float] = []
        self._changes = 0
        self._has_recalled = False
        self._recalls_seen = 0  # of the next decision's, which failures have brought about
        self._wake_at: float | None = min(problem.available.tolist(), default=None)  # if nothing happens before

    def play(self) -> Log:
        while (now := self.next_decision()) is not None:
            self.carry_out(self._fleet.decide(now), now)
        return self.log()

    def next_decision(self) -> float | None:
        """Let time pass until the fleet must decide, and return that time. None at the end of the day."""
        while True:
            starts = self._starts()
            times = [*starts.values(), *(work.finish for work in self._running.values())]
            times += [self._arrivals[0][0]] if self._arrivals else []
            times += [] if self._wake_at is None else [self._wake_at]
            if not times:
                return None
            now = min([*times, self._losses[0][0]] if self._losses else times)
            if self._tell_events(now) or now == self._wake_at:
                return now
            self._start(min(starts, key=starts.__getitem__), now)

    def carry_out(self, decision: Decision, now: float) -> None:
        self._take_back(decision.recalled[self._recalls_seen :], now)
        self._recalls_seen = 0
        for move in decision.moves:
            if move.task is None:
                self._trips.add(self._robots[move.robot], None, move.leave, None, move.finish, Ending.DONE)
        self._given_up |= {self._tasks[name]: now for name in decision.dropped}
        self._changes += disruptions(decision.changes)
        if decision.replanned:
            self._seconds.append(decision.seconds)
        self._wake_at = decision.next_time

    def log(self) -> Log:
        trips = self._trips.trips()
        drops = Inquiry(self._problem, trips, self._known, self._lost, self._interrupted).drops()
        known = {task: time for task, time in enumerate(self._known.tolist()) if time < math.inf}
        history = DayRecord(trips, tuple(self._trips.failures), drops, known, self._given_up)
        task, robot, start, finish = np.reshape(self.entries, (-1, 4)).T
        plan = Schedule(task.astype(np.int64), robot.astype(np.int64), start, finish, history=history)
        return Log(history, plan, self._stretch, self._seconds, self._changes)

    def _starts(self) -> dict[str, float]:
        """When each task can start that waits for nothing but its time."""
        starts: dict[str, float] = {}
        for move in self._fleet.under_way:
            if move.task is not None and not move.after and move.task not in self._running:
                starts[move.task] = max(starts.get(move.task, move.start), self._by_the_direct_way(move, move.task))
        return starts

    def _by_the_direct_way(self, move: Move, task: str) -> float:
        """A plan does not show the detour of a recalled robot, so in a matrix that must not serve as a short cut."""
        if not self._has_recalled or self._problem.distance is None:
            return 0.0
        robot = self._robots[move.robot]
        place, free = self._last_done[robot]
        return free + float(self._problem.travel_time(robot, place, self._tasks[task]))

    def _start(self, name: str, now: float) -> None:
        task = self._tasks[name]
        moves = [move for move in self._fleet.under_way if move.task == name]
        team = [self._robots[move.robot] for move in moves]
        finish = now + float(self._problem.duration[task, team].max() * self._stretch[task])
        self._running[name] = _Work(moves, now, finish)
        self._fleet.start_task(name, now)

    def _tell_events(self, now: float) -> bool:
        """Returns whether there were any."""
        finished = [name for name, work in self._running.items() if work.finish <= now]
        told = bool(finished)
        for name in finished:
            self._finish(name, now)
        while self._losses and self._losses[0][0] <= now:
            self._lose(self._losses.popleft()[1], now)
            told = True
        while self._arrivals and self._arrivals[0][0] <= now:
            task = self._arrivals.popleft()[1]
            self._known[task] = now
            self._fleet.add_task(task_of(self._problem, task), now)
            told = True
        return told

    def _finish(self, name: str, now: float) -> None:
        task, work = self._tasks[name], self._running.pop(name)
        for move in work.moves:
            robot = self._robots[move.robot]
            self._last_done[robot] = task, now
            self.entries.append((task, robot, work.start, work.finish))
            self._trips.add(robot, task, move.leave, work.start, work.finish, Ending.DONE)
        self._fleet.finish_task(name, now)

    def _lose(self, robot: int, now: float) -> None:
        before = self._fleet.under_way
        self._fleet.lose_robot(str(self._problem.robot_names[robot]), now)
        pending = set(self._fleet.pending)
        recalled = [move for move in before if move.task in pending]
        self._recalls_seen += len(recalled)
        for task in self._take_back(recalled, now):
            self._interrupted[task].append(robot)
        self._lost[robot] = now
        self._trips.fail(robot, now)

    def _take_back(self, moves: Sequence[Move], now: float) -> set[int]:
        """End the trips of these recalled moves, and return their tasks."""
        for move in moves:
            self._has_recalled = True
            work = self._running.get(str(move.task))
            if work or move.leave < now:
                robot, task = self._robots[move.robot], self._tasks[str(move.task)]
                self._trips.add(robot, task, move.leave, work.start if work else None, now, Ending.RECALLED)
        for move in moves:
            self._running.pop(str(move.task), None)
        return {self._tasks[str(move.task)] for move in moves}
