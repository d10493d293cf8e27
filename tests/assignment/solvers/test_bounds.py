"""The bounds, column generation and what `optimal` means."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import linear_sum_assignment

import lightning_magnet as lm
from lightning_magnet.assignment.family import ASSIGNMENT
from lightning_magnet.assignment.generators import GENERATORS, sparse, unit_cost
from lightning_magnet.assignment.solvers.exact import column_generation
from lightning_magnet.assignment.solvers.exact import provers as exact
from lightning_magnet.assignment.solvers.exact.columns import Columns
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import fill
from lightning_magnet.assignment.solvers.knapsack import Knapsack, best_bundle
from lightning_magnet.assignment.solvers.lagrangian import bound, subgradient
from lightning_magnet.assignment.solvers.lagrangian.decomposition import Subproblems
from lightning_magnet.assignment.solvers.lagrangian.opportunity import opportunity_costs
from lightning_magnet.assignment.solvers.lagrangian.subgradient import Team
from lightning_magnet.assignment.solvers.prices import Prices, first_attempts
from lightning_magnet.assignment.solvers.shortlist import mark_best
from lightning_magnet.assignment.solvers.tangents import Tangents
from lightning_magnet.assignment.solvers.work import Work
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options, Outcome
from tests.assignment.oracle import best_by_enumeration, is_optimal, tiny_problems
from tests.support import assignment

pytestmark = pytest.mark.bounds


def random_prices(graph, rng):
    first = first_attempts(graph)
    return Prices(first, rng.uniform(0, 0.4 * np.repeat(graph.reward[graph.task], graph.limit)))


def profits_by_enumeration(graph, prices, task):
    """The profit of each of the task's bundles, by its sorted (pair, attempts)."""
    pairs = np.flatnonzero(graph.task == task)
    profits = {}
    for counts in product(*(range(limit + 1) for limit in graph.limit[pairs])):
        paid = sum(prices.price[prices.first[pair] :][:count].sum() for pair, count in zip(pairs, counts))
        success = 1 - np.prod((1 - graph.probability[pairs]) ** counts)
        profits[tuple(entry for entry in zip(pairs, counts) if entry[1])] = graph.reward[task] * success - paid
    return profits


@given(tiny_problems(), st.integers(0, 100))
def test_any_prices_give_each_tasks_best_profit_and_a_bound(problem, seed):
    graph = PairGraph.of(problem)
    prices = random_prices(graph, np.random.default_rng(seed))
    solutions = Subproblems(graph, Team(graph, 1)).solve(prices, graph.no_attempts(), Deadline())
    best = [max(profits_by_enumeration(graph, prices, task).values()) for task in range(problem.shape[1])]
    assert solutions.profit == approx(best)
    assert solutions.total >= best_by_enumeration(problem) * (1 - 1e-12)


def income_by_enumeration(graph, prices, pairs, room):
    if not pairs:
        return 0.0
    pair, *others = pairs
    return max(
        prices.price[prices.first[pair] :][:count].sum() + income_by_enumeration(graph, prices, others, left)
        for count in range(graph.limit[pair] + 1)
        if (left := room - count * graph.cost[pair]) >= 0
    )


def priced_by_cost(capacity, tasks, spread):
    """Four agents, prices that lie within `spread` of the costs, and each agent's best income at them."""
    rng = np.random.default_rng(0)
    shape = (4, tasks)
    problem = lm.AssignmentProblem([capacity] * 4, [1] * tasks, np.full(shape, 0.5), rng.uniform(0.5, 1, shape))
    graph = PairGraph.of(problem)
    cost = np.repeat(graph.cost, graph.limit)
    prices = Prices(first_attempts(graph), cost * rng.uniform(1 - spread, 1 + spread, len(cost)))
    best = [income_by_enumeration(graph, prices, list(np.flatnonzero(graph.agent == at)), 1) for at in range(4)]
    return graph, prices, best


@pytest.mark.parametrize(("capacity", "tasks"), [(1.2, 12), (3, 10), (6, 4)])
@pytest.mark.parametrize("spread", [0.02, 1.0])
def test_an_agent_sells_its_best_bundle_whether_prices_rise_fall_or_nearly_tie(capacity, tasks, spread):
    graph, prices, best = priced_by_cost(capacity, tasks, spread)
    solutions = Subproblems(graph, Team(graph, 1)).solve(prices, graph.no_attempts(), Deadline())
    assert solutions.income == approx(best)
    assert np.bincount(graph.agent, prices.totals(np.arange(len(graph.task)), solutions.sold)) == approx(best)
    assert graph.load(solutions.sold).max() <= 1


@pytest.mark.parametrize("spread", [0.02, 1.0])
def test_the_income_of_an_agent_with_too_many_attempts_for_labels_is_never_understated(spread):
    graph, prices, best = priced_by_cost(25, 3, spread)
    assert (Subproblems(graph, Team(graph, 1)).solve(prices, graph.no_attempts(), Deadline()).income >= best).all()


def test_branch_and_bound_finds_the_best_bundle_at_prices_that_rise():
    graph, prices, best = priced_by_cost(3, 4, spread=1.0)
    knapsack = Knapsack.sized(graph, Work.unlimited())._replace(prices=prices)
    found = [best_bundle(graph, Tangents.none(), knapsack, agent, 1.0, 0.0, 10**6)[0] for agent in range(4)]
    assert found == approx(best)


@pytest.mark.parametrize("seed", range(3))
def test_an_opportunity_cost_is_never_more_than_what_the_attempts_displace(seed):
    graph = PairGraph.of(assignment(shape=(4, 6), seed=seed))
    prices = random_prices(graph, np.random.default_rng(seed))
    costs = opportunity_costs(graph, graph, Team(graph, 1), prices, prices.first, Deadline())
    displaced = []
    for pair, agent in enumerate(graph.agent):
        own = list(np.flatnonzero(graph.agent == agent))
        rooms = 1 - graph.cost[pair] * np.arange(graph.limit[pair] + 1)
        best, *beside = (income_by_enumeration(graph, prices, own, room) for room in rooms)
        displaced += [best - each for each in beside]
    assert (costs <= np.array(displaced) + 1e-9).all()
    assert costs.sum() > 0.9 * sum(displaced)


@pytest.mark.parametrize("seed", range(3))
def test_a_bound_from_tangents_of_one_slope_holds(seed, monkeypatch):
    monkeypatch.setattr(bound, "_DENSE", 0)
    monkeypatch.setattr(bound, "_USUAL_COVERAGE", 0.1)
    problem = assignment(shape=(4, 3), seed=seed)
    assert lm.solve(problem).bound >= best_by_enumeration(problem) * (1 - 1e-12)


@pytest.mark.parametrize(("size", "certified"), [(50, 0.1), (200, 0.2)])
def test_a_dense_problem_with_unequal_costs_gets_a_narrow_certificate(size, certified):
    assert lm.solve(assignment(shape=(size, size))).missed_gap < certified


@pytest.mark.parametrize("slack", [0.05, 0.5, 3.0])
@pytest.mark.parametrize("seed", range(4))
def test_a_list_holds_just_the_bundles_within_its_slack(seed, slack):
    graph = PairGraph.of(assignment(shape=(4, 3), seed=seed))
    prices = random_prices(graph, np.random.default_rng(seed))
    every = [profits_by_enumeration(graph, prices, task) for task in range(3)]
    best = np.array([max(profits.values()) for profits in every])
    columns = Columns.within(Subproblems(graph, Team(graph, 1)), prices, best, slack, 10_000, Deadline())
    listed = [
        tuple(sorted(zip(columns.pair[columns.column == at], columns.attempts[columns.column == at])))
        for at in range(len(columns.task))
    ]
    near = [each for task in range(3) for each, profit in every[task].items() if each and profit > best[task] - slack]
    assert sorted(listed) == sorted(near)


def proof_from_greedy(problem, prover, **changes):
    """From a poor start and a rough bound, the optimum has to come from the prover and not from the search."""
    graph = PairGraph.of(problem)
    start = fill(graph, graph.no_attempts())
    rough = bound.upper_bound(graph, start, Deadline(), threads=1, step_scale=0.2)
    if rough.prices is None:
        rough = replace(rough, prices=random_prices(graph, np.random.default_rng(0)))
    proof = prover(graph, start, Options(), replace(rough, **changes))
    return graph.value(proof.attempts), proof.bound


@pytest.mark.parametrize("kind", GENERATORS)
@pytest.mark.parametrize("way", ["columns", "few columns at a time", "outer approximation"])
def test_each_way_to_a_proof_agrees_with_enumeration(kind, way, monkeypatch):
    if way == "few columns at a time":
        monkeypatch.setattr(column_generation, "_LEAST_COLUMNS", 1)
        monkeypatch.setattr(column_generation, "_FIRST_COLUMNS_PER_TASK", 1)
    for seed in range(4):
        problem = assignment(kind, (3, 4), seed)
        best = best_by_enumeration(problem)
        if way == "outer approximation":
            value, proved = proof_from_greedy(problem, exact.by_highs, prices=None)
        else:
            value, proved = proof_from_greedy(problem, exact.by_columns)
        assert is_optimal(problem, value, best) and is_optimal(problem, value, proved)
        assert proved >= best * (1 - 1e-9)


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_core_that_misses_most_pairs_loses_no_optimum(kind, monkeypatch):
    problem = assignment(kind, (5, 8))
    best = lm.solve(problem, "highs-plain").objective
    monkeypatch.setattr(bound, "_DENSE", 0)
    monkeypatch.setattr(bound, "_LARGEST_CORE", 1)
    monkeypatch.setattr(bound, "_mark_promising", lambda *_, **__: None)
    assert lm.solve(problem).bound >= best * (1 - 1e-9)
    value, proved = proof_from_greedy(problem, exact.by_columns)
    assert proved >= best * (1 - 1e-9) and is_optimal(problem, value, proved)


def test_exact_proves_a_unit_cost_problem_and_misses_no_more_than_the_best_matching():
    problem = unit_cost((60, 120), np.random.default_rng(0), capacity=1)
    gains = problem.reward * problem.probability
    result = lm.solve(problem, "exact")
    assert result.status == "optimal"
    assert result.objective >= gains[linear_sum_assignment(gains, maximize=True)].sum() * (1 - 1e-4)


def test_prices_on_attempts_halve_the_gap_that_tangents_leave():
    problem = unit_cost((40, 80), np.random.default_rng(0), capacity=3)
    graph = PairGraph.of(problem)
    best = lm.solve(problem, "exact")
    found = bound.upper_bound(graph, fill(graph, graph.no_attempts()), Deadline(), threads=1)
    assert 0 <= found.value - best.objective < (found.tangent_total - best.objective) / 2


@pytest.mark.parametrize("kind", ["sparse", "continuous", "unit-cost"])
def test_threads_change_neither_the_plan_nor_the_bound(kind, monkeypatch):
    monkeypatch.setattr(subgradient, "_PAIRS_PER_THREAD", 50)
    problem = assignment(kind, (35, 45))
    alone, shared = (lm.solve(problem, threads=threads) for threads in (1, 3))
    assert (alone.rows, alone.bound) == (shared.rows, shared.bound)


@pytest.mark.parametrize(
    ("probability", "shortfall", "status"),
    [
        (0.999, 0.9e-7, "optimal"),
        (0.999, 1.1e-7, "feasible"),  # which is far inside 1e-4 of what is collected
        (0.001, 0.9e-7, "optimal"),
        (0.001, 1.1e-7, "feasible"),
        (1.0, 1e-10, "optimal"),
    ],
)
def test_optimal_is_within_a_ten_thousandth_of_the_lesser_of_collected_and_missed(probability, shortfall, status):
    problem = lm.AssignmentProblem([1], [1], [[probability]])
    outcome = Outcome(lm.solve(problem).plan, bound=probability + shortfall)
    assert lm.Result.checked(ASSIGNMENT, problem, outcome, "any").status == status


def test_a_result_gives_what_is_missed_beside_what_is_collected():
    problem = lm.AssignmentProblem([1], [10, 2], [[0.9, 0.5]])
    fields = lm.Result.checked(ASSIGNMENT, problem, Outcome(lm.solve(problem).plan, bound=10), "any").to_dict()
    keys = ("objective", "bound", "gap", "missed", "missed_bound", "missed_gap")
    assert [fields[key] for key in keys] == approx([9, 10, 0.1, 3, 2, 1 / 3])


def test_a_shortlist_marks_each_groups_best():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 6, 80)
    score = rng.random(80)
    counts = np.array([0, 1, 3, 5, 100, 2, 4])
    marked = np.zeros(80, np.bool_)
    mark_best(group, score, counts, marked)
    better = ((group[:, None] == group) & (score[:, None] < score)).sum(1)
    assert np.array_equal(marked, better < counts[group])


def test_a_sparse_problem_gives_each_agent_eight_tasks_and_builds_no_matrix():
    problem = sparse((20_000, 20_000), np.random.default_rng(0))
    assert set(np.bincount(problem.pairs.agent)) == {8}
