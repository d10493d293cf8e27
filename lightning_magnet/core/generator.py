"""A seeded source of problems."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

import numpy as np

from lightning_magnet.core.problem import ProblemT

Shape = tuple[int, int]


@dataclass(frozen=True)
class Generator(Generic[ProblemT]):
    """One kind of problem.

    Attributes:
        draw: Makes a problem of the given shape, with no randomness but that of the generator that it is given.
        shape: The shape that is drawn where a config names none.
    """

    draw: Callable[[Shape, np.random.Generator], ProblemT]
    shape: Shape
