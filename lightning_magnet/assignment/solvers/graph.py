"""The problem as the compiled solvers see it: useful pairs only, free of units."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import CERTAIN, TOLERANCE, AssignmentProblem
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.decorators import kernel

# Every agent's capacity. It is a hair inside the checker's, since sums round differently here.
BUDGET = 1 + 0.99 * TOLERANCE
# And what bounds allow, which is a hair outside it.
ROOM = 1 + 1.01 * TOLERANCE
# A free attempt gets a cost far inside the tolerance, so that gain per cost is defined.
_LEAST_COST = 1e-30


class PairsByTask(NamedTuple):
    first: IntArray  # (tasks + 1,) where each task's pairs begin
    pair: IntArray  # (pairs,)


class PairGraph(NamedTuple):
    reward: FloatArray  # (tasks,) the problem's `worth`
    capacity: FloatArray  # (agents,) what a whole budget is in the problem's units
    first: IntArray  # (agents + 1,) where each agent's pairs begin
    agent: IntArray  # (pairs,)
    task: IntArray  # (pairs,)
    probability: FloatArray  # (pairs,)
    effort: FloatArray  # (pairs,)
    cost: FloatArray  # (pairs,) as a share of the agent's capacity
    limit: IntArray  # (pairs,) attempts

    @classmethod
    def of(cls, problem: AssignmentProblem) -> "PairGraph":
        pairs = problem.pairs
        useful = np.flatnonzero((problem.attempt_limits >= 1) & (problem.worth > 0)[pairs.task])
        agent = pairs.agent[useful]
        capacity = np.where(problem.capacity > 0, problem.capacity, 1)
        cost = pairs.cost[useful]
        cost /= capacity[agent]
        return cls(
            reward=problem.worth.copy(),
            capacity=capacity,
            first=np.searchsorted(agent, np.arange(len(capacity) + 1)),
            agent=agent,
            task=pairs.task[useful],
            probability=pairs.probability[useful],
            effort=problem.effort[useful],
            cost=np.maximum(cost, _LEAST_COST, out=cost),
            limit=problem.attempt_limits[useful].astype(np.int64),
        )

    @property
    def agents(self) -> int:
        return len(self.first) - 1

    def subset(self, kept: IntArray) -> "PairGraph":
        """The graph of the pairs at the sorted indices `kept`."""
        return self._replace(
            first=np.searchsorted(kept, self.first),
            agent=self.agent[kept],
            task=self.task[kept],
            probability=self.probability[kept],
            effort=self.effort[kept],
            cost=self.cost[kept],
            limit=self.limit[kept],
        )

    def spread(self, kept: IntArray, attempts: IntArray) -> IntArray:
        """The attempts of a plan on `subset(kept)`, at this graph's pairs."""
        spread = self.no_attempts()
        spread[kept] = attempts
        return spread

    def by_task(self) -> PairsByTask:
        first = np.zeros(len(self.reward) + 1, np.int64)
        np.cumsum(np.bincount(self.task, minlength=len(self.reward)), out=first[1:])
        grouped = PairsByTask(first=first, pair=np.empty(len(self.task), np.int64))
        _counting_sort(self.task, first.copy(), grouped.pair)
        return grouped

    def no_attempts(self) -> IntArray:
        return np.zeros(len(self.task), np.int64)

    def attempts_of(self, plan: Assignment) -> IntArray:
        """The plan's attempts at this graph's pairs."""
        attempts = self.no_attempts()
        if len(attempts):
            keys = self.agent * len(self.reward) + self.task
            wanted = plan.agent * len(self.reward) + plan.task
            pair = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            found = keys[pair] == wanted
            attempts[pair[found]] = np.minimum(plan.attempts[found], self.limit[pair[found]])
        return attempts

    def plan(self, attempts: IntArray) -> Assignment:
        return Assignment.of(self.agent, self.task, attempts)

    def coverage(self, attempts: IntArray) -> FloatArray:
        """The summed effort at each task."""
        coverage = np.zeros(len(self.reward))
        _add_up(self.task, attempts, self.effort, coverage)
        return coverage

    def load(self, attempts: IntArray) -> FloatArray:
        load = np.zeros(self.agents)
        _add_up(self.agent, attempts, self.cost, load)
        return load

    def value(self, attempts: IntArray) -> float:
        coverage = np.minimum(self.coverage(attempts), CERTAIN)
        return -float(self.reward @ np.expm1(-coverage))

    def most_attempts(self, room: float = BUDGET) -> IntArray:
        """For each agent, a limit on its attempts at all tasks together."""
        most = np.zeros(self.agents, np.int64)
        _count_attempts(self.first, self.cost, self.limit, room, most)
        return most

    def has_one_cost(self) -> BoolArray:
        """For each agent, whether all its attempts cost the same."""
        differs = (self.cost[1:] != self.cost[:-1]) & (self.agent[1:] == self.agent[:-1])
        alike = np.ones(self.agents, np.bool_)
        alike[self.agent[1:][differs]] = False
        return alike

    def larger_than(self, size: int) -> bool:
        """Whether the pairs and the attempts that a plan can make come to more than `size`."""
        return len(self.task) > size or len(self.task) + int(self.most_attempts().sum()) > size


@kernel
def _add_up(group: IntArray, attempts: IntArray, amount: FloatArray, total: FloatArray) -> None:
    for pair in range(len(group)):
        if attempts[pair]:
            total[group[pair]] += attempts[pair] * amount[pair]


@kernel
def _counting_sort(task: IntArray, next_place: IntArray, order: IntArray) -> None:
    for pair in range(len(task)):
        order[next_place[task[pair]]] = pair
        next_place[task[pair]] += 1


@kernel
def _count_attempts(first: IntArray, cost: FloatArray, limit: IntArray, room: float, most: IntArray) -> None:
    for agent in range(len(most)):
        cheapest = room
        useful = 0
        for pair in range(first[agent], first[agent + 1]):
            cheapest = min(cheapest, cost[pair])
            useful += limit[pair]
        most[agent] = int(min(room / cheapest, useful))
