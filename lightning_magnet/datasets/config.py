"""What determines a dataset."""

import os
from dataclasses import dataclass, field
from typing import Any

from lightning_magnet.core.arrays import as_number
from lightning_magnet.core.errors import InputError

_SECONDS = 60.0


@dataclass
class DataConfig:
    size: int = 100  # problems to generate
    problems: list[str] = field(default_factory=list)  # KIND or KIND:SHAPE, taken in turn
    source: str | None = None  # your own problems, in place of generated ones
    relabel: bool = False  # solve your problems even where they come with plans
    seed: int = 0
    solver: str = "exact"
    time_limit: Any = "default"  # seconds per problem, or null; by default 60, but none for the searches
    split: list[float] = field(default_factory=lambda: [0.6, 0.2, 0.2])
    batch_size: int = 16
    root: str = field(default_factory=lambda: os.environ.get("MAGNET_DATA", "data"))
    workers: int | None = None  # labelling processes; all cores by default

    def validate(self) -> None:
        """Check the values, and settle the default time limit."""
        as_number("data.size", self.size, least=1, most=10_000_000)
        as_number("data.batch_size", self.batch_size, least=1)
        as_number("data.seed", self.seed)
        if self.time_limit == "default":
            # A search would use up any limit on every problem, and stops by itself without one.
            self.time_limit = None if self.solver in ("search", "auto") else _SECONDS
        if self.time_limit is not None:
            self.time_limit = as_number("data.time_limit", self.time_limit)
        as_number("data.workers", 1 if self.workers is None else self.workers, least=1)
        if len(self.split) != 3 or min(self.split) < 0 or not abs(sum(self.split) - 1) < 1e-6:
            raise InputError(f"data.split is {self.split}, but must be three shares that add up to 1.")
