"""A generator and a baseline from outside the package: `data.problems=[docks:docks:10x20]` and `docks:nearest`."""

import numpy as np

import lightning_magnet as lm


def docks(shape: tuple[int, int], rng: np.random.Generator) -> lm.AssignmentProblem:
    """Boats along a quay, whose attempts cost more and succeed less often the further away the berth is."""
    boats, berths = shape
    distance = np.abs(rng.random((boats, 1)) - rng.random(berths))
    return lm.AssignmentProblem(
        rng.uniform(1, 3, boats), rng.uniform(1, 10, berths), 0.9 - 0.7 * distance, 0.5 + distance
    )


def nearest(problem: lm.AssignmentProblem, options: lm.Options) -> list[lm.Row]:
    """Each agent tries its cheapest task once."""
    cost = np.where(problem.probability > 0, problem.cost, np.inf)
    return [
        {"agent": at, "task": int(row.argmin())} for at, row in enumerate(cost) if row.min() <= problem.capacity[at]
    ]
