"""The terms of the objective, through every interface."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.planning.reading import problem_from_dict
from lightning_magnet.scheduling.arguments import Weights
from lightning_magnet.scheduling.constraints.checker import check
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.family import SCHEDULING
from lightning_magnet.scheduling.online.policies.learned_prices import require_dispatchable
from lightning_magnet.scheduling.solvers.bounds.robots import least_robots
from lightning_magnet.scheduling.solvers.dispatch import randomised
from lightning_magnet.scheduling.terms import TERMS
from lightning_magnet.scheduling.views.report import report
from tests.scheduling.oracle import FURTHER_TERMS, best_of_fields, mixed_fields, rows, with_term
from tests.scheduling.solvers.test_search import drawn, rebuilds, walked

EACH_TERM = pytest.mark.parametrize("term", ["lateness", *FURTHER_TERMS])


def tiny(term, seeds):
    for seed in seeds:
        fields = with_term(mixed_fields(seed), seed, term)
        yield lm.SchedulingProblem(**fields), best_of_fields(fields)


def test_every_weight_has_its_term():
    assert tuple(TERMS) == Weights._fields


def test_checking_loads_neither_numba_nor_or_tools():
    program = (
        "import sys, lightning_magnet as lm; "
        "assert lm.check(lm.SchedulingProblem([[1]]), [{'task': 0, 'robot': 0, 'start': 0}]).feasible; "
        "assert not {'numba', 'ortools'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_an_objective_of_the_first_three_terms_keeps_its_keys():
    problem = lm.SchedulingProblem([[1]], objective={"travel": 1}, soft_deadlines=[{"task": 0, "time": 1}])
    assert problem.to_dict()["objective"] == {"makespan": 0, "travel": 1, "lateness": 0}
    assert problem.to_dict()["soft_deadlines"] == [{"task": 0, "time": 1}]
    assert list(lm.check(problem, rows((0, 0, 0))).terms) == ["makespan", "travel", "lateness"]


@EACH_TERM
@pytest.mark.parametrize("method", ["exact", "cp-sat"])
def test_the_proved_optimum_is_that_of_enumeration(term, method):
    for problem, best in tiny(term, range(25)):
        result = lm.solve(problem, method, time_limit=None)
        assert result.status == ("infeasible" if best is None else "optimal")
        if best is not None:
            assert (result.dropped_value or 0, result.objective, result.bound) == approx((*best, best[1]), 2e-6, 1e-7)


@EACH_TERM
def test_the_search_alone_reaches_nearly_every_optimum(term):
    hits = [walked(problem, rebuilds, 30) == (best and approx(best)) for problem, best in tiny(term, range(25, 65))]
    assert np.mean(hits) >= 0.95


@EACH_TERM
def test_a_rule_ranks_its_runs_by_the_checkers_objective(term):
    for problem, best in tiny(term, range(30)):
        if best is not None and not (found := randomised(data := ProblemData.of(problem), 4, Deadline())).overdue:
            assert data.scale.to_time(found.objective) == approx(check(problem, found.schedule(data)).objective)


@EACH_TERM
def test_a_re_plan_is_optimal_only_if_no_other_way_to_go_on_is_better(term):
    """From the start of an optimal plan, no plan can beat it, and it is one way to go on."""
    proved = 0
    for problem, best in tiny(term, range(20)):
        if best is not None and (first := lm.solve(problem, "exact", time_limit=None)).rows:
            now = max(row["start"] for row in first.rows)
            again = lm.replan(problem, first.rows, now, method="exact", time_limit=None, fresh=True)
            assert again.bound <= best[1] * (1 + 2e-6) + 1e-7
            assert again.status != "optimal" or again.objective == approx(best[1], 2e-6, 1e-7)
            proved += again.status == "optimal"
    assert proved >= 8


@EACH_TERM
def test_a_term_is_kept_by_json_and_by_a_workbook(term, tmp_path):
    fields = with_term({"duration": [[2, 3], [4, 1], [5, 5]], "tasks": list("abc"), "robots": list("rs")}, 0, term)
    problem = lm.SchedulingProblem(**fields)
    assert problem_from_dict(problem.to_dict()).to_dict() == problem.to_dict()
    lm.save(problem, tmp_path / "day.xlsx")
    assert lm.read(tmp_path / "day.xlsx").to_dict() == problem.to_dict()


def test_a_feature_that_no_solver_has_listed_is_refused_by_name(monkeypatch):
    problem = lm.SchedulingProblem([[1]])
    rules = replace(SCHEDULING.rules, features=lambda problem: ["magnets"])
    monkeypatch.setitem(vars(SCHEDULING), "rules", rules)
    for method in SCHEDULING.solvers():
        with pytest.raises(lm.InputError, match="does not support magnets"):
            lm.solve(problem, method)


def test_cp_sat_does_not_cut_off_the_optimum_on_a_fine_grid():
    problem = lm.SchedulingProblem(
        duration=[[1, 0], [4, 1], [5, 2], [1, 4], [np.pi, np.pi]],
        places=["roof", None, "roof", "pit", None],
        available=[{"robot": 1, "time": 4}],
        values=[{"task": task, "value": value} for task, value in enumerate([3, 2, 3, 1, 1])],
        skills=[["b"], ["a"]],
        needs=[{"a": 1, "b": 1}, {}, {"b": 1}, {}, {}],
    )
    assert lm.solve(problem, "cp-sat", time_limit=None).dropped == (0,)


# The number of robots.


def test_the_robots_that_have_a_task_are_counted():
    problem = lm.SchedulingProblem([2, 3, 4], robots=list("rst"), objective={"robots": 10, "makespan": 1})
    plan = rows((0, "r", 0), (1, "r", 2), (2, "t", 0))
    assert lm.check(problem, plan).terms == {"makespan": 5, "travel": 0, "lateness": 0, "robots": 2}
    assert lm.check(replace(problem, in_use=[True, True, False]), plan).objective == 15
    assert ("Robots used", 2) in [
        line[:2] for line in report(problem, SCHEDULING.formats.read_plan(problem, plan)).details
    ]


@pytest.mark.parametrize("unit", [1e-3, 1, 3600])
@pytest.mark.parametrize(("weight", "robots"), [(0.45, 4), (0.55, 2), (2.5, 1)])
def test_a_robot_costs_its_weight_in_any_unit_of_time(unit, weight, robots):
    objective = {"makespan": 1 / unit, "robots": weight}
    result = lm.solve(lm.SchedulingProblem([[unit] * 4] * 4, objective=objective), "exact", time_limit=None)
    assert (result.status, result.objective) == ("optimal", approx(4 / robots + weight * robots))


def test_the_bound_on_robots_counts_work_and_tasks_that_must_overlap():
    shifts = [{"robot": robot, "time": 10} for robot in range(6)]
    work = lm.SchedulingProblem([[3] * 6] * 11, shift_ends=shifts)
    rush = replace(work, deadlines=[{"task": task, "time": 5} for task in range(5)])
    assert [least_robots(ProblemData.of(problem), np.ones(11, bool)).robots for problem in (work, rush)] == [4, 5]


def test_the_search_needs_fewer_robots_when_they_cost():
    problem = drawn("time-windows", (60, 15))
    costly = replace(problem, objective={"robots": 1000, "travel": 1})
    free = lm.solve(problem, time_limit=None)
    assert walked(costly, rebuilds, 150)[1] < lm.check(costly, free.rows).objective - 1000


def test_a_robot_that_has_worked_is_free_to_a_re_plan_and_to_a_fleet():
    releases = [{"task": "b", "time": 5}]
    objective = {"robots": 10, "makespan": 1}
    problem = lm.SchedulingProblem([[None, 1], [1, 3]], tasks=list("ab"), releases=releases, objective=objective)
    again = lm.replan(problem, rows(("a", 1, 0), ("b", 0, 5)), 2, method="exact", fresh=True)
    assert (again.status, again.objective) == ("optimal", 18)
    assert lm.simulate(problem).objective == 18


def test_the_pricer_refuses_a_cost_of_robots_by_name():
    problem = lm.SchedulingProblem([[1]], values=[{"task": 0, "value": 1}], objective={"robots": 1})
    with pytest.raises(lm.InputError, match="a cost for each robot that is used"):
        require_dispatchable(problem)


# The response time.


def test_response_is_the_time_from_each_release_to_its_finish():
    problem = lm.SchedulingProblem([[2], [3]], releases=[{"task": 1, "time": 4}], objective={"response": 2})
    assert lm.check(problem, rows((0, 0, 1), (1, 0, 5))).objective == 2 * (3 + 4)
    assert lm.check(replace(problem, requests=[{"task": 1, "time": 1}]), rows((0, 0, 1), (1, 0, 5))).objective == 20


def test_the_search_finds_that_the_shortest_tasks_go_first():
    durations = np.random.default_rng(0).integers(1, 50, 40)
    problem = lm.SchedulingProblem(durations, robots=list("rst"), objective={"response": 1})
    longest_first = np.sort(durations)[::-1]
    assert walked(problem, rebuilds, 40)[1] == approx(longest_first @ (1 + np.arange(40) // 3), rel=5e-3)


def test_a_re_plan_counts_the_time_that_a_task_has_already_waited():
    """Only one of the two fits, and the one that has waited longer has the worse response although it is shorter."""
    problem = lm.SchedulingProblem(
        [[2], [3]],
        releases=[{"task": 1, "time": 10}],
        shift_ends=[{"robot": 0, "time": 13}],
        values=[{"task": task, "value": 1} for task in range(2)],
        objective={"response": 1},
    )
    again = lm.replan(problem, rows((0, 0, 11)), 10, method="exact", fresh=True)
    assert (again.status, again.objective, again.dropped) == ("optimal", 3, (0,))


def test_a_fleet_takes_the_short_task_first_for_its_response():
    problem = lm.SchedulingProblem([[9], [1], [4]], objective={"response": 1})
    assert lm.simulate(problem).objective == 1 + 5 + 14


def test_a_workbook_refuses_what_it_has_no_column_for(tmp_path):
    with pytest.raises(lm.InputError, match="it has requests, for which a workbook has no column"):
        lm.save(lm.SchedulingProblem([[1]], requests=[{"task": 0, "time": 0}]), tmp_path / "day.xlsx")


# A weight for each soft deadline.

URGENT = lm.SchedulingProblem(
    [[2], [4]],
    tasks=["sweep", "rescue"],
    soft_deadlines=[{"task": "sweep", "time": 2}, {"task": "rescue", "time": 4, "weight": 5}],
    objective={"lateness": 1},
)


def test_the_heavier_soft_deadline_is_kept():
    assert lm.check(URGENT, rows(("sweep", 0, 0), ("rescue", 0, 2))).terms["lateness"] == 10
    assert lm.solve(URGENT).objective == lm.simulate(URGENT).objective == 4
    assert ("Weighted lateness", 4) in [line[:2] for line in report(URGENT, lm.solve(URGENT).plan).details]


def test_a_task_has_one_weight():
    with pytest.raises(lm.InputError, match="gives task 'rescue' both the weights 5 and 1"):
        replace(URGENT, soft_deadlines=[*URGENT.soft_deadlines, {"task": "rescue", "time": 9}])
    with pytest.raises(lm.InputError, match="weight is -1"):
        lm.Task("rescue", 4, soft_deadline=4, soft_deadline_weight=-1)


def test_a_table_gives_weights_in_a_column(tmp_path):
    path = tmp_path / "day.csv"
    path.write_text("Task,Robot,Duration,Soft deadline,Lateness weight\nsweep,R,2,2,\nrescue,R,4,4,5\n")
    assert lm.read(path).soft_deadlines == URGENT.soft_deadlines
    path.write_text("Task,Robot,Duration,Deadline,Lateness weight\nsweep,R,2,2,\nrescue,R,4,9,5\n")
    with pytest.raises(lm.InputError, match="'Lateness weight' is about soft deadlines, but there are none"):
        lm.read(path)
