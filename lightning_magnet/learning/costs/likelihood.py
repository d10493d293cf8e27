"""Plain likelihoods of a shown plan, in which each task makes its own choice and cheaper choices are likelier."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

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


def local_surprise(costs: Costs, inputs: CostInputs) -> Tensor:
    """Of the shown plan among those that are one move away: Besag's pseudo-likelihood.

    It knows of capacities, but not of time, nor of the problem's own objective.
    """
    pairs = torch.zeros_like(inputs.shown.pairs) if costs.pairs is None else costs.pairs
    prizes = torch.zeros_like(inputs.shown.tasks) if costs.prizes is None else costs.prizes
    able = inputs.is_able & inputs.pad([search.has_room for search in inputs.searches])
    is_routed = all(search.has_legs and search.shown.pairs.sum(1).max(initial=0) <= 1 for search in inputs.searches)
    if costs.legs is None or not is_routed:
        of_pairs = pair_surprise(log_shares(pairs, prizes, able, inputs.is_optional), inputs)
        return of_pairs + _of_repeats(pairs, inputs) if inputs.searches[0].may_repeat else of_pairs
    routes = _ShownRoutes(*map(inputs.pad, zip(*(_routes(inputs, at) for at in range(len(pairs))))))
    legs = nn.functional.pad(costs.legs * inputs.is_leg, (0, 1))
    total = _of_relocations(prizes, pairs, legs, able, routes, inputs) + _of_exchanges(pairs, legs, routes, inputs)
    return total / inputs.is_task.sum().clamp(min=1)


def _of_repeats(pairs: Tensor, inputs: CostInputs) -> Tensor:
    """A task with one attempt could have had another. This tells a prize from a negative cost."""
    could = (inputs.shown.pairs.sum(2, keepdim=True) == 1) & inputs.is_able
    return (nn.functional.softplus(-pairs.float()) * could).sum() / inputs.is_task.sum().clamp(min=1)


class _ShownRoutes(NamedTuple):
    """For each padded place. One past the last place stands for the open end of a route, and no leg to it costs."""

    following: Tensor  # (problems, places)
    end: Tensor  # (problems, places) where its route ends
    last: Tensor  # (problems, places) the last task after it, or itself
    robot: Tensor  # (problems, places)
    is_on_route: Tensor  # (problems, places)
    tail: Tensor  # (problems, places, tasks) 1 for the tasks that come after it


def _routes(inputs: CostInputs, at: int) -> tuple[NDArray[Any], ...]:
    search, places, size = inputs.searches[at], inputs.places(at), inputs.tasks + inputs.robots
    following, end, last = np.full(size, size), np.full(size, size), np.arange(size)
    robot, is_on_route, tail = np.zeros(size, np.int64), np.zeros(size, bool), np.zeros((size, inputs.tasks))
    following[places[search.shown.origin]] = places[search.shown.target]
    for number, home in enumerate(places[len(search.able) :].tolist()):
        route = [home]
        while following[route[-1]] < inputs.tasks and following[route[-1]] not in route:
            route.append(following[route[-1]])
        following[route[-1]] = end[route] = home if search.returns_home else size
        last[route], robot[route], is_on_route[route] = route[-1], number, True
        tail[np.ix_(route, route[1:])] = np.tri(len(route) - 1, len(route)).T
    return following, end, last, robot, is_on_route, tail


def _of_relocations(
    prizes: Tensor, pairs: Tensor, legs: Tensor, able: Tensor, routes: _ShownRoutes, inputs: CostInputs
) -> Tensor:
    """Each task could follow any place that is on a route, or be left out."""
    tasks, following = inputs.tasks, routes.following
    place = torch.arange(following.shape[1], device=inputs.device)
    task = place[:tasks, None]
    is_before = following[:, None] == task  # (problems, tasks, places)
    after = torch.where(is_before, following[:, :tasks, None], following[:, None])
    detours = legs[..., :tasks].mT + legs[:, :tasks].gather(2, after) - legs.gather(2, after.mT).mT
    robots = routes.robot[:, None].expand_as(after)
    is_open = routes.is_on_route[:, None] & able.gather(2, robots) & (task != place)
    shares = log_shares(pairs.gather(2, robots) + detours, prizes, is_open, inputs.is_optional)
    is_left_out = (inputs.shown.tasks == 0) & inputs.is_optional
    return -(torch.cat([is_before & is_open, is_left_out[..., None]], -1) * shares).sum()


def _of_exchanges(pairs: Tensor, legs: Tensor, routes: _ShownRoutes, inputs: CostInputs) -> Tensor:
    """Two robots could swap all that follows a place of each (2-opt*).

    A single task seldom gains by leaving its neighbours, so only this tells much of which robot suits it.
    """
    size = routes.robot.shape[1]
    problem = torch.arange(len(pairs), device=inputs.device)[:, None, None]
    head = torch.arange(size, device=inputs.device)[:, None]
    tail = head.T

    def after(table: Tensor) -> Tensor:
        """(problems, head, tail) the sum of a table of pairs, if the head's robot did the tasks after the tail."""
        return (routes.tail @ table.to(routes.tail.dtype))[problem, tail, routes.robot[..., None]]

    def own(table: Tensor) -> Tensor:
        return table.diagonal(dim1=1, dim2=2)[..., None]

    is_empty, end = (routes.last == tail)[:, None], routes.end[..., None]
    by_way_of = legs[problem, head, routes.following[:, None]] + legs[problem, routes.last[:, None], end]
    joined = torch.where(is_empty, legs[problem, head, end], by_way_of) + after(pairs)
    rise = joined - own(joined)

    load = inputs.pad([search.load for search in inputs.searches])
    moved = after(load)
    loaded = (inputs.shown.pairs * load).sum(1).gather(1, routes.robot)[..., None] + moved - own(moved)
    fits = routes.is_on_route[..., None] & (after(~inputs.is_able) == 0) & (loaded <= 1 + 1e-6)
    differs = (routes.robot[..., None] != routes.robot[:, None]) & ~(is_empty & is_empty.mT)
    odds = (-rise - rise.mT).float().masked_fill(~(fits & fits.mT & differs), _NEVER)
    return nn.functional.softplus(odds.logsumexp(2)).sum() / 2
