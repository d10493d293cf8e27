"""Tasks' bundles of attempts, as the columns of a master program."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.lagrangian.decomposition import Subproblems
from lightning_magnet.assignment.solvers.lagrangian.pricing import (
    BUNDLES,
    ENTRIES,
    Bundles,
    PricingScratch,
    search_bundles,
)
from lightning_magnet.assignment.solvers.prices import Prices
from lightning_magnet.assignment.solvers.work import exhausted
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import kernel

_SEARCH_STEPS = 3_000_000  # for each task
_PAIRS_PER_BUNDLE = 6  # on average, that a list has room for


class Columns(NamedTuple):
    """None is empty. An entry is a pair's attempts in one column."""

    task: IntArray  # (columns,)
    column: IntArray  # (entries,)
    pair: IntArray  # (entries,)
    attempts: IntArray  # (entries,)

    @classmethod
    def of_plan(cls, graph: PairGraph, attempts: IntArray) -> "Columns":
        pair = np.flatnonzero(attempts)
        task, column = np.unique(graph.task[pair], return_inverse=True)
        return cls(task=task, column=column, pair=pair, attempts=attempts[pair])

    @classmethod
    def within(
        cls, subproblems: Subproblems, prices: Prices, profit: FloatArray, slack: float, room: int, deadline: Deadline
    ) -> "Columns | None":
        """Every bundle whose profit is within `slack` of its task's best. None if there is no room or time for them."""
        graph = subproblems.graph
        found = Bundles.sized(room, _PAIRS_PER_BUNDLE * room)
        if not subproblems.team.run(
            lambda: _list(graph, prices, subproblems.pricers[0], profit, slack, found), deadline
        ):
            return None
        first = found.first[: found.sizes[BUNDLES] + 1]
        entries = found.sizes[ENTRIES]
        return cls(
            task=graph.task[found.pair[first[:-1]]],
            column=np.repeat(np.arange(len(first) - 1), np.diff(first)),
            pair=found.pair[:entries],
            attempts=found.attempts[:entries],
        )

    def joined(self, other: "Columns") -> "Columns":
        shifted = other._replace(column=other.column + len(self.task))
        return Columns(*(np.concatenate(parts) for parts in zip(self, shifted)))

    def select(self, kept: BoolArray) -> "Columns":
        entries = kept[self.column]
        column = (np.cumsum(kept) - 1)[self.column[entries]]
        return Columns(task=self.task[kept], column=column, pair=self.pair[entries], attempts=self.attempts[entries])

    def add_up(self, values: FloatArray) -> FloatArray:
        """For each column, the sum of its entries' values."""
        return np.bincount(self.column, values, len(self.task)).astype(np.float64)

    def missed(self, graph: PairGraph) -> FloatArray:
        """The reward that each column misses of its task's."""
        return graph.reward[self.task] * np.exp(-self.add_up(self.attempts * graph.effort[self.pair]))

    def mixture(self, graph: PairGraph, weight: FloatArray) -> FloatArray:
        """(pairs,) the attempts that so much of each column comes to."""
        return np.bincount(self.pair, self.attempts * weight[self.column], len(graph.task)).astype(np.float64)


@kernel
def _list(
    graph: PairGraph, prices: Prices, pricer: PricingScratch, profit: FloatArray, slack: float, found: Bundles
) -> bool:
    for task in range(len(profit)):
        complete = search_bundles(graph, prices, pricer, task, profit[task], slack, _SEARCH_STEPS, found)[1]
        if not complete or exhausted(pricer.work):
            return False
    return True
