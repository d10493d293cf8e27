"""Compiled functions that only kernels call.

A `kernel` gets a wrapper that unpacks its arguments from Python. For one that takes a whole shop, compiling that
wrapper takes longer than compiling the function. These get none, and from Python they run as they are written.
"""

from typing import cast

import numpy as np
from numba.extending import register_jitable

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import Function

_SETTINGS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def inlined(function: Function) -> Function:
    """For one that is short or hot. A real call copies every array of its named tuples."""
    return cast(Function, register_jitable(**_SETTINGS, forceinline=True)(function))


def subroutine(function: Function) -> Function:
    """For one that is long, or called from several places."""
    return cast(Function, register_jitable(**_SETTINGS)(function))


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
