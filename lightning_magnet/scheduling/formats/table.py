"""A scheduling problem from a table with one row per task and a duration column per robot."""

import re
from typing import Any

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import as_number
from lightning_magnet.core.errors import InputError, located, require_known
from lightning_magnet.files.table import Layout, Table
from lightning_magnet.scheduling.problem import SchedulingProblem

# Columns that are no robots, and have no bearing on the schedule.
_NOTES = ("notes", "comment", "description", "id", "priority")
# Columns that are no robots either, but stand for something that would be lost if they were passed over.
_UNSUPPORTED = ("zone", "area", "location", "z", "start", "finish", "end", "total", "weight", "cost")
LAYOUT = Layout(
    required=("task",),
    optional=("deadline", "x", "y", "safety_radius", "wait", "after", "delay", "release", *_NOTES),
    text=("task", "wait", "after", *_NOTES),
    open_ended=True,
    excluded=("agent", "probability", "capacity", "reward", "robot"),
    aliases={
        **dict.fromkeys(("waits", "waits_for", "wait_for", "wait_after", "depends_on"), "after"),
        **dict.fromkeys(("predecessor", "predecessors"), "after"),
        **dict.fromkeys(("due", "due_date", "due_time", "due_by", "finish_by", "latest_finish"), "deadline"),
        **dict.fromkeys(("earliest_start", "release_time", "not_before"), "release"),
        **{name.format(axis): axis for axis in "xy" for name in ("{}_pos", "pos_{}", "{}_position", "location_{}")},
        **dict.fromkeys(("#", "no.", "number", "index", "task_id"), "id"),
        **{"wait_delay": "delay", "radius": "safety_radius", "note": "notes", "comments": "comment"},
    },
)
_CANNOT = ("-", "\u2013", "\u2014", "n/a", "na", "none", "null", "cannot")


def from_table(table: Table) -> SchedulingProblem:
    robots = [column for column in table.columns if column not in LAYOUT.known and not _is_remarks(table, column)]
    for column in (column for column in robots if column.lower() in _UNSUPPORTED):
        raise InputError(f"the column '{column}' would be read as a robot. Remove it, or rename it if it is one.")
    if not robots or not table.rows:
        raise InputError(
            "there are no rows under the header." if robots else "there is no duration column. Add one per robot."
        )
    rows = {n: {c: v for c, v in row.items() if c == "task" or not _is_blank(c, v)} for n, row in table.rows.items()}
    tasks = _task_rows(rows)
    fields: dict[str, list[Any]] = {key: [] for key in ("duration", "location", "deadlines", "releases", "waits")}
    for name, number in tasks.items():
        row = rows[number]
        with located(f"row {number}"):
            fields["duration"].append(
                [as_number(f"the duration on {r!r}", row[r]) if r in row else None for r in robots]
            )
            if not any(robot in row for robot in robots):
                raise InputError(f"task {name!r} has no duration on any robot.")
            placed = "x" in row or "y" in row
            fields["location"].append(
                [as_number(axis, row.get(axis), -limits.MAGNITUDE) for axis in "xy"] if placed else None
            )
            for column in ("deadline", "release"):
                if column in row:
                    fields[f"{column}s"].append({"task": name, "time": as_number(column, row[column])})
            fields["waits"] += _waits(row, tasks)
    named: dict[str, Any] = fields | {"tasks": list(tasks), "robots": robots}
    return SchedulingProblem(**named, safety_radius=_radius(rows))


def _is_remarks(table: Table, column: str) -> bool:
    """A column of words, with no digit and no task's name in it, can hold neither durations nor waits."""
    cells = {row[column] for row in table.rows.values() if column in row and not _is_blank(column, row[column])}
    tasks = {row.get("task") for row in table.rows.values()}
    return bool(cells) and all(
        isinstance(cell, str) and not re.search(r"\d|^#", cell) and tasks.isdisjoint(re.split(r"\s*[;,]\s*", cell))
        for cell in cells
    )


def _is_blank(column: str, value: Any) -> bool:
    # A task may be called NA or none, so only a dash is blank among the columns of names.
    return isinstance(value, str) and value.lower() in (_CANNOT[:3] if column in LAYOUT.text else _CANNOT)


def _task_rows(rows: dict[int, dict[str, Any]]) -> dict[str, int]:
    tasks: dict[str, int] = {}
    for number, row in rows.items():
        if row.keys() <= set(_NOTES):
            continue
        if "task" not in row:
            raise InputError(f"row {number}: task is empty. Name the task in every row.")
        if row["task"].lower() in ("total", "sum") and number == max(rows):
            raise InputError(f"row {number}: '{row['task']}' would be read as a task. Remove it, or rename it.")
        if rows[first := tasks.setdefault(row["task"], number)] != row:
            raise InputError(f"row {number}: task {row['task']!r} has other values in row {first}. Keep one.")
    return tasks


def _radius(rows: dict[int, dict[str, Any]]) -> float:
    stated = {
        n: as_number(f"row {n}: safety_radius", row["safety_radius"])
        for n, row in rows.items()
        if "safety_radius" in row
    }
    first, radius = next(iter(stated.items()), (0, 0.0))
    for number, other in stated.items():
        if other != radius:
            raise InputError(f"row {number}: safety_radius is {other:g}, but row {first} gives {radius:g}. Keep one.")
    return radius


def _waits(row: dict[str, Any], tasks: dict[str, int]) -> list[dict[str, Any]]:
    """`wait` or `after` lists tasks, each as NAME or NAME+DELAY. Beside `after`, `wait` is the delay."""
    listed, delay = row.get("after", row.get("wait")), row.get("delay", 0)
    if "after" in row and "wait" in row:
        if "delay" in row:
            raise InputError("after, wait and delay are all filled in. Keep after and delay.")
        delay = _delay(row["wait"])
    if listed is None:
        if delay:
            raise InputError("there is a delay, but no task to wait for.")
        return []
    waits = []
    for item in [listed] if listed in tasks else _items(listed, tasks):
        if item := item.strip():
            parts = None if item in tasks else re.fullmatch(r"(.*?)\s*[+:]\s*([\d.,]+)", item)
            require_known("task to wait for", parts[1] if parts else item, tasks)
            if (parts[1] if parts else item) == row["task"]:
                raise InputError(f"task {row['task']!r} waits for itself.")
            waits.append(
                {
                    "task": row["task"],
                    "after": parts[1] if parts else item,
                    "delay": _delay(parts[2]) if parts else as_number("delay", delay),
                }
            )
    return waits


def _items(listed: str, tasks: dict[str, int]) -> list[str]:
    """A comma parts two waits, unless it stands between the digits of a delay."""
    for doubtful in re.finditer(r"[+:]\s*\d+,(\d+)", listed):
        if doubtful[1] in tasks:
            raise InputError(f"the comma in {listed!r} could be decimal. Part waits with ';', or use a decimal point.")
    return re.split("[;,\n]", re.sub(r"([+:]\s*\d+),(\d{1,2})\b", r"\1.\2", listed))


def _delay(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) or not re.fullmatch(r"\d*[.,]?\d+", text):
        raise InputError(f"the delay is {text!r}, but must be a plain number, such as 1500 or 1.5.")
    return float(text.replace(",", "."))
