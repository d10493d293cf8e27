"""Each robot's trips, tasks and stops in order: as planned, as a re-plan turned them, or as a simulated day went."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from lightning_magnet.scheduling.history import Ending, Trip
from lightning_magnet.scheduling.plan import Schedule, legs
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.turn import Doing, Stretch, Turn, positions


@dataclass(frozen=True)
class Visit:
    """One robot's trip and the task or the charger at its end. With neither, it goes home.

    It travels from `leave`, waits from `arrive`, and works or charges from `start` until `finish`.
    """

    robot: int
    task: int | None
    leave: float
    arrive: float
    start: float
    finish: float
    broken_off: bool = False  # at `finish`, with the task not done
    covered: float = 1.0  # the share of the leg
    charger: int | None = None
    unseen: float = 0.0  # further time of travel, for which the times leave no room

    @property
    def goes_home(self) -> bool:
        return self.task is None and self.charger is None

    def place(self, problem: SchedulingProblem) -> int:
        """Numbered as in the problem."""
        if self.charger is not None:
            return sum(problem.shape) + self.charger
        return problem.shape[0] + self.robot if self.task is None else self.task


def _visit(problem: SchedulingProblem, robot: int, place: int, leave: float, arrive: float, start: float) -> Visit:
    """With no end. Work that a re-plan kept may have begun sooner than the changed problem allows."""
    task = place if place < problem.shape[0] else None
    charger = place - sum(problem.shape) if place >= sum(problem.shape) else None
    times = min(leave, start), min(arrive, start), start, np.inf
    return Visit(robot, task, *times, charger=charger, unseen=max(0.0, arrive - max(leave, start)))


def visits_by_robot(problem: SchedulingProblem, plan: Schedule) -> list[list[Visit]]:
    if plan.history is not None:
        return [list(map(_as_it_went, trips)) for trips in plan.history.trips]
    routes = _as_planned(problem, plan)
    if plan.turn is None:
        return routes
    return [_turned(problem, plan.turn, robot, route) for robot, route in enumerate(routes)]


def _as_it_went(trip: Trip) -> Visit:
    start = trip.end if trip.start is None else trip.start
    visit = Visit(trip.robot, trip.task, trip.leave, trip.arrive, start, trip.end, charger=trip.charger)
    is_whole = trip.ending is Ending.DONE or (trip.charger is not None and trip.ending is Ending.RECALLED)
    return visit if is_whole else _broken_off(visit, trip.end)


def _broken_off(visit: Visit, time: float) -> Visit:
    covered = (time - visit.leave) / (visit.arrive - visit.leave) if time < visit.arrive else 1.0
    arrive, start = min(visit.arrive, time), min(visit.start, time)
    return replace(visit, arrive=arrive, start=start, finish=time, broken_off=True, covered=covered)


def _as_planned(problem: SchedulingProblem, plan: Schedule) -> list[list[Visit]]:
    finish = dict(zip(plan.task.tolist(), plan.finish.tolist()))
    trips = legs(problem, plan)
    routes: list[list[Visit]] = [[] for _ in range(problem.shape[1])]
    columns = (trips.robot, trips.target, trips.leave, trips.arrive, trips.due, trips.stay)
    for robot, target, leave, arrive, due, stay in zip(*(column.tolist() for column in columns)):
        if due < np.inf:
            visit = _visit(problem, robot, target, leave, arrive, due)
            routes[robot].append(replace(visit, finish=finish.get(target, due + stay)))
        elif arrive > leave:
            routes[robot].append(Visit(robot, None, leave, arrive, arrive, arrive))
    return routes


def _turned(problem: SchedulingProblem, turn: Turn, robot: int, route: list[Visit]) -> list[Visit]:
    """The planned visits, each after the detours that came before it."""
    home = problem.shape[0] + robot
    detours: defaultdict[int, list[Stretch]] = defaultdict(list)
    for stretch in turn.detours[robot]:
        detours[stretch.origin].append(stretch)
    visits: list[Visit] = []
    origin = home
    for visit in route:
        if not visit.goes_home:
            # A robot may leave one charger several times.
            until = visit.start if origin >= sum(problem.shape) else np.inf
            before = [stretch for stretch in detours[origin] if stretch.since < until or stretch.until <= until]
            detours[origin] = [stretch for stretch in detours[origin] if stretch not in before]
            _add_leg(problem, robot, visits, before, visit)
            origin = visit.place(problem)
    goes_home = problem.return_home and problem.has_home[robot] and turn.lost[robot] == np.inf
    leave = visits[-1].finish if visits else float(problem.available[robot])
    arrive = leave + float(problem.travel_time(robot, origin, home))
    way_home = Visit(robot, None, leave, arrive, arrive, arrive)
    _add_leg(problem, robot, visits, detours[origin], way_home if goes_home else None)
    return visits


def _add_leg(
    problem: SchedulingProblem, robot: int, visits: list[Visit], detours: list[Stretch], planned: Visit | None
) -> None:
    """Add the trips among the detours, and then the planned visit from where they left the robot."""
    if not detours:
        if planned is not None and (not planned.goes_home or planned.arrive > planned.leave):
            visits.append(planned)
        return
    found = positions(problem, robot, detours[0].origin, detours)
    losses = [stretch.since for stretch in detours if stretch.doing is Doing.LOST]

    def trip(step: int, since: float, target: int, start: float) -> Visit:
        position = found[step]
        arrive = since + position.owed + position.time_to(problem, robot, target)
        leave = since + (position.owed if problem.distance is None else 0.0)
        leave = max(leave, visits[-1].finish) if visits else leave
        arrive = max(leave, arrive)
        if target == problem.shape[0] + robot:
            return Visit(robot, None, leave, arrive, arrive, arrive)
        return _visit(problem, robot, target, leave, arrive, start)

    for step, stretch in enumerate(detours):
        if stretch.doing is not Doing.TRIP:
            continue
        visit = trip(step, stretch.since, stretch.target, np.inf if stretch.began is None else stretch.began)
        if visit.leave >= stretch.until:
            continue
        if visit.finish > stretch.until:
            ends = stretch.until if problem.distance is None else max(stretch.until, visit.arrive)
            visit = _broken_off(visit, min([ends, *(time for time in losses if time >= stretch.until)]))
        if visit.arrive > visit.leave or visit.finish > visit.start:
            visits.append(visit)
    if planned is None:
        return
    if not planned.goes_home:
        visit = trip(-1, detours[-1].until, planned.place(problem), planned.start)
        visits.append(replace(visit, finish=planned.finish))
    elif (visit := trip(-1, detours[-1].until, problem.shape[0] + robot, np.inf)).arrive > visit.leave:
        visits.append(visit)
