"""The terms of the objective. Each says what the checker measures, and what kind of cost that is to a solver.

The objective is the dot product of the terms and their weights. Solvers know the makespan, the time of the legs, the
costs that are given for pairs and legs, the dropped value, and two further kinds of cost, of a task and of a route.
No solver names a term of those two kinds, so a new one needs only its name in `Weights` and its entry here.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.arguments import Weights
from lightning_magnet.scheduling.fields import Feature
from lightning_magnet.scheduling.plan import Schedule, legs, per_task
from lightning_magnet.scheduling.problem import SchedulingProblem


@dataclass(frozen=True, kw_only=True)
class Term:
    """A number that a schedule has.

    Attributes:
        measure: The checker's own account of it, which no solver uses.
        label: What a page calls it.
        is_time: Whether a page shows it in the problem's unit of time.
        feature: What a solver must support if the term has a weight, beside a weighted objective.
    """

    measure: Callable[[SchedulingProblem, Schedule], float]
    label: Callable[[SchedulingProblem], str]
    is_time: bool = True
    feature: Feature | None = None


@dataclass(frozen=True, kw_only=True)
class TaskTerm(Term):
    """Each task that is done costs `rate * max(0, finish - due)`, which is called a ramp.

    Attributes:
        due: (tasks,) not negative, and infinite where the task costs nothing.
        rate: (tasks,) or one for all. It is not negative, so that no schedule gains by waiting.
    """

    due: Callable[[SchedulingProblem], FloatArray]
    rate: Callable[[SchedulingProblem], FloatArray | float] = lambda problem: 1.0
    feature: Feature | None = Feature.TASK_COSTS


@dataclass(frozen=True, kw_only=True)
class RouteTerm(Term):
    """Each robot that has a task costs a fixed amount.

    Attributes:
        cost: (robots,) not negative.
    """

    cost: Callable[[SchedulingProblem], FloatArray]
    is_time: bool = False
    feature: Feature | None = Feature.ROUTE_COSTS


def _makespan(problem: SchedulingProblem, plan: Schedule) -> float:
    if not problem.travels:
        return plan.finish.max(initial=0)
    trips = legs(problem, plan)
    return max(plan.finish.max(initial=0), trips.arrive[trips.due == np.inf].max(initial=0))


def _travel(problem: SchedulingProblem, plan: Schedule) -> float:
    return legs(problem, plan).time.sum() if problem.travels else 0.0


def _time_past(problem: SchedulingProblem, plan: Schedule, moments: FloatArray) -> FloatArray:
    """(tasks,) how long after its moment each finishes, and 0 if it is done by then or not at all."""
    return np.maximum(0, per_task(problem, plan, plan.finish, np.maximum) - moments)


def _lateness(problem: SchedulingProblem, plan: Schedule) -> float:
    late = _time_past(problem, plan, problem.soft_deadline)
    return (late * problem.numbers("soft_deadline_weight")).sum()


def _robots(problem: SchedulingProblem, plan: Schedule) -> float:
    in_use = problem.cells("in_use")
    return sum(not in_use[robot] for robot in set(plan.robot.tolist()))


def _response(problem: SchedulingProblem, plan: Schedule) -> float:
    return _time_past(problem, plan, problem.request).sum()


def _pair_costs(problem: SchedulingProblem, plan: Schedule) -> float:
    return 0.0 if problem.pair_costs is None else problem.pair_costs[plan.task, plan.robot].sum()


def _leg_costs(problem: SchedulingProblem, plan: Schedule) -> float:
    if problem.place_leg_costs is None:
        return 0.0
    trips = legs(problem, plan)
    return problem.place_leg_costs[trips.origin, trips.target].sum()


def _dropped(problem: SchedulingProblem, plan: Schedule) -> float:
    is_absent = np.bincount(plan.task, minlength=problem.shape[0]) == 0
    return problem.value[is_absent & (problem.value < np.inf)].sum() if problem.values else 0.0


TERMS: dict[str, Term] = {
    "makespan": Term(measure=_makespan, label=lambda problem: "Makespan"),
    "travel": Term(measure=_travel, label=lambda problem: "Travel"),
    "lateness": TaskTerm(
        measure=_lateness,
        label=lambda problem: "Weighted lateness" if problem.states("soft_deadline_weight") else "Lateness",
        due=lambda problem: problem.soft_deadline,
        rate=lambda problem: problem.numbers("soft_deadline_weight"),
        feature=None,  # the soft deadlines are a feature themselves
    ),
    "robots": RouteTerm(
        measure=_robots,
        label=lambda problem: "Robots used",
        cost=lambda problem: 1 - problem.numbers("in_use"),
    ),
    "response": TaskTerm(
        measure=_response,
        label=lambda problem: "Response time",
        due=lambda problem: problem.request,
    ),
    "pair_costs": Term(
        measure=_pair_costs, label=lambda problem: "Pair costs", is_time=False, feature=Feature.PAIR_COSTS
    ),
    "leg_costs": Term(measure=_leg_costs, label=lambda problem: "Leg costs", is_time=False, feature=Feature.LEG_COSTS),
    "dropped": Term(measure=_dropped, label=lambda problem: "Dropped value", is_time=False, feature=Feature.PRIZES),
}


def totals(problem: SchedulingProblem, plan: Schedule) -> Weights:
    """Every term of the schedule, whatever its weight."""
    return Weights(**{name: float(term.measure(problem, plan)) for name, term in TERMS.items()})


def route_costs(problem: SchedulingProblem) -> FloatArray:
    """(robots,) what it adds to the objective to give each any task."""
    terms = [(problem.objective[at], term) for at, term in weighted_terms(problem).items()]
    costs = (weight * term.cost(problem) for weight, term in terms if isinstance(term, RouteTerm))
    return sum(costs, np.zeros(problem.shape[1]))


def weighted_terms(problem: SchedulingProblem) -> dict[int, Term]:
    """The terms that have a weight, by their places in the vector."""
    return {at: TERMS[name] for at, name in enumerate(Weights._fields) if problem.objective[at]}
