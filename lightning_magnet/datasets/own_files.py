"""A dataset's problems and plans, from users' own files."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import Problem
from lightning_magnet.core.terminal import say
from lightning_magnet.files.tables.table import SUFFIXES
from lightning_magnet.files.text import as_object, digest, parse_json, read_text, require_readable, spell_keys_as
from lightning_magnet.files.writing import printable
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.reading import problem_from_dict, read, visible_files
from lightning_magnet.planning.registry import family_of
from lightning_magnet.planning.side_files import is_side_file

_PROBLEM_SUFFIXES = (*SUFFIXES, ".json", ".jsonl", ".txt", ".fjs")

OwnProblem = tuple[str, Problem, object | None]  # where it stands, the problem, and its plan if it has one


def fingerprint(family: Family, source: Path) -> str:
    """A digest of the problems and plans themselves, whatever files they are spread over."""
    digests = []
    for _, problem, plan in _examples(family, source, on_side_file=lambda path: None):
        rows = None if plan is None else family.formats.plan_to_rows(problem, plan)
        digests.append(digest([problem.to_dict(), rows]))
    return digest(digests)


def own_problems(family: Family, source: Path) -> Iterator[OwnProblem]:
    """Each problem, with its place and its plan where it has one: `a.plan.csv` is the plan of `a.csv`.

    A folder's other files, such as settings and notes, are passed over, and named on stderr.
    """
    return _examples(family, source, lambda path: say(printable(f"Passed over {path}, which holds no problem.")))


def _source_files(family: Family, source: Path) -> list[Path]:
    if source.is_dir():
        return visible_files(source, (*_PROBLEM_SUFFIXES, *family.formats.dataset_readers))
    with located(source):
        require_readable(source)
    return [source]


def _examples(family: Family, source: Path, on_side_file: Callable[[Path], None]) -> Iterator[OwnProblem]:
    files = _source_files(family, source)
    plans = {path.stem.removesuffix(".plan"): path for path in files if path.stem.endswith(".plan")}
    previous = None
    for path in (path for path in files if not path.stem.endswith(".plan")):
        try:
            examples = _read_file(family, path)
        except InputError:
            if path == source or path.suffix.lower() in family.formats.dataset_readers or not is_side_file(path):
                raise
            on_side_file(path)
            continue
        for place, problem, plan in examples:
            if family_of(problem) is not family:
                raise InputError(f"{place}: this is no {family.name} problem. Set family={family_of(problem).name}.")
            # A text format may spread one problem over PREFIX_part files, any of which reads it whole.
            whole = (path.stem.rpartition("_")[0], problem.to_dict()) if path.suffix == ".txt" else None
            if whole is not None and whole == previous:
                continue
            previous = whole
            if path.stem in plans:
                plan = family.formats.read_plan(problem, plans[path.stem])
            yield place, problem, plan


def _read_file(family: Family, path: Path) -> list[OwnProblem]:
    suffix = path.suffix.lower()
    if suffix not in (*family.formats.dataset_readers, ".jsonl"):
        return [(str(path), read(path), None)]
    with located(path):
        if suffix == ".jsonl":
            examples: Iterable[OwnProblem] = _read_lines(family, path)
        else:
            examples = family.formats.dataset_readers[suffix](path)
        return [(f"{path}: {place}", problem, plan) for place, problem, plan in examples]


def _read_lines(family: Family, path: Path) -> Iterator[OwnProblem]:
    """A problem a line, with its plan, if any, under the key that a result has it."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            with located(f"line {number}"):
                fields = spell_keys_as(as_object(parse_json(line)), [family.formats.plan_key])
                rows = fields.pop(family.formats.plan_key, None)
                problem = problem_from_dict(fields)
                plan = None if rows is None else family.formats.read_plan(problem, rows)
            yield f"line {number}", problem, plan
