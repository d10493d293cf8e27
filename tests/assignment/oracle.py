"""Tiny assignment problems, and their optimum by enumeration."""

from itertools import product

import numpy as np
from hypothesis import strategies as st

import lightning_magnet as lm


@st.composite
def tiny_problems(draw):
    agents, tasks = draw(st.integers(1, 3)), draw(st.integers(1, 3))

    def matrix(values):
        return [[draw(values) for _ in range(tasks)] for _ in range(agents)]

    return lm.AssignmentProblem(
        capacity=[draw(st.sampled_from([0, 0.4, 1, 1.5, 2.1])) for _ in range(agents)],
        reward=[draw(st.sampled_from([0, 1, 2.5, 7, 100])) for _ in range(tasks)],
        probability=matrix(st.sampled_from([0, 1]) | st.floats(0.01, 0.99)),
        cost=matrix(st.sampled_from([0.5, 0.7, 1]) | st.floats(0.5, 1.2)),
    )


def best_by_enumeration(problem):
    failures = np.ones((1, problem.shape[1]))
    for capacity, chances, costs in zip(problem.capacity, problem.probability, problem.cost):
        bundles = np.array(list(product(*(range(int(capacity / cost + 1e-9) + 1) for cost in costs))))
        bundles = bundles[bundles @ costs <= capacity + 1e-9]
        failures = (failures[:, None] * (1 - chances) ** bundles).reshape(-1, problem.shape[1])
    return ((1 - failures) @ problem.reward).max()


def is_optimal(problem, objective, best):
    """Within 1e-4 of the collected or the missed reward, whichever is less, or else of rounding."""
    return abs(best - objective) <= max(1e-4 * min(best, problem.worth.sum() - objective), 1e-9 * best)
