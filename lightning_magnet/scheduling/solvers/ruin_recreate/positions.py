"""What it would cost to put a task at a position of a route, and at a turn among the tasks near it.

A random blend of starts and tails gives every task a key that rises along each arc. If all that the task is put
after have lower keys than all that it is put before, the graph gets no cycle.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.heap import heap_pop, heap_push
from lightning_magnet.scheduling.arguments import MOST_NEEDS
from lightning_magnet.scheduling.data.objective import finish_cost, route_cost
from lightning_magnet.scheduling.data.partial_schedule import travel_time, travel_time_to
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.labelling import StopWeights
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import (
    DROPPED,
    BackwardSegment,
    Indices,
    Records,
    Routes,
    after_waits,
    backward_of_waits,
    finish_of,
    is_home,
    list_conflicts,
    through,
)

_FOLLOWERS = 12  # whose costs are worked out when a route is held up. The rest are taken to be like them


class Insertion(NamedTuple):
    """What one or more positions, taken together, would mean for the task."""

    low: float  # the highest key before it
    high: float  # the lowest key after it
    start: float
    length: float
    backward: BackwardSegment
    detour: float  # summed over the robots
    room: float  # summed over the robots: the last finish that holds up nothing
    robots: int
    penalty: float  # summed over the robots: any further cost of their positions, already weighted


POSITION = np.dtype(  # a stored `Insertion` of one robot, or of none for a turn among the conflicting tasks
    [
        *((name, "f8") for name in ("low", "high", "start", "length", "needed", "latest", "soft_latest")),
        *((name, "f8") for name in ("detour", "room", "penalty")),
        ("visit", "i8"),  # the one before the position
        ("skills", "i8"),
    ]
)


class InsertionWeights(NamedTuple):
    """What each effect of an insertion costs, per unit of time."""

    blend: float  # the share of tails in the keys
    target: float  # the makespan aimed at
    overrun: float  # of the longest path through the task, past the target
    path: float  # of that path as a whole
    detour: float
    delay: float  # of what follows on each route
    work: float
    lateness: float  # past the last finish at which nothing that follows is late
    followers: float  # per unit of what the tasks that are held up on the route then cost
    opening: float  # per unit of the fixed cost of a robot that has no task yet
    tolerance: float  # by which a finish may pass its latest
    penalty: float  # per unit of the search's penalties
    most_penalty: float  # as a share of the task's value, where that is traded
    prize: float  # times its prize, that a task may cost
    blink: float  # the share of good positions that are passed over
    hopes: bool  # whether to try positions that only a new choice of the route's stops could make fit
    stops: StopWeights


class OwnCost(NamedTuple):
    """What the finish of the task that is inserted costs, as two ramps, which is quicker to read than the table."""

    due: float
    rate: float
    last_due: float
    last_rate: float


class Scratch(NamedTuple):
    positions: Records  # (visits,)
    turns: Records  # (tasks + 1,) before each conflicting task, and after the last
    conflicts: IntArray  # (tasks,) in order of key
    taken: Indices  # (visits,) the positions that have come off the heap
    partners: IntArray  # (visits,) those of them that overlap the last one
    team: IntArray  # (robots,) positions
    best_team: IntArray  # (robots,) visits
    unmet: IntArray  # (MOST_NEEDS + 1,) the last is for carrying a load
    carrying: Indices  # (visits,) the positions at which an end of a shipment may meet its carrier
    may_carry: BoolArray  # (visits,) whether it is one of those
    excluded: BoolArray  # (robots,) those that the task is not tried on again

    @classmethod
    def sized(cls, data: ProblemData, routes: Routes) -> "Scratch":
        tasks, robots = data.duration.shape
        visits = len(routes.visits)
        return cls(
            positions=np.zeros(visits, POSITION),
            turns=np.zeros(tasks + 1, POSITION),
            conflicts=np.zeros(tasks + 1, np.int64),
            taken=np.zeros(visits, np.uint32),
            partners=np.zeros(visits, np.int64),
            team=np.zeros(robots, np.int64),
            best_team=np.zeros(robots, np.int64),
            unmet=np.zeros(MOST_NEEDS + 1, np.int64),
            carrying=np.zeros(visits, np.uint32),
            may_carry=np.zeros(visits, bool),
            excluded=np.zeros(robots, bool),
        )


@inlined
def key_of(routes: Routes, task: int, blend: float) -> float:
    node = routes.nodes[task]
    return (1 - blend) * (node.start + node.length / 2) - blend * (node.tail - node.length / 2)


@inlined
def keys_around(routes: Routes, visit: int, blend: float) -> tuple[float, float]:
    """Of the nodes on either side of the position after a visit."""
    previous = routes.visits[visit].node
    following = routes.visits[routes.visits[visit].following].node
    low = -np.inf if is_home(routes, previous) else key_of(routes, previous, blend)
    return low, np.inf if is_home(routes, following) else key_of(routes, following, blend)


@inlined
def opening_cost(data: ProblemData, routes: Routes, visit: int, insertion_weights: InsertionWeights) -> float:
    """Of a task after this visit, if that is its robot's first."""
    if routes.visits[visit].following != visit:
        return 0.0
    return insertion_weights.opening * route_cost(data.objective, routes.visits[visit].robot)


@inlined
def store(records: Records, at: int, insertion: Insertion) -> None:
    record = records[at]
    record.low = insertion.low
    record.high = insertion.high
    record.start = insertion.start
    record.length = insertion.length
    record.needed = insertion.backward.needed
    record.latest = insertion.backward.latest
    record.soft_latest = insertion.backward.soft_latest
    record.detour = insertion.detour
    record.room = insertion.room
    record.penalty = insertion.penalty


@inlined
def combined(insertion: Insertion, records: Records, at: int, robots: int) -> Insertion:
    """The insertion that also has a stored position, or with no robots a stored turn."""
    other = records[at]
    return Insertion(
        max(insertion.low, other.low),
        min(insertion.high, other.high),
        max(insertion.start, other.start),
        max(insertion.length, other.length),
        BackwardSegment(
            max(insertion.backward.needed, other.needed),
            min(insertion.backward.latest, other.latest),
            min(insertion.backward.soft_latest, other.soft_latest),
        ),
        insertion.detour + other.detour,
        insertion.room + other.room,
        insertion.robots + robots,
        insertion.penalty + other.penalty,
    )


@inlined
def own_cost(data: ProblemData, task: int) -> OwnCost:
    """All but the last of its ramps are taken as one, which is exact for up to two."""
    due = last_due = np.inf
    rate = last_rate = 0.0
    for at in range(data.objective.ramps.shape[1]):
        ramp = data.objective.ramps[task, at]
        due = min(due, last_due)
        rate += last_rate
        last_due = ramp.due
        last_rate = data.objective.weights[ramp.term] * ramp.amount
    return OwnCost(due, rate, last_due, last_rate)


@inlined
def insertion_cost(insertion: Insertion, insertion_weights: InsertionWeights, own: OwnCost) -> float:
    finish = insertion.start + insertion.length
    if finish > insertion.backward.latest + insertion_weights.tolerance or insertion.low >= insertion.high:
        return np.inf
    path = finish + insertion.backward.needed
    cost = insertion_weights.overrun * max(0.0, path - insertion_weights.target) + insertion_weights.path * path
    cost += insertion_weights.detour * insertion.detour + insertion_weights.work * insertion.robots * insertion.length
    cost += insertion_weights.delay * max(0.0, insertion.robots * finish - insertion.room) + insertion.penalty
    held_up = insertion_weights.lateness * max(0.0, finish - insertion.backward.soft_latest)
    return cost + (own.rate * max(0.0, finish - own.due) + own.last_rate * max(0.0, finish - own.last_due) + held_up)


@subroutine
def cost_to_followers(data: ProblemData, routes: Routes, visit: int, delay: float, most: float) -> float:
    """What the tasks after this visit on its route cost more, if the first starts so much later.

    Idle time takes up the delay. Once the cost is past `most`, the rest is not counted.
    """
    cost = 0.0
    first = following = routes.visits[visit].following
    for _ in range(_FOLLOWERS):
        task = routes.visits[following].node
        if is_home(routes, task) or delay <= 0 or cost >= most:
            return cost
        finish = finish_of(routes, task)
        if task < routes.tasks:
            cost += finish_cost(data.objective, task, finish + delay) - finish_cost(data.objective, task, finish)
        following = routes.visits[following].following
        delay -= routes.nodes[routes.visits[following].node].start - finish - routes.visits[following].leg
        routes.counts[0].work_units += 1
    ahead = routes.nodes[routes.visits[first].node].tail
    return cost * ahead / (ahead - routes.nodes[routes.visits[following].node].tail) if delay > 0 else cost


@inlined
def between_waits(data: ProblemData, routes: Routes, task: int, blend: float) -> Insertion:
    low = -np.inf
    high = np.inf
    linked = routes.nodes[task].linked
    for at in range(data.predecessors.first[task], data.predecessors.first[task + 1] if linked else 0):
        predecessor = data.predecessors.task[at]
        low = max(low, np.inf if routes.nodes[predecessor].status == DROPPED else key_of(routes, predecessor, blend))
    for at in range(data.successors.first[task], data.successors.first[task + 1] if linked else 0):
        if routes.nodes[data.successors.task[at]].status != DROPPED:
            high = min(high, key_of(routes, data.successors.task[at], blend))
    start = after_waits(data, routes, task)
    return Insertion(low, high, start, routes.instant, backward_of_waits(data, routes, task), 0.0, 0.0, 0, 0.0)


@inlined
def at_position(data: ProblemData, routes: Routes, task: int, visit: int, waits: Insertion, blend: float) -> Insertion:
    """The task on one robot, straight after this visit."""
    robot = routes.visits[visit].robot
    previous = routes.visits[visit].node
    following = routes.visits[routes.visits[visit].following]
    free = finish_of(routes, previous)
    inward = travel_time_to(data, robot, task, routes.visits[visit].place)
    outward = travel_time(data, robot, task, following.place)
    last = is_home(routes, following.node)
    low, high = keys_around(routes, visit, blend)
    return Insertion(
        max(waits.low, low),
        min(waits.high, high),
        max(waits.start, free + inward),
        max(waits.length, data.duration[task, robot]),
        through(waits.backward, routes, following.node, outward),
        inward + outward - following.leg,
        (free + following.leg if last else routes.nodes[following.node].start) - outward,
        1,
        0.0,
    )


@inlined
def with_penalty(insertion: Insertion, penalty: float) -> Insertion:
    return Insertion(
        insertion.low,
        insertion.high,
        insertion.start,
        insertion.length,
        insertion.backward,
        insertion.detour,
        insertion.room,
        insertion.robots,
        penalty,
    )


@inlined
def with_charging(insertion: Insertion, detour: float, time: float, latest: float) -> Insertion:
    """The insertion with a stop's detour, so much more time at chargers, and another latest finish."""
    backward = insertion.backward
    return Insertion(
        insertion.low,
        insertion.high,
        insertion.start,
        insertion.length,
        BackwardSegment(backward.needed + time, latest, backward.soft_latest),
        insertion.detour + detour,
        insertion.room,
        insertion.robots,
        insertion.penalty,
    )


@inlined
def list_turns(data: ProblemData, routes: Routes, scratch: Scratch, task: int, blend: float) -> int:
    """Sort the conflicting tasks, and store the turn before each of them and after the last. Returns their number."""
    count = list_conflicts(data, routes, task, scratch.conflicts)
    for at in range(count):
        heap_push(routes.heap, scratch.conflicts[at], key_of(routes, scratch.conflicts[at], blend))
    for at in range(count):
        scratch.conflicts[at] = heap_pop(routes.heap)
    backward = BackwardSegment(0.0, np.inf, np.inf)
    high = np.inf
    for turn in range(count, -1, -1):
        low = key_of(routes, scratch.conflicts[turn - 1], blend) if turn else -np.inf
        store(scratch.turns, turn, Insertion(low, high, 0.0, 0.0, backward, 0.0, 0.0, 0, 0.0))
        if turn:
            backward = through(backward, routes, scratch.conflicts[turn - 1], 0.0)
            high = low
    for turn in range(count):
        scratch.turns[turn + 1].start = max(scratch.turns[turn].start, finish_of(routes, scratch.conflicts[turn]))
    return count


@inlined
def cheapest_turn(
    insertion: Insertion, scratch: Scratch, conflicts: int, insertion_weights: InsertionWeights, own: OwnCost
) -> tuple[float, int]:
    first = 0
    end = conflicts
    while first < end:
        middle = (first + end) // 2
        if scratch.turns[middle].high <= insertion.low:
            first = middle + 1
        else:
            end = middle
    best = np.inf, first
    for turn in range(first, conflicts + 1):
        if scratch.turns[turn].low >= insertion.high:
            break
        cost = insertion_cost(combined(insertion, scratch.turns, turn, 0), insertion_weights, own)
        if cost < best[0]:
            best = cost, turn
    return best
