"""Problems from files, whatever their family and format."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from lightning_magnet.core.errors import InputError, located, require_known
from lightning_magnet.core.problem import Problem
from lightning_magnet.files.number_lines import NumberLines
from lightning_magnet.files.plans import carryover
from lightning_magnet.files.plans.tables import KEPT
from lightning_magnet.files.sheets.names import SUMMARY_SHEET
from lightning_magnet.files.tables.collecting import (
    Sheets,
    format_of,
    has_table,
    open_sheets,
    read_tables,
    refuse_headless,
)
from lightning_magnet.files.tables.hints import Hints
from lightning_magnet.files.tables.table import SUFFIXES
from lightning_magnet.files.text import as_object, fold_key, parse_json, read_text, require_version, spell_keys_as
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import families, family_of

PROBLEM_VERSION = 1
_MOST_LISTED = 8
_IS_A_PLAN = "this is a plan, not a problem. Give the problem's files; check and replan take the plan after them."

Source: TypeAlias = str | PathLike[str] | Sequence[str | PathLike[str]]


@dataclass(frozen=True)
class Reading:
    """A problem, and what of its file was passed over."""

    problem: Problem
    passed_over: tuple[str, ...] = ()

    def summary(self) -> str:
        """One line on what was read."""
        rules = family_of(self.problem).rules
        sizes = [
            f"{count:,} {name.removesuffix('s') if count == 1 else name}"
            for count, name in zip(self.problem.shape, rules.size_names)
        ]
        line = f"Read {' and '.join(sizes)}"
        if features := rules.features(self.problem):
            line += f", with {', '.join(features)}"
        if self.passed_over:
            line += f". Passed over: {'; '.join(self.passed_over[:_MOST_LISTED])}"
        if len(self.passed_over) > _MOST_LISTED:
            line += f"; and {len(self.passed_over) - _MOST_LISTED:,} more"
        return f"{line}."


def read(
    path: Source,
    *,
    robots: Collection[str] = (),
    ignore: Collection[str] = (),
    time_unit: str | None = None,
    shift_start: str | None = None,
    as_written: Collection[str] = (),
    features: Collection[str] = (),
) -> Problem:
    """Read a problem from JSON, a workbook, a CSV file or one of the text formats.

    Args:
        path: The file. A problem that is spread over several tables may be a list of files, or their folder.
        robots: The headings that are robots' names, where a table leaves that in doubt.
        ignore: The columns, rows and sheets to pass over: a heading, a row's name or "row 7", or a sheet's name.
        time_unit: The unit of a table's times that state none: "s", "min", "h" or "d".
        shift_start: The clock time at which work can begin, such as "08:00", where a table has no shifts.
        as_written: The columns, rows and sheets that are what they seem, where a refusal asks about them.
        features: A table's columns that are features of its tasks, robots or agents, for a model to read.

    Raises:
        InputError: If anything in the file is not understood, or a name in an option matches nothing.

    Example:
        >>> problem = lm.read(["examples/plant-inspection.csv", "examples/plant-inspection-robots.csv"])
        >>> problem.shape
        (11, 3)
    """
    hints = Hints(robots, ignore, time_unit, shift_start, as_written, features)
    problem = read_with(path, hints).problem
    with located(_name_of(path)):
        hints.require_all_matched()
    return problem


def read_with(source: Source, hints: Hints) -> Reading:
    """Like `read`, but tells what was passed over, and allows hints that are about another file, such as a plan."""
    with located(_name_of(source)):
        problem = _read(files_of(source), hints)
    return Reading(problem, tuple(hints.passed_over))


def _name_of(source: Source) -> str:
    return str(source) if isinstance(source, str | PathLike) else ", ".join(map(str, source))


def files_of(source: Source) -> list[Path]:
    """The files that are read for a source. A folder stands for its tables."""
    if not isinstance(source, str | PathLike):
        if not source:
            raise InputError("no file is given.")
        return [file for each in source for file in files_of(each)]
    path = Path(source)
    return (visible_files(path, SUFFIXES) if path.is_dir() else []) or [path]


def visible_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """A folder's files with these endings, less hidden ones and the lock files of open workbooks."""
    found = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in suffixes and path.is_file()]
    return [path for path in found if not path.name.startswith((".", "~$"))]


def _read(paths: Sequence[Path], hints: Hints) -> Problem:
    suffixes = {path.suffix.lower() for path in paths}
    if suffixes & {".xls", ".xlsb", ".ods", ".numbers"}:
        raise InputError("this kind of spreadsheet cannot be read. Save it as xlsx or CSV.")
    if suffixes == {".json"} and len(paths) == 1:
        _refuse_table_hints(hints)
        fields = as_object(parse_json(read_text(paths[0])))
        if "status" in fields and any(family.formats.plan_key in fields for family in families()):
            raise InputError(_IS_A_PLAN)
        return problem_from_dict(fields)
    if len(paths) == 1 and not suffixes & set(SUFFIXES) and (problem := problem_from_keywords(read_text(paths[0]))):
        _refuse_table_hints(hints)
        return problem
    formats = [family.formats.table for family in families() if family.formats.table is not None]
    layouts = [layout for each in formats for layout in each.layouts]
    sheets = open_sheets(paths, layouts, hints)
    if any(_are_a_saved_plan(sheets, family) for family in families()):
        raise InputError(_IS_A_PLAN)
    if has_table(sheets, layouts):
        chosen = format_of(sheets, formats, hints)
        tables = read_tables(sheets, chosen.layouts, hints)
        hints.require_features_found()
        return chosen.read(tables)
    if len(paths) > 1 or suffixes <= set(SUFFIXES):
        refuse_headless(sheets, [each.layouts[0] for each in formats])
    _refuse_table_hints(hints)
    return _from_numbers(NumberLines.read(paths[0]))


def _are_a_saved_plan(sheets: Sheets, family: Family) -> bool:
    """Whether they are just what `save` writes: the plan's table, and in a workbook its reports."""
    shown, known = family.formats.presentation, set(family.formats.plan_layout.known)
    tables = [sheet for _, sheet in sheets if sheet.name not in (SUMMARY_SHEET, *shown.sheet_names)]
    if len(tables) != 1 or not tables[0].top:
        return False
    return set(tables[0].top[0]).difference([KEPT, *family.formats.further_columns, *carryover.COLUMNS]) == known


def _refuse_table_hints(hints: Hints) -> None:
    for flag, value in (
        ("--robots", hints.robots),
        ("--time-unit", hints.time_unit),
        ("--shift-start", hints.shift_start),
    ):
        if value:
            raise InputError(f"{flag} is for tables, and this file is none. Leave the option out.")


def problem_from_keywords(text: str) -> Problem | None:
    """The problem, if the text's own words mark it as one of some family's formats."""
    readers = [family.formats.from_keywords for family in families() if family.formats.from_keywords is not None]
    return next((problem for read in readers if (problem := read(text)) is not None), None)


def _from_numbers(text: NumberLines) -> Problem:
    for family in families():
        if family.formats.from_text is not None and (problem := family.formats.from_text(text)) is not None:
            return problem
    raise InputError("this is none of the known formats. JSON needs the ending .json, and a table a header row.")


def problem_from_dict(value: object, family: Family | None = None) -> Problem:
    """A problem from its JSON form. Its family is told from its keys, unless it is given."""
    formats = (family or family_with_keys(as_object(value))).formats
    fields = spell_keys_as(as_object(value), ["version", *formats.json_keys])
    require_version(fields.pop("version", PROBLEM_VERSION), PROBLEM_VERSION)
    return formats.from_dict(fields)


def family_with_keys(keys: Collection[str]) -> Family:
    def shared_keys(family: Family) -> int:
        return len(set(map(fold_key, keys)).intersection(map(fold_key, family.formats.json_keys)))

    family = max(families(), key=shared_keys)
    if not shared_keys(family):
        known = sorted(key for each in families() for key in each.formats.json_keys)
        for key in map(fold_key, keys):
            require_known("key", key, [*known, "version"])
    return family
