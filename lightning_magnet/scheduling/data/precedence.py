"""The waits as a graph: an order that respects them, their cycles, and the times that they imply."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.decorators import kernel
from lightning_magnet.core.jit.ragged_lists import RaggedList
from lightning_magnet.scheduling.problem import WaitColumns


class Links(NamedTuple):
    """Each task's waits in one direction."""

    first: IntArray  # (tasks + 1,) each task's slice of the next two
    task: IntArray  # (waits,) the other end
    delay: FloatArray  # (waits,)

    @classmethod
    def of(cls, owner: IntArray, other: IntArray, delay: FloatArray, tasks: int) -> "Links":
        first, order = RaggedList.grouped(owner, tasks, np.arange(len(owner)))
        return cls(first, other[order], delay[order])


def ordered(waits: WaitColumns, allowed: BoolArray) -> IntArray:
    """The allowed tasks in an order that respects the waits, less those that wait for a cycle or a task not allowed."""
    blockers = np.bincount(waits.task, minlength=len(allowed)) + ~allowed
    order = np.empty(len(allowed), np.int64)
    return order[: _sort(RaggedList.grouped(waits.after, len(allowed), waits.task), blockers, order)]


@kernel
def _sort(waiting: RaggedList, blockers: IntArray, order: IntArray) -> int:
    count = 0
    for task in range(len(blockers)):
        if blockers[task] == 0:
            order[count] = task
            count += 1
    done = 0
    while done < count:
        for at in range(waiting.first[order[done]], waiting.first[order[done] + 1]):
            task = waiting.item[at]
            blockers[task] -= 1
            if blockers[task] == 0:
                order[count] = task
                count += 1
        done += 1
    return count


def cycle(waits: WaitColumns, among: BoolArray) -> list[int]:
    """The positions of waits that lead from one of these tasks back to itself. Tasks that they wait for count too."""
    stuck = np.ones(len(among), bool)
    stuck[ordered(waits, stuck)] = False
    if not (stuck & among).any():
        return []
    wait_of = np.full(len(among), -1)
    blocking = np.flatnonzero(stuck[waits.after])
    wait_of[waits.task[blocking]] = blocking
    seen: dict[int, int] = {}
    task = int((stuck & among).argmax())
    while task not in seen:
        seen[task] = len(seen)
        task = int(waits.after[wait_of[task]])
    loop = [*list(seen)[seen[task] :], task]
    return [int(wait_of[waiting]) for waiting, _ in pairwise(loop)][::-1]


@kernel
def push(links: Links, order: IntArray, length: FloatArray, times: FloatArray) -> None:
    """Raise the time of each task's linked tasks to its own time, plus its length and the delay."""
    for task in order:
        for at in range(links.first[task], links.first[task + 1]):
            times[links.task[at]] = max(times[links.task[at]], times[task] + length[task] + links.delay[at])
