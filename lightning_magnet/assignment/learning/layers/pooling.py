"""Messages between pairs and the agents and tasks at their ends, each way in one fused pass over the pairs."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx


class Incidence(NamedTuple):
    """Which pairs meet at which node. The nodes are the agents, and then the tasks."""

    ends: Tensor  # (2 * pairs,) each pair's two nodes, side by side
    members: Tensor  # (2 * pairs,) each node's pairs, node after node
    first_end: Tensor  # (pairs,) where each pair begins in `ends`
    first_member: Tensor  # (nodes,) where each node begins in `members`

    @classmethod
    def of(cls, agent: Tensor, task: Tensor, agents: int, tasks: int) -> "Incidence":
        ends = torch.stack([agent, agents + task], 1).flatten()
        nodes, by_node = ends.sort(stable=True)
        return cls(
            ends=ends,
            members=by_node // 2,
            first_end=torch.arange(0, len(ends), 2, device=ends.device),
            first_member=torch.searchsorted(nodes, torch.arange(agents + tasks, device=ends.device)),
        )

    def pool(self, values: Tensor, weight: Tensor | None = None) -> Tensor:
        """For each node, the weighted sum of its pairs' rows. No gradient reaches `weight`."""
        return _Pool.apply(values, self, weight) if values.requires_grad else _pool(values, self, weight)

    def spread(self, values: Tensor) -> Tensor:
        """For each pair, the sum of its two nodes' rows."""
        return _Spread.apply(values, self) if values.requires_grad else _spread(values, self)


def _sum_rows(values: Tensor, rows: Tensor, first: Tensor, weights: Tensor | None) -> Tensor:
    """On a small problem, the checks of `torch.nn.functional.embedding_bag` take longer than its sums."""
    return torch.embedding_bag(values, rows, first, False, 0, False, weights)[0]


def _pool(values: Tensor, incidence: Incidence, weight: Tensor | None = None) -> Tensor:
    weights = None if weight is None else weight.index_select(0, incidence.members)
    return _sum_rows(values, incidence.members, incidence.first_member, weights)


def _spread(values: Tensor, incidence: Incidence, weight: Tensor | None = None) -> Tensor:
    weights = None if weight is None else weight.repeat_interleave(2)
    return _sum_rows(values, incidence.ends, incidence.first_end, weights)


class _Saved(FunctionCtx):
    incidence: Incidence
    weight: Tensor | None


# Each is the other's gradient, which is far quicker than embedding_bag's own, since that sorts.
class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(context: _Saved, values: Tensor, incidence: Incidence, weight: Tensor | None) -> Tensor:
        context.incidence = incidence
        context.weight = weight
        return _pool(values.detach(), incidence, weight)

    @staticmethod
    def backward(context: _Saved, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return _spread(gradients[0], context.incidence, context.weight), None, None


class _Spread(torch.autograd.Function):
    @staticmethod
    def forward(context: _Saved, values: Tensor, incidence: Incidence) -> Tensor:
        context.incidence = incidence
        return _spread(values.detach(), incidence)

    @staticmethod
    def backward(context: _Saved, *gradients: Tensor) -> tuple[Tensor, None]:
        return _pool(gradients[0], context.incidence), None
