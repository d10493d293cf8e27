"""Which tasks wait for which, from the columns and the tables that say so."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from lightning_magnet.core import limits
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import Row
from lightning_magnet.files.cells import DASHES, NOTHING, as_text
from lightning_magnet.files.table import Table
from lightning_magnet.scheduling.formats.facts import Facts
from lightning_magnet.scheduling.formats.time_unit import TimeUnit, time_heading

COLUMNS = ("after", "wait", "delay", "before")
_DELAY = re.compile(r"(.*?)\s*[+:]\s*(\.?\d[\w.,: ]*)")


class WaitReader:
    def __init__(self, tasks: Facts, unit: TimeUnit) -> None:
        self._tasks = tasks
        self._unit = unit
        self._waits_in = cache(self._read_part)  # many tasks wait for the same few

    def read(self, precedence: Sequence[Table]) -> list[Row]:
        waits: list[Row] = []
        for table, owners in self._tasks.tables:
            for row, task in enumerate(owners):
                with located(table.place(row)):
                    waits += self._of_task(table, row, task)
            limits.require_at_most(len(waits), limits.SCHEDULING_WAITS, "waits")
        for table in precedence:
            for row in range(len(table)):
                with located(table.place(row)):
                    waits += self._of_pair(table, row)
        return waits + list(self._within_jobs())

    def _text(self, table: Table, column: str, row: int) -> str:
        text = as_text(table[column][row]) if column in table else ""
        # A task may be called NA or none.
        is_blank = text in DASHES or (text.lower() in NOTHING and self._tasks.find(text) is None)
        return "" if is_blank else text

    def _delay(self, table: Table, column: str, row: int) -> float:
        if not self._text(table, column, row):
            return 0.0
        return self._unit.cell(table[column][row], "the delay", table.mark, time_heading(table[column]))

    def _of_task(self, table: Table, row: int, task: int) -> Iterator[Row]:
        """`wait` or `after` lists tasks, each as NAME or NAME+DELAY. Beside `after`, `wait` is the delay."""
        after, wait, before = (self._text(table, column, row) for column in ("after", "wait", "before"))
        delay = self._delay(table, "delay", row)
        if wait and (after or time_heading(table["wait"])):
            if self._text(table, "delay", row):
                raise InputError("after, wait and delay are all filled in. Keep after and delay.")
            delay = self._delay(table, "wait", row)
            wait = ""
        if delay and not (after or wait or before):
            raise InputError("there is a delay, but no task to wait for.")
        for other, own_delay in self._listed(after or wait, table.mark):
            yield self._wait(task, other, delay if own_delay is None else own_delay)
        for other, own_delay in self._listed(before, table.mark):
            yield self._wait(other, task, delay if own_delay is None else own_delay)

    def _of_pair(self, table: Table, row: int) -> Iterator[Row]:
        earlier, later = (self._listed(self._text(table, column, row), table.mark) for column in table.layout.required)
        if not earlier or not later:
            raise InputError(f"a task is missing. Name both, or add {table.to_ignore(row)}.")
        delay = self._delay(table, "delay", row)
        for first, first_delay in earlier:
            for second, second_delay in later:
                yield self._wait(second, first, max(delay, first_delay or 0, second_delay or 0))

    def _within_jobs(self) -> Iterator[Row]:
        """As in a job shop, the operations of one job run in the order of their rows."""
        for fact in self._tasks.among("job"):
            if "robot" not in fact.table or "duration" not in fact.table or self._tasks.among(*COLUMNS):
                fact.refuse(
                    "could mean an order among a job's tasks, or only group them. Give any order under 'after'."
                )
            last: dict[str, int] = {}
            for task, job in enumerate(fact.read(as_text, DASHES)):
                if job is not None:
                    if job in last:
                        yield self._wait(task, last[job], 0)
                    last[job] = task

    def _wait(self, task: int, after: int, delay: float) -> Row:
        names = self._tasks.names
        if task == after:
            raise InputError(f"task {names[task]!r} waits for itself.")
        return {"task": names[task], "after": names[after], "delay": delay}

    def _listed(self, text: str, mark: str) -> list[tuple[int, float | None]]:
        """The tasks in a list, each with its own delay if it has one."""
        if not text:
            return []
        parts = [text] if self._is_one(text) else map(str.strip, re.split("[;\n|]", text))
        return [wait for part in parts for wait in self._waits_in(part, mark)]

    def _read_part(self, part: str, mark: str) -> list[tuple[int, float | None]]:
        found: list[tuple[int, float | None]] = []
        for item in self._items(part):
            parts = None if self._is_one(item) else _DELAY.fullmatch(item)
            name = parts[1] if parts else item
            if not self._is_one(name):
                name = name.removesuffix("FS").strip()  # "finish to start", as project planners mark a plain wait
            delay = self._unit.cell(parts[2], "the delay", mark) if parts else None
            found.append((self._tasks.index(name, " to wait for"), delay))
        return found

    def _items(self, part: str) -> Iterator[str]:
        """A comma parts two waits, unless it stands in a name or between the digits of a delay."""
        whole = _DELAY.fullmatch(part)
        if self._is_one(part) or (whole and "," in whole[1] and "," not in whole[2] and self._is_one(whole[1])):
            yield part
            return
        for doubtful in re.finditer(r"[+:]\s*\d+,(\d+)", part):
            if self._is_one(doubtful[1]):
                raise InputError(f"the comma in {part!r} could be decimal. Part waits with ';', or use a point.")
        guarded = re.sub(r"([+:]\s*\d+),(\d+)\b", "\\1\0\\2", part)
        for item in filter(None, (item.strip().replace("\0", ",") for item in guarded.split(","))):
            both = re.split(r" (?:and|&) ", item)
            yield from both if not self._is_one(item) and all(map(self._is_one, both)) else [item]

    def _is_one(self, text: str) -> bool:
        return bool(text) and self._tasks.find(text) is not None
