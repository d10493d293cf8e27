"""A schedule as a graph that is changed in place: each robot's route, the waits, and an order of near tasks.

Every task knows its earliest start, and what must follow it. A change is passed on only as far as it alters those,
and can be undone. Starts rise and tails fall along every arc, so the one gives the order of near tasks while the
other is being brought up to date.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.compiled import inlined, kernel, subroutine
from lightning_magnet.scheduling.kernels import Records
from lightning_magnet.scheduling.lists import Lists
from lightning_magnet.scheduling.references import by_reference
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.heap import Heap, heap_pop, heap_push
from lightning_magnet.scheduling.state import NOBODY, travel_time

Indices = NDArray[np.uint32]  # unsigned, which spares kernels the test for negative ones

# A task with no team that is still bound by its waits is PENDING. Those that wait for a DROPPED one are dropped too.
DROPPED, PENDING, PLACED = 0, 1, 2

NODE = np.dtype(  # a task, or a home, where a route both begins and ends
    [
        ("start", "f8"),
        ("length", "f8"),
        ("tail", "f8"),  # from its start to the end of the schedule
        ("latest", "f8"),  # the last start that keeps every deadline and shift
        ("soft_latest", "f8"),  # the last start that adds no lateness
        ("status", "u1"),
        ("changed", "?"),  # since the graph was last kept
        ("queued", "?"),
        ("linked", "?"),  # by a wait, either way
        ("first_seat", "u4"),
        ("end_seat", "u4"),
        ("crowded", "u4"),  # whether another task is near it
    ]
)
SEAT = np.dtype(  # of a robot in a task's team, or at its home
    [
        ("node", "u4"),
        ("robot", "i4"),
        ("before", "u4"),  # the seats next to it on the robot's route
        ("behind", "u4"),
        ("leg", "f8"),  # the time of the way to it
    ]
)
COUNTS = np.dtype([(name, "i8") for name in ("nodes", "seats", "stale", "visits", "rounds")])


class Journal(NamedTuple):
    """The graph as it was last kept, and what has changed since."""

    nodes: Records  # (places,)
    seats: Records  # (seats + robots,)
    changed_nodes: Indices
    changed_seats: Indices
    seat_changed: BoolArray


class Routes(NamedTuple):
    nodes: Records  # (places,)
    seats: Records  # (seats + robots,)
    counts: Records  # (1,) the lengths of the journal's lists and of `stale`, and the work done
    journal: Journal
    heap: Heap  # the tasks to time again
    stale: Indices  # (tasks,) those whose tails are stale
    is_stale: BoolArray  # (tasks,)
    site_tasks: Lists
    tasks: int
    instant: float  # the length of a task that takes no time, so that no two on a path start together

    @classmethod
    def empty(cls, shop: Shop) -> "Routes":
        tasks, robots = shop.duration.shape
        instant = 1e-12 * tasks * shop.unit + 4e-15 * shop.head.max(initial=0)
        nodes = np.zeros(tasks + robots, NODE)
        nodes["start"][tasks:] = shop.available
        nodes["length"][:tasks] = np.maximum(shop.shortest, instant)
        nodes["latest"] = np.concatenate([shop.deadline, shop.shift_end])
        nodes["soft_latest"] = np.inf
        nodes["status"] = np.concatenate([np.where(shop.required, PENDING, DROPPED), np.full(robots, PLACED)])
        seats = np.zeros(shop.teams.first_seat[-1] + robots, SEAT)
        seats["node"] = np.repeat(np.arange(tasks + robots), np.concatenate([shop.team_size, np.ones(robots, int)]))
        seats["robot"] = NOBODY
        seats["robot"][len(seats) - robots :] = np.arange(robots)
        seats["before"] = seats["behind"] = np.arange(len(seats))
        site_tasks = Lists.grouped(shop.site, len(shop.sites.near_first) - 1, np.arange(tasks))
        near_sites = np.diff(shop.sites.near_first)
        nodes["crowded"][:tasks] = (near_sites * np.diff(site_tasks.first) > 1)[shop.site]
        nodes["linked"][:tasks] = np.diff(shop.awaited.first) + np.diff(shop.waiting.first) > 0
        nodes["first_seat"][:tasks] = shop.teams.first_seat[:-1]
        nodes["end_seat"][:tasks] = shop.teams.first_seat[1:]
        return cls(
            nodes=nodes,
            seats=seats,
            counts=np.zeros(1, COUNTS),
            journal=Journal(
                nodes=nodes.copy(),
                seats=seats.copy(),
                changed_nodes=np.empty(len(nodes), np.uint32),
                changed_seats=np.empty(len(seats), np.uint32),
                seat_changed=np.zeros(len(seats), bool),
            ),
            heap=Heap.empty(len(seats)),
            stale=np.empty(tasks, np.uint32),
            is_stale=np.zeros(tasks, bool),
            site_tasks=site_tasks,
            tasks=tasks,
            instant=float(instant),
        )


@inlined
def home_seat(shop: Shop, robot: int) -> int:
    return shop.teams.first_seat[-1] + robot


@inlined
def finish_of(routes: Routes, node: int) -> float:
    return routes.nodes[node].start + routes.nodes[node].length


@inlined
def route_end(shop: Shop, routes: Routes, robot: int) -> float:
    """When the robot is done, or 0 if it has no task."""
    home = home_seat(shop, robot)
    last = routes.seats[home].before
    return 0.0 if last == home else finish_of(routes, routes.seats[last].node) + routes.seats[home].leg


@inlined
def note_node(routes: Routes, node: int) -> None:
    """Call before changing a node."""
    if not routes.nodes[node].changed:
        routes.nodes[node].changed = True
        routes.journal.changed_nodes[routes.counts[0].nodes] = node
        routes.counts[0].nodes += 1


@inlined
def _note_seat(routes: Routes, seat: int) -> None:
    if not routes.journal.seat_changed[seat]:
        routes.journal.seat_changed[seat] = True
        routes.journal.changed_seats[routes.counts[0].seats] = seat
        routes.counts[0].seats += 1


@inlined
def settle(routes: Routes, keep: bool) -> None:
    """Keep the changes, or undo them."""
    journal = routes.journal
    for node in journal.changed_nodes[: routes.counts[0].nodes]:
        routes.nodes[node].changed = False
        if keep:
            journal.nodes[node] = routes.nodes[node]
        else:
            routes.nodes[node] = journal.nodes[node]
    for seat in journal.changed_seats[: routes.counts[0].seats]:
        journal.seat_changed[seat] = False
        if keep:
            journal.seats[seat] = routes.seats[seat]
        else:
            routes.seats[seat] = journal.seats[seat]
    routes.counts[0].nodes = 0
    routes.counts[0].seats = 0


@inlined
def _enqueue(routes: Routes, node: int, key: float) -> None:
    if node < routes.tasks and not routes.nodes[node].queued and routes.nodes[node].status != DROPPED:
        routes.nodes[node].queued = True
        heap_push(routes.heap, node, key)


@inlined
def start_is_stale(routes: Routes, node: int) -> None:
    _enqueue(routes, node, -routes.nodes[node].tail)


@inlined
def tail_is_stale(routes: Routes, node: int) -> None:
    if node < routes.tasks and not routes.is_stale[node]:
        routes.is_stale[node] = True
        routes.stale[routes.counts[0].stale] = node
        routes.counts[0].stale += 1


@inlined
def list_near(shop: Shop, routes: Routes, task: int, near: IntArray) -> int:
    """Put the placed tasks that are near this one in `near`, and return how many there are."""
    count = 0
    if routes.nodes[task].crowded:
        site = shop.site[task]
        for other_site in shop.sites.near[shop.sites.near_first[site] : shop.sites.near_first[site + 1]]:
            for at in range(routes.site_tasks.first[other_site], routes.site_tasks.first[other_site + 1]):
                other = routes.site_tasks.item[at]
                near[count] = other
                count += other != task and routes.nodes[other].status == PLACED
        routes.counts[0].visits += count // 2 + (shop.sites.near_first[site + 1] - shop.sites.near_first[site]) // 4
    return count


@inlined
def join(shop: Shop, routes: Routes, first: int, second: int) -> None:
    """Make the second seat follow the first on the first one's route."""
    seats = routes.seats
    _note_seat(routes, first)
    _note_seat(routes, second)
    seats[first].behind = second
    seats[second].before = first
    seats[second].robot = seats[first].robot
    seats[second].leg = travel_time(shop, seats[first].robot, seats[first].node, seats[second].node)


@inlined
def mark_waits(shop: Shop, routes: Routes, task: int) -> None:
    """Mark what the task's waits link it to, after a change to the task itself."""
    for at in range(shop.waiting.first[task], shop.waiting.first[task + 1]):
        start_is_stale(routes, shop.waiting.task[at])
    for at in range(shop.awaited.first[task], shop.awaited.first[task + 1]):
        tail_is_stale(routes, shop.awaited.task[at])


@subroutine
def take_out(shop: Shop, routes: Routes, task: int, status: int, near: IntArray) -> None:
    """Take the task off any routes, and make it pending or dropped."""
    node = routes.nodes[task]
    if node.status == PLACED:
        for seat in range(shop.teams.first_seat[task], shop.teams.first_seat[task + 1]):
            before = routes.seats[seat].before
            behind = routes.seats[seat].behind
            join(shop, routes, before, behind)
            _note_seat(routes, seat)
            routes.seats[seat].robot = NOBODY
            routes.seats[seat].leg = 0.0
            tail_is_stale(routes, routes.seats[before].node)
            start_is_stale(routes, routes.seats[behind].node)
        for other in near[: list_near(shop, routes, task, near)]:
            if routes.nodes[other].start < node.start:
                tail_is_stale(routes, other)
            else:
                start_is_stale(routes, other)
    note_node(routes, task)
    node.status = status
    node.length = max(shop.shortest[task], routes.instant)
    mark_waits(shop, routes, task)
    start_is_stale(routes, task)
    tail_is_stale(routes, task)


@inlined
def after_waits(shop: Shop, routes: Routes, task: int) -> float:
    start = shop.release[task]
    if not routes.nodes[task].linked:
        return start
    for at in range(shop.awaited.first[task], shop.awaited.first[task + 1]):
        start = max(start, finish_of(routes, shop.awaited.task[at]) + shop.awaited.delay[at])
    return start


class Ahead(NamedTuple):
    """What lies ahead of a finish: the time still needed, and the last finishes that break nothing and cost nothing."""

    needed: float
    latest: float
    soft_latest: float


@inlined
def through(ahead: Ahead, routes: Routes, node: int, gap: float) -> Ahead:
    """Count in a node that can start so long after the finish."""
    follower = routes.nodes[node]
    return Ahead(
        max(ahead.needed, gap + follower.tail),
        min(ahead.latest, follower.latest - gap),
        min(ahead.soft_latest, follower.soft_latest - gap),
    )


@inlined
def ahead_of_waits(shop: Shop, routes: Routes, task: int) -> Ahead:
    ahead = Ahead(0.0, shop.deadline[task], np.inf)
    if not routes.nodes[task].linked:
        return ahead
    for at in range(shop.waiting.first[task], shop.waiting.first[task + 1]):
        if routes.nodes[shop.waiting.task[at]].status != DROPPED:
            ahead = through(ahead, routes, shop.waiting.task[at], shop.waiting.delay[at])
    return ahead


@inlined
def set_tail(shop: Shop, routes: Routes, task: int, ahead: Ahead) -> bool:
    """Returns whether anything changed."""
    node = routes.nodes[task]
    tail = ahead.needed + node.length
    latest = ahead.latest - node.length
    soft_latest = min(ahead.soft_latest, shop.goal.soft_deadline[task]) - node.length
    if tail == node.tail and latest == node.latest and soft_latest == node.soft_latest:
        return False
    note_node(routes, task)
    node.tail = tail
    node.latest = latest
    node.soft_latest = soft_latest
    return True


@inlined
def _seats_on_routes(routes: Routes, task: int) -> range:
    node = routes.nodes[task]
    return range(np.uint64(node.first_seat), np.uint64(node.end_seat if node.status == PLACED else 0))


@inlined
def _update_start(shop: Shop, routes: Routes, task: int, near: IntArray) -> None:
    node = routes.nodes[task]
    start = after_waits(shop, routes, task)
    for seat in _seats_on_routes(routes, task):
        before = routes.seats[routes.seats[seat].before].node
        start = max(start, finish_of(routes, before) + routes.seats[seat].leg)
    count = list_near(shop, routes, task, near) if node.status == PLACED else 0
    for at in range(count):
        if routes.nodes[near[at]].tail > node.tail:
            start = max(start, finish_of(routes, near[at]))
    if start == node.start:
        return
    note_node(routes, task)
    node.start = start
    for seat in _seats_on_routes(routes, task):
        start_is_stale(routes, routes.seats[routes.seats[seat].behind].node)
    if node.linked:
        routes.counts[0].visits += shop.waiting.first[task + 1] - shop.waiting.first[task]
        for at in range(shop.waiting.first[task], shop.waiting.first[task + 1]):
            start_is_stale(routes, shop.waiting.task[at])
    for at in range(count):
        if routes.nodes[near[at]].tail < node.tail:
            start_is_stale(routes, near[at])


@inlined
def _update_tail(shop: Shop, routes: Routes, task: int, near: IntArray) -> None:
    node = routes.nodes[task]
    ahead = ahead_of_waits(shop, routes, task)
    for seat in _seats_on_routes(routes, task):
        behind = routes.seats[routes.seats[seat].behind]
        ahead = through(ahead, routes, behind.node, behind.leg)
    count = list_near(shop, routes, task, near) if node.status == PLACED else 0
    for at in range(count):
        if routes.nodes[near[at]].start > node.start:
            ahead = through(ahead, routes, near[at], 0.0)
    if not set_tail(shop, routes, task, ahead):
        return
    for seat in _seats_on_routes(routes, task):
        before = routes.seats[routes.seats[seat].before].node
        _enqueue(routes, before, -routes.nodes[before].start)
    if node.linked:
        routes.counts[0].visits += shop.awaited.first[task + 1] - shop.awaited.first[task]
        for at in range(shop.awaited.first[task], shop.awaited.first[task + 1]):
            _enqueue(routes, shop.awaited.task[at], -routes.nodes[shop.awaited.task[at]].start)
    for at in range(count):
        if routes.nodes[near[at]].start < node.start:
            _enqueue(routes, near[at], -routes.nodes[near[at]].start)


@subroutine
def update_times(shop: Shop, routes: Routes, near: IntArray) -> None:
    """Bring every stale start up to date, and then every stale tail."""
    counts = routes.counts[0]
    visits = 0
    while routes.heap.size[0]:
        task = heap_pop(routes.heap)
        routes.nodes[task].queued = False
        _update_start(shop, routes, task, near)
        visits += 2
    for task in routes.stale[: counts.stale]:
        routes.is_stale[task] = False
        _enqueue(routes, task, -routes.nodes[task].start)
    counts.stale = 0
    while routes.heap.size[0]:
        task = heap_pop(routes.heap)
        routes.nodes[task].queued = False
        _update_tail(shop, routes, task, near)
        visits += 2
    counts.visits += visits


@kernel
def lay_out(shop: Shop, routes: Routes, order: IntArray, robot: IntArray, placed: BoolArray, near: IntArray) -> None:
    """Fill empty routes with the tasks of this order that are to be placed. The order's other tasks are pending."""
    shop = by_reference(shop)
    routes = by_reference(routes)
    for position, task in enumerate(order):
        node = routes.nodes[task]
        note_node(routes, task)
        node.status = PLACED if placed[task] else PENDING
        node.start = -np.inf
        node.tail = len(order) - position  # orders the near tasks until the true tails are known
        for seat in _seats_on_routes(routes, task):
            home = home_seat(shop, robot[seat])
            join(shop, routes, int(routes.seats[home].before), int(np.int64(seat)))
            join(shop, routes, int(np.int64(seat)), home)
            node.length = max(node.length, shop.duration[task, robot[seat]])
        start_is_stale(routes, task)
        tail_is_stale(routes, task)
    update_times(shop, routes, near)
