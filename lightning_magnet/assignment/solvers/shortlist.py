"""Marking each agent's or task's most promising pairs, so that later work can pass over the rest."""

import numpy as np

from lightning_magnet.assignment.solvers.heap import MaxHeap, push, replace_top
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.decorators import kernel


def mark_best(group: IntArray, score: FloatArray, counts: IntArray, marked: BoolArray) -> None:
    """Mark the `counts[g]` entries of highest score in each group g. Of equal scores, the first are marked."""
    room = np.minimum(counts, np.bincount(group, minlength=len(counts)))
    first = np.append(0, np.cumsum(room))
    kept = MaxHeap.sized(first[-1])
    _keep_best(group, score, first, np.zeros(len(counts), np.int64), kept)
    marked[kept.item[: first[-1]]] = True


@kernel
def _keep_best(group: IntArray, score: FloatArray, first: IntArray, size: IntArray, kept: MaxHeap) -> None:
    # The groups' heaps lie end to end, each with its worst entry on top.
    for entry in range(len(group)):
        own = group[entry]
        heap = MaxHeap(key=kept.key[first[own] :], item=kept.item[first[own] :])
        if size[own] < first[own + 1] - first[own]:
            size[own] = push(heap, size[own], -score[entry], entry)
        elif size[own] and -score[entry] < heap.key[0]:
            heap.item[0] = entry
            replace_top(heap, size[own], -score[entry])
