"""Handing out tasks one at a time, as a dispatcher does, who sees where each robot is by then and how much it has.

No sum of costs says that each task takes what is best for it in its turn. So the network first plays such a dispatcher,
and the odds of its choices are a part of the costs.
"""

from collections.abc import Callable, Sequence

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.learning.costs.search import ProblemColumns, excess
from lightning_magnet.learning.costs.tables import padded

TURN_COLUMNS = (
    "distance from the last task",
    "that distance over the least",
    "tasks so far",
    "tasks so far over the least",
    "has no task yet",
    "time until free",
    "is busy",
    "finish over the earliest",
    "load with the task",
    "is overloaded by the task",
)
# From each problem's task and its (problems, robots, columns) numbers, to how often each robot takes it.
Choose = Callable[[IntArray, FloatArray], FloatArray]


def play_turns(
    descriptions: Sequence[ProblemColumns], able: BoolArray, orders: Sequence[IntArray], choose: Choose
) -> FloatArray:
    """(problems, tasks, robots, columns) how each robot stood when it was the task's turn. `able` is padded."""
    count, tasks, robots = able.shape
    rows = np.arange(count)
    order = np.stack([np.append(own, np.arange(len(own), tasks)) for own in orders])
    pace, duration, release, free, takes = (
        padded([getattr(each, name) for each in descriptions])
        for name in ("pace", "duration", "release", "available", "load")
    )
    travels = any(each.distance is not None for each in descriptions)
    distances = padded([np.zeros((1, 1)) if each.distance is None else each.distance for each in descriptions])
    last = padded([len(own) + np.arange(len(each.pace)) for own, each in zip(orders, descriptions)])
    taken, load = np.zeros((2, count, robots))
    found = np.zeros((count, tasks, robots, len(TURN_COLUMNS)))
    for task in order.T:
        can = able[rows, task]
        distance = distances[rows[:, None], last, task[:, None]] if travels else np.zeros((count, robots))
        wait = np.maximum(0, free - release[rows, task, None])
        finish = np.maximum(free + distance * pace, release[rows, task, None]) + duration[rows, task]
        loaded = load + takes[rows, task]
        columns = (
            *(distance, excess(distance, can, 1), taken, excess(taken, can, 1), taken == 0),
            *(wait, wait > 0, excess(finish, can, 1), np.minimum(loaded, 2), loaded > 1 + 1e-9),
        )
        found[rows, task] = numbers = np.stack(columns, -1)
        chosen = choose(task, numbers)
        last = np.where(chosen > 0, task[:, None], last)
        free = np.where(chosen > 0, finish, free)
        load = load + chosen * takes[rows, task]
        taken = taken + chosen
    return found
