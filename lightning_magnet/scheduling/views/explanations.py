"""For each task that is dropped or late, what blocks it and what would let it in."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.plans.presentation import Explanation
from lightning_magnet.scheduling.jobs import job_name, with_ends_for_jobs
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.views.day import Day
from lightning_magnet.scheduling.views.reasons import telling_end, why_dropped, why_late
from lightning_magnet.scheduling.views.remedies import remedies

# A report that nobody asked to wait for has remedies for its first few tasks, and the fewer the larger the problem.
_MOST_IN_A_REPORT = 10
_SIZE_IN_A_REPORT = 400  # the tasks that get remedies, times all the tasks


def explain(problem: SchedulingProblem, plan: Schedule, task: str | int | None) -> Iterator[Explanation]:
    """Of this task or job, or of all that are dropped or late."""
    day = Day(problem, plan)
    if task is None:
        return (explanation(day, each) for each in dropped_or_late(day))
    named = [problem.task_names.index(each) for each in with_ends_for_jobs(problem, [task])]
    if not any(_is_dropped_or_late(day, each) for each in named):
        what = problem.task_names.describe(named[0]) if len(named) == 1 else f"job {task!r}"
        raise InputError(f"{what} is neither dropped nor late. Name one that is.")
    if len(named) == 1:
        return (replace(explanation(day, each), task=problem.task_names[each]) for each in named)
    return (explanation(day, each) for each in dropped_or_late(day) if each in named)


def _is_dropped_or_late(day: Day, task: int) -> bool:
    return bool(np.isnan(day.start[task])) or day.is_late(task)


def _is_dropped_whole(day: Day, task: int) -> bool:
    partner = day.problem.partner[task]
    return bool(partner >= 0 and np.isnan(day.start[[task, partner]]).all())


def dropped_or_late(day: Day) -> list[int]:
    """Of a shipment that is dropped whole, only the end that tells why."""
    dropped = [each for each in day.problem.shipments if _is_dropped_whole(day, each.pickup)]
    silent = {day.problem.partner[telling_end(day, each)] for each in dropped}
    return [task for task in range(day.problem.shape[0]) if task not in silent and _is_dropped_or_late(day, task)]


def remedied_in_a_report(day: Day) -> int:
    return min(_MOST_IN_A_REPORT, _SIZE_IN_A_REPORT // max(1, day.problem.shape[0]))


def explanation(day: Day, task: int, with_remedies: bool = True) -> Explanation:
    if np.isnan(day.start[task]):
        what, reason = "cancelled" if day.is_cancelled(task) else "dropped", why_dropped(day, task)
    else:
        what, reason = "late", why_late(day, task, day.due(task))
    job = job_name(day.problem, task) if _is_dropped_whole(day, task) else None
    name = job or day.problem.task_names[task]
    return Explanation(name, what, reason, tuple(remedies(day, task) if with_remedies else ()))
