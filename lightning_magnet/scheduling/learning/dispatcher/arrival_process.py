"""An episode in which tasks keep arriving: its clock, what is known of the demand, and how it stands."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.scheduling.data.partial_schedule import NOBODY, PartialSchedule
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.online.prices.columns import CriticFeature, Usage
from lightning_magnet.scheduling.online.prices.decision_state import NOT_ON_OFFER, Scale, can_reach, origin
from lightning_magnet.scheduling.online.prices.demand import (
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
from lightning_magnet.scheduling.online.prices.insertions import BEST, stop_at
from lightning_magnet.scheduling.online.prices.network import PriceWeights
from lightning_magnet.scheduling.online.prices.planner import Planner

_HIDDEN = 2**40  # taken from the blockers of a task that has not arrived, which makes it look dropped
_TIGHTNESS = int(Usage.TIGHTNESS)


class ArrivalProcess(NamedTuple):
    last_time: float  # the episode ends rather than move past it
    coming: IntArray  # the tasks that are hidden until their release, in that order
    now: FloatArray  # (rows,)
    arrived: IntArray  # (rows,) of `coming`
    measured: IntArray  # (rows,) of those
    critic_features: FloatArray  # (rows, coming, CriticFeature) just after each arrival
    usual: Usual  # over the whole episode
    planner: Planner

    @classmethod
    def of_day(
        cls, data: ProblemData, partial: PartialSchedule, weights: PriceWeights, kept: int = 0
    ) -> "ArrivalProcess":
        """A whole day. Its tasks are hidden in `partial`, and each joins the demand as it arrives."""
        coming = np.argsort(data.release, kind="stable")
        partial.blockers[:, coming] -= _HIDDEN
        demand = Demand(
            rate=len(coming) / float(np.ptp(data.release) + data.unit),
            quiet=0.0,
            duration=data.shortest[coming],
            value=data.objective.value[coming],
            able=data.duration[coming] < np.inf,
            distance=np.ascontiguousarray(data.travel.table()[:, coming]),
            position=np.argsort(coming),
        )
        return cls._of(Planner.sized(data, demand, weights, kept), len(partial.placed), coming, -np.inf, np.inf)

    @classmethod
    def of_moment(cls, data: ProblemData, now: float, demand: Demand, weights: PriceWeights) -> "ArrivalProcess":
        """The decisions at one time, in one row. The time and the demand are in ticks."""
        return cls._of(Planner.sized(data, demand, weights), 1, np.zeros(0, np.int64), now, now)

    @classmethod
    def _of(cls, planner: Planner, rows: int, coming: IntArray, now: float, last_time: float) -> "ArrivalProcess":
        demand = planner.demand
        places = np.arange(len(demand.distance))
        pace = planner.state.usual_pace
        return cls(
            last_time=last_time,
            coming=coming,
            now=np.full(rows, now),
            arrived=np.zeros(rows, np.int64),
            measured=np.zeros(rows, np.int64),
            critic_features=np.zeros((rows, len(coming), len(CriticFeature))),
            usual=usual_of(demand.duration, demand.value, demand.distance, places, pace, all_of(demand)),
            planner=planner,
        )


@subroutine
def next_event(data: ProblemData, partial: PartialSchedule, row: int, arrival_process: ArrivalProcess) -> bool:
    """Move the clock on to when a task arrives or a robot comes free. False if there is no such time."""
    arrived = arrival_process.arrived[row]
    now = data.release[arrival_process.coming[arrived]] if arrived < len(arrival_process.coming) else np.inf
    for free in partial.robot_free[row]:
        now = min(now, free if free > arrival_process.now[row] and arrived else np.inf)
    if now == np.inf or now > arrival_process.last_time:
        return False
    arrival_process.now[row] = now
    for robot in range(len(data.available)):
        partial.robot_free[row, robot] = max(partial.robot_free[row, robot], now)
    while arrived < len(arrival_process.coming) and data.release[arrival_process.coming[arrived]] <= now:
        partial.blockers[row, arrival_process.coming[arrived]] += _HIDDEN
        arrived += 1
    arrival_process.arrived[row] = arrived
    return True


@inlined
def idle_robots(partial: PartialSchedule, row: int, now: float) -> int:
    count = 0
    for free in partial.robot_free[row]:
        count += free <= now
    return count


@inlined
def needs_a_plan(partial: PartialSchedule, row: int, arrival_process: ArrivalProcess) -> bool:
    return (
        arrival_process.measured[row] < arrival_process.arrived[row]
        or idle_robots(partial, row, arrival_process.now[row]) > 0
    )


@subroutine
def recent_tasks(data: ProblemData, row: int, arrival_process: ArrivalProcess) -> Recent:
    """What a live fleet would know of the demand by now, as its `Arrivals` count it."""
    demand, arrived, now = arrival_process.planner.demand, arrival_process.arrived[row], arrival_process.now[row]
    if not arrived:
        return all_of(demand)
    opening = data.release[arrival_process.coming[0]]
    for available in data.available:
        opening = min(opening, available)
    first = last = data.release[arrival_process.coming[arrived - 1]]
    span, least_patience = now - last, np.inf
    counted = 0
    for at in range(arrived - 1, -1, -1):
        task = arrival_process.coming[at]
        if data.release[task] == opening:
            break
        first = data.release[task]
        patience = max(0.0, data.deadline[task] - first)
        least_patience = min(least_patience, patience)
        if counted < ARRIVALS_COUNTED or first == last:
            span += min(
                first - (data.release[arrival_process.coming[at - 1]] if at else opening), LONGEST_LULL * patience
            )
            counted += 1
    rate = arrival_rate(counted, span, last - first, least_patience)
    return Recent(max(0, arrived - RECENT_TASKS), arrived, rate, now - last)


@subroutine
def measure(data: ProblemData, partial: PartialSchedule, row: int, arrival_process: ArrivalProcess) -> None:
    """Record how the day stands for each task that has just arrived, from the best plan of its decision state."""
    for arrival in range(arrival_process.measured[row], arrival_process.arrived[row]):
        out = arrival_process.critic_features[row, arrival]
        for task in arrival_process.coming[: arrival_process.arrived[row]]:
            if partial.robot[row, task] == NOBODY and arrival_process.planner.state.number[task] == NOT_ON_OFFER:
                out[CriticFeature.DROPPED.value] += data.objective.value[task] / arrival_process.usual.value
        _measure_tasks(arrival_process, out)
        _measure_routes(arrival_process, out)
        booked = out[CriticFeature.BOOKED.value] + out[CriticFeature.BOOKED_BY_TIME_VALUE.value]
        out[CriticFeature.ESTIMATE.value] = (
            out[CriticFeature.DROPPED.value] + out[CriticFeature.LEFT_OUT.value] + 0.15 * booked
        )
    arrival_process.measured[row] = arrival_process.arrived[row]


@inlined
def _measure_tasks(arrival_process: ArrivalProcess, out: FloatArray) -> None:
    state, plans = arrival_process.planner.state, arrival_process.planner.plans
    for task in range(state.size[0]):
        value = state.value[task] * state.scales[Scale.VALUE.value] / arrival_process.usual.value
        if plans.robot[BEST, task] != NOBODY:
            out[CriticFeature.PLANNED.value] += value
            continue
        slack = 0.0
        for robot in range(len(state.free)):
            slack = max(slack, state.pairs[robot, task].last_start if can_reach(state, task, robot) else 0.0)
        out[CriticFeature.LEFT_OUT.value] += value
        out[CriticFeature.LEFT_OUT_SLACK.value] += value * min(3.0, slack)


@inlined
def _measure_routes(arrival_process: ArrivalProcess, out: FloatArray) -> None:
    state, plans = arrival_process.planner.state, arrival_process.planner.plans
    for robot in range(len(state.free)):
        place, time, time_value = origin(state, robot), state.free[robot], state.time_value[robot]
        out[CriticFeature.TAKEN.value] += time
        out[CriticFeature.TAKEN_BY_TIME_VALUE.value] += time * time_value
        out[CriticFeature.CLOSENESS.value] += 0.3 * state.pairs[robot, place].closeness
        for task in plans.route[BEST, robot, : plans.length[BEST, robot]]:
            stop = stop_at(state, task, robot, place, time)
            out[CriticFeature.PLANNED_LAG.value] += 0.4 * stop.start * min(2.0, state.value[task])
            out[CriticFeature.PLANNED_TIGHTNESS.value] += 0.5 * stop.usage[_TIGHTNESS]
            place, time = task, stop.finish
        out[CriticFeature.BOOKED.value] += time
        out[CriticFeature.BOOKED_BY_TIME_VALUE.value] += time * time_value
        out[CriticFeature.BOOKED_SQUARED.value] += 0.2 * time**2
        out[CriticFeature.BOOKED_SQUARED_BY_TIME_VALUE.value] += 0.2 * time**2 * time_value
