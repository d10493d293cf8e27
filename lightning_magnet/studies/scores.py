"""Scoring a study's entries on its tests. Scores are kept, so that an interrupted study goes on from them."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from lightning_magnet.core.plugins import is_import_path
from lightning_magnet.core.provenance import code_digest
from lightning_magnet.core.settings import Settings
from lightning_magnet.datasets.example import Example
from lightning_magnet.datasets.scored import to_score
from lightning_magnet.datasets.splits import without_seen
from lightning_magnet.evaluation.comparison import compare
from lightning_magnet.evaluation.methods import ComparedMethod
from lightning_magnet.files.replacing import replacing
from lightning_magnet.files.settings import flatten, merge
from lightning_magnet.files.text import digest
from lightning_magnet.learning.devices import device_named
from lightning_magnet.learning.model import Model
from lightning_magnet.learning.stored.code_record import release
from lightning_magnet.learning.stored.models import load_model
from lightning_magnet.learning.stored.paths import WEIGHTS
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import LEARNED, family_named, name_of
from lightning_magnet.studies.config import Entry, Study
from lightning_magnet.studies.models import Trained, config_of, lead_config
from lightning_magnet.training.config import RunConfig
from lightning_magnet.training.folder import RunFolder
from lightning_magnet.training.modules import build_module, code_of

VERSION = 1  # of the kept scores


@dataclass(frozen=True)
class Scoring:
    """One entry on one test."""

    labels: dict[str, str]
    identity: object  # all that decides the records
    records: Callable[[], pd.DataFrame]

    def result(self, folder: Path) -> pd.DataFrame:
        path = folder / "scores" / f"{digest([VERSION, release(), self.identity])}.parquet"
        if not path.exists():
            records = self.records()
            with replacing(path) as partial_file:
                records.to_parquet(partial_file)
        return pd.read_parquet(path).assign(**self.labels)


def scorings(study: Study, dataset: str, trained: Mapping[int, Trained]) -> Iterator[Scoring]:
    """`trained` is by the entries' positions."""
    entries, seeds = study.entries, study.config.seeds
    configs = [config_of(study, entry, dataset) for entry in entries if entry.experiment]
    lead = lead_config(study, dataset)
    family = family_named(lead.family)
    folders = [RunFolder(run.output) for each in trained.values() for run in each.runs]
    seen = {problem for folder in folders for problems in folder.seen().values() for problem in problems}
    for test, changes in (study.config.tests or {"": {}}).items():
        data = lead.updated(changes).data
        examples = without_seen(to_score(family, data, "test", flatten(merge(changes))), seen, "test")
        tested_on = [_code(name_of(family)), [(example.digest, example.objective) for example in examples]]
        where = {"dataset": dataset, "test": test, "variant": ""}
        for at, entry in enumerate(entries):
            runs = trained[at].runs if at in trained else []
            for variant, settings in ((runs and study.config.inference) or {entry.variant: {}}).items():
                contest = _Contest(entry, config_of(study, entry, dataset), runs, settings, _seeds(study, entry, test))
                yield Scoring(
                    where | {"variant": variant}, [contest.identity(), tested_on], partial(contest.on, examples)
                )
        identity = [data.solver, seeds, [[config.model.name, config.model.expansion] for config in configs], tested_on]
        yield Scoring(where, identity, partial(_baselines, family, examples, data.solver, seeds, configs))


def _code(name: str | None) -> str | None:
    return code_digest(name) if name and is_import_path(name) else None


def _seeds(study: Study, entry: Entry, test: str) -> list[int]:
    if entry.untrained and test in study.config.realisations:
        return list(range(study.config.realisations[test]))
    return study.config.seeds if entry.experiment else study.config.seeds[:1]


def _untrained(config: RunConfig, seed: int) -> Model:
    return build_module(config.model_copy(update={"seed": seed})).model.to(device_named(None)).eval()


def _baselines(
    family: Family, examples: list[Example], solver: str, seeds: list[int], configs: list[RunConfig]
) -> pd.DataFrame:
    return compare([], examples, solver, seeds, [_untrained(config, 0) for config in configs], family)


@dataclass(frozen=True)
class _Contest:
    entry: Entry
    config: RunConfig
    runs: list[RunConfig]  # by seed, if the entry is trained
    inference: Settings
    seeds: list[int]

    def identity(self) -> object:
        code = _code(self.entry.method) if self.entry.method else code_of(self.config)
        weights = [zlib.crc32((Path(run.output) / WEIGHTS).read_bytes()) for run in self.runs]
        return [self.entry.model_dump(), self.config.model.model_dump(), code, weights, self.inference, self.seeds]

    def _model(self, at: int) -> Model | None:
        if self.entry.method:
            return None
        if self.entry.untrained:
            return _untrained(self.config, self.seeds[at])
        return load_model(self.runs[at].output).with_settings(**self.inference)

    def on(self, examples: list[Example]) -> pd.DataFrame:
        entry = self.entry
        compared_methods = (
            ComparedMethod(
                name=entry.name,
                method=entry.method or LEARNED,
                model=self._model(at),
                samples=entry.samples,
                time_limit=entry.time_limit,
                seed=seed,
                warm_up=not (entry.untrained and at),  # one warm-up serves for hundreds of realisations
            )
            for at, seed in enumerate(self.seeds)
        )
        return compare(compared_methods, examples, family=family_named(self.config.family))
