"""The features that measure a move against the forecast: its robot's load, its chain of waits, and its rivals."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import Features
from lightning_magnet.scheduling.data.partial_schedule import (
    PartialSchedule,
    arrival,
    is_left,
    is_open,
    ready_time,
    team_times,
)
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.learning.plus.columns import ForecastColumn
from lightning_magnet.scheduling.learning.plus.features.forecast import SURE, ForecastTotals, WorkForecast
from lightning_magnet.scheduling.learning.plus.features.relations import is_among
from lightning_magnet.scheduling.learning.plus.look_ahead import NO_TASK

FAR = 30.0  # time units that stand for "there is none"


class Timed(NamedTuple):
    """A move."""

    task: int
    robot: int  # the last of its team to arrive
    start: float
    finish: float
    now: float


@inlined
def timed(data: ProblemData, partial: PartialSchedule, row: int, task: int, team: IntArray, now: float) -> Timed:
    start, finish = team_times(data, partial, row, task, team)
    last = team[0]
    for robot in team[1:]:
        if arrival(data, partial, row, task, robot) > arrival(data, partial, row, task, last):
            last = robot
    return Timed(task, last, start, finish, now)


@inlined
def squash(features: Features) -> None:
    """Keeps small differences apart, and large ones finite. Roots are several times quicker than logarithms."""
    one, two, most = np.float32(1), np.float32(2), np.float32(200)
    for at in range(len(features)):
        size = abs(features[at])
        size = size if size < most else most
        features[at] = np.copysign(two * (np.sqrt(np.sqrt(one + two * size)) - one), features[at])


@subroutine
def describe_load(
    data: ProblemData,
    partial: PartialSchedule,
    row: int,
    ahead: WorkForecast,
    totals: ForecastTotals,
    move: Timed,
    team: IntArray,
    out: Features,
) -> None:
    task, robot, unit, pairs = move.task, move.robot, data.unit, ahead.pairs
    ready = ready_time(data, partial, row, task)
    share = work = 0.0
    other_finish = np.inf
    for pair in range(pairs.first[task], pairs.first[task + 1]):
        other = pairs.robot[pair]
        if other == robot:
            share, work = ahead.share[pair], pairs.work[pair]
        elif not is_among(other, team):
            other_start = max(ready, arrival(data, partial, row, task, other))
            other_finish = min(other_finish, other_start + data.duration[task, other])
    latest = busy = 0.0
    for member in team:
        latest = max(latest, ahead.finish[member])
        busy += ahead.busy[member] / len(team)
    idle = move.start - max(move.now, partial.robot_free[row, robot])
    out[ForecastColumn.ROBOT_SLACK.value] = (totals.end - latest) / unit
    out[ForecastColumn.ROBOT_BUSY.value] = 8 * (busy - 0.7)
    out[ForecastColumn.ROBOT_PRICE.value] = 1 / np.sqrt(ahead.weight[robot]) - np.sqrt(ahead.weight[robot])
    out[ForecastColumn.SHARE.value] = 4 * (share - 0.5)
    out[ForecastColumn.EXTRA_LOAD.value] = (work - ahead.length[task]) / unit
    out[ForecastColumn.ROBOT_OVERRUN.value] = (ahead.finish[robot] + idle + work * (1 - share) - totals.end) / unit
    out[ForecastColumn.OTHER_ROBOT.value] = min(FAR, (other_finish - move.finish) / unit)
    out[ForecastColumn.CHOICES.value] = min(10, pairs.first[task + 1] - pairs.first[task]) - 2
    out[ForecastColumn.BACKLOG.value] = ahead.backlog[robot] / unit - 10


@subroutine
def describe_chain(unit: float, ahead: WorkForecast, totals: ForecastTotals, move: Timed, out: Features) -> None:
    task, finish = move.task, move.finish
    out[ForecastColumn.CHAIN_SHARE.value] = 8 * (
        (finish - move.start + ahead.tail[task]) / (totals.end - move.now) - 0.4
    )
    out[ForecastColumn.CHAIN_SLACK.value] = (totals.end - finish - ahead.tail[task]) / (2 * unit)
    out[ForecastColumn.CONGESTED_SLACK.value] = (totals.congested_end - finish - ahead.congested[task]) / (2 * unit)
    out[ForecastColumn.CONGESTED_LEAD.value] = (finish + ahead.congested[task] - totals.congested_mean) / (2 * unit)
    after = ahead.next_task[task]
    if after == NO_TASK:
        return
    out[ForecastColumn.FOLLOWERS.value] = ahead.followers[task] / 2
    out[ForecastColumn.NEXT_WAIT.value] = (ahead.task_free[after] - finish) / unit
    out[ForecastColumn.NEXT_BACKLOG.value] = (move.now + ahead.task_backlog[after] - finish) / unit
    out[ForecastColumn.NEXT_BUSY.value] = 8 * (ahead.task_busy[after] - 0.7)
    out[ForecastColumn.NEXT_LENGTH.value] = ahead.length[after] / unit - 5
    out[ForecastColumn.FEEDS.value] = 6 * ahead.feeds[task]
    second = ahead.next_task[after]
    if second != NO_TASK:
        out[ForecastColumn.SECOND_BACKLOG.value] = (
            move.now + ahead.task_backlog[second] - finish - ahead.length[after]
        ) / unit


@subroutine
def describe_rivals(
    unit: float,
    partial: PartialSchedule,
    row: int,
    ahead: WorkForecast,
    totals: ForecastTotals,
    move: Timed,
    out: Features,
) -> None:
    pairs, task, finish = ahead.pairs, move.task, move.finish
    head, congested, shares = ahead.head, ahead.congested, ahead.share
    free = partial.robot_free[row, move.robot]
    rivals = delay = longer_tailed = 0.0
    longest_tail = coming_tail = latest = most_fed = -np.inf
    shortest = next_arrival = np.inf
    for pair in pairs.of_robot.item[pairs.of_robot.first[move.robot] : pairs.of_robot.first[move.robot + 1]]:
        other = pairs.task[pair]
        if other == task or not is_left(partial, row, other):
            continue
        share = shares[pair]
        if congested[other] > congested[task]:
            longer_tailed += share * pairs.work[pair]
        coming = not is_open(partial, row, other)
        if coming and share > SURE:
            next_arrival = min(next_arrival, head[other])
        if head[other] >= finish:
            continue
        rivals += share
        delay += share * (finish - max(head[other], free))
        if share > SURE:
            latest = max(latest, finish + pairs.work[pair] + congested[other])
            shortest = min(shortest, pairs.work[pair])
            most_fed = max(most_fed, ahead.feeds[other])
            if coming or head[other] > move.start:
                coming_tail = max(coming_tail, congested[other])
            else:
                longest_tail = max(longest_tail, congested[other])
    out[ForecastColumn.RIVALS.value] = rivals
    out[ForecastColumn.RIVALS_DELAY.value] = delay / (2 * unit)
    out[ForecastColumn.RIVALS_SLACK.value] = min(FAR, (totals.congested_end - latest) / (2 * unit))
    out[ForecastColumn.RIVALS_TAIL.value] = max(-FAR, (longest_tail - congested[task]) / (2 * unit))
    out[ForecastColumn.COMING_TAIL.value] = max(-FAR, (coming_tail - congested[task]) / (2 * unit))
    out[ForecastColumn.NEXT_ARRIVAL.value] = min(FAR, (next_arrival - move.start) / unit) - 5
    out[ForecastColumn.LONGER_TAILED_WORK.value] = longer_tailed / (4 * unit)
    if shortest < np.inf:
        out[ForecastColumn.RIVALS_LENGTH.value] = (shortest - (finish - move.start)) / unit
        out[ForecastColumn.RIVALS_FEED.value] = 6 * (most_fed - ahead.feeds[task])
