"""A table's columns, each held as its distinct cells, so that a million rows cost little more than their variety."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice, repeat, zip_longest

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.files.cells.headings import Heading
from lightning_magnet.files.cells.values import Cell, as_text
from lightning_magnet.files.sheets.sheet import Cells

_CHUNK = 500  # rows, few enough to be freed before the garbage collector looks at them


@dataclass(frozen=True, eq=False)
class Column:
    heading: Heading
    values: list[Cell]  # the distinct cells in order of appearance, after the empty one
    codes: IntArray  # (rows,) each row's index into `values`

    def __getitem__(self, row: int) -> Cell:
        return self.values[self.codes[row]]

    @cached_property
    def filled(self) -> BoolArray:
        is_filled = [not isinstance(cell, str) or cell.strip() != "" for cell in self.values]
        return np.array(is_filled)[self.codes]

    def texts(self) -> list[str]:
        texts = [as_text(cell) for cell in self.values]
        return [texts[code] for code in self.codes.tolist()]

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def select(self, rows: BoolArray) -> "Column":
        """These rows alone, without the values that only the others held."""
        codes = np.append(0, self.codes[rows])
        used, first = np.unique(codes, return_index=True)
        used = used[np.argsort(first)]
        renumbered = np.zeros(len(self.values), np.int64)
        renumbered[used] = np.arange(len(used))
        return replace(self, values=[self.values[code] for code in used.tolist()], codes=renumbered[codes[1:]])


class ColumnBuilder:
    """Gathers one column's cells."""

    def __init__(self) -> None:
        self._index: defaultdict[Cell, int] = defaultdict(count(1).__next__, {"": 0})
        self._codes = array("i")

    def add(self, first_row: int, cells: tuple[Cell, ...]) -> None:
        self._pad(first_row)
        self._codes.extend(map(self._index.__getitem__, cells))

    def _pad(self, rows: int) -> None:
        self._codes.extend(repeat(0, rows - len(self._codes)))

    @property
    def distinct(self) -> int:
        return len(self._index) - 1

    def finish(self, heading: Heading, rows: int) -> Column:
        self._pad(rows)
        return Column(heading, list(self._index), np.asarray(self._codes).astype(np.int64))


def gather(rows: Iterable[Cells], builders: list[ColumnBuilder]) -> Iterator[int]:
    """Deal the rows' cells out to `builders`, adding to them for longer rows. Yields the count of rows now and then."""
    rows = iter(rows)
    done = 0
    while chunk := list(islice(rows, _CHUNK)):
        for at, cells in enumerate(zip_longest(*chunk, fillvalue="")):
            if at == len(builders):
                builders.append(ColumnBuilder())
            builders[at].add(done, cells)
        done += len(chunk)
        yield done
