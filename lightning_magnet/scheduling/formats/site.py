"""The fields of a problem that say where things are and how the robots get there."""

from collections.abc import Mapping, Sequence

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.collecting import refuse_sheet
from lightning_magnet.files.hints import fold
from lightning_magnet.files.table import Table
from lightning_magnet.scheduling.formats import geometry
from lightning_magnet.scheduling.formats.distances import Legs, Stop, distance_matrix, read_legs
from lightning_magnet.scheduling.formats.facts import Fact, Facts
from lightning_magnet.scheduling.formats.time_unit import TimeUnit, as_times


def read_site(
    tasks: Facts,
    robots: Facts,
    places: Facts | None,
    distances: Sequence[Table],
    settings: Mapping[str, Fact],
    time: TimeUnit,
) -> dict[str, object]:
    all_legs = [read_legs(table) for table in distances if len(table)]
    for extra in all_legs[1:]:
        refuse_sheet(extra.table.origin, f"gives distances, as the {all_legs[0].table.origin} does")
    legs = all_legs[0] if all_legs else None
    groups = [tasks, robots, places or Facts("place")]
    radii = [*tasks.among("safety_radius"), *([settings["safety_radius"]] if "safety_radius" in settings else [])]
    lengths = [*(legs.columns if legs and not legs.are_times else ()), *(fact.amounts for fact in radii)]
    unit = geometry.length_unit(groups, lengths)
    location, home = _positions(groups, unit, has_distances=legs is not None)
    radius = geometry.read_radius(tasks, settings.get("safety_radius"), unit)
    exclusive = geometry.exclusive_places(tasks, location)
    if np.any(radius) and np.isnan(location).all():
        radii[0].refuse("needs the tasks' coordinates, and none are given.")
    fields: dict[str, object] = {
        "location": location,
        "safety_radius": radius,
        "places": exclusive,
        "speed": geometry.read_speeds(robots, unit, time),
        "home": home,
    }
    if legs is not None:
        return fields | _along_legs(legs, groups, np.vstack([location, home]), unit, time)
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
    return fields


def _positions(groups: Sequence[Facts], unit: str, has_distances: bool) -> tuple[FloatArray, FloatArray]:
    """The tasks' and the homes' coordinates: their own, or else those of their named places."""
    tasks, robots, places = groups
    location, home, listed = geometry.read_points(groups, unit)
    named = [*zip(geometry.place_names(tasks, "place"), location), *zip(places.names, listed)]
    known = {fold(name): point for name, point in named if name is not None and not np.isnan(point[0])}
    geometry.fill_from_places(tasks, "place", location, known, strict=not np.isnan(listed).all() and not has_distances)
    at_tasks = {fold(name): point for name, point in zip(tasks.names, location) if not np.isnan(point[0])}
    geometry.fill_from_places(robots, "home", home, at_tasks | known, strict=not has_distances)
    return location, home


def _along_legs(
    legs: Legs, groups: Sequence[Facts], points: FloatArray, unit: str, time: TimeUnit
) -> dict[str, object]:
    tasks, robots, places = groups
    if legs.are_times == ("speed" in robots):
        lack = "gives times, so the robots' speeds cannot be used" if legs.are_times else "needs the robots' speeds"
        refuse_sheet(legs.table.origin, lack)
    stops = [
        Stop((name,) if place is None else (name, place), is_home=facts is robots)
        for facts, column in ((tasks, "place"), (robots, "home"))
        for name, place in zip(facts.names, geometry.place_names(facts, column))
    ]
    mentioned = {fold(name) for names in (legs.origins, *legs.targets) for name in set(names)}
    has_homes = (
        "home" in robots
        or not np.isnan(points[len(tasks) :]).all()
        or any(fold(name) in mentioned for name in robots.names)
    )
    count = len(stops) if has_homes else len(tasks)
    if legs.are_times:
        values = [time.column(as_times(column)) for column in legs.columns]
        distance = distance_matrix(legs, values, stops[:count], np.full_like(points, np.nan), places.names)
        return {"distance": distance, "speed": np.ones(len(robots))}
    values = [column.to(unit) for column in legs.columns]
    return {"distance": distance_matrix(legs, values, stops[:count], points, places.names)}
