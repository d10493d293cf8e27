"""A simulated day that stops at each decision, for a caller who stands in for the policy."""

from dataclasses import replace
from functools import cached_property

from lightning_magnet.core.errors import InputError
from lightning_magnet.scheduling.features import FLEET, features
from lightning_magnet.scheduling.fields import Feature
from lightning_magnet.scheduling.online.fleet import Fleet
from lightning_magnet.scheduling.online.policies.policy import Policy, plannable
from lightning_magnet.scheduling.online.records import Decision
from lightning_magnet.scheduling.online.simulation import fleet_for
from lightning_magnet.scheduling.online.simulator.day import SimulatedWorld
from lightning_magnet.scheduling.online.simulator.disturbances import Disturbances
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem


class SteppedFleet(Fleet):
    """`decide` in two halves, between which the caller plans. Every move of a plan is sent at once."""

    @property
    def given_up(self) -> list[str]:
        """The names of all the tasks that it has dropped, in order."""
        return [*self._reported, *self._decider.course.dropped]

    @cached_property
    def _reported(self) -> list[str]:
        return []

    @staticmethod
    def _policy_named(*_: object) -> Policy:
        """It asks none, and so does not wait for the solvers' kernels."""
        return Policy(lambda situation: None, firm=True)

    def ask(self, now: float) -> Situation | None:
        """None if a policy would not be asked."""
        self._decider.catch_up(now)
        return self._decider.situation() if self._state.idle(now) else None

    def answer(self, situation: Situation | None, plan: Schedule | None) -> Decision:
        if situation is not None and plan is not None:
            self._decider.take(situation, plan)
        decision = self._decider.send(situation is not None, 0.0)
        self._reported.extend(decision.dropped)
        return replace(decision, seconds=0.0)


class SteppedDay:
    """The day that `simulate` plays with this seed. Its decisions count as taking no time.

    Attributes:
        situation: That which waits for an `answer`, or None once the day is over.
    """

    def __init__(self, problem: SchedulingProblem, seed: int, disturbances: Disturbances) -> None:
        used = {*features(problem), *[Feature.ANY_TEAMS] * bool(problem.takes_any_team.any())}
        if missing := sorted(used & FLEET):
            raise InputError(f"a FleetEnv does not support {' or '.join(missing)}. Use a SchedulingEnv, or simulate.")
        self.fleet = fleet_for(SteppedFleet, problem, "auto", seed)
        self.world = SimulatedWorld(problem, self.fleet, disturbances, seed)
        self.situation = self._next_situation()

    def answer(self, plan: Schedule) -> None:
        """Follow this plan of the situation's problem, until the next decision."""
        assert self.situation is not None
        self.world.carry_out(self.fleet.answer(self.situation, plan), self.situation.now)
        self.situation = self._next_situation()

    def _next_situation(self) -> Situation | None:
        while (now := self.world.next_decision()) is not None:
            if (situation := self.fleet.ask(now)) is not None:
                return plannable(situation)
            self.world.carry_out(self.fleet.answer(None, None), now)
        return None
