"""Plain likelihoods of a shown plan, in which each task makes its own choice and cheaper choices are likelier."""

import torch
from torch import Tensor

from lightning_magnet.learning.costs.tables import CostInputs

_NEVER = -1e4


def log_shares(pairs: Tensor, prizes: Tensor, able: Tensor, optional: Tensor) -> Tensor:
    """(..., robots + 1) the logarithm of the probability that a task goes to each robot, or lastly to none."""
    to_robots = (-pairs).float().masked_fill(~able, _NEVER)
    to_none = (-prizes).float().masked_fill(~optional, _NEVER)
    return torch.cat([to_robots, to_none[..., None]], -1).log_softmax(-1)


def pair_surprise(shares: Tensor, inputs: CostInputs) -> Tensor:
    """The mean over the tasks. A choice that the problem does not allow is passed over."""
    is_left_out = (inputs.shown.tasks == 0) & inputs.is_optional
    chosen = torch.cat([inputs.shown.pairs * inputs.is_able, is_left_out[..., None]], -1)
    chosen = chosen / chosen.sum(-1, keepdim=True).clamp(min=1)
    return -(chosen * shares).sum() / inputs.is_task.sum().clamp(min=1)


def leg_log_shares(legs: Tensor, inputs: CostInputs) -> Tensor:
    """The mean of two logarithms: of a leg's probability among those out of its origin, and into its target."""
    scores = (-legs).float().masked_fill(~inputs.is_leg, _NEVER)
    return (scores.log_softmax(1) + scores.log_softmax(2)) / 2 * inputs.is_leg


def leg_surprise(shares: Tensor, inputs: CostInputs) -> Tensor:
    assert inputs.shown.legs is not None
    return -(inputs.shown.legs * shares).sum() / inputs.is_task.sum().clamp(min=1)
