"""An episode in which tasks keep arriving: its clock, what is known of the demand, and the moves of idle robots.

Time stands at an event until the network chooses to wait, or no idle robot can do anything.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, subroutine
from lightning_magnet.scheduling.kernels import insert_sorted
from lightning_magnet.scheduling.learning.columns import Prospect, Standing
from lightning_magnet.scheduling.learning.frontier import Features
from lightning_magnet.scheduling.learning.insertions import (
    Insertions,
    comes_first,
    plan_base,
    profit_of_move,
    profit_of_waiting,
)
from lightning_magnet.scheduling.learning.outlook import NO_TASK
from lightning_magnet.scheduling.learning.shortlist import Candidates, Moves
from lightning_magnet.scheduling.learning.surroundings import can_finish
from lightning_magnet.scheduling.live.demand import Demand
from lightning_magnet.scheduling.shop import USUAL_DURATION, Shop
from lightning_magnet.scheduling.solvers.staffing import soonest_team_or_drop
from lightning_magnet.scheduling.state import NOBODY, Partial, arrival, is_left, is_open, ready_time

_HIDDEN = 2**40  # taken from the blockers of a task that has not arrived, which makes it look dropped
_LEAST_LOAD, _MOST_LOAD = 0.3, 6.0
_COST = 30.0  # time units of a move's cost, per usual value of profit that it forgoes
_WAIT = 0.7  # time units, for about which a robot waits for the next event


class Usual(NamedTuple):
    """The scales of a demand."""

    unit: float
    leg: float  # a distance
    value: float


class Stream(NamedTuple):
    flows: bool  # false in an episode that plans a fixed problem, and then nothing else here is read
    last_time: float  # the episode ends rather than move past it
    coming: IntArray  # the tasks that are hidden until their release, in that order
    now: FloatArray  # (rows,)
    arrived: IntArray  # (rows,) of `coming`
    standing: FloatArray  # (rows, coming, Standing) just after each arrival
    closeness: FloatArray  # (places, robots) to the demand that the robot can serve
    wanted: FloatArray  # (robots,) its share of the demand, where 1 is an even one
    slowness: FloatArray  # (robots,) its pace, over the slowest
    load: float  # the work that arrives per unit of the fleet's time
    usual_value: float
    plans: Insertions

    @classmethod
    def none(cls, shop: Shop) -> "Stream":
        return cls(
            flows=False,
            last_time=0.0,
            coming=np.zeros(0, np.int64),
            now=np.zeros(0),
            arrived=np.zeros(0, np.int64),
            standing=np.zeros((0, 0, 0)),
            closeness=np.zeros((0, 0)),
            wanted=np.zeros(0),
            slowness=np.zeros(0),
            load=0.0,
            usual_value=1.0,
            plans=Insertions.priced(shop, 1.0, 0.0, np.zeros(0)),
        )

    @classmethod
    def of(cls, shop: Shop, partial: Partial, demand: Demand, usual: Usual, now: float | None) -> "Stream":
        """The decisions at `now`, or without it a whole day. `demand` is in the problem's time."""
        rows, robots = partial.robot_free.shape
        coming = np.argsort(shop.release, kind="stable")[: len(shop.site) if now is None else 0]
        partial.blockers[:, coming] -= _HIDDEN
        share = demand.able / np.maximum(1, demand.able.sum(1, keepdims=True))
        wanted = share.sum(0) + 1e-9
        nearness = 1 / (1 + (demand.distance / (0.5 * usual.leg or 1.0)) ** 2)
        step = float(shop.scale.to_time(USUAL_DURATION * usual.unit))
        load = float(np.clip(demand.rate * step / robots, _LEAST_LOAD, _MOST_LOAD))
        slowness = shop.travel.pace / shop.travel.pace.max() if shop.travel.moves else np.ones(robots)
        merit = wanted / slowness
        return cls(
            flows=True,
            last_time=np.inf if now is None else now,
            coming=np.ascontiguousarray(coming),
            now=np.full(rows, -np.inf if now is None else now),
            arrived=np.zeros(rows, np.int64),
            standing=np.zeros((rows, len(coming), len(Standing))),
            closeness=nearness @ share / wanted,
            wanted=robots * wanted / wanted.sum(),
            slowness=slowness,
            load=load,
            usual_value=usual.value,
            plans=Insertions.priced(shop, usual.value, load, merit / merit.mean()),
        )


def usual_of(shop: Shop, demand: Demand) -> Usual:
    leg = 0.4 * float(demand.distance[: len(shop.site)].mean())
    duration = float(demand.duration.mean()) * shop.scale.ticks / shop.scale.per
    values = demand.value[demand.value < np.inf]
    return Usual(
        unit=(duration + leg * float(np.median(shop.travel.pace))) / USUAL_DURATION or 1.0,
        leg=leg,
        value=float(values.sum() / max(1, len(values))) or 1.0,
    )


@subroutine
def next_event(shop: Shop, partial: Partial, row: int, stream: Stream) -> bool:
    """Move the clock on to when a task arrives or a robot comes free. False if there is no such time."""
    arrived = stream.arrived[row]
    release = shop.release[stream.coming[arrived]] if arrived < len(stream.coming) else np.inf
    now = release
    for free in partial.robot_free[row]:
        now = min(now, free if free > stream.now[row] and arrived else np.inf)
    if now == np.inf or now > stream.last_time:
        return False
    stream.now[row] = now
    for robot in range(len(shop.available)):
        partial.robot_free[row, robot] = max(partial.robot_free[row, robot], now)
    while arrived < len(stream.coming) and shop.release[stream.coming[arrived]] <= now:
        partial.blockers[row, stream.coming[arrived]] += _HIDDEN
        stream.arrived[row] = arrived + 1
        _measure(shop, partial, row, stream, stream.standing[row, arrived])
        arrived += 1
    return True


@subroutine
def _measure(shop: Shop, partial: Partial, row: int, stream: Stream, out: FloatArray) -> None:
    now, step = stream.now[row], USUAL_DURATION * shop.unit
    for task in stream.coming[: stream.arrived[row]]:
        if partial.robot[row, task] != NOBODY:
            continue
        value = shop.goal.value[task] / stream.usual_value
        takers = 0
        soonest = way = np.inf
        for robot in range(len(shop.available) if is_left(partial, row, task) else 0):
            start = arrival(shop, partial, row, task, robot)
            if can_finish(shop, task, robot, start):
                takers += 1
                soonest = min(soonest, start)
                way = min(way, start - partial.robot_free[row, robot])
        if not takers:
            out[Standing.DROPPED.value] += value
            continue
        work = (shop.shortest[task] + way) / step
        urgency = 1 / (1 + min(1e6, (shop.latest[task] - shop.shortest[task] - soonest) / step))
        out[Standing.PENDING.value] += value
        out[Standing.PENDING_WORK.value] += work
        out[Standing.URGENT.value] += value * urgency
        out[Standing.SCARCE.value] += value / takers
        for column, price in ((Standing.CHEAP, 0.35), (Standing.MIDDLING, 0.7), (Standing.DEAR, 1.4)):
            out[column.value] += min(value, price * work)
        out[Standing.ESTIMATE.value] += min(value, 0.4 * work)
    for robot in range(len(shop.available)):
        taken = (partial.robot_free[row, robot] - now) / step
        out[Standing.TAKEN.value] += taken
        out[Standing.WANTED_TAKEN.value] += taken * stream.wanted[robot]
        out[Standing.SLOW_TAKEN.value] += taken * stream.slowness[robot]
        closeness = stream.closeness[partial.robot_place[row, robot], robot]
        out[Standing.CLOSENESS.value] += 3 * closeness
        out[Standing.SLOW_CLOSENESS.value] += 3 * closeness * stream.slowness[robot]
    out[Standing.ESTIMATE.value] += out[Standing.DROPPED.value] + 0.4 * out[Standing.TAKEN.value]


@subroutine
def idle_moves(shop: Shop, partial: Partial, row: int, stream: Stream, found: Candidates, moves: Moves) -> int:
    """Shortlist the idle robots' moves, with their costs and then that of waiting. Returns the number of moves."""
    now, plans, robots = stream.now[row], stream.plans, len(shop.available)
    if not idle_robots(partial, row, now):
        return 0
    count = 0
    for task in range(len(shop.site)):
        if is_open(partial, row, task) and soonest_team_or_drop(shop, partial, row, task, found.staffing):
            value = shop.goal.value[task]
            count = insert_sorted(plans.pending, plans.key, count, task, -value) if value else count
    pending = plans.pending[:count]
    plan_base(shop, partial, row, now, plans, pending)
    pairs = found.best_tasks[:-1]
    count = 0
    for task in pending:
        for robot in range(robots):
            start = max(ready_time(shop, partial, row, task), arrival(shop, partial, row, task, robot))
            if partial.robot_free[row, robot] <= now and can_finish(shop, task, robot, start):
                time_per_value = (start + shop.duration[task, robot] - now) / shop.goal.value[task]
                key = -1.0 if comes_first(plans, task, robot) else time_per_value
                count = insert_sorted(pairs, found.best_costs, count, task * robots + robot, key)
    moves.task[row] = NO_TASK
    places, scale = partial.robot_place[row], -_COST * shop.unit / stream.usual_value
    for move in range(count):
        task, robot = divmod(pairs[move], robots)
        moves.task[row, move] = task
        moves.team[row, move, 0] = robot
        moves.size[row, move] = 1
        moves.cost[row, move] = scale * max(-1e200, profit_of_move(shop, places, now, plans, pending, task, robot))
    if count:
        moves.cost[row, count] = scale * profit_of_waiting(shop, places, now, plans, pending, now + _WAIT * shop.unit)
    return count


@inlined
def idle_robots(partial: Partial, row: int, now: float) -> int:
    count = 0
    for free in partial.robot_free[row]:
        count += free <= now
    return count


@subroutine
def describe_stream(shop: Shop, partial: Partial, row: int, stream: Stream, out: Features) -> None:
    now = stream.now[row]
    next_free = np.inf
    for free in partial.robot_free[row]:
        next_free = min(next_free, free if free > now else np.inf)
    out[Prospect.LOAD.value] = 6 * np.log(stream.load / 1.4)
    out[Prospect.IDLE_ROBOTS.value] = 8 * idle_robots(partial, row, now) / len(shop.available) - 2
    out[Prospect.NEXT_FREE.value] = min(10.0, (next_free - now) / shop.unit)


@subroutine
def describe_demand(partial: Partial, row: int, stream: Stream, task: int, robot: int, out: Features) -> None:
    there = stream.closeness[task, robot]
    out[Prospect.DEMAND_THERE.value] = 20 * (there - 0.2)
    out[Prospect.DEMAND_GAIN.value] = 20 * (there - stream.closeness[partial.robot_place[row, robot], robot])
    out[Prospect.ROBOT_WANTED.value] = 3 * (stream.wanted[robot] - 1)
