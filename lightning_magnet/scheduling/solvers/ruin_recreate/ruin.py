"""Which tasks an iteration takes out: strings along routes, or tasks close in place, in time or by links."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import draw, insert_sorted
from lightning_magnet.scheduling.data.loads import NO_PARTNER
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import team_size
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import PLACED, Routes, home_visit, is_home, route_end

# Shares of the iterations: that begin on the route that ends last, and of each kind. The rest follow links.
_CRITICAL = 0.2
_STRINGS, _PLACE, _TIME = 0.5, 0.15, 0.2
_WHOLE_ROUTE = 0.1  # the share that takes out a route, where routes have a cost
_LONGEST_ROUTE = 3  # that is so taken out, in times the tasks wanted
_ORDERS = 8  # of putting tasks back. Those not named here are random
_LARGEST, _MOST_URGENT, _FURTHEST, _MOST_VALUABLE = range(4)
_LONGEST_STRING = 10
_LEFT_OUT_PER_ITERATION = 4  # tasks that were on no route, and are tried along with those taken out


class Ruin(NamedTuple):
    tasks: IntArray  # (tasks,) those chosen
    keys: FloatArray  # (tasks,) by which those are ordered
    chosen: BoolArray  # (tasks,)
    cut: BoolArray  # (robots,) whether a string has been taken from its route
    left_out: IntArray  # (1,) how many of the chosen were on no route

    @classmethod
    def sized(cls, data: ProblemData) -> "Ruin":
        tasks, robots = data.duration.shape
        return cls(
            tasks=np.zeros(tasks, np.int64),
            keys=np.zeros(tasks),
            chosen=np.zeros(tasks, bool),
            cut=np.zeros(robots, bool),
            left_out=np.zeros(1, np.int64),
        )


@inlined
def _choose(data: ProblemData, routes: Routes, ruin: Ruin, count: int, task: int) -> int:
    """A shipment is chosen by its pickup."""
    if task < len(ruin.tasks) and data.loads.of[task].is_dropoff:
        task = data.loads.of[task].partner
    if task >= len(ruin.tasks) or ruin.chosen[task] or not data.objective.possible[task]:
        return count
    if routes.nodes[task].status != PLACED:
        if ruin.left_out[0] >= _LEFT_OUT_PER_ITERATION:
            return count
        ruin.left_out[0] += 1
    ruin.chosen[task] = True
    ruin.tasks[count] = task
    return count + 1


@inlined
def any_visit(routes: Routes, task: int) -> int:
    first = np.int64(routes.nodes[task].first_visit)
    return first + draw(routes.nodes[task].end_visit - first)


@inlined
def _first_task(data: ProblemData, routes: Routes, left_out: bool, critical: bool) -> int:
    tasks, robots = data.duration.shape
    task = draw(tasks)
    if left_out:
        required = np.random.random() < 0.7
        found = task
        for step in range(tasks):
            other = task + step - (task + step >= tasks) * tasks
            if routes.nodes[other].status != PLACED and data.objective.possible[other]:
                found = other
                if not required or data.objective.value[other] == np.inf:
                    break
        return found
    if critical:
        last = 0
        for robot in range(robots):
            if route_end(data, routes, robot) > route_end(data, routes, last):
                last = robot
        visit = routes.visits[home_visit(data, last)].previous
        for _ in range(draw(1 + 3 * routes.first_slot_visit // robots)):
            visit = routes.visits[visit].previous
        if routes.visits[visit].node < tasks:
            return routes.visits[visit].node
    return task


@inlined
def _string(data: ProblemData, routes: Routes, ruin: Ruin, count: int, visit: int, longest: int) -> int:
    """Choose a run of tasks around this visit. Half the time, some in the middle of a longer run are spared."""
    length = 1 + draw(longest)
    spared = 1 + draw(longest) if length > 1 and np.random.random() < 0.5 else 0
    first_spared = 1 + draw(length - 1)
    for _ in range(draw(length + spared)):
        if not is_home(routes, routes.visits[routes.visits[visit].previous].node):
            visit = routes.visits[visit].previous
    for step in range(length + spared):
        if is_home(routes, routes.visits[visit].node):
            break
        if not first_spared <= step < first_spared + spared:
            count = _choose(data, routes, ruin, count, routes.visits[visit].node)
        visit = routes.visits[visit].following
    return count


@inlined
def _linked(data: ProblemData, routes: Routes, task: int, neighbours: IntArray) -> int:
    """A task next to this one on a route, or tied to it by a wait, or else a neighbour."""
    predecessors = data.predecessors.first[task + 1] - data.predecessors.first[task]
    successors = data.successors.first[task + 1] - data.successors.first[task]
    link = draw(3 + predecessors + successors)
    if link < predecessors:
        return data.predecessors.task[data.predecessors.first[task] + link]
    if link < predecessors + successors:
        return data.successors.task[data.successors.first[task] + link - predecessors]
    link -= predecessors + successors
    if link == 2 or routes.nodes[task].status != PLACED:
        return neighbours[task, draw(min(10, neighbours.shape[1]))]
    visit = routes.visits[any_visit(routes, task)]
    return routes.visits[visit.previous if link else visit.following].node


@inlined
def _strings(data: ProblemData, routes: Routes, ruin: Ruin, count: int, neighbours: IntArray, wanted: int) -> int:
    """A string around each neighbour in turn, each from another route unless there are few."""
    robots = len(ruin.cut)
    longest = min(_LONGEST_STRING, wanted, max(2, routes.first_slot_visit // robots))
    ruin.cut[:] = False
    for task in neighbours:
        visit = any_visit(routes, task)
        if routes.nodes[task].status != PLACED:
            count = _choose(data, routes, ruin, count, task)
        elif not ruin.cut[routes.visits[visit].robot] or (robots < 5 and not ruin.chosen[task]):
            ruin.cut[routes.visits[visit].robot] = True
            count = _string(data, routes, ruin, count, visit, longest)
        if count >= wanted:
            break
    return count


@inlined
def _whole_route(data: ProblemData, routes: Routes, ruin: Ruin, count: int, task: int, longest: int) -> int:
    """Choose every task on a route of this one, unless it is too long."""
    home = home_visit(data, routes.visits[any_visit(routes, task)].robot)
    visit = routes.visits[home].following
    while visit != home and longest:
        visit = routes.visits[visit].following
        longest -= 1
    if visit == home:
        visit = routes.visits[home].following
        while visit != home:
            count = _choose(data, routes, ruin, count, routes.visits[visit].node)
            visit = routes.visits[visit].following
    return count


@inlined
def _close_in_time(routes: Routes, ruin: Ruin, neighbours: IntArray, time: float) -> int:
    """Of a dozen neighbours drawn at random, the one that starts closest to this time."""
    least = np.inf
    best = neighbours[0]
    for _ in range(12):
        task = neighbours[draw(len(neighbours))]
        apart = abs(routes.nodes[task].start - time)
        if apart < least and not ruin.chosen[task] and routes.nodes[task].status == PLACED:
            least = apart
            best = task
    return best


@subroutine
def choose_tasks(
    data: ProblemData, routes: Routes, ruin: Ruin, neighbours: IntArray, wanted: int, left_out: bool
) -> int:
    """Put about `wanted` tasks in `ruin.tasks`, around one that is on no route if `left_out`. Returns how many."""
    first = _first_task(data, routes, left_out, data.objective.weights.makespan > 0 and np.random.random() < _CRITICAL)
    ruin.left_out[0] = 0
    count = _choose(data, routes, ruin, int(np.int64(0)), first)
    time = routes.nodes[first].start
    if routes.nodes[first].status != PLACED and data.latest[first] < np.inf:
        time = data.head[first] + np.random.random() * (data.latest[first] - data.head[first])
    may_empty_a_route = data.objective.fixed_costs.shape[1] > 0 and routes.nodes[first].status == PLACED
    if may_empty_a_route and np.random.random() < _WHOLE_ROUTE:
        count = _whole_route(data, routes, ruin, count, first, _LONGEST_ROUTE * wanted)
    kind = np.random.random()
    if kind < _STRINGS:
        count = _strings(data, routes, ruin, count, neighbours[first], wanted)
    for step in range(0 if kind < _STRINGS else 3 * wanted):
        if count >= wanted or not count:
            break
        if kind < _STRINGS + _PLACE:
            task = neighbours[first, min(step + draw(2), neighbours.shape[1] - 1)]
        elif kind < _STRINGS + _PLACE + _TIME:
            task = _close_in_time(routes, ruin, neighbours[first], time)
        else:
            task = _linked(data, routes, ruin.tasks[draw(count)], neighbours)
        count = _choose(data, routes, ruin, count, task)
    # A task that was dropped with another can come back only after it.
    at = 0
    while at < count:
        task = ruin.tasks[at]
        while task != NO_PARTNER and routes.nodes[task].linked:
            for link in range(data.successors.first[task], data.successors.first[task + 1]):
                if routes.nodes[data.successors.task[link]].status != PLACED:
                    count = _choose(data, routes, ruin, count, data.successors.task[link])
            task = data.loads.of[task].partner if data.loads.of[task].is_pickup else NO_PARTNER
        at += 1
    for task in ruin.tasks[:count]:
        ruin.chosen[task] = False
    return count


@inlined
def order_tasks(data: ProblemData, routes: Routes, ruin: Ruin, count: int, required_first: bool) -> None:
    """Mostly at random, but at times the largest, the most urgent, the furthest or the most valuable first."""
    rule = draw(_ORDERS)
    for position in range(count):
        task = ruin.tasks[position]
        key = np.random.random()
        if rule == _LARGEST:
            key = -(1 + key) * data.shortest[task] * team_size(data.teams, task)
        elif rule == _MOST_URGENT and data.latest[task] < np.inf:
            key = -1 / (data.unit + abs(data.latest[task] - data.head[task]))
        elif rule == _FURTHEST:
            key = -data.head[task] - key * data.unit
        elif rule == _MOST_VALUABLE and data.objective.value[task] < np.inf:
            key = -(1 + key) * data.objective.value[task] / (data.shortest[task] + data.unit)
        if required_first and data.objective.value[task] == np.inf:
            # Half the time, the missing ones go before those that were just taken out.
            key -= 1e9 * data.unit * (1 + (routes.nodes[task].status != PLACED) * (rule & 1))
        insert_sorted(ruin.tasks, ruin.keys, position, task, key)
