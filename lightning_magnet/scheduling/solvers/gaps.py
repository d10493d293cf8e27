"""What it would cost to put a task in a gap of a route, and at a turn among the tasks near it.

A random blend of starts and tails gives every task a key that rises along each arc. If all that the task is put
behind have lower keys than all that it is put before, the graph gets no cycle.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.compiled import inlined
from lightning_magnet.scheduling.arguments import MOST_NEEDS
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.heap import heap_pop, heap_push
from lightning_magnet.scheduling.solvers.routes import (
    DROPPED,
    Ahead,
    Indices,
    Records,
    Routes,
    after_waits,
    ahead_of_waits,
    finish_of,
    list_near,
    through,
)
from lightning_magnet.scheduling.state import travel_time

BLINK = 0.005  # the share of good gaps that are passed over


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
def store(records: Records, at: int, slot: Slot) -> None:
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
def combined(slot: Slot, records: Records, at: int, robots: int) -> Slot:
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
def slot_cost(slot: Slot, prices: Prices, soft_deadline: float) -> float:
    finish = slot.start + slot.length
    if finish > slot.ahead.latest + prices.tolerance or slot.low >= slot.high:
        return np.inf
    path = finish + slot.ahead.needed
    cost = prices.overrun * max(0.0, path - prices.target) + prices.path * path
    cost += prices.detour * slot.detour + prices.work * slot.robots * slot.length
    cost += prices.delay * max(0.0, slot.robots * finish - slot.room) + prices.charge * slot.charge
    return cost + prices.lateness * (max(0.0, finish - soft_deadline) + max(0.0, finish - slot.ahead.soft_latest))


@inlined
def between_waits(shop: Shop, routes: Routes, task: int, blend: float) -> Slot:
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
def in_gap(shop: Shop, routes: Routes, task: int, seat: int, waits: Slot, blend: float) -> Slot:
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
def charged(slot: Slot, charge: float) -> Slot:
    return Slot(slot.low, slot.high, slot.start, slot.length, slot.ahead, slot.detour, slot.room, slot.robots, charge)


@inlined
def list_turns(shop: Shop, routes: Routes, scratch: Scratch, task: int, blend: float) -> int:
    """Sort the near tasks, and store the turn before each of them and after the last. Returns their number."""
    count = list_near(shop, routes, task, scratch.near)
    for at in range(count):
        heap_push(routes.heap, scratch.near[at], key_of(routes, scratch.near[at], blend))
    for at in range(count):
        scratch.near[at] = heap_pop(routes.heap)
    ahead = Ahead(0.0, np.inf, np.inf)
    high = np.inf
    for turn in range(count, -1, -1):
        low = key_of(routes, scratch.near[turn - 1], blend) if turn else -np.inf
        store(scratch.turns, turn, Slot(low, high, 0.0, 0.0, ahead, 0.0, 0.0, 0, 0.0))
        if turn:
            ahead = through(ahead, routes, scratch.near[turn - 1], 0.0)
            high = low
    for turn in range(count):
        scratch.turns[turn + 1].start = max(scratch.turns[turn].start, finish_of(routes, scratch.near[turn]))
    return count


@inlined
def cheapest_turn(slot: Slot, scratch: Scratch, near: int, prices: Prices, soft_deadline: float) -> tuple[float, int]:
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
        cost = slot_cost(combined(slot, scratch.turns, turn, 0), prices, soft_deadline)
        if cost < best[0]:
            best = cost, turn
    return best
