"""Training on the network's own schedules: a batch's rollout, and the decisions that a gradient is taken on."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from torch import Tensor

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.errors import InputError
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.loss import Loss, OnHost, Step
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.learning.plus.episode import Episode
from lightning_magnet.scheduling.learning.plus.features.progress import cost
from lightning_magnet.scheduling.learning.plus.network import FrontierGraph, move_logits
from lightning_magnet.scheduling.learning.plus.observation import Observation
from lightning_magnet.scheduling.learning.rollout import Rollout, roll_out
from lightning_magnet.scheduling.learning.sampling import SamplingDecoder
from lightning_magnet.scheduling.learning.subsampling import draw_by_importance
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem


class Replayed(NamedTuple):
    """Some decisions, scored again with gradients."""

    decisions: IntArray
    chosen: Tensor  # the log-probability of the move that was made
    entropy: Tensor
    weight: Tensor  # how many decisions each stands for


@dataclass(frozen=True)
class Experience:
    """Every decision of a rollout, in the order in which they were made."""

    observations: list[Observation]
    step: IntArray  # (decisions,)
    sample: IntArray  # (decisions,) problem * samples + sample
    choice: IntArray  # (decisions,)
    doubt: FloatArray  # (decisions,) the probability of any other move
    live: IntArray  # (decisions,) its row in the observations laid end to end
    rollouts: Sequence[Rollout]

    @classmethod
    def of(cls, model: Model[SchedulingProblem, Schedule], jobs: Sequence[Rollout]) -> "Experience | None":
        """None if there was nothing to decide."""
        with torch.inference_mode(), torch.autocast(model.device.type, enabled=False):
            steps = list(roll_out(model, jobs, Deadline()))
        if not steps:
            return None
        live = np.flatnonzero(np.concatenate([each.observation.present[:, 0] for each in steps]))
        choice = np.concatenate([each.choice for each in steps])[live]
        probability = softmax(np.concatenate([each.logits for each in steps])[live], axis=1)
        return cls(
            observations=[each.observation for each in steps],
            step=np.repeat(np.arange(len(steps)), [len(each.sample) for each in steps])[live],
            sample=np.concatenate([each.sample for each in steps])[live],
            choice=choice,
            doubt=np.nan_to_num(1.0 - probability[np.arange(len(live)), choice]),
            live=live,
            rollouts=jobs,
        )

    def column(self, of: Callable[[Observation], NDArray]) -> NDArray:
        """One part of every decision's observation."""
        return np.concatenate([of(observation) for observation in self.observations])[self.live]

    def replay(self, model: Model[SchedulingProblem, Schedule], importance: FloatArray, step: Step) -> Replayed:
        """Score `model.gradient_batch` decisions, drawn by their importance. Weighted, they stand for all."""
        kept, weight = draw_by_importance(importance, model.config.gradient_batch, step.rng)
        observation = Observation.gathered(self.observations, self.live[kept])
        log_odds = move_logits(model, FrontierGraph.of(observation, model.device)).log_softmax(1)
        return Replayed(
            decisions=kept,
            chosen=log_odds.gather(1, torch.as_tensor(self.choice[kept, None], device=model.device))[:, 0],
            entropy=-(log_odds.exp() * log_odds).sum(1),
            weight=torch.as_tensor(weight, device=model.device).float(),
        )


class ComparedSamples(Loss[SchedulingProblem, Schedule, OnHost[list[ProblemData]]]):
    """A loss that compares `model.samples` schedules of each problem."""

    needs_labels = False
    samples_plans = True

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        if config.samples < 2:
            raise InputError("model.samples must be at least 2, since samples are judged against each other.")

    def collate(
        self, examples: Sequence[Example[SchedulingProblem, Schedule]], rng: np.random.Generator
    ) -> OnHost[list[ProblemData]]:
        problem_data = [ProblemData.of(example.problem) for example in examples if example.problem.shape[0]]
        return OnHost([data for data in problem_data if data is not None])


class OwnSamples(ComparedSamples):
    """The schedules are rollouts of the scheduler's network."""

    decoder = SamplingDecoder()

    def begin(self, model: Model[SchedulingProblem, Schedule], data: ProblemData, rng: np.random.Generator) -> Rollout:
        episode = Episode.begun(data, self.config.samples, self.config.shortlist, Deadline())
        return Rollout(episode, np.ones(self.config.samples), rng)

    def costs(self, rollout: Rollout) -> FloatArray:
        """(samples,) the one number that training lowers."""
        episode = rollout.episode
        ranks = episode.partial.ranks(episode.data).T.tolist()
        return np.array([cost(episode.data, episode.spatial, *rank) for rank in ranks])

    def forward(
        self, model: Model[SchedulingProblem, Schedule], batch: OnHost[list[ProblemData]], step: Step
    ) -> Tensor:
        jobs = [self.begin(model, data, step.rng) for data in batch.value]
        experience = Experience.of(model, jobs)
        if experience is None:
            return 0 * next(model.parameters()).sum()
        costs = np.array([self.costs(job) for job in jobs])
        step.log("reward", -float(costs.mean()))
        step.log("decisions", len(experience.choice))
        return self.judge(model, experience, costs, step)

    @abstractmethod
    def judge(
        self, model: Model[SchedulingProblem, Schedule], experience: Experience, costs: FloatArray, step: Step
    ) -> Tensor:
        """The number to minimise. `costs` is (problems, samples)."""
