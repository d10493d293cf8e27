"""The kinds of constraint. The checker, the CP-SAT model and the search for a conflict each go through this list."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from lightning_magnet.scheduling.constraints import battery, conflicts, load, precedence, slots, teams, travel, windows
from lightning_magnet.scheduling.constraints.inspection import Inspection
from lightning_magnet.scheduling.constraints.suspects import Suspects
from lightning_magnet.scheduling.problem import SchedulingProblem

if TYPE_CHECKING:
    from lightning_magnet.scheduling.constraints.variables import Variables


class Constraint(Protocol):
    """What each module has."""

    def violations(self, seen: Inspection) -> Iterator[str]:
        """A sentence for each breach. It reads only the problem and the schedule, and nothing of the solvers'."""

    def constrain(self, variables: "Variables") -> None:
        """Add the constraint to a CP-SAT model."""

    def suspects(self, problem: SchedulingProblem) -> list[Suspects]:
        """The requirements that could be given up, if the problem is infeasible."""


CONSTRAINTS: tuple[Constraint, ...] = (windows, teams, precedence, travel, conflicts, load, battery, slots)
