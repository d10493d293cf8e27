"""For each task, the tasks that a robot is most likely to do just before or after it."""

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import kernel
from lightning_magnet.scheduling.data.objective import leg_cost
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.travel import distance

_NEIGHBOURS = 60
_WAITING = 0.2  # what a robot's wait for a window counts, beside its travel
_FREE_TIME = 0.01
_PAIRS_BETWEEN_CLOCKS = 1_000_000


def neighbours_of(data: ProblemData, deadline: Deadline) -> IntArray:
    """(tasks, neighbours) the nearest first, beginning with the task itself. When time is up, the rest get any."""
    tasks = len(data.site)
    count = min(tasks, _NEIGHBOURS)
    found = (np.arange(tasks)[:, None] + np.arange(count)) % max(1, tasks)
    together = 1 + _PAIRS_BETWEEN_CLOCKS // max(1, tasks)
    # Where nothing else tells tasks apart, each gets neighbours of its own.
    jitter = 1e-6 * data.unit * np.random.default_rng(0).random(2 * tasks)
    weights = data.objective.weights
    # Where time costs nothing, the costs of the legs all but decide.
    per_cost = weights.leg_costs / (weights.travel + weights.makespan or _FREE_TIME * _usual_cost(data))
    for first in range(0, tasks, together):
        if first and deadline.passed:
            break
        apart = np.empty((min(together, tasks - first), tasks))
        _remoteness(data, first, float(np.median(data.travel.pace)), per_cost, jitter, apart)
        nearest = np.argpartition(apart, count - 1, axis=1)[:, :count]
        order = np.argsort(np.take_along_axis(apart, nearest, 1), axis=1)
        found[first : first + together] = np.take_along_axis(nearest, order, 1)
    return found


def _usual_cost(data: ProblemData) -> float:
    """Per unit of time, if a usual choice of legs were worth a usual step."""
    return data.objective.given.usual_gain(data.objective.weights) / data.unit or 1.0


@kernel
def _remoteness(
    data: ProblemData, first: int, pace: float, per_cost: float, jitter: FloatArray, apart: FloatArray
) -> None:
    for task in range(first, first + len(apart)):
        for other in range(len(data.site)):
            way = pace * distance(data.travel, task, other)
            costs = min(leg_cost(data.objective, task, other), leg_cost(data.objective, other, task))
            least = np.inf
            for earlier, later in ((task, other), (other, task)):
                wait = max(0.0, data.head[later] - way - data.latest[earlier])
                late = data.head[earlier] + data.shortest[earlier] + way + data.shortest[later] - data.latest[later]
                least = min(least, way + _WAITING * wait + max(0.0, late))
            apart[task - first, other] = least + per_cost * costs + jitter[task + other]
        apart[task - first, task] = -1.0
