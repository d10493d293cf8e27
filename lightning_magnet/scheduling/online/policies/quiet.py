"""Planning at prices while the robots have time for all that arrives, so that no task need be turned away."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.problem import VALUE_ROUNDING
from lightning_magnet.scheduling.online.policies.searching import most_value
from lightning_magnet.scheduling.online.state.reach import Reach
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

FULL_LOAD = 1.0


def with_all_that_fits(at_prices: Callable[[Situation], Schedule | None], situation: Situation) -> Schedule | None:
    """The plan at prices. Below the full load, one that drops less value takes its place.

    The prices then still decide who does what and when, but turn no task away.
    """
    problem, plan = situation.problem, at_prices(situation)
    if plan is None or situation.gives_up:
        return plan
    left_out = _left_out(problem, plan)
    if not _can_do_any(problem, left_out) or situation.least_load() >= FULL_LOAD:
        return plan
    fuller = most_value(replace(situation, followed=plan))
    dropped = problem.value[left_out].sum() * (1 - VALUE_ROUNDING)
    return fuller if fuller is not None and problem.value[_left_out(problem, fuller)].sum() < dropped else plan


def _left_out(problem: SchedulingProblem, plan: Schedule) -> IntArray:
    """The tasks of some value."""
    return np.flatnonzero((np.bincount(plan.task, minlength=problem.shape[0]) == 0) & (problem.value > 0))


def _can_do_any(problem: SchedulingProblem, tasks: IntArray) -> bool:
    if not len(tasks):
        return False
    reach, robots = Reach(problem), np.arange(problem.shape[1])
    return any(reach.last_chance(task, robots) > -np.inf for task in tasks.tolist())
