"""The network as a live fleet's policy: which idle robots set out now, and for which tasks."""

from pathlib import Path

import numpy as np

from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.errors import InputError
from lightning_magnet.learning.decoding import Decoder
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.features import Feature, features
from lightning_magnet.scheduling.learning.episode import Episode
from lightning_magnet.scheduling.learning.rollout import Job, finish
from lightning_magnet.scheduling.live.situation import Situation
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

SHIPPED = Path(__file__).parents[2] / "weights" / "dispatcher"
_UNSUPPORTED = frozenset({Feature.TEAMS, Feature.WAITS, Feature.SOFT_DEADLINES})


class Dispatching(Decoder[SchedulingProblem, Schedule]):
    """A decoder whose networks decide event by event."""

    settings = ("shortlist",)
    supports = frozenset(Feature) - _UNSUPPORTED


def objection(problem: SchedulingProblem) -> str | None:
    """What the problem has that a dispatcher cannot plan for, if anything."""
    if (problem.value == np.inf).any():
        return "required tasks"
    return next((feature for feature in features(problem) if feature in _UNSUPPORTED), None)


def suits(situation: Situation) -> bool:
    """Whether tasks are arriving, and compete for the robots as those that a dispatcher has learned from do."""
    problem = situation.problem
    expire = bool((problem.deadline < np.inf).all())
    return bool(situation.arrival_rate) and expire and not situation.gives_up and objection(problem) is None


def require_dispatchable(problem: SchedulingProblem) -> None:
    if what := objection(problem):
        raise InputError(f"a dispatcher does not support {what}. Use a schedulenet-plus model, or the method 'auto'.")


def dispatch(model: Model[SchedulingProblem, Schedule], situation: Situation) -> Schedule:
    """The moves to begin now. The network's best is made, and it is asked again, until it chooses to wait."""
    require_dispatchable(situation.problem)
    shop = situation.shop
    assert shop is not None
    now = float(shop.available[situation.idle].max(initial=-np.inf))
    episode = Episode.flowing(shop, 1, model.config.shortlist, situation.demand(), now)
    with model.planning(threads=1):
        finish(model, [Job(episode, np.zeros(1), np.random.default_rng(0))], Deadline())
    partial = episode.partial
    begun = partial.order[0, : partial.placed[0]].tolist()
    return situation.plan_of((task, [partial.robot[0, task]]) for task in begun)
