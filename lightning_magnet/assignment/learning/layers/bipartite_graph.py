"""The weighted bipartite graph of agent copies and tasks, as adjacency matrices or as a list of edges."""

import torch
from torch import Tensor
from torch_geometric.nn import FAConv

from lightning_magnet.assignment.learning.grid import PairGrid
from lightning_magnet.assignment.learning.layers.backbones import EdgeList, Graph, MatrixGraph

_ENTRIES_PER_PAIR = 64  # up to which the matrices take no more room than a layer's messages along the edges
_NODES_FOR_POWERS = 200  # a power costs the cube of this, where a hop costs the square


class Adjacency(MatrixGraph):
    """A matrix for each problem. Nearly every copy is joined to every task, so this is far quicker than the edges."""

    def __init__(self, weights: Tensor) -> None:
        problems, copies, tasks = weights.shape
        matrix = weights.new_zeros(problems, copies + tasks, copies + tasks)
        matrix[:, :copies, copies:] = weights
        matrix[:, copies:, :copies] = weights.mT
        matrix.diagonal(dim1=1, dim2=2).fill_(1)
        scale = matrix.sum(2, keepdim=True).rsqrt()
        self._matrix = matrix.mul_(scale).mul_(scale.mT)  # (problems, nodes, nodes)
        self._powers: Tensor | None = None

    def propagate(self, values: Tensor) -> Tensor:
        return torch.bmm(self._matrix, values)

    def gated(self, values: Tensor, layer: FAConv) -> Tensor:
        return torch.bmm(self._matrix * torch.tanh(layer.att_l(values).mT + layer.att_r(values)), values)

    def over_hops(self, weights: Tensor, values: Tensor) -> Tensor:
        if self._matrix.shape[1] > _NODES_FOR_POWERS:
            return super().over_hops(weights, values)
        if self._powers is None:  # every layer needs the same
            identity = torch.eye(self._matrix.shape[1], dtype=self._matrix.dtype, device=values.device)
            powers = [identity.expand_as(self._matrix), self._matrix]
            while len(powers) < len(weights):
                powers.append(self.propagate(powers[-1]))
            self._powers = torch.stack(powers).flatten(1)
        return torch.bmm((weights @ self._powers).view_as(self._matrix), values)


def bipartite_edges(grid: PairGrid, weights: Tensor) -> EdgeList:
    """Its nodes are each problem's copies and then its tasks. Those that are padding have no edges."""
    problems, copies, tasks = grid.live.shape
    number = torch.arange(problems * (copies + tasks), device=weights.device).view(problems, -1)
    copy, task = grid.ends_of_pairs(number)
    edges = torch.stack([torch.cat([copy, task]), torch.cat([task, copy])])
    return EdgeList(edges, grid.at_live_pairs(weights).repeat(2), number.numel())


def bipartite_graph(grid: PairGrid, weights: Tensor, needs_edges: bool) -> Graph:
    """The graph with (problems, copies, tasks) weights on its live pairs."""
    problems, copies, tasks = grid.live.shape
    is_sparse = problems * (copies + tasks) ** 2 > _ENTRIES_PER_PAIR * len(grid.live_pair_index)
    if needs_edges or is_sparse:
        return bipartite_edges(grid, weights)
    return Adjacency(weights.masked_fill(~grid.live, 0))
