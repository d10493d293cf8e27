"""Tables as people save them, in CSV or xlsx, read into rows of names and numbers."""

import csv
import difflib
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from lightning_magnet import limits
from lightning_magnet.errors import InputError, require_known
from lightning_magnet.files.text import read_text, require_readable

SUFFIXES = (".csv", ".tsv", ".xlsx")
FORMULA_START = r"[=+\-@\t\r']"
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 100  # rows
_GROUPED = r"[+-]?[1-9]\d{0,2}(?:%s\d{3})+"
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?")

Cell = str | float | None


@dataclass(frozen=True)
class Layout:
    """The columns of one kind of table."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    text: tuple[str, ...] = ()  # columns of names, which are never read as numbers
    open_ended: bool = False  # whether any other heading is a column of numbers too
    excluded: tuple[str, ...] = ()  # headings that mark a table as another kind
    aliases: dict[str, str] = field(default_factory=dict)

    def column(self, heading: Cell) -> str:
        """The column that a heading stands for, whatever its case, spacing or unit in brackets."""
        key = re.sub(r"[\s_-]+", "_", re.sub(r"\s*[(\[].*[)\]]$", "", as_text(heading)).lower())
        key = self.aliases.get(key, key)
        return key if key in self.required + self.optional else as_text(heading)

    def fits(self, columns: list[str]) -> bool:
        named = {column.lower() for column in columns if column}
        return set(self.required) <= named and len(named) > 1 and not named & set(self.excluded)


class Percent(float):
    """A number that was written with a percent sign, and is already divided by 100."""


class Table(NamedTuple):
    layout: Layout
    columns: list[str]
    rows: dict[int, dict[str, Any]]  # by row number, without the empty cells


def as_text(cell: Cell) -> str:
    return "" if cell is None else cell.strip() if isinstance(cell, str) else f"{cell:.15g}"


def read_table(path: Path, layouts: Sequence[Layout]) -> Table:
    """Read the table under the first header that fits one of `layouts`, which are tried in order."""
    sheets = _workbook_sheets(path) if path.suffix.lower() == ".xlsx" else _text_sheets(path)
    headings: list[str] = []
    for separator, rows in sheets:
        numbered = enumerate(rows, start=1)
        for number, cells in numbered:
            for layout in layouts:
                columns = [layout.column(cell) for cell in cells]
                if layout.fits(columns):
                    return _table(layout, number, cells, numbered, separator)
            headings += map(as_text, cells)
            if number == _HEADER_WITHIN:
                break
    wanted = "; or ".join(", ".join(layout.required) for layout in layouts)
    raise InputError(f"no header row was found. It needs the columns: {wanted}.{_near_miss(headings, layouts)}")


def read_plan(path: Path, layout: Layout) -> Table:
    """Like `read_table`, but takes off the apostrophes that keep names in a CSV plan from being formulas."""
    found = read_table(path, [layout])
    if path.suffix.lower() != ".xlsx":
        for row in found.rows.values():
            row.update({c: row[c][1:] for c in layout.text if re.match(f"'{FORMULA_START}", row.get(c, ""))})
    return found


def _near_miss(headings: list[str], layouts: Sequence[Layout]) -> str:
    for column in (column for layout in layouts for column in layout.required):
        for near in difflib.get_close_matches(column, [heading.lower() for heading in headings], 1, 0.75):
            if near != column:
                return f" Should '{near}' be '{column}'?"
    return ""


def _text_sheets(path: Path) -> Iterator[tuple[str, Iterable[Sequence[Cell]]]]:
    """The file as each separator would split it. Only the right one shows a header."""
    text = read_text(path)
    for separator in _SEPARATORS:
        yield separator, _split(text, separator)


def _split(text: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error as error:
        raise InputError(f"row {reader.line_num}: {error}. Is a quote left open?") from None


def _workbook_sheets(path: Path) -> Iterator[tuple[str, Iterable[Sequence[Cell]]]]:
    import openpyxl

    require_readable(path)
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        limits.require_at_most(unpacked, limits.FILE_BYTES, "unpacked bytes")
        content = path.read_bytes()
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=only) for only in (True, False)
            )
    except (zipfile.BadZipFile, KeyError, SyntaxError):
        raise InputError("this is not a whole xlsx workbook. Is the file cut off?") from None
    for sheets in zip(values.worksheets, formulas.worksheets):
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs state a wrong size, which would hide rows
        yield "", ([_workbook_cell(*both) for both in zip(*rows)] for rows in zip(*sheets))


def _workbook_cell(cell: Any, source: Any) -> Cell:
    if cell.value is None and source.data_type == "f" and cell.data_type == "n":
        return f"{source.value} (a formula with no saved value)"
    if isinstance(cell.value, bool) or not isinstance(cell.value, int | float):
        return None if cell.value is None else str(cell.value)
    if re.fullmatch("00+", cell.number_format or "") and cell.value == int(cell.value):
        return str(int(cell.value)).zfill(len(cell.number_format))
    return Percent(cell.value) if "%" in (cell.number_format or "") else float(cell.value)


def _table(
    layout: Layout,
    header_row: int,
    headings: Sequence[Cell],
    body: Iterator[tuple[int, Sequence[Cell]]],
    separator: str,
) -> Table:
    columns = [layout.column(heading) for heading in headings]
    named = [column for column in columns if column]
    for column in named:
        if named.count(column) > 1:
            raise InputError(f"row {header_row}: there are two columns '{column}'.")
        _refuse_misspelling(column, layout)
    rows: dict[int, dict[str, Any]] = {}
    for number, cells in body:
        filled = {at: cell for at, cell in enumerate(cells) if as_text(cell)}
        if not filled or list(cells) == list(headings):
            continue
        if separator and max(filled) >= len(columns):
            raise InputError(f"row {number} has more cells than the header. Is a decimal comma not in quotes?")
        rows[number] = {columns[at]: cell for at, cell in filled.items() if at < len(columns) and columns[at]}
    numeric = [
        c for c in named if c not in layout.text and (layout.open_ended or c in layout.required + layout.optional)
    ]
    in_percent = {column for column, heading in zip(columns, headings) if "%" in as_text(heading)}
    _convert(rows, numeric, layout.text, in_percent, separator)
    _refuse_stand_ins(layout, named, rows)
    kept = [column for column in named if column in numeric or column in layout.text]
    return Table(layout, kept, {n: {c: row[c] for c in kept if c in row} for n, row in rows.items() if row})


def _refuse_misspelling(column: str, layout: Layout) -> None:
    """Other columns, such as notes, are passed over. One that is nearly ours would be lost silently."""
    known = layout.required + layout.optional
    alike = [name for name in known if len(name) > 3 and name[0] == column[0].lower()]
    if column not in known and difflib.get_close_matches(column.lower(), alike, 1, 0.75):
        require_known("column", column.lower(), known)


def _refuse_stand_ins(layout: Layout, columns: list[str], rows: dict[int, dict[str, Any]]) -> None:
    """An unknown column of numbers may be a missing optional one under another name."""
    missing = [column for column in layout.optional if column not in columns]
    for column in columns if missing and not layout.open_ended else ():
        cells = [as_text(row[column]) for row in rows.values() if column in row]
        if (
            column not in layout.required + layout.optional
            and cells
            and all(re.fullmatch(r"[\d.,\s%]+", c) for c in cells)
        ):
            raise InputError(f"there is no {missing[0]} column, but '{column}' holds numbers. Rename it, or remove it.")


def _convert(
    rows: dict[int, dict[str, Any]], numeric: list[str], text: tuple[str, ...], in_percent: set[str], separator: str
) -> None:
    written = (row[c] for row in rows.values() for c in numeric if isinstance(row.get(c), str))
    mark = _decimal_mark(written) or ("." if separator == "," else "")
    for number, row in rows.items():
        for column, cell in row.items():
            if column in text:
                row[column] = as_text(cell)
            elif column in numeric:
                try:
                    value = _number(cell, mark) if isinstance(cell, str) else cell
                except InputError as error:
                    raise InputError(f"row {number}: {column} is {error}") from None
                plain = column in in_percent and type(value) is float
                row[column] = float(Decimal(repr(value)) / 100) if plain else value


def _decimal_mark(cells: Iterable[str]) -> str:
    """The decimal mark that the table's own numbers prove, if they prove exactly one."""
    marks = set()
    for cell in cells:
        digits = cell.strip(" %")
        last = re.search(r"([.,])\d+([eE][+-]?\d+)?$", digits)
        if last and not re.fullmatch(_GROUPED % re.escape(last[1]), digits):
            marks.add(last[1])
    return marks.pop() if len(marks) == 1 else ""


def _number(cell: str, mark: str) -> float | str:
    """The cell's number, or its text where it holds none."""
    digits = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}\b)", "", cell.strip().removesuffix("%").strip()).replace("\u2212", "-")
    if not mark and re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", digits):
        whole, decimal = re.sub("[.,]", "", digits), digits + "0"
        raise InputError(f"{digits}, which could be thousands or decimals. Write {whole} or {decimal}.")
    for group, point in (",.", ".,"):
        if mark != group and re.fullmatch(_GROUPED % re.escape(group) + rf"({re.escape(point)}\d*)?", digits):
            digits = digits.replace(group, "")
            break
    digits = digits.replace(",", ".")
    if not _PLAIN.fullmatch(digits):
        return cell.strip()
    return Percent(Decimal(digits) / 100) if cell.strip().endswith("%") else float(digits)
