"""Where a live fleet works: how far apart things are, and what its plans are judged by."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lightning_magnet.core.arrays import FloatArray, as_numbers, require_range
from lightning_magnet.core.errors import InputError
from lightning_magnet.scheduling import fields
from lightning_magnet.scheduling.arguments import Weights, count_robots
from lightning_magnet.scheduling.lanes import LaneEntries, Lanes
from lightning_magnet.scheduling.online.records import Robot, Task
from lightning_magnet.scheduling.subset import Parts


class Spot(NamedTuple):
    """Where a task or a robot is. A leg from or to one that is not known takes no time."""

    point: Sequence[float] | None
    node: int | str | None
    place: str | None = None

    @classmethod
    def of(cls, thing: Task | Robot) -> "Spot":
        return cls(thing.location, thing.node, thing.place) if isinstance(thing, Task) else cls(thing.home, thing.node)

    @property
    def on_lanes(self) -> str | None:
        """The end of a lane at which it is: its node, or else its place."""
        return self.place if self.node is None else str(self.node)


def ways_of(distance: ArrayLike | None, lanes: "LaneEntries | None") -> FloatArray | Lanes | None:
    """A fleet's matrix or its lanes, checked."""
    if lanes is not None and distance is not None:
        raise InputError("both distance and lanes are given. Keep one.")
    if lanes is not None:
        return lanes if isinstance(lanes, Lanes) else Lanes(lanes)
    if distance is None:
        return None
    size = count_robots(distance)
    matrix = as_numbers("distance", distance, (size, size), "a square over the nodes")
    require_range(matrix, lambda origin, target: f"the distance from node {origin} to node {target}")
    return matrix


@dataclass(frozen=True, kw_only=True)
class Site:
    distance: FloatArray | Lanes | None  # (nodes, nodes), or lanes, or None for straight lines
    return_home: bool
    objective: Weights
    time_unit: str | None
    time_origin: str | None

    def settings_for(self, tasks: Iterable[Task]) -> Parts:
        """Lateness that no task can incur gets no weight, which would keep out the methods that lack that term."""
        weights = self.objective
        if all(task.soft_deadline is None for task in tasks) and (weights.makespan or weights.travel):
            weights = weights._replace(lateness=0.0)
        return vars(self) | {"objective": weights}

    def leg(self, robot: Robot, origin: Spot, target: Spot) -> float:
        """How long the robot takes."""
        if robot.speed is None:
            return 0.0
        if self.distance is None:
            return math.dist(origin.point, target.point) / robot.speed if origin.point and target.point else 0.0
        if isinstance(self.distance, Lanes):
            return float(self.distances([origin], [target])[0, 0]) / robot.speed
        if origin.node is None or target.node is None or origin.node == target.node:
            return 0.0
        return float(self.distance[int(origin.node), int(target.node)]) / robot.speed

    def way_home(self, robot: Robot, origin: Spot) -> float:
        return self.leg(robot, origin, Spot.of(robot)) if self.return_home else 0.0

    def distances(self, origins: Sequence[Spot], targets: Sequence[Spot]) -> FloatArray:
        """(origins, targets)"""
        if self.distance is None:
            points = fields.arguments_of({"location": [spot.point for spot in (*origins, *targets)]})["location"]
            return np.nan_to_num(np.linalg.norm(points[: len(origins), None] - points[len(origins) :], axis=2))
        if isinstance(self.distance, Lanes):
            lengths = self.distance.between([spot.on_lanes for spot in origins], [spot.on_lanes for spot in targets])
            # Only a task that ended before the whole fleet was replaced can be out of reach.
            return np.nan_to_num(lengths, copy=False, posinf=0.0)
        rows, columns = (np.array([-1 if s.node is None else s.node for s in spots]) for spots in (origins, targets))
        moves = (rows[:, None] != columns) & (rows[:, None] >= 0) & (columns >= 0)
        return np.where(moves, self.distance[np.ix_(rows, columns)], 0.0)
