"""How hot loops are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import types

from lightning_magnet.core.jit import randomness
from lightning_magnet.core.jit.kernels import Kernel
from lightning_magnet.core.jit.linking import Callee, ForLinking
from lightning_magnet.core.jit.sources import note_files

Function = TypeVar("Function", bound=Callable[..., object])
_SETTINGS = {"nopython": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls and that allocates nothing, and cache it on disk.

    Without Numba's runtime, a named tuple of arrays is passed between kernels with no reference counting, which would
    otherwise cost more than the kernels' own work. The nearest `exercises.py` must reach it.
    """
    note_files(function)
    vars(function)["callee"] = compiled = Kernel(function, {**_SETTINGS, "nogil": True})
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A `subroutine` that is short or hot. A real call copies every array of its named tuples."""
    return _called(function, forceinline=True)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. From Python it runs as it is written.

    A `kernel` gets a wrapper that unpacks its arguments from Python, which can take longer to compile than it does.
    """
    return _called(function, forceinline=False)


def _called(function: Function, forceinline: bool) -> Function:
    note_files(function)
    settings = {**_SETTINGS, "no_cpython_wrapper": True, "forceinline": forceinline}
    callee = Callee(function, targetoptions=settings, pipeline_class=ForLinking)
    vars(function)["callee"] = callee  # Numba's own reference is weak
    callee.typingctx.insert_global(function, types.Dispatcher(callee))
    return function


def seed_kernels(seed: int) -> None:
    """Seed the random numbers that kernels draw on this thread."""
    randomness.seed(seed)
