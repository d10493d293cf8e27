"""What a simulated day's plan does not show: the trips as they went, the failures, and why tasks were dropped.

Tasks and robots are given by their indices in the problem.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Ending(StrEnum):
    """How a trip ended."""

    DONE = "done"  # its task was finished, or the robot got home
    FAILED = "failed"  # the robot failed
    RECALLED = "recalled"  # the order was taken back, as another robot had failed or was stuck


@dataclass(frozen=True)
class Trip:
    """One robot's leg and the task at its end. It travels from `leave`, waits from `arrive` and works from `start`.

    Attributes:
        origin: The task at whose place it set out, or None for its home or a charger.
        task: None for the way home, and for a stop at a charger.
        arrive: When the leg ends. It is later than `end` if the robot failed on the way.
        start: None if no work began.
        end: The task's finish, or when the trip was broken off. A recalled robot ends its leg first.
        charger: For a stop, its charger. It then has no task.
    """

    robot: int
    origin: int | None
    task: int | None
    leave: float
    arrive: float
    start: float | None
    end: float
    ending: Ending
    charger: int | None = None

    def place(self, tasks: int, robots: int) -> int:
        """Where it leads, numbered as in a problem of so many tasks and robots."""
        if self.charger is not None:
            return tasks + robots + self.charger
        return tasks + self.robot if self.task is None else self.task


class Activity(StrEnum):
    IDLE = "idle"
    TRAVELLING = "travelling"
    WAITING = "waiting"
    WORKING = "working"


@dataclass(frozen=True)
class RobotFailure:
    """A robot that failed for good. Places are tasks, or None for its home.

    Attributes:
        doing: What it was doing then.
        origin: Where its leg began. Unless it was travelling, that is `place`.
        place: Where it was, or was going. Unless it was idle, that is also the task that it had been sent to.
        progress: The share of the leg that it had covered. Unless it was travelling, that is 1.
    """

    robot: int
    time: float
    doing: Activity
    origin: int | None
    place: int | None
    progress: float


class Cause(StrEnum):
    """Why a task was not done. The first that holds is given."""

    NO_TEAM = "no team"  # the problem's robots could not do it at any time
    PREDECESSOR = "predecessor"  # it waits for a task that was not done
    OUT_OF_REACH = "out of reach"  # going straight there, once it was known, would have missed its deadline
    SHIFTS = "shifts"  # or else would have run past the end of a shift
    ROBOTS_LOST = "robots lost"  # it could not be done in time without robots that failed
    INTERRUPTED = "interrupted"  # a failure took its robots back, and it was not done again
    PASSED_OVER = "passed over"  # robots that could have done it in time were idle, and were not sent
    BUSY = "busy"  # those that could have done it were given other tasks, or were charging, until it was too late


@dataclass(frozen=True)
class Drop:
    """A task that was not done.

    Attributes:
        robots: Those that failed, for ROBOTS_LOST and INTERRUPTED. Those that could have done it, for PASSED_OVER
            and BUSY.
        predecessor: The task that was not done, for PREDECESSOR.
        soonest: The finish by going straight there, for OUT_OF_REACH.
    """

    cause: Cause
    robots: tuple[int, ...] = ()
    predecessor: int | None = None
    soonest: float | None = None


@dataclass(frozen=True)
class DayRecord:
    """A simulated day as it went.

    Attributes:
        trips: Each robot's, in order. Between them it is idle where the last one left it. Where robots return home,
            one that did not fail does so straight after its last trip, as the plan counts it.
        failures: In order of time.
        drops: By task, for every task that was not done.
        known: By task, when the fleet heard of it.
        given_up: By task, when the fleet dropped it. One that was still pending when the day ended is not there.
    """

    trips: tuple[tuple[Trip, ...], ...]
    failures: tuple[RobotFailure, ...]
    drops: Mapping[int, Drop]
    known: Mapping[int, float] = field(default_factory=dict)
    given_up: Mapping[int, float] = field(default_factory=dict)
