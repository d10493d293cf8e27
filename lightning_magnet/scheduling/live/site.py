"""Where a live fleet works: how far apart things are, and what its plans are judged by."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.scheduling.arguments import Weights
from lightning_magnet.scheduling.live.records import Robot, Task


class Spot(NamedTuple):
    """Where a task or a robot is. A leg from or to one that is not known takes no time."""

    point: Sequence[float] | None
    node: int | None

    @classmethod
    def of(cls, thing: Task | Robot) -> "Spot":
        return cls(thing.location if isinstance(thing, Task) else thing.home, thing.node)


def points_of(spots: Sequence[Spot]) -> FloatArray:
    """(spots, 2 or 3) NaN where there is none."""
    nowhere = [math.nan] * max((len(spot.point) for spot in spots if spot.point), default=2)
    return np.array([spot.point or nowhere for spot in spots], np.float64).reshape(len(spots), len(nowhere))


@dataclass(frozen=True, kw_only=True)
class Site:
    distance: FloatArray | None  # (nodes, nodes) or None for straight lines
    return_home: bool
    objective: Weights
    time_unit: str | None
    time_origin: str | None

    def leg(self, robot: Robot, origin: Spot, target: Spot) -> float:
        """How long the robot takes."""
        if robot.speed is None:
            return 0.0
        if self.distance is None:
            return math.dist(origin.point, target.point) / robot.speed if origin.point and target.point else 0.0
        if origin.node is None or target.node is None or origin.node == target.node:
            return 0.0
        return float(self.distance[origin.node, target.node]) / robot.speed

    def way_home(self, robot: Robot, origin: Spot) -> float:
        return self.leg(robot, origin, Spot.of(robot)) if self.return_home else 0.0

    def distances(self, origins: Sequence[Spot], targets: Sequence[Spot]) -> FloatArray:
        """(origins, targets)"""
        if self.distance is None:
            points = points_of([*origins, *targets])
            return np.nan_to_num(np.linalg.norm(points[: len(origins), None] - points[len(origins) :], axis=2))
        rows, columns = (np.array([-1 if s.node is None else s.node for s in spots]) for spots in (origins, targets))
        moves = (rows[:, None] != columns) & (rows[:, None] >= 0) & (columns >= 0)
        return np.where(moves, self.distance[np.ix_(rows, columns)], 0.0)

    def require_on_the_map(self, what: str, spot: Spot, others: Iterable[Spot]) -> None:
        """Refuse a spot that cannot be set beside the others."""
        if spot.node is not None and self.distance is None:
            raise InputError(f"{what} has a node, but the fleet has no distance matrix. Give it one, or use locations.")
        if spot.node is not None and self.distance is not None and spot.node >= len(self.distance):
            raise InputError(f"{what} is at node {spot.node}, but there are {len(self.distance)}, numbered from 0.")
        known = next((other.point for other in others if other.point), None)
        if spot.point and known and len(spot.point) != len(known):
            raise InputError(f"{what} has {len(spot.point)} coordinates, but others have {len(known)}. Give all alike.")

    def require_reachable(self, task: Task, robot: Robot) -> None:
        """Every leg that the robot might make to the task must have a length."""
        if self.distance is not None and task.node is None:
            raise InputError(f"the fleet has a distance matrix, but task {task.name!r} has no node. Give it one.")
        if self.distance is None and robot.speed is not None and task.location is None:
            raise InputError(f"robots have speeds, but task {task.name!r} has no location. Give it one.")
