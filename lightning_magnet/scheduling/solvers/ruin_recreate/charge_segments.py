"""The charge along a route, kept for each prefix and suffix, so that a position is judged without a walk.

How long each stop lasts is left open. A robot charges at one rate everywhere, so all that a prefix allows is a straight
line of time against charge, and so is all that a suffix needs. These are the labels of Desaulniers, Errico, Irnich and
Schneider, "Exact algorithms for electric vehicle-routing problems with time windows".
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import (
    Routes,
    after_waits,
    backward_of_waits,
    finish_of,
    home_visit,
    is_stop,
    list_conflicts,
    visits_on_routes,
)

_MARGIN = 4  # instants that are kept before a deadline, so that charging for longer never rounds past it


class Prefix(NamedTuple):
    """The robot can go on at this time with this charge. By charging for longer, it can go later with up to `most`."""

    time: float  # infinite if it cannot get here
    charge: float
    most: float


class Suffix(NamedTuple):
    """The robot may arrive by `latest` with `enough`. If it comes earlier, it can make up for as little as `least`."""

    latest: float
    enough: float
    least: float


class Window(NamedTuple):
    """When a visit can take place, whatever its own route does."""

    earliest: float
    latest: float  # of a task's start, and of a stop's finish
    work: float  # 0 at a stop


@inlined
def after_visit(data: ProblemData, routes: Routes, robot: int, prefix: Prefix, leg: float, window: Window) -> Prefix:
    """Merge the leg, and the visit at its end."""
    battery = data.batteries.of[robot]
    used = battery.travel_use * leg + battery.work_use * window.work
    time = prefix.time + leg
    charge = prefix.charge - used
    most = prefix.most - used
    if charge < 0:
        time -= charge / battery.rate
        charge = 0.0
    if time < window.earliest:
        # The wait could as well be spent at the last stop.
        charge = max(charge, min(most, charge + (window.earliest - time) * battery.rate))
        time = window.earliest
    if most < -battery.rounding / 2 or time > window.latest + routes.tolerance:
        return Prefix(np.inf, 0.0, -1.0)
    spare = max(0.0, window.latest - _MARGIN * routes.instant - time)
    return Prefix(time + window.work, charge, min(most, charge + spare * battery.rate))


@inlined
def after_stop(data: ProblemData, routes: Routes, robot: int, prefix: Prefix, leg: float, window: Window) -> Prefix:
    arrived = after_visit(data, routes, robot, prefix, leg, window)
    if arrived.time == np.inf:
        return arrived
    battery = data.batteries.of[robot]
    spare = max(0.0, window.latest - _MARGIN * routes.instant - arrived.time)
    return Prefix(arrived.time, arrived.charge, min(battery.capacity, arrived.charge + spare * battery.rate))


@inlined
def _before_visit(
    data: ProblemData, routes: Routes, robot: int, suffix: Suffix, leg: float, window: Window, charges: bool
) -> Suffix:
    """Merge a visit, and the leg from it."""
    battery = data.batteries.of[robot]
    used = battery.travel_use * leg + battery.work_use * window.work
    latest = suffix.latest - leg - window.work
    enough = suffix.enough + used
    least = suffix.least + used
    if least > battery.capacity + battery.rounding / 2 or latest + routes.tolerance < window.earliest:
        return Suffix(-np.inf, 0.0, np.inf)
    if enough > battery.capacity:
        latest -= (enough - battery.capacity) / battery.rate
        enough = battery.capacity
    if latest > window.latest:
        enough = max(least, enough - (latest - window.latest) * battery.rate)
        latest = window.latest
    least = max(0.0 if charges else least, enough - (latest + routes.tolerance - window.earliest) * battery.rate)
    return Suffix(latest, enough, least)


@inlined
def fits(data: ProblemData, routes: Routes, robot: int, prefix: Prefix, leg: float, suffix: Suffix) -> bool:
    """Whether some lengths of the stops get the robot through the prefix, the leg and the suffix."""
    battery = data.batteries.of[robot]
    used = battery.travel_use * leg
    if prefix.most - used < suffix.least - battery.rounding / 2:
        return False
    charging = max(0.0, suffix.enough + used - prefix.charge - battery.rounding / 2) / battery.rate
    return prefix.time + leg + charging <= suffix.latest + routes.tolerance and prefix.time < np.inf


@inlined
def prefix_at(routes: Routes, visit: int) -> Prefix:
    """Up to the end of the visit."""
    segment = routes.charges[visit]
    return Prefix(segment.time, segment.charge, segment.most)


@inlined
def suffix_at(routes: Routes, visit: int) -> Suffix:
    """From the arrival at the visit."""
    segment = routes.charges[visit]
    return Suffix(segment.latest, segment.enough, segment.least)


@inlined
def window_at(routes: Routes, visit: int) -> Window:
    segment = routes.charges[visit]
    return Window(segment.window_start, segment.window_end, segment.work)


@subroutine
def _window_of(data: ProblemData, routes: Routes, visit: int) -> Window:
    """What the node's waits, its conflicts, and the other routes through it leave open, as they now are."""
    own = routes.visits[visit].node
    node = routes.nodes[own]
    earliest = after_waits(data, routes, own)
    latest = backward_of_waits(data, routes, own).latest
    for other in visits_on_routes(routes, own):
        if other != visit:
            following = routes.visits[routes.visits[other].following]
            previous = routes.visits[routes.visits[other].previous].node
            earliest = max(earliest, finish_of(routes, previous) + routes.visits[other].leg)
            latest = min(latest, routes.nodes[following.node].latest - following.leg)
    for other in routes.conflicts[: list_conflicts(data, routes, own, routes.conflicts)]:
        if routes.nodes[other].start < node.start:
            earliest = max(earliest, finish_of(routes, other))
        else:
            latest = min(latest, routes.nodes[other].latest)
    work = 0.0 if is_stop(routes, own) else node.length
    return Window(earliest, latest - work, work)


@subroutine
def sum_charges(data: ProblemData, routes: Routes, robot: int) -> None:
    """A home's prefix is the route's start, and its suffix the route's end."""
    battery = data.batteries.of[robot]
    home = home_visit(data, robot)
    prefix = Prefix(data.available[robot], battery.charge, battery.charge)
    used = 0.0
    stops = 0
    visit = home
    while True:
        segment = routes.charges[visit]
        segment.time, segment.charge, segment.most = prefix
        segment.used = used
        visit = routes.visits[visit].following
        leg = routes.visits[visit].leg
        if visit == home:
            break
        window = _window_of(data, routes, visit)
        segment = routes.charges[visit]
        segment.window_start, segment.window_end, segment.work = window
        used += battery.travel_use * leg + battery.work_use * window.work
        if is_stop(routes, routes.visits[visit].node):
            prefix = after_stop(data, routes, robot, prefix, leg, window)
            stops += 1
        else:
            prefix = after_visit(data, routes, robot, prefix, leg, window)
        routes.counts[0].work_units += 3
    suffix = Suffix(data.shift_end[robot], 0.0, 0.0)
    state = routes.states[robot]
    state.used = used + battery.travel_use * leg
    state.stops = stops
    state.has_charges = True
    state.fits = fits(data, routes, robot, prefix, leg, suffix) or routes.visits[home].following == home
    while True:
        segment = routes.charges[visit]
        segment.latest, segment.enough, segment.least = suffix
        leg = routes.visits[visit].leg
        visit = routes.visits[visit].previous
        if visit == home:
            break
        charges = is_stop(routes, routes.visits[visit].node)
        suffix = _before_visit(data, routes, robot, suffix, leg, window_at(routes, visit), charges)


@inlined
def update_charges(data: ProblemData, routes: Routes, robot: int) -> None:
    if not routes.states[robot].has_charges:
        sum_charges(data, routes, robot)
