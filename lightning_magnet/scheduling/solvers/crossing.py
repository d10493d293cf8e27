"""Two like robots exchange what is left of their routes. Insertions alone would have to move it a task at a time."""

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.compiled import inlined, subroutine
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.gaps import Prices, key_of
from lightning_magnet.scheduling.solvers.routes import (
    Indices,
    Routes,
    finish_of,
    home_seat,
    join,
    start_is_stale,
    tail_is_stale,
)
from lightning_magnet.scheduling.state import NOBODY, travel_time


def robot_kinds(shop: Shop) -> IntArray:
    """(robots,) the same number for robots that can take each other's seat in every team."""
    kinds: dict[tuple[bytes, bytes], int] = {}
    columns = zip(np.ascontiguousarray(shop.duration.T), np.ascontiguousarray(shop.teams.holds.T))
    return np.array([kinds.setdefault((times.tobytes(), held.tobytes()), len(kinds)) for times, held in columns])


@inlined
def _keys(routes: Routes, seat: int, blend: float) -> tuple[float, float]:
    """Of the tasks on either side of the gap behind a seat."""
    before = routes.seats[seat].node
    behind = routes.seats[routes.seats[seat].behind].node
    low = key_of(routes, before, blend) if before < routes.tasks else -np.inf
    return low, key_of(routes, behind, blend) if behind < routes.tasks else np.inf


@inlined
def _cost(shop: Shop, routes: Routes, seat: int, other: int, prices: Prices) -> float:
    """Of going on from one seat to what follows the other."""
    robot = routes.seats[seat].robot
    behind = routes.seats[routes.seats[other].behind]
    target = behind.node if behind.node < routes.tasks else routes.tasks + robot
    leg = travel_time(shop, robot, routes.seats[seat].node, target)
    arrive = finish_of(routes, routes.seats[seat].node) + leg
    if arrive > routes.nodes[target].latest + prices.tolerance:
        return np.inf
    overrun = max(0.0, arrive + routes.nodes[target].tail - prices.target)
    return prices.detour * (leg - behind.leg) + prices.overrun * overrun


@inlined
def _append(shop: Shop, routes: Routes, end: int, first: int) -> None:
    """Make a route go on from the seat `end` with the seats from `first` up to a home, and then to its own home."""
    home = home_seat(shop, routes.seats[end].robot)
    seat = first
    while True:
        last = routes.seats[seat].node >= routes.tasks
        following = int(routes.seats[seat].behind)
        join(shop, routes, end, home if last else seat)
        tail_is_stale(routes, routes.seats[end].node)
        if last:
            return
        start_is_stale(routes, routes.seats[seat].node)
        end = seat
        seat = following


@subroutine
def cross_routes(shop: Shop, routes: Routes, kinds: IntArray, seat: int, others: Indices, prices: Prices) -> None:
    """Cut one route behind this seat and another behind the best of the others, and exchange what follows."""
    robot = routes.seats[seat].robot
    low, high = _keys(routes, seat, prices.blend)
    least = np.inf
    best = seat
    for other in others:
        partner = routes.seats[other].robot
        if partner <= NOBODY or partner == robot or kinds[partner] != kinds[robot]:
            continue
        other_low, other_high = _keys(routes, other, prices.blend)
        # Routes that meet at the cut, or both end there, would only change names.
        if max(low, other_low) < min(high, other_high) and low != other_low and high != other_high:
            cost = _cost(shop, routes, seat, other, prices) + _cost(shop, routes, other, seat, prices)
            if cost < least and np.random.random() < 0.8:
                least = cost
                best = other
    routes.counts[0].visits += len(others)
    rests = int(routes.seats[best].behind), int(routes.seats[seat].behind)
    for side in range(2 * (best != seat)):
        _append(shop, routes, best if side else seat, rests[side])
