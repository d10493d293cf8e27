"""A dataset's problems and plans, from users' own files."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.family import Family
from lightning_magnet.core.registry import family_of
from lightning_magnet.files.reading import problem_from_dict, read
from lightning_magnet.files.table import SUFFIXES
from lightning_magnet.files.text import as_object, digest, parse_json, read_text, require_readable

_PROBLEM_SUFFIXES = (*SUFFIXES, ".json", ".jsonl", ".txt", ".fjs")


def _source_files(family: Family, source: Path) -> list[Path]:
    if not source.is_dir():
        with located(source):
            require_readable(source)
        return [source]
    suffixes = (*_PROBLEM_SUFFIXES, *family.formats.dataset_readers)
    found = [path for path in sorted(source.iterdir()) if path.suffix.lower() in suffixes]
    return [path for path in found if not path.name.startswith((".", "~$"))]


def fingerprint(family: Family, source: Path) -> str:
    """A digest of the problems and plans themselves, whatever files they are spread over."""
    examples = own_problems(family, source)
    return digest(
        [
            digest([problem.to_dict(), plan and family.formats.plan_to_rows(problem, plan)])
            for _, problem, plan in examples
        ]
    )


def own_problems(family: Family, source: Path) -> Iterator[tuple[str, Any, Any]]:
    """Each problem, with its place and its plan where it has one: `a.plan.csv` is the plan of `a.csv`."""
    files, last = _source_files(family, source), None
    plans = {path.stem.removesuffix(".plan"): path for path in files if path.stem.endswith(".plan")}
    for path in (path for path in files if not path.stem.endswith(".plan")):
        for place, problem, plan in _read_file(family, path):
            if family_of(problem) is not family:
                raise InputError(f"{place}: this is no {family.name} problem. Set family={family_of(problem).name}.")
            # A text format may spread one problem over PREFIX_part files, any of which reads it whole.
            last, before = ((path.stem.rpartition("_")[0], problem.to_dict()) if path.suffix == ".txt" else None, last)
            if last is not None and last == before:
                continue
            if path.stem in plans:
                plan = family.formats.plan_from_rows(problem, family.formats.plan_rows(plans[path.stem]))
            yield place, problem, plan


def _read_file(family: Family, path: Path) -> list[tuple[str, Any, Any]]:
    suffix = path.suffix.lower()
    if suffix not in (*family.formats.dataset_readers, ".jsonl"):
        return [(str(path), read(path), None)]
    with located(path):
        if suffix == ".jsonl":
            examples: Iterable[tuple[str, Any, Any]] = _read_lines(family, path)
        else:
            examples = family.formats.dataset_readers[suffix](path)
        return [(f"{path}: {place}", problem, plan) for place, problem, plan in examples]


def _read_lines(family: Family, path: Path) -> Iterator[tuple[str, Any, Any]]:
    """A problem a line, with its plan, if any, under the key that a result has it."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            with located(f"line {number}"):
                fields = as_object(parse_json(line))
                rows = fields.pop(family.formats.plan_key, None)
                problem = problem_from_dict(fields)
                plan = None if rows is None else family.formats.plan_from_rows(problem, family.formats.plan_rows(rows))
            yield f"line {number}", problem, plan
