"""Lists of different lengths in two flat arrays, which is how kernels can read them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import IntArray


class RaggedList(NamedTuple):
    first: IntArray  # (lists + 1,) each list's slice of `item`
    item: IntArray  # (items,)

    @classmethod
    def grouped(cls, key: IntArray, count: int, item: IntArray) -> "RaggedList":
        """List `k` holds the items whose key is `k`, in their order."""
        # NumPy sorts short integers in linear time.
        order = np.argsort(key.astype(np.min_scalar_type(count)), kind="stable")
        return cls(offsets(np.bincount(key, minlength=count)), item[order])

    def of(self, key: int) -> IntArray:
        return self.item[self.first[key] : self.first[key + 1]]

    def each(self) -> list[IntArray]:
        return [self.item[begin:end] for begin, end in pairwise(self.first)]

    def keys(self) -> IntArray:
        """(items,) the list that each item is in."""
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))


def offsets(lengths: IntArray) -> IntArray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
