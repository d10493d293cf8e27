"""Tables as people save them, read into rows of names and numbers."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.files.cells import FORMULA_START, Cell, Percent, as_text, decimal_mark, parse_number
from lightning_magnet.files.sheets import sheets_of

SUFFIXES = (".csv", ".tsv", ".xlsx")
_HEADER_WITHIN = 100  # rows
_ALIKE = 0.82
_BRACKETS = r"\s*[(\[](.*)[)\]]$"
_TIME_UNITS = ("ms", "s|secs?|seconds?", "mins?|minutes?", "h|hrs?|hours?", "days?")

Rows = dict[int, dict[str, Any]]  # by row number, without the empty cells


@dataclass(frozen=True)
class Layout:
    """The columns of one kind of table."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    text: tuple[str, ...] = ()  # columns of names, which are never read as numbers
    shares: tuple[str, ...] = ()  # columns between 0 and 1, which a heading may give in percent
    open_ended: bool = False  # whether any other heading is a column of numbers too
    excluded: tuple[str, ...] = ()  # headings that mark a table as another kind
    aliases: dict[str, str] = field(default_factory=dict)

    @property
    def known(self) -> tuple[str, ...]:
        return self.required + self.optional

    def column(self, heading: Cell) -> str:
        """The column that a heading stands for, whatever its case, spacing or unit in brackets."""
        key = re.sub(r"[\s_-]+", "_", re.sub(_BRACKETS, "", as_text(heading)).lower())
        key = self.aliases.get(key, key)
        return key if key in self.known else as_text(heading)

    def fits(self, headings: Sequence[Cell]) -> bool:
        named = {self.column(heading).lower() for heading in headings} - {""}
        return set(self.required) <= named and len(named) > 1 and not named & set(self.excluded)


class Table(NamedTuple):
    layout: Layout
    columns: list[str]
    rows: Rows


def read_table(path: Path, layouts: Sequence[Layout]) -> Table:
    """Read the table of the first sheet with a header that fits one of `layouts`."""
    seen: list[str] = []
    for separator, rows in sheets_of(path):
        top = list(islice(rows, _HEADER_WITHIN))
        whole = {at: row for at, row in enumerate(top) if not isinstance(row, InputError)}
        headers = [(at, layout) for at, row in whole.items() for layout in layouts if layout.fits(row)]
        if headers:
            # A title can hold a column's name too, but fills fewer cells than the header.
            at, layout = max(headers, key=lambda header: sum(map(bool, map(as_text, whole[header[0]]))))
            return _table(layout, at + 1, whole[at], chain(top[at + 1 :], rows), separator)
        seen += (as_text(cell).lower() for row in whole.values() for cell in row)
    wanted = "; or ".join(", ".join(layout.required) for layout in layouts)
    raise InputError(f"no header row was found. It needs the columns: {wanted}.{_near_miss(seen, layouts)}")


def read_plan(path: Path, layout: Layout) -> Table:
    """Like `read_table`, but takes off the apostrophes that keep names in a CSV plan from being formulas."""
    found = read_table(path, [layout])
    if path.suffix.lower() != ".xlsx":
        for row in found.rows.values():
            row.update({c: row[c][1:] for c in layout.text if re.match(f"'{FORMULA_START}", row.get(c, ""))})
    return found


def _near_miss(headings: list[str], layouts: Sequence[Layout]) -> str:
    for column in (column for layout in layouts for column in layout.required):
        for near in difflib.get_close_matches(column, headings, 1, 0.75):
            if near != column:
                return f" Should '{near}' be '{column}'?"
    return ""


def _table(
    layout: Layout, header: int, headings: Sequence[Cell], body: Iterable[Sequence[Cell] | InputError], separator: str
) -> Table:
    columns = [layout.column(heading) for heading in headings]
    named = {column: as_text(heading) for column, heading in zip(columns, headings) if column}
    for column in named:
        if columns.count(column) > 1:
            raise InputError(f"row {header}: there are two columns '{column}'.")
        # Other columns, such as notes, are passed over. One that is nearly ours would be lost silently.
        if column not in layout.known and difflib.get_close_matches(column.lower(), layout.known, 1, _ALIKE):
            require_known("column", column.lower(), layout.known)
    rows: Rows = {}
    for number, cells in enumerate(body, start=header + 1):
        if isinstance(cells, InputError):
            raise InputError(f"row {number}: {cells}")
        filled = {at: cell for at, cell in enumerate(cells) if as_text(cell)}
        if not filled or list(cells) == list(headings):
            continue
        if separator and max(filled) >= len(columns):
            raise InputError(f"row {number} has more cells than the header. Is a decimal comma not in quotes?")
        rows[number] = {columns[at]: cell for at, cell in filled.items() if at < len(columns) and columns[at]}
    kept = [column for column in named if layout.open_ended or column in layout.known]
    _refuse_stand_ins(layout, [column for column in named if column not in kept], kept, rows)
    _refuse_mixed_units([named[column] for column in kept])
    rows = {number: {column: row[column] for column in kept if column in row} for number, row in rows.items()}
    _convert(rows, layout.text, separator)
    for column in layout.shares:
        if "%" in named.get(column, ""):
            _from_percent(rows, column)
    return Table(layout, kept, {number: row for number, row in rows.items() if row})


def _refuse_stand_ins(layout: Layout, unknown: list[str], kept: list[str], rows: Rows) -> None:
    """An unknown column of numbers may be a missing optional one under another name."""
    missing = [column for column in layout.optional if column not in kept]
    for column in unknown if missing else ():
        if any(re.fullmatch(r"[.,]?\d[\d.,\s]*%?", as_text(row.get(column))) for row in rows.values()):
            raise InputError(f"there is no {missing[0]} column, but '{column}' holds numbers. Rename it, or remove it.")


def _refuse_mixed_units(headings: list[str]) -> None:
    units = {unit: h for h in headings for unit in _TIME_UNITS if re.search(rf"[(\[]({unit})[)\]]$", h.lower())}
    if len(units) > 1:
        raise InputError("'{}' and '{}' are in different units. Use one for all times.".format(*units.values()))


def _convert(rows: Rows, text: tuple[str, ...], separator: str) -> None:
    written = (cell for row in rows.values() for c, cell in row.items() if c not in text and isinstance(cell, str))
    mark = decimal_mark(written) or ("." if separator == "," else "")
    for number, row in rows.items():
        for column, cell in row.items():
            if column in text:
                row[column] = as_text(cell)
            elif isinstance(cell, str):
                try:
                    row[column] = parse_number(cell, mark)
                except InputError as error:
                    raise InputError(f"row {number}: {column} is {error}") from None


def _from_percent(rows: Rows, column: str) -> None:
    """Under a heading with a percent sign, a plain 85 is 85%."""
    plain = [row for row in rows.values() if type(row.get(column)) is float]
    if 0 < max((row[column] for row in plain), default=0) <= 1:
        raise InputError(f"{column} is headed %, but no value is above 1. Take the % off, or put it on each value.")
    for row in plain:
        row[column] = Percent.of(repr(row[column]))
