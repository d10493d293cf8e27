"""The exact methods: a search, and then a proof by column generation on HiGHS, or by MOSEK."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from lightning_magnet.assignment.plan import Assignment, tolerance_at
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.exact import licence
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import first_plan
from lightning_magnet.assignment.solvers.lagrangian.bound import Bound, reachable_reward
from lightning_magnet.assignment.solvers.lagrangian.opportunity import useful_limits
from lightning_magnet.assignment.solvers.local_search.search import improve, search_near
from lightning_magnet.assignment.solvers.proof import Incumbent, Proof, is_proved, worth_finding
from lightning_magnet.assignment.solvers.tangents import Tangents
from lightning_magnet.assignment.solvers.work import affords, time_to_solve
from lightning_magnet.core import clock
from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.solver import Options, Outcome

Prover = Callable[[PairGraph, IntArray, Options[Assignment], Bound], Proof]
ModelSolver = Callable[[PairGraph, IntArray, Options[Assignment]], Proof]

_COLUMN_SECONDS_PER_PRICE = 2e-7
_PRUNING_SECONDS_PER_ENTRY = 1e-6  # for each pair, agent and task
# A MILP solver looks at the clock seldom, and more seldom the larger the model.
_MILP_SECONDS_PER_PAIR = 1e-4
_MILP_SECONDS_PER_TASK = 1e-3
_LP_SECONDS_PER_TASK = 2e-4
_COSTED_LP_SECONDS_PER_TASK = 3e-3  # where costs differ, the master takes many more solves to add anything
_MILP_GRACE = 0.1


def exact(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    obstacle = licence.obstacle()
    if obstacle is None:
        return mosek(problem, options)
    outcome = highs(problem, options)
    if obstacle.expected:
        return outcome
    return replace(outcome, notes=(*outcome.notes, f"{obstacle.cause} HiGHS ran in its place."))


def highs(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    return search_and_prove(problem, options, "highs", by_highs)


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
        proof = _by_tangents(graph, first.attempts, options)
    bound = min(proof.bound, reachable_reward(graph))
    notes += _unproved(graph, proof.attempts, bound, options)
    return Outcome(graph.plan(proof.attempts), bound, "highs", notes=notes)


def _unproved(graph: PairGraph, attempts: IntArray, bound: float, options: Options[Assignment]) -> tuple[str, ...]:
    """A note, if an exact method ends with no proof although nothing stopped it."""
    value = graph.value(attempts)
    if options.deadline.limited or options.deadline.passed or bound - value <= tolerance_at(value, graph.reward.sum()):
        return ()
    return ("The plan is not proved optimal: the solver could not close the gap to the bound within its precision.",)


def _by_tangents(
    graph: PairGraph, start: IntArray, options: Options[Assignment], tangents: Tangents | None = None
) -> Proof:
    with clock.loading():
        from lightning_magnet.assignment.solvers.exact.outer_approximation import outer_approximation
    return outer_approximation(graph, start, options, tangents)


def by_columns(graph: PairGraph, start: IntArray, options: Options[Assignment], bound: Bound) -> Proof:
    """Column generation, if attempts have prices and there is time for it."""
    best = Incumbent(graph, start, bound.value, options.monitor)
    usage = None
    if bound.prices is not None:
        per_task = _LP_SECONDS_PER_TASK if graph.has_one_cost().all() else _COSTED_LP_SECONDS_PER_TASK
        needed = _COLUMN_SECONDS_PER_PRICE * len(bound.prices.price) + per_task * len(graph.reward)
        if affords(options.deadline, needed):
            with clock.loading():
                from lightning_magnet.assignment.solvers.exact.column_generation import ColumnGeneration
            generation = ColumnGeneration(graph, best, bound, bound.prices, options)
            generation.run()
            usage = generation.usage
    return Proof(attempts=best.attempts, bound=best.bound, usage=usage)


def by_highs(graph: PairGraph, start: IntArray, options: Options[Assignment], bound: Bound) -> Proof:
    """Column generation, and outer approximation where the bundles are too many for that."""
    proof = by_columns(graph, start, options, bound)
    if is_proved(graph, graph.value(proof.attempts), proof.bound):
        return proof
    solver = partial(_by_tangents, tangents=bound.tangents)
    return _on_useful_pairs(graph, proof.attempts, options, replace(bound, value=proof.bound), solver)


def _by_mosek(graph: PairGraph, start: IntArray, options: Options[Assignment], bound: Bound) -> Proof:
    """Where MOSEK fails, HiGHS goes on in its place."""
    with clock.loading():
        from lightning_magnet.assignment.solvers.exact import conic
    try:
        return _on_useful_pairs(graph, start, options, bound, conic.solve)
    except conic.MosekFailed as failure:
        if options.deadline.passed:
            return Proof(attempts=start, bound=np.inf, notes=(f"MOSEK failed: {failure}",))
        note = f"MOSEK failed, so HiGHS ran in its place: {failure}"
        return replace(by_highs(graph, start, options, bound), solver="highs", notes=(note,))


def search_and_prove(
    problem: AssignmentProblem, options: Options[Assignment], name: str, prover: Prover, proof_share: float = 1.0
) -> Outcome[Assignment]:
    """Search, and try to prove the plan optimal. Any time that a failed proof leaves goes back to the search."""
    deadline = time_to_solve(problem, options.deadline)
    graph = PairGraph.of(problem)
    first = first_plan(graph, deadline, options.start)
    found = improve(graph, first.attempts, replace(options, deadline=deadline), use_all_time=False)
    proof = Proof(attempts=found.attempts, bound=found.bound)
    if found.certificate and not is_proved(graph, graph.value(found.attempts), found.bound) and not deadline.passed:
        proof = prover(graph, found.attempts, replace(options, deadline=deadline.share(proof_share)), found.certificate)
    attempts = proof.attempts
    bound = min(found.bound, proof.bound)
    if deadline.limited and found.certificate:
        certificate = replace(found.certificate, value=bound)
        if proof.usage is not None:
            core = np.union1d(certificate.core, np.flatnonzero(proof.usage))
            certificate = replace(certificate, core=core, usage=proof.usage[core])
        attempts = search_near(graph, attempts, certificate, replace(options, deadline=deadline))
    notes = first.notes + proof.notes + _unproved(graph, attempts, bound, options)
    return Outcome(graph.plan(attempts), bound, proof.solver or name, notes=notes)


def _on_useful_pairs(
    graph: PairGraph, start: IntArray, options: Options[Assignment], bound: Bound, solver: ModelSolver
) -> Proof:
    """Run the solver on the pairs that the tangents cannot rule out against `start`, if there is time."""
    deadline = options.deadline
    unproved = Proof(attempts=start, bound=bound.value)
    pruning = _PRUNING_SECONDS_PER_ENTRY * (len(graph.task) + graph.agents + len(graph.reward))
    if not affords(deadline, pruning + _milp_seconds(int(np.count_nonzero(start)), len(graph.reward))):
        return unproved
    to_beat = worth_finding(graph, graph.value(start))
    useful = useful_limits(graph, bound.tangents, bound.tangent_total - to_beat, options.threads, deadline.share(0.5))
    limit = np.maximum(useful, start)
    kept = np.flatnonzero(limit)
    if not len(kept) or not affords(deadline, _milp_seconds(len(kept), len(graph.reward))):
        return unproved
    proof = solver(graph._replace(limit=limit).subset(kept), start[kept], options)
    proved = min(bound.value, max(proof.bound, to_beat))
    options.monitor.bounded(proved)
    return replace(proof, attempts=graph.spread(kept, proof.attempts), bound=proved)


def _milp_seconds(pairs: int, tasks: int) -> float:
    """The least time limit under which a MILP solver can be trusted to stop on time."""
    return _MILP_SECONDS_PER_PAIR * pairs + _MILP_SECONDS_PER_TASK * tasks
