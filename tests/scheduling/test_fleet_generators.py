"""The generators of fleets that carry loads, charge, or work in teams of any size."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm


def drawn(kind, shape=None, seed=0):
    generator = lm.SCHEDULING.generators[kind]
    return generator.draw(shape or generator.shape, np.random.default_rng([7, seed]))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["hospital", "drones"])
def test_there_is_a_plan_but_none_without_charging(kind, seed):
    problem = drawn(kind, seed=seed)
    assert lm.solve(problem, "dispatch").charging
    assert lm.solve(replace(problem, chargers=None, distance=None), "dispatch").plan is None


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["deliveries", "shipments", "coalitions"])
def test_there_is_a_plan(kind, seed):
    assert lm.solve(drawn(kind, (20, 10), seed), "dispatch").plan is not None


def test_coalitions_draws_the_published_setting():
    problem = drawn("coalitions", (2000, 25))
    counts = [needs.get(f"skill {skill}", 0) for needs in problem.needs for skill in range(5)]
    assert np.bincount(counts) / len(counts) == approx([1 / 3] * 3, abs=0.02)
    assert problem.takes_any_team.all() and len(np.unique(problem.home, axis=0)) == 5
