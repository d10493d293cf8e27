"""What a day costs: as it goes, from what has happened so far, and at its end, from the checker's own terms."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.scheduling.data.objective import ramps_of
from lightning_magnet.scheduling.online.stepped_day import SteppedDay
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.terms import route_costs, totals


class DropCosts(NamedTuple):
    """They are given, since any that were worked out from the whole day would tell of its future."""

    per_value: float
    per_required_task: float


def whole_cost(problem: SchedulingProblem, as_it_went: SchedulingProblem, plan: Schedule, drops: DropCosts) -> float:
    """A required task that was held up past its deadline, which `as_it_went` makes soft, costs as if dropped."""
    left_out = np.bincount(plan.task, minlength=problem.shape[0]) == 0
    required = problem.value == np.inf
    missed = required & (left_out | (as_it_went.deadline != problem.deadline))
    objective = np.dot(totals(as_it_went, plan), problem.objective)
    dropped_value = problem.value[left_out & ~required].sum()
    return float(objective + drops.per_value * dropped_value + drops.per_required_task * missed.sum())


class Ledger:
    """Each task is paid for when it ends or is dropped. Not even the rounding depends on any other."""

    def __init__(self, problem: SchedulingProblem, drops: DropCosts) -> None:
        self._problem = problem
        self._drops = drops
        self._ramps = ramps_of(problem)
        self._weights = np.array(problem.objective)
        self._unpaid_routes = route_costs(problem)
        self._place = problem.shape[0] + np.arange(problem.shape[1])
        self._finished: set[int] = set()
        self._entries = self._given_up = 0  # how many have been entered
        self._makespan = 0.0
        self._summed = 0.0  # all but the makespan

    def cost_so_far(self, day: SteppedDay) -> float:
        for task, robot, _, finish in day.world.entries[self._entries :]:
            self._enter_visit(task, robot, finish)
        for name in day.fleet.given_up[self._given_up :]:
            value = self._problem.value[self._problem.task_names.index(name)]
            self._summed += self._drops.per_value * value if value < np.inf else self._drops.per_required_task
        self._entries, self._given_up = len(day.world.entries), len(day.fleet.given_up)
        return float(self._summed + self._problem.objective.makespan * self._makespan)

    def _enter_visit(self, task: int, robot: int, finish: float) -> None:
        if self._problem.objective.travel:
            leg = float(self._problem.travel_time(robot, self._place[robot], task))
            self._summed += self._problem.objective.travel * leg
        self._summed += self._unpaid_routes[robot]
        self._unpaid_routes[robot] = 0.0
        self._place[robot] = task
        self._makespan = max(self._makespan, finish)
        if task not in self._finished:
            self._finished.add(task)
            for term, amount, due in self._ramps[task].tolist():
                self._summed += self._weights[term] * amount * max(0.0, finish - due)
