"""Opportunity costs: how much credit an agent must give up elsewhere to make room for some attempts.

Less the attempts' own credit, that is their reduced cost: how far the bound falls if a plan must make them.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import ROOM, PairGraph
from lightning_magnet.assignment.solvers.knapsack import TAKEN
from lightning_magnet.assignment.solvers.lagrangian.pareto import bounded_bundle
from lightning_magnet.assignment.solvers.lagrangian.subgradient import Team, ThreadShare, own_range
from lightning_magnet.assignment.solvers.prices import Prices
from lightning_magnet.assignment.solvers.tangents import Tangents, credit, credit_attempts
from lightning_magnet.assignment.solvers.work import exhausted
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import inlined, kernel

_LIMITS_TRIED = 4
_ROOMS = 32  # at which an agent's best bundle is worked out, at most


class _Staircase(NamedTuple):
    """Limits on the credit of an agent's best bundle in ever less room."""

    room: FloatArray  # (_ROOMS + 2,)
    credit: FloatArray  # (_ROOMS + 2,)


def opportunity_costs(
    graph: PairGraph, known: PairGraph, team: Team, paid: Tangents | Prices, first: IntArray, deadline: Deadline
) -> FloatArray:
    """At least what 1, 2... attempts at each pair displace of its agent's best bundle among the pairs `known`.

    `paid` says what the known pairs are credited. The costs of a pair of `graph` begin at `first[pair]`.
    They are 0, which is always true, for agents that there is no time for.
    """
    costs = np.zeros(first[-1])

    def job(share: ThreadShare) -> None:
        stairs = _Staircase(room=np.empty(_ROOMS + 2), credit=np.empty(_ROOMS + 2))
        if isinstance(paid, Prices):
            _fill_costs(graph, known, share.at(paid), Tangents.none(), stairs, first, costs)
        else:
            _fill_costs(graph, known, share, paid, stairs, first, costs)

    team.run(lambda: team.each(job), deadline)
    return costs


@inlined
def _climb_down(
    known: PairGraph, share: ThreadShare, tangents: Tangents, stairs: _Staircase, agent: int, cheapest: float
) -> tuple[int, float]:
    """Fill the staircase. Returns the number of its steps, and the credit of the best bundle found."""
    knapsack = share.knapsack
    room = ROOM
    best = 0.0
    steps = 0
    while room >= 0 and steps < len(stairs.room):
        found, ceiling = bounded_bundle(known, tangents, knapsack, share.labels, agent, room, 0.0)
        best = max(best, found)
        stairs.room[steps] = room
        stairs.credit[steps] = ceiling
        steps += 1
        load = 0.0
        for at in range(knapsack.sizes[TAKEN]):
            load += known.cost[knapsack.bundle[at]]
        # A step at the cheapest attempt's room keeps it from seeming to fit beside a bundle that it just displaces.
        room = min(load - 1e-6, room - 1 / _ROOMS, ROOM - cheapest)
    return steps, best


@kernel
def _fill_costs(
    graph: PairGraph,
    known: PairGraph,
    share: ThreadShare,
    tangents: Tangents,
    stairs: _Staircase,
    first: IntArray,
    costs: FloatArray,
) -> None:
    for agent in own_range(share, len(graph.capacity)):
        cheapest = ROOM
        for pair in range(graph.first[agent], graph.first[agent + 1]):
            cheapest = min(cheapest, graph.cost[pair])
        steps, best = _climb_down(known, share, tangents, stairs, agent, cheapest)
        if exhausted(share.knapsack.work):
            return
        for pair in range(graph.first[agent], graph.first[agent + 1]):
            step = 0
            for at in range(first[pair], first[pair + 1]):
                room = ROOM - (at - first[pair] + 1) * graph.cost[pair]
                while step + 1 < steps and stairs.room[step + 1] >= room:
                    step += 1
                costs[at] = max(0.0, best - stairs.credit[step])


def useful_limits(graph: PairGraph, tangents: Tangents, slack: float, threads: int, deadline: Deadline) -> IntArray:
    """For each pair, the most attempts that a plan can make and be within `slack` of the bound at these tangents."""
    pairs = np.arange(len(graph.task))
    first = _LIMITS_TRIED * np.arange(len(pairs) + 1)
    costs = opportunity_costs(graph, graph, Team(graph, threads), tangents, first, deadline)
    limit = graph.limit
    for attempts in range(1, _LIMITS_TRIED + 1):
        # Credit is concave, so the forced attempts plus a free bundle in the room left overstate any bundle.
        reduced_cost = costs[attempts - 1 :: _LIMITS_TRIED] - credit(
            graph, tangents, pairs, np.full_like(pairs, attempts)
        )
        limit = np.where(reduced_cost > slack, np.minimum(limit, attempts - 1), limit)
    return limit


def prices_between(graph: PairGraph, tangents: Tangents, costs: Prices, share: float) -> Prices:
    """Turn opportunity `costs` into prices that lie a `share` of the way up to them from the tangents' credits.

    At the credits every task is indifferent to every attempt, and at the costs every agent is. In between, neither
    wants the attempts that do not matter. An agent whose attempts all cost the same charges just its costs: it can
    only trade one attempt for another, so one price for all of them is nearly right.
    """
    _move_between(graph, tangents, costs, share, graph.has_one_cost())
    return costs


@kernel
def _move_between(graph: PairGraph, tangents: Tangents, costs: Prices, share: float, has_one_cost: BoolArray) -> None:
    for pair in range(len(graph.task)):
        before = 0.0
        price = np.inf
        for at in range(costs.first[pair], costs.first[pair + 1]):
            total = costs.price[at]
            if not has_one_cost[graph.agent[pair]]:
                credited = credit_attempts(graph, tangents, pair, at - costs.first[pair] + 1)
                total = credited + share * max(0.0, total - credited)
            price = min(price, max(total - before, 0.0))
            before += price
            costs.price[at] = price
