"""magnet-plus's inputs: what is fixed about each open pair, and what a soft plan implies for it.

On a small problem the number of tensor operations sets the time. So all that does not change between layers is worked
out once, and each feature's scale and range are applied to all of them together.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from lightning_magnet.assignment.learning.pairs import LEVELS, OpenPairs


class FeatureScale(NamedTuple):
    """A value enters the network as `scale * clamp(value, least, most) + shift`."""

    name: str
    scale: float = 1.0
    shift: float = 0.0
    least: float = -math.inf
    most: float = math.inf


# Stored weights depend on the order of both lists. New features go at the end, where older models give them no weight.
FIXED = (
    FeatureScale("probability", scale=2, shift=-1),
    FeatureScale("log probability", scale=0.5, least=-6),
    FeatureScale("effort", scale=0.5, most=4),
    FeatureScale("cost", scale=3, shift=-1.5),
    FeatureScale("log cost", least=-4),
    FeatureScale("the agent's least cost", scale=3, shift=-1),
    FeatureScale("capacity left by all attempts that fit", scale=3, least=0, most=1),
    FeatureScale("cheapest attempts that fit beside one", scale=0.5, most=6),
    FeatureScale("two attempts fit"),
    FeatureScale("three attempts fit"),
    FeatureScale("four attempts fit"),
    FeatureScale("effort near certainty", scale=0.5, shift=-2, least=4),
    FeatureScale("effort under the agent's best", scale=0.5, least=-5),
    FeatureScale("effort under the task's best", scale=0.5, least=-5),
    FeatureScale("log gain under the agent's best", scale=0.5, least=-6),
)
IMPLIED = (
    FeatureScale("probability of one attempt", scale=2),
    FeatureScale("probability of two attempts", scale=2),
    FeatureScale("the others' coverage", scale=0.5, most=6),
    FeatureScale("probability that the others miss"),
    FeatureScale("log gain per cost"),
    FeatureScale("gain per cost, sharpened", scale=2),
    FeatureScale("gain, sharpened", scale=2),
    FeatureScale("lead over the held attempts"),
    FeatureScale("a second attempt's lead"),
    FeatureScale("load", scale=2, shift=-2, most=3),
    FeatureScale("room beside the other attempts"),
    FeatureScale("gain of the best partner"),
    FeatureScale("gain with that partner, sharpened", scale=2),
    FeatureScale("log gain per cost of the held attempts", scale=3),
    # Near certainty, gains hardly differ, though what is missed differs tenfold. These tell such pairs apart.
    FeatureScale("the task's expected effort", scale=0.25, most=16),
    FeatureScale("effort over the others' mean", scale=0.7, least=-4, most=4),
    FeatureScale("log price of effort, over the held attempts'", scale=0.5, least=-6, most=6),
)
_MOST_EFFORT = 10.0


class Scaling(torch.nn.Module):
    """Turns a list of values, one for each of the `features`, into rows of inputs."""

    scale: Tensor
    shift: Tensor
    least: Tensor
    most: Tensor

    def __init__(self, features: tuple[FeatureScale, ...]) -> None:
        super().__init__()
        for name in ("scale", "shift", "least", "most"):
            column = torch.tensor([[getattr(feature, name)] for feature in features], dtype=torch.float32)
            self.register_buffer(name, column, persistent=False)

    def forward(self, values: list[Tensor]) -> Tensor:
        return torch.stack(values).clamp_min_(self.least).clamp_max_(self.most).mul_(self.scale).add_(self.shift).T


class PairFeatures:
    """The values of the features of some open pairs, in the order of `FIXED` and `IMPLIED`."""

    def __init__(self, pairs: OpenPairs) -> None:
        self._pairs = pairs
        miss = 1 - pairs.chance
        self._effort = -torch.log1p(-pairs.chance).clamp(min=-_MOST_EFFORT)
        self._log_cost = pairs.cost.log()
        self._log_miss = torch.log(miss + 1e-3)
        self._free_share = 1 - pairs.cost
        self._log_effort_worth = pairs.log_gain - self._log_cost + (self._effort / pairs.chance).nan_to_num(1.0).log()
        # (LEVELS, pairs) the probability that each attempt is the first to succeed
        self._first_success = pairs.chance * miss ** torch.arange(LEVELS, device=miss.device)[:, None]
        self._partner, self._has_partner = pairs.dearest_partner()
        self._row = 2 * pairs.agent.double()
        self._small = miss.new_full((), 1e-3)

    def fixed(self) -> list[Tensor]:
        pairs = self._pairs
        fit = pairs.allowed.float()
        cheapest = -pairs.best_of_agent(-pairs.cost)
        return [
            pairs.chance,
            pairs.chance.log(),
            self._effort,
            pairs.cost,
            self._log_cost,
            cheapest,
            1 - pairs.cost * fit.sum(1),
            ((self._free_share + 1e-6) / cheapest).floor(),
            *fit[:, 1:].unbind(1),
            self._effort,
            self._effort - pairs.best_of_agent(self._effort),
            self._effort - pairs.best_of_task(self._effort),
            pairs.log_gain,
        ]

    def first_guess(self) -> Tensor:
        """(LEVELS, pairs) a soft plan that spreads each agent's capacity over its best gains per cost."""
        pairs = self._pairs
        log_rate = pairs.log_gain - self._log_cost
        odds = torch.exp(3 * (log_rate - pairs.best_of_agent(log_rate)))
        first = (odds / pairs.over_agent(odds * pairs.cost)).clamp(max=1)
        return torch.nn.functional.pad(first[None], (0, 0, 0, LEVELS - 1))

    def implied(self, soft: Tensor) -> list[Tensor]:
        """What the soft plan means for each pair: its marginal gain against the others, and its agent's load."""
        pairs = self._pairs
        attempts = soft.sum(0)
        own_effort = attempts * self._effort
        own_log_miss = (soft * self._first_success).sum(0).clamp_max_(0.999).neg_().log1p_()
        task_effort = pairs.over_task(own_effort)
        others_log_miss = pairs.over_task(own_log_miss).sub_(own_log_miss)
        others_effort = (task_effort - own_effort).div_(pairs.over_task(attempts).sub_(attempts).add_(self._small))

        log_gain = pairs.log_gain + others_log_miss
        log_gain.sub_(pairs.best_of_agent(log_gain)).clamp_min_(-20)
        gain = log_gain.exp()
        log_rate = log_gain - self._log_cost
        log_rate.sub_(pairs.best_of_agent(log_rate)).clamp_min_(-3)
        log_price = self._log_effort_worth - task_effort

        spend = attempts * pairs.cost
        load = pairs.over_agent(spend)
        share = spend / (load + self._small)
        held_rate = pairs.over_agent(share * log_rate)
        lead = log_rate - held_rate
        second_lead = lead + self._log_miss
        room = (self._free_share - load).add_(spend)

        # Pairs are sorted by cost, so a running maximum gives the best gain that fits in what a pair leaves.
        best_so_far = torch.cummax(self._row + gain, 0).values.sub_(self._row).float()
        partner_gain = best_so_far.index_select(0, self._partner).mul_(self._has_partner)
        together = gain + partner_gain
        together.div_(pairs.best_of_agent(together))
        return [
            soft[0],
            soft[1],
            -others_log_miss,
            others_log_miss.exp(),
            log_rate,
            _times(5, log_rate).exp_(),
            gain * gain,
            _times(3, lead).tanh_(),
            _times(2, second_lead).tanh_(),
            load,
            _times(4, room).tanh_(),
            partner_gain,
            (together * together).pow_(3),
            held_rate,
            task_effort,
            self._effort - others_effort,
            log_price - pairs.over_agent(share * log_price),
        ]


def _times(factor: int, values: Tensor) -> Tensor:
    """`factor * values` would first make a tensor of the factor, which takes longer than a small product."""
    return torch.add(values, values, alpha=factor - 1)
