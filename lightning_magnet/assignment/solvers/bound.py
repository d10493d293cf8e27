"""A certified upper bound, by pricing the tasks so that each agent can be solved alone.

A task's reward is concave in the effort z spent on it, so it lies under any tangent `intercept + slope * z`. Effort
comes in lumps, one per agent, and a lump past the tangent point can be credited with its true reward less the
intercept, which is under the tangent. So for any tangents, the intercepts plus each agent's best whole bundle bound
every plan. Subgradient steps on the tangent points tighten this Lagrangian bound.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.problem import CERTAIN
from lightning_magnet.assignment.solvers.graph import BUDGET, ROOM, PairGraph
from lightning_magnet.assignment.solvers.integers import constant
from lightning_magnet.assignment.solvers.knapsack import TAKEN, WATCHED_SIZE, Knapsack, best_bundle
from lightning_magnet.assignment.solvers.proof import is_closed
from lightning_magnet.assignment.solvers.tangents import Tangents, credit_attempts, move_tangent
from lightning_magnet.assignment.solvers.work import exhausted, spend
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, kernel
from lightning_magnet.core.deadline import Deadline

_KNAPSACK_STEPS = constant(5000)
_FIRST_STEP, _LAST_STEP = 0.2, 0.007
_PAIRS_BETWEEN_CLOCKS = 200_000
_WORK_PER_STEP = 8_000_000  # on average; a problem that needs more gets fewer steps
_WORK_PER_TASK = 10
_REDUCED_COST_WORK = 500_000_000
_MOST_PAIRS_TO_FORCE = 5000  # per agent, since forcing each in turn is quadratic


class Prices(NamedTuple):
    bound: float
    total: float  # the intercepts and bundles at these prices, which the sum of rewards may undercut
    tangents: Tangents
    attempts: IntArray  # (pairs,) the best plan that the agents' bundles happened to make


class _Descent(NamedTuple):
    tangents: Tangents
    direction: FloatArray  # (tasks,) the smoothed subgradient
    demand: FloatArray  # (tasks,) the bundles' effort, in units of the tangent point
    coverage: FloatArray  # (tasks,)
    attempts: IntArray  # (pairs,)
    least_total: FloatArray  # (1,)
    best_point: FloatArray  # (tasks,) the tangent points that gave it
    best_value: FloatArray  # (1,)
    best_attempts: IntArray  # (pairs,) the plan that gave it


def reachable_reward(graph: PairGraph) -> float:
    """The simplest bound: the reward of every task that some agent can attempt."""
    reachable = np.zeros(len(graph.reward), np.bool_)
    reachable[graph.task] = True
    return float(graph.reward[reachable].sum())


def price(graph: PairGraph, knapsack: Knapsack, start: IntArray, steps: int, deadline: Deadline) -> Prices:
    """Take up to `steps` subgradient steps from the coverage of the plan `start`."""
    tasks = len(graph.reward)
    reachable = reachable_reward(graph)
    value = graph.value(start)
    point = np.minimum(0.9 * graph.coverage(start), CERTAIN)
    descent = _Descent(
        tangents=Tangents.at(graph.reward, point),
        direction=np.zeros(tasks),
        demand=np.zeros(tasks),
        coverage=np.zeros(tasks),
        attempts=graph.no_attempts(),
        least_total=np.full(1, np.inf),
        best_point=point.copy(),
        best_value=np.zeros(1),
        best_attempts=start.copy(),
    )
    sizes = _FIRST_STEP * (_LAST_STEP / _FIRST_STEP) ** (np.arange(steps) / steps)
    step_size = max(len(start), tasks, graph.agents) + 20 * int(start.sum())
    stride = max(1, _PAIRS_BETWEEN_CLOCKS // (step_size + 1))
    work = knapsack.work

    def descend() -> None:
        done = 0
        while done < steps:
            _descend(graph, knapsack, descent, sizes[done : done + stride])
            bound = min(descent.least_total[0], reachable)
            deadline.monitor.bounded(bound)
            if deadline.passed or work.exhausted or is_closed(value, bound):
                break
            done = max(done + stride, work.done // _WORK_PER_STEP)

    work.run(descend, deadline, watched=graph.larger_than(WATCHED_SIZE))
    total = float(descent.least_total[0])
    return Prices(
        bound=min(total, reachable),
        total=total,
        tangents=Tangents.at(graph.reward, descent.best_point),
        attempts=descent.best_attempts,
    )


@kernel
def _priced_total(graph: PairGraph, knapsack: Knapsack, descent: _Descent) -> float:
    """Give each agent its best bundle. Returns the bound at these prices, which is infinite if work ran out."""
    total = 0.0
    for task in range(len(graph.reward)):
        total += descent.tangents.intercept[task]
    for agent in range(len(graph.first) - 1):
        to_beat = _held_credit(graph, descent, agent) * (1 + 1e-12)
        found, ceiling = best_bundle(graph, descent.tangents, knapsack, agent, ROOM, to_beat, _KNAPSACK_STEPS)
        if ceiling == np.inf:
            return np.inf
        total += ceiling
        if found > to_beat:
            for pair in range(graph.first[agent], graph.first[agent + 1]):
                descent.attempts[pair] = 0
            for at in range(knapsack.sizes[TAKEN]):
                descent.attempts[knapsack.bundle[at]] += 1
    return total


@inlined
def _held_credit(graph: PairGraph, descent: _Descent, agent: int) -> float:
    """The last step's bundle at this step's prices. Having it to beat prunes most of the knapsack."""
    held = 0.0
    for pair in range(graph.first[agent], graph.first[agent + 1]):
        if descent.attempts[pair]:
            held += credit_attempts(graph, descent.tangents, pair, descent.attempts[pair])
    return held


@kernel
def _tally_bundles(graph: PairGraph, descent: _Descent) -> float:
    """Fill in demand and coverage. Returns the bundles' value as a plan, or 0 if one is over budget."""
    for task in range(len(graph.reward)):
        descent.demand[task] = 0.0
        descent.coverage[task] = 0.0
    feasible = True
    for agent in range(len(graph.first) - 1):
        load = 0.0
        for pair in range(graph.first[agent], graph.first[agent + 1]):
            if descent.attempts[pair]:
                task = graph.task[pair]
                effort = descent.attempts[pair] * graph.effort[pair]
                descent.coverage[task] += effort
                descent.demand[task] += effort / max(effort, descent.tangents.point[task])
                load += descent.attempts[pair] * graph.cost[pair]
        feasible = feasible and load <= BUDGET
    value = 0.0
    for task in range(len(graph.reward)):
        value -= graph.reward[task] * np.expm1(-descent.coverage[task])
    return value if feasible else 0.0


@kernel
def _descend(graph: PairGraph, knapsack: Knapsack, descent: _Descent, sizes: FloatArray) -> None:
    tangents = descent.tangents
    for size in sizes:
        total = _priced_total(graph, knapsack, descent)
        if total == np.inf:
            return
        value = _tally_bundles(graph, descent)
        if total < descent.least_total[0]:
            descent.least_total[0] = total
            for task in range(len(graph.reward)):
                descent.best_point[task] = tangents.point[task]
        if value > descent.best_value[0]:
            descent.best_value[0] = value
            for pair in range(len(graph.task)):
                descent.best_attempts[pair] = descent.attempts[pair]
        for task in range(len(graph.reward)):
            descent.direction[task] = 0.5 * descent.direction[task] + 0.5 * min(descent.demand[task] - 1, 3.0)
            point = tangents.point[task] + size * (min(tangents.point[task], 2.0) + 0.3) * descent.direction[task]
            move_tangent(tangents, task, min(max(point, 0.0), CERTAIN))
        spend(knapsack.work, _WORK_PER_TASK * len(graph.reward))


def reduced_costs(
    graph: PairGraph, knapsack: Knapsack, tangents: Tangents, deadline: Deadline, attempts: int = 1
) -> FloatArray:
    """For each pair, at least how far the bound at these prices falls if it must make so many attempts.

    It is 0, which is always true, for pairs that there is no time or work left for.
    """
    costs = np.zeros(len(graph.task))
    knapsack.work.run(
        lambda: _reduced_costs(graph, knapsack, tangents, attempts, costs),
        deadline,
        watched=graph.larger_than(WATCHED_SIZE),
        steps=_REDUCED_COST_WORK,
    )
    return costs


@kernel
def _reduced_costs(graph: PairGraph, knapsack: Knapsack, tangents: Tangents, attempts: int, costs: FloatArray) -> None:
    # Credit is concave, so the forced attempts plus a free bundle in the room left overstate any bundle.
    for agent in range(len(graph.first) - 1):
        if graph.first[agent + 1] - graph.first[agent] > _MOST_PAIRS_TO_FORCE:
            continue
        best = best_bundle(graph, tangents, knapsack, agent, ROOM, 0.0, _KNAPSACK_STEPS)[0]
        for pair in range(graph.first[agent], graph.first[agent + 1]):
            if exhausted(knapsack.work):
                return
            room = ROOM - attempts * graph.cost[pair]
            rest = -np.inf
            if room >= 0:
                rest = best_bundle(graph, tangents, knapsack, agent, room, 0.0, _KNAPSACK_STEPS // 10)[1]
            costs[pair] = max(0.0, best - credit_attempts(graph, tangents, pair, attempts) - rest)


def useful_limits(graph: PairGraph, knapsack: Knapsack, prices: Prices, to_beat: float, deadline: Deadline) -> IntArray:
    """For each pair, the most attempts that a plan worth more than `to_beat` can make."""
    limit = graph.limit
    for attempts in range(1, 5):
        if deadline.passed:
            break
        ruled_out = reduced_costs(graph, knapsack, prices.tangents, deadline, attempts) > prices.total - to_beat
        limit = np.where(ruled_out, np.minimum(limit, attempts - 1), limit)
    return limit
