"""One agent's best bundle for a bound, by dynamic programming over Pareto-optimal bundles (Nemhauser and Ullmann).

Near the best prices all of an agent's attempts pay nearly the same per cost. Branch and bound can then prune little,
and where it is cut short the bound must count capacity that no bundle can fill. Dominance still prunes there.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import ROOM, PairGraph
from lightning_magnet.assignment.solvers.knapsack import TAKEN, Knapsack, best_bundle, queue_pairs
from lightning_magnet.assignment.solvers.prices import total_price
from lightning_magnet.assignment.solvers.tangents import Tangents, credit_attempts
from lightning_magnet.assignment.solvers.work import exhausted, spend
from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.heap import heap_least, heap_pop

_MOST_ATTEMPTS = 24  # an agent that can make more fills its capacity closely, and branch and bound is quicker
_MOST_LABELS = 4096
_BRANCHING_STEPS = 5000
_STEPS_PER_CALL = 20
_STEPS_PER_PAIR = 10
_ROUNDING = 1 + 1e-11

# A label is a bundle: that of its parent, and so many attempts at one more pair.
_LABEL = np.dtype(
    [("room", np.float64), ("credit", np.float64), ("parent", np.int32), ("attempts", np.int32), ("pair", np.int64)]
)


class Labels(NamedTuple):
    """Scratch space. A front lists labels by falling room and rising credit."""

    label: np.ndarray  # (_MOST_LABELS,) of _LABEL
    fronts: IntArray  # (3, _MOST_LABELS)

    @classmethod
    def empty(cls) -> "Labels":
        return cls(label=np.empty(_MOST_LABELS, _LABEL), fronts=np.empty((3, _MOST_LABELS), np.int64))


class _Undecided(NamedTuple):
    """Limits on the attempts at the pairs that are still to be tried."""

    cheapest: float
    rate: float  # credit per cost
    credit: float


@inlined
def _credit(graph: PairGraph, tangents: Tangents, knapsack: Knapsack, pair: int, attempts: int) -> float:
    if len(knapsack.prices.first):
        return total_price(knapsack.prices, pair, attempts)
    return credit_attempts(graph, tangents, pair, attempts)


@inlined
def _may_beat(room: float, credit: float, rest: _Undecided, best: float) -> bool:
    return credit + min(room * rest.rate, np.floor(room / rest.cheapest * _ROUNDING) * rest.credit) > best


@inlined
def _write_bundle(knapsack: Knapsack, labels: Labels, at: int) -> None:
    while at:
        for _ in range(labels.label[at]["attempts"]):
            knapsack.bundle[knapsack.sizes[TAKEN]] = labels.label[at]["pair"]
            knapsack.sizes[TAKEN] += 1
        at = labels.label[at]["parent"]


@inlined
def _merge(labels: Labels, first: IntArray, second: range, merged: IntArray, rest: _Undecided, best: float) -> int:
    """Merge a front with a run of new labels, and drop what is dominated or hopeless. Returns the new front's size."""
    label = labels.label
    size = at = 0
    new = second.start
    most = -1.0
    while at < len(first) or new < second.stop:
        if new == second.stop or (at < len(first) and label[first[at]]["room"] >= label[new]["room"]):
            chosen = first[at]
            at += 1
        else:
            chosen = new
            new += 1
        if label[chosen]["credit"] > most:
            most = label[chosen]["credit"]
            if _may_beat(label[chosen]["room"], most, rest, best):
                merged[size] = chosen
                size += 1
    return size


@inlined
def _by_labels(
    graph: PairGraph, tangents: Tangents, knapsack: Knapsack, labels: Labels, agent: int, room: float, best: float
) -> float:
    """The credit of the best bundle if it is over `best`, or -1 if the labels are too many or the work runs out."""
    first = graph.first[agent]
    degree = graph.first[agent + 1] - first
    cheapest, _, most_credit = queue_pairs(graph, tangents, knapsack, first, degree, room, best)
    if room > _MOST_ATTEMPTS * cheapest:
        return -1.0
    label = labels.label
    label[0]["room"] = room
    label[0]["credit"] = 0.0
    labels.fronts[0, 0] = row = best_label = 0
    count = size = 1
    steps = _STEPS_PER_CALL + degree
    while size and knapsack.heap.size[0]:
        if exhausted(knapsack.work):
            return -1.0
        pair = first + heap_pop(knapsack.heap)
        rest = _Undecided(cheapest, max(0.0, -heap_least(knapsack.heap)), most_credit)
        parents = labels.fronts[row, :size]
        parents_row = row
        for attempts in range(1, min(graph.limit[pair], _MOST_ATTEMPTS) + 1):
            if count + len(parents) > _MOST_LABELS:
                return -1.0
            credit = _credit(graph, tangents, knapsack, pair, attempts)
            cost = attempts * graph.cost[pair]
            begin = count
            for parent in parents:
                left = label[parent]["room"] - cost
                if left < 0:
                    break
                total = label[parent]["credit"] + credit
                if total > best:
                    best = total
                    best_label = count
                elif not _may_beat(left, total, rest, best):
                    continue
                label[count]["room"] = left
                label[count]["credit"] = total
                label[count]["parent"] = parent
                label[count]["attempts"] = attempts
                label[count]["pair"] = pair
                count += 1
            steps += len(parents)
            if attempts == 1 or count > begin:
                merged_row = (row + 1) % 3 if (row + 1) % 3 != parents_row else (row + 2) % 3
                steps += size + count - begin
                size = _merge(
                    labels, labels.fronts[row, :size], range(begin, count), labels.fronts[merged_row], rest, best
                )
                row = merged_row
        steps += _STEPS_PER_PAIR
    spend(knapsack.work, steps)
    knapsack.sizes[TAKEN] = 0
    _write_bundle(knapsack, labels, best_label)
    return best


@subroutine
def bounded_bundle(
    graph: PairGraph, tangents: Tangents, knapsack: Knapsack, labels: Labels, agent: int, room: float, to_beat: float
) -> tuple[float, float]:
    """As `best_bundle`, which takes over where the attempts or the labels are too many."""
    best = _by_labels(graph, tangents, knapsack, labels, agent, room, to_beat)
    if best < 0:
        return best_bundle(graph, tangents, knapsack, agent, room, to_beat, _BRANCHING_STEPS)
    return best, best * _ROUNDING


@subroutine
def renew_bundle(
    graph: PairGraph, tangents: Tangents, knapsack: Knapsack, labels: Labels, agent: int, attempts: IntArray
) -> float:
    """Put the agent's best bundle in `attempts`, and return a limit on its credit.

    Having the bundle that is there to beat prunes most of the search.
    """
    held = 0.0
    for pair in range(graph.first[agent], graph.first[agent + 1]):
        if attempts[pair]:
            held += _credit(graph, tangents, knapsack, pair, attempts[pair])
    to_beat = held * (1 + 1e-12)
    found, ceiling = bounded_bundle(graph, tangents, knapsack, labels, agent, ROOM, to_beat)
    if found > to_beat:
        for pair in range(graph.first[agent], graph.first[agent + 1]):
            attempts[pair] = 0
        for at in range(knapsack.sizes[TAKEN]):
            attempts[knapsack.bundle[at]] += 1
    return ceiling
