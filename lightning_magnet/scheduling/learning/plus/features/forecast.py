"""A quick forecast of the work that is left: how it would spread over the robots, and where it would queue.

Each task is shared among its robots, the more to one the quicker it is. A few passes then steer work away from the
robots that would finish last, which approaches the fractional assignment of least makespan.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.ragged_lists import RaggedList, offsets
from lightning_magnet.scheduling.data.partial_schedule import (
    PartialSchedule,
    home_of,
    is_left,
    is_open,
    ready_time,
    travel_time,
)
from lightning_magnet.scheduling.data.problem_data import USUAL_DURATION, ProblemData
from lightning_magnet.scheduling.learning.plus.look_ahead import NO_TASK

_PASSES = 3
_MOST_PAIRS_BALANCED = 20_000  # with more, there is one pass
SURE = 0.3  # the share from which a task counts as the robot's own


class AblePairs(NamedTuple):
    """Each task with each robot that can do it, in order of task."""

    first: IntArray  # (tasks + 1,)
    task: IntArray  # (pairs,)
    robot: IntArray  # (pairs,)
    affinity: FloatArray  # (pairs,) in proportion to which a task is shared
    work: FloatArray  # (pairs,) the duration and a usual leg
    of_robot: RaggedList
    passes: int

    @classmethod
    def of(cls, data: ProblemData, usual_leg: float) -> "AblePairs":
        task, robot = np.nonzero(data.duration < np.inf)
        work = data.duration[task, robot] + usual_leg * data.travel.pace[robot]
        first = offsets(np.bincount(task, minlength=len(data.site)))
        least = np.full(len(data.site), np.inf)
        np.minimum.at(least, task, work)
        affinity = ((least[task] + 0.2 * data.unit) / (work + 0.2 * data.unit)) ** 4 + 1e-9
        if len(data.teams.holds):
            affinity[(data.teams.most_held[task] > 0) & (data.teams.holds[task, robot] == 0)] *= 0.01
        balanced = len(data.site) < len(task) <= _MOST_PAIRS_BALANCED and not data.travel.moves
        return cls(
            first=first,
            task=np.ascontiguousarray(task),
            robot=np.ascontiguousarray(robot),
            affinity=affinity,
            work=work,
            of_robot=RaggedList.grouped(robot, len(data.available), np.arange(len(task))),
            passes=_PASSES if balanced else 1,
        )


class WorkForecast(NamedTuple):
    pairs: AblePairs
    left: IntArray  # (tasks,) those that are left, in an order that respects the waits
    share: FloatArray  # (pairs,) of a visit
    length: FloatArray  # (tasks,)
    head: FloatArray  # (tasks,)
    tail: FloatArray  # (tasks,)
    congested: FloatArray  # (tasks,) the tail, with the waiting that is likely
    followers: FloatArray  # (tasks,) in its longest chain
    next_task: IntArray  # (tasks,) of that chain
    feeds: FloatArray  # (tasks,)
    task_busy: FloatArray  # (tasks,) the mean of its robots, as are the next three
    task_backlog: FloatArray
    task_free: FloatArray
    task_starvation: FloatArray
    weight: FloatArray  # (robots,) under 1 where work is steered away
    load: FloatArray  # (robots,)
    first_start: FloatArray  # (robots,)
    least_tail: FloatArray  # (robots,)
    finish: FloatArray  # (robots,)
    busy: FloatArray  # (robots,)
    backlog: FloatArray  # (robots,) the work that it has in hand or could start on
    starvation: FloatArray  # (robots,) high where it is busy, yet has little backlog

    @classmethod
    def sized(cls, data: ProblemData, usual_leg: float) -> "WorkForecast":
        tasks, robots = data.duration.shape
        pairs = AblePairs.of(data, usual_leg)
        of_tasks = ("length", "head", "tail", "congested", "followers", "feeds")
        of_their_robots = ("task_busy", "task_backlog", "task_free", "task_starvation")
        of_robots = ("weight", "load", "first_start", "least_tail", "finish", "busy", "backlog", "starvation")
        return cls(
            pairs=pairs,
            left=np.zeros(tasks, np.int64),
            share=np.zeros(len(pairs.task)),
            next_task=np.zeros(tasks, np.int64),
            **{name: np.zeros(tasks) for name in of_tasks + of_their_robots},
            **{name: np.zeros(robots) for name in of_robots},
        )


class ForecastTotals(NamedTuple):
    left: int  # tasks
    open: int
    robots_end: float
    chains_end: float
    end: float  # the later of those two
    congested_end: float
    congested_mean: float  # over the open tasks


@subroutine
def forecast(data: ProblemData, partial: PartialSchedule, row: int, now: float, ahead: WorkForecast) -> ForecastTotals:
    count = 0
    for task in data.topological:
        ahead.left[count] = task
        count += is_left(partial, row, task)
    left = ahead.left[:count]
    ahead.weight[:] = 1.0
    for done in range(ahead.pairs.passes):
        if done:
            _steer(partial, row, now, data.unit, ahead)
        _spread(data, left, ahead)
    _time_chains(data, partial, row, now, left, ahead)
    chains_end = partial.makespan[row]
    for task in left:
        chains_end = max(chains_end, ahead.head[task] + ahead.length[task] + ahead.tail[task])
    robots_end = _time_robots(data, partial, row, now, left, ahead)
    end = max(robots_end, chains_end, now + 1e-3 * data.unit)
    _congest(data, partial, row, now, end, left, ahead)
    opened = 0
    congested_end = congested_sum = 0.0
    for task in left:
        finish = ahead.head[task] + ahead.length[task] + ahead.congested[task]
        congested_end = max(congested_end, finish)
        if is_open(partial, row, task):
            opened += 1
            congested_sum += finish
    return ForecastTotals(count, opened, robots_end, chains_end, end, congested_end, congested_sum / max(1, opened))


@inlined
def _spread(data: ProblemData, left: IntArray, ahead: WorkForecast) -> None:
    first, robot, affinity, work = ahead.pairs.first, ahead.pairs.robot, ahead.pairs.affinity, ahead.pairs.work
    share, weight, load, visits = ahead.share, ahead.weight, ahead.load, data.teams.first_visit
    load[:] = 0.0
    for task in left:
        total = length = 0.0
        for pair in range(first[task], first[task + 1]):
            share[pair] = affinity[pair] * weight[robot[pair]]
            total += share[pair]
        scale = 1 / total
        for pair in range(first[task], first[task + 1]):
            share[pair] *= scale
            length += share[pair] * work[pair]
            load[robot[pair]] += share[pair] * work[pair] * (visits[task + 1] - visits[task])
        ahead.length[task] = length


@inlined
def _steer(partial: PartialSchedule, row: int, now: float, unit: float, ahead: WorkForecast) -> None:
    robots = len(ahead.load)
    mean = 0.0
    for robot in range(robots):
        mean += (max(0.0, partial.robot_free[row, robot] - now) + ahead.load[robot]) / robots
    for robot in range(robots):
        own = max(0.0, partial.robot_free[row, robot] - now) + ahead.load[robot]
        ratio = min(2.0, max(0.4, (mean + unit) / (own + unit)))
        ahead.weight[robot] *= ratio * ratio


@inlined
def _time_chains(
    data: ProblemData, partial: PartialSchedule, row: int, now: float, left: IntArray, ahead: WorkForecast
) -> None:
    first, robot, free = ahead.pairs.first, ahead.pairs.robot, partial.robot_free[row]
    head, tail, length, awaited = ahead.head, ahead.tail, ahead.length, data.predecessors
    for task in left:
        soonest = np.inf
        for pair in range(first[task], first[task + 1]):
            soonest = min(soonest, free[robot[pair]])
        start = max(now, soonest, ready_time(data, partial, row, task))
        for at in range(awaited.first[task], awaited.first[task + 1]):
            before = awaited.task[at]
            if is_left(partial, row, before):
                start = max(start, head[before] + length[before] + awaited.delay[at])
        head[task] = start
        tail[task] = 0.0
    for task in left[::-1]:
        for at in range(awaited.first[task], awaited.first[task + 1]):
            before = awaited.task[at]
            tail[before] = max(tail[before], awaited.delay[at] + length[task] + tail[task])


@inlined
def _time_robots(
    data: ProblemData, partial: PartialSchedule, row: int, now: float, left: IntArray, ahead: WorkForecast
) -> float:
    """When each robot's work would be over, and what has to follow it. Returns the latest."""
    first, robot_of, share = ahead.pairs.first, ahead.pairs.robot, ahead.share
    ahead.first_start[:] = np.inf
    ahead.least_tail[:] = np.inf
    ahead.backlog[:] = 0.0
    for task in left:
        opened = is_open(partial, row, task) and ahead.head[task] < now + 2 * USUAL_DURATION * data.unit
        for pair in range(first[task], first[task + 1]):
            robot = robot_of[pair]
            if share[pair] * (first[task + 1] - first[task]) > SURE:
                ahead.first_start[robot] = min(ahead.first_start[robot], ahead.head[task])
                ahead.least_tail[robot] = min(ahead.least_tail[robot], ahead.tail[task])
            if opened:
                ahead.backlog[robot] += share[pair] * ahead.pairs.work[pair]
    latest = 0.0
    for robot in range(len(ahead.load)):
        free = partial.robot_free[row, robot]
        finish = max(free, now) + ahead.load[robot]
        if ahead.first_start[robot] < np.inf:
            finish = max(free, ahead.first_start[robot]) + ahead.load[robot] + ahead.least_tail[robot]
        if data.travel.moves:
            finish += travel_time(data, robot, partial.robot_place[row, robot], home_of(data, robot)) / 2
        ahead.finish[robot] = finish
        ahead.backlog[robot] += max(0.0, free - now)
        latest = max(latest, finish)
    return latest


@inlined
def _congest(
    data: ProblemData, partial: PartialSchedule, row: int, now: float, end: float, left: IntArray, ahead: WorkForecast
) -> None:
    usual = USUAL_DURATION * data.unit
    for robot in range(len(ahead.load)):
        busy = min(1.0, (ahead.load[robot] + max(0.0, partial.robot_free[row, robot] - now)) / (end - now))
        ahead.busy[robot] = busy
        ahead.starvation[robot] = busy * busy * usual / (usual + ahead.backlog[robot])
    first, robot_of, share, waiting = ahead.pairs.first, ahead.pairs.robot, ahead.share, data.successors
    for task in left[::-1]:
        congested = followers = feeds = 0.0
        next_task = NO_TASK
        for at in range(waiting.first[task], waiting.first[task + 1]):
            after = waiting.task[at]
            if is_left(partial, row, after):
                queueing = 1.5 * usual * ahead.task_busy[after] ** 3
                through = waiting.delay[at] + queueing + ahead.length[after] + ahead.congested[after]
                if through >= congested:
                    congested = through
                    next_task = after
                    followers = 1 + ahead.followers[after]
                    feeds = ahead.task_starvation[after] + ahead.feeds[after] * usual / (
                        usual + 0.6 * ahead.length[after]
                    )
        ahead.congested[task] = congested
        ahead.followers[task] = followers
        ahead.next_task[task] = next_task
        ahead.feeds[task] = feeds
        if is_open(partial, row, task):
            continue
        busy = backlog = free = starvation = 0.0
        for pair in range(first[task], first[task + 1]):
            robot = robot_of[pair]
            busy += share[pair] * ahead.busy[robot]
            backlog += share[pair] * ahead.backlog[robot]
            free += share[pair] * partial.robot_free[row, robot]
            starvation += share[pair] * ahead.starvation[robot]
        ahead.task_busy[task] = busy
        ahead.task_backlog[task] = backlog
        ahead.task_free[task] = free
        ahead.task_starvation[task] = starvation
