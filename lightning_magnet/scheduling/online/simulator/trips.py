"""The record of a simulated day's trips and failures, kept as they happen."""

from dataclasses import replace

from lightning_magnet.scheduling.history import Activity, Ending, RobotFailure, Trip
from lightning_magnet.scheduling.problem import SchedulingProblem


class TripLog:
    def __init__(self, problem: SchedulingProblem) -> None:
        self._problem = problem
        self._trips: list[list[Trip]] = [[] for _ in range(problem.shape[1])]
        self.failures: list[RobotFailure] = []

    def add(self, robot: int, task: int | None, leave: float, start: float | None, end: float, ending: Ending) -> None:
        """A trip from where the robot's last one ended. Unless work began, it lasts until the end of its leg."""
        trips = self._trips[robot]
        origin = trips[-1].task if trips else None
        home = self._problem.shape[0] + robot
        leg = self._problem.travel_time(robot, home if origin is None else origin, home if task is None else task)
        arrive = leave + float(leg) if start is None else min(leave + float(leg), start)
        trips.append(Trip(robot, origin, task, leave, arrive, start, max(end, arrive), ending))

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
        """At the end of the day. A robot that did not fail goes home when the plan counts it as doing so."""
        failed = {failure.robot for failure in self.failures}
        for robot, trips in enumerate(self._trips):
            if self._problem.return_home and robot not in failed:
                trips[:] = [trip for trip in trips if trip.task is not None]
                if trips:
                    self.add(robot, None, trips[-1].end, None, trips[-1].end, Ending.DONE)
                    if trips[-1].arrive == trips[-1].leave:  # it is there already
                        trips.pop()
        return tuple(map(tuple, self._trips))
