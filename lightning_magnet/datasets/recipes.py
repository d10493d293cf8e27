"""Which generator draws a dataset's problems, and in what shapes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.generator import Generator, Shape
from lightning_magnet.core.plugins import import_object, is_import_path
from lightning_magnet.core.problem import Problem
from lightning_magnet.planning.family import Family

_SHAPE = re.compile(r"(\d+)(?:-(\d+))?x(\d+)(?:-(\d+))?")


@dataclass(frozen=True)
class Recipe:
    """A kind of problem and the ranges of its shape, written as "spatial", "spatial:10-15x40" or "mine:docks:5x8"."""

    family: Family
    kind: str
    least: Shape
    most: Shape

    @classmethod
    def parse(cls, family: Family, text: str) -> "Recipe":
        kind, _, shape = text.rpartition(":")
        if kind not in family.generators and not shape[:1].isdigit():
            kind, shape = text, ""
        usual = _generator(family, kind).shape
        if not shape:
            return cls(family, kind, usual, usual)
        if match := _SHAPE.fullmatch(shape):
            least = int(match[1]), int(match[3])
            most = int(match[2] or match[1]), int(match[4] or match[3])
            if all(0 < low <= high for low, high in zip(least, most)):
                return cls(family, kind, least, most)
        raise InputError(f"the shape in {text!r} must look like 10x20 or 10-15x20-30.")

    def draw(self, *seed: int) -> Problem:
        rng = np.random.default_rng(seed)
        rows, columns = rng.integers(self.least, self.most, endpoint=True).tolist()
        problem = _generator(self.family, self.kind).draw((rows, columns), rng)
        if not isinstance(problem, self.family.rules.problem_type):
            wanted = self.family.rules.problem_type.__name__
            raise InputError(f"the generator {self.kind} gave a {type(problem).__name__}, but must give a {wanted}.")
        return problem


def _generator(family: Family, kind: str) -> Generator:
    if not is_import_path(kind):
        require_known(f"kind of {family.name} problem", kind, family.generators)
        return family.generators[kind]
    found = import_object(kind)
    if isinstance(found, Generator):
        return cast(Generator, found)
    if not callable(found):
        raise InputError(f"{kind!r} is a {type(found).__name__}, but must be a function of a shape and an rng.")
    return Generator(found, next(iter(family.generators.values())).shape)


def recipes_of(family: Family, problems: Sequence[str]) -> list[Recipe]:
    """Those of `data.problems`, or else the family's first kind."""
    return [Recipe.parse(family, text) for text in problems or [next(iter(family.generators))]]
