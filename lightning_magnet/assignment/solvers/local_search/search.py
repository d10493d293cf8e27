"""Iterated local search, on the pairs that the bound's prices point to."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import fill, first_plan
from lightning_magnet.assignment.solvers.knapsack import WATCHED_SIZE, Knapsack
from lightning_magnet.assignment.solvers.lagrangian.bound import Bound, reachable_reward, upper_bound
from lightning_magnet.assignment.solvers.local_search.annealing import anneal
from lightning_magnet.assignment.solvers.local_search.response import BestResponses, settle
from lightning_magnet.assignment.solvers.proof import is_proved
from lightning_magnet.assignment.solvers.shortlist import mark_best
from lightning_magnet.assignment.solvers.tangents import credit
from lightning_magnet.assignment.solvers.work import Work, affords, sooner, time_to_solve, with_grace
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options, Outcome

_BOUND_SHARE = 0.65  # of a time limit, at most
_FIRST_SEARCH_SHARE = 0.08  # where a proof is to follow
_LONG_STEP_SCALE = 8.0  # of the bound, where all of a time limit is to be used
_SHORTLIST = 24  # pairs per agent, beyond two for each attempt that it can make, where attempts have no prices
_SPARE_PAIRS = 10  # and where they have, beside those that were sold or bought
_LEAST_USAGE = 1e-4
_LEAST_ODDS = 0.02  # of forcing a pair that the prices never pointed to
_SETTLING_WORK = 250_000_000
# What a stage's arrays take to set up, which cannot be interrupted.
_BOUND_SECONDS_PER_PAIR = 2e-8
_SEARCH_SECONDS_PER_PAIR = 1e-7
_SECONDS_PER_NODE = 1e-7  # for each agent and task


class Found(NamedTuple):
    attempts: IntArray  # (pairs,)
    bound: float
    certificate: Bound | None = None  # unless there was no time for one


def search(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    options = replace(options, deadline=time_to_solve(problem, options.deadline))
    graph = PairGraph.of(problem)
    first = first_plan(graph, options.deadline, options.start)
    found = improve(graph, first.attempts, options)
    return Outcome(graph.plan(found.attempts), found.bound, "search", notes=first.notes)


def improve(graph: PairGraph, start: IntArray, options: Options[Assignment], use_all_time: bool = True) -> Found:
    """Improve `start` until the deadline, or by a fixed amount of work if there is none or a proof is to follow."""
    setup = _setup_seconds(graph, _BOUND_SECONDS_PER_PAIR)
    if not len(start) or (graph.larger_than(WATCHED_SIZE) and not affords(options.deadline, 2 * setup)):
        return Found(attempts=start, bound=reachable_reward(graph))
    deadline = sooner(options.deadline, setup)
    step_scale = _LONG_STEP_SCALE if deadline.limited and use_all_time else 1.0
    bound = upper_bound(graph, start, deadline.share(_BOUND_SHARE), options.threads, step_scale)
    if not use_all_time:
        deadline = deadline.share(_FIRST_SEARCH_SHARE)
    attempts = search_near(graph, start, bound, replace(options, deadline=deadline), use_all_time)
    return Found(attempts=attempts, bound=bound.value, certificate=bound)


def search_near(
    graph: PairGraph, start: IntArray, bound: Bound, options: Options[Assignment], use_all_time: bool = True
) -> IntArray:
    """The best plan that a search finds from `start` or from the bound's own plan."""
    deadline = options.deadline
    best = max(start, bound.attempts, key=graph.value)
    setup = _setup_seconds(graph, _BOUND_SECONDS_PER_PAIR) + _SEARCH_SECONDS_PER_PAIR * len(bound.core)
    if not is_proved(graph, graph.value(best), bound.value) and affords(deadline, 2 * setup):
        odds = _odds(graph, bound)
        kept = np.flatnonzero((odds > 0) | (start > 0) | (bound.attempts > 0))
        starts = [start[kept], bound.attempts[kept]]
        found = _search_from(graph.subset(kept), starts, odds[kept], bound, options, use_all_time)
        best = max(best, fill(graph, graph.spread(kept, found), with_grace(deadline)), key=graph.value)
    options.monitor.found(graph.value(best))
    return best


def _setup_seconds(graph: PairGraph, seconds_per_pair: float) -> float:
    return seconds_per_pair * len(graph.task) + _SECONDS_PER_NODE * (graph.agents + len(graph.reward))


def _odds(graph: PairGraph, bound: Bound) -> FloatArray:
    """How often the search should force each pair. It is 0 for those that are not worth searching."""
    core = bound.core
    agent = graph.agent[core]
    rate = credit(graph, bound.tangents, core, np.ones_like(core)) / graph.cost[core]
    usage = np.zeros(len(core)) if bound.usage is None else bound.usage
    listed = usage > _LEAST_USAGE
    counts = _SHORTLIST + 2 * graph.most_attempts() if bound.usage is None else np.full(graph.agents, _SPARE_PAIRS)
    mark_best(agent, rate, counts, listed)
    odds = np.zeros(len(graph.task))
    odds[core] = listed * (np.sqrt(usage) + _LEAST_ODDS)
    return odds


def _search_from(
    graph: PairGraph,
    starts: list[IntArray],
    odds: FloatArray,
    bound: Bound,
    options: Options[Assignment],
    use_all_time: bool,
) -> IntArray:
    """Settle each plan, and anneal from the best.

    The bound's plan crowds some tasks and leaves others out. But it fills each agent well, so it often settles best.
    """
    deadline = options.deadline
    knapsack = Knapsack.sized(graph, Work.unlimited())
    setup = _setup_seconds(graph, _SEARCH_SECONDS_PER_PAIR)
    settled = [_settled(graph, knapsack, start, deadline) for start in starts if affords(deadline, setup)]
    best = max(settled + starts, key=graph.value)
    options.monitor.found(graph.value(best))
    if not graph.value(best) or not affords(deadline, 2 * setup):
        return best
    # Where costs differ, good plans lie much further apart than the tight bound does from them.
    loose = bound.value if graph.has_one_cost().all() else min(bound.tangent_total, float(graph.reward.sum()))
    return anneal(
        graph,
        best,
        knapsack,
        odds=odds,
        bound=bound.value,
        gap=max(loose, bound.value) - graph.value(best),
        deadline=deadline,
        seed=options.seed,
        use_all_time=use_all_time,
    )


def _settled(graph: PairGraph, knapsack: Knapsack, attempts: IntArray, deadline: Deadline) -> IntArray:
    local = BestResponses.of(graph, attempts)
    knapsack.work.run(
        lambda: settle(graph, local, knapsack, 10 * graph.agents),
        deadline,
        watched=graph.larger_than(WATCHED_SIZE),
        steps=_SETTLING_WORK,
    )
    return local.state.attempts
