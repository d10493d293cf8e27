"""Why a problem is infeasible: a small set of its constraints that cannot all hold."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from lightning_magnet.core.solver import Options
from lightning_magnet.scheduling.constraints.kinds import CONSTRAINTS
from lightning_magnet.scheduling.constraints.suspects import Suspects
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers.bounds.overload import overload
from lightning_magnet.scheduling.solvers.cp_sat import queries as cp_sat
from lightning_magnet.scheduling.solvers.dispatch import first_schedule

Item = TypeVar("Item")
# In CP-SAT's deterministic seconds. A constraint that is still in doubt when they are spent stays in the set.
_EFFORT_PER_TASK = 0.01
_MOST_EFFORT = 1.0
_EFFORT_PER_PART = 1e-5  # of a model, for building it
_MOST_QUESTIONS = 300


def smallest_conflict(problem: SchedulingProblem, options: Options[Schedule]) -> tuple[str, ...]:
    """Drop constraints for as long as what is left is still proved infeasible."""
    effort_left = min(_MOST_EFFORT, _EFFORT_PER_TASK * problem.shape[0] + 0.05)

    def infeasible(suspects: Suspects, rest: Sequence[Any]) -> bool:
        nonlocal effort_left
        if effort_left <= 0 or options.deadline.passed:
            return False
        relaxed = replace(problem, **suspects.keeping(rest))
        if (data := ProblemData.of(relaxed)) is None:
            return True
        effort_left -= _EFFORT_PER_PART * cp_sat.model_size(data, cp_sat.deadline_tasks(data))
        if not first_schedule(data, options.deadline).overdue:
            return False
        if overload(relaxed, data, options.deadline, most_loads=1):
            return True
        for slots in cp_sat.views_of_slots(data):
            answer = cp_sat.meet_deadlines(data, options, max(effort_left / 3, 0.001), slots)
            effort_left -= answer.effort
            if answer.bound == np.inf or answer.order is not None:
                break
        return answer.bound == np.inf

    # Each sort is taken from the problem as it has been thinned out, since two may change the same argument.
    explained = []
    for turn in range(len(_sorts(problem))):
        suspects = _sorts(problem)[turn]
        needed = _shrink(suspects.requirements, partial(infeasible, suspects))
        explained.append(suspects.explain(needed))
        if len(needed) < len(suspects.requirements):
            problem = replace(problem, **suspects.keeping(needed))
    # The first to be tried is the most general, and so is named last.
    return tuple(chain(*explained[1:], explained[0]))


def _sorts(problem: SchedulingProblem) -> list[Suspects]:
    sorts = [suspects for constraint in CONSTRAINTS for suspects in constraint.suspects(problem)]
    return sorted(sorts, key=lambda suspects: suspects.turn)


def _shrink(given: Sequence[Item], still_holds: Callable[[list[Item]], bool]) -> list[Item]:
    """Remove runs of items, halving their length, until no single one can go or `_MOST_QUESTIONS` are asked."""
    items = list(given)
    run = len(items)
    at = 0
    for _ in range(_MOST_QUESTIONS):
        if at >= len(items):
            run //= 2
            at = 0
        if not run or not items:
            break
        rest = items[:at] + items[at + run :]
        if still_holds(rest):
            items = rest
        else:
            at += run
    return items
