"""The tasks that a live fleet holds, its stops at chargers, and where its robots are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.online.records import Robot, Task
from lightning_magnet.scheduling.online.site import Spot
from lightning_magnet.scheduling.problem import TIME_ROUNDING

_RECALLS_KEPT = 8


def is_later(time: float, than: float) -> bool:
    """By more than rounding."""
    return time > than * (1 + TIME_ROUNDING)


def just_after(time: float) -> float:
    return time * (1 + 10 * TIME_ROUNDING) + 1e-9


class Whereabouts(NamedTuple):
    """Where a robot can next set out from, when, and with how much charge."""

    robot: Robot
    spot: Spot
    free: float
    charge: float = math.inf
    is_reported: bool = False  # whether this is its own report from the leg that it is on
    behind: tuple[str, ...] = ()  # the nodes that it has yet to leave or pass, if it is only taken to be going there

    def after(self, spot: Spot, free: float, travel: float = 0.0, work: float = 0.0) -> "Whereabouts":
        """Once it has travelled and worked for so long."""
        robot = self.robot
        return Whereabouts(robot, spot, free, self.charge - robot.travel_use * travel - robot.pack.per_time * work)


class RecalledAttempt(NamedTuple):
    """A team that was taken off a task, whose messages may still be on their way."""

    team: tuple[str, ...]
    sent: float
    recalled: float


@dataclass(eq=False)
class OpenTask:
    """A task that has not ended, which is pending until a team is sent. A stop at a charger is one too."""

    task: Task
    earliest: float  # the start that its release and the finished tasks allow
    predecessors: dict[str, float]  # the delay after each unfinished task that it waits for
    arrived: float
    pinned: tuple[str, ...] = ()  # the only robots that may do it, if any
    # Of a shipment:
    partner: str | None = None  # its other end
    load: float = 0.0
    is_dropoff: bool = False
    pickup_value: float | None = None  # of a drop-off's pickup
    carrier: str | None = None  # of a drop-off, once a robot has been sent to the pickup
    # Of a stop:
    charger: str | None = None
    yields: bool = False  # whether it only fills a quiet spell, and ends as soon as its robot or its slot is wanted
    # While it is under way:
    team: tuple[str, ...] = ()
    sent: float = 0.0
    paths: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by robot
    way: tuple[float, float] | None = None  # when its one robot left, and the stated time of that leg
    excused: dict[str, float] = field(default_factory=dict)  # by robot, the arrival that its reports account for
    leaves: tuple[float, ...] = ()  # when each of its team left, once it has started
    started: float | None = None
    paused_for: float = 0.0  # since then
    expected: float | None = None  # the finish that a robot has reported
    stuck: bool = False  # whether it is so overdue that plans no longer count on its end
    # Its past:
    missed_by: list[frozenset[str]] = field(default_factory=list)  # the teams that were sent to it and did not arrive
    recalls: list[RecalledAttempt] = field(default_factory=list)  # the last few
    is_seen: bool = False  # whether a policy has been shown it
    left_out: str | None = None  # why the last plan that could have had it did not
    last_ended: float = -math.inf  # when an attempt at it failed, or an earlier task of its name ended
    changed_at: float = -math.inf
    pinned_at: float = -math.inf

    @cached_property
    def spot(self) -> Spot:
        return Spot.of(self.task)

    @cached_property
    def shortest(self) -> float:
        duration = self.task.duration
        return duration if isinstance(duration, float | int) else min(duration.values(), default=0.0)

    @cached_property
    def lapse(self) -> float:
        """When it is hopeless, unless it has started or its load is on board."""
        return math.inf if self.task.deadline is None else just_after(self.task.deadline) - self.shortest

    @cached_property
    def has_no_team(self) -> bool:
        """Whatever robots may join."""
        return self.task.duration == {} or self.task.robots_needed < max(self.task.needs.values(), default=0)

    @cached_property
    def last_hope(self) -> float:
        """Before which, as a start, it is surely not hopeless."""
        if self.has_no_team:
            return -math.inf
        return math.inf if self.task.deadline is None else self.task.deadline - self.shortest

    def is_hopeless(self, now: float) -> bool:
        """Whether it would miss its deadline even if its quickest robot were there. A load on board is never so."""
        deadline = self.task.deadline
        if deadline is None or self.carrier is not None:
            return self.has_no_team
        return self.has_no_team or is_later(max(now, self.earliest) + self.shortest, deadline)

    def unsent(self, now: float) -> "OpenTask":
        """A copy that is pending, as its team is recalled."""
        recalls = [*self.recalls, RecalledAttempt(self.team, self.sent, now)][-_RECALLS_KEPT:]
        job = replace(self, started=None, paused_for=0.0, expected=None, stuck=False)
        return replace(job, team=(), paths={}, way=None, excused={}, recalls=recalls)

    @property
    def worth(self) -> float:
        """Of a drop-off's whole shipment. It is infinite if either end is required."""
        return math.inf if self.task.value is None or self.pickup_value is None else self.task.value + self.pickup_value

    @property
    def allowed(self) -> tuple[str, ...]:
        """The only robots that may do it, or none if all may."""
        return self.pinned if self.carrier is None else (self.carrier,)


def durations(tasks: Sequence[Task], robots: Sequence[Robot], skilled: bool = False) -> FloatArray:
    """(tasks, robots) as stated. If `skilled`, it is infinite also where a robot lacks a skill that the task needs."""
    plain = [task.duration if isinstance(task.duration, float) else math.nan for task in tasks]
    found = np.repeat(np.array(plain, np.float64)[:, None], len(robots), axis=1)
    for at in np.flatnonzero(np.isnan(plain)).tolist():
        found[at] = [tasks[at].duration_on(robot.name) for robot in robots]
    by_needs: dict[tuple[str, ...], list[int]] = {}
    for at, task in enumerate(tasks if skilled else ()):
        if task.needs:
            by_needs.setdefault(tuple(task.needs), []).append(at)
    for needs, rows in by_needs.items():
        found[rows] += [0.0 if set(needs).issubset(robot.skills) else math.inf for robot in robots]
    return found
