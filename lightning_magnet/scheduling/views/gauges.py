"""The robots' charge and load over time, as the charts show them under the Gantt chart."""

from typing import NamedTuple

from lightning_magnet.scheduling.levels import Level
from lightning_magnet.scheduling.views.day import Day


class Gauge(NamedTuple):
    name: str
    levels: dict[int, Level]  # by robot
    limit_name: str
    limits: dict[int, float]  # of the robots that have one

    def line(self, robot: int, start: float, end: float) -> tuple[list[float], list[float]]:
        """The times and the amounts of its corners, over the whole of a chart."""
        times, amounts, _ = self.levels[robot]
        corners = [(min(start, times[0]), amounts[0]), *zip(times, amounts), (max(end, times[-1]), amounts[-1])]
        corners = [corner for corner, before in zip(corners, [None, *corners]) if corner != before]
        return [time for time, _ in corners], [amount for _, amount in corners]


def gauges(day: Day) -> list[Gauge]:
    problem = day.problem
    payloads = {robot: most for robot, most in enumerate(problem.cells("payload")) if most is not None}
    both = [
        Gauge(
            "charge", day.charge, "reserve", {each.robot: each.reserve for each in problem.batteries if each.reserve}
        ),
        Gauge("load", day.load, "payload", payloads),
    ]
    return [gauge for gauge in both if gauge.levels]
