"""The record of a day's trips and failures, kept as they happen."""

from dataclasses import replace

import numpy as np

from lightning_magnet.scheduling.history import Activity, Ending, RobotFailure, Trip
from lightning_magnet.scheduling.plan import Charging
from lightning_magnet.scheduling.problem import SchedulingProblem


class TripLog:
    def __init__(self, robots: int) -> None:
        self._trips: list[list[Trip]] = [[] for _ in range(robots)]
        self.failures: list[RobotFailure] = []

    def add(self, trip: Trip) -> None:
        """Its `origin` is filled in. Unless work began, it lasts until the end of its leg."""
        trips = self._trips[trip.robot]
        arrive = trip.arrive if trip.start is None else min(trip.arrive, trip.start)
        origin = trips[-1].task if trips else None
        trips.append(replace(trip, origin=origin, arrive=arrive, end=max(trip.end, arrive)))

    def fail(self, robot: int, now: float) -> None:
        """After the trips that the failure took back have been added."""
        trips = self._trips[robot]
        last = trips[-1] if trips else None
        place = None if last is None else last.task
        if last is None or last.end < now or (last.end == now and last.ending is Ending.DONE):
            self.failures.append(RobotFailure(robot, now, Activity.IDLE, place, place, 1.0))
            return
        trips[-1] = replace(last, end=now, ending=Ending.FAILED)
        if now < last.arrive:
            progress = (now - last.leave) / (last.arrive - last.leave)
            self.failures.append(RobotFailure(robot, now, Activity.TRAVELLING, last.origin, place, progress))
        else:
            doing = Activity.WAITING if last.start is None else Activity.WORKING
            self.failures.append(RobotFailure(robot, now, doing, place, place, 1.0))

    def trips(self) -> tuple[tuple[Trip, ...], ...]:
        return tuple(map(tuple, self._trips))

    def end_the_day(self, problem: SchedulingProblem, spare_charge: list[list[float]]) -> None:
        """A plan has no use for stops after a robot's last task, unless it needs them to get home.

        A robot that did not fail goes home when the plan counts it as doing so. `spare_charge` has what each robot
        had above its reserve before each of its trips, and at the end.
        """
        failed = {failure.robot for failure in self.failures}
        for robot, trips in enumerate(self._trips):
            if robot in failed:
                continue
            goes_home = problem.return_home
            if goes_home and trips and trips[-1].task is None and trips[-1].charger is None:
                trips.pop()
            while trips and trips[-1].charger is not None:
                way = _way_home(problem, robot, trips[-2]) if goes_home and len(trips) > 1 else 0.0
                if _travel_use(problem, robot) * way > spare_charge[robot][len(trips) - 1]:
                    break
                trips.pop()
            if goes_home and trips and (way := _way_home(problem, robot, trips[-1])):
                leave = trips[-1].end
                self.add(Trip(robot, None, None, leave, leave + way, None, leave, Ending.DONE))

    def charging(self) -> Charging:
        """A robot that was recalled on its way to a charger went there, and stayed for no time."""
        stops = [
            (trip.robot, trip.charger, trip.end if trip.start is None else trip.start, trip.end)
            for trips in self._trips
            for trip in trips
            if trip.charger is not None and trip.end >= trip.arrive
        ]
        robot, charger, start, finish = np.reshape(stops, (-1, 4)).T
        return Charging(robot.astype(np.int64), charger.astype(np.int64), start, finish)


def _way_home(problem: SchedulingProblem, robot: int, last: Trip) -> float:
    return float(problem.travel_time(robot, last.place(*problem.shape), problem.shape[0] + robot))


def _travel_use(problem: SchedulingProblem, robot: int) -> float:
    battery = problem.cells("battery")[robot]
    return float(battery.per_time + battery.per_distance * (0.0 if problem.speed is None else problem.speed[robot]))
