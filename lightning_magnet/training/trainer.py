"""The Lightning Trainer for a run: its checked settings, its checkpoints and its progress lines."""

import inspect
import logging
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.plugins import TorchCheckpointIO

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.terminal import say
from lightning_magnet.files.text import replacing
from lightning_magnet.training.config import RunConfig
from lightning_magnet.training.folder import RunFolder

_MANAGED = ("callbacks", "plugins", "default_root_dir", "use_distributed_sampler", "enable_checkpointing", "barebones")

# Called on rank 0 with each epoch's scores. Training stops early if one returns True.
EpochListener = Callable[[list[dict[str, float]]], bool | None]


class _Checkpoints(TorchCheckpointIO):
    """Lightning's own saving is not atomic across filesystems, and its loading may unpickle code."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with replacing(Path(path)) as partial:
            torch.save(checkpoint, partial)

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        return read_checkpoint(Path(path))


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises a different type for each kind of damage
        raise InputError(f"{path}: this is damaged, or holds more than weights ({type(error).__name__}).") from None


class _Epochs(pl.Callback):
    def __init__(self, listeners: Sequence[EpochListener]) -> None:
        self.listeners = listeners

    def on_validation_end(self, trainer: pl.Trainer, module: Any) -> None:
        if not trainer.sanity_checking and trainer.state.fn == "fit":
            answers = [listener(module.history) for listener in self.listeners] if trainer.is_global_zero else []
            trainer.should_stop |= trainer.strategy.broadcast(any(answers))


def _say_progress(history: list[dict[str, float]]) -> None:
    last = history[-1]
    say(f"epoch {last['epoch'] + 1:>3}  loss {last['train/loss']:.4f}  validation gap {last['val/gap']:.3%}")


def quiet_libraries() -> None:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", module=name)
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")


def require_known_settings(config: RunConfig) -> None:
    known = [f"trainer.{name}" for name in inspect.signature(pl.Trainer).parameters if name not in _MANAGED]
    for name in config.trainer:
        if name in _MANAGED or (name == "logger" and config.trainer[name]):
            raise InputError(f"trainer.{name} is set by the run itself.")
        require_known("config key", f"trainer.{name}", known)


def build_trainer(config: RunConfig, listeners: Sequence[EpochListener] = ()) -> pl.Trainer:
    quiet_libraries()
    require_known_settings(config)
    settings: dict[str, Any] = {
        "num_sanity_val_steps": 0,
        "enable_model_summary": False,
        "logger": False,
    } | config.trainer
    # Lightning's bar would write to stdout, which is kept for results.
    shown = [_say_progress] if settings.pop("enable_progress_bar", True) else []
    where: dict[str, Any] = {
        "dirpath": RunFolder(config.output).checkpoints,
        "enable_version_counter": False,
        "save_on_train_epoch_end": True,
    }

    def trainer_with(**extra: Any) -> pl.Trainer:
        # `save_last` writes only when the best improves, so the last epoch has a callback of its own.
        best = ModelCheckpoint(filename="best", monitor="val/gap", **where)
        callbacks = [_Epochs([*shown, *listeners]), best, ModelCheckpoint(filename="last", **where)]
        own: dict[str, Any] = {"callbacks": callbacks, "plugins": [_Checkpoints()], "default_root_dir": config.output}
        return pl.Trainer(**settings | own | extra, use_distributed_sampler=False, enable_progress_bar=False)

    try:
        trainer = trainer_with()
        if trainer.world_size > 1 and settings.get("strategy", "auto") in ("auto", "ddp"):
            # A heterogeneous graph need not have every relation in every batch.
            trainer = trainer_with(strategy="ddp_find_unused_parameters_true")
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"trainer: {' '.join(str(error).split())}") from None
    return trainer
