"""Seeded generators of the kinds of assignment problem."""

from functools import partial

import numpy as np

from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core import limits
from lightning_magnet.core.generator import Generator

# Each kind's usual shape: agents by tasks.
_SHAPES = {
    "continuous": (10, 10),
    "discrete": (10, 10),
    "scarce": (10, 50),
    "low-probability": (20, 20),
    "correlated": (20, 20),
    "spatial": (20, 40),
    "unit-cost": (20, 40),
    "sparse": (40, 40),
}
_TASKS_PER_AGENT = 8  # in a sparse problem


def generate(kind: str, shape: tuple[int, int], rng: np.random.Generator) -> AssignmentProblem:
    if kind == "unit-cost":
        return unit_cost(shape, rng)
    if kind == "sparse":
        return sparse(shape, rng)
    agents, tasks = shape
    limits.require_at_most(agents * tasks, limits.ASSIGNMENT_PAIRS, "pairs")
    capacity = rng.uniform(1, 3, agents)
    reward = rng.uniform(1, 10, tasks)
    probability = rng.uniform(0.1, 0.9, shape)
    cost = rng.uniform(0.5, 1, shape)
    if kind == "discrete":
        capacity, cost = rng.integers(1, 4, agents).astype(float), np.ones(shape)
    elif kind == "low-probability":
        probability = rng.uniform(0.02, 0.3, shape)
    elif kind == "correlated":
        probability = np.clip(0.8 * (cost - 0.4) + rng.normal(0, 0.03, shape), 0.01, 0.99)
    elif kind == "spatial":
        distance = np.linalg.norm(rng.random((agents, 1, 2)) - rng.random((1, tasks, 2)), axis=2)
        probability = 0.9 * np.exp(-3 * distance) * (rng.random(shape) >= 0.4)
        cost, reward = 0.4 + distance, rng.lognormal(1.0, 0.8, tasks)
    # Six decimals keep stored datasets small, and the same on every platform.
    return AssignmentProblem(capacity.round(6), reward.round(6), probability.round(6), cost.round(6))


def unit_cost(shape: tuple[int, int], rng: np.random.Generator, capacity: int | None = None) -> AssignmentProblem:
    """As the public weapon-target problems are drawn. All agents have one capacity, by default 1, 2 or 3 at random."""
    agents, tasks = shape
    limits.require_at_most(agents * tasks, limits.ASSIGNMENT_PAIRS, "pairs")
    capacities = np.full(agents, capacity or rng.integers(1, 4))
    return AssignmentProblem(capacities, rng.integers(1, 100, tasks), rng.random(shape).round(6))


def sparse(shape: tuple[int, int], rng: np.random.Generator) -> AssignmentProblem:
    """Like `continuous`, but each agent can attempt only a few tasks. No matrix is built."""
    agents, tasks = shape
    reach = min(_TASKS_PER_AGENT, tasks)
    limits.require_at_most(agents * reach, limits.ASSIGNMENT_PAIRS, "pairs")
    # Sorted draws that are then spread one apart are all different.
    task = np.sort(rng.integers(0, tasks - reach + 1, (agents, reach))) + np.arange(reach)
    probability = rng.uniform(0.1, 0.9, task.size).round(6)
    cost = rng.uniform(0.5, 1, task.size).round(6)
    pairs = (np.repeat(np.arange(agents), reach), task.ravel(), probability, cost)
    return AssignmentProblem(rng.uniform(1, 3, agents).round(6), rng.uniform(1, 10, tasks).round(6), pairs=pairs)


GENERATORS = {kind: Generator(partial(generate, kind), shape) for kind, shape in _SHAPES.items()}
