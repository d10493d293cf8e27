"""Rows out to the terminal, CSV and xlsx. Users' text stays text in each."""

import csv
import datetime
import io
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lightning_magnet.core import limits
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.files.cells.values import FORMULA_START
from lightning_magnet.files.plans.presentation import ExactLength, Percentage, ReportTable, shown
from lightning_magnet.files.replacing import replacing
from lightning_magnet.files.sheets.names import SUMMARY_SHEET

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet

_SHEET_ROWS = 1_048_575
_MEASURED_ROWS = 1000  # from which a column's width is taken


def printable(text: str) -> str:
    """Control characters written out, so that a name cannot move the cursor or break a line."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[bool]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = (
        Column(printable(text), justify="right" if right else "left", overflow="fold")
        for text, right in zip(headings, numeric)
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000
    console.print(printable(title), table, soft_wrap=False)


def csv_text(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    buffer = io.StringIO()
    plain = csv.writer(buffer)
    quoting = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    for row in [headings, *rows]:
        cells = [f"'{cell}" if isinstance(cell, str) and re.match(FORMULA_START, cell) else cell for cell in row]
        has_outer_spaces = any(isinstance(cell, str) and cell != cell.strip() for cell in cells)
        (quoting if has_outer_spaces else plain).writerow(cells)
    return buffer.getvalue()


def write_csv(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = csv_text(headings, rows)
    with replacing(path) as partial:
        # Excel reads UTF-8 only after a byte-order mark.
        partial.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def write_xlsx(path: Path, tables: Sequence[ReportTable]) -> None:
    """A sheet for each table, ready to print."""
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.worksheets[0])
    for table in tables:
        with located(path):
            _fill_sheet(book.create_sheet(table.title), table)
    content = io.BytesIO()
    with replacing(path) as partial:
        book.save(content)
        partial.write_bytes(content.getvalue())


def _fill_sheet(sheet: "Worksheet", table: ReportTable) -> None:
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils.exceptions import IllegalCharacterError

    limits.require_at_most(len(table.rows), _SHEET_ROWS, "rows of a sheet")
    for number, row in enumerate([table.headings, *table.rows], start=1):
        try:
            sheet.append(row)
        except IllegalCharacterError:
            raise InputError(f"xlsx cannot hold the control characters in {row!r}. Write JSON or CSV.") from None
        for at, value in enumerate(row, start=1):
            if isinstance(value, ExactLength):
                sheet.cell(number, at, value.amount).number_format = f'0.00 "{value.unit}"'
    left = Alignment(horizontal="left")
    for column in sheet.columns:
        for cell in column:
            if isinstance(cell.value, str):
                # The file format takes "_x0012_" for one character, unless its first underscore is written so too.
                cell.value = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", cell.value)
                cell.data_type = "s"
            if (number_format := _number_format(cell.value)) is not None:
                cell.number_format = number_format
            if type(cell.value) is float and float(f"{cell.value:.16g}") != cell.value and math.isfinite(cell.value):
                cell.value = repr(cell.value)  # openpyxl would write 16 digits, which is one too few
                cell.data_type = "n"
            if table.title == SUMMARY_SHEET:
                cell.alignment = left
        column[0].font = Font(bold=True)
        column[0].fill = PatternFill("solid", fgColor="DDE8F0")
        widest = max(len(shown(cell.value)) for cell in column[:_MEASURED_ROWS])
        sheet.column_dimensions[column[0].column_letter].width = min(100, 3 + widest)
    sheet.freeze_panes = "A2"
    sheet.print_title_rows = "1:1"
    sheet.page_setup.orientation = "landscape"
    sheet.page_setup.fitToHeight = 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = True


def _number_format(value: object) -> str | None:
    if isinstance(value, str):
        return "@"
    if isinstance(value, Percentage):
        return "0.0%"
    if isinstance(value, datetime.datetime):
        return "yyyy-mm-dd hh:mm:ss"
    return "hh:mm:ss" if isinstance(value, datetime.time) else None
