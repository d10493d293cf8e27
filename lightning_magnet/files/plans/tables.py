"""A plan's rows, from a CSV file or a workbook."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.problem import Carryover, Row
from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.values import DASHES, FORMULA_START, Cell, as_text, parse_number
from lightning_magnet.files.sheets.names import SUMMARY_SHEET
from lightning_magnet.files.tables.collecting import open_sheets, read_tables, refuse_sheet
from lightning_magnet.files.tables.hints import Hints
from lightning_magnet.files.tables.layout import Layout
from lightning_magnet.files.tables.table import Table

KEPT = "kept"  # the column that marks what a re-plan left as it was
_TIME_UNIT = "time_unit"


@dataclass(frozen=True)
class PlanFile:
    """A plan's file, with the columns, rows and sheets of it to pass over."""

    path: Path
    hints: Hints = field(default_factory=Hints)
    only_sheet: str | None = None  # of a workbook that holds the problem too


@dataclass(frozen=True)
class PlacedRows:
    """A plan's rows that have been read already, keyed by where each stands."""

    rows: dict[str, Row]
    carryover: Carryover = field(default_factory=Carryover)


def read_plan_table(
    source: PlanFile, layout: Layout, reports: Sequence[str] = (), context: Sequence[str] = ()
) -> dict[str, Row]:
    """The rows without their empty cells, keyed by where each stands.

    The sheets in `reports` follow from the plan. The `context` columns say how to read a row, such as in which unit.
    """
    added = (KEPT, *context)
    # A crew filters its plan and strikes out what is done, and all of it is still the plan.
    layouts = [replace(layout, optional=(*layout.optional, *added), text=(*layout.text, *added), hidden_counts=True)]
    sheets = open_sheets([source.path], layouts, source.hints, beside_plan=(SUMMARY_SHEET, *reports))
    sheets = [(origin, sheet) for origin, sheet in sheets if source.only_sheet in (None, sheet.name)]
    table, *others = read_tables(sheets, layouts, source.hints)
    for other in others:
        refuse_sheet(other.origin, f"holds a plan, as the {table.origin} does")
    columns = {name: _cells(table, name) for name in table.columns if name != KEPT}
    headed = sorted({column.heading.unit for column in table.columns.values()}.intersection(units.TIME))
    if len(headed) > 1:
        table.origin.refuse(f"the times are in {headed[0]} and in {headed[1]}. Use one unit for them all.")
    if headed and _TIME_UNIT in context:
        columns.setdefault(_TIME_UNIT, [headed[0] for _ in range(len(table))])
    return {
        table.place(row): {name: cells[row] for name, cells in columns.items() if cells[row] is not None}
        for row in range(len(table))
    }


def _cells(table: Table, name: str) -> list[Cell | None]:
    def text(cell: Cell) -> str:
        """A name keeps its outer spaces, and loses the apostrophe that kept it from being a formula."""
        if not isinstance(cell, str):
            return as_text(cell)
        return cell[1:] if table.separator and re.match(f"'{FORMULA_START}", cell) else cell

    def value(cell: Cell) -> Cell:
        try:
            number = parse_number(cell, table.mark)
        except InputError as error:
            raise InputError(f"{name} is {error}") from None
        return as_text(cell) if number is None else number

    if name in table.layout.text:
        return table.read(table[name], text, blanks=())
    return table.read(table[name], value, blanks=DASHES)
