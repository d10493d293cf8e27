"""The line graph's sum over neighbours on the CPU, in two passes over the values where torch would make five."""

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.jit.decorators import kernel

Floats = NDArray[np.float32]


@kernel
def sum_over_cliques(values: Floats, column: IntArray, factors: Floats, sums: Floats, out: Floats) -> None:
    """Write into `out` each node's weighted sum of itself, its row and its column.

    Args:
        values: (rows, slots, width), as is `out`.
        column: (rows, slots) each node's column.
        factors: (rows, slots, 4) a node's scale, and the weights of itself, its row and its column.
        sums: (columns + 1, width) zeros. The last is for the row at hand.
    """
    rows, slots, width = values.shape
    for row in range(rows):
        for slot in range(slots):
            scale, at = factors[row, slot, 0], column[row, slot]
            for channel in range(width):
                sums[at, channel] += scale * values[row, slot, channel]
    last = len(sums) - 1
    for row in range(rows):
        for channel in range(width):
            sums[last, channel] = 0
        for slot in range(slots):
            scale = factors[row, slot, 0]
            for channel in range(width):
                sums[last, channel] += scale * values[row, slot, channel]
        for slot in range(slots):
            own = factors[row, slot, 0] * factors[row, slot, 1]
            of_row, of_column, at = factors[row, slot, 2], factors[row, slot, 3], column[row, slot]
            for channel in range(width):
                neighbours = of_row * sums[last, channel] + of_column * sums[at, channel]
                out[row, slot, channel] = own * values[row, slot, channel] + neighbours
