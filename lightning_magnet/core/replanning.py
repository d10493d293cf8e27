"""What a re-plan is given: the events since the old plan, what is left to plan, and how far to keep to that plan."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Generic, TypeAlias

from lightning_magnet.core.arrays import Names
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import Carryover, Name, PlanT, ProblemT
from lightning_magnet.core.solver import Options, Outcome


@dataclass(frozen=True)
class Events:
    """What has happened since a plan was made."""

    now: float | None = None
    lost: Collection[str | int] = ()  # robots or agents that can do no more
    done: Collection[str | int] = ()  # tasks that succeeded
    cancelled: Collection[str | int] = ()  # tasks that are no longer wanted
    back: Collection[str | int] = ()  # robots or agents that were lost, and can work again
    refilled: Collection[str | int] | bool = ()  # agents that have their whole capacity again, or True for all
    earlier: Carryover = field(default_factory=Carryover)  # what the plan itself records

    def carryover(self, robots: Names, tasks: Names) -> Carryover:
        """The plan's own carryover with these events added, in the problem's names and order."""
        lost = _indices("lost", self.lost, robots)
        back = _indices("back", self.back, robots)
        for robot in lost & back:
            raise InputError(f"{robots.describe(robot)} is said to be both lost and back. Name it as one of them.")
        lost |= recorded("lost", self.earlier.lost, robots) - back
        cancelled = _indices("cancel", self.cancelled, tasks) | recorded("cancelled", self.earlier.cancelled, tasks)
        done = _indices("done", self.done, tasks) | recorded("done", self.earlier.done, tasks)
        return Carryover(
            lost=tuple(robots[robot] for robot in sorted(lost)),
            cancelled=tuple(tasks[task] for task in sorted(cancelled)),
            done=tuple(tasks[task] for task in sorted(done)),
        )


def _indices(option: str, references: Collection[Name], names: Names) -> set[int]:
    with located(option):
        return {names.index(reference) for reference in references}


def recorded(part: str, references: Collection[Name], names: Names) -> set[int]:
    """The indices of one part of a carryover, less those that have left the problem since."""
    present = [reference for reference in references if not names.has_left(reference)]
    return _indices(f"what the plan lists as {part}", present, names)


@dataclass(frozen=True)
class Remainder(Generic[ProblemT, PlanT]):
    """The part of a changed problem that is still to plan, and how to join its answer to what is kept."""

    problem: ProblemT
    whole: ProblemT  # what the joined plan is checked against
    join: Callable[[Outcome[PlanT]], Outcome[PlanT]]
    followed: PlanT | None = None  # what the old plan has of `problem`
    left_out: Collection[int] = ()  # the tasks of `whole` that are neither kept nor to be planned
    otherwise: "Callable[[], Remainder[ProblemT, PlanT]] | None" = None  # what to plan, if `problem` gets no plan


@dataclass(frozen=True, kw_only=True)
class Replanning(Generic[ProblemT, PlanT]):
    """How far a re-plan is to keep to the old plan."""

    solve: Callable[[ProblemT, Options[PlanT]], Outcome[PlanT]]  # the method, which plans afresh
    quick: bool  # whether the method is only for when the old plan cannot be mended
    fresh: bool  # whether changes cost nothing
    pinned: Collection[str | int]
    now: float | None
    freeze: float  # a length of time from now


Revise: TypeAlias = Callable[[Remainder[ProblemT, PlanT], Replanning[ProblemT, PlanT], Options[PlanT]], Outcome[PlanT]]
