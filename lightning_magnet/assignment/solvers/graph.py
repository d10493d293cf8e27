"""The problem as the compiled solvers see it: useful pairs only, free of units."""

from typing import Any, NamedTuple

import numpy as np

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import TOLERANCE, AssignmentProblem
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import kernel

# Every agent's capacity. It is a hair inside the checker's, since sums round differently here.
BUDGET = 1 + 0.99 * TOLERANCE
# And what bounds allow, which is a hair outside it.
ROOM = 1 + 1.01 * TOLERANCE


class PairGraph(NamedTuple):
    reward: FloatArray  # (tasks,)
    capacity: FloatArray  # (agents,) what a whole budget is in the problem's units
    first: IntArray  # (agents + 1,) where each agent's pairs begin
    agent: IntArray  # (pairs,)
    task: IntArray  # (pairs,)
    chance: FloatArray  # (pairs,)
    effort: FloatArray  # (pairs,)
    cost: FloatArray  # (pairs,) as a share of the agent's capacity
    limit: IntArray  # (pairs,) attempts

    @classmethod
    def of(cls, problem: AssignmentProblem) -> "PairGraph":
        pairs, limit = problem.pairs, problem.attempt_limits
        useful = np.flatnonzero((limit >= 1) & (problem.worth[pairs.task] > 0))
        agent, capacity = pairs.agent[useful], np.where(problem.capacity > 0, problem.capacity, 1)
        # A free attempt gets a cost far inside the tolerance, so that gain per cost is defined.
        cost = np.maximum(pairs.cost[useful] / capacity[agent], 1e-30)
        return cls(
            problem.worth.copy(),
            capacity,
            np.searchsorted(agent, np.arange(len(problem.capacity) + 1)),
            agent,
            pairs.task[useful],
            pairs.probability[useful],
            problem.effort[useful],
            cost,
            limit[useful].astype(np.int64),
        )

    @property
    def agents(self) -> int:
        return len(self.first) - 1

    def subset(self, kept: IntArray) -> "PairGraph":
        """The graph of the pairs at the sorted indices `kept`."""
        columns: list[Any] = [column[kept] for column in self[3:]]
        return PairGraph(self.reward, self.capacity, np.searchsorted(kept, self.first), *columns)

    def no_attempts(self) -> IntArray:
        return np.zeros(len(self.task), np.int64)

    def attempts_of(self, plan: Assignment) -> IntArray:
        """The plan's attempts at this graph's pairs."""
        keys, wanted = self.agent * len(self.reward) + self.task, plan.agent * len(self.reward) + plan.task
        _, here, there = np.intersect1d(keys, wanted, assume_unique=True, return_indices=True)
        attempts = self.no_attempts()
        attempts[here] = np.minimum(plan.attempts[there], self.limit[here])
        return attempts

    def plan(self, attempts: IntArray) -> Assignment:
        return Assignment.of(self.agent, self.task, attempts)

    def coverage(self, attempts: IntArray) -> FloatArray:
        """The summed effort at each task."""
        return np.bincount(self.task, attempts * self.effort, len(self.reward)).astype(np.float64)

    def load(self, attempts: IntArray) -> FloatArray:
        return np.bincount(self.agent, attempts * self.cost, self.agents).astype(np.float64)

    def value(self, attempts: IntArray) -> float:
        return float(self.reward @ -np.expm1(-self.coverage(attempts)))

    def most_attempts(self) -> IntArray:
        """For each agent, a limit on its attempts at all tasks together."""
        most = np.zeros(self.agents, np.int64)
        _count_attempts(self, most)
        return most


@kernel
def _count_attempts(graph: PairGraph, most: IntArray) -> None:
    for agent in range(len(most)):
        cheapest, useful = BUDGET, 0
        for pair in range(graph.first[agent], graph.first[agent + 1]):
            cheapest = min(cheapest, graph.cost[pair])
            useful += graph.limit[pair]
        most[agent] = int(min(BUDGET / cheapest, useful))
