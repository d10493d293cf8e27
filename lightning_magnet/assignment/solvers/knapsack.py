"""One agent's best bundle of attempts, by branch and bound.

The search uses it for best responses and the bound for priced tasks; they differ only in the `Worth`.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.heap import Heap, drop_top, heapify, replace_top
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, kernel

_QUEUED, _DRAWN, TAKEN = 0, 1, 2


class Worth(NamedTuple):
    """What effort z at each task is worth: `slope * z` up to the knee, then `stake * success - toll`."""

    knee: FloatArray  # (tasks,)
    slope: FloatArray  # (tasks,)
    toll: FloatArray  # (tasks,)
    stake: FloatArray  # (tasks,)


class Knapsack(NamedTuple):
    """Scratch space. An item is one attempt; items are drawn lazily, in order of value per cost."""

    heap: Heap  # the agent's pairs, by the rate of their next attempt
    drawn: IntArray  # (degree,) items drawn so far of each pair
    success: FloatArray  # (degree,) the chance that they or the next succeed
    total: FloatArray  # (degree,) their worth with the next
    pair: IntArray  # (items,)
    rate: FloatArray  # (items,)
    cost: FloatArray  # (items,)
    path: IntArray  # (attempts,) the items on the current branch
    bundle: IntArray  # (attempts,) the pairs of the best bundle, one entry an attempt
    sizes: IntArray  # (3,) of the heap, the items and the bundle

    @classmethod
    def sized(cls, graph: PairGraph) -> "Knapsack":
        degree = int(np.diff(graph.first).max(initial=0))
        attempts = int(graph.most_attempts().max(initial=0)) + 1
        items = 8 * (degree + attempts)
        return cls(
            Heap.sized(degree), np.empty(degree, np.int64), np.empty(degree), np.empty(degree),
            np.empty(items, np.int64), np.empty(items), np.empty(items),
            np.empty(attempts, np.int64), np.empty(attempts, np.int64), np.zeros(3, np.int64),
        )  # fmt: skip


@inlined
def worth_of(worth: Worth, task: int, effort: float, success: float) -> float:
    if effort <= worth.knee[task]:
        return worth.slope[task] * effort
    return worth.stake[task] * success - worth.toll[task]


@inlined
def _queue_pairs(
    graph: PairGraph, worth: Worth, sack: Knapsack, first: int, degree: int, room: float, to_beat: float
) -> float:
    """Queue the first attempt of each pair that could be in a better bundle, and return their least cost."""
    best_rate, cheapest, size = 0.0, np.inf, 0
    for local in range(degree):
        pair = first + local
        sack.total[local] = worth_of(worth, graph.task[pair], graph.effort[pair], graph.chance[pair])
        if sack.total[local] > best_rate * graph.cost[pair] and graph.cost[pair] <= room:
            best_rate = sack.total[local] / graph.cost[pair]
    for local in range(degree):
        cost = graph.cost[first + local]
        if sack.total[local] + best_rate * (room - cost) > to_beat and cost <= room:
            sack.drawn[local], sack.success[local] = 0, graph.chance[first + local]
            sack.heap.key[size], sack.heap.item[size] = sack.total[local] / cost, local
            cheapest, size = min(cheapest, cost), size + 1
    heapify(sack.heap, size)
    sack.sizes[_QUEUED], sack.sizes[_DRAWN] = size, 0
    return cheapest


@inlined
def _draw_item(graph: PairGraph, worth: Worth, sack: Knapsack, first: int) -> bool:
    item = sack.sizes[_DRAWN]
    if sack.sizes[_QUEUED] == 0 or sack.heap.key[0] <= 0 or item == len(sack.pair):
        return False
    local = sack.heap.item[0]
    pair = first + local
    sack.pair[item], sack.rate[item], sack.cost[item] = pair, sack.heap.key[0], graph.cost[pair]
    sack.sizes[_DRAWN] += 1
    sack.drawn[local] += 1
    if sack.drawn[local] == graph.limit[pair]:
        sack.sizes[_QUEUED] = drop_top(sack.heap, sack.sizes[_QUEUED])
        return True
    sack.success[local] += (1 - sack.success[local]) * graph.chance[pair]
    total = worth_of(worth, graph.task[pair], (sack.drawn[local] + 1) * graph.effort[pair], sack.success[local])
    replace_top(sack.heap, sack.sizes[_QUEUED], (total - sack.total[local]) / graph.cost[pair])
    sack.total[local] = total
    return True


@inlined
def _relaxed(graph: PairGraph, worth: Worth, sack: Knapsack, first: int, item: int, room: float) -> tuple[float, int]:
    """The most that the items from `item` on could add if they could be split, and how many that took."""
    value, at = 0.0, item
    while at < sack.sizes[_DRAWN] or _draw_item(graph, worth, sack, first):
        if sack.cost[at] >= room:
            return value + sack.rate[at] * room, at - item + 1
        value += sack.rate[at] * sack.cost[at]
        room -= sack.cost[at]
        at += 1
    return value, at - item + 1


@kernel
def best_bundle(
    graph: PairGraph, worth: Worth, sack: Knapsack, agent: int, room: float, to_beat: float, patience: int
) -> tuple[float, float]:
    """Look for the best bundle worth more than `to_beat`, and leave it in `sack.bundle`.

    Returns its worth (`to_beat` if there is none) and a limit on the worth of any bundle. The two are
    equal unless `patience` steps ran out, as they can where an agent makes hundreds of attempts.
    """
    first = graph.first[agent]
    cheapest = _queue_pairs(graph, worth, sack, first, graph.first[agent + 1] - first, room, to_beat)
    sack.sizes[TAKEN] = depth = item = np.int64(0)
    ceiling = _relaxed(graph, worth, sack, first, item, room)[0]  # type: ignore[arg-type]
    best, value = to_beat, 0.0
    while patience > 0:
        more, steps = _relaxed(graph, worth, sack, first, item, room) if room >= cheapest else (0.0, 1)  # type: ignore[arg-type]
        patience -= steps
        if more > 0 and value + more > best * (1 + 1e-8):
            while item < sack.sizes[_DRAWN] and sack.cost[item] <= room and depth < len(sack.path):
                sack.path[depth] = item
                value, room = value + sack.rate[item] * sack.cost[item], room - sack.cost[item]
                depth, item = depth + 1, item + 1
            item = min(item + 1, sack.sizes[_DRAWN])
            if value > best:
                best, sack.sizes[TAKEN] = value, depth
                for at in range(depth):
                    sack.bundle[at] = sack.pair[sack.path[at]]
        elif depth:
            depth -= 1
            item = sack.path[depth]
            value, room = value - sack.rate[item] * sack.cost[item], room + sack.cost[item]
            item += 1
        else:
            break
    exhaustive = patience > 0 and sack.sizes[_DRAWN] < len(sack.pair)
    return best, best * (1 + 1e-8) if exhaustive else max(ceiling, best)
