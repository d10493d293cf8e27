"""What a run adds to a Trainer. Each is an ordinary callback, for a Trainer of your own too."""

import math
import time
from pathlib import Path

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import Checkpoint as CheckpointCallback
from pytorch_lightning.utilities.types import STEP_OUTPUT

from lightning_magnet.core.terminal import say
from lightning_magnet.learning.monitored import GAP, MONITORED, monitored
from lightning_magnet.learning.stored.checkpoints import Checkpoint

_SECONDS_UNSAVED = 5.0

Validation = dict[str, float]  # epoch, step, train/loss, val/gap, val/solved and perhaps others of val/


def _is_real_validation(trainer: pl.Trainer) -> bool:
    return not trainer.sanity_checking and "val/gap" in trainer.callback_metrics


class History(pl.Callback):
    """Keeps each validation's scores with the mean loss since the last, and ends a run whose loss is not finite.

    Args:
        monitor: The figure by which one validation is better than another, such as "val/agreement".

    Attributes:
        validations: The scores so far. They are saved in checkpoints.
    """

    def __init__(self, monitor: str = GAP.key) -> None:
        self.monitored = monitored(monitor)
        self.validations: list[Validation] = []
        # Summed on the device, so that a step never waits for it.
        self._loss: torch.Tensor | float = 0.0
        self._steps = 0

    def on_train_batch_end(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, outputs: STEP_OUTPUT, batch: object, index: int
    ) -> None:
        if isinstance(outputs, dict):
            self._loss = self._loss + outputs["loss"] * trainer.accumulate_grad_batches
            self._steps += 1

    def _require_finite(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        loss = float(self._loss)
        filled = [weight.detach() for weight in pl_module.parameters() if weight.numel()]
        weights = torch.nn.utils.get_total_norm(filled, math.inf)
        if not (math.isfinite(loss) and weights.isfinite()):
            what = f"the loss is {loss}" if not math.isfinite(loss) else "the weights are not finite"
            raise FloatingPointError(
                f"{what} in epoch {trainer.current_epoch + 1}. Lower the learning rate, or look for a 0 / 0."
            )

    on_validation_start = on_train_epoch_end = _require_finite

    def on_validation_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if not _is_real_validation(trainer):
            return
        loss = trainer.strategy.reduce(torch.as_tensor(self._loss, device=pl_module.device) / max(1, self._steps))
        scores = {name: float(value) for name, value in trainer.callback_metrics.items() if name.startswith("val/")}
        # After `fit`, the count of epochs has already moved on.
        epoch = trainer.current_epoch if trainer.state.fn == "fit" else max(0, trainer.current_epoch - 1)
        self.validations.append({"epoch": epoch, "step": trainer.global_step, "train/loss": float(loss), **scores})
        self._loss, self._steps = 0.0, 0

    @property
    def is_at_its_best(self) -> bool:
        """Whether the last validation beat all before it."""
        return bool(self.validations) and self.monitored.best_of(self.validations) == len(self.validations) - 1

    def on_save_checkpoint(self, trainer: pl.Trainer, pl_module: pl.LightningModule, checkpoint: Checkpoint) -> None:
        checkpoint["history"] = self.validations

    def on_load_checkpoint(self, trainer: pl.Trainer, pl_module: pl.LightningModule, checkpoint: Checkpoint) -> None:
        self.validations = checkpoint.get("history", [])


class BestAndLast(CheckpointCallback):
    """Saves `best.ckpt` at each validation that beats all earlier ones, and `last.ckpt` at the end of an epoch.

    An epoch with no validation is not saved if it ends within five seconds of the last one that was.
    Unlike ModelCheckpoint it keeps no paths, so a run that was moved still knows its best.

    Args:
        folder: Where the two files go.
        history: The `History` callback of the same Trainer.
    """

    def __init__(self, folder: str | Path, history: History) -> None:
        self.folder, self.history = Path(folder), history
        self._saved_at, self._saved_validations = time.monotonic(), 0

    def on_validation_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        best, fitting = self.folder / "best.ckpt", trainer.state.fn == "fit"
        # Ranks have the same scores, so they all save or none does.
        if not (_is_real_validation(trainer) and self.history.is_at_its_best):
            return
        # After a fit in other processes, as under `ddp_spawn`, the history here is empty and proves nothing.
        if fitting or len(self.history.validations) > 1 or not trainer.strategy.broadcast(best.exists()):
            trainer.save_checkpoint(best, weights_only=not fitting)

    def on_train_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        # A checkpoint can take as long as a small model's epoch.
        validations = len(self.history.validations)
        is_due = validations > self._saved_validations or time.monotonic() - self._saved_at > _SECONDS_UNSAVED
        if trainer.strategy.broadcast(is_due or _is_last_epoch(trainer)):
            trainer.save_checkpoint(self.folder / "last.ckpt")
            self._saved_at, self._saved_validations = time.monotonic(), validations


def _is_last_epoch(trainer: pl.Trainer) -> bool:
    out_of_steps = 0 <= trainer.max_steps <= trainer.global_step
    return trainer.should_stop or out_of_steps or trainer.current_epoch + 1 == trainer.max_epochs


class ProgressLines(pl.Callback):
    """Writes a line to stderr at each validation, where Lightning's own bar would write to stdout.

    Args:
        history: The `History` callback, which must come before this one.
    """

    def __init__(self, history: History) -> None:
        self.history = history

    def on_validation_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if trainer.is_global_zero and _is_real_validation(trainer):
            say(progress_line(self.history.validations[-1]))


def progress_line(scores: Validation) -> str:
    figures = [MONITORED[key].text(scores[key]) for key in ("val/agreement", GAP.key) if key in scores]
    return f"epoch {scores['epoch'] + 1:>3}  loss {scores['train/loss']:.4f}  {'  '.join(figures)}"
