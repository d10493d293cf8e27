"""A binary max-heap in two preallocated arrays, for kernels, which cannot use `heapq`'s lists."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined
from lightning_magnet.core.jit.integers import ZERO


class MaxHeap(NamedTuple):
    key: FloatArray
    item: IntArray

    @classmethod
    def sized(cls, room: int) -> "MaxHeap":
        return cls(key=np.empty(room + 1), item=np.empty(room + 1, np.int64))


@inlined
def put(heap: MaxHeap, at: int, key: float, item: int) -> None:
    """Write an entry, without regard to the order."""
    heap.key[at] = key
    heap.item[at] = item


@inlined
def _sink(heap: MaxHeap, size: int, at: int, key: float, item: int) -> None:
    """Put an entry at position `at`, and move it down to its place."""
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += (child + 1 < size) & (heap.key[child + 1] > heap.key[child])
        if heap.key[child] <= key:
            break
        put(heap, at, heap.key[child], heap.item[child])
        at = child
    put(heap, at, key, item)


@inlined
def heapify(heap: MaxHeap, size: int) -> None:
    for at in range(size // 2 - 1, -1, -1):
        _sink(heap, size, at, heap.key[at], heap.item[at])


@inlined
def drop_top(heap: MaxHeap, size: int) -> int:
    _sink(heap, size - 1, ZERO, heap.key[size - 1], heap.item[size - 1])
    return size - 1


@inlined
def replace_top(heap: MaxHeap, size: int, key: float) -> None:
    _sink(heap, size, ZERO, key, heap.item[0])


@inlined
def push(heap: MaxHeap, size: int, key: float, item: int) -> int:
    at = size
    while at > 0 and heap.key[(at - 1) // 2] < key:
        parent = (at - 1) // 2
        put(heap, at, heap.key[parent], heap.item[parent])
        at = parent
    put(heap, at, key, item)
    return size + 1
