"""One decision's tasks and robots, in units that are the same at any site: steps from now, and usual values.

A robot's closeness to the demand, at some place, is how near that lies to the recent tasks that it can do.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import Records, insert_sorted
from lightning_magnet.scheduling.data.partial_schedule import (
    PartialSchedule,
    arrival,
    home_of,
    is_open,
    ready_time,
    travel_time,
)
from lightning_magnet.scheduling.data.problem_data import USUAL_DURATION, ProblemData
from lightning_magnet.scheduling.data.travel import distance
from lightning_magnet.scheduling.online.prices.columns import Usage
from lightning_magnet.scheduling.online.prices.demand import NOT_IN_SAMPLE, Demand, Recent, urgency, usual_of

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


class Scale(IntEnum):
    STEP = 0  # in ticks
    VALUE = 1  # the usual one, in the problem's units
    LEG = 2  # the usual distance to the next task
    LOAD = 3  # the work that arrives per unit of the fleet's time, times the pending tasks' mean urgency


class DecisionState(NamedTuple):
    """The tasks on offer are numbered by falling value times urgency. Places are those, and then the robots."""

    size: IntArray  # (1,) how many tasks are on offer
    scales: FloatArray  # (Scale,)
    place: IntArray  # (places,) the problem's number for each
    number: IntArray  # (the problem's tasks,) each one's here, or NOT_ON_OFFER
    urgency: FloatArray  # (the problem's tasks,) the weight of all its prices
    value: FloatArray  # (tasks,)
    pairs: Records  # (robots, places) of PAIR
    distance: FloatArray  # (places, tasks)
    pace: FloatArray  # (robots,)
    free: FloatArray  # (robots,) 0 if it is idle
    slowness: FloatArray  # (robots,) its pace over the median
    usual_pace: float  # in ticks
    share: FloatArray  # (sample, robots) each task of the demand, split evenly among those that can do it
    wanted: FloatArray  # (robots,) its part of the recent tasks, where 1 is an even one
    time_value: FloatArray  # (robots,) what its time is worth, where 1 is usual
    closeness: FloatArray  # (places, robots)
    remoteness: FloatArray  # (places, robots) the mean distance to those tasks, in usual legs

    @classmethod
    def sized(cls, data: ProblemData, demand: Demand) -> "DecisionState":
        robots = len(data.available)
        tasks = min(len(data.site), _TASKS_PER_ROBOT * robots + _MORE_TASKS)
        usual_pace = float(np.median(data.travel.pace))
        return cls(
            size=np.zeros(1, np.int64),
            scales=np.zeros(len(Scale)),
            place=np.zeros(tasks + robots, np.int64),
            number=np.zeros(len(data.site), np.int64),
            urgency=np.zeros(len(data.site)),
            value=np.zeros(tasks),
            pairs=np.zeros((robots, tasks + robots), PAIR),
            distance=np.zeros((tasks + robots, tasks)),
            pace=np.zeros(robots),
            free=np.zeros(robots),
            slowness=data.travel.pace / usual_pace if usual_pace else np.ones(robots),
            usual_pace=usual_pace,
            share=demand.able / np.maximum(1, demand.able.sum(1, keepdims=True)),
            wanted=np.zeros(robots),
            time_value=np.zeros(robots),
            closeness=np.zeros((tasks + robots, robots)),
            remoteness=np.zeros((tasks + robots, robots)),
        )


@inlined
def origin(state: DecisionState, robot: int) -> int:
    """The place that the robot sets out from."""
    return state.size[0] + robot


@inlined
def can_reach(state: DecisionState, task: int, robot: int) -> bool:
    return state.pairs[np.uint32(robot), np.uint32(task)].last_start >= 0


@inlined
def direct_leg(state: DecisionState, task: int, robot: int) -> float:
    return state.distance[origin(state, robot), task] * state.pace[robot]


@inlined
def direct_start(state: DecisionState, task: int, robot: int) -> float:
    """If the robot did this task first."""
    return max(state.pairs[robot, task].ready, state.free[robot] + direct_leg(state, task, robot))


@inlined
def _last_start(data: ProblemData, partial: PartialSchedule, row: int, task: int, robot: int) -> float:
    """In ticks, or minus infinity if the robot cannot get there by then."""
    if data.duration[task, robot] == np.inf:
        return -np.inf
    last_finish = data.deadline[task]
    if data.shift_end[robot] < np.inf:
        last_finish = min(last_finish, data.shift_end[robot] - travel_time(data, robot, task, home_of(data, robot)))
    start = max(ready_time(data, partial, row, task), arrival(data, partial, row, task, robot))
    return last_finish - data.duration[task, robot] if start + data.duration[task, robot] <= last_finish else -np.inf


@inlined
def _list_places(data: ProblemData, partial: PartialSchedule, row: int, now: float, state: DecisionState) -> float:
    """Returns the pending tasks' mean urgency. One that no robot can reach in time any longer is dropped."""
    robots = len(state.free)
    pending = 0
    for task in range(len(data.site)):
        pending += is_open(partial, row, task)
    offered = state.place[: len(state.value)]
    count = reached = 0
    total = 0.0
    for task in range(len(data.site)):
        state.number[task] = NOT_ON_OFFER
        if not (is_open(partial, row, task) and data.objective.value[task] > 0):
            continue
        last_start = -np.inf
        for robot in range(robots):
            last_start = max(last_start, _last_start(data, partial, row, task, robot))
        if last_start == -np.inf:
            partial.blockers[row, task] = -1
            continue
        state.urgency[task] = urgency((last_start - now) / (USUAL_DURATION * data.unit), pending / robots)
        count = insert_sorted(offered, state.value, count, task, -data.objective.value[task] * state.urgency[task])
        total += state.urgency[task]
        reached += 1
    state.size[0] = count
    for robot in range(robots):
        state.place[count + robot] = partial.robot_place[row, robot]
    return total / reached if reached else 1.0


@inlined
def _share_demand(state: DecisionState, recent: Recent) -> float:
    """Returns the number of recent tasks that make an even share."""
    robots = len(state.free)
    state.wanted[:] = _ROUNDING
    total = time_value = 0.0
    for sample in range(recent.first, recent.end):
        for robot in range(robots):
            state.wanted[robot] += state.share[sample, robot]
    for robot in range(robots):
        total += state.wanted[robot]
        time_value += state.wanted[robot] / state.slowness[robot]
    for robot in range(robots):
        state.time_value[robot] = robots * state.wanted[robot] / state.slowness[robot] / time_value
        state.wanted[robot] *= robots / total
    return total / robots


@inlined
def _locate_demand(state: DecisionState, demand: Demand, recent: Recent, place: int, even_share: float) -> None:
    closeness, remoteness = state.closeness[place], state.remoteness[place]
    closeness[:] = _PRIOR * _USUAL_CLOSENESS
    remoteness[:] = _PRIOR * _USUAL_REMOTENESS
    if not (state.usual_pace and state.scales[Scale.LEG.value]):  # no place is better than another
        even_share = 0.0
    itself = demand.position[state.place[place]] if place < state.size[0] else NOT_IN_SAMPLE
    distances, per_leg = demand.distance[state.place[place]], 1 / state.scales[Scale.LEG.value]
    for sample in range(max(0, recent.first), recent.end if even_share else 0):
        if sample != itself:
            legs = distances[sample] * per_leg
            nearness = 1 / (1 + 4 * legs * legs)
            for robot in range(len(closeness)):
                share = state.share[sample, robot]
                closeness[robot] += nearness * share
                remoteness[robot] += legs * share
    for robot in range(len(closeness)):
        closeness[robot] /= _PRIOR + even_share * state.wanted[robot]
        remoteness[robot] /= _PRIOR + even_share * state.wanted[robot]
        state.pairs[robot, place].closeness = 7 * (closeness[robot] - _USUAL_CLOSENESS)


@subroutine
def open_state(
    data: ProblemData,
    partial: PartialSchedule,
    row: int,
    now: float,
    demand: Demand,
    recent: Recent,
    state: DecisionState,
) -> None:
    """Fill in all but the prices."""
    mean_urgency = _list_places(data, partial, row, now, state)
    tasks, robots = state.size[0], len(state.free)
    places = state.place[: tasks + robots]
    usual = usual_of(demand.duration, demand.value, demand.distance, places, state.usual_pace, recent)
    state.scales[Scale.STEP.value] = usual.step
    state.scales[Scale.VALUE.value] = usual.value
    state.scales[Scale.LEG.value] = usual.leg
    load = min(_MOST_LOAD, recent.rate * usual.step / robots) * mean_urgency
    state.scales[Scale.LOAD.value] = max(_LEAST_LOAD, load)
    for robot in range(robots):
        state.pace[robot] = data.travel.pace[robot] / usual.step
        state.free[robot] = max(0.0, partial.robot_free[row, robot] - now) / usual.step
    for number, task in enumerate(places[:tasks]):
        state.number[task] = number
        state.value[number] = data.objective.value[task] / usual.value
        ready = max(0.0, ready_time(data, partial, row, task) - now) / usual.step
        for robot in range(robots):
            last_start = _last_start(data, partial, row, task, robot)
            pair = state.pairs[robot, number]
            pair.ready = ready
            pair.duration = data.duration[task, robot] / usual.step
            pair.last_start = max(0.0, last_start - now) / usual.step + _ROUNDING if last_start > -np.inf else -1.0
    even_share = _share_demand(state, recent)
    for place in range(tasks + robots):
        _locate_demand(state, demand, recent, place, even_share)
        for task in range(tasks):
            state.distance[place, task] = distance(data.travel, places[place], places[task])
