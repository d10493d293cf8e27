"""The network of a model."""

from collections.abc import Collection, Sequence
from typing import ClassVar

from torch import nn

from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.config import ModelConfig


class Scorer(nn.Module):
    """A network that is built from a `ModelConfig`, and maps its decoder's inputs to scores.

    Any `nn.Module` of that form will do. Extending this class lets it say which settings it uses, so that a
    user who sets another is told.

    Attributes:
        objective: Its default loss, which also decides its decoder. By default the family's first.
        has_one_decoder: Whether the built-in losses of any other decoder are refused.
        settings: The `model.*` keys that it reads. `options` is always yours to read.
    """

    objective: ClassVar[str | None] = None
    has_one_decoder: ClassVar[bool] = False
    settings: ClassVar[Collection[str]] = ("hidden_size", "depth", "dropout")

    @classmethod
    def settings_used(cls, config: ModelConfig) -> Collection[str]:
        """Override this where one setting decides whether another is read."""
        return cls.settings

    def prepare(self, examples: Sequence[Example], decoder: object) -> None:
        """Is shown the training problems on every rank, before the optimiser is made and a checkpoint is resumed."""
