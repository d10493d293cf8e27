"""Corrects the prizes by playing fresh days, since hindsight lets more requests wait than a policy should.

It is an evolution strategy with mirrored samples (Salimans and others, 2017): play a day with a random change to the
correction and with its opposite, and move towards whichever drove less.
"""

from collections.abc import Sequence

import numpy as np
import torch
from days import Day, Site, cost, play
from policy import PrizePolicy
from prizes import Prizes

import lightning_magnet as lm

SECONDS = 0.12  # for a wave, at most
CHANGE = 0.15  # the standard deviation of a change to the logarithms of the prizes, in each direction
RATE, FIRST_DAYS = 8.0, 40  # the step after so many days is RATE / (FIRST_DAYS + days)


def directions_of(scorer: Prizes, examples: Sequence[lm.Example]) -> torch.Tensor:
    """As columns. Each changes the prizes by as much as the others do, and independently of them."""
    features = np.concatenate([each.problem.task_features[each.problem.value < np.inf] for each in examples])
    columns = scorer.corrected_columns(torch.tensor(features).float())
    sizes, directions = torch.linalg.eigh(columns.T @ columns / len(columns))
    varies = sizes > 1e-4
    return directions[:, varies] / sizes[varies].sqrt()


@torch.no_grad()
def practise(policy: PrizePolicy, examples: Sequence[lm.Example], sites: Sequence[Site], days: int) -> None:
    scorer = policy.module.model.scorer
    quick = PrizePolicy(policy.module, min(policy.seconds, SECONDS))
    directions, correction = directions_of(scorer, examples), scorer.correction
    rng = np.random.default_rng(0)
    for number in range(days):
        site = sites[number % len(sites)]
        day = Day(site, site.draw(rng))
        change = directions @ torch.tensor(rng.choice([-1.0, 1.0], directions.shape[1])).float()
        costs = []
        for sign in (1, -1):
            scorer.correction = correction + sign * CHANGE * change
            costs.append(cost(day, play(day, quick)))
        slope = (costs[0] - costs[1]) / max(1, sum(costs)) / CHANGE
        correction = correction - RATE / (FIRST_DAYS + number) * slope * change
    scorer.correction = correction
