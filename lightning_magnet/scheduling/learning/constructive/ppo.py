"""Proximal policy optimisation (Schulman and others, 2017): several clipped updates on each rollout."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.loss import Step
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.learning.constructive.own_rollouts import (
    OwnRollouts,
    PreparedBatch,
    doubt,
    standardised,
)
from lightning_magnet.scheduling.learning.constructive.rollout import Trajectories
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_VALUE_WEIGHT = 0.5
_FOR_THE_ENTROPY, _FOR_THE_VALUE = 0.2, 0.02  # the importance of a decision with no advantage, and with no doubt


class _Judged(NamedTuple):
    played: Trajectories
    advantage: Tensor
    target: Tensor  # of the values


class Ppo(OwnRollouts):
    settings = ("samples", "gradient_batch", "entropy_weight", "trace_decay", "updates", "clip_range")
    least_samples = 1

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.updates = config.updates
        self._judged: _Judged | None = None

    def forward(self, model: Model[SchedulingProblem, Schedule], batch: PreparedBatch, step: Step) -> Tensor:
        if self._judged is None or step.update == 0:
            played = self.play(model, batch, step)
            advantage = generalised_advantages(played.rewards, played.values, self.config.trace_decay)
            self._judged = _Judged(played, standardised(advantage, played.played), advantage + played.values)
        played, advantage, target = self._judged
        if step.update == self.updates - 1:
            self._judged = None

        importance = doubt(played) * (advantage.abs() + _FOR_THE_ENTROPY) + _FOR_THE_VALUE * played.played
        again = self.rescore(model, played, importance, step)
        ratio = (again.log_probability - again.of(played.log_probabilities)).exp()
        clipped = ratio.clamp(1 - self.config.clip_range, 1 + self.config.clip_range)
        gain = again.mean(torch.minimum(ratio * again.of(advantage), clipped * again.of(advantage)), played.played)
        entropy = again.mean(again.entropy, played.played)
        errors = nn.functional.smooth_l1_loss(again.value, again.of(target), reduction="none", beta=0.1)
        value_loss = again.mean(errors, played.played)
        step.log("entropy", entropy.detach())
        step.log("critic_loss", value_loss.detach())
        step.log("clipped", again.mean(ratio != clipped, played.played))
        return -gain - self.config.entropy_weight * entropy + _VALUE_WEIGHT * value_loss


def generalised_advantages(rewards: Tensor, values: Tensor, trace_decay: float) -> Tensor:
    """Along the last axis, with no discount. Both are 0 past an episode's end."""
    errors = rewards + nn.functional.pad(values[..., 1:], (0, 1)) - values
    for step in range(errors.shape[-1] - 2, -1, -1):
        errors[..., step] += trace_decay * errors[..., step + 1]
    return errors
