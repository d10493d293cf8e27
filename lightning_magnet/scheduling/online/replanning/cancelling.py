"""The tasks that a re-plan leaves out because they are no longer wanted, or their loads cannot be brought."""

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
from lightning_magnet.scheduling.online.replanning.on_board import recorded_loads
from lightning_magnet.scheduling.problem import SchedulingProblem


class Cancellations(NamedTuple):
    cancelled: BoolArray  # (tasks,) by name, or by a value of 0
    left_out: BoolArray  # (tasks,) those, and the tasks that wait for them
    notes: list[str]


def amended(problem: SchedulingProblem, rows: Mapping[str, Row], carryover: Carryover) -> SchedulingProblem:
    """The problem against which a re-planned schedule is checked. It may leave out what the re-plan had to."""
    problem = with_cancelled(problem, carryover)
    if problem.batteries and (lost := recorded("lost", carryover.lost, problem.robot_names)):
        # A lost robot does not make the way home that its rows imply.
        problem = replace(
            problem,
            batteries=tuple(
                each._replace(per_distance=0.0, per_time=0.0) if each.robot in lost else each
                for each in problem.batteries
            ),
        )
    undelivered = np.isin(np.arange(problem.shape[0]), list(recorded_loads(problem, carryover.replanned)))
    if not undelivered.any():
        return problem
    problem = replace(problem, shipments=tuple(each for each in problem.shipments if not undelivered[each.dropoff]))
    undelivered[list(_reached(undelivered, *_needs(problem, np.ones(len(undelivered), bool))))] = True
    return with_optional(problem, undelivered)


def with_cancelled(problem: SchedulingProblem, carryover: Carryover) -> SchedulingProblem:
    """The problem in which the cancelled tasks, and the other ends of their shipments, are worth nothing."""
    cancelled = recorded("cancelled", carryover.cancelled, problem.task_names)
    if not cancelled:
        return problem
    cancelled |= {int(problem.partner[task]) for task in cancelled if problem.partner[task] >= 0}
    others = [entry for entry in problem.values if entry.task not in cancelled]
    return replace(problem, values=(*others, *(TaskValue(task, 0.0) for task in sorted(cancelled))))


def with_optional(problem: SchedulingProblem, left_out: BoolArray) -> SchedulingProblem:
    """Those of these tasks that are required become worth nothing."""
    added = [TaskValue(task, 0.0) for task in np.flatnonzero(left_out & (problem.value == np.inf)).tolist()]
    return replace(problem, values=(*problem.values, *added)) if added else problem


def cancellations(
    problem: SchedulingProblem, named: Collection[Name], unstarted: BoolArray, on_board: Collection[int]
) -> Cancellations:
    """A task that is `named` takes with it its shipment's other end, and the optional tasks that wait for it.

    A value of 0 cancels a task too, unless work of some value needs it, or its load is on board.
    """
    name = problem.task_names.describe
    needed, needing = _needs(problem, unstarted)
    by_name = np.zeros(len(unstarted), bool)
    by_name[[problem.task_names.index(task) for task in named]] = True
    by_name &= unstarted
    by_name[problem.partner[by_name & (problem.partner >= 0)]] = True
    by_name &= unstarted
    notes = []
    left_out = by_name.copy()
    for task, cause in _reached(by_name, needed, needing).items():
        if problem.value[task] == np.inf:
            raise InputError(
                f"{name(cause)} is cancelled, but {name(task)} must wait for it. Cancel that too, or remove the wait."
            )
        left_out[task] = True
        notes.append(f"{name(task)} is dropped, since it must wait for {name(cause)}, which is cancelled")
    worthless = unstarted & ~left_out & (problem.value == 0)
    worthless[list(on_board)] = False
    steps = worthless[needed]
    worthless[list(_reached(~left_out & ~worthless, needing[steps], needed[steps]))] = False
    return Cancellations(by_name | worthless, left_out | worthless, notes)


def without_stuck(
    problem: SchedulingProblem, cancelled: Cancellations, unstarted: BoolArray, stuck: Collection[int]
) -> Cancellations:
    """Also leave out these tasks, whose loads can no longer be brought, and the tasks that need them."""
    if not stuck:
        return cancelled
    name = problem.task_names.describe
    left_out = np.isin(np.arange(len(unstarted)), list(stuck))
    reached = _reached(left_out, *_needs(problem, unstarted & ~cancelled.left_out))
    left_out[list(reached)] = True
    notes = [f"{name(task)} is dropped, since it must wait for {name(cause)}" for task, cause in reached.items()]
    return Cancellations(cancelled.cancelled, cancelled.left_out | left_out, [*cancelled.notes, *notes])


def _needs(problem: SchedulingProblem, among: BoolArray) -> tuple[IntArray, IntArray]:
    """Pairs of these tasks, of which the second cannot be done without the first."""
    ends = np.flatnonzero(problem.partner >= 0)
    needed = np.append(problem.wait_columns.after, ends)
    needing = np.append(problem.wait_columns.task, problem.partner[ends])
    both = among[needed] & among[needing]
    return needed[both], needing[both]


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
