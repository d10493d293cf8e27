"""Marking each agent's or task's most promising pairs, so that later work can pass over the rest."""

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.decorators import kernel
from lightning_magnet.core.jit.heap import (
    Heap,
    heap_among,
    heap_least,
    heap_push,
    heap_replace,
)


def mark_best(group: IntArray, score: FloatArray, counts: IntArray, marked: BoolArray) -> None:
    """Mark the `counts[g]` entries of highest score in each group g. Of equal scores, the first are marked."""
    room = np.minimum(counts, np.bincount(group, minlength=len(counts)))
    first = np.append(0, np.cumsum(room))
    kept = Heap.empty(first[-1], len(counts))
    _keep_best(group, score, first, kept)
    marked[kept.item[1:]] = True


@kernel
def _keep_best(group: IntArray, score: FloatArray, first: IntArray, kept: Heap) -> None:
    for entry in range(len(group)):
        own = group[entry]
        heap = heap_among(kept, first, own)
        if heap.size[0] < first[own + 1] - first[own]:
            heap_push(heap, entry, score[entry])
        elif score[entry] > heap_least(heap):
            heap_replace(heap, entry, score[entry])
