"""Policies by name: the built-in ones, any solver, or a user's own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np

from lightning_magnet.core import clock
from lightning_magnet.core.errors import InputError, located, require_known
from lightning_magnet.core.family import Family
from lightning_magnet.core.plugins import import_object, is_import_path
from lightning_magnet.core.problem import Row
from lightning_magnet.core.registry import LEARNED, as_name, methods_of, require_no_model, solver_named
from lightning_magnet.core.solver import Options, Solver
from lightning_magnet.core.solving import attempt
from lightning_magnet.scheduling.arguments import TaskValue
from lightning_magnet.scheduling.family import SCHEDULING
from lightning_magnet.scheduling.live.greedy import most_value_per_time
from lightning_magnet.scheduling.live.searching import Pricing, most_value, steadily
from lightning_magnet.scheduling.live.situation import Situation
from lightning_magnet.scheduling.plan import Schedule, check
from lightning_magnet.scheduling.problem import SchedulingProblem, all_optional
from lightning_magnet.scheduling.shop import Shop

if TYPE_CHECKING:
    from lightning_magnet.learning.model import Model
    from lightning_magnet.learning.parts import ModelSource

AUTO = "priced"  # the policy that "auto" stands for


@dataclass(frozen=True)
class Policy:
    """A way to decide for a live fleet.

    Attributes:
        decide: From a `Situation` to a plan of its problem, as rows or from `plan_of`. It may leave out any task,
            so it can be just the moves to begin now, or empty to wait. None says that the required tasks cannot
            all be done: it is then asked again, with every task optional.
        checked: Whether each plan is checked before robots are sent.
    """

    decide: Callable[[Situation], Schedule | list[Row] | None]
    checked: bool = True

    def plan(self, situation: Situation) -> Schedule:
        if situation.shop is None:
            situation = replace(situation, problem=_without_the_impossible(situation.problem))
        first, options = situation, situation.options
        if options.deadline.limited and (situation.problem.value == np.inf).any():  # it may have to be asked again
            first = replace(situation, options=replace(options, deadline=options.deadline.share(0.5)))
        answer = self.decide(first)
        if answer is None:
            relaxed = replace(situation, problem=all_optional(situation.problem), gives_up=True)
            answer = self.decide(relaxed) or []
        with located(f"the policy's plan at {situation.problem.describe_time(situation.now)}"):
            plan = answer if isinstance(answer, Schedule) else SCHEDULING.formats.read_plan(situation.problem, answer)
            for violation in check(all_optional(situation.problem), plan).violations if self.checked else ():
                raise InputError(f"{violation}.")
        return plan


def _without_the_impossible(problem: SchedulingProblem) -> SchedulingProblem:
    """Required tasks that today's robots cannot do are made worthless. They stay pending, for a robot that may join."""
    shop = Shop.of(all_optional(problem))
    assert shop is not None
    impossible = np.flatnonzero(~shop.goal.possible & (problem.value == np.inf)).tolist()
    return replace(problem, values=(*problem.values, *(TaskValue(task, 0.0) for task in impossible)))


OwnRule: TypeAlias = Callable[[SchedulingProblem, Options[Schedule]], list[Row] | None]
Method: TypeAlias = str | Policy | Solver[SchedulingProblem, Schedule] | OwnRule

POLICIES: Mapping[str, Policy] = {
    "priced": Policy(Pricing(), checked=False),
    "steady": Policy(steadily, checked=False),
    "replan": Policy(most_value, checked=False),
    "rule": Policy(most_value_per_time, checked=False),
}


def method_name(method: Method) -> str:
    """What a result calls it."""
    if isinstance(method, str):
        return method
    function = method.decide if isinstance(method, Policy) else method.solve if isinstance(method, Solver) else method
    return getattr(function, "__name__", type(function).__name__)


def policy_named(method: Method, model: "ModelSource | None" = None, device: str | None = None) -> Policy:
    """A policy that is ready to run."""
    family = cast(Family, SCHEDULING)
    if method == LEARNED:
        return _learned(model, device)
    require_no_model(method_name(method), model, device)
    if isinstance(method, Policy):
        return method
    name = as_name(AUTO if method == "auto" else method)
    if not isinstance(name, str):
        raise InputError(f"the method is a {type(method).__name__}, but must be a name, a function or an lm.Policy.")
    if is_import_path(name):
        with clock.loading():
            found = import_object(name)
        if isinstance(found, Policy):
            return found
    else:
        require_known("method", name, dict.fromkeys(["auto", *POLICIES, *methods_of(family)]))
    if name in POLICIES:
        return POLICIES[name]
    return Policy(partial(_solved, solver_named(family, name), method_name(method)))


def _learned(source: "ModelSource | None", device: str | None) -> Policy:
    """A dispatcher decides event by event, and a scheduler plans again at each. By default, whichever suits."""
    with clock.loading():
        from lightning_magnet.learning.model_files import model_for
        from lightning_magnet.scheduling.learning import dispatching

        def load(stored: "ModelSource | None") -> "Model[SchedulingProblem, Schedule]":
            return cast("Model[SchedulingProblem, Schedule]", model_for(cast(Family, SCHEDULING), stored, device))

        model = load(source)
        if isinstance(model.decoder, dispatching.Dispatching):
            return Policy(partial(dispatching.dispatch, model), checked=False)
        plan = partial(_solved, cast(Solver, model.solver), LEARNED)
        if source is not None:
            return Policy(plan)
        dispatcher = load(dispatching.SHIPPED)

    def decide(situation: Situation) -> Schedule | None:
        return dispatching.dispatch(dispatcher, situation) if dispatching.suits(situation) else plan(situation)

    return Policy(decide, checked=False)


def _solved(solver: Solver, method: str, situation: Situation) -> Schedule | None:
    outcome = attempt(solver, method, situation.problem, cast(Options, situation.options))
    if outcome.plan is None and situation.gives_up and outcome.notes:
        raise InputError(f"{method} failed at {situation.problem.describe_time(situation.now)}: {outcome.notes[0]}.")
    return cast(Schedule | None, outcome.plan)
