"""What tasks pay agents for attempts."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel


class Prices(NamedTuple):
    """A price for each attempt that each pair can make. None is negative."""

    first: IntArray  # (pairs + 1,) where each pair's prices begin
    price: FloatArray  # (attempts,)

    def positions(self, pairs: IntArray) -> IntArray:
        """Where the prices of these pairs are, one pair after another."""
        counts = self.first[pairs + 1] - self.first[pairs]
        return np.repeat(self.first[pairs] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())

    def select(self, pairs: IntArray) -> "Prices":
        first = np.append(0, np.cumsum(self.first[pairs + 1] - self.first[pairs]))
        return Prices(first=first, price=self.price[self.positions(pairs)])

    def totals(self, pairs: IntArray, attempts: IntArray) -> FloatArray:
        """The price of so many attempts at each of `pairs`."""
        totals = np.empty(len(pairs))
        _add_up(self, pairs, attempts, totals)
        return totals

    def raised_to(self, totals: FloatArray) -> "Prices":
        """Prices under which 1, 2... attempts cost at least `totals`, which is overwritten."""
        _raise(self, totals)
        return Prices(first=self.first, price=totals)


def first_attempts(graph: PairGraph) -> IntArray:
    """The `first` of this graph's prices."""
    return np.append(0, np.cumsum(graph.limit))


@inlined
def total_price(prices: Prices, pair: int, attempts: int) -> float:
    total = 0.0
    for at in range(prices.first[pair], prices.first[pair] + attempts):
        total += prices.price[at]
    return total


@inlined
def most_per_attempt(prices: Prices, pair: int, made: int) -> float:
    """The highest mean price of the pair's next few attempts, once so many are `made`."""
    first = prices.first[pair] + made
    total = most = prices.price[first]
    for at in range(first + 1, prices.first[pair + 1]):
        total += prices.price[at]
        if total > most * (at - first + 1):
            most = total / (at - first + 1)
    return most


@kernel
def _add_up(prices: Prices, pairs: IntArray, attempts: IntArray, totals: FloatArray) -> None:
    for at in range(len(pairs)):
        totals[at] = total_price(prices, pairs[at], attempts[at])


@kernel
def _raise(prices: Prices, totals: FloatArray) -> None:
    for pair in range(len(prices.first) - 1):
        total = before = 0.0
        for at in range(prices.first[pair], prices.first[pair + 1]):
            total += prices.price[at]
            raised = max(total, totals[at], before)
            totals[at] = raised - before
            before = raised
