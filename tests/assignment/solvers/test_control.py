"""Time limits, progress, stopping and starting from a plan."""

import subprocess
import sys

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.assignment.solvers import work
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.local_search import annealing
from lightning_magnet.assignment.solvers.local_search.search import search
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options
from tests.support import ROOT, assignment

HARD = assignment("correlated", (50, 50))


@pytest.mark.parametrize("method", ["auto", "search", "exact", "highs-plain", "greedy"])
def test_a_limit_of_zero_still_gives_the_greedy_plan(method):
    result = lm.solve(HARD, method, time_limit=0)
    assert result.objective >= lm.solve(HARD, "greedy").objective > 0


@pytest.mark.parametrize("method", ["auto", "exact", "highs-plain", "greedy", "quiz"])
def test_a_limit_too_short_for_any_plan_is_refused_with_one_that_would_do(method, monkeypatch):
    monkeypatch.setattr(work, "_FIRST_PLAN_SECONDS_PER_PAIR", 1e-3)
    with pytest.raises(lm.InputError, match=r"2,500 pairs.* Give it 3 s or more"):
        lm.solve(HARD, method, time_limit=1)


def test_a_first_plan_that_is_cut_short_says_so():
    problem = lm.AssignmentProblem(np.full(50, 9e5), np.ones(10), np.full((50, 10), 1e-7))
    result = lm.solve(problem, "greedy", progress=lambda _: True)
    assert 0 < result.plan.attempts.sum() < 50 * 9e5
    assert "before its first plan was complete" in result.notes[0]


@pytest.mark.parametrize(("method", "time_limit"), [("search", 1e6), ("exact", None), ("highs-plain", None)])
def test_a_stopped_solve_returns_the_best_plan_and_bound_that_it_showed(method, time_limit):
    shown = []

    def progress(now):
        shown.append(now)
        return now.bound is not None and now.seconds > 0.3

    result = lm.solve(HARD, method, time_limit, progress=progress)
    objectives = [now.objective for now in shown if now.objective is not None]
    assert objectives == sorted(objectives) and objectives[0] == approx(lm.solve(HARD, "greedy").objective)
    assert result.status == "feasible" and result.objective >= objectives[-1] * (1 - 1e-9)
    assert lm.solve(HARD).objective <= result.bound <= shown[-1].bound * (1 + 1e-9)


@pytest.mark.parametrize("method", ["search", "highs-plain"])
def test_an_error_in_the_progress_callback_ends_the_solve_and_reaches_the_caller(method):
    greedy = lm.solve(HARD, "greedy").objective

    def progress(now):
        if now.seconds > 0.5 or (now.objective or 0) > 1.001 * greedy:
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        lm.solve(HARD, method, 1e6, progress=progress)


def test_the_search_itself_goes_on_from_a_start():
    good = lm.solve(HARD)
    cold = search(HARD, Options(Deadline(0)))
    warm = search(HARD, Options(Deadline(0), start=good.plan))
    graph = PairGraph.of(HARD)
    assert graph.value(graph.attempts_of(cold.plan)) < good.objective * (1 - 1e-3)
    assert graph.value(graph.attempts_of(warm.plan)) >= good.objective * (1 - 1e-12)


@pytest.mark.parametrize("method", ["auto", "exact", "highs-plain"])
def test_a_poor_start_does_not_hold_a_method_back(method):
    problem = assignment(shape=(4, 5))
    result = lm.solve(problem, method, start=[{"agent": 0, "task": 0}])
    assert result.objective == approx(lm.solve(problem, "exact").objective, rel=1e-4)


@pytest.mark.parametrize("steps", [1, 3000, 30_000, 300_000])
def test_a_bound_holds_wherever_its_work_is_cut_off(steps, monkeypatch):
    reachable = lm.solve(HARD).objective
    run = work.Work.run
    monkeypatch.setattr(work.Work, "run", lambda *given, watched, **_: run(*given, watched=watched, steps=steps))
    assert lm.solve(HARD).bound >= reachable  # and the plan passed the checker


def test_with_no_limit_the_search_stops_at_its_most_work_and_is_repeatable(monkeypatch):
    monkeypatch.setattr(annealing, "_planned_responses", lambda graph: 10**15)
    monkeypatch.setattr(annealing, "_MOST_WORK", 2_000_000)
    assert lm.solve(HARD).rows == lm.solve(HARD, progress=lambda _: False).rows != []


def test_auto_loads_no_milp_solver():
    program = (
        "import sys, lightning_magnet as lm; lm.solve(lm.AssignmentProblem([1], [1]));"
        "print(*{'highspy', 'cvxpy', 'mosek', 'scipy.sparse'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []


def test_the_time_limit_benchmark_runs():
    command = [
        sys.executable,
        ROOT / "benchmarks/assignment_time_limits.py",
        "--tiny",
        "--method=auto",
        "--method=quiz",
    ]
    assert "of 34 solves" in subprocess.check_output(command, text=True)
