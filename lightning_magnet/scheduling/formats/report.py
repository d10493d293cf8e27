"""A schedule for its crew: each robot's day with its travel and slack, and what is dropped or late, and why."""

import numpy as np

from lightning_magnet.files.presentation import Report, ReportTable, rounded
from lightning_magnet.scheduling.formats.day import Day, Visit
from lightning_magnet.scheduling.formats.reasons import why_dropped, why_late
from lightning_magnet.scheduling.plan import Schedule, totals
from lightning_magnet.scheduling.problem import SchedulingProblem

SHEET_NAMES = ("Days", "Robots", "Dropped or late")
HOME = "(home)"


def report(problem: SchedulingProblem, plan: Schedule) -> Report:
    day = Day(problem, plan)
    terms = totals(problem, plan)
    dropped = np.isnan(day.start)
    summary: list[tuple[str, object]] = []
    if problem.time_unit is not None:
        summary.append(("Unit of time", problem.time_unit))
    if day.clock is not None:
        summary.append(("Work starts", day.cell(0)))
    summary += [
        ("All done at", day.cell(terms.makespan)),
        ("Tasks planned", f"{np.count_nonzero(~dropped):,} of {problem.shape[0]:,}"),
        ("Tasks late", sum(map(day.is_late, range(problem.shape[0])))),
    ]
    if problem.values:
        summary.append(("Value dropped", rounded(problem.value[dropped].sum())))
    if problem.travels:
        summary.append((day.headed("Travel"), day.length(terms.travel)))
    if problem.soft_deadlines:
        summary.append((day.headed("Lateness"), day.length(terms.lateness)))
    return Report(summary, [_days(day), _robots(day), _dropped_or_late(day)])


def visit_details(day: Day, visit: Visit) -> dict[str, object]:
    """Slack is the time left from the finish to the task's deadline, or else to the end of the robot's shift."""
    problem = day.problem
    due = np.inf if visit.task is None else day.due(visit.task)
    team = [] if visit.task is None else day.visits_of(visit.task)
    others = [str(problem.robot_names[each.robot]) for each in team if each.robot != visit.robot]
    return {
        "Robot": problem.robot_names[visit.robot],
        "Task": HOME if visit.task is None else problem.task_names[visit.task],
        "Place": problem.places[visit.task] if problem.places and visit.task is not None else None,
        "Leave": day.cell(visit.leave) if problem.travels else None,
        day.headed("Travel"): day.length(visit.arrive - visit.leave),
        day.headed("Wait"): day.length(visit.start - visit.arrive),
        "Start": None if visit.task is None else day.cell(visit.start),
        "Finish": day.cell(visit.finish),
        "Deadline": day.cell(due),
        day.headed("Slack"): day.length(min(due, problem.shift_end[visit.robot]) - visit.finish),
        "With": "; ".join(others) or None,
    }


def _days(day: Day) -> ReportTable:
    rows = [visit_details(day, visit) for visits in day.visits for visit in visits]
    spare = [name for name in ("Place", "Leave", "With") if all(row[name] is None for row in rows)]
    headings = [name for name in rows[0] if name not in spare] if rows else ["Robot", "Task"]
    return ReportTable(SHEET_NAMES[0], headings, [[row[name] for name in headings] for row in rows])


def _robots(day: Day) -> ReportTable:
    problem = day.problem
    rows = []
    for robot, visits in enumerate(day.visits):
        done = visits[-1].finish if visits else problem.available[robot]
        rows.append(
            [
                problem.robot_names[robot],
                sum(visit.task is not None for visit in visits),
                day.length(sum(visit.finish - visit.start for visit in visits)),
                day.length(sum(visit.arrive - visit.leave for visit in visits)),
                day.length(sum(visit.start - visit.arrive for visit in visits)),
                day.cell(problem.available[robot]),
                day.cell(done) if visits else None,
                day.cell(problem.shift_end[robot]),
                day.length(problem.shift_end[robot] - done),
            ]
        )
    lengths = [day.headed(name) for name in ("Work", "Travel", "Wait")]
    return ReportTable(
        SHEET_NAMES[1], ["Robot", "Tasks", *lengths, "From", "Done", "Shift end", day.headed("Slack")], rows
    )


def _dropped_or_late(day: Day) -> ReportTable:
    problem = day.problem
    rows: list[list[object]] = []
    for task in range(problem.shape[0]):
        name = problem.task_names[task]
        due = day.due(task)
        if np.isnan(day.start[task]):
            rows.append([name, "dropped", day.cell(due), None, None, why_dropped(day, task)])
        elif day.is_late(task):
            finish = day.finish[task]
            rows.append(
                [name, "late", day.cell(due), day.cell(finish), day.length(finish - due), why_late(day, task, due)]
            )
    return ReportTable(SHEET_NAMES[2], ["Task", "What", "Deadline", "Finish", day.headed("Late by"), "Reason"], rows)
