"""A sheet with a row per agent or per task. Its further columns make it a matrix of probabilities or costs."""

from dataclasses import dataclass, replace

import numpy as np

from lightning_magnet.assignment.formats import layouts
from lightning_magnet.assignment.formats.captions import kind_of
from lightning_magnet.assignment.formats.roster import Roster
from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.headings import Heading, parse_heading
from lightning_magnet.files.cells.values import as_text, is_number
from lightning_magnet.files.tables.amounts import Amounts
from lightning_magnet.files.tables.collecting import refuse_sheet
from lightning_magnet.files.tables.columns import Column
from lightning_magnet.files.tables.hints import listed
from lightning_magnet.files.tables.layout import LABEL
from lightning_magnet.files.tables.table import Table
from lightning_magnet.files.tables.totals import without_total_columns, without_totals

_FIGURES = {"agent": ("capacity",), "task": ("reward", "presence")}


@dataclass(frozen=True)
class Listing:
    """A sheet whose rows have been enrolled, and whose other columns are still to be accounted for."""

    table: Table
    rows: Roster
    columns: Roster
    owners: IntArray  # (rows,)


@dataclass(frozen=True)
class Matrix:
    table: Table
    kind: str | None  # "probability" or "cost", if the sheet says which
    agent: IntArray  # (cells,) column after column
    task: IntArray  # (cells,)
    columns: list[Amounts]

    def probabilities(self) -> FloatArray:
        in_percent = any("%" in text for text in self.table.captions)
        return np.concatenate([column.shares(in_percent) for column in self.columns])


def rows_are(table: Table, agents: Roster, tasks: Roster) -> str | None:
    """Whether the sheet's rows are agents or tasks, if its headings or its names show it."""
    if table.layout is not layouts.MATRIX:
        return table.key
    for what, figures in _FIGURES.items():
        if any(figure in table for figure in figures):
            return what
    names = [as_text(cell) for cell in table[LABEL].values[1:]]
    headings = [column.heading.name for column in table.others]
    as_agents = sum(name in agents for name in names) + sum(name in tasks for name in headings)
    as_tasks = sum(name in tasks for name in names) + sum(name in agents for name in headings)
    if as_agents == as_tasks > 0:
        table.origin.refuse("its rows could be the agents or the tasks. Make its first heading 'Agent' or 'Task'.")
    if as_agents == as_tasks:
        return None
    return "agent" if as_agents > as_tasks else "task"


def enrol_rows(table: Table, rows: Roster, columns: Roster) -> Listing:
    """Note the names of the rows, the figures beside them, and any row of figures about the columns."""
    key = table.key
    table = _take_margins(without_total_columns(table, columns.what), columns)
    table = without_totals(
        table, key, [*(table[name] for name in table.columns if name != key), *table.others], rows.what
    )
    owners = rows.enrol(table, table[key])
    for row in np.flatnonzero(owners < 0)[:1].tolist():
        raise InputError(f"{table.place(row)}: {rows.what} is empty. Name it, or add {table.to_ignore(row)}.")
    _, first = np.unique(owners, return_index=True)
    for row in np.setdiff1d(np.arange(len(owners)), first)[:1].tolist():
        names = [column for column in table.others if not any(map(is_number, column.values))]
        table.refuse_columns(names, f"If there is a row per pair, head the {columns.what}s {columns.what.title()!r}.")
        earlier = table.row_numbers[np.argmax(owners == owners[row])]
        raise InputError(
            f"{table.place(row)}: {rows.what} {rows.names[owners[row]]!r} is in row {earlier} too. "
            f"Give each its own name, or add {table.to_ignore(row)}."
        )
    table.refuse_columns([table[name] for name in _FIGURES[columns.what] if name in table])
    for figure in (*_FIGURES[rows.what], "cost"):
        if figure in table:
            rows.state(figure, owners, Amounts.of(table, table[figure], figure))
    return Listing(table, rows, columns, owners)


def _take_margins(table: Table, roster: Roster) -> Table:
    """The table less its rows such as "Reward", each of which gives a figure for every column."""
    if not table.others:
        return table
    labels = table[table.key]
    headings = [parse_heading(text) if text else None for text in labels.texts()]
    margins = {
        figure: row for figure, row in layouts.MATRIX.place_columns(headings).items() if figure in _FIGURES[roster.what]
    }
    for figure, row in margins.items():
        stated = [column for column in table.others if column.filled[row]]
        line = replace(table, row_numbers=np.full(len(stated), table.row_numbers[row]))
        codes = np.arange(1, len(stated) + 1)
        names = Column(Heading("", "", ""), ["", *(_name(column) for column in stated)], codes)
        figures = Column(parse_heading(as_text(labels[row])), ["", *(column[row] for column in stated)], codes)
        roster.state(figure, roster.enrol(line, names), Amounts.of(line, figures, figure))
    return table.select(~np.isin(np.arange(len(table)), list(margins.values())))


def _name(column: Column) -> str:
    heading = column.heading
    return heading.name if heading.unit in ("%", "s", "min", "h") else heading.text


def read_matrix(listing: Listing) -> Matrix | None:
    """The sheet's matrix, if it has one. Each heading must be a name that has its figure somewhere."""
    table, roster = listing.table, listing.columns
    strangers = [column for column in table.others if _name(column) not in roster]
    if table.layout is layouts.MATRIX and len(strangers) == len(table.others) and not table.columns.keys() - {LABEL}:
        refuse_sheet(table.origin)
    figure = _FIGURES[roster.what][0]
    table.refuse_columns(
        strangers,
        f"The {listing.rows.what}s' figures go under {listed([*_FIGURES[listing.rows.what], 'cost'])}. "
        f"In a matrix, each {roster.what} needs its {figure}, in a row named {figure!r}.",
    )
    if not table.others:
        return None
    limits.require_at_most(len(table) * len(table.others), limits.ASSIGNMENT_PAIRS, "pairs")
    across = np.repeat([roster.index(_name(column)) for column in table.others], len(table))
    down = np.tile(listing.owners, len(table.others))
    agent, task = (down, across) if roster.what == "task" else (across, down)
    columns = [Amounts.of(table, column, f"the cell under {column.heading.text!r}") for column in table.others]
    return Matrix(table, kind_of(table), agent, task, columns)
