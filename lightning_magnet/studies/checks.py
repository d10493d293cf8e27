"""Refusing before any training what a study would otherwise trip over after it."""

from lightning_magnet.core.errors import InputError, located, require_known
from lightning_magnet.datasets.recipes import recipes_of
from lightning_magnet.evaluation.comparison import baselines
from lightning_magnet.learning.config import INFERENCE_SETTINGS
from lightning_magnet.learning.model import Model
from lightning_magnet.planning.registry import family_named, solver_named
from lightning_magnet.studies.config import Study
from lightning_magnet.studies.models import config_of, lead_config
from lightning_magnet.training.modules import build_module


def require_scorable(study: Study) -> None:
    for name, settings in study.config.inference.items():
        for key in settings:
            require_known(f"key of inference.{name}", key, INFERENCE_SETTINGS)
    methods = [entry.name for entry in study.entries]
    for dataset in study.config.datasets:
        lead = lead_config(study, dataset)
        family = family_named(lead.family)
        for test, changes in study.config.tests.items():
            with located(f"tests.{test}"):
                recipes_of(family, lead.updated(changes).data.problems)
        for entry in study.entries:
            if entry.method:
                with located(f"the entry {entry.name!r}"):
                    solver_named(family, entry.method)
            elif (own := config_of(study, entry, dataset).family) != lead.family:
                raise InputError(f"the entry {entry.title!r} is for {own} problems, and the study for {lead.family}.")
        if any(table.baseline for table in study.config.tables):
            methods += [each.name for each in baselines(family, _untrained(study, dataset), study.config.seeds)]
    for table in study.config.tables:
        if table.baseline is not None:
            with located(f"the table {table.name!r}"):
                _require_baseline(table.baseline, methods, table.where.get("method"))


def _untrained(study: Study, dataset: str) -> list[Model]:
    configs = [config_of(study, entry, dataset) for entry in study.entries if not entry.method]
    return [build_module(config).model for config in configs]


def _require_baseline(baseline: str, methods: list[str], kept: object) -> None:
    require_known("baseline", baseline, list(dict.fromkeys(methods)))
    if kept is not None and baseline not in (kept if isinstance(kept, list) else [kept]):
        raise InputError(f"its baseline {baseline!r} is left out by its `where`. Add it there.")
