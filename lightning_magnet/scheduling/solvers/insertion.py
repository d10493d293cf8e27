"""Where a task is best put into the routes: a gap on each route of a team, and a turn among the tasks near it.

A random blend of starts and tails gives every task a key that rises along each arc. If all that the task is put
behind have lower keys than all that it is put before, the graph gets no cycle.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.compiled import inlined
from lightning_magnet.scheduling.arguments import MOST_NEEDS
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.charges import Charges, gap_charge
from lightning_magnet.scheduling.solvers.routes import (
    DROPPED,
    PLACED,
    Ahead,
    Indices,
    Records,
    Routes,
    after_waits,
    ahead_of_waits,
    finish_of,
    heap_least,
    heap_pop,
    heap_push,
    join,
    list_near,
    mark_waits,
    note_node,
    set_tail,
    start_is_stale,
    tail_is_stale,
    through,
    update_times,
)
from lightning_magnet.scheduling.state import NOBODY, travel_time
from lightning_magnet.scheduling.teams import begin_team, count_bits, count_member, skills_held, still_needed, team_size

_BLINK = 0.005  # the share of good gaps that are passed over
_TEAMS_TRIED = 6
_MOST_VISITS = 2_000_000  # in the search for one team
_MOST_PARTNERS = 64  # gaps tried for each seat of a team, beyond its size


class Slot(NamedTuple):
    """What one or more gaps, taken together, would mean for the task."""

    low: float  # the highest key before it
    high: float  # the lowest key behind it
    start: float
    length: float
    ahead: Ahead
    detour: float  # summed over the robots
    room: float  # summed over the robots: the last finish that holds up nothing
    robots: int
    charge: float  # summed over the robots


GAP = np.dtype(  # a stored `Slot` of one robot, or of none for a turn among the near tasks
    [
        *((name, "f8") for name in ("low", "high", "start", "length", "needed", "latest", "soft_latest")),
        *((name, "f8") for name in ("detour", "room", "charge")),
        ("seat", "i8"),  # the one before the gap
        ("skills", "i8"),
    ]
)


class Prices(NamedTuple):
    """What each effect of an insertion costs, per unit of time."""

    blend: float  # the share of tails in the keys
    target: float  # the makespan aimed at
    overrun: float  # of the longest path through the task, past the target
    path: float  # of that path as a whole
    detour: float
    delay: float  # of what follows on each route
    work: float
    lateness: float
    tolerance: float  # by which a finish may pass its latest
    charge: float  # per unit of the search's charges
    most_charge: float  # as a share of the task's value, where that is traded


class Scratch(NamedTuple):
    gaps: Records  # (seats + robots,)
    turns: Records  # (tasks + 1,) before each near task, and after the last
    near: IntArray  # (tasks,) in order of key
    taken: Indices  # (seats + robots,) the gaps that have come off the heap
    partners: IntArray  # (seats + robots,) those of them that overlap the last one
    team: IntArray  # (robots,) gaps
    best_team: IntArray  # (robots,) seats
    unmet: IntArray  # (MOST_NEEDS,)

    @classmethod
    def sized(cls, shop: Shop) -> "Scratch":
        tasks, robots = shop.duration.shape
        seats = shop.teams.first_seat[-1] + robots
        return cls(
            gaps=np.zeros(seats, GAP),
            turns=np.zeros(tasks + 1, GAP),
            near=np.zeros(tasks + 1, np.int64),
            taken=np.zeros(seats, np.uint32),
            partners=np.zeros(seats, np.int64),
            team=np.zeros(robots, np.int64),
            best_team=np.zeros(robots, np.int64),
            unmet=np.zeros(MOST_NEEDS, np.int64),
        )


@inlined
def key_of(routes: Routes, task: int, blend: float) -> float:
    node = routes.nodes[task]
    return (1 - blend) * (node.start + node.length / 2) - blend * (node.tail - node.length / 2)


@inlined
def _store(records: Records, at: int, slot: Slot) -> None:
    record = records[at]
    record.low = slot.low
    record.high = slot.high
    record.start = slot.start
    record.length = slot.length
    record.needed = slot.ahead.needed
    record.latest = slot.ahead.latest
    record.soft_latest = slot.ahead.soft_latest
    record.detour = slot.detour
    record.room = slot.room
    record.charge = slot.charge


@inlined
def _with(slot: Slot, records: Records, at: int, robots: int) -> Slot:
    """The slot that also has a stored gap, or with no robots a stored turn."""
    other = records[at]
    return Slot(
        max(slot.low, other.low),
        min(slot.high, other.high),
        max(slot.start, other.start),
        max(slot.length, other.length),
        Ahead(
            max(slot.ahead.needed, other.needed),
            min(slot.ahead.latest, other.latest),
            min(slot.ahead.soft_latest, other.soft_latest),
        ),
        slot.detour + other.detour,
        slot.room + other.room,
        slot.robots + robots,
        slot.charge + other.charge,
    )


@inlined
def _cost(slot: Slot, prices: Prices, soft_deadline: float) -> float:
    finish = slot.start + slot.length
    if finish > slot.ahead.latest + prices.tolerance or slot.low >= slot.high:
        return np.inf
    path = finish + slot.ahead.needed
    cost = prices.overrun * max(0.0, path - prices.target) + prices.path * path
    cost += prices.detour * slot.detour + prices.work * slot.robots * slot.length
    cost += prices.delay * max(0.0, slot.robots * finish - slot.room) + prices.charge * slot.charge
    return cost + prices.lateness * (max(0.0, finish - soft_deadline) + max(0.0, finish - slot.ahead.soft_latest))


@inlined
def _between_waits(shop: Shop, routes: Routes, task: int, blend: float) -> Slot:
    low = -np.inf
    high = np.inf
    for at in range(shop.awaited.first[task], shop.awaited.first[task + 1]):
        awaited = shop.awaited.task[at]
        low = max(low, np.inf if routes.nodes[awaited].status == DROPPED else key_of(routes, awaited, blend))
    for at in range(shop.waiting.first[task], shop.waiting.first[task + 1]):
        if routes.nodes[shop.waiting.task[at]].status != DROPPED:
            high = min(high, key_of(routes, shop.waiting.task[at], blend))
    start = after_waits(shop, routes, task)
    return Slot(low, high, start, routes.instant, ahead_of_waits(shop, routes, task), 0.0, 0.0, 0, 0.0)


@inlined
def _in_gap(shop: Shop, routes: Routes, task: int, seat: int, waits: Slot, blend: float) -> Slot:
    """The task on one robot, straight after this seat."""
    robot = routes.seats[seat].robot
    before = routes.seats[seat].node
    behind = routes.seats[routes.seats[seat].behind]
    free = finish_of(routes, before)
    inward = travel_time(shop, robot, before, task)
    outward = travel_time(shop, robot, task, behind.node)
    first = before >= len(shop.site)
    last = behind.node >= len(shop.site)
    return Slot(
        waits.low if first else max(waits.low, key_of(routes, before, blend)),
        waits.high if last else min(waits.high, key_of(routes, behind.node, blend)),
        max(waits.start, free + inward),
        max(waits.length, shop.duration[task, robot]),
        through(waits.ahead, routes, behind.node, outward),
        inward + outward - behind.leg,
        (free + behind.leg if last else routes.nodes[behind.node].start) - outward,
        1,
        0.0,
    )


@inlined
def _charged(slot: Slot, charge: float) -> Slot:
    return Slot(slot.low, slot.high, slot.start, slot.length, slot.ahead, slot.detour, slot.room, slot.robots, charge)


@inlined
def _list_turns(shop: Shop, routes: Routes, scratch: Scratch, task: int, blend: float) -> int:
    """Sort the near tasks, and store the turn before each of them and after the last. Returns their number."""
    count = list_near(shop, routes, task, scratch.near)
    for at in range(count):
        heap_push(routes, scratch.near[at], key_of(routes, scratch.near[at], blend))
    for at in range(count):
        scratch.near[at] = heap_pop(routes)
    ahead = Ahead(0.0, np.inf, np.inf)
    high = np.inf
    for turn in range(count, -1, -1):
        low = key_of(routes, scratch.near[turn - 1], blend) if turn else -np.inf
        _store(scratch.turns, turn, Slot(low, high, 0.0, 0.0, ahead, 0.0, 0.0, 0, 0.0))
        if turn:
            ahead = through(ahead, routes, scratch.near[turn - 1], 0.0)
            high = low
    for turn in range(count):
        scratch.turns[turn + 1].start = max(scratch.turns[turn].start, finish_of(routes, scratch.near[turn]))
    return count


@inlined
def _best_turn(slot: Slot, scratch: Scratch, near: int, prices: Prices, soft_deadline: float) -> tuple[float, int]:
    first = 0
    end = near
    while first < end:
        middle = (first + end) // 2
        if scratch.turns[middle].high <= slot.low:
            first = middle + 1
        else:
            end = middle
    best = np.inf, first
    for turn in range(first, near + 1):
        if scratch.turns[turn].low >= slot.high:
            break
        cost = _cost(_with(slot, scratch.turns, turn, 0), prices, soft_deadline)
        if cost < best[0]:
            best = cost, turn
    return best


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
                cost = _cost(_with(slot, scratch.gaps, gap, 1), prices, shop.goal.soft_deadline[task])
                if cost < least:
                    least = cost
                    chosen = at
        if least == np.inf:
            break
        if seat:
            scratch.team[seat] = scratch.partners[chosen]
            scratch.partners[chosen] = -1
        slot = _with(slot, scratch.gaps, scratch.team[seat], 1)
        count_member(scratch.unmet, skills, scratch.gaps[scratch.team[seat]].skills, 1)
    return slot


@inlined
def _best_team(
    shop: Shop, routes: Routes, scratch: Scratch, task: int, waits: Slot, near: int, prices: Prices
) -> tuple[float, int, Slot]:
    """Take the gaps off the heap, cheapest first. Each is tried as the dearest member of a team of the earlier ones."""
    size = team_size(shop.teams, task)
    least = np.inf
    best_turn = 0
    best = waits
    taken = tried = 0
    give_up = routes.counts[0].visits + _MOST_VISITS
    while heap_least(routes) < least and routes.counts[0].visits < give_up and (size == 1 or tried < _TEAMS_TRIED):
        gap = heap_pop(routes)
        if least == np.inf and routes.counts[0].heap > 8 * size and np.random.random() < _BLINK:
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
        cost, turn = _best_turn(slot, scratch, near, prices, shop.goal.soft_deadline[task])
        tried += cost < np.inf
        if cost < least:
            least = cost
            best_turn = turn
            best = _with(slot, scratch.turns, turn, 0)
            for seat in range(size):
                scratch.best_team[seat] = scratch.gaps[scratch.team[seat]].seat
    routes.counts[0].heap = 0
    return least, best_turn, best


@inlined
def insert(
    shop: Shop, routes: Routes, scratch: Scratch, charges: Charges, task: int, seats: Indices, prices: Prices
) -> bool:
    """Put the task in the cheapest gaps behind some of these seats. Returns whether it fits anywhere."""
    waits = _between_waits(shop, routes, task, prices.blend)
    near = _list_turns(shop, routes, scratch, task, prices.blend)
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
        slot = _in_gap(shop, routes, task, seat, waits, prices.blend)
        if prices.detour * slot.detour >= least:
            continue
        cost = _cost(slot, prices, shop.goal.soft_deadline[task])
        if cost >= least:
            continue
        if charges.apply:
            slot = _charged(slot, gap_charge(shop, routes, charges, task, seat, slot.start, slot.detour + slot.length))
            cost += prices.charge * slot.charge
            if cost >= least or (must_pay and slot.charge >= prices.most_charge * shop.goal.value[task]):
                continue
        if not alone:
            _store(scratch.gaps, gaps, slot)
            scratch.gaps[gaps].seat = seat
            scratch.gaps[gaps].skills = skills_held(shop.teams, task, robot)
            heap_push(routes, gaps, cost)
            gaps += 1
        elif least == np.inf or np.random.random() >= _BLINK:
            least = cost
            best = slot
            scratch.best_team[0] = seat
    routes.counts[0].visits += 10 + len(seats) + gaps
    if not alone:
        least, turn, best = _best_team(shop, routes, scratch, task, waits, near, prices)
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
