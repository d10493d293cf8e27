"""Rows and columns that sum up the others. One is passed over if both its name and its numbers say so."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.headings import parse_heading, untagged
from lightning_magnet.files.cells.values import as_text
from lightning_magnet.files.tables.amounts import Amounts
from lightning_magnet.files.tables.columns import Column
from lightning_magnet.files.tables.table import Table

SUMS = ("total", "subtotal", "sum", "overall", "summe", "gesamt", "average", "avg", "mean")
_SUM = rf"(?<![^\W_])(?:{'|'.join(SUMS)})s?(?![^\W_])"
_MENTION = re.compile(_SUM, re.IGNORECASE)
_TOTAL = re.compile(rf".*{_SUM}\W*|sub\W?total.*|total (time|duration)", re.IGNORECASE)


def _is_total(name: str) -> bool:
    """As "Total", "North total" and "Subtotal aisle A" are. "Total station" only mentions one."""
    return bool(_TOTAL.fullmatch(parse_heading(name).name))


def without_totals(table: Table, key: str, summed: Sequence[Column], what: str) -> Table:
    """The table less the rows that are named as totals and add up the `summed` columns."""
    names = table[key]
    texts = [as_text(cell) for cell in names.values]
    everything = "\n".join(texts).lower()
    if not any(word in everything for word in SUMS):
        return table
    mentions = [bool(_MENTION.search(text)) and not table.takes_as_written(text) for text in texts]
    is_suspect = np.array(mentions)[names.codes]
    if not is_suspect.any():
        return table
    is_named = np.array([mention and _is_total(text) for mention, text in zip(mentions, texts)])[names.codes]
    values = _numbers(table, summed)
    terms = _terms_added(values, is_suspect)
    # A row that only repeats its neighbour is a sum where others plainly are, or where it is called just "Total".
    is_bare = np.array([text.lower().rstrip(": ") in SUMS for text in texts])[names.codes]
    adds_up = (terms > 0) & (is_bare | (terms.max() > 1))
    # "Total North" may be a total and "Total station" a task, so only their numbers can tell.
    is_mention = is_suspect & ~is_named & (np.bincount(names.codes)[names.codes] == 1)
    stands_out = is_mention & (values > np.nan_to_num(values[~is_suspect]).max(axis=0, initial=0)).any(axis=1)
    others = values[~is_suspect]
    # One such row may equal its neighbours' sum by chance, so by itself it must be near the sum of all.
    is_near_sum = np.nansum(values, axis=1) >= (0.8 if len(others) > 2 else 1) * np.nansum(others)
    is_sum = (adds_up & (np.count_nonzero(is_suspect) > 1)) | (is_near_sum & (len(others) > 1))
    if not (stands_out & is_sum).any() and np.count_nonzero(stands_out) < 2:
        is_mention[:] = False
    is_total = adds_up & (is_named | is_mention & (np.count_nonzero(is_mention) > 1 and adds_up[is_mention].all()))
    reason = f"would be read as naming {what}s, but may head totals."
    table.doubt_rows(np.flatnonzero((is_named | is_mention) & ~is_total).tolist(), key, reason, f"they are {what}s")
    for row in np.flatnonzero(is_total).tolist():
        table.hints.pass_over(f"{table.place(row)} (a total)")
    return table.select(~is_total)


def _numbers(table: Table, columns: Sequence[Column]) -> FloatArray:
    """Rows by columns, less the columns that hold anything but numbers."""
    found = []
    for column in columns:
        try:
            found.append(Amounts.of(table, column, "").as_written())
        except InputError:
            continue
    return np.reshape(found, (len(found), len(table))).T


def _match(stated: FloatArray, expected: FloatArray) -> BoolArray:
    """Whether each row states anything, and only what is expected."""
    is_blank = np.isnan(stated)
    return (is_blank | np.isclose(stated, expected, rtol=1e-6)).all(axis=-1) & ~is_blank.all(axis=-1)


def _terms_added(values: FloatArray, is_suspect: BoolArray) -> IntArray:
    """How many other rows each suspect row adds up: all of them, the run just above, the run just below, or none."""
    rows = np.flatnonzero(is_suspect)
    running = np.cumsum(np.where(is_suspect[:, None], 0, np.nan_to_num(values)), axis=0)
    runs = np.diff(running[rows], axis=0, prepend=0, append=running[-1:])
    lengths = np.diff(rows, prepend=-1, append=len(values)) - 1
    terms = np.zeros(len(values), np.int64)
    for sums, counts in ((running[-1], lengths.sum()), (runs[:-1], lengths[:-1]), (runs[1:], lengths[1:])):
        terms[rows] = np.maximum(terms[rows], counts * _match(values[rows], sums))
    terms[~np.nan_to_num(values).any(axis=1)] = 0  # zeros add up to zero whatever their rows are
    return terms


def doubt_unnamed_totals(table: Table, key: str, columns: Sequence[Column], what: str) -> None:
    """Rows that add up the others, by more than chance would, may be totals whatever they are called."""
    values = _numbers(table, columns)
    names = table[key].texts()
    filled = np.nan_to_num(values)
    rows = []
    for row in np.flatnonzero(_match(values, filled.sum(axis=0) - filled)).tolist():
        terms = np.count_nonzero(filled[:, filled[row] > 0], axis=0) - 1
        is_varied = len(set(filled[row, filled[row] > 0][terms > 1])) > 1
        is_word = re.fullmatch(r"\D{3,}", names[row])
        if is_word and (is_varied or (terms.max(initial=0) > 3 and " " not in names[row])):
            rows.append(row)
    # Subtotals stand under their groups or over them, and are not named as the rows in those are.
    for order in (np.arange(len(table)), np.arange(len(table))[::-1]):
        ends = order[_group_ends(values[order])].tolist()
        if len(ends) > 1 and ends[-1] == order[-1]:
            stems = [tuple(untagged(name)) for name in names]
            others = {stem for row, stem in enumerate(stems) if row not in ends}
            if others.isdisjoint(stems[row] for row in ends) and all(len(names[row]) > 2 for row in ends):
                rows += sorted(ends)
    table.doubt_rows(rows, key, "may hold the sums of other rows.", f"these are {what}s")


def _group_ends(values: FloatArray) -> list[int]:
    """From the top down, each row that adds up those since the last such row, of which two or more are not zero."""
    ends = [-1]
    sizes = np.nansum(values, axis=1).tolist()
    total, terms = 0.0, 0
    for row, size in enumerate(sizes):
        is_near = terms > 1 and abs(size - total) <= 1e-6 * total
        if is_near and _match(values[row], np.nansum(values[ends[-1] + 1 : row], axis=0)):
            ends.append(row)
            total, terms = 0.0, 0
        else:
            total += size
            terms += size != 0
    return ends[1:]


def without_total_columns(table: Table, what: str) -> Table:
    """A matrix less the columns that are named as totals, and sum or average the rest."""
    columns = [column for column in table.others if not table.takes_as_written(column.heading.text)]
    named = [column for column in columns if _is_total(column.heading.text)]
    rest = [column for column in table.others if column not in named]
    doubted = [column for column in named if not _sums_up(_numbers(table, [column]), _numbers(table, rest))]
    values = _numbers(table, rest) if len(rest) > 2 else np.empty((0, 0))
    # Under another name, a column is doubted if it holds the sums of two or more rows, or is the "Max" of the others.
    for at, column in enumerate(rest if values.shape[1] == len(rest) else ()):
        is_sum = len(table) > 1 and _match(2 * values[:, at], np.nansum(values, axis=1))
        is_varied = is_sum and re.fullmatch(r"\D{3,}", column.heading.name) and np.nanstd(values[:, at]) > 0
        if column in columns and (is_varied or column.heading.key in ("max", "min", "best")):
            doubted.append(column)
    for column in doubted:
        table.doubt_column(column, "may hold totals or averages of the others.", f"it is one of the {what}s")
    for column in named:
        table.hints.pass_over(table.origin.place(f"column {column.heading.text!r} (a total)"))
    return replace(table, others=rest)


def _sums_up(stated: FloatArray, values: FloatArray) -> bool:
    sums = np.nansum(values, axis=1)
    means = sums / np.maximum(np.count_nonzero(~np.isnan(values), axis=1), 1)
    return stated.size > 0 and bool(_match(stated.ravel(), sums) or _match(stated.ravel(), means))
