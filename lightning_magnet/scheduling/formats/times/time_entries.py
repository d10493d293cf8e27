"""The times that cells state of tasks and robots, one by one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.moments import Moment, is_moment, parse_moment, split_window
from lightning_magnet.files.cells.values import Cell, as_text
from lightning_magnet.scheduling.formats.facts import Fact
from lightning_magnet.scheduling.formats.times.time_unit import counts_seconds

WINDOWS = {"window": ("release", "deadline"), "shift": ("available", "shift_end")}
OPENED_BY = {"deadline": "release", "soft_deadline": "release", "shift_end": "available"}
KINDS = ("release", "available", *OPENED_BY)


@dataclass(frozen=True, eq=False)
class StatedTime:
    """One time that a cell states of a task or robot."""

    fact: Fact
    owner: int
    kind: str
    cell: Cell
    moment: Moment | None = None

    @property
    def closes(self) -> bool:
        return self.kind in OPENED_BY

    def describe(self) -> str:
        return f"{self.fact.name} is {as_text(self.fact.column[self.fact.row_of(self.owner)])!r}"

    @property
    def is_vouched_for(self) -> bool:
        return self.fact.table.takes_as_written(self.fact.column.heading.text)


def entries_of(fact: Fact) -> Iterator[StatedTime]:
    if fact.name not in WINDOWS:
        for owner, cell in enumerate(fact.read(lambda cell: cell)):
            if cell is not None:
                yield StatedTime(fact, owner, fact.name, cell)
        return
    for owner, ends in enumerate(fact.read(lambda cell: split_window(as_text(cell)))):
        for kind, end in zip(WINDOWS[fact.name], ends or ()):
            if end:
                yield StatedTime(fact, owner, kind, end)


def with_moment(entry: StatedTime, day_first: bool | None) -> StatedTime:
    if not is_moment(as_text(entry.cell)) or counts_seconds(entry.fact.column.heading.unit):
        return entry
    try:
        return replace(entry, moment=parse_moment(as_text(entry.cell), day_first))
    except InputError as error:
        entry.fact.refuse_at(entry.owner, f"{entry.fact.name} {error}")
