"""The learned dispatcher: the compiled day that it trains on, and its decisions in a live fleet."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.generators import GENERATORS
from lightning_magnet.scheduling.learning.columns import Standing
from lightning_magnet.scheduling.learning.rollout import Job, roll_out
from lightning_magnet.scheduling.shop import Shop


def busy_day(seed, tasks=50):
    """The usual load, for a short while."""
    day = GENERATORS["arrivals"].draw((216, 6), np.random.default_rng([41, seed])).to_dict()
    first = ("duration", "location", "releases", "deadlines", "values", "needs")
    return lm.SchedulingProblem(
        **{key: day[key][:tasks] if key in first else day[key] for key in day if key != "version"}
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_compiled_day_is_a_plan_in_which_no_robot_leaves_before_a_release(seed):
    module, day = lm.PlannerModule("dispatcher", seed=seed, samples=2, hidden_size=8), busy_day(seed)
    episode = module.loss.begin(Shop.of(day))
    with torch.inference_mode():
        list(roll_out(module.model, [Job(episode, np.ones(2), np.random.default_rng(seed))], Deadline()))
    plan = episode.partial.best(episode.shop).schedule(episode.shop).by_start()
    verdict = lm.SCHEDULING.rules.check(day, plan)
    assert verdict.feasible and len(plan.task) > 25
    place = list(day.home)
    for task, robot, start, _ in plan.entries():
        assert start - math.dist(place[robot], day.location[task]) / day.speed[robot] >= day.release[task] - 1e-9
        place[robot] = day.location[task]
    costs = module.loss.costs(episode)
    assert costs.min() * day.value.mean() == approx(verdict.dropped_value)
    dropped = episode.stream.standing[..., Standing.DROPPED]
    assert (np.diff(dropped) >= -1e-9).all() and (dropped[:, -1] <= costs + 1e-9).all()


def test_the_shipped_dispatcher_drops_much_less_than_the_rule():
    days = [busy_day(seed, 100) for seed in range(4)]
    learned, rule = (sum(lm.simulate(day, name).dropped_value for day in days) for name in ("learned", "rule"))
    assert learned < 0.85 * rule


def test_solving_with_a_dispatcher_plays_the_day_once():
    module, day = lm.PlannerModule("dispatcher", seed=0, hidden_size=8), busy_day(0, 15)
    assert lm.solve(day, "learned", model=module).rows == lm.simulate(day, "learned", model=module).rows
    with pytest.raises(lm.InputError, match="hindsight"):
        lm.solve(day, "learned", model=module, samples=2)


def test_a_dispatcher_refuses_required_tasks_and_the_default_passes_them_to_the_scheduler():
    day = replace(busy_day(0, 10), values=(), deadlines=())
    with pytest.raises(lm.InputError, match="does not support required tasks"):
        lm.simulate(day, "learned", model=lm.PlannerModule("dispatcher", hidden_size=8))
    assert lm.simulate(day, "learned").tasks_done == 10


def test_where_every_task_is_optional_the_gap_is_in_the_value_that_is_done():
    values = [{"task": task, "value": value} for task, value in enumerate([6, 3, 2])]
    problem = lm.SchedulingProblem([[4]] * 3, values=values, shift_ends=[{"robot": 0, "time": 8}])
    best = lm.solve(problem)
    assert lm.Example(problem, best.plan, objective=best.objective).gap_of(8, dropped_value=3) == approx(1 / 9)
