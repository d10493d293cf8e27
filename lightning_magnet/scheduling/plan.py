"""A schedule, the legs that its robots travel, and its rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import NamedTuple, cast

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray, as_number
from lightning_magnet.core.problem import Row
from lightning_magnet.files.plans.rows import read_column, require_layout
from lightning_magnet.files.tables.layout import Layout
from lightning_magnet.scheduling.history import DayRecord
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.turn import Turn

PLAN_LAYOUT = Layout(required=("task", "robot", "start"), optional=("finish",), text=("task", "robot"))
CHARGING_LAYOUT = Layout(required=("robot", "charger", "start", "finish"), text=("robot", "charger"))


class Charging(NamedTuple):
    """A schedule's stops at chargers."""

    robot: IntArray  # (stops,)
    charger: IntArray  # (stops,)
    start: FloatArray  # (stops,)
    finish: FloatArray  # (stops,)

    def select(self, stops: IntArray | BoolArray) -> "Charging":
        return Charging(self.robot[stops], self.charger[stops], self.start[stops], self.finish[stops])

    def by_start(self) -> "Charging":
        return self.select(np.lexsort((self.finish, self.start)))

    def entries(self) -> Iterator[tuple[int, int, float, float]]:
        """Each stop's robot, charger, start and finish."""
        return zip(self.robot.tolist(), self.charger.tolist(), self.start.tolist(), self.finish.tolist())


NO_CHARGING = Charging(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros(0))


@dataclass(frozen=True, eq=False)
class Schedule:
    """An entry for each task and each robot of its team. Entries with the same times run in the order listed."""

    task: IntArray  # (entries,)
    robot: IntArray  # (entries,)
    start: FloatArray  # (entries,)
    finish: FloatArray  # (entries,)
    past: frozenset[int] = frozenset()  # the tasks that a re-plan kept, which no constraint can undo
    history: DayRecord | None = None  # of a simulated day
    turn: Turn | None = None  # of a re-plan
    charging: Charging = NO_CHARGING

    @property
    def simulated(self) -> bool:
        """If so, tasks were unknown beforehand, and robots left for them only just in time."""
        return self.history is not None

    def select(self, entries: IntArray | BoolArray) -> "Schedule":
        """Some of the entries, with all of the charging."""
        columns = self.task[entries], self.robot[entries], self.start[entries], self.finish[entries]
        return Schedule(*columns, self.past, self.history, self.turn, self.charging)

    def by_start(self) -> "Schedule":
        return self.select(np.lexsort((self.finish, self.start)))

    def entries(self) -> Iterator[tuple[int, int, float, float]]:
        """Each entry's task, robot, start and finish."""
        return zip(self.task.tolist(), self.robot.tolist(), self.start.tolist(), self.finish.tolist())


class Legs(NamedTuple):
    """The trips of a schedule, robot by robot in order. Places are the tasks, the homes and the chargers."""

    robot: IntArray  # (legs,)
    origin: IntArray  # (legs,)
    target: IntArray  # (legs,)
    leave: FloatArray  # (legs,) as soon as the robot is free, unless the schedule was simulated
    time: FloatArray  # (legs,)
    due: FloatArray  # (legs,) when the task or the charging at the target starts; infinite on the way home
    stay: FloatArray  # (legs,) how long that takes

    @property
    def arrive(self) -> FloatArray:
        return self.leave + self.time


def legs(problem: SchedulingProblem, plan: Schedule) -> Legs:
    """A leg to each entry and each stop, and one after each robot's last, which takes time only if it returns home."""
    if len(plan.charging.robot):
        plan = _with_stops_as_entries(problem, plan)
    plan = plan.select(np.lexsort((plan.finish, plan.start, plan.robot)))
    home = problem.shape[0] + plan.robot
    before = np.arange(len(home)) - 1
    first = (plan.robot != plan.robot[before]) | (before < 0)
    last = np.sort(before[first] % max(1, len(home)))
    origin = np.where(first, home, plan.task[before])
    leave = np.where(first, problem.available[plan.robot], plan.finish[before])
    end = home[last] if problem.return_home else plan.task[last]
    order = np.argsort(np.append(np.arange(len(home)), last), kind="stable")
    robot = np.append(plan.robot, plan.robot[last])[order]
    origin = np.append(origin, plan.task[last])[order]
    target = np.append(plan.task, end)[order]
    leave = np.append(leave, plan.finish[last])[order]
    time = problem.travel_time(robot, origin, target)
    due = np.append(plan.start, np.full(len(last), np.inf))[order]
    if plan.simulated:
        leave = np.where(due < np.inf, np.maximum(leave, due - time), leave)
    stay = np.append(plan.finish - plan.start, np.zeros(len(last)))[order]
    return Legs(robot=robot, origin=origin, target=target, leave=leave, time=time, due=due, stay=stay)


def route_legs(problem: SchedulingProblem, plan: Schedule) -> tuple[IntArray, IntArray]:
    """The origin and the target of each leg, if the robots made no stops at chargers. No travel is needed for it."""
    order = np.lexsort((plan.finish, plan.start, plan.robot))
    task, robot = plan.task[order], plan.robot[order]
    home = problem.shape[0] + robot
    origin = np.where(np.diff(robot, prepend=-1) != 0, home, np.roll(task, 1))
    returns = (np.diff(robot, append=-1) != 0) & problem.return_home
    return np.append(origin, task[returns]), np.append(task, home[returns])


def agreement(problem: SchedulingProblem, plan: Schedule, shown: Schedule) -> dict[str, float]:
    """The share of tasks with the same robots in both, and of the shown legs that any robot makes from any home."""
    tasks = problem.shape[0]
    pairs = [set(zip(each.task.tolist(), each.robot.tolist())) for each in (plan, shown)]
    differing = {task for task, _ in pairs[0] ^ pairs[1]}
    made, wanted = (set(map(tuple, np.minimum(route_legs(problem, each), tasks).T.tolist())) for each in (plan, shown))
    return {
        "agreement": 1 - len(differing) / max(1, tasks),
        "leg_agreement": 1 - len(wanted - made) / max(1, len(wanted)),
    }


def _with_stops_as_entries(problem: SchedulingProblem, plan: Schedule) -> Schedule:
    """In place of a task, each has its charger's place."""
    stops = plan.charging
    return replace(
        plan,
        task=np.append(sum(problem.shape) + stops.charger, plan.task),
        robot=np.append(stops.robot, plan.robot),
        start=np.append(stops.start, plan.start),
        finish=np.append(stops.finish, plan.finish),
    )


def per_task(problem: SchedulingProblem, plan: Schedule, times: FloatArray, extreme: np.ufunc) -> FloatArray:
    """The earliest or the latest of each task's entries. A task with none gets the opposite infinity."""
    found = np.full(problem.shape[0], -np.inf if extreme is np.maximum else np.inf)
    extreme.at(found, plan.task, times)
    return found


def team_durations(problem: SchedulingProblem, plan: Schedule) -> FloatArray:
    """For each entry, the duration of the slowest robot of its team that can do the task."""
    own = np.nan_to_num(problem.duration[plan.task, plan.robot], posinf=0)
    slowest = per_task(problem, plan, own, np.maximum)
    return np.where(problem.is_for_a_team[plan.task], slowest[plan.task], own)


def to_rows(problem: SchedulingProblem, plan: Schedule) -> list[Row]:
    """The tasks' rows, and then those of the stops, which have a charger in place of a task."""
    plan = plan.by_start()
    stops = plan.charging.by_start()
    tasks = problem.tasks or range(problem.shape[0])
    robots = problem.robots or range(problem.shape[1])
    of_tasks = [
        {"task": tasks[task], "robot": robots[robot], "start": start, "finish": finish}
        for task, robot, start, finish in zip(
            plan.task.tolist(), plan.robot.tolist(), _plain(plan.start), _plain(plan.finish)
        )
    ]
    of_stops = [
        {"robot": robots[robot], "charger": problem.charger_names[charger], "start": start, "finish": finish}
        for robot, charger, start, finish in zip(
            stops.robot.tolist(), stops.charger.tolist(), _plain(stops.start), _plain(stops.finish)
        )
    ]
    return [*of_tasks, *of_stops]


def _plain(times: FloatArray) -> list[float]:
    cells = times.astype(object)
    whole = np.flatnonzero(times == np.floor(times))
    cells[whole] = list(map(int, cells[whole]))
    return cast(list[float], cells.tolist())


def from_rows(problem: SchedulingProblem, rows: Mapping[str, Row]) -> Schedule:
    """`rows` is keyed by where each row stands. A finish that is left out follows from the duration."""
    stops = {place: row for place, row in rows.items() if "charger" in row}
    rows = {place: row for place, row in rows.items() if place not in stops} if stops else rows
    require_layout(rows, PLAN_LAYOUT)
    plan = Schedule(
        task=np.array(read_column(rows, "task", problem.task_names.index), np.int64),
        robot=np.array(read_column(rows, "robot", problem.robot_names.index), np.int64),
        start=np.array(read_column(rows, "start", partial(as_number, "start", least=-limits.MAGNITUDE))),
        finish=np.empty(len(rows)),
    )
    finish = plan.start + team_durations(problem, plan)
    stated = stated_finishes(rows)
    finishing = rows if stated.all() else dict(compress(rows.items(), stated))
    finish[stated] = read_column(finishing, "finish", partial(as_number, "finish", least=-limits.MAGNITUDE))
    return replace(plan, finish=finish, charging=_charging_from_rows(problem, stops))


def _charging_from_rows(problem: SchedulingProblem, rows: Mapping[str, Row]) -> Charging:
    require_layout(rows, CHARGING_LAYOUT)
    return Charging(
        robot=np.array(read_column(rows, "robot", problem.robot_names.index), np.int64),
        charger=np.array(read_column(rows, "charger", problem.charger_names.index), np.int64),
        start=np.array(read_column(rows, "start", partial(as_number, "start", least=-limits.MAGNITUDE))),
        finish=np.array(read_column(rows, "finish", partial(as_number, "finish", least=-limits.MAGNITUDE))),
    )


def stated_finishes(rows: Mapping[str, Row]) -> BoolArray:
    return np.array(["finish" in row for row in rows.values()], bool)
