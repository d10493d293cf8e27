"""A dataset's seeded split into training, validation and test problems."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.family import Family
from lightning_magnet.core.result import Status
from lightning_magnet.core.terminal import say
from lightning_magnet.datasets import store
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.labelling import label
from lightning_magnet.datasets.store import Example


class Splits(NamedTuple):
    train: list[Example]
    val: list[Example]
    test: list[Example]


@functools.lru_cache(maxsize=2)
def _load(path: Path, modified: int) -> tuple[Family, list[Example]]:
    family, examples = store.load(path)
    # A problem that is there twice could otherwise be both trained and tested on.
    distinct = {example.digest: example for example in examples}
    usable = [example for example in distinct.values() if example.status is not Status.INFEASIBLE]
    if len(usable) < len(examples):
        say(f"{len(examples) - len(usable)} repeated or infeasible problems are left out of the splits.")
    return family, usable


def load_splits(family: Family, data: DataConfig) -> Splits:
    """Label the dataset if need be, and split it by `data.seed`, so that runs of any seed share the split."""
    path = label(family, data)
    stored_family, examples = _load(path.resolve(), path.stat().st_mtime_ns if path.exists() else 0)
    if stored_family is not family:
        raise InputError(f"{path} holds {stored_family.name} problems, not {family.name} problems.")
    shuffled = [examples[at] for at in np.random.default_rng(data.seed).permutation(len(examples))]
    val, test = (max(round(share * len(examples)), int(share > 0)) for share in data.split[1:])
    train = max(0, len(examples) - val - test) if data.split[0] else 0
    return Splits(shuffled[:train], shuffled[train : train + val], shuffled[train + val :])
