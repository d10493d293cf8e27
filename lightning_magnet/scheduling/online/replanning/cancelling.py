"""The tasks that a re-plan leaves out because they are no longer wanted."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.jit.ragged_lists import RaggedList
from lightning_magnet.core.problem import Carryover, Name, Row
from lightning_magnet.core.replanning import recorded
from lightning_magnet.scheduling.arguments import TaskValue
from lightning_magnet.scheduling.problem import SchedulingProblem


class Cancellations(NamedTuple):
    cancelled: BoolArray  # (tasks,) by name, or by a value of 0
    left_out: BoolArray  # (tasks,) those, and the tasks that wait for them
    notes: list[str]


def amended(problem: SchedulingProblem, rows: Mapping[str, Row], carryover: Carryover) -> SchedulingProblem:
    """The problem in which the cancelled tasks are worth nothing, so that a plan may leave them out."""
    cancelled = recorded("cancelled", carryover.cancelled, problem.task_names)
    if not cancelled:
        return problem
    others = [entry for entry in problem.values if entry.task not in cancelled]
    return replace(problem, values=(*others, *(TaskValue(task, 0.0) for task in sorted(cancelled))))


def cancellations(problem: SchedulingProblem, named: Collection[Name], unstarted: BoolArray) -> Cancellations:
    """A task that is `named` takes with it the optional ones that wait for it.

    A value of 0 cancels a task too, unless work of some value waits for it: then it is a step towards that work.
    """
    name = problem.task_names.describe
    waits = problem.wait_columns
    waits = waits.select(unstarted[waits.task] & unstarted[waits.after])
    by_name = np.zeros(len(unstarted), bool)
    by_name[[problem.task_names.index(task) for task in named]] = True
    by_name &= unstarted
    notes = []
    left_out = by_name.copy()
    for task, cause in _reached(by_name, waits.after, waits.task).items():
        if problem.value[task] == np.inf:
            raise InputError(
                f"{name(cause)} is cancelled, but {name(task)} must wait for it. Cancel that too, or remove the wait."
            )
        left_out[task] = True
        notes.append(f"{name(task)} is dropped, since it must wait for {name(cause)}, which is cancelled")
    worthless = unstarted & ~left_out & (problem.value == 0)
    waits = waits.select(worthless[waits.after])
    worthless[list(_reached(~left_out & ~worthless, waits.task, waits.after))] = False
    return Cancellations(by_name | worthless, left_out | worthless, notes)


def _reached(sources: BoolArray, tails: IntArray, heads: IntArray) -> dict[int, int]:
    """The other tasks to which a path of arcs leads from one of `sources`, each with that source."""
    arcs = RaggedList.grouped(tails, len(sources), heads)
    seen = sources.copy()
    reached = {}
    unexplored = [(task, task) for task in np.unique(tails[sources[tails]]).tolist()]
    while unexplored:
        task, source = unexplored.pop()
        following = arcs.of(task)
        for other in np.unique(following[~seen[following]]).tolist():
            seen[other] = True
            reached[other] = source
            unexplored.append((other, source))
    return reached
