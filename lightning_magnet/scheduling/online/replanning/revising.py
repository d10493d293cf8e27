"""A steady re-plan: the old plan revised, or the method's own where that gains the price of its changes."""

import math
from dataclasses import replace

from lightning_magnet.core.arrays import as_number
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.problem import VALUE_ROUNDING
from lightning_magnet.core.replanning import Remainder, Replanning
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.scheduling.constraints.checker import check
from lightning_magnet.scheduling.data.partial_schedule import Solution, appended
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.online.replanning.changes import changes_between, disruptions
from lightning_magnet.scheduling.online.replanning.holds import held
from lightning_magnet.scheduling.online.revision.fitting import is_for_a_fleet, what_fits_the_fleet
from lightning_magnet.scheduling.online.revision.short_search import Revision
from lightning_magnet.scheduling.online.revision.steady import price_of_a_change, steady, value_of_a_change
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers import dispatch as dispatch_rules
from lightning_magnet.scheduling.solvers.portfolio import bounded

Request = Replanning[SchedulingProblem, Schedule]


def revise(
    remainder: Remainder[SchedulingProblem, Schedule], request: Request, options: Options[Schedule]
) -> Outcome[Schedule]:
    followed = remainder.followed
    assert followed is not None
    until = -math.inf if not request.freeze else as_number("now", request.now) + request.freeze
    holds = held(remainder, followed, request.pinned, until)
    problem = holds.problem
    outcome = request.solve(problem, options) if request.fresh else _steadily(problem, followed, request, options)
    outcome = replace(outcome, notes=(*holds.notes, *outcome.notes))
    if not holds.constraints:
        return outcome
    # A bound under the holds says nothing of the plans that break them.
    conflict = holds.conflict(outcome.conflict) if outcome.infeasible else ()
    return replace(outcome, bound=None, dropped_bound=0.0, conflict=conflict)


def _steadily(
    problem: SchedulingProblem, followed: Schedule, request: Request, options: Options[Schedule]
) -> Outcome[Schedule]:
    data = ProblemData.of(problem)
    if data is None or not len(followed.task):
        return request.solve(problem, options)
    deadline = options.deadline
    revision = Revision(
        data, followed, options, what_fits_the_fleet(problem, data, followed) if is_for_a_fleet(data) else None
    )
    best = steady(revision, revision.start, deadline.share(0.3))
    if best is None and deadline.limited and not (data.loads.apply or data.batteries.apply):
        best = _completed(revision, deadline.share(0.3))
    if best is not None and (request.quick or deadline.passed):
        return bounded(problem, data, best, options, "steady search")

    fresh = request.solve(problem, replace(options, deadline=deadline.share(0.8)))
    if fresh.plan is not None:
        own = Solution.of_schedule(problem, data, fresh.plan)
        # The method's plan may differ from the old one in many ways that gain nothing.
        settled = own if deadline.passed else steady(revision, own, deadline.share(0.7)) or own
        if best is None or _pays(problem, revision, followed, settled, best):
            best = settled
    if best is None:
        return fresh
    outcome = bounded(problem, data, best, options, "steady search")
    outcome = replace(outcome, notes=fresh.notes, dropped_bound=max(outcome.dropped_bound, fresh.dropped_bound))
    if fresh.plan is None or fresh.bound is None:
        return outcome
    drops_no_more = best.dropped_value <= (check(problem, fresh.plan).dropped_value or 0.0) * (1 + VALUE_ROUNDING)
    return replace(outcome, bound=max(fresh.bound, outcome.bound or 0.0)) if drops_no_more else outcome


def _completed(revision: Revision, deadline: Deadline) -> Solution | None:
    """Where time was too short to fit the other tasks in: the old plan, with those after it."""
    data, start = revision.data, revision.start
    completed = dispatch_rules.complete(data, appended(data, start.order, start.robot), deadline)
    return None if completed.overdue else completed


def _pays(problem: SchedulingProblem, revision: Revision, followed: Schedule, new: Solution, best: Solution) -> bool:
    """Whether `new` gains the price of the changes that it has more than `best`."""
    data = revision.data
    counts = [disruptions(changes_between(problem, followed, each.schedule(data))) for each in (new, best)]
    more = counts[0] - counts[1]
    if new.dropped_value != best.dropped_value:
        return best.dropped_value - new.dropped_value > more * value_of_a_change(data)
    return best.objective - new.objective > more * price_of_a_change(revision)
