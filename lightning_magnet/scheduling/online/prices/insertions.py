"""Plans by cheapest insertion. A plan's profit is what its stops use, at the decision state's prices."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.scheduling.data.partial_schedule import NOBODY
from lightning_magnet.scheduling.online.prices.columns import Usage
from lightning_magnet.scheduling.online.prices.decision_state import (
    NOT_ON_OFFER,
    USUAL_LOAD,
    DecisionState,
    Scale,
    can_reach,
    origin,
)
from lightning_magnet.scheduling.online.prices.description import tightness

BEST, TRIAL = 0, 1
LONGEST_ROUTE = 7
_STAYING = 0.03  # what a task earns at the usual load by keeping the robot that the last plan gave it
_NOTHING = -1  # in place of a task to put in


class Plans(NamedTuple):
    """The best plan so far, a trial, and any that are kept."""

    route: IntArray  # (plans, robots, LONGEST_ROUTE)
    length: IntArray  # (plans, robots)
    profit: FloatArray  # (plans, robots)
    robot: IntArray  # (plans, tasks)
    leaves: FloatArray  # (robots,) when each can set out
    fixed: IntArray  # (robots,) how many of its first tasks stay first
    changed: BoolArray  # (robots,) whether a trial has taken tasks off its route
    queue: IntArray  # (tasks,) to insert

    @classmethod
    def sized(cls, state: DecisionState, kept: int = 0) -> "Plans":
        tasks, robots = len(state.value), len(state.free)
        return cls(
            route=np.zeros((2 + kept, robots, LONGEST_ROUTE), np.int64),
            length=np.zeros((2 + kept, robots), np.int64),
            profit=np.zeros((2 + kept, robots)),
            robot=np.zeros((2 + kept, tasks), np.int64),
            leaves=np.zeros(robots),
            fixed=np.zeros(robots, np.int64),
            changed=np.zeros(robots, bool),
            queue=np.zeros(tasks, np.int64),
        )


class Stop(NamedTuple):
    start: float
    finish: float
    usage: tuple[float, ...]  # in the order of `Usage`


@inlined
def stop_at(state: DecisionState, task: int, robot: int, place: int, leaves: float) -> Stop:
    """The robot does the task, coming from that place at that time."""
    mover, source, target = np.uint32(robot), np.uint32(place), np.uint32(task)
    pair = state.pairs[mover, target]
    leg = state.distance[source, target] * state.pace[mover]
    start = max(leaves + leg, pair.ready)
    lag = start - pair.ready
    busy = leg + pair.duration
    at_once = 1.0 if leaves == 0 else 0.0
    closer = (pair.closeness - state.pairs[mover, source].closeness) / (1 + leaves)
    usage = (1.0, lag, leg, busy, lag * busy, at_once, tightness(pair.last_start - start), closer)
    return Stop(start, start + pair.duration, usage)


@inlined
def _earnings(prices: FloatArray, usage: tuple[float, ...]) -> float:
    """Written out, in pairs whose sums do not wait for each other: this is the hottest line of the search."""
    first = prices[0] * usage[0] + prices[1] * usage[1] + (prices[2] * usage[2] + prices[3] * usage[3])
    return first + (prices[4] * usage[4] + prices[5] * usage[5] + (prices[6] * usage[6] + prices[7] * usage[7]))


@inlined
def _profit(state: DecisionState, plans: Plans, plan: int, robot: int, added: int, at: int) -> float:
    """Of the robot's route with a task, or _NOTHING, put in at this position."""
    row, mover = np.uint32(plan), np.uint32(robot)
    place, time = origin(state, robot), plans.leaves[mover]
    profit = 0.0
    for position in range(plans.length[row, mover] + (added != _NOTHING)):
        task = added if position == at else plans.route[row, mover, np.uint32(position - (position > at))]
        pair = state.pairs[mover, np.uint32(task)]
        stop = stop_at(state, task, robot, place, time)
        if stop.start > pair.last_start:
            return -np.inf
        profit += _earnings(pair.prices, stop.usage)
        place, time = task, stop.finish
    return profit


@subroutine
def put(state: DecisionState, plans: Plans, plan: int, task: int, robot: int, at: int) -> None:
    """Nothing happens if the task does not fit there."""
    profit = _profit(state, plans, plan, robot, task, at)
    if profit > -np.inf:
        for position in range(plans.length[plan, robot], at, -1):
            plans.route[plan, robot, position] = plans.route[plan, robot, position - 1]
        plans.route[plan, robot, at] = task
        plans.length[plan, robot] += 1
        plans.profit[plan, robot] = profit
        plans.robot[plan, task] = robot


@subroutine
def insert(state: DecisionState, plans: Plans, plan: int, task: int, anywhere: bool) -> None:
    """Put the task where it adds most to the profit, if it adds anything: anywhere, or only on a changed route."""
    most = 0.0
    best = position = NOBODY
    for robot in range(len(state.free)):
        length = plans.length[plan, robot]
        if (anywhere or plans.changed[robot]) and can_reach(state, task, robot) and length < LONGEST_ROUTE:
            for at in range(plans.fixed[robot], length + 1):
                gain = _profit(state, plans, plan, robot, task, at) - plans.profit[plan, robot]
                if gain > most:
                    most, best, position = gain, robot, at
    if best != NOBODY:
        put(state, plans, plan, task, best, position)


@inlined
def clear(plans: Plans, plan: int, robot: int) -> None:
    for position in range(plans.length[plan, robot]):
        plans.robot[plan, plans.route[plan, robot, position]] = NOBODY
    plans.length[plan, robot] = 0
    plans.profit[plan, robot] = 0.0
    plans.changed[robot] = True


@subroutine
def remove(state: DecisionState, plans: Plans, plan: int, task: int) -> None:
    robot = plans.robot[plan, task]
    if robot == NOBODY:
        return
    kept = 0
    for position in range(plans.length[plan, robot]):
        plans.route[plan, robot, kept] = plans.route[plan, robot, position]
        kept += plans.route[plan, robot, position] != task
    plans.length[plan, robot] = kept
    plans.robot[plan, task] = NOBODY
    plans.profit[plan, robot] = _profit(state, plans, plan, robot, _NOTHING, LONGEST_ROUTE)
    plans.changed[robot] = True
    if plans.profit[plan, robot] == -np.inf:  # in a matrix, the task may have been a short cut
        clear(plans, plan, robot)


@subroutine
def copy(state: DecisionState, plans: Plans, source: int, target: int) -> None:
    for robot in range(len(state.free)):
        plans.changed[robot] = False
        plans.length[target, robot] = plans.length[source, robot]
        plans.profit[target, robot] = plans.profit[source, robot]
        for position in range(plans.length[source, robot]):
            plans.route[target, robot, position] = plans.route[source, robot, position]
    for task in range(state.size[0]):
        plans.robot[target, task] = plans.robot[source, task]


@inlined
def profit_of(plans: Plans, plan: int) -> float:
    total = 0.0
    for robot in range(len(plans.leaves)):
        total += plans.profit[plan, robot]
    return total


@inlined
def first_task(plans: Plans, plan: int, robot: int) -> int:
    return plans.route[plan, robot, 0] if plans.length[plan, robot] else NOT_ON_OFFER


@subroutine
def build(state: DecisionState, plans: Plans, followed: IntArray, their_robots: IntArray) -> None:
    """Begin with what still fits of an earlier plan, whose tasks have the problem's numbers and are in order.

    Insert the others, and then each task once more, now that the rest are there.
    """
    staying = _STAYING * state.scales[Scale.LOAD.value] / USUAL_LOAD
    plans.robot[BEST, : state.size[0]] = NOBODY
    for robot in range(len(state.free)):
        plans.leaves[robot] = state.free[robot]
        plans.length[BEST, robot] = 0
        plans.profit[BEST, robot] = 0.0
    for at, robot in enumerate(their_robots):
        task, length = state.number[followed[at]], plans.length[BEST, robot]
        if task != NOT_ON_OFFER and can_reach(state, task, robot) and length < LONGEST_ROUTE:
            state.pairs[robot, task].prices[Usage.DONE.value] += staying * state.urgency[followed[at]]
            put(state, plans, BEST, task, robot, length)
    for task in range(state.size[0]):
        if plans.robot[BEST, task] == NOBODY:
            insert(state, plans, BEST, task, True)
    for task in range(state.size[0]):
        remove(state, plans, BEST, task)
        insert(state, plans, BEST, task, True)
