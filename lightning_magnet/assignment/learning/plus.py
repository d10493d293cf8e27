"""magnet-plus: an edge-centric network that is told, at each layer, what its own soft plan implies.

It works on the line graph without building it: a pair hears its agent's and its task's other pairs through
one pooled vector each. There are no agent copies. Every input is a ratio, so units do not matter.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from lightning_magnet.assignment.learning.pairs import LEVELS, OpenPairs
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.scorer import Scorer

RULED_OUT = -30.0
_FIXED_FEATURES, _IMPLIED_FEATURES = 11, 14
_ALWAYS_KEPT = 6  # pairs per agent that pruning leaves, beyond its expected attempts


class PairScores(NamedTuple):
    logits: list[Tensor]  # (pairs, LEVELS) after each layer; the last is the answer
    activation: Tensor  # the mean absolute activation


def _fixed_features(pairs: OpenPairs) -> Tensor:
    cost, fit = pairs.cost, pairs.allowed.float()
    cheapest = -pairs.best_of_agent(-cost)
    columns = [
        2 * pairs.chance - 1,
        pairs.chance.log().clamp(min=-6) / 2,
        (-torch.log1p(-pairs.chance)).clamp(max=4) / 2,
        3 * cost - 1.5,
        cost.log().clamp(min=-4),
        3 * cheapest - 1,
        (1 - cost * fit.sum(1)).clamp(0, 1) * 3,
        ((1 - cost + 1e-6) / cheapest).floor().clamp(max=6) / 2,
        *fit[:, 1:].unbind(1),
    ]
    return torch.stack(columns, 1)


def _implied_features(pairs: OpenPairs, partners: tuple[Tensor, Tensor], soft: Tensor) -> Tensor:
    """What the soft plan means for each pair: its marginal gain against the others, and its agent's load."""
    miss = 1 - pairs.chance
    own_success = pairs.chance * (soft[:, 0] + miss * (soft[:, 1] + miss * (soft[:, 2] + miss * soft[:, 3])))
    own_cover = -torch.log1p(-own_success.clamp(max=0.999))
    others = pairs.task_sum(own_cover).index_select(0, pairs.task) - own_cover
    log_gain = pairs.log_gain - others
    log_gain = (log_gain - pairs.best_of_agent(log_gain)).clamp(min=-20)
    gain, log_rate = log_gain.exp(), log_gain - pairs.cost.log()
    log_rate = (log_rate - pairs.best_of_agent(log_rate)).clamp(min=-3)
    spend = soft.sum(1) * pairs.cost
    load = pairs.over_agent(spend)
    held_rate = pairs.over_agent(spend * log_rate) / (load + 1e-3)
    # Pairs are sorted by cost, so a running maximum gives the best gain that fits in what a pair leaves.
    row = 2 * pairs.agent.double()
    partner_gain = (torch.cummax(row + gain, 0).values - row).float()[partners[0]] * partners[1]
    together = gain + partner_gain
    together = together / pairs.best_of_agent(together)
    columns = [
        2 * soft[:, 0],
        2 * soft[:, 1],
        others.clamp(max=6) / 2,
        torch.exp(-others),
        log_rate,
        2 * torch.exp(5 * log_rate),
        2 * gain**2,
        torch.tanh(3 * (log_rate - held_rate)),
        torch.tanh(2 * (log_rate - held_rate + torch.log(miss + 1e-3))),
        (2 * (load - 1)).clamp(max=4),
        torch.tanh(4 * (1 - load + spend - pairs.cost)),
        partner_gain,
        2 * together**6,
        3 * held_rate,
    ]
    return torch.stack(columns, 1)


class _Layer(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.implied = nn.Linear(_IMPLIED_FEATURES, width, bias=False)
        self.pair = nn.Linear(width, width)
        self.agent, self.task = (
            nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)) for _ in "at"
        )
        self.out = nn.Sequential(nn.ReLU(inplace=True), nn.Dropout(dropout), nn.Linear(width, width))
        self.head = nn.Linear(width, LEVELS)

    def forward(self, hidden: Tensor, pairs: OpenPairs, implied: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        hidden = hidden + self.implied(implied)
        state = self.norm(hidden).float()
        # Weighted by the soft plan, a pool's size depends on the attempts made and not on the problem's size.
        message = state * weight[:, None]
        by_agent = self.agent(pairs.agent_sum(message) / (1 + pairs.agent_sum(weight))[:, None])
        by_task = self.task(pairs.task_sum(message) / (1 + pairs.task_sum(weight))[:, None])
        mixed = self.pair(state) + by_agent.index_select(0, pairs.agent) + by_task.index_select(0, pairs.task)
        hidden = hidden + self.out(mixed)
        return hidden, self.head(hidden).float().masked_fill(~pairs.allowed, RULED_OUT)


class MagnetPlus(Scorer):
    objective = "imitation"
    settings = ("hidden_size", "depth", "dropout", "pruning_factor")

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.pruning_factor = config.pruning_factor
        self.encoder = nn.Linear(_FIXED_FEATURES, config.hidden_size)
        self.layers = nn.ModuleList(_Layer(config.hidden_size, config.dropout) for _ in range(config.depth))

    def forward(self, everything: OpenPairs) -> PairScores:
        pairs, partners = everything, everything.dearest_partner()
        position = torch.arange(len(pairs.agent), device=pairs.agent.device)
        degree = pairs.agent_sum(torch.ones_like(pairs.cost))
        hidden, soft = self.encoder(_fixed_features(pairs)).float(), _first_guess(pairs)
        logits, activations = [], []
        for depth, layer in enumerate(self.layers):
            hidden, scores = layer(hidden, pairs, _implied_features(pairs, partners, soft), soft[:, 0] ** 0.75)
            soft = torch.sigmoid(scores.detach())
            if self.training:
                logits.append(scores)
                activations.append(hidden.abs().mean())
            elif self.pruning_factor is not None and 0 < depth < len(self.layers) - 1:
                least = _ALWAYS_KEPT + pairs.agent_sum(soft.sum(1))
                kept = _best_of_each_agent(
                    pairs, scores[:, 0], torch.maximum(degree * self.pruning_factor / depth, least)
                )
                pairs, hidden, soft, position = pairs.select(kept), hidden[kept], soft[kept], position[kept]
                partners = pairs.dearest_partner()
        if self.training:
            return PairScores(logits, torch.stack(activations).mean())
        answer = scores.new_full(everything.allowed.shape, RULED_OUT).index_copy_(0, position, scores)
        return PairScores([answer], hidden.new_zeros(()))


def _first_guess(pairs: OpenPairs) -> Tensor:
    """A soft plan that spreads each agent's capacity over its best gains per cost."""
    log_rate = pairs.log_gain - pairs.cost.log()
    odds = torch.exp(3 * (log_rate - pairs.best_of_agent(log_rate)))
    first = (odds / pairs.over_agent(odds * pairs.cost)).clamp(max=1)
    return nn.functional.pad(first[:, None], (0, LEVELS - 1))


def _best_of_each_agent(pairs: OpenPairs, score: Tensor, counts: Tensor) -> Tensor:
    order = torch.argsort(pairs.agent.double() - torch.sigmoid(score.double() / 10), stable=True)
    rank = torch.arange(len(order), device=order.device) - torch.searchsorted(pairs.agent, pairs.agent)
    return order[rank < counts[pairs.agent]].sort().values


class RandomPairScorer(nn.Module):
    """Scores that are a scrambled function of each pair's cost and chance: repeatable, and of no use."""

    def forward(self, pairs: OpenPairs) -> PairScores:
        noise = torch.sin(1e5 * (pairs.cost.double() + 0.7 * pairs.chance.double())).float()
        logits = (3 * noise[:, None] - torch.arange(LEVELS, device=noise.device)).masked_fill(~pairs.allowed, RULED_OUT)
        return PairScores([logits], noise.new_zeros(()))
