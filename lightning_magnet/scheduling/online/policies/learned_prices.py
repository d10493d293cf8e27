"""The policy that searches at learned prices, and where the networks for arriving tasks apply."""

import numpy as np

from lightning_magnet.core.errors import InputError
from lightning_magnet.scheduling.features import BASIC, ROUTING, features
from lightning_magnet.scheduling.fields import Feature
from lightning_magnet.scheduling.online.policies.searching import Pricing, most_value
from lightning_magnet.scheduling.online.prices.network import PriceWeights, shipped_weights
from lightning_magnet.scheduling.online.prices.planner import best_plan
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

SUPPORTED = (BASIC | ROUTING | {Feature.WEIGHTED_OBJECTIVE}) - {Feature.TEAMS, Feature.WAITS}


def _objection(problem: SchedulingProblem) -> str | None:
    if (problem.value == np.inf).any():
        return "required tasks"
    return next((feature for feature in features(problem) if feature not in SUPPORTED), None)


def require_dispatchable(problem: SchedulingProblem) -> None:
    if what := _objection(problem):
        raise InputError(
            f"a dispatcher or a pricer does not support {what}. Use a schedulenet-plus model, or the method 'auto'."
        )


def suits(situation: Situation) -> bool:
    """Whether tasks are arriving, and compete for the robots as those that the shipped networks learned from do."""
    problem = situation.problem
    expire = bool((problem.deadline < np.inf).all())
    return bool(situation.arrival_rate) and expire and not situation.gives_up and _objection(problem) is None


def at_learned_prices(weights: PriceWeights, situation: Situation) -> Schedule | None:
    data, now, demand = situation.in_ticks()
    chosen = best_plan(data, now, demand, weights, situation.followed, situation.options)
    if not len(chosen.order) and situation.idle.all():
        return most_value(situation)  # there may be no further event to wait for
    return chosen.schedule(data)


def learned_prices(situation: Situation) -> Schedule | None:
    """The shipped network's prices where they suit. Only the search at tuned prices keeps near tasks apart."""
    data = situation.data
    if suits(situation) and data is not None and not data.has_conflicts:
        return at_learned_prices(shipped_weights(), situation)
    return Pricing()(situation)
