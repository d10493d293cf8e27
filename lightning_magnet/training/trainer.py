"""The Lightning Trainer for a run, from its checked settings."""

import inspect
import io
import logging
import math
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TypeVar, cast, get_type_hints

import pytorch_lightning as pl
import torch
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pydantic import ConfigDict, TypeAdapter, ValidationError
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins import TorchCheckpointIO
from pytorch_lightning.plugins.environments import LightningEnvironment

from lightning_magnet.core.arrays import as_number
from lightning_magnet.core.errors import InputError, located, require_keys, require_known
from lightning_magnet.core.settings import Settings, refusal
from lightning_magnet.files.replacing import replacing
from lightning_magnet.learning.devices import accelerator_of
from lightning_magnet.learning.fitting.optimizers import class_named, constructed
from lightning_magnet.learning.monitored import MONITORED
from lightning_magnet.learning.stored.checkpoints import Checkpoint, read_checkpoint
from lightning_magnet.training.config import RunConfig
from lightning_magnet.training.launching import require_whole_world, strategy_of
from lightning_magnet.training.modules import listed

_MANAGED = (
    "plugins",
    "default_root_dir",
    "use_distributed_sampler",
    "enable_checkpointing",
    "barebones",
    "limit_test_batches",  # the whole test split is scored
    "limit_predict_batches",
)
_NAMED_CLASSES = ("callbacks", "logger")
_MONITORED = (*MONITORED, "train/loss")
_LOGGED_EVERY = 10  # steps

Base = TypeVar("Base")


class _Checkpoints(TorchCheckpointIO):
    """Lightning's own saving is not atomic across filesystems, and its loading may unpickle code."""

    def save_checkpoint(self, checkpoint: Checkpoint, path: str | Path, storage_options: object = None) -> None:
        write_checkpoint(Path(path), checkpoint)

    def load_checkpoint(
        self, path: str | Path, map_location: object = None, weights_only: bool | None = None
    ) -> Checkpoint:
        return read_checkpoint(Path(path))


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    # torch's own writer reports a full disk as a RuntimeError about an "unexpected pos".
    content = io.BytesIO()
    torch.save(checkpoint, content)
    with replacing(path) as partial:
        partial.write_bytes(content.getbuffer())


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Lightning's notes are about choices that the run has made on purpose."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    profilers = logging.getLogger("pytorch_lightning.profilers")  # whose report goes to the log
    levels = {logger: logger.level for logger in (*loggers, profilers)}
    profilers.setLevel(logging.INFO)
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
    with warnings.catch_warnings():
        for logger in loggers:
            logger.setLevel(logging.ERROR)
            warnings.filterwarnings("ignore", module=logger.name)
        try:
            yield
        finally:
            for logger, level in levels.items():
                logger.setLevel(level)


def checked_settings(config: RunConfig) -> Settings:
    """The Trainer's arguments, checked against its own signature."""
    hints = get_type_hints(inspect.unwrap(pl.Trainer.__init__))
    settings = {}
    for name, value in config.trainer.items():
        if name in _MANAGED:
            raise InputError(f"trainer.{name} is set by the run itself.")
        require_known("config key", f"trainer.{name}", [f"trainer.{each}" for each in hints if each not in _MANAGED])
        if name in _NAMED_CLASSES:
            continue
        try:
            checker = TypeAdapter(hints[name], config=ConfigDict(arbitrary_types_allowed=True))
            settings[name] = value if name == "precision" else checker.validate_python(value)
        except ValidationError as error:
            raise refusal(error, f"trainer.{name}") from None
    for name in ("accumulate_grad_batches", "check_val_every_n_epoch", "num_nodes"):
        if settings.get(name) is not None:
            as_number(f"trainer.{name}", settings[name], least=1)
    if settings.get("fast_dev_run") or settings.get("limit_val_batches") == 0:
        raise InputError("a run chooses its model by validation, which fast_dev_run and limit_val_batches=0 cut out.")
    return settings


def _instances(config: RunConfig, key: str, home: ModuleType, base: type[Base]) -> list[Base]:
    """Each entry is a class's name, or `{class_path: NAME, init_args: {...}}` as in Lightning's own configs."""
    instances = []
    for entry in listed(config, key):
        if entry is True:
            entry = "CSVLogger"
        described: Settings = entry if isinstance(entry, dict) else {"class_path": entry}
        with located(f"trainer.{key}"):
            require_keys(described, ("class_path",), ("init_args",))
            kind = class_named("class", str(described["class_path"]), home, base)
            arguments = dict(described.get("init_args") or {})
            if "save_dir" in inspect.signature(kind).parameters:
                arguments.setdefault("save_dir", config.output)
            try:
                instances.append(constructed(kind.__name__, kind, **arguments))
            except (ImportError, MisconfigurationException) as error:
                raise InputError(f"{kind.__name__}: {' '.join(str(error).split())}") from None
    return instances


def build_trainer(
    config: RunConfig,
    callbacks: Sequence[pl.Callback],
    loggers: Sequence[Logger],
    is_watched: bool,
    in_worker: bool = False,
) -> pl.Trainer:
    """A Trainer with these callbacks and loggers, and with those that the config names.

    Unless it `is_watched` by a logger or a user's callback, only an epoch's last loss is logged.
    `in_worker`, Lightning looks for no launcher. Wherever mpi4py is installed that would start MPI, which may end a
    process that lacks its variables.
    """
    settings = checked_settings(config)
    settings |= {"accelerator": accelerator_of(settings), "strategy": strategy_of(settings)}
    defaults: Settings = {"num_sanity_val_steps": 0, "enable_model_summary": False}
    defaults["log_every_n_steps"] = _LOGGED_EVERY if is_watched else 0
    if settings["accelerator"] != "cpu":
        defaults["deterministic"] = "warn"  # without which a resumed run would not repeat exactly
    callbacks = [*callbacks, *_instances(config, "callbacks", pl.callbacks, pl.Callback)]
    for callback in callbacks:
        monitor = callback.monitor if isinstance(callback, EarlyStopping | ModelCheckpoint) else None
        if monitor is not None and monitor.startswith(("val_", "train_")):  # as metrics.json spells them
            require_known(f"metric for {type(callback).__name__} to monitor:", monitor, _MONITORED)
    own: Settings = {
        "callbacks": callbacks,
        "logger": [*loggers, *_instances(config, "logger", pl.loggers, cast("type[Logger]", Logger))] or False,
        "plugins": [_Checkpoints(), *([LightningEnvironment()] if in_worker else [])],
        "default_root_dir": config.output,
        "enable_progress_bar": any(isinstance(each, pl.callbacks.ProgressBar) for each in callbacks),
    }
    try:
        trainer = pl.Trainer(**defaults | settings | own)
    except (MisconfigurationException, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"trainer: {' '.join(str(error).split())}") from None
    require_whole_world(trainer)
    return trainer


def require_interval_fits(config: RunConfig, trainer: pl.Trainer, training_problems: int) -> None:
    """Lightning would find this out only once training had begun."""
    interval = config.trainer.get("val_check_interval")
    batches = math.ceil(math.ceil(training_problems / trainer.world_size) / config.data.batch_size)
    if isinstance(interval, int) and interval > batches > 0 and trainer.check_val_every_n_epoch is not None:
        raise InputError(
            f"trainer.val_check_interval is {interval}, but an epoch has only {batches} batches. "
            "Lower it, or set trainer.check_val_every_n_epoch=null to count across epochs."
        )
