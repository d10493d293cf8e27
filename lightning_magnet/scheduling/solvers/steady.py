"""The steady search: each change to the plan being followed must gain its price, in value or in the objective."""

import numpy as np

from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.precedence import push
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.charges import Charges
from lightning_magnet.scheduling.solvers.revision import Effort, Revision, with_weights
from lightning_magnet.scheduling.state import Solution

STEADINESS = 0.25  # changing a share of the tasks must gain this times that share
_FEWEST_TASKS = 20  # a smaller plan's changes are priced as if it had so many
_VISITS = 3500  # per task
_UNSTEADY_VISITS = 9000
_TEMPERATURE = 1.0  # at first, in changes
_TIE_BREAK = 1e-6  # the objective's weight while value is sought, in changes per span of time


def value_of_a_change(shop: Shop) -> float:
    """The value that a change must save."""
    values = shop.goal.value[~shop.required & shop.goal.possible]
    return STEADINESS * float(values.sum()) / max(len(values), _FEWEST_TASKS)


def price_of_a_change(revision: Revision) -> float:
    """What a change must take off the objective, of which the time that has passed is no part."""
    shop = revision.shop
    weights = shop.goal.weights
    to_come = revision.start.objective - weights.makespan * float(shop.head.min())
    least = shop.unit * sum(weights)
    return STEADINESS * max(to_come, least) / max(len(revision.start.order), _FEWEST_TASKS)


def steady(revision: Revision, start: Solution, deadline: Deadline) -> Solution | None:
    """First choose the tasks for their value, and then arrange them. None if a required task finds no room."""
    shop = revision.shop
    price = value_of_a_change(shop)
    if not price:
        return _arranged(revision, shop, start, _VISITS, deadline)
    # Dropping a task that the plan has is a change too.
    value = shop.goal.value + price * (revision.followed & (shop.goal.value > 0))
    span = shop.unit + float(shop.head.min())  # a makespan counts from the clock's zero, however long ago
    valued = with_weights(shop, _TIE_BREAK * price / (span * (sum(shop.goal.weights) or 1)))
    valued = valued._replace(goal=valued.goal._replace(value=value))
    charges = revision.charges(price)._replace(trades_value=True)
    chosen = revision.search(valued, charges, start, Effort(_VISITS // 2, _TEMPERATURE * price), deadline.share(0.5))
    return None if chosen is None else arranged(revision, chosen, deadline)


def unsteady(revision: Revision, deadline: Deadline) -> Solution | None:
    """The same search with no price on changes, so that the old plan is only where it starts."""
    charges = Charges.none(revision.shop)
    return revision.search(revision.shop, charges, revision.start, Effort(_UNSTEADY_VISITS, None), deadline)


def arranged(revision: Revision, chosen: Solution, deadline: Deadline) -> Solution:
    """The same tasks, with the changes that pay in the objective. One of no value may yet be dropped."""
    shop = revision.shop
    done = np.zeros(len(shop.site), bool)
    done[chosen.order] = True
    required = np.where(done & (shop.goal.value > 0), 0.0, -np.inf)
    push(shop.awaited, shop.topological[::-1].copy(), shop.shortest, required)
    goal = shop.goal._replace(value=np.where(required >= 0, np.inf, 0.0), possible=done)
    just_these = shop._replace(goal=goal, topological=shop.topological[done[shop.topological]])
    visits = _VISITS if (done == shop.goal.possible).all() else _VISITS // 2  # as choosing took little
    return _arranged(revision, just_these, chosen, visits, deadline) or chosen


def _arranged(revision: Revision, shop: Shop, start: Solution, visits: int, deadline: Deadline) -> Solution | None:
    price = price_of_a_change(revision)
    return revision.search(shop, revision.charges(price), start, Effort(visits, _TEMPERATURE * price), deadline)
