"""Rows that are not what the others are: totals, and figures about the columns."""

import re
from collections.abc import Sequence

import numpy as np

from lightning_magnet.core.arrays import BoolArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.amounts import Amounts
from lightning_magnet.files.cells import as_text
from lightning_magnet.files.columns import Column
from lightning_magnet.files.headings import is_property, is_total, may_be_a_figure, names_a_robot
from lightning_magnet.files.hints import listed, option
from lightning_magnet.files.table import Table


def without_totals(table: Table, key: str, summed: Sequence[Column], what: str) -> Table:
    """The table less the rows that add up the `summed` columns. Any other row that seems no `what` is refused."""
    names = table[key]
    kept = np.ones(len(table), np.bool_)
    totals = []
    # A second table under the first has the columns' names down its side.
    headings = {column.heading.name for column in summed if names_a_robot(column.heading.name)}
    for code, cell in enumerate(names.values):
        name = as_text(cell)
        if name in headings or (may_be_a_figure(name) and (is_total(name) or is_property(name))):
            totals += np.flatnonzero(names.codes == code).tolist()
    kept[totals] = False
    doubtful = []
    for row in sorted(totals):
        if is_total(as_text(names[row])) and _adds_up(table, summed, row, kept):
            table.hints.pass_over(f"{table.place(row)} (a total)")
        else:
            doubtful.append(row)
    if doubtful:
        labels = list(dict.fromkeys(as_text(names[row]) for row in doubtful))
        raise InputError(
            f"{table.place(doubtful[0])}: {listed(labels)} would be read as naming {what}s, "
            "but may head totals or figures about the columns. "
            f"To do without such rows, add {option('--ignore', labels)}. Otherwise rename them."
        )
    return table.select(kept)


def _adds_up(table: Table, columns: Sequence[Column], row: int, counted: BoolArray) -> bool:
    """Whether the row holds the sums of the counted rows: of all of them, or of the run just above it."""
    start = max(np.flatnonzero(~counted[:row]), default=-1) + 1
    filled = [column for column in columns if column.filled[row]]
    try:
        values = np.array([Amounts.of(table, column, "").as_written() for column in filled]).reshape(-1, len(table))
    except InputError:
        return False
    sums = (np.nansum(values[:, counted], axis=1), np.nansum(values[:, start:row], axis=1))
    return bool(filled) and any(np.allclose(values[:, row], total, rtol=1e-6) for total in sums)


def refuse_unnamed_total(table: Table, key: str, columns: Sequence[Column], what: str) -> None:
    """A last row that adds up the others, by more than chance would, is a total whatever it is called."""
    last = len(table) - 1
    if last < 2 or not re.fullmatch(r"\D{3,}", name := as_text(table[key][last])):
        return
    differing = {tuple(column.texts()) for column in columns if column.filled[last]}
    if len(differing) < 2 and (last < 4 or " " in name):
        return
    if _adds_up(table, columns, last, np.arange(len(table)) < last):
        raise InputError(
            f"{table.place(last)}: {name!r} holds the sums of the rows above. To do without it, "
            f"add {option('--ignore', [name])}. If it is a {what}, move it up a row."
        )
