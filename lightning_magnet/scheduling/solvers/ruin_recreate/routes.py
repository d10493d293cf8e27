"""A schedule as a graph that is changed in place: each robot's route, the waits, and an order of conflicting tasks.

Every task knows its earliest start, and what must follow it. A change is passed on only as far as it alters those,
and can be undone. Starts rise and tails fall along every arc, so the one gives the order of conflicting tasks while the
other is being brought up to date.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel, subroutine
from lightning_magnet.core.jit.heap import Heap, heap_pop, heap_push
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.core.jit.ragged_lists import RaggedList
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.scheduling.data.partial_schedule import NOBODY, travel_time
from lightning_magnet.scheduling.data.problem_data import ProblemData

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
        ("first_visit", "u4"),
        ("end_visit", "u4"),
        ("has_conflicts", "u4"),  # whether another task conflicts with it
    ]
)
VISIT = np.dtype(  # of a robot in a task's team, or at its home
    [
        ("node", "u4"),
        ("robot", "i4"),
        ("previous", "u4"),  # the visits next to it on the robot's route
        ("following", "u4"),
        ("leg", "f8"),  # the time of the way to it
    ]
)
COUNTS = np.dtype([(name, "i8") for name in ("nodes", "visits", "stale", "work_units", "iterations")])


class UndoLog(NamedTuple):
    """The graph as it was last kept, and what has changed since."""

    nodes: Records  # (places,)
    visits: Records  # (visits + robots,)
    changed_nodes: Indices
    changed_visits: Indices
    visit_changed: BoolArray


class Routes(NamedTuple):
    nodes: Records  # (places,)
    visits: Records  # (visits + robots,)
    counts: Records  # (1,) the lengths of the journal's lists and of `stale`, and the work done
    journal: UndoLog
    heap: Heap  # the tasks to time again
    stale: Indices  # (tasks,) those whose tails are stale
    is_stale: BoolArray  # (tasks,)
    site_tasks: RaggedList
    tasks: int
    instant: float  # the length of a task that takes no time, so that no two on a path start together

    @classmethod
    def empty(cls, data: ProblemData) -> "Routes":
        tasks, robots = data.duration.shape
        instant = 1e-12 * tasks * data.unit + 4e-15 * data.head.max(initial=0)
        nodes = np.zeros(tasks + robots, NODE)
        nodes["start"][tasks:] = data.available
        nodes["length"][:tasks] = np.maximum(data.shortest, instant)
        nodes["latest"] = np.concatenate([data.deadline, data.shift_end])
        nodes["soft_latest"] = np.inf
        nodes["status"] = np.concatenate([np.where(data.required, PENDING, DROPPED), np.full(robots, PLACED)])
        visits = np.zeros(data.teams.first_visit[-1] + robots, VISIT)
        visits["node"] = np.repeat(np.arange(tasks + robots), np.concatenate([data.team_size, np.ones(robots, int)]))
        visits["robot"] = NOBODY
        visits["robot"][len(visits) - robots :] = np.arange(robots)
        visits["previous"] = visits["following"] = np.arange(len(visits))
        site_tasks = RaggedList.grouped(data.site, len(data.sites.first_conflict) - 1, np.arange(tasks))
        conflicting_sites = np.diff(data.sites.first_conflict)
        nodes["has_conflicts"][:tasks] = (conflicting_sites * np.diff(site_tasks.first) > 1)[data.site]
        nodes["linked"][:tasks] = np.diff(data.predecessors.first) + np.diff(data.successors.first) > 0
        nodes["first_visit"][:tasks] = data.teams.first_visit[:-1]
        nodes["end_visit"][:tasks] = data.teams.first_visit[1:]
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
            stale=np.empty(tasks, np.uint32),
            is_stale=np.zeros(tasks, bool),
            site_tasks=site_tasks,
            tasks=tasks,
            instant=float(instant),
        )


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
    routes.counts[0].nodes = 0
    routes.counts[0].visits = 0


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
def join(data: ProblemData, routes: Routes, first: int, second: int) -> None:
    """Make the second visit follow the first on the first one's route."""
    visits = routes.visits
    _note_visit(routes, first)
    _note_visit(routes, second)
    visits[first].following = second
    visits[second].previous = first
    visits[second].robot = visits[first].robot
    visits[second].leg = travel_time(data, visits[first].robot, visits[first].node, visits[second].node)


@inlined
def mark_waits(data: ProblemData, routes: Routes, task: int) -> None:
    """Mark what the task's waits link it to, after a change to the task itself."""
    for at in range(data.successors.first[task], data.successors.first[task + 1]):
        start_is_stale(routes, data.successors.task[at])
    for at in range(data.predecessors.first[task], data.predecessors.first[task + 1]):
        tail_is_stale(routes, data.predecessors.task[at])


@subroutine
def take_out(data: ProblemData, routes: Routes, task: int, status: int, conflicts: IntArray) -> None:
    """Take the task off any routes, and make it pending or dropped."""
    node = routes.nodes[task]
    if node.status == PLACED:
        for visit in range(data.teams.first_visit[task], data.teams.first_visit[task + 1]):
            previous = routes.visits[visit].previous
            following = routes.visits[visit].following
            join(data, routes, previous, following)
            _note_visit(routes, visit)
            routes.visits[visit].robot = NOBODY
            routes.visits[visit].leg = 0.0
            tail_is_stale(routes, routes.visits[previous].node)
            start_is_stale(routes, routes.visits[following].node)
        for other in conflicts[: list_conflicts(data, routes, task, conflicts)]:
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
    start = data.release[task]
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
    backward = BackwardSegment(0.0, data.deadline[task], np.inf)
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
    tail = backward.needed + node.length
    latest = backward.latest - node.length
    soft_latest = min(backward.soft_latest, data.objective.soft_deadline[task]) - node.length
    if tail == node.tail and latest == node.latest and soft_latest == node.soft_latest:
        return False
    note_node(routes, task)
    node.tail = tail
    node.latest = latest
    node.soft_latest = soft_latest
    return True


@inlined
def _visits_on_routes(routes: Routes, task: int) -> range:
    node = routes.nodes[task]
    return range(np.uint64(node.first_visit), np.uint64(node.end_visit if node.status == PLACED else 0))


@inlined
def _update_start(data: ProblemData, routes: Routes, task: int, conflicts: IntArray) -> None:
    node = routes.nodes[task]
    start = after_waits(data, routes, task)
    for visit in _visits_on_routes(routes, task):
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
    for visit in _visits_on_routes(routes, task):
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
    for visit in _visits_on_routes(routes, task):
        following = routes.visits[routes.visits[visit].following]
        backward = through(backward, routes, following.node, following.leg)
    count = list_conflicts(data, routes, task, conflicts) if node.status == PLACED else 0
    for at in range(count):
        if routes.nodes[conflicts[at]].start > node.start:
            backward = through(backward, routes, conflicts[at], 0.0)
    if not set_tail(data, routes, task, backward):
        return
    for visit in _visits_on_routes(routes, task):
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
def update_times(data: ProblemData, routes: Routes, conflicts: IntArray) -> None:
    """Bring every stale start up to date, and then every stale tail."""
    counts = routes.counts[0]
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
    data: ProblemData, routes: Routes, order: IntArray, robot: IntArray, placed: BoolArray, conflicts: IntArray
) -> None:
    """Fill empty routes with the tasks of this order that are to be placed. The order's other tasks are pending."""
    data = by_reference(data)
    routes = by_reference(routes)
    for position, task in enumerate(order):
        node = routes.nodes[task]
        note_node(routes, task)
        node.status = PLACED if placed[task] else PENDING
        node.start = -np.inf
        node.tail = len(order) - position  # orders the conflicting tasks until the true tails are known
        for visit in _visits_on_routes(routes, task):
            home = home_visit(data, robot[visit])
            join(data, routes, int(routes.visits[home].previous), int(np.int64(visit)))
            join(data, routes, int(np.int64(visit)), home)
            node.length = max(node.length, data.duration[task, robot[visit]])
        start_is_stale(routes, task)
        tail_is_stale(routes, task)
    update_times(data, routes, conflicts)
