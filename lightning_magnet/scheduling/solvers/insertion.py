"""Putting a task into the routes where it costs least: in a gap on each route of its team."""

import numpy as np

from lightning_magnet.core.compiled import inlined
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.charges import Charges, gap_charge
from lightning_magnet.scheduling.solvers.gaps import (
    BLINK,
    Prices,
    Scratch,
    between_waits,
    charged,
    in_gap,
    list_turns,
    slot_cost,
    store,
)
from lightning_magnet.scheduling.solvers.heap import heap_push
from lightning_magnet.scheduling.solvers.partners import best_team
from lightning_magnet.scheduling.solvers.routes import (
    PLACED,
    Indices,
    Routes,
    finish_of,
    join,
    mark_waits,
    note_node,
    set_tail,
    start_is_stale,
    tail_is_stale,
    update_times,
)
from lightning_magnet.scheduling.state import NOBODY
from lightning_magnet.scheduling.teams import skills_held, team_size


@inlined
def insert(
    shop: Shop, routes: Routes, scratch: Scratch, charges: Charges, task: int, seats: Indices, prices: Prices
) -> bool:
    """Put the task in the cheapest gaps behind some of these seats. Returns whether it fits anywhere."""
    waits = between_waits(shop, routes, task, prices.blend)
    near = list_turns(shop, routes, scratch, task, prices.blend)
    alone = near == 0 and team_size(shop.teams, task) == 1
    least = np.inf
    best = waits
    turn = gaps = 0
    last_start = waits.ahead.latest - shop.shortest[task] + routes.instant + prices.tolerance
    # A task that others wait for may be worth doing for their sake.
    must_pay = charges.trades_value and shop.waiting.first[task] == shop.waiting.first[task + 1]
    for seat in seats:
        robot = routes.seats[seat].robot
        if robot == NOBODY or shop.duration[task, robot] == np.inf:
            continue
        if finish_of(routes, routes.seats[seat].node) > last_start:
            continue
        slot = in_gap(shop, routes, task, seat, waits, prices.blend)
        if prices.detour * slot.detour >= least:
            continue
        cost = slot_cost(slot, prices, shop.goal.soft_deadline[task])
        if cost >= least:
            continue
        if charges.apply:
            slot = charged(slot, gap_charge(shop, routes, charges, task, seat, slot.start, slot.detour + slot.length))
            cost += prices.charge * slot.charge
            if cost >= least or (must_pay and slot.charge >= prices.most_charge * shop.goal.value[task]):
                continue
        if not alone:
            store(scratch.gaps, gaps, slot)
            scratch.gaps[gaps].seat = seat
            scratch.gaps[gaps].skills = skills_held(shop.teams, task, robot)
            heap_push(routes.heap, gaps, cost)
            gaps += 1
        elif least == np.inf or np.random.random() >= BLINK:
            least = cost
            best = slot
            scratch.best_team[0] = seat
    routes.counts[0].visits += 10 + len(seats) + gaps
    if not alone:
        least, turn, best = best_team(shop, routes, scratch, task, waits, near, prices)
    if least == np.inf:
        return False

    note_node(routes, task)
    node = routes.nodes[task]
    node.status = PLACED
    node.start = best.start
    node.length = best.length
    set_tail(shop, routes, task, best.ahead)
    for member in range(best.robots):
        seat = shop.teams.first_seat[task] + member
        before = scratch.best_team[member]
        behind = routes.seats[before].behind
        join(shop, routes, before, seat)
        join(shop, routes, seat, behind)
        tail_is_stale(routes, routes.seats[before].node)
        start_is_stale(routes, routes.seats[behind].node)
    mark_waits(shop, routes, task)
    for at in range(near):
        if at < turn:
            tail_is_stale(routes, scratch.near[at])
        else:
            start_is_stale(routes, scratch.near[at])
    update_times(shop, routes, scratch.near)
    return True
