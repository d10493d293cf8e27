"""Small jobs that between them call every kernel of assignment, so that it can be compiled ahead."""

import numpy as np

from lightning_magnet.assignment.generators import generate
from lightning_magnet.assignment.learning.inputs.masks import draw_mask
from lightning_magnet.assignment.learning.layers.cliques import sum_over_cliques
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers import greedy
from lightning_magnet.assignment.solvers.at_costs import CostedPairs, anneal_attempts
from lightning_magnet.assignment.solvers.exact.columns import Columns
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.knapsack import Knapsack
from lightning_magnet.assignment.solvers.lagrangian.bound import upper_bound
from lightning_magnet.assignment.solvers.lagrangian.decomposition import Subproblems
from lightning_magnet.assignment.solvers.lagrangian.subgradient import Team
from lightning_magnet.assignment.solvers.local_search.annealing import anneal
from lightning_magnet.assignment.solvers.local_search.response import BestResponses, settle
from lightning_magnet.assignment.solvers.work import Work
from lightning_magnet.core.costs import CostTables
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options


def _graph(shape: tuple[int, int] = (6, 8)) -> PairGraph:
    return PairGraph.of(generate("continuous", shape, np.random.default_rng(0)))


def _search() -> None:
    graph = _graph()
    start, knapsack = graph.no_attempts(), Knapsack.sized(graph, Work.unlimited())
    odds = np.ones(len(start))
    anneal(graph, start, knapsack, odds=odds, bound=100.0, gap=1.0, deadline=Deadline(), seed=0, use_all_time=False)
    settle(graph, BestResponses.of(graph, start), knapsack, 1)


def _bound() -> None:
    graph = _graph((30, 30))
    bound = upper_bound(graph, graph.no_attempts(), Deadline(), threads=1)
    assert bound.prices is not None
    bound.prices.raised_to(bound.prices.price.copy())
    subproblems = Subproblems(graph, Team(graph, threads=1))
    profit = subproblems.solve(bound.prices, bound.attempts, Deadline()).profit
    Columns.within(subproblems, bound.prices, profit, 0.1, 100, Deadline())


def _rules() -> None:
    many_attempts = AssignmentProblem([5000], np.ones(200), np.full((1, 200), 0.01))
    for problem in (many_attempts, generate("continuous", (2, 2), np.random.default_rng(0))):
        greedy.greedy(problem, Options())
        greedy.quiz(problem, Options())


def _at_costs() -> None:
    problem = generate("continuous", (2, 2), np.random.default_rng(0))
    anneal_attempts(CostedPairs.of(problem).at(CostTables()), None, 1, 0, Deadline())


def _networks() -> None:
    graph = _graph()
    attempts = graph.no_attempts()
    greedy.take_once_each(graph, np.arange(1), attempts, graph.load(attempts), np.full(len(graph.reward), -1), True)
    draw_mask(np.zeros(1, np.uint32), np.ones((1, 1), bool), 0.5, np.zeros((1, 1), np.float32))
    values, factors, out = np.ones((3, 1, 1, 4), np.float32)
    sum_over_cliques(values, np.zeros((1, 1), np.int64), factors, np.zeros((2, 4), np.float32), out)


EXERCISES = [_search, _bound, _rules, _at_costs, _networks]
