"""A column's numbers, with the units that its heading and its cells state."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import NoReturn

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray, as_number
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.values import Cell, as_text, plain_numbers, plain_percentages
from lightning_magnet.files.tables.columns import Column
from lightning_magnet.files.tables.table import Table

_NO_UNIT = re.compile(
    r"|optional|required|hard|total|each|approx\.?|est\.?|estimated|planned|-|#|no\.?|count|number", re.I
)
_SHARE = re.compile(r"%|0\s*(-|\u2013|to|\.\.)\s*1|fraction|share|success|detection|per \w+", re.IGNORECASE)


def heading_unit(column: Column) -> str:
    """What a heading has in brackets, unless that says nothing of the numbers."""
    return "" if _NO_UNIT.fullmatch(column.heading.unit) else column.heading.unit


@dataclass(frozen=True, eq=False)
class Amounts:
    """Each distinct cell of a column as a number, which is NaN for a blank, and the unit written in the cell."""

    table: Table
    column: Column
    what: str
    values: FloatArray
    written: list[str]  # empty if no cell has a unit

    @classmethod
    def of(cls, table: Table, column: Column, what: str) -> "Amounts":
        if (plain := plain_numbers(column.values, table.mark)) is not None:
            return cls(table, column, what, plain, [])

        if (shares := plain_percentages(column.values)) is not None:
            return cls(table, column, what, shares, ["", *["%"] * (len(shares) - 1)])

        def quantity(cell: Cell) -> tuple[float, str]:
            try:
                found = units.parse_quantity(cell, table.mark)
            except InputError as error:
                raise InputError(f"{what} is {error}") from None
            if found is None:
                raise InputError(f"{what} is {as_text(cell)!r}, but must be a number.")
            return found

        found = [each or (np.nan, "") for each in table.read_values(column, quantity)]
        written = [unit for _, unit in found]
        return cls(table, column, what, np.array([number for number, _ in found]), written if any(written) else [])

    @cached_property
    def units(self) -> list[str]:
        """The units that the numbers are in, the heading's first, with "" for any that states none. Zero needs none."""
        heading = heading_unit(self.column)
        if not self.written:
            return [heading] if heading or np.nan_to_num(self.values).any() else []
        is_stated = np.nan_to_num(self.values) != 0
        stated = {unit or heading for unit, counts in zip(self.written, is_stated.tolist()) if unit or counts}
        ordered = sorted(stated, key=units.rank)
        return list(dict.fromkeys([heading, *ordered] if heading else ordered))

    def refuse(self, code: int, reason: str) -> NoReturn:
        place = self.table.place(self.column.first_row(code))
        raise InputError(f"{place}: {self.what} is {as_text(self.column.values[code])!r}, {reason}")

    def doubt(self, code: int, reason: str, seems: str) -> None:
        message = f"{self.what} is {as_text(self.column.values[code])!r}, {reason}"
        self.table.doubt([self.column.heading.text], message, seems, self.column.first_row(code))

    def refuse_bare(self, advice: str) -> NoReturn:
        """Refuse the first number that has no unit."""
        bare = np.nan_to_num(self.values) != 0
        if self.written:
            bare &= np.array([not unit for unit in self.written])
        self.refuse(int(np.argmax(bare)), f"with no unit. {advice}")

    def in_unit(self, unit: str) -> "Amounts":
        """The same cells, as if their heading stated `unit` and no other."""
        return replace(self, column=replace(self.column, heading=replace(self.column.heading, unit=unit)))

    def as_written(self) -> FloatArray:
        """Row by row, whatever the unit."""
        return self.values[self.column.codes]

    def to(self, unit: str, bare: str | None = None, least: float = 0.0) -> FloatArray:
        """Row by row, in `unit`. A number that states none is in `bare`, which by default is `unit` too."""
        default = heading_unit(self.column) or (unit if bare is None else bare)
        values = self.values
        if self.written or default != unit:
            values = values.copy()
            for code in np.flatnonzero(np.nan_to_num(values)).tolist():
                source = (self.written[code] if self.written else "") or default
                try:
                    values[code] = units.convert(values[code], source, unit)
                except InputError as error:
                    self.refuse(code, f"but {error}")
        return self.within(values, least)

    def within(self, values: FloatArray, least: float = 0.0, most: float = limits.MAGNITUDE) -> FloatArray:
        """One of `values` per distinct cell, checked and laid out row by row."""
        for code in np.flatnonzero((values < least) | (values > most))[:1].tolist():
            with located(self.table.place(self.column.first_row(code))):
                as_number(self.what, float(values[code]), least, most)
        return values[self.column.codes]

    def plain(self, least: float = 0.0) -> FloatArray:
        """Row by row, where the unit does not matter as long as there is only one."""
        stated = [unit for unit in self.units if unit not in ("", "%")]
        return self.to(stated[0], least=least) if stated else self.within(self.values, least)

    def counts(self) -> FloatArray:
        if (unit := heading_unit(self.column)) and unit.lower() not in ("robots", "units"):
            self.table.doubt_column(self.column, f"is not understood with {unit!r}.", "that changes nothing")
        values = self.plain()
        for code in np.flatnonzero(np.nan_to_num(self.values) % 1)[:1].tolist():
            self.refuse(code, "but must be a whole number.")
        return values

    def shares(self, in_percent: bool = False) -> FloatArray:
        """Row by row, between 0 and 1. Under a heading with a percent sign, a plain 85 is 85%."""
        heading = heading_unit(self.column)
        if heading and not _SHARE.fullmatch(heading):
            self.table.doubt_column(self.column, f"is not understood with {heading!r}.", "that changes nothing")
        for code, unit in enumerate(self.written):
            if unit not in ("", "%"):
                self.refuse(code, "but must be a number between 0 and 1, or a percentage.")
        values = self.values.copy()
        plain = np.flatnonzero([not unit for unit in self.written]) if self.written else np.arange(len(values))
        if heading == "%" and 0 < np.nan_to_num(values[plain]).max(initial=0) <= 1:
            self.table.doubt(
                [self.column.heading.text],
                f"{self.what} is headed %, but no value is above 1. If 0.5 is a half, take the % off.",
                "it is half a percent",
            )
        if heading == "%" or in_percent:
            values[plain] = [float(Decimal(repr(value)) / 100) for value in values[plain].tolist()]
        for code in np.flatnonzero((values > 1) & (values <= 100))[:1].tolist():
            if isinstance(self.column.values[code], float) or "%" not in as_text(self.column.values[code]):
                number = self.values[code]
                raise InputError(
                    f"{self.table.place(self.column.first_row(code))}: {self.what} is {number:g}, but must lie "
                    f"between 0 and 1. Write {number / 100:g} or {number:g}%."
                )
        return self.within(values, most=1)


def common_unit(columns: Iterable[Amounts], advice: str) -> str:
    """The first unit that the columns state. A number without one is taken to be in it, if no other is stated."""
    columns = list(columns)
    stated = list(dict.fromkeys(unit for column in columns for unit in column.units if unit))
    for column in columns if len(stated) > 1 else ():
        if "" in column.units:
            column.refuse_bare(f"Others are in {stated[0]} and in {stated[1]}. {advice}")
    return stated[0] if stated else ""
