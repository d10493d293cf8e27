"""Some of a problem's tasks and robots as a problem of their own."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from lightning_magnet.core.arrays import IntArray, Names
from lightning_magnet.scheduling import fields
from lightning_magnet.scheduling.arguments import Wait
from lightning_magnet.scheduling.equipment import Shipment
from lightning_magnet.scheduling.problem import SchedulingProblem

BLANK = -1  # in place of an index: a new task or robot, with every field at its default
Parts: TypeAlias = dict[str, Any]  # arguments of a problem, and columns of it by their fields' names


def subset(
    problem: SchedulingProblem,
    of_tasks: Sequence[int] | IntArray | None = None,
    of_robots: Sequence[int] | IntArray | None = None,
    /,
    **changes: Any,
) -> SchedulingProblem:
    """The problem of these tasks and robots in this order, by default all, with the waits and shipments among them.

    Args:
        problem: Whose fields are taken, whichever it has.
        of_tasks: Indices, or `BLANK` for a task that no robot can do until `changes` has a `duration`.
        of_robots: Likewise. Blank ones need their names, and any speeds and distances, in `changes`.
        changes: Arguments of the new problem, or columns of it by their fields' names, such as `release=[5, 5]`.
            A `distance`, even None, takes the place of any lanes. A task whose `release` changes keeps its `request`.
    """
    tasks = np.arange(problem.shape[0]) if of_tasks is None else np.asarray(of_tasks, np.int64)
    robots = np.arange(problem.shape[1]) if of_robots is None else np.asarray(of_robots, np.int64)
    if "release" in changes or "releases" in changes:
        changes.setdefault("request", _taken(problem.request.tolist(), tasks, None))
    return problem_of(parts_of(problem, tasks, robots, **changes))


def parts_of(problem: SchedulingProblem, of_tasks: IntArray, of_robots: IntArray, /, **changes: Any) -> Parts:
    """A subset that is not yet checked and frozen."""
    taken: Parts = {
        "tasks": _names(problem.task_names, of_tasks),
        "robots": _names(problem.robot_names, of_robots),
        "chargers": problem.chargers,
        "share_locations": problem.share_locations,
        "return_home": problem.return_home,
        "objective": problem.objective,
        "time_unit": problem.time_unit,
        "time_origin": problem.time_origin,
        "length_unit": problem.length_unit,
        "task_feature_names": problem.task_feature_names,
        "robot_feature_names": problem.robot_feature_names,
    }
    for field in fields.FIELDS:
        chosen = of_tasks if field.owner == "task" else of_robots
        taken[field.name] = _taken(problem.cells(field.name), chosen, field.default)
    if "duration" not in changes:
        taken["duration"] = np.pad(problem.duration, (0, 1), constant_values=np.inf)[np.ix_(of_tasks, of_robots)]
    if "waits" not in changes:
        taken["waits"] = _waits_among(problem, of_tasks)
    if "shipments" not in changes:
        taken["shipments"] = _shipments_among(problem, of_tasks)
    taken |= _given_costs(problem, of_tasks, of_robots)
    if "distance" not in changes:
        taken |= _ways(problem, of_tasks, of_robots)
    return taken | changes


def problem_of(parts: Parts) -> SchedulingProblem:
    """A column that is None is not stated."""
    columns = {name: cells for name, cells in parts.items() if name in fields.FIELD_NAMED and cells is not None}
    others = {key: given for key, given in parts.items() if key not in fields.FIELD_NAMED}
    return SchedulingProblem(**(fields.arguments_of(columns) | others))


def _taken(cells: Sequence[Any], chosen: IntArray, blank: object) -> list[Any]:
    with_blank = [*cells, blank]
    return [with_blank[at] for at in chosen.tolist()]


def _names(names: Names, chosen: IntArray) -> list[str] | None:
    """Where there are none and the numbers change, the old numbers become the names."""
    if names.given is None and np.array_equal(chosen, np.arange(len(chosen))):
        return None
    return _taken(names.labels(), chosen, "")


def _waits_among(problem: SchedulingProblem, tasks: IntArray) -> list[Wait]:
    number = np.full(problem.shape[0] + 1, -1)
    number[tasks] = np.arange(len(tasks))
    task, after, delay = problem.wait_columns
    kept = (number[task] >= 0) & (number[after] >= 0)
    return list(map(Wait, number[task[kept]].tolist(), number[after[kept]].tolist(), delay[kept].tolist()))


def _shipments_among(problem: SchedulingProblem, tasks: IntArray) -> list[Shipment]:
    number = {task: at for at, task in enumerate(tasks.tolist())} if problem.shipments else {}
    whole = [each for each in problem.shipments if each.pickup in number and each.dropoff in number]
    return [Shipment(number[pickup], number[dropoff], load) for pickup, dropoff, load in whole]


def _given_costs(problem: SchedulingProblem, tasks: IntArray, robots: IntArray) -> Parts:
    """A blank task or robot costs nothing."""
    found = {}
    if problem.pair_costs is not None:
        found["pair_costs"] = np.pad(problem.pair_costs, (0, 1))[np.ix_(tasks, robots)]
    if problem.place_leg_costs is not None:
        homes = np.where(robots == BLANK, BLANK, problem.shape[0] + robots)
        places = np.concatenate([tasks, homes, np.arange(sum(problem.shape), len(problem.points))])
        found["leg_costs"] = np.pad(problem.place_leg_costs, (0, 1))[np.ix_(places, places)]
    return found


def _ways(problem: SchedulingProblem, tasks: IntArray, robots: IntArray) -> dict[str, Any]:
    """The lanes, or else the matrix, in which the legs of a blank task or robot take no time."""
    if problem.lanes is not None:
        return {
            "lanes": problem.lanes,
            "task_nodes": _taken(problem.task_nodes or (), tasks, None),
            "home_nodes": _taken(problem.home_nodes or (), robots, None),
        }
    if problem.distance is None:
        return {}
    homes = np.where(robots == BLANK, BLANK, problem.shape[0] + robots)
    chargers = np.arange(len(problem.distance) - len(problem.chargers), len(problem.distance))
    places = np.concatenate([tasks, homes if problem.has_home.any() else homes[:0], chargers])
    distance = problem.distance[np.ix_(places, places)]
    distance[places == BLANK] = 0.0
    distance[:, places == BLANK] = 0.0
    return {"distance": distance}
