"""What a model of past plans is compared with: the same search with no network, and with counts in place of one."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from torch import nn

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.costs.decoder import CostDecoder
from lightning_magnet.learning.costs.network import CostNetwork
from lightning_magnet.learning.costs.past_choices import PastChoices, PastPlan
from lightning_magnet.learning.costs.search import usual_objective
from lightning_magnet.learning.costs.tables import CostInputs, Costs
from lightning_magnet.learning.model import Model

PLAIN_SEARCH, PAST_COUNTS = "plain search", "counts of past choices"
_LEAST_SHARE = 0.01
_TIE_BREAK = 0.1  # what a task's share of the objective costs, beside the logarithms of the shares


class NoCosts(nn.Module):
    def forward(self, inputs: CostInputs) -> Costs:
        return Costs()


class CountedCosts(nn.Module):
    """A choice costs minus the logarithm of how often it was made. Where nothing recurs, the objective decides."""

    def __init__(self, past: PastChoices, objective: float) -> None:
        super().__init__()
        self._past, self._objective = past, objective

    def forward(self, inputs: CostInputs) -> Costs:
        counts = [self._past.counted(search.describe())[0] for search in inputs.searches]
        # Both are shares of all past plans that had the task, so doing it and leaving it out compare.
        return Costs(
            prizes=inputs.pad([-np.log(each.left_out + _LEAST_SHARE) for each in counts]),
            pairs=inputs.pad([-np.log(each.pairs + _LEAST_SHARE) for each in counts]),
            legs=inputs.pad_legs([_leg_costs(each.legs, len(each.pairs)) for each in counts]),
            objective=_TIE_BREAK / self._objective,
        )


def _leg_costs(shares: FloatArray, tasks: int) -> FloatArray:
    """Less that of the likeliest leg into the same task, so that legs do not argue for leaving a task out."""
    costs: FloatArray = -np.log(shares + _LEAST_SHARE)
    costs[:, :tasks] -= costs[:, :tasks].min(0, initial=np.inf)
    return costs


def rivals_of(model: Model, learned_from: Sequence[Example] = ()) -> dict[str, Model]:
    """The counts are of these plans, or else of those that are stored with the model. There may be none."""
    if "costs" not in model.family.learning().scorers:
        return {}
    config = ModelConfig(name="costs", planning_iterations=model.config.planning_iterations)
    plain = Model(model.family, config, NoCosts()).eval()
    if isinstance(model.scorer, CostNetwork):
        counted = CountedCosts(model.scorer.past, model.scorer.studied.objective)
    elif learned_from:
        search_type = cast(CostDecoder, plain.decoder).search_type
        searches = [search_type(each.problem, each.plan, each.digest) for each in learned_from]
        past = PastChoices([PastPlan.of(each.digest, each.describe(), each.shown) for each in searches])
        counted = CountedCosts(past, usual_objective(searches))
    else:
        return {PLAIN_SEARCH: plain}
    return {PLAIN_SEARCH: plain, PAST_COUNTS: Model(model.family, config, counted).eval()}
