"""Each robot's trips and tasks in order: as a plan has them, as a re-plan turned them, or as a simulated day went."""

from dataclasses import dataclass, replace

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.history import Ending, Trip
from lightning_magnet.scheduling.plan import Schedule, legs
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.turn import Turn


@dataclass(frozen=True)
class Visit:
    """One robot's trip and the task at its end. A task of None stands for the robot's home.

    It travels from `leave`, waits from `arrive`, and works from `start` until `finish`.
    """

    robot: int
    task: int | None
    leave: float
    arrive: float
    start: float
    finish: float
    broken_off: bool = False  # at `finish`, with the task not done
    covered: float = 1.0  # the share of the leg


def visits_by_robot(problem: SchedulingProblem, plan: Schedule) -> list[list[Visit]]:
    if plan.history is not None:
        return [list(map(_as_it_went, trips)) for trips in plan.history.trips]
    routes = _as_planned(problem, plan)
    if plan.turn is None:
        return routes
    onward = plan.turn.times_to_places(problem)
    return [_turned(problem, plan, plan.turn, robot, route, onward[robot]) for robot, route in enumerate(routes)]


def _as_it_went(trip: Trip) -> Visit:
    start = trip.end if trip.start is None else trip.start
    visit = Visit(trip.robot, trip.task, trip.leave, trip.arrive, start, trip.end)
    return visit if trip.ending is Ending.DONE else _broken_off(visit, trip.end)


def _broken_off(visit: Visit, time: float) -> Visit:
    covered = (time - visit.leave) / (visit.arrive - visit.leave) if time < visit.arrive else 1.0
    arrive, start = min(visit.arrive, time), min(visit.start, time)
    return replace(visit, arrive=arrive, start=start, finish=time, broken_off=True, covered=covered)


def _as_planned(problem: SchedulingProblem, plan: Schedule) -> list[list[Visit]]:
    finish = dict(zip(plan.task.tolist(), plan.finish.tolist()))
    trips = legs(problem, plan)
    routes: list[list[Visit]] = [[] for _ in range(problem.shape[1])]
    columns = (trips.robot, trips.target, trips.leave, trips.arrive, trips.due)
    for robot, target, leave, arrive, due in zip(*(column.tolist() for column in columns)):
        if due < np.inf:
            # Work that a re-plan kept may have begun sooner than the changed problem allows.
            routes[robot].append(Visit(robot, target, min(leave, due), min(arrive, due), due, finish[target]))
        elif arrive > leave:
            routes[robot].append(Visit(robot, None, leave, arrive, arrive, arrive))
    return routes


def _turned(
    problem: SchedulingProblem, plan: Schedule, turn: Turn, robot: int, route: list[Visit], onward: FloatArray
) -> list[Visit]:
    """The kept visits, what the robot did next by the old plan, and then the new ones from where that left it."""
    past = [visit for visit in route if visit.task in plan.past]
    ahead = route[len(past) :]
    is_lost = turn.lost[robot] < np.inf
    home = problem.shape[0] + robot
    under_way = _under_way(problem, turn, robot)
    if under_way is not None:
        if ahead and not is_lost and ahead[0].task == under_way.task and under_way.start >= turn.now:
            return route
        if under_way.task is not None or under_way.arrive > turn.now:
            ends_its_leg = problem.distance is not None and not is_lost
            under_way = _broken_off(under_way, max(turn.now, under_way.arrive) if ends_its_leg else turn.now)
        if under_way.arrive > under_way.leave or under_way.finish > under_way.start:
            past.append(under_way)
    if is_lost:
        return past
    first = ahead[0] if ahead else Visit(robot, None, 0.0, 0.0, 0.0, 0.0)
    free = float(turn.robots.free[robot])
    leave = max(free, past[-1].finish) if past else free
    arrive = max(leave, free + float(onward[home if first.task is None else first.task]))
    if first.task is not None:
        return [*past, replace(first, leave=min(leave, first.start), arrive=min(arrive, first.start)), *ahead[1:]]
    if problem.return_home and arrive > leave:
        return [*past, Visit(robot, None, leave, arrive, arrive, arrive)]
    return past


def _under_way(problem: SchedulingProblem, turn: Turn, robot: int) -> Visit | None:
    """The visit that the robot had set out on by the time of the re-plan, after those that are kept."""
    origin, target = int(turn.robots.origin[robot]), int(turn.robots.target[robot])
    leave = float(turn.robots.set_out[robot])
    target, start = turn.interrupted.get(robot, (target, np.inf))
    if target == origin:
        return None
    arrive = min(start, leave + float(problem.travel_time(robot, origin, target)))
    if target >= problem.shape[0]:
        return Visit(robot, None, leave, arrive, arrive, arrive)
    return Visit(robot, target, min(leave, start), arrive, start, np.inf)
