"""Local search: take a task out of the schedule, and put it back on any robot at any place.

A schedule is an order of the tasks and a robot for each. With the task out, one pass each way gives every
other task's head (earliest start) and tail (time needed after it), and from those the longest path
through each possible place is exact. Deadlines are tails too: the search aims at a makespan just under its
best, and a task due sooner than that carries the difference.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, kernel, seed_kernels
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.state import Solution, occupy, site_free

_TARGET, _BEST = 0, 1
_VISITS_BETWEEN_CLOCKS = 60_000
_CRITICAL = 0.85  # the share of moves that lift a task on a longest path
# The search cools from hot to cold again and again, in the shop's time units. Each round has its own
# thrift: how much a slow robot counts against a place, beyond the path that it lengthens.
_HOT, _COLD = 0.55, 0.18
_THRIFTS = (0.7, 0.2, 1.4, 0.4)
_MOVES_PER_ROUND = 100  # per task, in the first round; each later one is a little longer


class _Walk(NamedTuple):
    order: IntArray  # (tasks,)
    robot: IntArray  # (tasks,)
    length: FloatArray  # (tasks,) the duration on that robot
    head: FloatArray  # (tasks,)
    tail: FloatArray  # (tasks,)
    robot_tail: FloatArray  # (tasks,) what the next task on the same robot needs, its duration included
    near_tail: FloatArray  # (tasks,) by place: what the lifted task's zones need from there on
    robot_ahead: FloatArray  # (robots,)
    robot_behind: FloatArray  # (robots,)
    zone_time: FloatArray  # (zones,)
    shares: BoolArray  # (tasks,) by place: whether that task shares a zone with the lifted one
    key: FloatArray  # (tasks,)
    best_order: IntArray  # (tasks,)
    best_robot: IntArray  # (tasks,)
    times: FloatArray  # (2,) the makespan aimed at, and the best one that met every deadline


def improve(
    shop: Shop, start: Solution, bound: float, moves: int | None, deadline: Deadline, seeds: list[int]
) -> Solution:
    """Search on a thread per seed, until the bound is met, the deadline passes or `moves` are made."""
    closed = threading.Event()

    def search(seed: int) -> Solution:
        walk, done = _begin(shop, start), 0
        stride = 1 + _VISITS_BETWEEN_CLOCKS // (1 + len(shop.site) * (1 + len(shop.zone) // (4 * len(shop.zone_first))))
        stride = min(stride, 10 * len(shop.site))
        seed_kernels(seed % 2**32)
        while not (closed.is_set() or deadline.passed or (moves is not None and done >= moves)):
            rounds, phase = divmod((done / (_MOVES_PER_ROUND * len(shop.site))) ** 0.7, 1)
            # However few rounds there is time for, the search ends cold.
            phase = max(phase, done / moves if moves else deadline.elapsed / deadline.seconds)
            thrift = _THRIFTS[int(rounds) % len(_THRIFTS)]
            _walk(shop, walk, stride, bound, thrift, shop.unit * _HOT * (_COLD / _HOT) ** phase)
            done += stride
            if walk.times[_BEST] <= bound:
                closed.set()
        return Solution.of(shop, walk.best_order, walk.best_robot)

    with ThreadPoolExecutor(len(seeds)) as pool:
        try:
            return min(pool.map(search, seeds), key=lambda solution: solution.rank)
        finally:
            closed.set()


def _begin(shop: Shop, start: Solution) -> _Walk:
    tasks, robots = shop.duration.shape
    best = np.inf if start.lateness else start.makespan
    return _Walk._make((
        start.order.copy(), start.robot.copy(), shop.duration[np.arange(tasks), start.robot], *np.zeros((4, tasks)),
        *np.zeros((2, robots)), np.zeros(len(shop.zone_work)), np.zeros(tasks, np.bool_), np.zeros(tasks),
        start.order.copy(), start.robot.copy(), np.array([_target(shop, min(best, 1.1 * start.makespan)), best]),
    ))  # fmt: skip


@kernel
def _target(shop: Shop, makespan: float) -> float:
    return makespan - (1.0 if shop.whole else 1e-6 * shop.unit)


@inlined
def _released(shop: Shop, walk: _Walk, task: int) -> float:
    time = shop.release[task]
    for at in range(shop.before_first[task], shop.before_first[task + 1]):
        time = max(time, walk.head[shop.before[at]] + walk.length[shop.before[at]] + shop.before_delay[at])
    return time


@inlined
def _needed(shop: Shop, walk: _Walk, task: int) -> float:
    time = max(0.0, walk.times[_TARGET] - shop.deadline[task])
    for at in range(shop.behind_first[task], shop.behind_first[task + 1]):
        time = max(time, shop.behind_delay[at] + walk.length[shop.behind[at]] + walk.tail[shop.behind[at]])
    return time


@inlined
def _heads(shop: Shop, walk: _Walk, count: int) -> float:
    """Time the first `count` tasks of the order. Returns the makespan, or infinity if a deadline is missed."""
    walk.zone_time[:] = 0.0
    for robot in range(len(shop.available)):
        walk.robot_ahead[robot] = shop.available[robot]
    makespan = 0.0
    for place in range(count):
        task = walk.order[place]
        site, robot = shop.site[task], walk.robot[task]
        walk.head[task] = max(
            _released(shop, walk, task), walk.robot_ahead[robot], site_free(shop, walk.zone_time, site)
        )
        finish = walk.robot_ahead[robot] = walk.head[task] + walk.length[task]
        occupy(shop, walk.zone_time, site, finish)
        makespan = max(makespan, finish if finish <= shop.deadline[task] else np.inf)
    return makespan


@inlined
def _tails(shop: Shop, walk: _Walk, count: int, watched: int) -> float:
    """The same backwards, noting what the site `watched` needs at each place. Returns the longest path."""
    walk.zone_time[:] = 0.0
    walk.robot_behind[:] = 0.0
    longest = near = 0.0
    for place in range(count - 1, -1, -1):
        task = walk.order[place]
        site, robot = shop.site[task], walk.robot[task]
        walk.robot_tail[task] = walk.robot_behind[robot]
        walk.tail[task] = max(
            _needed(shop, walk, task), walk.robot_behind[robot], site_free(shop, walk.zone_time, site)
        )
        needs = walk.robot_behind[robot] = walk.length[task] + walk.tail[task]
        occupy(shop, walk.zone_time, site, needs)
        longest = max(longest, walk.head[task] + needs)
        if watched >= 0:
            walk.near_tail[place], before = near, near
            near = site_free(shop, walk.zone_time, watched)
            walk.shares[place] = near > before
    return longest


@inlined
def _choose_task(walk: _Walk, longest: float) -> int:
    """A place in the order: mostly that of a task on a longest path."""
    tasks = len(walk.order)
    critical = np.random.random() < _CRITICAL
    for _ in range(4 * tasks):
        place = np.random.randint(tasks)
        task = walk.order[place]
        if not critical or walk.head[task] + walk.length[task] + walk.tail[task] >= longest * (1 - 1e-9):
            break
    return place


@inlined
def _allowed_places(shop: Shop, walk: _Walk, task: int) -> tuple[int, int]:
    """The places after all that the lifted task waits for, and before all that wait for it."""
    first, last = 0, len(walk.order) - 1
    for at in range(shop.before_first[task], shop.before_first[task + 1]):
        for place in range(first, last):
            if walk.order[place] == shop.before[at]:
                first = place + 1
                break
    for at in range(shop.behind_first[task], shop.behind_first[task + 1]):
        for place in range(first, last):
            if walk.order[place] == shop.behind[at]:
                last = place
                break
    return first, last


@inlined
def _choose_place(shop: Shop, walk: _Walk, task: int, thrift: float, heat: float) -> tuple[int, int]:
    """Draw a place and a robot for the lifted task, with odds that fall with the longest path through it."""
    first, last = _allowed_places(shop, walk, task)
    ahead, after = _released(shop, walk, task), _needed(shop, walk, task)
    near, robots = site_free(shop, walk.zone_time, shop.site[task]), len(shop.available)
    for robot in range(robots):
        walk.robot_ahead[robot] = shop.available[robot]
    least, best_place, best_robot = np.inf, first, walk.robot[task]
    low, high = 0, robots  # the robots for which this place differs from the one before
    for place in range(last + 1):
        for robot in range(0 if place == first else low, robots if place == first else high if place > first else 0):
            length = shop.duration[task, robot]
            path = max(ahead, walk.robot_ahead[robot]) + length + max(after, near, walk.robot_behind[robot])
            cost = path + thrift * length
            if cost < least + 6 * heat:
                cost += heat * np.log(np.random.exponential())
                if cost < least:
                    least, best_place, best_robot = cost, place, robot
        if place < last:
            passed = walk.order[place]
            low, high, finish = (walk.robot[passed], walk.robot[passed] + 1, walk.head[passed] + walk.length[passed])
            walk.robot_ahead[low], walk.robot_behind[low] = finish, walk.robot_tail[passed]
            if walk.shares[place]:
                ahead, near, low, high = max(ahead, finish), walk.near_tail[place], 0, robots
    return best_place, best_robot


@inlined
def _sort(walk: _Walk) -> None:
    """Order the tasks by a random blend of earliest and latest times, which keeps the schedule as it is."""
    blend = np.random.random()
    for place in range(len(walk.order)):
        task = walk.order[place]
        half = walk.length[task] / 2
        key, at = blend * (walk.head[task] + half) - (1 - blend) * (walk.tail[task] + half), place
        while at and walk.key[at - 1] > key:
            walk.key[at], walk.order[at] = walk.key[at - 1], walk.order[at - 1]
            at -= 1
        walk.key[at], walk.order[at] = key, task


@kernel
def _walk(shop: Shop, walk: _Walk, moves: int, bound: float, thrift: float, heat: float) -> None:
    tasks = len(walk.order)
    for _ in range(moves):
        makespan = _heads(shop, walk, tasks)
        if makespan < walk.times[_BEST]:
            walk.times[_BEST], walk.times[_TARGET] = makespan, _target(shop, makespan)
            for at in range(tasks):
                walk.best_order[at], walk.best_robot[at] = walk.order[at], walk.robot[at]
            if makespan <= bound:
                return
        longest = _tails(shop, walk, tasks, np.int64(-1))  # type: ignore[arg-type]
        _sort(walk)
        lifted = _choose_task(walk, longest)
        task = walk.order[lifted]
        for at in range(lifted, tasks - 1):
            walk.order[at] = walk.order[at + 1]
        walk.head[task] = walk.tail[task] = -np.inf
        _heads(shop, walk, tasks - 1)
        _tails(shop, walk, tasks - 1, shop.site[task])
        place, robot = _choose_place(shop, walk, task, thrift, heat)
        for at in range(tasks - 1, place, -1):
            walk.order[at] = walk.order[at - 1]
        walk.order[place], walk.robot[task], walk.length[task] = task, robot, shop.duration[task, robot]
