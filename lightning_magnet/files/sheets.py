"""The rows of cells in a CSV file or a workbook."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from lightning_magnet.core import limits
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells import Cell, Percent
from lightning_magnet.files.text import read_text, require_readable

_SEPARATORS = ",;\t|"


class Sheet(NamedTuple):
    separator: str  # empty for a workbook
    rows: Iterator[Sequence[Cell] | InputError]  # an error stands for a row that cannot be split


def sheets_of(path: Path) -> Iterator[Sheet]:
    """A workbook's sheets, or a text file as each separator would split it. Only the right one shows a header."""
    if path.suffix.lower() == ".xlsx":
        return _workbook_sheets(path)
    text = read_text(path)
    return (Sheet(separator, _split(text, separator)) for separator in _SEPARATORS)


def _split(text: str, separator: str) -> Iterator[Sequence[Cell] | InputError]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        try:
            yield from reader
            return
        except csv.Error:
            yield InputError("a quote is left open, or has text right after it.")


@contextmanager
def _as_workbook() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            yield
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError):
        raise InputError("this is not a whole xlsx workbook. Is the file cut off?") from None


def _workbook_sheets(path: Path) -> Iterator[Sheet]:
    from openpyxl import load_workbook

    require_readable(path)
    content = path.read_bytes()
    with _as_workbook():
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist())
        limits.require_at_most(unpacked, limits.FILE_BYTES, "unpacked bytes")
        values, formulas = (load_workbook(io.BytesIO(content), read_only=True, data_only=on) for on in (True, False))
    for views in zip(values.worksheets, formulas.worksheets):
        with _as_workbook():
            for view in views:
                view.reset_dimensions()  # some programs state a wrong size, which would hide rows
            rows = [[_workbook_cell(*both) for both in zip(*row)] for row in zip(*views)]
        yield Sheet("", iter(rows))


def _workbook_cell(cell: Any, source: Any) -> Cell:
    if cell.value is None and source.data_type == "f" and cell.data_type == "n":
        return f"{source.value} (a formula with no saved value)"
    if isinstance(cell.value, bool) or not isinstance(cell.value, int | float):
        return None if cell.value is None else str(cell.value)
    if re.fullmatch("00+", cell.number_format or "") and cell.value == int(cell.value):
        return str(int(cell.value)).zfill(len(cell.number_format))
    return Percent(cell.value) if "%" in (cell.number_format or "") else float(cell.value)
