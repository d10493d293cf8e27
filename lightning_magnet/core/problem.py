"""What every problem offers, and the rules by which its plans are judged."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol

from typing_extensions import TypeVar

from lightning_magnet.core.arrays import Names
from lightning_magnet.core.errors import InputError, located

if TYPE_CHECKING:
    from lightning_magnet.core.solver import Outcome, Revise

Row = dict[str, Any]  # one line of a plan, as a file holds it
Name = str | int  # of a task, robot or agent, or its index
_ROUNDING = 1e-14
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


class Carryover(NamedTuple):
    """What re-plans have been told that still holds. A plan carries it to the next re-plan."""

    lost: tuple[Name, ...] = ()  # robots or agents
    cancelled: tuple[Name, ...] = ()  # tasks
    done: tuple[Name, ...] = ()  # an assignment's tasks that succeeded

    def to_dict(self) -> dict[str, list[Name]]:
        return {key: list(names) for key, names in self._asdict().items() if names}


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
        lost |= _recorded("lost", self.earlier.lost, robots) - back
        cancelled = _indices("cancel", self.cancelled, tasks) | _recorded("cancelled", self.earlier.cancelled, tasks)
        done = _indices("done", self.done, tasks) | _recorded("done", self.earlier.done, tasks)
        return Carryover(
            lost=tuple(robots[robot] for robot in sorted(lost)),
            cancelled=tuple(tasks[task] for task in sorted(cancelled)),
            done=tuple(tasks[task] for task in sorted(done)),
        )


def _indices(option: str, references: Collection[Name], names: Names) -> set[int]:
    with located(option):
        return {names.index(reference) for reference in references}


def _recorded(part: str, references: Collection[Name], names: Names) -> set[int]:
    """Less those that have left the problem since."""
    present = [reference for reference in references if not names.has_left(reference)]
    return _indices(f"what the plan lists as {part}", present, names)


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


@dataclass(frozen=True)
class Remainder(Generic[ProblemT, PlanT]):
    """The part of a changed problem that is still to plan, and how to join its answer to what is kept."""

    problem: ProblemT
    whole: ProblemT  # what the joined plan is checked against
    join: "Callable[[Outcome[PlanT]], Outcome[PlanT]]"
    followed: PlanT | None = None  # what the old plan has of `problem`
    left_out: Collection[int] = ()  # the tasks of `whole` that are neither kept nor to be planned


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
        remainder: Poses what is left of a changed problem, given the rows of the plan that was being followed.
        amended: Gives the problem that a re-planned plan is checked against, as with its cancelled tasks optional.
        revise: Plans a remainder so that little of the old plan changes. Without it, every re-plan is a fresh one.
        all_optional: Gives the problem in which every task may be dropped, for "do what fits".
        offered: The value of all tasks, which is infinite if any is required.
        at_stake: The objective if nothing were missed. With it, results also say how much a plan misses.
    """

    problem_type: type[ProblemT]
    size_names: tuple[str, str]
    objective_name: str
    maximise: bool
    check: Callable[[ProblemT, PlanT], Verdict]
    tolerance: Callable[[ProblemT, float], float] = _rounding
    features: Callable[[ProblemT], Sequence[str]] = _no_features
    measures: Callable[[ProblemT, float, float], Mapping[str, float]] = _no_measures
    remainder: Callable[[ProblemT, Mapping[str, Row], Events], Remainder[ProblemT, PlanT]] | None = None
    amended: Callable[[ProblemT, Mapping[str, Row], Carryover], ProblemT] = _unamended
    revise: "Revise[ProblemT, PlanT] | None" = None
    all_optional: Callable[[ProblemT], ProblemT] | None = None
    offered: Callable[[ProblemT], float] = _nothing_optional
    at_stake: Callable[[ProblemT], float] | None = None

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
