"""schedulenet-plus: a heterogeneous graph attention network that scores moves together."""

from collections.abc import Callable
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from lightning_magnet.core.errors import InputError
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.growing import GrowingLinear
from lightning_magnet.learning.scorer import Scorer
from lightning_magnet.scheduling.learning.plus.columns import CliqueColumn, ForecastColumn, Relation
from lightning_magnet.scheduling.learning.plus.observation import (
    CLIQUES,
    MOVE_FEATURES,
    NODE_FEATURES,
    ROBOTS,
    Observation,
    layout,
)

_MASKED = -1e4
_LEAST_LOGIT = -1e9


class FrontierGraph(NamedTuple):
    """The tensors of an `Observation`, which gives their shapes."""

    moves: Tensor
    others: Tensor
    relation: Tensor
    present: Tensor
    allowed: Tensor
    prior: Tensor
    prospects: Tensor

    @classmethod
    def of(cls, observation: Observation, device: torch.device) -> "FrontierGraph":
        if device.type == "cpu":
            return cls(**{name: torch.from_numpy(getattr(observation, name)) for name in cls._fields})
        buffer = torch.as_tensor(observation.buffer, device=device)
        return cls(
            **{
                field.name: buffer[field.place].view(getattr(torch, field.dtype.name)).view(field.shape)
                for field in layout(*observation.prior.shape)
                if field.name in cls._fields
            }
        )


def move_logits(scorer: Callable[[FrontierGraph], object], graph: FrontierGraph) -> Tensor:
    """(rows, moves) a scorer's logits, with illegal moves ruled out. Sampling and every loss take them from here."""
    logits = cast(Tensor, scorer(graph)).float()
    # A finite floor keeps 0 times a log-probability at 0, whatever a scorer gives to what it rules out itself.
    return logits.clamp(min=_LEAST_LOGIT).masked_fill(~graph.allowed, 2 * _LEAST_LOGIT)


class _Attention(nn.Module):
    """Every node attends to every other, with a learned preference per head for each relation."""

    def __init__(self, config: ModelConfig, receivers: int | None) -> None:
        super().__init__()
        width, self.heads, self.receivers = config.hidden_size, config.heads, receivers
        self.norm, self.project = nn.LayerNorm(width), nn.Linear(width, 3 * width)
        self.preference = nn.Parameter(1.5 * torch.randn(config.heads, len(Relation)))
        self.update = nn.Sequential(
            nn.Linear(2 * width, width), nn.ReLU(), nn.Dropout(config.dropout), nn.Linear(width, width)
        )

    def forward(self, nodes: Tensor, relation: Tensor, absent: Tensor) -> Tensor:
        rows, count, width = nodes.shape
        state, kept = self.norm(nodes), slice(self.receivers)
        query, key, value = self.project(state).view(rows, count, 3, self.heads, -1).permute(2, 3, 0, 1, 4)
        relation = relation[:, kept]
        preference = self.preference.gather(1, relation.reshape(1, -1).expand(self.heads, -1)).view(-1, *relation.shape)
        affinity = (query[:, :, kept] * key.shape[-1] ** -0.5) @ key.mT + preference + absent
        heard = (affinity.softmax(-1).to(value.dtype) @ value).permute(1, 2, 0, 3).reshape(rows, -1, width)
        return nodes[:, kept] + self.update(torch.cat([state[:, kept], heard], 2))


class ScheduleNetPlus(Scorer):
    objective = "policy-gradient"
    settings = ("hidden_size", "depth", "dropout", "heads")

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.hidden_size
        if width % config.heads:
            raise InputError(f"model.hidden_size ({width}) must be a multiple of model.heads ({config.heads}).")
        self.move = nn.Sequential(
            GrowingLinear(MOVE_FEATURES + len(ForecastColumn), 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        # Stored weights have these names. A zone is a clique of tasks that may not overlap.
        self.zone, self.robot, self.state = (nn.Linear(NODE_FEATURES, width) for _ in range(3))
        self.layers = nn.ModuleList(
            _Attention(config, config.shortlist if last == 1 else None) for last in range(config.depth, 0, -1)
        )
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1, bias=False))

    def forward(self, graph: FrontierGraph) -> Tensor:
        """(rows, moves) logits."""
        cliques, robots, state = graph.others.split([CLIQUES, ROBOTS, 1], 1)
        moves = self.move(torch.cat([graph.moves, graph.prospects], 2))
        nodes = torch.cat([moves, self.zone(cliques), self.robot(robots), self.state(state)], 1)
        absent = _MASKED * ~torch.cat([graph.present, graph.others[..., CliqueColumn.PRESENT] > 0], 1)[:, None]
        relation = graph.relation.long()
        for layer in self.layers:
            nodes = layer(nodes, relation, absent)
        return graph.prior + 2 * self.head(nodes)[..., 0].float()


class RandomLogits(nn.Module):
    """Logits that are a scrambled function of each move's features: repeatable, and of no use."""

    def forward(self, graph: FrontierGraph) -> Tensor:
        return torch.sin(1e4 * graph.moves.double().sum(2)).float()
