"""A result's plan, written to a file that `check` reads back."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.problem import Chances, PlanT, Problem, ProblemT
from lightning_magnet.files.plans import carryover
from lightning_magnet.files.plans.presentation import Percentage, ReportTable, rounded, shown
from lightning_magnet.files.plans.tables import KEPT
from lightning_magnet.files.replacing import write_json
from lightning_magnet.files.sheets.names import PLAN_SHEET, SUMMARY_SHEET
from lightning_magnet.files.writing import write_csv, write_xlsx
from lightning_magnet.planning.result import Result
from lightning_magnet.reports.plans.problem_files import save_problem

PLAN_SUFFIXES = (".json", ".csv", ".xlsx")
PICTURE_SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".html")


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


def chance_lines(chances: Chances) -> list[tuple[str, Percentage]]:
    return [
        ("Chance of a find", Percentage(chances.find)),
        ("Chance of no find", Percentage(chances.no_find)),
        ("Chance that it is in none of the sectors", Percentage(chances.elsewhere)),
    ]


def carryover_lines(result: Result[ProblemT, PlanT]) -> list[tuple[str, str]]:
    lists = result.carryover.lists()
    return [(part.capitalize(), "; ".join(map(str, names))) for part, names in lists.items() if names]


def report_tables(result: Result[ProblemT, PlanT]) -> list[ReportTable]:
    """The plan, a summary, and whatever else the family has to tell of it."""
    if result.plan is None:
        raise InputError(f"there is no plan to report on: the status is {result.status}.")
    report = result.family.formats.presentation.report(result.problem, result.plan)
    summary: list[tuple[str, object]] = [("Status", result.status.value)]
    if result.objective is not None:
        summary.append((result.objective_name.capitalize(), rounded(result.objective)))
    if result.bound is not None and result.gap is not None:
        summary += [("Bound", rounded(result.bound)), ("Gap", Percentage(result.gap))]
    if result.chances is not None:
        summary += chance_lines(result.chances)
    if result.missed is not None:
        where = "" if result.chances is None else " within the sectors"
        summary.append((f"Reward missed{where}", rounded(result.missed)))
    if result.missed_bound is not None and result.missed_gap is not None:
        summary.append(("No plan misses less than", rounded(result.missed_bound)))
        summary.append(("Avoidable share of the missed, at most", Percentage(result.missed_gap)))
    summary += report.summary
    summary += [(f"Simulated: {name.replace('_', ' ')}", rounded(figure)) for name, figure in result.figures.items()]
    summary += [("Method", result.method), ("Seconds", round(result.seconds, 2))]
    summary += carryover_lines(result)
    summary += [("Change", str(change)) for change in result.changes or ()]
    summary += [("Note", note) for note in result.notes]
    return [_plan_sheet(result), ReportTable(SUMMARY_SHEET, ("What", "Value"), summary), *report.tables]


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
        from lightning_magnet.reports.plans.page import write_page

        write_page(path, result.family.formats.presentation.charts(result.problem, result.plan), report_tables(result))
    else:
        from lightning_magnet.reports.style import save_plan_figure

        save_plan_figure(result, path)
