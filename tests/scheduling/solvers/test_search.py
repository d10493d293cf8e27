"""The moves of the search and the generators, without CP-SAT to make up for them."""

import math
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import seed_kernels
from lightning_magnet.planning.reading import problem_from_dict
from lightning_magnet.scheduling.constraints.checker import check
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.generators import GENERATORS
from lightning_magnet.scheduling.solvers import dispatch as dispatch_rules
from lightning_magnet.scheduling.solvers.relocate import RelocateSearch
from lightning_magnet.scheduling.solvers.ruin_recreate.neighbours import neighbours_of
from lightning_magnet.scheduling.solvers.ruin_recreate.search import RuinAndRecreate
from lightning_magnet.scheduling.solvers.tabu import search as tabu
from lightning_magnet.scheduling.views.plot import draw
from tests.scheduling.oracle import best_by_enumeration, best_of_fields, mixed_fields, tiny_problems

pytestmark = pytest.mark.bounds


def drawn(kind, shape, seed=0):
    return GENERATORS[kind].draw(shape, np.random.default_rng(seed))


def rebuilds(data, start):
    return RuinAndRecreate(data, neighbours_of(data, Deadline()), start)


def walked(problem, begin, steps):
    """The dropped value and the objective of a walk's best schedule, by the checker. The walk must know them."""
    if (data := ProblemData.of(problem)) is None:
        return None
    seed_kernels(0)
    walk = begin(data, dispatch_rules.hurried(data, PartialSchedule.empty(data)))
    for step in range(steps):
        walk.advance(step / steps, 0.0)
    if (best := walk.best()).overdue:
        return None
    verdict = check(problem, best.schedule(data))
    found = verdict.dropped_value or 0, verdict.objective
    assert verdict.feasible and found == approx((walk.found[0], data.scale.to_time(walk.found[1])), abs=1e-6)
    return found


@given(tiny_problems())
def test_shifts_alone_reach_the_optimum_of_tiny_problems(problem):
    assert (walked(problem, RelocateSearch, 20) or (0, math.inf))[1] == approx(best_by_enumeration(problem))


def test_rebuilding_alone_reaches_nearly_every_optimum_with_all_features():
    hits = []
    for seed in range(200):
        fields = mixed_fields(seed)
        best, found = best_of_fields(fields), walked(lm.SchedulingProblem(**fields), rebuilds, 30)
        hits.append(found == (best and approx(best, abs=1e-7)))
    assert np.mean(hits) >= 0.97


@pytest.mark.parametrize("kind", ["plant", "teams", "skilled-teams", "time-windows", "tours"])
def test_rebuilding_keeps_its_times_right_on_large_problems_and_beats_the_rule(kind):
    problem = drawn(kind, (120, 24 if kind == "time-windows" else 10))
    rule = lm.solve(problem, "dispatch")
    found = walked(problem, rebuilds, 100)
    assert found and (rule.plan is None or found < (rule.dropped_value or 0, 0.98 * rule.objective))


def test_rebuilding_finds_the_shortest_tour():
    problem = drawn("tours", (8, 1))
    points = [*problem.location.tolist(), problem.home[0].tolist()]
    tours = (sum(map(math.dist, (points[8], *order), (*order, points[8]))) for order in permutations(points[:8]))
    assert walked(problem, rebuilds, 20)[1] == approx(min(tours))


@pytest.mark.parametrize("kind", ["job-shop", "flexible-job-shop"])
@pytest.mark.parametrize("seed", range(4))
def test_block_moves_alone_reach_the_optimum_that_cp_sat_proves(kind, seed):
    problem = drawn(kind, (24, 4), seed)
    assert tabu.suits(ProblemData.of(problem))
    assert walked(problem, tabu.TabuSearch, 100)[1] == lm.solve(problem, "cp-sat").objective


@pytest.mark.parametrize("seed", range(30))
def test_block_moves_make_no_cycle_among_branching_waits_and_instant_tasks(seed):
    rng = np.random.default_rng(seed)
    duration = rng.integers(0, 4, (25, 3)) * rng.choice([1, math.pi])
    waits = [{"task": task, "after": rng.integers(task), "delay": rng.integers(2)} for task in rng.integers(1, 25, 40)]
    late = {"releases": [{"task": 3, "time": 2}], "available": [{"robot": 0, "time": 3}]}
    assert walked(lm.SchedulingProblem(duration, waits=waits, **late), tabu.TabuSearch, 10)


def test_a_team_is_found_where_the_soonest_robots_cannot_make_one():
    skills = [["a", "b"], ["a", "c"], ["b", "d"]]
    problem = lm.SchedulingProblem([[1, 2, 2]], skills=skills, needs=[dict.fromkeys("abcd", 1)], team_size=[2])
    assert {row["robot"] for row in lm.solve(problem, "dispatch").rows} == {1, 2}


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_generator_is_seeded_and_its_problems_survive_json_and_can_be_planned(kind):
    problem = drawn(kind, GENERATORS[kind].shape, seed=1)
    assert problem.shape == GENERATORS[kind].shape and drawn(kind, (1, 1)).shape == (1, 1)
    assert problem_from_dict(problem.to_dict()).to_dict() == drawn(kind, problem.shape, seed=1).to_dict()
    assert lm.solve(replace(problem, deadlines=None, shift_ends=None), "dispatch").status == "feasible"


def test_the_team_generators_draw_the_published_settings():
    skilled, alike = drawn("skilled-teams", (2000, 15)), drawn("teams", (2000, 20))
    assert [skilled.holders(f"skill {kind}").sum() for kind in range(5)] == [3] * 5
    assert len(np.unique(skilled.home, axis=0)) == 5 and len(np.unique(alike.home, axis=0)) == 1
    assert (skilled.robots_needed.mean(), alike.robots_needed.mean()) == approx((80 / 31, 3), abs=0.08)


def test_the_picture_names_travel_waiting_and_teams_and_has_a_map():
    result = lm.solve(drawn("teams", (6, 3)), "dispatch")
    chart, site = draw(result.problem, result.plan).axes
    assert {"travel", "waiting", "team"} <= {text.get_text() for text in chart.get_legend().get_texts()}
    assert len(site.collections) == len({row["robot"] for row in result.rows})
