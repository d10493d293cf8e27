"""The problems that a model has learned from, so that it is never scored on them as if they were new."""

from collections.abc import Iterable

import numpy as np
import torch

from lightning_magnet.datasets.splits import Splits

_SPLITS = ("train", "val")


class Seen:
    """Digests of problems, by the split that they were used in."""

    def __init__(self) -> None:
        self._digests: dict[str, set[str]] = {split: set() for split in _SPLITS}

    def note(self, split: str, digests: Iterable[str]) -> None:
        self._digests[split].update(digests)

    def note_splits(self, splits: Splits) -> None:
        for split in _SPLITS:
            self.note(split, (example.digest for example in splits.named(split)))

    def listed(self, split: str) -> list[str]:
        return sorted(self._digests[split])

    def before(self, split: str) -> set[str]:
        """What may not be in a score on `split`."""
        return self._digests["train"] | (self._digests["val"] if split == "test" else set())

    def to_tensor(self) -> torch.Tensor:
        """(problems, 2): each digest's bits, and its split's number."""
        rows = [(int(digest, 16), at) for at, split in enumerate(_SPLITS) for digest in self.listed(split)]
        return torch.from_numpy(np.array(rows, np.uint64).reshape(-1, 2).view(np.int64))

    def note_tensor(self, rows: torch.Tensor) -> None:
        for bits, at in rows.cpu().numpy().view(np.uint64).tolist():
            self._digests[_SPLITS[at]].add(f"{bits:016x}")
