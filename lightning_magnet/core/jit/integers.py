"""Integer constants to pass between kernels."""

from typing import cast

import numpy as np


def constant(value: int) -> int:
    """Numba compiles a kernel again for each Python integer that another passes it, but once for all of these."""
    return cast(int, np.int64(value))


ZERO = constant(0)
ONE = constant(1)
NONE = constant(-1)  # in place of an index
