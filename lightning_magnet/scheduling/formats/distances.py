"""The distances along aisles and roads, from a matrix or from a row per leg."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files import units
from lightning_magnet.files.amounts import Amounts
from lightning_magnet.files.collecting import refuse_sheet
from lightning_magnet.files.headings import words_of
from lightning_magnet.files.hints import fold, suggestion
from lightning_magnet.files.table import Table
from lightning_magnet.scheduling.formats import layouts
from lightning_magnet.scheduling.formats.facts import names_in

_WORDS = {"distance", "distances", "travel", "from"}
_UNNAMED = re.compile(r"(sheet|table|tabelle|matrix) ?\d*(\.\w+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Legs:
    """A table's figures, column after column, with the two ends of each."""

    table: Table
    columns: list[Amounts]
    origins: list[str]  # one per row
    targets: list[list[str]]  # per column: one name for all rows, or one per row
    are_times: bool


def holds_distances(table: Table) -> bool:
    if table.layout in (layouts.LEGS, layouts.DISTANCES):
        return True
    if not table.others or len(table.columns) > 1:
        return False
    # A matrix whose corner says "Task" or "Place" has the same names across as down.
    down = {fold(name) for name in table[table.key].texts()}
    is_square = all(fold(column.heading.text) in down for column in table.others)
    return is_square and (table.layout is layouts.PLACES or _says_distances(table))


def _says_distances(table: Table) -> bool:
    return (
        any(not _WORDS.isdisjoint(words_of(caption)) for caption in table.captions)
        or table.caption_unit in units.LENGTH
    )


def read_legs(table: Table) -> Legs:
    if table.layout is layouts.LEGS:
        figures = [name for name in layouts.LEGS.optional if name in table]
        if len(figures) != 1:
            refuse_sheet(table.origin, "needs one column for its figures: 'distance' or 'travel time'")
        amounts = Amounts.of(table, table[figures[0]], figures[0])
        return Legs(table, [amounts], names_in(table, "from"), [names_in(table, "to")], figures[0] == "travel_time")
    origins = names_in(table, table.key)
    targets = [[column.heading.text] for column in table.others]
    is_square = not {fold(name) for name in origins}.isdisjoint(fold(name) for (name,) in targets)
    if not is_square or not (_says_distances(table) or _UNNAMED.fullmatch(table.origin.name) or "place" in table):
        refuse_sheet(table.origin)
    unit = table.caption_unit
    are_times = unit in units.TIME or any("time" in word for caption in table.captions for word in words_of(caption))
    columns = [
        Amounts.of(table, column, f"the way to {column.heading.text!r}").in_unit(unit) for column in table.others
    ]
    return Legs(table, columns, origins, targets, are_times)


@dataclass(frozen=True)
class Stop:
    """A task or a robot's home: the names that a table may call it by, the likeliest first."""

    names: tuple[str, ...]
    is_home: bool


def distance_matrix(
    legs: Legs, values: Sequence[FloatArray], stops: Sequence[Stop], points: FloatArray, others: Sequence[str]
) -> FloatArray:
    """Between the `stops`. A way that is given in one direction holds in both, and a missing one is a straight line.

    `points` are NaN where a straight line is not to be had, and `others` are places that no stop is at.
    """
    known = {fold(name): name for name in (*others, *(name for stop in stops for name in stop.names))}
    nodes, table = _table_of(legs, values)
    used = [next((nodes[fold(name)] for name in stop.names if fold(name) in nodes), -1) for stop in stops]
    for name in nodes.keys() - known.keys():
        # A place that no task is at today is harmless, unless it is a slip for one that is missing.
        missing = [stop.names[0] for stop, node in zip(stops, used) if node < 0]
        if missing:
            legs.table.origin.refuse(f"{name!r} is no task, robot or place.{suggestion(name, missing)}")
    table = np.pad(np.where(np.isnan(table), table.T, table), (0, 1), constant_values=np.nan)
    np.fill_diagonal(table[:-1, :-1], 0)
    distance = table[np.ix_(used, used)]
    np.fill_diagonal(distance, 0)
    is_home = np.array([stop.is_home for stop in stops])
    distance[np.isnan(distance) & is_home & is_home[:, None]] = 0  # no robot goes from one home to another
    for origin in np.flatnonzero(np.isnan(distance).any(axis=1)).tolist():
        missing_at = np.flatnonzero(np.isnan(distance[origin]))
        distance[origin, missing_at] = np.linalg.norm(points[missing_at] - points[origin], axis=1)
        for target in np.flatnonzero(np.isnan(distance[origin]))[:1].tolist():
            ends = f"{stops[origin].names[-1]!r} to {stops[target].names[-1]!r}"
            legs.table.origin.refuse(f"the way from {ends} is missing. Give it, in either direction.")
    return distance


def _table_of(legs: Legs, values: Sequence[FloatArray]) -> tuple[dict[str, int], FloatArray]:
    """The table's own names, in lower case, and the figures between them."""
    nodes: dict[str, int] = {}
    origins = np.array([nodes.setdefault(fold(name), len(nodes)) for name in legs.origins], np.int64)
    targets = [
        np.array([nodes.setdefault(fold(name), len(nodes)) for name in names], np.int64) for names in legs.targets
    ]
    limit = 2 * (limits.SCHEDULING_TASKS + limits.SCHEDULING_ROBOTS)
    limits.require_at_most(len(nodes), limit, "places with distances")
    table = np.full((len(nodes), len(nodes)), np.nan)
    for column, ends, figures in zip(legs.columns, targets, values):
        for row in np.flatnonzero(column.column.filled & np.isnan(figures) & (origins != ends))[:1].tolist():
            raise InputError(f"{legs.table.place(row)}: a way cannot be closed. Give the length of the way round.")
        rows = np.flatnonzero(~np.isnan(figures))
        ends = np.broadcast_to(ends, origins.shape)[rows]
        table[origins[rows], ends] = figures[rows]
        for row in rows[table[origins[rows], ends] != figures[rows]][:1].tolist():
            raise InputError(f"{legs.table.place(row)}: a later row gives this way another length. Keep one.")
    return nodes, table
