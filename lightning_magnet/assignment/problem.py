"""The probabilistic assignment problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray, Names, as_numbers, require_range
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.feature_rows import FeatureRows, feature_names, feature_rows, rows_as_json

# A load may pass a capacity by this share of it, so that 0.1 + 0.1 + 0.1 fits in 0.3.
TOLERANCE = 1e-9
# Once a task's probability of failure is exp(-CERTAIN), it is lost in the rounding of its reward.
CERTAIN = 37.0
# Presences that sum to within this of 1 are taken to sum to 1. It covers single precision.
PRESENCE_ROUNDING = 1e-6


class Pairs(NamedTuple):
    """The pairs that can succeed, sorted by agent and then task."""

    agent: IntArray  # (pairs,)
    task: IntArray  # (pairs,)
    probability: FloatArray  # (pairs,)
    cost: FloatArray  # (pairs,)

    def select(self, which: IntArray | BoolArray) -> "Pairs":
        return Pairs(self.agent[which], self.task[which], self.probability[which], self.cost[which])


class _Origin(NamedTuple):
    """What `dataclasses.replace` hands on, so that carried pairs can be told from given ones."""

    pairs: Pairs
    shape: tuple[int, int]


@dataclass(frozen=True, init=False, eq=False, repr=False)
class AssignmentProblem:
    """Agents spend capacity on attempts at tasks; a task pays once if any attempt succeeds.

    Only the possible pairs are stored, so that a sparse problem stays small. `dataclasses.replace` takes any of
    the arguments below, and validates the new problem.

    Args:
        capacity: What each agent can spend.
        reward: What each task pays. With `presence`, it is 1 by default.
        probability: Agents by tasks: the probability that one attempt succeeds. 0 means "cannot". By default 1.
        cost: Agents by tasks: the capacity that one attempt takes. By default 1.
        agents: The agents' names. Without them, plans use indices.
        tasks: The tasks' names, likewise.
        pairs: In place of the two matrices, four arrays: agent index, task index, probability and cost.
        presence: For a search, the probability that the one thing searched for is at each task. These sum to at
            most 1, and a task is worth `reward * presence`.
        task_features: A row of numbers for each task, with None where one is not known. Only models read them.
        agent_features: Likewise for each agent.
        task_feature_names: What the numbers of a row are called, by which a model matches them and reports them.
        agent_feature_names: Likewise.

    Raises:
        InputError: If a value is out of range, the sizes disagree, or the problem is past a limit.

    Example:
        >>> problem = lm.AssignmentProblem(capacity=[2], presence=[0.7, 0.3], probability=[[0.5, 0.9]])
        >>> dataclasses.replace(problem, reward=[10, 20]).worth
        array([7., 6.])
    """

    capacity: FloatArray  # (agents,)
    reward: FloatArray  # (tasks,)
    agents: tuple[str, ...] | None
    tasks: tuple[str, ...] | None
    pairs: Pairs
    presence: FloatArray | None  # (tasks,)
    task_features: FloatArray | None  # (tasks, features) NaN where one is not known
    agent_features: FloatArray | None  # (agents, features)
    task_feature_names: tuple[str, ...] | None
    agent_feature_names: tuple[str, ...] | None
    _origin: _Origin

    # The matrices are arguments but not fields, which a generated __init__ cannot express.
    def __init__(
        self,
        capacity: ArrayLike,
        reward: ArrayLike | None = None,
        probability: ArrayLike | None = None,
        cost: ArrayLike | None = None,
        agents: Sequence[str] | None = None,
        tasks: Sequence[str] | None = None,
        *,
        pairs: Sequence[ArrayLike] | None = None,
        presence: ArrayLike | None = None,
        task_features: FeatureRows | None = None,
        agent_features: FeatureRows | None = None,
        task_feature_names: Sequence[str] | None = None,
        agent_feature_names: Sequence[str] | None = None,
        _origin: _Origin | None = None,
    ) -> None:
        set_field = partial(object.__setattr__, self)
        set_field("capacity", as_numbers("capacity", capacity, (None,), "one number per agent"))
        set_field("reward", as_rewards(reward, presence))
        limits.require_at_most(len(self.capacity), limits.ASSIGNMENT_AGENTS, "agents")
        limits.require_at_most(len(self.reward), limits.ASSIGNMENT_TASKS, "tasks")
        set_field("agents", Names("agent", agents, len(self.capacity)).given)
        set_field("tasks", Names("task", tasks, len(self.reward)).given)
        require_range(self.capacity, lambda agent: f"the capacity of {self.agent_names.describe(agent)}")
        require_range(self.reward, lambda task: f"the reward of {self.task_names.describe(task)}")
        set_field("presence", None if presence is None else self._valid_presence(presence))
        set_field("task_features", feature_rows(task_features, self.task_names))
        set_field("agent_features", feature_rows(agent_features, self.agent_names))
        set_field("task_feature_names", feature_names(task_feature_names, self.task_features, self.task_names))
        set_field("agent_feature_names", feature_names(agent_feature_names, self.agent_features, self.agent_names))
        if _origin is not None and (pairs is None or pairs is _origin.pairs):
            listed = self._carried_over(_origin, probability, cost)
        elif pairs is None:
            listed = self._from_matrices(probability, cost)
        elif probability is None and cost is None:
            listed = self._from_lists(pairs)
        else:
            raise InputError("give either pairs, or the probability and cost matrices, but not both.")
        set_field("pairs", self._possible(listed))
        set_field("_origin", _Origin(self.pairs, self.shape))
        self._refuse_endless_attempts()

    def _valid_presence(self, given: ArrayLike) -> FloatArray:
        presence = as_numbers("presence", given, (len(self.reward),), "one number per task")
        require_range(presence, lambda task: f"the presence of {self.task_names.describe(task)}", most=1)
        if presence.sum() > 1 + PRESENCE_ROUNDING:
            raise InputError(
                f"presence sums to {presence.sum():.7g}, but the one thing searched for is in one place at most. "
                "Scale it to sum to 1 or less, or give it as the reward if there are several things to find."
            )
        return presence

    def _carried_over(self, origin: _Origin, probability: ArrayLike | None, cost: ArrayLike | None) -> Pairs:
        """The pairs of a copy, in which either matrix may be new."""
        pairs = origin.pairs
        if origin.shape != self.shape:
            if probability is None or (cost is None and (pairs.cost != 1).any()):
                raise InputError(
                    f"the problem had {origin.shape[0]} agents and {origin.shape[1]} tasks, but capacity and reward "
                    f"now give {self.shape[0]} and {self.shape[1]}. Replace probability and cost, or pairs, as well."
                )
            return self._from_matrices(probability, cost)
        if probability is None and cost is None:
            return pairs
        limits.require_at_most(self.shape[0] * self.shape[1], limits.ASSIGNMENT_PAIRS, "pairs")
        if probability is None:
            probability = self._matrix(pairs, pairs.probability, 0.0)
        if cost is None:
            cost = self._matrix(pairs, pairs.cost, 1.0)
        return self._from_matrices(probability, cost)

    def _from_matrices(self, probability: ArrayLike | None, cost: ArrayLike | None) -> Pairs:
        agents, tasks = self.shape
        limits.require_at_most(agents * tasks, limits.ASSIGNMENT_PAIRS, "pairs")

        def flat(name: str, matrix: ArrayLike | None) -> FloatArray:
            if matrix is None:
                return np.ones(agents * tasks)
            return as_numbers(name, matrix, self.shape, "agents by tasks").ravel()

        return Pairs(
            agent=np.repeat(np.arange(agents), tasks),
            task=np.tile(np.arange(tasks), agents),
            probability=flat("probability", probability),
            cost=flat("cost", cost),
        )

    def _from_lists(self, pairs: Sequence[ArrayLike]) -> Pairs:
        if len(pairs) != len(Pairs._fields):
            raise InputError("pairs must be four arrays: agent, task, probability and cost.")
        count = np.size(pairs[0])
        limits.require_at_most(count, limits.ASSIGNMENT_PAIRS, "pairs")
        agent, task, probability, cost = (
            as_numbers(name, given, (count,), "one number per pair") for name, given in zip(Pairs._fields, pairs)
        )
        given = Pairs(_as_indices(agent, self.agent_names), _as_indices(task, self.task_names), probability, cost)
        key = given.agent * len(self.reward) + given.task
        order = np.argsort(key, kind="stable")
        listed = given.select(order)
        repeated = np.flatnonzero(np.diff(key[order]) == 0)
        if len(repeated):
            raise InputError(f"{self._describe(listed, repeated[0])} are listed twice as a pair.")
        return listed

    def _possible(self, listed: Pairs) -> Pairs:
        require_range(listed.probability, lambda pair: f"the probability of {self._describe(listed, pair)}", most=1)
        require_range(listed.cost, lambda pair: f"the cost of {self._describe(listed, pair)}")
        possible = listed.probability > 0
        pairs = listed if possible.all() else listed.select(possible)
        for column in pairs:
            column.setflags(write=False)
        return pairs

    def _refuse_endless_attempts(self) -> None:
        free = np.flatnonzero((self.pairs.cost == 0) & (self.pairs.probability < 1))
        if len(free):
            raise InputError(
                f"the cost of {self._describe(self.pairs, free[0])} is 0 and success is not certain, so one "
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
    def agent_names(self) -> Names:
        return Names("agent", self.agents, len(self.capacity))

    @cached_property
    def task_names(self) -> Names:
        return Names("task", self.tasks, len(self.reward))

    @cached_property
    def worth(self) -> FloatArray:
        """(tasks,) what success at each task adds to the objective: its reward, times its presence if there is one."""
        if self.presence is None:
            return self.reward
        worth = self.reward * self.presence
        worth.setflags(write=False)
        return worth

    @property
    def elsewhere(self) -> float:
        """In a search, the probability that the thing is at none of the tasks."""
        rest = 0.0 if self.presence is None else 1 - float(self.presence.sum())
        return rest if rest > PRESENCE_ROUNDING else 0.0

    @cached_property
    def effort(self) -> FloatArray:
        """-log(1 - p) for each pair: attempts' efforts add up, and a task fails with probability exp(-sum)."""
        with np.errstate(divide="ignore"):
            return np.minimum(-np.log1p(-self.pairs.probability), CERTAIN)

    @cached_property
    def affordable(self) -> FloatArray:
        """How many attempts at each pair its agent could pay for."""
        budget = self.capacity[self.pairs.agent] * (1 + TOLERANCE)
        cost = self.pairs.cost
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
    def probability(self) -> FloatArray:
        """(agents, tasks), built on each use."""
        return self._matrix(self.pairs, self.pairs.probability, 0.0)

    @property
    def cost(self) -> FloatArray:
        """(agents, tasks), built on each use. It is 1 for an impossible pair."""
        return self._matrix(self.pairs, self.pairs.cost, 1.0)

    def _matrix(self, pairs: Pairs, values: FloatArray, elsewhere: float) -> FloatArray:
        matrix = np.full(self.shape, elsewhere)
        matrix[pairs.agent, pairs.task] = values
        matrix.setflags(write=False)
        return matrix

    @cached_property
    def _pair_keys(self) -> IntArray:
        keys = self.pairs.agent * len(self.reward)
        keys += self.pairs.task
        return keys

    def find_pairs(self, agent: IntArray, task: IntArray) -> IntArray:
        """Each (agent, task)'s index in `pairs`, or -1 where it is impossible."""
        keys = self._pair_keys
        if not len(keys):
            return np.full(len(agent), -1)
        wanted = agent * len(self.reward) + task
        found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[found] == wanted, found, -1)

    def to_dict(self) -> dict[str, Any]:
        """The problem's JSON form."""
        fields: dict[str, Any] = {"version": 1, "capacity": self.capacity.tolist(), "reward": self.reward.tolist()}
        if self.presence is not None:
            fields["presence"] = self.presence.tolist()
        if 10 * len(self.pairs.agent) < self.shape[0] * self.shape[1]:
            fields["pairs"] = [
                {
                    "agent": self.agent_names[agent],
                    "task": self.task_names[task],
                    "probability": probability,
                    "cost": cost,
                }
                for agent, task, probability, cost in zip(*(column.tolist() for column in self.pairs))
            ]
        else:
            fields["probability"] = self.probability.tolist()
            fields["cost"] = self.cost.tolist()
        if self.agents is not None:
            fields["agents"] = list(self.agents)
        if self.tasks is not None:
            fields["tasks"] = list(self.tasks)
        features = {
            "task_features": rows_as_json(self.task_features),
            "agent_features": rows_as_json(self.agent_features),
            "task_feature_names": list(self.task_feature_names or ()),
            "agent_feature_names": list(self.agent_feature_names or ()),
        }
        return fields | {key: given for key, given in features.items() if given}

    def __repr__(self) -> str:
        return f"AssignmentProblem({len(self.capacity)} agents, {len(self.reward)} tasks)"


def as_rewards(reward: ArrayLike | None, presence: ArrayLike | None) -> FloatArray:
    """The reward of each task, which is 1 where only a presence is given."""
    if reward is None:
        if presence is None:
            raise InputError("'reward' is missing. Give each task a reward, a presence or both.")
        reward = np.ones_like(as_numbers("presence", presence, (None,), "one number per task"))
    return as_numbers("reward", reward, (None,), "one number per task")


def _as_indices(numbers: FloatArray, names: Names) -> IntArray:
    wrong = numbers[(numbers < 0) | (numbers >= names.count) | (numbers != np.floor(numbers))]
    if len(wrong):
        names.index(float(wrong[0]))  # refuses it in its own words
    return numbers.astype(np.int64)
