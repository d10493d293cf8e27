"""The gate from a solver's outcome to a result, and what surrounds every solve."""

import time
from dataclasses import replace

import pytest

import lightning_magnet as lm
from lightning_magnet.core import clock
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.plugins import path_of
from lightning_magnet.planning.family import DEFINED
from tests.support import assignment, scheduling


def judged(maximise, objective, bound):
    class Anything:
        shape = (1, 1)

    rules = lm.Rules(
        problem_type=Anything,
        size_names=("a", "b"),
        objective_name="value",
        maximise=maximise,
        check=lambda problem, plan: lm.Verdict(plan),
    )
    family = replace(lm.ASSIGNMENT, rules=rules)
    del DEFINED[Anything]
    return lm.Result.checked(family, Anything(), lm.Outcome(objective, bound), "test")


@pytest.mark.parametrize(
    ("maximise", "objective", "bound", "status", "gap"),
    [
        (False, -8, -10, "feasible", 0.2),
        (True, -12, -10, "feasible", 0.2),
        (False, -10, -10, "optimal", 0),
        (True, -10, -10 - 1e-12, "optimal", 0),
        (False, 0, 0, "optimal", 0),
        (False, 0, 1e-17, "optimal", 0),
        (False, 3, 0, "feasible", 1),
        (True, 0, 4, "feasible", 1),
        (False, 5, -5, "feasible", 2),
    ],
)
def test_gaps_and_proofs_hold_at_zero_and_below(maximise, objective, bound, status, gap):
    result = judged(maximise, objective, bound)
    assert (result.status, result.gap) == (status, pytest.approx(gap))


def test_a_plan_that_beats_its_own_bound_is_a_bug():
    with pytest.raises(RuntimeError, match="beat its own bound"):
        judged(False, -11, -10)


def test_the_clock_stands_still_while_code_loads():
    deadline = Deadline(0.05)
    with clock.loading():
        before = deadline.elapsed
        time.sleep(0.06)
        assert deadline.elapsed == before


@pytest.mark.parametrize("problem", [assignment("correlated", (40, 40)), scheduling((300, 10), seed=3)])
def test_a_callback_sees_better_plans_and_can_stop_a_solve_that_has_hours_left(problem):
    seen = []

    def stop_at_the_second_plan(progress):
        seen.append(progress.objective)
        return len({*seen} - {None}) > 1

    result = lm.solve(problem, time_limit=36_000, progress=stop_at_the_second_plan)
    first, *_, last = [objective for objective in seen if objective is not None]
    assert result.family.rules.shortfall(result.objective, last) <= 1e-9 < result.family.rules.shortfall(first, last)


def test_an_error_in_the_callback_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        lm.solve(assignment(shape=(30, 30)), time_limit=36_000, progress=lambda _: 1 / 0)


@pytest.mark.parametrize(("problem", "method"), [(assignment(), "quiz"), (scheduling(seed=1), "edf")])
def test_a_result_is_never_worse_than_the_plan_it_started_from(problem, method):
    best = lm.solve(problem, "exact")
    assert lm.solve(problem, method).objective != best.objective == lm.solve(problem, method, start=best.rows).objective


def test_an_infeasible_start_is_refused():
    with pytest.raises(lm.InputError, match="start from is infeasible: agent 0 spends"):
        lm.solve(assignment(), start=[{"agent": 0, "task": 0, "attempts": 50}])


def overspend(problem, options):
    return [{"agent": 0, "task": 0, "attempts": 50}]


NO_DEADLINES = lm.Solver(lambda problem, options: lm.Outcome(), supports=())


def test_an_infeasible_plan_of_a_users_solver_is_never_returned():
    result = lm.solve(assignment(), path_of(overspend))
    assert (result.status, result.rows) == ("unknown", []) and "agent 0 spends" in result.notes[0]


def test_a_feature_that_a_solver_lacks_is_refused_by_name():
    with pytest.raises(lm.InputError, match="does not support deadlines"):
        lm.solve(lm.SchedulingProblem([[1]], deadlines=[{"task": 0, "time": 3}]), path_of(NO_DEADLINES))
