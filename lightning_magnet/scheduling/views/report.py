"""A schedule for its crew: each robot's day with its travel and slack, and what is dropped or late, and why."""

from collections.abc import Mapping, Sequence

import numpy as np

from lightning_magnet.files.plans.presentation import PlanReport, ReportTable, SummaryLine, first_few, rounded
from lightning_magnet.scheduling.levels import Level
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.terms import TERMS, totals
from lightning_magnet.scheduling.views.day import Day
from lightning_magnet.scheduling.views.explanations import dropped_or_late, explanation, remedied_in_a_report
from lightning_magnet.scheduling.views.remedies import can_be_remedied
from lightning_magnet.scheduling.views.waits import why_it_is_idle, why_it_waits
from lightning_magnet.scheduling.visits import Visit

SHEET_NAMES = ("Days", "Robots", "Dropped or late")
HOME = "(home)"

_SHOWN_APART = ("makespan", "travel", "lateness", "dropped")  # of the terms
_TERMS = {
    "lateness": "The time by which tasks pass their soft deadlines, in all, each times its weight.",
    "response": "The time from each task's request to its finish, in all.",
}
_DAYS = (
    "A row is one robot's trip and the task at its end. Slack is the time from the finish to the task's deadline, "
    "or to the end of the shift if that is sooner. It is negative for a late task."
)
_ROBOTS = "Work, travel and wait are each robot's totals. Slack is the time that is left of its shift when it is done."
_DROPPED_OR_LATE = (
    "A dropped task is left out of the plan. A load's pickup and drop-off are two tasks, and share one row."
)


def report(problem: SchedulingProblem, plan: Schedule) -> PlanReport:
    day = Day(problem, plan)
    return PlanReport(_headline(day), _details(day), [_days(day), _robots(day), _dropped_or_late(day)])


def _headline(day: Day) -> list[SummaryLine]:
    problem, plan = day.problem, day.plan
    tasks = range(problem.shape[0])
    is_done = ~np.isnan(day.start)
    late = [
        f"{day.task_name(task)}, by {day.span(day.finish[task] - day.due(task))}" for task in filter(day.is_late, tasks)
    ]
    left_out = [day.task_name(task) for task in tasks if not is_done[task] and not day.is_cancelled(task)]
    count = f"{np.count_nonzero(is_done):,} of {len(tasks):,}"
    robots = f"by {len(set(plan.robot.tolist())):,} of {problem.shape[1]:,} robots"
    lines = [
        SummaryLine("Tasks done" if plan.simulated else "Tasks planned", count, robots),
        SummaryLine("Tasks late", len(late), first_few(late, 2), is_warning=bool(late)),
        SummaryLine("Tasks left out", len(left_out), first_few(left_out, 2), is_warning=bool(left_out)),
    ]
    if day.clock is None:
        lines.append(SummaryLine(day.headed("All done at"), day.cell(day.end)))
    else:
        days = (day.clock.moment_of(day.end).date() - day.clock.moment_of(0).date()).days
        on_day = f"on day {days + 1}, " if days else ""
        lines.append(SummaryLine("All done at", day.cell(day.end), f"{on_day}from a start at {day.text(0)}"))
    if plan.turn is not None:
        begun = f"with {len(plan.past):,} of the tasks begun or done"
        lines.append(SummaryLine("Re-planned at", day.cell(plan.turn.now), begun))
    if plan.history is not None and plan.history.failures:
        lost = [f"{day.robot_name(each.robot)} at {day.text(each.time)}" for each in plan.history.failures]
        lines.append(SummaryLine("Robots lost", len(lost), first_few(lost, 2), is_warning=True))
    return lines


def _details(day: Day) -> list[SummaryLine]:
    problem = day.problem
    lines = []
    if problem.time_unit is not None:
        lines.append(SummaryLine("Unit of time", problem.time_unit))
    if day.clock is not None:
        meaning = "" if day.clock.date else "That is on day 1. A time with +1d is on day 2."
        lines.append(SummaryLine("Work starts", day.cell(0), meaning))
    if problem.values:
        dropped = rounded(problem.value[np.isnan(day.start)].sum())
        lines.append(SummaryLine("Value dropped", dropped, "What the tasks that are not done are worth."))
    if problem.travels:
        travel = day.length(sum(visit.arrive - visit.leave for visits in day.visits for visit in visits))
        lines.append(SummaryLine(day.headed("Travel"), travel, "The time on the way, of all the robots together."))
    if problem.batteries:
        lines.append(SummaryLine("Stops at chargers", len(day.plan.charging.robot)))
    terms = totals(problem, day.plan)
    further = [name for name in problem.objective.stated() if name not in _SHOWN_APART]
    for name in ["lateness"] * bool(problem.soft_deadlines) + further:
        label, total = TERMS[name].label(problem), getattr(terms, name)
        label, total = (day.headed(label), day.length(total)) if TERMS[name].is_time else (label, rounded(total))
        lines.append(SummaryLine(label, total, _TERMS.get(name, "A term of the objective.")))
    return lines


def visit_details(day: Day, visit: Visit) -> dict[str, object]:
    problem = day.problem
    due = np.inf if visit.task is None else day.due(visit.task)
    others = [str(problem.robot_names[robot]) for robot in day.team_mates(visit)]
    has_begun = not visit.goes_home and (visit.finish > visit.start or not visit.broken_off)
    slack = np.inf if visit.broken_off else min(due, problem.shift_end[visit.robot]) - visit.finish
    what = HOME if visit.task is None else problem.task_names[visit.task]
    load, charge = (_after(levels, visit) for levels in (day.load, day.charge))
    return {
        "Robot": problem.robot_names[visit.robot],
        "Task": what if visit.charger is None else f"(charge at {day.charger_name(visit.charger)})",
        "Place": problem.places[visit.task] if problem.places and visit.task is not None else None,
        "Leave": day.cell(visit.leave) if problem.travels else None,
        day.headed("Travel"): day.length(visit.arrive - visit.leave),
        day.headed("Wait"): day.length(day.wait(visit)),
        "Start": day.cell(visit.start) if has_begun else None,
        "Finish": None if visit.broken_off else day.cell(visit.finish),
        "Broken off": day.cell(visit.finish) if visit.broken_off else None,
        "Deadline": day.cell(due),
        day.headed("Slack"): day.length(slack),
        "With": "; ".join(others) or None,
        "Load after": load,
        "Charge after": charge,
        "Why it waits": _why_it_waits(day, visit),
    }


def _why_it_waits(day: Day, visit: Visit) -> str | None:
    is_idle_first = day.wait(visit) > visit.start - visit.arrive + day.rounding
    reasons = [why_it_is_idle(day, visit) if is_idle_first else None, why_it_waits(day, visit)]
    return "; then ".join(dict.fromkeys(filter(None, reasons))) or None


def _after(levels: Mapping[int, Level], visit: Visit) -> float | None:
    return _amount(levels[visit.robot].after[visit]) if visit.robot in levels else None


def _amount(amount: float) -> float:
    """A charge or a load, without what rounding has left of one that is used up."""
    return rounded(round(amount, 9) + 0.0)


def _days(day: Day) -> ReportTable:
    rows = [visit_details(day, visit) for visits in day.visits for visit in visits]
    spare = [
        name
        for name in ("Place", "Leave", "Broken off", "With", "Load after", "Charge after", "Why it waits")
        if all(row[name] is None for row in rows)
    ]
    headings = [name for name in rows[0] if name not in spare] if rows else ["Robot", "Task"]
    return ReportTable(SHEET_NAMES[0], headings, [[row[name] for name in headings] for row in rows], _DAYS)


def _robots(day: Day) -> ReportTable:
    problem = day.problem
    rows = []
    for robot, visits in enumerate(day.visits):
        is_lost = day.lost[robot] < np.inf
        done = visits[-1].finish if visits else problem.available[robot]
        rows.append(
            [
                problem.robot_names[robot],
                sum(visit.task is not None and not visit.broken_off for visit in visits),
                day.length(sum(visit.finish - visit.start for visit in visits if visit.charger is None)),
                day.length(sum(visit.arrive - visit.leave for visit in visits)),
                day.length(
                    sum(map(day.wait, visits)) + (day.idle_time(robot, done, day.lost[robot]) if is_lost else 0.0)
                ),
                day.cell(problem.available[robot]),
                day.cell(done) if visits and not is_lost else None,
                day.cell(problem.shift_end[robot]),
                None if is_lost else day.length(problem.shift_end[robot] - done),
            ]
        )
    lengths = [day.headed(name) for name in ("Work", "Travel", "Wait")]
    headings = ["Robot", "Tasks", *lengths, "From", "Done", "Shift end", day.headed("Slack")]
    further = _further_columns(day)
    rows = [[*row, *cells] for row, *cells in zip(rows, *further.values())]
    return ReportTable(SHEET_NAMES[1], [*headings, *further], rows, _ROBOTS)


def _further_columns(day: Day) -> dict[str, Sequence[object]]:
    robots = range(day.problem.shape[1])
    columns: dict[str, Sequence[object]] = {}
    if day.load:
        columns["Most load"] = [_amount(max(day.load[robot].amounts)) for robot in robots]
    if day.charge:
        stops = [[each for each in visits if each.charger is not None and not each.broken_off] for visits in day.visits]
        columns["Stops"] = list(map(len, stops))
        columns[day.headed("Charging")] = [day.length(sum(each.finish - each.start for each in own)) for own in stops]
        columns["Least charge"] = [
            _amount(min(day.charge[robot].amounts)) if robot in day.charge else None for robot in robots
        ]
    if (day.lost < np.inf).any():
        columns["Lost"] = list(map(day.cell, day.lost.tolist()))
    return columns


def _dropped_or_late(day: Day) -> ReportTable:
    headings = ["Task", "What", "Deadline", "Finish", day.headed("Late by"), "Reason"]
    has_remedies = can_be_remedied(day)
    rows: list[list[object]] = []
    for count, task in enumerate(dropped_or_late(day)):
        is_searched = count < remedied_in_a_report(day)
        found = explanation(day, task, is_searched)
        due, finish = day.due(task), day.finish[task]
        rows.append([found.task, found.what, day.cell(due), day.cell(finish), day.length(finish - due), found.reason])
        if has_remedies:
            texts = "; or ".join(remedy.text for remedy in found.remedies) or "no single change was found"
            rows[-1].append(texts if is_searched else "not looked for: solve with --explain")
    headings += ["What would let it in"] * has_remedies
    return ReportTable(SHEET_NAMES[2], headings, rows, _DROPPED_OR_LATE if day.problem.shipments and rows else "")
