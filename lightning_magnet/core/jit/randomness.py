"""The random state from which kernels draw. Each thread has its own."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

_NUMBA = importlib.import_module("numba._helperlib")  # whose stubs lack these functions


def seed(number: int) -> None:
    _NUMBA.rnd_seed(_NUMBA.rnd_get_np_state_ptr(), int(number) % 2**32)


@contextmanager
def lent_to(generator: np.random.RandomState) -> Iterator[None]:
    """Have NumPy draw the numbers that kernels would have drawn next. They then go on from where it stopped."""
    state = _NUMBA.rnd_get_np_state_ptr()
    position, words = _NUMBA.rnd_get_state(state)
    generator.set_state(("MT19937", np.array(words, np.uint32), position, 0, 0.0))
    try:
        yield
    finally:
        after = generator.get_state(legacy=False)["state"]
        _NUMBA.rnd_set_state(state, (after["pos"], after["key"].tolist()))
