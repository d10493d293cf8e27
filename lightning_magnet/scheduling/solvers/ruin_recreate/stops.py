"""A route's stops at chargers: adding and removing one, how long each lasts, and its turn at a slot.

A stop is a node of the graph. A slot has a route of its own, so that a stop is like a task of its robot and its slot.
"""

import numpy as np

from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.scheduling.data.partial_schedule import travel_time
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.charge_segments import (
    after_stop,
    after_visit,
    fits,
    prefix_at,
    suffix_at,
    sum_charges,
    window_at,
)
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import (
    DROPPED,
    Routes,
    finish_of,
    home_visit,
    is_stop,
    join_slot,
    leave_route,
    link,
    note_node,
    start_is_stale,
    tail_is_stale,
    update_times,
    visits_on_routes,
)


@subroutine
def remove_stop(data: ProblemData, routes: Routes, visit: int) -> None:
    stop = routes.visits[visit].node
    note_node(routes, stop)
    leave_route(data, routes, visit)
    if routes.nodes[stop].end_visit > visit + 1:
        previous, following = routes.visits[visit + 1].previous, routes.visits[visit + 1].following
        link(routes, previous, following)
        tail_is_stale(routes, routes.visits[previous].node)
        start_is_stale(routes, routes.visits[following].node)
    routes.nodes[stop].status = DROPPED


@subroutine
def remove_needless_stops(data: ProblemData, routes: Routes, robot: int) -> bool:
    """Those without which the route still fits. Its segments must be up to date. Returns whether there were any."""
    home = home_visit(data, robot)
    prefix = prefix_at(routes, home)
    removed = False
    visit = routes.visits[home].following
    while visit != home:
        here = routes.visits[visit]
        following = here.following
        if not is_stop(routes, here.node):
            prefix = after_visit(data, routes, robot, prefix, here.leg, window_at(routes, visit))
        else:
            direct = travel_time(data, robot, routes.visits[here.previous].place, routes.visits[following].place)
            is_detour = direct <= here.leg + routes.visits[following].leg + routes.instant
            is_alone = here.previous == following
            if is_alone or (is_detour and fits(data, routes, robot, prefix, direct, suffix_at(routes, following))):
                remove_stop(data, routes, visit)
                removed = True
            else:
                prefix = after_stop(data, routes, robot, prefix, here.leg, window_at(routes, visit))
        visit = following
    return removed


@inlined
def _set_length(routes: Routes, stop: int, length: float) -> None:
    if max(length, routes.instant) != routes.nodes[stop].length:
        note_node(routes, stop)
        routes.nodes[stop].length = max(length, routes.instant)
        tail_is_stale(routes, stop)
        for visit in visits_on_routes(routes, stop):
            start_is_stale(routes, routes.visits[routes.visits[visit].following].node)


@subroutine
def set_lengths(data: ProblemData, routes: Routes, robot: int) -> None:
    """Charge what is needed to reach the next stop, and as much more as a wait before then gives for free.

    No stop takes more than the rest of the route uses. The segments must be up to date, and fit.
    """
    battery = data.batteries.of[robot]
    home = home_visit(data, robot)
    last = home
    charge = battery.charge  # on arrival at the last stop
    visit = routes.visits[home].following
    while True:
        if visit == home or is_stop(routes, routes.visits[visit].node):
            rest = routes.states[robot].used - routes.charges[last].used
            between = rest if visit == home else routes.charges[visit].used - routes.charges[last].used
            if last != home:
                wanted = min(between + routes.charges[visit].charge, rest, battery.capacity)
                _set_length(routes, routes.visits[last].node, (wanted - charge) / battery.rate)
                charge = max(charge, wanted)
            charge -= between
            last = visit
        if visit == home:
            break
        visit = routes.visits[visit].following
    update_times(data, routes)


@subroutine
def has_charge(data: ProblemData, routes: Routes, robot: int) -> bool:
    """Whether the stops, as long as they are, get the robot through its route."""
    battery = data.batteries.of[robot]
    home = home_visit(data, robot)
    charge = battery.charge
    visit = home
    while True:
        visit = routes.visits[visit].following
        node = routes.visits[visit].node
        charge -= battery.travel_use * routes.visits[visit].leg
        if node < routes.tasks:
            charge -= battery.work_use * routes.nodes[node].length
        if charge < -battery.rounding or visit == home:
            return charge >= -battery.rounding
        if is_stop(routes, node):
            charge = min(battery.capacity, charge + battery.rate * routes.nodes[node].length)


@subroutine
def first_gap(
    data: ProblemData, routes: Routes, robot: int, charger: int, arrival: float, length: float, pushes: bool
) -> tuple[float, int]:
    """The first start at which a slot is free for so long, and that slot. The robot's own stops do not count.

    If it `pushes`, it is enough that the stops that then have to wait keep their deadlines.
    """
    best = np.inf, -1
    for slot in range(data.batteries.first_slot[charger], data.batteries.first_slot[charger + 1]):
        home = routes.first_slot_visit + slot
        start = arrival
        visit = routes.visits[home].following
        while visit != home and start < best[0]:
            stop = routes.visits[visit].node
            other = routes.nodes[stop]
            if routes.visits[visit - 1].robot != robot:
                if start <= other.start and start + length <= (other.latest if pushes else other.start):
                    break
                start = max(start, finish_of(routes, stop))
            visit = routes.visits[visit].following
            routes.counts[0].work_units += 1
        if start < best[0]:
            best = start, slot
    return best


@subroutine
def book_slots(data: ProblemData, routes: Routes, robot: int, pushes: bool) -> None:
    """Give a turn to each of the robot's stops at a charger with slots that has none yet."""
    home = home_visit(data, robot)
    visit = routes.visits[home].following
    while visit != home:
        stop = routes.visits[visit].node
        charger = routes.visits[visit].place - data.batteries.first_charger
        is_new = is_stop(routes, stop) and routes.nodes[stop].end_visit == visit + 1
        if is_new and data.batteries.first_slot[charger] < data.batteries.first_slot[charger + 1]:
            node = routes.nodes[stop]
            start, slot = first_gap(data, routes, robot, charger, node.start, node.length, pushes)
            # The stop is first held until then, since a turn that agrees with the starts makes no cycle.
            routes.release[stop] = start
            start_is_stale(routes, stop)
            update_times(data, routes)
            routes.release[stop] = 0.0
            first = routes.first_slot_visit + slot
            previous = routes.visits[first].previous
            while previous != first and routes.nodes[routes.visits[previous].node].start >= node.start:
                previous = routes.visits[previous].previous
            join_slot(routes, stop, int(np.int64(previous)))
            update_times(data, routes)
        visit = routes.visits[visit].following


@inlined
def tidy_stops(data: ProblemData, routes: Routes, robot: int) -> None:
    """Remove needless stops until none is left, and leave the times and the segments up to date."""
    sum_charges(data, routes, robot)
    while routes.states[robot].stops and remove_needless_stops(data, routes, robot):
        update_times(data, routes)
        sum_charges(data, routes, robot)
