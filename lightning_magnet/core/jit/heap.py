"""A binary heap whose top is the item of least key, for kernels, which cannot use `heapq`'s lists."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined


class Heap(NamedTuple):
    item: NDArray[np.uint32]  # (room + 1,) numbered from 1
    key: FloatArray  # (room + 1,)
    size: IntArray  # (heaps,) usually one

    @classmethod
    def empty(cls, room: int, heaps: int = 1) -> "Heap":
        """Several heaps share the room, end to end. See `heap_among`."""
        return cls(item=np.empty(room + 1, np.uint32), key=np.empty(room + 1), size=np.zeros(heaps, np.int64))


@inlined
def heap_among(heaps: Heap, first: IntArray, number: int) -> Heap:
    """One of several, whose room begins at `first[number]`."""
    return Heap(heaps.item[first[number] :], heaps.key[first[number] :], heaps.size[number:])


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
def heap_append(heap: Heap, item: int, key: float) -> None:
    """Add an item without regard to the order, which `heapify` restores."""
    heap.size[0] += 1
    at = np.uint32(heap.size[0])
    heap.item[at] = item
    heap.key[at] = key


@inlined
def heapify(heap: Heap) -> None:
    for at in range(heap.size[0] // 2, 0, -1):
        _sink(heap, at, heap.item[at], heap.key[at])


@inlined
def heap_top(heap: Heap) -> int:
    return heap.item[1]


@inlined
def heap_least(heap: Heap) -> float:
    return heap.key[1] if heap.size[0] else np.inf


@inlined
def heap_pop(heap: Heap) -> int:
    """The item of least key."""
    least = heap.item[1]
    last = np.uint32(heap.size[0])
    heap.size[0] -= 1
    _sink(heap, 1, heap.item[last], heap.key[last])
    return least


@inlined
def heap_replace(heap: Heap, item: int, key: float) -> None:
    """Put an item in place of the top one."""
    _sink(heap, 1, item, key)


@inlined
def _sink(heap: Heap, position: int, item: int, key: float) -> None:
    """Write an item over that position, and move it down to its place."""
    size = np.uint32(heap.size[0])
    at = np.uint32(position)
    while 2 * at <= size:
        left = np.uint32(2 * at)
        child = np.uint32(left + (heap.key[min(np.uint32(left + 1), size)] < heap.key[left]))
        if heap.key[child] >= key:
            break
        heap.item[at] = heap.item[child]
        heap.key[at] = heap.key[child]
        at = child
    heap.item[at] = item
    heap.key[at] = key
