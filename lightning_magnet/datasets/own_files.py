"""A dataset's problems and plans, from users' own files."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import Problem
from lightning_magnet.core.terminal import say
from lightning_magnet.datasets.known_values import is_table_of_values
from lightning_magnet.files.tables.table import SUFFIXES
from lightning_magnet.files.text import as_object, digest, parse_json, read_text, require_readable, spell_keys_as
from lightning_magnet.files.writing import printable
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.reading import family_with_keys, problem_from_dict, read, visible_files
from lightning_magnet.planning.registry import families, family_of
from lightning_magnet.planning.side_files import is_side_file

_PROBLEM_SUFFIXES = (*SUFFIXES, ".json", ".jsonl", ".txt", ".fjs", ".vrp")

_Entry = tuple[str, Problem, object | None]  # where it stands in its file, the problem, and its plan if it has one


class OwnProblem(NamedTuple):
    place: str  # as a message names it
    name: str  # as a report does
    path: Path
    problem: Problem
    plan: object | None


def fingerprint(family: Family, source: Path) -> str:
    """A digest of the problems and plans themselves, whatever files they are spread over."""
    digests = []
    for own in own_problems(family, source, quietly=True):
        rows = None if own.plan is None else family.formats.plan_to_rows(own.problem, own.plan)
        digests.append(digest([own.problem.to_dict(), rows]))
    return digest(digests)


def require_feasible(family: Family, own: OwnProblem) -> None:
    for violation in family.rules.check(own.problem, own.plan).violations:
        raise InputError(f"{own.place}: the plan is infeasible: {violation}. Mend it, or set data.relabel=true.")


def family_in(source: Path) -> Family | None:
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
                return family_of(read(path))
    return None


def own_problems(family: Family, source: Path, quietly: bool = False) -> Iterator[OwnProblem]:
    """Each problem, with its plan where it has one: `a.plan.csv` is the plan of `a.csv`.

    A problem's name is its file's, less the ending. In a file of many it is its position from 0, which follows the
    file's name and a colon if there are other files. Notes and settings are passed over, and named on stderr.
    """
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
            entries = _read_file(family, path)
        except InputError:
            if path == source or path.suffix.lower() in family.formats.dataset_readers or not is_side_file(path):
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
                plan = family.formats.read_plan(problem, plans[path.stem])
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


def _read_file(family: Family, path: Path) -> list[_Entry]:
    if not _holds_many(family, path):
        return [(str(path), read(path), None)]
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
