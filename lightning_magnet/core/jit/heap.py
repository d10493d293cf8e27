"""A binary heap whose top is the item of least key."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined


class Heap(NamedTuple):
    item: NDArray[np.uint32]  # (room + 1,) numbered from 1
    key: FloatArray  # (room + 1,)
    size: IntArray  # (1,)

    @classmethod
    def empty(cls, room: int) -> "Heap":
        return cls(item=np.empty(room + 1, np.uint32), key=np.empty(room + 1), size=np.zeros(1, np.int64))


@inlined
def heap_push(heap: Heap, item: int, key: float) -> None:
    heap.size[0] += 1
    at = np.uint32(heap.size[0])
    while at > 1 and heap.key[at >> 1] > key:
        heap.item[at] = heap.item[at >> 1]
        heap.key[at] = heap.key[at >> 1]
        at = np.uint32(at >> 1)
    heap.item[at] = item
    heap.key[at] = key


@inlined
def heap_least(heap: Heap) -> float:
    return heap.key[1] if heap.size[0] else np.inf


@inlined
def heap_pop(heap: Heap) -> int:
    """The item of least key."""
    least = heap.item[1]
    last = np.uint32(heap.size[0])
    heap.size[0] -= 1
    key = heap.key[last]
    at = np.uint32(1)
    while 2 * at < last:
        child = np.uint32(2 * at + (heap.key[2 * at + 1] < heap.key[2 * at]))
        if heap.key[child] >= key:
            break
        heap.item[at] = heap.item[child]
        heap.key[at] = heap.key[child]
        at = child
    heap.item[at] = heap.item[last]
    heap.key[at] = key
    return least
