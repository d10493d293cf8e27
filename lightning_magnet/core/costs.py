"""Costs that are laid over a problem, and what a plan uses of them. Both families' searches plan by these."""

from typing import NamedTuple

from lightning_magnet.core.arrays import FloatArray, IntArray


class CostTables(NamedTuple):
    """A plan costs its pairs and its legs, less its tasks' prizes, plus `objective` times its own objective.

    The tables may hold any finite numbers. An assignment's agents count as robots, and its reward as a negative cost.
    """

    prizes: FloatArray | None = None  # (tasks,)
    pairs: FloatArray | None = None  # (tasks, robots)
    legs: FloatArray | None = None  # (tasks + robots, tasks + robots) over the tasks and then the homes
    objective: float = 1.0  # not negative


class Choices(NamedTuple):
    """What a plan uses."""

    pairs: FloatArray  # (tasks, robots) how often the robot does the task
    origin: IntArray  # (legs,) a task, or a robot's home, which is numbered after the tasks
    target: IntArray  # (legs,)
    objective: float  # the problem's own, as a cost

    def cost(self, tables: CostTables) -> float:
        total = tables.objective * self.objective
        if tables.prizes is not None:
            total -= tables.prizes[self.pairs.any(1)].sum()
        if tables.pairs is not None:
            total += (tables.pairs * self.pairs).sum()
        if tables.legs is not None:
            total += tables.legs[self.origin, self.target].sum()
        return float(total)
