"""A schedule as the player on its page takes it: the time axis, the robots, the tasks and the ground.

The scripts in reports/plans/player/ draw the Gantt chart and the map from this. Their times are those of `TimeAxis`.
"""

import datetime
import math
from itertools import groupby, pairwise

import numpy as np

from lightning_magnet.files.plans.presentation import Charts, first_few, shown
from lightning_magnet.files.writing import printable
from lightning_magnet.scheduling.clock import SECONDS
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.views.day import Day
from lightning_magnet.scheduling.views.gauges import gauges
from lightning_magnet.scheduling.views.ground import Point
from lightning_magnet.scheduling.views.reasons import why_dropped
from lightning_magnet.scheduling.views.report import visit_details
from lightning_magnet.scheduling.views.statuses import RobotStatus, StatusKind, statuses
from lightning_magnet.scheduling.visits import Visit

Fields = dict[str, object]

_DIGITS = 7  # that are kept of the length of the day, and of the size of the map
_EPOCH = datetime.date(1970, 1, 1)


class TimeAxis:
    """On the clock it counts seconds from 1970, which without dates is the first day. Otherwise times stay as they are.

    Attributes:
        start: The first moment that is shown, in the problem's times.
        end: The last one.
    """

    def __init__(self, day: Day) -> None:
        moments = day.lost[day.lost < np.inf].tolist()
        for visit in (visit for visits in day.visits for visit in visits):
            moments += [visit.leave if visit.arrive > visit.leave else visit.start, visit.finish]
        if day.plan.turn is not None:
            moments.append(day.plan.turn.now)
        if day.plan.history is not None:
            moments += [*day.plan.history.known.values(), *day.plan.history.given_up.values()]
        moments = [float(moment) for moment in moments if moment < np.inf]
        start, self.end = min(moments, default=0.0), max(moments, default=0.0)
        # Times such as Unix ones lie far from 0, where the chart would be all but empty.
        self.start = start if start > self.end - start else min(start, 0.0)
        self._origin, self._unit = 0.0, 1.0
        if (clock := day.clock) is not None:
            self._origin = clock.start + ((clock.date or _EPOCH) - _EPOCH).total_seconds()
            self._unit = SECONDS[clock.unit]
        self._decimals = _decimals((self.end - self.start) * self._unit)

    def at(self, time: float) -> float | None:
        """None for never."""
        return round(self._origin + float(time) * self._unit, self._decimals) if np.isfinite(time) else None


def _decimals(extent: float) -> int:
    return max(2, _DIGITS - math.ceil(math.log10(extent or 1)))


def charts(problem: SchedulingProblem, plan: Schedule) -> Charts:
    return Charts(playback=_Playback(Day(problem, plan)).fields())


class _Playback:
    def __init__(self, day: Day) -> None:
        self._day = day
        self._problem = day.problem
        self._axis = TimeAxis(day)
        self._gauges = gauges(day)
        points = day.ground.points[~np.isnan(day.ground.points[:, 0])]
        self._decimals = _decimals(float(np.ptp(points, axis=0).max()) if len(points) else 0.0)

    def fields(self) -> Fields:
        day, problem, axis = self._day, self._problem, self._axis
        return {
            "time": {
                "start": axis.at(axis.start),
                "end": axis.at(axis.end),
                "unit": problem.time_unit,
                "decimals": problem.time_decimals,
                "clock": day.clock is not None,
                "dated": day.clock is not None and day.clock.date is not None,
            },
            "simulated": day.plan.simulated,
            "replanned": None if day.plan.turn is None else axis.at(day.plan.turn.now),
            "robots": list(map(self._robot, range(problem.shape[1]))),
            "tasks": list(map(self._task, range(problem.shape[0]))),
            "gauges": [{"name": each.name, "limit": each.limit_name} for each in self._gauges],
            "ground": None if np.isnan(day.ground.points[: problem.shape[0]]).all() else self._ground(),
        }

    def _point(self, point: Point) -> Point:
        return point and [round(number, self._decimals) for number in point]

    def _robot(self, robot: int) -> Fields:
        day, axis = self._day, self._axis
        steps = statuses(day, robot, axis.start)
        levels = {}
        for gauge in (gauge for gauge in self._gauges if robot in gauge.levels):
            corners = zip(*gauge.line(robot, axis.start, axis.end))
            levels[gauge.name] = [[axis.at(time), float(f"{round(amount, 9):.6g}")] for time, amount in corners]
        return {
            "name": printable(day.robot_name(robot)),
            "home": self._point(day.point(robot, None)),
            "shiftEnd": axis.at(self._problem.shift_end[robot]),
            "bars": [self._bar(next(same)) for _, same in groupby(steps, lambda step: (step.doing, step.visit))],
            "track": self._track(steps),
            "levels": levels,
            "limits": {gauge.name: gauge.limits[robot] for gauge in self._gauges if robot in gauge.limits},
        }

    def _bar(self, step: RobotStatus) -> Fields:
        """It lasts until the next one starts."""
        bar: Fields = {"kind": step.kind, "start": self._axis.at(step.start), "doing": printable(step.doing)}
        if step.label:
            bar["label"] = printable(step.label)
        if step.visit is not None and step.kind not in (StatusKind.TRAVEL, StatusKind.WAIT):
            bar["details"] = self._details(step.visit)
        if step.visit is not None and step.kind is StatusKind.WORK:
            bar["task"] = step.visit.task
        return bar

    def _details(self, visit: Visit) -> list[str]:
        day = self._day
        details = visit_details(day, visit)
        del details["Robot"], details["Task"]
        if visit.task is not None:
            details["After"] = first_few([day.task_name(wait.after) for wait in day.waits_of(visit.task)]) or None
            details["Needs"] = "; ".join(self._problem.needs_of(visit.task)) or None
        return [printable(f"{name}: {shown(value)}") for name, value in details.items() if value is not None]

    def _track(self, steps: list[RobotStatus]) -> list[list[float | None]]:
        """Times with points. The robot moves evenly from each to the next."""
        corners = []
        for step, following in pairwise([*steps, steps[-1]]):
            for time, point in ((step.start, step.origin), (following.start, step.target)):
                if placed := self._point(point):
                    corners.append([self._axis.at(time), *placed])
        return [corner for corner, _ in groupby(corners)]

    def _task(self, task: int) -> Fields:
        """One that is done has its times, and any other has the reason and the time from which that is shown."""
        day, axis = self._day, self._axis
        history = day.plan.history
        fields: Fields = {
            "name": printable(day.task_name(task)),
            "at": self._point(day.point(0, task)),
            "place": self._place(task),
            "known": axis.at(axis.start if history is None else min(day.known(task), axis.end)),
            "due": axis.at(day.due(task)),
        }
        if np.isnan(day.start[task]):
            fields["dropped"] = axis.at(axis.start if history is None else history.given_up.get(task, axis.end))
            fields["why"] = printable(why_dropped(day, task))
        else:
            fields |= {"start": axis.at(day.start[task]), "finish": axis.at(day.finish[task])}
            fields |= {"late": day.is_late(task) or None, "radius": float(self._problem.radius[task]) or None}
        return {key: value for key, value in fields.items() if value is not None}

    def _place(self, task: int) -> str | None:
        places = self._problem.task_nodes or self._problem.places
        return printable(place) if places and (place := places[task]) else None

    def _ground(self) -> Fields:
        day, problem = self._day, self._problem
        chargers = [
            {"name": printable(day.charger_name(number)), "at": self._point(point), "slots": charger.slots}
            for number, charger in enumerate(problem.chargers)
            if (point := day.ground.point(sum(problem.shape) + number))
        ]
        return {
            "unit": problem.length_unit,
            "lanes": [list(map(self._point, ends)) for ends in day.ground.lanes],
            "chargers": chargers,
            "waysUnknown": problem.travels and problem.distance is not None and not day.ground.lanes,
        }
