"""What a dispatcher's moves are worth if nothing more arrives: the profit of a plan made by cheapest insertion.

A plan earns its tasks' values, and pays for the robots' time, the more the later it is used. The network starts from
these profits, and learns what they miss.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, subroutine
from lightning_magnet.scheduling.learning.outlook import NO_TASK
from lightning_magnet.scheduling.shop import USUAL_DURATION, Shop
from lightning_magnet.scheduling.state import NOBODY, Partial, travel_time

# In usual values per usual task's time, at a load of 1. The last is added for each such time that a start lies ahead.
_WORK_PRICE, _TRAVEL_PRICE, _PRICE_GROWTH = 0.07, 0.04, 0.08
_LONGEST_ROUTE = 7
_BASE, _TRIAL = 0, 1


class Insertions(NamedTuple):
    """Two plans: the base, and a trial of one move."""

    work_price: FloatArray  # (robots,) per unit of time
    travel_price: float
    price_growth: float
    pending: IntArray  # (tasks,) the most valuable first
    key: FloatArray  # (tasks,) of that order
    route: IntArray  # (2, robots, _LONGEST_ROUTE)
    length: IntArray  # (2, robots)
    fixed: IntArray  # (robots,) how many of its first tasks stay first
    leaves: FloatArray  # (robots,)
    profit: FloatArray  # (2, robots)
    robot: IntArray  # (2, tasks)

    @classmethod
    def priced(cls, shop: Shop, usual_value: float, load: float, merit: FloatArray) -> "Insertions":
        """`merit` is what each robot's time is worth, where 1 is usual."""
        tasks, robots = len(shop.site), len(merit)
        step = USUAL_DURATION * shop.unit
        price = load * usual_value / step
        return cls(
            work_price=_WORK_PRICE * price * merit,
            travel_price=_TRAVEL_PRICE * price,
            price_growth=_PRICE_GROWTH * price / step,
            pending=np.zeros(tasks, np.int64),
            key=np.zeros(tasks),
            route=np.zeros((2, robots, _LONGEST_ROUTE), np.int64),
            length=np.zeros((2, robots), np.int64),
            fixed=np.zeros(robots, np.int64),
            leaves=np.zeros(robots),
            profit=np.zeros((2, robots)),
            robot=np.zeros((2, tasks), np.int64),
        )


@inlined
def _profit(shop: Shop, plans: Insertions, plan: int, robot: int, place: int, now: float, task: int, at: int) -> float:
    """Of the robot's route from `place`, with this task, or NO_TASK, put in at this position."""
    route = plans.route[plan, robot]
    time = plans.leaves[robot]
    profit = 0.0
    for stop in range(plans.length[plan, robot] + (task != NO_TASK)):
        target = route[stop] if stop < at else task if stop == at else route[stop - 1]
        leg = travel_time(shop, robot, place, target)
        start = max(time + leg, shop.release[target])
        time = start + shop.duration[target, robot]
        if time > min(shop.deadline[target], shop.shift_end[robot]):
            return -np.inf
        price = plans.work_price[robot] + plans.price_growth * (start - now)
        profit += shop.goal.value[target] - price * (leg + time - start) - plans.travel_price * leg
        place = target
    return profit


@subroutine
def _insert(shop: Shop, plans: Insertions, plan: int, places: IntArray, now: float, task: int) -> None:
    """Put the task where it adds most to the profit, if it adds anything."""
    most = 0.0
    best = position = NOBODY
    for robot in range(len(places)):
        if shop.duration[task, robot] < np.inf and plans.length[plan, robot] < _LONGEST_ROUTE:
            for at in range(plans.fixed[robot], plans.length[plan, robot] + 1):
                gain = _profit(shop, plans, plan, robot, places[robot], now, task, at) - plans.profit[plan, robot]
                if gain > most:
                    most, best, position = gain, robot, at
    if best != NOBODY:
        for at in range(plans.length[plan, best], position, -1):
            plans.route[plan, best, at] = plans.route[plan, best, at - 1]
        plans.route[plan, best, position] = task
        plans.length[plan, best] += 1
        plans.profit[plan, best] += most
        plans.robot[plan, task] = best


@subroutine
def _remove(shop: Shop, plans: Insertions, plan: int, places: IntArray, now: float, task: int) -> None:
    robot = plans.robot[plan, task]
    if robot == NOBODY:
        return
    kept = 0
    for at in range(plans.length[plan, robot]):
        plans.route[plan, robot, kept] = plans.route[plan, robot, at]
        kept += plans.route[plan, robot, at] != task
    plans.length[plan, robot] = kept
    plans.robot[plan, task] = NOBODY
    plans.profit[plan, robot] = _profit(shop, plans, plan, robot, places[robot], now, NO_TASK, _LONGEST_ROUTE)


@inlined
def _clear(plans: Insertions, plan: int, robot: int) -> None:
    for task in plans.route[plan, robot, : plans.length[plan, robot]]:
        plans.robot[plan, task] = NOBODY
    plans.length[plan, robot] = 0
    plans.profit[plan, robot] = 0.0


@inlined
def _copy(plans: Insertions, source: int, target: int, pending: IntArray) -> None:
    for robot in range(len(plans.leaves)):
        plans.length[target, robot] = plans.length[source, robot]
        plans.profit[target, robot] = plans.profit[source, robot]
        for at in range(plans.length[source, robot]):
            plans.route[target, robot, at] = plans.route[source, robot, at]
    for task in pending:
        plans.robot[target, task] = plans.robot[source, task]


@subroutine
def _fill(shop: Shop, plans: Insertions, plan: int, places: IntArray, now: float, pending: IntArray) -> float:
    """Insert the tasks that are left out, and return the plan's profit."""
    for task in pending:
        if plans.robot[plan, task] == NOBODY:
            _insert(shop, plans, plan, places, now, task)
    return _total(plans, plan)


@inlined
def _total(plans: Insertions, plan: int) -> float:
    total = 0.0
    for profit in plans.profit[plan]:
        total += profit
    return total


@subroutine
def plan_base(shop: Shop, partial: Partial, row: int, now: float, plans: Insertions, pending: IntArray) -> None:
    """Insert every task, and then each once more, now that the others are there."""
    places = partial.robot_place[row]
    for robot in range(len(places)):
        plans.leaves[robot] = partial.robot_free[row, robot]
        plans.length[_BASE, robot] = 0
        plans.profit[_BASE, robot] = 0.0
    for task in pending:
        plans.robot[_BASE, task] = NOBODY
    _fill(shop, plans, _BASE, places, now, pending)
    for task in pending:
        _remove(shop, plans, _BASE, places, now, task)
        _insert(shop, plans, _BASE, places, now, task)


@inlined
def comes_first(plans: Insertions, task: int, robot: int) -> bool:
    return plans.length[_BASE, robot] > 0 and plans.route[_BASE, robot, 0] == task


@subroutine
def profit_of_move(
    shop: Shop, places: IntArray, now: float, plans: Insertions, pending: IntArray, task: int, robot: int
) -> float:
    """The robot does the task first, and its other tasks are inserted again. A better plan becomes the base."""
    _copy(plans, _BASE, _TRIAL, pending)
    _remove(shop, plans, _TRIAL, places, now, task)
    _clear(plans, _TRIAL, robot)
    plans.profit[_TRIAL, robot] = _profit(shop, plans, _TRIAL, robot, places[robot], now, task, 0)
    plans.route[_TRIAL, robot, 0] = task
    plans.robot[_TRIAL, task] = robot
    plans.length[_TRIAL, robot] = plans.fixed[robot] = 1
    profit = _fill(shop, plans, _TRIAL, places, now, pending)
    plans.fixed[robot] = 0
    if profit > _total(plans, _BASE):
        _copy(plans, _TRIAL, _BASE, pending)
    return _total(plans, _BASE) if comes_first(plans, task, robot) else profit


@subroutine
def profit_of_waiting(
    shop: Shop, places: IntArray, now: float, plans: Insertions, pending: IntArray, until: float
) -> float:
    _copy(plans, _BASE, _TRIAL, pending)
    for robot in range(len(places)):
        if plans.leaves[robot] <= now:
            plans.leaves[robot] = until
            _clear(plans, _TRIAL, robot)
    return _fill(shop, plans, _TRIAL, places, now, pending)
