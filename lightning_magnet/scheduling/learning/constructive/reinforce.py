"""REINFORCE with a baseline that a problem's samples share, as in POMO (Kwon and others, 2020)."""

import torch
from torch import Tensor

from lightning_magnet.learning.loss import Step
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.learning.constructive.own_rollouts import (
    OwnRollouts,
    PreparedBatch,
    doubt,
    standardised,
)
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_FOR_THE_ENTROPY = 0.2  # the importance of a decision with no advantage


class Reinforce(OwnRollouts):
    settings = ("samples", "gradient_batch", "entropy_weight")

    def forward(self, model: Model[SchedulingProblem, Schedule], batch: PreparedBatch, step: Step) -> Tensor:
        played = self.play(model, batch, step)
        returns = played.rewards.sum(2, keepdim=True)
        advantage = standardised(returns, torch.ones_like(returns)).expand_as(played.rewards)
        again = self.rescore(model, played, doubt(played) * (advantage.abs() + _FOR_THE_ENTROPY), step)
        entropy = again.mean(again.entropy, played.played)
        step.log("entropy", entropy.detach())
        gain = again.mean(again.of(advantage) * again.log_probability, played.played)
        return -gain - self.config.entropy_weight * entropy
