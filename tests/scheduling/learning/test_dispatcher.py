"""The learned dispatcher: the compiled day that it trains on, and its decisions in a live fleet."""

import math
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.learning.stored.models import WEIGHTS, load_model, save_model
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.learning.pricer.network import price_weights
from lightning_magnet.scheduling.learning.rollout import roll_out
from lightning_magnet.scheduling.online.prices.columns import CriticFeature
from lightning_magnet.scheduling.online.prices.network import PriceWeights, shipped_weights
from tests.support import busy_day

pytestmark = pytest.mark.bounds


@pytest.mark.parametrize("seed", range(3))
def test_a_compiled_day_is_a_plan_in_which_no_robot_leaves_before_a_release(seed):
    module, day = lm.PlannerModule("dispatcher", seed=seed, samples=2, hidden_size=8), busy_day(seed)
    rollout = module.loss.begin(module.model, ProblemData.of(day), np.random.default_rng(seed))
    episode = rollout.episode
    with torch.inference_mode():
        list(roll_out(module.model, [rollout], Deadline()))
    plan = episode.partial.best(episode.data).schedule(episode.data).by_start()
    verdict = lm.SCHEDULING.rules.check(day, plan)
    assert verdict.feasible and len(plan.task) > 25
    place = list(day.home)
    for task, robot, start, _ in plan.entries():
        assert start - math.dist(place[robot], day.location[task]) / day.speed[robot] >= day.release[task] - 1e-9
        place[robot] = day.location[task]
    costs = module.loss.costs(rollout)
    assert costs.min() * rollout.arrivals.usual.value == approx(verdict.dropped_value)
    dropped = rollout.arrivals.critic_features[..., CriticFeature.DROPPED]
    assert (np.diff(dropped) >= -1e-9).all() and (dropped[:, -1] <= costs + 1e-9).all()


def test_the_shipped_dispatcher_drops_much_less_than_the_rule():
    days = [busy_day(seed, 100) for seed in range(4)]
    learned, rule = (sum(lm.simulate(day, name).dropped_value for day in days) for name in ("learned", "rule"))
    assert learned < 0.85 * rule


def test_a_dispatcher_keeps_the_prices_that_it_was_trained_at(tmp_path):
    save_model(lm.PlannerModule("dispatcher", hidden_size=8).model, tmp_path)
    assert (price_weights(load_model(tmp_path).scorer).direct == shipped_weights().direct).all()
    stored = safetensors.torch.load_file(tmp_path / WEIGHTS)
    without = {name: weight.clone() for name, weight in stored.items() if name not in PriceWeights._fields}
    safetensors.torch.save_file(without, tmp_path / WEIGHTS)
    assert not any(weight.any() for weight in price_weights(load_model(tmp_path).scorer))
    assert lm.simulate(busy_day(0, 10), "learned", model=tmp_path).tasks_done


class ByThePrior(lm.Scorer):
    objective = "dispatching"

    def __init__(self, config):
        super().__init__()
        self.hidden = torch.nn.Linear(1, 1)  # the name of one of the built-in dispatcher's price weights

    def forward(self, graph):
        return graph.prior.masked_fill(~graph.allowed, -1e4)


def test_your_own_dispatcher_starts_from_the_same_prices_as_ours_and_keeps_those_it_was_stored_with(tmp_path):
    ours, own = lm.PlannerModule("dispatcher", hidden_size=8), lm.PlannerModule(f"{__name__}:ByThePrior")
    torch.nn.init.zeros_(ours.model.scorer.head[-1].weight)
    save_model(own.model, tmp_path)
    days = [lm.simulate(busy_day(0), "learned", model=model).rows for model in (ours, own, load_model(tmp_path))]
    assert days[0] == days[1] == days[2]
    stored = safetensors.torch.load_file(tmp_path / WEIGHTS)
    without = {name: weight.clone() for name, weight in stored.items() if name.startswith("hidden.")}
    safetensors.torch.save_file(without, tmp_path / WEIGHTS)
    assert not any(weight.any() for weight in price_weights(load_model(tmp_path).scorer))


@pytest.mark.parametrize("name", ["dispatcher", "pricer"])
def test_a_fleet_refuses_a_task_that_its_model_cannot_plan_and_goes_on(name):
    fleet = lm.Fleet([lm.Robot("r")], "learned", model=lm.PlannerModule(name, hidden_size=8))
    fleet.add_task(lm.Task("fine", 1, value=1), 0)
    with pytest.raises(lm.InputError, match="does not support required tasks"):
        fleet.add_task(lm.Task("required", 1), 5)
    with pytest.raises(lm.InputError, match="does not support waits"):
        fleet.add_task(lm.Task("waiting", 1, value=1, after={"fine": 0}), 5)
    assert [move.task for move in fleet.decide(1).moves] == ["fine"]


@pytest.mark.parametrize("name", ["dispatcher", "pricer"])
def test_solving_with_a_model_of_arriving_tasks_plays_the_day_once(name):
    module, day = lm.PlannerModule(name, seed=0, hidden_size=8), busy_day(0, 15)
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
