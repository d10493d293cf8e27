"""Changes to a market's best plan: a robot takes another task first, or waits, and the rest are inserted again."""

import numpy as np

from lightning_magnet.core.compiled import inlined, subroutine
from lightning_magnet.scheduling.kernels import draw
from lightning_magnet.scheduling.pricing.insertions import (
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
from lightning_magnet.scheduling.pricing.market import Market, can_reach
from lightning_magnet.scheduling.state import NOBODY


@subroutine
def _refill(market: Market, plans: Plans, shuffled: bool) -> float:
    """Insert what the trial leaves out, by falling value or nearly so, and return its profit."""
    count = 0
    for task in range(market.size[0]):
        if plans.robot[TRIAL, task] == NOBODY:
            at = max(0, count - draw(3)) if shuffled else count
            plans.queue[count] = plans.queue[at]
            plans.queue[at] = task
            count += 1
    for task in plans.queue[:count]:
        insert(market, plans, TRIAL, task, plans.robot[BEST, task] != NOBODY)
    return profit_of(plans, TRIAL)


@subroutine
def _put_first(market: Market, plans: Plans, task: int, robot: int, also_cleared: int) -> None:
    copy(market, plans, BEST, TRIAL)
    remove(market, plans, TRIAL, task)
    clear(plans, TRIAL, robot)
    clear(plans, TRIAL, also_cleared)
    put(market, plans, TRIAL, task, robot, 0)


@inlined
def keep_if_better(market: Market, plans: Plans) -> None:
    if profit_of(plans, TRIAL) > profit_of(plans, BEST) + 1e-9:
        copy(market, plans, TRIAL, BEST)


@subroutine
def try_first(market: Market, plans: Plans, task: int, robot: int) -> float:
    """The profit if the robot does this task first."""
    owner = plans.robot[BEST, task]
    _put_first(market, plans, task, robot, robot if owner == NOBODY else owner)
    plans.fixed[robot] = plans.length[TRIAL, robot]
    profit = _refill(market, plans, False)
    plans.fixed[robot] = 0
    return profit


@subroutine
def try_waiting(market: Market, plans: Plans, first: int, end: int, until: float) -> float:
    """The profit if the idle ones among these robots wait until then."""
    copy(market, plans, BEST, TRIAL)
    for robot in range(first, end):
        if market.free[robot] == 0:
            plans.leaves[robot] = until
            clear(plans, TRIAL, robot)
    profit = _refill(market, plans, False)
    for robot in range(first, end):
        plans.leaves[robot] = market.free[robot]
    return profit


@inlined
def _any_taker(market: Market, task: int) -> int:
    """Each task on offer has one."""
    robot = draw(len(market.free))
    while not can_reach(market, task, robot):
        robot = (robot + 1) % len(market.free)
    return robot


@subroutine
def search(market: Market, plans: Plans, rounds: int) -> None:
    """In each round a random task goes to a random robot, and one or two routes are made again around it."""
    for _ in range(rounds if market.size[0] else 0):
        task = draw(market.size[0])
        robot = _any_taker(market, task)
        other = plans.robot[BEST, task]
        if other in (NOBODY, robot) or np.random.random() < 0.5:
            other = draw(len(market.free)) if np.random.random() < 0.5 else robot
        _put_first(market, plans, task, robot, other)
        _refill(market, plans, True)
        keep_if_better(market, plans)
