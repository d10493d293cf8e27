"""A loss from outside the package. Name it in a config as `model.objective=focal_loss:FocalLoss`."""

from torch import Tensor

import lightning_magnet as lm


class FocalLoss(lm.GridLoss):
    """Cross-entropy over each copy's tasks, which counts for less where the copy is already right."""

    def of_logits(self, logits: Tensor, batch: lm.GridBatch) -> Tensor:
        focus = self.config.options.get("focus", 2.0)
        log_odds = logits.log_softmax(-1)
        losses = -batch.labels * (1 - log_odds.exp()) ** focus * log_odds
        return losses.sum() / batch.labels.sum().clamp(min=1)
