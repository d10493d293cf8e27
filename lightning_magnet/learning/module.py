"""The LightningModule that every training objective extends."""

import math
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor
from torchmetrics import MeanMetric, Metric

from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.result import Result
from lightning_magnet.core.solver import Options
from lightning_magnet.datasets.store import Example
from lightning_magnet.learning.config import OptimizerConfig
from lightning_magnet.learning.datamodule import Batch
from lightning_magnet.learning.model import Model

# What a problem with no plan adds to the validation gap, so that failing is never the way to a better score.
FAILURE_GAP = 1.0
_WARM_UP = 0.03


class PlannerModule(pl.LightningModule):
    """An objective supplies `loss`, and `collate` if it needs tensors. Scoring is by the gap of decoded plans."""

    def __init__(self, model: Model, optimizer: OptimizerConfig, seed: int = 0) -> None:
        super().__init__()
        self.model, self.optimizer_config, self.seed = model, optimizer, seed
        self.history: list[dict[str, float]] = []
        self.rng = np.random.default_rng(seed)
        self.mean_loss, self.mean_gap, self.mean_solved = (MeanMetric().set_dtype(torch.float64) for _ in range(3))

    def collate(self, examples: list[Example]) -> Batch:
        return Batch(examples)

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def training_step(self, batch: Batch, batch_index: int) -> Tensor:
        # Checkpoints hold no random state, so each step is seeded afresh and a resumed run repeats exactly.
        self.rng = np.random.default_rng([self.seed, self.current_epoch, batch_index, self.global_rank])
        torch.manual_seed(int(self.rng.integers(2**62)))
        loss = self.loss(batch)
        if not torch.isfinite(loss):
            raise FloatingPointError(
                f"the loss is {loss.item()} in epoch {self.current_epoch}. Lower the learning rate."
            )
        self.mean_loss.update(loss.detach(), len(batch.examples))
        return loss

    def validation_step(self, batch: Batch, batch_index: int) -> None:
        family = self.model.family
        options = Options(Deadline(None), self.seed, threads=torch.get_num_threads())
        outcomes = self.model.plan([example.problem for example in batch.examples], options)
        for example, outcome in zip(batch.examples, outcomes):
            objective = Result.checked(family, example.problem, outcome, "learned", 0.0).objective
            self.mean_gap.update(
                FAILURE_GAP if objective is None else family.rules.gap(objective, example.reference[0])
            )
            self.mean_solved.update(float(objective is not None))

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        scores = self._log_scores("val")
        if self.trainer.state.fn == "fit" and not self.trainer.sanity_checking:
            self.history.append({"epoch": self.current_epoch, "train/loss": _take(self.mean_loss), **scores})

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def _log_scores(self, split: str) -> dict[str, float]:
        scores = {f"{split}/gap": _take(self.mean_gap), f"{split}/solved": _take(self.mean_solved)}
        self.log_dict(scores)
        return scores

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = self.history

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]

    def configure_optimizers(self) -> Any:
        config = self.optimizer_config
        optimizer = torch.optim.AdamW(
            self.parameters(), config.learning_rate, weight_decay=config.weight_decay, foreach=True
        )
        if config.schedule == "constant":
            return optimizer
        steps = max(1, self.trainer.estimated_stepping_batches)

        def factor(step: int) -> float:
            return min(1, (step + 1) / (_WARM_UP * steps)) * (1 + math.cos(math.pi * step / steps)) / 2

        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def _take(metric: Metric) -> float:
    """The mean over all ranks since it was last taken."""
    value = float(metric.compute())
    metric.reset()
    return value
