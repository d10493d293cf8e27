"""Training from a config: one run in this process, or one for each of several seeds side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import pytorch_lightning as pl
from pytorch_lightning.loggers import Logger

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.settings import ConfigSource, Override
from lightning_magnet.learning.model import Model
from lightning_magnet.learning.model_files import load_model
from lightning_magnet.reports.comparison import stored_results
from lightning_magnet.reports.report import Report
from lightning_magnet.training.config import RunConfig, config_layers, run_config
from lightning_magnet.training.evaluating import evaluate
from lightning_magnet.training.folder import Metrics, RunFolder
from lightning_magnet.training.modules import architecture_of, code_of, require_settings_used
from lightning_magnet.training.run import Extras, Training
from lightning_magnet.tuning.resources import shares_of_this_machine
from lightning_magnet.tuning.runner import Runner, in_this_process_only


@dataclass(frozen=True)
class Run:
    """A finished training. It can stand for its folder, as in `lm.solve(problem, "learned", model=run)`.

    Attributes:
        folder: Where its model, checkpoints and report are. With `seeds`, each has a folder `seed-N` in it.
        metrics: Those of `metrics.json`, such as `val_gap` and `test_gap`; with `seeds`, their means.
            Empty on ranks other than the first.
        report: The main tables of its report.
    """

    folder: Path
    metrics: Metrics
    report: Report | None = None

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def model(self) -> Model:
        """The exported model: the one of least validation gap."""
        return load_model(self.folder)


def train(
    config: ConfigSource = None,
    *overrides: Override,
    callbacks: Sequence[pl.Callback] = (),
    logger: Logger | Sequence[Logger] = (),
    **settings: object,
) -> Run:
    """Label, train, test and report, as `magnet train` does. The same call again resumes, or adds epochs.

    Args:
        config: An experiment file, or a mapping of its keys.
        *overrides: `key=value` words or mappings, whose keys may be dotted.
        callbacks: Lightning callbacks, beside any that the config names.
        logger: Lightning loggers, likewise.
        **settings: More keys, with a section as a mapping: `trainer={"max_epochs": 5}`.

    Returns:
        The run, with its folder and metrics.

    Raises:
        InputError: If a setting is wrong, or the folder holds a run of other settings, problems or code.
        FloatingPointError: If training diverges.

    Example:
        >>> run = lm.train("experiments/magnet-gprgnn.yaml", "model.depth=2", output="runs/shallow")
        >>> run.metrics["test_gap"]
    """
    layers = config_layers(config, *overrides, settings)
    checked = run_config(*layers)
    require_settings_used(checked, layers)
    extras = Extras(callbacks, [logger] if isinstance(logger, Logger) else logger)
    if checked.seeds:
        if extras.callbacks or extras.loggers:
            raise InputError("one callback or logger cannot serve several seeds. Name it under trainer.* instead.")
        return _train_seeds(checked)
    folder, metrics = Path(checked.output), Training(checked, extras).run()
    if metrics is None or not checked.report:
        return Run(folder, metrics or {})
    return Run(folder, metrics, stored_results(folder, "test" if "test_gap" in metrics else "val"))


def _train_seeds(config: RunConfig) -> Run:
    folder = Path(config.output)
    RunFolder(folder).require_no_run()
    shared = {"seeds": [], "report": False, "wandb.group": config.wandb.group or folder.name}
    name = config.wandb.name or folder.name
    # All the seeds in a folder are reported as one method, so those already there must be of this config too.
    earlier = [each.config().seed for each in RunFolder(folder).seed_runs() if each.path != folder]
    runs = [
        config.updated(shared, {"seed": seed, "output": folder / f"seed-{seed}", "wandb.name": f"{name}-seed-{seed}"})
        for seed in dict.fromkeys([*config.seeds, *earlier])
    ]
    code = code_of(config)
    for run in runs:
        RunFolder(run.output).require_free_for(run.model_copy(update={"model": architecture_of(run).config}), code)
    if in_this_process_only(config):
        for run in runs:
            Training(run).run()
    else:
        with Runner(shares_of_this_machine(config.trainer, None, len(runs))) as runner:
            first = Training(runs[0].updated({"trainer.devices": 1}))
            first.data.splits_for(first.module, fitting=True)
            runner.run_all("Training", runs)
    each = [RunFolder(run.output).metrics() or {} for run in runs]
    numbers = [key for key in each[0] if all(isinstance(metrics.get(key), int | float) for metrics in each)]
    means = {key: fmean(metrics[key] for metrics in each) for key in numbers}
    if not config.report:
        return Run(folder, means)
    split = "test" if config.test else "val"
    report = evaluate(folder, output=folder, split=split, methods=config.compare_with, baseline=config.baseline)
    return Run(folder, means, report)
