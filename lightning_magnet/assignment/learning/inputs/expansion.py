"""MAGNET's expansion: an agent becomes one copy per attempt that it could make, and each copy picks one task."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Expansion:
    problem: AssignmentProblem
    agent: IntArray  # (copies,) whose copy each is
    expanded: bool  # if not, each agent has one row, which may pick many tasks

    @classmethod
    def of(cls, problem: AssignmentProblem, enabled: bool = True) -> "Expansion":
        # Where every attempt succeeds, none is worth repeating.
        expanded = enabled and bool((problem.pairs.probability < 1).any())
        agents, tasks = problem.shape
        copies = problem.most_attempts.astype(np.int64) if expanded else np.ones(agents, np.int64)
        limits.require_at_most(copies.sum() * tasks, limits.EXPANDED_PAIRS, "pairs of an agent copy and a task")
        return cls(problem, np.repeat(np.arange(agents), copies), expanded)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.agent), self.problem.shape[1]

    @cached_property
    def rows(self) -> NDArray[np.float32]:
        """(2, copies, tasks): each copy's probabilities and costs."""
        return np.array([self.problem.probability, self.problem.cost], np.float32)[:, self.agent]

    @cached_property
    def capacity(self) -> FloatArray:
        """(copies,)"""
        return self.problem.capacity[self.agent]

    def labels(self, plan: Assignment) -> FloatArray:
        """(copies, tasks): each attempt of the plan goes to one copy of its agent."""
        labels = np.zeros(self.shape)
        if not self.expanded:
            labels[plan.agent, plan.task] = 1
            return labels
        copies = np.bincount(self.agent, minlength=self.problem.shape[0])
        counts = np.minimum(plan.attempts, copies[plan.agent])
        agent, task = np.repeat(plan.agent, counts), np.repeat(plan.task, counts)
        nth = np.arange(len(agent)) - np.searchsorted(agent, agent)
        placed = nth < copies[agent]
        labels[(np.searchsorted(self.agent, agent) + nth)[placed], task[placed]] = 1
        return labels
