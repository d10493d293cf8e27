"""Loads, batteries and chargers as a problem holds them, and the checks of those arguments."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray, Names, as_count, as_number
from lightning_magnet.core.errors import InputError, located, require_keys
from lightning_magnet.scheduling import arguments
from lightning_magnet.scheduling.arguments import Entries


class Shipment(NamedTuple):
    """One robot does the pickup and later the drop-off, and carries the load between."""

    pickup: int
    dropoff: int
    load: float


class Delivery(NamedTuple):
    """The load is on board from home until the task."""

    task: int
    load: float


class Battery(NamedTuple):
    """Charge is in any one unit, such as percent or watt hours."""

    robot: int
    capacity: float
    charge: float  # at the start
    reserve: float = 0.0  # under which it never falls
    per_distance: float = 0.0
    per_time: float = 0.0  # of travel and of work
    charge_rate: float = 0.0  # per unit of time at a charger


class Charger(NamedTuple):
    name: str | None = None
    location: tuple[float, ...] | None = None
    slots: int | None = None  # how many robots charge at once; None for any number
    node: str | None = None  # the end of a lane at which it is; by default its name


def payloads(given: Any, robots: Names) -> FloatArray:
    """Infinite for a robot that has no limit."""
    if not arguments.is_list(given):
        return arguments.each("payload", as_number("payload", given), robots)
    unlimited = np.array([each is None or (isinstance(each, float) and each == np.inf) for each in given], bool)
    stated = arguments.each("payload", [0 if free else each for each, free in zip(given, unlimited)], robots)
    return arguments.read_only(np.where(unlimited, np.inf, stated))


def shipments(given: Entries, tasks: Names) -> tuple[Shipment, ...]:
    found = []
    used: dict[int, str] = {}
    for place, row in arguments.entries("shipments", given):
        with located(place):
            require_keys(row, Shipment._fields, ())
            pickup, dropoff = tasks.index(row["pickup"]), tasks.index(row["dropoff"])
            if pickup == dropoff:
                raise InputError(f"{tasks.describe(pickup)} is both the pickup and the drop-off. Use two tasks.")
            for task in (pickup, dropoff):
                if used.setdefault(task, place) != place:
                    raise InputError(
                        f"{tasks.describe(task)} is in {used[task]} too. Give each shipment its own tasks."
                    )
            found.append(Shipment(pickup, dropoff, as_number("load", row["load"])))
    return tuple(found)


def deliveries(given: Entries, tasks: Names) -> tuple[Delivery, ...]:
    found = arguments.records("deliveries", given, tasks, Delivery)
    for task in np.flatnonzero(np.bincount([each.task for each in found]) > 1):
        raise InputError(f"deliveries lists {tasks.describe(task)} more than once. Give one entry with the whole load.")
    return found


def batteries(given: Entries, robots: Names) -> tuple[Battery, ...]:
    found: dict[int, Battery] = {}
    for place, row in arguments.entries("batteries", given):
        with located(place):
            require_keys(row, Battery._fields[:2], Battery._fields[2:])
            robot = robots.index(row["robot"])
            if robot in found:
                raise InputError(f"{robots.describe(robot)} has two batteries. Keep one.")
            found[robot] = battery_of({key: row[key] for key in row if key != "robot"}, robot, robots)
    return tuple(found[robot] for robot in sorted(found))


def battery_of(given: Mapping[str, Any], robot: int, robots: Names) -> Battery:
    require_keys(given, Battery._fields[1:2], Battery._fields[2:])
    amounts = {key: as_number(key, amount) for key, amount in given.items()}
    amounts.setdefault("charge", amounts["capacity"])
    battery = Battery(robot, **amounts)
    if not battery.reserve <= battery.charge <= battery.capacity:
        raise InputError(
            f"the charge of {robots.describe(robot)} is {battery.charge:g}, but must lie between its reserve "
            f"of {battery.reserve:g} and its capacity of {battery.capacity:g}."
        )
    return battery


def require_charge_rates(given: Entries) -> None:
    """Beside chargers, a battery that could never charge is more likely a slip than meant."""
    for place, row in arguments.entries("batteries", given):
        if "charge_rate" not in row:
            raise InputError(f"{place}: there are chargers, but no charge_rate. Give one, or 0 if it cannot charge.")


def chargers(given: Entries) -> tuple[Charger, ...]:
    if isinstance(given, list | tuple):
        limits.require_at_most(len(given), limits.SCHEDULING_CHARGERS, "chargers")
    found = []
    for place, row in arguments.entries("chargers", given):
        with located(place):
            require_keys(row, (), Charger._fields)
            for key in ("name", "node"):
                if not isinstance(row.get(key), str | None):
                    raise InputError(f"{key} is {row[key]!r}, but must be a name in quotes.")
            location = arguments.point("location", row.get("location"))
            slots = None if row.get("slots") is None else as_count("slots", row["slots"], least=1)
            found.append(Charger(row.get("name"), location, slots, row.get("node")))
    return tuple(found)


def charger_names(chargers: tuple[Charger, ...]) -> Names:
    names = [charger.name for charger in chargers if charger.name is not None]
    if 0 < len(names) < len(chargers):
        raise InputError("some chargers have names, and others have none. Name them all.")
    return Names("charger", names or None, len(chargers))
