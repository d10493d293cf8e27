"""Rows and columns that are not what the others are: totals, and figures about the columns."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files import headings as words
from lightning_magnet.files.amounts import Amounts
from lightning_magnet.files.cells import as_text
from lightning_magnet.files.columns import Column
from lightning_magnet.files.hints import listed, option
from lightning_magnet.files.table import Table


def without_totals(table: Table, key: str, summed: Sequence[Column], what: str) -> Table:
    """The table less the rows that add up the `summed` columns. Any other row that seems no `what` is refused."""
    names = table[key]
    texts = [as_text(cell) for cell in names.values]
    # A second table under the first has the columns' names down its side.
    headings = {column.heading.name for column in summed if words.names_a_robot(column.heading.name)}
    suspects = [name for name in texts if words.may_be_a_figure(name)] + words.mentioning_totals(texts)
    totals = {name for name in suspects if words.is_total(name)}
    figures = headings | {name for name in suspects if words.is_property(name)}
    # "Total North" may be a total and "Total station survey" a task, so only their numbers can tell.
    mentions = set(words.mentioning_totals(suspects)) - totals

    def rows_named(chosen: set[str]) -> BoolArray:
        return np.array([name in chosen for name in texts])[names.codes]

    if not totals and not mentions and figures.isdisjoint(texts):
        return table
    is_suspect = rows_named(totals | figures | mentions)
    terms = _terms_added(_numbers(table, summed), is_suspect)
    # A row that only repeats its neighbour is a sum where others plainly are, or where its name begins as a total's.
    adds_up = terms > 0
    if terms.max() < 2:
        adds_up &= rows_named(set(filter(words.may_be_a_figure, totals)))
    is_mention = rows_named(mentions)
    close_groups = is_mention[-1] and is_mention.sum() > 1 and not (is_mention[1:] & is_mention[:-1]).any()
    if not (is_mention & adds_up).any() and not close_groups:
        is_suspect &= ~is_mention | rows_named(figures)
    is_total = adds_up & rows_named(totals)
    if np.count_nonzero(is_mention) > 1 and adds_up[is_mention].all():
        is_total |= is_mention
    if doubtful := np.flatnonzero(is_suspect & ~is_total).tolist():
        labels = list(dict.fromkeys(as_text(names[row]) for row in doubtful))
        raise InputError(
            f"{table.place(doubtful[0])}: {listed(labels)} would be read as naming {what}s, "
            "but may head totals or figures about the columns. "
            f"To do without such rows, add {option('--ignore', labels)}. Otherwise rename them."
        )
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
    return terms


def refuse_unnamed_totals(table: Table, key: str, columns: Sequence[Column], what: str) -> None:
    """Rows that add up those above, by more than chance would, are totals whatever they are called."""
    last = len(table) - 1
    if last < 2:
        return
    name = as_text(table[key][last])
    is_word = bool(re.fullmatch(r"\D{3,}", name))
    values = _numbers(table, columns)
    is_varied = len({tuple(column.texts()) for column in columns if column.filled[last]}) > 1
    is_likely = is_word and (is_varied or (last >= 4 and " " not in name))
    if is_likely and _match(values[last], np.nansum(values[:last], axis=0)):
        rows = [last]
    else:
        rows = _group_ends(values) if is_word or is_varied else []
        if len(rows) < 2 or rows[-1] != last or not (is_varied or np.ptp(np.nansum(values[rows], axis=1))):
            return
    names = [as_text(table[key][row]) for row in rows]
    raise InputError(
        f"{table.place(rows[0])}: {names[0]!r} holds the sums of the rows above. To do without such rows, "
        f"add {option('--ignore', names)}. If {name!r} is a {what}, move it up a row."
    )


def _group_ends(values: FloatArray) -> list[int]:
    """From the top down, each row that adds up the two or more rows since the last such row."""
    ends = [-1]
    total = np.zeros(values.shape[1])
    for row, (stated, filled) in enumerate(zip(values, np.nan_to_num(values))):
        if row - ends[-1] > 2 and abs(filled.sum() - total.sum()) <= 1e-6 * total.sum() and _match(stated, total):
            ends.append(row)
            total[:] = 0
        else:
            total += filled
    return ends[1:]


def without_total_columns(table: Table, what: str) -> Table:
    """A matrix less the columns that sum or average the rest. Any other column that seems no `what` is refused."""
    named = [column for column in table.others if words.is_total(column.heading.text)]
    rest = [column for column in table.others if column not in named]
    rename = f"If it is one of the {what}s, rename it."
    for column in (column for column in rest if column.heading.key in ("max", "min", "best")):
        values = _numbers(table, [other for other in rest if other is not column])
        extreme = np.fmin if column.heading.key == "min" else np.fmax
        if _match(_numbers(table, [column]).T, extreme.reduce(values, axis=1, initial=np.nan)).any():
            _refuse_column(table, column, rename)
    for column in named:
        if not _sums_or_averages(table, column, rest):
            _refuse_column(table, column, rename)
        table.hints.pass_over(table.origin.place(f"column {column.heading.text!r} (a total)"))
    if len(rest) > 2 and rest[-1].filled.sum() > 2 and re.fullmatch(r"\D{3,}", rest[-1].heading.name):
        is_varied = rest[0].texts() != rest[1].texts()
        if is_varied and _sums_or_averages(table, rest[-1], rest[:-1]):
            _refuse_column(table, rest[-1], f"If it is one of the {what}s, move it left by a column.")
    return replace(table, others=rest)


def _sums_or_averages(table: Table, column: Column, others: Sequence[Column]) -> bool:
    stated = _numbers(table, [column]).ravel()
    if len(stated) == 0:
        return False
    values = _numbers(table, others)
    sums = np.nansum(values, axis=1)
    means = sums / np.maximum(np.count_nonzero(~np.isnan(values), axis=1), 1)
    return bool(_match(stated, sums) or _match(stated, means))


def _refuse_column(table: Table, column: Column, advice: str) -> None:
    heading = column.heading.text
    table.origin.refuse(
        f"the column {heading!r} may hold totals or averages of the others. "
        f"To do without it, add {option('--ignore', [heading])}. {advice}"
    )
