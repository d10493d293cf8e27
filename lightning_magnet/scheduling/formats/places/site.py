"""The fields of a problem that say where things are and how the robots get there."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from lightning_magnet.core import clock
from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.tables.collecting import refuse_sheet
from lightning_magnet.files.tables.table import Table
from lightning_magnet.files.text import fold
from lightning_magnet.scheduling.equipment import Charger
from lightning_magnet.scheduling.formats.facts import Fact, Facts
from lightning_magnet.scheduling.formats.layouts import END
from lightning_magnet.scheduling.formats.places import geometry
from lightning_magnet.scheduling.formats.places.distances import Ways, read_lanes, read_matrix, read_ways
from lightning_magnet.scheduling.formats.places.nodes import NodeNames
from lightning_magnet.scheduling.formats.times.time_unit import TimeUnit, as_times
from lightning_magnet.scheduling.lanes import Lanes, Node, look_alikes


def read_site(
    tasks: Facts,
    robots: Facts,
    places: Facts | None,
    chargers: Facts | None,
    distances: Sequence[Table],
    settings: Mapping[str, Fact],
    time: TimeUnit,
) -> dict[str, Any]:
    chargers = chargers or Facts("charger")
    groups = [tasks, robots, places or Facts("place"), chargers]
    ways = _only_ways(distances)
    radii = [*tasks.among("safety_radius"), *([settings["safety_radius"]] if "safety_radius" in settings else [])]
    lengths = [*(ways.columns if ways and not ways.are_times else ()), *(fact.amounts for fact in radii)]
    unit = geometry.length_unit(groups, lengths)
    points = geometry.read_points(groups, unit, are_legs="speed" in robots and ways is None)
    location, home, _, docks = points
    _fill_from_places(groups, points, has_ways=ways is not None)
    radius = geometry.read_radius(tasks, settings.get("safety_radius"), unit, location)
    exclusive = geometry.exclusive_places(tasks, location)
    if np.any(radius) and np.isnan(location).all():
        radii[0].refuse("needs the tasks' coordinates, and none are given.")
    fields: dict[str, object] = {
        "location": location,
        "safety_radius": radius,
        "places": exclusive,
        "speed": geometry.read_speeds(robots, unit, time),
        "home": home,
        "length_unit": _stated_unit(unit, robots),
    }
    if ways is not None:
        _require_what_it_holds(ways, robots, unit, time)
        return fields | _along_ways(ways, groups, points, unit, time)
    fields["chargers"] = _chargers(chargers, docks)
    for fact in tasks.among("node"):
        fact.refuse("needs a table of lanes or distances, and none is given.")
    if "speed" in robots:
        for task in np.flatnonzero(np.isnan(location[:, 0]))[:1].tolist():
            if np.isnan(location).all():
                robots["speed"].refuse("needs the tasks' coordinates or a table of distances, and neither is given.")
            raise InputError(f"{tasks.place_of(task)}: task {tasks.names[task]!r} needs a place, as the robots travel.")
        homeless = np.isnan(home[:, 0])
        if homeless.any() and not homeless.all():
            robot = int(homeless.argmax())
            raise InputError(
                f"{robots.place_of(robot)}: robot {robots.names[robot]!r} has no home, though others have. "
                "Say where it sets out from."
            )
        for charger in np.flatnonzero(np.isnan(docks[:, 0]))[:1].tolist():
            name = chargers.names[charger]
            raise InputError(f"{chargers.place_of(charger)}: charger {name!r} needs a place, as the robots travel.")
    return fields


def _chargers(chargers: Facts, points: FloatArray, nodes: Sequence[str] = ()) -> list[Charger]:
    slots = np.full(len(chargers), np.nan)
    for fact in chargers.among("slots"):
        slots = fact.numbers(fact.amounts.counts())
        for charger in np.flatnonzero(slots == 0)[:1].tolist():
            fact.refuse_at(charger, "slots is 0, but must be at least 1. Leave it empty for any number.")
    return [
        Charger(name, _point(point), None if np.isnan(count) else int(count), node)
        for name, point, count, node in zip_longest(chargers.names, points, slots, nodes)
    ]


def _point(point: FloatArray) -> tuple[float, ...] | None:
    return None if np.isnan(point[0]) else tuple(point.tolist())


def _stated_unit(unit: str, robots: Facts) -> str | None:
    """Lengths that state no unit are in metres if the speeds state one."""
    if not unit and any(any(fact.amounts.units) for fact in robots.among("speed")):
        return "m"
    return None if unit in ("", geometry.UNNAMED_UNIT) else unit


def _only_ways(tables: Sequence[Table]) -> Ways | None:
    found = [read_ways(table) for table in tables if len(table)]
    for extra in found[1:]:
        refuse_sheet(extra.table.origin, f"gives distances, as the {found[0].table.origin} does")
    return found[0] if found else None


def _fill_from_places(groups: Sequence[Facts], points: Sequence[FloatArray], has_ways: bool) -> None:
    """Give the tasks, homes and chargers that have no coordinates of their own those of their named places."""
    tasks, robots, places, chargers = groups
    location, home, listed, docks = points
    known = geometry.known_places(geometry.place_names(tasks, "place"), location)
    known |= geometry.known_places(places.names, listed)
    geometry.fill_from_places(tasks, "place", location, known, strict=not np.isnan(listed).all() and not has_ways)
    docks = docks.copy() if has_ways else docks  # on ways, a charger has a node and needs no more
    geometry.fill_from_places(chargers, "place", docks, known, strict="speed" in robots and not has_ways)
    for charger, name in enumerate(chargers.names):
        if np.isnan(docks[charger, 0]) and len(known.get(fold(name), ())) == 1:
            docks[charger] = known[fold(name)][0]
    known = geometry.known_places(chargers.names, docks) | known
    geometry.fill_from_places(tasks, END, location, known, strict=not has_ways)
    at_tasks = geometry.known_places(tasks.names, location)
    geometry.fill_from_places(robots, "home", home, at_tasks | known, strict=not has_ways)


def _require_what_it_holds(ways: Ways, robots: Facts, unit: str, time: TimeUnit) -> None:
    """Distances go with speeds, and times without."""
    origin = ways.table.origin
    has_speeds = "speed" in robots
    if ways.are_times is None and has_speeds and time.symbol and not unit:
        message = "the matrix may hold distances or travel times. Write 'From (m)' or 'From (min)' in its corner."
        ways.table.doubt([origin.name], message, "it holds distances in the unit of the speeds")
    if ways.are_times and has_speeds:
        robots["speed"].refuse(
            f"cannot be used beside the travel times of the {origin}. If those are distances, head them with '(m)'. "
            "If they are times, the column is not needed."
        )
    if not ways.are_times and not has_speeds:
        refuse_sheet(
            origin, "needs the robots' speeds. If it holds travel times, head it so, with a unit such as '(min)'"
        )


def _along_ways(
    ways: Ways, groups: Sequence[Facts], points: Sequence[FloatArray], unit: str, time: TimeUnit
) -> dict[str, object]:
    tasks, robots, places, chargers = groups
    _, home, listed, docks = points
    nodes = NodeNames(ways, tasks, robots, places, chargers, has_homes=not np.isnan(home).all())
    fields: dict[str, object] = {"chargers": _chargers(chargers, docks, nodes.of_chargers if ways.is_list else ())}
    if ways.are_times:
        values = [time.column(as_times(column)) for column in ways.columns]
        fields |= {"speed": np.ones(len(robots)), "length_unit": None}
    else:
        values = [column.to(unit) for column in ways.columns]
    if not ways.is_list:
        return fields | {"distance": _between_stops(ways, values, nodes)}
    described = {name: Node(name) for pair in look_alikes(sorted(nodes.spelling.values())) for name in pair}
    for place, point in zip(places.names, listed):
        if (name := nodes.spelling.get(fold(place))) is not None:
            described[name] = Node(name, _point(point))
    lanes = Lanes(read_lanes(ways, values[0], nodes.spelling), list(described.values()))
    return fields | {"lanes": lanes, "task_nodes": nodes.of_tasks, "home_nodes": nodes.of_homes}


def _between_stops(ways: Ways, values: Sequence[FloatArray], nodes: NodeNames) -> FloatArray:
    """Over the tasks, homes and chargers. Where the matrix has no figure either way, the shortest path holds."""
    names = sorted(nodes.spelling.values())
    matrix = read_matrix(ways, values, names)
    number = {name: at for at, name in enumerate(names)}
    stops = np.array([number[name] for name in (*nodes.of_tasks, *nodes.of_homes, *nodes.of_chargers)])
    distance = matrix[np.ix_(stops, stops)]
    if len(gaps := np.flatnonzero(np.isnan(distance).any(axis=1))):
        with clock.loading():
            from scipy.sparse.csgraph import csgraph_from_dense, dijkstra

        sources, source_of = np.unique(stops[gaps], return_inverse=True)
        paths = dijkstra(csgraph_from_dense(matrix, null_value=np.inf), indices=sources)
        distance[gaps] = np.where(np.isnan(distance[gaps]), paths[np.ix_(source_of, stops)], distance[gaps])
    for origin, target in np.argwhere(np.isinf(distance))[:1].tolist():
        ways.table.origin.refuse(
            f"no way leads from {names[stops[origin]]!r} to {names[stops[target]]!r}. Give it, in either direction."
        )
    return distance
