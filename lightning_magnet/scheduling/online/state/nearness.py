"""Which jobs may not overlap, found without looking at them all."""

import math
from collections.abc import Hashable, Iterator
from itertools import product

from lightning_magnet.scheduling.online.state.jobs import OpenTask
from lightning_magnet.scheduling.problem import TOLERANCE


class Nearness:
    """Jobs by their named places, and by the cells of a grid that is wider than any safety radius."""

    def __init__(self, share_locations: bool) -> None:
        self._share_locations = share_locations
        self._width = 0.0  # with no radius, a cell is one point
        self._cells: dict[Hashable, dict[str, OpenTask]] = {}

    def add(self, job: OpenTask) -> None:
        self._widen(job.task.safety_radius)
        for key in self._keys(job, (0,)):
            self._cells.setdefault(key, {})[job.task.name] = job

    def remove(self, job: OpenTask) -> None:
        for key in self._keys(job, (0,)):
            del self._cells[key][job.task.name]
            if not self._cells[key]:
                del self._cells[key]

    def near(self, job: OpenTask) -> list[str]:
        """The names of the others that it may not overlap, in alphabetical order."""
        if not self._cells:
            return []
        self._widen(job.task.safety_radius)
        around = (self._cells[key] for key in self._keys(job, (-1, 0, 1)) if key in self._cells)
        return sorted({name for cell in around for name, other in cell.items() if _conflict(job, other)})

    def _keys(self, job: OpenTask, steps: tuple[int, ...]) -> Iterator[Hashable]:
        if job.task.place is not None:
            yield job.task.place, job.charger  # a stop's place is its slot
        point = job.spot.point
        if point is None or job.charger is not None or self._share_locations:
            return
        if not self._width:
            yield point
            return
        for across, along in product(steps, steps):
            yield point[0] // self._width + across, point[1] // self._width + along

    def _widen(self, radius: float) -> None:
        """To twice what is needed, so that growing radii seldom cost a new grid."""
        if radius * (1 + 2 * TOLERANCE) > self._width:
            jobs = {name: job for cell in self._cells.values() for name, job in cell.items()}
            self._width, self._cells = 2 * radius, {}
            for job in jobs.values():
                self.add(job)


def _conflict(job: OpenTask, other: OpenTask) -> bool:
    """Of two that share a cell or a place."""
    if job is other:
        return False
    if job.task.place is not None and job.task.place == other.task.place:
        return True
    if job.spot.point is None or other.spot.point is None:
        return False
    reach = max(job.task.safety_radius, other.task.safety_radius) * (1 + TOLERANCE)
    return math.dist(job.spot.point, other.spot.point) <= reach
