"""The probabilistic assignment problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray, IntArray, Names, as_numbers, require_range
from lightning_magnet.core.errors import InputError

# A load may pass a capacity by this share of it, so that 0.1 + 0.1 + 0.1 fits in 0.3.
TOLERANCE = 1e-9
# Once a task's chance of failure is exp(-CERTAIN), it is lost in the rounding of its reward.
CERTAIN = 37.0


class Pairs(NamedTuple):
    """The pairs with a chance of success, sorted by agent and then task."""

    agent: IntArray  # (pairs,)
    task: IntArray  # (pairs,)
    probability: FloatArray  # (pairs,)
    cost: FloatArray  # (pairs,)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class AssignmentProblem:
    """Agents spend capacity on attempts at tasks; a task pays once if any attempt succeeds.

    Only the possible pairs are stored, so that a sparse problem stays small.
    """

    capacity: FloatArray  # (agents,)
    reward: FloatArray  # (tasks,)
    pairs: Pairs
    agent_names: Names
    task_names: Names

    def __init__(
        self,
        capacity: ArrayLike,
        reward: ArrayLike,
        probability: ArrayLike | None = None,
        cost: ArrayLike | None = None,
        agents: Sequence[str] | None = None,
        tasks: Sequence[str] | None = None,
        *,
        pairs: Sequence[ArrayLike] | None = None,
    ) -> None:
        """Give agents-by-tasks matrices, or `pairs` as four arrays: agent, task, probability and cost."""
        fields = self.__dict__
        fields["capacity"] = as_numbers("capacity", capacity, (None,), "one number per agent")
        fields["reward"] = as_numbers("reward", reward, (None,), "one number per task")
        limits.require_at_most(len(self.capacity), limits.ASSIGNMENT_AGENTS, "agents")
        limits.require_at_most(len(self.reward), limits.ASSIGNMENT_TASKS, "tasks")
        fields["agent_names"] = Names("agent", agents, len(self.capacity))
        fields["task_names"] = Names("task", tasks, len(self.reward))
        require_range(self.capacity, lambda i: f"the capacity of {self.agent_names.describe(i)}")
        require_range(self.reward, lambda j: f"the reward of {self.task_names.describe(j)}")
        if pairs is not None and not (probability is None and cost is None):
            raise InputError("give either pairs, or the probability and cost matrices, but not both.")
        listed = self._from_matrices(probability, cost) if pairs is None else self._from_lists(pairs)
        fields["pairs"] = self._possible(listed)
        self._refuse_endless_attempts()

    def _from_matrices(self, probability: ArrayLike | None, cost: ArrayLike | None) -> Pairs:
        count = len(self.capacity) * len(self.reward)
        limits.require_at_most(count, limits.ASSIGNMENT_PAIRS, "pairs")
        flat = [
            np.ones(count) if given is None else as_numbers(name, given, self.shape, "agents by tasks").ravel()
            for name, given in (("probability", probability), ("cost", cost))
        ]
        agent, task = np.divmod(np.arange(count), max(1, len(self.reward)))
        return Pairs(agent, task, *flat)

    def _from_lists(self, pairs: Sequence[ArrayLike]) -> Pairs:
        if len(pairs) != len(Pairs._fields):
            raise InputError("pairs must be four arrays: agent, task, probability and cost.")
        count = np.size(pairs[0])
        limits.require_at_most(count, limits.ASSIGNMENT_PAIRS, "pairs")
        agent, task, probability, cost = (
            as_numbers(name, given, (count,), "one number per pair") for name, given in zip(Pairs._fields, pairs)
        )
        for names, index in ((self.agent_names, agent), (self.task_names, task)):
            for wrong in index[(index < 0) | (index >= names.count) | (index != np.floor(index))][:1]:
                names.index(float(wrong))
        key = agent * len(self.reward) + task
        order = np.argsort(key, kind="stable")
        listed = Pairs(agent[order].astype(np.int64), task[order].astype(np.int64), probability[order], cost[order])
        for twice in np.flatnonzero(np.diff(key[order]) == 0)[:1]:
            raise InputError(f"{self._describe(listed, twice)} are listed twice as a pair.")
        return listed

    def _possible(self, listed: Pairs) -> Pairs:
        require_range(listed.probability, lambda k: f"the probability of {self._describe(listed, k)}", most=1)
        require_range(listed.cost, lambda k: f"the cost of {self._describe(listed, k)}")
        possible = listed.probability > 0
        pairs = listed if possible.all() else Pairs._make(column[possible] for column in listed)
        for column in pairs:
            column.setflags(write=False)
        return pairs

    def _refuse_endless_attempts(self) -> None:
        for free in np.flatnonzero((self.pairs.cost == 0) & (self.pairs.probability < 1))[:1]:
            raise InputError(
                f"the cost of {self._describe(self.pairs, free)} is 0 and success is not certain, so one "
                "more attempt would always be better. Give it a cost above 0."
            )
        most = self.most_attempts
        if most.max(initial=0) > limits.ATTEMPTS_PER_AGENT:
            busiest = self.agent_names.describe(int(most.argmax()))
            limits.require_at_most(most.max(), limits.ATTEMPTS_PER_AGENT, f"affordable attempts of {busiest}")
        limits.require_at_most(most.sum(), limits.ATTEMPTS, "affordable attempts")

    def _describe(self, pairs: Pairs, index: int) -> str:
        return f"{self.agent_names.describe(pairs.agent[index])} and {self.task_names.describe(pairs.task[index])}"

    @cached_property
    def effort(self) -> FloatArray:
        """-log(1 - p) for each pair: attempts' efforts add up, and a task fails with chance exp(-sum)."""
        with np.errstate(divide="ignore"):
            return np.minimum(-np.log1p(-self.pairs.probability), CERTAIN)

    @cached_property
    def affordable(self) -> FloatArray:
        """How many attempts at each pair its agent could pay for."""
        budget, cost = self.capacity[self.pairs.agent] * (1 + TOLERANCE), self.pairs.cost
        with np.errstate(over="ignore"):
            return np.floor(np.divide(budget, cost, out=np.full(len(cost), np.inf), where=cost > 0))

    @cached_property
    def attempt_limits(self) -> FloatArray:
        """How many attempts at each pair are both affordable and of any use."""
        with np.errstate(over="ignore"):
            return np.minimum(self.affordable, np.ceil(CERTAIN / self.effort))

    @cached_property
    def most_attempts(self) -> FloatArray:
        """For each agent, the most attempts that a plan can need."""
        cheapest = np.zeros(len(self.capacity))
        np.maximum.at(cheapest, self.pairs.agent, self.affordable)
        return np.minimum(cheapest, np.bincount(self.pairs.agent, self.attempt_limits, len(cheapest)))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.capacity), len(self.reward)

    @property
    def agents(self) -> tuple[str, ...] | None:
        return self.agent_names.given

    @property
    def tasks(self) -> tuple[str, ...] | None:
        return self.task_names.given

    @property
    def probability(self) -> FloatArray:
        """(agents, tasks), built on each use."""
        return self._matrix(self.pairs.probability, 0.0)

    @property
    def cost(self) -> FloatArray:
        """(agents, tasks), built on each use. It is 1 for an impossible pair."""
        return self._matrix(self.pairs.cost, 1.0)

    def _matrix(self, values: FloatArray, elsewhere: float) -> FloatArray:
        matrix = np.full(self.shape, elsewhere)
        matrix[self.pairs.agent, self.pairs.task] = values
        matrix.setflags(write=False)
        return matrix

    def find_pairs(self, agent: IntArray, task: IntArray) -> IntArray:
        """Each (agent, task)'s index in `pairs`, or -1 where it is impossible."""
        keys = np.append(self.pairs.agent * len(self.reward) + self.pairs.task, np.iinfo(np.int64).max)
        wanted = agent * len(self.reward) + task
        found = np.searchsorted(keys, wanted)
        return np.where(keys[found] == wanted, found, -1)

    def to_dict(self) -> dict[str, Any]:
        """The problem's JSON form."""
        fields: dict[str, Any] = {"version": 1, "capacity": self.capacity.tolist(), "reward": self.reward.tolist()}
        if 10 * len(self.pairs.agent) < self.shape[0] * self.shape[1]:
            fields["pairs"] = [
                dict(zip(Pairs._fields, (self.agent_names[agent], self.task_names[task], *values)))
                for agent, task, *values in zip(*(column.tolist() for column in self.pairs))
            ]
        else:
            fields |= {"probability": self.probability.tolist(), "cost": self.cost.tolist()}
        names = {"agents": self.agents, "tasks": self.tasks}
        return fields | {key: list(given) for key, given in names.items() if given is not None}

    def __repr__(self) -> str:
        return "AssignmentProblem({} agents, {} tasks)".format(*self.shape)
