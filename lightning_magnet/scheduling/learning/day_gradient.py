"""Training a dispatcher on the value that it drops over whole days, and scoring it by simulating them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from torch import nn

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.decoding import Draw, OutOfTime
from lightning_magnet.learning.loss import OnHost
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.learning.columns import Progress, Standing
from lightning_magnet.scheduling.learning.dispatching import Dispatching, dispatch, require_dispatchable
from lightning_magnet.scheduling.learning.episode import Episode
from lightning_magnet.scheduling.learning.experience import Experience
from lightning_magnet.scheduling.learning.plus import RandomLogits
from lightning_magnet.scheduling.learning.policy_gradient import PolicyGradient, States
from lightning_magnet.scheduling.live.demand import Demand
from lightning_magnet.scheduling.live.policies import Policy
from lightning_magnet.scheduling.live.simulation import simulate
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.shop import Shop

_SECONDS_PER_TASK = 3e-3
_HORIZON = 30  # arrivals before the end of a day, within which pending work is ever less likely to be dropped


class DayDecoder(Dispatching):
    """Plays each problem through time with a live fleet, so no task is known before its release."""

    def least_seconds(self, problem: SchedulingProblem, config: object) -> float:
        return _SECONDS_PER_TASK * problem.shape[0]

    def random_scorer(self) -> nn.Module:
        return RandomLogits()

    def decode(
        self,
        model: Model[SchedulingProblem, Schedule],
        draws: Sequence[Draw[SchedulingProblem]],
        options: Options[Schedule],
    ) -> list[Outcome[Schedule]]:
        if options.samples > 1:
            raise InputError("a dispatcher plays a day once: the best of several would be hindsight. Use one sample.")
        outcomes = []
        for draw in draws:
            if options.deadline.passed:
                raise OutOfTime
            require_dispatchable(draw.problem)
            outcomes.append(Outcome(simulate(draw.problem, Policy(partial(dispatch, model), checked=False)).plan))
        return outcomes


class DayGradient(PolicyGradient):
    """All samples meet the same arrivals, so they are compared just after each one.

    The compiled day takes the demand from all of its tasks, where a live fleet has only those that have arrived.
    """

    decoder = DayDecoder()  # type: ignore[assignment]
    measures = len(Standing)
    context = 3

    def collate(
        self, examples: Sequence[Example[SchedulingProblem, Schedule]], rng: np.random.Generator
    ) -> OnHost[list[Shop]]:
        for example in examples:
            require_dispatchable(example.problem)
        return super().collate(examples, rng)

    def begin(self, shop: Shop) -> Episode:
        tasks = len(shop.site)
        demand = Demand(
            rate=tasks / float(shop.scale.to_time(np.ptp(shop.release) + shop.unit)),
            duration=shop.scale.to_time(shop.shortest),
            value=shop.goal.value,
            able=shop.duration < np.inf,
            distance=np.ascontiguousarray(shop.travel.table()[:, :tasks]),
        )
        demand.distance[np.arange(tasks), np.arange(tasks)] = demand.distance.mean()  # a task is no sample for itself
        return Episode.flowing(shop, self.config.samples, self.config.shortlist, demand, None)

    def costs(self, episode: Episode) -> FloatArray:
        """The dropped value, in usual values."""
        return episode.partial.ranks(episode.shop)[1] / episode.surroundings.usual_value

    def states(self, experience: Experience) -> States:
        streams = [episode.stream for episode in experience.episodes]
        arrivals = max(len(stream.coming) for stream in streams)
        measures = np.zeros((arrivals, len(streams), self.config.samples, len(Standing)))
        context = np.zeros((arrivals, len(streams), self.context))
        for at, stream in enumerate(streams):
            count = len(stream.coming)
            measures[:count, at] = stream.standing.swapaxes(0, 1)
            context[:count, at, 0] = np.log(stream.load)
            context[:count, at, 1] = np.exp(-np.arange(count)[::-1] / _HORIZON)
            context[:count, at, 2] = stream.standing[..., Standing.PENDING_WORK].mean(0) / (3 * len(stream.wanted))
        known = np.arange(arrivals)[:, None, None] < np.array([len(stream.coming) for stream in streams])[:, None]
        arrived = experience.column(lambda front: front.progress[:, Progress.ARRIVED]).astype(np.int64)
        return States(measures, context, np.broadcast_to(known, measures.shape[:3]), arrived - 1)
