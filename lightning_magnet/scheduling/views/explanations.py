"""For each task that is dropped or late, what blocks it and what would let it in."""

from collections.abc import Iterator

import numpy as np

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.plans.presentation import Explanation
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.views.day import Day
from lightning_magnet.scheduling.views.reasons import why_dropped, why_late
from lightning_magnet.scheduling.views.remedies import remedies

# A report that nobody asked to wait for has remedies for its first few tasks, and the fewer the larger the problem.
_MOST_IN_A_REPORT = 10
_SIZE_IN_A_REPORT = 400  # the tasks that get remedies, times all the tasks


def explain(problem: SchedulingProblem, plan: Schedule, task: str | int | None) -> Iterator[Explanation]:
    """Of this task, or of all that are dropped or late."""
    day = Day(problem, plan)
    tasks = dropped_or_late(day)
    if task is not None:
        if (number := problem.task_names.index(task)) not in tasks:
            raise InputError(f"{problem.task_names.describe(number)} is neither dropped nor late. Name one that is.")
        tasks = [number]
    return (explanation(day, each) for each in tasks)


def dropped_or_late(day: Day) -> list[int]:
    return [task for task in range(day.problem.shape[0]) if np.isnan(day.start[task]) or day.is_late(task)]


def remedied_in_a_report(day: Day) -> int:
    return min(_MOST_IN_A_REPORT, _SIZE_IN_A_REPORT // max(1, day.problem.shape[0]))


def explanation(day: Day, task: int, with_remedies: bool = True) -> Explanation:
    if np.isnan(day.start[task]):
        what, reason = "cancelled" if day.is_cancelled(task) else "dropped", why_dropped(day, task)
    else:
        what, reason = "late", why_late(day, task, day.due(task))
    return Explanation(day.problem.task_names[task], what, reason, tuple(remedies(day, task) if with_remedies else ()))
