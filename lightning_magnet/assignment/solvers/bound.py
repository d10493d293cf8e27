"""A certified upper bound, by pricing the tasks so that each agent can be solved alone.

A task's reward is concave in the effort z spent on it, so it lies under its tangent at any `knee`:
`toll + slope * z`. Effort comes in lumps, one per agent, and a lump past the knee can be credited with
its true reward less the toll, which is under the tangent. So for any knees, the tolls plus each agent's
best whole bundle at those prices bound every plan. Subgradient steps on the knees tighten the bound.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.problem import CERTAIN
from lightning_magnet.assignment.solvers.graph import BUDGET, ROOM, PairGraph
from lightning_magnet.assignment.solvers.knapsack import TAKEN, Knapsack, Worth, best_bundle, worth_of
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, kernel
from lightning_magnet.core.deadline import Deadline

_PATIENCE = 5000
_FIRST_STEP, _LAST_STEP = 0.2, 0.007
_PAIRS_BETWEEN_CLOCKS = 200_000


class Prices(NamedTuple):
    bound: float
    total: float  # the tolls and bundles at these prices, which the sum of rewards may undercut
    worth: Worth
    attempts: IntArray  # (pairs,) the best plan that the agents' bundles happened to make


class _Descent(NamedTuple):
    worth: Worth
    drift: FloatArray  # (tasks,) the smoothed subgradient
    demand: FloatArray  # (tasks,) knees' worth of effort in the bundles
    coverage: FloatArray  # (tasks,)
    attempts: IntArray  # (pairs,)
    best_knee: FloatArray  # (tasks,)
    best_attempts: IntArray  # (pairs,)
    records: FloatArray  # (2,) the least bound and the best plan's value


def worth_at(reward: FloatArray, knee: FloatArray) -> Worth:
    slope = reward * np.exp(-knee)
    return Worth(knee, slope, -reward * np.expm1(-knee) - slope * knee, reward)


def credit(graph: PairGraph, worth: Worth, pairs: IntArray, attempts: IntArray) -> FloatArray:
    """What so many attempts at each of `pairs` are worth at these prices."""
    values = np.empty(len(pairs))
    _credit(graph, worth, pairs, attempts, values)
    return values


@kernel
def _credit(graph: PairGraph, worth: Worth, pairs: IntArray, attempts: IntArray, values: FloatArray) -> None:
    for at in range(len(values)):
        values[at] = _worth_of_attempts(graph, worth, pairs[at], attempts[at])


def price(graph: PairGraph, sack: Knapsack, start: IntArray, steps: int, deadline: Deadline) -> Prices:
    """Take `steps` subgradient steps from the coverage of the plan `start`; one, whatever the deadline."""
    tasks = len(graph.reward)
    knee = np.minimum(0.9 * graph.coverage(start), CERTAIN)
    descent = _Descent(
        worth_at(graph.reward, knee), np.zeros(tasks), np.zeros(tasks), np.zeros(tasks),
        graph.no_attempts(), knee.copy(), start.copy(), np.array([np.inf, 0.0]),
    )  # fmt: skip
    sizes = _FIRST_STEP * (_LAST_STEP / _FIRST_STEP) ** (np.arange(steps) / steps)
    stride = max(1, _PAIRS_BETWEEN_CLOCKS // (len(start) + 20 * int(start.sum()) + 1))
    for done in range(0, steps, stride):
        _descend(graph, sack, descent, sizes[done : done + stride])
        if deadline.passed:
            break
    reachable = graph.reward[np.bincount(graph.task, minlength=tasks) > 0].sum()
    bound = float(min(descent.records[0], reachable))
    return Prices(bound, float(descent.records[0]), worth_at(graph.reward, descent.best_knee), descent.best_attempts)


@kernel
def _priced_total(graph: PairGraph, sack: Knapsack, descent: _Descent) -> float:
    worth, total = descent.worth, 0.0
    for task in range(len(graph.reward)):
        total += worth.toll[task]
        descent.demand[task] = descent.coverage[task] = 0.0
    for agent in range(len(graph.first) - 1):
        held = _held_worth(graph, descent, agent)
        found, ceiling = best_bundle(graph, worth, sack, agent, ROOM, held * (1 + 1e-12), _PATIENCE)
        total += ceiling
        if found > held * (1 + 1e-12):
            for pair in range(graph.first[agent], graph.first[agent + 1]):
                descent.attempts[pair] = 0
            for at in range(sack.sizes[TAKEN]):
                descent.attempts[sack.bundle[at]] += 1
    return total


@inlined
def _worth_of_attempts(graph: PairGraph, worth: Worth, pair: int, attempts: int) -> float:
    effort = attempts * graph.effort[pair]
    return worth_of(worth, graph.task[pair], effort, -np.expm1(-effort) if attempts != 1 else graph.chance[pair])


@inlined
def _held_worth(graph: PairGraph, descent: _Descent, agent: int) -> float:
    """The last step's bundle at this step's prices. Having it to beat prunes most of the knapsack."""
    held = 0.0
    for pair in range(graph.first[agent], graph.first[agent + 1]):
        count = descent.attempts[pair]
        if count:
            held += _worth_of_attempts(graph, descent.worth, pair, count)
    return held


@kernel
def _tally_bundles(graph: PairGraph, descent: _Descent) -> float:
    """Fill in demand and coverage. Returns the bundles' value as a plan, or 0 if one is over budget."""
    fits = True
    for agent in range(len(graph.first) - 1):
        load = 0.0
        for pair in range(graph.first[agent], graph.first[agent + 1]):
            if descent.attempts[pair]:
                task, effort = graph.task[pair], descent.attempts[pair] * graph.effort[pair]
                descent.coverage[task] += effort
                descent.demand[task] += effort / max(effort, descent.worth.knee[task])
                load += descent.attempts[pair] * graph.cost[pair]
        fits = fits and load <= BUDGET
    value = 0.0
    for task in range(len(graph.reward)):
        value -= graph.reward[task] * np.expm1(-descent.coverage[task])
    return value if fits else 0.0


@kernel
def _descend(graph: PairGraph, sack: Knapsack, descent: _Descent, sizes: FloatArray) -> None:
    worth = descent.worth
    for size in sizes:
        total = _priced_total(graph, sack, descent)
        value = _tally_bundles(graph, descent)
        if total < descent.records[0]:
            descent.records[0] = total
            for task in range(len(graph.reward)):
                descent.best_knee[task] = worth.knee[task]
        if value > descent.records[1]:
            descent.records[1] = value
            for pair in range(len(graph.task)):
                descent.best_attempts[pair] = descent.attempts[pair]
        for task in range(len(graph.reward)):
            descent.drift[task] = 0.5 * descent.drift[task] + 0.5 * min(descent.demand[task] - 1, 3.0)
            knee = worth.knee[task] + size * (min(worth.knee[task], 2.0) + 0.3) * descent.drift[task]
            worth.knee[task] = min(max(knee, 0.0), CERTAIN)
            worth.slope[task] = graph.reward[task] * np.exp(-worth.knee[task])
            worth.toll[task] = -graph.reward[task] * np.expm1(-worth.knee[task]) - worth.slope[task] * worth.knee[task]


def regrets(graph: PairGraph, sack: Knapsack, worth: Worth, attempts: int = 1) -> FloatArray:
    """For each pair, at least how far the bound at these prices falls if it must make so many attempts."""
    regret = np.empty(len(graph.task))
    _regrets(graph, sack, worth, attempts, regret)
    return regret


@kernel
def _regrets(graph: PairGraph, sack: Knapsack, worth: Worth, attempts: int, regret: FloatArray) -> None:
    # Worth is concave, so the forced attempts plus a free bundle in the room left overstate any bundle.
    for agent in range(len(graph.first) - 1):
        ceiling = best_bundle(graph, worth, sack, agent, ROOM, 0.0, _PATIENCE)[0]
        for pair in range(graph.first[agent], graph.first[agent + 1]):
            forced = _worth_of_attempts(graph, worth, pair, attempts)
            room = ROOM - attempts * graph.cost[pair]
            rest = best_bundle(graph, worth, sack, agent, room, 0.0, _PATIENCE // 10)[1] if room >= 0 else -np.inf
            regret[pair] = max(0.0, ceiling - forced - rest)


def useful_limits(graph: PairGraph, sack: Knapsack, prices: Prices, to_beat: float) -> IntArray:
    """For each pair, the most attempts that a plan worth more than `to_beat` can make."""
    limit = graph.limit
    for attempts in range(1, 5):
        ruled_out = prices.total - regrets(graph, sack, prices.worth, attempts) < to_beat
        limit = np.where(ruled_out, np.minimum(limit, attempts - 1), limit)
    return limit
