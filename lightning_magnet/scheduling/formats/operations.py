"""In a table with a row per task and robot, which rows of one name are one task."""

from dataclasses import replace

import numpy as np

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.columns import Column
from lightning_magnet.files.hints import option
from lightning_magnet.files.table import Table


def with_jobs_in_names(table: Table) -> Table:
    """Where jobs share the names of their operations, each is called by both, as "J1 Drill"."""
    if "job" not in table or not table["job"].filled.all() or not table["task"].filled.all():
        return table
    pairs = list(zip(table["job"].texts(), table["task"].texts()))
    if len(set(pairs)) == len({task for _, task in pairs}):
        return table
    if all(task.isdecimal() for _, task in pairs):
        _require_in_order(table, pairs)
    codes = {pair: code for code, pair in enumerate(dict.fromkeys(pairs), start=1)}
    names = [f"{job} {task}" for job, task in codes]
    if len(set(names)) < len(names):
        table.origin.refuse("two operations have the same name once their jobs' are added. Give each its own name.")
    column = Column(table["task"].heading, ["", *names], np.array([codes[pair] for pair in pairs], np.int64))
    return replace(table, columns=table.columns | {"task": column})


def _require_in_order(table: Table, pairs: list[tuple[str, str]]) -> None:
    last: dict[str, float] = {}
    for row, (job, task) in enumerate(pairs):
        if float(task) < last.get(job, 0):
            raise InputError(
                f"{table.place(row)}: operation {task} of job {job!r} stands below a later one. "
                "Sort the rows by job and operation."
            )
        last[job] = float(task)


def is_assigned(table: Table) -> bool:
    """Whether the heading of the robots' column says that each task is given to its robot."""
    return table["robot"].heading.key.startswith(("assigned", "required"))


def refuse_doubtful_repeats(table: Table) -> None:
    """Rows of one name are a choice of robots, unless something shows that they may be separate tasks."""
    identifiers = table.identifiers
    jobs = table["job"].texts() if "job" in table else [""] * len(table)
    first_rows: dict[str, int] = {}
    latest: dict[str, str] = {}
    for row, (name, job) in enumerate(zip(table["task"].texts(), jobs)):
        first = first_rows.setdefault(name, row)
        interrupted = bool(job) and latest.get(job, name) != name
        latest[job] = name
        if first == row or not name:
            continue
        remedy = ""
        if is_assigned(table):
            remedy = f"rename {table['robot'].heading.text!r} to 'Robot'"
        elif identifiers is not None and identifiers.filled[row] and identifiers[row] != identifiers[first]:
            remedy = f"add {option('--ignore', [identifiers.heading.text])}"
        elif interrupted:
            remedy = "put its rows together"
        if remedy:
            raise InputError(
                f"{table.place(row)}: task {name!r} is also in row {table.row_numbers[first]}. If these are two "
                f"tasks, give each its own name. If it is one that either robot can do, {remedy}."
            )
