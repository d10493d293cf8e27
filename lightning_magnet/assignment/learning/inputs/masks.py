"""Dropout masks from hashed counters, on the CPU."""

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import BoolArray
from lightning_magnet.core.jit.decorators import inlined, kernel

STRIDE = 0x9E3779B9  # odd, so that a stream repeats only after 2**32 numbers
MIXING = ((16, 0x85EBCA6B), (13, 0xC2B2AE35))


@inlined
def _mixed(bits: np.uint32) -> np.uint32:
    """MurmurHash3's finaliser."""
    for shift, factor in MIXING:
        bits = np.uint32((bits ^ (bits >> shift)) * factor)
    return np.uint32(bits ^ (bits >> 16))


@kernel
def draw_mask(counters: NDArray[np.uint32], live: BoolArray, rate: float, mask: NDArray[np.float32]) -> None:
    at, (rows, width) = 0, mask.shape
    threshold, kept = np.uint32(rate * 2**32), np.float32(1 / (1 - rate))
    for problem in range(len(live)):
        for marked in live[problem]:
            if marked:
                counter = counters[problem]
                for channel in range(width):
                    bits = _mixed(np.uint32(counter + channel * STRIDE))
                    mask[at, channel] = kept * np.float32(bits >= threshold)
                counters[problem] = counter + width * STRIDE
            if marked or rows == live.size:
                at += 1
