"""What several tables state about the same tasks, robots or places, joined by name."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn, TypeVar

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.values import NOTHING, Cell, as_text
from lightning_magnet.files.tables.amounts import Amounts
from lightning_magnet.files.tables.columns import Column
from lightning_magnet.files.tables.hints import option, suggestion
from lightning_magnet.files.tables.table import Table
from lightning_magnet.files.text import fold
from lightning_magnet.scheduling.lanes import look_alikes

_MARKS = "\"'?.^\u2019\u201c\u201d\u201e\u2026\u3003"

T = TypeVar("T")


@dataclass(frozen=True)
class Fact:
    """One column, and whom each of its rows is about."""

    table: Table
    column: Column
    name: str
    owners: Sequence[int]
    count: int  # of all the owners that there are

    @cached_property
    def amounts(self) -> Amounts:
        return Amounts.of(self.table, self.column, self.name)

    def spread(self, values: Sequence[T | None]) -> list[T | None]:
        """From a value per row to one per owner. Rows about the same one must agree."""
        found: list[T | None] = [None] * self.count
        for row, (owner, value) in enumerate(zip(self.owners, values)):
            if value is not None and found[owner] not in (None, value):
                first = self.row_of(owner)
                raise InputError(
                    f"{self.table.place(row)}: {self.name} is {as_text(self.column[row])}, but row "
                    f"{self.table.row_numbers[first]} gives {as_text(self.column[first])}. Keep one."
                )
            if value is not None:
                found[owner] = value
        return found

    def numbers(self, values: FloatArray) -> FloatArray:
        """The same for numbers, with NaN for none."""
        return np.array(self.spread([None if np.isnan(value) else value for value in values.tolist()]), np.float64)

    def read(self, read: Callable[[Cell], T], blanks: Sequence[str] = NOTHING) -> list[T | None]:
        return self.spread(self.table.read(self.column, read, blanks))

    def row_of(self, owner: int) -> int:
        rows = [row for row, each in enumerate(self.owners) if each == owner]
        return next((row for row in rows if self.column.filled[row]), rows[0] if rows else -1)

    def refuse_at(self, owner: int, message: str) -> NoReturn:
        row = self.row_of(owner)
        if row < 0:
            self.table.origin.refuse(message)
        raise InputError(f"{self.table.place(row)}: {message}")

    def doubt_look_alikes(self) -> None:
        """Where rows share a name, "Ward3" beside "Ward 3" may be a slip that parts them."""
        texts = self.column.texts()
        for one, other in look_alikes(sorted({fold(text): text for text in sorted(texts)}.values())):
            message = f"{other!r} may be {one!r}. If so, spell them alike."
            self.table.doubt([self.column.heading.text], message, "they are two", texts.index(other))

    def refuse(self, reason: str) -> NoReturn:
        heading = self.column.heading.text
        self.table.origin.refuse(
            f"the column {heading!r} {reason} To do without it, add {option('--ignore', [heading])}."
        )


class Facts:
    """Some names, and the columns about them from any number of tables."""

    def __init__(self, what: str, names: Sequence[str] = ()) -> None:
        self.what = what
        self.names = list(names)
        self.tables: list[tuple[Table, list[int]]] = []
        self._facts: dict[str, Fact] = {}
        self._exact = {name: at for at, name in enumerate(self.names)}
        uses = Counter(map(fold, self.names))
        self._folded = {fold(name): at for at, name in enumerate(self.names) if uses[fold(name)] == 1}
        self._identifiers: dict[str, int] = {}

    @classmethod
    def listed_in(cls, table: Table, key: str, may_repeat: bool = False) -> "Facts":
        """The names in a table's `key` column, with all its other columns."""
        first_rows: dict[str, int] = {}
        for row, name in enumerate(names_in(table, key)):
            if first_rows.setdefault(name, row) != row and not may_repeat:
                _refuse_repeat(table, key, row, first_rows[name])
        facts = cls(key, list(first_rows))
        facts.add(table, key)
        if table.identifiers is not None:
            owners = dict(zip(map(str.casefold, table.identifiers.texts()), facts.tables[0][1]))
            if len(owners.keys() - {""}) == table.identifiers.filled.sum():
                facts._identifiers = {name: owner for name, owner in owners.items() if name}
        return facts

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, column: str) -> bool:
        return column in self._facts

    def __getitem__(self, column: str) -> Fact:
        return self._facts[column]

    def among(self, *columns: str) -> list[Fact]:
        return [self._facts[column] for column in columns if column in self._facts]

    def find(self, name: str) -> int | None:
        """The one with this name, in any letter case, or with this in a column such as "ID"."""
        named = self._exact.get(name, self._folded.get(fold(name)))
        identified = self._identifiers.get(name.casefold())
        if named is not None and identified not in (None, named):
            raise InputError(
                f"{name!r} is one {self.what}'s name and another's ID. Remove or ignore the column of IDs."
            )
        return identified if named is None else named

    def is_named(self, name: str) -> bool:
        """Whether this is one's name, and not just its ID."""
        return name in self._exact or fold(name) in self._folded

    def index(self, name: str, role: str = "") -> int:
        found = self.find(name)
        if found is None:
            raise InputError(f"unknown {self.what}{role} {name!r}.{suggestion(name, self.names)}")
        return found

    def add(self, table: Table, key: str, repeatable: Sequence[str] = ()) -> None:
        """Take in a table's columns. Only the `repeatable` ones may stand in another table too."""
        owners = []
        for row, name in enumerate(names_in(table, key)):
            try:
                owners.append(self.index(name) if self.tables or name not in self._exact else self._exact[name])
            except InputError as error:
                raise InputError(
                    f"{table.place(row)}: {error} To do without the row, add {table.to_ignore(row)}."
                ) from None
        self.tables.append((table, owners))
        for name, column in table.columns.items():
            if name != key and column.filled.any():
                fact = Fact(table, column, name, owners, len(self))
                if self._facts.setdefault(name, fact) is not fact and name not in repeatable:
                    fact.refuse(f"says what the {self._facts[name].table.origin} says already.")

    def place_of(self, owner: int) -> str:
        table, owners = self.tables[0]
        return table.place(owners.index(owner))


def doubt_marks(table: Table) -> None:
    """A ditto mark or a question mark would be one name, which all its rows share."""
    for column in (column for name, column in table.columns.items() if name in table.layout.text):
        for code, text in enumerate(map(as_text, column.values)):
            if text and not text.strip(_MARKS):
                message = f"{text!r} under {column.heading.text!r} is no name. Write it out, or leave the cell empty."
                table.doubt([column.heading.text], message, "it is a name", column.first_row(code))


def names_in(table: Table, key: str) -> list[str]:
    names = table[key].texts()
    if "" in names:
        row = names.index("")
        raise InputError(
            f"{table.place(row)}: {key} is empty. Give every row a name there, or add {table.to_ignore(row)}."
        )
    return names


def _refuse_repeat(table: Table, key: str, row: int, first: int) -> NoReturn:
    alike = all(column[row] == column[first] for column in (*table.columns.values(), *table.others))
    raise InputError(
        f"{table.place(row)}: {key} {as_text(table[key][row])!r} {'is also' if alike else 'has other values'} in row "
        f"{table.row_numbers[first]}. Give each {key} its own name, or add {table.to_ignore(row)}."
    )
