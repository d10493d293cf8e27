"""What the MILP's integer variables stand for: single attempts, or an agent's whole bundle of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array

from lightning_magnet.assignment.solvers.bound import Prices, credit
from lightning_magnet.assignment.solvers.graph import ROOM, PairGraph
from lightning_magnet.core.arrays import FloatArray, IntArray

_MOST_BUNDLES = 6000
_MOST_STEPS = 150_000
_MOST_PAIRS = 100  # per agent


class Columns(NamedTuple):
    attempts: csr_array  # (columns, pairs) what one unit of each variable makes
    agent: IntArray  # (columns,)
    cost: FloatArray  # (columns,) as a share of the agent's capacity
    limit: IntArray  # (columns,)
    whole: bool  # whether each is a bundle

    @classmethod
    def of_pairs(cls, graph: PairGraph) -> "Columns":
        return cls(
            eye_array(len(graph.task), dtype=np.int64, format="csr"), graph.agent, graph.cost, graph.limit, False
        )

    @classmethod
    def of_bundles(cls, graph: PairGraph, prices: Prices, to_beat: float, start: IntArray) -> "Columns | None":
        """The start's bundles and every one that a plan worth over `to_beat` could use; None if they are too many.

        One bundle per agent gives the MILP a relaxation as tight as the bound, which single attempts do not.
        """
        if np.diff(graph.first).max() > _MOST_PAIRS or graph.limit.sum() > _MOST_STEPS:
            return None
        lister, owners = _Lister(graph, prices), []
        bundles: list[Bundle] = []
        for agent in range(graph.agents):
            held = tuple((pair, int(start[pair])) for pair in range(*graph.first[agent : agent + 2]) if start[pair])
            found = dict.fromkeys([held, *lister.bundles(agent, prices.total - to_beat)])
            owners += [agent] * len(found)
            bundles += found
            if lister.steps > _MOST_STEPS or len(bundles) > _MOST_BUNDLES:
                return None
        column, pair, count = np.array([(at, *entry) for at, bundle in enumerate(bundles) for entry in bundle]).T
        attempts = csr_array((count, (column, pair)), (len(bundles), len(graph.task)))
        return cls(attempts, np.array(owners), np.ones(len(bundles)), np.ones(len(bundles), np.int64), True)

    def encode(self, graph: PairGraph, attempts: IntArray) -> IntArray:
        if not self.whole:
            return attempts
        own = np.bincount(graph.agent, attempts**2, graph.agents)[self.agent]
        distance = self.attempts.power(2).sum(1) - 2 * (self.attempts @ attempts) + own
        return (distance == 0).astype(np.int64)


Bundle = tuple[tuple[int, int], ...]  # (pair, attempts), by pair


class _Lister:
    def __init__(self, graph: PairGraph, prices: Prices) -> None:
        self.graph, self.steps = graph, 0
        self.cost, self.limit = graph.cost.tolist(), graph.limit.tolist()
        pair = np.repeat(np.arange(len(graph.task)), graph.limit + 1)
        first = np.cumsum(graph.limit + 1) - graph.limit - 1
        worths = credit(graph, prices.worth, pair, np.arange(len(pair)) - first[pair])
        self.worth = [part.tolist() for part in np.split(worths, first[1:])]  # by pair, then attempts

    def bundles(self, agent: int, slack: float) -> Iterator[Bundle]:
        """The agent's bundles that have no room for more, and are priced within `slack` of its best."""
        rate = {pair: self.worth[pair][1] / self.cost[pair] for pair in range(*self.graph.first[agent : agent + 2])}
        pairs, found, best = sorted(rate, key=rate.__getitem__, reverse=True), [], 0.0

        def extend(at: int, room: float, worth: float, cheapest_left: float, bundle: Bundle) -> None:
            nonlocal best
            self.steps += 1
            if at == len(pairs):
                best = max(best, worth)
                if room < cheapest_left + 1e-8:
                    found.append((worth, bundle))
            elif worth + room * rate[pairs[at]] >= best - slack and self.steps <= _MOST_STEPS:
                pair, cost = pairs[at], self.cost[pairs[at]]
                for count in range(int(min(room / cost, self.limit[pair])), -1, -1):
                    left = cheapest_left if count == self.limit[pair] else min(cheapest_left, cost)
                    more = ((pair, count),) if count else ()
                    extend(at + 1, room - count * cost, worth + self.worth[pair][count], left, bundle + more)

        extend(0, ROOM, 0.0, np.inf, ())
        return (tuple(sorted(bundle)) for worth, bundle in found if worth >= best - slack)
