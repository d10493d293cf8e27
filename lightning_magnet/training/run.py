"""One run: label, train or resume, export the best checkpoint, score it and report."""

import pkgutil
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import pandas as pd
import torch

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.registry import family_named
from lightning_magnet.datasets.splits import Splits, load_splits
from lightning_magnet.learning.datamodule import ProblemDataModule
from lightning_magnet.learning.model import DESCRIPTION, WEIGHTS, Model
from lightning_magnet.learning.module import FAILURE_GAP, PlannerModule
from lightning_magnet.reports.comparison import run_report
from lightning_magnet.training.config import RunConfig, to_yaml
from lightning_magnet.training.evaluation import Contestant, baselines, compare, label_records, records_of, unseen
from lightning_magnet.training.folder import RunFolder
from lightning_magnet.training.tracking import Tracker
from lightning_magnet.training.trainer import EpochListener, build_trainer, read_checkpoint

Metrics = dict[str, Any]
_METHOD_TITLES = {"learned": "learned (shipped model)"}


def build_module(config: RunConfig) -> PlannerModule:
    torch.manual_seed(config.seed)
    model = Model(family_named(config.family), config.model)
    if config.start_from is not None:
        try:
            model.load_state_dict(Model.load(config.start_from, "cpu").state_dict())
        except RuntimeError:
            raise InputError(f"start_from: the model in {config.start_from} has another shape than this one.") from None
    return pkgutil.resolve_name(model.objective.module)(model, config.optimizer, config.seed)


def train(config: RunConfig, listeners: Sequence[EpochListener] = ()) -> Metrics | None:
    """Run or resume `config`, and return its metrics. Ranks other than the first return None."""
    module, folder = build_module(config), RunFolder(config.output)
    config = replace(config, model=module.model.config)
    tracker = Tracker(config)
    trainer = build_trainer(config, [tracker.log_epochs, *listeners])
    folder.require_free_for(config)
    first = trainer.is_global_zero
    if folder.metrics() is not None:
        return conclude(config) if first else None
    data = ProblemDataModule(module.model.family, config.data, module.collate, config.seed)
    data.splits = _held_out(config, data.splits)
    with folder.claimed(config) if first else nullcontext(), tracker:
        trainer.fit(module, data, ckpt_path=folder.last_checkpoint if folder.last_checkpoint.exists() else None)
        if not first:
            return None
        _export(module, folder)
        folder.write_seen(data.splits, _parents(config))
        return _score(config, module.history, data.splits, tracker, trainer.strategy.root_device)


def conclude(config: RunConfig) -> Metrics:
    """A finished run's metrics. Its test split is scored now, if that is asked for and was left out then."""
    folder = RunFolder(config.output)
    metrics = folder.metrics()
    if metrics is not None and (not config.test or "test_gap" in metrics):
        return metrics
    history = read_checkpoint(folder.last_checkpoint)["history"] if folder.last_checkpoint.exists() else []
    splits = _held_out(config, load_splits(family_named(config.family), config.data))
    with folder.claimed(config), Tracker(config) as tracker:
        return _score(config, history, splits, tracker, "cpu" if config.trainer.get("accelerator") == "cpu" else None)


def _parents(config: RunConfig) -> list[RunFolder]:
    """The run that this one starts from, unless that is a bare model with no record of what it has seen."""
    parents = [RunFolder(config.start_from)] if config.start_from else []
    return [parent for parent in parents if parent.seen_file.exists()]


def _held_out(config: RunConfig, splits: Splits) -> Splits:
    if config.test and not splits.test:
        raise InputError("the test split is empty. Change data.split, or set test=false.")
    test = unseen(splits.test, _parents(config)) if config.test else splits.test
    return splits._replace(val=unseen(splits.val, _parents(config), "val"), test=test)


def _export(module: PlannerModule, folder: RunFolder) -> None:
    if folder.best_checkpoint.exists():
        module.load_state_dict(read_checkpoint(folder.best_checkpoint)["state_dict"])
    if not all(weight.isfinite().all() for weight in module.parameters()):
        raise FloatingPointError("training left weights that are NaN. Lower the learning rate.")
    module.model.save(folder.path)


def _score(
    config: RunConfig,
    history: list[dict[str, float]],
    splits: Splits,
    tracker: Tracker,
    device: torch.device | str | None,
) -> Metrics:
    folder = RunFolder(config.output).path
    model = Model.load(folder, device)
    contestant = Contestant(_title(model), model=model, seed=config.seed)
    metrics: Metrics = {"epochs": len(history), "parameters": sum(weight.numel() for weight in model.parameters())}
    if history:
        metrics["best_epoch"] = min(history, key=lambda epoch: epoch["val/gap"])["epoch"]
    tracker.log_epochs(history)
    for split in ("val", "test") if config.test else ("val",):
        examples = getattr(splits, split)
        timed = contestant.solve(examples)
        records = records_of(contestant, examples, timed).drop(columns="incumbents")
        tracker.log_split(split, records, [each.result for each in timed])
        gap = records["gap"].fillna(FAILURE_GAP).mean() if split == "val" else records["gap"].mean()
        metrics[f"{split}_gap"] = None if pd.isna(gap) else float(gap)
        metrics |= {
            f"{split}_solved": float(records["solved"].mean()),
            f"{split}_seconds": float(records["seconds"].mean()),
        }
    tracker.log_outcome(metrics, [folder / DESCRIPTION, folder / WEIGHTS])
    asked = [Contestant(_METHOD_TITLES.get(method, method), method, seed=config.seed) for method in config.compare_with]
    rivals = compare([*baselines(model.family, [model], config.seed), *asked], examples)
    everyone = pd.concat(
        [records, rivals, label_records(model.family, examples, config.data.solver)], ignore_index=True
    )
    run_report(contestant.name, split, everyone, pd.DataFrame(history), to_yaml(config)).write(folder)
    RunFolder(folder).write_metrics(metrics)
    return metrics


def _title(model: Model) -> str:
    name = str(model.config.name)
    return f"{name}-{model.config.backbone}" if getattr(model.scorer, "has_backbone", False) else name
