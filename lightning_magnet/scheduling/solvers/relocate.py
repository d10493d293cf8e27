"""Relocate, for basic problems: take a task out of the schedule, and put it back on any robot at any position.

With the task out, one pass each way gives every other task's head (earliest start) and tail (time needed after it),
and from those the longest path through each possible position is exact. Deadlines are tails too: the search aims at
a makespan just under its best, and a task due sooner than that carries the difference.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.scheduling.data.partial_schedule import Solution, free_to_start, hold_back, occupy
from lightning_magnet.scheduling.data.problem_data import ProblemData

_TARGET, _BEST = 0, 1
_NO_SITE = -1
_WORK_UNITS_PER_STEP = 60_000
_CRITICAL = 0.85  # the share of moves that lift a task on a longest path
# The search cools from hot to cold again and again, in the problem's time units. Each cooling has its own
# duration penalty: how much a slow robot counts against a position, beyond the path that it lengthens.
_HOT, _COLD = 0.55, 0.18
_DURATION_PENALTIES = (0.7, 0.2, 1.4, 0.4)
_MOVES_PER_COOLING = 100  # per task, in the first cooling; each later one is a little longer


class _Current(NamedTuple):
    order: IntArray  # (tasks,)
    robot: IntArray  # (tasks,)
    length: FloatArray  # (tasks,) the duration on that robot
    head: FloatArray  # (tasks,)
    tail: FloatArray  # (tasks,)


class _Sweep(NamedTuple):
    """What the passes over the order keep."""

    robot_tail: FloatArray  # (tasks,) what the next task on the same robot needs, its duration included
    conflict_tail: FloatArray  # (tasks,) by position: what the tasks near the lifted one need from there on
    in_conflict: BoolArray  # (tasks,) by position: whether that task is near the lifted one
    key: FloatArray  # (tasks,) by position
    robot_ahead: FloatArray  # (robots,)
    robot_needs: FloatArray  # (robots,)
    site_time: FloatArray  # (sites,)


class _Incumbent(NamedTuple):
    order: IntArray  # (tasks,)
    robot: IntArray  # (tasks,)
    times: FloatArray  # (2,) the makespan aimed at, and the best one that met every deadline


def work_units_per_move(data: ProblemData) -> int:
    conflicts = np.diff(data.sites.first_conflict)[data.site].sum()
    return int(1 + len(data.site) + conflicts // 8 + len(data.predecessors.task) // 4)


class RelocateSearch:
    """Simulated annealing with that move. Its work is counted in moves."""

    def __init__(self, data: ProblemData, start: Solution) -> None:
        tasks, robots = data.duration.shape
        self._data = data
        self._current = _Current(
            order=start.order.copy(),
            robot=start.robot.copy(),
            length=data.duration[np.arange(tasks), start.robot],
            head=np.zeros(tasks),
            tail=np.zeros(tasks),
        )
        self._sweep = _Sweep(
            robot_tail=np.zeros(tasks),
            conflict_tail=np.zeros(tasks),
            in_conflict=np.zeros(tasks, np.bool_),
            key=np.zeros(tasks),
            robot_ahead=np.zeros(robots),
            robot_needs=np.zeros(robots),
            site_time=np.zeros(len(data.sites.first_conflict) - 1),
        )
        best = np.inf if start.overdue else start.objective
        self._step = 1.0 if data.scale.whole else 1e-6 * data.unit
        times = np.array([min(best, 1.1 * start.objective) - self._step, best])
        self._best = _Incumbent(start.order.copy(), start.robot.copy(), times)
        self._stride = min(1 + _WORK_UNITS_PER_STEP // work_units_per_move(data), 10 * tasks)
        self.work = 0

    def advance(self, progress: float, bound: float) -> None:
        coolings, phase = divmod((self.work / (_MOVES_PER_COOLING * len(self._data.site))) ** 0.7, 1)
        # However few coolings there is time for, the search ends cold.
        temperature = self._data.unit * _HOT * (_COLD / _HOT) ** max(phase, progress)
        penalty = _DURATION_PENALTIES[int(coolings) % len(_DURATION_PENALTIES)]
        _anneal(
            self._data, self._current, self._sweep, self._best, self._stride, bound, self._step, penalty, temperature
        )
        self.work += self._stride

    @property
    def found(self) -> tuple[float, float]:
        return 0.0, float(self._best.times[_BEST])

    def best(self) -> Solution:
        return Solution.of(self._data, self._best.order, self._best.robot)


@inlined
def _heads(data: ProblemData, now: _Current, sweep: _Sweep, count: int) -> float:
    """Time the first `count` tasks of the order. Returns the makespan, or infinity if a deadline is missed."""
    sweep.site_time[:] = 0.0
    for robot in range(len(data.available)):
        sweep.robot_ahead[robot] = data.available[robot]
    for task in range(len(now.head)):
        now.head[task] = data.release[task]
    makespan = 0.0
    for task in now.order[:count]:
        robot = now.robot[task]
        now.head[task] = max(free_to_start(data, now.head, sweep.site_time, task), sweep.robot_ahead[robot])
        finish = now.head[task] + now.length[task]
        sweep.robot_ahead[robot] = finish
        occupy(data, sweep.site_time, task, finish)
        hold_back(data.successors, now.head, task, finish)
        makespan = max(makespan, finish if finish <= data.deadline[task] else np.inf)
    return makespan


@inlined
def _tails(data: ProblemData, now: _Current, sweep: _Sweep, count: int, target: float, watched: int) -> float:
    """The same backwards, noting what the site `watched` needs at each position. Returns the longest path."""
    sweep.site_time[:] = 0.0
    sweep.robot_needs[:] = 0.0
    for task in range(len(now.tail)):
        now.tail[task] = max(0.0, target - data.deadline[task])
    longest = 0.0
    conflicts = 0.0
    for position in range(count - 1, -1, -1):
        task = now.order[position]
        robot = now.robot[task]
        sweep.robot_tail[task] = sweep.robot_needs[robot]
        now.tail[task] = max(free_to_start(data, now.tail, sweep.site_time, task), sweep.robot_needs[robot])
        needs = now.length[task] + now.tail[task]
        sweep.robot_needs[robot] = needs
        occupy(data, sweep.site_time, task, needs)
        hold_back(data.predecessors, now.tail, task, needs)
        longest = max(longest, now.head[task] + needs)
        if watched != _NO_SITE:
            sweep.conflict_tail[position] = conflicts
            sweep.in_conflict[position] = sweep.site_time[watched] > conflicts
            conflicts = sweep.site_time[watched]
    return longest


@inlined
def _choose_task(now: _Current, longest: float) -> int:
    """A position in the order: mostly that of a task on a longest path."""
    tasks = len(now.order)
    critical = np.random.random() < _CRITICAL
    for _ in range(4 * tasks):
        position = np.random.randint(tasks)
        task = now.order[position]
        if not critical or now.head[task] + now.length[task] + now.tail[task] >= longest * (1 - 1e-9):
            break
    return position


@inlined
def _allowed_positions(data: ProblemData, now: _Current, task: int) -> tuple[int, int]:
    """The positions after all that the lifted task waits for, and before all that wait for it."""
    first = 0
    last = len(now.order) - 1
    for at in range(data.predecessors.first[task], data.predecessors.first[task + 1]):
        for position in range(first, last):
            if now.order[position] == data.predecessors.task[at]:
                first = position + 1
                break
    for at in range(data.successors.first[task], data.successors.first[task + 1]):
        for position in range(first, last):
            if now.order[position] == data.successors.task[at]:
                last = position
                break
    return first, last


@inlined
def _choose_position(
    data: ProblemData, now: _Current, sweep: _Sweep, task: int, penalty: float, temperature: float
) -> tuple[int, int]:
    """Draw a position and a robot for the lifted task, with odds that fall with the longest path through it."""
    first, last = _allowed_positions(data, now, task)
    robots = len(data.available)
    ahead = now.head[task]
    conflicts = sweep.site_time[data.site[task]]
    for robot in range(robots):
        sweep.robot_ahead[robot] = data.available[robot]
    least = np.inf
    best = first, now.robot[task]
    changed = 0, 0  # the range of robots for which this position differs from the one before
    for position in range(last + 1):
        if position <= first:
            changed = 0, robots * (position == first)
        for robot in range(changed[0], changed[1]):
            length = data.duration[task, robot]
            path = (
                max(ahead, sweep.robot_ahead[robot]) + length + max(now.tail[task], conflicts, sweep.robot_needs[robot])
            )
            cost = path + penalty * length
            if cost < least + 6 * temperature:
                cost += temperature * np.log(np.random.exponential())
                if cost < least:
                    least = cost
                    best = position, robot
        if position < last:
            passed = now.order[position]
            robot = now.robot[passed]
            finish = now.head[passed] + now.length[passed]
            sweep.robot_ahead[robot] = finish
            sweep.robot_needs[robot] = sweep.robot_tail[passed]
            changed = robot, robot + 1
            if sweep.in_conflict[position]:
                ahead = max(ahead, finish)
                conflicts = sweep.conflict_tail[position]
                changed = 0, robots
    return best


@inlined
def _sort(now: _Current, keys: FloatArray) -> None:
    """Order the tasks by a random blend of earliest and latest times, which keeps the schedule as it is."""
    blend = np.random.random()
    for position in range(len(now.order)):
        task = now.order[position]
        half = now.length[task] / 2
        key = blend * (now.head[task] + half) - (1 - blend) * (now.tail[task] + half)
        at = position
        while at and keys[at - 1] > key:
            keys[at] = keys[at - 1]
            now.order[at] = now.order[at - 1]
            at -= 1
        keys[at] = key
        now.order[at] = task


@kernel
def _anneal(
    data: ProblemData,
    now: _Current,
    sweep: _Sweep,
    best: _Incumbent,
    moves: int,
    bound: float,
    step: float,
    penalty: float,
    temperature: float,
) -> None:
    data = by_reference(data)
    tasks = len(now.order)
    for _ in range(moves):
        makespan = _heads(data, now, sweep, tasks)
        if makespan < best.times[_BEST]:
            best.times[_BEST] = makespan
            best.times[_TARGET] = makespan - step
            for at in range(tasks):
                best.order[at] = now.order[at]
                best.robot[at] = now.robot[at]
            if makespan <= bound:
                return
        longest = _tails(data, now, sweep, tasks, best.times[_TARGET], int(np.int64(_NO_SITE)))
        _sort(now, sweep.key)
        lifted = _choose_task(now, longest)
        task = now.order[lifted]
        for at in range(lifted, tasks - 1):
            now.order[at] = now.order[at + 1]
        _heads(data, now, sweep, tasks - 1)
        _tails(data, now, sweep, tasks - 1, best.times[_TARGET], data.site[task])
        position, robot = _choose_position(data, now, sweep, task, penalty, temperature)
        for at in range(tasks - 1, position, -1):
            now.order[at] = now.order[at - 1]
        now.order[position] = task
        now.robot[task] = robot
        now.length[task] = data.duration[task, robot]
