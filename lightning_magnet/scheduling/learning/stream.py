"""An episode in which tasks keep arriving: its clock, what is known of the demand, and how it stands."""

import functools
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, subroutine
from lightning_magnet.scheduling.pricing.columns import Standing, Usage
from lightning_magnet.scheduling.pricing.demand import (
    ARRIVALS_COUNTED,
    LONGEST_LULL,
    RECENT_TASKS,
    Demand,
    Recent,
    Usual,
    all_of,
    arrival_rate,
    usual_of,
)
from lightning_magnet.scheduling.pricing.insertions import BEST, stop_at
from lightning_magnet.scheduling.pricing.market import NOT_ON_OFFER, Level, can_reach, origin
from lightning_magnet.scheduling.pricing.planner import Planner
from lightning_magnet.scheduling.pricing.prices import PriceWeights
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.state import NOBODY, Partial

_HIDDEN = 2**40  # taken from the blockers of a task that has not arrived, which makes it look dropped
_TIGHTNESS = int(Usage.TIGHTNESS)


class Stream(NamedTuple):
    flows: bool  # false in an episode that plans a fixed problem, and then nothing else here is read
    last_time: float  # the episode ends rather than move past it
    coming: IntArray  # the tasks that are hidden until their release, in that order
    now: FloatArray  # (rows,)
    arrived: IntArray  # (rows,) of `coming`
    measured: IntArray  # (rows,) of those
    standing: FloatArray  # (rows, coming, Standing) just after each arrival
    usual: Usual  # over the whole episode
    planner: Planner

    @classmethod
    def of_day(cls, shop: Shop, partial: Partial, weights: PriceWeights, kept: int = 0) -> "Stream":
        """A whole day. Its tasks are hidden in `partial`, and each joins the demand as it arrives."""
        coming = np.argsort(shop.release, kind="stable")
        partial.blockers[:, coming] -= _HIDDEN
        demand = Demand(
            rate=len(coming) / float(np.ptp(shop.release) + shop.unit),
            quiet=0.0,
            duration=shop.shortest[coming],
            value=shop.goal.value[coming],
            able=shop.duration[coming] < np.inf,
            distance=np.ascontiguousarray(shop.travel.table()[:, coming]),
            position=np.argsort(coming),
        )
        return cls._of(Planner.sized(shop, demand, weights, kept), len(partial.placed), coming, -np.inf, np.inf)

    @classmethod
    def of_moment(cls, shop: Shop, now: float, demand: Demand, weights: PriceWeights) -> "Stream":
        """The decisions at one time, in one row. The time and the demand are in ticks."""
        return cls._of(Planner.sized(shop, demand, weights), 1, np.zeros(0, np.int64), now, now)

    @classmethod
    def _of(cls, planner: Planner, rows: int, coming: IntArray, now: float, last_time: float) -> "Stream":
        demand = planner.demand
        places = np.arange(len(demand.distance))
        pace = planner.market.usual_pace
        return cls(
            flows=True,
            last_time=last_time,
            coming=coming,
            now=np.full(rows, now),
            arrived=np.zeros(rows, np.int64),
            measured=np.zeros(rows, np.int64),
            standing=np.zeros((rows, len(coming), len(Standing))),
            usual=usual_of(demand.duration, demand.value, demand.distance, places, pace, all_of(demand)),
            planner=planner,
        )


@functools.cache
def no_stream() -> Stream:
    """For a fixed problem, since every episode must be of one compiled type."""
    shop = Shop.of(SchedulingProblem([[1.0]]))
    assert shop is not None
    return Stream.of_day(shop, Partial.empty(shop), PriceWeights.fixed())._replace(flows=False)


@subroutine
def next_event(shop: Shop, partial: Partial, row: int, stream: Stream) -> bool:
    """Move the clock on to when a task arrives or a robot comes free. False if there is no such time."""
    arrived = stream.arrived[row]
    now = shop.release[stream.coming[arrived]] if arrived < len(stream.coming) else np.inf
    for free in partial.robot_free[row]:
        now = min(now, free if free > stream.now[row] and arrived else np.inf)
    if now == np.inf or now > stream.last_time:
        return False
    stream.now[row] = now
    for robot in range(len(shop.available)):
        partial.robot_free[row, robot] = max(partial.robot_free[row, robot], now)
    while arrived < len(stream.coming) and shop.release[stream.coming[arrived]] <= now:
        partial.blockers[row, stream.coming[arrived]] += _HIDDEN
        arrived += 1
    stream.arrived[row] = arrived
    return True


@inlined
def idle_robots(partial: Partial, row: int, now: float) -> int:
    count = 0
    for free in partial.robot_free[row]:
        count += free <= now
    return count


@inlined
def needs_a_plan(partial: Partial, row: int, stream: Stream) -> bool:
    return stream.measured[row] < stream.arrived[row] or idle_robots(partial, row, stream.now[row]) > 0


@subroutine
def recent_tasks(shop: Shop, row: int, stream: Stream) -> Recent:
    """What a live fleet would know of the demand by now, as its `Arrivals` count it."""
    demand, arrived, now = stream.planner.demand, stream.arrived[row], stream.now[row]
    if not arrived:
        return all_of(demand)
    opening = shop.release[stream.coming[0]]
    for available in shop.available:
        opening = min(opening, available)
    first = last = shop.release[stream.coming[arrived - 1]]
    span, least_patience = now - last, np.inf
    counted = 0
    for at in range(arrived - 1, -1, -1):
        task = stream.coming[at]
        if shop.release[task] == opening:
            break
        first = shop.release[task]
        patience = max(0.0, shop.deadline[task] - first)
        least_patience = min(least_patience, patience)
        if counted < ARRIVALS_COUNTED or first == last:
            span += min(first - (shop.release[stream.coming[at - 1]] if at else opening), LONGEST_LULL * patience)
            counted += 1
    rate = arrival_rate(counted, span, last - first, least_patience)
    return Recent(max(0, arrived - RECENT_TASKS), arrived, rate, now - last)


@subroutine
def measure(shop: Shop, partial: Partial, row: int, stream: Stream) -> None:
    """Record how the day stands for each task that has just arrived, from the best plan of its market."""
    for arrival in range(stream.measured[row], stream.arrived[row]):
        out = stream.standing[row, arrival]
        for task in stream.coming[: stream.arrived[row]]:
            if partial.robot[row, task] == NOBODY and stream.planner.market.number[task] == NOT_ON_OFFER:
                out[Standing.DROPPED.value] += shop.goal.value[task] / stream.usual.value
        _measure_tasks(stream, out)
        _measure_routes(stream, out)
        booked = out[Standing.BOOKED.value] + out[Standing.BOOKED_BY_MERIT.value]
        out[Standing.ESTIMATE.value] = out[Standing.DROPPED.value] + out[Standing.LEFT_OUT.value] + 0.15 * booked
    stream.measured[row] = stream.arrived[row]


@inlined
def _measure_tasks(stream: Stream, out: FloatArray) -> None:
    market, plans = stream.planner.market, stream.planner.plans
    for task in range(market.size[0]):
        value = market.value[task] * market.levels[Level.VALUE.value] / stream.usual.value
        if plans.robot[BEST, task] != NOBODY:
            out[Standing.PLANNED.value] += value
            continue
        slack = 0.0
        for robot in range(len(market.free)):
            slack = max(slack, market.pairs[robot, task].last_start if can_reach(market, task, robot) else 0.0)
        out[Standing.LEFT_OUT.value] += value
        out[Standing.LEFT_OUT_SLACK.value] += value * min(3.0, slack)


@inlined
def _measure_routes(stream: Stream, out: FloatArray) -> None:
    market, plans = stream.planner.market, stream.planner.plans
    for robot in range(len(market.free)):
        place, time, merit = origin(market, robot), market.free[robot], market.merit[robot]
        out[Standing.TAKEN.value] += time
        out[Standing.TAKEN_BY_MERIT.value] += time * merit
        out[Standing.CLOSENESS.value] += 0.3 * market.pairs[robot, place].closeness
        for task in plans.route[BEST, robot, : plans.length[BEST, robot]]:
            stop = stop_at(market, task, robot, place, time)
            out[Standing.PLANNED_LAG.value] += 0.4 * stop.start * min(2.0, market.value[task])
            out[Standing.PLANNED_TIGHTNESS.value] += 0.5 * stop.usage[_TIGHTNESS]
            place, time = task, stop.finish
        out[Standing.BOOKED.value] += time
        out[Standing.BOOKED_BY_MERIT.value] += time * merit
        out[Standing.BOOKED_SQUARED.value] += 0.2 * time**2
        out[Standing.BOOKED_SQUARED_BY_MERIT.value] += 0.2 * time**2 * merit
