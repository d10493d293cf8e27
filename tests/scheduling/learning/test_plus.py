"""schedulenet-plus: its plans on every kind of problem, and its losses."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options
from lightning_magnet.learning.decoding import Draw
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.generators import GENERATORS
from lightning_magnet.scheduling.learning.plus.episode import Episode
from lightning_magnet.scheduling.learning.rollout import Rollout, roll_out
from lightning_magnet.scheduling.learning.subsampling import inclusion_probabilities

pytestmark = pytest.mark.bounds


def drawn(kind, shape, seed=0):
    return GENERATORS[kind].draw(shape, np.random.default_rng([31, seed]))


@pytest.mark.parametrize("kind", ["skilled-teams", "teams", "tours", "time-windows", "job-shop", "varied-shop"])
def test_one_pass_of_the_shipped_model_beats_one_run_of_the_rule(kind):
    problems = [drawn(kind, (40, 14 if kind == "time-windows" else 6), seed) for seed in range(8)]
    learned, rule = (sum(each.objective for each in lm.solve_many(problems, name)) for name in ("learned", "dispatch"))
    assert learned < rule


def test_a_mixed_batch_on_several_threads_gives_the_plans_of_its_problems_alone():
    model = lm.PlannerModule("schedulenet-plus", seed=0).model.eval()
    problem_data = [
        ProblemData.of(drawn(kind, (9 + at, 4), at))
        for at, kind in enumerate(["plant", "standard", "teams", "job-shop"])
    ]

    def starts(positions, threads):
        jobs = [
            Rollout(Episode.begun(problem_data[at], 24, 14, Deadline()), np.ones(24), np.random.default_rng(at))
            for at in positions
        ]
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        with torch.inference_mode():
            list(roll_out(model, jobs, Deadline()))
        torch.set_num_threads(before)
        return [job.episode.partial.start.tolist() for job in jobs]

    assert starts(range(4), threads=3) == [starts([at], threads=1)[0] for at in range(4)]


def test_a_problem_that_travels_is_planned_alike_in_any_units():
    problem = drawn("teams", (15, 6))
    scaled = replace(problem, duration=problem.duration * 64, location=problem.location * 8, home=problem.home * 8)
    scaled = replace(scaled, speed=problem.speed / 8)
    assert lm.solve(scaled, "learned").objective == approx(64 * lm.solve(problem, "learned").objective)


@given(st.lists(st.sampled_from([0, 0.01, 0.3, 1, 40]), min_size=1, max_size=30), st.integers(1, 12))
def test_decisions_are_drawn_by_importance_and_as_many_as_asked(importance, count):
    importance = np.array(importance, float)
    chance = inclusion_probabilities(importance, count)
    assert chance.sum() == approx(min(count, np.count_nonzero(importance)))
    assert ((chance > 0) == (importance > 0)).all() and chance.max() <= 1
    uncertain = (chance > 0) & (chance < 1 - 1e-9)
    assert np.allclose(np.diff(chance[uncertain] / importance[uncertain]), 0)


def test_imitation_counts_right_each_robots_next_task_if_it_starts_soon():
    problem = lm.SchedulingProblem([[1, 1], [2, 2], [3, 3], [4, 4]])
    rows = [(0, 0, 0, 1), (3, 0, 1, 5), (2, 1, 0, 3), (1, 1, 3, 5)]
    plan = lm.SCHEDULING.formats.read_plan(problem, [dict(zip(("task", "robot", "start", "finish"), r)) for r in rows])
    loss = lm.PlannerModule("schedulenet-plus", objective="imitation").loss
    batch = loss.collate([lm.Example(problem, plan)], np.random.default_rng(0))
    offered, right = batch.graph.present.sum(1).tolist(), batch.right.sum(1).tolist()
    assert sorted(zip(offered, right)) == [(2, 1), (4, 1), (6, 1), (8, 2)]


@pytest.mark.parametrize("objective", ["policy-gradient", "self-labelling", "imitation"])
def test_each_loss_improves_the_samples_of_problems_that_it_sees_again_and_again(objective):
    problems = [drawn("tours", (7, 1), seed) for seed in range(2)]

    def shortest(problem):
        tours = (np.vstack([problem.home, order, problem.home]) for order in itertools.permutations(problem.location))
        return min(np.linalg.norm(np.diff(tour, axis=0), axis=1).sum() for tour in tours)

    module = lm.PlannerModule("schedulenet-plus", seed=0, objective=objective, depth=1)
    examples = [lm.Example(problem, lm.solve(problem, "dispatch", samples=2000).plan) for problem in problems]
    rng, optimizer = np.random.default_rng(0), torch.optim.Adam(module.parameters(), 0.01)
    batch = module.loss.collate(examples, rng)

    def excess():
        jobs = [Rollout(Episode.begun(ProblemData.of(each), 64, 14, Deadline()), np.ones(64), rng) for each in problems]
        with torch.inference_mode():
            list(roll_out(module.model, jobs, Deadline()))
        return sum(job.episode.partial.ranks(job.episode.data)[2].mean() for job in jobs) - best

    best = sum(map(shortest, problems))
    before = excess()
    for _ in range(25):
        optimizer.zero_grad()
        module.loss(module.model, batch, lm.Step(rng)).backward()
        optimizer.step()
    assert -1e-9 < excess() < 0.9 * before


def test_a_first_plan_that_runs_out_of_time_is_finished_by_the_rule():
    model, problem = lm.PlannerModule("schedulenet-plus", seed=0).model, drawn("teams", (12, 5))
    (outcome,) = model.decoder.decode(model, [Draw(problem, range(1))], Options(Deadline(0), 0, 1, 1))
    assert lm.SCHEDULING.rules.check(problem, outcome.plan).feasible and "urgency" in outcome.notes[0]
