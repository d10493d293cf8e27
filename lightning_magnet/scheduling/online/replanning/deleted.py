"""What the old plan has and the problem no longer does: robots, tasks and chargers."""

from collections.abc import Mapping
from functools import partial
from itertools import compress

import numpy as np

from lightning_magnet.core.arrays import BoolArray, Names, as_number
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import Row
from lightning_magnet.files.plans.rows import read_column
from lightning_magnet.scheduling.online.replanning.courses import is_deleted
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.subset import BLANK, subset


def with_departed_robots(problem: SchedulingProblem, rows: Mapping[str, Row]) -> SchedulingProblem:
    """The problem with a column for each robot that only the plan knows, so that its finished work counts."""
    has_left = read_column(rows, "robot", problem.robot_names.has_left)
    departed = list(dict.fromkeys(row["robot"] for row in compress(rows.values(), has_left)))
    if not departed:
        return problem
    added = len(departed)
    duration = np.pad(problem.duration, ((0, 0), (0, added)), constant_values=np.inf)
    skills = {robot: set[str]() for robot in departed}
    for place, row in rows.items():
        if row["robot"] in skills:
            with located(place):
                task = problem.task_names.index(row["task"])
                taken = as_number("finish", row.get("finish")) - as_number("start", row["start"])
            duration[task, problem.shape[1] + departed.index(row["robot"])] = taken
            skills[row["robot"]].update(problem.needs_of(task))
    return subset(
        problem,
        None,
        [*range(problem.shape[1]), *[BLANK] * added],
        duration=duration,
        robots=(*problem.robot_names.labels(), *departed),
        speed=None if problem.speed is None else np.pad(problem.speed, (0, added), mode="maximum"),
        skills=problem.skills and (*problem.skills, *map(sorted, skills.values())),
    )


def bound_for_deleted_tasks(
    problem: SchedulingProblem,
    rows: Mapping[str, Row],
    current: Mapping[str, Row],
    kept: Schedule,
    now: float,
    lost: BoolArray,
) -> BoolArray:
    """(robots,) which were to go next to a task whose place is no longer known. One that got there is refused."""
    unknown = np.zeros(problem.shape[1], bool)
    if not (problem.travels or problem.batteries) or len(rows) == len(current):
        return unknown
    starts = read_column(rows, "start", partial(as_number, "start", least=-np.inf))
    robots = read_column(rows, "robot", partial(_index_if_present, problem.robot_names))
    tasks = read_column(rows, "task", partial(_index_if_present, problem.task_names))
    places = list(rows)
    next_row: dict[int, int] = {}
    for at in np.argsort(starts, kind="stable").tolist():
        if tasks[at] < 0 and robots[at] >= 0 and starts[at] < now and problem.cells("battery")[robots[at]]:
            raise InputError(
                f"{places[at]}: task {rows[places[at]]['task']!r} is no longer in the problem, so the charge of "
                f"{problem.robot_names.describe(robots[at])} is unknown. Keep that task; it is not done twice."
            )
        if tasks[at] in kept.past:
            next_row.pop(robots[at], None)
        elif robots[at] >= 0:
            next_row.setdefault(robots[at], at)
    for robot, at in next_row.items() if problem.travels else ():
        place = places[at]
        unknown[robot] = tasks[at] < 0
        if unknown[robot] and starts[at] < now and not lost[robot]:
            raise InputError(
                f"{place}: {problem.robot_names.describe(robot)} was last at task {rows[place]['task']!r}, which is no "
                "longer in the problem, so its place is unknown. Keep that task in the problem; it is not done twice."
            )
    return unknown


def _index_if_present(names: Names, reference: object) -> int:
    return -1 if names.has_left(reference) else names.index(reference)


def usable_stops(problem: SchedulingProblem, stops: Mapping[str, Row], now: float) -> dict[str, Row]:
    """Less those of robots that are no longer in the problem or have no battery, and those at deleted chargers."""
    usable = {}
    for place, row in stops.items():
        with located(place):
            if problem.robot_names.has_left(row["robot"]):
                continue
            has_begun = as_number("start", row["start"], least=-np.inf) < now
            if not is_deleted(problem.charger_names, row["charger"]):
                if has_begun or problem.cells("battery")[problem.robot_names.index(row["robot"])]:
                    usable[place] = row
            elif has_begun:
                raise InputError(
                    f"charger {row['charger']!r} is no longer in the problem, so the charge and the place of robot "
                    f"{row['robot']!r} are unknown. Keep that charger in the problem."
                )
    return usable


def bound_for_deleted_chargers(
    problem: SchedulingProblem, plan: Schedule, kept: Schedule, unusable: Mapping[str, Row], now: float
) -> BoolArray:
    """(robots,) which were to go next to one of these stops."""
    unknown = np.zeros(problem.shape[1], bool)
    for row in unusable.values():
        if not problem.robot_names.has_left(row["robot"]):
            robot, stops = problem.robot_names.index(row["robot"]), plan.charging
            tasks_first = (plan.robot == robot) & (plan.start < row["start"]) & ~np.isin(plan.task, kept.task)
            stops_first = (stops.robot == robot) & (stops.start < row["start"]) & (stops.finish > now)
            unknown[robot] |= not (tasks_first.any() or stops_first.any())
    return unknown
