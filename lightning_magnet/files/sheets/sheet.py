"""A sheet of cells, and the one that a text file holds."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.values import Cell
from lightning_magnet.files.text import read_text

HEADER_WITHIN = 100  # rows
_SEPARATORS = ",;\t|"

Cells = Sequence[Cell]


@dataclass(frozen=True)
class Sheet:
    """A workbook's sheet, or a text file.

    Attributes:
        name: The sheet's name, or the file's.
        top: The first rows, among which is the header.
        rows_from: Gives the rows from an index on.
        separator: What parts a text file's cells. It is empty for a workbook.
        surely_filled: A number of rows that are known to hold something, before any is read.
        hidden_rows: Their indices.
        hidden_columns: Their indices, in runs.
        struck: The row and column of each cell that is struck out.
        is_hidden: Whether the whole sheet is.
        comments: Those on the cells of its workbook.
    """

    name: str
    top: Sequence[Cells]
    rows_from: Callable[[int], Iterable[Cells]]
    separator: str = ""
    surely_filled: int = 0
    hidden_rows: Sequence[int] = ()
    hidden_columns: Sequence[range] = ()
    struck: Collection[tuple[int, int]] = ()
    is_hidden: bool = False
    comments: Collection[str] = ()


def text_sheet(path: Path, sense: Callable[[Sequence[Cells]], int]) -> Sheet:
    """A text file, split at the separator that makes the most `sense` of its first rows."""
    text = read_text(path)
    start = text[: 2**22]
    tops = {separator: _top(start, separator) for separator in _SEPARATORS}
    separator = max(tops, key=lambda each: (sense(tops[each]), sum(map(len, tops[each]))))
    return Sheet(
        name=path.name,
        top=tops[separator],
        rows_from=lambda first: _rows(text, separator, first),
        separator=separator,
        surely_filled=0 if '"' in text else text.count("\n") - len(re.findall(r"\n[,;\t| ]*(?=\n)", text)) - 1,
    )


def _reader(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)


def _tolerant(reader: Iterator[list[str]], count: int) -> list[Cells]:
    """The next rows, of which one that cannot be split is left empty: a title may hold stray quotes."""
    rows: list[Cells] = []
    while len(rows) < count:
        try:
            rows.append(next(reader))
        except csv.Error:
            rows.append([])
        except StopIteration:
            break
    return rows


def _top(text: str, separator: str) -> list[Cells]:
    return _tolerant(_reader(text, separator), HEADER_WITHIN)


def _rows(text: str, separator: str, first: int) -> Iterator[Cells]:
    reader = _reader(text, separator)
    number = len(_tolerant(reader, first))
    try:
        for row in reader:
            number += 1
            yield row
    except csv.Error:
        raise InputError(f"row {number + 1}: a quote is left open, or has text right after it.") from None


@cache
def column_index(letters: str) -> int:
    """The index from 0 of the column that a spreadsheet calls so."""
    index = 0
    for letter in letters:
        index = 26 * index + ord(letter) - ord("A") + 1
    return index - 1


def column_letters(index: int) -> str:
    """What a spreadsheet calls the column at an index from 0."""
    before, last = divmod(index, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)
