"""Quick lower bounds on the objective and on the value that is dropped, in ticks."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import kernel
from lightning_magnet.scheduling.data.precedence import push
from lightning_magnet.scheduling.data.problem_data import ProblemData, for_the_team, least_home_legs
from lightning_magnet.scheduling.data.travel import Travel, distance
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers.bounds.loads import Load, loads, shortest_legs
from lightning_magnet.scheduling.solvers.bounds.reach import reach_of
from lightning_magnet.scheduling.solvers.bounds.robots import Need, least_robots

_ROUNDING = 1e-13


def least_dropped(data: ProblemData, deadline: Deadline | None = None) -> float:
    """The value of the optional tasks that cannot be done, whatever else is."""
    hopeless = ~data.objective.possible | (data.head + data.shortest > data.deadline)
    if data.batteries.apply and not data.required.all():
        hopeless |= reach_of(data, deadline or Deadline()).beyond
    while True:
        marks = np.where(hopeless, 0.0, -np.inf)
        push(data.successors, data.topological, data.shortest, marks)
        if np.array_equal(hopeless := data.loads.with_both_ends(marks >= 0), marks >= 0):
            return float(data.objective.value[hopeless & ~data.required].sum())


class LowerBound(NamedTuple):
    objective: float
    robots: Need | None = None  # where robots have a cost


def lower_bound(problem: SchedulingProblem, data: ProblemData, done: BoolArray, deadline: Deadline) -> float:
    """No schedule that has at least these tasks has a lower objective. When time is up, it is a weaker one."""
    return bounds_of(problem, data, done, deadline).objective


def bounds_of(problem: SchedulingProblem, data: ProblemData, done: BoolArray, deadline: Deadline) -> LowerBound:
    """That, with the number of robots that it counts."""
    given = _least_given(data, done)
    if not done.any():
        return LowerBound(given)
    weights = data.objective.weights
    ways = _Ways(data, done, deadline)
    of_tasks = data.objective.finish_costs(data.head + data.shortest)[done].sum()
    costs = data.objective.route_costs()
    need = least_robots(data, done, ways.total, deadline) if costs.any() else None
    of_routes = 0.0 if need is None else np.sort(costs)[: need.robots].sum()
    makespan = _makespan(problem, data, done, ways, deadline) if weights.makespan else 0.0
    return LowerBound(
        float(weights.makespan * makespan + weights.travel * ways.total + of_tasks + of_routes + given), need
    )


def _least_given(data: ProblemData, done: BoolArray) -> float:
    """Each task costs its cheapest robots and a leg for each, or else its prize. The legs all lead in, or all out."""
    weights, given = data.objective.weights, data.objective.given
    if not (given.apply or given.prizes.size):
        return 0.0
    tasks, robots = data.duration.shape
    pairs = np.where(data.duration < np.inf, weights.pair_costs * given.pairs if given.pairs.size else 0.0, np.inf)
    of_team = np.sort(pairs).sum(1, where=np.arange(robots) < data.team_size[:, None])
    of_team[~data.objective.possible] = np.inf
    if_dropped = np.where(done, np.inf, weights.dropped * given.prizes if given.prizes.size else 0.0)
    cheapest = np.zeros((1, tasks + robots))
    if given.legs.size and robots and tasks:
        legs = weights.leg_costs * given.legs
        np.fill_diagonal(legs, np.inf)
        legs[tasks : tasks + robots, tasks : tasks + robots] = np.inf
        cheapest = np.array([legs.min(0), legs.min(1)])
    of_tasks = np.minimum(of_team + data.team_size * cheapest[:, :tasks], if_dropped).sum(1)
    of_homes = cheapest[:, tasks : tasks + robots].min(1) if done.any() else 0.0
    return float((of_tasks + of_homes).max()) * (1 - _ROUNDING)


def least_travel(data: ProblemData, done: BoolArray, deadline: Deadline) -> float:
    return _Ways(data, done, deadline).total


class _Ways:
    """The least travel time: into each task for one robot at a pace of 1, and of all robots together."""

    def __init__(self, data: ProblemData, done: BoolArray, deadline: Deadline) -> None:
        tasks = len(data.site)
        self.inward = np.zeros(tasks)
        self.total = 0.0
        if not data.travel.moves or deadline.passed:
            return
        inward, outward = shortest_legs(data)
        self.inward = inward[:tasks]
        size = data.team_size[done]
        way_back = inward[tasks:].min() * size.max()
        # One leg into each task, that of its first robot to set out, makes a tree with the homes.
        tree = 0.0
        if done.all() and not deadline.passed:
            tree = _spanning_tree(data.travel.by_any_chargers(), np.full(tasks, np.inf), np.arange(tasks))
            tree += float((size - 1) @ self.inward)
        arriving = max(tree, size @ self.inward[done]) + way_back
        leaving = size @ outward[:tasks][done] + outward[tasks:].min() * size.max()
        self.total = max(arriving, leaving) * data.travel.pace.min() * (1 - _ROUNDING)


@kernel
def _spanning_tree(travel: Travel, nearest: FloatArray, outside: IntArray) -> float:
    """Prim's algorithm, with all homes as one place, and the shorter direction of each leg."""
    tasks = len(outside)
    for task in range(tasks):
        for home in range(tasks, tasks + len(travel.pace)):
            nearest[task] = min(nearest[task], distance(travel, home, task))
    total = 0.0
    for count in range(tasks, 0, -1):
        best = nearest[:count].argmin()
        total += nearest[best]
        joined = outside[best]
        outside[best] = outside[count - 1]
        nearest[best] = nearest[count - 1]
        for at in range(count - 1):
            length = distance(travel, joined, outside[at])
            if not travel.straight:
                length = min(length, distance(travel, outside[at], joined))
            nearest[at] = min(nearest[at], length)
    return total


def _makespan(problem: SchedulingProblem, data: ProblemData, done: BoolArray, ways: _Ways, deadline: Deadline) -> float:
    """The longest chain of waits, or the work and the travel of a group of robots, or the work in a clique."""
    tail = data.looking_back(done)[0]
    if data.travel.moves and not deadline.passed:
        way_home = for_the_team(data.teams, least_home_legs(data.travel, data.duration.shape)[1], data.duration)
        tail = np.maximum(tail, np.where(done, way_home, 0))
        push(data.predecessors, data.topological[done[data.topological]][::-1].copy(), data.shortest, tail)
    bound = (data.head + data.shortest + tail)[done].max()
    for count, load in enumerate(loads(problem, data, done)):
        bound = max(bound, _between_heads_and_tails(data, load, tail))
        if load.robots is not None:
            way = load.demand @ ways.inward[load.tasks] * data.travel.pace[load.robots].min()
            busy = load.demand @ data.shortest[load.tasks] + (way if count else max(way, ways.total))
            bound = max(bound, _shared_out(float(busy), data.available[load.robots]))
        if deadline.passed:
            break
    return float(np.ceil(bound - 1e-6 - 1e-15 * bound) if data.scale.whole else bound)


def _between_heads_and_tails(data: ProblemData, load: Load, tail: FloatArray) -> float:
    """Tasks that start no earlier than some time need that time, their work, and their least tail."""
    work = load.demand * data.shortest[load.tasks] / load.at_once
    best = 0.0
    for ahead, following in ((data.head[load.tasks], tail[load.tasks]), (tail[load.tasks], data.head[load.tasks])):
        order = np.argsort(-ahead)
        best = max(best, (ahead[order] + np.cumsum(work[order]) + np.minimum.accumulate(following[order])).max())
    return best


def _shared_out(busy: float, available: FloatArray) -> float:
    """When robots that begin at these times can have been busy for so long between them."""
    return float(((busy + np.cumsum(np.sort(available))) / np.arange(1, len(available) + 1)).min())
