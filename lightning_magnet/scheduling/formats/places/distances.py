"""The figures in a table of ways: a list with a row per lane, or a matrix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.headings import is_remark, parse_heading
from lightning_magnet.files.cells.values import as_text, as_truth
from lightning_magnet.files.tables.amounts import Amounts
from lightning_magnet.files.tables.collecting import refuse_sheet
from lightning_magnet.files.tables.table import Table
from lightning_magnet.files.tables.totals import without_totals
from lightning_magnet.files.text import fold
from lightning_magnet.scheduling.formats import layouts
from lightning_magnet.scheduling.formats.facts import names_in
from lightning_magnet.scheduling.lanes import Lane

_MOST_IN_A_MATRIX = 2 * (limits.SCHEDULING_TASKS + limits.SCHEDULING_ROBOTS)
_DIRECTION = re.compile(r"(?<![^\W_])(?:from|to|origins?|destinations?)(?![^\W_])|[\\\u2190-\u2193]")
_ROWS_ARE_ORIGINS = ("", "\\", "from", "from to", "from \\ to", "from \u2192 to", "from \u2193 to \u2192")
_ROWS_ARE_TARGETS = ("to", "to \\ from", "to \u2193 from \u2192")


@dataclass(frozen=True)
class Ways:
    """A table's figures, column after column, and the names down its side and across its top.

    A list has one column of figures, with its origins `down` and its targets `across`, one of each per row.
    """

    table: Table
    columns: list[Amounts]
    down: list[str]
    across: list[str]
    are_times: bool | None  # None if the table does not say

    @property
    def is_list(self) -> bool:
        return self.table.layout is layouts.LEGS


def holds_distances(table: Table) -> bool:
    if table.layout in (layouts.LEGS, layouts.DISTANCES):
        return True
    if not table.others or len(table.columns) > 1:
        return False
    # A matrix whose corner says "Task" or "Place" has the same names across as down.
    down = {fold(name) for name in table[table.key].texts()}
    return all(fold(column.heading.text) in down for column in table.others) and _is_about_ways(table)


def _says(table: Table, pattern: str) -> bool:
    return any(re.search(pattern, caption, re.IGNORECASE) for caption in table.captions)


def _is_about_ways(matrix: Table) -> bool:
    is_directed = _direction(matrix[matrix.key].heading.text) not in ("", "\\")
    return is_directed or "place" in matrix or matrix.caption_unit in units.LENGTH or _says(matrix, "distance|travel")


def _direction(caption: str) -> str:
    """What a caption says of the way that a matrix is read, such as "to \\ from"."""
    words = " ".join(_DIRECTION.findall(caption.lower()))
    return re.sub("destinations?", "to", re.sub("origins?", "from", words))


def read_ways(table: Table) -> Ways:
    if table.layout is layouts.LEGS:
        title = parse_heading(table.origin.title)
        if title.key == "precedence" or layouts.TASKS.place_columns([title]).keys() & {"after", "before"}:
            reason = "may give an order of tasks, whose headings are 'Predecessor', 'Successor' and 'Lag'"
            table.doubt_sheet(reason, "it lists lanes")
        figures = [name for name in ("distance", "travel_time") if name in table]
        if len(figures) != 1:
            refuse_sheet(table.origin, "needs one column for its figures: 'distance' or 'travel time'")
        if "one_way" not in table and _says(table, r"one[\W_]?way"):
            message = "the list is called one-way, but a lane leads both ways unless a column 'One way' says yes."
            table.doubt([table.origin.name], f"{message} Add that column.", "all lead both ways")
        if not table["to"].filled.all():  # a row that has both its ends is a lane, whatever they are called
            table = without_totals(table, "from", [table[figures[0]]], "place")
        amounts = Amounts.of(table, table[figures[0]], figures[0])
        ends = names_in(table, "from"), names_in(table, "to")
        return Ways(table, [amounts], *ends, are_times=figures[0] == "travel_time")
    down = names_in(table, table.key)
    across = [column.heading.text for column in table.others]
    if set(map(fold, down)).isdisjoint(map(fold, across)):
        refuse_sheet(table.origin)
    if not _is_about_ways(table):
        table.doubt_sheet("is not understood", "it holds the ways between places")
    for row, name in enumerate(down):
        if is_remark(parse_heading(name)) and name not in across:
            raise InputError(
                f"{table.place(row)}: a column {name!r} is taken for remarks. Give the place another name."
            )
    columns = [
        Amounts.of(table, column, f"the way under {column.heading.text!r}").in_unit(table.caption_unit)
        for column in table.others
    ]
    return Ways(table, columns, down, across, _holds_times(table, columns))


def _holds_times(matrix: Table, columns: Sequence[Amounts]) -> bool | None:
    """A unit decides. Without one, a matrix is what it is called."""
    stated = {unit for column in columns for unit in column.units}
    if stated == {"m"} and _says(matrix, r"(time|duration)s?\W+m\b"):
        return True  # "Travel time (m)" is in minutes
    if not stated.isdisjoint(units.TIME | units.LENGTH):
        return not stated.isdisjoint(units.TIME)
    says_times, says_distances = _says(matrix, "time|duration"), _says(matrix, "distance")
    return None if says_times == says_distances else says_times


def _doubt_zero(table: Table, row: int, origin: str, target: str) -> None:
    message = (
        f"the 0 between {origin!r} and {target!r} may stand for no figure, or for a way that takes nothing. "
        "If it is no figure, leave it out."
    )
    table.doubt([table.origin.name], message, "such ways take nothing", row)


def read_lanes(ways: Ways, lengths: FloatArray, spelling: dict[str, str]) -> list[Lane]:
    """The rows of a list. `spelling` has each of its names, by their folded form."""
    table = ways.table
    one_way = table.read(table["one_way"], as_truth) if "one_way" in table else [False] * len(table)
    lanes: dict[tuple[str, str], tuple[int, Lane]] = {}
    for row, length in enumerate(lengths.tolist()):
        origin, target = spelling[fold(ways.down[row])], spelling[fold(ways.across[row])]
        if np.isnan(length) and origin != target:
            raise InputError(
                f"{table.place(row)}: the lane from {origin!r} to {target!r} has no length. "
                f"Give it one. If there is no such lane, delete the row or add {table.to_ignore(row)}."
            )
        lane = Lane(origin, target, length, bool(one_way[row])) if origin != target else Lane(origin, target, 0.0)
        first, other = lanes.setdefault((origin, target), (row, lane))
        if other != lane:
            raise InputError(
                f"{table.place(row)}: row {table.row_numbers[first]} gives the lane from {origin!r} to {target!r} "
                "otherwise. Keep one."
            )
    for (origin, target), (row, lane) in lanes.items():
        _, back = lanes.get((target, origin), (row, lane))
        if lane.distance == 0 and back.distance > 0:
            _doubt_zero(table, row, origin, target)
    return [lane for _, lane in lanes.values()]


def read_matrix(ways: Ways, values: Sequence[FloatArray], names: Sequence[str]) -> FloatArray:
    """From each of `names` to each. A blank is the way back, and NaN if that is blank too."""
    table = ways.table
    limits.require_at_most(len(names), _MOST_IN_A_MATRIX, "places in a matrix")
    number = {fold(name): at for at, name in enumerate(names)}
    down = np.array([number[fold(name)] for name in ways.down])
    across = np.array([number[fold(name)] for name in ways.across])
    row_of: dict[int, int] = {}
    for row, node in enumerate(down.tolist()):
        if row_of.setdefault(node, row) != row:
            first = table.row_numbers[row_of[node]]
            raise InputError(f"{table.place(row)}: {ways.down[row]!r} is also in row {first}. Keep one.")
    given = np.full((len(names), len(names)), np.nan)
    is_marked = np.zeros(given.shape, np.bool_)
    for node, column, figures in zip(across, ways.columns, values):
        given[down, node] = figures
        is_marked[down, node] = column.column.filled & np.isnan(figures)
    np.fill_diagonal(given, np.nan)
    for node, other in np.argwhere(is_marked & ~np.isnan(given.T))[:1].tolist():
        mark = as_text(ways.columns[across.tolist().index(other)].column[row_of[node]])
        raise InputError(
            f"{table.place(row_of[node])}: {mark!r} under {names[other]!r} may mean the same as the way back, or that "
            "this direction is closed. Leave the cell empty for the first. For the second, give the length of the way "
            "round, or list lanes under From, To, Distance and One way."
        )
    matrix = np.where(np.isnan(given), given.T, given)
    np.fill_diagonal(matrix, 0)
    is_zero = given == 0
    spot = _spots(matrix, np.flatnonzero(is_zero.any(axis=1) | is_zero.any(axis=0)))
    for node, other in np.argwhere(is_zero & (spot[:, None] != spot))[:1].tolist():
        _doubt_zero(table, row_of[node], names[node], names[other])
    return matrix if np.array_equal(matrix, matrix.T, equal_nan=True) or _rows_are_origins(table) else matrix.T


def _spots(matrix: FloatArray, nodes: IntArray) -> IntArray:
    """A number for each of these nodes, which those share that are equally far from all others."""
    spot = np.zeros(len(matrix), np.int64)
    first: dict[int, int] = {}
    for node in nodes.tolist():
        spot[node] = first.setdefault(hash(np.nan_to_num([matrix[node], matrix[:, node]], nan=-1).tobytes()), node)
    return spot


def _rows_are_origins(matrix: Table) -> bool:
    """The corner says which way round it is. Rows are origins if nothing does."""
    caption = matrix[matrix.key].heading.text
    direction = _direction(caption)
    beside = [other for other in matrix.captions[1:] if _direction(other)] if direction in ("", "\\") else []
    if beside or direction not in _ROWS_ARE_ORIGINS + _ROWS_ARE_TARGETS:
        matrix.origin.refuse(
            f"by {(*beside, caption)[0]!r}, the ways may lead from rows to columns, or from columns to rows. "
            "Write 'From \\ To' in the corner for the first, or 'To \\ From' for the second."
        )
    return direction in _ROWS_ARE_ORIGINS
