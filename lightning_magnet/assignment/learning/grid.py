"""What the MAGNET paper's scorers see and return: a padded batch of copies-by-tasks grids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lightning_magnet.assignment.learning.expansion import Expansion

COPY_AXIS, TASK_AXIS = 1, 2


def padded(arrays: Sequence[np.ndarray]) -> Tensor:
    stack = np.zeros((len(arrays), *np.max([array.shape for array in arrays], 0).clip(min=1)), np.float32)
    for row, array in zip(stack, arrays):
        row[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(stack)


class PairGrid(NamedTuple):
    probability: Tensor  # (problems, copies, tasks)
    cost: Tensor  # (problems, copies, tasks)
    capacity: Tensor  # (problems, copies)
    reward: Tensor  # (problems, tasks)
    live: Tensor  # (problems, copies, tasks) neither padding nor impossible
    live_copies: Tensor  # (problems, copies)
    live_tasks: Tensor  # (problems, tasks)
    noise: tuple[torch.Generator, ...] | None  # one per problem, at inference

    @classmethod
    def of(
        cls, expansions: Sequence[Expansion], seeds: Sequence[int] | None = None, device: torch.device | None = None
    ) -> "PairGrid":
        probability = padded([each.problem.probability[each.agent] for each in expansions])
        tensors = (
            probability,
            padded([each.problem.cost[each.agent] for each in expansions]),
            padded([each.problem.capacity[each.agent] for each in expansions]),
            padded([each.problem.reward for each in expansions]),
            probability > 0,
            *(padded([np.ones(each.shape[axis]) for each in expansions]).bool() for axis in (0, 1)),
        )
        noise = None if seeds is None else tuple(torch.Generator().manual_seed(seed) for seed in seeds)
        return cls._make((*(tensor.to(device) for tensor in tensors), noise))

    def dropout(self, values: Tensor, rate: float, live: Tensor | None = None) -> Tensor:
        """Dropout that stays on at inference, where it is all that tells an agent's copies apart.

        `live` is a (problems, ...) mask of the real rows: `values` has either its shape and a width, or
        just those rows. Each problem draws for its own rows, so its scores do not depend on its batch.
        """
        if rate == 0 or self.noise is None:
            return nn.functional.dropout(values, rate, training=True)
        live = self.live if live is None else live
        counts = live.flatten(1).sum(1).tolist()
        draws = torch.cat([torch.rand(count, values.shape[-1], generator=g) for count, g in zip(counts, self.noise)])
        kept = draws.to(values.device).ge_(rate).div_(1 - rate)
        if kept.numel() == values.numel():
            return values * kept.view(values.shape)
        return values * kept.new_zeros(values.shape).index_put_((live,), kept)


class Scores(NamedTuple):
    logits: Tensor  # (problems, copies, tasks); minus infinity where pruned
    activation: Tensor  # the mean absolute activation, which the L1 term shrinks

    @classmethod
    def of(cls, output: "Scores | Tensor") -> "Scores":
        """A scorer may return the logits alone."""
        return output if isinstance(output, Scores) else cls(output, output.new_zeros(()))


class RandomScorer(nn.Module):
    def forward(self, grid: PairGrid) -> Tensor:
        assert grid.noise is not None
        counts = grid.live.flatten(1).sum(1).tolist()
        draws = torch.cat([torch.rand(count, generator=generator) for count, generator in zip(counts, grid.noise)])
        return torch.zeros_like(grid.cost).masked_scatter_(grid.live, draws.to(grid.cost.device))
