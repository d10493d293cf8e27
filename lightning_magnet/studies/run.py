"""Running a study: train what is missing, score every entry on every test, and report."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from lightning_magnet.core.errors import require_known
from lightning_magnet.core.registry import family_named
from lightning_magnet.core.terminal import progress
from lightning_magnet.datasets.splits import load_splits
from lightning_magnet.datasets.store import Example
from lightning_magnet.files.text import digest, replacing
from lightning_magnet.learning.model import Model, best_device
from lightning_magnet.reports.report import Report
from lightning_magnet.reports.study import study_report
from lightning_magnet.studies.config import Entry, Study
from lightning_magnet.studies.models import config_of, trained_models
from lightning_magnet.training.config import RunConfig, Settings, run_config, to_yaml
from lightning_magnet.training.evaluation import Contestant, baselines, compare, label_records, unseen
from lightning_magnet.training.folder import RunFolder
from lightning_magnet.training.run import build_module

VERSION = 1  # of the kept scores


@dataclass(frozen=True)
class _Scoring:
    """One entry on one test. Its records are kept, so that an interrupted study goes on from here."""

    labels: dict[str, str]
    identity: object
    records: Callable[[], pd.DataFrame]

    def result(self, folder: Path) -> pd.DataFrame:
        path = folder / "scores" / f"{digest([VERSION, self.identity])}.parquet"
        if not path.exists():
            records = self.records()
            with replacing(path) as partial_file:
                records.to_parquet(partial_file)
        return pd.read_parquet(path).assign(**self.labels)


def _untrained(config: RunConfig, seed: int) -> Model:
    return build_module(replace(config, seed=seed)).model.to(best_device()).eval()


def _score(
    entry: Entry, examples: list[Example], seeds: list[int], model_of: Callable[[int], Model | None]
) -> pd.DataFrame:
    contestants = (
        Contestant(entry.name, entry.method or "learned", model_of(seed), entry.samples, entry.time_limit, seed)
        for seed in seeds
    )
    return compare(contestants, examples, warm_each=not entry.untrained)


def _scorings(study: Study, entries: list[Entry], dataset: str, runs: dict[int, list[RunConfig]]) -> Iterator[_Scoring]:
    config = study.config
    lead = config_of(study, next((entry for entry in entries if entry.experiment), entries[0]), dataset)
    family, folders = (family_named(lead.family), [RunFolder(run.output) for each in runs.values() for run in each])
    for test, changes in (config.tests or {"": {}}).items():
        data = run_config(asdict(lead), changes).data
        examples = unseen(load_splits(family, data).test, folders)
        where, tested_on = (
            {"dataset": dataset, "test": test, "variant": ""},
            [(e.digest, e.objective) for e in examples],
        )
        for at, entry in enumerate(entries):
            run, seeds = (config_of(study, entry, dataset), config.seeds if entry.experiment else config.seeds[:1])
            trained = dict(zip(seeds, (each.output for each in runs.get(at, ()))))
            if entry.untrained and test in config.realisations:
                seeds = list(range(config.realisations[test]))
            for variant, settings in (
                config.inference if trained and config.inference else {entry.variant: {}}
            ).items():
                model_of = partial(_model, entry, run, trained, settings)
                identity = [
                    asdict(entry),
                    asdict(run.model),
                    [Path(f).name for f in trained.values()],
                    settings,
                    seeds,
                    tested_on,
                ]
                yield _Scoring(
                    where | {"variant": variant}, identity, partial(_score, entry, examples, seeds, model_of)
                )
        models = [_untrained(config_of(study, entry, dataset), 0) for entry in entries if entry.experiment]
        rivals = [
            each
            for seed in config.seeds
            for each in baselines(family, models, seed)
            if each.model or seed == config.seeds[0]
        ]
        yield _Scoring(
            where, [[(each.name, each.seed) for each in rivals], tested_on], partial(compare, rivals, examples)
        )
        yield _Scoring(where, [data.solver, tested_on], partial(label_records, family, examples, data.solver))


def _model(entry: Entry, run: RunConfig, trained: dict[int, str], settings: Settings, seed: int) -> Model | None:
    if entry.method:
        return None
    return _untrained(run, seed) if entry.untrained else Model.load(trained[seed]).with_settings(**settings)


def run_study(study: Study) -> Report:
    config, folder = study.config, Path(study.config.output)
    for name in config.only:
        require_known("entry", name, [entry.name for entry in config.entries])
    entries = [entry for entry in config.entries if not config.only or entry.name in config.only]
    RunFolder(folder).require_no_run()
    chosen = trained_models(study, entries)
    scorings = [
        scoring
        for dataset in config.datasets
        for scoring in _scorings(
            study, entries, dataset, {at: runs for (at, name), (_, runs) in chosen.items() if name == dataset}
        )
    ]
    parts = []
    with progress("Scoring", len(scorings)) as advance:
        for scoring in scorings:
            parts.append(scoring.result(folder))
            advance()
    settings = pd.DataFrame(
        {
            "dataset": dataset,
            "method": f"{entries[at].name} {entries[at].variant}".strip(),
            "chosen": ", ".join(f"{k}={v}" for k, v in point.items()),
        }
        for (at, dataset), (point, _) in chosen.items()
        if point
    )
    described = to_yaml(asdict(config) | {"runs": study.shared, "overrides": study.overrides})
    report = study_report(
        config.title, pd.concat(parts, ignore_index=True), config.tables, config.figures, settings, described
    )
    report.write(folder)
    return report
