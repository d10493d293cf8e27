"""GLAN: edge updates and node updates in turn, each scaled by channel attention over the whole graph."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing, MultiAggregation

from lightning_magnet.assignment.learning.bipartite import NODE_FEATURES, Bipartite, mlp, on_grid
from lightning_magnet.assignment.learning.grid import PairGrid, Scores
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.scorer import Scorer


class _ChannelAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.pool, self.gate = MultiAggregation(["max", "min", "mean"]), mlp(3 * width, width, width)

    def forward(self, values: Tensor, problem: Tensor, problems: int) -> Tensor:
        return values * self.gate(self.pool(values, problem, dim_size=problems)).sigmoid().index_select(0, problem)


class _EdgeUpdate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.node_attention, self.edge_attention = _ChannelAttention(width), _ChannelAttention(width)
        self.update = mlp(3 * width, width, width)

    def forward(self, nodes: Tensor, edges: Tensor, graph: Bipartite) -> tuple[Tensor, Tensor]:
        """The edges' change, and the nodes as the attention scaled them."""
        nodes = self.node_attention(nodes, graph.node_problem, len(graph.live))
        edges = self.edge_attention(edges, graph.node_problem[graph.copy], len(graph.live))
        ends = nodes.index_select(0, graph.copy), nodes.index_select(0, graph.task)
        return self.update(torch.cat([*ends, edges], 1)), nodes


class _NodeUpdate(MessagePassing):
    def __init__(self, width: int) -> None:
        super().__init__(aggr="mean")
        self.neighbour_weight = nn.Linear(2 * width, 1)
        self.encode, self.combine = mlp(2 * width, width, width), mlp(2 * width, width, width)

    def forward(self, nodes: Tensor, edges: Tensor, graph: Bipartite) -> Tensor:
        messages = self.propagate(graph.both_ways(), x=nodes, edge=edges.repeat(2, 1))
        return self.combine(torch.cat([messages, nodes], 1))

    def message(self, x_i: Tensor, x_j: Tensor, edge: Tensor) -> Tensor:
        weight = self.neighbour_weight(torch.cat([x_i, x_j], 1)).sigmoid()
        return self.encode(torch.cat([edge, weight * x_j], 1))


class Glan(Scorer):
    objective = "balanced-bce"
    settings = ("hidden_size", "depth", "dropout")

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width, self.dropout = config.hidden_size, config.dropout
        self.node_encoder, self.edge_encoder = mlp(NODE_FEATURES, width, width), mlp(2, width, width)
        self.edge_updates = nn.ModuleList(_EdgeUpdate(width) for _ in range(config.depth))
        # The scores are read from the edges, so a node update after the last edge update would go unused.
        self.node_updates = nn.ModuleList(_NodeUpdate(width) for _ in range(config.depth - 1))
        self.head = mlp(width, width, 1)

    def forward(self, grid: PairGrid) -> Scores:
        graph = Bipartite.of(grid)
        nodes = self.node_encoder(graph.features)
        edges = self.edge_encoder(grid.at_live_pairs(torch.stack([grid.probability, grid.cost], -1)))
        activations = []
        for depth, edge_update in enumerate(self.edge_updates):
            change, scaled = edge_update(nodes, grid.dropout(edges, self.dropout), graph)
            edges = edges + change
            activations.append(edges)
            if depth < len(self.node_updates):
                nodes = nodes + self.node_updates[depth](scaled, edges, graph)
        return on_grid(grid, self.head(grid.dropout(edges, self.dropout))[:, 0], activations)
