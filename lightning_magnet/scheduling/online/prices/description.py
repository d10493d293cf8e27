"""The price network's features of a decision state. `Pair` says what each is."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import Features
from lightning_magnet.scheduling.online.prices.columns import Pair
from lightning_magnet.scheduling.online.prices.decision_state import (
    USUAL_LOAD,
    DecisionState,
    Scale,
    can_reach,
    direct_leg,
    direct_start,
    origin,
)
from lightning_magnet.scheduling.online.prices.demand import Recent

_COLUMNS = len(Pair)
_FIRST_OF_ROBOT, _FIRST_OF_TASK, _FIRST_OF_BOTH = int(Pair.PACE), int(Pair.VALUE), int(Pair.DURATION)
_FAR_OFF = 4.0  # steps, past which times all look alike
_LARGEST = 4.0  # of any feature, so that a site unlike any in training gets prices like theirs


class Description(NamedTuple):
    """What pairs have in common. Each row is filled only in its own columns."""

    fleet: FloatArray  # (Pair,)
    robots: FloatArray  # (robots, Pair)
    tasks: FloatArray  # (tasks, Pair)
    soonest: FloatArray  # (tasks, 2) its two earliest starts
    backlog: FloatArray  # (robots,)
    readiness: FloatArray  # (robots,) high for a fast robot that is free soon
    cover: FloatArray  # (robots,)
    able: FloatArray  # (robots,) the recent tasks that it can do

    @classmethod
    def sized(cls, state: DecisionState) -> "Description":
        tasks, robots = len(state.value), len(state.free)
        return cls(
            fleet=np.zeros(_COLUMNS),
            robots=np.zeros((robots, _COLUMNS)),
            tasks=np.zeros((tasks, _COLUMNS)),
            soonest=np.zeros((tasks, 2)),
            backlog=np.zeros(robots),
            readiness=np.zeros(robots),
            cover=np.zeros(robots),
            able=np.zeros(robots),
        )


@inlined
def tightness(slack: float) -> float:
    return 1 / (1 + 2 * slack)


@inlined
def _describe_fleet(state: DecisionState, recent: Recent, out: FloatArray) -> None:
    robots = len(state.free)
    idle = free = 0.0
    for robot in range(robots):
        idle += state.free[robot] == 0
        free += min(_FAR_OFF, state.free[robot])
    out[Pair.BIAS.value] = 1.0
    out[Pair.LOAD.value] = 2.5 * np.log(state.scales[Scale.LOAD.value] / USUAL_LOAD)
    out[Pair.QUIET.value] = 2 * (1 - np.exp(-max(0.0, recent.quiet * recent.rate - 2) / 2))
    out[Pair.SMALL_SAMPLE.value] = 20 / (5 + recent.end - recent.first) - 0.3
    out[Pair.FLEET_SIZE.value] = 1.5 * np.log(robots / 6)
    out[Pair.PENDING.value] = 2 * np.log((state.size[0] + 2) / (1.7 * robots))
    out[Pair.IDLE_ROBOTS.value] = 6 * idle / robots - 1.4
    out[Pair.MEAN_FREE.value] = 3 * (free / robots - 0.55)


@inlined
def _describe_task(state: DecisionState, task: int, shared: Description) -> None:
    """Also add the task to the backlogs of the robots that can reach it."""
    robots = len(state.free)
    leg = max(1e-300, state.scales[Scale.LEG.value])
    soonest = second = _FAR_OFF
    takers = holders = wanted = around = neighbours = 0.0
    for robot in range(robots):
        if state.pairs[robot, task].duration < np.inf:
            holders += 1
            wanted += state.wanted[robot]
            around += 1 / (1 + (state.distance[origin(state, robot), task] / leg) ** 2)
        if can_reach(state, task, robot):
            takers += 1
            start = direct_start(state, task, robot)
            second = min(second, max(soonest, start))
            soonest = min(soonest, start)
    for robot in range(robots):
        shared.backlog[robot] += can_reach(state, task, robot) / takers
    for other in range(state.size[0]):
        neighbours += 1 / (1 + 2 * (state.distance[task, other] / leg) ** 2)
    shared.soonest[task, 0] = soonest
    shared.soonest[task, 1] = second
    out = shared.tasks[task]
    out[Pair.VALUE.value] = min(3.0, state.value[task]) - 1
    out[Pair.LOG_VALUE.value] = np.log(state.value[task]) + 0.3
    out[Pair.TAKERS.value] = 1.5 * np.log(takers / 2)
    out[Pair.HOLDERS.value] = 2 * np.log(holders / robots / 0.6)
    out[Pair.SCARCITY.value] = 4 * np.log(0.1 + 0.9 * wanted / holders) - 0.3
    out[Pair.SOONEST.value] = 1.5 * soonest - 1
    out[Pair.SECOND_SOONEST.value] = 0.7 * second - 1.5
    out[Pair.NEIGHBOURS.value] = 2 * (np.log(neighbours) - 0.7)
    out[Pair.ROBOTS_AROUND.value] = 1.5 * np.log(0.3 + around)


@inlined
def _find_cover(state: DecisionState, recent: Recent, shared: Description) -> None:
    robots = len(state.free)
    for robot in range(robots):
        shared.readiness[robot] = 1 / (1 + 1.5 * state.free[robot]) / np.sqrt(state.slowness[robot])
        shared.cover[robot] = shared.able[robot] = 0.0
    for sample in range(recent.first, recent.end):
        readiness = 0.0
        for robot in range(robots):
            readiness += (state.share[sample, robot] > 0) * shared.readiness[robot]
        for robot in range(robots):
            is_able = state.share[sample, robot] > 0
            shared.cover[robot] += is_able * (readiness - shared.readiness[robot])
            shared.able[robot] += is_able


@subroutine
def describe_state(state: DecisionState, recent: Recent, shared: Description) -> None:
    tasks, robots = state.size[0], len(state.free)
    _describe_fleet(state, recent, shared.fleet)
    _find_cover(state, recent, shared)
    shared.backlog[:] = 0.0
    for task in range(tasks):
        _describe_task(state, task, shared)
    for robot in range(robots):
        out = shared.robots[robot]
        out[Pair.PACE.value] = 2 * np.log(state.slowness[robot])
        out[Pair.VERSATILITY.value] = 4 * ((shared.able[robot] + 1.3) / (recent.end - recent.first + 2) - 0.65)
        out[Pair.WANTED.value] = 2 * np.log(0.1 + 0.9 * state.wanted[robot])
        out[Pair.FREE.value] = 1.5 * min(_FAR_OFF, state.free[robot]) - 1
        out[Pair.CLOSENESS_HERE.value] = state.pairs[robot, origin(state, robot)].closeness
        out[Pair.BACKLOG.value] = 2 * np.log((shared.backlog[robot] + 0.5) / (tasks / robots + 0.5))
        out[Pair.COVER.value] = 7 * (shared.cover[robot] / max(1.0, shared.able[robot]) / robots - 0.35)


@subroutine
def describe_pair(state: DecisionState, shared: Description, task: int, robot: int, out: Features) -> None:
    for column in range(_FIRST_OF_ROBOT):
        out[column] = shared.fleet[column]
    for column in range(_FIRST_OF_ROBOT, _FIRST_OF_TASK):
        out[column] = shared.robots[robot, column]
    for column in range(_FIRST_OF_TASK, _FIRST_OF_BOTH):
        out[column] = shared.tasks[task, column]
    leg, start = direct_leg(state, task, robot), direct_start(state, task, robot)
    slack = max(0.0, state.pairs[robot, task].last_start - start)
    is_soonest = start <= shared.soonest[task, 0]
    closeness = state.pairs[robot, task].closeness
    outward = state.remoteness[task, robot] - state.remoteness[origin(state, robot), robot]
    out[Pair.DURATION.value] = 3 * (state.pairs[robot, task].duration - 0.75)
    out[Pair.VALUE_RATE.value] = np.log(state.value[task] / (state.pairs[robot, task].duration + 0.4)) + 0.3
    out[Pair.LAST_START.value] = min(_FAR_OFF, state.pairs[robot, task].last_start) - 1.8
    out[Pair.SLACK.value] = min(3.0, slack) - 1.5
    out[Pair.TIGHTNESS.value] = 3 * tightness(slack) - 1
    out[Pair.LEG.value] = 2 * leg - 1
    out[Pair.SHORT_LEG.value] = 3 / (1 + 4 * leg) - 1
    out[Pair.IS_SOONEST.value] = 2 * is_soonest - 1
    out[Pair.LEAD.value] = 0.7 * (shared.soonest[task, int(is_soonest)] - min(_FAR_OFF, start))
    out[Pair.CLOSENESS.value] = closeness
    out[Pair.SLOW_CLOSENESS.value] = closeness * out[Pair.PACE.value]
    out[Pair.REMOTENESS.value] = 1.2 * (state.remoteness[task, robot] - 2.5)
    out[Pair.OUTWARD.value] = 4 * outward * state.scales[Scale.LEG.value] * state.pace[robot]
    for column in range(_COLUMNS):
        out[column] = min(_LARGEST, max(-_LARGEST, out[column]))
