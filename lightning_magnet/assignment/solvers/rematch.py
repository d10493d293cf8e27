"""Re-matching along long cycles: lift one attempt from most tasks, and put them all back optimally.

With at most one attempt returning to each task, the gains are independent, so the best way back is a
maximum-weight matching. It is found by shortest augmenting paths over the possible pairs alone.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import BUDGET, PairGraph
from lightning_magnet.assignment.solvers.heap import Heap, drop_top, push
from lightning_magnet.assignment.solvers.state import State, change, wake, wake_rivals
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, kernel

_LIFTED_SHARE = 0.85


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
        whole, real = np.zeros((6, tasks), np.int64), np.zeros((3, tasks))
        return cls(
            whole[0], real[0], whole[1], real[1], whole[2], real[2], np.full(tasks, np.inf), whole[3], whole[4],
            np.zeros(tasks, np.bool_), whole[5], np.zeros(graph.agents), Heap.sized(4 * (len(graph.task) + tasks)),
        )  # fmt: skip


@kernel
def _lift(graph: PairGraph, state: State, match: Matching) -> None:
    for agent in range(len(match.spare)):
        match.spare[agent] = BUDGET - state.load[agent]
    tasks = len(match.lifted)
    offset = np.random.randint(tasks)
    for step in range(tasks):
        task = (offset + step) % tasks
        match.lifted[task] = match.placed[task] = match.holder[task] = -1
        match.price[task], users = 0.0, 0
        for at in range(state.task_first[task], state.task_first[task + 1]):
            if state.attempts[state.task_pairs[at]]:
                users += 1
                if np.random.random() * users < 1:
                    match.lifted[task] = state.task_pairs[at]
        if users and np.random.random() < _LIFTED_SHARE:
            pair = match.lifted[task]
            # An agent's spare capacity goes to one of its slots, so that any outcome fits.
            match.room[task] = graph.cost[pair] + match.spare[graph.agent[pair]]
            match.spare[graph.agent[pair]] = 0.0
            change(graph, state, pair, np.int64(-1))  # type: ignore[arg-type]
        else:
            match.lifted[task] = -1


@inlined
def _scan(
    graph: PairGraph, state: State, match: Matching, slot: int, base: float, size: int, seen: int
) -> tuple[int, int]:
    agent = graph.agent[match.lifted[slot]]
    for pair in range(graph.first[agent], graph.first[agent + 1]):
        task = graph.task[pair]
        if match.done[task] or graph.cost[pair] > match.room[slot] or state.attempts[pair] >= graph.limit[pair]:
            continue
        distance = base + match.price[task] - state.missed[task] * graph.chance[pair]
        if distance < match.distance[task] and size + 1 < len(match.heap.key):
            if match.distance[task] == np.inf:
                match.reached[seen] = task
                seen += 1
            match.distance[task], match.via_slot[task], match.via_pair[task] = distance, slot, pair
            size = push(match.heap, size, -distance, task)
    return size, seen


@kernel
def _augment(graph: PairGraph, state: State, match: Matching, root: int) -> None:
    """Add one slot to the matching, along the cheapest path to a free task or to dropping a slot."""
    size, seen = _scan(graph, state, match, root, 0.0, np.int64(0), np.int64(0))  # type: ignore[arg-type]
    least, end = 0.0, -1
    while size and -match.heap.key[0] < least:
        task = match.heap.item[0]
        size = drop_top(match.heap, size)
        if match.done[task]:
            continue
        match.done[task], slot = True, match.holder[task]
        base = match.distance[task] + (match.profit[slot] if slot >= 0 else 0.0)
        if base < least:
            least, end = base, task
        if slot >= 0:
            size, seen = _scan(graph, state, match, slot, base, size, seen)
    for at in range(seen):
        task = match.reached[at]
        if match.done[task] and match.holder[task] >= 0:
            rise = max(0.0, least - match.distance[task])
            match.price[task] += rise
            match.profit[match.holder[task]] -= rise
        match.done[task], match.distance[task] = False, np.inf
    match.profit[root] = -least
    if end >= 0 and match.holder[end] >= 0:
        match.placed[match.holder[end]] = -1
    while end >= 0:
        slot = match.via_slot[end]
        left = match.placed[slot]
        match.holder[end], match.placed[slot] = slot, match.via_pair[end]
        end = graph.task[left] if left >= 0 else -1


@kernel
def rematch(graph: PairGraph, state: State, match: Matching) -> None:
    """Re-match the plan, which makes it no worse, and queue the agents that this affects."""
    _lift(graph, state, match)
    for slot in range(len(match.lifted)):
        if match.lifted[slot] >= 0:
            _augment(graph, state, match, slot)
    for slot in range(len(match.lifted)):
        if match.placed[slot] >= 0:
            change(graph, state, match.placed[slot], np.int64(1))  # type: ignore[arg-type]
    for slot in range(len(match.lifted)):
        if match.placed[slot] != match.lifted[slot]:
            wake(state, graph.agent[match.lifted[slot]])
            wake_rivals(graph, state, match.lifted[slot], np.bool_(False))  # type: ignore[arg-type]
