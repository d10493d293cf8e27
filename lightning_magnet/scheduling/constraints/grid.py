"""The integers in which CP-SAT sees a problem's times, weights and values."""

import math
from dataclasses import dataclass

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.ticks import common_tick

_TIME_BITS = 44
_TIME_BITS_WITH_TRAVEL = 40
_TIME_BITS_WITH_BATTERIES = 38
_SUM_BITS = 60  # so that CP-SAT's sums stay in 64 bits
_FIXED_COST_BITS = 59
_WEIGHT_BITS = 27
_VALUE_BITS = _LOAD_BITS = 40
_FINE = 50
_MOST_HOPS = 2**20  # of all ways through chargers on one leg, in any model that is built
_MOST_FILL = 2**8  # times the length of the schedule
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Resolution:
    """Numbers as multiples of a step. If they are not exact ones, they are rounded down."""

    step: float
    exact: bool

    @classmethod
    def of(cls, numbers: FloatArray, largest: float, bits: int) -> "Resolution":
        tick = common_tick(numbers)
        if tick is not None and largest / tick <= 2**bits:
            return cls(float(tick), exact=True)
        return cls.fine(largest, bits)

    @classmethod
    def fine(cls, largest: float, bits: int) -> "Resolution":
        return cls(2.0 ** math.ceil(math.log2((largest or 1.0) / 2**bits)), exact=False)

    def down(self, number: float) -> int:
        return round(number / self.step) if self.exact else math.floor(number / self.step)

    def at_most(self, limit: float) -> int:
        """For a limit that need not be a multiple."""
        return math.floor(limit / self.step * (1 + _ROUNDING))


@dataclass(frozen=True)
class Grid:
    """What is not on the grid is rounded the lenient way, so that bounds and infeasibility hold."""

    origin: float  # the problem's time at 0
    end: float  # the problem's time by which all is over
    times: Resolution
    weights: Resolution
    values: Resolution
    loads: Resolution

    @classmethod
    def of(cls, data: ProblemData, end: float) -> "Grid":
        objective = data.objective
        rates = objective.weighted(objective.ramps)
        weights = np.array([objective.weights.makespan, objective.weights.travel])
        every_weight = np.append(weights, rates)
        weight_steps = Resolution.of(every_weight, every_weight.max(), _WEIGHT_BITS)
        steps_per_time = (weights.sum() + rates.max(0, initial=0).sum()) / weight_steps.step
        terms = max(1, steps_per_time) * max(data.duration.shape)
        bits = min(_TIME_BITS_WITH_TRAVEL if data.travel.moves else _TIME_BITS, _SUM_BITS - math.ceil(math.log2(terms)))
        origin = first_start(data)
        is_continuous = data.batteries.of["charges"].any()  # since a stop may last for any time
        if is_continuous:
            bits = min(bits, _TIME_BITS_WITH_BATTERIES)
        if data.batteries.apply:  # a robot's way from home is then timed on the grid too
            origin = max(origin - _time_to_get_ready(data), min(origin, data.available.min()))
        times = [
            data.duration.ravel(),
            data.predecessors.delay,
            data.release,
            data.available,
            objective.ramps["due"].ravel(),
        ]
        if data.travel.moves:
            table = np.append(data.travel.table(), data.travel.by_any_chargers().matrix if data.batteries.apply else ())
            times += [table * pace for pace in np.unique(data.travel.pace)]
        numbers = np.concatenate([*times, [origin]])
        # A fixed cost counts as so much time at one step of weight, so the grid of times must hold that too.
        fixed, all_fixed = _fixed_costs(data)
        numbers = np.append(numbers[numbers <= end * (1 + _ROUNDING)], fixed / weight_steps.step)
        largest = max(0.0, end - origin, all_fixed / weight_steps.step * 2.0 ** (bits - _FIXED_COST_BITS))
        if is_continuous:
            # Charge is counted in steps of charging, so the grid must hold a slow charger's whole fill too.
            largest = max(largest, min(_fill_times(data).max(), _MOST_FILL * largest))
        optional = objective.value[~data.required]
        loads = np.append(data.loads.of["delivered"], np.abs(data.loads.of["change"]))
        return cls(
            origin=origin,
            end=end,
            times=Resolution.fine(largest, bits) if is_continuous else Resolution.of(numbers, largest, bits),
            weights=weight_steps,
            values=Resolution.of(optional, optional.sum(), _VALUE_BITS),
            loads=Resolution.of(loads, loads.sum(), _LOAD_BITS),
        )

    def is_fine(self, data: ProblemData) -> bool:
        """Whether a usual task spans very many steps."""
        return data.unit > _FINE * self.times.step

    def fixed_cost(self, cost: float) -> int:
        """In the product of the steps of time and weight."""
        return self.times.down(cost / self.weights.step)

    def span(self, time: float) -> int:
        """A length of time. One past the end may be off the grid, and must not be rounded into it."""
        steps = self.times.down(time)
        return max(steps, self.latest(self.end) + 1) if self._is_past_the_end(time) else steps

    def _is_past_the_end(self, time: float) -> bool:
        return time > self.end * (1 + _ROUNDING)

    def earliest(self, time: float) -> int:
        """A moment, kept within a step of the end."""
        if self._is_past_the_end(time):
            return max(0, self.latest(self.end)) + 1
        return self.times.down(max(time - self.origin, -self.origin))

    def latest(self, time: float) -> int:
        steps = (max(min(time, self.end) - self.origin, -self.times.step)) / self.times.step
        return math.floor(steps + 1e-6) if self.times.exact else math.ceil(steps)


def _fixed_costs(data: ProblemData) -> tuple[FloatArray, float]:
    """Those of routes, pairs, prizes and legs, with their weights, and a sum that all of a model's do not exceed."""
    weights, given = data.objective.weights, data.objective.given
    pairs, prizes = weights.pair_costs * given.pairs.ravel(), weights.dropped * given.prizes
    once = np.concatenate([data.objective.route_costs(), pairs, prizes])
    legs = weights.leg_costs * given.legs.ravel()
    of_a_robot = legs.sum()
    if data.batteries.apply:
        chargers = data.batteries.chargers
        hops = sum(math.perm(chargers, stops) * (1 + stops) for stops in range(chargers + 1)) + 2 * chargers
        of_a_robot = legs.max(initial=0) * (len(data.site) + 1) ** 2 * min(hops, _MOST_HOPS)
    return np.append(once, legs), float(once.sum() + len(data.available) * of_a_robot)


def _fill_times(data: ProblemData) -> FloatArray:
    batteries = data.batteries.of
    return batteries["capacity"] / np.where(batteries["charges"], batteries["rate"], np.inf)


def _time_to_get_ready(data: ProblemData) -> float:
    """In so long the robots could, one after another, each come by way of chargers to any place with any charge."""
    leg = data.travel.table().max() * data.travel.pace
    return float((data.batteries.chargers + 1) * (leg + _fill_times(data)).sum())


def first_start(data: ProblemData) -> float:
    """A time before which no task starts, and no schedule ends."""
    return float(data.head[data.objective.possible].min()) if data.required.any() else 0.0
