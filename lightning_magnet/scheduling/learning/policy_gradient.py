"""Training on the plans' own cost: each sampled move is judged against the same problem's other samples."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.signal import lfilter
from torch import Tensor, nn

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.loss import Step
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.learning.columns import Move, Progress, Prospect
from lightning_magnet.scheduling.learning.experience import Experience, OwnSamples
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_CRITIC_DECAY = 0.98  # the lambda of the critic's targets
_CRITIC_WIDTH = 48
_CONTEXT_OF_MOVES = [Move.TIME_LEFT, Move.ROBOT_BOUND_SLACK, Move.ZONES]


class States(NamedTuple):
    """What the critic judges, at each stage at which a problem's samples can be compared."""

    measures: FloatArray  # (stages, problems, samples, measures) of which the first estimates the final cost
    context: FloatArray  # (stages, problems, context)
    known: BoolArray  # (stages, problems, samples) false once the sample is finished
    stage: IntArray  # (decisions,) the last before each


class Critic(nn.Module):
    """How much worse than the problem's other samples a schedule will end, from how it differs from them now.

    It is linear in those differences, with slopes that depend on the kind of state, and starts as the estimate.
    """

    def __init__(self, measures: int, context: int) -> None:
        super().__init__()
        last = nn.Linear(_CRITIC_WIDTH, measures)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.slopes = nn.Sequential(nn.Linear(context, _CRITIC_WIDTH), nn.ReLU(), last)
        self.register_load_state_dict_pre_hook(Critic._begin_afresh)

    def _begin_afresh(self, stored: dict[str, Tensor], prefix: str, *_: object) -> None:
        """Version 1 checkpoints have no critic."""
        for name, weight in self.state_dict(prefix=prefix).items():
            stored.setdefault(name, weight)

    def forward(self, differences: Tensor, context: Tensor) -> Tensor:
        """(..., samples) from (..., samples, measures) and (..., context)."""
        correction = (differences @ self.slopes(context)[..., None])[..., 0]
        return differences[..., 0] + 0.3 * correction.float()


class PolicyGradient(OwnSamples):
    settings = ("samples", "gradient_batch", "entropy_weight", "trace_decay")
    measures = len(Progress)
    context = len(_CONTEXT_OF_MOVES) + len(Prospect) - Prospect.MOVING

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.critic = Critic(self.measures, self.context)

    def judge(
        self, model: Model[SchedulingProblem, Schedule], experience: Experience, costs: FloatArray, step: Step
    ) -> Tensor:
        advantage, critic_loss = self._advantages(experience, costs, model.device)
        # A decision's gradient is about as long as this, and the entropy's needs the doubtful ones too.
        replayed = experience.replay(model, experience.doubt * (np.abs(advantage) + 0.2), step)
        gain = torch.as_tensor(advantage[replayed.decisions], device=model.device).float() * replayed.chosen
        weight = replayed.weight / len(advantage)
        entropy = (weight * replayed.entropy).sum()
        step.log("entropy", entropy.detach())
        step.log("critic_loss", critic_loss.detach())
        return -(weight * gain).sum() - self.config.entropy_weight * entropy + 0.1 * critic_loss

    def states(self, experience: Experience) -> States:
        """Samples are compared when they have made equally many decisions."""
        shape = len(experience.fronts), len(experience.episodes), self.config.samples
        decision = experience.step, *np.divmod(experience.sample, self.config.samples)
        measures, context = np.zeros((*shape, self.measures)), np.zeros((*shape[:2], self.context))
        known = np.zeros(shape, bool)
        known[decision] = True
        measures[decision] = experience.column(lambda front: front.progress)
        of_moves = experience.column(lambda front: front.moves[:, 0])[:, _CONTEXT_OF_MOVES]
        of_whole = experience.column(lambda front: front.prospects[:, 0, Prospect.MOVING :])
        context[decision[:2]] = np.hstack([of_moves, of_whole])  # any one sample's will do
        return States(measures, context, known, experience.step)

    def _advantages(self, experience: Experience, costs: FloatArray, device: torch.device) -> tuple[FloatArray, Tensor]:
        """Each decision's generalised advantage estimate, and the critic's loss."""
        states = self.states(experience)
        running = states.known.sum(2) > 0
        measures, known = states.measures[running], states.known[running]
        mean = measures.sum(1, keepdims=True) / known.sum(1)[:, None, None]
        differences = ((measures - mean) * known[..., None]).clip(-200, 200)
        tensor = partial(torch.as_tensor, dtype=torch.float32, device=device)
        predicted = self.critic(tensor(differences), tensor(states.context[running]))

        final = costs - costs.mean(1, keepdims=True)
        value = np.repeat(final[None], len(running) + 1, axis=0)  # (stages + 1, problems, samples)
        value[:-1][states.known] = predicted.detach().cpu().numpy()[known]
        rises = np.diff(value, axis=0)

        target = (value[:-1] + _to_come(rises, _CRITIC_DECAY))[running]
        spread = (final.std(1, keepdims=True) + 1.0)[running.nonzero()[1]]
        error = (predicted - tensor(target)) * tensor(known / spread)

        problem, sample = np.divmod(experience.sample, self.config.samples)
        advantage = -_to_come(rises, self.config.trace_decay)[states.stage, problem, sample]
        deviation = np.sqrt(np.bincount(problem, advantage**2) / np.maximum(1, np.bincount(problem)))
        return advantage / (deviation[problem] + 0.1), error.square().mean()


def _to_come(rises: FloatArray, decay: float) -> FloatArray:
    """The decayed sum of the rises from each step on."""
    return lfilter([1.0], [1.0, -decay], rises[::-1], axis=0)[::-1]
