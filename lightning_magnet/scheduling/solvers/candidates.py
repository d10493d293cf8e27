"""The seats behind which a task is tried. On a large site those are a few, so that a move does not grow with it."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.compiled import inlined, subroutine
from lightning_magnet.scheduling.kernels import draw
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.routes import PLACED, Indices, Routes, home_seat
from lightning_magnet.scheduling.state import NOBODY
from lightning_magnet.scheduling.teams import team_size

_TASKS_ALL_TRIED = 70
_NEIGHBOURS_TRIED = 24  # for each robot of the team
_HOMES_TRIED = 8


class Candidates(NamedTuple):
    neighbours: IntArray  # (tasks, neighbours)
    every: Indices  # (seats + robots,)
    likely: Indices  # (seats + robots + 1,)
    listed: BoolArray  # (seats + robots,) whether it is in `likely`
    tries_all: bool

    @classmethod
    def sized(cls, shop: Shop, routes: Routes, neighbours: IntArray) -> "Candidates":
        return cls(
            neighbours=neighbours,
            every=np.arange(len(routes.seats), dtype=np.uint32),
            likely=np.zeros(len(routes.seats) + 1, np.uint32),
            listed=np.zeros(len(routes.seats), bool),
            tries_all=not shop.travel.moves or len(shop.site) <= _TASKS_ALL_TRIED,
        )


@inlined
def seat_left(routes: Routes, seat: int) -> int:
    """The seat before the gap that this one left when it was taken out."""
    while routes.journal.seats[seat].robot != NOBODY and routes.seats[seat].robot == NOBODY:
        seat = routes.journal.seats[seat].before
    return seat


@inlined
def _list(candidates: Candidates, count: int, seat: int) -> int:
    candidates.likely[count] = seat
    count += not candidates.listed[seat]
    candidates.listed[seat] = True
    return count


@subroutine
def list_likely(shop: Shop, routes: Routes, candidates: Candidates, task: int) -> int:
    """List the seats beside the task's neighbours, where it was before, and at the ends of some routes."""
    robots = len(shop.available)
    size = team_size(shop.teams, task)
    count = 0
    for other in candidates.neighbours[task, 1 : _NEIGHBOURS_TRIED * size]:
        node = routes.nodes[other]
        if node.status == PLACED:
            for seat in range(node.first_seat, node.end_seat):
                count = _list(candidates, count, seat)
                count = _list(candidates, count, routes.seats[seat].before)
    for seat in range(shop.teams.first_seat[task], shop.teams.first_seat[task + 1]):
        count = _list(candidates, count, seat_left(routes, seat))
    first = draw(robots)
    for step in range(min(robots, _HOMES_TRIED * size)):
        home = home_seat(shop, first + step - (first + step >= robots) * robots)
        count = _list(candidates, count, home)
        count = _list(candidates, count, routes.seats[home].before)
    for listed in candidates.likely[:count]:
        candidates.listed[listed] = False
    return count
