"""The part of a family that learns. Importing this loads no torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic

from lightning_magnet.core.problem import PlanT, ProblemT
from lightning_magnet.core.solver import Solver
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.networks import ModelSource

if TYPE_CHECKING:
    from torch import nn

    from lightning_magnet.learning.loss import Loss


@dataclass(frozen=True, kw_only=True)
class Learning(Generic[ProblemT, PlanT]):
    """A family's networks and losses.

    Attributes:
        scorers: By name, a function that gives each network's class, so that its libraries load on first use.
            The first is the default.
        losses: The losses by name. The first is the default. Each names its decoder.
        other_forms: A loss of one of those names, for the scorers that have another decoder.
        shipped_model: The folder of the weights that `learned` uses where no model is given.
    """

    scorers: "Mapping[str, Callable[[], type[nn.Module]]]"
    losses: "Mapping[str, type[Loss[ProblemT, PlanT, Any]]]"  # each has a batch type of its own
    other_forms: "Mapping[str, type[Loss[ProblemT, PlanT, Any]]]" = field(default_factory=dict)
    shipped_model: Path | None = None

    def solver(self, family: Family, source: ModelSource | None, device: str | None = None) -> Solver:
        """A trained network with its decoder."""
        from lightning_magnet.learning.stored.models import model_for

        return model_for(family, source, device).solver
