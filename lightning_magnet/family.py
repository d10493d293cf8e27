"""All that shared code knows of a problem family."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from lightning_magnet.deadline import Deadline
from lightning_magnet.errors import require_known
from lightning_magnet.files.table import Layout, Table
from lightning_magnet.files.text import NumberLines

Row = dict[str, Any]


class Problem(Protocol):
    @property
    def shape(self) -> tuple[int, int]: ...

    def to_dict(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Verdict:
    """A plan's objective, and a sentence for each constraint that it breaks."""

    objective: float
    violations: tuple[str, ...]

    @property
    def feasible(self) -> bool:
        return not self.violations


@dataclass(frozen=True)
class Options:
    deadline: Deadline
    seed: int = 0
    samples: int = 1
    threads: int = 1


@dataclass(frozen=True)
class Outcome:
    """What a method found, before it is checked."""

    plan: Any = None
    bound: float | None = None
    solver: str = ""
    infeasible: bool = False
    conflict: tuple[str, ...] = ()
    kept: tuple[Row, ...] = ()
    steps: int | None = None
    incumbents: tuple[tuple[float, float], ...] = ()


@dataclass(frozen=True)
class Objective:
    """A way to train scorers, and the decoder that turns such a scorer's output into plans."""

    module: str
    decoder: str
    random_scorer: str


@dataclass(frozen=True)
class Remainder:
    """The part of a changed problem that is still to plan, and how to join its answer to what is kept."""

    problem: Any
    whole: Any
    join: Callable[[Outcome], Outcome]


Solver = Callable[[Any, Options], Outcome]


@dataclass(frozen=True)
class Family:
    """Strings of the form "module:name" stand for code that is imported only when it is used."""

    name: str
    problem_type: type
    objective_name: str
    maximise: bool
    optimality_tolerance: float
    check: Callable[[Any, Any], Verdict]
    remainder: Callable[..., Remainder]
    extra_metrics: Callable[[Any, float, float], dict[str, float]]

    # Plans as rows
    plan_key: str
    plan_layout: Layout
    plan_to_rows: Callable[[Any, Any], list[Row]]
    plan_from_rows: Callable[[Any, Mapping[str, Row]], Any]
    draw: str

    # Problems from files and from generators
    json_keys: frozenset[str]
    from_dict: Callable[[dict[str, Any]], Any]
    table_layout: Layout
    from_table: Callable[[Table], Any]
    from_text: Callable[[NumberLines], Any | None]
    dataset_readers: Mapping[str, str]
    kinds: Mapping[str, tuple[int, int]]
    generate: Callable[[str, tuple[int, int], np.random.Generator], Any]

    # Methods and models
    solvers: Mapping[str, str]
    preconditions: Mapping[str, str]  # per method, a check that fails before any work
    baselines: Sequence[str]
    scorers: Mapping[str, str]
    objectives: Mapping[str, Objective]
    shipped_model: Path

    def solver(self, method: str) -> Solver:
        require_known(f"{self.name} method", method, [*self.solvers, "learned"])
        if method in self.preconditions:
            pkgutil.resolve_name(self.preconditions[method])()
        return pkgutil.resolve_name(self.solvers[method])

    def gap(self, objective: float, best: float) -> float:
        """The share of `best` by which `objective` is worse."""
        worse_by = best - objective if self.maximise else objective - best
        return worse_by / best if best else float(worse_by > 0)
