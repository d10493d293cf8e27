"""Where a dataset's problems come from: seeded generators, or users' files."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.family import Family
from lightning_magnet.files.table import SUFFIXES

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
        require_known(f"kind of {family.name} problem", kind, family.generators)
        if not shape:
            return cls(kind, family.generators[kind].shape, family.generators[kind].shape)
        if match := _SHAPE.fullmatch(shape):
            least, most = ((int(match[1]), int(match[3])), (int(match[2] or match[1]), int(match[4] or match[3])))
            if all(0 < low <= high for low, high in zip(least, most)):
                return cls(kind, least, most)
        raise InputError(f"the shape in {text!r} must look like 10x20 or 10-15x20-30.")

    def draw(self, family: Family, *seed: int) -> Any:
        rng = np.random.default_rng(seed)
        rows, columns = rng.integers(self.least, self.most, endpoint=True).tolist()
        return family.generators[self.kind].draw((rows, columns), rng)
