"""The one check behind every result. It needs neither Numba nor OR-Tools."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from lightning_magnet.core.problem import Verdict
from lightning_magnet.scheduling.arguments import MAKESPAN_ALONE
from lightning_magnet.scheduling.constraints.inspection import Inspection
from lightning_magnet.scheduling.constraints.kinds import CONSTRAINTS
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.terms import totals

_MOST_VIOLATIONS = 1000
_MOST_NAMED = 10


def check(problem: SchedulingProblem, plan: Schedule) -> Verdict:
    """The objective, what is dropped, and every constraint that the schedule breaks."""
    seen = Inspection(problem, plan)
    terms = totals(problem, plan)
    absent = np.bincount(plan.task, minlength=problem.shape[0]) == 0
    dropped = np.flatnonzero(absent & (problem.value < np.inf))
    missing = (f"{seen.task(task)} is not scheduled" for task in np.flatnonzero(absent & (problem.value == np.inf)))
    shown = () if problem.objective == MAKESPAN_ALONE else problem.objective.stated()
    return Verdict(
        objective=terms.dot(problem.objective),
        violations=_the_first(chain(missing, _violations(seen))),
        dropped=tuple(problem.task_names[task] for task in dropped),
        dropped_value=float(problem.value[dropped].sum()) if problem.values and not problem.objective.dropped else None,
        terms={name: getattr(terms, name) for name in shown},
        notes=tuple(_unweighted_lateness(seen)),
    )


def clashes(problem: SchedulingProblem, part: Schedule) -> tuple[str, ...]:
    """What the entries of part of a schedule break by themselves, whatever follows them."""
    return _the_first(_violations(Inspection(problem, replace(part, past=frozenset()), complete=False)))


def _violations(seen: Inspection) -> Iterator[str]:
    for constraint in CONSTRAINTS:
        yield from constraint.violations(seen)


def _the_first(found: Iterator[str]) -> tuple[str, ...]:
    violations = list(islice(found, _MOST_VIOLATIONS + 1))
    if len(violations) > _MOST_VIOLATIONS:
        violations[-1] = "and more"
    return tuple(dict.fromkeys(violations))


def _unweighted_lateness(seen: Inspection) -> Iterator[str]:
    late = np.flatnonzero(seen.finish > seen.problem.soft_deadline + seen.slack)
    if len(late) and not seen.problem.objective.lateness:
        names = ", ".join(map(seen.task, late[:_MOST_NAMED])) + ", ..." * (len(late) > _MOST_NAMED)
        yield f'soft deadlines are missed at no cost: {names}. Give "lateness" a weight in `objective`'
