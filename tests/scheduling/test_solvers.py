import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.bound import lower_bound
from tests.scheduling.oracle import best_by_enumeration, tiny_problems
from tests.support import scheduling

HEURISTICS = ["dispatch", "edf", "learned"]
METHODS = ["auto", "exact", "cp-sat", *HEURISTICS]


@pytest.mark.parametrize("method", ["exact", "cp-sat", "auto"])
@given(tiny_problems())
def test_complete_methods_match_enumeration(method, problem):
    best, result = best_by_enumeration(problem), lm.solve(problem, method)
    if best == math.inf:
        assert result.status == "infeasible" and result.conflict
    else:
        assert (result.status, result.objective) == ("optimal", approx(best, rel=1e-9))


@pytest.mark.parametrize("method", HEURISTICS)
@given(tiny_problems())
def test_a_heuristic_gives_a_checked_schedule_or_says_unknown(method, problem):
    result = lm.solve(problem, method, samples=3)
    assert result.status in ("feasible", "unknown")
    assert result.plan is None or result.objective >= best_by_enumeration(problem) * (1 - 1e-9)


@given(tiny_problems())
def test_the_lower_bound_never_passes_the_optimum(problem):
    shop = Shop.of(problem)
    assert (math.inf if shop is None else shop.time(lower_bound(shop))) <= best_by_enumeration(problem) * (1 + 1e-9)


def test_the_warm_start_changes_no_optimum():
    for seed in range(12):
        ours, alone = (lm.solve(scheduling(seed=seed), method) for method in ("exact", "cp-sat"))
        assert (ours.status, ours.objective) == (alone.status, alone.objective)


@given(tiny_problems())
def test_auto_under_a_time_limit_matches_enumeration(problem):
    result = lm.solve(problem, time_limit=60)
    assert result.status in ("optimal", "infeasible")
    assert (math.inf if result.plan is None else result.objective) == approx(best_by_enumeration(problem), rel=1e-9)


def test_autos_stages_reach_the_optimum_that_cp_sat_proves_alone():
    for seed in range(6):
        problem = scheduling((30, 4), seed)
        ours, alone = lm.solve(problem, time_limit=300, threads=1), lm.solve(problem, "cp-sat")
        assert (ours.status, ours.objective) == (alone.status, alone.objective)


def test_times_on_no_common_grid_are_still_proved():
    rng = np.random.default_rng(0)
    problem = lm.SchedulingProblem(rng.uniform(1, 9, (4, 2)), waits=[{"task": 1, "after": 0, "delay": rng.random()}])
    result = lm.solve(problem, "exact")
    assert (result.status, result.objective) == ("optimal", approx(best_by_enumeration(problem), rel=1e-9))


@pytest.mark.parametrize("method", METHODS)
def test_tenths_add_up_to_a_deadline_and_empty_problems_are_solved(method):
    tenths = lm.SchedulingProblem(
        [[0.1], [0.1], [0.1], [0]], deadlines=[{"task": task, "time": 0.3} for task in range(4)]
    )
    assert lm.solve(tenths, method).objective == 0.3
    assert lm.solve(lm.SchedulingProblem([]), method).objective == 0


def test_the_conflict_is_just_the_constraints_that_clash():
    problem = lm.SchedulingProblem(
        [[3, 3]] * 6,
        deadlines=[{"task": "c", "time": 10}, {"task": "e", "time": 3}, {"task": "f", "time": 30}],
        waits=[{"task": "b", "after": "a", "delay": 2}, {"task": "c", "after": "b"}, {"task": "f", "after": "d"}],
        tasks=list("abcdef"),
    )
    assert lm.solve(problem).conflict == (
        "task 'c' must finish by 10",
        "task 'b' must start at least 2 after task 'a' finishes",
        "task 'c' must start after task 'b' finishes",
    )


def test_a_task_that_no_robot_can_do_is_named():
    assert lm.solve(lm.SchedulingProblem([[1], [None]])).conflict == ("no robot can do task 1",)


def test_zones_are_cliques_that_cover_every_near_pair():
    points = np.random.default_rng(0).random((60, 2)).round(1)
    shop = Shop.of(lm.SchedulingProblem(np.ones((60, 1)), points, 0.25))
    together = {frozenset(pair) for members in shop.zone_tasks() for pair in combinations(members, 2)}
    assert together == {
        frozenset((a, b)) for a, b in combinations(range(60), 2) if math.dist(points[a], points[b]) <= 0.25
    }


@pytest.mark.parametrize("method", ["auto", "dispatch", "learned"])
def test_a_seed_fixes_the_answer_alone_and_in_a_batch(method):
    problems = [scheduling((10 + 4 * seed, 3), seed) for seed in range(4)]
    together = lm.solve_many(problems, method, seed=2, samples=4, threads=2)
    assert [result.rows for result in together] == [
        lm.solve(problem, method, seed=2, samples=4).rows for problem in problems
    ]


def test_the_search_improves_on_the_rule_where_cp_sat_is_not_used():
    problem = lm.SchedulingProblem(
        **{k: v for k, v in scheduling((120, 10)).to_dict().items() if k not in ("version", "deadlines")}
    )
    assert lm.solve(problem).objective < lm.solve(problem, "dispatch").objective


@pytest.mark.parametrize("part", ["dur", "ddl", "wait", "loc"])
def test_the_reports_scenario_is_proved_at_34(public, part):
    result = lm.solve(lm.read(public / "mrc" / f"00374_{part}.txt"))
    assert (result.status, result.objective) == ("optimal", 34)


@pytest.mark.parametrize(("name", "optimum"), [("mk01", 40), ("mk03", 204), ("mk08", 523), ("k1", 11), ("k3", 7)])
def test_job_shop_optima_match_the_published_ones(public, name, optimum):
    assert lm.solve(lm.read(public / "fjsp" / f"{name}.txt"), "exact").objective == optimum
