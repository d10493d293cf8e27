"""Training a price network on the value that its plans drop over whole days."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lightning_magnet.core.jit.decorators import seed_kernels
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.loss import OnHost, Step
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.learning import days
from lightning_magnet.scheduling.learning.critic import LOSS_WEIGHT, Critic, normalised
from lightning_magnet.scheduling.learning.day_decoders import PricingDecoder
from lightning_magnet.scheduling.learning.dispatcher.arrival_process import ArrivalProcess
from lightning_magnet.scheduling.learning.experience import ComparedSamples
from lightning_magnet.scheduling.learning.pricer.network import price_weights, require_pricer
from lightning_magnet.scheduling.learning.pricer.priced_day import CHOICES, Play, RolloutBuffer, play_day
from lightning_magnet.scheduling.online.prices.columns import CriticFeature
from lightning_magnet.scheduling.online.prices.network import PriceWeights
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_ITERATIONS = 2  # of search per task: far fewer than a live fleet's, for the sake of more days
_INVERSE_TEMPERATURE = 12.0


class Played(NamedTuple):
    data: ProblemData
    partial: PartialSchedule
    arrival_process: ArrivalProcess
    buffer: RolloutBuffer


def played(
    weights: PriceWeights,
    samples: int,
    data: ProblemData,
    seed: int,
    iterations: int = _ITERATIONS,
    inverse_temperature: float = _INVERSE_TEMPERATURE,
) -> Played:
    partial = PartialSchedule.empty(data, samples)
    day = Played(
        data, partial, ArrivalProcess.of_day(data, partial, weights, CHOICES), RolloutBuffer.sized(data, samples)
    )
    seed_kernels(seed)
    play_day(data, partial, day.arrival_process, Play.sized(data, iterations, inverse_temperature), day.buffer)
    return day


class PriceGradient(ComparedSamples):
    """Policy gradient through the search's choice among plans."""

    decoder = PricingDecoder()
    settings = ("samples", "trace_decay")

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.critic = Critic(len(CriticFeature), days.CONTEXT)

    def collate(
        self, examples: Sequence[Example[SchedulingProblem, Schedule]], rng: np.random.Generator
    ) -> OnHost[list[ProblemData]]:
        return super().collate(days.dispatchable(examples), rng)

    def forward(
        self, model: Model[SchedulingProblem, Schedule], batch: OnHost[list[ProblemData]], step: Step
    ) -> Tensor:
        require_pricer(model.scorer)
        if not batch.value:
            return 0 * model.scorer.get_parameter("direct").sum()
        play = partial(played, price_weights(model.scorer), self.config.samples)
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            plays = list(pool.map(play, batch.value, step.rng.integers(2**32, size=len(batch.value)).tolist()))
        costs = np.array([days.dropped_values(day.data, day.partial, day.arrival_process) for day in plays])
        states = days.states_of([day.arrival_process for day in plays])
        advantages, critic_loss = self.critic.advantages(states, costs, self.config.trace_decay)
        stage, problem, sample = states.known.nonzero()
        advantages[states.known] = normalised(advantages[stage, problem, sample], problem)

        features, gradients = [], []
        for at, buffer in enumerate(day.buffer for day in plays):
            used = slice(buffer.size[0])
            features.append(buffer.features[used])
            gradients.append(buffer.gradient[used] * advantages[buffer.stage[used], at, buffer.row[used], None])
        tensor = partial(torch.as_tensor, dtype=torch.float32, device=model.device)
        outputs = torch.as_tensor(model(tensor(np.concatenate(features))))
        gain = (outputs.float() * tensor(np.concatenate(gradients))).sum() / len(stage)
        step.log("reward", -float(costs.mean()))
        step.log("critic_loss", critic_loss.detach())
        return LOSS_WEIGHT * critic_loss - gain
