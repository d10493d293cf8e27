"""What determines a dataset."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.settings import Config, PartName, PathName
from lightning_magnet.files.settings import flatten, merge
from lightning_magnet.files.tables.hints import Hints

_SECONDS = 60.0
_IN_EVERY_STORED_CONFIG = {
    f"data.{key}" for key in ("size", "problems", "source", "relabel", "seed", "solver", "split")
}


class DataConfig(Config):
    size: int = Field(default=100, ge=1, le=10_000_000)  # problems to generate
    problems: list[PartName] = []  # KIND or KIND:SHAPE, taken in turn
    source: PathName | None = None  # your own problems, in place of generated ones
    relabel: bool = False  # solve your problems even where they come with plans
    allow_breaches: bool = False  # whether those plans may break rules
    features: list[str] = []  # the columns of your tables that are features
    ignore: list[str] = []  # and the columns, rows and sheets to pass over
    seed: NonNegativeInt = 0
    solver: PartName = "exact"
    time_limit: NonNegativeFloat | None = None  # seconds per problem
    split: list[NonNegativeFloat] = [0.6, 0.2, 0.2]
    # With "order" or "date", the first problems are for training and the last for the test.
    split_by: Literal["random", "order", "date"] = "random"
    batch_size: PositiveInt = 16
    root: PathName = Field(default_factory=lambda: os.environ.get("MAGNET_DATA", "data"))
    workers: PositiveInt | None = None  # labelling processes; all cores by default
    num_workers: int = Field(default=0, ge=0, le=1024)  # DataLoader processes per device
    fresh: bool = True  # whether a loss that needs no labels gets new generated problems each epoch

    @model_validator(mode="before")
    @classmethod
    def _settle_time_limit(cls, given: object) -> object:
        if isinstance(given, dict) and given.get("time_limit", "default") == "default":
            # A search would use up any limit on every problem, and stops by itself without one.
            return given | {"time_limit": None if given.get("solver") in ("search", "auto") else _SECONDS}
        return given

    @model_validator(mode="after")
    def _require_three_shares(self) -> Self:
        if len(self.split) != 3 or not abs(sum(self.split) - 1) < 1e-6:
            raise InputError(f"data.split is {self.split}, but must be three shares that add up to 1.")
        if self.split_by == "date" and (self.source is None or self.source.endswith(".parquet")):
            raise InputError("data.split_by is date, which only your own files can have. Set it to order.")
        return self

    def hints(self) -> Hints:
        """For reading one file."""
        return Hints(ignore=self.ignore, features=self.features)

    def split_sizes(self, count: int) -> tuple[int, int, int]:
        """How many of `count` problems go to training, validation and test."""
        val, test = (max(round(share * count), int(share > 0)) for share in self.split[1:])
        train = max(0, count - val - test) if self.split[0] else 0
        return train, val, test


def refuse_unused_beside_source(data: DataConfig, layers: Sequence[Mapping[str, object]]) -> None:
    """Refuse a key of generated problems, unless it was written for those that a later layer replaced by a source."""
    meant: set[str] = set()
    for layer in layers:
        keys = set(flatten(merge(layer)))
        if keys >= _IN_EVERY_STORED_CONFIG:
            meant = set()
        elif "data.source" in keys:
            meant = keys
        else:
            meant |= keys
    for key in ("data.size", "data.problems"):
        if data.source is not None and key in meant:
            raise InputError(
                f"{key} is for generated problems, but data.source gives problems, and all are used. Remove it."
            )
