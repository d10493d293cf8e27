"""Random numbers for dropout. Each problem has its own stream, so that its scores do not depend on its batch."""

import math
import zlib
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lightning_magnet.assignment.learning.inputs.masks import MIXING, STRIDE, draw_mask
from lightning_magnet.assignment.problem import AssignmentProblem

_WORD = 2**32


class Noise:
    """A hashed counter per problem: torch's own generators would take longer than the layers themselves."""

    def __init__(self, counters: NDArray[np.uint32]) -> None:
        self._counters = counters  # (problems,)
        self._on_device: Tensor | None = None

    @classmethod
    def seeded(cls, problems: Sequence[AssignmentProblem], seeds: Sequence[Sequence[int]]) -> "Noise":
        # The rewards join the seed, or every problem of one shape would share one draw's luck.
        counters = [
            zlib.crc32(problem.worth.tobytes(), zlib.crc32(np.array(seed, np.int64).tobytes()))
            for problem, seed in zip(problems, seeds)
        ]
        return cls(np.array(counters, np.uint32))

    @classmethod
    def from_torch(cls, problems: int) -> "Noise":
        """For training, where it follows torch's seed."""
        return cls(torch.randint(_WORD, (problems,)).numpy().astype(np.uint32))

    def generators(self) -> list[np.random.Generator]:
        return [np.random.default_rng(counter) for counter in self._counters]

    def dropout_mask(self, live: Tensor, shape: Sequence[int], rate: float) -> Tensor:
        """Factors for the rows that the (problems, ...) mask `live` marks, and 0 for any others.

        The last axis of `shape` is a row's width. The rest is the shape of `live`, or the count of its marked rows.
        """
        if live.device.type != "cpu":
            return self.device_mask(live, shape, rate)
        mask = np.zeros(shape, np.float32)
        draw_mask(self._counters, live.numpy().reshape(len(self._counters), -1), rate, mask.reshape(-1, shape[-1]))
        return torch.from_numpy(mask)

    def device_mask(self, live: Tensor, shape: Sequence[int], rate: float) -> Tensor:
        """The same bits from tensor operations, so that nothing the size of a layer is copied to a GPU."""
        if self._on_device is None:
            self._on_device = torch.as_tensor(self._counters.astype(np.int64), device=live.device)
        width, marked = shape[-1], live.flatten(1)
        stride = width * STRIDE % _WORD
        counter = (self._on_device[:, None] + (marked.cumsum(1) - 1) * stride).flatten()
        self._on_device = (self._on_device + marked.sum(1) * stride) % _WORD
        kept = marked.flatten()
        rows = math.prod(shape[:-1])
        if rows < live.numel():
            at = torch.nonzero_static(kept, size=rows)[:, 0]
            counter, kept = counter[at], kept[at]
        bits = (counter[:, None] + torch.arange(width, device=live.device) * STRIDE) % _WORD
        for shift, factor in MIXING:
            # As a signed number the factor is the same modulo 2**32, and the product fits in 64 bits.
            bits = (bits ^ (bits >> shift)) * (factor - _WORD) % _WORD
        survives = ((bits ^ (bits >> 16)) >= int(rate * _WORD)) & kept[:, None]
        return (survives * (1 / (1 - rate))).float().view(*shape)
