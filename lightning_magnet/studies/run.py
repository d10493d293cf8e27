"""Running a study: train what is missing, score every entry on every test, and report."""

from pathlib import Path

import pandas as pd

from lightning_magnet.core.terminal import progress
from lightning_magnet.files.settings import ConfigSource, Override, shown
from lightning_magnet.planning.registry import family_named
from lightning_magnet.reports.report import Report
from lightning_magnet.reports.studies.report import study_report
from lightning_magnet.studies.checks import require_scorable
from lightning_magnet.studies.chosen import Choice, write_chosen
from lightning_magnet.studies.config import Study, load_study
from lightning_magnet.studies.models import Trained, lead_config, trained_models
from lightning_magnet.studies.scores import scorings
from lightning_magnet.training.evaluating import timing
from lightning_magnet.training.folder import RunFolder


def reproduce(config: ConfigSource, *overrides: Override, **settings: object) -> Report:
    """Run a study, such as one of a paper's tables, as `magnet reproduce` does.

    Args:
        config: A study file, or a mapping of its keys.
        *overrides: `key=value` words or mappings, whose keys may be dotted.
        **settings: More of the same, such as `seeds=[0]`.

    Returns:
        The report, with a record for each entry, seed and problem.
    """
    study = load_study(config, *overrides, settings)
    folder = Path(study.config.output)
    RunFolder(folder).require_no_run()
    require_scorable(study)
    trained = trained_models(study)
    choices = [Choice(dataset, study.entries[at].title, each.chosen) for (at, dataset), each in trained.items()]
    write_chosen(folder, choices)
    described = shown(study.config.model_dump() | {"runs": study.shared, "overrides": study.overrides})
    records = _records(study, trained, folder)
    tables, figures = study.config.tables, study.config.figures
    return study_report(study.config.title, records, tables, figures, _table_of(choices), described).write(folder)


def _records(study: Study, trained: dict[tuple[int, str], Trained], folder: Path) -> pd.DataFrame:
    datasets = study.config.datasets
    family = family_named(lead_config(study, next(iter(datasets))).family)
    parts = []
    with timing(family, study.config.clock == "cpu"):
        to_score = [
            scoring
            for dataset in datasets
            for scoring in scorings(study, dataset, {at: each for (at, on), each in trained.items() if on == dataset})
        ]
        with progress("Scoring", len(to_score)) as advance:
            for scoring in to_score:
                parts.append(scoring.result(folder))
                advance()
    return pd.concat(parts, ignore_index=True)


def _table_of(choices: list[Choice]) -> pd.DataFrame:
    return pd.DataFrame(
        {"dataset": dataset, "method": entry, "chosen": ", ".join(f"{key}={value}" for key, value in settings.items())}
        for dataset, entry, settings in choices
        if settings
    )
