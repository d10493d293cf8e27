"""What each robot is doing at each time, in words, and where it is."""

from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lightning_magnet.scheduling.turn import Doing
from lightning_magnet.scheduling.views.day import Day
from lightning_magnet.scheduling.views.ground import Point
from lightning_magnet.scheduling.views.reasons import listed
from lightning_magnet.scheduling.views.waits import why_it_is_idle, why_it_waits
from lightning_magnet.scheduling.visits import Visit


class StatusKind(StrEnum):
    OFF = "off"  # before its first trip, and after its last
    TRAVEL = "travel"
    WAIT = "wait"
    WORK = "work"
    BROKEN_OFF = "broken"  # work that was not finished
    CHARGE = "charge"
    ABSENT = "absent"  # it is lost, or astray


class RobotStatus(NamedTuple):
    """It holds until the next one starts. The robot moves evenly from `origin` at `start` to `target` at `end`."""

    start: float
    end: float
    origin: Point
    target: Point
    kind: StatusKind
    doing: str
    label: str = ""  # for its bar
    visit: Visit | None = None  # that it is a part of


def statuses(day: Day, robot: int, start: float) -> list[RobotStatus]:
    """From `start` on, with no gap."""
    problem = day.problem
    ways = day.ways(robot)
    lost = day.lost[robot]
    here = ways[0].origin if ways else day.point(robot, None)
    free = float(problem.available[robot])
    found: list[RobotStatus] = []

    def stay(time: float, kind: StatusKind, doing: str, label: str = "", visit: Visit | None = None) -> None:
        found.append(RobotStatus(max(time, start), time, here, here, kind, doing, label, visit))

    def idle(since: float, until: float, before: Visit | None) -> None:
        if until > since + day.rounding:
            why = "with no order" if before is None else why_it_is_idle(day, before)
            stay(since, StatusKind.WAIT, f"is idle, and waits {why}", why)

    def pause(since: float, until: float, before: Visit | None) -> None:
        for absence in day.absences(robot, since, until):
            idle(since, absence.since, None)
            label = "lost" if absence.doing is Doing.LOST else "away for a task that was deleted"
            stay(absence.since, StatusKind.ABSENT, f"is {label}", label)
            since = absence.until
        idle(since, until, before)

    stay(start, StatusKind.OFF, "has not started" if ways or lost < np.inf else "has no task")
    for way in ways:
        visit = way.visit
        pause(free, visit.leave, visit)
        name = day.destination(visit)
        if visit.arrive > visit.leave:
            doing = "goes home" if visit.goes_home else f"goes to {name}"
            times = np.interp(way.shares(), [0, 1], [visit.leave, visit.arrive]).tolist()
            for span, ends in zip(pairwise(times), pairwise(way.path)):
                found.append(RobotStatus(*span, *ends, StatusKind.TRAVEL, doing, "", visit))
        here = way.target if problem.travels else here
        if why := why_it_waits(day, visit):
            waits = f"waits to start {name}" if visit.charger is None else f"queues at {name}"
            stay(visit.arrive, StatusKind.WAIT, f"{waits}: {why}", why, visit)
        here = way.target
        if visit.finish > visit.start or (visit.task is not None and not visit.broken_off):
            stay(visit.start, *_at_work(day, visit), name, visit)
        free = visit.finish
    if lost < np.inf:
        pause(free, lost, None)
        stay(lost, StatusKind.ABSENT, "is lost", "lost")
    elif ways:
        stay(free, StatusKind.OFF, "is done")
    return found


def _at_work(day: Day, visit: Visit) -> tuple[StatusKind, str]:
    name = day.destination(visit)
    if visit.charger is not None:
        return StatusKind.CHARGE, f"charges at {name}"
    team = listed([day.robot_name(robot) for robot in day.team_mates(visit)])
    kind = StatusKind.BROKEN_OFF if visit.broken_off else StatusKind.WORK
    return kind, f"works on {name} with {team}" if team else f"works on {name}"
