"""How hot loops are compiled."""

import multiprocessing
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from lightning_magnet.core import clock
from lightning_magnet.core.jit.cache import KernelCache
from lightning_magnet.core.jit.sources import note_files

Function = TypeVar("Function", bound=Callable[..., object])
_SETTINGS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_CALLED_SETTINGS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _compiled(function: Function, **changes: bool) -> Function:
    settings: dict[str, Any] = {**_SETTINGS, **changes}
    note_files(function)
    of_numba = [getattr(numba.config, name) for name in ("BOUNDSCHECK", "OPT")]
    dispatcher = numba.njit(**settings)(function)
    with suppress(RuntimeError):  # no folder can be written to, so each process compiles for itself
        dispatcher._cache = KernelCache(function, (settings, _CALLED_SETTINGS, of_numba))
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and cache it on disk.

    Without Numba's runtime, a named tuple of arrays is passed between kernels with no reference
    counting, which would otherwise cost more than the kernels' own work.
    """
    return _compiled(function)


def managed(function: Function) -> Function:
    """A kernel with Numba's runtime, which typed lists need."""
    return _compiled(function, _nrt=True)


def inlined(function: Function) -> Function:
    """A `subroutine` that is short or hot. A real call copies every array of its named tuples."""
    note_files(function)
    return cast(Function, register_jitable(**_CALLED_SETTINGS, forceinline=True)(function))


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. From Python it runs as it is written.

    A `kernel` gets a wrapper that unpacks its arguments from Python, which can take longer to compile than it does.
    """
    note_files(function)
    return cast(Function, register_jitable(**_CALLED_SETTINGS)(function))


@kernel
def seed_kernels(seed: int) -> None:
    """Seed the random numbers that kernels draw on this thread."""
    np.random.seed(seed)


class _OffTheClock(event.Listener):
    """Numba holds its compiler lock while it compiles a kernel, and while it loads one from the cache."""

    def on_start(self, event: event.Event) -> None:
        clock.pause()

    def on_end(self, event: event.Event) -> None:
        clock.resume()


class _CompileNotice(event.Listener):
    """Says once that kernels are being compiled."""

    def __init__(self) -> None:
        self._told = False

    def on_start(self, event: event.Event) -> None:
        if not self._told and event.data["dispatcher"].__module__.startswith("lightning_magnet."):
            self._told = True
            if multiprocessing.parent_process() is None:  # workers would each repeat it
                print("Compiling the solvers. This happens once, and takes up to a minute.", file=sys.stderr)

    def on_end(self, event: event.Event) -> None:
        """Only the start is announced."""


event.register("numba:compiler_lock", _OffTheClock())
event.register("numba:compile", _CompileNotice())
