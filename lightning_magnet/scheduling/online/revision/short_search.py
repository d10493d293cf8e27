"""Short searches that start from the plan being followed. Their work is counted, so the seed decides the answer."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import kernel, seed_kernels
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.core.solver import Options
from lightning_magnet.scheduling.arguments import MOST_NEEDS, Weights
from lightning_magnet.scheduling.data.partial_schedule import (
    NOBODY,
    PartialSchedule,
    Solution,
    is_open,
    place,
    respecting_waits,
    visits_of,
)
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import first_team
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.solvers.ruin_recreate.neighbours import neighbours_of
from lightning_magnet.scheduling.solvers.ruin_recreate.penalties import OFF_ROUTE, Penalties
from lightning_magnet.scheduling.solvers.ruin_recreate.search import RuinAndRecreate
from lightning_magnet.scheduling.solvers.staffing import in_time

_MOST_REMOVED = 6  # tasks in an iteration
_COOLING = 0.1  # the last temperature over the first
_STEPS = 4  # at least, between those two
_MOST_WORK_UNITS_PER_STEP = 50_000
_MOST_COOLINGS = 12
_BRIEF_WORK_UNITS = 200_000
_FEW_CHANGES, _MANY_CHANGES = 6, 0.2  # a number and a share of the tasks: past both, one cooling is too little
_WITH_A_TIME_LIMIT = 30  # times the usual work, if the time allows


class Effort(NamedTuple):
    work_units: int  # per task, in one cooling
    temperature: float | None  # at first, or None for the search's own choice
    persists: bool = True  # whether to cool again for as long as that gains, where much of the plan has changed


class Revision:
    """The plan being followed, as the searches need it.

    Attributes:
        start: As much of it as still keeps every constraint. Required tasks may be missing.
        followed: (tasks,) which it gives to a robot that can still do them.

    A brief revision is of a part of a large backlog, which the next decision will search again.
    """

    def __init__(
        self,
        data: ProblemData,
        plan: Schedule,
        options: Options[Schedule],
        start: Solution | None = None,
        is_brief: bool = False,
    ) -> None:
        self.data = data
        self._is_brief = is_brief
        self._planned = np.bincount(plan.task, minlength=len(data.site)) > 0
        plan = plan.by_start()
        plan = plan.select(data.duration[plan.task, plan.robot] < np.inf)
        self._turn = np.full(data.duration.shape, OFF_ROUTE)
        self._turn[plan.task, plan.robot] = np.arange(len(plan.task))
        self.followed = (self._turn != OFF_ROUTE).any(1)
        self.start = start or what_fits(data, plan)
        self._neighbours = neighbours_of(data, options.deadline.share(0.3))
        seed_kernels(options.seed % 2**32)

    def penalties(self, change: float) -> Penalties:
        """With this price on each change, and no other."""
        penalties = Penalties.none(self.data)._replace(apply=True)
        return penalties._replace(change=change, followed=self.followed, turn=self._turn) if change else penalties

    def search(
        self, data: ProblemData, penalties: Penalties, start: Solution, effort: Effort, deadline: Deadline
    ) -> Solution | None:
        """Anneal, and again while a required task is missing. Returns None if one still is.

        `data` may have another objective than this revision's, by which the answer is scored.
        """
        if not data.objective.possible.any():
            return PartialSchedule.empty(self.data).best(self.data)
        searcher = RuinAndRecreate(data, self._neighbours, replace(start, overdue=0.0), penalties)
        while not (searcher.built or deadline.passed):
            searcher.run(_MOST_WORK_UNITS_PER_STEP, _MOST_REMOVED, 0.0)
        if (
            penalties.trades_value and searcher.found[1] < penalties.change
        ):  # nothing is dropped, and nothing has changed
            return searcher.best(self.data)
        searcher.temperature = searcher.first_temperature() if effort.temperature is None else effort.temperature
        work_units = effort.work_units * len(data.site) * (_WITH_A_TIME_LIMIT if deadline.limited else 1)
        work_units = min(work_units, _BRIEF_WORK_UNITS) if self._is_brief else work_units
        for _ in range(1 if self._is_brief else _MOST_COOLINGS):
            before = searcher.found
            _cool(searcher, work_units, deadline.share(0.9))
            if searcher.found[1] == np.inf:
                continue
            best = searcher.best(self.data)
            if not (effort.persists and searcher.found < before and self._has_changed_much(best)):
                break
        return None if searcher.found[1] == np.inf or best.overdue else best

    def _has_changed_much(self, solution: Solution) -> bool:
        first_robot = solution.robot[self.data.teams.first_visit[solution.order]]
        changed = self._planned.copy()
        changed[solution.order] = self._turn[solution.order, first_robot] == OFF_ROUTE
        return int(changed.sum()) > max(_FEW_CHANGES, _MANY_CHANGES * len(solution.order))


def with_weights(data: ProblemData, factor: float) -> ProblemData:
    """The problem whose objective is so many times as large."""
    return data._replace(
        objective=data.objective._replace(weights=Weights(*(factor * each for each in data.objective.weights)))
    )


def _cool(searcher: RuinAndRecreate, work_units: int, deadline: Deadline) -> None:
    begun = searcher.work
    while searcher.work - begun < work_units and not deadline.passed:
        cooling = _COOLING ** max((searcher.work - begun) / work_units, deadline.elapsed / deadline.seconds)
        searcher.run(min(1 + work_units // _STEPS, _MOST_WORK_UNITS_PER_STEP), _MOST_REMOVED, cooling)


def what_fits(data: ProblemData, plan: Schedule) -> Solution:
    """As much of the plan as still keeps every constraint, in its own order. It has no loads or stops."""
    on_team = np.zeros(data.duration.shape, bool)
    on_team[plan.task, plan.robot] = data.duration[plan.task, plan.robot] < np.inf
    order = np.array(list(dict.fromkeys(plan.by_start().task.tolist())), np.int64)
    order = respecting_waits(data, order[_are_staffed(data, on_team)[order]])
    robot = np.full(data.teams.first_visit[-1], NOBODY)
    robot[visits_of(data, order)] = np.nonzero(on_team[order])[1]
    if not data.travel.straight and (data.shift_end < np.inf).any():
        # In a matrix, a route may get home in time although the direct way from one of its tasks does not.
        whole = those_in_time(data._replace(shift_end=np.full_like(data.shift_end, np.inf)), order, robot)
        if not whole.best(data._replace(objective=data.objective._replace(value=np.zeros(len(on_team))))).overdue:
            return whole.best(data)
    return those_in_time(data, order, robot).best(data)


def _are_staffed(data: ProblemData, on_team: BoolArray) -> BoolArray:
    """(tasks,) which have a team of the right size and skills."""
    staffed = on_team.sum(1) == data.team_size
    picks, unmet = np.empty(on_team.shape[1], np.int64), np.empty(MOST_NEEDS, np.int64)
    for task in np.flatnonzero(staffed & (data.teams.most_held > 0)).tolist():
        staffed[task] = first_team(data.teams, task, np.flatnonzero(on_team[task]), picks, unmet)
    return staffed


def those_in_time(data: ProblemData, order: IntArray, robot: IntArray) -> PartialSchedule:
    """Append the tasks in this order, but for those that would break a deadline or a shift."""
    partial = PartialSchedule.empty(data)
    _place_those_in_time(data, partial, order, robot)
    return partial


@kernel
def _place_those_in_time(data: ProblemData, partial: PartialSchedule, order: IntArray, robot: IntArray) -> None:
    data = by_reference(data)
    partial = by_reference(partial)
    for row in range(len(partial.placed)):
        for task in order:
            team = robot[data.teams.first_visit[task] : data.teams.first_visit[task + 1]]
            if is_open(partial, row, task) and in_time(data, partial, row, task, team):
                place(data, partial, row, task, team)
