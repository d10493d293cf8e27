"""What the MILP's integer variables stand for: single attempts, or an agent's whole bundle of them."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array

from lightning_magnet.assignment.solvers.bound import Prices
from lightning_magnet.assignment.solvers.graph import ROOM, PairGraph
from lightning_magnet.assignment.solvers.tangents import credit
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline

Bundle = tuple[tuple[int, int], ...]  # (pair, attempts), by pair

_MOST_BUNDLES = 6000
_MOST_STEPS = 150_000
_MOST_PAIRS = 100  # per agent
_STEPS_BETWEEN_CLOCKS = 5000


class Columns(NamedTuple):
    attempts: csr_array  # (columns, pairs) what one unit of each variable makes
    agent: IntArray  # (columns,)
    cost: FloatArray  # (columns,) as a share of the agent's capacity
    limit: IntArray  # (columns,)
    whole: bool  # whether each is a bundle

    @classmethod
    def of_pairs(cls, graph: PairGraph) -> "Columns":
        attempts = eye_array(len(graph.task), dtype=np.int64, format="csr")
        return cls(attempts=attempts, agent=graph.agent, cost=graph.cost, limit=graph.limit, whole=False)

    @classmethod
    def of_bundles(
        cls, graph: PairGraph, prices: Prices, to_beat: float, start: IntArray, deadline: Deadline
    ) -> "Columns | None":
        """The start's bundles and every one that a plan worth over `to_beat` could use; None if they are too many.

        One bundle per agent gives the MILP a relaxation as tight as the bound, which single attempts do not.
        """
        if graph.agents > _MOST_BUNDLES or np.diff(graph.first).max() > _MOST_PAIRS or graph.limit.sum() > _MOST_STEPS:
            return None
        lister = _Lister(graph, prices, deadline)
        owners: list[int] = []
        bundles: list[Bundle] = []
        for agent in range(graph.agents):
            pairs = range(graph.first[agent], graph.first[agent + 1])
            held = tuple((pair, int(start[pair])) for pair in pairs if start[pair])
            found = dict.fromkeys([held, *lister.bundles(pairs, prices.total - to_beat)])
            owners += [agent] * len(found)
            bundles += found
            if lister.gave_up or len(bundles) > _MOST_BUNDLES:
                return None
        column, pair, count = np.array([(at, *entry) for at, bundle in enumerate(bundles) for entry in bundle]).T
        return cls(
            attempts=csr_array((count, (column, pair)), (len(bundles), len(graph.task))),
            agent=np.array(owners),
            cost=np.ones(len(bundles)),
            limit=np.ones(len(bundles), np.int64),
            whole=True,
        )

    def encode(self, graph: PairGraph, attempts: IntArray) -> IntArray:
        """The variables' values that make these attempts."""
        if not self.whole:
            return attempts
        own = np.bincount(graph.agent, attempts**2, graph.agents)[self.agent]
        distance = self.attempts.power(2).sum(1) - 2 * (self.attempts @ attempts) + own
        return (distance == 0).astype(np.int64)


class _Lister:
    """Lists bundles by depth-first search, and gives up after too many steps or at the deadline."""

    def __init__(self, graph: PairGraph, prices: Prices, deadline: Deadline) -> None:
        self.gave_up = False
        self._steps = 0
        self._deadline = deadline
        self._cost = graph.cost.tolist()
        self._limit = graph.limit.tolist()
        pair = np.repeat(np.arange(len(graph.task)), graph.limit + 1)
        first = np.cumsum(graph.limit + 1) - graph.limit - 1
        credited = credit(graph, prices.tangents, pair, np.arange(len(pair)) - first[pair])
        self._credit = [part.tolist() for part in np.split(credited, first[1:])]  # by pair, then attempts

    def _step(self) -> None:
        self._steps += 1
        if self._steps % _STEPS_BETWEEN_CLOCKS == 0:
            self.gave_up = self._steps >= _MOST_STEPS or self._deadline.passed

    def bundles(self, pairs: range, slack: float) -> list[Bundle]:
        """One agent's bundles that have no room for more, and are credited within `slack` of its best."""
        rate = {pair: self._credit[pair][1] / self._cost[pair] for pair in pairs}
        order = sorted(pairs, key=lambda pair: -rate[pair])
        found: list[tuple[float, Bundle]] = []
        best = 0.0

        def extend(at: int, room: float, total: float, cheapest_left: float, bundle: Bundle) -> None:
            nonlocal best
            self._step()
            if at == len(order):
                best = max(best, total)
                if room < cheapest_left + 1e-8:
                    found.append((total, bundle))
                return
            pair = order[at]
            if total + room * rate[pair] < best - slack:
                return
            cost = self._cost[pair]
            for count in range(int(min(room / cost, self._limit[pair])), -1, -1):
                if self.gave_up:
                    return
                left = cheapest_left if count == self._limit[pair] else min(cheapest_left, cost)
                longer = (*bundle, (pair, count)) if count else bundle
                extend(at + 1, room - count * cost, total + self._credit[pair][count], left, longer)

        extend(0, ROOM, 0.0, np.inf, ())
        return [] if self.gave_up else [tuple(sorted(bundle)) for total, bundle in found if total >= best - slack]
