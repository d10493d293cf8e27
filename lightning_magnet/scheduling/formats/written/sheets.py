"""A scheduling problem as the sheets of a clean workbook."""

import datetime
from collections.abc import Mapping, Sequence

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.headings import is_remark, parse_heading
from lightning_magnet.files.plans.presentation import ReportTable, shown
from lightning_magnet.files.sheets.names import SETTINGS_SHEET
from lightning_magnet.files.tables.feature_columns import feature_columns
from lightning_magnet.scheduling.clock import SECONDS, Clock
from lightning_magnet.scheduling.fields import FIELD_NAMED, FIELDS, Owner, fields_of
from lightning_magnet.scheduling.formats import layouts
from lightning_magnet.scheduling.formats.places.geometry import UNNAMED_UNIT
from lightning_magnet.scheduling.formats.times.time_entries import OPENED_BY
from lightning_magnet.scheduling.formats.written.site_sheets import Columns, SiteSheets, headed, sheet_of
from lightning_magnet.scheduling.problem import SchedulingProblem

_CANNOT = "-"
# The fields that take more than a plain column.
_WRITTEN_APART = (
    *("location", "safety_radius", "place", "needs", "team_size", "delivery"),
    *("speed", "home", "skills", "payload", "battery"),
    *("task_features", "robot_features"),
)


def to_tables(problem: SchedulingProblem) -> list[ReportTable]:
    _require_a_tabular_form(problem)
    site = SiteSheets(problem)
    tables = [
        _tasks(problem, site),
        _robots(problem, site),
        _precedence(problem),
        _shipments(problem),
        *site.tables(),
        _settings(problem, site),
    ]
    return [table for table in tables if table.rows]


def _require_a_tabular_form(problem: SchedulingProblem) -> None:
    if not all(problem.shape):
        raise InputError("it has no tasks or no robots.")
    for task in np.flatnonzero(np.isinf(problem.duration).all(axis=1)):
        raise InputError(f"{problem.task_names.describe(task)} has no duration on any robot.")
    for field in FIELDS:
        if not field.heading and field.name not in _WRITTEN_APART and problem.states(field.name):
            raise InputError(f"it has {field.key}, for which a workbook has no column.")
    for key in layouts.NOT_IN_TABLES:
        if getattr(problem, key) is not None:
            raise InputError(f"it has {key}, for which a workbook has no sheet.")
    if problem.time_origin is not None:
        if problem.clock is None:
            raise InputError("it has a time_origin but no time_unit.")
        if "+" in problem.time_origin or "Z" in problem.time_origin or "-" in problem.time_origin.partition(":")[2]:
            raise InputError(f"the time_origin {problem.time_origin!r} has a time zone.")
    needed = [skill for needs in problem.needs or () for skill in needs]
    for skill in (*needed, *(skill for held in problem.skills or () for skill in held)):
        if ";" in skill:
            raise InputError(f"the skill {skill!r} has a ';' in it, which parts skills.")


def _tasks(problem: SchedulingProblem, site: SiteSheets) -> ReportTable:
    needs = [problem.needs_of(task) for task in range(problem.shape[0])]
    details: Columns = {
        "Skills": ["; ".join(_counted(each)) or None for each in needs],
        "Robots needed": problem.team_size or (),
        "Load": [load or None for load in problem.cells("delivery")],
        **_plain_columns(problem, "task"),
        **site.task_columns(),
        **feature_columns(problem.task_features, problem.task_feature_names),
    }
    names = problem.task_names.labels()
    robots = problem.robot_names.labels()
    duration, unit = problem.duration, problem.time_unit
    if (duration == duration[:, :1]).all():
        return sheet_of("Tasks", {"Task": names, headed("Duration", unit): duration[:, 0].tolist(), **details})
    if all(_can_head_a_column(robot, unit) for robot in robots):
        by_robot = {
            headed(robot, unit): [_CANNOT if time == np.inf else time for time in times]
            for robot, times in zip(robots, duration.T.tolist())
        }
        return sheet_of("Tasks", {"Task": names, **by_robot, **details})
    task_of, robot_of = (each.tolist() for each in np.nonzero(duration < np.inf))
    pairs: Columns = {
        "Task": [names[task] for task in task_of],
        "Robot": [robots[robot] for robot in robot_of],
        headed("Duration", unit): duration[task_of, robot_of].tolist(),
    }
    return sheet_of(
        "Tasks", pairs | {name: [cells[task] for task in task_of] for name, cells in details.items() if cells}
    )


def _plain_columns(problem: SchedulingProblem, owner: Owner) -> Columns:
    """Those of the fields that have headings, with no cell for a default."""
    columns: Columns = {}
    for field in fields_of(owner):
        if field.unit == "number":
            columns[field.heading] = [None if cell == field.default else cell for cell in problem.cells(field.name)]
        elif field.unit == "moment":
            times = problem.numbers(field.name)
            opened = problem.numbers(OPENED_BY[field.name]) if field.name in OPENED_BY else -1.0
            columns |= _times(problem, field.heading, np.where(times == field.default, np.inf, times), opened)
    return columns


def _can_head_a_column(robot: str, unit: str | None) -> bool:
    """A robot that is called "Value" or "Arm (left)" would pass for another column, or for one with a unit."""
    heading = parse_heading(headed(robot, unit))
    is_taken = is_remark(heading) or heading.key in layouts.TASKS.unused
    is_taken |= any(layout.place_columns([heading]) for layout in layouts.LAYOUTS)
    return heading.name == robot and not is_taken and not robot.isdecimal()


def _counted(needs: Mapping[str, int]) -> list[str]:
    return [skill if count == 1 else f"{skill} x{count}" for skill, count in needs.items()]


def _robots(problem: SchedulingProblem, site: SiteSheets) -> ReportTable:
    has_shifts = problem.available.any() or problem.shift_ends
    columns: Columns = {
        "Robot": problem.robot_names.labels(),
        **site.robot_columns(),
        "Skills": ["; ".join(held) or None for held in problem.skills or ()],
        **_plain_columns(problem, "robot"),
        **(_times(problem, FIELD_NAMED["available"].heading, problem.available) if has_shifts else {}),
        "Payload": problem.cells("payload"),
        **_batteries(problem, site.unit),
        **feature_columns(problem.robot_features, problem.robot_feature_names),
    }
    return sheet_of("Robots", columns)


def _batteries(problem: SchedulingProblem, length_unit: str | None) -> Columns:
    """A problem does not know the unit of its charges, but a rate beside other units must state one."""

    def per(unit: str | None) -> str | None:
        return unit and f"{UNNAMED_UNIT}/{unit}"

    headings = {"capacity": "Battery", "charge": "Charge", "reserve": "Reserve"}
    if any(battery.per_distance for battery in problem.batteries):
        headings["per_distance"] = headed("Use per distance", per(length_unit))
    headings["per_time"] = headed("Use per time", per(problem.time_unit))
    headings["charge_rate"] = headed("Charge rate", per(problem.time_unit))
    batteries = problem.cells("battery")
    return {heading: [battery and getattr(battery, key) for battery in batteries] for key, heading in headings.items()}


def _shipments(problem: SchedulingProblem) -> ReportTable:
    names = problem.task_names.labels()
    rows = [(names[pickup], names[dropoff], load) for pickup, dropoff, load in problem.shipments]
    return ReportTable("Shipments", ("Pickup task", "Drop-off task", "Load"), rows)


def _precedence(problem: SchedulingProblem) -> ReportTable:
    names = problem.task_names.labels()
    columns: Columns = {
        "Predecessor": [names[wait.after] for wait in problem.waits],
        "Successor": [names[wait.task] for wait in problem.waits],
        headed("Lag", problem.time_unit): [wait.delay or None for wait in problem.waits],
    }
    return sheet_of("Precedence", columns)


def _settings(problem: SchedulingProblem, site: SiteSheets) -> ReportTable:
    rows: list[Sequence[object]] = []
    if problem.clock is not None:
        rows.append(("Shift start", problem.clock.origin.replace("T", " ")))
    if problem.travels or problem.return_home:
        rows.append(("Return home", "yes" if problem.return_home else "no"))
    if problem.share_locations:
        rows.append(("Share locations", "yes"))
    rows += site.settings()
    rows += [(f"{term.capitalize()} weight", weight) for term, weight in problem.objective.stated().items()]
    return ReportTable(SETTINGS_SHEET, ("Setting", "Value"), rows)


def _times(problem: SchedulingProblem, name: str, times: FloatArray, opened: FloatArray | float = -1.0) -> Columns:
    """A column of moments, which is empty where they are infinite. They may close what has `opened`."""
    if problem.clock is None:
        return {headed(name, problem.time_unit): [None if time == np.inf else time for time in times.tolist()]}
    cells = zip(times.tolist(), (times <= opened).tolist())
    return {name: [None if time == np.inf else _on_the_clock(problem.clock, time, early) for time, early in cells]}


def _on_the_clock(clock: Clock, time: float, closes_early: bool) -> datetime.datetime | datetime.time | str:
    """It is counted from time 0 instead if it falls between two seconds, or would pass for the next day's."""
    start, moment = clock.moment_of(0), clock.moment_of(time)
    is_exact = (moment - start).total_seconds() / SECONDS[clock.unit] == time and not clock.start % 1
    if not is_exact or closes_early:
        return f"{np.format_float_positional(time, min_digits=4)} {clock.unit}"
    if clock.date is not None:
        return moment
    days = (moment.date() - start.date()).days
    return f"{shown(moment.time())} +{days}d" if days else moment.time()
