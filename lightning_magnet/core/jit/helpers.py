"""Small helpers of the scheduling kernels."""

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined

Features = NDArray[np.float32]  # what a network is given
Records = NDArray[np.void]


@inlined
def draw(count: int) -> int:
    """One of so many numbers from 0. It is several times quicker than `randint`."""
    return int(np.random.random() * count)


@inlined
def insert_sorted(items: IntArray, keys: FloatArray, count: int, item: int, key: float) -> int:
    """Keep the items of least key in order, as many as there is room for. Returns how many there are."""
    if count == len(items) and key >= keys[count - 1]:
        return count
    at = min(count, len(items) - 1)
    while at and keys[at - 1] > key:
        items[at] = items[at - 1]
        keys[at] = keys[at - 1]
        at -= 1
    items[at] = item
    keys[at] = key
    return min(count + 1, len(items))
