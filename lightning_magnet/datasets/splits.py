"""A dataset's seeded split into training, validation and test problems."""

import functools
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.terminal import say
from lightning_magnet.datasets import store
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.example import Example, say_breaches
from lightning_magnet.datasets.labelling import label, split_positions
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.result import Status


class Splits(NamedTuple):
    train: list[Example]  # empty where generated problems were labelled for scoring alone
    val: list[Example]
    test: list[Example]
    digest: str = ""  # of the dataset

    def named(self, split: str) -> list[Example]:
        return {"train": self.train, "val": self.val, "test": self.test}[split]


@functools.lru_cache(maxsize=2)
def _load(path: Path, family: Family, modified: int) -> list[Example]:
    examples = store.load(path, family)
    say_breaches(examples)
    return examples


def _usable(examples: list[Example]) -> list[Example]:
    # A problem that is there twice could otherwise be both trained and tested on.
    distinct = {example.digest: example for example in examples}
    usable = [example for example in distinct.values() if example.status is not Status.INFEASIBLE]
    if len(usable) < len(examples):
        say(f"{len(examples) - len(usable)} repeated or infeasible problems are left out of the splits.")
    return usable


def load_splits(family: Family, data: DataConfig, training_labels: bool = True) -> Splits:
    """Label the dataset if need be, and split it by `data.seed`, so that runs of any seed share the split."""
    path = label(family, data, training_labels)
    examples = _load(path.resolve(), family, path.stat().st_mtime_ns if path.exists() else 0)
    identity = store.identity_in(path)
    if store.HELD_OUT in identity:
        # The split was made before the labelling, so it goes by the problems' own numbers.
        split_by = "order" if store.IN_ORDER in identity else "random"
        data = data.changed(split=identity[store.HELD_OUT], seed=identity["seed"], split_by=split_by)
        count = identity.get("size", len(examples))
        at_position = {example.index: example for example in _usable(examples)}
    else:
        at_position = dict(enumerate(_usable(examples)))
        count = len(at_position)
    parts = split_positions(count, data)
    chosen = [[at_position[position] for position in part if position in at_position] for part in parts]
    return Splits(chosen[0], chosen[1], chosen[2], digest=store.content_digest(examples))


def without_seen(examples: list[Example], seen: Collection[str], split: str) -> list[Example]:
    """Leave out what a model learned from, as a dataset of another size or split may well hold it."""
    kept = [example for example in examples if example.digest not in seen]
    if not kept:
        raise InputError(
            f"the {split} split has no problem that the runs have not seen. Change data.seed or data.split."
        )
    if len(kept) < len(examples):
        say(f"{len(examples) - len(kept)} problems that a run learned from are left out.")
    return kept
