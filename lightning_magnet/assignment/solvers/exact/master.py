"""The master program: each task picks one of its bundles, within what the agents can do together."""

import numpy as np

from lightning_magnet.assignment.solvers.exact.columns import Columns
from lightning_magnet.assignment.solvers.exact.program import Entries, Program
from lightning_magnet.assignment.solvers.graph import ROOM, PairGraph
from lightning_magnet.assignment.solvers.prices import Prices
from lightning_magnet.core.arrays import FloatArray, IntArray

_ROWS_PER_AGENT = 3


class Master:
    """Its objective is the missed reward, negated and in `unit`s. Its first variables leave each task alone.

    An agent has three rows. They limit the number of its attempts, their cost, and what they are paid at `prices`,
    which is at most the agent's best `income`. The last makes the relaxation as tight as the bound at those prices.
    An agent whose attempts all cost the same needs only the first.
    """

    def __init__(self, graph: PairGraph, prices: Prices, income: FloatArray, unit: float, seed: int) -> None:
        self.program = Program(seed)
        self.columns = Columns.of_plan(graph, graph.no_attempts())
        self._graph = graph
        self._prices = prices
        self._unit = unit
        self._income = np.maximum(income, 1e-300)
        self._has_costs = ~graph.has_one_cost()
        tasks = np.arange(len(graph.reward))
        ones = np.ones(len(tasks))
        self.program.add_rows(ones, lower=ones)
        room = np.full(graph.agents, ROOM)
        self.program.add_rows(np.concatenate([graph.most_attempts(ROOM), room, room + 1e-7]))
        self.program.add_columns(-graph.reward / unit, np.inf * ones, Entries(row=tasks, column=tasks, value=ones))

    def add(self, columns: Columns, integer: bool = False) -> None:
        graph = self._graph
        agent = graph.agent[columns.pair]
        row = len(graph.reward) + agent
        count = len(columns.task)
        paid = self._prices.totals(columns.pair, columns.attempts) / self._income[agent]
        spent = columns.attempts * graph.cost[columns.pair]
        costed = self._has_costs[agent]
        self.program.add_columns(
            -columns.missed(graph) / self._unit,
            np.full(count, 1.0 if integer else np.inf),
            Entries(row=columns.task, column=np.arange(count), value=np.ones(count)),
            Entries(row=row, column=columns.column, value=columns.attempts.astype(np.float64)),
            Entries(row=row[costed] + graph.agents, column=columns.column[costed], value=spent[costed]),
            Entries(row=row[costed] + 2 * graph.agents, column=columns.column[costed], value=paid[costed]),
            integer=integer,
        )
        self.columns = self.columns.joined(columns)

    def value_of(self, objective: float) -> float:
        """The expected reward."""
        return float(self._graph.reward.sum()) + objective * self._unit

    def weights(self, values: FloatArray) -> FloatArray:
        """Each column's part in a solution."""
        return values[len(self._graph.reward) :]

    def solution_of(self, first_columns: int) -> FloatArray:
        """The solution that picks so many of the first columns."""
        picked = np.arange(len(self.columns.task)) < first_columns
        alone = np.ones(len(self._graph.reward))
        alone[self.columns.task[picked]] = 0
        return np.concatenate([alone, picked])

    def profits(self, duals: FloatArray) -> FloatArray:
        """(tasks,) what a bundle must make at the duals' prices to be worth adding."""
        return self._graph.reward + self._unit * duals[: len(self._graph.reward)]

    def prices(self, duals: FloatArray, pairs: IntArray | None = None) -> Prices:
        """What the agents' duals charge for the attempts of these pairs, or of all."""
        graph = self._graph
        by_row = self._unit * np.maximum(duals[len(graph.reward) :], 0).reshape(_ROWS_PER_AGENT, -1)
        per_attempt, per_cost, per_income = by_row
        chosen = slice(None) if pairs is None else pairs
        agent = graph.agent[chosen]
        limit = graph.limit[chosen]
        price = np.repeat(per_attempt[agent] + per_cost[agent] * graph.cost[chosen], limit)
        if per_income.any():
            known = self._prices.price if pairs is None else self._prices.price[self._prices.positions(pairs)]
            price += np.repeat((per_income / self._income)[agent], limit) * known
        return Prices(first=np.append(0, np.cumsum(limit)), price=price)
