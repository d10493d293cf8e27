"""What a live fleet remembers beside its state, and the changes that it must report in its next decision."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lightning_magnet.core.problem import Change
from lightning_magnet.scheduling.online.records import Move, Reason, Task
from lightning_magnet.scheduling.online.state.current_plan import (
    PlannedVisit,
)
from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.jobs import OpenTask
from lightning_magnet.scheduling.online.state.load import Arrivals


class EndedTask(NamedTuple):
    task: Task
    arrived: float
    time: float
    how: Literal["done", "dropped", "cancelled"]
    why: str  # it was dropped
    was_changed: bool
    dropoff: str | None  # of a pickup


class EarlyMessage(NamedTuple):
    """A start or a finish that overtook the end of its robot's earlier task."""

    task: str
    time: float
    robot: str
    is_finish: bool


class Departure(NamedTuple):
    """Of a robot from the fleet."""

    time: float
    was_lost: bool


@dataclass
class Course:
    """All that a fleet has planned and remembers, beside its state."""

    now: float = 0.0
    visits: list[PlannedVisit] = field(default_factory=list)  # the current plan
    later: list[PlannedVisit] = field(default_factory=list)  # the rest of a large one, of which only the order holds
    stale_at: float = 0.0  # when the current plan must be made anew
    assumed: dict[str, float] = field(default_factory=dict)  # the finishes under way that it counts on
    is_whole: bool = False  # whether it was made for every pending task
    finished: int = 0  # tasks, since a plan last was
    has_new_work: bool = False  # since the last decision, for which a robot might be diverted
    short_of_charge: dict[str, str] | None = None  # why idle robots do not charge, or None if that must be seen to
    plans: int = 0
    stops: int = 0
    arrivals: Arrivals = field(default_factory=Arrivals)
    ended: dict[str, EndedTask] = field(default_factory=dict)  # the last tasks to end
    left: dict[str, Departure] = field(default_factory=dict)  # the last robots to leave
    early: list[EarlyMessage] = field(default_factory=list)
    # For the next decision:
    recalled: list[Move] = field(default_factory=list)
    homeward: list[Move] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    reasons: list[Reason] = field(default_factory=list)

    def clear_news(self) -> None:
        for news in (self.recalled, self.homeward, self.dropped, self.changes, self.reasons):
            news.clear()


class FleetLedger:
    def __init__(self, state: FleetState, remember: int) -> None:
        self.state = state
        self.course = Course()
        self.remember = remember

    def pass_time(self, now: float) -> None:
        """The clock never goes back, though an event may be told late."""
        self.course.now = max(now, self.course.now)

    def surprise(self, now: float) -> None:
        """At an event that the current plan has not allowed for."""
        self.pass_time(now)
        self.course.stale_at = self.course.now
        self.course.short_of_charge = None

    def note_end(self, job: OpenTask, time: float, how: Literal["done", "dropped", "cancelled"], why: str = "") -> None:
        ended = self.course.ended
        self.course.finished += how == "done"
        dropoff = None if job.is_dropoff else job.partner
        ended[job.task.name] = EndedTask(job.task, job.arrived, time, how, why, job.changed_at > -math.inf, dropoff)
        if len(ended) > self.remember:
            del ended[next(iter(ended))]

    def dismiss(self, name: str, time: float, was_lost: bool) -> None:
        """A robot leaves the fleet."""
        self.state.remove_robot(name)
        left = self.course.left
        left[name] = Departure(time, was_lost)
        if len(left) > self.remember:
            del left[next(iter(left))]
        self.surprise(time)

    def recall(self, names: Iterable[str], why: str, ends: bool = False) -> None:
        """These jobs if they are under way, and those that wait for them.

        Unless a task `ends` with this, so are the moves that were told to follow it, which would wait for ever.
        """
        state, names = self.state, self.state.with_dependents(names)
        tasks = [name for name in names if name in state.under_way and state.jobs[name].charger is None]
        if tasks and not ends:
            names = state.with_dependents([*names, *state.forecast(self.course.now).held_by(tasks)])
        for job in [state.under_way[name] for name in names if name in state.under_way]:
            if job.charger is not None:
                self.note_end(job, self.course.now, "cancelled")
        self.note_recalls(state.recall(names, self.course.now), why)

    def note_recalls(self, moves: list[Move], why: str) -> None:
        self.course.recalled += moves
        for move in moves:
            text = f"robot {move.robot!r} is recalled from {move.task!r}: {why}"
            self.course.reasons.append(Reason("recall", text, move.task, move.robot))

    def end_top_ups(self, robots: Iterable[str], why: str) -> None:
        names = set(robots)
        self.recall([name for name, job in self.state.under_way.items() if job.yields and job.team[0] in names], why)

    def drop(self, name: str, why: str, is_news: bool = True) -> None:
        """A task, with the other end of its shipment and all that wait for those."""
        state, course = self.state, self.course
        causes = {name: why}
        waiting = [name]
        for each in waiting:
            partner = state.jobs[each].partner
            found = dict.fromkeys(state.with_dependents([each]), f"it waits for task {each!r}, which will not be done")
            found |= {partner: f"the other end of its shipment, {each!r}, will not be done"} if partner else {}
            waiting += [other for other in found if other not in causes]
            causes = found | causes
        self.recall(waiting, f"task {name!r} is {'dropped' if is_news else 'cancelled'}", ends=True)
        for each in waiting:
            is_dropped = is_news or each != name
            if each in state.jobs:  # a stop is gone with its recall
                self.note_end(state.remove(each), course.now, "dropped" if is_dropped else "cancelled", causes[each])
            if is_dropped:
                course.dropped.append(each)
                course.reasons.append(Reason("drop", f"task {each!r} is dropped: {causes[each]}", each))
