"""The load along a route, kept for each prefix, so that a position is judged without a walk.

A route's segments are worked out again when they are next needed after a change.
"""

from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import Routes, home_visit


@subroutine
def _sum_loads(data: ProblemData, routes: Routes, robot: int) -> None:
    """Loads are first counted as if the robot left home empty, and the deliveries are added when they are read."""
    home = home_visit(data, robot)
    delivered = change = peak = 0.0
    shipments = steps = 0
    visit = routes.visits[home].following
    while visit != home:
        if routes.visits[visit].carries:
            handling = data.loads.of[routes.visits[visit].node]
            delivered += handling.delivered
            change += handling.change - handling.delivered
            peak = max(peak, change)
            shipments += int(handling.is_pickup) - int(handling.is_dropoff)
        segment = routes.loads[visit]
        segment.change = change
        segment.peak = peak
        segment.shipments = shipments
        visit = routes.visits[visit].following
        steps += 1
    routes.states[robot].room = data.loads.payload[robot] - delivered
    routes.states[robot].has_loads = True
    routes.counts[0].work_units += steps // 4


@inlined
def room_from_home(data: ProblemData, routes: Routes, robot: int) -> float:
    """How much more the robot could leave home with. This brings its segments up to date."""
    if not routes.states[robot].has_loads:
        _sum_loads(data, routes, robot)
    return routes.states[robot].room


@inlined
def has_room(data: ProblemData, routes: Routes, robot: int, visit: int, load: float) -> bool:
    """Whether the robot could carry so much more from home until after this visit."""
    return load <= room_from_home(data, routes, robot) - routes.loads[visit].peak


@inlined
def can_exchange_ends(data: ProblemData, routes: Routes, visit: int, other: int) -> bool:
    """Whether two robots of one payload could exchange what follows these visits."""
    room = room_from_home(data, routes, routes.visits[visit].robot)
    other_room = room_from_home(data, routes, routes.visits[other].robot)
    first, second = routes.loads[visit], routes.loads[other]
    if first.shipments or second.shipments:
        return False
    if room == other_room == data.loads.payload[routes.visits[visit].robot]:
        return True
    # With no shipment on board, the load at a cut is that of the deliveries that follow it.
    more = (second.change - other_room) - (first.change - room)
    return more <= room - first.peak and -more <= other_room - second.peak
