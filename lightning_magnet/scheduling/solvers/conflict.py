"""Why a problem is infeasible: a small set of deadlines and waits that cannot all hold."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.solver import Options
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem, Wait
from lightning_magnet.scheduling.shop import Shop, wait_cycle

_EFFORT = 0.5  # CP-SAT's deterministic seconds per question. A constraint in doubt stays in the set.


def evident_conflict(problem: SchedulingProblem) -> tuple[str, ...]:
    """A task that no robot can do, or a cycle of waits."""
    shortest = problem.duration.min(1, initial=np.inf)
    for task in np.flatnonzero(shortest == np.inf)[:1]:
        return (f"no robot can do {problem.task_names.describe(task)}",)
    cycle = wait_cycle(problem)
    if not any(wait.delay or shortest[wait.task] for wait in cycle):
        raise InputError(
            f"{problem.task_names.describe(cycle[0].task)} is in a cycle of waits that takes no time. Break the cycle."
        )
    return tuple(map(problem.describe_wait, cycle))


def deadline_conflict(problem: SchedulingProblem, options: Options[Schedule]) -> tuple[str, ...]:
    """Drop deadlines and waits for as long as what is left is still proved infeasible."""
    from lightning_magnet.scheduling.solvers.cp_sat import meet_deadlines

    def infeasible(due: list[int], waits: Sequence[Wait]) -> bool:
        deadline = np.full(problem.shape[0], np.inf)
        deadline[due] = problem.deadline[due]
        shop = None if options.deadline.passed else Shop.of(problem.altered(deadline=deadline, waits=tuple(waits)))
        return shop is not None and meet_deadlines(shop, options, _EFFORT).bound == np.inf

    # Late deadlines go first, since they are the least likely to matter.
    due = sorted(np.flatnonzero(problem.deadline < np.inf).tolist(), key=lambda task: -problem.deadline[task])
    due = _shrink(due, lambda kept: infeasible(kept, problem.waits))
    waits: list[Wait] = _shrink(list(problem.waits), lambda kept: infeasible(due, kept))
    return (*map(problem.describe_deadline, due[::-1]), *map(problem.describe_wait, waits))


def _shrink(items: list[Any], still_holds: Callable[[list[Any]], bool]) -> list[Any]:
    """Remove runs of items, halving their length, until no single one can go."""
    run = len(items)
    while run:
        at = 0
        while at < len(items):
            rest = items[:at] + items[at + run :]
            items, at = (rest, at) if still_holds(rest) else (items, at + run)
        run //= 2
    return items
