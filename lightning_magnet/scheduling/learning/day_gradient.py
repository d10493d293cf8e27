"""Training a dispatcher on the value that it drops over whole days."""

from collections.abc import Sequence

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.loss import OnHost
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.learning import days
from lightning_magnet.scheduling.learning.critic import States
from lightning_magnet.scheduling.learning.day_decoders import DayDecoder
from lightning_magnet.scheduling.learning.dispatcher.episode import whole_day
from lightning_magnet.scheduling.learning.experience import Experience
from lightning_magnet.scheduling.learning.plus.columns import ProgressColumn
from lightning_magnet.scheduling.learning.policy_gradient import PolicyGradient
from lightning_magnet.scheduling.learning.pricer.network import price_weights
from lightning_magnet.scheduling.learning.rollout import Rollout
from lightning_magnet.scheduling.online.prices.columns import CriticFeature
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem


class DayGradient(PolicyGradient):
    decoder = DayDecoder()  # type: ignore[assignment]
    measures = len(CriticFeature)
    context = days.CONTEXT

    def collate(
        self, examples: Sequence[Example[SchedulingProblem, Schedule]], rng: np.random.Generator
    ) -> OnHost[list[ProblemData]]:
        return super().collate(days.dispatchable(examples), rng)

    def begin(self, model: Model[SchedulingProblem, Schedule], data: ProblemData, rng: np.random.Generator) -> Rollout:
        episode, arrivals = whole_day(data, self.config.samples, self.config.shortlist, price_weights(model.scorer))
        return Rollout(episode, np.ones(self.config.samples), rng, arrivals)

    def costs(self, rollout: Rollout) -> FloatArray:
        assert rollout.arrivals is not None
        return days.dropped_values(rollout.episode.data, rollout.episode.partial, rollout.arrivals)

    def states(self, experience: Experience) -> States:
        return days.states_of([rollout.arrivals for rollout in experience.rollouts if rollout.arrivals is not None])

    def stages(self, experience: Experience) -> IntArray:
        return (
            experience.column(lambda observation: observation.progress[:, ProgressColumn.ARRIVED]).astype(np.int64) - 1
        )
