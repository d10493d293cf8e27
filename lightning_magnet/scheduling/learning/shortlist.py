"""The moves among which the network chooses: the dispatch rule's favourites, and the most urgent one."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, subroutine
from lightning_magnet.scheduling.kernels import insert_sorted
from lightning_magnet.scheduling.learning.outlook import NO_TASK, Outlook, first_to_finish, first_urgent
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.rules import largest_load, pair_cost, task_priority, team_cost, team_priority
from lightning_magnet.scheduling.solvers.staffing import (
    LAST_RESORT,
    Staffing,
    cheapest_team,
    in_time,
    overrun,
    soonest_team_or_drop,
)
from lightning_magnet.scheduling.state import Partial, arrival, home_of, is_open, ready_time, team_times, travel_time
from lightning_magnet.scheduling.teams import team_size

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
    def sized(cls, shop: Shop, rows: int, moves: int) -> "Moves":
        return cls(
            task=np.full((rows, moves), NO_TASK),
            size=np.zeros((rows, moves), np.int64),
            team=np.zeros((rows, moves, shop.team_size.max(initial=1)), np.int64),
            cost=np.zeros((rows, moves)),
        )


class Candidates(NamedTuple):
    """Scratch space: the moves from which a shortlist is picked."""

    task: IntArray  # (candidates,)
    team: IntArray  # (candidates, largest team)
    cost: FloatArray  # (candidates,) by the rule
    handicapped: FloatArray  # (candidates,)
    best_tasks: IntArray  # (moves,)
    best_costs: FloatArray  # (moves,)
    staffing: Staffing

    @classmethod
    def sized(cls, shop: Shop, moves: int) -> "Candidates":
        most = 2 * len(shop.site) + _TEAMS * (moves + 1)
        return cls(
            task=np.zeros(most, np.int64),
            team=np.zeros((most, shop.team_size.max(initial=1)), np.int64),
            cost=np.zeros(most),
            handicapped=np.zeros(most),
            best_tasks=np.zeros(moves, np.int64),
            best_costs=np.zeros(moves),
            staffing=Staffing.sized(shop),
        )


@inlined
def travel_share(shop: Shop) -> float:
    """How much of the objective is travel, from 0 to 1."""
    weights = shop.goal.weights
    return weights.travel / (weights.travel + weights.makespan) if weights.travel else 0.0


@inlined
def detour(shop: Shop, partial: Partial, row: int, task: int, robot: int) -> float:
    """What the task adds to the robot's way home."""
    place, home = partial.robot_place[row, robot], home_of(shop, robot)
    through = travel_time(shop, robot, place, task) + travel_time(shop, robot, task, home)
    return through - travel_time(shop, robot, place, home)


@subroutine
def shortlist(shop: Shop, partial: Partial, row: int, look: Outlook, found: Candidates, moves: Moves) -> int:
    """Fill the row's moves and return their number. Optional tasks that no longer fit are dropped."""
    urgent_task = first_urgent(partial, row, look)
    if shop.basic:
        count, urgent = _pair_candidates(shop, partial, row, urgent_task, found)
    else:
        count, urgent = _team_candidates(shop, partial, row, urgent_task, found)
    room = moves.task.shape[1]
    moves.task[row] = NO_TASK
    taken = 0
    while count and taken < room - (urgent >= 0):
        best = 0
        for at in range(count):
            best = at if found.handicapped[at] < found.handicapped[best] else best
        if found.handicapped[best] == np.inf:
            break
        _take(shop, found, best, moves, row, taken)
        taken += 1
        if urgent >= 0 and found.task[best] == found.task[urgent] and found.cost[best] == found.cost[urgent]:
            urgent = -1 if not shop.basic or found.team[best, 0] == found.team[urgent, 0] else urgent
        for at in range(count):
            if shop.site[found.task[at]] == shop.site[found.task[best]]:
                found.handicapped[at] += _REPEAT * shop.unit / 3
    if urgent >= 0:
        _take(shop, found, urgent, moves, row, taken)
        taken += 1
    return taken


@inlined
def _take(shop: Shop, found: Candidates, at: int, moves: Moves, row: int, move: int) -> None:
    moves.task[row, move] = found.task[at]
    moves.size[row, move] = team_size(shop.teams, found.task[at])
    moves.cost[row, move] = found.cost[at]
    for seat in range(found.team.shape[1]):
        moves.team[row, move, seat] = found.team[at, seat]
    found.handicapped[at] = np.inf


@inlined
def _offer_pair(found: Candidates, at: int, task: int, robot: int, cost: float, handicapped: float) -> None:
    found.task[at] = task
    found.team[at, 0] = robot
    found.cost[at] = cost
    found.handicapped[at] = handicapped


@subroutine
def _pair_candidates(shop: Shop, partial: Partial, row: int, urgent_task: int, found: Candidates) -> tuple[int, int]:
    """For a basic problem, each open task on its best two robots. Returns their number, and the urgent one or -1."""
    largest = largest_load(shop, partial, row)
    count = 0
    urgent = -1
    for task in range(len(shop.site)):
        if not is_open(partial, row, task):
            continue
        best, second = count, count + 1
        _offer_pair(found, best, task, 0, np.inf, np.inf)
        _offer_pair(found, second, task, 0, np.inf, np.inf)
        ready = ready_time(shop, partial, row, task)
        priority = task_priority(shop, partial, row, task, ready, largest, _HASTE)
        for robot in range(len(shop.available)):
            if shop.duration[task, robot] == np.inf:
                continue
            cost = pair_cost(shop, partial, row, task, robot, ready) - priority
            # Of equal robots, the one that has been idle least leaves the others free for other tasks.
            handicapped = cost + 0.01 * max(0.0, ready - partial.robot_free[row, robot])
            if handicapped < found.handicapped[best]:
                _offer_pair(found, second, task, found.team[best, 0], found.cost[best], found.handicapped[best])
                _offer_pair(found, best, task, robot, cost, handicapped)
            elif handicapped < found.handicapped[second]:
                _offer_pair(found, second, task, robot, cost, handicapped)
        found.handicapped[second] += _REPEAT * shop.unit
        count += 1 + (found.cost[second] < np.inf)
        if task == urgent_task:
            robot = first_to_finish(shop, partial.robot_free[row], partial.robot_place[row], task, ready)[0]
            _offer_pair(found, count, task, robot, pair_cost(shop, partial, row, task, robot, ready) - priority, np.inf)
            urgent = count
            count += 1
    return count, urgent


@subroutine
def _move_cost(shop: Shop, partial: Partial, row: int, task: int, team: IntArray, largest: float) -> float:
    start = team_times(shop, partial, row, task, team)[0]
    cost = team_cost(shop, partial, row, task, team) - team_priority(
        shop, partial, row, task, start, largest, 2 * _HASTE
    )
    if travel_share(shop):
        for robot in team:
            cost += _DETOUR * travel_share(shop) * detour(shop, partial, row, task, robot)
    return cost


@subroutine
def _team_candidates(shop: Shop, partial: Partial, row: int, urgent_task: int, found: Candidates) -> tuple[int, int]:
    """For any problem, a few teams for each of the tasks that are best on their soonest ones."""
    largest = largest_load(shop, partial, row)
    tasks = 0
    for task in range(len(shop.site)):
        if is_open(partial, row, task) and soonest_team_or_drop(shop, partial, row, task, found.staffing):
            cost = _move_cost(shop, partial, row, task, found.staffing.team[: team_size(shop.teams, task)], largest)
            cost = -np.inf if task == urgent_task else cost
            tasks = insert_sorted(found.best_tasks, found.best_costs, tasks, task, cost)
    count = 0
    for task in found.best_tasks[:tasks]:
        count = _offer_teams(shop, partial, row, task, largest, found, count)
    return count, 0 if count and found.task[0] == urgent_task else -1


@subroutine
def _offer_teams(shop: Shop, partial: Partial, row: int, task: int, largest: float, found: Candidates, end: int) -> int:
    """Add the task's teams to the `end` candidates so far, and return the new end."""
    staffing = found.staffing
    soonest_team_or_drop(shop, partial, row, task, staffing)
    team = staffing.team[: team_size(shop.teams, task)]
    start, finish = team_times(shop, partial, row, task, team)
    first = end
    for delay_weight in _DELAY_WEIGHTS:
        _price_robots(shop, partial, row, task, start, finish, delay_weight, staffing)
        if len(team) == 1:
            for at in range(first, end):
                staffing.cost[found.team[at, 0]] = np.inf
        if not (cheapest_team(shop, task, staffing) and in_time(shop, partial, row, task, team)):
            if end > first:
                continue
            soonest_team_or_drop(shop, partial, row, task, staffing)
        cost = _move_cost(shop, partial, row, task, team, largest)
        # Teams of just the same cost are the same team, or robots that nothing tells apart.
        is_new = True
        for at in range(first, end):
            is_new &= abs(cost - found.cost[at]) > 1e-9 * shop.unit
        if is_new:
            found.task[end] = task
            found.cost[end] = cost
            for seat in range(len(team)):
                found.team[end, seat] = team[seat]
            end += 1
    for at in range(first, end):
        cheaper = 0
        for other in range(first, end):
            cheaper += found.cost[other] < found.cost[at]
        found.handicapped[at] = found.cost[at] + cheaper * _REPEAT * shop.unit
    return end


@inlined
def _price_robots(
    shop: Shop, partial: Partial, row: int, task: int, start: float, finish: float, weight: float, staffing: Staffing
) -> None:
    """What each robot would lose in a team, and delay it by, if the soonest team had this start and finish."""
    share = travel_share(shop)
    weight = weight * (1 - share) ** 2 + 0.3 * share
    for robot in range(len(staffing.cost)):
        cost = shop.duration[task, robot]
        if cost < np.inf:
            own_start = max(start, arrival(shop, partial, row, task, robot))
            own_finish = own_start + shop.duration[task, robot]
            cost = weight * max(0.0, own_finish - finish) + (own_start - partial.robot_free[row, robot]) * (
                1 - share / 2
            )
            if share:
                cost += _DETOUR * share * detour(shop, partial, row, task, robot)
            if own_finish > shop.deadline[task] or overrun(shop, task, robot, own_finish):
                cost += LAST_RESORT * shop.unit
        staffing.cost[robot] = cost
