"""Some of a problem's tasks and robots as a problem of their own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lightning_magnet.core.arrays import IntArray, Names
from lightning_magnet.scheduling import fields
from lightning_magnet.scheduling.arguments import Wait
from lightning_magnet.scheduling.problem import SchedulingProblem

BLANK = -1  # in place of an index: a new task or robot, with every field at its default


def subset(
    problem: SchedulingProblem,
    of_tasks: Sequence[int] | IntArray | None = None,
    of_robots: Sequence[int] | IntArray | None = None,
    /,
    **changes: Any,
) -> SchedulingProblem:
    """The problem of these tasks and robots in this order, by default all, with the waits among those tasks.

    Args:
        problem: Whose fields are taken, whichever it has.
        of_tasks: Indices, or `BLANK` for a task that no robot can do until `changes` has a `duration`.
        of_robots: Likewise. Blank ones need their names, and any speeds and distances, in `changes`.
        changes: Arguments of the new problem, or columns of it by their fields' names, such as `release=[5, 5]`.
            A `distance`, even None, takes the place of any lanes. A task whose `release` changes keeps its `request`.
    """
    tasks = np.arange(problem.shape[0]) if of_tasks is None else np.asarray(of_tasks, np.int64)
    robots = np.arange(problem.shape[1]) if of_robots is None else np.asarray(of_robots, np.int64)
    columns = {name: changes.pop(name) for name in list(changes) if name in fields.FIELD_NAMED}
    if "release" in columns or "releases" in changes:
        columns.setdefault("request", _taken(problem.request.tolist(), tasks, None))
    for field in fields.FIELDS:
        if field.name not in columns:
            chosen = tasks if field.owner == "task" else robots
            columns[field.name] = _taken(problem.cells(field.name), chosen, field.default)
    # The changed columns that are arguments too may be None as a whole.
    unstated: dict[str, Any] = {fields.FIELD_NAMED[name].key: None for name, cells in columns.items() if cells is None}
    stated = fields.arguments_of({name: cells for name, cells in columns.items() if cells is not None})
    taken: dict[str, Any] = {
        "tasks": _names(problem.task_names, tasks),
        "robots": _names(problem.robot_names, robots),
        "return_home": problem.return_home,
        "objective": problem.objective,
        "time_unit": problem.time_unit,
        "time_origin": problem.time_origin,
        "length_unit": problem.length_unit,
    }
    if "duration" not in changes:
        taken["duration"] = np.pad(problem.duration, (0, 1), constant_values=np.inf)[np.ix_(tasks, robots)]
    if "waits" not in changes:
        taken["waits"] = _waits_among(problem, tasks)
    if "distance" not in changes:
        taken |= _ways(problem, tasks, robots)
    return SchedulingProblem(**(taken | stated | unstated | changes))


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
    places = np.concatenate([tasks, homes]) if problem.has_home.any() else tasks
    distance = problem.distance[np.ix_(places, places)]
    distance[places == BLANK] = 0.0
    distance[:, places == BLANK] = 0.0
    return {"distance": distance}
