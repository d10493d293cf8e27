"""One decision's tasks and robots, in units that are the same at any site: steps from now, and usual values.

A robot's closeness to the demand, at some place, is how near that lies to the recent tasks that it can do.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, subroutine
from lightning_magnet.scheduling.kernels import Records, insert_sorted
from lightning_magnet.scheduling.pricing.columns import Usage
from lightning_magnet.scheduling.pricing.demand import NOT_IN_SAMPLE, Demand, Recent, urgency, usual_of
from lightning_magnet.scheduling.shop import USUAL_DURATION, Shop
from lightning_magnet.scheduling.state import Partial, arrival, home_of, is_open, ready_time, travel_time
from lightning_magnet.scheduling.travel import distance

NOT_ON_OFFER = -1
USUAL_LOAD = 1.4
_USUAL_CLOSENESS, _USUAL_REMOTENESS = 0.17, 2.5
_LEAST_LOAD = 0.01  # so that a sooner or shorter route is always the better one
_MOST_LOAD = 6.0  # past which prices rise no further
_TASKS_PER_ROBOT, _MORE_TASKS = 12, 24  # only so many are on offer
_PRIOR = 2.0  # tasks' worth of usual closeness and remoteness, which steady a small sample
_ROUNDING = 1e-9

PAIR = np.dtype(  # of a robot and a task: all that a search reads, side by side
    [
        ("ready", "f8"),
        ("duration", "f8"),
        ("last_start", "f8"),  # negative if the robot cannot get there by then
        ("closeness", "f8"),  # scaled to about -1 to 1; also set where the robot stands
        ("prices", "f8", len(Usage)),
    ]
)


class Level(IntEnum):
    STEP = 0  # in the shop's ticks
    VALUE = 1  # the usual one, in the problem's units
    LEG = 2  # the usual distance to the next task
    LOAD = 3  # the work that arrives per unit of the fleet's time, times the pending tasks' mean urgency


class Market(NamedTuple):
    """The tasks on offer are numbered by falling value times urgency. Places are those, and then the robots."""

    size: IntArray  # (1,) how many tasks are on offer
    levels: FloatArray  # (Level,)
    place: IntArray  # (places,) the shop's number for each
    number: IntArray  # (the shop's tasks,) each one's here, or NOT_ON_OFFER
    urgency: FloatArray  # (the shop's tasks,) the weight of all its prices
    value: FloatArray  # (tasks,)
    pairs: Records  # (robots, places) of PAIR
    distance: FloatArray  # (places, tasks)
    pace: FloatArray  # (robots,)
    free: FloatArray  # (robots,) 0 if it is idle
    slowness: FloatArray  # (robots,) its pace over the median
    usual_pace: float  # in ticks
    share: FloatArray  # (sample, robots) each task of the demand, split evenly among those that can do it
    wanted: FloatArray  # (robots,) its part of the recent tasks, where 1 is an even one
    merit: FloatArray  # (robots,) what its time is worth, where 1 is usual
    closeness: FloatArray  # (places, robots)
    remoteness: FloatArray  # (places, robots) the mean distance to those tasks, in usual legs

    @classmethod
    def sized(cls, shop: Shop, demand: Demand) -> "Market":
        robots = len(shop.available)
        tasks = min(len(shop.site), _TASKS_PER_ROBOT * robots + _MORE_TASKS)
        usual_pace = float(np.median(shop.travel.pace))
        return cls(
            size=np.zeros(1, np.int64),
            levels=np.zeros(len(Level)),
            place=np.zeros(tasks + robots, np.int64),
            number=np.zeros(len(shop.site), np.int64),
            urgency=np.zeros(len(shop.site)),
            value=np.zeros(tasks),
            pairs=np.zeros((robots, tasks + robots), PAIR),
            distance=np.zeros((tasks + robots, tasks)),
            pace=np.zeros(robots),
            free=np.zeros(robots),
            slowness=shop.travel.pace / usual_pace if usual_pace else np.ones(robots),
            usual_pace=usual_pace,
            share=demand.able / np.maximum(1, demand.able.sum(1, keepdims=True)),
            wanted=np.zeros(robots),
            merit=np.zeros(robots),
            closeness=np.zeros((tasks + robots, robots)),
            remoteness=np.zeros((tasks + robots, robots)),
        )


@inlined
def origin(market: Market, robot: int) -> int:
    """The place that the robot sets out from."""
    return market.size[0] + robot


@inlined
def can_reach(market: Market, task: int, robot: int) -> bool:
    return market.pairs[np.uint32(robot), np.uint32(task)].last_start >= 0


@inlined
def direct_leg(market: Market, task: int, robot: int) -> float:
    return market.distance[origin(market, robot), task] * market.pace[robot]


@inlined
def direct_start(market: Market, task: int, robot: int) -> float:
    """If the robot did this task first."""
    return max(market.pairs[robot, task].ready, market.free[robot] + direct_leg(market, task, robot))


@inlined
def _last_start(shop: Shop, partial: Partial, row: int, task: int, robot: int) -> float:
    """In ticks, or minus infinity if the robot cannot get there by then."""
    if shop.duration[task, robot] == np.inf:
        return -np.inf
    last_finish = shop.deadline[task]
    if shop.shift_end[robot] < np.inf:
        last_finish = min(last_finish, shop.shift_end[robot] - travel_time(shop, robot, task, home_of(shop, robot)))
    start = max(ready_time(shop, partial, row, task), arrival(shop, partial, row, task, robot))
    return last_finish - shop.duration[task, robot] if start + shop.duration[task, robot] <= last_finish else -np.inf


@inlined
def _list_places(shop: Shop, partial: Partial, row: int, now: float, market: Market) -> float:
    """Returns the pending tasks' mean urgency. One that no robot can reach in time any longer is dropped."""
    robots = len(market.free)
    pending = 0
    for task in range(len(shop.site)):
        pending += is_open(partial, row, task)
    offered = market.place[: len(market.value)]
    count = reached = 0
    total = 0.0
    for task in range(len(shop.site)):
        market.number[task] = NOT_ON_OFFER
        if not (is_open(partial, row, task) and shop.goal.value[task] > 0):
            continue
        last_start = -np.inf
        for robot in range(robots):
            last_start = max(last_start, _last_start(shop, partial, row, task, robot))
        if last_start == -np.inf:
            partial.blockers[row, task] = -1
            continue
        market.urgency[task] = urgency((last_start - now) / (USUAL_DURATION * shop.unit), pending / robots)
        count = insert_sorted(offered, market.value, count, task, -shop.goal.value[task] * market.urgency[task])
        total += market.urgency[task]
        reached += 1
    market.size[0] = count
    for robot in range(robots):
        market.place[count + robot] = partial.robot_place[row, robot]
    return total / reached if reached else 1.0


@inlined
def _share_demand(market: Market, recent: Recent) -> float:
    """Returns the number of recent tasks that make an even share."""
    robots = len(market.free)
    market.wanted[:] = _ROUNDING
    total = merit = 0.0
    for sample in range(recent.first, recent.end):
        for robot in range(robots):
            market.wanted[robot] += market.share[sample, robot]
    for robot in range(robots):
        total += market.wanted[robot]
        merit += market.wanted[robot] / market.slowness[robot]
    for robot in range(robots):
        market.merit[robot] = robots * market.wanted[robot] / market.slowness[robot] / merit
        market.wanted[robot] *= robots / total
    return total / robots


@inlined
def _locate_demand(market: Market, demand: Demand, recent: Recent, place: int, even_share: float) -> None:
    closeness, remoteness = market.closeness[place], market.remoteness[place]
    closeness[:] = _PRIOR * _USUAL_CLOSENESS
    remoteness[:] = _PRIOR * _USUAL_REMOTENESS
    if not (market.usual_pace and market.levels[Level.LEG.value]):  # no place is better than another
        even_share = 0.0
    itself = demand.position[market.place[place]] if place < market.size[0] else NOT_IN_SAMPLE
    distances, per_leg = demand.distance[market.place[place]], 1 / market.levels[Level.LEG.value]
    for sample in range(max(0, recent.first), recent.end if even_share else 0):
        if sample != itself:
            legs = distances[sample] * per_leg
            nearness = 1 / (1 + 4 * legs * legs)
            for robot in range(len(closeness)):
                share = market.share[sample, robot]
                closeness[robot] += nearness * share
                remoteness[robot] += legs * share
    for robot in range(len(closeness)):
        closeness[robot] /= _PRIOR + even_share * market.wanted[robot]
        remoteness[robot] /= _PRIOR + even_share * market.wanted[robot]
        market.pairs[robot, place].closeness = 7 * (closeness[robot] - _USUAL_CLOSENESS)


@subroutine
def open_market(
    shop: Shop, partial: Partial, row: int, now: float, demand: Demand, recent: Recent, market: Market
) -> None:
    """Fill in all but the prices."""
    mean_urgency = _list_places(shop, partial, row, now, market)
    tasks, robots = market.size[0], len(market.free)
    places = market.place[: tasks + robots]
    usual = usual_of(demand.duration, demand.value, demand.distance, places, market.usual_pace, recent)
    market.levels[Level.STEP.value] = usual.step
    market.levels[Level.VALUE.value] = usual.value
    market.levels[Level.LEG.value] = usual.leg
    load = min(_MOST_LOAD, recent.rate * usual.step / robots) * mean_urgency
    market.levels[Level.LOAD.value] = max(_LEAST_LOAD, load)
    for robot in range(robots):
        market.pace[robot] = shop.travel.pace[robot] / usual.step
        market.free[robot] = max(0.0, partial.robot_free[row, robot] - now) / usual.step
    for number, task in enumerate(places[:tasks]):
        market.number[task] = number
        market.value[number] = shop.goal.value[task] / usual.value
        ready = max(0.0, ready_time(shop, partial, row, task) - now) / usual.step
        for robot in range(robots):
            last_start = _last_start(shop, partial, row, task, robot)
            pair = market.pairs[robot, number]
            pair.ready = ready
            pair.duration = shop.duration[task, robot] / usual.step
            pair.last_start = max(0.0, last_start - now) / usual.step + _ROUNDING if last_start > -np.inf else -1.0
    even_share = _share_demand(market, recent)
    for place in range(tasks + robots):
        _locate_demand(market, demand, recent, place, even_share)
        for task in range(tasks):
            market.distance[place, task] = distance(shop.travel, places[place], places[task])
