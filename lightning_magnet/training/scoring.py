"""Scoring a run's exported model, and writing its report."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import torch

from lightning_magnet.datasets.example import FAILURE_GAP, Example
from lightning_magnet.datasets.splits import Splits
from lightning_magnet.evaluation.comparison import compare
from lightning_magnet.evaluation.importance import importances
from lightning_magnet.evaluation.methods import ComparedMethod, MethodResults
from lightning_magnet.evaluation.records import method_records
from lightning_magnet.files.settings import shown
from lightning_magnet.learning.costs.decoder import CostDecoder
from lightning_magnet.learning.costs.rivals import rivals_of
from lightning_magnet.learning.fitting.callbacks import Validation
from lightning_magnet.learning.model import Model
from lightning_magnet.learning.monitored import AGREEMENTS
from lightning_magnet.learning.stored.models import load_model
from lightning_magnet.planning.registry import LEARNED
from lightning_magnet.training.config import RunConfig
from lightning_magnet.training.folder import Metrics
from lightning_magnet.training.tracking.wandb_logger import RunLogger

if TYPE_CHECKING:
    from lightning_magnet.reports.tables import ResultTable

_METHOD_TITLES = {LEARNED: "learned (shipped model)"}


def score(
    config: RunConfig, splits: Splits, history: list[Validation], device: torch.device, logger: RunLogger | None
) -> Metrics:
    model = load_model(config.output, device)
    compared_method = ComparedMethod(model.architecture.title, model=model, seed=config.seed)
    metrics: Metrics = {"parameters": sum(weight.numel() for weight in model.parameters())}
    if history:
        best = history[config.monitored.best_of(history)]
        metrics["best_epoch"] = best["epoch"]
        if config.monitor == "val/loss":
            metrics["val_loss"] = best["val/loss"]
    if config.data.allow_breaches:
        shown_plans = splits.train + splits.val + splits.test
        metrics["plans_with_breaches"] = sum(bool(example.breaches) for example in shown_plans)
        metrics["breaches"] = sum(len(example.breaches) for example in shown_plans)
    agreements = [name for name in AGREEMENTS if any(f"val/{name}" in scores for scores in history)]
    for split in ("val", "test") if config.test else ("val",):
        entry = compared_method.enter(splits.named(split))
        records = method_records(entry).drop(columns="incumbents")
        gap = records["gap"].fillna(FAILURE_GAP).mean() if split == "val" else records["gap"].mean()
        metrics[f"{split}_gap"] = None if pd.isna(gap) else float(gap)
        metrics[f"{split}_solved"] = float(records["solved"].mean())
        metrics[f"{split}_seconds"] = float(records["seconds"].mean())
        metrics |= {f"{split}_{name}": float(records[name].mean()) for name in agreements if name in records}
        if logger is not None:
            logger.log_split(split, records)
        if logger is not None and config.report:
            logger.log_plans(split, entry.results)
    if config.report:
        _write_report(config, model, entry, splits, split, history)
    return metrics


def _write_report(
    config: RunConfig,
    model: Model,
    entry: MethodResults,
    splits: Splits,
    split: str,
    history: list[Validation],
) -> None:
    from lightning_magnet.reports.comparison import Findings, run_report

    rivals = [
        ComparedMethod(_METHOD_TITLES.get(method, method), method, seed=config.seed) for method in config.methods()
    ]
    examples = splits.named(split)
    imitates = config.monitored.measure in AGREEMENTS or isinstance(model.decoder, CostDecoder)
    if imitates:
        shown_plans = [example for example in splits.train if example.plan is not None]
        of_costs = rivals_of(model, shown_plans).items()
        rivals = [*(ComparedMethod(name, model=each, seed=config.seed) for name, each in of_costs), *rivals]
    records = compare([entry, *rivals], examples, config.data.solver, [config.seed], family=model.family)
    baseline = config.baseline or next(iter(model.family.baselines), None)
    against = baseline and _METHOD_TITLES.get(baseline, baseline)
    findings = Findings(records, model.family.rules, against)
    if imitates:
        tables = _beside_agreement(config, model, splits, examples)
        findings = replace(findings, leads_with_agreement=True, beside_agreement=tables)
    title = entry.compared_method.name
    report = run_report(title, split, findings, pd.DataFrame(history), config.monitored, shown(config))
    report.write(Path(config.output))


def _beside_agreement(config: RunConfig, model: Model, splits: Splits, examples: list[Example]) -> "list[ResultTable]":
    from lightning_magnet.reports.agreement import breach_table, feature_table

    measure = config.monitored.measure if config.monitored.measure in AGREEMENTS else AGREEMENTS[0]
    found = importances(model, examples, measure, config.seed, torch.get_num_threads())
    tables = [feature_table(found, measure)] if found else []
    named = {"training": splits.train, "validation": splits.val, "test": splits.test}
    if any(example.breaches for each in named.values() for example in each):
        tables.append(breach_table({name: each for name, each in named.items() if each}))
    return tables
