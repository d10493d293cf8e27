"""Where the robots were when a schedule was re-planned. The new plan carries this."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from lightning_magnet.core import clock
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.scheduling.problem import SchedulingProblem


class Doing(StrEnum):
    TRIP = "trip"  # it goes towards a place, and waits there if it arrives
    PAUSE = "pause"  # it has nowhere to go
    LOST = "lost"
    ASTRAY = "astray"  # it went towards a task that has been deleted


class Stretch(NamedTuple):
    """A part of a robot's time between two tasks or stops. Places are numbered: the tasks, the homes, the chargers."""

    doing: Doing
    since: float
    until: float
    origin: int  # the place of its last task or stop, or its home before the first
    target: int  # of a trip, and otherwise the origin
    began: float | None = None  # when it started the task at the target, which a loss then broke off


class Waypoint(NamedTuple):
    """Where a robot is once it has travelled for `owed` longer: to end a leg of a matrix, or to come back."""

    place: int  # if distances are a matrix
    point: FloatArray  # (3,) if legs are straight lines. NaN for a robot that has no home and has not begun
    owed: float = 0.0

    def time_to(self, problem: SchedulingProblem, robot: int, target: int) -> float:
        """From there on."""
        if problem.distance is not None or problem.speed is None:
            return float(problem.travel_time(robot, self.place, target))
        leg = float(np.linalg.norm(problem.points[target] - self.point))
        return 0.0 if np.isnan(leg) else leg / float(problem.speed[robot])


def positions(problem: SchedulingProblem, robot: int, origin: int, stretches: Sequence[Stretch]) -> list[Waypoint]:
    """At `origin`, and after each stretch. A robot that went astray needs as long to come back as it has been gone."""
    nowhere = not problem.is_placed[origin]
    found = [Waypoint(origin, np.full(3, np.nan) if nowhere else problem.points[origin])]
    for stretch in stretches:
        here = found[-1]
        spare = stretch.until - stretch.since - here.owed
        if stretch.doing is Doing.ASTRAY:
            here = found[0]._replace(owed=stretch.until - stretches[0].since)
        elif nowhere and here.place == origin:
            here = here if stretch.began is None else Waypoint(stretch.target, problem.points[stretch.target])
        elif stretch.doing is Doing.TRIP and spare > 0:
            leg = here.time_to(problem, robot, stretch.target)
            share = spare / leg if leg > spare else 1.0
            point = (1 - share) * here.point + share * problem.points[stretch.target]
            here = Waypoint(stretch.target, point, 0.0 if problem.distance is None else max(0.0, leg - spare))
        elif stretch.doing is not Doing.LOST:
            here = here._replace(owed=max(0.0, -spare))
        found.append(here)
    return found


class RobotLegs(NamedTuple):
    """Where each robot's stretches since its last task or stop have left it."""

    free: FloatArray  # (robots,) when it can begin something new
    origin: IntArray  # (robots,) the place of that, or its home
    gone_for: FloatArray  # (robots,) the time since it was free to leave there
    points: FloatArray  # (robots, 3) where it is when it is free, if legs are straight lines
    place: IntArray  # (robots,) in a matrix, the end of the leg that it is on
    to_go: FloatArray  # (robots,) the time that it needs for the rest of that leg

    def distances(self, problem: SchedulingProblem) -> FloatArray:
        """(robots, places) from where each robot is. In a matrix there is no turning back in the middle of a leg."""
        if problem.distance is None:
            return _straight_lines(self.points, problem.points)
        places = np.arange(len(problem.points))
        from_origin, onward = (distances_between(problem, ends, places) for ends in (self.origin, self.place))
        speed = 0.0 if problem.speed is None else problem.speed
        return np.maximum((self.to_go * speed)[:, None] + onward, from_origin - (self.gone_for * speed)[:, None])


class Turn(NamedTuple):
    """How things stood when a schedule was re-planned, which its entries do not show."""

    now: float
    robots: RobotLegs
    detours: Sequence[Sequence[Stretch]]  # by robot and in order, those of earlier re-plans too
    lost: FloatArray  # (robots,) from when it is known to do nothing; infinite unless it is lost
    cancelled: BoolArray  # (tasks,)
    undelivered: Mapping[int, int]  # from each task that is not done although its load is on board, to that robot

    def times_to_places(self, problem: SchedulingProblem) -> FloatArray:
        """(robots, places) how long each needs, once it is free."""
        if problem.speed is None:
            return np.zeros((problem.shape[1], len(problem.points)))
        return self.robots.distances(problem) / problem.speed[:, None]


def distances_between(problem: SchedulingProblem, origins: IntArray, targets: IntArray) -> FloatArray:
    """(origins, targets) among the places, with 0 to and from a home that is not given."""
    if problem.place_distance is None:
        return _straight_lines(problem.points[origins], problem.points[targets])
    given = len(problem.place_distance)
    between = problem.place_distance.take(origins, 0, mode="clip").take(targets, 1, mode="clip")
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
