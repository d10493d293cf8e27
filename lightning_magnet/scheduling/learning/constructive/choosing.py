"""How a rollout chooses its actions from their log-probabilities, which are (problems, samples, actions)."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.envs.observation import Problems, State

Chooser = Callable[[int, Tensor, State[Tensor]], Tensor]  # of the step's number, the log-probabilities and the state
_TIE = 1e-4  # like robots get like scores but for rounding, which depends on the rest of the batch
_DRAWN_TOGETHER = 64  # steps


def greedy(step: int, log_odds: Tensor, state: State[Tensor]) -> Tensor:
    """The first of the likeliest actions. It is legal even where the scores are NaN, as when training diverges."""
    return (state.mask & ~(log_odds < log_odds.amax(2, keepdim=True) - _TIE)).max(2).indices


class Sampled:
    """Draws each action by one random number, so that the choice does not depend on any padding.

    Args:
        temperatures: (problems, samples), or (1, samples) for the same random numbers in each problem. 0 is greedy.
    """

    def __init__(self, temperatures: FloatArray, rng: np.random.Generator, device: torch.device) -> None:
        self._rng = rng
        self._temperatures = torch.tensor(temperatures, dtype=torch.float32, device=device)
        self._uniform = torch.zeros(0)

    def __call__(self, step: int, log_odds: Tensor, state: State[Tensor]) -> Tensor:
        if step % _DRAWN_TOGETHER == 0:
            drawn = self._rng.random((_DRAWN_TOGETHER, *self._temperatures.shape, 1), np.float32)
            self._uniform = torch.tensor(drawn, device=log_odds.device)
        cumulative = (log_odds / self._temperatures.clamp(min=1e-6)[..., None]).softmax(2).cumsum(2)
        chosen = torch.searchsorted(
            cumulative, self._uniform[step % _DRAWN_TOGETHER] * cumulative[..., -1:], right=True
        )
        chosen = chosen.clamp(max=log_odds.shape[2] - 1)
        # Rounding can pick an action that has no probability.
        sampled = state.mask.gather(2, chosen)[..., 0] & (self._temperatures > 0)
        return torch.where(sampled, chosen[..., 0], greedy(step, log_odds, state))


def multi_start(samples: range) -> Chooser:
    """Sample k begins with the k-th likeliest task, on its likeliest robot, and is greedy from there (POMO)."""

    def choose(step: int, log_odds: Tensor, state: State[Tensor]) -> Tensor:
        likeliest = greedy(step, log_odds, state)
        if step:
            return likeliest
        tasks = state.left.shape[2]
        legal = state.mask[..., :-1].unflatten(2, (-1, tasks))
        moves = log_odds[..., :-1].unflatten(2, (-1, tasks)).nan_to_num().masked_fill(~legal, -torch.inf)
        best = moves.amax(2, keepdim=True)
        robot = (moves >= best - _TIE).max(2).indices
        number = torch.tensor(list(samples), device=log_odds.device)
        rank = number % legal.any(2).sum(2).clamp(min=1)
        task = best[:, :, 0].argsort(dim=2, descending=True, stable=True).gather(2, rank[..., None])
        begun = (robot.gather(2, task) * tasks + task)[..., 0]
        return torch.where((number > 0) & legal.flatten(2).any(2), begun, likeliest)

    return choose


def symmetric_copies(problems: Problems[Tensor], samples: range) -> Problems[Tensor]:
    """A copy of each problem for each sample, turned and mirrored. The first eight are the symmetries of a square."""
    maps = np.zeros((len(samples), 3, 3), np.float32)
    for matrix, sample in zip(maps, samples):
        turns, mirrored = divmod(sample, 2)
        bits = f"{turns:b}"
        angle = 2 * np.pi * int(bits[::-1], 2) / 2 ** len(bits)  # each halves the widest gap between those before it
        matrix[:] = [[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]]
        matrix[0] *= (-1) ** mirrored
    copies = Problems(*(field.repeat_interleave(len(samples), 0) for field in problems))
    turned = (problems.location[:, None, :, :, None] * torch.tensor(maps, device=copies.pace.device)[:, None]).sum(3)
    return copies._replace(location=turned.flatten(0, 1))
