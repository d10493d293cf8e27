"""Re-matching along long cycles: lift one attempt from most tasks, and put them all back optimally.

With at most one attempt returning to each task, the gains are independent, so the best way back is a
maximum-weight matching. It is found by shortest augmenting paths over the possible pairs alone.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import BUDGET, PairGraph
from lightning_magnet.assignment.solvers.local_search.response import BestResponses, change, wake, wake_rivals
from lightning_magnet.assignment.solvers.state import PartialAssignment, gain
from lightning_magnet.assignment.solvers.work import Work, exhausted, spend
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.heap import (
    Heap,
    heap_least,
    heap_pop,
    heap_push,
)

_LIFTED_SHARE = 0.85
_WORK_PER_SCAN = 10


class Matching(NamedTuple):
    """Scratch space. A slot is a lifted attempt, numbered by the task that it came from."""

    lifted: IntArray  # (tasks,) each slot's old pair, or -1
    room: FloatArray  # (tasks,) what each slot may cost
    placed: IntArray  # (tasks,) each slot's new pair, or -1
    profit: FloatArray  # (tasks,) each slot's dual value
    holder: IntArray  # (tasks,) the slot at each task, or -1
    price: FloatArray  # (tasks,) each task's dual value
    distance: FloatArray  # (tasks,)
    via_slot: IntArray  # (tasks,)
    via_pair: IntArray  # (tasks,)
    done: BoolArray  # (tasks,)
    reached: IntArray  # (tasks,)
    spare: FloatArray  # (agents,)
    heap: Heap

    @classmethod
    def sized(cls, graph: PairGraph) -> "Matching":
        tasks = len(graph.reward)
        return cls(
            lifted=np.zeros(tasks, np.int64),
            room=np.zeros(tasks),
            placed=np.zeros(tasks, np.int64),
            profit=np.zeros(tasks),
            holder=np.zeros(tasks, np.int64),
            price=np.zeros(tasks),
            distance=np.full(tasks, np.inf),
            via_slot=np.zeros(tasks, np.int64),
            via_pair=np.zeros(tasks, np.int64),
            done=np.zeros(tasks, np.bool_),
            reached=np.zeros(tasks, np.int64),
            spare=np.zeros(graph.agents),
            heap=Heap.empty(4 * (len(graph.task) + tasks)),
        )


@inlined
def _random_user(search: BestResponses, task: int) -> int:
    """One of the pairs that have attempts at the task, or -1."""
    chosen = -1
    users = 0
    for at in range(search.by_task.first[task], search.by_task.first[task + 1]):
        pair = search.by_task.pair[at]
        if search.state.attempts[pair]:
            users += 1
            if np.random.random() * users < 1:
                chosen = pair
    return chosen


@subroutine
def _lift(graph: PairGraph, search: BestResponses, match: Matching, work: Work) -> None:
    for agent in range(len(match.spare)):
        match.spare[agent] = BUDGET - search.state.load[agent]
    tasks = len(match.lifted)
    offset = np.random.randint(tasks)
    for step in range(tasks):
        task = (offset + step) % tasks
        match.lifted[task] = match.placed[task] = match.holder[task] = -1
        match.price[task] = 0.0
        pair = -1 if exhausted(work) else _random_user(search, task)
        if pair >= 0 and np.random.random() < _LIFTED_SHARE:
            match.lifted[task] = pair
            # An agent's spare capacity goes to one of its slots, so that any outcome fits.
            match.room[task] = graph.cost[pair] + match.spare[graph.agent[pair]]
            match.spare[graph.agent[pair]] = 0.0
            change(graph, search, pair, -1)
    spend(work, len(graph.task) + _WORK_PER_SCAN * tasks)


@inlined
def _scan(
    graph: PairGraph,
    state: PartialAssignment,
    match: Matching,
    work: Work,
    slot: int,
    base: float,
    seen: int,
) -> int:
    """Relax the tasks that the slot could move to. Returns the new size of `reached`."""
    agent = graph.agent[match.lifted[slot]]
    for pair in range(graph.first[agent], graph.first[agent + 1]):
        task = graph.task[pair]
        if match.done[task] or graph.cost[pair] > match.room[slot] or state.attempts[pair] >= graph.limit[pair]:
            continue
        distance = base + match.price[task] - gain(graph, state, pair)
        if distance < match.distance[task] and match.heap.size[0] + 1 < len(match.heap.key):
            if match.distance[task] == np.inf:
                match.reached[seen] = task
                seen += 1
            match.distance[task] = distance
            match.via_slot[task] = slot
            match.via_pair[task] = pair
            heap_push(match.heap, task, distance)
    spend(work, _WORK_PER_SCAN + graph.first[agent + 1] - graph.first[agent])
    return seen


@subroutine
def _augment(graph: PairGraph, state: PartialAssignment, match: Matching, work: Work, root: int) -> None:
    """Add one slot to the matching, along the cheapest path to a free task or to dropping a slot."""
    match.heap.size[0] = 0
    seen = _scan(graph, state, match, work, root, 0.0, 0)
    least = 0.0
    end = -1
    while heap_least(match.heap) < least and not exhausted(work):
        task = heap_pop(match.heap)
        if match.done[task]:
            continue
        match.done[task] = True
        slot = match.holder[task]
        base = match.distance[task] + (match.profit[slot] if slot >= 0 else 0.0)
        if base < least:
            least = base
            end = task
        if slot >= 0:
            seen = _scan(graph, state, match, work, slot, base, seen)
    for at in range(seen):
        task = match.reached[at]
        if match.done[task] and match.holder[task] >= 0:
            rise = max(0.0, least - match.distance[task])
            match.price[task] += rise
            match.profit[match.holder[task]] -= rise
        match.done[task] = False
        match.distance[task] = np.inf
    match.profit[root] = -least
    if end >= 0 and match.holder[end] >= 0:
        match.placed[match.holder[end]] = -1
    while end >= 0:
        slot = match.via_slot[end]
        left = match.placed[slot]
        match.holder[end] = slot
        match.placed[slot] = match.via_pair[end]
        end = graph.task[left] if left >= 0 else -1


@subroutine
def rematch(graph: PairGraph, search: BestResponses, match: Matching, work: Work) -> None:
    """Re-match the plan, and queue the agents that this affects. It gets no worse, unless the work runs out."""
    _lift(graph, search, match, work)
    for slot in range(len(match.lifted)):
        if match.lifted[slot] >= 0 and not exhausted(work):
            _augment(graph, search.state, match, work, slot)
    for slot in range(len(match.lifted)):
        if match.placed[slot] >= 0:
            change(graph, search, match.placed[slot], 1)
    for slot in range(len(match.lifted)):
        left = match.lifted[slot]
        if match.placed[slot] != left and not exhausted(work):
            wake(search, graph.agent[left])
            spend(work, wake_rivals(graph, search, left, search.state.attempts[left] + 1))
