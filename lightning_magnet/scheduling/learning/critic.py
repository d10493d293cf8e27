"""How much each stage of a sample is to blame for its cost, beside the same problem's other samples."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.signal import lfilter
from torch import Tensor, nn

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray

LOSS_WEIGHT = 0.1  # of the critic's loss, beside the policy's
_TARGET_DECAY = 0.98  # the lambda of the critic's own targets
_WIDTH = 48


class States(NamedTuple):
    """What the critic judges, at each stage at which a problem's samples can be compared."""

    measures: FloatArray  # (stages, problems, samples, measures) of which the first estimates the final cost
    context: FloatArray  # (stages, problems, context)
    known: BoolArray  # (stages, problems, samples) false once the sample is finished


class Critic(nn.Module):
    """How much worse than the problem's other samples a schedule will end, from how it differs from them now.

    It is linear in those differences, with slopes that depend on the kind of state, and starts as the estimate.
    """

    def __init__(self, measures: int, context: int) -> None:
        super().__init__()
        last = nn.Linear(_WIDTH, measures)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.slopes = nn.Sequential(nn.Linear(context, _WIDTH), nn.ReLU(), last)
        self.register_load_state_dict_pre_hook(Critic._begin_afresh)

    def _begin_afresh(self, stored: dict[str, Tensor], prefix: str, *_: object) -> None:
        """Version 1 checkpoints have no critic."""
        for name, weight in self.state_dict(prefix=prefix).items():
            stored.setdefault(name, weight)

    def forward(self, differences: Tensor, context: Tensor) -> Tensor:
        """(..., samples) from (..., samples, measures) and (..., context)."""
        correction = (differences @ self.slopes(context)[..., None])[..., 0]
        return differences[..., 0] + 0.3 * correction.float()

    def advantages(self, states: States, costs: FloatArray, trace_decay: float) -> tuple[FloatArray, Tensor]:
        """The generalised advantage estimates, as (stages, problems, samples), and the critic's own loss."""
        running = states.known.sum(2) > 0
        measures, known = states.measures[running], states.known[running]
        mean = measures.sum(1, keepdims=True) / known.sum(1)[:, None, None]
        differences = ((measures - mean) * known[..., None]).clip(-200, 200)
        tensor = partial(torch.as_tensor, dtype=torch.float32, device=next(self.parameters()).device)
        predicted = self(tensor(differences), tensor(states.context[running]))

        final = costs - costs.mean(1, keepdims=True)
        value = np.repeat(final[None], len(running) + 1, axis=0)  # (stages + 1, problems, samples)
        value[:-1][states.known] = predicted.detach().cpu().numpy()[known]
        rises = np.diff(value, axis=0)

        target = (value[:-1] + _to_come(rises, _TARGET_DECAY))[running]
        spread = (final.std(1, keepdims=True) + 1.0)[running.nonzero()[1]]
        error = (predicted - tensor(target)) * tensor(known / spread)
        return -_to_come(rises, trace_decay), error.square().mean()


def normalised(advantage: FloatArray, problem: IntArray) -> FloatArray:
    """Decisions' advantages, each over their spread in its own problem."""
    deviation = np.sqrt(np.bincount(problem, advantage**2) / np.maximum(1, np.bincount(problem)))
    return advantage / (deviation[problem] + 0.1)


def _to_come(rises: FloatArray, decay: float) -> FloatArray:
    """The decayed sum of the rises from each step on."""
    return lfilter([1.0], [1.0, -decay], rises[::-1], axis=0)[::-1]
