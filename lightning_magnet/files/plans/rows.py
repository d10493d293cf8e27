"""Reading a plan's rows a column at a time. A large plan repeats its names and times, so each is read once."""

from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import TypeVar

from lightning_magnet.core.errors import InputError, located, require_keys
from lightning_magnet.core.problem import Row
from lightning_magnet.files.tables.layout import Layout

Value = TypeVar("Value")
_PLAIN = {str, int, float}  # among these, cells that are equal mean the same; True equals 1, but is no number


def require_layout(rows: Mapping[str, Row], layout: Layout) -> None:
    for keys in dict.fromkeys(map(tuple, rows.values())):
        try:
            require_keys(keys, layout.required, layout.optional)
        except InputError as error:
            place = next(place for place, row in rows.items() if tuple(row) == keys)
            raise InputError(f"{place}: {error}") from None


def read_column(rows: Mapping[str, Row], key: str, read: Callable[[object], Value]) -> list[Value]:
    """What `read` makes of each row's cell. An error names the first row that has that cell."""
    cells = list(map(itemgetter(key), rows.values()))
    if not _PLAIN.issuperset(map(type, cells)):
        return [_read_at(place, cell, read) for place, cell in zip(rows, cells)]
    meanings = {}
    for cell in dict.fromkeys(cells):
        try:
            meanings[cell] = read(cell)
        except InputError as error:
            raise InputError(f"{list(rows)[cells.index(cell)]}: {error}") from None
    return list(map(meanings.__getitem__, cells))


def _read_at(place: str, cell: object, read: Callable[[object], Value]) -> Value:
    with located(place):
        return read(cell)
