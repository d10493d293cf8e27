"""What a family and a solve know of networks, which are defined far above them. Importing this loads no torch."""

from collections.abc import Collection
from os import PathLike
from typing import Any, ClassVar, Protocol, TypeAlias

from lightning_magnet.core.solver import Solver


class TrainedModel(Protocol):
    """An `lm.Model`."""

    @property
    def solver(self) -> Solver[Any, Any]: ...  # of whichever family; that is checked when the model is used


class HasModel(Protocol):
    """A PlannerModule or a finished run."""

    @property
    def model(self) -> TrainedModel: ...


ModelSource: TypeAlias = TrainedModel | HasModel | str | PathLike[str]


class DecoderTraits:
    """What an `lm.Decoder` says of itself. A model's settings are checked against it before the model is built."""

    settings: ClassVar[Collection[str]] = ()
    supports: ClassVar[Collection[str] | None] = None
    live: ClassVar[bool] = False


class LossTraits:
    """Likewise for an `lm.Loss`."""

    needs_labels: ClassVar[bool] = True
    samples_plans: ClassVar[bool] = False
    learns_any_plan: ClassVar[bool] = False
    settings: ClassVar[Collection[str]] = ()
    decoder: DecoderTraits
