"""A dataset's problems and plans, from users' own files."""

import datetime
import functools
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import Problem, Verdict
from lightning_magnet.core.terminal import say
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.known_values import is_table_of_values
from lightning_magnet.files.plans.tables import PlanFile
from lightning_magnet.files.sheets.names import PLAN_SHEET
from lightning_magnet.files.tables.hints import Hints
from lightning_magnet.files.tables.table import SUFFIXES, WORKBOOK_SUFFIXES
from lightning_magnet.files.text import as_object, digest, parse_json, read_text, require_readable, spell_keys_as
from lightning_magnet.files.writing import printable
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.reading import family_with_keys, problem_from_dict, read_with, visible_files
from lightning_magnet.planning.registry import families, family_of
from lightning_magnet.planning.side_files import is_side_file

_PROBLEM_SUFFIXES = (*SUFFIXES, ".json", ".jsonl", ".txt", ".fjs", ".vrp")
_DATE = re.compile(r"(?<!\d)(\d{4})[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)")
_FINGERPRINTS: dict[tuple[Family, str], str] = {}

_Entry = tuple[str, Problem, object | None]  # where it stands in its file, the problem, and its plan if it has one


class OwnProblem(NamedTuple):
    place: str  # as a message names it
    name: str  # as a report does
    path: Path
    problem: Problem
    plan: object | None


def fingerprint(family: Family, source: Path, data: DataConfig) -> str:
    """A digest of the problems and plans themselves, whatever files they are spread over.

    A run asks for it many times, so the problems are read again only if the files' bytes have changed.
    """
    if not source.is_dir() and not (source.is_file() and _holds_many(family, source)):
        return _fingerprint(family, source, data)
    files = _source_files(source, family.formats.dataset_readers)
    key = family, digest([[(path.name, _checksum(path)) for path in files], data.features, data.ignore, data.split_by])
    if key not in _FINGERPRINTS:
        _FINGERPRINTS[key] = _fingerprint(family, source, data)
    return _FINGERPRINTS[key]


def _checksum(path: Path) -> str:
    with located(path):
        require_readable(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fingerprint(family: Family, source: Path, data: DataConfig) -> str:
    digests = []
    for own in own_problems(family, source, data, quietly=True):
        rows = None if own.plan is None else family.formats.plan_to_rows(own.problem, own.plan)
        digests.append(digest([own.problem.to_dict(), rows]))
    return digest(digests)


def verdict_of(family: Family, own: OwnProblem, data: DataConfig) -> Verdict:
    """On the plan that came with a problem. One that breaks rules is refused, unless the config allows that."""
    verdict = family.rules.check(own.problem, own.plan)
    if verdict.violations and not data.allow_breaches:
        raise InputError(
            f"{own.place}: the plan is infeasible: {verdict.violations[0]}. "
            "Mend it, or set data.relabel=true or data.allow_breaches=true."
        )
    return verdict


def family_in(source: Path, data: DataConfig) -> Family | None:
    """The family of the first problem."""
    for path in _source_files(source, [suffix for each in families() for suffix in each.formats.dataset_readers]):
        for family in families():
            if path.suffix.lower() in family.formats.dataset_readers:
                return family
        if path.suffix.lower() == ".jsonl":
            lines = (line for line in read_text(path).split("\n") if line.strip())
            with located(path):
                return family_with_keys(as_object(parse_json(next(lines, "{}"))))
        if not path.stem.endswith(".plan"):
            with suppress(InputError):  # a side file, or a fault that is named when all are read
                return family_of(_read_one(path, data)[0])
    return None


def own_problems(
    family: Family, source: Path, data: DataConfig | None = None, quietly: bool = False
) -> Iterator[OwnProblem]:
    """Each problem, with its plan where it has one: `a.plan.csv`, or the sheet "Plan", is the plan of `a.xlsx`.

    A problem's name is its file's, less the ending. In a file of many it is its position from 0, which follows the
    file's name and a colon if there are other files. Notes and settings are passed over, and named on stderr.
    """
    data = data or DataConfig()
    found = _as_listed(family, source, data, quietly)
    if data.split_by == "random":
        return found
    # Where the order counts, "day 10" comes after "day 9".
    listed = sorted(found, key=lambda own: re.sub(r"\d+", lambda digits: digits[0].zfill(20), own.path.name))
    return iter(sorted(listed, key=_date_of) if data.split_by == "date" else listed)


def _date_of(own: OwnProblem) -> datetime.date:
    for text in (getattr(own.problem, "time_origin", None) or "", own.path.name):
        for year, month, day in _DATE.findall(text):
            with suppress(ValueError):
                return datetime.date(int(year), int(month), int(day))
    raise InputError(
        f"{own.place}: data.split_by is date, but this problem has none. "
        "Put one such as 2027-03-01 in its file's name or its time_origin, or set data.split_by=order."
    )


def _as_listed(family: Family, source: Path, data: DataConfig, quietly: bool) -> Iterator[OwnProblem]:
    files = _source_files(source, family.formats.dataset_readers)
    plans = {path.stem.removesuffix(".plan"): path for path in files if path.stem.endswith(".plan")}
    files = [path for path in files if not path.stem.endswith(".plan")]
    for folder in sorted(source.iterdir()) if source.is_dir() and not quietly else ():
        if folder.is_dir() and not folder.name.startswith("."):
            _pass_over(folder, "is a folder")
    stems = Counter(path.stem.lower() for path in files)
    previous = None
    for path in files:
        try:
            entries = _read_file(family, path, data)
        except InputError as error:
            if path == source or path.suffix.lower() in family.formats.dataset_readers or not is_side_file(path):
                if "add --ignore" in str(error):
                    raise InputError(f"{error} For a dataset, --ignore NAME is written data.ignore=[NAME].") from None
                raise
            if not quietly:
                _pass_over(path, "holds no problem")
            continue
        for position, (place, problem, plan) in enumerate(entries):
            if family_of(problem) is not family:
                raise InputError(f"{place}: this is no {family.name} problem. Set family={family_of(problem).name}.")
            # A text format may spread one problem over PREFIX_part files, any of which reads it whole.
            prefix = path.stem.rpartition("_")[0]
            whole = (prefix, problem.to_dict()) if path.suffix == ".txt" and prefix else None
            if whole is not None and whole == previous:
                continue
            previous = whole
            if path.stem in plans:
                plan = family.formats.read_plan(problem, PlanFile(plans[path.stem], Hints(ignore=data.ignore)))
            name = path.stem if stems[path.stem.lower()] == 1 else path.name
            if _holds_many(family, path):
                name = f"{name}:{position}" if len(files) > 1 else str(position)
            yield OwnProblem(place, name, path, problem, plan)


@functools.cache
def _pass_over(path: Path, why: str) -> None:
    """Once, however often the folder is read."""
    say(printable(f"Passed over {path}, which {why}."))


def _source_files(source: Path, more_suffixes: Iterable[str]) -> list[Path]:
    if source.is_dir():
        files = visible_files(source, (*_PROBLEM_SUFFIXES, *more_suffixes))
        return [path for path in files if not is_table_of_values(path)]
    with located(source):
        require_readable(source)
    return [source]


def _holds_many(family: Family, path: Path) -> bool:
    return path.suffix.lower() in (*family.formats.dataset_readers, ".jsonl")


def _read_one(path: Path, data: DataConfig) -> tuple[Problem, object | None]:
    sheets: list[str] = []
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        from lightning_magnet.files.sheets.workbook import Workbook

        with located(path):
            book = Workbook(path)
        sheets = [*book.visible, *book.hidden]
    if PLAN_SHEET not in sheets or len(sheets) == 1:
        return read_with(path, data.hints()).problem, None
    problem = read_with(path, data.changed(ignore=[*data.ignore, PLAN_SHEET]).hints()).problem
    plan = PlanFile(path, Hints(ignore=data.ignore), only_sheet=PLAN_SHEET)
    return problem, family_of(problem).formats.read_plan(problem, plan)


def _read_file(family: Family, path: Path, data: DataConfig) -> list[_Entry]:
    if not _holds_many(family, path):
        return [(str(path), *_read_one(path, data))]
    with located(path):
        if (suffix := path.suffix.lower()) == ".jsonl":
            entries: Iterable[_Entry] = _read_lines(family, path)
        else:
            entries = family.formats.dataset_readers[suffix](path)
        return [(f"{path}: {place}", problem, plan) for place, problem, plan in entries]


def _read_lines(family: Family, path: Path) -> Iterator[_Entry]:
    """A problem a line, with its plan, if any, under the keys that a result has it."""
    plan_keys = [family.formats.plan_key, *family.formats.side_rows]
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            with located(f"line {number}"):
                fields = spell_keys_as(as_object(parse_json(line)), plan_keys)
                rows = {key: given for key in plan_keys if (given := fields.pop(key, None)) is not None}
                problem = problem_from_dict(fields)
                plan = family.formats.read_plan(problem, rows) if rows else None
            yield f"line {number}", problem, plan
