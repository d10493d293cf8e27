"""Random numbers at inference. Each problem has its own stream, so that its scores do not depend on its batch."""

import zlib
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core.arrays import BoolArray
from lightning_magnet.core.compiled import inlined, kernel

_STRIDE = 0x9E3779B9  # odd, so that a stream repeats only after 2**32 numbers


class Noise:
    """A hashed counter per problem: torch's own generators would take longer than the layers themselves."""

    def __init__(self, problems: Sequence[AssignmentProblem], seed: Sequence[int]) -> None:
        # The rewards join the seed, or every problem of one shape would share one draw's luck.
        seeded = zlib.crc32(np.array(seed, np.int64).tobytes())
        self._counters = np.array([zlib.crc32(problem.reward.tobytes(), seeded) for problem in problems], np.uint32)

    def generators(self) -> list[np.random.Generator]:
        return [np.random.default_rng(counter) for counter in self._counters]

    def dropout_mask(self, live: Tensor, shape: Sequence[int], rate: float) -> Tensor:
        """Factors for the rows that the (problems, ...) mask `live` marks, and 0 for any others.

        The last axis of `shape` is a row's width. The rest is the shape of `live`, or the count of its marked rows.
        """
        mask = np.zeros(shape, np.float32)
        _draw(self._counters, live.cpu().numpy().reshape(len(self._counters), -1), rate, mask.reshape(-1, shape[-1]))
        return torch.as_tensor(mask, device=live.device)


@inlined
def _mixed(bits: np.uint32) -> np.uint32:
    """MurmurHash3's finaliser."""
    bits = np.uint32((bits ^ (bits >> 16)) * 0x85EBCA6B)
    bits = np.uint32((bits ^ (bits >> 13)) * 0xC2B2AE35)
    return np.uint32(bits ^ (bits >> 16))


@kernel
def _draw(counters: NDArray[np.uint32], live: BoolArray, rate: float, mask: NDArray[np.float32]) -> None:
    at, (rows, width) = 0, mask.shape
    threshold, kept = np.uint32(rate * 2**32), np.float32(1 / (1 - rate))
    for problem in range(len(live)):
        for marked in live[problem]:
            if marked:
                counter = counters[problem]
                for channel in range(width):
                    bits = _mixed(np.uint32(counter + channel * _STRIDE))
                    mask[at, channel] = kept * np.float32(bits >= threshold)
                counters[problem] = counter + width * _STRIDE
            if marked or rows == live.size:
                at += 1
