"""Where the robots were when a schedule was re-planned. The new plan carries this."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lightning_magnet.core import clock
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.scheduling.problem import SchedulingProblem


class RobotLegs(NamedTuple):
    """Each robot sets out for its next task as soon as it is free, and for home after its last."""

    free: FloatArray  # (robots,) when it can begin something new
    origin: IntArray  # (robots,) the place that it was last at
    target: IntArray  # (robots,) the place that it is on its way to, which may be the same
    set_out: FloatArray  # (robots,) when it was free to leave `origin`
    gone_for: FloatArray  # (robots,) the time since then

    def distances(self, problem: SchedulingProblem) -> FloatArray:
        """(robots, places) from where each robot is. In a matrix there is no turning back in the middle of a leg."""
        if problem.distance is None:
            return _straight_lines(self.points(problem), problem.points)
        places = np.arange(sum(problem.shape))
        from_origin, from_target = (distances_between(problem, ends, places) for ends in (self.origin, self.target))
        leg = from_origin[np.arange(len(self.target)), self.target]
        covered = self._covered(problem)
        return np.maximum(np.maximum(0.0, leg - covered)[:, None] + from_target, from_origin - covered[:, None])

    def points(self, problem: SchedulingProblem) -> FloatArray:
        """(robots, 3) where each is, if legs are straight lines. NaN for one that has no home and has not begun."""
        origin, target = problem.points[self.origin], problem.points[self.target]
        leg = np.linalg.norm(target - origin, axis=1)
        covered = self._covered(problem)
        share = np.divide(covered, leg, out=np.ones(len(leg)), where=leg > covered)[:, None]
        return np.where(np.isnan(leg)[:, None], np.nan, (1 - share) * origin + share * target)

    def _covered(self, problem: SchedulingProblem) -> FloatArray:
        return self.gone_for * (0.0 if problem.speed is None else problem.speed)


class Turn(NamedTuple):
    """How things stood when a schedule was re-planned, which its entries do not show."""

    now: float
    robots: RobotLegs
    interrupted: Mapping[int, tuple[int, float]]  # by robot, a task that a loss broke off, and its start
    lost: FloatArray  # (robots,) from when it is known to do nothing; infinite unless it is lost
    back: BoolArray  # (robots,) lost until now
    astray: BoolArray  # (robots,) on its way to a task that has been deleted
    cancelled: BoolArray  # (tasks,)

    def times_to_places(self, problem: SchedulingProblem) -> FloatArray:
        """(robots, places) how long each needs, once it is free."""
        if problem.speed is None:
            return np.zeros((problem.shape[1], sum(problem.shape)))
        return self.robots.distances(problem) / problem.speed[:, None]


def distances_between(problem: SchedulingProblem, origins: IntArray, targets: IntArray) -> FloatArray:
    """(origins, targets) among the places, with 0 to and from a home that is not given."""
    if problem.distance is None:
        return _straight_lines(problem.points[origins], problem.points[targets])
    given = len(problem.distance)
    between = problem.distance.take(origins, 0, mode="clip").take(targets, 1, mode="clip")
    between[origins >= given] = 0
    between[:, targets >= given] = 0
    between[origins[:, None] == targets] = 0
    return between


def _straight_lines(origins: FloatArray, targets: FloatArray) -> FloatArray:
    with clock.loading():
        from scipy.spatial.distance import cdist
    between: FloatArray = cdist(origins, targets)
    between[np.isnan(origins[:, 0])] = 0
    between[:, np.isnan(targets[:, 0])] = 0
    return between
