"""The problems that an evaluation or a study scores."""

from collections.abc import Collection
from dataclasses import replace

from lightning_magnet.core.terminal import say
from lightning_magnet.datasets.benchmarks import Benchmark, read_benchmark
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.example import UNLABELLED, Example
from lightning_magnet.datasets.identity import is_stored_dataset
from lightning_magnet.datasets.labelling import split_positions
from lightning_magnet.datasets.public_sets import source_path
from lightning_magnet.datasets.recipes import recipes_of
from lightning_magnet.datasets.splits import load_splits
from lightning_magnet.planning.family import Family


def benchmark_of(family: Family, data: DataConfig, split: str, given: Collection[str]) -> Benchmark:
    """All the problems that were brought for an evaluation, and otherwise one split.

    `given` are the dotted keys that the evaluation itself sets. Nothing is labelled where values are known.
    """
    whole = data.source is not None and "data.source" in given and "data.split" not in given
    if data.source is None and data.solver == UNLABELLED:
        return Benchmark(_drawn(family, data, split))
    if data.source is None or is_stored_dataset(data):
        return Benchmark(_labelled(family, data, split, whole), labelled_by=data.solver)

    brought = read_benchmark(family, source_path(data), data)
    if brought.has_known_values or data.solver == UNLABELLED:
        positions = range(len(brought.examples)) if whole else _positions(len(brought.examples), data, split)
        return brought.part([brought.examples[at] for at in positions])
    by_digest = {example.digest: example for example in brought.examples}
    labelled = [
        replace(example, name=by_digest[example.digest].name, kind=by_digest[example.digest].kind)
        for example in _labelled(family, data, split, whole)
    ]
    return replace(brought.part(labelled), labelled_by=data.solver)


def to_score(family: Family, data: DataConfig, split: str, given: Collection[str]) -> list[Example]:
    """Those of the problems that have a value to be held against, for methods that are scored apart."""
    return _with_references(benchmark_of(family, data, split, given).examples, data)


def _with_references(examples: list[Example], data: DataConfig) -> list[Example]:
    kept = [example for example in examples if example.has_reference]
    if len(kept) < len(examples):
        say(f"{len(examples) - len(kept)} problems of {data.source or 'these'} have no label to be scored against.")
    return kept


def _labelled(family: Family, data: DataConfig, split: str, whole: bool) -> list[Example]:
    if not whole:
        return load_splits(family, data, training_labels=False).named(split)
    splits = load_splits(family, data.changed(split=[0, 0, 1]))
    examples = splits.train + splits.val + splits.test  # a stored dataset may have a split of its own
    return sorted(_with_references(examples, data), key=lambda example: example.index)


def _positions(count: int, data: DataConfig, split: str) -> list[int]:
    _, val, test = split_positions(count, data)
    return sorted(val if split == "val" else test)


def _drawn(family: Family, data: DataConfig, split: str) -> list[Example]:
    """The problems that labelling would draw first."""
    recipes = recipes_of(family, data.problems)
    chosen = {index: recipes[index % len(recipes)] for index in _positions(data.size, data, split)}
    return [Example(recipe.draw(data.seed, at, 0), index=at, kind=recipe.kind) for at, recipe in chosen.items()]
