"""Compiled functions that only kernels call.

A `kernel` gets a wrapper that unpacks its arguments from Python. For one that takes a whole shop, compiling that
wrapper takes longer than compiling the function. These get none, and from Python they run as they are written.
"""

from typing import cast

from numba.extending import register_jitable

from lightning_magnet.core.compiled import Function

_SETTINGS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def inlined(function: Function) -> Function:
    """For one that is short or hot. A real call copies every array of its named tuples."""
    return cast(Function, register_jitable(**_SETTINGS, forceinline=True)(function))


def subroutine(function: Function) -> Function:
    """For one that is long, or called from several places."""
    return cast(Function, register_jitable(**_SETTINGS)(function))
