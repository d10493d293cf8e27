"""Each robot's sequence of tasks, with an order of all tasks along which heads and tails are quick to update."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.scheduling.data.precedence import Links
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.problem import TIME_ROUNDING

NODE = np.dtype(  # a task, or the two ends of a robot's sequence
    [
        ("length", "f8"),
        ("ready", "f8"),  # the earliest start that its release and waits allow
        ("finish", "f8"),
        ("successors_need", "f8"),  # the time that what waits for it needs after its finish
        ("tail", "f8"),  # from its start to the end of the schedule
        ("before", "u4"),
        ("following", "u4"),
        ("robot", "i8"),
        ("position", "i8"),  # in the order
    ]
)
_FIRST, _LAST = 0, 1


class Sequences(NamedTuple):
    nodes: NDArray[np.void]  # (tasks + robots,)
    order: NDArray[np.uint32]  # (tasks,) in which each comes after all that it must follow
    stale: IntArray  # (2,) the first position with a stale head, and the last with a stale tail
    carried: NDArray[np.uint32]  # (tasks,) those that move in the order along with a task
    is_carried: BoolArray  # (tasks + robots,)
    rounding: float

    @classmethod
    def sized(cls, data: ProblemData) -> "Sequences":
        tasks, robots = data.duration.shape
        nodes = np.zeros(tasks + robots, NODE)
        nodes["finish"][tasks:] = data.available
        nodes["robot"][tasks:] = np.arange(robots)
        return cls(
            nodes=nodes,
            order=np.zeros(tasks, np.uint32),
            stale=np.zeros(2, np.int64),
            carried=np.zeros(tasks, np.uint32),
            is_carried=np.zeros(tasks + robots, bool),
            rounding=0.0 if data.scale.whole else TIME_ROUNDING * data.horizon,
        )


@inlined
def _link(data: ProblemData, now: Sequences, task: int, after: int) -> None:
    node = now.nodes[task]
    node.before = after
    node.following = now.nodes[after].following
    node.robot = now.nodes[after].robot
    node.length = data.duration[task, node.robot]
    now.nodes[node.following].before = task
    now.nodes[after].following = task


@subroutine
def load(data: ProblemData, now: Sequences, order: IntArray, robot: IntArray) -> None:
    tasks = len(order)
    for end in range(tasks, len(now.nodes)):
        now.nodes[end].before = now.nodes[end].following = end
    for position, task in enumerate(order):
        _link(data, now, task, now.nodes[tasks + robot[task]].before)
        now.order[position] = task
        now.nodes[task].position = position
    now.stale[_FIRST] = 0
    now.stale[_LAST] = tasks - 1


@inlined
def retime(data: ProblemData, now: Sequences) -> float:
    """Bring heads and tails up to date, and return the makespan. Unsigned indices spare the tests for negative ones."""
    nodes = now.nodes
    tasks = len(now.order)
    for task in now.order[now.stale[_FIRST] :]:
        node = nodes[task]
        ready = data.release[task]
        at = np.uint64(data.predecessors.first[task])
        while at < np.uint64(data.predecessors.first[1:][task]):
            ready = max(ready, nodes[np.uint64(data.predecessors.task[at])].finish + data.predecessors.delay[at])
            at += np.uint64(1)
        node.ready = ready
        node.finish = max(ready, nodes[node.before].finish) + node.length
    for position in range(now.stale[_LAST], -1, -1):
        task = now.order[np.uint64(position)]
        node = nodes[task]
        needed = 0.0
        at = np.uint64(data.successors.first[task])
        while at < np.uint64(data.successors.first[1:][task]):
            needed = max(needed, nodes[np.uint64(data.successors.task[at])].tail + data.successors.delay[at])
            at += np.uint64(1)
        node.successors_need = needed
        node.tail = max(needed, nodes[node.following].tail) + node.length
    now.stale[_FIRST] = tasks
    now.stale[_LAST] = -1
    makespan = 0.0
    for end in range(tasks, len(nodes)):
        if nodes[end].before != end:
            makespan = max(makespan, nodes[nodes[end].before].finish)
    return makespan


@inlined
def _carry(now: Sequences, links: Links, first: int, last: int, step: int) -> None:
    """Move the task at one position of the order past another position, with all that must stay on its far side."""
    now.carried[0] = now.order[first]
    now.is_carried[now.order[first]] = True
    count = 1
    free = first
    for position in range(first + step, last + step, step):
        task = now.order[position]
        tied = now.is_carried[now.nodes[task].before if step > 0 else now.nodes[task].following]
        for at in range(links.first[task], links.first[task + 1]):
            tied |= now.is_carried[links.task[at]]
        if tied:
            now.carried[count] = task
            now.is_carried[task] = True
            count += 1
        else:
            now.order[free] = task
            now.nodes[task].position = free
            free += step
    for task in now.carried[:count]:
        now.is_carried[task] = False
        now.order[free] = task
        now.nodes[task].position = free
        free += step


@inlined
def move(data: ProblemData, now: Sequences, task: int, after: int) -> None:
    """Put the task straight after another node, which must make no cycle."""
    nodes = now.nodes
    tasks = len(now.order)
    node = nodes[task]
    nodes[node.before].following = node.following
    nodes[node.following].before = node.before
    _link(data, now, task, after)
    first = last = node.position
    if after < tasks and nodes[after].position > first:
        last = nodes[after].position
        _carry(now, data.predecessors, first, last, int(np.int64(1)))
    elif node.following < tasks and nodes[node.following].position < last:
        first = nodes[node.following].position
        _carry(now, data.successors, last, first, int(np.int64(-1)))
    now.stale[_FIRST] = first
    now.stale[_LAST] = last
