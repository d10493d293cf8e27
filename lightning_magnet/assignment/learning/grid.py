"""What the MAGNET paper's scorers see and return: a padded batch of copies-by-tasks grids."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lightning_magnet.assignment.learning.inputs.expansion import Expansion
from lightning_magnet.assignment.learning.inputs.noise import Noise

COPY_AXIS, TASK_AXIS = 1, 2


class PairGrid(NamedTuple):
    probability: Tensor  # (problems, copies, tasks)
    cost: Tensor  # (problems, copies, tasks)
    capacity: Tensor  # (problems, copies)
    reward: Tensor  # (problems, tasks)
    live: Tensor  # (problems, copies, tasks) neither padding nor impossible
    live_copies: Tensor  # (problems, copies)
    live_tasks: Tensor  # (problems, tasks)
    live_pair_index: Tensor  # (pairs,) where `live` is true once flattened, known without asking the device
    live_node_index: Tensor  # (nodes,) the same for each problem's copies followed by its tasks
    noise: Noise | None  # at inference

    @classmethod
    def of(
        cls,
        expansions: Sequence[Expansion],
        seeds: Sequence[Sequence[int]] | None = None,
        device: torch.device | None = None,
    ) -> "PairGrid":
        """With `seeds`, one for each problem, dropout does not depend on the rest of the batch."""
        count = len(expansions)
        rows, columns = (max(1, *sizes) for sizes in zip(*(each.shape for each in expansions)))
        probability, cost = both = np.zeros((2, count, rows, columns), np.float32)
        capacity = np.zeros((count, rows), np.float32)
        reward = np.zeros((count, columns), np.float32)
        live_nodes = np.zeros((count, rows + columns), bool)
        for at, each in enumerate(expansions):
            copies, tasks = each.shape
            both[:, at, :copies, :tasks] = each.rows
            capacity[at, :copies] = each.capacity
            reward[at, :tasks] = each.problem.worth
            live_nodes[at, :copies] = live_nodes[at, rows : rows + tasks] = True
        live = probability > 0
        tensor = torch.from_numpy if device is None or device.type == "cpu" else partial(torch.as_tensor, device=device)
        return cls(
            probability=tensor(probability),
            cost=tensor(cost),
            capacity=tensor(capacity),
            reward=tensor(reward),
            live=tensor(live),
            live_copies=tensor(live_nodes[:, :rows]),
            live_tasks=tensor(live_nodes[:, rows:]),
            live_pair_index=tensor(np.flatnonzero(live)),
            live_node_index=tensor(np.flatnonzero(live_nodes)),
            noise=None if seeds is None else Noise.seeded([each.problem for each in expansions], seeds),
        )

    def at_live_pairs(self, values: Tensor) -> Tensor:
        """`values[self.live]`, for (problems, copies, tasks, ...) values."""
        return values.flatten(end_dim=TASK_AXIS).index_select(0, self.live_pair_index)

    @property
    def live_nodes(self) -> Tensor:
        """(problems, copies + tasks)"""
        return torch.cat([self.live_copies, self.live_tasks], 1)

    def ends_of_pairs(self, number: Tensor) -> tuple[Tensor, Tensor]:
        """Each live pair's copy and task, by the nodes' (problems, copies + tasks) numbers."""
        copies = self.live.shape[COPY_AXIS]
        copy, task = number[:, :copies, None], number[:, None, copies:]
        return self.at_live_pairs(copy.expand_as(self.live)), self.at_live_pairs(task.expand_as(self.live))

    def dropout(self, values: Tensor, rate: float, live: Tensor | None = None) -> Tensor:
        """Dropout that stays on at inference, where it is all that tells an agent's copies apart.

        `live` is a (problems, ...) mask of the real rows: `values` has either its shape and a width, or
        just those rows.
        """
        noise = self.noise
        if rate and noise is None and values.device.type == "cpu" and not torch.compiler.is_compiling():
            noise = Noise.from_torch(len(self.live))
        if rate == 0 or noise is None:
            return nn.functional.dropout(values, rate, training=True)
        return values * noise.dropout_mask(self.live if live is None else live, values.shape, rate)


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
        counts = grid.live.sum((COPY_AXIS, TASK_AXIS)).tolist()
        draws = np.concatenate([rng.random(count) for rng, count in zip(grid.noise.generators(), counts)])
        return torch.zeros_like(grid.cost).masked_scatter_(grid.live, grid.cost.new_tensor(draws))
