"""A result's plan, written to a file that `check` reads back."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.problem import PlanT, Problem, ProblemT
from lightning_magnet.files.plans import carryover
from lightning_magnet.files.plans.presentation import PlanReport, ReportTable, shown
from lightning_magnet.files.plans.tables import KEPT
from lightning_magnet.files.replacing import write_json
from lightning_magnet.files.sheets.names import PLAN_SHEET, SUMMARY_SHEET
from lightning_magnet.files.writing import write_csv, write_xlsx
from lightning_magnet.planning.result import Result
from lightning_magnet.reports.plans.page import write_page
from lightning_magnet.reports.plans.problem_files import save_problem
from lightning_magnet.reports.plans.summary import summary_of

PLAN_SUFFIXES = (".json", ".csv", ".xlsx")
PICTURE_SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".html")
_DECIMALS = 4  # in a family that does not say


def plan_table(result: Result[ProblemT, PlanT]) -> tuple[tuple[str, ...], list[list[object]]]:
    """The plan's headings and rows, in the user's own terms: clock times are text."""
    table = _plan_sheet(result)
    rows: list[list[object]] = [
        [cell if isinstance(cell, str | int | float) else shown(cell) for cell in row] for row in table.rows
    ]
    return tuple(table.headings), rows


def _plan_sheet(result: Result[ProblemT, PlanT]) -> ReportTable:
    formats = result.family.formats
    restated = formats.presentation.restate(result.problem, [*result.kept, *result.all_rows()])
    further = [key for key in formats.further_columns if any(key in row for row in restated)]
    headings = (*formats.plan_layout.known, *further)
    rows = [[row.get(heading) for heading in headings] for row in restated]
    if not result.kept:
        return ReportTable(PLAN_SHEET, headings, rows)
    marked = [[*row, "yes" if at < len(result.kept) else "no"] for at, row in enumerate(rows)]
    return ReportTable(PLAN_SHEET, (*headings, KEPT), marked)


def _with_carryover(
    result: Result[ProblemT, PlanT], headings: Sequence[str], rows: Sequence[Sequence[object]]
) -> tuple[Sequence[str], Sequence[Sequence[object]]]:
    """The plan's table with the columns that a later re-plan needs."""
    if not any(result.carryover):
        return headings, rows
    rows = rows or [[None] * len(headings)]
    columns = carryover.to_columns(result.carryover, len(rows))
    return [*headings, *columns], [[*row, *cells] for row, *cells in zip(rows, *columns.values())]


def readable_plan(result: Result[ProblemT, PlanT]) -> ReportTable:
    """The plan's table for the eye alone. Its numbers are text, rounded so that their points line up."""
    table = _plan_sheet(result)
    numbers = [cell for row in table.rows for cell in row if isinstance(cell, float)]
    most = result.family.formats.presentation.decimals(result.problem)
    most = _DECIMALS if most is None else most
    decimals = next(count for count in range(most + 1) if all(round(n, count) == round(n, most) for n in numbers))
    columns = {at for row in table.rows for at, cell in enumerate(row) if isinstance(cell, float)}

    def text(at: int, cell: object) -> str:
        return f"{cell:.{decimals}f}" if at in columns and isinstance(cell, int | float) else shown(cell)

    return replace(table, rows=[[text(at, cell) for at, cell in enumerate(row)] for row in table.rows])


def _report(result: Result[ProblemT, PlanT]) -> PlanReport:
    if result.plan is None:
        raise InputError(f"there is no plan to report on: the status is {result.status}.")
    return result.family.formats.presentation.report(result.problem, result.plan)


def report_tables(result: Result[ProblemT, PlanT]) -> list[ReportTable]:
    """The plan, a summary, and whatever else the family has to tell of it."""
    report = _report(result)
    summary = summary_of(result, report)
    rows = [(line.what, line.value, line.meaning or None) for line in (*summary.headline, *summary.details)]
    rows += [("Change", str(change), None) for change in result.changes or ()]
    rows += [("Note", note, None) for note in result.notes]
    rows += [("Sheet", table.title, table.note) for table in report.tables if table.note]
    return [_plan_sheet(result), ReportTable(SUMMARY_SHEET, ("What", "Value", "Meaning"), rows), *report.tables]


def _save_page(result: Result[ProblemT, PlanT], plan: PlanT, path: Path) -> None:
    report = _report(result)
    charts = result.family.formats.presentation.charts(result.problem, plan)
    write_page(path, result, summary_of(result, report), charts, [*reversed(report.tables), readable_plan(result)])


def save(result: Result[ProblemT, PlanT] | Problem, path: str | PathLike[str]) -> None:
    """Write a result or a problem, in the form that the path's ending stands for.

    Args:
        result: What `solve`, `replan` or `simulate` gave; or a problem, to see what `read` understood.
        path: `.json` for the whole result, `.csv` for the plan, `.xlsx` for the plan with its report, `.html` for
            an interactive page, or `.png`, `.pdf`, `.svg` or `.jpg` for a picture. `check` reads the first three.
            A problem takes `.xlsx` for a clean workbook, or `.json`, and `read` gives it back from either.

    Raises:
        InputError: If the ending is unknown, there is no plan to write, or a workbook cannot hold the problem.
        OSError: If the file cannot be written. An older file of that name is then still there.
    """
    path = Path(path)
    if not isinstance(result, Result):
        save_problem(result, path)
        return
    suffix = path.suffix.lower()
    require_known("file ending", suffix, PLAN_SUFFIXES + PICTURE_SUFFIXES)
    if suffix == ".json":
        write_json(path, result.to_dict())
    elif result.plan is None:
        raise InputError(f"there is no plan to write to {path}: the status is {result.status}.")
    elif suffix == ".csv":
        write_csv(path, *_with_carryover(result, *plan_table(result)))
    elif suffix == ".xlsx":
        plan, *others = report_tables(result)
        write_xlsx(path, [ReportTable(plan.title, *_with_carryover(result, plan.headings, plan.rows)), *others])
    elif suffix == ".html":
        _save_page(result, result.plan, path)
    else:
        from lightning_magnet.reports.style import save_plan_figure

        save_plan_figure(result, path)
