"""A problem of a dataset, with its label."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic

from lightning_magnet.core.problem import VALUE_ROUNDING, PlanT, ProblemT
from lightning_magnet.core.terminal import say
from lightning_magnet.files.text import digest
from lightning_magnet.planning.registry import family_of
from lightning_magnet.planning.result import Status

# What a problem with no plan counts as where gaps are averaged, so that failing is never the way to a better score.
FAILURE_GAP = 1.0
UNLABELLED = "none"  # in place of a solver's name
GIVEN = "given"  # likewise, for a plan that came with the user's problem
LABELS = "labels)"  # how the name of the labelling solver's row in a comparison ends
SEES_FUTURE = "sees_future"  # in a comparison's records: whether the method knew of tasks before their release


@dataclass(frozen=True)
class Known:
    """What the best plan of a problem that anyone knows is worth."""

    objective: float
    dropped_value: float = 0.0
    terms: Mapping[str, float] = field(default_factory=dict, hash=False)
    what: str = "best known"  # as a report calls it


@dataclass(frozen=True, eq=False)
class Example(Generic[ProblemT, PlanT]):
    """A problem, and what the labelling solver found for it.

    Attributes:
        problem: The problem.
        plan: Its label, or None if it has none.
        index: Its place in its dataset.
        kind: The generator that drew it, or "own".
        solver: What labelled it. `status`, `objective`, `bound` and `seconds` are those of that solver's result.
        stored_digest: The digest of the problem as its dataset holds it.
        name: What reports call it, if it came from a file.
        known: The value that gaps are measured against, in place of the label's.
        breaches: The rules that its plan breaks, if that came with the problem and `data.allow_breaches` is set.
    """

    problem: ProblemT
    plan: PlanT | None = None
    index: int = 0
    kind: str = "own"
    solver: str = UNLABELLED
    status: Status = Status.UNKNOWN
    objective: float | None = None
    bound: float | None = None
    seconds: float = 0.0
    stored_digest: str | None = None
    name: str = ""
    known: Known | None = None
    breaches: tuple[str, ...] = ()

    @cached_property
    def digest(self) -> str:
        """Tells the same problem in any dataset."""
        return self.stored_digest or digest(json.dumps(self.problem.to_dict()))

    @property
    def label(self) -> PlanT:
        """The plan, for a loss that needs one."""
        if self.plan is None:
            raise ValueError("this problem has no label. A loss that reads labels must set needs_labels = True.")
        return self.plan

    @cached_property
    def dropped_value(self) -> float:
        """What the label leaves out, where tasks are optional."""
        rules = family_of(self.problem).rules
        if self.known is not None:
            return self.known.dropped_value
        if self.plan is None or rules.all_optional is None:
            return 0.0
        return rules.check(self.problem, self.plan).dropped_value or 0.0

    def agreement(self, plan: PlanT | None) -> Mapping[str, float]:
        """How like the label a plan is, as shares by name. Having no plan counts as 0."""
        if self.plan is None:
            return {}
        shares = family_of(self.problem).rules.agreement(self.problem, self.plan if plan is None else plan, self.plan)
        return dict.fromkeys(shares, 0.0) if plan is None else shares

    def gap_of(self, objective: float | None, dropped_value: float | None = None) -> float | None:
        """A plan's gap to the label. Objectives compare only at equal dropped value, so dropping more is a failure.

        Where every task is optional, it is a gap in the value that is done instead.
        """
        if objective is None:
            return None
        rules = family_of(self.problem).rules
        gap = rules.gap(objective, self.reference[0])
        if dropped_value is None or math.isclose(dropped_value, self.dropped_value, rel_tol=VALUE_ROUNDING):
            return gap
        if self.dropped_value < (offered := rules.offered(self.problem)) < math.inf:
            return (dropped_value - self.dropped_value) / (offered - self.dropped_value)
        return None if dropped_value > self.dropped_value else min(gap, 0.0)

    @property
    def has_reference(self) -> bool:
        return self.known is not None or self.solver != UNLABELLED

    @property
    def reference(self) -> tuple[float, str]:
        """The value that gaps are measured against, and what it is."""
        if self.known is not None:
            return self.known.objective, self.known.what
        if self.objective is None:
            return self.bound or 0.0, "bound"
        return self.objective, "optimum" if self.status is Status.OPTIMAL else "incumbent"


def say_breaches(examples: Sequence[Example]) -> None:
    if broken := [example for example in examples if example.breaches]:
        count, first = sum(len(example.breaches) for example in broken), broken[0]
        say(
            f"{len(broken)} of {len(examples)} shown plans break rules, with {count} breaches in all. "
            f"In problem {first.name or first.index}, {first.breaches[0]}."
        )
