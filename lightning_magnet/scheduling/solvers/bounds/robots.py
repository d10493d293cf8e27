"""How many robots some tasks need at least, and why."""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers.bounds.apart import kept_apart

_ROUNDING = 1e-13
_MOST_NAMED = 4


class Why(Enum):
    """Each completes "at least 9 robots are needed, since"."""

    AT_ONCE = "so many must be at work at one moment"
    HOURS = "fewer do not have the time for the work"
    PAYLOAD = "fewer cannot carry all the deliveries from home"
    CHARGE = "fewer do not have the charge for the work, or the time to get it"
    APART = "no robot can do two of"
    SEARCH = "every plan with fewer has been ruled out"


class Need(NamedTuple):
    """The count is more than there are robots if even all of them will not do."""

    robots: int
    why: Why
    tasks: IntArray | None = None  # that are kept apart

    def reason(self, problem: SchedulingProblem) -> str:
        if self.tasks is None:
            return self.why.value
        names = [problem.task_names.describe(task) for task in self.tasks[:_MOST_NAMED]]
        rest = len(self.tasks) - len(names)
        last = f"{rest} more" if rest else names.pop()
        shipments = ", with their drop-offs" * bool((problem.partner[self.tasks] >= 0).any())
        return f"{self.why.value} {', '.join(names)} and {last}{shipments}"


def least_robots(data: ProblemData, done: BoolArray, travel: float = 0.0, deadline: Deadline | None = None) -> Need:
    """For any schedule that has these tasks and at least so much travel. When time is up, it is a weaker bound."""
    if not done.any():
        return Need(0, Why.AT_ONCE)
    latest = data.looking_back(done)[1]
    need = max(_by_sums(data, done, latest, travel), key=lambda need: need.robots)
    tasks, robots = kept_apart(data, done, latest, need.robots, deadline or Deadline())
    return Need(robots, Why.APART, tasks) if robots > need.robots else need


def _by_sums(data: ProblemData, done: BoolArray, latest: FloatArray, travel: float) -> Iterator[Need]:
    size, shortest, head = data.team_size[done], data.shortest[done], data.head[done]
    # Wherever in its window it is put, a task runs from its last start to its first finish.
    last_start, first_finish = latest[done] - shortest, (head + shortest) * (1 - _ROUNDING)
    bound = last_start < first_finish
    moments = np.argsort(np.append(first_finish[bound], last_start[bound]), kind="stable")
    yield Need(int(np.append(-size[bound], size[bound])[moments].cumsum().max(initial=size.max())), Why.AT_ONCE)

    work = float(size @ shortest)
    working_hours = np.minimum(data.shift_end, latest[done].max()) - np.maximum(data.available, head.min())
    shifts = data.shift_end - data.available
    yield Need(max(_robots_for(work, working_hours), _robots_for(work + travel, shifts)), Why.HOURS)
    yield Need(_robots_for(data.loads.of["delivered"][done].sum(), data.loads.payload), Why.PAYLOAD)
    if data.batteries.of["limits"].all():
        yield Need(_robots_for_charge(data, work, travel, shifts), Why.CHARGE)


def _robots_for(amount: float, shares: FloatArray) -> int:
    """The fewest robots whose shares add up to so much."""
    most = np.cumsum(np.sort(np.maximum(shares, 0))[::-1])
    return 1 + int(np.count_nonzero(most < amount * (1 - 1e-9)))


def _robots_for_charge(data: ProblemData, work: float, travel: float, shifts: FloatArray) -> int:
    """A robot's first charge, and what it would gain by charging for its whole shift, must pay for its work and travel.

    Those also cost the charge that it could have gained in their time.
    """
    batteries = data.batteries.of
    rate = batteries["rate"] * batteries["charges"]
    budget = batteries["charge"] + 100 * batteries["rounding"] + rate * np.where(rate > 0, np.maximum(shifts, 0), 0.0)
    return _robots_for(
        (batteries["work_use"] + rate).min() * work + (batteries["travel_use"] + rate).min() * travel, budget
    )


def robots_implied(data: ProblemData, bound: float) -> Need:
    """By a bound on the objective: with fewer robots, even the worst schedule would be under it."""
    objective = data.objective
    end = min(data.horizon, data.shift_end.max())
    shifts = np.maximum(0, np.minimum(data.shift_end, end) - data.available)
    dearest = np.sort(objective.route_costs() + objective.weights.travel * shifts)[::-1]
    rest = objective.weights.makespan * end + objective.finish_costs(np.minimum(data.deadline, end)).sum()
    worst = rest + _most_given(data) + np.append(0, np.cumsum(dearest))
    return Need(int(np.count_nonzero(worst < bound * (1 - 1e-6))), Why.SEARCH)


def _most_given(data: ProblemData) -> float:
    """What no schedule exceeds in the costs of pairs and legs and in prizes. There is no limit to its stops."""
    weights, given = data.objective.weights, data.objective.given
    if given.legs.any() and data.batteries.apply and data.batteries.chargers:
        return np.inf
    visits = int(data.visit_count.sum())
    of_pairs = weights.pair_costs * given.pairs.max(initial=0) * visits
    of_legs = weights.leg_costs * given.legs.max(initial=0) * (visits + len(data.available))
    return float(of_pairs + of_legs + weights.dropped * given.prizes.sum())
