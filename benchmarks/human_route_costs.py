"""Ways to set the costs of a day's legs from the days before it: distances, counts, and a network on counts."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from human_route_days import DEPOT, PlannedDay, legs_among, records_in
from torch import Tensor, nn

import lightning_magnet as lm

_PAST_DAYS = 35
_WEIGHTINGS = 3
_LIKENESSES, _FACTS, _COUNTS = 9, 9, 7  # columns of a past day's stop, of a leg, and of a leg for each weighting
_BALANCINGS = 5
_LEAST_SHARE = 0.02


class LegScorer(lm.Scorer):
    """Its `options` name the folder of the records."""

    objective = "fenchel-young"

    def __init__(self, config: lm.ModelConfig) -> None:
        super().__init__()
        self.folder = config.options["folder"]

    def days(self, inputs: lm.CostInputs) -> list[PlannedDay]:
        return [records_in(self.folder).days[int(problem.task_features[0, 0])] for problem in inputs.problems]

    def costs(self, inputs: lm.CostInputs, tables: list[Tensor], own_loss: Tensor | None = None) -> lm.Costs:
        """From a table over each day's places. Leaving home earns more than a stop can cost, so every vehicle does."""
        size = inputs.tasks + inputs.robots
        legs = torch.zeros(len(tables), size, size)
        for at, (day, table) in enumerate(zip(self.days(inputs), tables)):
            depot = len(day.stops)
            own = torch.arange(depot + day.vehicles).clamp(max=depot)
            reward = 3 * (table.max() - table.min()).detach() * (own == depot)
            places = torch.from_numpy(inputs.places(at))
            legs[at, places[:, None], places] = table[own[:, None], own] - reward[:, None]
        return lm.Costs(legs=legs, objective=0.0, own_loss=own_loss)


class Distances(LegScorer):
    def forward(self, inputs: lm.CostInputs) -> lm.Costs:
        distance = records_in(self.folder).distance
        tables = [distance[np.ix_(day.places, day.places)] for day in self.days(inputs)]
        return self.costs(inputs, [torch.tensor(table).float() for table in tables])


class WeekdayCounts(LegScorer):
    """The baseline of Mandi and others, at the cost -log p. With the option `linear`, a leg costs -p instead."""

    def __init__(self, config: lm.ModelConfig) -> None:
        super().__init__(config)
        self.is_linear = config.options.get("linear", False)

    def forward(self, inputs: lm.CostInputs) -> lm.Costs:
        shares = [torch.tensor(self._shares(day)).float() for day in self.days(inputs)]
        return self.costs(inputs, [-each if self.is_linear else -each.log() for each in shares])

    def _shares(self, day: PlannedDay) -> np.ndarray:
        days, distance = records_in(self.folder)
        counts = np.zeros_like(distance)
        for past in days[: day.day]:
            if past.weekday == day.weekday:
                counts[past.places] *= 0.3
                counts[tuple(np.transpose(past.arcs))] += 0.7
        counts += 0.1
        return (counts / counts.sum(1, keepdims=True))[np.ix_(day.places, day.places)]


class DayColumns(NamedTuple):
    """What the network sees of a day. The past days are those just before it, and the places are its own."""

    past_legs: Tensor  # (past days, places, places)
    shared_routes: Tensor  # (past days, places, places) whether two stops were on one route
    likeness: Tensor  # (past days, places, columns)
    facts: Tensor  # (places, places, columns)
    visits: Tensor  # (places,) how many legs lead out of each, and into it


@cache
def columns_of(folder: str, number: int) -> DayColumns:
    days, distance = records_in(folder)
    day, size = days[number], len(days[number].places)
    past_legs, shared_routes = np.zeros((2, _PAST_DAYS, size, size))
    likeness = np.zeros((_PAST_DAYS, size, _LIKENESSES))
    for age, past in enumerate(days[:number][::-1][:_PAST_DAYS]):
        past_legs[age] = legs_among(day.places, past.routes)
        likeness[age, :, :-2] = _likeness(day, past, age)
        for route in past.routes:
            served = [day.stops.index(stop) for stop in route if stop in day.stops]
            shared_routes[age][np.ix_(served, served)] = 1
            likeness[age, served, -2] = len(served) < len(route)
    likeness[:, day.places.index(DEPOT), -1] = 1
    visits = [1] * len(day.stops) + [day.vehicles]
    columns = past_legs, shared_routes, likeness, _facts(day, distance), visits
    return DayColumns(*(torch.tensor(each, dtype=torch.float32) for each in columns))


def _likeness(day: PlannedDay, past: PlannedDay, age: int) -> list[float]:
    new, gone = set(day.stops) - set(past.stops), set(past.stops) - set(day.stops)
    return [
        np.log1p(age) - 2,
        age / 20 - 1,
        past.weekday == day.weekday,
        np.log1p(len(new)) - 1,
        np.log1p(len(gone)) - 1,
        np.log1p(abs(past.vehicles - day.vehicles)),
        past.capacity == day.capacity,
    ]


def _facts(day: PlannedDay, distance: np.ndarray) -> np.ndarray:
    between = distance[np.ix_(day.places, day.places)]
    load = np.array([*day.demands, 0]) / day.capacity
    is_depot = np.array(day.places) == DEPOT
    spare_vehicles = day.vehicles - load.sum()
    columns = [
        np.log1p(between) - 2.5,
        np.log1p(between.argsort(1).argsort(1)) - 2.5,
        between[-1, :, None] > between[-1],  # whether the leg leads towards the depot
        is_depot[:, None],
        is_depot,
        (is_depot[:, None] | is_depot) * (spare_vehicles - 1) / 2,
        2 * load[:, None],
        2 * load,
        load[:, None] + load > 1,
    ]
    return np.stack(np.broadcast_arrays(*columns), -1)


class WeightedCounts(LegScorer):
    """It learns how much each past day counts for each stop, and from those counts the probability p of each leg.

    A leg costs -p, so the cheapest plan is the one that is expected to share the most legs with the planners'.
    """

    settings = ("hidden_size",)

    def __init__(self, config: lm.ModelConfig) -> None:
        super().__init__(config)
        self.is_solved = not config.likelihood_epochs  # in training, which otherwise needs no costs
        columns = _WEIGHTINGS * _COUNTS + _FACTS
        self.weightings = nn.Linear(_LIKENESSES, _WEIGHTINGS)
        self.linear = nn.Linear(columns, 1)
        nn.init.zeros_(self.linear.weight)
        self.hidden = nn.Sequential(nn.Linear(columns, config.hidden_size), nn.ReLU(), nn.Linear(config.hidden_size, 1))

    def forward(self, inputs: lm.CostInputs) -> lm.Costs:
        days = self.days(inputs)
        by_day = [columns_of(self.folder, day.day) for day in days]
        chances = self._chances(DayColumns(*(inputs.pad([each.numpy() for each in part]) for part in zip(*by_day))))
        surprise = None
        if inputs.is_shown:
            shown = inputs.pad([legs_among(day.places, day.routes) for day in days])
            surprise = -(shown * (chances + 1e-6).log()).sum() / shown.sum()
        if inputs.is_shown and not self.is_solved:
            return lm.Costs(own_loss=surprise)
        return self.costs(inputs, list(-chances), surprise)

    def _chances(self, columns: DayColumns) -> Tensor:
        """(days, places, places)"""
        was_served = columns.past_legs.sum(-1, keepdim=True) > 0
        weights = (3 * self.weightings(columns.likeness)).masked_fill(~was_served, -1e4).softmax(1)
        outward = torch.einsum("bpiw,bpij->bijw", weights, columns.past_legs)
        inward = torch.einsum("bpjw,bpij->bijw", weights, columns.past_legs)
        together = torch.einsum("bpiw,bpij->bijw", weights, columns.shared_routes)
        shares = torch.cat([outward, inward, outward.transpose(1, 2)], -1)
        features = torch.cat([shares, (shares + _LEAST_SHARE).log() / 4, together, columns.facts], -1)
        scores = (self.linear(features) + self.hidden(features))[..., 0]
        return _balanced(scores.clamp(-25, 25).exp(), columns.visits)


def _balanced(odds: Tensor, visits: Tensor) -> Tensor:
    """Sinkhorn's scaling, so that one leg leads out of each stop and one into it, and at the depot one a vehicle."""
    is_place = visits > 0
    odds = odds * (is_place[:, :, None] & is_place[:, None]) * (1 - torch.eye(visits.shape[1]))
    for _ in range(_BALANCINGS):
        odds = odds * (visits / (odds.sum(2) + 1e-12))[:, :, None]
        odds = odds * (visits / (odds.sum(1) + 1e-12))[:, None]
    return odds
