"""What each robot is doing at each time, in words, and where it is."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lightning_magnet.files.writing import printable
from lightning_magnet.scheduling.turn import Doing
from lightning_magnet.scheduling.views.day import Day
from lightning_magnet.scheduling.views.ground import Point


class RobotStatus(NamedTuple):
    """It holds until the next one starts. The robot moves evenly from `origin` at `start` to `target` at `end`."""

    start: float
    end: float
    origin: Point
    target: Point
    doing: str


def statuses(day: Day, robot: int, start: float) -> list[RobotStatus]:
    """From `start` on, with no gap."""
    problem = day.problem
    ways = day.ways(robot)
    lost = day.lost[robot]
    here = ways[0].origin if ways else day.point(robot, None)
    free = float(problem.available[robot])
    found = [RobotStatus(start, start, here, here, "has not started" if ways or lost < np.inf else "has no task")]

    def stay(time: float, doing: str) -> None:
        found.append(RobotStatus(max(time, start), time, here, here, doing))

    def pause(since: float, until: float) -> None:
        for absence in day.absences(robot, since, until):
            if absence.since > since + day.rounding:
                stay(since, "is idle")
            stay(absence.since, "is lost" if absence.doing is Doing.LOST else "is away for a task that was deleted")
            since = absence.until
        if until > since + day.rounding:
            stay(since, "is idle")

    for way in ways:
        visit, target = way.visit, way.target
        pause(free, visit.leave)
        name = "home" if visit.task is None else printable(str(problem.task_names[visit.task]))
        waits, works = f"waits to start {name}", f"works on {name}"
        if visit.charger is not None:
            name = printable(day.charger_name(visit.charger))
            waits, works = f"queues at {name}", f"charges at {name}"
        if visit.arrive > visit.leave:
            doing = "goes home" if visit.goes_home else f"goes to {name}"
            times = np.interp(way.shares(), [0, 1], [visit.leave, visit.arrive]).tolist()
            found += [RobotStatus(*span, *ends, doing) for span, ends in zip(pairwise(times), pairwise(way.path))]
        here = target if problem.travels else here
        if visit.start > visit.arrive + day.rounding:
            stay(visit.arrive, waits)
        here = target
        if visit.finish > visit.start:
            stay(visit.start, works)
        free = visit.finish
    if lost < np.inf:
        pause(free, lost)
        stay(lost, "is lost")
    elif ways:
        stay(free, "is done")
    return found
