"""A schedule as a graph that is changed in place: each robot's route, the waits, and an order of conflicting tasks.

Every task knows its earliest start, and what must follow it. A change is passed on only as far as it alters those,
and can be undone. Starts rise and tails fall along every arc, so the one gives the order of conflicting tasks while the
other is being brought up to date.

The nodes are the tasks, the robots' homes, one home for all slots, and then room for stops at chargers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel, subroutine
from lightning_magnet.core.jit.heap import Heap, heap_pop, heap_push
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.core.jit.ragged_lists import RaggedList
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.scheduling.data.loads import NO_PARTNER
from lightning_magnet.scheduling.data.partial_schedule import NOBODY, filled_visits, travel_time
from lightning_magnet.scheduling.data.problem_data import ProblemData

Indices = NDArray[np.uint32]  # unsigned, which spares kernels the test for negative ones

# A task with no team that is still bound by its waits is PENDING. Those that wait for a DROPPED one are dropped too.
DROPPED, PENDING, PLACED = 0, 1, 2

NODE = np.dtype(  # a task, a stop, or a home, where a route both begins and ends
    [
        ("start", "f8"),
        ("length", "f8"),
        ("tail", "f8"),  # from its start to the end of the schedule
        ("latest", "f8"),  # the last start that keeps every deadline and shift
        ("soft_latest", "f8"),  # the last start that adds no lateness
        ("status", "u1"),
        ("changed", "?"),  # since the graph was last kept
        ("queued", "?"),  # a home always counts as that, since it is never timed again
        ("linked", "?"),  # by a wait, either way. That of a shipment counts only beside others, as its route keeps it
        ("first_visit", "u4"),
        ("end_visit", "u4"),  # of those that are filled
        ("has_conflicts", "u4"),  # whether another task conflicts with it
    ]
)
VISIT = np.dtype(  # of a robot at a node, or of a slot at a stop
    [
        ("node", "u4"),
        ("robot", "i4"),
        ("previous", "u4"),  # the visits next to it on the robot's route
        ("following", "u4"),
        ("leg", "f8"),  # the time of the way to it
        ("place", "u4"),
        ("carries", "u4"),  # whether the task has a load, which this robot handles
    ]
)
LOAD_SEGMENT = np.dtype(  # up to the end of a visit
    [
        ("change", "f8"),  # of the load since home
        ("peak", "f8"),  # the highest that that has been
        ("shipments", "i8"),  # on board
    ]
)
CHARGE_SEGMENT = np.dtype(  # a visit's `Prefix`, `Suffix` and `Window`, and the charge that is used up to its end
    [
        *((name, "f8") for name in ("time", "charge", "most", "latest", "enough", "least")),
        *((name, "f8") for name in ("window_start", "window_end", "work", "used")),
    ]
)
ROUTE_STATE = np.dtype(
    [
        ("room", "f8"),  # the payload, less the deliveries
        ("used", "f8"),  # of the charge, in all
        ("stops", "i4"),
        ("has_loads", "?"),  # whether its load segments and `room` are up to date
        ("has_charges", "?"),  # likewise its charge segments, `used`, `stops` and `fits`
        ("fits", "?"),  # whether some lengths of its stops would do
        ("is_charged", "?"),  # whether the lengths that they have do
        ("has_best_stops", "?"),  # whether they have been chosen afresh since the route last changed
    ]
)
COUNTS = np.dtype(
    [
        *((name, "i8") for name in ("nodes", "visits", "stale")),  # the lengths of the journal's lists and of `stale`
        ("work_units", "i8"),
        ("iterations", "i8"),
        ("stops", "i8"),  # the most that there have been
        ("spent", "f8"),  # on the detours and the new routes of insertions, in the objective's terms
    ]
)


class UndoLog(NamedTuple):
    """The graph as it was last kept, and what has changed since."""

    nodes: Records
    visits: Records
    changed_nodes: Indices
    changed_visits: Indices
    visit_changed: BoolArray


class Routes(NamedTuple):
    nodes: Records
    visits: Records  # of the tasks, the homes and the slots' homes, and then two for each stop
    counts: Records  # (1,)
    journal: UndoLog
    heap: Heap  # the nodes to time again
    stale: Indices  # (nodes,) those whose tails are stale
    is_stale: BoolArray  # (nodes,)
    release: FloatArray  # (nodes,)
    deadline: FloatArray  # (nodes,)
    soft_deadline: FloatArray  # (nodes,)
    states: Records  # (robots,)
    loads: Records  # (visits,) or empty
    charges: Records  # (visits,) or empty
    site_tasks: RaggedList
    conflicts: IntArray  # (tasks,) scratch
    has_tails: bool  # if not, all are 0, which spares the work of passing them on
    tasks: int
    first_stop: int  # among the nodes
    first_slot_visit: int
    instant: float  # the length of a task that takes no time, so that no two on a path start together
    tolerance: float  # by which such tasks can seem to make others late

    @classmethod
    def empty(cls, data: ProblemData, stops: int = 0) -> "Routes":
        """With room for at least so many stops."""
        tasks, robots = data.duration.shape
        first_home_visit = int(data.teams.first_visit[-1])
        if data.batteries.of["charges"].any():
            stops += 2 * (first_home_visit + robots) + 4 * data.batteries.chargers
        instant = 1e-12 * tasks * data.unit + 4e-15 * data.head.max(initial=0)
        first_stop = tasks + robots + 1
        of_visits = [data.visit_count, np.ones(robots, int), data.batteries.first_slot[-1:], np.full(stops, 2)]
        visit_counts = np.concatenate(of_visits)
        others = np.full(robots + 1 + stops, np.inf)

        nodes = np.zeros(first_stop + stops, NODE)
        nodes["start"][tasks : tasks + robots] = data.available
        nodes["length"][:tasks] = np.maximum(data.shortest, instant)
        nodes["latest"] = np.concatenate([data.deadline, data.shift_end, others[robots:]])
        nodes["soft_latest"] = np.inf
        nodes["status"][:tasks] = np.where(data.required, PENDING, DROPPED)
        nodes["status"][tasks:first_stop] = PLACED
        nodes["queued"][tasks:first_stop] = True
        nodes["end_visit"] = np.cumsum(visit_counts)
        nodes["first_visit"] = nodes["end_visit"] - visit_counts
        site_tasks = RaggedList.grouped(data.site, len(data.sites.first_conflict) - 1, np.arange(tasks))
        conflicting_sites = np.diff(data.sites.first_conflict)
        nodes["has_conflicts"][:tasks] = (conflicting_sites * np.diff(site_tasks.first) > 1)[data.site]
        links = np.diff(data.predecessors.first) + np.diff(data.successors.first)
        nodes["linked"][:tasks] = data.loads.with_both_ends(links > (data.loads.of["partner"] != NO_PARTNER))

        visits = np.zeros(visit_counts.sum(), VISIT)
        visits["node"] = visits["place"] = np.repeat(np.arange(len(nodes)), visit_counts)
        visits["robot"] = NOBODY
        visits["robot"][first_home_visit : first_home_visit + robots] = np.arange(robots)
        visits["previous"] = visits["following"] = np.arange(len(visits))
        visits["carries"][data.teams.first_visit[:-1]] = data.loads.of["carries"]
        return cls(
            nodes=nodes,
            visits=visits,
            counts=np.zeros(1, COUNTS),
            journal=UndoLog(
                nodes=nodes.copy(),
                visits=visits.copy(),
                changed_nodes=np.empty(len(nodes), np.uint32),
                changed_visits=np.empty(len(visits), np.uint32),
                visit_changed=np.zeros(len(visits), bool),
            ),
            heap=Heap.empty(len(visits)),
            stale=np.empty(len(nodes), np.uint32),
            is_stale=nodes["queued"].copy(),
            release=np.append(data.release, np.zeros(len(others))),
            deadline=np.append(data.deadline, others),
            soft_deadline=np.append(data.objective.soft_deadline, others),
            states=np.zeros(robots, ROUTE_STATE),
            loads=np.zeros(len(visits) * data.loads.apply, LOAD_SEGMENT),
            charges=np.zeros(len(visits) * data.batteries.apply, CHARGE_SEGMENT),
            site_tasks=site_tasks,
            conflicts=np.zeros(tasks + 1, np.int64),
            has_tails=_needs_tails(data, nodes),
            tasks=tasks,
            first_stop=first_stop,
            first_slot_visit=first_home_visit + robots,
            instant=float(instant),
            tolerance=float(instant * np.count_nonzero(data.shortest < instant)),
        )


def _needs_tails(data: ProblemData, nodes: Records) -> bool:
    """They tell what a delay costs, and order the tasks of routes that are tied to each other."""
    are_tied = nodes["linked"].any() or nodes["has_conflicts"].any() or (data.visit_count > 1).any()
    return bool(are_tied or data.objective.weights.makespan or data.objective.ramps.size)


@inlined
def is_stop(routes: Routes, node: int) -> bool:
    return node >= routes.first_stop


@inlined
def is_home(routes: Routes, node: int) -> bool:
    return routes.tasks <= node < routes.first_stop


@inlined
def home_visit(data: ProblemData, robot: int) -> int:
    return data.teams.first_visit[-1] + robot


@inlined
def finish_of(routes: Routes, node: int) -> float:
    return routes.nodes[node].start + routes.nodes[node].length


@inlined
def has_tasks(data: ProblemData, routes: Routes, robot: int) -> bool:
    home = home_visit(data, robot)
    return routes.visits[home].following != home


@inlined
def route_end(data: ProblemData, routes: Routes, robot: int) -> float:
    """When the robot is done, or 0 if it has no task."""
    home = home_visit(data, robot)
    last = routes.visits[home].previous
    return 0.0 if last == home else finish_of(routes, routes.visits[last].node) + routes.visits[home].leg


@inlined
def note_node(routes: Routes, node: int) -> None:
    """Call before changing a node."""
    if not routes.nodes[node].changed:
        routes.nodes[node].changed = True
        routes.journal.changed_nodes[routes.counts[0].nodes] = node
        routes.counts[0].nodes += 1


@inlined
def _note_visit(routes: Routes, visit: int) -> None:
    if not routes.journal.visit_changed[visit]:
        routes.journal.visit_changed[visit] = True
        routes.journal.changed_visits[routes.counts[0].visits] = visit
        routes.counts[0].visits += 1


@inlined
def commit_or_undo(routes: Routes, keep: bool) -> None:
    """Keep the changes, or undo them."""
    journal = routes.journal
    for node in journal.changed_nodes[: routes.counts[0].nodes]:
        routes.nodes[node].changed = False
        if keep:
            journal.nodes[node] = routes.nodes[node]
        else:
            routes.nodes[node] = journal.nodes[node]
    for visit in journal.changed_visits[: routes.counts[0].visits]:
        journal.visit_changed[visit] = False
        if keep:
            journal.visits[visit] = routes.visits[visit]
        else:
            routes.visits[visit] = journal.visits[visit]
            if routes.visits[visit].robot != NOBODY:
                state = routes.states[routes.visits[visit].robot]
                state.has_loads = state.has_charges = False
                state.is_charged = state.has_best_stops = True
    routes.counts[0].nodes = 0
    routes.counts[0].visits = 0


@inlined
def _enqueue(routes: Routes, node: int, key: float) -> None:
    if not routes.nodes[node].queued and routes.nodes[node].status != DROPPED:
        routes.nodes[node].queued = True
        heap_push(routes.heap, node, key)


@inlined
def start_is_stale(routes: Routes, node: int) -> None:
    _enqueue(routes, node, -routes.nodes[node].tail if routes.has_tails else routes.nodes[node].start)


@inlined
def tail_is_stale(routes: Routes, node: int) -> None:
    if not routes.is_stale[node]:
        routes.is_stale[node] = True
        routes.stale[routes.counts[0].stale] = node
        routes.counts[0].stale += 1


@inlined
def list_conflicts(data: ProblemData, routes: Routes, task: int, conflicts: IntArray) -> int:
    """Put the placed tasks that conflict with this one in `conflicts`, and return how many there are."""
    count = 0
    if routes.nodes[task].has_conflicts:
        site = data.site[task]
        for other_site in data.sites.conflicts[data.sites.first_conflict[site] : data.sites.first_conflict[site + 1]]:
            for at in range(routes.site_tasks.first[other_site], routes.site_tasks.first[other_site + 1]):
                other = routes.site_tasks.item[at]
                conflicts[count] = other
                count += other != task and routes.nodes[other].status == PLACED
        routes.counts[0].work_units += (
            count // 2 + (data.sites.first_conflict[site + 1] - data.sites.first_conflict[site]) // 4
        )
    return count


@inlined
def link(routes: Routes, first: int, second: int) -> None:
    _note_visit(routes, first)
    _note_visit(routes, second)
    routes.visits[first].following = second
    routes.visits[second].previous = first


@inlined
def join(data: ProblemData, routes: Routes, first: int, second: int) -> None:
    """Make the second visit follow the first on the first one's route."""
    link(routes, first, second)
    visits = routes.visits
    robot = visits[first].robot
    visits[second].robot = robot
    visits[second].leg = travel_time(data, robot, visits[first].place, visits[second].place)
    state = routes.states[np.uint32(robot)]
    state.has_loads = state.has_charges = state.is_charged = state.has_best_stops = False


@inlined
def enter_route(data: ProblemData, routes: Routes, visit: int, previous: int) -> None:
    """Put the visit straight after another."""
    following = routes.visits[previous].following
    join(data, routes, previous, visit)
    join(data, routes, visit, following)
    tail_is_stale(routes, routes.visits[previous].node)
    start_is_stale(routes, routes.visits[following].node)


@inlined
def leave_route(data: ProblemData, routes: Routes, visit: int) -> None:
    previous = routes.visits[visit].previous
    following = routes.visits[visit].following
    join(data, routes, previous, following)
    _note_visit(routes, visit)
    routes.visits[visit].robot = NOBODY
    routes.visits[visit].leg = 0.0
    tail_is_stale(routes, routes.visits[previous].node)
    start_is_stale(routes, routes.visits[following].node)


@subroutine
def add_stop(data: ProblemData, routes: Routes, previous: int, charger: int) -> int:
    """Put a stop of no length and with no slot after a visit. Returns its node, or -1 if there is no room."""
    stop = routes.first_stop
    while stop < len(routes.nodes) and routes.nodes[stop].status != DROPPED:
        stop += 1
    if stop == len(routes.nodes):
        return -1
    routes.counts[0].stops = max(routes.counts[0].stops, stop + 1 - routes.first_stop)
    note_node(routes, stop)
    node = routes.nodes[stop]
    node.status = PLACED
    node.start = -np.inf
    node.length = routes.instant
    node.tail = routes.nodes[routes.visits[routes.visits[previous].following].node].tail + routes.instant
    node.end_visit = node.first_visit + 1
    _note_visit(routes, node.first_visit)
    routes.visits[node.first_visit].place = data.batteries.first_charger + charger
    enter_route(data, routes, node.first_visit, previous)
    start_is_stale(routes, stop)
    tail_is_stale(routes, stop)
    return stop


@subroutine
def join_slot(routes: Routes, stop: int, previous: int) -> None:
    """Give a stop the turn after this visit of a slot."""
    note_node(routes, stop)
    node = routes.nodes[stop]
    visit = node.end_visit
    node.end_visit = visit + 1
    following = routes.visits[previous].following
    link(routes, previous, visit)
    link(routes, visit, following)
    for other in (routes.visits[previous].node, routes.visits[visit].node, routes.visits[following].node):
        start_is_stale(routes, other)
        tail_is_stale(routes, other)


@inlined
def mark_waits(data: ProblemData, routes: Routes, task: int) -> None:
    """Mark what the task's waits link it to, after a change to the task itself."""
    if not routes.nodes[task].linked:
        return
    for at in range(data.successors.first[task], data.successors.first[task + 1]):
        start_is_stale(routes, data.successors.task[at])
    for at in range(data.predecessors.first[task], data.predecessors.first[task + 1]):
        tail_is_stale(routes, data.predecessors.task[at])


@subroutine
def take_out(data: ProblemData, routes: Routes, task: int, status: int) -> None:
    """Take the task off any routes, and make it pending or dropped."""
    node = routes.nodes[task]
    if node.status == PLACED:
        for visit in visits_on_routes(routes, task):
            leave_route(data, routes, visit)
        for other in routes.conflicts[: list_conflicts(data, routes, task, routes.conflicts)]:
            if routes.nodes[other].start < node.start:
                tail_is_stale(routes, other)
            else:
                start_is_stale(routes, other)
    note_node(routes, task)
    node.status = status
    node.length = max(data.shortest[task], routes.instant)
    mark_waits(data, routes, task)
    start_is_stale(routes, task)
    tail_is_stale(routes, task)


@inlined
def after_waits(data: ProblemData, routes: Routes, task: int) -> float:
    start = routes.release[task]
    if not routes.nodes[task].linked:
        return start
    for at in range(data.predecessors.first[task], data.predecessors.first[task + 1]):
        start = max(start, finish_of(routes, data.predecessors.task[at]) + data.predecessors.delay[at])
    return start


class BackwardSegment(NamedTuple):
    """What follows a finish: the time still needed, and the last finishes that break nothing and cost nothing."""

    needed: float
    latest: float
    soft_latest: float


@inlined
def through(backward: BackwardSegment, routes: Routes, node: int, lag: float) -> BackwardSegment:
    """Count in a node that can start so long after the finish."""
    follower = routes.nodes[node]
    return BackwardSegment(
        max(backward.needed, lag + follower.tail),
        min(backward.latest, follower.latest - lag),
        min(backward.soft_latest, follower.soft_latest - lag),
    )


@inlined
def backward_of_waits(data: ProblemData, routes: Routes, task: int) -> BackwardSegment:
    backward = BackwardSegment(0.0, routes.deadline[task], np.inf)
    if not routes.nodes[task].linked:
        return backward
    for at in range(data.successors.first[task], data.successors.first[task + 1]):
        if routes.nodes[data.successors.task[at]].status != DROPPED:
            backward = through(backward, routes, data.successors.task[at], data.successors.delay[at])
    return backward


@inlined
def set_tail(data: ProblemData, routes: Routes, task: int, backward: BackwardSegment) -> bool:
    """Returns whether anything changed."""
    node = routes.nodes[task]
    tail = backward.needed + node.length if routes.has_tails else 0.0
    latest = backward.latest - node.length
    soft_latest = min(backward.soft_latest, routes.soft_deadline[task]) - node.length
    if tail == node.tail and latest == node.latest and soft_latest == node.soft_latest:
        return False
    note_node(routes, task)
    node.tail = tail
    node.latest = latest
    node.soft_latest = soft_latest
    return True


@inlined
def visits_on_routes(routes: Routes, task: int) -> range:
    node = routes.nodes[task]
    return range(np.uint64(node.first_visit), np.uint64(node.end_visit if node.status == PLACED else 0))


@inlined
def _update_start(data: ProblemData, routes: Routes, task: int, conflicts: IntArray) -> None:
    node = routes.nodes[task]
    start = after_waits(data, routes, task)
    for visit in visits_on_routes(routes, task):
        previous = routes.visits[routes.visits[visit].previous].node
        start = max(start, finish_of(routes, previous) + routes.visits[visit].leg)
    count = list_conflicts(data, routes, task, conflicts) if node.status == PLACED else 0
    for at in range(count):
        if routes.nodes[conflicts[at]].tail > node.tail:
            start = max(start, finish_of(routes, conflicts[at]))
    if start == node.start:
        return
    note_node(routes, task)
    node.start = start
    for visit in visits_on_routes(routes, task):
        start_is_stale(routes, routes.visits[routes.visits[visit].following].node)
    if node.linked:
        routes.counts[0].work_units += data.successors.first[task + 1] - data.successors.first[task]
        for at in range(data.successors.first[task], data.successors.first[task + 1]):
            start_is_stale(routes, data.successors.task[at])
    for at in range(count):
        if routes.nodes[conflicts[at]].tail < node.tail:
            start_is_stale(routes, conflicts[at])


@inlined
def _update_tail(data: ProblemData, routes: Routes, task: int, conflicts: IntArray) -> None:
    node = routes.nodes[task]
    backward = backward_of_waits(data, routes, task)
    for visit in visits_on_routes(routes, task):
        following = routes.visits[routes.visits[visit].following]
        backward = through(backward, routes, following.node, following.leg)
    count = list_conflicts(data, routes, task, conflicts) if node.status == PLACED else 0
    for at in range(count):
        if routes.nodes[conflicts[at]].start > node.start:
            backward = through(backward, routes, conflicts[at], 0.0)
    if not set_tail(data, routes, task, backward):
        return
    for visit in visits_on_routes(routes, task):
        previous = routes.visits[routes.visits[visit].previous].node
        _enqueue(routes, previous, -routes.nodes[previous].start)
    if node.linked:
        routes.counts[0].work_units += data.predecessors.first[task + 1] - data.predecessors.first[task]
        for at in range(data.predecessors.first[task], data.predecessors.first[task + 1]):
            _enqueue(routes, data.predecessors.task[at], -routes.nodes[data.predecessors.task[at]].start)
    for at in range(count):
        if routes.nodes[conflicts[at]].start < node.start:
            _enqueue(routes, conflicts[at], -routes.nodes[conflicts[at]].start)


@subroutine
def update_times(data: ProblemData, routes: Routes) -> None:
    """Bring every stale start up to date, and then every stale tail."""
    counts = routes.counts[0]
    conflicts = routes.conflicts
    work_units = 0
    while routes.heap.size[0]:
        task = heap_pop(routes.heap)
        routes.nodes[task].queued = False
        _update_start(data, routes, task, conflicts)
        work_units += 2
    for task in routes.stale[: counts.stale]:
        routes.is_stale[task] = False
        _enqueue(routes, task, -routes.nodes[task].start)
    counts.stale = 0
    while routes.heap.size[0]:
        task = heap_pop(routes.heap)
        routes.nodes[task].queued = False
        _update_tail(data, routes, task, conflicts)
        work_units += 2
    counts.work_units += work_units


@kernel
def lay_out(
    data: ProblemData,
    routes: Routes,
    order: IntArray,
    robot: IntArray,
    placed: BoolArray,
    stops: Records,
    slots: IntArray,
) -> None:
    """Fill empty routes with the tasks of this order that are to be placed. The order's other tasks are pending.

    Each of the stops goes between them in its turn, and at its slot unless that is -1.
    """
    data = by_reference(data)
    routes = by_reference(routes)
    at = 0
    for position in range(len(order) + 1):
        while at < len(stops) and stops[at].turn <= position:
            last = routes.visits[home_visit(data, stops[at].robot)].previous
            stop = add_stop(data, routes, int(np.int64(last)), stops[at].charger)
            routes.nodes[stop].length = max(stops[at].length, routes.instant)
            routes.nodes[stop].tail = len(order) - position + 1 - (at + 1) / (len(stops) + 1)
            if slots[at] >= 0:
                join_slot(routes, stop, int(np.int64(routes.visits[routes.first_slot_visit + slots[at]].previous)))
            at += 1
        if position == len(order):
            break
        task = order[position]
        node = routes.nodes[task]
        note_node(routes, task)
        node.status = PLACED if placed[task] else PENDING
        node.start = -np.inf
        node.tail = len(order) - position  # orders the conflicting tasks until the true tails are known
        if placed[task]:
            node.end_visit = filled_visits(data, robot, task).stop
        for visit in visits_on_routes(routes, task):
            home = home_visit(data, robot[visit])
            join(data, routes, int(routes.visits[home].previous), int(np.int64(visit)))
            join(data, routes, int(np.int64(visit)), home)
            node.length = max(node.length, data.duration[task, robot[visit]])
        start_is_stale(routes, task)
        tail_is_stale(routes, task)
    update_times(data, routes)
