"""The part of a family that learns."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Generic, TypeAlias

from lightning_magnet.core.family import Family
from lightning_magnet.core.problem import PlanT, ProblemT
from lightning_magnet.core.solver import Solver

ModelSource: TypeAlias = "Any | str | PathLike[str]"


@dataclass(frozen=True)
class Objective:
    """A way to train scorers, and the decoder that turns such a scorer's output into plans."""

    module: str
    decoder: str
    random_scorer: str


@dataclass(frozen=True)
class Learning(Generic[ProblemT, PlanT]):
    scorers: Mapping[str, str]
    objectives: Mapping[str, Objective]
    shipped_model: Path

    def solver(self, family: Family, source: "ModelSource | None") -> Solver:
        from lightning_magnet.learning.model import model_for

        model = model_for(family, source)
        return Solver(lambda problem, options: model.plan([problem], options)[0], solve_batch=model.plan)
