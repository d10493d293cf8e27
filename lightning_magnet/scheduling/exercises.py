"""Small jobs that between them call every kernel of the data and the solvers, so that it can be compiled ahead."""

from collections.abc import Callable
from functools import partial

import numpy as np

from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options
from lightning_magnet.scheduling.data import conflicts
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule, Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.generators import GENERATORS
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers import dispatch
from lightning_magnet.scheduling.solvers.bounds.lower_bounds import lower_bound
from lightning_magnet.scheduling.solvers.local_search import LocalSearch
from lightning_magnet.scheduling.solvers.relocate import RelocateSearch
from lightning_magnet.scheduling.solvers.ruin_recreate.neighbours import neighbours_of
from lightning_magnet.scheduling.solvers.ruin_recreate.search import RuinAndRecreate, no_schedule
from lightning_magnet.scheduling.solvers.tabu.search import TabuSearch


def drawn(kind: str) -> tuple[SchedulingProblem, ProblemData]:
    problem = GENERATORS[kind].draw((12, 4), np.random.default_rng(0))
    data = ProblemData.of(problem)
    assert data is not None
    return problem, data


def _ruin_and_recreate() -> None:
    _, data = drawn("tours")
    RuinAndRecreate(data, neighbours_of(data, Deadline()), no_schedule(data)).current()


def _search(kind: str, begin: Callable[[ProblemData, Solution], LocalSearch]) -> None:
    _, data = drawn(kind)
    search = begin(data, dispatch.complete(data, PartialSchedule.empty(data), Deadline()))
    search.advance(0.0, 0.0)
    search.best()


def _rules(kind: str) -> None:
    problem, data = drawn(kind)
    dispatch.dispatch(problem, Options())
    dispatch.edf(problem, Options())
    dispatch.hurried(data, PartialSchedule.empty(data))


def _bound(kind: str) -> None:
    problem, data = drawn(kind)
    lower_bound(problem, data, data.required, Deadline())
    data.travel.table()


def _dense_conflicts() -> None:
    """Only thousands of tasks would lead here."""
    conflicts._partition(np.zeros((1, 1), np.int64), np.zeros((2, 1), np.int64), *np.zeros((2, 8), np.int64))


EXERCISES = [
    _ruin_and_recreate,
    partial(_bound, "standard"),
    partial(_search, "job-shop", TabuSearch),
    partial(_search, "standard", RelocateSearch),
    partial(_rules, "plant"),
    partial(_bound, "tours"),
    partial(_bound, "skilled-teams"),
    _dense_conflicts,
]
