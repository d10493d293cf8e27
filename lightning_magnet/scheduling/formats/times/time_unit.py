"""The unit of a problem's times, which is that of its durations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from lightning_magnet.core.arrays import FloatArray, as_number
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.values import Cell, as_text, is_number
from lightning_magnet.files.tables.amounts import Amounts, common_unit, heading_unit
from lightning_magnet.files.tables.columns import Column
from lightning_magnet.files.tables.remarks import stated_units

_PATTERN = re.compile(r"[dmy/.\- ]*(h+:mm(:ss)?)?|time|clock|24 ?h|local( time)?", re.IGNORECASE)
_MINUTES_AND_SECONDS = re.compile(r"m+:ss|min:s(ec)?", re.IGNORECASE)
_ABOUT_DURATIONS = re.compile(
    r"(\bdurations?|(^|[^\w\s]\s*|\b(all|task|processing) )times?|^\W*(all|everything)?)(\W+(are|is|given|all))*\W*$",
    re.IGNORECASE,
)
ADVICE = "Put the unit in the heading, as in '(min)', or add --time-unit min."


def time_heading(column: Column) -> str:
    """The unit in a time column's heading. A pattern such as hh:mm is none, and "m" is minutes."""
    unit = heading_unit(column)
    if unit in ("m", "d"):
        return "min" if unit == "m" else unit
    return "" if _PATTERN.fullmatch(unit) else unit


def is_time_heading(unit: str) -> bool:
    """Whether what a heading has in brackets is about time, or nothing."""
    return unit in ("", *units.TIME) or (
        ":" in unit and bool(_PATTERN.fullmatch(unit) or _MINUTES_AND_SECONDS.fullmatch(unit))
    )


def counts_seconds(heading: str) -> bool:
    """Whether a heading's brackets say that 1:30 is minutes and seconds."""
    return bool(_MINUTES_AND_SECONDS.fullmatch(heading))


def as_times(amounts: Amounts) -> Amounts:
    """A column of lengths of time, with the spellings that are particular to time settled."""
    column = amounts.column
    unit = time_heading(column)
    values = amounts.values.copy()
    written = ["min" if each == "m" else each for each in amounts.written]
    for code, each in enumerate(written):
        if each == "%":
            amounts.refuse(
                code,
                "but must be a time. If these are chances of success, add a column 'Reward' for the tasks and "
                "a row 'Capacity' for the robots.",
            )
        if each not in ("", unit, *units.TIME):
            amounts.refuse(code, "but must be a time.")
    with_colons = {code: as_text(cell) for code, cell in enumerate(column.values) if units.is_hours_and_minutes(cell)}
    # A spreadsheet turns a typed 1:30 into 1:30:00, so only seconds other than 00 show which was meant.
    has_seconds = any(re.search(r":\d\d:(?!00$)", text) for text in with_colons.values())
    for code, text in with_colons.items():
        is_short = text.count(":") == 1
        if is_short and counts_seconds(unit):
            values[code] /= 60
        elif (counts_seconds(unit) or unit in ("min", "s")) and values[code] and (is_short or not has_seconds):
            hours, minutes = map(int, re.findall(r"\d+", text)[:2])
            readings = f"'{hours} h {minutes} min' or '{hours} min {minutes} s'"
            trouble = "could be hours or minutes" if is_short else "is hours, but may have been typed as minutes"
            amounts.doubt(code, f"which {trouble}. Write {readings}.", "it is hours")
    heading = replace(column.heading, unit="" if counts_seconds(unit) else unit)
    times = replace(amounts, column=replace(column, heading=heading), values=values, written=written)
    if "" in times.units and (with_colons or ":" in column.heading.unit):
        times.refuse_bare("Its column is written as 1:30. Write it so too, or give it its unit.")
    return times


def unit_in_remarks(remarks: Sequence[str], durations: Sequence[Amounts], others: Sequence[Column]) -> str | None:
    """The unit of times that state none, if a title or remark gives it plainly. `others` are the other times."""
    own = {unit for column in durations for unit in column.units}
    if "" in own:
        for foreign in stated_units(remarks, ("Wh", "kWh", "Ah", "mAh"))[:1]:
            foreign.refuse(f"If the robots' columns hold durations, say so. {ADVICE}")
    stated = stated_units(remarks, units.TIME)
    symbols = {each.symbol for each in stated}
    has_bare = any(not time_heading(column) and any(map(is_number, column.values)) for column in others)
    if not stated or not ("" in own or has_bare) or (len(symbols) == 1 and symbols == own):
        return None
    if len(symbols) == 1 and "" in own and any(_ABOUT_DURATIONS.search(each.lead) for each in stated):
        return stated[0].symbol
    # Among bare durations, a unit cannot matter if there are no other times, and minutes are the whole table's.
    if own <= {"", "min"} and (symbols == {"min"} or (own == {""} and not others)):
        return None
    return stated[-1].refuse(ADVICE)


@dataclass(frozen=True)
class TimeUnit:
    """Turns lengths of time into the unit of the durations.

    Attributes:
        symbol: That unit, or "" if nothing states it.
        bare: The unit of a time that states none, or None if the durations are in several, or there are none.
    """

    symbol: str
    bare: str | None
    durations: Sequence[Amounts] = ()

    @classmethod
    def of(cls, durations: Sequence[Amounts], given: str | None) -> "TimeUnit":
        """Of durations in several units, the finest is taken."""
        stated = sorted({unit for column in durations for unit in column.units}, key=units.rank)
        if given is None:
            common_unit(durations, ADVICE)
            symbol = next(filter(None, stated), "")
            return cls(symbol, symbol if len(set(stated) - {""}) < 2 else None, durations)
        bare = "min" if given.strip() == "m" else units.symbol(given)
        if bare not in units.TIME:
            raise InputError(f"the time unit is {given!r}, but must be s, min, h or d.")
        return cls(stated[0] if stated and "" not in stated else bare, bare, durations)

    def require(self, reason: str) -> str:
        """The unit, which must be known because of `reason`."""
        if self.symbol not in units.TIME:
            self._refuse_unstated(reason)
        return self.symbol

    def _refuse_unstated(self, reason: str) -> NoReturn:
        where = f" under {self.durations[0].column.heading.text!r}" if self.durations else ""
        raise InputError(f"the durations{where} have no unit of time, which matters because {reason}. {ADVICE}")

    @property
    def _advice_for_bare(self) -> str:
        return f"The durations are in several. {ADVICE}" if any(each.units for each in self.durations) else ADVICE

    def _convert(self, value: float, unit: str, what: str) -> float:
        if unit == self.symbol or not value:
            return value
        # Minutes beside bare durations say what the whole table is in. Any other unit is more likely an exception.
        if not self.symbol and unit == "min":
            return value
        return units.convert(value, unit, self.require(f"{what} is in {unit}"))

    def column(self, times: Amounts) -> FloatArray:
        """Row by row, with NaN for a blank."""
        if self.bare is None and "" in times.units:
            times.refuse_bare(self._advice_for_bare)
        if (
            not self.symbol
            and set(times.units) <= {"", "min"}
            and not any(map(units.is_hours_and_minutes, times.column.values))
        ):
            return times.within(times.values)
        for unit in set(times.units) - {"", self.symbol}:
            self.require(f"{times.column.heading.text!r} is in {unit}")
        return times.to(self.symbol, self.bare)

    def cell(self, cell: Cell, what: str, mark: str = ".", heading: str = "") -> float:
        """One length of time, such as a delay. `heading` is the unit that its column states."""
        try:
            value, unit = units.parse_quantity(cell, mark) or (np.nan, "?")
        except InputError as error:
            raise InputError(f"{what} is {error}") from None
        if counts_seconds(heading):
            heading = ""
            value /= 60 if as_text(cell).count(":") == 1 else 1
        stated = ("min" if unit == "m" else unit) or heading or self.bare
        if unit not in ("", "m", heading, *units.TIME):
            raise InputError(f"{what} is {as_text(cell)!r}, but must be a number or a time.")
        if stated is None and value:
            raise InputError(f"{what} is {as_text(cell)!r}, with no unit. {self._advice_for_bare}")
        if units.is_hours_and_minutes(cell):
            self.require(f"{what} is {as_text(cell)}")
        return as_number(what, self._convert(value, stated or "", what))
