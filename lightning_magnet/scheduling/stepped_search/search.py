"""The search of `auto`, with its iterations in a user's hands."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import numpy as np

from lightning_magnet.core import clock
from lightning_magnet.core.arrays import IntArray, as_count, as_number
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.jit.decorators import seed_kernels
from lightning_magnet.core.jit.ragged_lists import RaggedList
from lightning_magnet.files.formats import PlanSource
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import family_of
from lightning_magnet.planning.result import Result
from lightning_magnet.planning.solving import feasible_start
from lightning_magnet.scheduling.arguments import switch
from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.features import features
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers import dispatch
from lightning_magnet.scheduling.solvers.bounds.impossible import impossible_task
from lightning_magnet.scheduling.solvers.ruin_recreate.neighbours import neighbours_of
from lightning_magnet.scheduling.solvers.ruin_recreate.script import OWN_REMOVALS, Script, Transcript
from lightning_magnet.scheduling.solvers.ruin_recreate.search import SUPPORTED, RuinAndRecreate
from lightning_magnet.scheduling.stepped_search.removals import Removals, as_removals
from lightning_magnet.scheduling.stepped_search.trace import SchedulingResult, Trace

_METHOD = "ruin-and-recreate"
_COOLING_STEPS = 50
_NUMBERS_PER_STOP = 3  # times those of a visit
_MOST_TRACED = 200_000_000  # iterations times visits, at 20 bytes each


class Search:
    """Ruin and recreate on a scheduling problem, stepped from Python.

    An iteration takes some tasks out of the current plan, puts them back one at a time where each costs least, and
    has simulated annealing judge the new plan. The search chooses those tasks in `run` and `trace`, and you choose
    them in `repair`. A temperature is a multiple of the one at which `auto` begins. At 0 nothing worse is accepted.

    Args:
        problem: Any scheduling problem.
        seed: The same seed and the same calls give the same plans.
        start: A feasible plan, as `check` takes it. By default that of the dispatch rule.

    Raises:
        InputError: If the problem has no task, if no team could ever do a required one, or if `start` is infeasible.

    Example:
        >>> problem = lm.SchedulingProblem([1, 1], location=[[1, 0], [2, 0]], speed=[1], home=[[0, 0]])
        >>> detour = [{"task": 1, "robot": 0, "start": 2}, {"task": 0, "robot": 0, "start": 4}]
        >>> search = lm.Search(problem, start=detour)
        >>> search.repair([[0], [0, 1]]).objective.tolist(), search.current.objective
        ([4.0, 4.0], 5.0)
        >>> search.run(iterations=100).objective
        4.0
    """

    def __init__(self, problem: SchedulingProblem, seed: int = 0, *, start: PlanSource | None = None) -> None:
        self._data = data = _data_of(problem)
        self._problem = problem
        self._family = cast("Family[SchedulingProblem, Schedule]", family_of(problem))
        self._rng = np.random.default_rng(as_count("seed", seed))
        self._neighbours = neighbours_of(data, Deadline())
        self._iterations = 0
        self._seconds = 0.0
        self._earlier_best: list[Solution] = []  # from before the last `go_to`
        with self._working():
            if start is None:
                by_rule = dispatch.first_schedule(data, Deadline())
                self._annealer = RuinAndRecreate(data, self._neighbours, by_rule)
                self._annealer.build()
            else:
                self._annealer = self._annealer_at(self._feasible(start))

    @property
    def iterations(self) -> int:
        """How many have been done. Each of your own removals is one."""
        return self._iterations

    @property
    def current(self) -> SchedulingResult:
        """The plan that the next iteration begins with, checked. There is none while a required task is left out."""
        return self._checked(self._annealer.current())

    @property
    def best(self) -> SchedulingResult:
        """The best of the plans that have been current, checked."""
        return self._checked(self._best())

    @property
    def left_out(self) -> IntArray:
        """The indices of the tasks that the current plan does not do. A removal that names one tries it again."""
        return np.flatnonzero(~self._annealer.placed)

    def run(self, iterations: int, temperature: float | None = None) -> SchedulingResult:
        """Do so many iterations, and return `best`. Without a temperature, they cool from 1 as those of `auto` do."""
        self._iterate(as_count("iterations", iterations), temperature, self._transcript(0))
        return self.best

    def trace(self, iterations: int, temperature: float | None = None) -> Trace:
        """Do the very iterations that `run` would, and return each one's removal, plan and judgement."""
        iterations = as_count("iterations", iterations)
        transcript = self._transcript(iterations)
        self._iterate(iterations, temperature, transcript)
        return Trace(self._data, transcript, self._checked)

    def repair(self, removals: Removals, *, keep: bool = False, temperature: float = 0.0) -> Trace:
        """Do an iteration for each removal, which lists tasks by index or name in the order in which they go back.

        Each begins with the current plan, which stays as it is. With `keep`, each that is accepted becomes the
        current plan, and the next begins with that.
        """
        keep = switch("keep", keep)
        temperature = as_number("temperature", temperature)
        given = as_removals(removals, self._problem.task_names)
        count = len(given.first) - 1
        possible = self._data.objective.possible[given.item]
        if not possible.all():
            given = RaggedList.grouped(given.keys()[possible], count, given.item[possible])
        transcript = self._transcript(count)
        self._iterate(count, temperature, transcript, given, keep)
        return Trace(self._data, transcript, self._checked)

    def go_to(self, plan: PlanSource) -> None:
        """Make a feasible plan the current one, such as a `result` of a trace. `best` remembers the earlier ones."""
        schedule = self._feasible(plan)
        with self._working():
            annealer = self._annealer_at(schedule)
            annealer.temperature = self._annealer.temperature
            self._earlier_best = [self._best()]
            self._annealer = annealer

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Kernels share their thread's random state, so each call seeds it from this search's own."""
        began = clock.wall()
        seed_kernels(int(self._rng.integers(2**32)))
        yield
        self._seconds += clock.wall() - began

    def _feasible(self, plan: PlanSource) -> Schedule:
        return cast(Schedule, feasible_start(cast(Family, self._family), self._problem, plan))

    def _annealer_at(self, plan: Schedule) -> RuinAndRecreate:
        annealer = RuinAndRecreate(self._data, self._neighbours, Solution.of_schedule(self._problem, self._data, plan))
        annealer.forgo_building()
        return annealer

    def _transcript(self, rows: int) -> Transcript:
        visits = int(self._data.teams.first_visit[-1])
        stops = self._annealer.room_for_stops
        size = visits + _NUMBERS_PER_STOP * stops
        if rows * size > _MOST_TRACED:
            raise InputError(
                f"the plans of {rows:,} iterations are too many to hold. Ask for {_MOST_TRACED // size:,} at most."
            )
        return Transcript.sized(rows, self._problem.shape[0], visits, stops)

    def _iterate(
        self,
        count: int,
        temperature: float | None,
        transcript: Transcript,
        removals: RaggedList = OWN_REMOVALS,
        keeps: bool = True,
    ) -> None:
        annealer = self._annealer
        if temperature is None:
            coolings = [annealer.cooling_at(step / (_COOLING_STEPS - 1)) for step in range(_COOLING_STEPS)]
        else:
            coolings = [as_number("temperature", temperature)]
        first = annealer.iterations
        with self._working():
            for step, cooling in enumerate(coolings, 1):
                end = first + count * step // len(coolings)
                annealer.follow(Script(first, end, removals, keeps, transcript), cooling)
        self._iterations += count

    def _best(self) -> Solution:
        return min([*self._earlier_best, self._annealer.best()], key=lambda solution: solution.rank)

    def _checked(self, solution: Solution | None) -> SchedulingResult:
        outcome = dispatch.outcome_of(self._data, solution)
        return Result.checked(self._family, self._problem, outcome, _METHOD, self._seconds)


def _data_of(problem: SchedulingProblem) -> ProblemData:
    if not isinstance(problem, SchedulingProblem):
        raise InputError(f"a Search takes a scheduling problem, but this is one of {family_of(problem).name}.")
    for feature in features(problem):
        if feature not in SUPPORTED:
            raise InputError(f"a Search does not support {feature}. Use lm.solve.")
    if not all(problem.shape):
        raise InputError("the problem has no task or no robot, so there is nothing to search. Use lm.solve.")
    if (data := ProblemData.of(problem)) is None:
        raise InputError(f"the problem has no plan: {'; '.join(impossible_task(problem))}. Mend it first.")
    return data
