"""Hidden and struck-out rows and columns, which may or may not be meant to count."""

from collections.abc import Mapping

import numpy as np

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.columns import Column
from lightning_magnet.files.hints import option
from lightning_magnet.files.sheets import Sheet, column_letters
from lightning_magnet.files.table import Table


def without_hidden(table: Table, sheet: Sheet, header_row: int, used: Mapping[int, Column]) -> Table:
    """The table less such rows, if `ignore` says so. Otherwise they are refused, as are such `used` columns."""
    for at, column in used.items():
        is_hidden = any(at in columns for columns in sheet.hidden_columns)
        if column.filled.any() and (is_hidden or (header_row, at) in sheet.struck):
            name = column.heading.text or table.origin.reference(f"column {column_letters(at)}")
            state = "hidden. If it counts, unhide it" if is_hidden else "struck out. If it counts, take the line off"
            table.origin.refuse(f"the column {name!r} is {state}. To do without it, add {option('--ignore', [name])}.")
    struck_rows = [row for row, at in sheet.struck if at in used]
    for state, indices, remedy in (
        ("hidden", sheet.hidden_rows, "unhide them or clear the filter"),
        ("struck-out", struck_rows, "take the lines off"),
    ):
        rows = np.isin(table.row_numbers - 1, indices)
        if not rows.any():
            continue
        name = f"{state} rows"
        if not table.hints.ignores(name):
            raise InputError(
                f"{table.place(int(np.argmax(rows)))}: this is a {state} row. If such rows count, {remedy}. "
                f"To do without them all, add {option('--ignore', [name])}."
            )
        table.hints.pass_over(table.origin.place(f"{name} ({np.count_nonzero(rows):,})"))
        table = table.select(~rows)
    return table
