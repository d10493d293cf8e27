"""The steady search: each change to the plan being followed must gain its price, in value or in the objective."""

import numpy as np

from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.data.precedence import push
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.online.revision.short_search import Effort, Revision, with_weights
from lightning_magnet.scheduling.solvers.ruin_recreate.penalties import Penalties

STEADINESS = 0.25  # changing a share of the tasks must gain this times that share
_FEWEST_TASKS = 20  # a smaller plan's changes are priced as if it had so many
_WORK_UNITS = 3500  # per task
_UNSTEADY_WORK_UNITS = 9000
_TEMPERATURE = 1.0  # at first, in changes
_TIE_BREAK = 1e-6  # the objective's weight while value is sought, in changes per span of time


def value_of_a_change(data: ProblemData) -> float:
    """The value that a change must save."""
    values = data.objective.value[~data.required & data.objective.possible]
    return STEADINESS * float(values.sum()) / max(len(values), _FEWEST_TASKS)


def price_of_a_change(revision: Revision) -> float:
    """What a change must take off the objective, of which the time that has passed is no part."""
    data = revision.data
    weights = data.objective.weights
    to_come = revision.start.objective - weights.makespan * float(data.head.min())
    least = data.objective.usual_cost(data.unit)
    return STEADINESS * max(to_come, least) / max(len(revision.start.order), _FEWEST_TASKS)


def steady(revision: Revision, start: Solution, deadline: Deadline) -> Solution | None:
    """First choose the tasks for their value, and then arrange them. None if a required task finds no room."""
    data = revision.data
    price = value_of_a_change(data)
    if not price:
        return _arranged(revision, data, start, _WORK_UNITS, deadline)
    # Dropping a task that the plan has is a change too.
    value = data.objective.value + price * (revision.followed & (data.objective.value > 0))
    span = data.unit + float(data.head.min())  # a makespan counts from the clock's zero, however long ago
    valued = with_weights(data, _TIE_BREAK * price / (data.objective.usual_cost(span) or span))
    valued = valued._replace(objective=valued.objective._replace(value=value))
    penalties = revision.penalties(price)._replace(trades_value=True)
    chosen = revision.search(
        valued, penalties, start, Effort(_WORK_UNITS // 2, _TEMPERATURE * price), deadline.share(0.5)
    )
    return None if chosen is None else arranged(revision, chosen, deadline)


def unsteady(revision: Revision, deadline: Deadline) -> Solution | None:
    """The same search with no price on changes, so that the old plan is only where it starts."""
    penalties = Penalties.none(revision.data)
    return revision.search(revision.data, penalties, revision.start, Effort(_UNSTEADY_WORK_UNITS, None), deadline)


def arranged(revision: Revision, chosen: Solution, deadline: Deadline) -> Solution:
    """The same tasks, with the changes that pay in the objective. One of no value may yet be dropped."""
    data = revision.data
    done = np.zeros(len(data.site), bool)
    done[chosen.order] = True
    required = np.where(data.loads.with_both_ends(done & (data.objective.value > 0)), 0.0, -np.inf)
    push(data.predecessors, data.topological[::-1].copy(), data.shortest, required)
    objective = data.objective._replace(
        value=np.where(data.loads.with_both_ends(required >= 0), np.inf, 0.0), possible=done
    )
    just_these = data._replace(objective=objective, topological=data.topological[done[data.topological]])
    work_units = _WORK_UNITS if (done == data.objective.possible).all() else _WORK_UNITS // 2  # as choosing took little
    return _arranged(revision, just_these, chosen, work_units, deadline) or chosen


def _arranged(
    revision: Revision, data: ProblemData, start: Solution, work_units: int, deadline: Deadline
) -> Solution | None:
    price = price_of_a_change(revision)
    return revision.search(data, revision.penalties(price), start, Effort(work_units, _TEMPERATURE * price), deadline)
