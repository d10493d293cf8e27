"""Tasks may not overlap on one robot, within a safety radius, or in one named place."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from lightning_magnet.scheduling.constraints.inspection import Inspection
from lightning_magnet.scheduling.constraints.suspects import Suspects
from lightning_magnet.scheduling.problem import SchedulingProblem

if TYPE_CHECKING:
    from lightning_magnet.scheduling.constraints.variables import Variables


def violations(seen: Inspection) -> Iterator[str]:
    yield from _on_one_robot(seen)
    yield from _near_each_other(seen)


def _on_one_robot(seen: Inspection) -> Iterator[str]:
    plan, legs = seen.plan, seen.legs
    # Only a robot that starts some task before its last one ends can have an overlap.
    for robot in np.unique(legs.robot[legs.due < legs.leave - seen.slack]):
        for task, other in seen.overlapping(plan.select(plan.robot == robot)):
            for first, second in zip(task, other):
                yield f"{seen.task(first)} and {seen.task(second)} overlap on {seen.robot(robot)}"


def _near_each_other(seen: Inspection) -> Iterator[str]:
    problem, plan = seen.problem, seen.plan
    once = np.sort(np.unique(plan.task, return_index=True)[1])
    for task, other in seen.overlapping(plan.select(once[problem.keeps_clear[plan.task[once]]])):
        near = problem.near(task, other)
        for first, second in zip(task[near], other[near]):
            if problem.places and problem.place[first] == problem.place[second] >= 0:
                where = f"in the place {problem.places[first]!r}"
            else:
                where = f"within the safety radius of {problem.radius[[first, second]].max():.12g}"
            yield f"{seen.task(first)} and {seen.task(second)} overlap {where}"


def constrain(variables: "Variables") -> None:
    """A no-overlap constraint for each clique, for each near pair that no clique covers, and for each robot."""
    model, data, tasks = variables.model, variables.data, variables.tasks
    for members in data.clique_tasks().each():
        variables.watch_the_clock()
        clique = [tasks[task] for task in members.tolist() if task in tasks]
        if len(clique) > 1:
            variables.cliques.append(clique)
            model.add_no_overlap(task.span for task in clique)
    for task, each in () if data.sites.covered else variables.each_task():
        site = data.site[task]
        conflicts = data.sites.conflicts[data.sites.first_conflict[site] : data.sites.first_conflict[site + 1]]
        for other in np.flatnonzero(np.isin(data.site, conflicts[conflicts > site])).tolist():
            if other in tasks:
                model.add_no_overlap([each.span, tasks[other].span])
    for spans in variables.spans:
        model.add_no_overlap(spans)


def suspects(problem: SchedulingProblem) -> list[Suspects]:
    """Conflicts are part of the site, so an explanation takes them as given."""
    return []
