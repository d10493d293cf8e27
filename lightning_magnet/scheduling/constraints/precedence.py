"""A task starts some delay after each that it waits for has finished, and is dropped if one of those is."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from lightning_magnet.scheduling.constraints.inspection import Inspection
from lightning_magnet.scheduling.constraints.suspects import Suspects
from lightning_magnet.scheduling.problem import SchedulingProblem

if TYPE_CHECKING:
    from lightning_magnet.scheduling.constraints.variables import Variables


def violations(seen: Inspection) -> Iterator[str]:
    problem = seen.problem
    waits = problem.wait_columns
    judged = seen.judged[waits.task]
    earliest = seen.finish[waits.after] + waits.delay
    start = seen.start[waits.task]
    for at in np.flatnonzero(judged & (earliest == -np.inf)):
        if not seen.complete:
            yield f"{problem.describe_wait(problem.waits[at])}, but started before it, at {seen.time(start[at])}"
        elif problem.value[waits.after[at]] < np.inf:
            predecessor = seen.task(waits.after[at])
            yield f"{seen.task(waits.task[at])} is scheduled, but waits for {predecessor}, which is dropped"
    for at in np.flatnonzero(judged & (start < earliest - seen.slack)):
        wait = problem.describe_wait(problem.waits[at])
        yield f"{wait} (a wait until {seen.time(earliest[at])}), not at {seen.against(start[at], earliest[at])}"


def constrain(variables: "Variables") -> None:
    model, links = variables.model, variables.data.predecessors
    for task, successor in variables.each_task():
        for at in range(links.first[task], links.first[task + 1]):
            predecessor = variables.tasks[links.task[at]]
            wait = model.add(successor.start >= predecessor.end + variables.grid.span(links.delay[at]))
            if successor.when_done:
                wait.only_enforce_if(successor.done)
                model.add_implication(successor.done, predecessor.done)


def suspects(problem: SchedulingProblem) -> list[Suspects]:
    return [
        Suspects(3, problem.waits, lambda kept: {"waits": kept}, lambda kept: list(map(problem.describe_wait, kept)))
    ]
