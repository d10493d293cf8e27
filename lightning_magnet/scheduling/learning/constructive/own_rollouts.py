"""Training a constructive policy on its own schedules: the rollout, and the decisions that a gradient is taken on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lightning_magnet.core.errors import InputError
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.loss import Loss, OnHost, Step
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.envs.batch import ScheduleBatch
from lightning_magnet.scheduling.envs.observation import mapped
from lightning_magnet.scheduling.envs.prepared import PreparedProblem
from lightning_magnet.scheduling.envs.tensors import problems_on, rows_at
from lightning_magnet.scheduling.learning.constructive.choosing import Sampled
from lightning_magnet.scheduling.learning.constructive.decoder import RolloutDecoder
from lightning_magnet.scheduling.learning.constructive.policy import log_probabilities
from lightning_magnet.scheduling.learning.constructive.rollout import Trajectories, policy_of, transitions
from lightning_magnet.scheduling.learning.subsampling import draw_by_importance
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

PreparedBatch = OnHost[list[PreparedProblem]]
_LEAST_SPREAD = 0.01  # of a problem's usual cost. Smaller differences between its samples are not blown up


class Rescored(NamedTuple):
    """Some decisions of each problem, scored again with gradients. Every field is (problems, decisions)."""

    decision: Tensor  # sample * steps + step
    log_probability: Tensor  # of the action that was taken
    entropy: Tensor
    value: Tensor
    weight: Tensor  # how many decisions each stands for; 0 for padding

    def of(self, column: Tensor) -> Tensor:
        """The entries for these decisions of a (problems, samples, steps) tensor."""
        return column.flatten(1).gather(1, self.decision)

    def mean(self, terms: Tensor, among: Tensor) -> Tensor:
        """An unbiased estimate of the mean over each problem's decisions that are `among`, and then over problems."""
        return ((self.weight * terms).sum(1) / among.flatten(1).sum(1).clamp(min=1)).mean()


class OwnRollouts(Loss[SchedulingProblem, Schedule, PreparedBatch]):
    """A loss that draws `model.samples` schedules of each problem."""

    decoder = RolloutDecoder()
    needs_labels = False
    samples_plans = True
    least_samples = 2

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        if config.samples < self.least_samples:
            raise InputError("model.samples must be at least 2, since samples are judged against each other.")

    def collate(
        self, examples: Sequence[Example[SchedulingProblem, Schedule]], rng: np.random.Generator
    ) -> PreparedBatch:
        return OnHost([PreparedProblem(example.problem) for example in examples])

    def play(self, model: Model[SchedulingProblem, Schedule], problems: PreparedBatch, step: Step) -> Trajectories:
        batch = ScheduleBatch(problems.value, self.config.samples, threads=torch.get_num_threads())
        seen = problems_on(batch, model.device)
        sampled = Sampled(np.ones((len(problems.value), batch.samples)), step.rng, model.device)
        with torch.no_grad():
            played = Trajectories.of(batch, seen, list(transitions(policy_of(model), batch, seen, sampled)))
        torch.clear_autocast_cache()  # the weights that it has cast here have no gradients
        step.log("reward", -float(played.costs.mean()))
        step.log("failed", float(batch.rows.tally.failed.mean()))
        return played

    def rescore(
        self, model: Model[SchedulingProblem, Schedule], played: Trajectories, importance: Tensor, step: Step
    ) -> Rescored:
        """Score `model.gradient_batch` decisions, as many of each problem, drawn by their importance."""
        each = max(1, self.config.gradient_batch // len(importance))
        drawn = [draw_by_importance(row, each, step.rng) for row in importance.flatten(1).cpu().double().numpy()]
        decisions = np.zeros((len(drawn), max(len(kept) for kept, _ in drawn)), np.int64)
        weights = np.zeros(decisions.shape, np.float32)
        for problem, (kept, weight) in enumerate(drawn):
            decisions[problem, : len(kept)], weights[problem, : len(kept)] = kept, weight
        decision = torch.tensor(decisions, device=model.device)
        state = mapped(lambda field: rows_at(field.flatten(1, 2), decision), played.states)
        log_odds, value = log_probabilities(model(played.problems, state), state)
        return Rescored(
            decision=decision,
            log_probability=log_odds.gather(2, played.actions.flatten(1).gather(1, decision)[..., None])[..., 0],
            entropy=-(log_odds.exp() * log_odds).sum(2),
            value=value,
            weight=torch.tensor(weights, device=model.device),
        )


def doubt(played: Trajectories) -> Tensor:
    """(problems, samples, steps) the probability of any other action, to which a decision's gradient is about equal."""
    return -played.log_probabilities.expm1().nan_to_num() * played.played


def standardised(advantage: Tensor, played: Tensor) -> Tensor:
    """Less the mean of the problem's samples at that step, if it has several, and over their spread."""
    if advantage.shape[1] > 1:
        advantage = advantage - (advantage * played).sum(1, keepdim=True) / played.sum(1, keepdim=True).clamp(min=1)
    advantage = advantage * played
    variance = advantage.square().sum((1, 2), keepdim=True) / played.sum((1, 2), keepdim=True)
    return advantage / (variance.sqrt() + _LEAST_SPREAD)
