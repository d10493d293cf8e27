"""Transport jobs. A row with From and To is two tasks: a pickup at the one place, and a drop-off at the other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.problem import Row
from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.headings import parse_heading
from lightning_magnet.files.cells.moments import is_moment
from lightning_magnet.files.cells.values import NO_GROUP, Cell, as_text
from lightning_magnet.files.tables.amounts import Amounts
from lightning_magnet.files.tables.columns import Column, ColumnBuilder
from lightning_magnet.files.tables.table import Table
from lightning_magnet.scheduling.formats.facts import Facts
from lightning_magnet.scheduling.formats.layouts import COORDINATES, END
from lightning_magnet.scheduling.formats.tables import waits
from lightning_magnet.scheduling.formats.times.time_unit import TimeUnit, as_times
from lightning_magnet.scheduling.jobs import END_NAMES

FROM, TO = ((end, *(f"{end}_{axis}" for axis in COORDINATES)) for end in ("from", "to"))
HANDLING = ("loading_time", "unloading_time")
END_WINDOWS = ("pickup_window", "dropoff_window")
# For a column of tasks, those that stand for it at a pickup and at a drop-off.
_AT_THE_ENDS = {**dict(zip((END, *COORDINATES), zip(FROM, TO))), "window": END_WINDOWS}
_OF_THE_DROPOFF = ("deadline", "soft_deadline", "soft_deadline_weight")
_OWN_PLACE = ("place", "node", *COORDINATES)


def has_ends(table: Table) -> bool:
    return any(name in table and table[name].filled.any() for name in (*FROM, *TO))


def states_an_end(table: Table) -> BoolArray:
    """Which rows have a From or a To."""
    stating = np.zeros(len(table), np.bool_)
    for name in table.columns.keys() & {*FROM, *TO}:
        stating |= _states(table[name])
    return stating


def with_durations(table: Table, has_robots: bool) -> Table:
    """The table, with a duration of 0 in each row that has a From or a To and states none."""
    if "duration" not in table and not has_robots:
        empty = Column(parse_heading("Duration"), [""], np.zeros(len(table), np.int64))
        table = replace(table, columns=table.columns | {"duration": empty})
    columns = [table["duration"]] if "duration" in table else table.others
    is_bare = states_an_end(table) & ~np.any([column.filled for column in columns], axis=0)

    def filled(column: Column) -> Column:
        return _column(column, [0.0 if bare else column[row] for row, bare in enumerate(is_bare)])

    if "duration" in table:
        return replace(table, columns=table.columns | {"duration": filled(table["duration"])})
    return replace(table, others=[filled(column) for column in table.others])


def _states(column: Column) -> BoolArray:
    return np.array([as_text(cell).lower() not in ("", *NO_GROUP) for cell in column.values])[column.codes]


def _column(like: Column, cells: Sequence[Cell]) -> Column:
    builder = ColumnBuilder()
    builder.add(0, tuple(cells))
    return builder.finish(like.heading, len(cells))


class Ends:
    """The problem's tasks, which are those that are listed with each transport job parted into its two ends.

    Attributes:
        has_to: For each listed task, whether it has a To.
        is_job: Whether it has a From as well.
        first, last: Its pickup and its drop-off, or twice the task itself.
        source: For each of the problem's tasks, the listed one that it comes from.
        tasks: The problem's tasks, each with the cells that are about it.
    """

    def __init__(self, listed: Facts) -> None:
        self._listed = listed
        self.is_job, self.has_to = self._stating(*FROM), self._stating(*TO)
        self.last: IntArray = np.cumsum(1 + self.is_job) - 1
        self.first: IntArray = self.last - self.is_job
        self.source: IntArray = np.repeat(np.arange(len(listed)), 1 + self.is_job)
        self._require_sound_rows()
        self.tasks = self._parted() if self.has_to.any() else listed

    def _stating(self, *columns: str) -> BoolArray:
        """Which of the listed tasks have a cell under any of these."""
        stating = np.zeros(len(self._listed), np.bool_)
        for fact in self._listed.among(*columns):
            stating[np.array(fact.owners)[_states(fact.column)]] = True
        return stating

    def _require_sound_rows(self) -> None:
        listed = self._listed
        for fact in listed.among("from", "to"):
            for task, text in enumerate(fact.read(as_text)):
                if text and ":" in text and is_moment(text):
                    advice = "Times go under 'Earliest start' and 'Deadline'."
                    fact.refuse_at(task, f"{fact.name} is {text!r}, but must name a place. {advice}")
        for columns, is_wrong, reason in (
            (FROM, ~self.has_to, "has no To. Say where the load goes"),
            (_OWN_PLACE, self.has_to, "has a To, and so no other place. Leave this cell empty"),
            ((HANDLING[0], END_WINDOWS[0]), ~self.is_job, "has no From, and so no pickup"),
            ((HANDLING[1], END_WINDOWS[1]), ~self.has_to, "has no To, and so no drop-off"),
            (("window",), self._stating(*END_WINDOWS), "has a window for one of its ends too. Keep one"),
        ):
            for fact in listed.among(*columns):
                for task in np.flatnonzero(self._stating(fact.name) & is_wrong)[:1].tolist():
                    heading = fact.column.heading.text
                    fact.refuse_at(task, f"{heading!r} is filled in, but {listed.names[task]!r} {reason}.")

    def _parted(self) -> Facts:
        names = [
            f"{name}{end}"
            for name, is_job in zip(self._listed.names, self.is_job)
            for end in (END_NAMES if is_job else ("",))
        ]
        seen: set[str] = set()
        for task, name in zip(self.source.tolist(), names):
            if name in seen:
                raise InputError(f"{self._listed.place_of(task)}: {name!r} names a task and a job's end. Rename one.")
            seen.add(name)
        parted = Facts("task", names)
        for table, owners in self._listed.tables:
            parted.add(self._row_per_end(table, np.array(owners), names), "task", repeatable=waits.COLUMNS)
        return parted

    def _row_per_end(self, table: Table, owners: IntArray, names: Sequence[str]) -> Table:
        rows = np.repeat(np.arange(len(table)), 1 + self.is_job[owners])
        is_pickup = np.append(rows[:-1] == rows[1:], False)
        columns = {name: replace(column, codes=column.codes[rows]) for name, column in table.columns.items()}
        columns["task"] = _column(table["task"], [names[task] for task in self.last[owners[rows]] - is_pickup])
        for name in columns.keys() & _OF_THE_DROPOFF:
            columns[name] = replace(columns[name], codes=np.where(is_pickup, 0, columns[name].codes))
        for name, (of_pickup, of_dropoff) in _AT_THE_ENDS.items():
            parts = ((name, np.ones_like(is_pickup)), (of_pickup, is_pickup), (of_dropoff, ~is_pickup))
            stated = [(columns.pop(key), holds) for key, holds in parts if key in columns]
            if stated := [(column, holds & _states(column)) for column, holds in stated if column.filled.any()]:
                columns[name] = _merged(table, stated)
        layout = replace(table.layout, text=(*table.layout.text, END))
        return replace(table, layout=layout, columns=columns, identifiers=None, row_numbers=table.row_numbers[rows])

    def durations(self, listed: FloatArray, unit: TimeUnit) -> FloatArray:
        """Tasks by robots, from the listed tasks' durations and their times for loading and unloading."""
        takes_time = np.nansum(listed, axis=1) > 0
        duration = listed[self.source]
        for name, end, window in zip(HANDLING, (self.first, self.last), ("Pickup window", "Drop-off window")):
            for fact in self._listed.among(name):
                lengths = as_times(fact.amounts)
                _doubt_clock_times(lengths, window)
                times = np.nan_to_num(fact.numbers(unit.column(lengths)))
                for task in np.flatnonzero(takes_time & (times > 0))[:1].tolist():
                    fact.refuse_at(task, f"there is a duration as well as {fact.column.heading.text!r}. Keep one.")
                duration[end] += times[:, None]
        table, owners = self._listed.tables[0]
        headings = [each.column.heading for each in unit.durations]
        for task in np.flatnonzero(takes_time & self.is_job)[:1].tolist():
            if headings[0].key != "service_time":
                message = (
                    "the duration of a transport job could be spent at each end, or be that of the whole job. "
                    "Give a 'Loading time' and an 'Unloading time' in its place. The travel is added."
                )
                table.doubt([each.text for each in headings], message, "it is spent at each end", owners.index(task))
        return duration

    def values(self, listed: FloatArray) -> FloatArray:
        """A job is done or dropped as a whole, so each of its ends has half of its value."""
        return (listed / (1 + self.is_job))[self.source]

    def waits(self, listed: Sequence[Row]) -> list[Row]:
        """A job begins with its pickup, and is over with its drop-off."""
        number = {name: at for at, name in enumerate(self._listed.names)}
        first, last = self.first.tolist(), self.last.tolist()
        return [{**wait, "task": first[number[wait["task"]]], "after": last[number[wait["after"]]]} for wait in listed]


def _doubt_clock_times(lengths: Amounts, window: str) -> None:
    """Handling seldom takes hours, so 08:00 may well say when it is. 0:05 is five minutes."""
    for code, cell in enumerate(lengths.column.values):
        if units.is_hours_and_minutes(cell) and units.convert(lengths.values[code], lengths.written[code], "h") >= 1:
            reason = f"which may be a clock time, but this column says how long it takes. Times go under {window!r}."
            lengths.doubt(code, reason, "it takes that many hours")


def _merged(table: Table, parts: Sequence[tuple[Column, BoolArray]]) -> Column:
    """One column from several, each of which has the cells of some rows."""
    first = parts[0][0]
    cells: list[Cell] = [""] * len(first.codes)
    for column, holds in parts:
        if column.heading.unit != first.heading.unit:
            table.origin.refuse(f"{first.heading.text!r} and {column.heading.text!r} must have the same unit.")
        for row in np.flatnonzero(holds).tolist():
            cells[row] = column[row]
    return _column(first, cells)
