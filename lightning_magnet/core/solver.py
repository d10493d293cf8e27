"""What a solver is given, and what it hands back."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Generic

from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.monitor import Monitor
from lightning_magnet.core.problem import Carryover, Change, PlanT, ProblemT, Row


@dataclass(frozen=True)
class Options(Generic[PlanT]):
    """The budget of one solve.

    Attributes:
        deadline: Ask `deadline.passed` often: it is also how a user stops the solve.
        seed: Without a time limit, the same seed must give the same plan.
        samples: How many plans a sampling method draws.
        threads: The cores that the solve may use.
        start: A feasible plan to improve on. The result is never worse than it, whether or not the solver uses it.
    """

    deadline: Deadline = field(default_factory=Deadline)
    seed: int = 0
    samples: int = 1
    threads: int = 1
    start: PlanT | None = None

    @property
    def monitor(self) -> Monitor:
        """Tell it of each better plan and bound."""
        return self.deadline.monitor


@dataclass(frozen=True)
class Outcome(Generic[PlanT]):
    """What a solver found, before it is checked."""

    plan: PlanT | None = None
    bound: float | None = None  # that no plan can beat, unless it drops more value than this one
    solver: str = ""  # what ran, where that is not the method itself
    infeasible: bool = False  # proved
    conflict: tuple[str, ...] = ()  # why
    notes: tuple[str, ...] = ()  # what else the user must know, such as a deadline that was already missed
    kept: tuple[Row, ...] = ()  # a re-planned assignment's earlier attempts
    steps: int | None = None  # decisions that a rollout took
    dropped_bound: float = 0.0  # the value that every plan must drop
    changes: tuple[Change, ...] | None = None  # of a re-plan, from the old plan
    carryover: Carryover = field(default_factory=Carryover)  # of a re-plan


def _ready() -> None:
    """Most solvers need nothing before they start."""


@dataclass(frozen=True)
class Solver(Generic[ProblemT, PlanT]):
    """A way to plan: a rule, a search, a proof or a trained network.

    Attributes:
        solve: Plans one problem.
        supports: The family's features that it honours, or None for all. A problem with another is refused.
        prepare: Runs before any work and any clock, and raises InputError if the solver cannot run here.
        solve_batch: Plans many problems at once, where that is faster. Each must get what it gets alone.
        has_own_costs: Whether it aims at other costs than the problem's objective. A re-plan then keeps its plan.
    """

    solve: Callable[[ProblemT, Options[PlanT]], Outcome[PlanT]]
    supports: Collection[str] | None = None
    prepare: Callable[[], None] = _ready
    solve_batch: Callable[[Sequence[ProblemT], Options[PlanT]], list[Outcome[PlanT]]] | None = None
    has_own_costs: bool = False
