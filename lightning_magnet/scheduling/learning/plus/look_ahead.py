"""Look-ahead: what a move would mean for the cliques' lower bounds and for the deadlines that are left."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import inlined, kernel, subroutine
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.scheduling.data.partial_schedule import (
    PartialSchedule,
    free_to_start,
    hold_back,
    is_left,
    occupy,
    travel_time,
)
from lightning_magnet.scheduling.data.precedence import push
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import team_size
from lightning_magnet.scheduling.solvers.staffing import LAST_RESORT, overrun

NO_TASK = -1
_ORDERS = 30
_AHEAD = 6  # urgent tasks that are tried after a move, where the problem is not basic


class LookAhead(NamedTuple):
    """Scratch space, in which a move is tried."""

    urgent: IntArray  # the required tasks that a deadline depends on, most urgent first
    waiting: IntArray  # (sites,) unplaced tasks
    site_free: FloatArray  # (sites,)
    clique_free: FloatArray  # (cliques,)
    clique_work: FloatArray  # (cliques,)
    clique_bound: FloatArray  # (cliques,) minus infinity where no task is left
    robot_free: FloatArray  # (robots,)
    robot_place: IntArray  # (robots,)
    team: IntArray  # (robots,)
    ready: FloatArray  # (tasks,)
    finish: FloatArray  # (tasks,)

    @classmethod
    def sized(cls, data: ProblemData, deadline: Deadline) -> "LookAhead":
        tasks, robots = data.duration.shape
        sites = len(data.sites.first_conflict) - 1
        cliques = len(data.clique_work)
        look = cls(
            urgent=data.topological[((data.latest < np.inf) & data.required)[data.topological]],
            waiting=np.zeros(sites, np.int64),
            site_free=np.zeros(sites),
            clique_free=np.zeros(cliques),
            clique_work=np.zeros(cliques),
            clique_bound=np.zeros(cliques),
            robot_free=np.zeros(robots),
            robot_place=np.zeros(robots, np.int64),
            team=np.zeros(robots, np.int64),
            ready=np.zeros(tasks),
            finish=np.zeros(tasks),
        )
        return look._replace(urgent=_urgent_order(data, look, deadline)) if len(look.urgent) else look


def _urgent_order(data: ProblemData, look: LookAhead, deadline: Deadline) -> IntArray:
    """Earliest deadline first. While that order misses deadlines, its late tasks are moved up a little."""
    key = data.latest.copy()
    rng = np.random.default_rng(0)
    empty = PartialSchedule.empty(data)
    undelayed = data.predecessors._replace(delay=0 * data.predecessors.delay)
    tried = []
    for _ in range(_ORDERS):
        order = look.urgent[np.argsort(key[look.urgent], kind="stable")]
        look.site_free[:] = 0
        overdue = _overdue_at_the_outset(data, empty, look._replace(urgent=order))
        tried.append((overdue, order))
        if not overdue or deadline.passed or not data.basic:
            break
        late = order[look.finish[order] > data.latest[order]]
        key[late] -= rng.exponential(2 * data.unit, len(late))
        # What a task waits for is at least as urgent as the task.
        urgency = -key
        push(undelayed, look.urgent[::-1].copy(), np.zeros(len(key)), urgency)
        key = -urgency
    return min(tried, key=lambda attempt: attempt[0])[1]


@subroutine
def clique_look_ahead(data: ProblemData, now: float, softness: float, look: LookAhead) -> tuple[float, float]:
    """The hard and the soft maximum over cliques of when its next task could start, plus its work.

    A clique can be free and yet stand idle, because other cliques block all of its sites.
    """
    cliques = data.sites.cliques
    look.clique_bound[:] = np.inf
    for site in range(len(look.waiting)):
        if look.waiting[site]:
            start = max(now, look.site_free[site])
            for at in range(cliques.first[site], cliques.first[site + 1]):
                look.clique_bound[cliques.item[at]] = min(look.clique_bound[cliques.item[at]], start)
    most = now
    for clique in range(len(look.clique_free)):
        has_tasks = look.clique_bound[clique] < np.inf
        look.clique_bound[clique] = look.clique_bound[clique] + look.clique_work[clique] if has_tasks else -np.inf
        most = max(most, look.clique_bound[clique], look.clique_free[clique])
    odds = 0.0
    for clique in range(len(look.clique_free)):
        under = (most - max(look.clique_bound[clique], look.clique_free[clique])) / softness
        odds += np.exp(-under) if under < 8 else 0.0
    return most, most + softness * np.log(max(odds, 1.0))


@inlined
def copy_cliques(partial: PartialSchedule, row: int, look: LookAhead) -> None:
    for site in range(len(look.site_free)):
        look.site_free[site] = partial.site_free[row, site]
    for clique in range(len(look.clique_free)):
        look.clique_free[clique] = partial.clique_free[row, clique]
        look.clique_work[clique] = partial.clique_work[row, clique]


@inlined
def first_to_finish(data: ProblemData, free: FloatArray, place: IntArray, task: int, ready: float) -> tuple[int, float]:
    """Of robots that are free at these times and places, the one that finishes first within its shift, and when."""
    best = 0
    least = soonest = np.inf
    for robot in range(len(free)):
        if data.basic:
            cost = finish = max(ready, free[robot]) + data.duration[task, robot]
        else:
            finish = max(ready, free[robot] + travel_time(data, robot, place[robot], task)) + data.duration[task, robot]
            cost = finish + (LAST_RESORT * data.unit if finish < least and overrun(data, task, robot, finish) else 0.0)
        if cost < least:
            best = robot
            least = cost
            soonest = finish
    return best, soonest


@inlined
def first_urgent(partial: PartialSchedule, row: int, look: LookAhead) -> int:
    for task in look.urgent:
        if is_left(partial, row, task):
            return task
    return NO_TASK


@inlined
def _book(data: ProblemData, task: int, team: IntArray, finish: float, look: LookAhead) -> float:
    """Take the team and hold back the tasks that wait. Returns the time overdue."""
    overdue = max(0.0, finish - data.latest[task]) if data.objective.value[task] == np.inf else 0.0
    for robot in team:
        look.robot_free[robot] = finish
        look.robot_place[robot] = task
        overdue += overrun(data, task, robot, finish)
    hold_back(data.successors, look.ready, task, finish)
    return overdue


@subroutine
def deadline_look_ahead(
    data: ProblemData, partial: PartialSchedule, row: int, task: int, team: IntArray, finish: float, look: LookAhead
) -> tuple[float, float]:
    """The time overdue and the least slack if this move, or `NO_TASK`, were followed by the urgent tasks in order.

    `look.site_free` must already hold the move, and is used up. The mix of skills in a team is not looked at.
    """
    for robot in range(len(look.robot_free)):
        look.robot_free[robot] = partial.robot_free[row, robot]
        look.robot_place[robot] = partial.robot_place[row, robot]
    for urgent in look.urgent:
        look.ready[urgent] = partial.start[row, urgent]
    overdue = 0.0 if task == NO_TASK else _book(data, task, team, finish, look)
    slack = np.inf
    ahead = len(look.urgent) if data.basic else _AHEAD
    for urgent in look.urgent:
        if urgent == task or not is_left(partial, row, urgent):
            continue
        ready = end = free_to_start(data, look.ready, look.site_free, urgent)
        size = team_size(data.teams, urgent)
        for visit in range(size):
            look.team[visit], own_end = first_to_finish(data, look.robot_free, look.robot_place, urgent, ready)
            look.robot_free[look.team[visit]] = np.inf
            end = max(end, own_end)
        look.finish[urgent] = end
        occupy(data, look.site_free, urgent, end)
        overdue += _book(data, urgent, look.team[:size], end, look)
        slack = min(slack, data.latest[urgent] - end)
        ahead -= 1
        if not ahead:
            break
    return overdue, slack


@kernel
def _overdue_at_the_outset(data: ProblemData, empty: PartialSchedule, look: LookAhead) -> float:
    look = by_reference(look)
    return deadline_look_ahead(by_reference(data), by_reference(empty), 0, NO_TASK, look.team, 0.0, look)[0]
