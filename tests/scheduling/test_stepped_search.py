"""The search as a user steps it."""

import ast
import math
import runpy

import numpy as np
import pytest

import lightning_magnet as lm
from lightning_magnet.datasets.recipes import Recipe
from tests.scheduling.oracle import best_of_fields, mixed_fields, with_term

IN_A_ROW = lm.SchedulingProblem(
    [1, 1, 1], tasks=["a", "b", "c"], location=[[1, 0], [2, 0], [3, 0]], speed=[1], home=[[0, 0]]
)
BACKWARDS = [{"task": task, "robot": 0, "start": start} for task, start in zip("cba", (3, 5, 7))]


def drawn(kind):
    return Recipe.parse(lm.SCHEDULING, kind).draw(0)


def random_removals(problem, count, rng):
    tasks = problem.shape[0]
    return [rng.permutation(tasks)[: rng.integers(1, min(tasks, 8) + 1)] for _ in range(count)]


def assert_judged_as_the_checker_does(trace):
    for at in range(len(trace)):
        result = trace.result(at)
        assert (result.plan is not None) == (trace.objective[at] < math.inf and not trace.missing[at])
        if result.plan is not None:
            verdict = lm.check(result.problem, result.rows)
            assert verdict.feasible
            assert trace.objective[at] == pytest.approx(verdict.objective, abs=1e-7)
            assert trace.dropped_value[at] == pytest.approx(verdict.dropped_value or 0, abs=1e-7)


def test_random_removals_reach_the_optimum_of_tiny_problems_that_mix_every_feature():
    solved = reached = 0
    for seed in range(120):
        fields = mixed_fields(seed)
        fields = with_term(fields, seed, ("robots", "response")[seed % 2]) if seed % 3 == 0 else fields
        problem, optimum = lm.SchedulingProblem(**fields), best_of_fields(fields)
        try:
            search = lm.Search(problem, seed)
        except lm.InputError:
            assert optimum is None
            continue
        rng = np.random.default_rng(seed)
        assert_judged_as_the_checker_does(search.repair(random_removals(problem, 3, rng)))
        search.repair(random_removals(problem, 150, rng), keep=True, temperature=1)
        best = search.best
        assert (best.plan is None) == (optimum is None)
        if optimum is not None:
            solved += 1
            reached += (best.dropped_value or 0, best.objective) == pytest.approx(optimum, abs=1e-7)
    assert solved > 60
    assert reached >= solved - 2


@pytest.mark.parametrize("kind", ["plant", "skilled-teams:20x6", "job-shop:25x5", "tours:90x4", "arrivals:80x2"])
def test_every_iteration_is_judged_as_the_checker_does(kind):
    problem = drawn(kind)
    search = lm.Search(problem)
    removals = random_removals(problem, 12, np.random.default_rng(0))
    assert_judged_as_the_checker_does(search.trace(12))
    assert_judged_as_the_checker_does(search.repair(removals))
    assert_judged_as_the_checker_does(search.repair(removals, keep=True, temperature=1))
    assert search.iterations == 36


def test_a_repair_moves_only_the_tasks_that_it_was_given():
    search = lm.Search(drawn("tours:30x3"))
    before = search.current.rows
    removals = random_removals(search.current.problem, 20, np.random.default_rng(0))
    trace = search.repair(removals)

    def routes(rows, without):
        return [[row["task"] for row in rows if row["robot"] == at and row["task"] not in without] for at in range(3)]

    for at, removal in enumerate(removals):
        assert trace.removed[at].tolist() == removal.tolist()
        assert routes(trace.result(at).rows, removal) == routes(before, removal)
    assert trace.objective.min() < search.best.objective
    assert search.current.rows == before


def test_kept_repairs_go_on_from_each_other_and_their_gains_add_up():
    problem = drawn("arrivals:30x3")
    search = lm.Search(lm.SchedulingProblem(**_only_travel(problem)))
    before = search.current.objective
    trace = search.repair(random_removals(problem, 50, np.random.default_rng(0)), keep=True)
    assert trace.accepted.tolist() == (trace.gain >= 0).tolist()
    assert 0 < trace.gain[trace.accepted].sum() == pytest.approx(before - search.current.objective)
    assert search.current.rows == trace.result(np.flatnonzero(trace.accepted)[-1]).rows


def _only_travel(problem):
    kept = {key: getattr(problem, key) for key in ("duration", "location", "speed", "home")}
    return kept | {"objective": {"travel": 1}}


def test_a_trace_is_of_the_very_iterations_that_run_does_whatever_else_runs_between():
    problem = drawn("plant")
    running, tracing, other = lm.Search(problem, 3), lm.Search(problem, 3), lm.Search(problem, 4)
    for iterations in (7, 200):
        running.run(iterations)
        other.run(iterations)
        assert len(tracing.trace(iterations)) == iterations
    assert running.current.rows == tracing.current.rows != other.current.rows
    assert running.best.rows == tracing.best.rows


def test_a_long_run_comes_close_to_auto():
    problem = drawn("tours:30x3")
    assert lm.Search(problem).run(10_000).objective <= 1.02 * lm.solve(problem).objective


def test_going_to_a_worse_plan_keeps_the_best():
    search = lm.Search(IN_A_ROW, start=BACKWARDS)
    search.go_to(search.repair([["c", "b", "a"]]).result(0))
    assert search.current.objective == 6
    search.go_to(BACKWARDS)
    assert (search.current.objective, search.best.objective) == (8, 6)


def test_a_task_that_is_left_out_comes_back_only_when_it_is_named():
    problem = lm.SchedulingProblem([[1], [1], [None]], values=[{"task": 1, "value": 2}, {"task": 2, "value": 5}])
    search = lm.Search(problem, start=[{"task": 0, "robot": 0, "start": 0}])
    assert search.left_out.tolist() == [1, 2]
    assert search.repair([[0], [2], [2, 1]], keep=True).dropped_value.tolist() == [7, 7, 5]
    assert search.left_out.tolist() == [2]


def test_there_is_no_plan_while_a_required_task_is_missing():
    search = lm.Search(lm.SchedulingProblem([[2], [2]], deadlines=[{"task": task, "time": 3} for task in (0, 1)]))
    trace = search.repair([[0, 1]], keep=True)
    assert trace.missing.tolist() == [1]
    assert trace.result(0).status == search.current.status == search.run(20).status == "unknown"


@pytest.mark.parametrize(
    ("removals", "message"),
    [
        ([[0], [3]], "removal 1: there is no task 3"),
        (np.array([[0, 1], [-1, 2]]), "removal 1: task is -1"),
        ([["a", "bb"]], "removal 0: unknown task 'bb'"),
        ([[0], ["b", 1]], "removal 1: it names task 'b' more than once"),
        (np.array([[0, 1], [2, 2]]), "removal 1: it names task 'c' more than once"),
        ([[0], []], "removal 1: it is empty"),
        (np.eye(3, dtype=bool), "removal 0: it holds truth values"),
        ([[0.5]], "removal 0: task is 0.5"),
        ([0, 1], "removal 0 is 0, but must hold tasks"),
        (["a"], "removal 0 is 'a', but must hold tasks"),
        (None, "removals is None"),
    ],
)
def test_a_bad_removal_is_refused_by_name_and_changes_nothing(removals, message):
    search = lm.Search(IN_A_ROW, start=BACKWARDS)
    with pytest.raises(lm.InputError, match=message):
        search.repair(removals, keep=True)
    assert (search.iterations, search.current.objective) == (0, 8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lm.Search(lm.AssignmentProblem([1], [1], [[0.5]])), "takes a scheduling problem"),
        (lambda: lm.Search(lm.SchedulingProblem([[1]], team_size=[2])), "has no plan"),
        (lambda: lm.Search(IN_A_ROW, start=BACKWARDS[:2]), "infeasible"),
        (lambda: lm.Search(IN_A_ROW).run(-1), "iterations is -1"),
        (lambda: lm.Search(IN_A_ROW).run(5, temperature=-1), "temperature is -1"),
        (lambda: lm.Search(IN_A_ROW).trace(10**9), "too many to hold"),
        (lambda: lm.Search(IN_A_ROW).repair([]).result(0), "there is no iteration 0"),
    ],
)
def test_bad_settings_are_refused(call, message):
    with pytest.raises(lm.InputError, match=message):
        call()


def test_the_example_learns_to_remove_better_with_public_names_alone(examples):
    path = examples / "learned_removals.py"
    tree = ast.parse(path.read_text())
    assert not [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    travel = runpy.run_path(str(path))["main"](steps=60, problems=6, batches=5)
    assert travel["trained network"] < 0.97 * travel["untrained network"]
