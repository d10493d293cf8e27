"""Where the tasks and the homes are, how far apart tasks must keep, and how fast the robots go."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.values import NO_GROUP, Cell, as_text
from lightning_magnet.files.tables.amounts import Amounts, common_unit
from lightning_magnet.files.tables.hints import suggestion
from lightning_magnet.files.tables.remarks import stated_units
from lightning_magnet.files.text import fold
from lightning_magnet.scheduling.formats.facts import Fact, Facts
from lightning_magnet.scheduling.formats.layouts import END
from lightning_magnet.scheduling.formats.times.time_unit import TimeUnit
from lightning_magnet.scheduling.problem import TOLERANCE

UNNAMED_UNIT = "units"  # of lengths whose unit is not known, which a speed beside a unit of time must still state
_ADVICE = "Put the unit in the heading, as in '(m)'."
# The heading's comment, in workbooks that were filled in from an earlier `magnet init`.
_ONE_RADIUS_FOR_ALL = "No other task may run this near. A single value holds for every task."
_DEGREES = {"latitude": (90, "N", "S"), "longitude": (180, "E", "W")}
_MAP_RADIUS = 1e6  # metres, within which the map stretches no distance by more than 0.5%
_TWO_NUMBERS = re.compile(r"[(\[]?\s*-?\d+(\.\d+)?\s*([,;]\s*-?\d+(\.\d+)?\s*){1,2}[)\]]?")


def length_unit(groups: Sequence[Facts], others: Sequence[Amounts]) -> str:
    """The unit that all lengths are put in, or "" if no heading or cell states one."""
    on_the_globe = any(facts.among(*_DEGREES) for facts in groups)
    lengths = [*(fact.amounts for facts in groups for fact in facts.among("x", "y", "z")), *others]
    for amounts in lengths:
        for unit in set(amounts.units) & {"%", "deg", *units.TIME}:
            advice = " Head such columns 'latitude' and 'longitude'." if unit == "deg" else ""
            amounts.table.origin.refuse(f"{amounts.column.heading.text!r} is in {unit}: no length.{advice}")
        if on_the_globe and "" in amounts.units:
            amounts.refuse_bare(f"Beside latitudes and longitudes it needs one. {_ADVICE}")
    unit = "m" if on_the_globe else common_unit(lengths, _ADVICE)
    if any("" in amounts.units for amounts in lengths) and (unit or any("speed" in facts for facts in groups)):
        for stated in stated_units(lengths[0].table.hints.remarks, units.LENGTH.keys() - {unit or "m"})[:1]:
            stated.refuse(f"Put the unit in each heading, as in '({stated.symbol})'.")
    for amounts in lengths if unit not in ("", *units.LENGTH) else ():
        if "" in amounts.units:
            amounts.refuse_bare(f"Other lengths are in {unit!r}, which is no known unit. Head them all alike.")
    return unit


def read_points(groups: Sequence[Facts], unit: str, are_legs: bool) -> list[FloatArray]:
    """For each group, a row of coordinates per name, NaN where it has none. There are three if any has a height.

    `are_legs` says whether robots travel the straight lines between them.
    """
    planar = [fact for facts in groups for fact in facts.among("x", "y")]
    on_the_globe = any(facts.among(*_DEGREES) for facts in groups)
    if planar and on_the_globe:
        planar[0].refuse("cannot be used beside latitudes and longitudes.")
    axes = (*(("longitude", "latitude") if on_the_globe else ("x", "y")), "z")
    points = [_coordinates(facts, axes, unit) for facts in groups]
    if on_the_globe:
        _project(points)
        if are_legs:
            _require_one_map(groups, points)
    has_heights = any("z" in facts for facts in groups)
    return [each if has_heights else each[:, :2] for each in points]


def _coordinates(facts: Facts, axes: Sequence[str], unit: str) -> FloatArray:
    points = np.full((len(facts), 3), np.nan)
    for at, axis in enumerate(axes):
        for fact in facts.among(axis):
            values = _degrees(fact) if axis in _DEGREES else fact.amounts.to(unit, least=-limits.MAGNITUDE)
            points[:, at] = fact.numbers(values)
    if "z" in facts and not facts.among(*axes[:2]):
        facts["z"].refuse("is a height, but there is no x and y to go with it.")
    given = ~np.isnan(points)
    for owner in np.flatnonzero(given.any(axis=1) & ~given[:, :2].all(axis=1))[:1].tolist():
        stated = facts[axes[int(np.argmax(given[owner]))]]
        stated.refuse_at(owner, f"{axes[int(np.argmin(given[owner]))]} is empty, but must be a number.")
    points[given[:, 0] & ~given[:, 2], 2] = 0
    return points


def _degrees(fact: Fact) -> FloatArray:
    """Decimal degrees, or degrees, minutes and seconds, with a sign or a letter for the hemisphere."""
    most, positive, negative = _DEGREES[fact.name]

    def angle(cell: Cell) -> float:
        text = (f"{cell:.12f}" if isinstance(cell, float) else as_text(cell)).upper().replace(",", ".")
        parts = [float(part) for part in re.findall(r"\d+(?:\.\d+)?", text)]
        side = re.sub(r"[\d.\s°º'\"\u2032\u2033+]", "", text).replace("\u2212", "-")
        value = sum(part / 60**at for at, part in enumerate(parts))
        is_sound = 0 < len(parts) <= 3 and text.count(".") <= 1 and max(parts[1:], default=0) < 60
        if not is_sound or value > most or side not in ("", "-", positive, negative):
            raise InputError(f"{fact.name} is {as_text(cell)!r}, but must be degrees between -{most} and {most}.")
        return -value if side in ("-", negative) else value

    return np.array(fact.table.read(fact.column, angle), np.float64)


def _project(groups: Sequence[FloatArray]) -> None:
    """Turn longitudes and latitudes into metres east and north of the most central point, in place."""
    from geographiclib.geodesic import Geodesic

    placed = [point for points in groups for point in points if not np.isnan(point[0])]
    if not placed:
        return
    longitude, latitude = _most_central(np.array(placed)[:, :2]).tolist()
    for point in placed:
        line = Geodesic.WGS84.Inverse(latitude, longitude, point[1], point[0])
        bearing = np.radians(line["azi1"])
        point[:2] = np.round([line["s12"] * np.sin(bearing), line["s12"] * np.cos(bearing)], 3) + 0.0


def _most_central(degrees: FloatArray) -> FloatArray:
    """The longitude and latitude nearest the median, which neither a far one nor their order can move."""
    distinct = np.unique(degrees, axis=0)
    east, north = np.radians(distinct).T
    on_the_sphere = np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=1)
    return distinct[np.linalg.norm(on_the_sphere - np.median(on_the_sphere, axis=0), axis=1).argmin()]


def _require_one_map(groups: Sequence[Facts], points: Sequence[FloatArray]) -> None:
    """A flat map keeps the distances from its centre, and stretches those between places that are far from it."""
    far = {
        tuple(each[owner, :2].tolist()): (facts, owner)
        for facts, each in zip(groups, points)
        for owner in np.flatnonzero(np.hypot(each[:, 0], each[:, 1]) > _MAP_RADIUS).tolist()
    }
    if len(far) > 1:
        (facts, owner), (others, other), *_ = far.values()
        raise InputError(
            f"{facts.place_of(owner)}: {facts.names[owner]!r} and {others.names[other]!r} are both over "
            f"{_MAP_RADIUS / 1000:,.0f} km from the most central place, which is too far for a flat map. "
            "Check their latitudes and longitudes, or give a table of distances."
        )


def place_names(facts: Facts, column: str) -> list[str | None]:
    """The named place of each task or robot. Names that differ only in letter case are one place."""
    if column not in facts:
        return [None] * len(facts)
    spellings = {fold(text): text for text in sorted(facts[column].column.texts(), reverse=True)}

    def name(cell: Cell) -> str:
        text = as_text(cell)
        if _TWO_NUMBERS.fullmatch(text):
            axes = "such as 'From X' and 'From Y'" if column == END else "x and y"
            raise InputError(f"{column} is {text!r}. Put coordinates in columns of their own, {axes}.")
        return spellings.get(fold(text), text)

    return facts[column].read(name, NO_GROUP)


def known_places(names: Sequence[str | None], points: FloatArray) -> dict[str, FloatArray]:
    """By its folded name, the distinct coordinates that each place is given."""
    found: dict[str, dict[tuple[float, ...], None]] = {}
    for name, point in zip(names, points):
        if name is not None and not np.isnan(point[0]):
            found.setdefault(fold(name), {})[tuple(point.tolist())] = None
    return {name: np.array(list(each)) for name, each in found.items()}


def fill_from_places(
    facts: Facts, column: str, points: FloatArray, known: Mapping[str, FloatArray], strict: bool
) -> None:
    """Give each task or robot that has no coordinates those of its named place, in place."""
    for owner, name in enumerate(place_names(facts, column)):
        if name is None or not np.isnan(points[owner, 0]):
            continue
        if fold(name) in known:
            if len(known[fold(name)]) > 1:
                facts[column].refuse_at(
                    owner, f"other rows put {name!r} in several spots. Give this row coordinates of its own."
                )
            points[owner] = known[fold(name)][0]
        elif strict:
            facts[column].refuse_at(owner, f"the place {name!r} has no coordinates.{suggestion(name, known)}")


def exclusive_places(tasks: Facts, points: FloatArray) -> list[str | None] | None:
    """For each task, the name that it shares with those that it may not overlap."""
    places = place_names(tasks, "place")
    zones = place_names(tasks, "zone")
    _refuse_lists(tasks, "place", places, r";|\n")
    _refuse_lists(tasks, "zone", zones, r"[;,/+&|\n]| and ")
    for fact in tasks.among("place", "zone"):
        fact.doubt_look_alikes()
    if not any(zones):
        return places if any(places) else None
    seen: dict[str, int] = {}
    for task, place in enumerate(places):
        first = task if place is None else seen.setdefault(place, task)
        if zones[first] != zones[task] and not np.array_equal(points[first], points[task]):
            tasks["zone"].refuse_at(task, f"the place {place!r} lies in two zones. Give all its tasks the same one.")
    return [zone or place for zone, place in zip(zones, places)]


def _refuse_lists(tasks: Facts, column: str, names: Sequence[str | None], separator: str) -> None:
    """A cell such as "North; South" would be a third place, which keeps its task out of neither."""
    parts = {name: {fold(part) for part in re.split(separator, name)} - {""} for name in names if name}
    uses = Counter(part for each in parts.values() for part in each)
    whole = set(map(fold, parts))
    for name, each in parts.items():
        if len(each) > 1 and (each & whole or (";" in name and max(uses[part] for part in each) > 1)):
            tasks[column].refuse_at(
                names.index(name),
                f"{name!r} lists several {column}s, but a task has one. "
                "Give them all one name, or keep tasks apart by coordinates and a safety radius.",
            )


def read_radius(tasks: Facts, setting: Fact | None, unit: str, points: FloatArray) -> float | list[float]:
    """Each task's own, where a blank is the setting's or 0."""
    general = 0.0 if setting is None else float(np.nan_to_num(setting.amounts.to(unit)[0]))
    if "safety_radius" not in tasks:
        return general
    fact = tasks["safety_radius"]
    radii = fact.numbers(fact.amounts.to(unit))
    stated = np.unique(radii[~np.isnan(radii)])
    heading = fact.column.heading
    if setting is None and len(stated) == 1 and stated[0] and np.isnan(radii).any():
        is_json_key = heading.text.casefold().startswith("safety_radius")  # under which one number is for all
        if is_json_key or _ONE_RADIUS_FOR_ALL in fact.table.comments:
            return float(stated[0])
        message = (
            f"the one value under {heading.text!r} could be for every task, or only where it stands. "
            "Fill in the other rows, with 0 where a task has no radius."
        )
        row = fact.row_of(int(np.nanargmax(radii)))
        # The larger radius of a pair holds, so the readings differ only if two tasks that have none are near.
        bare, reach = points[np.isnan(radii)], stated[0] * (1 + TOLERANCE)
        if any((np.linalg.norm(bare[:at] - point, axis=1) <= reach).any() for at, point in enumerate(bare)):
            fact.table.doubt([heading.text], message, "the empty cells are 0", row)
    return np.where(np.isnan(radii), general, radii).tolist()


def read_speeds(robots: Facts, length: str, time: TimeUnit) -> FloatArray | None:
    """In the unit of the lengths per unit of the durations."""
    if "speed" not in robots:
        return None
    fact = robots["speed"]
    amounts = fact.amounts
    stated = common_unit([amounts], "Put the unit in the heading, as in '(m/s)'.")
    if not stated and (length or time.symbol):
        amounts.refuse_bare("Put the unit in the heading, as in 'Speed (m/s)'.")
    if stated == "%":
        fact.refuse("is in %, but a speed is a length per time, and changes no duration.")
    if stated and not length and not stated.startswith("m/"):
        raise InputError(f"the coordinates have no unit, which matters because speed is in {stated}. {_ADVICE}")
    target = stated and f"{length or 'm'}/{time.require(f'speed is in {stated}')}"
    speeds = fact.numbers(amounts.to(target, stated))
    for robot in np.flatnonzero(~(speeds > 0))[:1].tolist():
        fact.refuse_at(robot, f"robot {robots.names[robot]!r} needs a speed above 0.")
    return speeds
