"""In a table with a row per task and robot, which rows of one name are one task, and in which order a job's run."""

from dataclasses import replace

import numpy as np

from lightning_magnet.files.tables.columns import Column
from lightning_magnet.files.tables.table import Table
from lightning_magnet.scheduling.formats.facts import names_in


def with_jobs_in_names(table: Table) -> Table:
    """Where jobs share the names of their operations, each is called by both, as "J1 Drill"."""
    if "job" not in table or not table["task"].filled.all():
        return table
    pairs = list(zip(table["job"].texts(), table["task"].texts()))
    if len({pair for pair in pairs if pair[0]}) == len({task for job, task in pairs if job}):
        return table
    pairs = list(zip(names_in(table, "job"), table["task"].texts()))
    codes = {pair: code for code, pair in enumerate(dict.fromkeys(pairs), start=1)}
    names = [f"{job} {task}" for job, task in codes]
    if len(set(names)) < len(names):
        table.origin.refuse("two operations have the same name once their jobs' are added. Give each its own name.")
    column = Column(table["task"].heading, ["", *names], np.array([codes[pair] for pair in pairs], np.int64))
    return replace(table, columns=table.columns | {"task": column})


def with_steps(table: Table) -> Table:
    """Operations that are numbered within each job run in the order of their numbers, whatever that of the rows."""
    if "job" not in table and "step" in table and _lists_jobs(table):
        return replace(table, columns=table.columns | {"job": table["task"], "task": table["step"]})
    if "job" not in table or "step" in table or not all(map(str.isdecimal, table["task"].texts())):
        return table
    pairs = list(dict.fromkeys(zip(table["job"].texts(), table["task"].texts())))
    if len(pairs) > len({task for _, task in pairs}):
        return replace(table, columns=table.columns | {"step": table["task"]})
    last: dict[str, int] = {}
    for job, task in pairs:
        if job and int(task) < last.get(job, 0):
            message = (
                f"operation {task} of job {job!r} stands below a higher number, so the job could run by rows or by "
                "numbers. Sort the rows, or give the order in a column 'Step'."
            )
            table.doubt([table["task"].heading.text], message, "it runs by rows")
        last[job] = int(task)
    return table


def _lists_jobs(table: Table) -> bool:
    return table["task"].heading.key.startswith(("job", "order", "work_order"))


def is_assigned(table: Table) -> bool:
    """Whether the heading of the robots' column says that each task is given to its robot."""
    return table["robot"].heading.key.startswith(("assigned", "required"))


def doubt_repeats(table: Table) -> None:
    """Rows of one name are a choice of robots, unless something shows that they may be separate tasks."""
    ids = [""] * len(table) if table.identifiers is None else table.identifiers.texts()
    jobs = table["job"].texts() if "job" in table and "step" not in table else [""] * len(table)
    first_rows: dict[str, int] = {}
    latest: dict[str, str] = {}
    for row, (name, job) in enumerate(zip(table["task"].texts(), jobs)):
        first = first_rows.setdefault(name, row)
        is_interrupted = bool(job) and latest.get(job, name) != name
        latest[job] = name
        has_other_id = len({ids[row], ids[first]} - {""}) > 1
        if name and first != row and (is_assigned(table) or has_other_id or is_interrupted):
            message = (
                f"task {name!r} is also in row {table.row_numbers[first]}. If these are two tasks, name them apart."
            )
            table.doubt([name], message, "it is one that either robot can do", row)
        elif name and first != row and _lists_jobs(table):
            message = (
                f"the rows of {name!r} could be operations that run in turn, or a choice of robots. "
                "Number operations in a column 'Step'."
            )
            table.doubt([table["task"].heading.text], message, "each is done once, by any one of its robots", row)
