"""Hidden and struck-out rows and columns, which may or may not be meant to count."""

from collections.abc import Mapping

import numpy as np

from lightning_magnet.files.sheets.sheet import Sheet, column_letters
from lightning_magnet.files.tables.columns import Column
from lightning_magnet.files.tables.hints import option
from lightning_magnet.files.tables.table import Table


def without_hidden(table: Table, sheet: Sheet, header_row: int, used: Mapping[int, Column]) -> Table:
    """The table less such rows, if `ignore` says so. Otherwise they are asked about, as such `used` columns are."""
    for at, column in used.items():
        is_hidden = any(at in columns for columns in sheet.hidden_columns)
        if column.filled.any() and (is_hidden or (header_row, at) in sheet.struck):
            name = column.heading.text or table.origin.reference(f"column {column_letters(at)}")
            state = "hidden" if is_hidden else "struck out"
            advice = f"To do without it, add {option('--ignore', [name])}."
            table.doubt([name], f"the column {name!r} is {state}. {advice}", "it counts")
    struck_rows = [row for row, at in sheet.struck if at in used]
    for state, indices in (("hidden", sheet.hidden_rows), ("struck-out", struck_rows)):
        rows = np.isin(table.row_numbers - 1, indices)
        name = f"{state} rows"
        if rows.any() and table.hints.ignores(name):
            table.hints.pass_over(table.origin.place(f"{name} ({np.count_nonzero(rows):,})"))
            table = table.select(~rows)
        elif rows.any():
            message = f"this is a {state} row. To do without all such rows, add {option('--ignore', [name])}."
            table.doubt([name], message, "they count", int(np.argmax(rows)))
    return table
