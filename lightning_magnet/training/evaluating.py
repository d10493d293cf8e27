"""Runs and solvers side by side, on one dataset or on several."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Literal, TypeAlias

import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.plugins import path_of
from lightning_magnet.core.settings import Config, PartName, PathName, Settings
from lightning_magnet.core.solver import Solver
from lightning_magnet.datasets.config import DataConfig, refuse_unused_beside_source
from lightning_magnet.datasets.splits import to_score, without_seen
from lightning_magnet.evaluation.comparison import ComparedMethod, compare
from lightning_magnet.files.settings import flatten, merge, parse_overrides, shown, structure
from lightning_magnet.learning.config import INFERENCE_SETTINGS, ModelConfig
from lightning_magnet.learning.stored.code_record import CodeRecord
from lightning_magnet.learning.stored.models import model_for
from lightning_magnet.planning.registry import LEARNED, families, family_named, methods_of, solver_named
from lightning_magnet.reports.comparison import comparison_report
from lightning_magnet.reports.report import Report
from lightning_magnet.training.config import Seed
from lightning_magnet.training.folder import RunFolder

_CHANGED = " (code changed since training)"

Entrant: TypeAlias = object  # a path, a method's name, a function, a `key=value` word, a mapping, or a list of these


class EvaluationConfig(Config):
    family: PartName = "assignment"  # by default the first run's, as are `seed` and `data`
    output: PathName = "runs/evaluation"
    seed: Seed = 0
    split: Literal["val", "test"] = "test"
    methods: list[PartName] = []
    baseline: PartName | None = None  # the run or method that the others are tested against
    samples: PositiveInt = 1
    time_limit: NonNegativeFloat | None = None
    device: str | None = None
    data: DataConfig = Field(default_factory=DataConfig)
    tests: dict[str, Settings] = {}  # named test sets, each the `data.*` keys in which it differs
    model: Settings = {}  # inference settings, in place of each model's own

    @field_validator("model")
    @classmethod
    def _require_inference_settings(cls, given: Settings) -> Settings:
        for key in given:
            require_known("config key", f"model.{key}", [f"model.{name}" for name in INFERENCE_SETTINGS])
        return ModelConfig.of(given, "model").model_dump(include=set(given))


def evaluate(*entrants: Entrant, **settings: object) -> Report:
    """Compare runs and methods, as `magnet evaluate` does, and write the report.

    The problems of `data.source` are all scored, and generated ones by their `split`.
    Problems that any of the runs learned from are left out. The family's baselines and random scores are added.

    Args:
        *entrants: Run folders, what `train` returned, method names, your own solver functions, and `key=value` words.
        **settings: The keys of an evaluation config, with a section as a mapping: `data={"size": 500}`.

    Returns:
        The report. Its `records` have a row for each method, seed and problem.

    Example:
        >>> report = lm.evaluate("runs/magnet-gprgnn", "auto", baseline="greedy")
        >>> mean_gaps = report.records.groupby("method")["gap"].mean()
    """
    folders, methods, words = _sorted_out(entrants)
    given = parse_overrides(*words, settings)
    runs = {str(folder.path): folder.seed_runs() for folder in folders}
    config = structure(EvaluationConfig, *_inherited(runs, given), given)
    RunFolder(config.output).require_no_run()
    family = family_named(config.family)
    baseline = config.baseline and str(Path(config.baseline))
    if baseline and baseline not in runs:
        methods.append(baseline)
    compared_methods = _compared_methods(config, runs, list(dict.fromkeys([*methods, *config.methods])))

    seen_by_split = [run.seen() for group in runs.values() for run in group]
    seen = {digest for each in seen_by_split for split in each.keys() - {config.split} for digest in each[split]}
    tests = {test: _data_of(config, given, changes) for test, changes in (config.tests or {"": {}}).items()}
    parts = []
    for test, (data, keys) in tests.items():
        examples = without_seen(to_score(family, data, config.split, keys), seen, config.split)
        parts.append(compare(compared_methods, examples, data.solver, [config.seed], family=family).assign(test=test))
    names = {each.name.removesuffix(_CHANGED): each.name for each in compared_methods}
    against = baseline or next(iter(family.baselines), None)
    records = pd.concat(parts, ignore_index=True)
    report = comparison_report("Evaluation", config.split, records, shown(config), names.get(against or "", against))
    return report.write(Path(config.output))


def _data_of(config: EvaluationConfig, given: Settings, changes: Settings) -> tuple[DataConfig, set[str]]:
    """A test set's data, and the keys that the evaluation sets for it."""
    data = structure(EvaluationConfig, *_on_top_of({"data": config.data.model_dump()}, changes)).data
    refuse_unused_beside_source(data, [given, changes])
    return data, set(flatten(merge(given, changes)))


def _sorted_out(entrants: Iterable[Entrant]) -> tuple[list[RunFolder], list[str], list[str | Mapping[str, object]]]:
    """Run folders, methods and settings."""
    built_in = {method for family in families() for method in methods_of(family)}
    folders: dict[str, RunFolder] = {}
    methods: list[str] = []
    words: list[str | Mapping[str, object]] = []
    for entrant in (each for given in entrants for each in (given if isinstance(given, list | tuple) else [given])):
        if isinstance(entrant, Mapping):
            words.append(entrant)
        elif callable(entrant) or isinstance(entrant, Solver):
            methods.append(path_of(entrant))
        elif not isinstance(entrant, str | PathLike):
            raise InputError(f"expected a run's folder or a method, but got a {type(entrant).__name__}.")
        elif Path(name := fspath(entrant)).is_dir():
            folders[name] = RunFolder(name)
        elif "=" in name:
            words.append(name)
        elif name in built_in or ":" in name or (name.isidentifier() and folders):
            methods.append(name)
        else:
            folders[name] = RunFolder(name)
    return list(folders.values()), methods, words


def _inherited(runs: Mapping[str, list[RunFolder]], given: Settings) -> list[Settings]:
    configs = [run.config() for group in runs.values() for run in group]
    if not configs:
        return []
    return _on_top_of(configs[0].model_dump(include={"family", "data", "seed"}), given)[:-1]


def _on_top_of(base: Settings, changes: Settings) -> list[Settings]:
    """The layers of `changes` to `base`. Another solver or other problems do not inherit what only suited the old."""
    changed = flatten(merge(changes))
    reset: Settings = {"data.time_limit": "default"} if "data.solver" in changed else {}
    if "data.problems" in changed:
        reset["data.source"] = None
    return [base, reset, changes]


def _compared_methods(
    config: EvaluationConfig, runs: Mapping[str, list[RunFolder]], methods: list[str]
) -> list[ComparedMethod]:
    family = family_named(config.family)
    # By entrant, each stored model's folder and the seed that it plans with. No folder stands for the shipped model.
    stored: dict[str, list[tuple[Path | None, int]]] = {LEARNED: [(None, config.seed)]}
    for name, group in runs.items():
        stored[name] = [(run.path, config.seed if len(group) == 1 else run.config().seed) for run in group]
    compared_methods = []
    for name in [*runs, *methods]:
        if name in stored:
            compared_methods += [_with_model(config, name, folder, seed) for folder, seed in stored[name]]
        else:
            solver_named(family, name)  # so that a wrong name is refused before anything is labelled
            compared_methods.append(ComparedMethod(name, name, None, config.samples, config.time_limit, config.seed))
    return compared_methods


def _with_model(config: EvaluationConfig, name: str, folder: Path | None, seed: int) -> ComparedMethod:
    model = model_for(family_named(config.family), folder, config.device).with_settings(**config.model)
    record = folder and CodeRecord.read(folder)
    if record and record.changed(model.architecture.model_code()):
        name += _CHANGED
    return ComparedMethod(name, model=model, samples=config.samples, time_limit=config.time_limit, seed=seed)
