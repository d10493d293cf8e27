"""Which tasks a round of rebuilding takes out: strings along routes, or tasks close in place, in time or by links."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.scheduling.kernels import inlined, subroutine
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.routes import PLACED, Routes, home_seat, route_end
from lightning_magnet.scheduling.teams import team_size

_LONGEST_STRING = 10
_LEFT_OUT_PER_ROUND = 4  # tasks that were on no route, and are tried along with those taken out


class Ruin(NamedTuple):
    tasks: IntArray  # (tasks,) those chosen
    chosen: BoolArray  # (tasks,)
    cut: BoolArray  # (robots,) whether a string has been taken from its route
    left_out: IntArray  # (1,) how many of the chosen were on no route

    @classmethod
    def sized(cls, shop: Shop) -> "Ruin":
        tasks, robots = shop.duration.shape
        return cls(np.zeros(tasks, np.int64), np.zeros(tasks, bool), np.zeros(robots, bool), np.zeros(1, np.int64))


class Shares(NamedTuple):
    """Of the rounds. What the last three leave goes to following links."""

    critical: float  # that begin on the route that ends last
    strings: float
    place: float
    time: float


@inlined
def draw(count: int) -> int:
    """One of so many numbers from 0."""
    return int(np.random.random() * count)


@inlined
def _choose(shop: Shop, routes: Routes, ruin: Ruin, count: int, task: int) -> int:
    if task >= len(ruin.tasks) or ruin.chosen[task] or not shop.goal.possible[task]:
        return count
    if routes.nodes[task].status != PLACED:
        if ruin.left_out[0] >= _LEFT_OUT_PER_ROUND:
            return count
        ruin.left_out[0] += 1
    ruin.chosen[task] = True
    ruin.tasks[count] = task
    return count + 1


@inlined
def _any_seat(shop: Shop, task: int) -> int:
    return shop.teams.first_seat[task] + draw(team_size(shop.teams, task))


@inlined
def _first_task(shop: Shop, routes: Routes, left_out: bool, critical: bool) -> int:
    tasks, robots = shop.duration.shape
    task = draw(tasks)
    if left_out:
        required = np.random.random() < 0.7
        found = task
        for step in range(tasks):
            other = task + step - (task + step >= tasks) * tasks
            if routes.nodes[other].status != PLACED and shop.goal.possible[other]:
                found = other
                if not required or shop.goal.value[other] == np.inf:
                    break
        return found
    if critical:
        last = 0
        for robot in range(robots):
            if route_end(shop, routes, robot) > route_end(shop, routes, last):
                last = robot
        seat = routes.seats[home_seat(shop, last)].before
        for _ in range(draw(1 + 3 * len(routes.seats) // robots)):
            seat = routes.seats[seat].before
        if routes.seats[seat].node < tasks:
            return routes.seats[seat].node
    return task


@inlined
def _string(shop: Shop, routes: Routes, ruin: Ruin, count: int, seat: int, longest: int) -> int:
    """Choose a run of tasks around this seat. Half the time, some in the middle of a longer run are spared."""
    length = 1 + draw(longest)
    spared = 1 + draw(longest) if length > 1 and np.random.random() < 0.5 else 0
    first_spared = 1 + draw(length - 1)
    for _ in range(draw(length + spared)):
        if routes.seats[routes.seats[seat].before].node < len(ruin.tasks):
            seat = routes.seats[seat].before
    for step in range(length + spared):
        if routes.seats[seat].node >= len(ruin.tasks):
            break
        if not first_spared <= step < first_spared + spared:
            count = _choose(shop, routes, ruin, count, routes.seats[seat].node)
        seat = routes.seats[seat].behind
    return count


@inlined
def _linked(shop: Shop, routes: Routes, task: int, neighbours: IntArray) -> int:
    """A task next to this one on a route, or tied to it by a wait, or else a neighbour."""
    awaited = shop.awaited.first[task + 1] - shop.awaited.first[task]
    waiting = shop.waiting.first[task + 1] - shop.waiting.first[task]
    link = draw(3 + awaited + waiting)
    if link < awaited:
        return shop.awaited.task[shop.awaited.first[task] + link]
    if link < awaited + waiting:
        return shop.waiting.task[shop.waiting.first[task] + link - awaited]
    link -= awaited + waiting
    if link == 2 or routes.nodes[task].status != PLACED:
        return neighbours[task, draw(min(10, neighbours.shape[1]))]
    seat = routes.seats[_any_seat(shop, task)]
    return routes.seats[seat.before if link else seat.behind].node


@subroutine
def choose_tasks(
    shop: Shop, routes: Routes, ruin: Ruin, neighbours: IntArray, wanted: int, shares: Shares, left_out: bool
) -> int:
    """Put about `wanted` tasks in `ruin.tasks`, around one that is on no route if `left_out`. Returns how many."""
    tasks, robots = shop.duration.shape
    first = _first_task(shop, routes, left_out, np.random.random() < shares.critical)
    ruin.left_out[0] = 0
    count = _choose(shop, routes, ruin, 0, first)
    kind = np.random.random()
    if kind < shares.strings:
        ruin.cut[:] = False
        longest = min(_LONGEST_STRING, wanted, max(2, len(routes.seats) // robots))
        for task in neighbours[first]:
            seat = _any_seat(shop, task)
            if routes.nodes[task].status != PLACED:
                count = _choose(shop, routes, ruin, count, task)
            elif not ruin.cut[routes.seats[seat].robot] or (robots < 5 and not ruin.chosen[task]):
                ruin.cut[routes.seats[seat].robot] = True
                count = _string(shop, routes, ruin, count, seat, longest)
            if count >= wanted:
                break
    elif kind < shares.strings + shares.place:
        for task in neighbours[first]:
            if count < wanted and np.random.random() < 0.8:
                count = _choose(shop, routes, ruin, count, task)
    elif kind < shares.strings + shares.place + shares.time:
        time = routes.nodes[first].start
        if routes.nodes[first].status != PLACED and shop.latest[first] < np.inf:
            time = shop.head[first] + np.random.random() * (shop.latest[first] - shop.head[first])
        for _ in range(min(wanted, neighbours.shape[1]) - count):
            best = np.inf, first
            for _ in range(12):
                task = neighbours[first, draw(neighbours.shape[1])]
                apart = abs(routes.nodes[task].start - time)
                if apart < best[0] and not ruin.chosen[task] and routes.nodes[task].status == PLACED:
                    best = apart, task
            count = _choose(shop, routes, ruin, count, best[1])
    else:
        for _ in range(3 * wanted):
            if 0 < count < wanted:
                count = _choose(shop, routes, ruin, count, _linked(shop, routes, ruin.tasks[draw(count)], neighbours))
    # A task that was dropped with another can come back only after it.
    for at in range(tasks):
        if at >= count:
            break
        task = ruin.tasks[at]
        for link in range(shop.waiting.first[task], shop.waiting.first[task + 1]):
            if routes.nodes[shop.waiting.task[link]].status != PLACED:
                count = _choose(shop, routes, ruin, count, shop.waiting.task[link])
    for task in ruin.tasks[:count]:
        ruin.chosen[task] = False
    return count
