"""The node-centric baselines, DOT and CONCAT, on the bipartite graph of agent copies and tasks."""

from collections.abc import Collection
from typing import cast

import torch
from torch import Tensor, nn

from lightning_magnet.assignment.learning.grid import PairGrid, Scores
from lightning_magnet.assignment.learning.layers.backbones import Convolution, Graph, PageRank, backbone_settings
from lightning_magnet.assignment.learning.layers.bipartite_graph import bipartite_graph
from lightning_magnet.core.plugins import is_import_path
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.scorer import Scorer

NODE_FEATURES = 3
_USUAL_CAPACITY, _USUAL_REWARD = 2.0, 5.0
_SLOWEST_WAVE = 20.0


def mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))


def node_features(grid: PairGrid) -> Tensor:
    """(problems, copies + tasks, NODE_FEATURES): capacity, reward, and whether it is a task."""
    problems, copies, tasks = grid.live.shape
    features = grid.reward.new_zeros(problems, copies + tasks, NODE_FEATURES)
    features[:, :copies, 0] = grid.capacity / _USUAL_CAPACITY
    features[:, copies:, 1] = grid.reward / _USUAL_REWARD
    features[:, copies:, 2] = 1
    return features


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
        return self.linear(features) + torch.sin(features[..., :2].sum(-1, keepdim=True) * frequency + channel)


class _BipartiteLayer(nn.Module):
    """One convolution weighted by probability and one by cost, joined by an MLP."""

    def __init__(self, config: ModelConfig, depth: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(Convolution(config, depth) for _ in range(2))
        self.page_ranks = nn.ModuleList(PageRank(config) for _ in range(2 * (config.backbone == "gprgnn")))
        both = 2 * config.hidden_size
        self.join = nn.Sequential(nn.LayerNorm(both), mlp(both, both, config.hidden_size))

    def forward(self, hidden: Tensor, first: Tensor, graphs: list[Graph]) -> Tensor:
        parts = [convolution(hidden, first, graph) for convolution, graph in zip(self.convolutions, graphs)]
        if self.page_ranks:
            parts = [page_rank(part, graph) for page_rank, part, graph in zip(self.page_ranks, parts, graphs)]
        return self.join(torch.cat(parts, -1))


class Dot(Scorer):
    """Scores a pair by the dot product of its two nodes' embeddings."""

    objective = "balanced-bce"

    @classmethod
    def settings_used(cls, config: ModelConfig) -> Collection[str]:
        return {"hidden_size", "depth", "dropout", *backbone_settings(config)}

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.dropout = config.dropout
        self.needs_edges = is_import_path(config.backbone)
        self.encoder = _Encoder(config.hidden_size)
        self.layers = nn.ModuleList(_BipartiteLayer(config, depth) for depth in range(config.depth))

    def score(self, copies: Tensor, tasks: Tensor) -> Tensor:
        """(problems, copies, tasks) scores of (problems, copies, width) and (problems, tasks, width) embeddings."""
        return copies @ tasks.mT / copies.shape[-1] ** 0.5

    def forward(self, grid: PairGrid) -> Scores:
        live = grid.live_nodes
        graphs = [bipartite_graph(grid, weights, self.needs_edges) for weights in (grid.probability, grid.cost)]
        hidden = first = self.encoder(node_features(grid))
        activations = []
        for layer in self.layers:
            # The skip keeps a node's own features, which a convolution on a complete graph averages away.
            hidden = hidden + layer(grid.dropout(hidden, self.dropout, live), first, graphs)
            activations.append(hidden)
        logits = self.score(*grid.dropout(hidden, self.dropout, live).split(list(grid.live.shape[1:]), 1))
        activation = (torch.cat(activations, -1).abs().mean(-1) * live).sum() / max(1, len(grid.live_node_index))
        return Scores(logits.masked_fill(~grid.live, -torch.inf), activation)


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

    def score(self, copies: Tensor, tasks: Tensor) -> Tensor:
        """`head(left * right)`, for the two halves of `factors` of each pair's joined embeddings.

        With the norm folded into the linear layer, a pair's factors are (of its copy + of its task) / deviation + bias.
        The score is quadratic in those, so it takes one matrix product, and nothing wide is made for each pair.
        """
        norm, linear = cast(nn.LayerNorm, self.factors[0]), cast(nn.Linear, self.factors[1])
        weight = linear.weight * norm.weight
        of_copy, of_task = (weight - weight.mean(1, keepdim=True)).chunk(2, 1)
        bias = linear(norm.bias)
        head = self.head.weight[0].repeat(2)

        def crossed(factors: Tensor) -> Tensor:
            """Each factor's partner in its product, times the head's weight."""
            return factors.roll(len(head) // 2, -1) * head

        copy, task, bias_crossed = copies @ of_copy.T, tasks @ of_task.T, crossed(bias)
        copy_crossed = crossed(copy)
        products = (
            copy_crossed @ task.mT + _each_pair((copy * copy_crossed).sum(-1), (task * crossed(task)).sum(-1)) / 2
        )
        with_bias = _each_pair(copy @ bias_crossed, task @ bias_crossed)
        variance = _joint_variance(copies, tasks) + norm.eps
        return products / variance + with_bias * variance.rsqrt() + (bias @ bias_crossed / 2 + self.head.bias)


def _each_pair(of_copies: Tensor, of_tasks: Tensor) -> Tensor:
    return of_copies[:, :, None] + of_tasks[:, None, :]


def _joint_variance(copies: Tensor, tasks: Tensor) -> Tensor:
    """(problems, copies, tasks): the variance over both embeddings' channels."""
    means = [each.mean(-1) for each in (copies, tasks)]
    within = [(each - mean[..., None]).square().mean(-1) for each, mean in zip((copies, tasks), means)]
    return _each_pair(*within) / 2 + _each_pair(means[0], -means[1]).square() / 4
