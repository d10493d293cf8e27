"""Training from a config: one run in this process, or one for each of several seeds side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import pytorch_lightning as pl
from pytorch_lightning.loggers import Logger

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.terminal import say
from lightning_magnet.files.settings import ConfigSource, Override
from lightning_magnet.learning.fitting.callbacks import Validation, progress_line
from lightning_magnet.learning.model import Model
from lightning_magnet.learning.stored.models import load_model
from lightning_magnet.reports.comparison import stored_results
from lightning_magnet.reports.report import Report
from lightning_magnet.training.config import RunConfig, config_layers, run_config
from lightning_magnet.training.evaluating import evaluate
from lightning_magnet.training.folder import Metrics, RunFolder
from lightning_magnet.training.launching import needs_a_worker, ranks_of
from lightning_magnet.training.modules import architecture_of, code_of, require_settings_used
from lightning_magnet.training.run import Extras, Training
from lightning_magnet.tuning.workers import copies
from lightning_magnet.tuning.workers.jobs import LOG_FILE
from lightning_magnet.tuning.workers.resources import shares_of_this_machine, whole_machine
from lightning_magnet.tuning.workers.runner import Runner, TrainingFailed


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
        """The exported model: the best in validation, by the run's `monitor`."""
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
        OSError: If the disk or a GPU fails. The same call goes on once that is mended.

    Example:
        >>> run = lm.train("experiments/magnet-gprgnn.yaml", "model.depth=2", output="runs/shallow")
        >>> gap = run.metrics["test_gap"]
    """
    layers = config_layers(config, *overrides, settings)
    checked = run_config(*layers)
    require_settings_used(checked, layers)
    extras = Extras(callbacks, [logger] if isinstance(logger, Logger) else logger)
    if checked.seeds:
        if extras.callbacks or extras.loggers:
            raise InputError("one callback or logger cannot serve several seeds. Name it under trainer.* instead.")
        return _train_seeds(checked)
    folder, metrics = Path(checked.output), _train_one(checked, extras)
    if metrics is None or not checked.report:
        return Run(folder, metrics or {})
    return Run(folder, metrics, stored_results(folder, "test" if "test_gap" in metrics else "val"))


def _train_one(config: RunConfig, extras: Extras) -> Metrics | None:
    if not needs_a_worker(config.trainer):
        return Training(config, extras).run()
    if config.trainer.get("num_nodes", 1) != 1:
        raise InputError("ranks on several nodes need SLURM, torchrun, or a script with trainer.strategy=ddp.")
    objects = copies.pack(config, extras.callbacks, extras.loggers)
    share = whole_machine(config.trainer, ranks_of(config.trainer))
    is_quiet = not config.trainer.get("enable_progress_bar", True)

    def show(validations: list[Validation]) -> bool:
        if not is_quiet:
            say(progress_line(validations[-1]))
        return False

    with Runner([share]) as runner:
        _check_and_label(config, extras)
        try:
            return runner.workers[0].run(config, show, objects=objects)
        except TrainingFailed as error:
            for kind in (InputError, FloatingPointError):
                if error.failure is not None and error.failure.kind == kind.__name__:
                    raise kind(error.failure.reason) from None
            raise RuntimeError(f"{error} (see {Path(config.output) / LOG_FILE})") from None


def _check_and_label(config: RunConfig, extras: Extras) -> None:
    """Here, where errors and progress are seen, and on all cores."""
    alone = Training(config.updated({"trainer.devices": 1, "trainer.strategy": "auto"}), extras)
    alone.folder.require_free_for(alone.config, alone.code)
    alone.data.splits_for(alone.module, fitting=True)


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
    if copies.in_this_process_only(config):
        for run in runs:
            _train_one(run, Extras())
    else:
        with Runner(shares_of_this_machine(config.trainer, None, len(runs))) as runner:
            _check_and_label(runs[0], Extras())
            runner.run_all("Training", runs)
    each = [RunFolder(run.output).metrics() or {} for run in runs]
    numbers = [key for key in each[0] if all(isinstance(metrics.get(key), int | float) for metrics in each)]
    means = {key: fmean(metrics[key] for metrics in each) for key in numbers}
    if not config.report:
        return Run(folder, means)
    split = "test" if config.test else "val"
    report = evaluate(folder, output=folder, split=split, methods=config.compare_with, baseline=config.baseline)
    return Run(folder, means, report)
