"""The policy that expects noise: a plan pays for each task's chance of missing its deadline, times what that costs.

The chance is taken as two ramps in the task's finish. A steep one covers the usual noise just before the deadline. A
long one covers what is rarer: a long overrun, and urgent work that is yet to arrive.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.arguments import Weights
from lightning_magnet.scheduling.data.objective import RAMP
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.online.policies.quiet import FULL_LOAD
from lightning_magnet.scheduling.online.policies.searching import Pricing, revision_of
from lightning_magnet.scheduling.online.revision.priced import priced
from lightning_magnet.scheduling.online.revision.steady import steady, unsteady
from lightning_magnet.scheduling.online.state.load import step_and_load
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.plan import Schedule

_LATENESS = Weights._fields.index("lateness")
_LEAST_DEVIATION = 0.03  # as a share of a task and its way there
_EXACT_TASKS = 3  # that must have taken just their stated times, for a site to count as exact


@dataclass(frozen=True)
class Hedging:
    """Values count in the usual value of recent tasks, and times in steps, as `Pricing` does.

    Attributes:
        required: What missing a required task costs, in times the greatest value.
        deviations: Before its deadline, at which a task's steep ramp begins. It rises to a chance of a half.
        reach: Before its deadline, in times its own length, at which the long ramp begins.
        rare: The chance to which that one rises.
        lateness: The price of each step by which a task that is late anyway grows later.
        least_load: At which robots' time is priced while tasks arrive, as peaks come on quiet days too.
        caution: By how many deviations of a step a busy robot is taken to be late.
        pricing: The prices of robots' time below the full load, where they turn no task away.
    """

    required: float = 10.0
    deviations: float = 3.5
    reach: float = 2.7
    rare: float = 0.08
    lateness: float = 0.1
    least_load: float = 0.5
    caution: float = 0.3
    pricing: Pricing = field(default_factory=lambda: Pricing(time_price=0.055, travel_price=0.03, price_growth=0.04))

    def __call__(self, situation: Situation) -> Schedule | None:
        problem, data = situation.problem, situation.data
        assert data is not None
        step, load = step_and_load(situation)
        usual, greatest = _values(situation)
        is_busy = bool(situation.arrival_rate) and load > 0
        is_overloaded = is_busy and situation.least_load() >= FULL_LOAD
        pricing = Pricing() if is_overloaded else self.pricing
        prices = pricing.shadow_prices(problem, step, max(load, self.least_load), usual)
        ramps = self._ramps(situation, step, usual, greatest)
        delay = self.caution * situation.noise.deviation(step / 2, step / 2) / float(data.scale.to_time(1.0))
        is_delayed = ~situation.idle
        is_delayed[(data.duration[list(situation.on_board)] < np.inf).any(0)] = False  # their deadlines must still hold
        data = data._replace(available=data.available + delay * is_delayed)
        revision = revision_of(situation, _with_ramps(data, ramps, prices.objective))
        deadline = situation.options.deadline
        if is_busy:
            solution = priced(revision, prices, deadline, usual, turns_away=is_overloaded)
        elif situation.gives_up or not len(situation.followed.task):
            solution = unsteady(revision, deadline)
        else:
            solution = steady(revision, revision.start, deadline)
        return None if solution is None else solution.schedule(data)

    def _ramps(self, situation: Situation, step: float, usual: float, greatest: float) -> np.ndarray:
        """(tasks, 2) in the problem's own units of time and of value."""
        problem, data = situation.problem, situation.data
        assert data is not None
        work = data.scale.to_time(data.shortest)
        leg = max(0.0, step - float(work.mean())) / 2
        earliest = data.scale.to_time(data.head + data.shortest)
        length = np.maximum(work + leg + _carrying(situation), 0.1 * step)
        noise = situation.noise
        spread = np.hypot(noise.legs.deviation * (length - work), noise.work.deviation * work)
        steep = self.deviations * np.maximum(spread, _LEAST_DEVIATION * length)

        value = np.where(problem.partner >= 0, 2 * problem.value, problem.value)
        value[list(situation.on_board)] = list(situation.on_board.values())
        hard_cost = np.minimum(value, self.required * greatest)
        weight = problem.numbers("soft_deadline_weight") * problem.objective.lateness
        soft_cost = usual * weight / (max(problem.objective) or 1.0)
        is_soft = (problem.soft_deadline < problem.deadline) & (weight > 0)
        is_late = is_soft & (earliest > problem.soft_deadline)
        is_soft &= ~is_late
        due = np.where(is_soft, problem.soft_deadline, problem.deadline)
        cost = np.where(is_soft, soft_cost, hard_cost)

        ramps = np.zeros((len(due), 2), RAMP)
        ramps["due"] = np.maximum(0, np.column_stack([due - self.reach * length, due - steep]))
        ramps["amount"] = np.column_stack([self.rare / (self.reach * length), 0.5 / steep]) * cost[:, None]
        is_late |= np.isin(np.arange(len(due)), list(situation.on_board)) & (due == np.inf)
        ramps["due"][is_late, 0] = 0.0
        ramps["amount"][is_late, 0] = self.lateness * np.maximum(soft_cost, usual * (weight == 0))[is_late] / step
        return ramps


def _carrying(situation: Situation) -> FloatArray:
    """(tasks,) for a drop-off, the way from its pickup."""
    problem = situation.problem
    found = np.zeros(problem.shape[0])
    if problem.shipments:
        pickup, dropoff = np.array([shipment[:2] for shipment in problem.shipments]).T
        found[dropoff] = problem.travel_time(0, pickup, dropoff)
    return found


def _values(situation: Situation) -> tuple[float, float]:
    """The usual and the greatest of the recent optional tasks."""
    values = situation.demand().value
    values = values[(values > 0) & (values < np.inf)]
    return (float(values.mean()), float(values.max())) if len(values) else (1.0, 1.0)


def _with_ramps(data: ProblemData, ramps: np.ndarray, objective_price: float) -> ProblemData:
    """They join the term for lateness, in the units of the objective."""
    weights = data.objective.weights._replace(lateness=data.objective.weights.lateness or 1.0)
    ramps = ramps[:, (ramps["due"] < np.inf).any(0)]
    ramps["term"] = _LATENESS
    ramps["due"] /= float(data.scale.to_time(1.0))
    ramps["amount"] /= weights.lateness * objective_price
    both = np.ascontiguousarray(np.concatenate([data.objective.ramps, ramps], axis=1))
    return data._replace(objective=data.objective._replace(weights=weights, ramps=both))


def has_risks(situation: Situation) -> bool:
    """Whether a deadline could be missed through noise. Until a site has proved exact, a required task's could."""
    problem, noise = situation.problem, situation.noise
    has_deadline = problem.deadline < np.inf
    if noise.is_seen:
        return bool(has_deadline.any() or (problem.soft_deadlines and problem.objective.lateness))
    is_required = situation.gives_up | (problem.value == np.inf)
    return bool(noise.work.samples < _EXACT_TASKS and situation.arrival_rate and (has_deadline & is_required).any())


def hedged(otherwise: Callable[[Situation], Schedule | None], situation: Situation) -> Schedule | None:
    return Hedging()(situation) if has_risks(situation) else otherwise(situation)
