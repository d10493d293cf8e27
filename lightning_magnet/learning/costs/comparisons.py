"""Columns that compare a task's feature with a robot's, such as a weight with a strength, or a zone with a zone.

Hidden layers could learn those, but only roughly, and a small error in the costs can give a route to another robot.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from lightning_magnet.learning.costs.search import NamedColumns

_MOST_COMPARED = 12  # pairs of features
_LEAST_OVERLAP = 0.1  # of two features' ranges, as a share of the range of both


def comparable(problems: Sequence[tuple[NamedColumns, NamedColumns]]) -> list[tuple[str, str]]:
    """The pairs of a task's feature and a robot's that may be in the same unit, since their ranges overlap."""
    of_tasks = _ranges(tasks for tasks, _ in problems)
    of_robots = _ranges(robots for _, robots in problems)
    overlaps = {}
    for first, (low, high) in of_tasks.items():
        for second, (other_low, other_high) in of_robots.items():
            shared = min(high, other_high) - max(low, other_low)
            overlap = shared / (max(high, other_high) - min(low, other_low))
            if overlap > _LEAST_OVERLAP:
                overlaps[first, second] = overlap
    return sorted(overlaps, key=overlaps.__getitem__, reverse=True)[:_MOST_COMPARED]


def _ranges(tables: Iterable[NamedColumns]) -> dict[str, tuple[float, float]]:
    """Of the features with more than two values. The others need no comparing, since a product does that."""
    values: dict[str, set[float]] = {}
    for table in tables:
        for name, column in table.items():
            values.setdefault(name, set()).update(column[np.isfinite(column)].tolist())
    return {name: (min(each), max(each)) for name, each in values.items() if len(each) > 2}


def comparisons(of_tasks: NamedColumns, of_robots: NamedColumns, compared: Sequence[tuple[str, str]]) -> NamedColumns:
    """Columns of shape (tasks, robots)."""
    columns = {}
    for first, second in compared:
        if first in of_tasks and second in of_robots:
            difference = of_tasks[first][:, None] - of_robots[second]
            for side, excess in (("over", np.maximum(difference, 0)), ("under", np.maximum(-difference, 0))):
                columns[f"{first} {side} {second}"] = excess
                columns[f"{first} is {side} {second}"] = np.sign(excess)
    return columns
