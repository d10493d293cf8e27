"""The ways through chargers that a robot could take on a leg, of which CP-SAT chooses one."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray

if TYPE_CHECKING:
    from lightning_magnet.scheduling.data.problem_data import ProblemData


class Slots(Enum):
    """How a CP-SAT model sees the chargers' slots. Each is harder to solve than the one before."""

    IGNORED = auto()  # which gives true bounds, and the best schedule too unless it has a queue
    KEPT = auto()  # a robot keeps its slot for a whole stay, which gives schedules and no bounds
    SHARED = auto()  # robots may take turns, as they really may, which gives both


class Station(NamedTuple):
    """The chargers at one spot, which are as good as one with all their slots."""

    place: int
    slots: tuple[int, ...]  # the charger of each slot, or none if the one at `place` takes every robot at once
    is_contested: bool  # whether a robot might have to wait


class Way(NamedTuple):
    stations: tuple[Station, ...]
    hops: tuple[float, ...]  # the time to each of those, and then to the target


def stations_of(data: "ProblemData") -> list[Station]:
    batteries, travel = data.batteries, data.travel
    slots = np.diff(batteries.first_slot)
    spots: dict[bytes, list[int]] = {}
    for charger in range(batteries.chargers if batteries.apply else 0):
        place = batteries.first_charger + charger
        spot = np.append(travel.matrix[place], travel.matrix[:, place]) if len(travel.matrix) else travel.points[place]
        spots.setdefault(spot.tobytes() if travel.moves else b"", []).append(charger)
    users = int(np.count_nonzero(batteries.of["charges"]))
    stations = []
    for chargers in spots.values():
        charger = min(chargers, key=lambda charger: slots[charger] > 0)
        owners = np.repeat(chargers, slots[chargers]).tolist() if slots[charger] else []
        stations.append(Station(batteries.first_charger + charger, tuple(owners), 0 < len(owners) < users))
    return stations


class Ways:
    """Those of one robot. `times` has its time between any two places."""

    def __init__(self, data: "ProblemData", robot: int, stations: list[Station], times: FloatArray) -> None:
        self._battery = battery = data.batteries.of[robot]
        self._home = len(data.site) + robot
        self._stations = stations
        self._places = np.array([station.place for station in stations], np.int64)
        self._times = times
        # The longest hops that it can make when it is full, and as it starts.
        charges = np.array([battery["capacity"], battery["charge"]]) + 100 * battery["rounding"]
        ranges = charges / battery["travel_use"] if battery["travel_use"] else np.full(2, np.inf)
        self._range, self._first_range = float(ranges[0]), float(ranges[1])
        self._between, self._following = self._shortest_paths()

    def _shortest_paths(self) -> tuple[FloatArray, np.ndarray]:
        """Between stations: the time, and the next station on the way."""
        between = self._times[np.ix_(self._places, self._places)]
        between[between > self._range] = np.inf
        following = np.tile(np.arange(len(between)), (len(between), 1))
        for middle in range(len(between)):
            through = between[:, middle, None] + between[middle]
            following = np.where(through < between, following[:, middle, None], following)
            between = np.minimum(between, through)
        return between, following

    def best(self, origin: int, target: int, longest: float) -> list[Way]:
        """Those within so much time that no other beats in its first hop, its last hop and its whole time at once.

        Where no robot waits for a slot no other way is of use, since the rate is the same at every charger.
        """
        first, last = self._times[origin, self._places], self._times[self._places, target]
        total = first[:, None] + self._between + last
        usable = (first <= self._range_from(origin))[:, None] & (last <= self._range) & (total <= longest)
        pairs = np.argwhere(usable & (total < np.inf))
        first_matters = self._battery["charges"] and origin != self._home
        last_matters = self._battery["charges"] and target != self._home
        scores = zip(total[tuple(pairs.T)], first[pairs[:, 0]] * first_matters, last[pairs[:, 1]] * last_matters)
        kept: dict[tuple[float, float], list[int]] = {}
        for (_, to_first, from_last), (begin, end) in sorted(zip(scores, pairs.tolist())):
            if not any(other_first <= to_first and other_last <= from_last for other_first, other_last in kept):
                kept[to_first, from_last] = path = [begin]
                while path[-1] != end:
                    path.append(self._following[path[-1], end])
        return self._with_the_direct_one(origin, target, longest, list(kept.values()))

    def every(self, origin: int, target: int, longest: float, most_stations: int) -> list[Way]:
        """Those within so much time that come to no station twice."""

        def extensions(path: list[int], place: int, time: float) -> Iterator[list[int]]:
            if path and self._times[place, target] <= self._range and time + self._times[place, target] <= longest:
                yield path
            for at, hop in enumerate(self._times[place, self._places] if len(path) < most_stations else ()):
                if at not in path and hop <= self._range_from(place) and time + hop <= longest:
                    yield from extensions([*path, at], self._places[at], time + hop)

        return self._with_the_direct_one(origin, target, longest, list(extensions([], origin, 0.0)))

    def _range_from(self, place: int) -> float:
        return self._first_range if place == self._home else self._range

    def _with_the_direct_one(self, origin: int, target: int, longest: float, paths: list[list[int]]) -> list[Way]:
        """That, and the ways along these paths which it does not beat."""
        ways = []
        for path in paths:
            places = [origin, *self._places[path], target]
            hops = self._times[places[:-1], places[1:]]
            ways.append(Way(tuple(self._stations[at] for at in path), tuple(hops.tolist())))
        direct = float(self._times[origin, target])
        if direct > min(longest, self._range_from(origin)):
            return ways
        return [Way((), (direct,)), *(way for way in ways if not self._is_needless(way, origin, target, direct))]

    def _is_needless(self, way: Way, origin: int, target: int, direct: float) -> bool:
        if sum(way.hops) < direct * (1 - 1e-15):
            return False
        if not (self._battery["charges"] and (self._battery["travel_use"] or self._battery["work_use"])):
            return True
        if target == self._home:
            return direct <= way.hops[0] or not self._battery["travel_use"]
        spent = self._battery["travel_use"] * (direct - way.hops[-1])
        return bool(origin == self._home and self._battery["charge"] - spent >= self._battery["capacity"])
