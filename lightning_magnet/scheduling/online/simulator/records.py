"""A problem's robots, tasks and site, as a live fleet is told of them."""

import dataclasses
import math
from collections import defaultdict
from typing import Any

import numpy as np

from lightning_magnet.scheduling.data import precedence
from lightning_magnet.scheduling.data.loads import waits_with_shipments
from lightning_magnet.scheduling.fields import FIELD_NAMED
from lightning_magnet.scheduling.online.records import Robot, Task
from lightning_magnet.scheduling.online.state.reach import Reach
from lightning_magnet.scheduling.problem import SchedulingProblem


def _cells(problem: SchedulingProblem, record: type[Task | Robot], at: int) -> dict[str, Any]:
    """The attributes of one's record that are fields of the problem."""
    return {each.name: problem.cells(each.name)[at] for each in dataclasses.fields(record) if each.name in FIELD_NAMED}


def site_of(problem: SchedulingProblem) -> dict[str, Any]:
    """Arguments of a `Fleet`. Its nodes are the problem's places."""
    first_node = None if problem.distance is None else sum(problem.shape)
    chargers = [
        {"name": name, "location": charger.location, "slots": charger.slots}
        | ({} if first_node is None else {"node": first_node + at})
        for at, (name, charger) in enumerate(zip(problem.charger_names.labels(), problem.chargers))
    ]
    return {
        "objective": problem.objective,
        "distance": problem.place_distance,
        "lanes": None,
        "chargers": chargers,
        "return_home": problem.return_home,
        "share_locations": problem.share_locations,
        "time_unit": problem.time_unit,
        "time_origin": problem.time_origin,
    }


def robot_of(problem: SchedulingProblem, robot: int) -> Robot:
    node = problem.shape[0] + robot if problem.distance is not None and problem.has_home[robot] else None
    cells = _cells(problem, Robot, robot)
    if cells["battery"] is not None:
        cells["battery"] = {key: amount for key, amount in cells["battery"]._asdict().items() if key != "robot"}
    return Robot(str(problem.robot_names[robot]), node=node, **cells)


def tasks_of(problem: SchedulingProblem) -> list[Task]:
    names, robots = problem.task_names.labels(), problem.robot_names.labels()
    after: defaultdict[int, dict[str, float]] = defaultdict(dict)
    for task, awaited, delay in sorted(problem.waits):
        after[task][names[awaited]] = delay
    is_alike = ((problem.duration == problem.duration[:, :1]) & (problem.duration < np.inf)).all(1) & bool(robots)
    sizes = _team_sizes(problem)
    tasks = []
    for task, name in enumerate(names):
        durations = problem.duration[task, : 1 if is_alike[task] else None].tolist()
        by_robot = {robot: time for robot, time in zip(robots, durations) if time < math.inf}
        node = None if problem.distance is None else task
        duration = durations[0] if is_alike[task] else by_robot
        cells = _cells(problem, Task, task)
        cells["team_size"] = sizes[task]
        tasks.append(Task(name, duration, node=node, after=after[task], **cells))
    return tasks


def _team_sizes(problem: SchedulingProblem) -> list[int | None]:
    """Where any team will do, a fleet is told to send the smallest that the robots can make up."""
    sizes = list(problem.cells("team_size"))
    unsettled = np.flatnonzero(problem.takes_any_team).tolist()
    for task in unsettled:
        sizes[task] = int(problem.robots_needed[task])
    while unsettled:
        reach = Reach(dataclasses.replace(problem, team_size=tuple(sizes)))
        lacking = (
            task for task in unsettled if reach.team(task, np.flatnonzero(reach.duration[task] < np.inf)) is None
        )
        unsettled = [task for task in lacking if sizes[task] < problem.most_robots[task]]
        for task in unsettled:
            sizes[task] += 1
    return sizes


def arrivals_of(problem: SchedulingProblem) -> list[tuple[float, int]]:
    """When the fleet hears of each task: once it and all that it waits for are released. Never, in a cycle of waits.

    It hears of a drop-off with its pickup.
    """
    tasks = problem.shape[0]
    waits = waits_with_shipments(problem)
    order = precedence.ordered(waits, np.ones(tasks, bool))
    waiting = precedence.Links.of(waits.after, waits.task, np.zeros(len(waits.task)), tasks)
    known = problem.release.copy()
    known[[shipment.dropoff for shipment in problem.shipments]] = 0.0
    precedence.push(waiting, order, np.zeros(tasks), known)
    order = order[np.argsort(known[order], kind="stable")]
    return list(zip(known[order].tolist(), order.tolist()))
