"""The events that a live fleet refuses. Nothing here changes its state."""

import math
from collections.abc import Container, Mapping

from lightning_magnet.core import limits
from lightning_magnet.core.errors import InputError, located, require_known
from lightning_magnet.scheduling.lanes import Lanes, no_way
from lightning_magnet.scheduling.online.records import Robot, Task
from lightning_magnet.scheduling.online.site import Site, Spot
from lightning_magnet.scheduling.online.state.fleet_state import FleetState, OpenTask


def open_job(state: FleetState, name: str, finishes: Mapping[str, float | None]) -> OpenTask:
    jobs = state.jobs
    if isinstance(name, str) and name not in jobs and name in finishes:
        finish = finishes[name]
        ending = "was dropped or cancelled" if finish is None else f"finished at {finish:.12g}"
        raise InputError(f"task {name!r} has ended already: it {ending}.")
    require_known("task", name, jobs)
    return jobs[name]


def require_can_start(state: FleetState, job: OpenTask) -> None:
    name = job.task.name
    if not job.team:
        raise InputError(f"task {name!r} cannot have started: no robot has been sent to it.")
    if job.started is not None:
        raise InputError(f"task {name!r} has started already, at {job.started:.12g}.")
    for before, earlier in state.under_way.items():
        if earlier is job:
            break
        for robot in set(job.team).intersection(earlier.team):
            raise InputError(f"task {name!r} cannot have started: robot {robot!r} must first end {before!r}.")


def require_new_task(
    state: FleetState, task: Task, finishes: Container[str], left: Container[str], remember: int
) -> None:
    if not isinstance(task, Task):
        raise InputError(f"expected an lm.Task, but got a {type(task).__name__}.")
    jobs = state.jobs
    if task.name in jobs:
        raise InputError(f"task {task.name!r} is there already, and has not ended. Give each its own name.")
    limits.require_at_most(len(jobs) + 1, limits.SCHEDULING_TASKS, "open tasks")
    for name in task.after:
        if name not in jobs and name not in finishes:
            raise InputError(
                f"task {task.name!r} waits for {name!r}, which is neither open nor among the last "
                f"{remember:,} to end. Add that task first, or give this one a release instead."
            )
    for name in task.duration if isinstance(task.duration, Mapping) else ():
        if name not in left:
            with located(f"the duration of task {task.name!r}"):
                require_known("robot", name, state.positions)
    _require_on_the_map(state, f"task {task.name!r}", Spot.of(task))
    for position in list(state.positions.values())[:1]:
        _require_reachable(state.site, task, position.robot)


def require_new_robot(state: FleetState, robot: Robot) -> None:
    if not isinstance(robot, Robot):
        raise InputError(f"expected an lm.Robot, but got a {type(robot).__name__}.")
    if robot.name in state.positions:
        raise InputError(f"robot {robot.name!r} is in the fleet already. Give each its own name.")
    limits.require_at_most(len(state.positions) + 1, limits.SCHEDULING_ROBOTS, "robots")
    for other, _, _ in state.positions.values():
        if (other.speed is None) != (robot.speed is None):
            raise InputError(f"only one of robots {robot.name!r} and {other.name!r} has a speed. Give all or none.")
    if state.site.distance is not None and robot.home is not None and robot.node is None:
        raise InputError(f"the fleet has a matrix or lanes, but the home of robot {robot.name!r} has no node.")
    _require_on_the_map(state, f"robot {robot.name!r}", Spot.of(robot))
    for job in state.jobs.values():
        _require_reachable(state.site, job.task, robot)


def _require_on_the_map(state: FleetState, what: str, spot: Spot) -> None:
    """Refuse a spot that cannot be set beside the others."""
    ways = state.site.distance
    others = [at.spot for at in state.positions.values()] + [Spot.of(job.task) for job in state.jobs.values()]
    if isinstance(ways, Lanes):
        _require_on_lanes(ways, what, spot, others)
    elif spot.node is not None:
        if ways is None:
            raise InputError(f"{what} has a node, but the fleet has no distance matrix or lanes. Give it one of them.")
        if isinstance(spot.node, str) or spot.node >= len(ways):
            raise InputError(f"{what} is at node {spot.node!r}, but there are {len(ways)}, numbered from 0.")
    known = next((other.point for other in others if other.point), None)
    if spot.point and known and len(spot.point) != len(known):
        raise InputError(f"{what} has {len(spot.point)} coordinates, but others have {len(known)}. Give all alike.")


def _require_reachable(site: Site, task: Task, robot: Robot) -> None:
    """Every leg that the robot might make to the task must have a length."""
    if isinstance(site.distance, Lanes):
        if Spot.of(task).on_lanes is None:
            raise InputError(f"the fleet has lanes, but task {task.name!r} has no node or place. Give it one.")
    elif site.distance is not None and task.node is None:
        raise InputError(f"the fleet has a distance matrix, but task {task.name!r} has no node. Give it one.")
    elif site.distance is None and robot.speed is not None and task.location is None:
        raise InputError(f"robots have speeds, but task {task.name!r} has no location. Give it one.")


def _require_on_lanes(lanes: Lanes, what: str, spot: Spot, others: list[Spot]) -> None:
    """Any task may follow any other, so paths must lead both ways. The others are joined already, so one will do."""
    if (node := spot.on_lanes) is None:
        if spot.point is not None:
            raise InputError(f"the fleet has lanes, but {what} has coordinates and no node. Give it one.")
        return
    lanes.require_node(what, node)
    other = next((each.on_lanes for each in others if each.on_lanes), node)
    if lanes.distance(other, node) == math.inf:
        raise InputError(no_way(repr(other), f"{node!r} ({what})"))
    if lanes.distance(node, other) == math.inf:
        raise InputError(no_way(f"{node!r} ({what})", repr(other)))
