"""The exact method: MOSEK where it is licensed, and otherwise outer approximation on HiGHS."""

from dataclasses import replace

import numpy as np

from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers import conic
from lightning_magnet.assignment.solvers.bound import price, useful_limits
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import fill
from lightning_magnet.assignment.solvers.knapsack import Knapsack
from lightning_magnet.assignment.solvers.outer import PROVED, outer_approximation
from lightning_magnet.assignment.solvers.search import improve
from lightning_magnet.deadline import Deadline
from lightning_magnet.family import Options, Outcome

_PRICE_STEPS = 500


def exact(problem: AssignmentProblem, options: Options) -> Outcome:
    return conic.mosek(problem, options) if conic.licensed() else highs(problem, options)


def highs(problem: AssignmentProblem, options: Options) -> Outcome:
    """Outer approximation, on the pairs that the bound cannot rule out against the search's plan."""
    graph, deadline = PairGraph.of(problem), options.deadline
    start = fill(graph, graph.no_attempts())
    incumbents = [(deadline.elapsed, graph.value(start))]
    brief = Deadline(deadline.remaining / 2 if deadline.remaining < 0.01 * graph.agents else None)
    attempts = improve(graph, start, replace(options, deadline=brief)).attempts
    value, sack = graph.value(attempts), Knapsack.sized(graph)
    incumbents.append((deadline.elapsed, value))
    prices = price(graph, sack, attempts, _PRICE_STEPS, deadline.share(0.3))
    bound = prices.bound
    if bound > value * (1 + PROVED) and deadline.remaining > 2e-5 * len(attempts):
        limit = np.maximum(useful_limits(graph, sack, prices, value * (1 + PROVED / 2)), attempts)
        kept = np.flatnonzero(limit)
        attempts[kept], inside = outer_approximation(
            graph._replace(limit=limit).subset(kept),
            attempts[kept],
            deadline,
            options.seed,
            lambda value: incumbents.append((deadline.elapsed, value)),
            prices.worth.knee,
        )
        # Plans that were ruled out may be this much better than the search's.
        bound = min(bound, max(inside, value * (1 + PROVED / 2)))
    return Outcome(graph.plan(attempts), bound, "highs", incumbents=tuple(incumbents))


def plain(problem: AssignmentProblem, options: Options) -> Outcome:
    """Outer approximation from the greedy plan with evenly spaced tangents: the general solver's way."""
    graph, deadline = PairGraph.of(problem), options.deadline
    attempts, bound = fill(graph, graph.no_attempts()), float(graph.reward.sum())
    incumbents = [(deadline.elapsed, graph.value(attempts))]
    if len(attempts):
        attempts, inside = outer_approximation(
            graph, attempts, deadline, options.seed, lambda value: incumbents.append((deadline.elapsed, value))
        )
    bound = min(bound, inside) if len(attempts) else 0.0
    return Outcome(graph.plan(attempts), bound, "highs", incumbents=tuple(incumbents))
