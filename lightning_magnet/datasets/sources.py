"""Where a dataset's problems come from: seeded generators, or users' files."""

import pkgutil
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lightning_magnet.errors import InputError, located, require_known
from lightning_magnet.families import family_of
from lightning_magnet.family import Family
from lightning_magnet.files.table import SUFFIXES
from lightning_magnet.files.text import as_object, digest, parse_json, read_text, require_readable
from lightning_magnet.reading import plan_rows, problem_from_dict, read

_SHAPE = re.compile(r"(\d+)(?:-(\d+))?x(\d+)(?:-(\d+))?")
_PROBLEM_SUFFIXES = (*SUFFIXES, ".json", ".jsonl", ".txt", ".fjs")


@dataclass(frozen=True)
class Recipe:
    """A kind of problem and the ranges of its shape, written as "spatial" or "spatial:10-15x40"."""

    kind: str
    least: tuple[int, int]
    most: tuple[int, int]

    @classmethod
    def parse(cls, family: Family, text: str) -> "Recipe":
        kind, _, shape = text.partition(":")
        require_known(f"kind of {family.name} problem", kind, family.kinds)
        if not shape:
            return cls(kind, family.kinds[kind], family.kinds[kind])
        if match := _SHAPE.fullmatch(shape):
            least, most = ((int(match[1]), int(match[3])), (int(match[2] or match[1]), int(match[4] or match[3])))
            if all(0 < low <= high for low, high in zip(least, most)):
                return cls(kind, least, most)
        raise InputError(f"the shape in {text!r} must look like 10x20 or 10-15x20-30.")

    def draw(self, family: Family, *seed: int) -> Any:
        rng = np.random.default_rng(seed)
        rows, columns = rng.integers(self.least, self.most, endpoint=True).tolist()
        return family.generate(self.kind, (rows, columns), rng)


def _source_files(family: Family, source: Path) -> list[Path]:
    if not source.is_dir():
        with located(source):
            require_readable(source)
        return [source]
    suffixes = (*_PROBLEM_SUFFIXES, *family.dataset_readers)
    found = [path for path in sorted(source.iterdir()) if path.suffix.lower() in suffixes]
    return [path for path in found if not path.name.startswith((".", "~$"))]


def fingerprint(family: Family, source: Path) -> str:
    """A digest of the problems and plans themselves, whatever files they are spread over."""
    examples = own_problems(family, source)
    return digest(
        [digest([problem.to_dict(), plan and family.plan_to_rows(problem, plan)]) for _, problem, plan in examples]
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
                plan = family.plan_from_rows(problem, plan_rows(family, plans[path.stem]))
            yield place, problem, plan


def _read_file(family: Family, path: Path) -> list[tuple[str, Any, Any]]:
    suffix = path.suffix.lower()
    if suffix not in (*family.dataset_readers, ".jsonl"):
        return [(str(path), read(path), None)]
    with located(path):
        if suffix == ".jsonl":
            examples = _read_lines(family, path)
        else:
            examples = pkgutil.resolve_name(family.dataset_readers[suffix])(path)
        return [(f"{path}: {place}", problem, plan) for place, problem, plan in examples]


def _read_lines(family: Family, path: Path) -> Iterator[tuple[str, Any, Any]]:
    """A problem a line, with its plan, if any, under the key that a result has it."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            with located(f"line {number}"):
                fields = as_object(parse_json(line))
                rows = fields.pop(family.plan_key, None)
                problem = problem_from_dict(fields)
                plan = None if rows is None else family.plan_from_rows(problem, plan_rows(family, rows))
            yield f"line {number}", problem, plan
