"""A plan as one self-contained page: its summary, its charts and its tables."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

from lightning_magnet.core.problem import PlanT, ProblemT
from lightning_magnet.files.plans.presentation import Charts, Percentage, ReportTable, rounded, shown
from lightning_magnet.files.replacing import write_text
from lightning_magnet.files.writing import printable
from lightning_magnet.planning.result import Result
from lightning_magnet.reports.plans.summary import Summary

_MOST_ROWS = 5000
_DIGITS = 6
_HERE = Path(__file__).parent
_PLAYER = ("timeline", "drawing", "gantt", "map", "player")  # each script uses those before it


def write_page(
    path: Path, result: Result[ProblemT, PlanT], summary: Summary, charts: Charts, tables: Sequence[ReportTable]
) -> None:
    from jinja2 import Environment

    environment = Environment(autoescape=True, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = environment.from_string(_read("page.html")).render(
        title=path.stem,
        summary=summary,
        notes=result.notes,
        changes=result.changes or (),
        charts=charts,
        tables=list(map(_without_empty_columns, tables)),
        most_rows=_MOST_ROWS,
        shown=_text,
        style=_read("page.css"),
        d3=f"/*\n{_read('vendor/d3.LICENSE')}*/\n{_read('vendor/d3.min.js')}",
        player="\n".join(_read(f"player/{name}.js") for name in _PLAYER),
    )
    write_text(path, page)


def _without_empty_columns(table: ReportTable) -> ReportTable:
    used = [any(cell is not None for cell in column) for column in zip(*table.rows)]
    rows = [list(compress(row, used)) for row in table.rows]
    return replace(table, headings=list(compress(table.headings, used)), rows=rows)


def _text(cell: object) -> str:
    """A workbook keeps every digit of what the problem gave, but a page is only read."""
    if isinstance(cell, float) and not isinstance(cell, Percentage):
        cell = rounded(cell, _DIGITS)
    return printable(shown(cell))


def _read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")
