"""One task's bundles of attempts, by depth-first search. A bundle's profit is its expected reward less its price."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import PairGraph, PairsByTask
from lightning_magnet.assignment.solvers.prices import Prices
from lightning_magnet.assignment.solvers.work import Work, spend
from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.heap import (
    Heap,
    heap_append,
    heap_pop,
    heapify,
)

MOST_PAIRS = 32  # in a bundle
BUNDLES, ENTRIES = 0, 1
_STEPS_PER_CALL = 20
_TINY = 1e-300

# An offer is so many attempts by one pair. A bundle takes at most one offer of each pair.
_OFFER = np.dtype(
    [
        ("pair", np.int64),
        ("attempts", np.int64),
        ("price", np.float64),
        ("effort", np.float64),
        ("success", np.float64),
        ("least_missed", np.float64),  # a bundle that misses less than this would be better without some of the offer
        ("rate", np.float64),  # the price of a unit of effort
        ("log_rate", np.float64),
    ]
)
# The state of the search after it has taken some offers.
_NODE = np.dtype(
    [
        ("position", np.int64),  # in the order of offers, of the last one taken
        ("missed", np.float64),
        ("log_missed", np.float64),
        ("least_missed", np.float64),
        ("profit", np.float64),
    ]
)


class Bundles(NamedTuple):
    """A list of bundles with a fixed room. A bundle has one entry for each of its pairs."""

    first: IntArray  # (room + 1,) where each bundle's entries begin
    pair: IntArray  # (entries,)
    attempts: IntArray  # (entries,)
    sizes: IntArray  # (2,) the bundles and the entries in use

    @classmethod
    def sized(cls, bundles: int, entries: int) -> "Bundles":
        return cls(
            first=np.zeros(bundles + 1, np.int64),
            pair=np.empty(entries, np.int64),
            attempts=np.empty(entries, np.int64),
            sizes=np.zeros(2, np.int64),
        )


class PricingScratch(NamedTuple):
    """Scratch space."""

    by_task: PairsByTask
    offers: np.ndarray  # (offers,) of _OFFER
    heap: Heap  # the offers that are not yet in order
    order: IntArray  # (offers,) by rate
    path: np.ndarray  # (MOST_PAIRS + 1,) of _NODE
    work: Work

    @classmethod
    def sized(cls, graph: PairGraph, by_task: PairsByTask, work: Work) -> "PricingScratch":
        offers = int(np.bincount(graph.task, graph.limit).max(initial=0)) + 1
        return cls(
            by_task=by_task,
            offers=np.empty(offers, _OFFER),
            heap=Heap.empty(offers),
            order=np.empty(offers, np.int64),
            path=np.zeros(MOST_PAIRS + 1, _NODE),
            work=work,
        )


@inlined
def _queue_offers(
    graph: PairGraph, prices: Prices, pricer: PricingScratch, task: int, to_beat: float, slack: float
) -> tuple[int, float]:
    """Queue the offers that a bundle within `slack` of the best could take. Returns their number and least price."""
    reward = graph.reward[task]
    size = pricer.heap.size[0] = 0
    least_price = np.inf
    for at in range(pricer.by_task.first[task], pricer.by_task.first[task + 1]):
        pair = pricer.by_task.pair[at]
        probability = graph.probability[pair]
        price = success = 0.0
        for made in range(graph.limit[pair]):
            last_price = prices.price[prices.first[pair] + made]
            last_success = (1 - success) * probability
            price += last_price
            success += last_success
            if reward - price < to_beat - slack:
                break
            if price - slack >= reward * success or last_price - slack >= reward * last_success:
                continue
            offer = pricer.offers[size]
            offer["pair"] = pair
            offer["attempts"] = made + 1
            offer["price"] = price
            offer["effort"] = (made + 1) * graph.effort[pair]
            offer["success"] = success
            offer["least_missed"] = (1 - success) * max((price - slack) / success, (last_price - slack) / last_success)
            offer["rate"] = max(price / offer["effort"], _TINY)
            heap_append(pricer.heap, size, offer["rate"])
            least_price = min(least_price, price)
            size += 1
    heapify(pricer.heap)
    return size, least_price


@inlined
def _most_profit(pricer: PricingScratch, depth: int, position: int, least_price: float) -> float:
    """A limit on what more offers add, as if any amount of effort were for sale at the rate at `position`."""
    node = pricer.path[depth]
    offer = pricer.offers[pricer.order[position]]
    at_any_amount = 0.0
    if node["missed"] > offer["rate"]:
        at_any_amount = node["missed"] - offer["rate"] * (1 + node["log_missed"] - offer["log_rate"])
    return min(at_any_amount, node["missed"] - node["least_missed"] - least_price)


@inlined
def _take(pricer: PricingScratch, depth: int, position: int) -> bool:
    """Add a node to the path, unless the offer at `position` does not go with the offers on it."""
    node = pricer.path[depth]
    offer = pricer.offers[pricer.order[position]]
    gain = node["missed"] * offer["success"]
    least_missed = max(node["least_missed"], offer["least_missed"])
    if node["missed"] * (1 - offer["success"]) < least_missed * (1 - 1e-9):
        return False
    for taken in range(1, depth + 1):
        if pricer.offers[pricer.order[pricer.path[taken]["position"]]]["pair"] == offer["pair"]:
            return False
    child = pricer.path[depth + 1]
    child["position"] = position
    child["missed"] = node["missed"] * (1 - offer["success"])
    child["log_missed"] = node["log_missed"] - offer["effort"]
    child["least_missed"] = least_missed
    child["profit"] = node["profit"] + gain - offer["price"]
    return True


@inlined
def _append(bundles: Bundles, pricer: PricingScratch, depth: int) -> bool:
    """Add the bundle on the path. Returns False if there is no room."""
    count = bundles.sizes[BUNDLES]
    entries = bundles.sizes[ENTRIES]
    if count + 1 == len(bundles.first) or entries + depth > len(bundles.pair):
        return False
    for at in range(depth):
        offer = pricer.offers[pricer.order[pricer.path[at + 1]["position"]]]
        bundles.pair[entries + at] = offer["pair"]
        bundles.attempts[entries + at] = offer["attempts"]
    bundles.first[count + 1] = entries + depth
    bundles.sizes[BUNDLES] = count + 1
    bundles.sizes[ENTRIES] = entries + depth
    return True


@subroutine
def search_bundles(
    graph: PairGraph,
    prices: Prices,
    pricer: PricingScratch,
    task: int,
    to_beat: float,
    slack: float,
    max_steps: int,
    found: Bundles,
) -> tuple[float, bool]:
    """With no `slack`, add the task's best bundle to `found`, if its profit is over `to_beat`, which is 0 or more.

    With some, `to_beat` must be at least the best profit, and every bundle within `slack` of it is added, but for the
    empty one. Returns a limit on the profit of any bundle, and whether the search was complete.
    """
    offers, least_price = _queue_offers(graph, prices, pricer, task, to_beat, slack)
    count = found.sizes[BUNDLES]
    pricer.path[0]["missed"] = graph.reward[task]
    pricer.path[0]["log_missed"] = np.log(graph.reward[task])
    best = to_beat
    complete = True
    depth = position = steps = 0
    while complete:
        steps += 1
        if position < offers and position == offers - pricer.heap.size[0]:
            pricer.order[position] = heap_pop(pricer.heap)
            offer = pricer.offers[pricer.order[position]]
            offer["log_rate"] = np.log(offer["rate"])
        more = _most_profit(pricer, depth, position, least_price) if position < offers else -np.inf
        if pricer.path[depth]["profit"] + more <= best - slack:
            if not depth:
                break
            position = pricer.path[depth]["position"]
            depth -= 1
        elif depth == MOST_PAIRS or steps > max_steps:
            complete = False
        elif _take(pricer, depth, position):
            depth += 1
            if pricer.path[depth]["profit"] > best - slack:
                if not slack:
                    best = pricer.path[depth]["profit"]
                    found.sizes[BUNDLES] = count
                    found.sizes[ENTRIES] = found.first[count]
                complete = _append(found, pricer, depth)
        position += 1
    degree = pricer.by_task.first[task + 1] - pricer.by_task.first[task]
    spend(pricer.work, _STEPS_PER_CALL + 2 * (degree + offers + steps))
    if complete:
        return best, True
    # Every bundle that was not looked at begins at the path's first offer or later.
    first = pricer.path[1]["position"] if depth else position - 1
    return max(best, _most_profit(pricer, 0, first, least_price)), False
