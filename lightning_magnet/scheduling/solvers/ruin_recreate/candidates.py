"""The visits after which a task is tried. On a large site those are a few, so that a move does not grow with it."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import draw
from lightning_magnet.scheduling.data.partial_schedule import NOBODY
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import team_size
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import PLACED, Indices, Routes, home_visit

_TASKS_ALL_TRIED = 70
_NEIGHBOURS_TRIED = 24  # for each robot of the team
_HOMES_TRIED = 8


class CandidatePositions(NamedTuple):
    neighbours: IntArray  # (tasks, neighbours)
    every: Indices  # (visits + robots,)
    likely: Indices  # (visits + robots + 1,)
    listed: BoolArray  # (visits + robots,) whether it is in `likely`
    tries_all: bool

    @classmethod
    def sized(cls, data: ProblemData, routes: Routes, neighbours: IntArray) -> "CandidatePositions":
        return cls(
            neighbours=neighbours,
            every=np.arange(len(routes.visits), dtype=np.uint32),
            likely=np.zeros(len(routes.visits) + 1, np.uint32),
            listed=np.zeros(len(routes.visits), bool),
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


@subroutine
def list_likely(data: ProblemData, routes: Routes, candidates: CandidatePositions, task: int) -> int:
    """List the visits beside the task's neighbours, where it was before, and at the ends of some routes."""
    robots = len(data.available)
    size = team_size(data.teams, task)
    count = 0
    for other in candidates.neighbours[task, 1 : _NEIGHBOURS_TRIED * size]:
        node = routes.nodes[other]
        if node.status == PLACED:
            for visit in range(node.first_visit, node.end_visit):
                count = _list(candidates, count, visit)
                count = _list(candidates, count, routes.visits[visit].previous)
    for visit in range(data.teams.first_visit[task], data.teams.first_visit[task + 1]):
        count = _list(candidates, count, visit_left(routes, visit))
    first = draw(robots)
    for step in range(min(robots, _HOMES_TRIED * size)):
        home = home_visit(data, first + step - (first + step >= robots) * robots)
        count = _list(candidates, count, home)
        count = _list(candidates, count, routes.visits[home].previous)
    for listed in candidates.likely[:count]:
        candidates.listed[listed] = False
    return count
