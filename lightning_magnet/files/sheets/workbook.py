"""The sheets of a workbook, as they look to the person who keeps it."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from lightning_magnet.core import limits
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.files.cells.values import Cell, Shown, as_text
from lightning_magnet.files.sheets.markup import Markup, Position, comments_in, unit_shown
from lightning_magnet.files.sheets.sheet import HEADER_WITHIN, Sheet
from lightning_magnet.files.text import require_readable

_UNSAVED = "a formula with no saved value"
_DAY_ZERO = datetime.datetime(1899, 12, 31)  # a time of 24:00 or more is stored as a date just after this


@contextmanager
def _as_workbook() -> Iterator[None]:
    try:
        yield
    except PasswordError:
        raise InputError("this workbook has a password. Save a copy without one.") from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, EOFError):
        raise InputError("this is not a whole xlsx workbook. Is the file cut off, or of another kind?") from None


class Workbook:
    """An xlsx file, whose sheets are read one by one as they are asked for."""

    def __init__(self, path: Path) -> None:
        require_readable(path)
        self._path = path
        with _as_workbook():
            if zipfile.is_zipfile(path):
                with zipfile.ZipFile(path) as archive:
                    unpacked = sum(entry.file_size for entry in archive.infolist())
                limits.require_at_most(unpacked, limits.FILE_BYTES, "unpacked bytes")
            with path.open("rb") as file:
                self._book = CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        self.hidden = [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible]

    def sheet(self, name: str) -> Sheet:
        with _as_workbook():
            with zipfile.ZipFile(self._path) as archive:
                markup = Markup(archive, name)
                comments = comments_in(archive)
                with located(f"sheet {name!r}"):
                    tidied = markup.without_spaces(archive) if markup.is_scattered() else None
            book = self._book if tidied is None else CalamineWorkbook.from_filelike(tidied)
            source = book.get_sheet_by_name(name, load_merged_cells=True)
            rows: list[list[Any]] = source.to_python(skip_empty_area=False, preserve_errors=True)
        if not set(map(type, chain.from_iterable(rows))) <= {str, float}:
            rows = [[cell if type(cell) in {str, float} else _shown(cell) for cell in row] for row in rows]
        _apply(markup, rows)
        for first, last in source.merged_cell_ranges:
            _fill_merged(rows, first, last)
        hidden_rows, hidden_columns = markup.hidden()
        return Sheet(
            name=name,
            top=rows[:HEADER_WITHIN],
            rows_from=lambda first: rows[first:],
            hidden_rows=hidden_rows,
            hidden_columns=hidden_columns,
            struck=markup.struck(),
            is_hidden=name in self.hidden,
            comments=comments,
        )


def _shown(value: object) -> Cell:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int):
        return float(value)
    if isinstance(value, datetime.date) and value.year == 1900:
        value = datetime.datetime.fromisoformat(str(value)) - _DAY_ZERO
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds()), 3), 60)
        sign = "-" if value.total_seconds() < 0 else ""
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    return str(value)


def _fill_merged(rows: list[list[Cell]], first: Position, last: Position) -> None:
    """A merged cell's value holds for all that it covers, unless it is a title with its row to itself."""
    top, left = first
    if top >= len(rows) or left >= len(rows[top]):
        return
    if last[1] > left and sum(cell != "" for cell in rows[top]) < 2:
        return
    value = rows[top][left]
    for row in rows[top : last[0] + 1]:
        for column in range(left, min(last[1] + 1, len(row))):
            row[column] = value


def _apply(markup: Markup, rows: list[list[Cell]]) -> None:
    for row, column in markup.formulas():
        rows.extend([] for _ in range(row + 1 - len(rows)))
        rows[row].extend([""] * (column + 1 - len(rows[row])))
        if rows[row][column] == "":
            rows[row][column] = _UNSAVED
    for (row, column), code in markup.formatted():
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = _formatted(rows[row][column], code)


def _formatted(cell: Cell, code: str) -> Cell:
    if isinstance(cell, str):
        return _time_shown(cell, code.lower()) if ":" in code or "h.m" in code.lower() else cell
    if unit := unit_shown(code):
        digits = f"{Decimal(as_text(cell)):f}"
        # Three decimals could be taken for thousands.
        return f"{digits}0 {unit}" if digits[-4:-3] == "." else f"{digits} {unit}"
    if "%" in code:
        return f"{Decimal(repr(cell)).scaleb(2):f}%"
    whole, point, decimals = code.partition(".")
    if not whole.isdecimal() or round(cell, len(decimals)) != cell:
        return cell
    text = f"{cell:0{len(code)}.{len(decimals)}f}"
    if not point:
        return text
    if text == repr(cell) and not cell.is_integer():
        return cell
    shown = Shown(cell)
    shown.text = text
    return shown


def _time_shown(text: str, code: str) -> str:
    """A time as its format shows it, which is how a CSV file of the sheet would have it. No part of it is lost."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return f"{text} 00:00"  # calamine gives midnight as a date alone, which as a deadline is the end of that day
    match = re.fullmatch(r"(\d+):(\d\d):([\d.]+)", text)
    if match is None:
        return text
    hours, minutes, seconds = int(match[1]), match[2], match[3]
    if "h" not in code and (not hours or "[m" in code):
        return f"{60 * hours + int(minutes)} min {float(seconds):g} s"
    rest = minutes if seconds == "00" and ":s" not in code else f"{minutes}:{seconds}"
    # Where am or pm is shown, the 0 in front says as much, and leaves the cell fit for a length of time too.
    return f"{hours:02}:{rest}" if "hh" in code or "am/pm" in code else f"{hours}:{rest}"
