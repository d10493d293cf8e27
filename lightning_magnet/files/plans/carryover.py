"""A plan's carryover in its files: a field for each part in JSON, and a column for each in a table."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, islice

from lightning_magnet.core.arrays import as_number
from lightning_magnet.core.errors import InputError, located, require_keys, require_known
from lightning_magnet.core.problem import Carryover, Detour, Name, Replanned, Row

# In the order of a carryover's lists. They are not the bare words, since a crew may add its own column "Done".
_LISTS = ("lost_robots", "cancelled_tasks", "done_tasks")
_TIME, _DETOURS, _LOADS = "replanned_at", "robot_detours", "undelivered_loads"
COLUMNS = (*_LISTS, _TIME, _DETOURS, _LOADS)
_KINDS = ("trip", "charger", "pause", "lost", "astray")
_OF_A_LOAD = ("task", "robot")
_SEPARATOR = ";"
_PART_SEPARATOR = "|"  # within a detour or a load
_NAMES_IN_A_CELL = 20


def to_fields(carryover: Carryover) -> dict[str, object]:
    """For a result's JSON form."""
    fields: dict[str, object] = {key: list(names) for key, names in carryover.lists().items() if names}
    if (replanned := carryover.replanned) is not None:
        loads = [{"task": task, "robot": robot} for task, robot in replanned.undelivered]
        stated = _stated(replanned) | {"detours": list(map(_stated, replanned.detours)), "undelivered": loads}
        fields["replanned"] = {key: value for key, value in stated.items() if loads or key != "undelivered"}
    return fields


def _stated(record: Replanned | Detour) -> dict[str, object]:
    return {key: value for key, value in record._asdict().items() if value is not None}


def from_fields(fields: Mapping[str, object]) -> Carryover:
    """From a result's JSON form."""
    parts = []
    for key in Carryover().lists():
        names = fields.get(key, [])
        if not isinstance(names, list | tuple) or not all(isinstance(name, str | int) for name in names):
            raise InputError(f"'{key}' must be a list of names.")
        parts.append(tuple(names))
    lost, cancelled, done = parts
    with located("replanned"):
        return Carryover(lost, cancelled, done, _replanned(fields["replanned"]) if "replanned" in fields else None)


def _replanned(fields: object) -> Replanned:
    if not isinstance(fields, Mapping) or not isinstance(fields.get("detours", []), list):
        raise InputError("this must hold 'now' and a list of 'detours', as a re-plan wrote them.")
    require_keys(fields, Replanned._fields[:1], Replanned._fields[1:])
    detours = tuple(map(_detour, fields.get("detours", [])))
    loads = _undelivered(fields.get("undelivered", []))
    return Replanned(_time(fields, "now"), fields.get("time_unit"), fields.get("time_origin"), detours, loads)


def _undelivered(loads: object) -> tuple[tuple[Name, Name], ...]:
    if not isinstance(loads, list) or not all(isinstance(load, Mapping) for load in loads):
        raise InputError("'undelivered' must list a 'task' and a 'robot' for each load, as a re-plan wrote them.")
    for load in loads:
        require_keys(load, _OF_A_LOAD, ())
    return tuple((load["task"], load["robot"]) for load in loads)


def _detour(fields: object) -> Detour:
    if not isinstance(fields, Mapping):
        raise InputError("a detour must hold 'robot', 'kind', 'since' and 'until', as a re-plan wrote them.")
    require_keys(fields, Detour._fields[:4], Detour._fields[4:])
    require_known("kind of detour", str(fields["kind"]), _KINDS)
    detour = Detour(**fields)._replace(since=_time(fields, "since"), until=_time(fields, "until"))
    if detour.until < detour.since:
        raise InputError(f"a detour of {detour.robot!r} ends before it begins. Restore what the re-plan wrote.")
    return detour if detour.began is None else detour._replace(began=_time(fields, "began"))


def _time(fields: Mapping[str, object], key: str) -> float:
    time = fields[key]
    if isinstance(time, str) and re.fullmatch(r"-?\d+(\.\d+)?(e[+-]\d+)?", time):
        time = float(time)
    return as_number(key, time, least=-math.inf)


def to_columns(carryover: Carryover, rows: int) -> dict[str, list[str]]:
    """Each row has the whole list, so that it outlasts the deleting of rows. A long list is shared out among them."""
    lists = dict(zip(_LISTS, carryover.lists().values()))
    if (replanned := carryover.replanned) is not None:
        lists[_TIME] = (_time_text(replanned),)
        lists[_DETOURS] = tuple(_line(detour, _PART_SEPARATOR) for detour in replanned.detours)
        lists[_LOADS] = tuple(_line(load, _PART_SEPARATOR) for load in replanned.undelivered)
    columns = {}
    for heading, names in lists.items():
        if names:
            size = max(_NAMES_IN_A_CELL, math.ceil(len(names) / rows))
            cells = [_line(names[first : first + size], _SEPARATOR) for first in range(0, len(names), size)]
            columns[heading] = list(islice(cycle(cells), rows))
    return columns


def _time_text(replanned: Replanned) -> str:
    """Such as "at 30.0 min from 08:00", which a spreadsheet neither rounds nor rewrites."""
    unit = f" {replanned.time_unit}" if replanned.time_unit else ""
    origin = f" from {replanned.time_origin}" if replanned.time_origin else ""
    return f"at {replanned.now}{unit}{origin}"


def _line(cells: Iterable[object], separator: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator), [])


def from_columns(rows: Mapping[str, Row]) -> tuple[dict[str, Row], Carryover]:
    """A table's rows without those columns, and all that any row lists in them."""
    parts = []
    for heading in COLUMNS:
        cells = dict.fromkeys(row[heading] for row in rows.values() if heading in row)
        parts.append(tuple(dict.fromkeys(name for cell in cells for name in _split(cell, _SEPARATOR) if name.strip())))
    lost, cancelled, done, times, detours, loads = parts
    with located(f"{_TIME} and {_DETOURS}"):
        replanned = _from_cells(times, detours, loads) if times or detours or loads else None
    carryover = Carryover(lost, cancelled, done, replanned)
    plain = {place: {key: row[key] for key in row if key not in COLUMNS} for place, row in rows.items()}
    # A plan with no tasks has a row that holds its carryover alone.
    return {place: row for place, row in plain.items() if row or not rows[place]}, carryover


def _from_cells(times: Sequence[str], detours: Sequence[str], loads: Sequence[str]) -> Replanned:
    time = re.fullmatch(r"at (?P<now>\S+)(?: (?P<time_unit>\S+))?(?: from (?P<time_origin>.+))?", ";".join(times))
    if time is None or len(times) > 1:
        raise InputError("the rows must state one time, as a re-plan wrote it. Restore that, or delete both columns.")
    split = (zip(Detour._fields, _split(detour, _PART_SEPARATOR)) for detour in detours)
    listed = {
        "detours": [{key: part for key, part in each if part} for each in split],
        "undelivered": [dict(zip(_OF_A_LOAD, _split(load, _PART_SEPARATOR))) for load in loads],
    }
    return _replanned(time.groupdict() | listed)
