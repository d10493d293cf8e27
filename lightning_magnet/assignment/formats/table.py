"""An assignment problem from its tables: a row per pair or a matrix, and perhaps lists of agents and tasks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lightning_magnet.assignment.formats import layouts
from lightning_magnet.assignment.formats.captions import doubt_pairs
from lightning_magnet.assignment.formats.matrix import Matrix, enrol_rows, read_matrix, rows_are
from lightning_magnet.assignment.formats.roster import Roster
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.values import DASHES, as_text
from lightning_magnet.files.tables.amounts import Amounts, common_unit, heading_unit
from lightning_magnet.files.tables.collecting import TableFormat, refuse_sheet
from lightning_magnet.files.tables.feature_columns import FeatureColumn, features_from
from lightning_magnet.files.tables.hints import suggestion
from lightning_magnet.files.tables.table import Table
from lightning_magnet.files.tables.totals import without_totals
from lightning_magnet.files.text import fold


@dataclass(frozen=True)
class _Cells:
    """One table's probabilities or costs. `rows` gives the table's row for each entry."""

    table: Table
    agent: IntArray
    task: IntArray
    rows: IntArray
    columns: Sequence[Amounts] = ()
    matrix: Matrix | None = None

    def lay_out(self, columns: Sequence[FloatArray]) -> FloatArray:
        return columns[0][self.rows] if self.matrix is None else np.concatenate(columns)

    def place(self, entry: int) -> str:
        return self.table.place(self.rows[entry])


def from_tables(tables: Sequence[Table]) -> AssignmentProblem:
    agents = Roster("agent", limits.ASSIGNMENT_AGENTS)
    tasks = Roster("task", limits.ASSIGNMENT_TASKS)
    if not any(map(len, tables)):
        raise InputError("there are no rows under the header.")
    if tables[0].hints.time_unit or tables[0].hints.shift_start:
        raise InputError("--time-unit and --shift-start are for schedules, and this is an assignment. Leave them out.")
    sources = _read_sources(tables, agents, tasks)
    for name in tables[0].hints.robots:
        if fold(name) not in map(fold, agents.names):
            raise InputError(f"--robots names {name!r}, but there is no such agent.{suggestion(name, agents.names)}")
    reward, presence = _worth(tasks)
    if not agents.statements["capacity"]:
        raise InputError("there is no capacity. Add a column 'capacity', which gives each agent's.")
    base = sources.get("probability") or sources.get("pairs") or sources.get("cost")
    if base is None:
        raise InputError("nothing says which agent can do which task. Add a matrix, or a table with a row per pair.")
    probability = _probabilities(base) if "probability" in sources else np.ones(len(base.rows))
    capacity, cost = _spending(base, sources.get("cost"), agents, tasks)
    if base.matrix is not None and base is sources.get("cost"):
        probability[np.isnan(cost)] = 0
    cost[probability == 0] = 1
    for entry in np.flatnonzero(np.isnan(cost))[:1].tolist():
        pair = f"{agents.names[base.agent[entry]]!r} and {tasks.names[base.task[entry]]!r}"
        raise InputError(f"{base.place(entry)}: cost is empty for {pair}, but must be a number.")
    for entry in np.flatnonzero((cost == 0) & (probability < 1))[:1].tolist():
        raise InputError(
            f"{base.place(entry)}: cost is 0 and success is not certain, so no plan is best. Give it a cost above 0."
        )
    for roster, paired in ((agents, base.agent), (tasks, base.task)):
        blank = [column.heading.text for column in base.table.empty if column.heading.text in roster]
        roster.doubt_unpaired(np.append(paired, np.array([*map(roster.index, blank)], np.int64)))
    pairs = (base.agent, base.task, probability, cost)
    features = _features(tables, {"task": tasks, "agent": agents})
    return AssignmentProblem(
        capacity, reward, agents=agents.names, tasks=tasks.names, pairs=pairs, presence=presence, **features
    )


def _features(tables: Sequence[Table], rosters: dict[str, Roster]) -> dict[str, Any]:
    """In a table of pairs, a feature is the tasks' if each task has one value of it, and otherwise the agents'."""
    columns: dict[str, list[FeatureColumn]] = {what: [] for what in rosters}
    for table in tables:
        for column in table.features:
            keys = [what for what in rosters if what in table]
            if not keys:
                table.origin.refuse(f"the feature {column.heading.text!r} needs a column 'Task' or 'Agent' beside it.")
            cells = {each for each in zip(table[keys[0]].texts(), column.texts()) if each[1]}
            what = keys[0] if len(cells) == len({name for name, _ in cells}) else keys[-1]
            owners = [rosters[what].index(name) if name in rosters[what] else -1 for name in table[what].texts()]
            columns[what].append((table, column, owners))
    found = [features_from(columns[what], what, len(roster.names)) for what, roster in rosters.items()]
    return found[0] | found[1]


def _read_sources(tables: Sequence[Table], agents: Roster, tasks: Roster) -> dict[str, _Cells]:
    """Enrol every name, and give the tables of "probability", of "cost" and of bare "pairs"."""
    listings = []
    # The lists go first, so that the order of the names does not hang on that of the sheets.
    for table in sorted(tables, key=lambda table: (len(table.columns) < 2, bool(table.others))):
        if table.layout is not layouts.PAIRS:
            what = rows_are(table, agents, tasks) or refuse_sheet(table.origin)
            listings.append(enrol_rows(table, *((agents, tasks) if what == "agent" else (tasks, agents))))
    found = [each for table in tables if table.layout is layouts.PAIRS for each in _read_pairs(table, agents, tasks)]
    matrices = [matrix for listing in listings if (matrix := read_matrix(listing)) is not None]
    # A row of other figures, such as "Range (km)", would be taken for a matrix that does not say what it holds.
    for roster, figure in ((agents, "capacity"), (tasks, "reward")):
        if matrices and roster.statements[figure]:
            roster.require(figure)
    for matrix in sorted(matrices, key=lambda matrix: matrix.kind is None):
        rows = np.tile(np.arange(len(matrix.table)), len(matrix.columns))
        cells = _Cells(matrix.table, matrix.agent, matrix.task, rows, matrix.columns, matrix)
        found.append((matrix.kind or _unnamed_kind(matrix, [kind for kind, _ in found]), cells))
    sources: dict[str, _Cells] = {}
    for kind, cells in found:
        first = sources.setdefault(kind, cells)
        if first is not cells:
            refuse_sheet(cells.table.origin, f"gives each pair's {kind}, as the {first.table.origin} does")
    if "pairs" in sources and len(sources) > 1:
        refuse_sheet(sources["pairs"].table.origin, "lists pairs with neither a probability nor a cost")
    return sources


def _unnamed_kind(matrix: Matrix, taken: Sequence[str]) -> str:
    """A matrix that does not say what it holds is of probabilities, if it can be."""
    largest = max(np.nan_to_num(column.values).max() for column in matrix.columns)
    in_percent = matrix.table.caption_unit == "%" or all(
        heading_unit(column.column) == "%" for column in matrix.columns
    )
    if "probability" not in taken and (largest <= 1 or in_percent):
        return "probability"
    if "probability" in taken:
        refuse_sheet(matrix.table.origin, "is a second matrix, but neither its name nor its first heading says 'Cost'")
    return matrix.table.origin.refuse(
        "the matrix does not say what it holds. For costs, put 'Cost' in its first heading or its sheet's name. "
        "Write probabilities as 0.85 or 85%."
    )


def _read_pairs(table: Table, agents: Roster, tasks: Roster) -> list[tuple[str, _Cells]]:
    for key in ("agent", "task"):
        table = without_totals(table, key, table.numeric_columns, key)
    doubt_pairs(table)
    agent = agents.enrol(table, table["agent"])
    task = tasks.enrol(table, table["task"])
    for roster, owners, figure in ((agents, agent, "capacity"), (tasks, task, "reward"), (tasks, task, "presence")):
        if figure in table:
            roster.state(figure, owners, Amounts.of(table, table[figure], figure))
    is_pair = (agent >= 0) & (task >= 0)
    columns = {kind: Amounts.of(table, table[kind], kind) for kind in ("probability", "cost") if kind in table}
    for column in columns.values():
        for row in np.flatnonzero(~is_pair & ~np.isnan(column.as_written()))[:1].tolist():
            raise InputError(
                f"{table.place(row)}: {'task' if agent[row] >= 0 else 'agent'} is empty. "
                f"Name both in every pair's row, or add {table.to_ignore(row)}."
            )
    rows = np.flatnonzero(is_pair)
    cells = _Cells(table, agent[rows], task[rows], rows)
    _refuse_repeats(cells, agents, tasks)
    return [(kind, replace(cells, columns=[column])) for kind, column in columns.items()] or [("pairs", cells)]


def _keys(cells: _Cells) -> IntArray:
    return cells.agent * limits.ASSIGNMENT_TASKS + cells.task


def _refuse_repeats(cells: _Cells, agents: Roster, tasks: Roster) -> None:
    keys = _keys(cells)
    order = np.argsort(keys, kind="stable")
    repeats = order[1:][np.diff(keys[order]) == 0]
    if len(repeats) == 0:
        return
    entry = repeats.min()
    table = cells.table
    row = cells.rows[entry]
    first = cells.rows[np.argmax(keys == keys[entry])]
    alike = all(table[kind][row] == table[kind][first] for kind in ("probability", "cost") if kind in table)
    raise InputError(
        f"{table.place(row)}: {agents.names[cells.agent[entry]]!r} and {tasks.names[cells.task[entry]]!r} "
        f"{'are also' if alike else 'have other values'} in row {table.row_numbers[first]}. "
        f"Keep one, or add {table.to_ignore(row)}."
    )


def _worth(tasks: Roster) -> tuple[FloatArray | None, FloatArray | None]:
    """Each task's reward and presence, where the tables give them."""
    rewards = tasks.amounts("reward")
    presences = tasks.amounts("presence")
    if not rewards and not presences:
        raise InputError(
            "there is no reward. Give each task's under 'reward' or 'presence': a column, or a row of a matrix."
        )
    reward = tasks.figures("reward", [column.plain() for column in rewards]) if rewards else None
    presence = tasks.figures("presence", [column.shares() for column in presences]) if presences else None
    return reward, presence


def _probabilities(cells: _Cells) -> FloatArray:
    if cells.matrix is not None:
        return np.nan_to_num(cells.matrix.probabilities())
    column = cells.columns[0]
    # A dash says "cannot", but an empty cell or "n/a" may stand for a figure that is still to come.
    for code in np.flatnonzero(np.isnan(column.values)).tolist():
        text = as_text(column.column.values[code])
        entries = np.flatnonzero(column.column.codes[cells.rows] == code)
        if len(entries) and text not in DASHES:
            raise InputError(f"{cells.place(entries[0])}: probability is {text or 'empty'}, but must be a number.")
    return np.nan_to_num(column.shares()[cells.rows])


def _spending(base: _Cells, costs: _Cells | None, agents: Roster, tasks: Roster) -> tuple[FloatArray, FloatArray]:
    """Each agent's capacity and the cost of each pair of `base`, in one unit. A cost that is not given is NaN."""
    capacities = agents.amounts("capacity")
    givers = [roster for roster in (agents, tasks) if roster.amounts("cost")]
    if len(givers) + (costs is not None) > 1:
        raise InputError("there are costs in two places. Give them per pair, per agent or per task, and only so.")
    columns = [column for roster in givers for column in roster.amounts("cost")] if costs is None else costs.columns
    if costs is not None and costs.matrix is not None and (unit := costs.matrix.table.caption_unit):
        columns = [column.in_unit(unit) for column in columns]
    converted = _in_one_unit([*capacities, *columns])
    capacity = agents.figures("capacity", converted[: len(capacities)])
    stated = converted[len(capacities) :]
    if givers:
        return capacity, givers[0].figures("cost", stated)[base.agent if givers[0] is agents else base.task]
    if costs is None:
        _require_attempts(capacities)
        return capacity, np.ones(len(base.rows))
    values = costs.lay_out(stated)
    if costs.table is base.table:
        return capacity, values
    order = np.argsort(_keys(costs))
    keys = np.append(_keys(costs)[order], np.iinfo(np.int64).max)
    found = np.searchsorted(keys, _keys(base))
    return capacity, np.where(keys[found] == _keys(base), np.append(values[order], np.nan)[found], np.nan)


def _require_attempts(capacities: Sequence[Amounts]) -> None:
    """With no costs, a capacity counts attempts, so it cannot be in minutes or watt-hours."""
    for column in capacities:
        for unit in column.units:
            if units.symbol(unit) or unit in ("$", "€", "£", "EUR", "USD", "GBP"):
                column.table.origin.refuse(
                    f"the capacity is in {unit}, but nothing says how much of it an attempt takes. "
                    f"Add a column 'Cost ({unit})', or give the capacity as a number of attempts."
                )


def _in_one_unit(columns: Sequence[Amounts]) -> list[FloatArray]:
    unit = common_unit(columns, "Put the unit in its heading.")
    if not any("%" in column.written for column in columns) or unit != "%":
        return [column.to(unit) for column in columns]
    # "25%" is 0.25, so a plain 100 beside it must say whether it is a percentage too.
    for column in columns:
        if "" in column.units and np.nanmax(column.values) > 1:
            column.refuse_bare("Others are percentages. Give this one a % too.")
    return [column.shares() if heading_unit(column.column) else column.plain() for column in columns]


FORMAT = TableFormat(layouts.LAYOUTS, from_tables, marks=layouts.MARKS)
