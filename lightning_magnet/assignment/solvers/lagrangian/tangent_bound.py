"""A first bound, with one price for each task, under which each agent can be solved alone.

A task's reward is concave in the effort z spent on it, so it lies under any tangent `intercept + slope * z`. Effort
comes in lumps, one per agent, and a lump past the tangent point can be credited with its true reward less the
intercept, which is under the tangent. So for any tangents, the intercepts plus each agent's best whole bundle bound
every plan. Subgradient steps on the tangent points tighten this Lagrangian bound.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.problem import CERTAIN
from lightning_magnet.assignment.solvers.graph import BUDGET, PairGraph
from lightning_magnet.assignment.solvers.lagrangian.pareto import renew_bundle
from lightning_magnet.assignment.solvers.lagrangian.subgradient import (
    AVERAGING,
    StepSizes,
    Team,
    ThreadShare,
    own_range,
)
from lightning_magnet.assignment.solvers.proof import is_proved
from lightning_magnet.assignment.solvers.tangents import Tangents, move_tangent
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import kernel, subroutine


class TangentBound(NamedTuple):
    total: float  # infinite if time ran out in the first step
    tangents: Tangents
    attempts: IntArray  # (pairs,) the best plan that the agents' bundles happened to make, or else the start


class Record(NamedTuple):
    """The best that a descent has met."""

    total: FloatArray  # (1,)
    prices: FloatArray  # that gave it
    value: FloatArray  # (1,)
    attempts: IntArray  # (pairs,) the plan that gave it

    @classmethod
    def starting(cls, prices: FloatArray, attempts: IntArray) -> "Record":
        return cls(total=np.full(1, np.inf), prices=prices.copy(), value=np.zeros(1), attempts=attempts.copy())


class _TangentDescent(NamedTuple):
    tangents: Tangents
    direction: FloatArray  # (tasks,) the smoothed subgradient
    demand: FloatArray  # (tasks,) the bundles' effort, in units of the tangent point
    coverage: FloatArray  # (tasks,)
    attempts: IntArray  # (pairs,)
    credit: FloatArray  # (agents,) of each one's best bundle
    mean_point: FloatArray  # (tasks,) over the last steps
    best: Record


def tangent_bound(
    graph: PairGraph, team: Team, point: FloatArray, start: IntArray, steps: StepSizes, deadline: Deadline
) -> TangentBound:
    """Descend from the tangents at `point`, or until the plan `start` is proved."""
    tasks = len(graph.reward)
    value = graph.value(start)
    descent = _TangentDescent(
        tangents=Tangents.at(graph.reward, point.copy()),
        direction=np.zeros(tasks),
        demand=np.zeros(tasks),
        coverage=np.zeros(tasks),
        attempts=graph.no_attempts(),
        credit=np.zeros(graph.agents),
        mean_point=point.copy(),
        best=Record.starting(point, start),
    )

    def step(sizes: FloatArray) -> bool:
        if len(team.shares) == 1:
            _descend(graph, team.shares[0], descent, sizes)
        else:
            team.each(lambda share: _choose_bundles(graph, share, descent))
            _move_tangents(graph, descent, sizes[0])
        return is_proved(graph, value, descent.best.total[0])

    steps.take(graph, team, step, deadline)
    if steps.number > 1 and not deadline.passed:
        descent = descent._replace(tangents=Tangents.at(graph.reward, descent.mean_point.copy()))
        team.run(lambda: step(np.zeros(1)), deadline)
    best = descent.best
    return TangentBound(float(best.total[0]), Tangents.at(graph.reward, best.prices), best.attempts)


@subroutine
def keep_best(
    graph: PairGraph, best: Record, total: float, prices: FloatArray, value: float, attempts: IntArray
) -> None:
    if total < best.total[0]:
        best.total[0] = total
        for at in range(len(prices)):
            best.prices[at] = prices[at]
    if value > best.value[0] and _is_affordable(graph, attempts):
        best.value[0] = value
        for pair in range(len(attempts)):
            best.attempts[pair] = attempts[pair]


@subroutine
def _is_affordable(graph: PairGraph, attempts: IntArray) -> bool:
    """A bound's bundles may use a hair more capacity than a plan's."""
    for agent in range(len(graph.capacity)):
        load = 0.0
        for pair in range(graph.first[agent], graph.first[agent + 1]):
            load += attempts[pair] * graph.cost[pair]
        if load > BUDGET:
            return False
    return True


@kernel
def _choose_bundles(graph: PairGraph, share: ThreadShare, descent: _TangentDescent) -> None:
    for agent in own_range(share, len(graph.capacity)):
        descent.credit[agent] = renew_bundle(
            graph, descent.tangents, share.knapsack, share.labels, agent, descent.attempts
        )
        if descent.credit[agent] == np.inf:
            return


@kernel
def _move_tangents(graph: PairGraph, descent: _TangentDescent, size: float) -> None:
    tangents = descent.tangents
    total = value = 0.0
    for credit in descent.credit:
        total += credit
    if total == np.inf:
        return
    for task in range(len(graph.reward)):
        total += tangents.intercept[task]
        descent.demand[task] = 0.0
        descent.coverage[task] = 0.0
    for pair in range(len(graph.task)):
        if descent.attempts[pair]:
            task = graph.task[pair]
            effort = descent.attempts[pair] * graph.effort[pair]
            descent.coverage[task] += effort
            descent.demand[task] += effort / max(effort, tangents.point[task])
    for task in range(len(graph.reward)):
        value -= graph.reward[task] * np.expm1(-descent.coverage[task])
    keep_best(graph, descent.best, total, tangents.point, value, descent.attempts)
    for task in range(len(graph.reward)):
        descent.direction[task] = 0.5 * descent.direction[task] + 0.5 * min(descent.demand[task] - 1, 3.0)
        point = tangents.point[task] + size * (min(tangents.point[task], 2.0) + 0.3) * descent.direction[task]
        move_tangent(tangents, task, min(max(point, 0.0), CERTAIN))
        descent.mean_point[task] += AVERAGING * (tangents.point[task] - descent.mean_point[task])


@kernel
def _descend(graph: PairGraph, share: ThreadShare, descent: _TangentDescent, sizes: FloatArray) -> None:
    for size in sizes:
        _choose_bundles(graph, share, descent)
        _move_tangents(graph, descent, size)
