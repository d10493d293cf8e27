"""Training a price network on the value that its plans drop over whole days."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lightning_magnet.core.compiled import seed_kernels
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.loss import OnHost, Step
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.learning import days
from lightning_magnet.scheduling.learning.critic import LOSS_WEIGHT, Critic, normalised
from lightning_magnet.scheduling.learning.day_decoders import PricingDecoder
from lightning_magnet.scheduling.learning.experience import ComparedSamples
from lightning_magnet.scheduling.learning.priced_day import CHOICES, Play, Tape, play_day
from lightning_magnet.scheduling.learning.pricer import price_weights, require_pricer
from lightning_magnet.scheduling.learning.stream import Stream
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.pricing.columns import Standing
from lightning_magnet.scheduling.pricing.prices import PriceWeights
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.state import Partial

_ROUNDS = 2  # of search per task: far fewer than a live fleet's, for the sake of more days
_SHARPNESS = 12.0


class Played(NamedTuple):
    shop: Shop
    partial: Partial
    stream: Stream
    tape: Tape


def played(
    weights: PriceWeights, samples: int, shop: Shop, seed: int, rounds: int = _ROUNDS, sharpness: float = _SHARPNESS
) -> Played:
    partial = Partial.empty(shop, samples)
    day = Played(shop, partial, Stream.of_day(shop, partial, weights, CHOICES), Tape.sized(shop, samples))
    seed_kernels(seed)
    play_day(shop, partial, day.stream, Play.sized(shop, rounds, sharpness), day.tape)
    return day


class PriceGradient(ComparedSamples):
    """Policy gradient through the search's choice among plans."""

    decoder = PricingDecoder()
    settings = ("samples", "trace_decay")

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.critic = Critic(len(Standing), days.CONTEXT)

    def collate(
        self, examples: Sequence[Example[SchedulingProblem, Schedule]], rng: np.random.Generator
    ) -> OnHost[list[Shop]]:
        return super().collate(days.dispatchable(examples), rng)

    def forward(self, model: Model[SchedulingProblem, Schedule], batch: OnHost[list[Shop]], step: Step) -> Tensor:
        require_pricer(model.scorer)
        if not batch.value:
            return 0 * model.scorer.get_parameter("direct").sum()
        play = partial(played, price_weights(model.scorer), self.config.samples)
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            plays = list(pool.map(play, batch.value, step.rng.integers(2**32, size=len(batch.value)).tolist()))
        costs = np.array([days.dropped_values(day.shop, day.partial, day.stream) for day in plays])
        states = days.states_of([day.stream for day in plays])
        advantages, critic_loss = self.critic.advantages(states, costs, self.config.trace_decay)
        stage, problem, sample = states.known.nonzero()
        advantages[states.known] = normalised(advantages[stage, problem, sample], problem)

        features, gradients = [], []
        for at, tape in enumerate(day.tape for day in plays):
            used = slice(tape.size[0])
            features.append(tape.features[used])
            gradients.append(tape.gradient[used] * advantages[tape.stage[used], at, tape.row[used], None])
        tensor = partial(torch.as_tensor, dtype=torch.float32, device=model.device)
        outputs = torch.as_tensor(model(tensor(np.concatenate(features))))
        gain = (outputs.float() * tensor(np.concatenate(gradients))).sum() / len(stage)
        step.log("reward", -float(costs.mean()))
        step.log("critic_loss", critic_loss.detach())
        return LOSS_WEIGHT * critic_loss - gain
