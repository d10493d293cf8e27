"""Networks as a live fleet's policies. To plan a whole problem, they play it through time."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.decoding import Draw, OutOfTime
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.learning.dispatcher.episode import one_moment
from lightning_magnet.scheduling.learning.plus.network import RandomLogits
from lightning_magnet.scheduling.learning.pricer.network import Pricer, carry_prices, price_weights, require_pricer
from lightning_magnet.scheduling.learning.rollout import Rollout, finish
from lightning_magnet.scheduling.online.policies.learned_prices import at_learned_prices, require_dispatchable
from lightning_magnet.scheduling.online.policies.models import LiveDecoder
from lightning_magnet.scheduling.online.policies.policy import Policy
from lightning_magnet.scheduling.online.policies.quiet import with_all_that_fits
from lightning_magnet.scheduling.online.simulation import simulate
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_SECONDS_PER_TASK = 3e-3


class _DayDecoder(LiveDecoder):
    def least_seconds(self, problem: SchedulingProblem, config: object) -> float:
        return _SECONDS_PER_TASK * problem.shape[0]

    def decode(
        self,
        model: Model[SchedulingProblem, Schedule],
        draws: Sequence[Draw[SchedulingProblem]],
        options: Options[Schedule],
    ) -> list[Outcome[Schedule]]:
        if options.samples > 1:
            raise InputError("this model plays a day once: the best of several would be hindsight. Use one sample.")
        outcomes = []
        for draw in draws:
            if options.deadline.passed:
                raise OutOfTime
            require_dispatchable(draw.problem)
            outcomes.append(Outcome(simulate(draw.problem, self.policy(model), options.seed).plan))
        return outcomes


class DayDecoder(_DayDecoder):
    """The dispatcher's best move is made, and it is asked again, until it chooses to wait."""

    settings = ("shortlist",)

    def adopt(self, scorer: nn.Module) -> None:
        carry_prices(scorer)

    def random_scorer(self) -> nn.Module:
        return RandomLogits()

    def decide(self, model: Model[SchedulingProblem, Schedule], situation: Situation) -> Schedule:
        data, now, demand = situation.in_ticks()
        episode, arrivals = one_moment(data, model.config.shortlist, now, demand, price_weights(model.scorer))
        with model.planning(threads=1):
            finish(model, [Rollout(episode, np.zeros(1), np.random.default_rng(0), arrivals)], Deadline())
        partial = episode.partial
        begun = partial.order[0, : partial.placed[0]].tolist()
        return situation.plan_of((task, [partial.robot[0, task]]) for task in begun)


class PricingDecoder(_DayDecoder):
    """A search plans the pending tasks at the network's prices."""

    def random_scorer(self) -> nn.Module:
        """An untrained pricer leaves the search at the fixed prices."""
        with torch.random.fork_rng(devices=[]):
            return Pricer(ModelConfig())

    def policy(self, model: Model[SchedulingProblem, Schedule]) -> Policy:
        require_pricer(model.scorer)
        return super().policy(model)

    def decide(self, model: Model[SchedulingProblem, Schedule], situation: Situation) -> Schedule | None:
        weights = price_weights(model.scorer)
        return with_all_that_fits(lambda posed: at_learned_prices(weights, posed), situation)
