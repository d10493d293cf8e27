"""MOSEK's part, with a stand-in for `optimize`, which alone needs a licence."""

import importlib.util
import time

import numpy as np
import pytest
from hypothesis import given
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.assignment.solvers.exact import licence
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import fill
from lightning_magnet.assignment.solvers.proof import objective_unit
from lightning_magnet.core.solver import Options
from tests.assignment.oracle import best_by_enumeration, tiny_problems
from tests.support import assignment

mosek = pytest.importorskip("mosek")
cp = pytest.importorskip("cvxpy")
conic = pytest.importorskip("lightning_magnet.assignment.solvers.exact.conic")

PROBLEM = assignment("correlated", (6, 7))  # the Lagrangian bound alone does not prove it
GRAPH = PairGraph.of(PROBLEM)


@pytest.fixture
def stand_in(monkeypatch):
    """Pretend that there is a licence, and run the given function in place of `optimize`."""

    def install(optimize):
        monkeypatch.setattr(licence, "obstacle", lambda: None)
        monkeypatch.setattr(mosek.Task, "optimize", optimize)

    return install


def integer_columns(task):
    return [at for at in range(task.getnumvar()) if task.getvartype(at) == mosek.variabletype.type_int]


def planting(attempts, missed_reward_bound):
    """An `optimize` that leaves this solution, and this bound on the task's own objective."""

    def optimize(task):
        point = np.zeros(task.getnumvar())
        point[integer_columns(task)] = attempts
        task.putxx(mosek.soltype.itg, point)
        task.getintinf = lambda item: 1
        task.getdouinf = lambda item: missed_reward_bound
        return mosek.rescode.ok

    return optimize


def test_conic_model_agrees_with_the_objective_and_bounds_the_optimum():
    problem = assignment(shape=(3, 4))
    graph = PairGraph.of(problem)
    program, attempts = conic.conic_model(graph, 1.0, integer=False)
    assert best_by_enumeration(problem) <= program.solve(solver=cp.CLARABEL) + 1e-6 < problem.reward.sum()
    for method in ("greedy", "quiz", "auto"):
        result = lm.solve(problem, method)
        fixed = cp.Problem(program.objective, [*program.constraints, attempts == graph.attempts_of(result.plan)])
        assert fixed.solve(solver=cp.CLARABEL) == approx(result.objective, rel=1e-6)


def test_mosek_is_given_the_start_in_the_order_of_the_pairs(stand_in):
    start = fill(GRAPH, GRAPH.no_attempts())

    def optimize(task):
        columns = integer_columns(task)
        assert np.array_equal(np.asarray(task.getxx(mosek.soltype.itg))[columns], start)
        for column, cost in zip(columns, GRAPH.cost, strict=True):
            assert np.isclose(np.abs(task.getacol(column)[2]), cost).any()
        assert task.getintparam(mosek.iparam.mio_construct_sol) == mosek.onoffkey.on
        return mosek.rescode.trm_max_time

    stand_in(optimize)
    proof = conic.solve(GRAPH, start, Options())
    assert np.array_equal(proof.attempts, start) and proof.bound == np.inf


@pytest.mark.filterwarnings("error")
def test_a_time_out_keeps_the_searchs_plan_and_bound_without_a_warning(stand_in):
    seen = {}

    def optimize(task):
        seen["seconds"] = task.getdouparam(mosek.dparam.optimizer_max_time)
        seen["queues"] = task.getintparam(mosek.iparam.license_wait) == mosek.onoffkey.on
        return mosek.rescode.trm_max_time

    stand_in(optimize)
    result = lm.solve(PROBLEM, "exact")
    searched = lm.solve(PROBLEM, "search")
    assert seen == {"seconds": -1, "queues": True}
    assert (result.solver, result.status) == ("mosek", "feasible")
    assert result.objective >= searched.objective and result.bound <= searched.bound
    lm.solve(PROBLEM, "exact", time_limit=0.5)
    assert 0 < seen["seconds"] < 0.5 and not seen["queues"]


def test_a_better_plan_and_its_bound_are_read_back(stand_in):
    start = fill(GRAPH, GRAPH.no_attempts())
    best = lm.solve(PROBLEM, "highs")
    missed = PROBLEM.reward.sum() - best.bound
    stand_in(planting(GRAPH.attempts_of(best.plan), missed / objective_unit(GRAPH, GRAPH.value(start))))
    proof = conic.solve(GRAPH, start, Options())
    assert GRAPH.value(start) < GRAPH.value(proof.attempts) == approx(best.objective)
    assert proof.bound == approx(best.bound)


@pytest.mark.parametrize("attempts", [0, 50])
def test_a_worse_or_overloaded_plan_is_not_taken(stand_in, attempts):
    start = fill(GRAPH, GRAPH.no_attempts())
    stand_in(planting(attempts, 0.0))
    assert np.array_equal(conic.solve(GRAPH, start, Options()).attempts, start)


def refusing(task):
    raise mosek.Error(mosek.rescode.err_license_server, "The server is down.")


@pytest.mark.parametrize(
    ("optimize", "cause"),
    [(refusing, "The server is down"), (lambda task: mosek.rescode.trm_stall, "stall"), (planting(0, 1e6), "bound")],
)
def test_when_mosek_fails_highs_proves_the_plan_and_says_so(stand_in, optimize, cause):
    stand_in(optimize)
    result = lm.solve(PROBLEM, "exact")
    assert (result.solver, result.status) == ("highs", "optimal")
    assert "MOSEK failed" in result.notes[0] and cause in result.notes[0]


def test_stopping_a_solve_reaches_mosek_through_its_progress_callback(stand_in, monkeypatch):
    callbacks = []
    monkeypatch.setattr(mosek.Task, "set_Progress", lambda task, callback: callbacks.append(callback))

    def optimize(task):
        for _ in range(3000):
            if callbacks[0](mosek.callbackcode.im_license_wait):
                return mosek.rescode.trm_user_callback
            time.sleep(0.01)
        raise AssertionError("MOSEK was never asked to stop")

    stand_in(optimize)
    result = lm.solve(PROBLEM, "mosek", progress=lambda _: bool(callbacks))
    assert callbacks and result.objective >= lm.solve(PROBLEM, "search").objective


@pytest.fixture
def checking_out_fails(monkeypatch):
    def install(code):
        def check_out(environment, feature):
            raise mosek.Error(getattr(mosek.rescode, code), "")

        monkeypatch.setattr(mosek.Env, "checkoutlicense", check_out)
        monkeypatch.setattr(licence, "obstacle", licence.obstacle.__wrapped__)

    return install


def test_a_floating_licence_that_is_all_in_use_is_still_a_licence(checking_out_fails):
    checking_out_fails("err_license_max")
    assert licence.obstacle() is None


def test_without_a_licence_exact_says_highs_and_mosek_is_refused(checking_out_fails):
    checking_out_fails("err_missing_license_file")
    result = lm.solve(PROBLEM, "exact")
    assert (result.solver, result.notes) == ("highs", ())
    with pytest.raises(lm.InputError, match="no licence"):
        lm.solve(PROBLEM, "mosek")


@pytest.mark.parametrize("code", ["err_license_expired", "err_license_server", "err_license_cannot_connect"])
def test_a_licence_that_has_expired_or_is_out_of_reach_is_named(checking_out_fails, code):
    checking_out_fails(code)
    result = lm.solve(PROBLEM, "exact")
    assert result.solver == "highs" and code in result.notes[0]
    with pytest.raises(lm.InputError, match=code):
        lm.solve(PROBLEM, "mosek")


def test_without_the_package_exact_says_highs_and_mosek_is_refused(monkeypatch):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name, *rest: None if name == "mosek" else find_spec(name))
    monkeypatch.setattr(licence, "obstacle", licence.obstacle.__wrapped__)
    assert lm.solve(PROBLEM, "exact").solver == "highs"
    with pytest.raises(lm.InputError, match="not installed"):
        lm.solve(PROBLEM, "mosek")


@pytest.mark.skipif(licence.obstacle() is not None, reason="MOSEK has no licence here")
@given(tiny_problems())
def test_mosek_matches_enumeration(problem):
    graph = PairGraph.of(problem)
    if len(graph.task):
        proof = conic.solve(graph, fill(graph, graph.no_attempts()), Options())
        assert [graph.value(proof.attempts), proof.bound] == approx([best_by_enumeration(problem)] * 2, rel=1e-4)
