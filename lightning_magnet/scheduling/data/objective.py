"""The objective as kernels see it: a vector of weights, and a table for each kind of term."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray
from lightning_magnet.core.jit.decorators import inlined
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.scheduling.arguments import Weights
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.terms import RouteTerm, TaskTerm, weighted_terms

MAKESPAN, TRAVEL = map(Weights._fields.index, ("makespan", "travel"))
PAIR_COSTS, LEG_COSTS, DROPPED_VALUE = map(Weights._fields.index, ("pair_costs", "leg_costs", "dropped"))

# `term` is a place in the vector. A task adds `amount * max(0, finish - due)` to that term, and a route `amount`.
RAMP = np.dtype([("term", "i8"), ("amount", "f8"), ("due", "f8")])
FIXED_COST = np.dtype([("term", "i8"), ("amount", "f8")])


def ramps_of(problem: SchedulingProblem) -> Records:
    """(tasks, ramps) a column for each term of a task that has a weight and can cost anything. Not yet in ticks."""
    terms = {at: term for at, term in weighted_terms(problem).items() if isinstance(term, TaskTerm)}
    ramps = np.zeros((problem.shape[0], len(terms)), RAMP)
    for column, (at, term) in zip(ramps.T, terms.items()):
        column["term"] = at
        column["amount"] = term.rate(problem)
        column["due"] = term.due(problem)
    return np.ascontiguousarray(ramps[:, (ramps["due"] < np.inf).any(0)])


def fixed_costs_of(problem: SchedulingProblem, ticks: float) -> Records:
    """(robots, fixed costs) a column for each term of a route that has a weight.

    Solvers count the whole objective in ticks, so an amount that is no time is multiplied by the `ticks` in a unit too.
    """
    terms = {at: term for at, term in weighted_terms(problem).items() if isinstance(term, RouteTerm)}
    costs = np.zeros((problem.shape[1], len(terms)), FIXED_COST)
    for column, (at, term) in zip(costs.T, terms.items()):
        column["term"] = at
        column["amount"] = term.cost(problem) * ticks
    return costs


class GivenCosts(NamedTuple):
    """The terms that are tables, in ticks and with no weights. A table whose term has no weight is empty."""

    pairs: FloatArray  # (tasks, robots)
    legs: FloatArray  # (places, places)
    prizes: FloatArray  # (tasks,) what it costs to drop each; 0 where it may not be
    apply: bool  # whether there are pairs or legs

    @classmethod
    def of(cls, problem: SchedulingProblem, ticks: float) -> "GivenCosts":
        pairs, legs = (
            np.zeros((0, 0)) if costs is None else np.ascontiguousarray(costs * ticks)
            for costs in (problem.pair_costs, problem.place_leg_costs)
        )
        prizes = np.nan_to_num(problem.value, posinf=0.0) * ticks if problem.objective.dropped else np.zeros(0)
        return cls(pairs, legs, prizes, bool(pairs.size or legs.size))

    def usual_gain(self, weights: Weights) -> float:
        """What a task usually gains by its best robot over its second, and by its best leg in over its third."""
        gain = 0.0
        legs_in = np.where(np.eye(len(self.legs), dtype=bool), np.inf, self.legs).T
        for weight, table, rival in ((weights.pair_costs, self.pairs, 1), (weights.leg_costs, legs_in, 2)):
            if table.shape[1] > rival + (table is legs_in):
                least = np.partition(table, [0, rival], axis=1)
                gain += weight * float((least[:, rival] - least[:, 0]).mean())
        return gain


class Objective(NamedTuple):
    """What ranks one schedule above another. A table with no columns costs a kernel nothing."""

    weights: Weights
    ramps: Records  # (tasks, ramps)
    fixed_costs: Records  # (robots, fixed costs)
    given: GivenCosts
    soft_deadline: FloatArray  # (tasks,) by which rules, networks and insertions tell what is urgent
    value: FloatArray  # (tasks,) ranks plans first, and is 0 for a prize; infinite if the task may not be dropped
    possible: BoolArray  # (tasks,) false where it must be dropped, for want of robots or in a cycle of waits

    def weighted(self, table: Records) -> FloatArray:
        """The amounts of `ramps` or `fixed_costs`, times their terms' weights."""
        return np.array(self.weights)[table["term"]] * table["amount"]

    def route_costs(self) -> FloatArray:
        """(robots,) what it costs to give each any task."""
        return self.weighted(self.fixed_costs).sum(1)

    def finish_costs(self, finish: FloatArray) -> FloatArray:
        """(tasks,) what each costs if it finishes then."""
        return (self.weighted(self.ramps) * np.maximum(0, finish[:, None] - self.ramps["due"])).sum(1)

    def usual_rates(self) -> FloatArray:
        """(ramps,) the weighted rate of each, on average over the tasks that it applies to."""
        return self.weighted(self.ramps).mean(0, where=self.ramps["due"] < np.inf) if self.ramps.size else np.zeros(0)

    def usual_cost(self, span: float) -> float:
        """The objective's scale: roughly what one robot and one task add to it in so much time."""
        per_time = self.weights.makespan + self.weights.travel + float(self.usual_rates().sum())
        return span * per_time + float(self.route_costs().max(initial=0))


@inlined
def finish_cost(objective: Objective, task: int, finish: float) -> float:
    cost = 0.0
    for at in range(objective.ramps.shape[1]):
        ramp = objective.ramps[task, at]
        cost += objective.weights[ramp["term"]] * ramp["amount"] * max(0.0, finish - ramp["due"])
    return cost


@inlined
def route_cost(objective: Objective, robot: int) -> float:
    cost = 0.0
    for at in range(objective.fixed_costs.shape[1]):
        fixed = objective.fixed_costs[robot, at]
        cost += objective.weights[fixed["term"]] * fixed["amount"]
    return cost


@inlined
def pair_cost(objective: Objective, task: int, robot: int) -> float:
    """With no weight."""
    return objective.given.pairs[task, robot] if task < len(objective.given.pairs) else 0.0


@inlined
def leg_cost(objective: Objective, origin: int, target: int) -> float:
    """With no weight."""
    return objective.given.legs[origin, target] if len(objective.given.legs) else 0.0


@inlined
def given_cost(objective: Objective, task: int, robot: int, origin: int, target: int) -> float:
    """What the costs of pairs and legs rise by, if the robot does the task between these two places."""
    legs = leg_cost(objective, origin, task) + leg_cost(objective, task, target) - leg_cost(objective, origin, target)
    return objective.weights.leg_costs * legs + objective.weights.pair_costs * pair_cost(objective, task, robot)
