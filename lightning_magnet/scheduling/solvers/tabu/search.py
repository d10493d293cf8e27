"""Tabu search for job shops: a task of the critical path goes to an end of its block, or to another robot.

A block is a run of that path on one robot. Heads and tails give an estimate of each move without making it, and
tabu search makes the best that does not undo a recent one. Nothing here knows of deadlines or of conflicting tasks.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel
from lightning_magnet.core.jit.helpers import draw
from lightning_magnet.core.jit.ragged_lists import RaggedList
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.tabu.sequences import Sequences, load, move, retime

_WORK_UNITS_PER_STEP = 200_000
_TABU_SLOTS = 2**16
_TENURE, _TENURE_SPREAD = 5, 6  # moves for which two tasks may not go back to their old order
_ROBOT_TENURE = 8  # likewise, at least, for a task and its old robot
_DURATION_PENALTY = 0.2  # how much a slower robot counts against a move, beyond the path that it lengthens
_PATIENCE = 60  # moves per task with no gain, after which the search goes back to its best schedule
_KICKS = 3  # random moves that follow that
_LONGEST_JUMP = 60  # tasks that a move may pass
_LAST_RESORT = 1e30

_STATUS = np.dtype(
    [
        ("moves", "i8"),
        ("began", "i8"),  # the move at which it last went back
        ("gained", "i8"),  # the move at which `recent` last fell
        ("best", "f8"),
        ("recent", "f8"),  # the best makespan since it went back
    ]
)


class _Tabu(NamedTuple):
    until: IntArray  # (_TABU_SLOTS,) by a hash of two nodes: the move before which the first may not precede the second
    path: IntArray  # (tasks,) from its end to its beginning
    heads: FloatArray  # (tasks,) by position on the path
    choices: RaggedList  # the robots that can do each task
    best_order: IntArray  # (tasks,)
    best_robot: IntArray  # (tasks,)
    status: np.ndarray  # (1,)


class _Move(NamedTuple):
    cost: float
    task: int
    after: int  # the node that it will follow
    first: int  # the positions on the path of the tasks that it passes, where it keeps its robot
    last: int


def suits(data: ProblemData) -> bool:
    """Whether tabu search can be used, and is likely to do better than relocate."""
    has_chains = 2 * len(data.predecessors.task) >= len(data.site) > 0
    return data.basic and has_chains and not data.has_conflicts and not np.isfinite(data.deadline).any()


def work_units_per_move(data: ProblemData) -> int:
    return int(len(data.site) + len(data.predecessors.task) + 2 * np.count_nonzero(data.duration < np.inf))


class TabuSearch:
    """Tabu search with that move. Its work is counted in moves."""

    def __init__(self, data: ProblemData, start: Solution) -> None:
        tasks = len(data.site)
        self._data = data
        self._sequences = Sequences.sized(data)
        able = np.nonzero(data.duration < np.inf)
        self._tabu = _Tabu(
            until=np.zeros(_TABU_SLOTS, np.int64),
            path=np.zeros(tasks, np.int64),
            heads=np.zeros(tasks),
            choices=RaggedList.grouped(able[0], tasks, able[1]),
            best_order=start.order.copy(),
            best_robot=start.robot.copy(),
            status=np.zeros(1, _STATUS),
        )
        self._tabu.status["best"] = start.objective
        self._stride = min(1 + _WORK_UNITS_PER_STEP // work_units_per_move(data), 10 * tasks)

    @property
    def work(self) -> int:
        return int(self._tabu.status["moves"][0])

    def advance(self, progress: float, bound: float) -> None:
        _search(self._data, self._sequences, self._tabu, self._stride, bound)

    @property
    def found(self) -> tuple[float, float]:
        return 0.0, float(self._tabu.status["best"][0])

    def best(self) -> Solution:
        return Solution.of(self._data, self._tabu.best_order, self._tabu.best_robot)


@inlined
def _slot(first: int, second: int) -> int:
    return (first * 40_503 + second) & (_TABU_SLOTS - 1)


@inlined
def _trace_path(data: ProblemData, now: Sequences, path: IntArray, makespan: float) -> int:
    """Follow a longest path back from its end, at random where there are several. Returns its length."""
    nodes = now.nodes
    tasks = len(path)
    task = ties = 0
    for end in range(tasks, len(nodes)):
        if nodes[end].before < tasks and nodes[nodes[end].before].finish == makespan:
            ties += 1
            if draw(ties) == 0:
                task = nodes[end].before
    count = 0
    while task < tasks:
        path[count] = task
        count += 1
        node = nodes[task]
        free = nodes[node.before].finish
        if free > node.ready or (free == node.ready and draw(2)):
            task = node.before
            continue
        links = range(data.predecessors.first[task], data.predecessors.first[task + 1])
        task = tasks
        for at in links:
            if nodes[data.predecessors.task[at]].finish + data.predecessors.delay[at] == node.ready:
                task = data.predecessors.task[at]
    return count


@inlined
def _may_follow(data: ProblemData, now: Sequences, task: int, other: int) -> bool:
    """Whether no path leads from what waits for the task to the other one."""
    later = now.nodes[other]
    safe = True
    for at in range(data.successors.first[task], data.successors.first[task + 1]):
        successor = now.nodes[data.successors.task[at]]
        apart = (
            successor.finish + later.length > later.finish + now.rounding
            or successor.tail + now.rounding < later.tail + successor.length
        )
        safe &= apart and data.successors.task[at] != other
    return safe


@inlined
def _may_precede(data: ProblemData, now: Sequences, task: int, other: int) -> bool:
    """Whether no path leads from the other task to what this one waits for."""
    earlier = now.nodes[other]
    safe = True
    for at in range(data.predecessors.first[task], data.predecessors.first[task + 1]):
        predecessor = now.nodes[data.predecessors.task[at]]
        apart = (
            earlier.finish + predecessor.length > predecessor.finish + now.rounding
            or earlier.tail + now.rounding < predecessor.tail + earlier.length
        )
        safe &= apart and data.predecessors.task[at] != other
    return safe


@inlined
def _within_block(now: Sequences, tabu: _Tabu, early: int, late: int, forwards: bool) -> tuple[float, bool]:
    """The longest path through the tasks between two positions, if the one at an end moved to the other end.

    Also whether that is tabu. The path runs backwards, so `early` is the larger position.
    """
    nodes = now.nodes
    path = tabu.path
    moved = path[early] if forwards else path[late]
    target = late if forwards else early
    shift = -1 if forwards else 1
    time = nodes[nodes[path[early]].before].finish
    forbidden = False
    for at in range(early, late - 1, -1):
        task = moved if at == target else path[at + shift]
        tabu.heads[at] = max(time, nodes[task].ready)
        time = tabu.heads[at] + nodes[task].length
        forbidden |= tabu.until[_slot(task, moved) if forwards else _slot(moved, task)] > tabu.status[0].moves
    time = nodes[nodes[path[late]].following].tail
    longest = 0.0
    for at in range(late, early + 1):
        task = moved if at == target else path[at + shift]
        time = max(time, nodes[task].successors_need) + nodes[task].length
        longest = max(longest, tabu.heads[at] + time)
    return longest, forbidden


@inlined
def _cost(tabu: _Tabu, estimate: float, forbidden: bool, at_random: bool) -> float:
    """A tabu move that promises no new best is a last resort, and any of those will do."""
    if at_random or (forbidden and estimate >= tabu.status[0].recent):
        return _LAST_RESORT * (1 + np.random.random())
    return estimate


@inlined
def _better(best: _Move, other: _Move, noise: float) -> _Move:
    if other.cost > best.cost + noise:
        return best
    cost = other.cost - noise * np.random.random()
    return _Move(cost, other.task, other.after, other.first, other.last) if cost < best.cost else best


@inlined
def _best_in_blocks(data: ProblemData, now: Sequences, tabu: _Tabu, count: int, at_random: bool) -> _Move:
    path = tabu.path
    best = _Move(np.inf, -1, -1, 0, 0)
    late = 0
    while late < count:
        early = late
        while early + 1 < count and path[early + 1] == now.nodes[path[early]].before:
            early += 1
        for pair in range(2 * (early - late) - 1):
            # Each position is paired with the block's end, and each inner one with its beginning too.
            at_end = pair < early - late
            high = late + 1 + pair if at_end else early
            low = late if at_end else pair + 1 - early + 2 * late
            ends_path = late == 0 and at_end and high < early
            begins_path = (
                early == count - 1 and not at_end and now.nodes[path[early]].finish == now.nodes[path[early]].length
            )
            for forwards in (True, False):
                if ends_path or begins_path or high - low > _LONGEST_JUMP or (not forwards and high == low + 1):
                    continue
                task = path[high] if forwards else path[low]
                if _may_follow(data, now, task, path[low]) if forwards else _may_precede(data, now, task, path[high]):
                    estimate, forbidden = _within_block(now, tabu, high, low, forwards)
                    after = path[low] if forwards else now.nodes[path[high]].before
                    cost = _cost(tabu, estimate, forbidden, at_random)
                    best = _better(best, _Move(cost, task, after, low, high), 1e-3 * data.unit)
        late = early + 1
    return best


@inlined
def _best_on_other_robots(
    data: ProblemData, now: Sequences, tabu: _Tabu, count: int, at_random: bool, best: _Move
) -> _Move:
    nodes = now.nodes
    tasks = len(tabu.path)
    for task in tabu.path[:count]:
        node = nodes[task]
        left_behind = nodes[node.before].finish + nodes[node.following].tail
        for robot in tabu.choices.item[tabu.choices.first[task] : tabu.choices.first[task + 1]]:
            length = data.duration[task, robot]
            penalty = _DURATION_PENALTY * (length - node.length)
            if (
                robot == node.robot
                or max(left_behind, node.ready + length + node.successors_need) + penalty > best.cost
            ):
                continue
            forbidden = tabu.until[_slot(task, tasks + robot)] > tabu.status[0].moves
            after = tasks + robot
            while True:
                following = nodes[after].following
                estimate = (
                    max(node.ready, nodes[after].finish) + length + max(node.successors_need, nodes[following].tail)
                )
                estimate = max(estimate, left_behind)
                if estimate + penalty <= best.cost and (following >= tasks or _may_precede(data, now, task, following)):
                    cost = _cost(tabu, estimate, forbidden, at_random) + penalty
                    best = _better(best, _Move(cost, task, after, 0, -1), 1e-3 * data.unit)
                if (
                    following >= tasks
                    or nodes[following].tail <= node.successors_need
                    or not _may_follow(data, now, task, following)
                ):
                    break
                after = following
    return best


@inlined
def _forbid_undoing(now: Sequences, tabu: _Tabu, chosen: _Move) -> None:
    moves = tabu.status[0].moves
    if chosen.last < chosen.first:
        home = len(tabu.path) + now.nodes[chosen.task].robot
        tabu.until[_slot(chosen.task, home)] = moves + int(_ROBOT_TENURE * (1 + np.random.random()))
    until = moves + int(_TENURE + _TENURE_SPREAD * np.random.random())
    forwards = chosen.task == tabu.path[chosen.last]
    for passed in tabu.path[chosen.first : chosen.last + 1]:
        if passed != chosen.task:
            tabu.until[_slot(chosen.task, passed) if forwards else _slot(passed, chosen.task)] = until


@kernel
def _search(data: ProblemData, now: Sequences, tabu: _Tabu, moves: int, bound: float) -> None:
    data = by_reference(data)
    status = tabu.status[0]
    tasks = len(tabu.path)
    for _ in range(moves):
        if status.moves == 0 or status.moves - status.gained > _PATIENCE * tasks:
            load(data, now, tabu.best_order, tabu.best_robot)
            status.recent = np.inf
            status.gained = status.began = status.moves
        status.moves += 1
        makespan = retime(data, now)
        if makespan < status.best or (makespan < status.recent and status.moves - status.began > 10 * _KICKS):
            status.recent = makespan
            status.gained = status.moves
            if makespan <= status.best:
                status.best = makespan
                for at in range(tasks):
                    tabu.best_order[at] = now.order[at]
                    tabu.best_robot[at] = now.nodes[at].robot
            if makespan <= bound:
                return
        at_random = status.moves - status.began <= _KICKS
        count = _trace_path(data, now, tabu.path, makespan)
        chosen = _best_in_blocks(data, now, tabu, count, at_random)
        if len(tabu.choices.item) > tasks:
            chosen = _best_on_other_robots(data, now, tabu, count, at_random, chosen)
        if chosen.task >= 0:
            _forbid_undoing(now, tabu, chosen)
            move(data, now, chosen.task, chosen.after)
