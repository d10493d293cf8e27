"""Scoring a run's exported model, and writing its report."""

from pathlib import Path

import pandas as pd
import torch

from lightning_magnet.datasets.example import FAILURE_GAP, Example
from lightning_magnet.datasets.splits import Splits
from lightning_magnet.evaluation.comparison import compare
from lightning_magnet.evaluation.methods import ComparedMethod, MethodResults
from lightning_magnet.evaluation.records import method_records
from lightning_magnet.files.settings import shown
from lightning_magnet.learning.fitting.callbacks import Validation
from lightning_magnet.learning.model import Model
from lightning_magnet.learning.stored.models import load_model
from lightning_magnet.planning.registry import LEARNED
from lightning_magnet.training.config import RunConfig
from lightning_magnet.training.folder import Metrics
from lightning_magnet.training.tracking.wandb_logger import RunLogger

_METHOD_TITLES = {LEARNED: "learned (shipped model)"}


def score(
    config: RunConfig, splits: Splits, history: list[Validation], device: torch.device, logger: RunLogger | None
) -> Metrics:
    model = load_model(config.output, device)
    compared_method = ComparedMethod(model.architecture.title, model=model, seed=config.seed)
    metrics: Metrics = {"parameters": sum(weight.numel() for weight in model.parameters())}
    if history:
        metrics["best_epoch"] = min(history, key=lambda validation: validation["val/gap"])["epoch"]
    for split in ("val", "test") if config.test else ("val",):
        entry = compared_method.enter(splits.named(split))
        records = method_records(entry).drop(columns="incumbents")
        gap = records["gap"].fillna(FAILURE_GAP).mean() if split == "val" else records["gap"].mean()
        metrics[f"{split}_gap"] = None if pd.isna(gap) else float(gap)
        metrics[f"{split}_solved"] = float(records["solved"].mean())
        metrics[f"{split}_seconds"] = float(records["seconds"].mean())
        if logger is not None:
            logger.log_split(split, records)
        if logger is not None and config.report:
            logger.log_plans(split, entry.results)
    if config.report:
        _write_report(config, model, entry, splits.named(split), split, history)
    return metrics


def _write_report(
    config: RunConfig,
    model: Model,
    entry: MethodResults,
    examples: list[Example],
    split: str,
    history: list[Validation],
) -> None:
    from lightning_magnet.reports.comparison import Findings, run_report

    rivals = [
        ComparedMethod(_METHOD_TITLES.get(method, method), method, seed=config.seed) for method in config.methods()
    ]
    records = compare([entry, *rivals], examples, config.data.solver, [config.seed], family=model.family)
    baseline = config.baseline or next(iter(model.family.baselines), None)
    against = baseline and _METHOD_TITLES.get(baseline, baseline)
    findings = Findings(records, model.family.rules, against)
    report = run_report(entry.compared_method.name, split, findings, pd.DataFrame(history), shown(config))
    report.write(Path(config.output))
