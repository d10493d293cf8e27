"""`unit-cost` problems whose agents have a chosen capacity, named in a config as `unit_costs:two:300x600`."""

import numpy as np

import lightning_magnet as lm
from lightning_magnet.assignment.generators import unit_cost
from lightning_magnet.core.generator import Shape


def one(shape: Shape, rng: np.random.Generator) -> lm.AssignmentProblem:
    return unit_cost(shape, rng, capacity=1)


def two(shape: Shape, rng: np.random.Generator) -> lm.AssignmentProblem:
    return unit_cost(shape, rng, capacity=2)


def three(shape: Shape, rng: np.random.Generator) -> lm.AssignmentProblem:
    return unit_cost(shape, rng, capacity=3)
