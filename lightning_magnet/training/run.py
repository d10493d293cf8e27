"""One run: label, train or resume, export the best model, and score it."""

import inspect
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import pytorch_lightning as pl
from pytorch_lightning.loggers import Logger

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.plugins import is_import_path
from lightning_magnet.core.terminal import say
from lightning_magnet.datasets.splits import Splits
from lightning_magnet.files.text import digest
from lightning_magnet.learning.devices import require_working
from lightning_magnet.learning.fitting.callbacks import BestAndLast, History, ProgressLines, Validation
from lightning_magnet.learning.fitting.datamodule import ProblemDataModule, held_out
from lightning_magnet.learning.fitting.module import PlannerModule
from lightning_magnet.learning.fitting.optimizers import build_optimizer, build_schedule
from lightning_magnet.learning.stored.checkpoints import read_checkpoint, scorer_weights_in
from lightning_magnet.learning.stored.code_record import CodeRecord, release
from lightning_magnet.learning.stored.models import save_model
from lightning_magnet.planning.registry import solver_named
from lightning_magnet.training.config import RunConfig
from lightning_magnet.training.folder import Metrics, RunFolder
from lightning_magnet.training.launching import devices_line
from lightning_magnet.training.modules import architecture_of, build_data, build_module, code_of, listed
from lightning_magnet.training.scoring import score
from lightning_magnet.training.signals import EndOnSigterm, requeueing
from lightning_magnet.training.tracking.wandb_logger import RunLogger
from lightning_magnet.training.tracking.wandb_settings import resolve_mode
from lightning_magnet.training.trainer import build_trainer, quiet_libraries, require_interval_fits, write_checkpoint

_ONLY_WATCHING = (pl.callbacks.Checkpoint, pl.callbacks.ProgressBar, pl.callbacks.LearningRateMonitor)

# Is asked on rank 0 after each validation, with all so far, whether training should stop.
Pruner = Callable[[list[Validation]], bool]


@dataclass(frozen=True)
class Extras:
    """What a caller adds to a config."""

    callbacks: Sequence[pl.Callback] = ()
    loggers: Sequence[Logger] = ()
    pruner: Pruner | None = None
    trained_in: Path | None = None  # a finished run that differs only at inference, whose training is taken over
    patience: float = 0.0  # seconds to wait for another process to let go of the folder
    notify: Callable[[str], None] = say  # is told of a fault that the run has got round
    in_worker: bool = False  # whether a worker has started the ranks, whatever launched the command


@dataclass(eq=False)
class _PruningCallback(pl.Callback):
    history: History
    pruner: Pruner
    stopped: bool = field(default=False, init=False)

    def on_validation_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            answer = trainer.is_global_zero and self.pruner(self.history.validations)
            self.stopped = trainer.strategy.broadcast(answer)
            trainer.should_stop |= self.stopped


def _digest_of(callbacks: Sequence[pl.Callback]) -> str:
    """Of the classes and plain settings of those that may change the result."""
    described = []
    for callback in callbacks:
        if not isinstance(callback, _ONLY_WATCHING):
            names = inspect.signature(type(callback)).parameters
            settings = {name: value for name, value in vars(callback).items() if name in names}
            plain = {name: value for name, value in settings.items() if isinstance(value, str | int | float)}
            described.append([type(callback).__qualname__, plain])
    return digest(described)


def _progress_in(metrics: Metrics) -> Metrics:
    """Those that say how far training went, and that scoring does not give."""
    return {key: metrics[key] for key in ("epochs", "stopped_early") if key in metrics}


class Training:
    """A config's parts, built and checked before any work is done and any file is written."""

    def __init__(self, config: RunConfig, extras: Extras | None = None) -> None:
        self.extras = extras = extras or Extras()
        self.config = config = config.model_copy(update={"model": architecture_of(config).config})
        self.folder = RunFolder(config.output)
        self.module: PlannerModule = build_module(config)
        self.data: ProblemDataModule = build_data(config)
        self.code = code_of(config) | {"the list of callbacks": _digest_of(extras.callbacks)}
        mode = resolve_mode(config.wandb)
        self.logger = None if mode == "disabled" else RunLogger(config, mode, extras.notify)
        self.history = History(config.monitor)
        self._pruner = None if extras.pruner is None else _PruningCallback(self.history, extras.pruner)
        callbacks = [self.history, BestAndLast(self.folder.checkpoints, self.history), EndOnSigterm()]
        if config.trainer.get("enable_progress_bar", True):
            callbacks.append(ProgressLines(self.history))
        callbacks += [*([self._pruner] if self._pruner else []), *extras.callbacks]
        loggers = [*([self.logger] if self.logger else []), *extras.loggers]
        is_watched = bool(loggers or extras.callbacks or listed(config, "logger") or listed(config, "callbacks"))
        with quiet_libraries():
            self.trainer = build_trainer(config, callbacks, loggers, is_watched, extras.in_worker)
        self.module.require_suitable(self.trainer)
        # A stand-in for the optimiser, so that wrong settings show now.
        build_schedule(config.optimizer, build_optimizer(config.optimizer, self.module.parameters()), lambda: 1)
        if config.data.source is None:
            require_interval_fits(config, self.trainer, config.data.split_sizes(config.data.size)[0])
        for method in config.methods():
            solver_named(self.module.model.family, method)

    def run(self) -> Metrics | None:
        """Train, resume or conclude the run, and return its metrics. Ranks other than the first return None."""
        with requeueing(self.trainer.is_global_zero):
            return self._run()

    def _run(self) -> Metrics | None:
        first = self.trainer.is_global_zero
        self.folder.require_free_for(self.config, self.code)
        require_working(self.trainer.strategy.root_device)
        if self.folder.is_finished(self.config):
            return self._conclude() if first else None
        splits = self._splits()
        with quiet_libraries(), self._claimed(splits) if first else nullcontext():
            if first and self.folder.is_finished(self.config):  # by the process that held the folder until now
                return self.folder.metrics()
            progress = self._fit() if self.extras.trained_in is None else self._take_over(self.extras.trained_in)
            if not first:
                return None
            self._export()
            return self._score(progress, splits)

    def _splits(self) -> Splits:
        splits = self.data.splits_for(self.module, fitting=True)
        require_interval_fits(self.config, self.trainer, len(splits.train))
        self.module.seen.note_splits(splits)
        if self.config.test and not splits.test:
            raise InputError("the test split is empty. Change data.split, or set test=false.")
        val = held_out(splits, "val", self.module.seen.before("val"))
        test = held_out(splits, "test", self.module.seen.before("test")) if self.config.test else []
        return splits._replace(val=val, test=test)

    @contextmanager
    def _claimed(self, splits: Splits) -> Iterator[None]:
        with self.folder.claimed(self.config, self.code, self.extras.patience):
            if self.logger is None:
                yield
                return
            record = CodeRecord.read(self.folder.path)
            self.logger.facts = {"dataset": splits.digest, "commit": record and record.commit, "release": release()}
            failed = True
            try:
                yield
                failed = False
            finally:
                self.logger.close(failed)

    def _fit(self) -> Metrics:
        trainer, last = self.trainer, self.folder.last_checkpoint
        if trainer.is_global_zero and self.config.trainer.get("enable_progress_bar", True):
            say(devices_line(trainer))
        if self.logger is not None:
            self.logger.resumed_at = read_checkpoint(last)["global_step"] if last.exists() else 0
        self.folder.set_aside_requeue_checkpoints()
        try:
            trainer.fit(self.module, self.data, ckpt_path=last if last.exists() else None)
        except SystemExit as stop:
            if isinstance(stop.__context__, KeyboardInterrupt):  # Lightning's answer to Ctrl-C
                raise KeyboardInterrupt from None
            raise SystemExit(stop.code or 1) from None
        validations = self.history.validations
        if not validations or validations[-1].get("step", trainer.global_step) < trainer.global_step:
            # The validation interval left out the last weights, which may be the best.
            trainer.validate(self.module, self.data, verbose=False)
            if trainer.is_global_zero and last.exists():
                write_checkpoint(last, read_checkpoint(last) | {"history": self.history.validations})
        stopped = {"stopped_early": True} if self._pruner is not None and self._pruner.stopped else {}
        return {"epochs": trainer.current_epoch, **stopped}

    def _take_over(self, source: Path) -> Metrics:
        donor = RunFolder(source)
        shutil.copytree(donor.checkpoints, self.folder.checkpoints, dirs_exist_ok=True)
        return _progress_in(donor.metrics() or {})

    def _export(self) -> None:
        model = self.module.model
        model.scorer.load_state_dict(scorer_weights_in(read_checkpoint(self.folder.best_checkpoint)))
        at_inference = self.config.model.model_dump(include=set(self.config.validate_with))
        save_model(model.with_settings(**at_inference) if at_inference else model, self.folder.path)
        self.folder.write_seen(self.module.seen.listed("train"), self.module.seen.listed("val"))

    def _score(self, progress: Metrics, splits: Splits) -> Metrics:
        last = self.folder.last_checkpoint
        history = read_checkpoint(last)["history"] if last.exists() else self.history.validations
        metrics = progress | score(self.config, splits, history, self.trainer.strategy.root_device, self.logger)
        if self.logger is not None:
            self.logger.log_outcome(metrics, sorted(self.folder.path.glob("model.*")))
        self.folder.write_metrics(metrics)
        return metrics

    def _conclude(self) -> Metrics:
        """A finished run's metrics. What is asked for now, and was left out then, is scored now."""
        config, metrics = self.config, self.folder.metrics() or {}
        asks_for_more = config.test and "test_gap" not in metrics
        asks_for_more |= self.logger is not None and self.folder.unlogged.exists()
        if config.report:
            asks_for_more |= not self.folder.report.exists() or config.methods() != self.folder.config().methods()
            # A rival of the user's own may have changed since the report was written.
            asks_for_more |= any(map(is_import_path, config.methods()))
        if not asks_for_more:
            record = CodeRecord.read(self.folder.path)
            earlier = "" if record is not None and record.release == release() else ", from an earlier release"
            say(f"{self.folder.path} is already finished. These are its stored results{earlier}.")
            return metrics
        splits = self._splits()
        with self._claimed(splits):
            return self._score(_progress_in(metrics), splits)
