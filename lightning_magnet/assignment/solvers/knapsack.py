"""One agent's best bundle of attempts, by branch and bound.

The search uses it for best responses and the bounds at their prices. They differ only in what attempts are credited.
A pair's later attempts may have higher prices than its first. The search is guided and pruned by the concave envelope
of such prices, and judges each bundle by the prices themselves.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import ROOM, PairGraph
from lightning_magnet.assignment.solvers.prices import Prices, most_per_attempt
from lightning_magnet.assignment.solvers.tangents import Tangents, credit_effort
from lightning_magnet.assignment.solvers.work import Work, exhausted, spend
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.heap import (
    Heap,
    heap_append,
    heap_least,
    heap_pop,
    heap_replace,
    heap_top,
    heapify,
)

WATCHED_SIZE = 2000  # of a graph on which one call of a kernel may take long enough to need stopping
_DRAWN, TAKEN = 0, 1
_STEPS_PER_CALL = 20
_STEPS_PER_ITEM = 10
_CACHED_DEGREE = 10_000  # past which the heap no longer fits in the cache
_STEPS_PER_UNCACHED_ITEM = 50


class Knapsack(NamedTuple):
    """Scratch space. An item is one attempt; items are drawn lazily, in order of value per cost."""

    heap: Heap  # the agent's pairs, with the highest rate of a next attempt on top
    drawn: IntArray  # (degree,) items drawn so far of each pair
    taken: IntArray  # (degree,) and those on the current branch
    success: FloatArray  # (degree,) the probability that they or the next succeed
    total: FloatArray  # (degree,) their credit with the next
    pair: IntArray  # (items,)
    rate: FloatArray  # (items,)
    cost: FloatArray  # (items,)
    path: IntArray  # (attempts,) the items on the current branch
    bundle: IntArray  # (attempts,) the pairs of the best bundle, one entry an attempt
    sizes: IntArray  # (2,) of the items and the bundle
    work: Work
    prices: Prices  # unless they are empty, what attempts are credited in place of the tangents

    @classmethod
    def sized(cls, graph: PairGraph, work: Work) -> "Knapsack":
        degree = int(np.diff(graph.first).max(initial=0))
        attempts = int(graph.most_attempts(ROOM).max(initial=0)) + 1
        items = 8 * (degree + attempts)
        return cls(
            heap=Heap.empty(degree),
            drawn=np.empty(degree, np.int64),
            taken=np.empty(degree, np.int64),
            success=np.empty(degree),
            total=np.empty(degree),
            pair=np.empty(items, np.int64),
            rate=np.empty(items),
            cost=np.empty(items),
            path=np.empty(attempts, np.int64),
            bundle=np.empty(attempts, np.int64),
            sizes=np.zeros(2, np.int64),
            work=work,
            prices=Prices(first=np.empty(0, np.int64), price=np.empty(0)),
        )


@inlined
def queue_pairs(
    graph: PairGraph, tangents: Tangents, knapsack: Knapsack, first: int, degree: int, room: float, to_beat: float
) -> tuple[float, float, float]:
    """Queue the first attempt of each pair that could be in a better bundle.

    Returns their least cost, their greatest cost and their greatest credit.
    """
    best_rate = 0.0
    for local in range(degree):
        pair = first + local
        if len(knapsack.prices.first):
            knapsack.total[local] = most_per_attempt(knapsack.prices, pair, 0)
        else:
            task = graph.task[pair]
            knapsack.total[local] = credit_effort(tangents, task, graph.effort[pair], graph.probability[pair])
        if knapsack.total[local] > best_rate * graph.cost[pair] and graph.cost[pair] <= room:
            best_rate = knapsack.total[local] / graph.cost[pair]
    cheapest = np.inf
    dearest = most_credit = 0.0
    knapsack.heap.size[0] = 0
    for local in range(degree):
        cost = graph.cost[first + local]
        if knapsack.total[local] + best_rate * (room - cost) > to_beat and cost <= room:
            knapsack.drawn[local] = 0
            knapsack.success[local] = graph.probability[first + local]
            heap_append(knapsack.heap, local, -knapsack.total[local] / cost)
            cheapest = min(cheapest, cost)
            dearest = max(dearest, cost)
            most_credit = max(most_credit, knapsack.total[local])
    heapify(knapsack.heap)
    knapsack.sizes[_DRAWN] = 0
    return cheapest, dearest, most_credit


@inlined
def _draw_item(graph: PairGraph, tangents: Tangents, knapsack: Knapsack, first: int) -> bool:
    item = knapsack.sizes[_DRAWN]
    rate = -heap_least(knapsack.heap)
    if rate <= 0 or item == len(knapsack.pair) or exhausted(knapsack.work):
        return False
    local = heap_top(knapsack.heap)
    pair = first + local
    knapsack.pair[item] = pair
    knapsack.rate[item] = rate
    knapsack.cost[item] = graph.cost[pair]
    knapsack.sizes[_DRAWN] += 1
    knapsack.drawn[local] += 1
    if knapsack.drawn[local] == graph.limit[pair]:
        heap_pop(knapsack.heap)
        return True
    if len(knapsack.prices.first):
        price = most_per_attempt(knapsack.prices, pair, knapsack.drawn[local])
        heap_replace(knapsack.heap, local, -min(price / graph.cost[pair], rate))
        return True
    knapsack.success[local] += (1 - knapsack.success[local]) * graph.probability[pair]
    effort = (knapsack.drawn[local] + 1) * graph.effort[pair]
    total = credit_effort(tangents, graph.task[pair], effort, knapsack.success[local])
    heap_replace(knapsack.heap, local, -(total - knapsack.total[local]) / graph.cost[pair])
    knapsack.total[local] = total
    return True


@inlined
def _relaxed(
    graph: PairGraph, tangents: Tangents, knapsack: Knapsack, first: int, item: int, room: float
) -> tuple[float, int]:
    """The most that the items from `item` on could add if they could be split, and how many that took."""
    value = 0.0
    at = item
    while at < knapsack.sizes[_DRAWN] or _draw_item(graph, tangents, knapsack, first):
        if knapsack.cost[at] >= room:
            return value + knapsack.rate[at] * room, at - item + 1
        value += knapsack.rate[at] * knapsack.cost[at]
        room -= knapsack.cost[at]
        at += 1
    return value, at - item + 1


@inlined
def _price_of_path(knapsack: Knapsack, first: int, depth: int) -> float:
    for at in range(depth):
        knapsack.taken[knapsack.pair[knapsack.path[at]] - first] = 0
    total = 0.0
    for at in range(depth):
        pair = knapsack.pair[knapsack.path[at]]
        total += knapsack.prices.price[knapsack.prices.first[pair] + knapsack.taken[pair - first]]
        knapsack.taken[pair - first] += 1
    return total


@inlined
def _keep_path(knapsack: Knapsack, depth: int) -> None:
    knapsack.sizes[TAKEN] = depth
    for at in range(depth):
        knapsack.bundle[at] = knapsack.pair[knapsack.path[at]]


@subroutine
def best_bundle(
    graph: PairGraph, tangents: Tangents, knapsack: Knapsack, agent: int, room: float, to_beat: float, max_steps: int
) -> tuple[float, float]:
    """Look for the best bundle that is credited more than `to_beat`, and leave it in `knapsack.bundle`.

    Returns its credit (`to_beat` if there is none) and a limit on that of any bundle. The two are equal unless
    `max_steps` ran out, as they can where an agent makes hundreds of attempts. The limit is infinite if the
    knapsack's work ran out.
    """
    first = graph.first[agent]
    degree = graph.first[agent + 1] - first
    cheapest, dearest, _ = queue_pairs(graph, tangents, knapsack, first, degree, room, to_beat)
    # Room that no bundle can fill would only loosen the relaxation, and where credits tie, nothing would be pruned.
    room = min(room, np.floor(room / cheapest * (1 + 1e-12)) * dearest * (1 + 1e-12))
    knapsack.sizes[TAKEN] = 0
    depth = item = steps = 0
    ceiling = _relaxed(graph, tangents, knapsack, first, item, room)[0]
    best = to_beat
    value = 0.0
    while steps < max_steps:
        more, looked_at = _relaxed(graph, tangents, knapsack, first, item, room) if room >= cheapest else (0.0, 1)
        steps += looked_at
        if more > 0 and value + more > best * (1 + 1e-11):
            while item < knapsack.sizes[_DRAWN] and knapsack.cost[item] <= room and depth < len(knapsack.path):
                knapsack.path[depth] = item
                value += knapsack.rate[item] * knapsack.cost[item]
                room -= knapsack.cost[item]
                depth += 1
                item += 1
            item = min(item + 1, knapsack.sizes[_DRAWN])
            if value > best:
                credited = _price_of_path(knapsack, first, depth) if len(knapsack.prices.first) else value
                if credited > best:
                    best = credited
                    _keep_path(knapsack, depth)
        elif depth:
            depth -= 1
            item = knapsack.path[depth]
            value -= knapsack.rate[item] * knapsack.cost[item]
            room += knapsack.cost[item]
            item += 1
        else:
            break
    if exhausted(knapsack.work):
        return best, np.inf
    per_item = _STEPS_PER_ITEM if degree <= _CACHED_DEGREE else _STEPS_PER_UNCACHED_ITEM
    spend(knapsack.work, _STEPS_PER_CALL + degree + steps + per_item * knapsack.sizes[_DRAWN])
    exhaustive = steps < max_steps and knapsack.sizes[_DRAWN] < len(knapsack.pair)
    return best, best * (1 + 1e-11) if exhaustive else max(ceiling, best)
