"""Rows out to the terminal, CSV and xlsx. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells import FORMULA_START
from lightning_magnet.files.text import replacing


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


def write_xlsx(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    import openpyxl
    from openpyxl.utils.exceptions import IllegalCharacterError

    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "Plan", "A2"
    for row in [headings, *rows]:
        try:
            sheet.append(row)
        except IllegalCharacterError:
            raise InputError(
                f"{path}: xlsx cannot hold the control characters in {row!r}. Write JSON or CSV."
            ) from None
    for column in sheet.columns:
        for cell in column:
            if isinstance(cell.value, str):
                cell.data_type, cell.number_format = "s", "@"
        sheet.column_dimensions[column[0].column_letter].width = min(
            60, 3 + max(len(str(cell.value)) for cell in column)
        )
    content = io.BytesIO()
    with replacing(path) as partial:
        book.save(content)
        partial.write_bytes(content.getvalue())
