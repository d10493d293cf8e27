"""Choosing the team for a task that is appended to a schedule."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import insert_sorted
from lightning_magnet.scheduling.arguments import MOST_NEEDS
from lightning_magnet.scheduling.data.partial_schedule import (
    PartialSchedule,
    arrival,
    home_of,
    ready_time,
    team_times,
    travel_time,
)
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import first_cover, first_team, takes_any_team, team_size

LAST_RESORT = 1e6  # time units added to the cost of a robot that should be taken only where no other will do


class Staffing(NamedTuple):
    cost: FloatArray  # (robots,) of each in this team; infinite where it cannot be
    ranked: IntArray  # (robots,) cheapest first
    ranked_cost: FloatArray  # (robots,)
    team: IntArray  # (robots,) the answer, in as many entries as the team has robots
    unmet: IntArray  # (MOST_NEEDS,)

    @classmethod
    def sized(cls, data: ProblemData) -> "Staffing":
        robots = len(data.available)
        return cls(
            cost=np.empty(robots),
            ranked=np.empty(robots, np.int64),
            ranked_cost=np.empty(robots),
            team=np.empty(robots, np.int64),
            unmet=np.empty(MOST_NEEDS, np.int64),
        )


@inlined
def overrun(data: ProblemData, task: int, robot: int, finish: float) -> float:
    """How long after the end of its shift the robot would be home from this task."""
    if data.shift_end[robot] == np.inf:
        return 0.0
    return max(0.0, finish + travel_time(data, robot, task, home_of(data, robot)) - data.shift_end[robot])


@subroutine
def cheapest_team(data: ProblemData, task: int, staffing: Staffing) -> int:
    """Choose the first team that holds the task's skills, in order of `staffing.cost`. Returns its size, or 0."""
    size = team_size(data.teams, task)
    # Sorting every robot is slow, and a few times the team's size nearly always hold its skills.
    room = 4 * size if data.teams.most_held[task] else size
    while True:
        ranked = staffing.ranked[:room]
        count = 0
        for robot in range(len(staffing.cost)):
            if staffing.cost[robot] < np.inf:
                count = insert_sorted(ranked, staffing.ranked_cost, count, robot, staffing.cost[robot])
        if takes_any_team(data.teams, task):
            size = first_cover(data.teams, task, ranked[:count], staffing.team, staffing.unmet)
            if size:
                break
        elif first_team(data.teams, task, ranked[:count], staffing.team, staffing.unmet):
            break
        if count < room:
            return 0
        room *= 4
    for visit in range(size):
        staffing.team[visit] = ranked[staffing.team[visit]]
    return size


@subroutine
def soonest_team_or_drop(data: ProblemData, partial: PartialSchedule, row: int, task: int, staffing: Staffing) -> int:
    """Choose the robots that finish first, with those that would overrun their shifts last. Returns how many.

    The task is dropped if there is no team, or if it is optional and does not fit.
    """
    ready = ready_time(data, partial, row, task)
    for robot in range(len(staffing.cost)):
        finish = data.duration[task, robot]
        if finish < np.inf:
            finish += max(ready, arrival(data, partial, row, task, robot))
            if overrun(data, task, robot, finish):
                finish += LAST_RESORT * data.unit
        staffing.cost[robot] = finish
    size = cheapest_team(data, task, staffing)
    if size and data.objective.value[task] < np.inf and not in_time(data, partial, row, task, staffing.team[:size]):
        size = 0
    if not size:
        partial.blockers[row, task] = -1
    return size


@inlined
def in_time(data: ProblemData, partial: PartialSchedule, row: int, task: int, team: IntArray) -> bool:
    """Whether the task would keep its deadline, and its team their shifts."""
    finish = team_times(data, partial, row, task, team)[1]
    fits = finish <= data.deadline[task]
    for robot in team:
        fits &= not overrun(data, task, robot, finish)
    return fits
