"""GLAN: edge updates and node updates in turn, each scaled by channel attention over the whole graph."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch_geometric.nn import MessagePassing

from lightning_magnet.assignment.learning.bipartite import NODE_FEATURES, mlp, node_features
from lightning_magnet.assignment.learning.grid import PairGrid, Scores
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.scorer import Scorer


class _Rows(NamedTuple):
    """Which of a batch's nodes, or of its edges, are each problem's."""

    problem: Tensor  # (rows,)
    members: Tensor  # (problems, most) padded with repeats, which change no maximum
    share: Tensor  # (problems, 1, most) each member's weight in the mean

    @classmethod
    def of(cls, live: Tensor, live_index: Tensor) -> "_Rows":
        live = live.flatten(1)
        count = live.sum(1, keepdim=True)
        place = torch.arange(min(live.shape[1], len(live_index)), device=live.device)
        members = (count.cumsum(0) - count + place.minimum(count - 1)).clamp(min=0)
        return cls(live_index // live.shape[1], members, ((place < count) / count.clamp(min=1))[:, None])


class _Bipartite(NamedTuple):
    nodes: _Rows
    edges: _Rows
    copy: Tensor  # (edges,) the node at one end
    task: Tensor  # (edges,) and at the other

    @classmethod
    def of(cls, grid: PairGrid) -> "_Bipartite":
        live = grid.live_nodes
        copy, task = grid.ends_of_pairs(live.flatten().cumsum(0).view_as(live) - 1)
        return cls(_Rows.of(live, grid.live_node_index), _Rows.of(grid.live, grid.live_pair_index), copy, task)


class _ChannelAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = mlp(3 * width, width, width)

    def forward(self, values: Tensor, rows: _Rows) -> Tensor:
        if not len(values):
            return values
        padded = values.index_select(0, rows.members.flatten()).view(*rows.members.shape, -1)
        mean = (rows.share.to(padded.dtype) @ padded)[:, 0]
        pooled = torch.cat([padded.amax(1), padded.amin(1), mean], 1)
        return values * self.gate(pooled).sigmoid().index_select(0, rows.problem)


def _linear_layers(layers: nn.Sequential) -> list[nn.Linear]:
    return [layer for layer in layers if isinstance(layer, nn.Linear)]


# A linear layer of joined inputs is a sum over its parts. So below, a node's part is computed once, not for each edge.
class _EdgeUpdate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.node_attention, self.edge_attention = _ChannelAttention(width), _ChannelAttention(width)
        self.update = mlp(3 * width, width, width)

    def forward(self, nodes: Tensor, edges: Tensor, graph: _Bipartite) -> tuple[Tensor, Tensor]:
        """The edges' change, and the nodes as the attention scaled them."""
        nodes = self.node_attention(nodes, graph.nodes)
        first, last = _linear_layers(self.update)
        of_copy, of_task, of_edge = first.weight.chunk(3, 1)
        hidden = linear(self.edge_attention(edges, graph.edges), of_edge)
        hidden += linear(nodes, of_copy, first.bias).index_select(0, graph.copy)
        hidden += linear(nodes, of_task).index_select(0, graph.task)
        return last(hidden.relu_()), nodes


class _NodeUpdate(MessagePassing):
    """A node hears the mean of `encode` of each edge and its weighted neighbour."""

    def __init__(self, width: int) -> None:
        super().__init__(aggr="sum")
        self.neighbour_weight = nn.Linear(2 * width, 1)
        self.encode, self.combine = mlp(2 * width, width, width), mlp(2 * width, width, width)

    def forward(self, nodes: Tensor, edges: Tensor, graph: _Bipartite) -> Tensor:
        first, last = _linear_layers(self.encode)
        of_edge, of_neighbour = first.weight.chunk(2, 1)
        sent, edge = linear(nodes, of_neighbour), linear(edges, of_edge, first.bias)
        as_receiver, as_sender = linear(nodes, self.neighbour_weight.weight.view(2, -1)).chunk(2, 1)
        as_sender = as_sender + self.neighbour_weight.bias
        ends = torch.stack([graph.copy, graph.task])
        to_tasks, to_copies = (
            self.propagate(way, x=sent, edge=edge, receiving=as_receiver, sending=as_sender)
            for way in (ends, ends.flip(0))
        )
        degree = nodes.new_zeros(len(nodes)).index_add_(0, ends.flatten(), nodes.new_ones(ends.numel()))[:, None]
        messages = last((to_tasks + to_copies) / degree.clamp(min=1)) * (degree > 0)
        return self.combine(torch.cat([messages, nodes], 1))

    def message(self, x_j: Tensor, edge: Tensor, receiving_i: Tensor, sending_j: Tensor) -> Tensor:
        return torch.addcmul(edge, (receiving_i + sending_j).sigmoid(), x_j).relu_()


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
        graph = _Bipartite.of(grid)
        nodes = self.node_encoder(node_features(grid).flatten(end_dim=1).index_select(0, grid.live_node_index))
        edges = self.edge_encoder(grid.at_live_pairs(torch.stack([grid.probability, grid.cost], -1)))
        activations = []
        for depth, edge_update in enumerate(self.edge_updates):
            change, scaled = edge_update(nodes, grid.dropout(edges, self.dropout), graph)
            edges = edges + change
            activations.append(edges.abs().sum() / max(1, edges.numel()))
            if depth < len(self.node_updates):
                nodes = nodes + self.node_updates[depth](scaled, edges, graph)
        scores = self.head(grid.dropout(edges, self.dropout))[:, 0]
        logits = scores.new_full((grid.live.numel(),), -torch.inf).index_copy(0, grid.live_pair_index, scores)
        return Scores(logits.view_as(grid.live), torch.stack(activations).mean())
