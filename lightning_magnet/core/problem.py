"""What every problem offers, and what is said of a plan: its verdict, its carryover and its changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from typing_extensions import TypeVar

Row = dict[str, Any]  # one line of a plan, as a file holds it
Name = str | int  # of a task, robot or agent, or its index
VALUE_ROUNDING = 1e-10  # the share by which two equal sums of dropped values may differ


class Problem(Protocol):
    """Frozen data with a size and a JSON form."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def to_dict(self) -> dict[str, Any]: ...


# With these defaults a bare `Family` or `Result` is one of any family, which is how shared code sees them.
ProblemT = TypeVar("ProblemT", bound=Problem, default=Problem)
PlanT = TypeVar("PlanT", default=object)


class Chances(NamedTuple):
    """How a search for one thing may end. After a re-plan, they take account of the attempts that missed."""

    find: float  # that the plan finds it
    no_find: float
    elsewhere: float  # that it is at none of the tasks, which is a part of `no_find`


class Detour(NamedTuple):
    """A time between two tasks for which a robot was not going straight to the second. A plan's rows do not show it."""

    robot: Name
    kind: str  # "trip", "charger" on a trip to one, "pause", "lost", or "astray" on a trip to what has been deleted
    since: float
    until: float
    after: Name | None = None  # the task that the robot left; None for its home or its last stop at a charger
    towards: Name | None = None  # the task or the charger that a trip was to, or None for home
    began: float | None = None  # when it started that task, which a loss then broke off


class Replanned(NamedTuple):
    """When a schedule was last re-planned, and the detours that re-plans have caused, in that problem's times."""

    now: float
    time_unit: str | None = None
    time_origin: str | None = None
    detours: tuple[Detour, ...] = ()
    undelivered: tuple[tuple[Name, Name], ...] = ()  # the tasks that are not done, and the robots that have their loads


class Carryover(NamedTuple):
    """What re-plans have been told that still holds. A plan carries it to the next re-plan."""

    lost: tuple[Name, ...] = ()  # robots or agents
    cancelled: tuple[Name, ...] = ()  # tasks
    done: tuple[Name, ...] = ()  # an assignment's tasks that succeeded
    replanned: Replanned | None = None  # of a schedule

    def lists(self) -> dict[str, tuple[Name, ...]]:
        return {"lost": self.lost, "cancelled": self.cancelled, "done": self.done}


@dataclass(frozen=True)
class Verdict:
    """What the checker makes of a plan.

    Attributes:
        objective: The plan's value.
        violations: A sentence for each constraint that it breaks.
        dropped: The optional tasks that it leaves out.
        dropped_value: What those are worth, or None if no task is optional. It ranks plans before the objective.
        terms: The parts of an objective that is a weighted sum, by name.
        notes: What a user should know of a plan, although it breaks nothing.
        chances: For a search, the chance of a find, of none, and that the thing is at none of the tasks.
    """

    objective: float
    violations: tuple[str, ...] = ()
    dropped: tuple[str | int, ...] = ()
    dropped_value: float | None = None
    terms: Mapping[str, float] = field(default_factory=dict, hash=False)
    notes: tuple[str, ...] = ()
    chances: Chances | None = None

    @property
    def feasible(self) -> bool:
        return not self.violations


class ChangeKind(StrEnum):
    MOVED = "moved"  # to another robot or team
    REORDERED = "reordered"  # among its robots' other tasks
    ADDED = "added"
    DROPPED = "dropped"


@dataclass(frozen=True)
class Change:
    """How a new plan differs from the old one for one task. A start that only shifts is no change.

    Attributes:
        task: The task's name, or its index.
        kind: "moved" to other robots, "reordered" on the same ones, "added" or "dropped".
        before: Its robots in the old plan.
        after: Its robots in the new one.
    """

    task: str | int
    kind: ChangeKind
    before: tuple[str | int, ...]
    after: tuple[str | int, ...]

    def to_dict(self) -> Row:
        return {"task": self.task, "kind": self.kind.value, "before": list(self.before), "after": list(self.after)}

    def __str__(self) -> str:
        before, after = (" and ".join(map(repr, team)) for team in (self.before, self.after))
        where = {
            ChangeKind.MOVED: f"from robot {before} to {after}",
            ChangeKind.REORDERED: f"on robot {after}",
            ChangeKind.ADDED: f"to robot {after}",
            ChangeKind.DROPPED: f"from robot {before}",
        }
        return f"task {self.task!r} is {self.kind} {where[self.kind]}"
