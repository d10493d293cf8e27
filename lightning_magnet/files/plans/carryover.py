"""A plan's carryover in its files: a list for each part in JSON, and a column for each in a table."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from itertools import cycle, islice

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.problem import Carryover, Name, Row

# In the order of a carryover's parts. They are not the bare words, since a crew may add its own column "Done".
COLUMNS = ("lost_robots", "cancelled_tasks", "done_tasks")
_SEPARATOR = ";"
_NAMES_IN_A_CELL = 20


def from_fields(fields: Mapping[str, object]) -> Carryover:
    """From a result's JSON form."""
    parts = []
    for key in Carryover._fields:
        names = fields.get(key, [])
        if not isinstance(names, list | tuple) or not all(isinstance(name, str | int) for name in names):
            raise InputError(f"'{key}' must be a list of names.")
        parts.append(tuple(names))
    return Carryover(*parts)


def to_columns(carryover: Carryover, rows: int) -> dict[str, list[str]]:
    """Each row has the whole list, so that it outlasts the deleting of rows. A long list is shared out among them."""
    columns = {}
    for heading, names in zip(COLUMNS, carryover):
        if names:
            size = max(_NAMES_IN_A_CELL, math.ceil(len(names) / rows))
            cells = [_cell(names[first : first + size]) for first in range(0, len(names), size)]
            columns[heading] = list(islice(cycle(cells), rows))
    return columns


def _cell(names: Sequence[Name]) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=_SEPARATOR).writerow(names)
    return line.getvalue().removesuffix("\r\n")


def from_columns(rows: Mapping[str, Row]) -> tuple[dict[str, Row], Carryover]:
    """A table's rows without those columns, and all that any row lists in them."""
    parts = []
    for heading in COLUMNS:
        cells = dict.fromkeys(row[heading] for row in rows.values() if heading in row)
        lines = (next(csv.reader([cell], delimiter=_SEPARATOR), []) for cell in cells)
        parts.append(tuple(dict.fromkeys(name for line in lines for name in line if name.strip())))
    plain = {place: {key: row[key] for key in row if key not in COLUMNS} for place, row in rows.items()}
    # A plan with no tasks has a row that holds its carryover alone.
    return {place: row for place, row in plain.items() if row or not rows[place]}, Carryover(*parts)
