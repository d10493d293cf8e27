"""What a method hands back, and the checked result that users get."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from lightning_magnet.family import Family, Outcome, Problem, Row


class Status(StrEnum):
    OPTIMAL = "optimal"  # proved
    FEASIBLE = "feasible"
    INFEASIBLE = "infeasible"  # proved
    UNKNOWN = "unknown"  # no plan was found


@dataclass(frozen=True)
class Result:
    """A method's answer. Its plan, if it has one, has passed the family's checker."""

    status: Status
    objective: float | None
    bound: float | None
    method: str
    seconds: float
    solver: str  # what ran, such as "highs" or "mosek" for the method "exact"
    problem: Problem = field(repr=False, compare=False)
    family: Family = field(repr=False, compare=False)
    plan: Any = field(default=None, repr=False, compare=False)
    conflict: tuple[str, ...] = ()  # constraints that cannot all hold, where infeasible
    kept: tuple[Row, ...] = field(default=(), repr=False)  # a re-planned assignment's earlier attempts
    steps: int | None = None  # decisions that a rollout took
    incumbents: tuple[tuple[float, float], ...] = field(default=(), repr=False)  # (seconds, objective)

    @classmethod
    def checked(cls, family: Family, problem: Problem, outcome: Outcome, method: str, seconds: float) -> "Result":
        """The only way from a method's outcome to a result: score the plan, and decide what is proved."""
        objective, bound = None, outcome.bound
        status = Status.INFEASIBLE if outcome.infeasible else Status.UNKNOWN
        if outcome.plan is not None:
            verdict = family.check(problem, outcome.plan)
            if not verdict.feasible:
                raise RuntimeError(f"{method} made an infeasible plan, which is a bug: {verdict.violations[0]}")
            objective, status = verdict.objective, Status.FEASIBLE
            if bound is not None:
                slack = bound - objective if family.maximise else objective - bound
                if slack < -1e-6 * objective:
                    raise RuntimeError(f"{method} beat its own bound ({objective}, {bound}), which is a bug.")
                bound = objective if slack <= 0 else float(bound)
                if slack <= family.optimality_tolerance * objective:
                    status = Status.OPTIMAL
        return cls(
            status, objective, bound, method, seconds, outcome.solver or method, problem, family,
            outcome.plan, outcome.conflict, outcome.kept, outcome.steps, outcome.incumbents,
        )  # fmt: skip

    @property
    def gap(self) -> float | None:
        """How far the plan can be from the optimum, as a fraction of the bound."""
        if self.objective is None or self.bound is None:
            return None
        return self.family.gap(self.objective, self.bound)

    @property
    def rows(self) -> list[Row]:
        """The plan, in the problem's own names."""
        return [] if self.plan is None else self.family.plan_to_rows(self.problem, self.plan)

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": 1,
            "status": self.status.value,
            "objective": self.objective,
            "bound": self.bound,
            "gap": self.gap,
            "method": self.method,
            "solver": self.solver,
            "seconds": self.seconds,
            self.family.plan_key: self.rows,
            **({"kept": list(self.kept)} if self.kept else {}),
            **({"conflict": list(self.conflict)} if self.status is Status.INFEASIBLE else {}),
        }
