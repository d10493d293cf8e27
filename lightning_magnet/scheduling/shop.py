"""The problem as the solvers see it: times in ticks, waits and zones as adjacency lists."""

import graphlib
import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem, Wait
from lightning_magnet.scheduling.zones import sites_and_zones

_MOST_TICKS = 2.0**44  # in a whole schedule, so that CP-SAT's sums of them stay in 64 bits
_FINEST = 10**6
_USUAL_MEAN_DURATION = 5.5


class Shop(NamedTuple):
    duration: FloatArray  # (tasks, robots)
    shortest: FloatArray  # (tasks,)
    release: FloatArray  # (tasks,)
    available: FloatArray  # (robots,)
    deadline: FloatArray  # (tasks,)
    latest: FloatArray  # (tasks,) the deadline, pushed back through the waits
    head: FloatArray  # (tasks,) the earliest start that the waits allow
    tail: FloatArray  # (tasks,) the least time that the waits need after the finish
    topological: IntArray  # (tasks,) an order that respects the waits
    before_first: IntArray  # (tasks + 1,) each task's slice of the next two
    before: IntArray  # (waits,)
    before_delay: FloatArray  # (waits,)
    behind_first: IntArray  # (tasks + 1,) each task's slice of the next two
    behind: IntArray  # (waits,)
    behind_delay: FloatArray  # (waits,)
    site: IntArray  # (tasks,)
    zone_first: IntArray  # (sites + 1,) each site's slice of `zone`
    zone: IntArray  # (memberships,)
    zone_work: FloatArray  # (zones,) the sum of its tasks' shortest durations
    unit: float  # what one time unit of the standard generator is here, so that rules work at any scale
    whole: bool  # whether all times are whole ticks
    ticks: int  # so many ticks ...
    per: float  # ... make so much of the problem's time

    @classmethod
    def of(cls, problem: SchedulingProblem) -> "Shop | None":
        """None if the waits form a cycle, or some task has no robot."""
        (tasks, _), able = problem.shape, problem.duration < np.inf
        if not able.any(1).all() or wait_cycle(problem):
            return None
        ticks, per, whole = _time_base(problem)

        def scaled(times: FloatArray) -> FloatArray:
            return np.rint(times * ticks / per) if whole else times * ticks / per

        duration, release, available = (scaled(problem.duration), scaled(problem.release), scaled(problem.available))
        deadline = (problem.deadline * (1 + 1e-15) + problem.tolerance / 2) * ticks / per
        deadline = np.floor(deadline) if whole else deadline
        waiting, awaited, delay = np.reshape(problem.waits, (-1, 3)).T
        waiting, awaited, delay = waiting.astype(np.int64), awaited.astype(np.int64), scaled(delay)
        order = np.array(list(_sorter(problem).static_order()), np.int64)
        shortest, latest, tail = duration.min(1, initial=np.inf), deadline.copy(), np.zeros(tasks)
        head = np.maximum(release, np.where(able, available, np.inf).min(1, initial=np.inf))
        forwards = np.argsort(np.argsort(order)[waiting], kind="stable")
        for task, after, gap in zip(waiting[forwards], awaited[forwards], delay[forwards]):
            head[task] = max(head[task], head[after] + shortest[after] + gap)
        for task, after, gap in zip(waiting[forwards][::-1], awaited[forwards][::-1], delay[forwards][::-1]):
            latest[after] = min(latest[after], latest[task] - shortest[task] - gap)
            tail[after] = max(tail[after], tail[task] + shortest[task] + gap)
        site, zones = sites_and_zones(problem)
        zone = np.repeat(np.arange(len(zones)), np.array([len(members) for members in zones], np.int64))
        member = np.fromiter(chain.from_iterable(zones), np.int64)
        sites = int(site.max(initial=0)) + 1
        work = np.bincount(zone, np.bincount(site, shortest, sites)[member], len(zones)).astype(np.float64)
        # Robots that are far slower than a task's best would not be used, and so do not set the scale.
        usable = np.minimum(duration, 10 * shortest[:, None])[able]
        unit = float(usable.sum() / max(1, usable.size)) / _USUAL_MEAN_DURATION or 1.0
        return cls._make((
            duration, shortest, release, available, deadline, latest, head, tail, order,
            *_grouped(waiting, tasks, awaited, delay), *_grouped(awaited, tasks, waiting, delay),
            site, *_grouped(member, sites, zone), work, unit, whole, ticks, per,
        ))  # fmt: skip

    def time(self, ticks: FloatArray | float) -> FloatArray:
        return np.asarray(ticks) * self.per / self.ticks

    def schedule(self, robot: IntArray, start: FloatArray) -> Schedule:
        task = np.arange(len(robot))
        return Schedule(task, robot.copy(), self.time(start), self.time(start + self.duration[task, robot]))

    def zone_tasks(self) -> list[IntArray]:
        counts = np.diff(self.zone_first)[self.site]
        task = np.repeat(np.arange(len(counts)), counts)
        zone = self.zone[
            np.arange(len(task)) - np.repeat(np.cumsum(counts) - counts - self.zone_first[self.site], counts)
        ]
        first, members = _grouped(zone, len(self.zone_work), task)
        return [members[begin:end] for begin, end in pairwise(first)]


def _grouped(key: IntArray, count: int, *columns: np.ndarray) -> tuple[np.ndarray, ...]:
    order = np.argsort(key, kind="stable")
    return np.searchsorted(key[order], np.arange(count + 1)), *(column[order] for column in columns)


def _sorter(problem: SchedulingProblem) -> graphlib.TopologicalSorter[int]:
    sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter(dict.fromkeys(range(problem.shape[0]), ()))
    for wait in problem.waits:
        sorter.add(wait.task, wait.after)
    return sorter


def wait_cycle(problem: SchedulingProblem) -> list[Wait]:
    """Waits that lead from a task back to itself, if there are any."""
    try:
        _sorter(problem).prepare()
    except graphlib.CycleError as error:
        cycle, by_ends = error.args[1], {(wait.after, wait.task): wait for wait in sorted(problem.waits)}
        return [by_ends[ends] for ends in pairwise(cycle)]
    return []


def _time_base(problem: SchedulingProblem) -> tuple[int, float, bool]:
    """The longest tick that divides every time, or else a very short one."""
    able, delays = (np.where(problem.duration < np.inf, problem.duration, 0), [wait.delay for wait in problem.waits])
    starts = np.concatenate([problem.release, problem.available])
    horizon = float(able.max(1, initial=0).sum() + sum(delays) + starts.max(initial=0)) or 1.0
    tick = _common_divisor(np.unique(np.concatenate([able.ravel(), delays, starts])).tolist())
    if tick is not None and horizon / tick <= _MOST_TICKS:
        return tick.denominator, float(tick.numerator), True
    return 1, 2.0 ** math.ceil(math.log2(horizon / _MOST_TICKS)), False


def _common_divisor(times: Iterable[float]) -> Fraction | None:
    numerator, denominator = 0, 1
    for time in times:
        exact = Fraction(int(time)) if time.is_integer() else Fraction(time).limit_denominator(_FINEST)
        numerator, denominator = (math.gcd(numerator, exact.numerator), math.lcm(denominator, exact.denominator))
        if not math.isclose(exact, time, rel_tol=1e-14) or denominator > 100 * _FINEST:
            return None
    return Fraction(numerator or 1, denominator)
