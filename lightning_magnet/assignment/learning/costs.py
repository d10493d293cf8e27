"""The cost model for assignment."""

from functools import cached_property

import numpy as np

from lightning_magnet.assignment.plan import Assignment, check, effect_of
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.at_costs import CostedPairs, anneal_attempts
from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.costs import Choices, CostTables
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.learning.costs.decoder import CostDecoder
from lightning_magnet.learning.costs.loss import FenchelYoung
from lightning_magnet.learning.costs.search import CostSearch, GivenFeatures, ProblemColumns, excess

_ITERATIONS_IN_ONE = 10  # these take a tenth as long as a schedule's


class AttemptSearch(CostSearch[AssignmentProblem, Assignment]):
    may_repeat = True

    def __init__(self, problem: AssignmentProblem, plan: Assignment | None = None, digest: str = "") -> None:
        super().__init__(problem, plan, digest)
        agents, tasks = problem.shape
        self.task_features = GivenFeatures.of(problem.task_features, problem.task_feature_names, tasks)
        self.robot_features = GivenFeatures.of(problem.agent_features, problem.agent_feature_names, agents)
        self._pairs = CostedPairs.of(problem)
        self.able = problem.probability.T > 0
        self.optional = np.ones(tasks, bool)
        self.team_size = np.ones(tasks, np.int64)
        self.load = np.minimum(self.able * problem.cost.T / np.maximum(problem.capacity, 1e-9), 2.0)
        self.has_legs = False

    def choices(self, plan: Assignment) -> Choices:
        pairs = np.zeros(self.able.shape)
        pairs[plan.task, plan.agent] = plan.attempts
        no_legs = np.zeros(0, np.int64)
        return Choices(pairs, no_legs, no_legs, -float(self.problem.worth @ effect_of(self.problem, plan).success))

    @cached_property
    def _start(self) -> IntArray | None:
        if self.plan is None or not check(self.problem, self.plan).feasible:
            return None
        return self.shown.pairs[self._pairs.task, self._pairs.agent].astype(np.int64)

    def solve(self, tables: CostTables, iterations: int, seed: int, deadline: Deadline) -> Assignment:
        return anneal_attempts(self._pairs.at(tables), None, _ITERATIONS_IN_ONE * iterations, seed, deadline)

    def rival(self, tables: CostTables, iterations: int, seed: int, from_shown: bool) -> Choices:
        start = self._start if from_shown else None
        pairs = self._pairs.at(tables)
        return self.choices(anneal_attempts(pairs, start, _ITERATIONS_IN_ONE * iterations, seed, Deadline()))

    def describe(self) -> ProblemColumns:
        problem, able = self.problem, self.able
        agents, tasks = problem.shape
        probability, cost = problem.probability.T, np.where(able, problem.cost.T, 0.0)
        return ProblemColumns(
            tasks={"worth": problem.worth, "best probability": probability.max(1, initial=0.0)},
            robots={"capacity": problem.capacity},
            pairs={
                "probability": probability,
                "probability under the best": excess(-probability, able, 1),
                "expected reward": probability * problem.worth[:, None],
                "cost": cost,
                "cost over the least": excess(cost, able, 1),
                "share of the capacity": self.load,
            },
            legs={},
            task_keys=problem.task_names.labels(),
            robot_keys=problem.agent_names.labels(),
            distance=None,
            pace=np.zeros(agents),
            duration=cost,
            release=np.zeros(tasks),
            available=np.zeros(agents),
            load=self.load,
        )


class AttemptCostDecoder(CostDecoder[AssignmentProblem, Assignment]):
    """A class of its own, by which a loss is known to be this family's."""


class AttemptFenchelYoung(FenchelYoung[AssignmentProblem, Assignment]):
    decoder = AttemptCostDecoder(AttemptSearch)
