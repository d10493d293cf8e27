"""What some iterations of a stepped search tried, and what came of each."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from lightning_magnet.core.arrays import IntArray, Names
from lightning_magnet.planning.result import Result
from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers.ruin_recreate.script import NOT_REMOVED, Transcript
from lightning_magnet.scheduling.solvers.ruin_recreate.search import solution_of

SchedulingResult = Result[SchedulingProblem, Schedule]


class Trace:
    """Some iterations of a `Search`, with an entry for each in every array. `len` counts them.

    An iteration that broke a deadline or a shift, or that the search gave up as hopeless, has no plan. Its `objective`
    and `dropped_value` are infinite, and its `gain` is minus infinity.

    Attributes:
        missing: How many required tasks its repair found no room for. Plans are ranked by this first.
        dropped_value: What the optional tasks that it left out are worth. Plans are ranked by this next.
        objective: That of the tasks that it does.
        gain: How far the objective fell from the plan that it began with. As in annealing, the makespan counts
            here as three quarters of the last route's end and a quarter of the mean end.
        accepted: Whether annealing accepted it.
    """

    def __init__(
        self, data: ProblemData, transcript: Transcript, checked: Callable[[Solution | None], SchedulingResult]
    ) -> None:
        self._data = data
        self._transcript = transcript
        self._checked = checked
        judgements = transcript.judgements
        self.missing = judgements["missing"].copy()
        self.dropped_value = np.maximum(judgements["dropped_value"], 0.0)
        self.objective = data.scale.to_time(judgements["objective"])
        self.gain = data.scale.to_time(judgements["gain"])
        self.accepted = judgements["accepted"].copy()

    def __len__(self) -> int:
        return len(self.accepted)

    def __repr__(self) -> str:
        return f"Trace({len(self):,} iterations, {self.accepted.sum():,} accepted)"

    @cached_property
    def removed(self) -> list[IntArray]:
        """The indices of the tasks that each iteration took out, in the order in which they went back."""
        turn = self._transcript.turn
        row, task = np.nonzero(turn != NOT_REMOVED)
        in_order = task[np.lexsort((turn[row, task], row))]
        return np.split(in_order, np.cumsum(np.bincount(row, minlength=len(self))))[:-1]

    def result(self, iteration: int) -> SchedulingResult:
        """That iteration's plan, checked. The status is "unknown" if it has none, or if a required task is missing."""
        row = Names("iteration", None, len(self)).index(iteration)
        if self._transcript.judgements["objective"][row] == np.inf:
            return self._checked(None)
        transcript = self._transcript
        return self._checked(
            solution_of(self._data, transcript.start[row], transcript.robot[row], transcript.stops[row])
        )
