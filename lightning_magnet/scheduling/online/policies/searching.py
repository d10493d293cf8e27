"""The policies that search: for the most value, steadily, or with prices on what later tasks will need."""

from dataclasses import dataclass

import numpy as np

from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.online.revision.fitting import is_for_a_fleet, what_fits_the_fleet
from lightning_magnet.scheduling.online.revision.priced import ShadowPrices, priced
from lightning_magnet.scheduling.online.revision.short_search import Revision
from lightning_magnet.scheduling.online.revision.steady import arranged, steady, unsteady
from lightning_magnet.scheduling.online.state.load import step_and_load
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.terms import route_costs

_LEAST_LOAD = 0.3  # below which the prices are too low to steer the search


def revision_of(situation: Situation, data: ProblemData | None = None) -> Revision:
    """`data` may have another objective than the situation's own."""
    data = data or situation.data
    assert data is not None
    start = what_fits_the_fleet(situation.problem, data, situation.followed) if is_for_a_fleet(data) else None
    return Revision(data, situation.followed, situation.options, start, is_brief=situation.is_part)


def _schedule(revision: Revision, solution: Solution | None) -> Schedule | None:
    return None if solution is None else solution.schedule(revision.data)


def most_value(situation: Situation) -> Schedule | None:
    """The least dropped value and then the best objective, as if nothing more would arrive."""
    revision = revision_of(situation)
    return _schedule(revision, unsteady(revision, situation.options.deadline))


def steadily(situation: Situation) -> Schedule | None:
    """The same, but each change must gain its price. No required task is given up for the sake of that."""
    if situation.gives_up or not len(situation.followed.task):
        return most_value(situation)
    revision = revision_of(situation)
    return _schedule(revision, steady(revision, revision.start, situation.options.deadline))


def by_shadow_prices(situation: Situation, shadow_prices: ShadowPrices) -> Schedule | None:
    """The plan that earns most at these prices.

    Where lateness or robots cost, or tasks are required, the objective matters too much to be one price among others.
    The tasks chosen are then arranged for it.
    """
    deadline = situation.options.deadline
    revision = revision_of(situation)
    objective = revision.data.objective
    has_more_to_it = revision.data.required.any() or bool(objective.ramps.size or objective.fixed_costs.size)
    chosen = priced(revision, shadow_prices, deadline.share(0.5) if has_more_to_it else deadline)
    if chosen is not None and not len(chosen.order) and situation.idle.all():
        return most_value(situation)  # there may be no further event to wait for
    return _schedule(revision, arranged(revision, chosen, deadline) if chosen and has_more_to_it else chosen)


@dataclass(frozen=True)
class Pricing:
    """The policy "priced". Its prices are the same in any units, and fall to nothing as tasks stop arriving.

    Values count in the mean value of the pending tasks, and times in steps, which `step_and_load` defines.
    The first three prices grow in proportion to the load.

    Attributes:
        time_price: Of a robot's step, at a load of 1.
        travel_price: Added to it for travel.
        price_growth: Added to it for each step that a task starts from now.
        speed_power: A robot's price grows as this power of its speed.
        skill_power: And as this power of the number of its skills.
        objective_price: Of a step of the problem's own objective.
    """

    time_price: float = 0.084
    travel_price: float = 0.03
    price_growth: float = 0.13
    speed_power: float = 1.3
    skill_power: float = 1.2
    objective_price: float = 0.01

    def __call__(self, situation: Situation) -> Schedule | None:
        problem = situation.problem
        can_expire = (problem.deadline < np.inf) | (problem.shift_end < np.inf).any()
        at_stake = can_expire & (problem.value > 0) & (problem.value < np.inf)
        if situation.gives_up or not situation.arrival_rate or not at_stake.any():
            return steadily(situation)
        step, load = step_and_load(situation)
        if load <= _LEAST_LOAD:
            return steadily(situation)
        value = float(problem.value[problem.value < np.inf].mean())
        return by_shadow_prices(situation, self.shadow_prices(problem, step, load, value))

    def shadow_prices(self, problem: SchedulingProblem, step: float, load: float, value: float) -> ShadowPrices:
        robots = problem.shape[1]
        time_value = np.array([max(1, len(held)) for held in problem.skills or [()] * robots]) ** self.skill_power
        if problem.speed is not None:
            time_value = time_value * problem.speed**self.speed_power
        weights = sum(problem.objective) + float(route_costs(problem).max()) / step
        return ShadowPrices(
            robot_time=load * self.time_price * value / step * time_value / time_value.mean(),
            travel=load * self.travel_price * value / step,
            price_growth=load * self.price_growth * value / step**2,
            objective=self.objective_price * value / step / (weights or 1),
        )
