import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from pytest import approx
from scipy.optimize import linear_sum_assignment

import lightning_magnet as lm
from lightning_magnet.assignment.generators import GENERATORS
from lightning_magnet.assignment.solvers import greedy
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import fill
from lightning_magnet.assignment.solvers.knapsack import Knapsack
from lightning_magnet.assignment.solvers.local_search import rematch
from lightning_magnet.assignment.solvers.local_search.response import BestResponses, respond
from lightning_magnet.assignment.solvers.work import Work
from lightning_magnet.core.jit.decorators import seed_kernels
from lightning_magnet.core.solver import Outcome
from tests.assignment.oracle import best_by_enumeration, is_optimal, tiny_problems
from tests.support import assignment

pytestmark = pytest.mark.bounds

METHODS = ["auto", "exact", "search", "greedy", "quiz", "learned", "highs-plain"]
PROBLEM = lm.AssignmentProblem

KNOWN = {
    "certain success": (PROBLEM([3], [5, 2], [[1, 1]]), 7),
    "no chance": (PROBLEM([3], [5, 2], [[0, 0]]), 0),
    "nothing affordable": (PROBLEM([0.5, 1], [4], [[0.9], [0.5]]), 2),
    "no agents": (PROBLEM([], [1, 2]), 0),
    "no tasks": (PROBLEM([1, 2], []), 0),
    "three tenths in 0.3": (PROBLEM([0.3], [8], [[0.5]], [[0.1]]), 7),
    "float32 tenths": (PROBLEM(np.float32([0.3]), [8], [[0.5]], np.float32([[0.1]])), 7),
    "hundreds of attempts": (PROBLEM([600], [1, 1], [[0.002, 0.002]]), 2 * (1 - 0.998**300)),
    "free and certain": (PROBLEM([0], [3, 4], [[1, 1]], [[0, 0]]), 7),
    "tiny chances": (PROBLEM([2], [1, 3], [[1e-12, 1e-12]]), 6e-12),
    "ample capacity": (PROBLEM([1e12], [5], [[0.5]]), 5),
}
QUIZ_VALUES = {"hundreds of attempts": 1 - 0.998**600}  # it spends all on one task


@pytest.mark.parametrize("method", ["exact", "highs-plain"])
@given(tiny_problems())
def test_exact_solvers_match_enumeration(method, problem):
    result = lm.solve(problem, method)
    assert result.status == "optimal"
    assert is_optimal(problem, result.objective, best_by_enumeration(problem))


@given(tiny_problems())
def test_auto_finds_the_optimum_of_a_tiny_problem_and_bounds_it(problem):
    result = lm.solve(problem)
    best = best_by_enumeration(problem)
    assert result.objective == approx(best, rel=1e-4)
    assert result.bound >= best * (1 - 1e-12)


@pytest.mark.parametrize("name", KNOWN)
@pytest.mark.parametrize("method", METHODS)
def test_edge_cases_have_their_known_value(name, method):
    problem, best = KNOWN[name]
    result = lm.solve(problem, method)
    assert lm.check(problem, result).feasible
    expected = QUIZ_VALUES.get(name, best) if method == "quiz" else best
    assert result.objective == approx(expected, rel=1e-3 if method == "learned" else 1e-4, abs=0)
    assert method != "exact" or result.status == "optimal"


@pytest.mark.parametrize("method", ["exact", "auto", "greedy", "learned"])
@pytest.mark.parametrize(("money", "fuel"), [(1e-7, 1e6), (1e9, 1e-8)])
def test_other_units_give_the_same_plan(method, money, fuel):
    problem = assignment()
    other = PROBLEM(problem.capacity * fuel, problem.reward * money, problem.probability, problem.cost * fuel)
    assert lm.solve(other, method).rows == lm.solve(problem, method).rows != []


@pytest.mark.parametrize("kind", GENERATORS)
@pytest.mark.parametrize("scans_before_queues", [10**9, 300, 0])
def test_greedy_matches_the_rule_written_plainly(kind, scans_before_queues, monkeypatch):
    monkeypatch.setattr(greedy, "_MOST_SCANS_PER_PAIR", 0)
    monkeypatch.setattr(greedy, "_FREE_SCANS", scans_before_queues)
    problem = assignment(kind, (9, 12))
    missed, room = problem.reward.copy(), problem.capacity + 1e-9
    while (rate := missed * problem.probability / problem.cost * (problem.cost <= room[:, None])).any():
        agent, task = np.unravel_index(rate.argmax(), rate.shape)
        missed[task] *= 1 - problem.probability[agent, task]
        room[agent] -= problem.cost[agent, task]
    assert lm.solve(problem, "greedy").objective == approx((problem.reward - missed).sum())


@pytest.mark.parametrize("method", ["greedy", "auto"])
def test_one_agent_with_a_large_capacity_takes_the_best_gains(method):
    rng = np.random.default_rng(0)
    reward = rng.uniform(1, 10, 100_000)
    probability = rng.uniform(0.1, 0.9, 100_000)
    gains = reward * probability * (1 - probability) ** np.arange(10)[:, None]
    result = lm.solve(PROBLEM([30_000], reward, [probability]), method)
    assert result.objective == approx(np.sort(gains, axis=None)[-30_000:].sum(), rel=1e-9)


@pytest.mark.parametrize("method", ["greedy", "auto"])
def test_very_many_like_agents_all_work_on_the_one_task(method):
    result = lm.solve(PROBLEM(np.ones(100_000), [1], np.full((100_000, 1), 1e-5)), method)
    assert result.objective == approx(1 - (1 - 1e-5) ** 100_000)


def test_no_attempt_is_spent_on_a_task_that_is_already_certain():
    assert len(lm.solve(PROBLEM([1, 1], [3], [[1], [1]])).rows) == 1


@pytest.mark.parametrize("block", [1, 3, 100])
def test_quiz_spends_all_on_each_agents_favourite(block, monkeypatch):
    monkeypatch.setattr(greedy, "_QUIZ_BLOCK", block)
    problem = PROBLEM([2, 2.5], [5, 4], [[0.6, 0.5], [0.5, 0.9]], [[1, 1], [0.5, 1]])
    assert [tuple(row.values()) for row in lm.solve(problem, "quiz").rows] == [(0, 0, 2), (1, 0, 1), (1, 1, 2)]


@given(tiny_problems())
def test_best_response_is_exact(problem):
    alone = PROBLEM(problem.capacity[:1], problem.reward, problem.probability[:1], problem.cost[:1])
    graph = PairGraph.of(alone)
    search = BestResponses.of(graph, graph.no_attempts())
    respond(graph, search, Knapsack.sized(graph, Work.unlimited()), 0, -1)
    assert graph.value(search.state.attempts) == approx(best_by_enumeration(alone))


def test_rematching_alone_reaches_the_optimal_matching():
    rng = np.random.default_rng(0)
    problem = PROBLEM(np.ones(12), rng.uniform(5, 6, 30), rng.uniform(0.5, 0.9, (12, 30)))
    gains, graph = problem.reward * problem.probability, PairGraph.of(problem)
    search = BestResponses.of(graph, fill(graph, graph.no_attempts()))
    values = []
    seed_kernels(0)
    for _ in range(40):
        values.append(graph.value(search.state.attempts))
        rematch.rematch(graph, search, rematch.Matching.sized(graph), Work.unlimited())
    assert (np.diff(values) > -1e-12).all()
    assert values[0] < values[-1] == approx(gains[linear_sum_assignment(gains, maximize=True)].sum())


@pytest.mark.parametrize("method", METHODS[:-1])
def test_a_seed_fixes_the_answer_alone_and_in_a_batch(method):
    problems = [assignment(kind, (4, 6)) for kind in GENERATORS]
    together = lm.solve_many(problems, method, seed=3, threads=2)
    assert all(result.rows for result in together)
    assert [result.rows for result in together] == [lm.solve(problem, method, seed=3).rows for problem in problems]


def test_an_incumbent_is_not_called_optimal():
    problem = assignment("correlated", (30, 30))
    result = lm.solve(problem, "exact", time_limit=0.05)
    assert result.status == "feasible" and result.gap > 1e-4
    assert result.objective >= lm.solve(problem, "greedy").objective


def test_auto_proves_a_small_problem_when_given_time():
    assert lm.solve(assignment(shape=(5, 5)), time_limit=60).status == "optimal"


def test_a_sparse_problem_needs_no_dense_matrix():
    rng, count = np.random.default_rng(0), 40_000
    agent = np.repeat(np.arange(count), 3)
    pairs = (agent, (agent + np.tile([0, 1, 7], count)) % count, rng.uniform(0.1, 0.9, len(agent)), np.ones(len(agent)))
    problem = PROBLEM(np.ones(count), rng.uniform(1, 10, count), pairs=pairs)
    assert lm.solve(problem, time_limit=0.5).objective >= lm.solve(problem, "greedy").objective > 0


def test_a_plan_that_breaks_a_capacity_never_becomes_a_result():
    problem = PROBLEM([1], [1], [[0.5]])
    family = lm.solve(problem).family
    plan = family.formats.plan_from_rows(problem, {"row": {"agent": 0, "task": 0, "attempts": 2}})
    with pytest.raises(RuntimeError, match="infeasible"):
        lm.Result.checked(family, problem, Outcome(plan), "broken", 0)


@pytest.mark.parametrize(("capacity", "optimum"), [(1, 3786.697722), (2, 5397.161542), (3, 5500.409984)])
def test_exact_proves_the_published_optima(public, capacity, optimum):
    problem = lm.read(public / "unit-cost" / f"wta_50x100x{capacity}.txt")
    result = lm.solve(problem, "exact")
    assert result.status == "optimal" and is_optimal(problem, result.objective, optimum)
    assert min(result.bound, lm.solve(problem).bound) >= optimum - 1e-6


@pytest.mark.parametrize("order", ["highspy, ortools.sat.python.cp_model", "ortools.sat.python.cp_model, highspy"])
def test_highs_and_or_tools_load_in_either_order(order):
    assert subprocess.run([sys.executable, "-c", f"import {order}; highspy.Highs()"]).returncode == 0


def test_auto_with_a_limit_proves_a_small_problem_with_too_many_attempts_for_bundles():
    problem = lm.AssignmentProblem(capacity=[3] * 20, reward=[1], probability=[[0.2]] * 20)
    result = lm.solve(problem, time_limit=20)
    assert (result.status, result.missed) == ("optimal", pytest.approx(0.8**60))


def with_a_tiny_chance(seed):
    """Chances of 1 beside one of next to nothing, which spread a model's coefficients over many magnitudes."""
    rng = np.random.default_rng(seed)
    tiny = 10 ** -rng.uniform(4, 11)
    if seed % 2:
        reward = [88 * rng.uniform(0.5, 2), 115, 10 ** rng.uniform(1, 5)]
        return PROBLEM([1, 2], reward, [[1, 1, 0], [0, rng.uniform(0.3, 0.9), tiny]], [[1, 1, 1], [1, 2, 1]])
    reward = [1, rng.uniform(2, 9), 10 ** rng.uniform(-2, 2)]
    return PROBLEM([2, 1], reward, [[1, 1, 0], [rng.random(), 0, tiny]], [[1, 2, 1], [1, 1, 0.01]])


@pytest.mark.parametrize("method", ["exact", "highs-plain"])
def test_a_tiny_chance_neither_hides_the_optimum_nor_stops_its_proof(method):
    chances = [[1, 1, 0], [0.6936224893209318, 0, 1e-9]]
    problems = [
        PROBLEM([1, 2], [88, 115, 2456], [[1, 1, 0], [0, 0.5, 1e-7]], [[1, 1, 1], [1, 2, 1]]),
        PROBLEM([2, 1], [1, 6.414757415800874, 1], chances, [[1, 2, 1], [1, 1, 0.01]]),
        *map(with_a_tiny_chance, [0, 6, 16, 26, 67, 73, 103, 135]),
    ]
    for problem in problems:
        result = lm.solve(problem, method)
        assert result.status == "optimal"
        assert is_optimal(problem, result.objective, best_by_enumeration(problem))


def test_an_exact_method_that_ends_without_a_proof_says_so(monkeypatch):
    monkeypatch.setattr("lightning_magnet.assignment.solvers.exact.program.Program.solve_integer", lambda *_: None)
    result = lm.solve(with_a_tiny_chance(67), "highs-plain")
    assert result.status == "feasible" and "not proved optimal" in result.notes[0]
