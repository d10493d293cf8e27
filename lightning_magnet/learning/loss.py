"""What a scorer is trained on."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic

import numpy as np
from torch import Tensor, nn
from typing_extensions import TypeVar

from lightning_magnet.core.problem import PlanT, ProblemT
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.model import Decoder, Model
from lightning_magnet.planning.networks import LossTraits

BatchT = TypeVar("BatchT", default=object)


class OnHost(Generic[BatchT]):
    """A part of a batch that holds no tensors, such as problems to roll out. Lightning leaves it alone."""

    def __init__(self, value: BatchT) -> None:
        self.value = value

    def __getstate__(self) -> bytes:
        """A DataLoader's own protocol makes read-only arrays writable, and every kernel would be compiled again."""
        return pickle.dumps(self.value, protocol=5)

    def __setstate__(self, state: bytes) -> None:
        self.value = pickle.loads(state)


def _log_nothing(name: str, value: Tensor | float) -> None:
    """Outside a Trainer there is nowhere to log to."""


@dataclass(frozen=True)
class Step:
    """What a loss may use in one training step.

    Attributes:
        rng: Random numbers that are the same when a run is resumed.
        log: Logs a number as `train/NAME`.
        update: How many updates have been made on this batch, for a loss that asks for several.
        epoch: How many epochs are over.
    """

    rng: np.random.Generator = field(default_factory=np.random.default_rng)
    log: Callable[[str, Tensor | float], None] = _log_nothing
    update: int = 0
    epoch: int = 0


class Loss(nn.Module, LossTraits, ABC, Generic[ProblemT, PlanT, BatchT]):
    """A way to train scorers. Any weights of its own, such as a critic's, are trained and checkpointed too.

    Attributes:
        needs_labels: If False, no training problem is solved, and generated ones are new in each epoch.
        samples_plans: Whether it learns from the model's own plans. If so it is not computed in validation.
        learns_any_plan: Whether it takes a shown plan that breaks rules. If not, a dataset with one is refused.
        settings: The `model.*` keys that it reads. `options` is always yours to read.
        updates: How many steps the optimiser takes on each batch. Lightning counts them as one.
        config: The model's settings.
    """

    decoder: Decoder[ProblemT, PlanT]  # set on the class: what the scorer is given, and how its output is read
    updates = 1

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config

    @abstractmethod
    def collate(self, examples: Sequence[Example[ProblemT, PlanT]], rng: np.random.Generator) -> BatchT:
        """Build a step's tensors on the CPU. This runs in DataLoader workers, and Lightning moves the result."""

    @abstractmethod
    def forward(self, model: Model[ProblemT, PlanT], batch: BatchT, step: Step) -> Tensor:
        """The number to minimise. `model(inputs)` runs the scorer, and `model.plan` decodes whole plans."""
