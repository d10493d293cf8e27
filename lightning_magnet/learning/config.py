"""The settings of a model and of its optimiser."""

from dataclasses import dataclass, field
from typing import Any

from lightning_magnet.core.arrays import as_number
from lightning_magnet.core.errors import InputError, require_known


@dataclass
class ModelConfig:
    name: str | None = None  # a built-in scorer, or your own as "module:Class"; by default the family's first
    objective: str | None = None  # by default the scorer's own
    hidden_size: int = 32
    depth: int = 2
    dropout: float = 0.0
    pruning_factor: float | None = None  # used at inference only
    l1_weight: float = 0.0

    # The MAGNET paper's models
    backbone: str = "gprgnn"
    alpha: float = 0.9  # GPRGNN's teleport probability, and GCNII's share of the first layer
    epsilon: float = 0.5  # FAGCN's share of the first layer
    hops: int = 10  # GPRGNN's K
    expansion: bool = True
    explicit: bool = False  # build the line graph and run PyG's own layers on it

    # Attention models
    heads: int = 4
    merge: list[str] = field(default_factory=list)  # "cat" or "avg" per layer; by default cat, ..., cat, avg

    rounds: int = 8  # magnet-plus: how often the decoder commits and scores again
    samples: int = 16  # plans drawn per problem by the objectives that learn from their own
    options: dict[str, Any] = field(default_factory=dict)  # for your own scorer

    def validate(self) -> None:
        sizes = {"hidden_size": 4096, "depth": 128, "hops": 128, "heads": 64, "rounds": 1000, "samples": 4096}
        for name, most in sizes.items():
            as_number(f"model.{name}", getattr(self, name), 1, most)
        for name, top in {"dropout": 0.99, "alpha": 1.0, "epsilon": 100.0, "l1_weight": 1e6}.items():
            as_number(f"model.{name}", getattr(self, name), most=top)
        if self.pruning_factor is not None and not 0 < self.pruning_factor <= 1:
            raise InputError(
                f"model.pruning_factor is {self.pruning_factor}, but must be above 0 and at most 1, or null."
            )
        for merge in self.merge:
            require_known("model.merge", merge, ("cat", "avg"))


@dataclass
class OptimizerConfig:
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    schedule: str = "constant"  # or "cosine", with a short warm-up

    def validate(self) -> None:
        as_number("optimizer.learning_rate", self.learning_rate, most=float("inf"))
        as_number("optimizer.weight_decay", self.weight_decay)
        require_known("optimizer.schedule", self.schedule, ("constant", "cosine"))
