"""The line graph of the copies-by-tasks grid, without its edges (the default) and with them (the reference).

Pairs that share a copy form a clique weighted by the agent's capacity, and pairs that share a task one
weighted by its reward. A sum over neighbours is therefore a row sum plus a column sum: linear in the
number of pairs, where the edges are cubic.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx
from torch_geometric.nn import FAConv

from lightning_magnet.assignment.learning.grid import COPY_AXIS, TASK_AXIS
from lightning_magnet.assignment.learning.layers.backbones import EdgeList, MatrixGraph
from lightning_magnet.assignment.learning.layers.cliques import Floats, sum_over_cliques
from lightning_magnet.core.arrays import IntArray

_GATES_PER_CHUNK = {"cpu": 250_000, "cuda": 100_000_000}
_SMALL_CLIQUE = 32


class Nodes(NamedTuple):
    """A row of slots per copy. Until pruning shortens the rows, slot and task are the same."""

    live: Tensor  # (problems, copies, slots)
    task: Tensor | None  # (problems, copies, slots)
    capacity: Tensor  # (problems, copies)
    reward: Tensor  # (problems, tasks)

    def columns(self) -> Tensor:
        """(problems, copies, slots): each node's task, numbered through the batch."""
        problems, tasks = self.reward.shape
        task = torch.arange(tasks, device=self.live.device) if self.task is None else self.task
        return (task + tasks * torch.arange(problems, device=task.device)[:, None, None]).expand_as(self.live)

    def column_members(self) -> Tensor:
        """(problems * tasks, most): each task's live nodes by flat index, padded with the number of nodes."""
        nodes = self.live.flatten().nonzero()[:, 0]
        column, order = self.columns().flatten()[nodes].sort(stable=True)
        place = torch.arange(len(nodes), device=nodes.device) - torch.searchsorted(column, column)
        members = nodes.new_full((self.reward.numel(), int(place.max()) + 1 if len(place) else 1), self.live.numel())
        return members.index_put_((column, place), nodes[order])


class ImplicitLineGraph(MatrixGraph):
    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self._columns = None if nodes.task is None else nodes.columns().flatten()
        live = nodes.live[..., None].to(nodes.reward.dtype)
        capacity, reward = nodes.capacity[..., None, None], self._from_columns(nodes.reward[..., None])
        degree = 1 + capacity * (live.sum(TASK_AXIS, keepdim=True) - 1) + reward * (self._column_sum(live) - 1)
        self._scale = live * degree.clamp(min=1).rsqrt()
        self._row_weight, self._column_weight = capacity * self._scale, reward * self._scale
        # A node is in its own row and column, where it should count once, as a self-loop of weight 1.
        self._own_weight = self._scale - self._row_weight - self._column_weight
        self._for_kernel: tuple[IntArray, Floats] | None = None

    def _from_columns(self, per_task: Tensor) -> Tensor:
        if self._columns is None:
            return per_task.unsqueeze(COPY_AXIS)
        return per_task.flatten(end_dim=1).index_select(0, self._columns).view(*self.nodes.live.shape, -1)

    def _column_sum(self, values: Tensor) -> Tensor:
        if self._columns is None:
            return values.sum(COPY_AXIS, keepdim=True)
        sums = values.new_zeros(self.nodes.reward.numel(), values.shape[-1])
        sums.index_add_(0, self._columns, values.flatten(end_dim=-2))
        return self._from_columns(sums.view(*self.nodes.reward.shape, -1))

    def propagate(self, values: Tensor) -> Tensor:
        return _Propagate.apply(values, self) if values.requires_grad else self.multiply(values)

    def over_hops(self, weights: Tensor, values: Tensor) -> Tensor:
        return _OverHops.apply(weights, values, self)

    def multiply(self, values: Tensor) -> Tensor:
        """`propagate`, with no gradient."""
        if values.device.type == "cpu" and values.dtype == torch.float32 and not torch.compiler.is_compiling():
            return self._multiply_by_kernel(values)
        scaled = values * self._scale
        out = scaled * self._own_weight
        out.addcmul_(self._row_weight, scaled.sum(TASK_AXIS, keepdim=True))
        return out.addcmul_(self._column_weight, self._column_sum(scaled))

    def _multiply_by_kernel(self, values: Tensor) -> Tensor:
        *_, slots, width = values.shape
        if self._for_kernel is None:
            factors = torch.cat([self._scale, self._own_weight, self._row_weight, self._column_weight], -1)
            column = self.nodes.columns().contiguous()
            self._for_kernel = column.numpy().reshape(-1, slots), factors.numpy().reshape(-1, slots, 4)
        rows = values.detach().contiguous().numpy().reshape(-1, slots, width)
        sums = np.zeros((self.nodes.reward.numel() + 1, width), np.float32)
        out = values.new_empty(values.shape)
        sum_over_cliques(rows, *self._for_kernel, sums, out.numpy().reshape(rows.shape))
        return out

    def gated(self, values: Tensor, layer: FAConv) -> Tensor:
        """The gate does not factor, so each clique is a small matrix product."""
        sending, receiving = layer.att_l(values), layer.att_r(values)
        scaled = values * self._scale
        out = scaled * (self._own_weight * torch.tanh(sending + receiving))
        parts = (scaled, sending, receiving)
        out.addcmul_(self._row_weight, _within_cliques(*(part.flatten(end_dim=1) for part in parts)).view_as(out))
        return out.addcmul_(self._column_weight, self._within_columns(*parts))

    def _within_columns(self, *parts: Tensor) -> Tensor:
        problems, copies, _, width = shape = parts[0].shape
        if self._columns is None:
            sums = _within_cliques(*(part.transpose(COPY_AXIS, TASK_AXIS).flatten(end_dim=1) for part in parts))
            return sums.view(problems, -1, copies, width).transpose(COPY_AXIS, TASK_AXIS)
        rows = [torch.nn.functional.pad(part.flatten(end_dim=-2), (0, 0, 0, 1)) for part in parts]
        out = torch.zeros_like(rows[0])
        for members in _by_size(self.nodes.column_members(), self.nodes.live.numel()):
            flat = members.flatten()
            sums = _within_cliques(*(row.index_select(0, flat).view(*members.shape, -1) for row in rows))
            out.index_add_(0, flat, sums.flatten(end_dim=1).to(out.dtype))
        return out[:-1].view(shape)


class _GraphContext(FunctionCtx):
    graph: ImplicitLineGraph
    saved_tensors: tuple[Tensor, ...]


# The matrix is symmetric, so a gradient goes back by the same product, and no hop's values need be kept.
class _Propagate(torch.autograd.Function):
    @staticmethod
    def forward(context: _GraphContext, values: Tensor, graph: ImplicitLineGraph) -> Tensor:
        context.graph = graph
        return graph.multiply(values)

    @staticmethod
    def backward(context: _GraphContext, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.graph.multiply(gradients[0]), None


class _OverHops(torch.autograd.Function):
    @staticmethod
    def forward(context: _GraphContext, weights: Tensor, values: Tensor, graph: ImplicitLineGraph) -> Tensor:
        context.graph = graph
        context.save_for_backward(weights, values)
        values = values.to(weights.dtype)
        total = weights[0] * values
        for weight in weights[1:]:
            values = graph.multiply(values)
            total.addcmul_(weight, values)
        return total

    @staticmethod
    def backward(context: _GraphContext, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (weights, values), (gradient,) = context.saved_tensors, gradients
        values = values.flatten().to(gradient.dtype)
        of_values = weights[0] * gradient
        of_weights = [values.dot(gradient.flatten())]
        for weight in weights[1:]:
            gradient = context.graph.multiply(gradient)
            of_values.addcmul_(weight, gradient)
            of_weights.append(values.dot(gradient.flatten()))
        return torch.stack(of_weights), of_values, None


def _by_size(members: Tensor, padding: int) -> Iterator[Tensor]:
    """Cliques in groups of like size. Pruning leaves a few tasks crowded, and the rest must not be padded to them."""
    sizes, order = (members < padding).sum(1).sort(descending=True)
    counts, begin = sizes.tolist(), 0
    while begin < len(counts) and counts[begin]:
        least = counts[begin] // 2 if counts[begin] > _SMALL_CLIQUE else 0
        end = begin + sum(count > least for count in counts[begin:])
        yield members[order[begin:end], : counts[begin]]
        begin = end


def _within_cliques(values: Tensor, sending: Tensor, receiving: Tensor) -> Tensor:
    """For (cliques, members, ...) tensors, each member's gated sum over its clique, a few cliques at a time."""
    step = max(1, _GATES_PER_CHUNK.get(values.device.type, _GATES_PER_CHUNK["cpu"]) // values.shape[1] ** 2)
    if len(values) > step:
        return torch.cat([*map(_within_cliques, values.split(step), sending.split(step), receiving.split(step))])
    gates = (receiving.contiguous() + sending.mT.contiguous()).tanh_()
    if values.shape[1] == 1:  # on CUDA, torch gives a product of inner size 1 to Triton, which needs a C compiler
        return gates * values
    return torch.bmm(gates, values)


def explicit_line_graph(nodes: Nodes) -> EdgeList:
    count = nodes.live.numel()
    rows = torch.arange(count, device=nodes.live.device).view_as(nodes.live).masked_fill(~nodes.live, count)
    edges, weights = [], []
    for members, weight in ((rows.flatten(end_dim=1), nodes.capacity), (nodes.column_members(), nodes.reward)):
        real = members < count
        apart = ~torch.eye(members.shape[1], dtype=torch.bool, device=real.device)
        clique, sender, receiver = (real[:, :, None] & real[:, None, :] & apart).nonzero().unbind(1)
        edges.append(torch.stack([members[clique, sender], members[clique, receiver]]))
        weights.append(weight.flatten()[clique])
    return EdgeList(torch.cat(edges, 1), torch.cat(weights), count)
