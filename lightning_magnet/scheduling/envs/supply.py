"""Where an environment's problems come from: generators, or a list."""

from collections.abc import Sequence
from typing import TypeAlias, cast

import numpy as np

from lightning_magnet.core.errors import InputError
from lightning_magnet.datasets.recipes import Recipe
from lightning_magnet.planning.registry import family_named
from lightning_magnet.scheduling.envs.batch import widest
from lightning_magnet.scheduling.envs.prepared import PreparedProblem, require_supported
from lightning_magnet.scheduling.problem import SchedulingProblem

ProblemSource: TypeAlias = str | SchedulingProblem | Sequence[str | SchedulingProblem]


class ProblemSupply:
    """Takes its entries in turn. A kind such as "tours:20x3" gives a new problem each time.

    Attributes:
        shape: The most tasks and robots that a problem has.
    """

    def __init__(self, source: ProblemSource) -> None:
        entries = entries_of(source)
        self._entries = [entry if isinstance(entry, str) else PreparedProblem(entry) for entry in entries]
        self.shape = shape_of(entries)
        self._taken = 0

    def rewind(self) -> None:
        self._taken = 0

    def take(self, count: int, rng: np.random.Generator) -> list[PreparedProblem]:
        entries = [self._entries[(self._taken + at) % len(self._entries)] for at in range(count)]
        self._taken += count
        return [_drawn(entry, rng) if isinstance(entry, str) else entry for entry in entries]


def entries_of(source: ProblemSource) -> list[str | SchedulingProblem]:
    entries = list(source) if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    if not entries:
        raise InputError("the list of problems is empty. Give problems, or a kind such as 'tours:20x3'.")
    for entry in entries:
        if not isinstance(entry, str):
            require_supported(entry)
    return entries


def shape_of(entries: Sequence[str | SchedulingProblem]) -> tuple[int, int]:
    return widest([_recipe(entry).most if isinstance(entry, str) else entry.shape for entry in entries])


def _recipe(kind: str) -> Recipe:
    if kind.lower().endswith((".json", ".csv", ".xlsx")):
        raise InputError(f"{kind!r} is a file. Read it with lm.read, and give that.")
    return Recipe.parse(family_named("scheduling"), kind)


def _drawn(kind: str, rng: np.random.Generator) -> PreparedProblem:
    return PreparedProblem(cast(SchedulingProblem, _recipe(kind).draw(int(rng.integers(2**63)))))
