"""How problems reach a step: seeded, dealt out among ranks, and turned into tensors in DataLoader workers."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import torch
from lightning_fabric.utilities import move_data_to_device
from torch.utils.data import Dataset, DistributedSampler

from lightning_magnet.core.errors import InputError
from lightning_magnet.datasets.example import Example
from lightning_magnet.datasets.recipes import Recipe
from lightning_magnet.learning.loss import Loss

_FRESH = 0xF4E5  # keeps the seeds of fresh problems apart from those of any stored dataset
_MOST_DRAWS = 100


class Batch:
    """Problems of any mix of sizes. Not a dataclass, or Lightning would search the examples for tensors.

    Attributes:
        examples: The problems with their labels. A training batch leaves them in the worker that built it.
        tensors: What the loss's `collate` made of them.
        size: The number of problems.
        digests: Those of the problems that the model should remember having learned from.
    """

    def __init__(
        self,
        examples: Sequence[Example] = (),
        tensors: object = None,
        size: int | None = None,
        digests: Sequence[str] = (),
    ) -> None:
        self.digests = digests
        self.examples = examples
        self.tensors = tensors
        self.size = len(examples) if size is None else size

    def to(self, device: torch.device, **_: object) -> "Batch":
        if device.type == "cpu":
            return self
        return Batch(self.examples, move_data_to_device(self.tensors, device), self.size, self.digests)


class Position(NamedTuple):
    epoch: int
    problem: int

    @classmethod
    def of(cls, index: "Position | int") -> "Position":
        """Another sampler, such as that of `overfit_batches`, gives a bare index."""
        return index if isinstance(index, Position) else cls(0, index)


class EpochSampler(DistributedSampler[Position]):
    """Tells the dataset the epoch with each index, since a worker's copy of the dataset cannot know it."""

    def __iter__(self) -> Iterator[Position]:
        return (Position(self.epoch, index) for index in cast("Iterator[int]", super().__iter__()))


class StoredProblems(Dataset[tuple[Position, Example]]):
    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: Position | int) -> tuple[Position, Example]:
        position = Position.of(index)
        return position, self.examples[position.problem]


@dataclass(frozen=True)
class FreshProblems(Dataset[tuple[Position, Example]]):
    """New problems in each epoch, none of which is one that is held out for scoring."""

    recipes: Sequence[Recipe]
    count: int
    seeds: tuple[int, int]  # the data's and the run's
    held_out: Collection[str]

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: Position | int) -> tuple[Position, Example]:
        position = Position.of(index)
        recipe = self.recipes[position.problem % len(self.recipes)]
        for draw in range(_MOST_DRAWS):
            problem = recipe.draw(*self.seeds, *position, draw, _FRESH)
            example = Example(problem, index=position.problem, kind=recipe.kind)
            if example.digest not in self.held_out:
                return position, example
        raise InputError(f"the generator {recipe.kind} keeps drawing the same problems. It must use its rng.")


@dataclass(frozen=True)
class Collate:
    loss: Loss | None  # None where no PlannerModule is attached, and the step must collate
    seed: int

    def __call__(self, items: Sequence[tuple[Position, Example]]) -> Batch:
        examples = [example for _, example in items]
        if self.loss is None:
            return Batch(examples)
        rng = np.random.default_rng([self.seed, *items[0][0]])
        stored = [example.stored_digest for example in examples if example.stored_digest is not None]
        return Batch(tensors=self.loss.collate(examples, rng), size=len(examples), digests=stored)
