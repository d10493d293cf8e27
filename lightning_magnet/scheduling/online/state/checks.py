"""The events that a live fleet refuses. Nothing here changes its state."""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.errors import InputError, located, require_known
from lightning_magnet.scheduling.lanes import Lanes, no_way
from lightning_magnet.scheduling.online.records import Robot, Task
from lightning_magnet.scheduling.online.site import Site, Spot
from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.jobs import OpenTask


def require_sent(job: OpenTask, verb: str) -> None:
    if not job.team:
        raise InputError(f"task {job.task.name!r} cannot have {verb}: no robot has been sent to it.")


def require_task(task: object) -> None:
    if not isinstance(task, Task):
        raise InputError(f"expected an lm.Task, but got a {type(task).__name__}.")


def require_sound_task(
    state: FleetState, task: Task, ended: Container[str], left: Container[str], remember: int
) -> None:
    """Of one that is new, or changed."""
    for name in task.after:
        if name not in state.jobs and name not in ended:
            raise InputError(
                f"task {task.name!r} waits for {name!r}, which is neither open nor among the last "
                f"{remember:,} to end. Add that task first, or give this one a release instead."
            )
        if name in state.jobs and state.jobs[name].charger is not None:
            raise InputError(f"task {task.name!r} waits for {name!r}, which is a stop at a charger. Take that out.")
    for name in task.duration if isinstance(task.duration, Mapping) else ():
        if name not in left and name not in state.positions:
            with located(f"the duration of task {task.name!r}"):
                require_known("robot", name, state.positions)
    if task.safety_radius and state.site.share_locations:
        raise InputError(f"share_locations lets tasks overlap, and the safety_radius of task {task.name!r} forbids it.")
    require_on_the_map(state, f"task {task.name!r}", Spot.of(task))
    if (position := next(iter(state.positions.values()), None)) is not None:
        _require_reachable(state.site, f"task {task.name!r}", Spot.of(task), position.robot)


def require_room_for(state: FleetState, tasks: Sequence[Task]) -> None:
    for task in tasks:
        if task.name in state.jobs:
            raise InputError(
                f"task {task.name!r} is there already, and has not ended. Give each its own name, or use change_task."
            )
    limits.require_at_most(len(state.jobs) + len(tasks), limits.SCHEDULING_TASKS, "open tasks")


def require_shipment(pickup: Task, dropoff: Task) -> None:
    if pickup.name == dropoff.name:
        raise InputError(f"task {pickup.name!r} is both the pickup and the drop-off. Use two tasks.")
    for task in (pickup, dropoff):
        if task.robots_needed > 1:
            raise InputError(f"a live fleet does not support a team at an end of a shipment, as task {task.name!r} is.")
    if dropoff.after.keys() - {pickup.name} or any(dropoff.after.values()):
        raise InputError(
            f"a live fleet does not support a drop-off that waits for more than its pickup, as task {dropoff.name!r} "
            "does. Let the pickup wait instead."
        )


def require_changeable(state: FleetState, job: OpenTask, task: Task) -> None:
    name = task.name
    if job.charger is not None:
        raise InputError(f"{name!r} is a stop at a charger, and cannot be changed. Cancel or finish it.")
    for awaited in task.after.keys() & set(state.with_dependents([name])):
        raise InputError(f"task {name!r} cannot wait for {awaited!r}, as that would be a cycle of waits.")
    if job.partner is not None or job.is_dropoff:
        other = Task(f"not {name}", 0) if job.partner is None else state.jobs[job.partner].task
        if job.is_dropoff and job.partner is None:
            task = Task(name, task.duration, needs=task.needs, team_size=task.team_size)
        require_shipment(*((other, task) if job.is_dropoff else (task, other)))
    if job.carrier is not None and not can_do(state, task, [job.carrier]):
        raise InputError(f"the load for task {name!r} is on robot {job.carrier!r}, which could then not do it.")
    if job.started is not None and (Spot.of(task) != job.spot or not can_do(state, task, job.team)):
        raise InputError(f"task {name!r} has started, so its place and its team cannot change. Cancel it instead.")


def can_do(state: FleetState, task: Task, team: Sequence[str]) -> bool:
    """Whether these robots are a team for it."""
    robots = [state.positions[name].robot for name in team]
    is_able = all(task.duration_on(name) < math.inf for name in team)
    has_skills = all(sum(skill in robot.skills for robot in robots) >= count for skill, count in task.needs.items())
    return len(team) == task.robots_needed and is_able and has_skills


def require_pinnable(state: FleetState, job: OpenTask, team: tuple[str, ...]) -> None:
    name = job.task.name
    for robot in team:
        require_known("robot", robot, state.positions)
    if job.charger is not None:
        raise InputError(f"{name!r} is a stop at a charger, and cannot be pinned.")
    if not team:
        return
    who = " and ".join(map(repr, team))
    if job.started is not None and set(team) != set(job.team):
        raise InputError(f"task {name!r} has started, so it cannot be pinned to {who}.")
    is_loaded = job.is_dropoff and (job.partner is None or state.jobs[job.partner].started is not None)
    if is_loaded and team != (job.carrier,):
        raise InputError(f"the load for task {name!r} is on robot {job.carrier!r}, so it cannot be pinned to {who}.")
    ends = [job] if job.partner is None else [job, state.jobs[job.partner]]
    payload = state.positions[team[0]].robot.payload
    if not all(can_do(state, end.task, team) for end in ends) or job.load > (math.inf if payload is None else payload):
        raise InputError(
            f"task {name!r} cannot be done by {who}. It takes {job.task.robots_needed} with its skills and payload."
        )


def require_new_robot(state: FleetState, robot: Robot) -> None:
    if robot.name in state.positions:
        raise InputError(f"robot {robot.name!r} is in the fleet already. Give each its own name.")
    limits.require_at_most(len(state.positions) + 1, limits.SCHEDULING_ROBOTS, "robots")
    for other, *_ in state.positions.values():
        if (other.speed is None) != (robot.speed is None):
            raise InputError(f"only one of robots {robot.name!r} and {other.name!r} has a speed. Give all or none.")
    if state.site.ways is not None and robot.home is not None and robot.node is None:
        raise InputError(f"the fleet has a matrix or lanes, but the home of robot {robot.name!r} has no node.")
    if state.site.docks and robot.battery is not None and "charge_rate" not in robot.battery:
        raise InputError(
            f"there are chargers, but robot {robot.name!r} has no charge_rate. Give one, or 0 if it cannot charge."
        )
    require_on_the_map(state, f"robot {robot.name!r}", Spot.of(robot))
    for dock in state.site.docks:
        _require_reachable(state.site, f"charger {dock.name!r}", dock.spot, robot)
    for name, job in state.jobs.items():
        _require_reachable(state.site, f"task {name!r}", job.spot, robot)


def require_position(state: FleetState, robot: Robot, spot: Spot) -> None:
    """That a robot reports."""
    what = f"robot {robot.name!r}"
    if state.site.ways is not None and spot.node is None:
        raise InputError(f"the fleet has a matrix or lanes, so the position of {what} must be given as a node.")
    require_on_the_map(state, what, spot)


def _spots(state: FleetState) -> Iterator[Spot]:
    docks = (dock.spot for dock in state.site.docks)
    return chain(docks, (at.spot for at in state.positions.values()), (job.spot for job in state.jobs.values()))


def require_on_the_map(state: FleetState, what: str, spot: Spot, others: Sequence[Spot] = ()) -> None:
    """Refuse a spot that cannot be set beside the others. Those fit together already, so one of them will do."""
    ways = state.site.ways
    if isinstance(ways, Lanes):
        other = next((each.on_lanes for each in chain(others, _spots(state)) if each.on_lanes), None)
        _require_on_lanes(ways, what, spot, other)
    elif spot.node is not None:
        if ways is None:
            raise InputError(f"{what} has a node, but the fleet has no distance matrix or lanes. Give it one of them.")
        if isinstance(spot.node, str) or spot.node >= len(ways):
            raise InputError(f"{what} is at node {spot.node!r}, but there are {len(ways)}, numbered from 0.")
    if spot.point:
        known = next((other.point for other in chain(others, _spots(state)) if other.point), spot.point)
        if len(spot.point) != len(known):
            raise InputError(f"{what} has {len(spot.point)} coordinates, but others have {len(known)}. Give all alike.")


def _require_reachable(site: Site, what: str, spot: Spot, robot: Robot) -> None:
    """Every leg that the robot might make to there must have a length."""
    if isinstance(site.ways, Lanes):
        if spot.on_lanes is None:
            raise InputError(f"the fleet has lanes, but {what} has no node or place. Give it one.")
    elif isinstance(site.ways, np.ndarray) and spot.node is None:
        raise InputError(f"the fleet has a distance matrix, but {what} has no node. Give it one.")
    elif site.ways is None and robot.speed is not None and spot.point is None:
        raise InputError(f"robots have speeds, but {what} has no location. Give it one.")


def _require_on_lanes(lanes: Lanes, what: str, spot: Spot, other: str | None) -> None:
    """Any task may follow any other, so with every lane open, paths must lead both ways."""
    if (node := spot.on_lanes) is None:
        if spot.point is not None:
            raise InputError(f"the fleet has lanes, but {what} has coordinates and no node. Give it one.")
        return
    lanes.require_node(what, node)
    if other not in lanes or lanes.regions[node] == lanes.regions[str(other)]:
        return
    if lanes.distance(str(other), node) == math.inf:
        raise InputError(no_way(repr(other), f"{node!r} ({what})"))
    raise InputError(no_way(f"{node!r} ({what})", repr(other)))
