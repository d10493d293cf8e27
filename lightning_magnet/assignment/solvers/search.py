"""Iterated local search, on the pairs that the bound's prices cannot rule out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.annealing import anneal
from lightning_magnet.assignment.solvers.bound import Prices, price, reachable_reward, reduced_costs
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import fill, first_plan
from lightning_magnet.assignment.solvers.heap import Heap, drop_top, heapify, put
from lightning_magnet.assignment.solvers.integers import ONE
from lightning_magnet.assignment.solvers.knapsack import WATCHED_SIZE, Knapsack
from lightning_magnet.assignment.solvers.proof import is_closed
from lightning_magnet.assignment.solvers.response import LocalSearch, settle
from lightning_magnet.assignment.solvers.tangents import Tangents, credit_attempts
from lightning_magnet.assignment.solvers.work import Work, affords, exhausted, sooner, time_to_solve, with_grace
from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.compiled import kernel
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options, Outcome

_PRICE_STEPS = 60
_SHORTLIST = 24  # pairs per agent, beyond two for each attempt that it can make
_FOCUS = 1.5  # the reduced cost that makes a kick e times less likely, in agents' shares of the gap
_SETTLING_WORK = 250_000_000
# What a stage's arrays take to set up, which cannot be interrupted.
_PRICING_SECONDS_PER_PAIR = 2e-8
_SEARCH_SECONDS_PER_PAIR = 1e-7
_SECONDS_PER_NODE = 1e-7  # for each agent and task


class Found(NamedTuple):
    attempts: IntArray  # (pairs,)
    bound: float


def search(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    options = replace(options, deadline=time_to_solve(problem, options.deadline))
    graph = PairGraph.of(problem)
    first = first_plan(graph, options.deadline, options.start)
    found = improve(graph, first.attempts, options)
    return Outcome(graph.plan(found.attempts), found.bound, "search", notes=first.notes)


def improve(graph: PairGraph, start: IntArray, options: Options[Assignment], use_all_time: bool = True) -> Found:
    """Improve `start` until the deadline, or with a fixed amount of work where there is none or it is only a cap."""
    pricing = _setup_seconds(graph, _PRICING_SECONDS_PER_PAIR)
    large = graph.larger_than(WATCHED_SIZE)
    if large and not affords(options.deadline, 2 * pricing):
        return Found(attempts=start, bound=reachable_reward(graph))
    deadline = sooner(options.deadline, pricing)
    knapsack = Knapsack.sized(graph)
    steps = _PRICE_STEPS if len(start) <= 400 else 2 * _PRICE_STEPS
    prices = price(graph, knapsack, start, steps, deadline.share(0.4))
    attempts = prices.attempts
    if large and is_closed(graph.value(start), prices.bound):
        return Found(attempts=start, bound=prices.bound)
    if len(start) and affords(deadline, pricing):
        kept = _shortlist(graph, knapsack, prices.tangents, (start > 0) | (prices.attempts > 0), deadline)
        if affords(deadline, 2 * (pricing + _SEARCH_SECONDS_PER_PAIR * len(kept))):
            attempts = graph.no_attempts()
            attempts[kept] = _search_from(
                graph.subset(kept),
                [start[kept], prices.attempts[kept]],
                knapsack,
                prices,
                replace(options, deadline=deadline),
                use_all_time,
            )
            fill(graph, attempts, with_grace(deadline))
    attempts = max(attempts, start, key=graph.value)
    options.monitor.found(graph.value(attempts))
    return Found(attempts=attempts, bound=prices.bound)


def _setup_seconds(graph: PairGraph, seconds_per_pair: float) -> float:
    return seconds_per_pair * len(graph.task) + _SECONDS_PER_NODE * (graph.agents + len(graph.reward))


def _search_from(
    graph: PairGraph,
    starts: list[IntArray],
    knapsack: Knapsack,
    prices: Prices,
    options: Options[Assignment],
    use_all_time: bool,
) -> IntArray:
    """Settle each of the `starts`, and anneal from the best."""
    deadline = options.deadline
    setup = _setup_seconds(graph, _SEARCH_SECONDS_PER_PAIR)
    settled = [_settled(graph, knapsack, start, deadline) if affords(deadline, setup) else start for start in starts]
    best = max(settled, key=graph.value)
    value = graph.value(best)
    options.monitor.found(value)
    if not value or not affords(deadline, 2 * setup):
        return best
    reduced_cost = reduced_costs(graph, knapsack, prices.tangents, deadline.share(0.5))
    if not affords(deadline, 2 * setup):
        return best
    slack = max(prices.total - value, 1e-300)
    hopeful = np.flatnonzero((reduced_cost <= slack) | (best > 0))
    best[hopeful] = anneal(
        graph.subset(hopeful),
        best[hopeful],
        knapsack,
        odds=np.exp(-reduced_cost[hopeful] / (_FOCUS * slack / graph.agents)),
        bound=prices.bound,
        deadline=deadline,
        seed=options.seed,
        use_all_time=use_all_time,
    )
    return best


def _settled(graph: PairGraph, knapsack: Knapsack, attempts: IntArray, deadline: Deadline) -> IntArray:
    local = LocalSearch.of(graph, attempts)
    knapsack.work.run(
        lambda: settle(graph, local, knapsack, 10 * graph.agents),
        deadline,
        watched=graph.larger_than(WATCHED_SIZE),
        steps=_SETTLING_WORK,
    )
    return local.state.attempts


def _shortlist(
    graph: PairGraph, knapsack: Knapsack, tangents: Tangents, used: BoolArray, deadline: Deadline
) -> IntArray:
    """The pairs worth searching: in use, or near the top of their agent's by credit per cost."""
    if len(knapsack.drawn) <= _SHORTLIST:
        return np.arange(len(used))
    counts = _SHORTLIST + 2 * graph.most_attempts()
    listed = used.copy()
    knapsack.work.run(
        lambda: _mark_best(graph, tangents, counts, knapsack.heap, knapsack.work, listed),
        deadline,
        watched=graph.larger_than(WATCHED_SIZE),
    )
    return np.flatnonzero(listed)


@kernel
def _mark_best(
    graph: PairGraph, tangents: Tangents, counts: IntArray, heap: Heap, work: Work, marked: BoolArray
) -> None:
    for agent in range(len(counts)):
        first = graph.first[agent]
        size = graph.first[agent + 1] - first
        for pair in range(first, first + size):
            put(heap, pair - first, credit_attempts(graph, tangents, pair, ONE) / graph.cost[pair], pair)
        heapify(heap, size)
        for _ in range(min(size, counts[agent])):
            if exhausted(work):
                return
            marked[heap.item[0]] = True
            size = drop_top(heap, size)
