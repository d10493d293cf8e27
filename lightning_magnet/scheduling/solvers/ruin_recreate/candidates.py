"""The visits after which a task is tried. On a large site those are a few, so that a move does not grow with it."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import draw
from lightning_magnet.scheduling.data.partial_schedule import NOBODY
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import team_size
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import PLACED, Indices, Routes, has_tasks, home_visit

_TASKS_ALL_TRIED = 70
_NEIGHBOURS_TRIED = 24  # for each robot of the team
_FEWER_NEIGHBOURS = 16  # where only the lengths of routes count, or where any team will do
_HOMES_TRIED = 8
_NEIGHBOURS_OF_AN_END = 12  # of a shipment, whose routes are tried
_ROUTES_ALL_TRIED = 6


class CandidatePositions(NamedTuple):
    neighbours: IntArray  # (tasks, neighbours)
    every: Indices  # the robots' visits, with those of the stops last
    likely: Indices  # (visits + 1,)
    listed: BoolArray  # (visits,) whether it is in `likely`
    robots: IntArray  # (robots + 1,) whose routes a shipment is tried on
    neighbours_tried: int
    tries_all: bool

    @classmethod
    def sized(cls, data: ProblemData, routes: Routes, neighbours: IntArray) -> "CandidatePositions":
        has_many_partners = (data.visit_count > data.team_size).mean() > 0.5
        tried = _FEWER_NEIGHBOURS if has_many_partners else _NEIGHBOURS_TRIED
        if not routes.has_tails:
            # A position beside a neighbour is of use only if that neighbour's robot can do the task.
            able = data.duration < np.inf
            tried = round(_FEWER_NEIGHBOURS * able.size / max(1, able.sum()))
        return cls(
            neighbours=neighbours,
            every=np.append(
                np.arange(routes.first_slot_visit), routes.nodes["first_visit"][routes.first_stop :]
            ).astype(np.uint32),
            likely=np.zeros(len(routes.visits) + 1, np.uint32),
            listed=np.zeros(len(routes.visits), bool),
            robots=np.zeros(len(data.available) + 1, np.int64),
            neighbours_tried=tried,
            tries_all=not data.travel.moves or len(data.site) <= _TASKS_ALL_TRIED,
        )


@inlined
def visit_left(routes: Routes, visit: int) -> int:
    """The visit that came before this one when it was taken out."""
    while routes.journal.visits[visit].robot != NOBODY and routes.visits[visit].robot == NOBODY:
        visit = routes.journal.visits[visit].previous
    return visit


@inlined
def _list(candidates: CandidatePositions, count: int, visit: int) -> int:
    candidates.likely[count] = visit
    count += not candidates.listed[visit]
    candidates.listed[visit] = True
    return count


@inlined
def _idle_robot(data: ProblemData, routes: Routes, task: int, first: int) -> int:
    """The next from `first` on that has no task and can do this one, or else `first`."""
    robots = len(data.available)
    for step in range(robots):
        robot = first + step - (first + step >= robots) * robots
        if data.duration[task, robot] < np.inf and not has_tasks(data, routes, robot):
            return robot
    return first


@subroutine
def list_likely(data: ProblemData, routes: Routes, candidates: CandidatePositions, task: int) -> int:
    """List the visits beside the task's neighbours, where it was before, and at the ends of some routes."""
    robots = len(data.available)
    size = team_size(data.teams, task)
    count = 0
    for other in candidates.neighbours[task, 1 : candidates.neighbours_tried * size]:
        node = routes.nodes[other]
        if node.status == PLACED:
            for visit in range(node.first_visit, node.end_visit):
                count = _list(candidates, count, visit)
                count = _list(candidates, count, routes.visits[visit].previous)
    for visit in range(data.teams.first_visit[task], data.teams.first_visit[task + 1]):
        count = _list(candidates, count, visit_left(routes, visit))
    first = draw(robots)
    for step in range(min(robots, _HOMES_TRIED * size if routes.has_tails else 1)):
        home = home_visit(data, first + step - (first + step >= robots) * robots)
        count = _list(candidates, count, home)
        count = _list(candidates, count, routes.visits[home].previous)
    if data.loads.apply or data.batteries.apply or not routes.has_tails:
        count = _list(candidates, count, home_visit(data, _idle_robot(data, routes, task, first)))
    for listed in candidates.likely[:count]:
        candidates.listed[listed] = False
    return count


@inlined
def count_every(routes: Routes) -> int:
    """How many of `every` have ever been on a route."""
    return routes.first_slot_visit + routes.counts[0].stops


@inlined
def _list_robot(data: ProblemData, candidates: CandidatePositions, count: int, robot: int) -> int:
    if robot == NOBODY or candidates.listed[home_visit(data, robot)]:
        return count
    candidates.listed[home_visit(data, robot)] = True
    candidates.robots[count] = robot
    return count + 1


@subroutine
def list_robots(data: ProblemData, routes: Routes, candidates: CandidatePositions, pickup: int, anywhere: bool) -> int:
    """List all robots, or else those that are beside a shipment's ends, the one that had it, and two more."""
    robots = len(data.available)
    first = draw(robots)
    if anywhere or robots <= _ROUTES_ALL_TRIED:
        for step in range(robots):
            candidates.robots[step] = first + step - (first + step >= robots) * robots
        return robots
    count = _list_robot(data, candidates, 0, routes.journal.visits[routes.nodes[pickup].first_visit].robot)
    for end in (pickup, np.int64(data.loads.of[pickup].partner)):
        for other in candidates.neighbours[end, 1 : 1 + _NEIGHBOURS_OF_AN_END]:
            count = _list_robot(data, candidates, count, routes.visits[routes.nodes[other].first_visit].robot)
    count = _list_robot(data, candidates, count, first)
    count = _list_robot(data, candidates, count, _idle_robot(data, routes, pickup, first))
    for robot in candidates.robots[:count]:
        candidates.listed[home_visit(data, robot)] = False
    return count
