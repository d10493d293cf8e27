"""Plain likelihoods of a shown plan, in which each task makes its own choice and cheaper choices are likelier."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.learning.costs.tables import CostInputs, Costs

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


def relocation_surprise(costs: Costs, inputs: CostInputs) -> Tensor:
    """Of each task's place in the shown plan, among all the places that it could be moved to, or being left out.

    This is Besag's pseudo-likelihood. It knows of capacities, but not of time, nor of the problem's own objective.
    """
    pairs = torch.zeros_like(inputs.shown.pairs) if costs.pairs is None else costs.pairs
    prizes = torch.zeros_like(inputs.shown.tasks) if costs.prizes is None else costs.prizes
    able = inputs.is_able & inputs.pad([search.has_room for search in inputs.searches])
    is_routed = all(search.has_legs and search.shown.pairs.sum(1).max(initial=0) <= 1 for search in inputs.searches)
    if costs.legs is None or not is_routed:
        return pair_surprise(log_shares(pairs, prizes, able, inputs.is_optional), inputs)

    # A task can follow any place that is on a route. The last column stands for the open end of a route.
    tasks, size = inputs.tasks, inputs.tasks + inputs.robots
    following, robot, is_on_route = (
        inputs.pad(each) for each in zip(*map(partial(_routes, inputs), range(len(pairs))))
    )
    legs = nn.functional.pad(costs.legs * inputs.is_leg, (0, 1))
    task = torch.arange(tasks, device=inputs.device)[:, None]
    is_before = following[:, None] == task  # (problems, tasks, places)
    after = torch.where(is_before, following[:, :tasks, None], following[:, None])
    detours = legs[..., :tasks].mT + legs[:, :tasks].gather(2, after) - legs.gather(2, after.mT).mT
    robots = robot[:, None].expand_as(after)
    is_open = is_on_route[:, None] & able.gather(2, robots) & (task != torch.arange(size, device=inputs.device))
    shares = log_shares(pairs.gather(2, robots) + detours, prizes, is_open, inputs.is_optional)
    is_left_out = (inputs.shown.tasks == 0) & inputs.is_optional
    chosen = torch.cat([is_before & is_open, is_left_out[..., None]], -1)
    return -(chosen * shares).sum() / inputs.is_task.sum().clamp(min=1)


def _routes(inputs: CostInputs, at: int) -> tuple[IntArray, IntArray, BoolArray]:
    """For each padded place of one problem, the next place, the robot, and whether it is on a route at all."""
    shown, places, size = inputs.searches[at].shown, inputs.places(at), inputs.tasks + inputs.robots
    tasks, robots = shown.pairs.shape
    following, robot, is_on_route = np.full(size, size), np.zeros(size, np.int64), np.zeros(size, bool)
    if inputs.searches[at].returns_home:
        following[places[tasks:]] = places[tasks:]
    following[places[shown.origin]] = places[shown.target]
    robot[places] = np.append(shown.pairs.argmax(1), np.arange(robots))
    is_on_route[places] = np.append(shown.pairs.any(1), np.ones(robots, bool))
    return following, robot, is_on_route
