"""The node-centric baselines, DOT and CONCAT, on the bipartite graph of agent copies and tasks."""

from collections.abc import Collection
from typing import NamedTuple

import torch
from torch import Tensor, nn

from lightning_magnet.assignment.learning.grid import PairGrid, Scores
from lightning_magnet.assignment.learning.layers.backbones import Convolution, EdgeList, PageRank, backbone_settings
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.scorer import Scorer

NODE_FEATURES = 3
_USUAL_CAPACITY, _USUAL_REWARD = 2.0, 5.0
_SLOWEST_WAVE = 20.0


def mlp(inputs: int, width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))


class Bipartite(NamedTuple):
    live: Tensor  # (problems, copies + tasks) which of the grid's rows and columns are nodes
    features: Tensor  # (nodes, NODE_FEATURES) capacity, reward, and whether it is a task
    node_problem: Tensor  # (nodes,)
    copy: Tensor  # (pairs,) the node at one end
    task: Tensor  # (pairs,) and at the other

    @classmethod
    def of(cls, grid: PairGrid) -> "Bipartite":
        live, copies = torch.cat([grid.live_copies, grid.live_tasks], 1), grid.live_copies.shape[1]
        number = live.flatten().cumsum(0).view_as(live) - 1
        features = grid.reward.new_zeros(*live.shape, NODE_FEATURES)
        features[:, :copies, 0] = grid.capacity / _USUAL_CAPACITY
        features[:, copies:, 1], features[:, copies:, 2] = grid.reward / _USUAL_REWARD, 1
        return cls(
            live=live,
            features=features.flatten(end_dim=1).index_select(0, grid.live_node_index),
            node_problem=grid.live_node_index // live.shape[1],
            copy=grid.at_live_pairs(number[:, :copies, None].expand_as(grid.live)),
            task=grid.at_live_pairs(number[:, None, copies:].expand_as(grid.live)),
        )

    def both_ways(self) -> Tensor:
        return torch.stack([torch.cat([self.copy, self.task]), torch.cat([self.task, self.copy])])


def on_grid(grid: PairGrid, scores: Tensor, activations: list[Tensor]) -> Scores:
    logits = scores.new_full((grid.live.numel(),), -torch.inf).index_copy(0, grid.live_pair_index, scores)
    return Scores(
        logits.view_as(grid.live), torch.stack([part.abs().sum() / max(1, part.numel()) for part in activations]).mean()
    )


class _Encoder(nn.Module):
    """A node's capacity or reward, and fast waves of it.

    The waves tell nodes apart without depending on their numbering. Only then can a sum over tasks, weighted by
    probability, still say which task an agent is good at.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(NODE_FEATURES, width)

    def forward(self, features: Tensor) -> Tensor:
        channel = torch.arange(self.linear.out_features, device=features.device, dtype=features.dtype)
        frequency = _SLOWEST_WAVE * (1 + channel / len(channel)) ** 5
        return self.linear(features) + torch.sin(features[:, :2].sum(1, keepdim=True) * frequency + channel)


class _BipartiteLayer(nn.Module):
    """One convolution weighted by probability and one by cost, joined by an MLP."""

    def __init__(self, config: ModelConfig, depth: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(Convolution(config, depth) for _ in range(2))
        self.page_ranks = nn.ModuleList(PageRank(config) for _ in range(2 * (config.backbone == "gprgnn")))
        both = 2 * config.hidden_size
        self.join = nn.Sequential(nn.LayerNorm(both), mlp(both, both, config.hidden_size))

    def forward(self, hidden: Tensor, first: Tensor, graphs: list[EdgeList]) -> Tensor:
        parts = [convolution(hidden, first, graph) for convolution, graph in zip(self.convolutions, graphs)]
        if self.page_ranks:
            parts = [page_rank(part, graph) for page_rank, part, graph in zip(self.page_ranks, parts, graphs)]
        return self.join(torch.cat(parts, 1))


class Dot(Scorer):
    """Scores a pair by the dot product of its two nodes' embeddings."""

    objective = "balanced-bce"

    @classmethod
    def settings_used(cls, config: ModelConfig) -> Collection[str]:
        return {"hidden_size", "depth", "dropout", *backbone_settings(config)}

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.dropout = config.dropout
        self.encoder = _Encoder(config.hidden_size)
        self.layers = nn.ModuleList(_BipartiteLayer(config, depth) for depth in range(config.depth))

    def score(self, copy: Tensor, task: Tensor) -> Tensor:
        return (copy * task).sum(1) / copy.shape[1] ** 0.5

    def forward(self, grid: PairGrid) -> Scores:
        graph = Bipartite.of(grid)
        edges, nodes = graph.both_ways(), len(graph.features)
        weighted = [
            EdgeList(edges, grid.at_live_pairs(weight).repeat(2), nodes) for weight in (grid.probability, grid.cost)
        ]
        hidden = first = self.encoder(graph.features)
        activations = []
        for layer in self.layers:
            # The skip keeps a node's own features, which a convolution on a complete graph averages away.
            hidden = hidden + layer(grid.dropout(hidden, self.dropout, graph.live), first, weighted)
            activations.append(hidden)
        hidden = grid.dropout(hidden, self.dropout, graph.live)
        return on_grid(
            grid, self.score(hidden.index_select(0, graph.copy), hidden.index_select(0, graph.task)), activations
        )


class Concat(Dot):
    """Scores a pair by an MLP on its two nodes' embeddings.

    Its hidden units are products. With plain ones the score stays nearly a sum of a copy's part and a task's
    part, so that all copies choose the same task.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        both = 2 * config.hidden_size
        self.factors = nn.Sequential(nn.LayerNorm(both), nn.Linear(both, 2 * both))
        self.head = nn.Linear(both, 1)

    def score(self, copy: Tensor, task: Tensor) -> Tensor:
        left, right = self.factors(torch.cat([copy, task], 1)).chunk(2, 1)
        return self.head(left * right)[:, 0]
