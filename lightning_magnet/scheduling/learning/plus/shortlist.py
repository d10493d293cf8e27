"""The moves among which the network chooses: the dispatch rule's favourites, and the most urgent one."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import insert_sorted
from lightning_magnet.scheduling.data.partial_schedule import (
    PartialSchedule,
    arrival,
    home_of,
    is_open,
    ready_time,
    team_times,
    travel_time,
)
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import team_size
from lightning_magnet.scheduling.learning.plus.look_ahead import NO_TASK, LookAhead, first_to_finish, first_urgent
from lightning_magnet.scheduling.solvers.dispatch import (
    largest_load,
    pair_cost,
    task_priority,
    team_cost,
    team_priority,
)
from lightning_magnet.scheduling.solvers.staffing import (
    LAST_RESORT,
    Staffing,
    cheapest_team,
    in_time,
    overrun,
    soonest_team_or_drop,
)

_HASTE = 0.25  # the network, and not the rule's urgency, looks after most deadlines
_REPEAT = 1.0  # handicaps in time units: a task's further robots or teams, and a site's further tasks
_DETOUR = 3.0  # what a detour weighs against a later start, where only travel counts
# For each of a task's teams, what a robot's delaying the task weighs against the time that the robot itself loses.
_DELAY_WEIGHTS = (100.0, 1.0, 3.0)
_TEAMS = len(_DELAY_WEIGHTS)


class Moves(NamedTuple):
    """The shortlist of each of a problem's schedules."""

    task: IntArray  # (rows, moves) NO_TASK where the shortlist is shorter
    size: IntArray  # (rows, moves) of the team
    team: IntArray  # (rows, moves, largest team)
    cost: FloatArray  # (rows, moves) by the rule

    @classmethod
    def sized(cls, data: ProblemData, rows: int, moves: int) -> "Moves":
        return cls(
            task=np.full((rows, moves), NO_TASK),
            size=np.zeros((rows, moves), np.int64),
            team=np.zeros((rows, moves, data.team_size.max(initial=1)), np.int64),
            cost=np.zeros((rows, moves)),
        )


class CandidateMoves(NamedTuple):
    """Scratch space: the moves from which a shortlist is picked."""

    task: IntArray  # (candidates,)
    team: IntArray  # (candidates, largest team)
    cost: FloatArray  # (candidates,) by the rule
    handicapped: FloatArray  # (candidates,)
    best_tasks: IntArray  # (moves,)
    best_costs: FloatArray  # (moves,)
    staffing: Staffing

    @classmethod
    def sized(cls, data: ProblemData, moves: int) -> "CandidateMoves":
        most = 2 * len(data.site) + _TEAMS * (moves + 1)
        return cls(
            task=np.zeros(most, np.int64),
            team=np.zeros((most, data.team_size.max(initial=1)), np.int64),
            cost=np.zeros(most),
            handicapped=np.zeros(most),
            best_tasks=np.zeros(moves, np.int64),
            best_costs=np.zeros(moves),
            staffing=Staffing.sized(data),
        )


@inlined
def travel_share(data: ProblemData) -> float:
    """How much of the objective is travel, from 0 to 1."""
    weights = data.objective.weights
    return weights.travel / (weights.travel + weights.makespan) if weights.travel else 0.0


@inlined
def detour(data: ProblemData, partial: PartialSchedule, row: int, task: int, robot: int) -> float:
    """What the task adds to the robot's way home."""
    place, home = partial.robot_place[row, robot], home_of(data, robot)
    through = travel_time(data, robot, place, task) + travel_time(data, robot, task, home)
    return through - travel_time(data, robot, place, home)


@subroutine
def shortlist(
    data: ProblemData, partial: PartialSchedule, row: int, look: LookAhead, found: CandidateMoves, moves: Moves
) -> int:
    """Fill the row's moves and return their number. Optional tasks that no longer fit are dropped."""
    urgent_task = first_urgent(partial, row, look)
    if data.basic:
        count, urgent = _pair_candidates(data, partial, row, urgent_task, found)
    else:
        count, urgent = _team_candidates(data, partial, row, urgent_task, found)
    room = moves.task.shape[1]
    moves.task[row] = NO_TASK
    taken = 0
    while count and taken < room - (urgent >= 0):
        best = 0
        for at in range(count):
            best = at if found.handicapped[at] < found.handicapped[best] else best
        if found.handicapped[best] == np.inf:
            break
        _take(data, found, best, moves, row, taken)
        taken += 1
        if urgent >= 0 and found.task[best] == found.task[urgent] and found.cost[best] == found.cost[urgent]:
            urgent = -1 if not data.basic or found.team[best, 0] == found.team[urgent, 0] else urgent
        for at in range(count):
            if data.site[found.task[at]] == data.site[found.task[best]]:
                found.handicapped[at] += _REPEAT * data.unit / 3
    if urgent >= 0:
        _take(data, found, urgent, moves, row, taken)
        taken += 1
    return taken


@inlined
def _take(data: ProblemData, found: CandidateMoves, at: int, moves: Moves, row: int, move: int) -> None:
    moves.task[row, move] = found.task[at]
    moves.size[row, move] = team_size(data.teams, found.task[at])
    moves.cost[row, move] = found.cost[at]
    for visit in range(found.team.shape[1]):
        moves.team[row, move, visit] = found.team[at, visit]
    found.handicapped[at] = np.inf


@inlined
def _offer_pair(found: CandidateMoves, at: int, task: int, robot: int, cost: float, handicapped: float) -> None:
    found.task[at] = task
    found.team[at, 0] = robot
    found.cost[at] = cost
    found.handicapped[at] = handicapped


@subroutine
def _pair_candidates(
    data: ProblemData, partial: PartialSchedule, row: int, urgent_task: int, found: CandidateMoves
) -> tuple[int, int]:
    """For a basic problem, each open task on its best two robots. Returns their number, and the urgent one or -1."""
    largest = largest_load(data, partial, row)
    count = 0
    urgent = -1
    for task in range(len(data.site)):
        if not is_open(partial, row, task):
            continue
        best, second = count, count + 1
        _offer_pair(found, best, task, 0, np.inf, np.inf)
        _offer_pair(found, second, task, 0, np.inf, np.inf)
        ready = ready_time(data, partial, row, task)
        priority = task_priority(data, partial, row, task, ready, largest, _HASTE)
        for robot in range(len(data.available)):
            if data.duration[task, robot] == np.inf:
                continue
            cost = pair_cost(data, partial, row, task, robot, ready) - priority
            # Of equal robots, the one that has been idle least leaves the others free for other tasks.
            handicapped = cost + 0.01 * max(0.0, ready - partial.robot_free[row, robot])
            if handicapped < found.handicapped[best]:
                _offer_pair(found, second, task, found.team[best, 0], found.cost[best], found.handicapped[best])
                _offer_pair(found, best, task, robot, cost, handicapped)
            elif handicapped < found.handicapped[second]:
                _offer_pair(found, second, task, robot, cost, handicapped)
        found.handicapped[second] += _REPEAT * data.unit
        count += 1 + (found.cost[second] < np.inf)
        if task == urgent_task:
            robot = first_to_finish(data, partial.robot_free[row], partial.robot_place[row], task, ready)[0]
            _offer_pair(found, count, task, robot, pair_cost(data, partial, row, task, robot, ready) - priority, np.inf)
            urgent = count
            count += 1
    return count, urgent


@subroutine
def _move_cost(
    data: ProblemData, partial: PartialSchedule, row: int, task: int, team: IntArray, largest: float
) -> float:
    start = team_times(data, partial, row, task, team)[0]
    cost = team_cost(data, partial, row, task, team) - team_priority(
        data, partial, row, task, start, largest, 2 * _HASTE
    )
    if travel_share(data):
        for robot in team:
            cost += _DETOUR * travel_share(data) * detour(data, partial, row, task, robot)
    return cost


@subroutine
def _team_candidates(
    data: ProblemData, partial: PartialSchedule, row: int, urgent_task: int, found: CandidateMoves
) -> tuple[int, int]:
    """For any problem, a few teams for each of the tasks that are best on their soonest ones."""
    largest = largest_load(data, partial, row)
    tasks = 0
    for task in range(len(data.site)):
        if is_open(partial, row, task) and soonest_team_or_drop(data, partial, row, task, found.staffing):
            cost = _move_cost(data, partial, row, task, found.staffing.team[: team_size(data.teams, task)], largest)
            cost = -np.inf if task == urgent_task else cost
            tasks = insert_sorted(found.best_tasks, found.best_costs, tasks, task, cost)
    count = 0
    for task in found.best_tasks[:tasks]:
        count = _offer_teams(data, partial, row, task, largest, found, count)
    return count, 0 if count and found.task[0] == urgent_task else -1


@subroutine
def _offer_teams(
    data: ProblemData, partial: PartialSchedule, row: int, task: int, largest: float, found: CandidateMoves, end: int
) -> int:
    """Add the task's teams to the `end` candidates so far, and return the new end."""
    staffing = found.staffing
    soonest_team_or_drop(data, partial, row, task, staffing)
    team = staffing.team[: team_size(data.teams, task)]
    start, finish = team_times(data, partial, row, task, team)
    first = end
    for delay_weight in _DELAY_WEIGHTS:
        _price_robots(data, partial, row, task, start, finish, delay_weight, staffing)
        if len(team) == 1:
            for at in range(first, end):
                staffing.cost[found.team[at, 0]] = np.inf
        if not (cheapest_team(data, task, staffing) and in_time(data, partial, row, task, team)):
            if end > first:
                continue
            soonest_team_or_drop(data, partial, row, task, staffing)
        cost = _move_cost(data, partial, row, task, team, largest)
        # Teams of just the same cost are the same team, or robots that nothing tells apart.
        is_new = True
        for at in range(first, end):
            is_new &= abs(cost - found.cost[at]) > 1e-9 * data.unit
        if is_new:
            found.task[end] = task
            found.cost[end] = cost
            for visit in range(len(team)):
                found.team[end, visit] = team[visit]
            end += 1
    for at in range(first, end):
        cheaper = 0
        for other in range(first, end):
            cheaper += found.cost[other] < found.cost[at]
        found.handicapped[at] = found.cost[at] + cheaper * _REPEAT * data.unit
    return end


@inlined
def _price_robots(
    data: ProblemData,
    partial: PartialSchedule,
    row: int,
    task: int,
    start: float,
    finish: float,
    weight: float,
    staffing: Staffing,
) -> None:
    """What each robot would lose in a team, and delay it by, if the soonest team had this start and finish."""
    share = travel_share(data)
    weight = weight * (1 - share) ** 2 + 0.3 * share
    for robot in range(len(staffing.cost)):
        cost = data.duration[task, robot]
        if cost < np.inf:
            own_start = max(start, arrival(data, partial, row, task, robot))
            own_finish = own_start + data.duration[task, robot]
            cost = weight * max(0.0, own_finish - finish) + (own_start - partial.robot_free[row, robot]) * (
                1 - share / 2
            )
            if share:
                cost += _DETOUR * share * detour(data, partial, row, task, robot)
            if own_finish > data.deadline[task] or overrun(data, task, robot, own_finish):
                cost += LAST_RESORT * data.unit
        staffing.cost[robot] = cost
