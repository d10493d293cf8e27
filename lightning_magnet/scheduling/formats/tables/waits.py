"""Which tasks wait for which, from the columns and the tables that say so."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise, product
from typing import NoReturn

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import Row
from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.moments import is_moment
from lightning_magnet.files.cells.values import DASHES, NO_GROUP, NOTHING, as_text
from lightning_magnet.files.tables.amounts import Amounts
from lightning_magnet.files.tables.table import Table
from lightning_magnet.scheduling.formats.facts import Facts
from lightning_magnet.scheduling.formats.times.time_unit import TimeUnit, as_times, time_heading

COLUMNS = ("after", "wait", "delay", "before")
_AND = r"(?:^|\s+)(?:and|&)\s+"

Link = tuple[int, float | None]  # a task, and the delay that is written with it


class WaitReader:
    def __init__(self, tasks: Facts, unit: TimeUnit) -> None:
        self._tasks = tasks
        self._unit = unit
        self._links_in = cache(self._read_part)  # many tasks wait for the same few

    def read(self, precedence: Sequence[Table]) -> list[Row]:
        waits: list[Row] = []
        for table, owners in self._tasks.tables:
            waits += self._of_tasks(table, owners)
            limits.require_at_most(len(waits), limits.SCHEDULING_WAITS, "waits")
        for table in precedence:
            waits += self._of_pairs(table)
        return waits + list(self._within_jobs())

    def _delays(self, table: Table, column: str) -> list[float]:
        if column not in table:
            return [0.0] * len(table)
        return np.nan_to_num(self._unit.column(as_times(Amounts.of(table, table[column], "the delay")))).tolist()

    def _of_tasks(self, table: Table, owners: Sequence[int]) -> Iterator[Row]:
        """`after` or `wait` lists tasks. Beside `after`, or with a unit, `wait` is the delay."""
        filled = {column for column in COLUMNS if column in table and table[column].filled.any()}
        wait_is_delay = "wait" in filled and ("after" in filled or bool(time_heading(table["wait"])))
        if wait_is_delay and "delay" in filled:
            table.origin.refuse("after, wait and delay are all filled in. Keep after and delay.")
        earlier = "wait" if "wait" in filled and not wait_is_delay else "after"
        for row, (task, delay) in enumerate(zip(owners, self._delays(table, "wait" if wait_is_delay else "delay"))):
            with located(table.place(row)):
                after, before = self._links(table, earlier, row), self._links(table, "before", row)
                if delay and not after and not before:
                    raise InputError("there is a delay, but no task to wait for.")
                waits = [self._wait(task, other, delay, own) for other, own in after]
                waits += [self._wait(other, task, delay, own) for other, own in before]
            yield from waits

    def _of_pairs(self, table: Table) -> Iterator[Row]:
        for row, delay in enumerate(self._delays(table, "delay")):
            with located(table.place(row)):
                pairs = product(*(self._links(table, column, row) for column in table.layout.required))
                waits = [self._wait(second, first, delay, one, other) for (first, one), (second, other) in pairs]
                if not waits:
                    raise InputError(f"a task is missing. Name both, or add {table.to_ignore(row)}.")
            yield from waits

    def _within_jobs(self) -> Iterator[Row]:
        """As in a job shop, the operations of one job run in the order of their steps, or else of their rows."""
        tasks = self._tasks
        if "job" not in tasks:
            for fact in tasks.among("step"):
                fact.refuse("gives an order within each job, but there is no column 'Job'.")
            return
        fact = tasks["job"]
        if "step" not in tasks and ("robot" not in fact.table or "duration" not in fact.table or tasks.among(*COLUMNS)):
            reason = "could mean an order among a job's tasks, or only group them."
            fact.table.doubt_column(fact.column, reason, "they run in the order of their rows")
        steps = tasks["step"].numbers(tasks["step"].amounts.plain()) if "step" in tasks else np.arange(len(tasks))
        names = fact.read(as_text, NO_GROUP)
        jobs = defaultdict[str, defaultdict[float, list[int]]](lambda: defaultdict(list))
        for task, job in enumerate(names):
            if job is not None and np.isnan(steps[task]):
                tasks["step"].refuse_at(task, f"step is empty, but job {job!r} needs it for its order.")
            if job is not None:
                jobs[job.casefold()][steps[task]].append(task)
        chains = [[job[step] for step in sorted(job)] for job in jobs.values()]
        self._doubt_first_rows(chains, has_loose_tasks=None in names)
        for chain in chains:
            for earlier, later in pairwise(chain):
                yield from (self._wait(task, after, 0) for task, after in product(later, earlier))

    def _doubt_first_rows(self, chains: Sequence[Sequence[list[int]]], has_loose_tasks: bool) -> None:
        """A job's name or deadline that is written only in its first row may be meant for all its rows."""
        job = self._tasks["job"]
        if has_loose_tasks and chains and all(len(chain) == len(chain[0]) == 1 for chain in chains):
            message = "each job is named in one row only, so no task would follow another. Name it in all its rows."
            job.table.doubt([job.column.heading.text], message, "the other tasks are in no job")
        firsts = {task for chain in chains if len(chain) > 1 for task in chain[0]}
        laters = {task for chain in chains for step in chain[1:] for task in step}
        for fact in self._tasks.among("deadline", "soft_deadline", "window"):
            dated = {task for task, cell in enumerate(fact.read(as_text)) if cell}
            if dated & firsts and not dated & laters:
                heading = fact.column.heading.text
                message = (
                    f"{heading!r} is given only for a job's first task, but may be the whole job's. "
                    "If so, write it in the job's last row too."
                )
                fact.table.doubt([heading], message, "it is that task's alone", fact.row_of(min(dated & firsts)))

    def _wait(self, task: int, after: int, delay: float, *own: float | None) -> Row:
        names = self._tasks.names
        if task == after:
            raise InputError(f"task {names[task]!r} waits for itself.")
        delays = {each for each in (delay or None, *own) if each is not None}
        if len(delays) > 1:
            raise InputError(
                f"the wait for {names[after]!r} has the delays {min(delays):g} and {max(delays):g}. Keep one."
            )
        return {"task": names[task], "after": names[after], "delay": max(delays, default=0.0)}

    def _links(self, table: Table, column: str, row: int) -> list[Link]:
        text = as_text(table[column][row]) if column in table else ""
        if not text or text in DASHES or (text.lower() in NOTHING and not self._is_one(text)):
            return []
        parts = [text] if self._is_one(text) else filter(None, map(str.strip, re.split("[;\n|]", text)))
        return [link for part in parts for link in self._links_in(table, column, part)]

    def _read_part(self, table: Table, column: str, part: str) -> list[Link]:
        """What stands between semicolons: one entry, or several with commas or "and" between them."""
        whole = self._entry(table, column, part)
        items = [item.strip() for item in re.split("," if "," in part else _AND, part) if item.strip()]
        if items == [part]:
            return whole or self._refuse(part)
        if whole and all(self._entry(table, column, item) for item in items):
            reading = "could be decimal" if re.search(r"\+\s*\d+,\d", part) else "could be part of a name"
            message = f"the comma or 'and' in {part!r} {reading}, or part a list. Write a list as {'; '.join(items)!r}."
            _doubt(table, column, message, "it is no list")
        elif not whole and re.search(r"\+\s*\d+,\d", part):
            raise InputError(f"a comma in {part!r} could be decimal, or part the list. Part it with ';'.")
        return whole or [link for item in items for link in self._read_part(table, column, item)]

    def _entry(self, table: Table, column: str, text: str) -> list[Link]:
        """NAME, NAME+DELAY or NAME+NAME, or nothing if the text is none of these."""
        tasks = self._tasks
        if self._is_one(text):
            return [(tasks.index(text), None)]
        name, plus, delay = map(str.strip, text.rpartition("+") if "+" in text else (text, "", ""))
        both = [each.strip() for each in text.split("+")]
        are_tasks = bool(plus) and all(map(self._is_one, both))
        if not self._is_one(name):
            name = name.removesuffix("FS").strip()  # "finish to start", as project planners mark a plain wait
        if not self._is_one(name) or (plus and units.parse_quantity(delay, table.mark) is None):
            return [(tasks.index(each), None) for each in both] if are_tasks else []
        # In "Close valve+10" the 10 is a delay, even if some task has it for its ID.
        if are_tasks and len(set(map(tasks.is_named, both))) == 1:
            with_unit = f"{delay} {self._unit.symbol or 'min'}"
            message = (
                f"{text!r} could be two tasks, or task {name!r} and a delay. "
                f"Write {'; '.join(both)!r} for the tasks, or '{name}+{with_unit}' for the delay."
            )
            _doubt(table, column, message, "each + stands before a delay")
        return [(tasks.index(name), self._unit.cell(delay, "the delay", table.mark) if plus else None)]

    def _refuse(self, text: str) -> NoReturn:
        name = re.sub(r"\s*\+\s*\.?\d[^+)]*$", "", text)
        if is_moment(name) and name[0].isdigit():
            raise InputError(f"{text!r} is a time, but this column lists tasks. Put it under 'Earliest start'.")
        self._tasks.index(name, " to wait for")
        raise InputError(f"{text!r} is not understood. Write a delay as '{name}+10 min'.")

    def _is_one(self, text: str) -> bool:
        return bool(text) and self._tasks.find(text) is not None


def _doubt(table: Table, column: str, message: str, seems: str) -> None:
    if not table.takes_as_written():
        table.hints.doubt([table[column].heading.text], message, seems)
