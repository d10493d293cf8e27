"""The exact methods: a search, and then a proof by MOSEK or by outer approximation on HiGHS."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers import licence
from lightning_magnet.assignment.solvers.bound import Prices, price, reachable_reward, useful_limits
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import first_plan
from lightning_magnet.assignment.solvers.knapsack import Knapsack
from lightning_magnet.assignment.solvers.proof import MARGIN, Proof, is_proved
from lightning_magnet.assignment.solvers.search import improve
from lightning_magnet.assignment.solvers.work import affords, time_to_solve
from lightning_magnet.core import clock
from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.solver import Options, Outcome

Prover = Callable[[PairGraph, IntArray, Options[Assignment], Prices], Proof]

_PRICE_STEPS = 500
_PRUNING_SECONDS_PER_ENTRY = 1e-6  # for each pair, agent and task
# A MILP solver looks at the clock seldom, and more seldom the larger the model.
_MILP_SECONDS_PER_PAIR = 1e-4
_MILP_SECONDS_PER_TASK = 1e-3
_MILP_GRACE = 0.1


def exact(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    return mosek(problem, options) if licence.licensed() else highs(problem, options)


def highs(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    return search_and_prove(problem, options, "highs")


def mosek(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    return search_and_prove(problem, options, "mosek", _by_mosek)


def plain(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    """Outer approximation from the greedy plan with evenly spaced tangents: the general solver's way."""
    options = replace(options, deadline=time_to_solve(problem, options.deadline))
    graph = PairGraph.of(problem)
    first = first_plan(graph, options.deadline, options.start)
    proof = Proof(attempts=first.attempts, bound=np.inf)
    notes = first.notes
    needed = _milp_seconds(len(graph.task), len(graph.reward))
    if needed > options.deadline.seconds + _MILP_GRACE:
        notes += (
            f"HiGHS did not run, since a model of this size needs {math.ceil(needed):,} s. This is the first plan.",
        )
    elif len(graph.task):
        proof = _by_highs(graph, first.attempts, options)
    return Outcome(graph.plan(proof.attempts), min(proof.bound, reachable_reward(graph)), "highs", notes=notes)


def _by_highs(graph: PairGraph, start: IntArray, options: Options[Assignment], prices: Prices | None = None) -> Proof:
    with clock.loading():
        from lightning_magnet.assignment.solvers.outer import outer_approximation
    return outer_approximation(graph, start, options, prices)


def _by_mosek(graph: PairGraph, start: IntArray, options: Options[Assignment], prices: Prices) -> Proof:
    """Where MOSEK fails, HiGHS goes on in its place."""
    with clock.loading():
        from lightning_magnet.assignment.solvers import conic
    try:
        return conic.solve(graph, start, options)
    except conic.MosekFailed as failure:
        if options.deadline.passed:
            return Proof(attempts=start, bound=np.inf, notes=(f"MOSEK failed: {failure}",))
        note = f"MOSEK failed, so HiGHS ran in its place: {failure}"
        return replace(_by_highs(graph, start, options, prices), solver="highs", notes=(note,))


def search_and_prove(
    problem: AssignmentProblem,
    options: Options[Assignment],
    name: str,
    prover: Prover = _by_highs,
    proof_share: float = 1.0,
) -> Outcome[Assignment]:
    """Search, and try to prove the plan optimal. Any time that a failed proof leaves goes back to the search."""
    deadline = time_to_solve(problem, options.deadline)
    graph = PairGraph.of(problem)
    first = first_plan(graph, deadline, options.start)
    found = improve(graph, first.attempts, replace(options, deadline=deadline.share(0.5)), use_all_time=False)
    proof = prove(graph, found.attempts, replace(options, deadline=deadline.share(proof_share)), prover)
    attempts = proof.attempts
    bound = min(found.bound, proof.bound)
    if deadline.limited and not deadline.passed and not is_proved(graph.value(attempts), bound):
        found = improve(graph, attempts, replace(options, deadline=deadline))
        attempts = found.attempts
        bound = min(bound, found.bound)
    return Outcome(graph.plan(attempts), bound, proof.solver or name, notes=first.notes + proof.notes)


def prove(graph: PairGraph, start: IntArray, options: Options[Assignment], prover: Prover = _by_highs) -> Proof:
    """Run the prover on the pairs that the bound cannot rule out against `start`, if there is time."""
    deadline = options.deadline
    pruning = _PRUNING_SECONDS_PER_ENTRY * (len(graph.task) + graph.agents + len(graph.reward))
    if not affords(deadline, pruning):
        return Proof(attempts=start, bound=np.inf)
    value = graph.value(start)
    knapsack = Knapsack.sized(graph)
    prices = price(graph, knapsack, start, _PRICE_STEPS, deadline.share(0.3))
    unproved = Proof(attempts=start, bound=prices.bound)
    least_model = _milp_seconds(int(np.count_nonzero(start)), len(graph.reward))
    if is_proved(value, prices.bound) or not affords(deadline, pruning + least_model):
        return unproved
    limit = np.maximum(useful_limits(graph, knapsack, prices, value * (1 + MARGIN), deadline.share(0.5)), start)
    kept = np.flatnonzero(limit)
    if not len(kept) or not affords(deadline, _milp_seconds(len(kept), len(graph.reward))):
        return unproved
    proof = prover(graph._replace(limit=limit).subset(kept), start[kept], options, prices)
    attempts = graph.no_attempts()
    attempts[kept] = proof.attempts
    bound = min(prices.bound, max(proof.bound, value * (1 + MARGIN)))
    options.monitor.bounded(bound)
    return replace(proof, attempts=attempts, bound=bound)


def _milp_seconds(pairs: int, tasks: int) -> float:
    """The least time limit under which a MILP solver can be trusted to stop on time."""
    return _MILP_SECONDS_PER_PAIR * pairs + _MILP_SECONDS_PER_TASK * tasks
