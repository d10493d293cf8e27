"""The exact method: MOSEK where it is licensed, and otherwise outer approximation on HiGHS."""

from dataclasses import replace

import numpy as np

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers import conic
from lightning_magnet.assignment.solvers.bound import price, useful_limits
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import fill
from lightning_magnet.assignment.solvers.knapsack import Knapsack
from lightning_magnet.assignment.solvers.outer import MARGIN, PROVED, Improved, outer_approximation
from lightning_magnet.assignment.solvers.search import improve
from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.solver import Options, Outcome

_PRICE_STEPS = 500
_SECONDS_PER_PAIR = 2e-5  # to rule pairs out and build the model, which cannot be interrupted


def exact(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    return conic.mosek(problem, options) if conic.licensed() else highs(problem, options)


def highs(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    graph, deadline = PairGraph.of(problem), options.deadline
    start = fill(graph, graph.no_attempts())
    options.monitor.found(graph.value(start))
    attempts = improve(graph, start, replace(options, deadline=deadline.share(0.5)), use_all_time=False).attempts
    options.monitor.found(graph.value(attempts))
    attempts, bound = prove(graph, attempts, options, options.monitor.found)
    return Outcome(graph.plan(attempts), bound, "highs")


def prove(
    graph: PairGraph, attempts: IntArray, options: Options[Assignment], improved: Improved
) -> tuple[IntArray, float]:
    """Outer approximation, on the pairs that the bound cannot rule out against a good plan."""
    value, sack, deadline = graph.value(attempts), Knapsack.sized(graph), options.deadline
    prices = price(graph, sack, attempts, _PRICE_STEPS, deadline.share(0.3))
    if prices.bound <= value * (1 + PROVED) or deadline.remaining < _SECONDS_PER_PAIR * len(attempts):
        return attempts, prices.bound
    ruled_out_under = value * (1 + MARGIN)
    limit = np.maximum(useful_limits(graph, sack, prices, ruled_out_under), attempts)
    kept, best = np.flatnonzero(limit), graph.no_attempts()
    reduced = graph._replace(limit=limit).subset(kept)
    best[kept], bound = outer_approximation(reduced, attempts[kept], options, improved, prices)
    return best, min(prices.bound, max(bound, ruled_out_under))


def plain(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    """Outer approximation from the greedy plan with evenly spaced tangents: the general solver's way."""
    graph = PairGraph.of(problem)
    attempts, bound = fill(graph, graph.no_attempts()), 0.0
    options.monitor.found(graph.value(attempts))
    if len(attempts):
        attempts, bound = outer_approximation(graph, attempts, options, options.monitor.found)
    return Outcome(graph.plan(attempts), min(bound, graph.reward.sum()), "highs")
