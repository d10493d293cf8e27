"""What would let a dropped task in, or make a late one punctual.

A limit is lifted, and a short search fits the task into the schedule. The limit is then lowered for as long as that
still works, and the schedule that is left shows how much of it is needed. So each remedy comes with a plan that the
checker has accepted, in which no other task has been dropped or become late unless the remedy names it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from lightning_magnet.core import clock
from lightning_magnet.core.arrays import BoolArray, FloatArray
from lightning_magnet.core.solver import Options
from lightning_magnet.files.plans.presentation import Remedy, rounded, shown
from lightning_magnet.scheduling.cargo import carriers, on_board
from lightning_magnet.scheduling.constraints.checker import check
from lightning_magnet.scheduling.energy import charges
from lightning_magnet.scheduling.plan import Schedule, legs, per_task, to_rows
from lightning_magnet.scheduling.problem import SchedulingProblem, all_optional
from lightning_magnet.scheduling.subset import subset
from lightning_magnet.scheduling.views.day import Day
from lightning_magnet.scheduling.views.reasons import able_robots, listed, pickup_of

_HALVINGS = 4
_MOST_DROPPED = 4  # tasks that a remedy may give up
_MOST_KINDS = 3  # of robots, of which one more is tried
_DIGITS = 3  # to which an amount is rounded up


class _Limit(NamedTuple):
    """A column of the problem that could be raised."""

    column: str
    ample: FloatArray  # for each task or robot, a rise with which it no longer binds, or 0 if it may not rise
    raised: Callable[[FloatArray], Sequence[Any] | FloatArray]  # the column, with these rises
    excess: Callable[[SchedulingProblem, Schedule], FloatArray]  # the rises that a plan of a changed problem needs
    words: Callable[[int, float], str]  # for one of those


def can_be_remedied(day: Day) -> bool:
    """A re-plan and a simulated day have a past, which no change can undo."""
    return day.plan.turn is None and not day.plan.simulated and not day.plan.past


def remedies(day: Day, task: int) -> list[Remedy]:
    if not can_be_remedied(day) or not check(day.problem, day.plan).feasible:
        return []
    found = list(_Attempts(day, task).remedies())
    if not np.isnan(day.start[task]):
        found += _a_later_soft_deadline(day, task)
    return found


def _a_later_soft_deadline(day: Day, task: int) -> list[Remedy]:
    due = day.problem.soft_deadline.copy()
    rise = _rounded_up(day.finish[task] - due[task])
    due[task] += rise
    text = f"a soft deadline {day.span(rise)} later, at {day.text(due[task])}"
    return [_checked(text, subset(day.problem, soft_deadline=due), day.plan)]


def _checked(text: str, problem: SchedulingProblem, plan: Schedule) -> Remedy:
    for violation in check(problem, plan).violations:
        raise RuntimeError(f"the plan for {text!r} is infeasible, which is a bug: {violation}")
    return Remedy(text, problem, to_rows(problem, plan))


def _rounded_up(amount: float) -> float:
    step = 10.0 ** (math.floor(math.log10(amount)) + 1 - _DIGITS)
    return float(f"{math.ceil(amount / step * (1 - 1e-12)) * step:.12g}")


def _with_all(problem: SchedulingProblem, task: int, backwards: bool) -> BoolArray:
    """The task, with all that it cannot be done without, or else all that cannot be done without it."""
    waits = problem.wait_columns
    source, target = (waits.task, waits.after) if backwards else (waits.after, waits.task)
    marked = np.arange(problem.shape[0]) == task
    while True:
        more = marked | (marked[problem.partner] & (problem.partner >= 0))
        more[target[marked[source]]] = True
        if np.array_equal(more, marked):
            return marked
        marked = more


class _Attempts:
    """To fit one task in. The `wanted` tasks are those that the search must find room for."""

    def __init__(self, day: Day, task: int) -> None:
        self._day = day
        self._task = task
        self._problem = problem = day.problem
        planned = ~np.isnan(day.start)
        self._is_late = bool(planned[task])
        # Both ends of a dropped shipment get the same searches, and so the same remedies.
        pickup = -1 if self._is_late else pickup_of(problem, task)
        self._first = pickup if pickup >= 0 and not planned[pickup] else task
        self._wanted = _with_all(problem, task, backwards=not self._is_late) & (planned == self._is_late)
        self._kept = planned & ~self._wanted
        self._start = day.plan.select(self._kept[day.plan.task])
        # Tasks that are punctual stay so.
        promised = np.where(day.finish <= problem.soft_deadline + day.rounding, day.finish, np.inf)
        self._promised = np.maximum(promised, problem.soft_deadline)
        if self._is_late:
            self._promised[task] = problem.soft_deadline[task]

    def remedies(self) -> Iterator[Remedy]:
        if (plan := self._fitted(self._problem)) is not None:
            objective = shown(rounded(check(self._problem, plan).objective))
            yield _checked(f"another plan, with an objective of {objective}", self._problem, plan)
            return
        limits = [limit for limit in self._limits() if limit.ample.any()]
        found = [remedy for limit in limits if (remedy := self._by_raising([limit]))]
        if not found and len(limits) > 1 and (together := self._by_raising(limits)):
            found.append(together)
        yield from found
        yield from filter(None, (self._by_one_more_robot(), self._by_dropping()))

    def _search(self, problem: SchedulingProblem, values: FloatArray) -> Schedule | None:
        with clock.loading():
            from lightning_magnet.scheduling.solvers.fitting_in import fit_in

        in_play = self._kept | self._wanted
        trial = subset(
            problem,
            duration=np.where(in_play[:, None], problem.duration, np.inf),
            deadline=np.minimum(problem.deadline, self._promised),
            value=np.where(in_play, values, 0.0),
            objective=problem.objective._replace(dropped=0.0),  # so that those values rank first
        )
        return fit_in(trial, Options(start=self._start)).plan

    def _fitted(self, problem: SchedulingProblem) -> Schedule | None:
        plan = self._search(problem, np.where(self._wanted, 1.0, np.inf))
        return plan if plan is not None and np.isin(np.flatnonzero(self._wanted), plan.task).all() else None

    def _raised(self, limits: Sequence[_Limit], rises: Sequence[FloatArray]) -> SchedulingProblem:
        return subset(self._problem, **{limit.column: limit.raised(rise) for limit, rise in zip(limits, rises)})

    def _by_raising(self, limits: Sequence[_Limit]) -> Remedy | None:
        def attempt(rises: list[FloatArray]) -> tuple[list[FloatArray], Schedule] | None:
            changed = self._raised(limits, rises)
            plan = self._fitted(changed)
            return None if plan is None else ([np.maximum(0, each.excess(changed, plan)) for each in limits], plan)

        if (best := attempt([limit.ample for limit in limits])) is None:
            return None
        too_little = 0.0  # as a share of the best rises so far
        for _ in range(_HALVINGS):
            share = (1 + too_little) / 2
            less = attempt([np.minimum(limit.ample, share * rise.max()) for limit, rise in zip(limits, best[0])])
            best, too_little = (best, share) if less is None else (less, too_little / share)
        rises = [np.array([_rounded_up(each) if each else 0.0 for each in rise]) for rise in best[0]]
        parts = [
            limit.words(at, rise[at]) for limit, rise in zip(limits, rises) for at in np.flatnonzero(rise).tolist()
        ]
        return _checked(listed(parts) or "another plan", self._raised(limits, rises), best[1])

    def _by_one_more_robot(self) -> Remedy | None:
        problem = self._problem
        robots = problem.shape[1]
        able = np.flatnonzero(able_robots(self._day, self._first))
        quickest_first = able[np.argsort(self._day.soonest_arrivals[able, self._first], kind="stable")]
        kinds = {
            (*problem.duration[:, robot], problem.shift_end[robot]): robot for robot in quickest_first[::-1].tolist()
        }
        for robot in list(kinds.values())[::-1][:_MOST_KINDS]:
            names = problem.robots and [*problem.robots, f"{problem.robots[robot]} (one more)"]
            changed = subset(
                problem, None, [*range(robots), robot], robots=names, in_use=[*problem.cells("in_use"), False]
            )
            if (plan := self._fitted(changed)) is not None:
                return _checked(f"one more robot like {self._robot(robot)}", changed, plan)
        return None

    def _by_dropping(self) -> Remedy | None:
        values = all_optional(self._problem).value.copy()
        values += 1e-3 * (values.max() or 1.0)  # so that no task goes for nothing
        values[self._first] = 2 * values.sum()
        plan = self._search(self._problem, values)
        if plan is None or self._task not in plan.task:
            return None
        gone = np.setdiff1d(self._day.plan.task, plan.task)
        if not 0 < len(gone) <= _MOST_DROPPED:
            return None
        value = self._problem.value.copy()
        value[gone] = np.where(value[gone] < np.inf, value[gone], 0.0)
        return _checked(f"dropping {listed(list(map(self._name, gone)))}", subset(self._problem, value=value), plan)

    def _name(self, task: int) -> str:
        return self._problem.tasks[task] if self._problem.tasks else f"task {task}"

    def _robot(self, robot: int) -> str:
        return self._problem.robots[robot] if self._problem.robots else f"robot {robot}"

    def _limits(self) -> Iterator[_Limit]:
        if not self._is_late:
            yield self._deadlines()
        yield self._shifts()
        yield self._payloads()
        yield self._batteries()

    def _over(self, amounts: FloatArray, limits: FloatArray, rounding: float) -> FloatArray:
        return np.where(amounts > limits + rounding, amounts - np.where(limits < np.inf, limits, 0), 0.0)

    def _deadlines(self) -> _Limit:
        day, problem = self._day, self._problem

        def excess(changed: SchedulingProblem, plan: Schedule) -> FloatArray:
            return self._over(per_task(problem, plan, plan.finish, np.maximum), problem.deadline, problem.tolerance)

        def words(task: int, rise: float) -> str:
            whose = "" if task == self._task else f" for {self._name(task)}"
            return f"a deadline {day.span(rise)} later{whose}, at {day.text(problem.deadline[task] + rise)}"

        ample = np.where(self._wanted & (problem.deadline < np.inf), problem.horizon, 0.0)
        return _Limit("deadline", ample, lambda rise: problem.deadline + rise, excess, words)

    def _shifts(self) -> _Limit:
        day, problem = self._day, self._problem

        def excess(changed: SchedulingProblem, plan: Schedule) -> FloatArray:
            trips = legs(problem, plan)
            done = np.zeros(problem.shape[1])
            np.maximum.at(done, trips.robot, trips.arrive)
            return self._over(done, problem.shift_end, problem.tolerance)

        def words(robot: int, rise: float) -> str:
            return f"a shift {day.span(rise)} longer for {self._robot(robot)}"

        ample = np.where(problem.shift_end < np.inf, problem.horizon, 0.0)
        return _Limit("shift_end", ample, lambda rise: problem.shift_end + rise, excess, words)

    def _payloads(self) -> _Limit:
        problem = self._problem
        payload = problem.numbers("payload")
        total = problem.numbers("delivery").sum() + np.maximum(0, problem.shipment_change).sum()

        def excess(changed: SchedulingProblem, plan: Schedule) -> FloatArray:
            loads = on_board(changed, plan, carriers(changed, plan))
            peak = np.zeros(problem.shape[1])
            np.maximum.at(peak, loads.entries.robot, np.maximum(loads.before, loads.after))
            return self._over(peak, payload, 1e-12 * total)

        def words(robot: int, rise: float) -> str:
            return f"a payload of {payload[robot] + rise:.12g} for {self._robot(robot)}"

        return _Limit("payload", np.where(payload < total, total, 0.0), lambda rise: payload + rise, excess, words)

    def _batteries(self) -> _Limit:
        """A larger battery starts with as much more, so the charge is higher by that amount all along the route."""
        problem = self._problem
        batteries = problem.cells("battery")
        ample = np.zeros(problem.shape[1])
        for each in problem.batteries:
            speed = 0.0 if problem.speed is None else problem.speed[each.robot]
            ample[each.robot] = (each.per_time + each.per_distance * speed) * problem.horizon

        def raised(rises: FloatArray) -> list[Any]:
            return [
                each and each._replace(capacity=each.capacity + rise, charge=each.charge + rise)
                for each, rise in zip(batteries, rises.tolist())
            ]

        def excess(changed: SchedulingProblem, plan: Schedule) -> FloatArray:
            trips = legs(changed, plan)
            short = np.zeros(problem.shape[1])
            for charge in charges(changed, trips):
                robot = trips.robot[charge.leg]
                rise = changed.cells("battery")[robot].capacity - batteries[robot].capacity
                lack = batteries[robot].reserve + rise - min(charge.on_arrival, charge.when_done)
                short[robot] = max(short[robot], lack if lack > 1e-10 * batteries[robot].capacity else 0.0)
            return short

        def words(robot: int, rise: float) -> str:
            battery = raised(np.full(len(batteries), rise))[robot]
            start = "" if battery.charge == battery.capacity else f", starting at {battery.charge:.12g}"
            return f"a battery of {battery.capacity:.12g} for {self._robot(robot)}{start}"

        return _Limit("battery", ample, raised, excess, words)
