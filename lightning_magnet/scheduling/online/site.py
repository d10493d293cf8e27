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
from lightning_magnet.scheduling.lanes import LaneEntries, Lanes, no_way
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

    def require_on_the_map(self, what: str, spot: Spot, others: Iterable[Spot]) -> None:
        """Refuse a spot that cannot be set beside the others."""
        others = list(others)
        if isinstance(self.distance, Lanes):
            _require_on_lanes(self.distance, what, spot, others)
        elif spot.node is not None:
            self._require_in_matrix(what, spot.node)
        known = next((other.point for other in others if other.point), None)
        if spot.point and known and len(spot.point) != len(known):
            raise InputError(f"{what} has {len(spot.point)} coordinates, but others have {len(known)}. Give all alike.")

    def _require_in_matrix(self, what: str, node: int | str) -> None:
        if not isinstance(self.distance, np.ndarray):
            raise InputError(f"{what} has a node, but the fleet has no distance matrix or lanes. Give it one of them.")
        if isinstance(node, str) or node >= len(self.distance):
            raise InputError(f"{what} is at node {node!r}, but there are {len(self.distance)}, numbered from 0.")

    def require_reachable(self, task: Task, robot: Robot) -> None:
        """Every leg that the robot might make to the task must have a length."""
        if isinstance(self.distance, Lanes) and Spot.of(task).on_lanes is None:
            raise InputError(f"the fleet has lanes, but task {task.name!r} has no node or place. Give it one.")
        if isinstance(self.distance, np.ndarray) and task.node is None:
            raise InputError(f"the fleet has a distance matrix, but task {task.name!r} has no node. Give it one.")
        if self.distance is None and robot.speed is not None and task.location is None:
            raise InputError(f"robots have speeds, but task {task.name!r} has no location. Give it one.")


def _require_on_lanes(lanes: Lanes, what: str, spot: Spot, others: Sequence[Spot]) -> None:
    """Any task may follow any other, so paths must lead both ways. The others are joined already, so one will do."""
    if (node := spot.on_lanes) is None:
        if spot.point is not None:
            raise InputError(f"the fleet has lanes, but {what} has coordinates and no node. Give it one.")
        return
    lanes.require_node(what, node)
    other = next((each.on_lanes for each in others if each.on_lanes), node)
    if lanes.distance(other, node) == math.inf:
        raise InputError(no_way(repr(other), f"{node!r} ({what})"))
    if lanes.distance(node, other) == math.inf:
        raise InputError(no_way(f"{node!r} ({what})", repr(other)))
