"""The robots' batteries, from their columns. docs/reference/workbooks.md lists the units that each may have."""

import re
from typing import NamedTuple, NoReturn

import numpy as np

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells import units
from lightning_magnet.files.tables.amounts import heading_unit
from lightning_magnet.scheduling.equipment import Battery
from lightning_magnet.scheduling.formats.facts import Fact, Facts
from lightning_magnet.scheduling.formats.layouts import BATTERY
from lightning_magnet.scheduling.formats.places.geometry import UNNAMED_UNIT
from lightning_magnet.scheduling.formats.times.time_unit import TimeUnit, as_times

_KINDS = (("%",), ("Wh", "kWh"), ("Ah", "mAh"), tuple(units.TIME), tuple(units.LENGTH), ("", UNNAMED_UNIT))
_POWERS = {"w": "Wh/h", "kw": "kWh/h", "a": "Ah/h", "ma": "mAh/h"}
_TIMES = ("run_time", "charge_time")


class Quantity(NamedTuple):
    amount: float
    unit: str


def read_batteries(robots: Facts, time: TimeUnit, length_unit: str | None, can_charge: bool) -> list[Battery]:
    """One for each robot that has a cell under any of the battery's columns."""
    columns = {fact.name: _quantities(fact, time) for fact in robots.among(*BATTERY)}
    batteries = []
    for robot in range(len(robots)):
        if cells := {name: cell for name, column in columns.items() if (cell := column[robot]) is not None}:
            batteries.append(_BatteryRow(robots, robot, cells, time, length_unit).battery(can_charge))
    return batteries


def _quantities(fact: Fact, time: TimeUnit) -> list[Quantity | None]:
    """Each robot's, with 80% as 80."""
    if fact.name in _TIMES:
        times = time.column(as_times(fact.amounts)).tolist()
        return fact.spread([None if np.isnan(each) else Quantity(each, time.symbol) for each in times])
    amounts, heading = fact.amounts, heading_unit(fact.column)
    if heading == "%" and not amounts.written and 0 < np.nan_to_num(amounts.values).max() <= 1:
        amounts.doubt(
            int(np.nanargmax(amounts.values)), "and no value is above 1. Write a half as 50.", "it is percent"
        )
    cells: list[Quantity | None] = []
    for amount, code in zip(amounts.within(amounts.values).tolist(), fact.column.codes.tolist()):
        unit = amounts.written[code] if amounts.written else ""
        if unit == "%":
            amount, unit = round(100 * amount, 12), heading if heading.startswith("%") else unit
        cells.append(None if np.isnan(amount) else Quantity(amount, _symbol(unit or heading)))
    return fact.spread(cells)


def _symbol(spelling: str) -> str:
    """Such as "Wh/km" for "wh per kilometre", and "min" for "minutes of flight"."""
    parts = re.split(r"\s*/\s*|\s+per\s+", _POWERS.get(spelling.lower(), spelling).removesuffix(" of flight"))
    return "/".join(units.symbol(part) or part for part in parts)


def _are_alike(unit: str, other: str) -> bool:
    return any(unit in kind and other in kind for kind in _KINDS)


def _converted(amount: float, unit: str, target: str) -> float:
    return amount if {unit, target} <= set(_KINDS[-1]) else units.convert(amount, unit, target)


class _BatteryRow:
    """One robot's cells. Its charge is counted in the unit of the first that says how much a full battery holds."""

    def __init__(
        self, robots: Facts, robot: int, cells: dict[str, Quantity], time: TimeUnit, length_unit: str | None
    ) -> None:
        self._robots, self._robot, self._cells = robots, robot, cells
        self._time, self._length = time, length_unit or ""
        self._full = [cells[name] for name in ("battery", "run_time", "range") if name in cells] + [Quantity(100, "%")]

    def battery(self, can_charge: bool) -> Battery:
        cells = self._cells
        self._require_one_account()
        capacity = self._full[0].amount
        per_time = self._rate("use_per_time", self._time.symbol)
        per_distance = self._rate("use_per_distance", self._length)
        for name in self._lasting():
            if self._is_range(name):
                per_distance = capacity / self._in(name, cells[name], self._length)
            else:
                per_time = capacity / self._in(name, cells[name], self._time.symbol)
        if per_distance and "speed" not in self._robots:
            self._refuse_robot("is used up by distance, which needs the robots' speeds and a map in lengths")
        charge_rate = self._rate("charge_rate", self._time.symbol)
        if "charge_time" in cells:
            charge_rate = capacity / cells["charge_time"].amount
        elif can_charge and "charge_rate" not in cells:
            self._refuse_robot("needs a 'Charge time' or a 'Charge rate', which is 0 if it cannot use the chargers")
        charge = self._as_charge("charge", cells["charge"]) if "charge" in cells else capacity
        reserve = self._as_charge("reserve", cells["reserve"]) if "reserve" in cells else 0.0
        if not reserve <= charge <= capacity:
            self._refuse(
                "charge" if "charge" in cells else "reserve",
                "but the charge must lie between the reserve and a full battery.",
            )
        return Battery(self._robot, capacity, charge, reserve, per_distance, per_time, charge_rate)

    def _lasting(self) -> list[str]:
        """The cells that say how long or how far a full battery lasts."""
        names: list[str] = [name for name in ("run_time", "range") if name in self._cells]
        is_reach = "battery" in self._cells and self._cells["battery"].unit in (*units.TIME, *units.LENGTH)
        return ["battery", *names] if is_reach else names

    def _is_range(self, name: str) -> bool:
        return name == "range" or (name == "battery" and self._cells[name].unit in units.LENGTH)

    def _require_one_account(self) -> None:
        cells = self._cells
        for name in ("run_time", "range", "charge_time", *self._lasting()):
            if name in cells and not cells[name].amount:
                self._refuse(name, "but must be more than 0.")
        if "battery" in cells and not any(cells["battery"].unit in kind for kind in _KINDS):
            self._refuse("battery", "but its unit must be Wh, kWh, Ah, mAh, or one of time or of length.")
        if "battery" in cells and cells["battery"].unit == "%" and cells["battery"].amount != 100:
            self._refuse("battery", "but a full one is 100%. Head the level at the start 'Charge'.")
        uses = [name for name in ("use_per_distance", "use_per_time") if name in cells]
        lasting = self._lasting()
        if not uses and not lasting:
            self._refuse_robot("is never used up. Give its 'Run time', 'Range', 'Use per time' or 'Use per distance'")
        if lasting:
            self._require_one_of([*lasting, *uses])
        self._require_one_of([name for name in ("charge_rate", "charge_time") if name in cells])

    def _require_one_of(self, names: list[str]) -> None:
        for name in names[1:]:
            self._refuse(name, f"but {self._robots[names[0]].column.heading.text!r} settles that already. Keep one.")

    def _as_charge(self, name: str, quantity: Quantity) -> float:
        """In the battery's own unit, from any in which a full one is known."""
        amount, unit = quantity
        for full in self._full:
            if _are_alike(unit, full.unit):
                amount = _converted(amount, unit, full.unit)
                return amount if full is self._full[0] else amount * self._full[0].amount / full.amount
        if amount:
            known = " or ".join(dict.fromkeys(full.unit or "no unit" for full in self._full))
            self._refuse(name, f"but the charge of this battery can be given only in {known}.")
        return 0.0

    def _rate(self, name: str, per: str) -> float:
        """Charge for each `per`, or 0 if the cell is empty."""
        if name not in self._cells or not self._cells[name].amount:
            return 0.0
        amount, unit = self._cells[name]
        of, _, each = unit.partition("/")
        if unit and not each:
            self._refuse(name, "but must be a rate, as in %/min, W or Wh/km.")
        return self._as_charge(name, Quantity(amount, of)) / self._in(name, Quantity(1.0, each), per)

    def _in(self, name: str, quantity: Quantity, target: str) -> float:
        """A time or a length, in the problem's unit of those."""
        if not _are_alike(quantity.unit, target):
            what = "lengths" if name == "use_per_distance" or self._is_range(name) else "durations"
            self._refuse(name, f"which does not fit the {what}: they are in {target or 'no stated unit'}.")
        return _converted(*quantity, target)

    def _refuse(self, name: str, reason: str) -> NoReturn:
        fact, (amount, unit) = self._robots[name], self._cells[name]
        fact.refuse_at(self._robot, f"{fact.column.heading.text!r} is {amount:g} {unit or 'with no unit'}, {reason}")

    def _refuse_robot(self, reason: str) -> NoReturn:
        robots = self._robots
        raise InputError(f"{robots.place_of(self._robot)}: the battery of {robots.names[self._robot]!r} {reason}.")
