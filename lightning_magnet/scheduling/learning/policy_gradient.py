"""Training on the plans' own cost: each sampled move is judged against the same problem's other samples."""

import numpy as np
import torch
from scipy.signal import lfilter
from torch import Tensor, nn

from lightning_magnet.core.arrays import FloatArray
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
_CONTEXT = len(Prospect) - Prospect.MOVING + len(_CONTEXT_OF_MOVES)


class Critic(nn.Module):
    """How much worse than the problem's other samples a schedule will end, from how it differs from them now.

    It is linear in those differences, with slopes that depend on the kind of state, and starts as the estimate.
    """

    def __init__(self) -> None:
        super().__init__()
        last = nn.Linear(_CRITIC_WIDTH, len(Progress))
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.slopes = nn.Sequential(nn.Linear(_CONTEXT, _CRITIC_WIDTH), nn.ReLU(), last)
        self.register_load_state_dict_pre_hook(Critic._begin_afresh)

    def _begin_afresh(self, stored: dict[str, Tensor], prefix: str, *_: object) -> None:
        """Version 1 checkpoints have no critic."""
        for name, weight in self.state_dict(prefix=prefix).items():
            stored.setdefault(name, weight)

    def forward(self, differences: Tensor, context: Tensor) -> Tensor:
        """(groups, samples) from (groups, samples, Progress) and (groups, context)."""
        correction = (differences @ self.slopes(context)[..., None])[..., 0]
        return differences[..., Progress.ESTIMATE] + 0.3 * correction.float()


class PolicyGradient(OwnSamples):
    settings = ("samples", "gradient_batch", "entropy_weight", "trace_decay")

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.critic = Critic()

    def judge(self, model: Model[SchedulingProblem, Schedule], experience: Experience, step: Step) -> Tensor:
        advantage, critic_loss = self._advantages(experience, model.device)
        # A decision's gradient is about as long as this, and the entropy's needs the doubtful ones too.
        replayed = experience.replay(model, experience.doubt * (np.abs(advantage) + 0.2), step)
        gain = torch.as_tensor(advantage[replayed.decisions], device=model.device).float() * replayed.chosen
        weight = replayed.weight / len(advantage)
        entropy = (weight * replayed.entropy).sum()
        step.log("entropy", entropy.detach())
        step.log("critic_loss", critic_loss.detach())
        return -(weight * gain).sum() - self.config.entropy_weight * entropy + 0.1 * critic_loss

    def _advantages(self, experience: Experience, device: torch.device) -> tuple[FloatArray, Tensor]:
        """Each decision's generalised advantage estimate, and the critic's loss."""
        problems, samples = experience.costs.shape
        problem, sample = np.divmod(experience.sample, samples)
        # A group is one problem at one step.
        keys, group = np.unique(experience.step * problems + problem, return_inverse=True)
        differences, context = _against_the_group(experience, group, sample)
        predicted = self.critic(*(torch.as_tensor(each, device=device) for each in (differences, context)))

        final = experience.costs - experience.costs.mean(1, keepdims=True)
        value = np.repeat(final[None], len(experience.fronts) + 1, axis=0)  # (steps + 1, problems, samples)
        decision = experience.step, problem, sample
        value[decision] = predicted.detach().cpu().numpy()[group, sample]
        rises = np.diff(value, axis=0)

        target = np.zeros(predicted.shape, np.float32)
        target[group, sample] = (value[:-1] + _to_come(rises, _CRITIC_DECAY))[decision]
        spread = (final.std(1) + 1.0)[keys % problems, None].astype(np.float32)
        error = (predicted - torch.as_tensor(target, device=device)) / torch.as_tensor(spread, device=device)

        advantage = -_to_come(rises, self.config.trace_decay)[decision]
        counts = np.maximum(1, np.bincount(problem, minlength=problems))
        deviation = np.sqrt(np.bincount(problem, advantage**2, problems) / counts)
        return advantage / (deviation[problem] + 0.1), error.square().mean()


def _against_the_group(experience: Experience, group: np.ndarray, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each decision's progress less the mean of its group, and each group's mean context."""
    fronts, live = experience.fronts, experience.live
    progress = np.concatenate([front.progress for front in fronts])[live]
    of_moves = np.concatenate([front.moves[:, 0] for front in fronts])[:, _CONTEXT_OF_MOVES]
    of_whole = np.concatenate([front.prospects[:, 0, Prospect.MOVING :] for front in fronts])
    sizes = np.bincount(group)[:, None]
    firsts = np.cumsum(sizes) - sizes[:, 0]
    differences = np.zeros((len(sizes), experience.costs.shape[1], len(Progress)), np.float32)
    differences[group, sample] = progress - (np.add.reduceat(progress, firsts) / sizes)[group]
    context = np.add.reduceat(np.hstack([of_moves, of_whole])[live], firsts) / sizes
    return differences.clip(-200, 200), context.astype(np.float32)


def _to_come(rises: FloatArray, decay: float) -> FloatArray:
    """The decayed sum of the rises from each step on."""
    return lfilter([1.0], [1.0, -decay], rises[::-1], axis=0)[::-1]
