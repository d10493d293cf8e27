"""A result's plan, written to a file that `check` reads back."""

from os import PathLike
from pathlib import Path

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.problem import PlanT, ProblemT
from lightning_magnet.core.result import Result
from lightning_magnet.files.text import write_json
from lightning_magnet.files.writing import write_csv, write_xlsx

PLAN_SUFFIXES = (".json", ".csv", ".xlsx")
PICTURE_SUFFIXES = (".png", ".pdf", ".svg", ".jpg")


def plan_table(result: Result[ProblemT, PlanT]) -> tuple[tuple[str, ...], list[list[object]]]:
    layout = result.family.formats.plan_layout
    headings = layout.required + layout.optional
    rows = [[row[heading] for heading in headings] for row in (*result.kept, *result.rows)]
    if not result.kept:
        return headings, rows
    return (*headings, "kept"), [[*row, "yes" if at < len(result.kept) else "no"] for at, row in enumerate(rows)]


def save(result: Result[ProblemT, PlanT], path: str | PathLike[str]) -> None:
    """Write the result as JSON, its plan as CSV or xlsx, or a picture of it, by the path's ending."""
    path, suffix = Path(path), Path(path).suffix.lower()
    require_known("file ending", suffix, PLAN_SUFFIXES + PICTURE_SUFFIXES)
    if suffix == ".json":
        write_json(path, result.to_dict())
    elif result.plan is None:
        raise InputError(f"there is no plan to write to {path}: the status is {result.status}.")
    elif suffix in PICTURE_SUFFIXES:
        from lightning_magnet.reports.style import save_plan_figure

        save_plan_figure(result, path)
    else:
        (write_csv if suffix == ".csv" else write_xlsx)(path, *plan_table(result))
