"""How far legs and tasks stray from their stated times, as a fleet learns it from the events that it is told of."""

import math
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

_SAMPLES = 200  # the latest, so that the estimate follows a site that changes
_FEWEST = 5  # before a lasting bias is believed, or any sample is taken for an outlier
_OUTLIER = 3.5  # deviations from the median
_MAD_TO_DEVIATION = 1.4826  # in a normal distribution
_MOST_DEVIATION = 0.5
_MOST_RATIO = 100.0
_ROUNDING = 1e-6


class Spread(NamedTuple):
    """Of the true time over the stated one.

    Attributes:
        pace: Its usual value, by which forecasts are scaled. It is 1 until the evidence says otherwise.
        deviation: The standard deviation of its logarithm, without the outliers.
        longest: The most that it has been.
        samples: How many times these rest on.
    """

    pace: float = 1.0
    deviation: float = 0.0
    longest: float = 1.0
    samples: int = 0


class SiteNoise(NamedTuple):
    """What a fleet has learned of its legs and of its work."""

    legs: Spread = Spread()
    work: Spread = Spread()

    @property
    def is_seen(self) -> bool:
        """Whether anything has taken other than its stated time."""
        return self.legs[:3] != _EXACT or self.work[:3] != _EXACT

    def deviation(self, leg: float, work: float) -> float:
        """Of the time that a leg and then some work take."""
        return math.hypot(self.legs.deviation * leg, self.work.deviation * work)


_EXACT = Spread()[:3]


@dataclass
class Timings:
    """The latest stated and true times of one kind."""

    samples: deque[tuple[float, float]] = field(default_factory=deque)

    def add(self, stated: float, since: float, until: float) -> None:
        taken = until - since
        rounding = _ROUNDING * stated + 1e-13 * until
        if stated <= rounding:
            return
        self.samples.append((stated, stated if abs(taken - stated) <= rounding else taken))
        if len(self.samples) > _SAMPLES:
            self.samples.popleft()
        vars(self).pop("spread", None)

    @cached_property
    def spread(self) -> Spread:
        """Long times count for more, since a late message alone can double a short one."""
        if all(stated == taken for stated, taken in self.samples):
            return Spread(samples=len(self.samples))
        stated, taken = np.array(self.samples).T
        logs = np.log(np.clip(taken / stated, 1 / _MOST_RATIO, _MOST_RATIO))
        longest = max(1.0, math.exp(logs.max()))
        bias = 0.0
        if len(logs) >= _FEWEST:
            centre = _weighted_median(logs, stated)
            reach = _OUTLIER * _MAD_TO_DEVIATION * _weighted_median(np.abs(logs - centre), stated)
            logs = np.clip(logs, centre - reach, centre + reach)
            mean = float(logs @ stated / stated.sum())
            if abs(mean) > 2 * logs.std() / math.sqrt(len(logs)):
                bias = mean
        deviation = math.sqrt((logs - bias) ** 2 @ stated / stated.sum())
        return Spread(math.exp(bias), min(deviation, _MOST_DEVIATION), longest, len(logs))


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = values.argsort(kind="stable")
    summed = weights[order].cumsum()
    return float(values[order[summed.searchsorted(summed[-1] / 2)]])
