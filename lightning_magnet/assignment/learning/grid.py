"""What the MAGNET paper's scorers see and return: a padded batch of copies-by-tasks grids."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lightning_magnet.assignment.learning.expansion import Expansion

COPY_AXIS, TASK_AXIS = 1, 2


def padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    stack = np.zeros((len(arrays), *(max(1, *sizes) for sizes in zip(*(each.shape for each in arrays)))), np.float32)
    for row, array in zip(stack, arrays):
        row[tuple(map(slice, array.shape))] = array
    return stack


class PairGrid(NamedTuple):
    probability: Tensor  # (problems, copies, tasks)
    cost: Tensor  # (problems, copies, tasks)
    capacity: Tensor  # (problems, copies)
    reward: Tensor  # (problems, tasks)
    live: Tensor  # (problems, copies, tasks) neither padding nor impossible
    live_copies: Tensor  # (problems, copies)
    live_tasks: Tensor  # (problems, tasks)
    noise: tuple[np.random.BitGenerator, ...] | None  # one per problem, at inference

    @classmethod
    def of(
        cls, expansions: Sequence[Expansion], seed: Sequence[int] | None = None, device: torch.device | None = None
    ) -> "PairGrid":
        probability = padded([each.problem.probability[each.agent] for each in expansions])
        shapes = np.array([each.shape for each in expansions])
        arrays = (
            probability,
            padded([each.problem.cost[each.agent] for each in expansions]),
            padded([each.problem.capacity[each.agent] for each in expansions]),
            padded([each.problem.reward for each in expansions]),
            probability > 0,
            np.arange(probability.shape[COPY_AXIS]) < shapes[:, :1],
            np.arange(probability.shape[TASK_AXIS]) < shapes[:, 1:],
        )
        # The rewards join the seed, or every problem of one shape would share one draw's luck.
        salts = (zlib.crc32(each.problem.reward.tobytes()) for each in expansions)
        noise = None if seed is None else tuple(np.random.SFC64([*seed, salt]) for salt in salts)
        return cls._make((*(torch.from_numpy(array).to(device) for array in arrays), noise))

    def draw(self, live: Tensor, width: int) -> np.ndarray:
        """Sixteen random bits for each of `width` channels of each real row, from its own problem's generator.

        They are raw NumPy bits, since drawing torch's floats would take longer than the layers themselves.
        """
        assert self.noise is not None
        counts = [np.count_nonzero(rows) * width for rows in live.cpu().numpy()]
        draws = [bits.random_raw(count // 4 + 1).view(np.uint16)[:count] for count, bits in zip(counts, self.noise)]
        return np.concatenate(draws).reshape(-1, width)

    def dropout(self, values: Tensor, rate: float, live: Tensor | None = None) -> Tensor:
        """Dropout that stays on at inference, where it is all that tells an agent's copies apart.

        `live` is a (problems, ...) mask of the real rows: `values` has either its shape and a width, or
        just those rows. Each problem draws for its own rows, so its scores do not depend on its batch.
        """
        if rate == 0 or self.noise is None:
            return nn.functional.dropout(values, rate, training=True)
        live = self.live if live is None else live
        mask = (self.draw(live, values.shape[-1]) >= int(rate * 2**16)).astype(np.float32) * (1 / (1 - rate))
        kept = torch.from_numpy(mask).to(values.device)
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
        draws = torch.from_numpy(grid.draw(grid.live, 1).astype(np.float32)).to(grid.cost.device)
        return torch.zeros_like(grid.cost).masked_scatter_(grid.live, draws)
