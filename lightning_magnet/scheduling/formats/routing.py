"""The public files of vehicle routing: VRPLIB, Solomon's, Li and Lim's, and Schneider's.

Each has one depot and like vehicles. Task i is the file's stop i + 1, where the depot and the chargers do not count.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray, as_count, as_number
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.files.number_lines import NumberLines, read_number
from lightning_magnet.scheduling.equipment import Charger
from lightning_magnet.scheduling.problem import SchedulingProblem

_VRPLIB_TYPES = ("CVRP", "ACVRP", "VRPTW", "CVRPTW")
_VRPLIB_REMARKS = ("name", "comment", "node_coord_type", "display_data_type", "display_data")
_VRPLIB_KEYS = ("type", "dimension", "vehicles", "capacity", "edge_weight_type", "edge_weight_format")
_VRPLIB_SECTIONS = ("node_coord", "demand", "time_window", "service_time", "edge_weight", "depot")
_SOLOMON_HEADINGS = {
    1: "VEHICLE",
    2: "NUMBER CAPACITY",
    4: "CUSTOMER",
    5: "CUST NO. XCOORD. YCOORD. DEMAND READY TIME DUE DATE SERVICE TIME",
}
_SOLOMON_COLUMNS = ("stop", "x", "y", "demand", "earliest", "latest", "service")
_LI_LIM_COLUMNS = ("stop", "x", "y", "load", "earliest", "latest", "service", "pickup", "dropoff")
_SCHNEIDER_COLUMNS = ("stringid", "type", "x", "y", "demand", "readytime", "duedate", "servicetime")
_SCHNEIDER_KEYS = ("Q", "C", "r", "g", "v")


@dataclass(frozen=True, kw_only=True)
class _Routing:
    """What the formats have in common. The depot is the first of the stops."""

    location: FloatArray | None  # (stops, 2)
    service: FloatArray  # (stops,)
    window: FloatArray | None  # (stops, 2) the earliest and the latest start of service
    delivery: FloatArray  # (stops,)
    payload: float
    vehicles: int | None  # None for any number
    distance: FloatArray | None = None  # (stops, stops) where legs are not plain straight lines
    speed: float = 1.0
    battery: Mapping[str, float] | None = None
    fewest_first: bool = False
    arguments: Mapping[str, Any] = field(default_factory=dict)  # any others of the problem

    def problem(self) -> SchedulingProblem:
        tasks = len(self.service) - 1
        limits.require_at_most(tasks, limits.SCHEDULING_TASKS, "stops")
        if self.service[0] or self.delivery[0]:
            raise InputError("the depot has a demand or a service time, which cannot be planned. Set it to 0.")
        robots = max(1, min(self.vehicles or self._ample_fleet(), tasks, limits.SCHEDULING_ROBOTS))
        places = np.append(np.arange(1, tasks + 1), np.zeros(robots, np.int64))
        return SchedulingProblem(
            duration=self.service[1:],
            location=None if self.location is None else self.location[1:],
            home=None if self.location is None else self.location[places[tasks:]],
            distance=None if self.distance is None else self.distance[np.ix_(places, places)],
            speed=np.full(robots, self.speed),
            return_home=True,
            share_locations=True,
            payload=self.payload,
            deliveries=[{"task": task, "load": load} for task, load in enumerate(self.delivery[1:]) if load],
            batteries=[{"robot": robot, **self.battery} for robot in range(robots)] if self.battery else None,
            objective={"travel": 1, "robots": self._robot_weight(robots) if self.fewest_first else 0},
            **self._windows(robots),
            **self.arguments,
        )

    def _windows(self, robots: int) -> dict[str, Any]:
        if self.window is None:
            return {}
        opens, closes = self.window.T
        return {
            "releases": [{"task": task, "time": time} for task, time in enumerate(opens[1:]) if time],
            "deadlines": [{"task": task, "time": time} for task, time in enumerate((closes + self.service)[1:])],
            "available": [{"robot": robot, "time": opens[0]} for robot in range(robots)],
            "shift_ends": [{"robot": robot, "time": closes[0]} for robot in range(robots)],
        }

    def _ample_fleet(self) -> int:
        """A quarter more than first-fit packing needs, or with windows Solomon's one for four stops; and five more."""
        room = np.full(len(self.delivery), float(self.payload))
        for load in np.sort(self.delivery)[::-1]:
            room[np.argmax(room >= load)] -= load
        for_loads = 1.25 * np.count_nonzero(room < self.payload)
        for_windows = 0 if self.window is None else (len(self.delivery) - 1) / 4
        return math.ceil(max(for_loads, for_windows)) + 5

    def _robot_weight(self, robots: int) -> float:
        """More than any plan can travel, rounded up to one digit."""
        assert self.window is not None and self.location is not None
        most = robots * (self.window[0, 1] - self.window[0, 0]) - self.service.sum()
        if not self.battery:  # then one leg ends at each stop, and one at each robot's home
            longest_to = _straight_lines(self.location).max(0) / self.speed
            most = min(most, longest_to[1:].sum() + robots * longest_to[0])
        step = 10 ** math.floor(math.log10(max(most, 1)))
        return float((max(most, 0) // step + 1) * step)


def from_keywords(text: str) -> SchedulingProblem | None:
    """The problem, or None if the text lacks the words that mark these formats."""
    for mark, read in _MARKS:
        if re.search(mark, text[:10_000], re.MULTILINE):
            return read(text).problem()
    return None


def _straight_lines(location: FloatArray) -> FloatArray:
    limits.require_at_most(len(location) - 1, limits.SCHEDULING_TASKS, "stops")
    return np.sqrt(sum(np.subtract.outer(axis, axis) ** 2 for axis in location.T))


def _rounded_lines(location: FloatArray, has_windows: bool) -> FloatArray | None:
    """As the published values have them: cut to one decimal (DIMACS) or else rounded to a whole number (TSPLIB)."""
    if (location % 1).any():
        return None
    length = _straight_lines(location)
    return np.floor(10 * length) / 10 if has_windows else np.floor(length + 0.5)


def _vrplib(text: str) -> _Routing:
    from vrplib.parse import parse_vrplib

    _require_known_parts(text)
    try:
        found: dict[str, Any] = parse_vrplib(text, compute_edge_weights=False)
    except (ValueError, RuntimeError, TypeError) as error:
        raise InputError(f"this cannot be read as a VRPLIB file: {error}") from None
    for key in ("type", "dimension", "capacity", "edge_weight_type", "demand", "depot"):
        if key not in found:
            raise InputError(f"{key.upper()}{'_SECTION' if key in _VRPLIB_SECTIONS else ''} is missing. Is it cut off?")
    if found["type"] not in _VRPLIB_TYPES:
        raise InputError(f"TYPE is {found['type']}, but only {', '.join(_VRPLIB_TYPES)} can be planned.")
    if found["type"].endswith("TW") and "time_window" not in found:
        raise InputError(f"TYPE is {found['type']}, but TIME_WINDOW_SECTION is missing. Is it cut off?")
    stops = as_count("DIMENSION", found["dimension"], least=1)
    limits.require_at_most(stops - 1, limits.SCHEDULING_TASKS, "stops")
    if len(found["depot"]) != 1 or found["depot"][0] not in range(stops):
        raise InputError(f"DEPOT_SECTION must name one depot, from 1 to {stops}. Several cannot be read.")
    depot = int(found["depot"][0])
    order = [depot, *range(depot), *range(depot + 1, stops)]

    def section(name: str, *columns: int, least: float = 0) -> Any:
        return _section(name, found[name], (stops, *columns), least)[order] if name in found else None

    location = section("node_coord", 2, least=-limits.MAGNITUDE)
    window = section("time_window", 2)
    if isinstance(service := found.get("service_time", 0), np.ndarray | list):
        service = section("service_time")
    else:
        service = np.append(0.0, np.full(stops - 1, as_number("SERVICE_TIME", service)))
    if found["edge_weight_type"] == "EXPLICIT" and "edge_weight" in found:
        distance = section("edge_weight", stops)[:, order]
    elif found["edge_weight_type"] == "EUC_2D" and location is not None and "edge_weight" not in found:
        distance = _rounded_lines(location, window is not None)
    else:
        raise InputError(
            f"EDGE_WEIGHT_TYPE is {found['edge_weight_type']}, but must be EUC_2D with a NODE_COORD_SECTION, "
            "or EXPLICIT with an EDGE_WEIGHT_SECTION."
        )
    return _Routing(
        location=location,
        service=service,
        window=window,
        delivery=section("demand"),
        payload=as_number("CAPACITY", found["capacity"]),
        vehicles=as_count("VEHICLES", found["vehicles"], least=1) if "vehicles" in found else None,
        distance=distance,
    )


def _require_known_parts(text: str) -> None:
    """The library takes any key, keeps the last of two alike, and numbers a section's rows as they come."""
    seen: set[str] = set()
    name, rows = "", 0
    for number, line in _word_lines(text):
        if line[0] == "EOF":
            break
        if line[0][0].isalpha():
            part = line[0].partition(":")[0]
            name, rows = part.removesuffix("_SECTION").lower(), 0
            known = _VRPLIB_SECTIONS if part.endswith("_SECTION") else (*_VRPLIB_KEYS, "service_time")
            if name not in (*known, *_VRPLIB_REMARKS):
                raise InputError(f"line {number}: {part[:40]} cannot be planned. Remove it if it does not matter.")
            if name in seen and name not in _VRPLIB_REMARKS:
                raise InputError(f"line {number}: {part} is given twice. Keep one.")
            seen.add(name)
        elif name not in ("edge_weight", "depot"):
            rows += 1
            _require_in_turn(number, _numbers(number, line)[0], rows)


def _section(name: str, rows: Any, shape: tuple[int, ...], least: float) -> FloatArray:
    heading = f"{name.upper()}_SECTION"
    if not isinstance(rows, np.ndarray) or rows.shape != shape or rows.dtype.kind not in "if":
        numbers = "one number" if len(shape) == 1 else f"{shape[1]} numbers"
        raise InputError(f"{heading} must have {numbers} for each of the {shape[0]} stops. Is it cut off?")
    for extreme in (rows.min(), rows.max()):
        as_number(f"a number in {heading}", extreme, least)
    return rows.astype(np.float64)


def _solomon(text: str) -> _Routing:
    """The library would read any number that is not whole as -1."""
    lines = _word_lines(text)
    if len(lines) < 8:
        raise InputError("this Solomon file has no customers. Is it cut off?")
    for at, headings in _SOLOMON_HEADINGS.items():
        number, words = lines[at]
        if not all(heading in " ".join(words) for heading in headings.split()):
            raise InputError(f"line {number}: this cannot be read as a Solomon file, which has '{headings}' here.")
    fleet = _numbers(*lines[3])
    _require_columns(lines[3][0], fleet, ("vehicles", "capacity"))
    rows = []
    for stop, (number, words) in enumerate(lines[6:]):
        rows.append(_numbers(number, words))
        _require_columns(number, rows[-1], _SOLOMON_COLUMNS)
        _require_in_turn(number, rows[-1][0], stop)
    stops = np.array(rows, np.float64)
    location = stops[:, 1:3]
    return _Routing(
        location=location,
        service=stops[:, 6],
        window=stops[:, 4:6],
        delivery=stops[:, 3],
        payload=fleet[1],
        vehicles=as_count("the number of vehicles", fleet[0], least=1),
        distance=_rounded_lines(location, has_windows=True),
    )


def from_li_lim(text: NumberLines) -> SchedulingProblem | None:
    """The problem, or None for another format. No job shop has a job of 9 numbers that begins with 0."""
    top = [values for _, values in islice(text, 2)]
    if list(map(len, top)) != [3, len(_LI_LIM_COLUMNS)] or top[1][0] != 0:
        return None
    (first, (vehicles, payload, speed)), *rows = text.lines.items()
    for stop, (number, values) in enumerate(rows):
        _require_columns(number, values, _LI_LIM_COLUMNS)
        _require_in_turn(number, values[0], stop)
    stops = np.array([values for _, values in rows])
    load, pickup, dropoff = stops[:, 3], stops[:, 7], stops[:, 8]
    for stop, (number, _) in islice(enumerate(rows), 1, None):
        own, other = (dropoff, pickup) if dropoff[stop] else (pickup, dropoff)
        if other[stop] or own[stop] not in range(1, len(stops)):
            raise InputError(f"line {number}: a stop must name one other, from 1 to {len(stops) - 1}. Is it cut off?")
        partner = int(own[stop])
        if other[partner] != stop or load[partner] != -load[stop]:
            raise InputError(f"line {number}: stop {partner} must name stop {stop} too, and have the opposite load.")
    shipments = [
        {"pickup": stop - 1, "dropoff": int(dropoff[stop]) - 1, "load": load[stop]}
        for stop in range(1, len(stops))
        if dropoff[stop]
    ]
    with located(f"line {first}"):
        vehicles = as_count("the number of vehicles", vehicles, least=1)
        speed = as_number("the speed", speed) or 1.0  # some of the published files have 0, and mean 1
    return _Routing(
        location=stops[:, 1:3],
        service=stops[:, 6],
        window=stops[:, 4:6],
        delivery=np.append(load[0], np.zeros(len(stops) - 1)),
        payload=payload,
        vehicles=vehicles,
        speed=speed,
        fewest_first=True,
        arguments={"shipments": shipments},
    ).problem()


def _schneider(text: str) -> _Routing:
    (number, header), *lines = _word_lines(text)
    if tuple(map(str.lower, header)) != _SCHNEIDER_COLUMNS:
        raise InputError(f"line {number}: the columns of Schneider's files are {' '.join(_SCHNEIDER_COLUMNS)}.")
    rows: dict[str, list[tuple[str, list[float]]]] = {"d": [], "f": [], "c": []}
    given: dict[str, float] = {}
    for number, words in lines:
        if setting := re.fullmatch(r"(\S+) [^/]*/ ?(\S+?) ?/", " ".join(words)):
            if setting[1] not in _SCHNEIDER_KEYS or setting[1] in given:
                raise InputError(f"line {number}: {setting[1][:40]} is not one of Q, C, r, g and v, or is given twice.")
            given[setting[1]] = as_number(f"line {number}: {setting[1]}", _numbers(number, [setting[2]])[0])
            continue
        values = _numbers(number, words[2:])
        _require_columns(number, values, _SCHNEIDER_COLUMNS[2:])
        if words[1] not in rows:
            raise InputError(f"line {number}: the type is {words[1][:40]!r}, but must be d, f or c.")
        rows[words[1]].append((words[0], values))
    for key in _SCHNEIDER_KEYS:
        if key not in given:
            raise InputError(f"the line that gives {key} is missing. Is the file cut off?")
    if len(rows["d"]) != 1:
        raise InputError(f"there are {len(rows['d'])} depots, but there must be one.")
    if not given["g"] or not given["v"]:
        raise InputError("g and v must be more than 0.")
    stops = np.array([values for _, values in rows["d"] + rows["c"]])
    for name, (_, _, demand, opens, closes, service) in rows["f"]:
        if demand or service or opens > stops[0, 3] or closes < stops[0, 4]:
            raise InputError(
                f"charger {name!r} has a demand, a service time or its own hours, which cannot be planned."
            )
    return _Routing(
        location=stops[:, :2],
        service=stops[:, 5],
        window=stops[:, 3:5],
        delivery=stops[:, 2],
        payload=given["C"],
        vehicles=None,
        speed=given["v"],
        battery={"capacity": given["Q"], "per_distance": given["r"], "charge_rate": 1 / given["g"]},
        fewest_first=True,
        arguments={
            "tasks": [name for name, _ in rows["c"]],
            "chargers": [Charger(name, tuple(values[:2])) for name, values in rows["f"]],
        },
    )


def _word_lines(text: str) -> list[tuple[int, list[str]]]:
    """The number and the words of each line that is neither empty nor a comment."""
    lines = enumerate(map(str.split, text.split("\n")), start=1)
    return [(number, words) for number, words in lines if words and not words[0].startswith("#")]


def _numbers(number: int, words: Sequence[str]) -> list[float]:
    with located(f"line {number}"):
        return [read_number(word) for word in words]


def _require_columns(number: int, values: Sequence[float], columns: Sequence[str]) -> None:
    with located(f"line {number}"):
        if len(values) != len(columns):
            raise InputError(f"expected '{' '.join(columns)}', but found {len(values)} numbers.")
        for column, value in zip(columns, values):
            as_number(column, value, -limits.MAGNITUDE if column in ("x", "y", "load") else 0)


def _require_in_turn(number: int, stop: float, expected: int) -> None:
    if stop != expected:
        raise InputError(f"line {number}: expected stop {expected}, but found {stop:g}. List the stops in order.")


_MARKS: tuple[tuple[str, Callable[[str], _Routing]], ...] = (
    (r"^\s*(DIMENSION|EDGE_WEIGHT_TYPE)\s*:", _vrplib),
    (r"^\s*VEHICLE\s+NUMBER\s+CAPACITY\b", _solomon),
    (r"(?i)^\s*StringID\s+Type\b", _schneider),
)
