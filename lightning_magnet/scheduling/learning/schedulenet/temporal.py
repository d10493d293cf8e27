"""A simple temporal network that is updated as each task is placed."""

import numpy as np
from scipy.sparse.csgraph import NegativeCycleError, csgraph_from_dense, floyd_warshall

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.scheduling.problem import SchedulingProblem


class TemporalNetwork:
    """`distance[a, b]` is the most that event b can come after event a.

    The events are each task's start, each task's finish, and time zero. Shortest paths are computed once;
    every later constraint is folded in with one pass over the matrix.
    """

    def __init__(self, problem: SchedulingProblem) -> None:
        self.problem = problem
        self.tasks = problem.shape[0]
        self.zero = 2 * self.tasks
        self.robot = np.full(self.tasks, -1)
        self.last_task = np.full(problem.shape[1], -1)
        # A little of the checker's slack keeps rounding from passing for a negative cycle.
        self.slack = problem.tolerance / 4
        self.consistent = bool((problem.duration < np.inf).any(1).all())
        self.distance = self.constraints()
        try:
            self.distance = floyd_warshall(csgraph_from_dense(self.distance, null_value=np.inf))
        except NegativeCycleError:
            self.consistent = False

    def constraints(self) -> FloatArray:
        """The problem's own limits on the time between events, before any task is placed."""
        problem = self.problem
        start = np.arange(self.tasks)
        finish = self.tasks + start
        able = problem.duration < np.inf
        longest = np.where(able, problem.duration, 0).max(1, initial=0)
        limit = np.full((self.zero + 1, self.zero + 1), np.inf)
        limit[start, finish] = longest + self.slack
        limit[finish, start] = -np.minimum(longest, problem.duration.min(1, initial=np.inf))
        limit[start, self.zero] = -problem.release
        limit[self.zero, finish] = np.minimum(problem.deadline + self.slack, 2 * (problem.horizon + self.slack))
        for task, after, delay in problem.waits:
            limit[task, self.tasks + after] = min(limit[task, self.tasks + after], -delay)
        return limit

    @property
    def earliest_start(self) -> FloatArray:
        return 0.0 - self.distance[: self.tasks, self.zero]

    @property
    def latest_start(self) -> FloatArray:
        return self.distance[self.zero, : self.tasks]

    @property
    def latest_finish(self) -> FloatArray:
        return self.distance[self.zero, self.tasks : self.zero]

    def require(self, later: IntArray | list[int], earlier: int, gap: float) -> None:
        """Make each of the events `later` come at least `gap` after the event `earlier`."""
        if len(later):
            into = self.distance[:, later].min(1) - gap
            self.consistent &= bool(into[earlier] >= -self.slack / 100)
            np.minimum(self.distance, into[:, None] + self.distance[earlier], out=self.distance)

    def place(self, task: int, robot: int, not_before: float = 0.0) -> None:
        """Append a task to a robot. Unplaced tasks start no earlier, and nearby ones after it ends."""
        finish = self.tasks + task
        duration = self.problem.duration[task, robot]
        self.require([finish], task, duration)
        self.require([task], finish, -duration - self.slack)
        self.require([task], self.zero, max(not_before, self.problem.available[robot]))
        if self.last_task[robot] >= 0:
            self.require([task], self.tasks + self.last_task[robot], 0)
        self.robot[task] = robot
        self.last_task[robot] = task
        unplaced = np.flatnonzero(self.robot < 0)
        self.require(unplaced, task, 0)
        self.require(unplaced[self.problem.near(task, unplaced)], finish, 0)
