"""The rules by which a family's plans are judged."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic

from lightning_magnet.core.problem import VALUE_ROUNDING, Carryover, PlanT, Problem, ProblemT, Row, Verdict
from lightning_magnet.core.replanning import Events, Remainder, Revise

_ROUNDING = 1e-14


def _rounding(problem: Problem, objective: float) -> float:
    return _ROUNDING * abs(objective)


def _no_features(problem: Problem) -> Sequence[str]:
    return ()


def _unamended(problem: ProblemT, rows: Mapping[str, Row], carryover: Carryover) -> ProblemT:
    return problem


def _nothing_optional(problem: Problem) -> float:
    return float("inf")


def _no_measures(problem: Problem, objective: float, best: float) -> Mapping[str, float]:
    return {}


def _no_terms(problem: Problem) -> Mapping[str, float]:
    return {}


def _no_agreement(problem: Problem, plan: object, shown: object) -> Mapping[str, float]:
    return {}


@dataclass(frozen=True, kw_only=True)
class Rules(Generic[ProblemT, PlanT]):
    """What a family's problems are, and what makes one plan better than another.

    Attributes:
        problem_type: The class of the problems.
        size_names: What the two numbers of a problem's `shape` count, such as ("agents", "tasks").
        objective_name: What a plan's value is called, such as "makespan".
        maximise: Whether a larger objective is better.
        check: Scores a plan and names what it breaks. It should share no code with the solvers.
        tolerance: How far a bound may be from a plan's objective and still prove it optimal.
        features: The kinds of constraint that a problem uses, which a solver must support.
        measures: Further columns of a comparison, from a plan's objective and the best known one.
        weights: Where the objective is a weighted sum, the weight of each of its terms.
        remainder: Poses what is left of a changed problem, given the rows of the plan that was being followed.
        amended: Gives the problem that a re-planned plan is checked against, as with its cancelled tasks optional.
        revise: Plans a remainder so that little of the old plan changes. Without it, every re-plan is a fresh one.
        all_optional: Gives the problem in which every task may be dropped, for "do what fits".
        offered: The value of all tasks, which is infinite if any is required.
        at_stake: The objective if nothing were missed. With it, results also say how much a plan misses.
        agreement: How like a plan is to a shown one, as shares by name. "agreement" is that of the tasks.
    """

    problem_type: type[ProblemT]
    size_names: tuple[str, str]
    objective_name: str
    maximise: bool
    check: Callable[[ProblemT, PlanT], Verdict]
    tolerance: Callable[[ProblemT, float], float] = _rounding
    features: Callable[[ProblemT], Sequence[str]] = _no_features
    measures: Callable[[ProblemT, float, float], Mapping[str, float]] = _no_measures
    weights: Callable[[ProblemT], Mapping[str, float]] = _no_terms
    remainder: Callable[[ProblemT, Mapping[str, Row], Events], Remainder[ProblemT, PlanT]] | None = None
    amended: Callable[[ProblemT, Mapping[str, Row], Carryover], ProblemT] = _unamended
    revise: Revise[ProblemT, PlanT] | None = None
    all_optional: Callable[[ProblemT], ProblemT] | None = None
    offered: Callable[[ProblemT], float] = _nothing_optional
    at_stake: Callable[[ProblemT], float] | None = None
    agreement: Callable[[ProblemT, PlanT, PlanT], Mapping[str, float]] = _no_agreement

    def beats(self, verdict: Verdict, other: Verdict) -> bool:
        """Whether a plan drops less value than another, or as much with a better objective."""
        if not math.isclose(verdict.dropped_value or 0.0, other.dropped_value or 0.0, rel_tol=VALUE_ROUNDING):
            return (verdict.dropped_value or 0.0) < (other.dropped_value or 0.0)
        return self.shortfall(verdict.objective, other.objective) < 0

    def shortfall(self, objective: float, best: float) -> float:
        """By how much `objective` is worse than `best`."""
        return best - objective if self.maximise else objective - best

    def gap(self, objective: float, best: float) -> float:
        """The shortfall as a share of the size of `best`. Against a best of zero, any shortfall is a gap of 1."""
        size = abs(best) or abs(objective)
        return self.shortfall(objective, best) / size if size else 0.0
