"""The command that shows what was understood of a problem's files."""

from pathlib import Path
from typing import Annotated

from typer import Option

import lightning_magnet as lm
from lightning_magnet.cli.inputs import OwnFamily, ProblemFiles, read_inputs, with_reading_options
from lightning_magnet.cli.outputs import require_writable
from lightning_magnet.core.errors import require_known
from lightning_magnet.core.terminal import say
from lightning_magnet.files.plans.presentation import ReportTable, shown
from lightning_magnet.files.tables.hints import Hints
from lightning_magnet.files.writing import print_table, printable
from lightning_magnet.reports.plans.problem_files import PROBLEM_SUFFIXES, problem_tables

_MOST_ROWS = 200
_MOST_COLUMNS = 30

ProblemOutput = Annotated[
    Path | None, Option(metavar="FILE", help="Write the problem as a clean workbook (xlsx) or JSON.")
]


@with_reading_options
def read(files: ProblemFiles, *, hints: Hints, family: OwnFamily = None, output: ProblemOutput = None) -> None:
    """Show what was understood of a problem, or write it back."""
    if output is not None:
        require_known("--output file ending", output.suffix.lower(), PROBLEM_SUFFIXES)
    require_writable(output, None, files)
    reading, _ = read_inputs(files, None, hints, family)
    say(printable(reading.summary()))
    if output is not None:
        lm.save(reading.problem, output)
        return
    for table in problem_tables(reading.problem):
        _print(table)


def _print(table: ReportTable) -> None:
    headings = table.headings[:_MOST_COLUMNS]
    rows = [row[:_MOST_COLUMNS] for row in table.rows[:_MOST_ROWS]]
    numeric = [any(isinstance(row[at], int | float) for row in rows) for at in range(len(headings))]
    texts = [[f"{cell:.10g}" if isinstance(cell, float) else shown(cell) for cell in row] for row in rows]
    print_table(table.title, headings, texts, numeric)
    if (len(rows), len(headings)) != (len(table.rows), len(table.headings)):
        print(f"That is part of {len(table.rows):,} rows and {len(table.headings):,} columns. --output writes all.")
    print()
