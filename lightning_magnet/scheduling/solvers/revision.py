"""Short searches that start from the plan being followed. Their work is counted, so the seed decides the answer."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.compiled import kernel, seed_kernels
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options
from lightning_magnet.scheduling.arguments import MOST_NEEDS, Weights
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.references import by_reference
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.charges import OFF_ROUTE, Charges
from lightning_magnet.scheduling.solvers.neighbours import neighbours_of
from lightning_magnet.scheduling.solvers.rebuild import Rebuilds
from lightning_magnet.scheduling.solvers.staffing import in_time
from lightning_magnet.scheduling.state import NOBODY, Partial, Solution, is_open, place, respecting_waits, seats_of
from lightning_magnet.scheduling.teams import first_team

_MOST_REMOVED = 6  # tasks in a round
_COOLING = 0.1  # the last temperature over the first
_STEPS = 4  # at least, between those two
_MOST_VISITS_PER_STEP = 50_000
_MOST_COOLINGS = 12
_FEW_CHANGES, _MANY_CHANGES = 6, 0.2  # a number and a share of the tasks: past both, one cooling is too little
_WITH_A_TIME_LIMIT = 30  # times the usual work, if the time allows


class Effort(NamedTuple):
    visits: int  # per task, in one cooling
    temperature: float | None  # at first, or None for the walk's own choice
    persists: bool = True  # whether to cool again for as long as that gains, where much of the plan has changed


class Revision:
    """The plan being followed, as the searches need it.

    Attributes:
        start: As much of it as still keeps every constraint. Required tasks may be missing.
        followed: (tasks,) which it gives to a robot that can still do them.
    """

    def __init__(self, shop: Shop, plan: Schedule, options: Options[Schedule]) -> None:
        self.shop = shop
        self._planned = np.bincount(plan.task, minlength=len(shop.site)) > 0
        plan = plan.by_start()
        plan = plan.select(shop.duration[plan.task, plan.robot] < np.inf)
        self._turn = np.full(shop.duration.shape, OFF_ROUTE)
        self._turn[plan.task, plan.robot] = np.arange(len(plan.task))
        self.followed = (self._turn != OFF_ROUTE).any(1)
        self.start = what_fits(shop, plan)
        self._neighbours = neighbours_of(shop, options.deadline.share(0.3))
        seed_kernels(options.seed % 2**32)

    def charges(self, change: float) -> Charges:
        """With this price on each change, and no other."""
        charges = Charges.none(self.shop)._replace(apply=True)
        return charges._replace(change=change, followed=self.followed, turn=self._turn) if change else charges

    def search(
        self, shop: Shop, charges: Charges, start: Solution, effort: Effort, deadline: Deadline
    ) -> Solution | None:
        """Anneal, and again while a required task is missing. Returns None if one still is.

        `shop` may have another goal than this revision's, by which the answer is scored.
        """
        if not shop.goal.possible.any():
            return Partial.empty(self.shop).best(self.shop)
        walk = Rebuilds(shop, self._neighbours, replace(start, overdue=0.0), charges)
        while not (walk.built or deadline.passed):
            walk.run(_MOST_VISITS_PER_STEP, _MOST_REMOVED, 0.0)
        if charges.trades_value and walk.found[1] < charges.change:  # nothing is dropped, and nothing has changed
            return walk.best(self.shop)
        walk.temperature = walk.first_temperature() if effort.temperature is None else effort.temperature
        visits = effort.visits * len(shop.site) * (_WITH_A_TIME_LIMIT if deadline.limited else 1)
        for _ in range(_MOST_COOLINGS):
            before = walk.found
            _cool(walk, visits, deadline.share(0.9))
            if walk.found[1] == np.inf:
                continue
            best = walk.best(self.shop)
            if not (effort.persists and walk.found < before and self._has_changed_much(best)):
                break
        return None if walk.found[1] == np.inf or best.overdue else best

    def _has_changed_much(self, solution: Solution) -> bool:
        first_robot = solution.robot[self.shop.teams.first_seat[solution.order]]
        changed = self._planned.copy()
        changed[solution.order] = self._turn[solution.order, first_robot] == OFF_ROUTE
        return int(changed.sum()) > max(_FEW_CHANGES, _MANY_CHANGES * len(solution.order))


def with_weights(shop: Shop, factor: float) -> Shop:
    """The shop whose objective is so many times as large."""
    return shop._replace(goal=shop.goal._replace(weights=Weights(*(factor * each for each in shop.goal.weights))))


def _cool(walk: Rebuilds, visits: int, deadline: Deadline) -> None:
    begun = walk.work
    while walk.work - begun < visits and not deadline.passed:
        cooling = _COOLING ** max((walk.work - begun) / visits, deadline.elapsed / deadline.seconds)
        walk.run(min(1 + visits // _STEPS, _MOST_VISITS_PER_STEP), _MOST_REMOVED, cooling)


def what_fits(shop: Shop, plan: Schedule) -> Solution:
    """As much of the plan as still keeps every constraint, in its own order."""
    on_team = np.zeros(shop.duration.shape, bool)
    on_team[plan.task, plan.robot] = shop.duration[plan.task, plan.robot] < np.inf
    order = np.array(list(dict.fromkeys(plan.by_start().task.tolist())), np.int64)
    order = respecting_waits(shop, order[_are_staffed(shop, on_team)[order]])
    robot = np.full(shop.teams.first_seat[-1], NOBODY)
    robot[seats_of(shop, order)] = np.nonzero(on_team[order])[1]
    if not shop.travel.straight and (shop.shift_end < np.inf).any():
        # In a matrix, a route may get home in time although the direct way from one of its tasks does not.
        whole = those_in_time(shop._replace(shift_end=np.full_like(shop.shift_end, np.inf)), order, robot)
        if not whole.best(shop._replace(goal=shop.goal._replace(value=np.zeros(len(on_team))))).overdue:
            return whole.best(shop)
    return those_in_time(shop, order, robot).best(shop)


def _are_staffed(shop: Shop, on_team: BoolArray) -> BoolArray:
    """(tasks,) which have a team of the right size and skills."""
    staffed = on_team.sum(1) == shop.team_size
    picks, unmet = np.empty(on_team.shape[1], np.int64), np.empty(MOST_NEEDS, np.int64)
    for task in np.flatnonzero(staffed & (shop.teams.most_held > 0)).tolist():
        staffed[task] = first_team(shop.teams, task, np.flatnonzero(on_team[task]), picks, unmet)
    return staffed


def those_in_time(shop: Shop, order: IntArray, robot: IntArray) -> Partial:
    """Append the tasks in this order, but for those that would break a deadline or a shift."""
    partial = Partial.empty(shop)
    _place_those_in_time(shop, partial, order, robot)
    return partial


@kernel
def _place_those_in_time(shop: Shop, partial: Partial, order: IntArray, robot: IntArray) -> None:
    shop = by_reference(shop)
    partial = by_reference(partial)
    for row in range(len(partial.placed)):
        for task in order:
            team = robot[shop.teams.first_seat[task] : shop.teams.first_seat[task + 1]]
            if is_open(partial, row, task) and in_time(shop, partial, row, task, team):
                place(shop, partial, row, task, team)
