"""The agents or the tasks that tables name, and the figures stated of each."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.values import as_text
from lightning_magnet.files.tables.amounts import Amounts
from lightning_magnet.files.tables.columns import Column
from lightning_magnet.files.tables.hints import option, suggestion
from lightning_magnet.files.tables.table import Table

_MOST_SUGGESTED = 5000  # names among which a misspelt one is looked for


@dataclass(frozen=True)
class Statement:
    """A column of figures, and whom each row's is about (-1 for nobody)."""

    owners: IntArray
    amounts: Amounts


class Roster:
    """Names in order of appearance. Any number of rows may state a figure of one, as long as they agree."""

    def __init__(self, what: str, limit: int) -> None:
        self.what = what
        self.names: list[str] = []
        self.statements: defaultdict[str, list[Statement]] = defaultdict(list)
        self._limit = limit
        self._index: dict[str, int] = {}  # by the name in lower case
        self._apart: dict[str, int] = {}  # those that differ from an earlier one only in case
        self._columns: list[tuple[Table, IntArray]] = []

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self._index

    def enrol(self, table: Table, column: Column) -> IntArray:
        """Each row's index among the names, or -1 where it has none."""
        indices = [-1]
        for code, name in enumerate(map(as_text, column.values[1:]), start=1):
            index = self._index.setdefault(name.casefold(), len(self.names)) if name else -1
            if index == len(self.names):
                self.names.append(name)
            elif name and self.names[index] != name:
                if not table.takes_as_written(name):
                    self._columns.append((table, np.array(indices + [-1] * len(column.values))[column.codes]))
                    message = f"is {name!r} the {self.names[index]!r} of {self._first_place(index)}? Then spell it so."
                    table.doubt([name], message, "they are two", column.first_row(code))
                index = self._apart.setdefault(name, len(self.names))
                self.names += [name] * (index == len(self.names))
            indices.append(index)
        limits.require_at_most(len(self.names), self._limit, f"{self.what}s")
        owners = np.array(indices)[column.codes]
        self._columns.append((table, owners))
        return owners

    def index(self, name: str) -> int:
        return self._apart.get(name, self._index[name.casefold()])

    def doubt_unpaired(self, paired: IntArray) -> None:
        """A name that a list has, but no pair and no matrix, may be spelt another way there."""
        is_paired = np.zeros(len(self.names), np.bool_)
        is_paired[paired] = True
        for table, owners in self._columns:
            rows = np.flatnonzero((owners >= 0) & ~is_paired[owners]).tolist() if table.key == self.what else []
            if rows and len(table.layout.required) == 1:
                reason = "is in no pair and no matrix, so it would be in no attempt."
                table.doubt_rows(rows, self.what, reason, "that is meant")

    def state(self, figure: str, owners: IntArray, amounts: Amounts) -> None:
        for row in np.flatnonzero((owners < 0) & ~np.isnan(amounts.as_written()))[:1].tolist():
            table = amounts.table
            raise InputError(
                f"{table.place(row)}: there is a {figure}, but {self.what} is empty. "
                f"Name it, or add {table.to_ignore(row)}."
            )
        if amounts.column.filled.any():
            self.statements[figure].append(Statement(owners, amounts))

    def amounts(self, figure: str) -> list[Amounts]:
        return [statement.amounts for statement in self.statements[figure]]

    def figures(self, figure: str, columns: list[FloatArray]) -> FloatArray:
        """One figure per name, from the rows' values in each statement of it."""
        values = np.full(len(self.names), np.nan)
        statements = self.statements[figure]
        for statement, column in zip(statements, columns):
            rows = np.flatnonzero(~np.isnan(column))
            new = rows[np.isnan(values[statement.owners[rows]])][::-1]  # backwards, so that the first one stands
            values[statement.owners[new]] = column[new]
            for row in rows[values[statement.owners[rows]] != column[rows]][:1].tolist():
                owner = statement.owners[row]
                first = next(
                    each.amounts.table.place(at)
                    for each, stated in zip(statements, columns)
                    for at in np.flatnonzero((each.owners == owner) & ~np.isnan(stated)).tolist()
                )
                raise InputError(
                    f"{statement.amounts.table.place(row)}: the {figure} of {self.names[owner]!r} is "
                    f"{column[row]:.15g}, but {first} gives {values[owner]:.15g}. Keep one."
                )
        if np.isnan(values).any():
            self.require(figure)
        return values

    def require(self, figure: str) -> None:
        """Refuse a name for which no row states the figure."""
        is_stated = np.zeros(len(self.names), np.bool_)
        for statement in self.statements[figure]:
            is_stated[statement.owners[~np.isnan(statement.amounts.as_written())]] = True
        for index in np.flatnonzero(~is_stated)[:1].tolist():
            name = self.names[index]
            others = [self.names[at] for at in np.flatnonzero(is_stated)[:_MOST_SUGGESTED]]
            others = [other for other in others if re.findall(r"\d+", other) == re.findall(r"\d+", name)]
            raise InputError(
                f"{self._first_place(index)}: {self.what} {name!r} has no {figure} in any row."
                f"{suggestion(name, others, 0.85)} To do without it, add {option('--ignore', [name])}."
            )

    def _first_place(self, index: int) -> str:
        table, owners = next(each for each in self._columns if index in each[1])
        return table.place(int(np.argmax(owners == index)))
