"""A way to decide for a live fleet, and how a fleet asks it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.plugins import as_name, path_of
from lightning_magnet.core.problem import Row
from lightning_magnet.core.solver import Options, Solver
from lightning_magnet.planning.registry import family_for
from lightning_magnet.planning.solving import attempt, require_support
from lightning_magnet.scheduling.arguments import TaskValue
from lightning_magnet.scheduling.constraints.checker import check
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem, all_optional


@dataclass(frozen=True)
class Policy:
    """A way to decide for a live fleet.

    Attributes:
        decide: From a `Situation` to a plan of its problem, as rows or from `plan_of`. It may leave out any task,
            so it can be just the moves to begin now, or empty to wait. None says that the required tasks cannot
            all be done: it is then asked again, with every task optional.
        checked: Whether each plan is checked before robots are sent.
        require_supported: Raises `InputError` for a problem that it cannot plan. The fleet shows it each new task
            with the robots, and so refuses that task before it has taken it.
        firm: Whether every move of a plan is sent at once. By default a move may change until its robot must leave.
        takes_parts: Whether it may be shown only the most pressing part of a large backlog, which bounds its time.
    """

    decide: Callable[[Situation], Schedule | list[Row] | None]
    checked: bool = True
    require_supported: Callable[[SchedulingProblem], None] | None = None
    firm: bool = False
    takes_parts: bool = False

    def plan(self, situation: Situation) -> Schedule:
        situation = plannable(situation)
        first, options = situation, situation.options
        if options.deadline.limited and (situation.problem.value == np.inf).any():  # it may have to be asked again
            first = replace(situation, options=replace(options, deadline=options.deadline.share(0.5)))
        answer = self.decide(first)
        if answer is None:
            relaxed = replace(situation, problem=_relaxed(situation), gives_up=True)
            answer = self.decide(relaxed) or []
        with located(f"the policy's plan at {situation.problem.describe_time(situation.now)}"):
            plan = answer if isinstance(answer, Schedule) else _from_rows(situation.problem, answer)
            for violation in check(all_optional(situation.problem), plan).violations if self.checked else ():
                raise InputError(f"{violation}.")
        return plan


as_name.register(Policy, lambda policy: path_of(policy, called=getattr(policy.decide, "__name__", None)))


def _from_rows(problem: SchedulingProblem, rows: list[Row]) -> Schedule:
    return cast(Schedule, family_for(SchedulingProblem).formats.read_plan(problem, rows))


def _relaxed(situation: Situation) -> SchedulingProblem:
    """Every task is optional, and a load on board is worth more than all the rest."""
    problem = all_optional(situation.problem)
    if not situation.on_board:
        return problem
    values = problem.value.copy()
    values[list(situation.on_board)] = min(1 + values.sum(), limits.MAGNITUDE)
    return replace(problem, values=tuple(TaskValue(*entry) for entry in enumerate(values.tolist())))


def plannable(situation: Situation) -> Situation:
    """Required tasks that today's robots cannot do are made worthless. They stay pending, for a robot that may join."""
    if situation.data is not None:
        return situation
    problem = situation.problem
    data = ProblemData.of(all_optional(problem))
    assert data is not None
    impossible = np.flatnonzero(~data.objective.possible & (problem.value == np.inf)).tolist()
    values = (*problem.values, *(TaskValue(task, 0.0) for task in impossible))
    return replace(situation, problem=replace(problem, values=values))


def planning_afresh(solver: Solver, method: str) -> Policy:
    """The policy that has a solver plan the pending tasks at each decision."""
    refusal = None if solver.supports is None else partial(require_support, solver, method)
    return Policy(partial(_solved, solver, method), require_supported=refusal)


def _solved(solver: Solver, method: str, situation: Situation) -> Schedule | None:
    outcome = attempt(solver, method, situation.problem, cast(Options, situation.options))
    if outcome.plan is None and situation.gives_up and outcome.notes:
        raise InputError(f"{method} failed at {situation.problem.describe_time(situation.now)}: {outcome.notes[0]}.")
    return cast(Schedule | None, outcome.plan)
