"""Forming a team for a task that is inserted, from gaps on several routes that overlap in time."""

import numpy as np

from lightning_magnet.core.compiled import inlined
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.gaps import BLINK, Prices, Scratch, Slot, cheapest_turn, combined, slot_cost
from lightning_magnet.scheduling.solvers.heap import heap_least, heap_pop
from lightning_magnet.scheduling.solvers.routes import Routes
from lightning_magnet.scheduling.teams import begin_team, count_bits, count_member, still_needed, team_size

_TEAMS_TRIED = 6
_MOST_VISITS = 2_000_000  # in the search for one team
_MOST_PARTNERS = 64  # gaps tried for each seat of a team, beyond its size


@inlined
def _form_team(shop: Shop, scratch: Scratch, task: int, waits: Slot, partners: int, prices: Prices) -> Slot:
    """Add to the gap in `scratch.team[0]` the partner that costs least, until the team is full or none fits."""
    size = team_size(shop.teams, task)
    skills = begin_team(shop.teams, task, scratch.unmet)
    slot = waits
    for seat in range(size):
        short, binding, total = still_needed(scratch.unmet, skills, size - seat)
        # Some member of any full team holds at least the mean share of what is short.
        share = total / (size - seat) if seat else total - (size - 1) * shop.teams.most_held[task]
        least = np.inf
        chosen = 0
        for at in range(partners if seat else 1):
            gap = scratch.partners[at] if seat else scratch.team[0]
            held = scratch.gaps[gap].skills
            if gap >= 0 and held & binding == binding and (share <= 0 or count_bits(held & short) >= share):
                cost = slot_cost(combined(slot, scratch.gaps, gap, 1), prices, shop.goal.soft_deadline[task])
                if cost < least:
                    least = cost
                    chosen = at
        if least == np.inf:
            break
        if seat:
            scratch.team[seat] = scratch.partners[chosen]
            scratch.partners[chosen] = -1
        slot = combined(slot, scratch.gaps, scratch.team[seat], 1)
        count_member(scratch.unmet, skills, scratch.gaps[scratch.team[seat]].skills, 1)
    return slot


@inlined
def best_team(
    shop: Shop, routes: Routes, scratch: Scratch, task: int, waits: Slot, near: int, prices: Prices
) -> tuple[float, int, Slot]:
    """Take the gaps off the heap, cheapest first. Each is tried as the dearest member of a team of the earlier ones."""
    size = team_size(shop.teams, task)
    least = np.inf
    best_turn = 0
    best = waits
    taken = tried = 0
    give_up = routes.counts[0].visits + _MOST_VISITS
    while heap_least(routes.heap) < least and routes.counts[0].visits < give_up and (size == 1 or tried < _TEAMS_TRIED):
        gap = heap_pop(routes.heap)
        if least == np.inf and routes.heap.size[0] > 8 * size and np.random.random() < BLINK:
            continue
        partners = 0
        for at in range(taken if size > 1 else 0):
            other = scratch.gaps[scratch.taken[at]]
            scratch.partners[partners] = scratch.taken[at]
            partners += (other.low < scratch.gaps[gap].high) & (other.high > scratch.gaps[gap].low)
        scratch.taken[taken] = gap
        taken += 1
        routes.counts[0].visits += 2 + (size > 1) * taken // 8
        if partners < size - 1:
            continue
        scratch.team[0] = gap
        partners = min(partners, size + _MOST_PARTNERS) if not shop.teams.most_held[task] else partners
        slot = _form_team(shop, scratch, task, waits, partners, prices)
        routes.counts[0].visits += size * partners // 4
        if slot.robots < size:
            continue
        cost, turn = cheapest_turn(slot, scratch, near, prices, shop.goal.soft_deadline[task])
        tried += cost < np.inf
        if cost < least:
            least = cost
            best_turn = turn
            best = combined(slot, scratch.turns, turn, 0)
            for seat in range(size):
                scratch.best_team[seat] = scratch.gaps[scratch.team[seat]].seat
    routes.heap.size[0] = 0
    return least, best_turn, best
