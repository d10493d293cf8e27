"""2-opt*: two like robots exchange what is left of their routes, which insertions would move a task at a time."""

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.scheduling.data.objective import leg_cost, route_cost
from lightning_magnet.scheduling.data.partial_schedule import NOBODY, travel_time
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.load_segments import can_exchange_ends
from lightning_magnet.scheduling.solvers.ruin_recreate.positions import InsertionWeights, keys_around
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import (
    Indices,
    Routes,
    finish_of,
    home_visit,
    is_home,
    join,
    start_is_stale,
    tail_is_stale,
)


def robot_kinds(data: ProblemData) -> IntArray:
    """(robots,) the same number for robots that can take each other's place in every team."""
    kinds: dict[tuple[bytes, ...], int] = {}
    columns = data.duration.T, data.teams.holds.T, data.loads.payload, data.batteries.of["charges"]
    traits = (tuple(each.tobytes() for each in robot) for robot in zip(*map(np.ascontiguousarray, columns)))
    return np.array([kinds.setdefault(robot, len(kinds)) for robot in traits])


@inlined
def _cost(data: ProblemData, routes: Routes, visit: int, other: int, insertion_weights: InsertionWeights) -> float:
    """Of going on from one visit to what follows the other."""
    robot = routes.visits[visit].robot
    following = routes.visits[routes.visits[other].following]
    goes_home = is_home(routes, following.node)
    target = routes.tasks + robot if goes_home else following.node
    leg = travel_time(data, robot, routes.visits[visit].place, target if goes_home else following.place)
    arrive = finish_of(routes, routes.visits[visit].node) + leg
    if arrive > routes.nodes[target].latest + insertion_weights.tolerance:
        return np.inf
    overrun = max(0.0, arrive + routes.nodes[target].tail - insertion_weights.target)
    cost = insertion_weights.detour * (leg - following.leg) + insertion_weights.overrun * overrun
    if data.objective.given.apply:
        new = leg_cost(data.objective, routes.visits[visit].place, target if goes_home else following.place)
        old = leg_cost(data.objective, routes.visits[other].place, following.place)
        cost += data.objective.weights.leg_costs * (new - old)
    if insertion_weights.opening > 0 and is_home(routes, routes.visits[visit].node):
        opened = int(not goes_home) - int(routes.visits[visit].following != visit)
        cost += insertion_weights.opening * opened * route_cost(data.objective, robot)
    return cost


@inlined
def _append(data: ProblemData, routes: Routes, end: int, first: int) -> None:
    """Make a route go on from the visit `end` with the visits from `first` up to a home, and then to its own home."""
    home = home_visit(data, routes.visits[end].robot)
    visit = first
    while True:
        last = is_home(routes, routes.visits[visit].node)
        following = int(routes.visits[visit].following)
        join(data, routes, end, home if last else visit)
        tail_is_stale(routes, routes.visits[end].node)
        if last:
            return
        start_is_stale(routes, routes.visits[visit].node)
        end = visit
        visit = following


@subroutine
def two_opt_star(
    data: ProblemData, routes: Routes, kinds: IntArray, visit: int, others: Indices, insertion_weights: InsertionWeights
) -> None:
    """Cut one route after this visit and another after the best of the others, and exchange what follows."""
    robot = routes.visits[visit].robot
    low, high = keys_around(routes, visit, insertion_weights.blend)
    least = np.inf
    best = visit
    for other in others:
        partner = routes.visits[other].robot
        if partner <= NOBODY or partner == robot or kinds[partner] != kinds[robot]:
            continue
        other_low, other_high = keys_around(routes, other, insertion_weights.blend)
        # Routes that meet at the cut, or both end there, would only change names.
        if max(low, other_low) < min(high, other_high) and low != other_low and high != other_high:
            cost = _cost(data, routes, visit, other, insertion_weights) + _cost(
                data, routes, other, visit, insertion_weights
            )
            if cost < least and data.loads.apply and not can_exchange_ends(data, routes, visit, other):
                continue
            if cost < least and np.random.random() < 0.8:
                least = cost
                best = other
    routes.counts[0].work_units += len(others)
    rests = int(routes.visits[best].following), int(routes.visits[visit].following)
    for side in range(2 * (best != visit)):
        _append(data, routes, best if side else visit, rests[side])
