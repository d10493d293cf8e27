"""A problem written back, so that its user can see what was understood."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from lightning_magnet.core import limits
from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.problem import Problem
from lightning_magnet.files.plans.presentation import ReportTable
from lightning_magnet.files.replacing import replacing, write_json
from lightning_magnet.files.sheets.names import SETTINGS_SHEET
from lightning_magnet.files.writing import write_xlsx
from lightning_magnet.planning.reading import read
from lightning_magnet.planning.registry import family_of

PROBLEM_SUFFIXES = (".xlsx", ".json")


def problem_tables(problem: Problem) -> list[ReportTable]:
    """The problem's sheets."""
    family = family_of(problem)
    if family.formats.to_tables is None:
        raise InputError(f"{family.name} problems have no form as tables.")
    return family.formats.to_tables(problem)


def save_problem(problem: Problem, path: Path) -> None:
    """A workbook is read back before it is kept, so that none is left which means something else."""
    family_of(problem)
    suffix = path.suffix.lower()
    require_known("file ending for a problem", suffix, PROBLEM_SUFFIXES)
    if suffix == ".json":
        write_json(path, problem.to_dict())
        return
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "workbook.xlsx")
        try:
            _write_checked(draft, problem_tables(problem))
        except InputError as error:
            reason = str(error).replace(f"{draft}: ", "")
            raise InputError(f"{path}: a workbook cannot hold this problem, though JSON can: {reason}") from None
        with replacing(path) as partial:
            shutil.copyfile(draft, partial)


def _write_checked(path: Path, tables: Sequence[ReportTable]) -> None:
    limits.require_at_most(
        sum(len(table.headings) * len(table.rows) for table in tables), limits.WRITTEN_CELLS, "cells"
    )
    try:
        write_xlsx(path, tables)
        _require_same(tables, problem_tables(read(path)))
    except InputError:
        # A task that is really called "Total" is doubted here as it was in the user's own file.
        *others, settings = tables
        if settings.title != SETTINGS_SHEET:
            raise
        vouched = [("As written", table.title) for table in others]
        write_xlsx(path, [*others, replace(settings, rows=[*settings.rows, *vouched])])
        _require_same(tables, problem_tables(read(path)))


def _require_same(written: Sequence[ReportTable], found: Sequence[ReportTable]) -> None:
    by_title = {table.title: table for table in found}
    for table in written:
        other = by_title.pop(table.title, ReportTable(table.title, (), ()))
        for row, other_row in zip_longest(table.rows, other.rows, fillvalue=()):
            if row == other_row and table.headings == other.headings:
                continue
            cells, others = dict(zip(table.headings, row)), dict(zip(other.headings, other_row))
            for heading in cells | others:
                if cells.get(heading) != others.get(heading):
                    was, now = (
                        repr(each[heading]) if each.get(heading) is not None else "nothing" for each in (cells, others)
                    )
                    raise InputError(
                        f"on the sheet {table.title!r}, in the row of {(row or other_row)[0]!r}, "
                        f"{was} under {heading!r} would be read as {now}."
                    )
    for title in by_title:
        raise InputError(f"it would be read as if it had a sheet {title!r}.")
