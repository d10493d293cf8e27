"""What a search may charge beside the objective: for changes to a plan, for robots' time, and for late work."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, subroutine
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.routes import Routes, home_seat

OFF_ROUTE = -1  # the turn of a task on a robot that was not to do it


class Charges(NamedTuple):
    """Times are in the shop's ticks. A task's lag is the time from its release to its start."""

    apply: bool
    trades_value: bool  # whether dropped value is one more charge, and no longer ranks plans first
    change: float  # for each robot that is new to a followed task, and each task that is out of its turn
    followed: BoolArray  # (tasks,) which the plan being followed has
    turn: IntArray  # (tasks, robots) its order on each of that plan's routes; empty if changes are free
    robot_time: FloatArray  # (robots,) per unit of travel and work
    price_growth: float  # added to that price for each unit of lag
    discount: float  # the rate at which an optional task's value falls with its lag
    delay: float  # roughly what the last two make it cost to hold up a route, per unit of time
    run_ends: IntArray  # (tasks,) scratch

    @classmethod
    def none(cls, shop: Shop) -> "Charges":
        tasks, robots = shop.duration.shape
        return cls(
            apply=False,
            trades_value=False,
            change=0.0,
            followed=np.zeros(tasks, bool),
            turn=np.zeros((0, 0), np.int64),
            robot_time=np.zeros(robots),
            price_growth=0.0,
            discount=0.0,
            delay=0.0,
            run_ends=np.zeros(tasks, np.int64),
        )


@inlined
def _turn(charges: Charges, node: int, robot: int) -> int:
    return charges.turn[node, robot] if node < len(charges.turn) else OFF_ROUTE


@inlined
def _seat_charge(shop: Shop, charges: Charges, task: int, robot: int, start: float, busy: float) -> float:
    """For one robot's part in a task, which keeps it busy for so long."""
    lag = start - shop.release[task]
    charge = busy * (charges.robot_time[robot] + charges.price_growth * lag)
    if charges.discount and shop.goal.value[task] < np.inf:
        seats = shop.teams.first_seat[task + 1] - shop.teams.first_seat[task]
        charge += shop.goal.value[task] * (1 - np.exp(-charges.discount * lag)) / seats
    if charges.followed[task] and _turn(charges, task, robot) == OFF_ROUTE:
        charge += charges.change
    return charge


@subroutine
def gap_charge(shop: Shop, routes: Routes, charges: Charges, task: int, seat: int, start: float, busy: float) -> float:
    """For putting the task behind this seat. Only its two neighbours tell whether it is out of turn."""
    robot = routes.seats[seat].robot
    charge = _seat_charge(shop, charges, task, robot, start, busy)
    turn = _turn(charges, task, robot)
    if turn != OFF_ROUTE:
        before = _turn(charges, routes.seats[seat].node, robot)
        behind = _turn(charges, routes.seats[routes.seats[seat].behind].node, robot)
        if before > turn or OFF_ROUTE < behind < turn:
            charge += charges.change
    return charge


@subroutine
def total_charge(shop: Shop, routes: Routes, charges: Charges) -> float:
    """The tasks that are out of turn on a route are those outside its longest rising run of turns."""
    total = 0.0
    for robot in range(len(shop.available)):
        home = home_seat(shop, robot)
        seat = routes.seats[home].behind
        stayed = longest = 0
        while seat != home:
            task = routes.seats[seat].node
            busy = routes.seats[seat].leg + routes.nodes[task].length
            total += _seat_charge(shop, charges, task, robot, routes.nodes[task].start, busy)
            turn = _turn(charges, task, robot)
            if turn != OFF_ROUTE:
                length = longest
                while length and charges.run_ends[length - 1] > turn:
                    length -= 1
                charges.run_ends[length] = turn
                longest = max(longest, length + 1)
                stayed += 1
            seat = routes.seats[seat].behind
        total += charges.change * (stayed - longest)
    routes.counts[0].visits += len(routes.seats) // 2
    return total
