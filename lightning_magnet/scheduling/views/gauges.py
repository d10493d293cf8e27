"""The robots' charge and load over time, as the charts show them under the Gantt chart."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.scheduling.levels import Level
from lightning_magnet.scheduling.views.day import Day


class Gauge(NamedTuple):
    name: str
    levels: dict[int, Level]  # by robot
    limit_name: str
    limits: list[float]  # the different ones that the robots have

    def line(self, robot: int, start: float, end: float) -> tuple[list[float], list[float]]:
        """The times and the amounts of its corners, over the whole of a chart."""
        times, amounts, _ = self.levels[robot]
        corners = [(min(start, times[0]), amounts[0]), *zip(times, amounts), (max(end, times[-1]), amounts[-1])]
        corners = [corner for corner, before in zip(corners, [None, *corners]) if corner != before]
        return [time for time, _ in corners], [amount for _, amount in corners]


def gauges(day: Day) -> list[Gauge]:
    problem = day.problem
    payloads = problem.numbers("payload")
    both = [
        Gauge("charge", day.charge, "reserve", sorted({each.reserve for each in problem.batteries if each.reserve})),
        Gauge("load", day.load, "payload", np.unique(payloads[payloads < np.inf]).tolist()),
    ]
    return [gauge for gauge in both if gauge.levels]
