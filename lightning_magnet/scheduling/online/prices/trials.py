"""Changes to the best plan: a robot takes another task first, or waits, and the rest are inserted again."""

import numpy as np

from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import draw
from lightning_magnet.scheduling.data.partial_schedule import NOBODY
from lightning_magnet.scheduling.online.prices.decision_state import DecisionState, can_reach
from lightning_magnet.scheduling.online.prices.insertions import (
    BEST,
    TRIAL,
    Plans,
    clear,
    copy,
    insert,
    profit_of,
    put,
    remove,
)


@subroutine
def _refill(state: DecisionState, plans: Plans, shuffled: bool) -> float:
    """Insert what the trial leaves out, by falling value or nearly so, and return its profit."""
    count = 0
    for task in range(state.size[0]):
        if plans.robot[TRIAL, task] == NOBODY:
            at = max(0, count - draw(3)) if shuffled else count
            plans.queue[count] = plans.queue[at]
            plans.queue[at] = task
            count += 1
    for task in plans.queue[:count]:
        insert(state, plans, TRIAL, task, plans.robot[BEST, task] != NOBODY)
    return profit_of(plans, TRIAL)


@subroutine
def _put_first(state: DecisionState, plans: Plans, task: int, robot: int, also_cleared: int) -> None:
    copy(state, plans, BEST, TRIAL)
    remove(state, plans, TRIAL, task)
    clear(plans, TRIAL, robot)
    clear(plans, TRIAL, also_cleared)
    put(state, plans, TRIAL, task, robot, 0)


@inlined
def keep_if_better(state: DecisionState, plans: Plans) -> None:
    if profit_of(plans, TRIAL) > profit_of(plans, BEST) + 1e-9:
        copy(state, plans, TRIAL, BEST)


@subroutine
def try_first(state: DecisionState, plans: Plans, task: int, robot: int) -> float:
    """The profit if the robot does this task first."""
    owner = plans.robot[BEST, task]
    _put_first(state, plans, task, robot, robot if owner == NOBODY else owner)
    plans.fixed[robot] = plans.length[TRIAL, robot]
    profit = _refill(state, plans, False)
    plans.fixed[robot] = 0
    return profit


@subroutine
def try_waiting(state: DecisionState, plans: Plans, first: int, end: int, until: float) -> float:
    """The profit if the idle ones among these robots wait until then."""
    copy(state, plans, BEST, TRIAL)
    for robot in range(first, end):
        if state.free[robot] == 0:
            plans.leaves[robot] = until
            clear(plans, TRIAL, robot)
    profit = _refill(state, plans, False)
    for robot in range(first, end):
        plans.leaves[robot] = state.free[robot]
    return profit


@inlined
def _any_taker(state: DecisionState, task: int) -> int:
    """Each task on offer has one."""
    robot = draw(len(state.free))
    while not can_reach(state, task, robot):
        robot = (robot + 1) % len(state.free)
    return robot


@subroutine
def search(state: DecisionState, plans: Plans, iterations: int) -> None:
    """In each iteration a random task goes to a random robot, and one or two routes are made again around it."""
    for _ in range(iterations if state.size[0] else 0):
        task = draw(state.size[0])
        robot = _any_taker(state, task)
        other = plans.robot[BEST, task]
        if other in (NOBODY, robot) or np.random.random() < 0.5:
            other = draw(len(state.free)) if np.random.random() < 0.5 else robot
        _put_first(state, plans, task, robot, other)
        _refill(state, plans, True)
        keep_if_better(state, plans)
