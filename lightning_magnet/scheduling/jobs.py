"""A transport job's own name, which stands for its two tasks: "Linen" for "Linen pickup" and "Linen drop-off"."""

from collections.abc import Iterable

from lightning_magnet.core.problem import Name
from lightning_magnet.scheduling.problem import SchedulingProblem

END_NAMES = (" pickup", " drop-off")


def job_name(problem: SchedulingProblem, task: int) -> str | None:
    """That of the job of which the task is an end, unless a task has that name too."""
    if not problem.tasks or problem.partner[task] < 0:
        return None
    ends = {problem.tasks[task], problem.tasks[problem.partner[task]]}
    name = problem.tasks[task].rpartition(" ")[0]
    return name if ends == {name + end for end in END_NAMES} and name not in problem.tasks else None


def with_ends_for_jobs(problem: SchedulingProblem, references: Iterable[Name]) -> list[Name]:
    """These tasks and jobs, with each job's two tasks in its place."""
    tasks: list[Name] = []
    for reference in references:
        ends = [f"{reference}{end}" for end in END_NAMES]
        is_job = ends[0] in (problem.tasks or ()) and job_name(problem, problem.task_names.index(ends[0])) == reference
        tasks += ends if is_job else [reference]
    return tasks
