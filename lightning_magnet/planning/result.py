"""The checked result that users get."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Generic

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.problem import VALUE_ROUNDING, Carryover, Chances, Change, PlanT, ProblemT, Row, Verdict
from lightning_magnet.core.solver import Outcome
from lightning_magnet.files.formats import RESULT_VERSION
from lightning_magnet.files.plans.carryover import to_fields
from lightning_magnet.files.plans.presentation import Explanation
from lightning_magnet.planning.family import Family

# A bound may be passed by this much through rounding alone: a share of its size, and an amount near zero.
_BOUND_ERROR, _BOUND_ERROR_NEAR_ZERO = 1e-6, 1e-9


class Status(StrEnum):
    """What is known of a problem after a solve."""

    OPTIMAL = "optimal"  # proved
    FEASIBLE = "feasible"
    INFEASIBLE = "infeasible"  # proved
    UNKNOWN = "unknown"  # no plan was found


@dataclass(frozen=True, kw_only=True)
class Result(Generic[ProblemT, PlanT]):
    """A method's answer. Its plan, if it has one, has passed the family's checker.

    Attributes:
        status: Whether there is a plan, and what is proved.
        objective: The plan's value, or None without a plan.
        bound: A value that no plan can beat without dropping more value, or None if the method gives none.
        method: The method that was asked for.
        solver: What ran, such as "highs" or "mosek" for the method "exact".
        seconds: The time taken, on the wall clock.
        problem: The problem that the plan is for.
        dropped: The optional tasks that the plan leaves out.
        dropped_value: What those are worth, or None without a plan or without optional tasks. It ranks plans before
            the objective does. Where the objective trades it, it is None too, and `terms["dropped"]` has it.
        terms: The parts of an objective that is a weighted sum, such as the makespan and the travel.
        conflict: Where the problem is infeasible, constraints that cannot all hold.
        notes: What else there is to know, such as a deadline that was missed before a re-plan.
        kept: A re-planned assignment's earlier attempts.
        changes: How a re-planned schedule differs from the old plan. None for any other result.
        carryover: The robots that are `lost`, and the tasks that are `cancelled` or `done`, as re-plans were told.
            For a schedule, `replanned` has the time and the robots' detours. A later re-plan from this result, or
            from its file, keeps to it all.
        chances: For a search that is not over, the chance of a `find`, of `no_find`, and that the thing is
            `elsewhere` than at the tasks.
        steps: The decisions that a rollout took.
        incumbents: The seconds and the objective of each better plan along the way.
    """

    status: Status
    objective: float | None
    bound: float | None
    method: str
    seconds: float
    solver: str
    problem: ProblemT = field(repr=False, compare=False)
    family: Family[ProblemT, PlanT] = field(repr=False, compare=False)
    plan: PlanT | None = field(default=None, repr=False, compare=False)
    dropped: tuple[str | int, ...] = ()
    dropped_value: float | None = None
    terms: Mapping[str, float] = field(default_factory=dict, hash=False)
    conflict: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    kept: tuple[Row, ...] = field(default=(), repr=False)
    changes: tuple[Change, ...] | None = field(default=None, repr=False)
    carryover: Carryover = field(default_factory=Carryover, repr=False)
    chances: Chances | None = None
    steps: int | None = None
    incumbents: tuple[tuple[float, float], ...] = field(default=(), repr=False)

    @classmethod
    def checked(
        cls,
        family: Family[ProblemT, PlanT],
        problem: ProblemT,
        outcome: Outcome[PlanT],
        method: str,
        seconds: float = 0.0,
    ) -> "Result[ProblemT, PlanT]":
        """The only way from a method's outcome to a result: score the plan, and decide what is proved."""
        objective = None
        bound = outcome.bound
        verdict = Verdict(0.0)
        status = Status.INFEASIBLE if outcome.infeasible else Status.UNKNOWN
        if outcome.plan is not None:
            verdict = family.rules.check(problem, outcome.plan)
            if not verdict.feasible:
                raise RuntimeError(f"{method} made an infeasible plan, which is a bug: {verdict.violations[0]}")
            objective, status = float(verdict.objective), Status.FEASIBLE
            if bound is not None:
                shortfall = family.rules.shortfall(objective, bound)
                if shortfall < -max(_BOUND_ERROR * abs(objective), _BOUND_ERROR_NEAR_ZERO):
                    raise RuntimeError(f"{method} beat its own bound ({objective}, {bound}), which is a bug.")
                bound = objective if shortfall <= 0 else float(bound)
                drops_least = (verdict.dropped_value or 0.0) <= outcome.dropped_bound * (1 + VALUE_ROUNDING)
                if drops_least and shortfall <= family.rules.tolerance(problem, objective):
                    status = Status.OPTIMAL
        return cls(
            status=status,
            objective=objective,
            bound=bound,
            method=method,
            seconds=seconds,
            solver=outcome.solver or method,
            problem=problem,
            family=family,
            plan=outcome.plan,
            dropped=verdict.dropped,
            dropped_value=verdict.dropped_value,
            terms=verdict.terms,
            conflict=outcome.conflict,
            notes=(*outcome.notes, *verdict.notes),
            kept=outcome.kept,
            changes=outcome.changes,
            carryover=outcome.carryover,
            chances=None if outcome.carryover.done else verdict.chances,
            steps=outcome.steps,
        )

    @property
    def gap(self) -> float | None:
        """How far the plan can be from the optimum, as a fraction of the bound's size."""
        if self.objective is None or self.bound is None:
            return None
        return self.family.rules.gap(self.objective, self.bound)

    @property
    def missed(self) -> float | None:
        """The reward that the plan is expected to miss, in a family that counts it."""
        return self._missed_at(self.objective)

    @property
    def missed_bound(self) -> float | None:
        """What every plan misses at least."""
        return self._missed_at(self.bound)

    @property
    def missed_gap(self) -> float | None:
        """The most of the missed reward that a better plan could save, as a fraction of it. Rounding counts as 0."""
        if self.missed is None or self.missed_bound is None:
            return None
        return 1 - self.missed_bound / self.missed if (self.gap or 0) > _BOUND_ERROR_NEAR_ZERO and self.missed else 0.0

    def _missed_at(self, objective: float | None) -> float | None:
        at_stake = self.family.rules.at_stake
        return None if at_stake is None or objective is None else max(0.0, at_stake(self.problem) - objective)

    @property
    def objective_name(self) -> str:
        return "objective" if self.terms else self.family.rules.objective_name

    @property
    def figures(self) -> Mapping[str, float]:
        """What a simulation measured, by name. Other results have none."""
        return {}

    @property
    def rows(self) -> list[Row]:
        """The plan, in the problem's own names. A schedule's stops at chargers are in `charging`."""
        return self._rows_by_key()[self.family.formats.plan_key]

    @property
    def charging(self) -> list[Row]:
        """A schedule's stops at chargers, each with its `robot`, `charger`, `start` and `finish`."""
        return self._rows_by_key().get("charging", [])

    def all_rows(self) -> list[Row]:
        """`rows` and then `charging`, as one table has them."""
        return [] if self.plan is None else self.family.formats.plan_to_rows(self.problem, self.plan)

    def _rows_by_key(self) -> dict[str, list[Row]]:
        return self.family.formats.rows_by_key(self.all_rows())

    def explain(self, task: str | int | None = None) -> list[Explanation]:
        """What blocks this task, or each that is dropped or late, and what would let it in. It searches for that.

        Raises:
            InputError: If there is no plan, or the task is done in time.
        """
        if self.plan is None:
            raise InputError(f"there is no plan to explain: the status is {self.status}.")
        return list(self.family.formats.presentation.explain(self.problem, self.plan, task))

    def plan_fields(self) -> dict[str, Any]:
        """Just as much of the JSON form as is read back."""
        formats = self.family.formats
        context = formats.presentation.result_fields(self.problem, [])
        return {**context, **to_fields(self.carryover), "kept": list(self.kept), **self._rows_by_key()}

    def to_dict(self) -> dict[str, Any]:
        """The result's JSON form."""
        rows = self.all_rows()
        fields: dict[str, Any] = {
            "version": RESULT_VERSION,
            "status": self.status.value,
            "objective": self.objective,
            "bound": self.bound,
            "gap": self.gap,
            "method": self.method,
            "solver": self.solver,
            "seconds": self.seconds,
            **self.family.formats.rows_by_key(rows),
        }
        if self.missed is not None:
            fields |= {"missed": self.missed, "missed_bound": self.missed_bound, "missed_gap": self.missed_gap}
        if self.chances is not None:
            fields["chances"] = self.chances._asdict()
        if self.dropped_value is not None or self.dropped:
            fields["dropped"] = list(self.dropped)
        if self.dropped_value is not None:
            fields["dropped_value"] = self.dropped_value
        if self.terms:
            fields["terms"] = dict(self.terms)
        fields |= self.family.formats.presentation.result_fields(self.problem, rows)
        if self.kept:
            fields["kept"] = list(self.kept)
        fields |= to_fields(self.carryover)
        if self.changes is not None:
            fields["changes"] = [change.to_dict() for change in self.changes]
        if self.figures:
            fields["figures"] = dict(self.figures)
        if self.notes:
            fields["notes"] = list(self.notes)
        if self.status is Status.INFEASIBLE:
            fields["conflict"] = list(self.conflict)
        return fields
