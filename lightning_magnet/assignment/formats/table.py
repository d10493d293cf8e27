"""An assignment problem from a table with one row per possible pair."""

from typing import Any

from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core.arrays import as_number
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.files.table import Layout, Table

LAYOUT = Layout(
    required=("agent", "task", "capacity", "reward"),
    optional=("probability", "cost"),
    text=("agent", "task"),
    shares=("probability",),
)


class _Stated:
    """One value per name, which any number of rows may state as long as they agree."""

    def __init__(self, owner: str, column: str) -> None:
        self.owner, self.column = owner, column
        self.index: dict[str, int] = {}
        self._first: dict[str, tuple[str, int]] = {}
        self._values: dict[str, tuple[float, int]] = {}

    def note(self, number: int, row: dict[str, Any]) -> None:
        name = row.get(self.owner)
        if name is not None:
            self.index.setdefault(name, len(self.index))
            spelling, first = self._first.setdefault(name.casefold(), (name, number))
            if spelling != name:
                raise InputError(f"is {name!r} the {spelling!r} of row {first}? Spell it the same, or name it apart.")
        if self.column not in row:
            return
        if name is None:
            raise InputError(f"there is a {self.column}, but {self.owner} is empty.")
        value = as_number(self.column, row[self.column])
        earlier, where = self._values.setdefault(name, (value, number))
        if earlier != value:
            raise InputError(
                f"the {self.column} of {name!r} is {value:.15g}, but row {where} gives {earlier:.15g}. Keep one."
            )

    def values(self) -> list[float]:
        for name, number in self._first.values():
            if name not in self._values:
                raise InputError(f"row {number}: {self.owner} {name!r} has no {self.column} in any row.")
        return [self._values[name][0] for name in self.index]


def from_table(table: Table) -> AssignmentProblem:
    agents, tasks = _Stated("agent", "capacity"), _Stated("task", "reward")
    pairs: dict[tuple[int, int], tuple[tuple[float, float], int]] = {}
    for number, row in table.rows.items():
        with located(f"row {number}"):
            agents.note(number, row)
            tasks.note(number, row)
            if "agent" in row and "task" in row:
                values = _pair_values(row, table.columns)
                earlier, where = pairs.setdefault(
                    (agents.index[row["agent"]], tasks.index[row["task"]]), (values, number)
                )
                if earlier != values:
                    raise InputError(
                        f"{row['agent']!r} and {row['task']!r} have other values in row {where}. Keep one."
                    )
            elif "probability" in row or "cost" in row:
                raise InputError(f"{'task' if 'agent' in row else 'agent'} is empty. Name both in every pair's row.")
    if not table.rows:
        raise InputError("there are no rows under the header.")
    columns = list(zip(*((*pair, *values) for pair, (values, _) in pairs.items()))) or [()] * 4
    names: dict[str, Any] = {"agents": list(agents.index), "tasks": list(tasks.index)}
    return AssignmentProblem(agents.values(), tasks.values(), **names, pairs=columns)


def _pair_values(row: dict[str, Any], columns: list[str]) -> tuple[float, float]:
    chance = row.get("probability") if "probability" in columns else 1
    if isinstance(chance, float) and 1 < chance <= 100:
        raise InputError(
            f"probability is {chance:g}, but must lie between 0 and 1. Write {chance / 100:g} or {chance:g}%."
        )
    probability = as_number("probability", chance, most=1)
    cost = as_number("cost", row.get("cost") if "cost" in columns and probability else 1)
    if cost == 0 and probability < 1:
        raise InputError("cost is 0 and success is not certain, so no plan is best. Give it a cost above 0.")
    return probability, cost
