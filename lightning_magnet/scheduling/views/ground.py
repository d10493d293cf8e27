"""Where a problem's places are on the map, and the ways between them."""

import numpy as np

from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.stops import charger_nodes

Point = list[float] | None  # on the map

_MOST_LANES = 20_000  # past which they would be slow to draw, and could not be told apart


class Ground:
    """A place that has no location of its own is where its node is, and the other way round.

    Attributes:
        points: (places, 2) NaN for one that is nowhere.
        lanes: The two ends of each lane that can be drawn.
    """

    def __init__(self, problem: SchedulingProblem) -> None:
        self.points = problem.points[:, :2].copy()
        self._network = network = problem.lanes
        self._located = {name: list(location[:2]) for name, location in problem.nodes or () if location}
        self._nodes: list[str | None] = []
        self._between: dict[tuple[str, str], list[list[float]]] = {}
        self.lanes: list[tuple[list[float], list[float]]] = []
        if network is None:
            return
        at_chargers = charger_nodes(network, problem.chargers, problem.charger_names)
        self._nodes = [*(problem.task_nodes or ()), *(problem.home_nodes or ()), *at_chargers]
        for place, node in enumerate(self._nodes):
            if node is not None and (point := self.point(place)):
                self._located.setdefault(node, point)
        for place, node in enumerate(self._nodes):
            if np.isnan(self.points[place, 0]) and node in self._located:
                self.points[place] = self._located[node]
        ends = [(lane.origin, lane.target) for lane in network if {lane.origin, lane.target} <= self._located.keys()]
        if len(ends) <= _MOST_LANES:
            self.lanes = [(self._located[origin], self._located[target]) for origin, target in ends]

    def point(self, place: int) -> Point:
        return None if np.isnan(self.points[place, 0]) else self.points[place].tolist()

    def between(self, origin: int, target: int) -> list[list[float]]:
        """The nodes that a robot passes from one place to the other. There are none without lanes to draw."""
        if self._network is None or not self.lanes:
            return []
        first, last = self._nodes[origin], self._nodes[target]
        if first is None or last is None:
            return []
        if (first, last) not in self._between:
            passed = self._network.path(first, last)[1:-1]
            self._between[first, last] = [self._located[node] for node in passed if node in self._located]
        return self._between[first, last]
