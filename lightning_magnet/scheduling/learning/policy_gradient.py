"""Training on the plans' own cost: each sampled move is judged against the same problem's other samples."""

import numpy as np
import torch
from torch import Tensor

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.loss import Step
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.learning.critic import LOSS_WEIGHT, Critic, States, normalised
from lightning_magnet.scheduling.learning.experience import Experience, OwnSamples
from lightning_magnet.scheduling.learning.plus.columns import ForecastColumn, MoveColumn, ProgressColumn
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_CONTEXT_OF_MOVES = [MoveColumn.TIME_LEFT, MoveColumn.ROBOT_BOUND_SLACK, MoveColumn.CLIQUES]


class PolicyGradient(OwnSamples):
    settings = ("samples", "gradient_batch", "entropy_weight", "trace_decay")
    measures = len(ProgressColumn)
    context = len(_CONTEXT_OF_MOVES) + len(ForecastColumn) - ForecastColumn.MOVING

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.critic = Critic(self.measures, self.context)

    def judge(
        self, model: Model[SchedulingProblem, Schedule], experience: Experience, costs: FloatArray, step: Step
    ) -> Tensor:
        advantages, critic_loss = self.critic.advantages(self.states(experience), costs, self.config.trace_decay)
        problem, sample = np.divmod(experience.sample, self.config.samples)
        advantage = normalised(advantages[self.stages(experience), problem, sample], problem)
        # A decision's gradient is about as long as this, and the entropy's needs the doubtful ones too.
        replayed = experience.replay(model, experience.doubt * (np.abs(advantage) + 0.2), step)
        gain = torch.as_tensor(advantage[replayed.decisions], device=model.device).float() * replayed.chosen
        weight = replayed.weight / len(advantage)
        entropy = (weight * replayed.entropy).sum()
        step.log("entropy", entropy.detach())
        step.log("critic_loss", critic_loss.detach())
        return -(weight * gain).sum() - self.config.entropy_weight * entropy + LOSS_WEIGHT * critic_loss

    def states(self, experience: Experience) -> States:
        """Samples are compared when they have made equally many decisions."""
        shape = len(experience.observations), len(experience.rollouts), self.config.samples
        decision = experience.step, *np.divmod(experience.sample, self.config.samples)
        measures, context = np.zeros((*shape, self.measures)), np.zeros((*shape[:2], self.context))
        known = np.zeros(shape, bool)
        known[decision] = True
        measures[decision] = experience.column(lambda observation: observation.progress)
        of_moves = experience.column(lambda observation: observation.moves[:, 0])[:, _CONTEXT_OF_MOVES]
        of_whole = experience.column(lambda observation: observation.prospects[:, 0, ForecastColumn.MOVING :])
        context[decision[:2]] = np.hstack([of_moves, of_whole])  # any one sample's will do
        return States(measures, context, known)

    def stages(self, experience: Experience) -> IntArray:
        """(decisions,) the last stage before each."""
        return experience.step
