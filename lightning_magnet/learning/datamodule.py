"""The DataModule over a labelled dataset of either family."""

from collections.abc import Callable
from typing import Any

import pytorch_lightning as pl
import torch
from lightning_fabric.utilities import move_data_to_device
from torch.utils.data import DataLoader, DistributedSampler

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.family import Family
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.splits import Splits, load_splits
from lightning_magnet.datasets.store import Example

_SCORED_TOGETHER = 64


class Batch:
    """Problems of any mix of sizes. Not a dataclass, or Lightning would search the examples for tensors."""

    def __init__(self, examples: list[Example], tensors: Any = None) -> None:
        self.examples, self.tensors = examples, tensors

    def to(self, device: torch.device, **_: Any) -> "Batch":
        return Batch(self.examples, move_data_to_device(self.tensors, device))


class ProblemDataModule(pl.LightningDataModule):
    """It shards the problems itself, so give the Trainer `use_distributed_sampler=False`."""

    def __init__(
        self, family: Family, data: DataConfig, collate: Callable[[list[Example]], Batch], seed: int = 0
    ) -> None:
        super().__init__()
        self.data, self.collate, self.seed = data, collate, seed
        self.splits: Splits = load_splits(family, data)
        self.trainable: Any = [example for example in self.splits.train if example.plan is not None]
        if not self.trainable or not self.splits.val:
            raise InputError("there are too few labelled problems to train and validate on. Raise data.size.")

    @property
    def _shard(self) -> tuple[int, int]:
        return (self.trainer.world_size, self.trainer.global_rank) if self.trainer else (1, 0)

    def train_dataloader(self) -> DataLoader:
        sampler: DistributedSampler = DistributedSampler(self.trainable, *self._shard, seed=self.seed)
        return DataLoader(self.trainable, self.data.batch_size, sampler=sampler, collate_fn=self.collate)

    def val_dataloader(self) -> DataLoader:
        return self._scoring_loader(self.splits.val)

    def test_dataloader(self) -> DataLoader:
        return self._scoring_loader(self.splits.test)

    def _scoring_loader(self, examples: Any) -> DataLoader:
        # A DistributedSampler would repeat problems to even the shards, and so skew the mean.
        ranks, rank = self._shard
        if len(examples) < ranks:
            raise InputError(f"{len(examples)} problems cannot be scored on {ranks} devices. Raise data.size.")
        return DataLoader(examples[rank::ranks], _SCORED_TOGETHER, collate_fn=Batch)
