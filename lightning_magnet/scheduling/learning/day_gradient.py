"""Training a dispatcher on the value that it drops over whole days."""

from collections.abc import Sequence

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.loss import OnHost
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.learning import days
from lightning_magnet.scheduling.learning.columns import Progress
from lightning_magnet.scheduling.learning.critic import States
from lightning_magnet.scheduling.learning.day_decoders import DayDecoder
from lightning_magnet.scheduling.learning.episode import Episode
from lightning_magnet.scheduling.learning.experience import Experience
from lightning_magnet.scheduling.learning.policy_gradient import PolicyGradient
from lightning_magnet.scheduling.learning.pricer import price_weights
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.pricing.columns import Standing
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.shop import Shop


class DayGradient(PolicyGradient):
    decoder = DayDecoder()  # type: ignore[assignment]
    measures = len(Standing)
    context = days.CONTEXT

    def collate(
        self, examples: Sequence[Example[SchedulingProblem, Schedule]], rng: np.random.Generator
    ) -> OnHost[list[Shop]]:
        return super().collate(days.dispatchable(examples), rng)

    def begin(self, model: Model[SchedulingProblem, Schedule], shop: Shop) -> Episode:
        return Episode.of_day(shop, self.config.samples, self.config.shortlist, price_weights(model.scorer))

    def costs(self, episode: Episode) -> FloatArray:
        return days.dropped_values(episode.shop, episode.partial, episode.stream)

    def states(self, experience: Experience) -> States:
        return days.states_of([episode.stream for episode in experience.episodes])

    def stages(self, experience: Experience) -> IntArray:
        return experience.column(lambda front: front.progress[:, Progress.ARRIVED]).astype(np.int64) - 1
