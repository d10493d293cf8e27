"""The ways through chargers that a robot could take on a leg, of which CP-SAT chooses one."""

import heapq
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
    """The chargers at one spot whose legs cost the same, which are as good as one with all their slots."""

    place: int
    slots: tuple[int, ...]  # the charger of each slot, or none if the one at `place` takes every robot at once
    is_contested: bool  # whether a robot might have to wait


class Way(NamedTuple):
    stations: tuple[Station, ...]
    hops: tuple[float, ...]  # the time to each of those, and then to the target
    cost: float  # what is given for those hops, with no weight


def stations_of(data: "ProblemData") -> list[Station]:
    batteries, travel = data.batteries, data.travel
    slots = np.diff(batteries.first_slot)
    spots: dict[tuple[bytes, bytes], list[int]] = {}
    legs = data.objective.given.legs
    for charger in range(batteries.chargers if batteries.apply else 0):
        place = batteries.first_charger + charger
        spot = np.append(travel.matrix[place], travel.matrix[:, place]) if len(travel.matrix) else travel.points[place]
        costs = np.append(legs[place], legs[:, place]) if legs.size else legs
        spots.setdefault((spot.tobytes() if travel.moves else b"", costs.tobytes()), []).append(charger)
    users = int(np.count_nonzero(batteries.of["charges"]))
    stations = []
    for chargers in spots.values():
        charger = min(chargers, key=lambda charger: slots[charger] > 0)
        owners = np.repeat(chargers, slots[chargers]).tolist() if slots[charger] else []
        stations.append(Station(batteries.first_charger + charger, tuple(owners), 0 < len(owners) < users))
    return stations


class RobotWays:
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
        given = data.objective.given.legs
        self.costs = given if given.size else np.broadcast_to(0.0, times.shape)
        passages = [passage for begin in range(len(stations)) for passage in self._passages_from(begin)]
        self._paths = [path for _, _, path in passages]
        self._path_times = np.array([time for time, _, _ in passages])
        self._path_costs = np.array([cost for _, cost, _ in passages])
        self._entries = self._places[[path[0] for path in self._paths]]
        self._exits = self._places[[path[-1] for path in self._paths]]

    def _passages_from(self, begin: int) -> Iterator[tuple[float, float, list[int]]]:
        """The time, the cost and the stations of each path that no other to its end beats in both (Martins, 1984)."""
        cheapest = np.full(len(self._places), np.inf)  # of the paths to each that are found, which are all quicker
        quickest = np.full((2, len(self._places)), np.inf)  # the time and the cost of the quickest in the queue
        queue = [(0.0, 0.0, [begin])]
        while queue:
            time, cost, path = heapq.heappop(queue)
            if cost >= cheapest[path[-1]]:
                continue
            cheapest[path[-1]] = cost
            yield time, cost, path
            hops = self._times[self._places[path[-1]], self._places]
            times, costs = time + hops, cost + self.costs[self._places[path[-1]], self._places]
            gains = (costs < cheapest) & ((times < quickest[0]) | (costs < quickest[1]))
            for at in np.flatnonzero(gains & (hops <= self._range)).tolist():
                heapq.heappush(queue, (times[at], costs[at], [*path, at]))
                if times[at] < quickest[0, at]:
                    quickest[:, at] = times[at], costs[at]

    def best(self, origin: int, target: int, longest: float) -> list[Way]:
        """Those within so much time that no other beats in its first hop, its last hop, its time and its cost at once.

        Where no robot waits for a slot no other way is of use, since the rate is the same at every charger.
        """
        first, last = self._times[origin, self._entries], self._times[self._exits, target]
        total = first + self._path_times + last
        cost = self.costs[origin, self._entries] + self._path_costs + self.costs[self._exits, target]
        usable = np.flatnonzero((first <= self._range_from(origin)) & (last <= self._range) & (total <= longest))
        first_matters = self._battery["charges"] and origin != self._home
        last_matters = self._battery["charges"] and target != self._home
        scores = np.column_stack([total, first * first_matters, last * last_matters, cost])[usable].tolist()
        kept: dict[tuple[float, float, float], list[int]] = {}
        for (_, to_first, from_last, paid), at in sorted(zip(scores, usable.tolist())):
            if not any(other[0] <= to_first and other[1] <= from_last and other[2] <= paid for other in kept):
                kept[to_first, from_last, paid] = self._paths[at]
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
            cost = float(self.costs[places[:-1], places[1:]].sum())
            ways.append(Way(tuple(self._stations[at] for at in path), tuple(hops.tolist()), cost))
        direct = float(self._times[origin, target])
        if direct > min(longest, self._range_from(origin)):
            return ways
        useful = (way for way in ways if not self._is_needless(way, origin, target, direct))
        return [Way((), (direct,), float(self.costs[origin, target])), *useful]

    def _is_needless(self, way: Way, origin: int, target: int, direct: float) -> bool:
        if sum(way.hops) < direct * (1 - 1e-15) or way.cost < self.costs[origin, target]:
            return False
        if not (self._battery["charges"] and (self._battery["travel_use"] or self._battery["work_use"])):
            return True
        if target == self._home:
            return direct <= way.hops[0] or not self._battery["travel_use"]
        spent = self._battery["travel_use"] * (direct - way.hops[-1])
        return bool(origin == self._home and self._battery["charge"] - spent >= self._battery["capacity"])
