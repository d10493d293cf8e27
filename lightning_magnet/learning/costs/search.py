"""What the cost model needs of a family: a problem that is prepared once, and then planned at any costs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.costs import Choices, CostTables
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.problem import PlanT, ProblemT

NamedColumns = dict[str, FloatArray]


@dataclass(frozen=True)
class GivenFeatures:
    """A problem's own `task_features`, or those of its robots or agents."""

    rows: FloatArray  # (owners, features)
    names: tuple[str, ...] | None

    @classmethod
    def of(cls, rows: FloatArray | None, names: tuple[str, ...] | None, count: int) -> "GivenFeatures":
        return cls(np.zeros((count, 0)) if rows is None else rows, names)


@dataclass(kw_only=True)
class ProblemColumns:
    """A problem as `lm.CostNetwork` sees it. Add columns to its tables under any names, in any units.

    Attributes:
        tasks: Columns of shape (tasks,). A number that is not finite is not known.
        robots: Columns of shape (robots,).
        pairs: Columns of shape (tasks, robots).
        legs: Square columns over the tasks and then the homes. There are none if the robots make no legs.
        task_keys: What tells the same task in another problem, for the counts of past choices.
        robot_keys: Likewise.
        distance: Square like the legs, or None.
        pace: For each robot, the time that a unit of distance takes.
        duration: Tasks by robots.
        release: For each task, its earliest start.
        available: For each robot, likewise.
        load: Tasks by robots, the share of the robot's capacity that the task takes.
    """

    tasks: NamedColumns
    robots: NamedColumns
    pairs: NamedColumns
    legs: NamedColumns
    task_keys: list[str]
    robot_keys: list[str]
    distance: FloatArray | None
    pace: FloatArray
    duration: FloatArray
    release: FloatArray
    available: FloatArray
    load: FloatArray


class CostSearch(ABC, Generic[ProblemT, PlanT]):
    """One problem, with the plan that was shown for it if it is learned from."""

    task_features: GivenFeatures
    robot_features: GivenFeatures
    able: BoolArray  # (tasks, robots)
    optional: BoolArray  # (tasks,)
    team_size: IntArray  # (tasks,)
    load: FloatArray  # (tasks, robots) the share of the robot's capacity that the task takes
    has_legs: bool
    returns_home = False
    may_repeat = False  # whether a task may be done any number of times

    def __init__(self, problem: ProblemT, plan: PlanT | None = None, digest: str = "") -> None:
        self.problem, self.plan, self.digest = problem, plan, digest
        self.kept: dict[str, object] = {}  # what a scorer has worked out, and will need again in the next epoch

    @cached_property
    def shown(self) -> Choices:
        assert self.plan is not None
        return self.choices(self.plan)

    @cached_property
    def has_room(self) -> BoolArray:
        """(tasks, robots) whether the task is the robot's in the shown plan, or would fit beside those that are."""
        used = (self.shown.pairs * self.load).sum(0)
        return (self.shown.pairs > 0) | (used + self.load <= 1 + 1e-9)

    @abstractmethod
    def choices(self, plan: PlanT) -> Choices:
        """Of any plan, even one that breaks rules."""

    @abstractmethod
    def solve(self, tables: CostTables, iterations: int, seed: int, deadline: Deadline) -> PlanT | None:
        """A feasible plan that is cheap at these costs, after so many iterations for each task or at the deadline."""

    @abstractmethod
    def rival(self, tables: CostTables, iterations: int, seed: int, from_shown: bool) -> Choices | None:
        """What such a plan uses. The search may start from the shown plan, as far as that is feasible."""

    @abstractmethod
    def describe(self) -> ProblemColumns: ...


def usual_objective(searches: Sequence[CostSearch]) -> float:
    """A task's mean share of the objective in the shown plans."""
    return float(np.mean([abs(each.shown.objective) / max(1, len(each.able)) for each in searches])) or 1.0


def excess(table: FloatArray, among: BoolArray, axis: int) -> FloatArray:
    """How far each entry is over the least of those that count, along an axis."""
    least = table.min(axis, initial=np.inf, where=among, keepdims=True)
    return np.where(among, table - np.where(least < np.inf, least, 0.0), 0.0)
