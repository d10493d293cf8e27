"""Where a live fleet works: how far apart things are, where robots charge, and what its plans are judged by."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lightning_magnet.core.arrays import BoolArray, FloatArray, as_numbers, require_range
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.scheduling import arguments, equipment
from lightning_magnet.scheduling.arguments import Entries, Weights, count_robots
from lightning_magnet.scheduling.lanes import LaneEntries, Lanes
from lightning_magnet.scheduling.online.records import Robot, Task, checked_node
from lightning_magnet.scheduling.subset import Parts


class Spot(NamedTuple):
    """Where a task or a robot is. A leg from or to one that is not known takes no time."""

    point: tuple[float, ...] | None
    node: int | str | None
    place: str | None = None

    @classmethod
    def of(cls, thing: Task | Robot) -> "Spot":
        point, place = (thing.location, thing.place) if isinstance(thing, Task) else (thing.home, None)
        return cls(None if point is None else tuple(point), thing.node, place)

    @property
    def on_lanes(self) -> str | None:
        """The end of a lane at which it is: its node, or else its place."""
        return self.place if self.node is None else str(self.node)


class Dock(NamedTuple):
    """A charger of a live fleet."""

    name: str
    spot: Spot
    slots: int | None


@dataclass(frozen=True, kw_only=True)
class Site:
    ways: FloatArray | Lanes | None  # (nodes, nodes), or lanes, or None for straight lines
    closed: tuple[tuple[str, str], ...] = ()  # the ends of the lanes that cannot be used now
    docks: tuple[Dock, ...] = ()
    closed_docks: tuple[str, ...] = ()  # their names
    return_home: bool = False
    share_locations: bool = False
    objective: Weights = arguments.MAKESPAN_ALONE
    time_unit: str | None = None
    time_origin: str | None = None

    @classmethod
    def checked(
        cls,
        *,
        objective: Mapping[str, float] | Weights | None,
        distance: ArrayLike | None,
        lanes: "LaneEntries | None",
        chargers: Entries,
        return_home: bool,
        share_locations: bool,
        time_unit: str | None,
        time_origin: str | None,
    ) -> "Site":
        """From the arguments of `Fleet`."""
        ways = _ways(distance, lanes)
        return cls(
            ways=ways,
            docks=_docks(chargers, isinstance(ways, Lanes)),
            return_home=arguments.switch("return_home", return_home),
            share_locations=arguments.switch("share_locations", share_locations),
            objective=_weights(objective),
            time_unit=arguments.time_unit(time_unit),
            time_origin=arguments.time_origin(time_origin),
        )

    def as_arguments(self) -> dict[str, Any]:
        """What `checked` takes, as JSON holds it."""
        ways = self.ways
        chargers = [
            {"name": name, "location": spot.point, "node": spot.node, "slots": slots}
            for name, spot, slots in self.docks
        ]
        return {
            "objective": self.objective.stated(),
            "distance": ways.tolist() if isinstance(ways, np.ndarray) else None,
            "lanes": ways.to_rows() if isinstance(ways, Lanes) else None,
            "nodes": [node._asdict() for node in ways.nodes] if isinstance(ways, Lanes) else None,
            "chargers": chargers,
            "return_home": self.return_home,
            "share_locations": self.share_locations,
            "time_unit": self.time_unit,
            "time_origin": self.time_origin,
        }

    @cached_property
    def lanes(self) -> Lanes | None:
        """Those that are open."""
        if not isinstance(self.ways, Lanes):
            return None
        return self.ways.without(self.closed) if self.closed else self.ways

    @cached_property
    def when_open(self) -> "Site":
        """With nothing closed."""
        return replace(self, closed=(), closed_docks=())

    @property
    def open_docks(self) -> list[Dock]:
        return [dock for dock in self.docks if dock.name not in self.closed_docks]

    def settings_for(self, has_soft_deadlines: bool) -> Parts:
        """Lateness that no task can incur gets no weight, which would keep out the methods that lack that term."""
        weights = self.objective
        if not has_soft_deadlines and (weights.makespan or weights.travel):
            weights = weights._replace(lateness=0.0)
        return {
            "objective": weights,
            "return_home": self.return_home,
            "share_locations": self.share_locations,
            "time_unit": self.time_unit,
            "time_origin": self.time_origin,
        }

    def distance(self, origin: Spot, target: Spot) -> float:
        """0 where closed lanes leave no way, which `joined` tells."""
        if self.ways is None:
            return math.dist(origin.point, target.point) if origin.point and target.point else 0.0
        if isinstance(self.ways, np.ndarray):
            if origin.node is None or target.node is None or origin.node == target.node:
                return 0.0
            return float(self.ways[int(origin.node), int(target.node)])
        assert self.lanes is not None
        if origin.on_lanes is None or target.on_lanes is None:
            return 0.0
        length = self.lanes.distance(origin.on_lanes, target.on_lanes)
        return length if length < math.inf else 0.0

    def leg(self, robot: Robot, origin: Spot, target: Spot) -> float:
        """How long the robot takes at its stated speed."""
        return 0.0 if robot.speed is None else self.distance(origin, target) / robot.speed

    def distances(self, origins: Sequence[Spot], targets: Sequence[Spot]) -> FloatArray:
        """(origins, targets)"""
        if self.ways is None:
            points = _points([*origins, *targets])
            squares = sum((axis[: len(origins), None] - axis[len(origins) :]) ** 2 for axis in points.T)
            lengths = np.sqrt(squares)
            return np.where(np.isnan(lengths), 0.0, lengths)
        if isinstance(self.ways, np.ndarray):
            rows, columns = (
                np.array([-1 if spot.node is None else spot.node for spot in spots], np.int64)
                for spots in (origins, targets)
            )
            moves = (rows[:, None] != columns) & (rows[:, None] >= 0) & (columns >= 0)
            return np.where(moves, self.ways[np.ix_(rows, columns)], 0.0)
        assert self.lanes is not None
        lengths = self.lanes.between([spot.on_lanes for spot in origins], [spot.on_lanes for spot in targets])
        return np.where(lengths < np.inf, lengths, 0.0)

    def joined(self, origins: Sequence[Spot], targets: Sequence[Spot]) -> BoolArray:
        """(origins, targets) whether the open lanes lead there and back."""
        if self.lanes is None or not self.closed:
            return np.ones((len(origins), len(targets)), bool)
        rows, columns = (
            np.array([self.lanes.regions.get(spot.on_lanes or "", -1) for spot in spots], np.int64)
            for spots in (origins, targets)
        )
        return np.asarray((rows[:, None] == columns) | (rows[:, None] < 0) | (columns < 0))

    def path(self, origin: Spot, target: Spot) -> tuple[str, ...]:
        """The nodes that a robot passes, on lanes."""
        first, last = origin.on_lanes, target.on_lanes
        if self.lanes is None or last is None:
            return ()
        return tuple(self.lanes.path(first, last)) if first not in (None, last) else (last,)

    def along(self, origin: Spot, target: Spot, covered: float) -> tuple[Spot, float]:
        """The first spot at which a robot that has covered so much of a leg can turn, and the distance to there."""
        length = self.distance(origin, target)
        if covered <= 0:
            return origin, 0.0
        if covered < length and self.ways is None and origin.point and target.point:
            point = tuple(start + (end - start) * covered / length for start, end in zip(origin.point, target.point))
            return Spot(point, None), covered
        gone = 0.0
        for one, other in pairwise(self.path(origin, target)[:-1]):
            gone += self.distance(Spot(None, one), Spot(None, other))
            if gone >= covered:
                return Spot(None, other), gone
        return target, length

    def behind(self, origin: Spot, target: Spot, covered: float, end: Spot) -> tuple[str, ...]:
        """The nodes that a robot may yet report as the last it reached, while it goes on to `end` on such a leg."""
        if self.lanes is None:
            return () if origin.node is None or origin == end else (str(origin.node),)
        path = self.path(origin, target)
        path = path[: path.index(end.on_lanes)] if end.on_lanes in path else ()
        passed = sum(self.distance(origin, Spot(None, node)) <= covered for node in path)
        return path[max(0, passed - 1) :]


def _points(spots: Sequence[Spot]) -> FloatArray:
    nowhere = (math.nan,) * len(next((spot.point for spot in spots if spot.point), (0, 0)))
    return np.array([spot.point or nowhere for spot in spots], np.float64).reshape(len(spots), len(nowhere))


def _ways(distance: ArrayLike | None, lanes: "LaneEntries | None") -> FloatArray | Lanes | None:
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


def _docks(given: Entries, on_lanes: bool) -> tuple[Dock, ...]:
    """As in a problem, but that each has a name, and that its node may be a row of the matrix."""
    rows = dict(arguments.entries("chargers", given))
    chargers = equipment.chargers([{**row, "node": None} for row in rows.values()])
    equipment.charger_names(chargers)
    docks = []
    for (place, row), charger in zip(rows.items(), chargers):
        with located(place):
            if charger.name is None:
                raise InputError("'name' is missing.")
            node = checked_node(row.get("node"))
        spot = Spot(charger.location, charger.name if on_lanes and node is None else node)
        docks.append(Dock(charger.name, spot, charger.slots))
    return tuple(docks)


def _weights(objective: Mapping[str, float] | Weights | None) -> Weights:
    weights = arguments.weights(objective)
    for term in ("pair_costs", "leg_costs", "dropped"):
        if getattr(weights, term):
            raise InputError(
                f"a live fleet, and so a simulated day, does not support a weight on {term}. Use solve and replan."
            )
    is_given = isinstance(objective, Weights) or "lateness" in (objective or ())
    return weights if is_given else weights._replace(lateness=1.0)
