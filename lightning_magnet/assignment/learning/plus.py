"""magnet-plus: an edge-centric network that is told, at each layer, what its own soft plan implies.

It works on the line graph without building it: a pair hears its agent's and its task's other pairs through
one pooled vector each. There are no agent copies. Every input is a ratio, so units do not matter.
"""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from lightning_magnet.assignment.learning.inputs.features import FIXED, IMPLIED, PairFeatures, Scaling
from lightning_magnet.assignment.learning.layers.pooling import Incidence
from lightning_magnet.assignment.learning.pairs import LEVELS, OpenPairs
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.growing import GrowingLinear
from lightning_magnet.learning.scorer import Scorer

RULED_OUT = -30.0
_ALWAYS_KEPT = 6  # pairs per agent that pruning leaves, beyond its expected attempts


class PairScores(NamedTuple):
    logits: list[Tensor]  # (pairs, LEVELS) after each layer; the last is the answer
    hidden: list[Tensor]  # (pairs, width) after each layer, in training only


def _affine(layer: nn.Module, values: Tensor) -> Tensor:
    return linear(values, cast(Tensor, layer.weight), cast(Tensor, layer.bias))


def _perceptron(layers: nn.Sequential, values: Tensor) -> Tensor:
    first, _, second = layers
    return _affine(second, _affine(first, values).relu_())


class _Layer(nn.Module):
    """Its parts are applied as functions, since calling a module costs as much as a small product."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.implied = GrowingLinear(len(IMPLIED), width, bias=False)
        self.pair = nn.Linear(width, width)
        self.agent = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.task = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.out = nn.Sequential(nn.ReLU(inplace=True), nn.Dropout(dropout), nn.Linear(width, width))
        self.head = nn.Linear(width, LEVELS)

    def forward(
        self, hidden: Tensor, implied: Tensor, weight: Tensor, incidence: Incidence, agents: int
    ) -> tuple[Tensor, Tensor]:
        """Returns the new hidden rows, and the logits as (LEVELS, pairs)."""
        hidden = linear(implied, self.implied.weight).float().add_(hidden)
        state = self.norm(hidden).float()
        # Weighted by the soft plan, a pool's size depends on the attempts made and not on the problem's size.
        pooled = incidence.pool(state, weight) / (1 + incidence.pool(weight[:, None]))
        by_agent = _perceptron(self.agent, pooled[:agents])
        by_task = _perceptron(self.task, pooled[agents:])
        # There are fewer agents than pairs to add the pairs' bias to.
        heard = incidence.spread(torch.cat([by_agent + self.pair.bias, by_task]).float())
        mixed = torch.addmm(heard, state, self.pair.weight.T).relu_()
        _, dropout, out = self.out
        hidden = _affine(out, dropout(mixed) if self.training else mixed).float().add_(hidden)
        return hidden, torch.addmm(self.head.bias[:, None], self.head.weight, hidden.T).float()


class MagnetPlus(Scorer):
    objective = "imitation"
    settings = ("hidden_size", "depth", "dropout", "pruning_factor")

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.pruning_factor = config.pruning_factor
        self.scale_fixed = Scaling(FIXED)
        self.scale_implied = Scaling(IMPLIED)
        self.encoder = GrowingLinear(len(FIXED), config.hidden_size, bias=True)
        self.layers = nn.ModuleList(_Layer(config.hidden_size, config.dropout) for _ in range(config.depth))

    def forward(self, everything: OpenPairs) -> PairScores:
        pairs = everything
        features = PairFeatures(pairs)
        incidence = Incidence.of(pairs.agent, pairs.task, pairs.agents, pairs.tasks)
        ruled_out = (~pairs.allowed).T.contiguous()
        position = torch.arange(len(pairs.agent), device=pairs.agent.device)
        hidden = self.encoder(self.scale_fixed(features.fixed())).float()
        soft = features.first_guess()
        every_layer = PairScores(logits=[], hidden=[])
        for depth, layer in enumerate(self.layers):
            implied = self.scale_implied(features.implied(soft))
            hidden, logits = layer(hidden, implied, soft[0] ** 0.75, incidence, pairs.agents)
            logits = logits.masked_fill(ruled_out, RULED_OUT)
            soft = torch.sigmoid(logits.detach())
            if self.training:
                every_layer.logits.append(logits.T)
                every_layer.hidden.append(hidden)
            elif self.pruning_factor is not None and 0 < depth < len(self.layers) - 1:
                degree = everything.agent_sum(torch.ones_like(everything.cost))
                counts = torch.maximum(
                    degree * self.pruning_factor / depth, _ALWAYS_KEPT + pairs.agent_sum(soft.sum(0))
                )
                kept = _best_of_each_agent(pairs, logits[0], counts)
                pairs = pairs.select(kept)
                features = PairFeatures(pairs)
                incidence = Incidence.of(pairs.agent, pairs.task, pairs.agents, pairs.tasks)
                ruled_out = ruled_out[:, kept]
                position = position[kept]
                hidden = hidden[kept]
                soft = soft[:, kept]
        if self.training:
            return every_layer
        answer = logits.new_full(everything.allowed.shape, RULED_OUT).index_copy_(0, position, logits.T)
        return PairScores(logits=[answer], hidden=[])


def _best_of_each_agent(pairs: OpenPairs, score: Tensor, counts: Tensor) -> Tensor:
    order = torch.argsort(pairs.agent.double() - torch.sigmoid(score.double() / 10), stable=True)
    rank = torch.arange(len(order), device=order.device) - torch.searchsorted(pairs.agent, pairs.agent)
    return order[rank < counts[pairs.agent]].sort().values


class RandomPairScorer(nn.Module):
    """Scores that are a scrambled function of each pair's cost and probability: repeatable, and of no use."""

    def forward(self, pairs: OpenPairs) -> PairScores:
        noise = torch.sin(1e5 * (pairs.cost.double() + 0.7 * pairs.chance.double())).float()
        logits = (3 * noise[:, None] - torch.arange(LEVELS, device=noise.device)).masked_fill(~pairs.allowed, RULED_OUT)
        return PairScores(logits=[logits], hidden=[])
