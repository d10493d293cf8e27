"""Trained models as policies. This loads torch."""

from abc import abstractmethod
from functools import partial
from pathlib import Path
from typing import cast

from lightning_magnet.core.jit.kernels import load_kernels
from lightning_magnet.core.solver import Solver
from lightning_magnet.learning.model import Decoder, Model
from lightning_magnet.learning.stored.models import model_for
from lightning_magnet.planning.networks import ModelSource
from lightning_magnet.planning.registry import LEARNED, family_for
from lightning_magnet.scheduling.online.policies.learned_prices import SUPPORTED, require_dispatchable, suits
from lightning_magnet.scheduling.online.policies.policy import Policy, planning_afresh
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

SHIPPED_DISPATCHER = Path(__file__).parents[3] / "weights" / "dispatcher"


class LiveDecoder(Decoder[SchedulingProblem, Schedule]):
    """A decoder whose networks decide event by event."""

    supports = SUPPORTED
    live = True

    @abstractmethod
    def decide(self, model: Model[SchedulingProblem, Schedule], situation: Situation) -> Schedule | None:
        """As a policy's `decide`, for a problem that it supports."""

    def policy(self, model: Model[SchedulingProblem, Schedule]) -> Policy:
        return Policy(partial(self.decide, model), checked=False, require_supported=require_dispatchable)


def _policy_of(source: ModelSource | None, device: str | None) -> Policy:
    model = cast("Model[SchedulingProblem, Schedule]", model_for(family_for(SchedulingProblem), source, device))
    load_kernels("lightning_magnet.scheduling.learning")
    if isinstance(model.decoder, LiveDecoder):
        return model.decoder.policy(model)
    return planning_afresh(cast(Solver, model.solver), LEARNED)


def learned_policy(source: ModelSource | None, device: str | None) -> Policy:
    """That of the given model. By default the shipped dispatcher where it suits, and otherwise the scheduler."""
    policy = _policy_of(source, device)
    if source is not None:
        return policy
    dispatcher = _policy_of(SHIPPED_DISPATCHER, device)
    return Policy(
        lambda situation: (dispatcher if suits(situation) else policy).decide(situation),
        checked=False,
        require_supported=policy.require_supported,
    )
