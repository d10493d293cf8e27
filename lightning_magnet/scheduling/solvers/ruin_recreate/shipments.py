"""Where a shipment costs least: a position for its pickup, with the best for its drop-off further along that route."""

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.scheduling.data.objective import finish_cost, given_cost
from lightning_magnet.scheduling.data.partial_schedule import travel_time, travel_time_to
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.charging import more_charging
from lightning_magnet.scheduling.solvers.ruin_recreate.load_segments import room_from_home
from lightning_magnet.scheduling.solvers.ruin_recreate.penalties import Penalties, position_penalty
from lightning_magnet.scheduling.solvers.ruin_recreate.positions import (
    Insertion,
    InsertionWeights,
    Scratch,
    between_waits,
    cost_to_followers,
    insertion_cost,
    keys_around,
    opening_cost,
    own_cost,
)
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import (
    BackwardSegment,
    Routes,
    finish_of,
    home_visit,
    through,
)

NOWHERE = -1
_LONGEST_RIDE = 100  # visits between the two ends, so that a long route is not scanned in quadratic time


@inlined
def _keeps_order(routes: Routes, visit: int, waits: Insertion, blend: float) -> bool:
    low, high = keys_around(routes, visit, blend)
    return max(low, waits.low) < min(high, waits.high)


@subroutine
def best_pickup(
    data: ProblemData,
    routes: Routes,
    scratch: Scratch,
    penalties: Penalties,
    pickup: int,
    robots: IntArray,
    weights: InsertionWeights,
) -> int:
    """The visit after which the pickup goes, on one of these robots' routes, or `NOWHERE`.

    The delay and the load are carried forward from each position, until they break something. That is exact for robots
    that work alone. Teams, conflicts and new stops at chargers are left to the insertion of each end.
    """
    dropoff = data.loads.of[pickup].partner
    first_waits = between_waits(data, routes, pickup, weights.blend)
    last_waits = between_waits(data, routes, dropoff, weights.blend)
    linked = routes.nodes[pickup].linked
    own = own_cost(data, dropoff)
    has_ramps = data.objective.ramps.shape[1] > 0
    riding = data.loads.of[pickup].change + data.loads.of[dropoff].delivered
    delivered = data.loads.of[pickup].delivered + data.loads.of[dropoff].delivered
    last_finish = last_waits.backward.latest + weights.tolerance
    first_finish = min(first_waits.backward.latest, data.latest[pickup]) + weights.tolerance + routes.instant
    least = np.inf
    best = NOWHERE
    steps = 0
    for robot in robots:
        loading = max(data.duration[pickup, robot], routes.instant)
        unloading = max(data.duration[dropoff, robot], routes.instant)
        if loading + unloading == np.inf or scratch.excluded[robot]:
            continue
        home = home_visit(data, robot)
        room = room_from_home(data, routes, robot)
        fixed = opening_cost(data, routes, home, weights) + weights.work * loading
        position = home
        while True:
            here = routes.visits[position]
            free = finish_of(routes, here.node)
            if free + loading > first_finish or delivered > room - routes.loads[position].peak:
                break
            if fixed + own.last_rate * max(0.0, free - own.last_due) >= least:
                break
            steps += 1
            inward = travel_time_to(data, robot, pickup, here.place)
            time = max(first_waits.start, free + inward) + loading
            onward = travel_time(data, robot, pickup, routes.visits[here.following].place)
            detour = inward + onward - routes.visits[here.following].leg
            is_open = time <= first_finish and fixed + weights.detour * detour < least
            if is_open and (not linked or _keeps_order(routes, position, first_waits, weights.blend)):
                so_far = fixed + finish_cost(data.objective, pickup, time)
                if data.objective.given.apply:
                    so_far += given_cost(data.objective, pickup, robot, here.place, routes.visits[here.following].place)
                if penalties.apply:
                    busy = detour + loading
                    so_far += weights.penalty * position_penalty(
                        data, routes, penalties, pickup, int(np.int64(position)), time - loading, busy
                    )
                place = pickup
                visit = position
                for _ in range(_LONGEST_RIDE):
                    if riding > room - routes.loads[visit].change or time + unloading > last_finish:
                        break
                    if so_far + weights.detour * detour >= least:
                        break
                    steps += 1
                    following = routes.visits[routes.visits[visit].following]
                    node = routes.nodes[following.node]
                    to_end = travel_time_to(data, robot, dropoff, place)
                    outward = travel_time(data, robot, dropoff, following.place)
                    whole = detour + to_end + outward - onward
                    start = max(last_waits.start, time + to_end)
                    in_time = start + unloading + outward <= node.latest + weights.tolerance
                    if in_time and so_far + weights.detour * whole < least:
                        backward = through(last_waits.backward, routes, following.node, outward)
                        if data.batteries.of[robot].limits:
                            charging = more_charging(data, routes, robot, whole, loading + unloading)
                            latest = backward.latest if charging < np.inf else -np.inf
                            backward = BackwardSegment(backward.needed + charging, latest, backward.soft_latest)
                        is_last = routes.visits[visit].following == home
                        due = finish_of(routes, routes.visits[visit].node) + following.leg if is_last else node.start
                        further = so_far + given_cost(data.objective, dropoff, robot, place, following.place)
                        ends = Insertion(0.0, 1.0, start, unloading, backward, whole, due - outward, 1, further)
                        cost = insertion_cost(ends, weights, own)
                        if cost < least and weights.followers > 0:
                            delay = start + unloading - ends.room
                            most = (least - cost) / weights.followers
                            cost += weights.followers * cost_to_followers(data, routes, visit, delay, most)
                        is_best = cost < least and (
                            not linked or _keeps_order(routes, visit, last_waits, weights.blend)
                        )
                        if is_best and (least == np.inf or np.random.random() >= weights.blink):
                            least = cost
                            best = position
                    visit = routes.visits[visit].following
                    if visit == home or time + onward > node.latest + weights.tolerance:
                        break
                    time = max(time + onward, node.start) + node.length
                    if has_ramps and following.node < routes.tasks:
                        so_far += finish_cost(data.objective, following.node, time)
                        so_far -= finish_cost(data.objective, following.node, node.start + node.length)
                    place = following.place
                    onward = routes.visits[following.following].leg
            position = here.following
            if position == home:
                break
    routes.counts[0].work_units += 10 + len(robots) + steps
    return best


@subroutine
def list_dropoff_positions(data: ProblemData, routes: Routes, scratch: Scratch, pickup: int) -> int:
    """Put in `scratch.carrying` the visits from the placed pickup on, for as long as its load has room.

    Returns how many they are.
    """
    visit = routes.nodes[pickup].first_visit
    robot = routes.visits[visit].robot
    home = home_visit(data, robot)
    # The segments have the pickup's load on board to the end of the route, but not yet the drop-off's own delivery.
    room = room_from_home(data, routes, robot) - data.loads.of[data.loads.of[pickup].partner].delivered
    count = 0
    while visit != home and routes.loads[visit].change <= room and count < _LONGEST_RIDE:
        scratch.carrying[count] = visit
        count += 1
        visit = routes.visits[visit].following
    return count
