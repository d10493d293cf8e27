import math
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.generators import GENERATORS
from lightning_magnet.scheduling.solvers.bounds.lower_bounds import lower_bound
from tests.scheduling.oracle import best_by_enumeration, best_of_fields, mixed_fields, tiny_problems
from tests.support import scheduling

pytestmark = pytest.mark.bounds

STALLS = Path(__file__).parents[1] / "cases" / "stalls"

STALLS = Path(__file__).parents[1] / "cases" / "stalls"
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
def test_a_heuristic_finds_a_schedule_wherever_no_deadline_stands_in_its_way(method, problem):
    problem = replace(problem, deadlines=None)
    best, result = best_by_enumeration(problem), lm.solve(problem, method, samples=3)
    if best == math.inf:
        assert result.status == "unknown"
    else:
        assert result.status == "feasible" and best * (1 - 1e-9) <= result.objective <= 3 * best


@pytest.mark.parametrize("method", HEURISTICS)
def test_a_heuristic_meets_the_deadlines_of_most_feasible_problems(method):
    feasible = [problem for seed in range(30) if lm.solve(problem := scheduling(seed=seed)).plan is not None]
    assert sum(lm.solve(problem, method).status == "feasible" for problem in feasible) >= 0.85 * len(feasible) > 20


@pytest.mark.parametrize("seed", range(150))
def test_every_method_agrees_with_enumeration_on_all_features(seed):
    fields = mixed_fields(seed)
    problem, best = lm.SchedulingProblem(**fields), best_of_fields(fields)
    for method in ("auto", "exact", "cp-sat"):
        result = lm.solve(problem, method)
        if best is None:
            assert result.status == "infeasible" and result.conflict
        else:
            assert result.status == "optimal"
            assert (result.dropped_value or 0, result.objective) == approx(best, rel=1e-5, abs=1e-8)
    for method in HEURISTICS:
        assert lm.solve(problem, method, do_what_fits=True).status == "feasible"
    sampled = lm.solve(problem, "learned", samples=8)
    assert sampled.plan is not None or best is None or problem.deadlines or problem.shift_ends


@given(tiny_problems())
def test_the_lower_bound_never_passes_the_optimum(problem):
    if (data := ProblemData.of(problem)) is not None:
        bound = data.scale.to_time(lower_bound(problem, data, data.required, Deadline()))
        assert 0 < bound <= best_by_enumeration(problem) * (1 + 1e-9)


@pytest.mark.parametrize(
    ("fields", "bound"),
    [
        # A team of two waits for its slower robot, which also has to get back.
        ({"duration": [2], "location": [[3, 4]], "speed": [5, 1], "team_size": [2]}, 12),
        # Three tasks that each take two of the three robots are 12 of work for 3.
        ({"duration": [2, 2, 2], "speed": None, "skills": [[]] * 3, "team_size": [2, 2, 2]}, 4),
        # Four tasks in a row: the way out is a spanning tree, and the way back at least one leg.
        ({"duration": [1] * 4, "location": [[x, 0] for x in (1, 2, 7, 8)], "speed": [1]}, 17),
        (
            {"duration": [1] * 4, "location": [[x, 0] for x in (1, 2, 7, 8)], "speed": [1], "objective": {"travel": 1}},
            9,
        ),
    ],
)
def test_the_lower_bound_knows_about_travel_and_teams(fields, bound):
    problem = lm.SchedulingProblem(**fields)
    problem = replace(problem, home=np.zeros((problem.shape[1], 2)), return_home=True)
    data = ProblemData.of(problem)
    assert data.scale.to_time(lower_bound(problem, data, data.required, Deadline())) == approx(bound)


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
    data = ProblemData.of(lm.SchedulingProblem(np.ones((60, 1)), points, 0.25))
    together = {frozenset(pair) for members in data.clique_tasks().each() for pair in combinations(members, 2)}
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


@pytest.mark.parametrize(
    ("name", "method", "optimum"),
    [
        ("five-tasks.json", "auto", approx(8.47953, abs=1e-5)),
        ("eight-tasks.json", "auto", approx(17.4527, abs=1e-4)),
        ("five-tasks.json", "cp-sat", approx(8.47953, abs=1e-5)),
        ("huge-for-cannot.csv", "exact", 7.51),
        ("unix-times.json", "exact", 1798765579),
    ],
)
def test_times_on_very_fine_grids_are_proved(name, method, optimum):
    result = lm.solve(lm.read(STALLS / name), method)
    assert (result.status, result.objective) == ("optimal", optimum)


def test_the_search_meets_tight_deadlines_that_cp_sat_is_slow_to():
    assert lm.solve(lm.read(STALLS / "tight-deadlines.csv")).objective in (40, 41)


def test_overload_is_explained_in_the_problems_unit_and_what_fits_is_done():
    problem = lm.read(STALLS / "overloaded.csv")
    (conflict,) = lm.solve(replace(problem, time_unit="min")).conflict
    assert "2,051 minutes" in conflict and "1,920 minutes" in conflict and conflict.endswith("131 minutes too much")
    result = lm.solve(problem, do_what_fits=True)
    fewest = np.searchsorted(np.cumsum(np.sort(problem.duration[:, 0])[::-1]), 131) + 1
    assert result.dropped_value == len(result.to_dict()["dropped"]) == fewest


@pytest.mark.parametrize(
    ("fields", "conflict"),
    [
        ({"places": ["pit"] * 3, "deadlines": [{"task": task, "time": 11} for task in range(3)]}, "1 too much"),
        ({"shift_ends": [{"robot": robot, "time": 5} for robot in range(2)]}, "2 too much"),
        ({"shift_ends": [{"robot": robot, "time": 7} for robot in range(2)]}, "robot 1 must be done by 7"),
        ({"needs": [{"lift": 1}, {}, {}]}, "task 0 needs one robot with 'lift', but of the robots that can do it none"),
        ({"team_size": [1, 3, 1]}, "task 1 needs a team of 3, but only 2 can do it"),
        (
            {"team_size": [2, 1, 1], "deadlines": [{"task": 0, "time": 5}], "shift_ends": [{"robot": 0, "time": 3}]},
            "robot 0 must be done by 3",
        ),
        (
            {"location": [[9, 0]] * 3, "speed": 1, "home": [[0, 0]] * 2, "deadlines": [{"task": 2, "time": 12}]},
            "no robot can reach task 2 before 9",
        ),
        (
            {
                "location": [[0, 0], [9, 0], [0, 9]],
                "speed": 1,
                "deadlines": [{"task": task, "time": 12} for task in range(3)],
            },
            "the robots must travel",
        ),
    ],
)
def test_a_conflict_names_the_constraints_of_moving_robots(fields, conflict):
    result = lm.solve(lm.SchedulingProblem([4, 4, 4], skills=[[], []], **fields))
    assert result.status == "infeasible" and any(conflict in line for line in result.conflict)


def test_doing_what_fits_keeps_a_required_task_before_any_optional_ones():
    deadlines = [{"task": task, "time": 4} for task in range(4)]
    values = [{"task": 2, "value": 50}, {"task": 3, "value": 60}]
    problem = lm.SchedulingProblem([[4], [4], [2], [2]], deadlines=deadlines, values=values)
    result = lm.solve(problem, do_what_fits=True)
    assert result.status == "optimal" and {2, 3} < set(result.dropped) and result.dropped_value == 221


def test_a_start_that_drops_less_beats_a_shorter_plan():
    problem = lm.SchedulingProblem([[4], [3]], deadlines=[{"task": 0, "time": 4}], values=[{"task": 0, "value": 1}])
    problem = replace(problem, deadlines=[*problem.deadlines, {"task": 1, "time": 7}])
    start = [{"task": 0, "robot": 0, "start": 0}, {"task": 1, "robot": 0, "start": 4}]
    assert lm.solve(problem, "dispatch", start=start).dropped == ()
    assert lm.solve(problem, start=start[1:]).objective == 7


@pytest.mark.parametrize("kind", ["standard", "plant"])
@pytest.mark.parametrize("method", ["auto", "exact", "dispatch"])
def test_a_stopped_solve_gives_the_best_plan_that_it_reported(kind, method):
    problem = replace(GENERATORS[kind].draw((150, 8), np.random.default_rng(0)), deadlines=None, shift_ends=None)
    seen = []

    def stop_at_the_third_plan(progress):
        seen.append((progress.dropped_value, progress.objective))
        return progress.objective is not None and (len(set(seen)) >= 3 or len(seen) > 20)

    result = lm.solve(problem, method, samples=100_000, progress=stop_at_the_third_plan)
    assert result.status == "feasible" and result.objective <= seen[-1][1] * (1 + 1e-9)


@pytest.mark.parametrize("method", ["auto", "exact", "dispatch", "edf"])
def test_with_no_time_a_crowded_site_still_gets_a_plan(method):
    rng = np.random.default_rng(0)
    problem = lm.SchedulingProblem(rng.uniform(1, 9, (1500, 9)), 100 * rng.random((1500, 2)), 30)
    assert not ProblemData.of(problem).sites.covered and lm.solve(problem, method, time_limit=0).status == "feasible"


def crowded_and_unrounded(seed):
    rng = np.random.default_rng(seed)
    duration = np.round(
        rng.uniform(3, 8, (5, 1)) * np.where(rng.random((5, 2)) < 0.3, rng.uniform(0.7, 1.3, (5, 2)), 1), 6
    )
    duration[4, 1] = np.inf if seed % 2 else duration[4, 1]
    return lm.SchedulingProblem(
        duration,
        location=rng.integers(0, 5, (5, 2)),
        safety_radius=3,
        deadlines=[{"task": 1, "time": rng.uniform(15, 25)}],
        waits=[{"task": 3, "after": 4, "delay": 0.9}],
        available=[{"robot": robot, "time": rng.uniform(0, 8)} for robot in range(2)],
        **({"speed": [2, 3], "home": rng.integers(0, 5, (2, 2))} if seed % 4 else {}),
    )


def test_cp_sat_alone_orders_near_tasks_without_creeping_along_a_fine_grid():
    stalled = lm.read(STALLS / "cp-sat-stall.json")
    assert lm.solve(stalled, "cp-sat", 20, threads=1).objective == approx(25.1202, abs=1e-4)
    for problem in map(crowded_and_unrounded, [53, 61, 108, 424]):
        result = lm.solve(problem, "cp-sat", 20, threads=1)
        assert result.status == "optimal"
        assert result.objective == approx(lm.solve(problem, "exact").objective)


@pytest.mark.parametrize(
    "fields",
    [
        {"duration": [[3.4], [0]]},
        {"duration": [[0], [0]], "releases": [{"task": 0, "time": 3.4}]},
        {"duration": [[0], [0]], "waits": [{"task": 0, "after": 1, "delay": 3.4}]},
        {"duration": [[0, None], [None, 0]], "available": [{"robot": 0, "time": 3.4}]},
    ],
)
def test_a_time_just_past_every_deadline_is_not_rounded_to_before_them(fields):
    deadlines = [{"task": task, "time": 3.3} for task in range(2)]
    result = lm.solve(lm.SchedulingProblem(**fields, deadlines=deadlines, values=[{"task": 0, "value": 1}]), "cp-sat")
    assert (result.status, result.dropped) == ("optimal", (0,))


def test_cp_sat_alone_drops_a_task_that_is_longer_than_its_deadline():
    result = lm.solve(lm.read(STALLS / "cp-sat-unknown.json"), "cp-sat")
    assert (result.status, result.dropped, result.objective) == ("optimal", (0,), 0)
