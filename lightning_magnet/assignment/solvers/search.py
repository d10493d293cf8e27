"""Iterated local search: best responses, re-matching and kicks, guided by the bound's prices."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.bound import Prices, credit, price, regrets
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import fill
from lightning_magnet.assignment.solvers.heap import Heap, drop_top, heapify
from lightning_magnet.assignment.solvers.knapsack import Knapsack
from lightning_magnet.assignment.solvers.rematch import Matching, rematch
from lightning_magnet.assignment.solvers.state import State, commit, respond, settle, undo, wake
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.compiled import kernel, seed_kernels
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options, Outcome

_PRICE_STEPS = 60
_SHORTLIST = 24  # pairs per agent, beyond two for each attempt that it can make
_FOCUS = 1.5  # the regret that makes a kick e times less likely, in agents' shares of the gap
_RESPONSES_PER_AGENT = 200  # at the usual gap, where there is no time limit; small problems need fewer
_USUAL_GAP = 0.003
_RESPONSES_PER_REMATCH = 4  # per agent
_CHAIN = 60  # responses that one kick may set off
_COOLING = 0.2
_CLOSED = 1e-6


class Found(NamedTuple):
    attempts: IntArray  # (pairs,)
    prices: Prices


class _Walk(NamedTuple):
    kicks: FloatArray  # (pairs,) the cumulative odds of forcing each pair
    best: IntArray  # (pairs,)
    best_gained: FloatArray  # (1,)
    since_rematch: IntArray  # (1,) responses


def search(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    graph = PairGraph.of(problem)
    found = improve(graph, fill(graph, graph.no_attempts()), options)
    return Outcome(graph.plan(found.attempts), found.prices.bound, "search")


def improve(graph: PairGraph, start: IntArray, options: Options[Assignment], use_all_time: bool = True) -> Found:
    """Improve `start` until the deadline, or with a fixed effort where there is none or it is only a cap."""
    deadline, sack = options.deadline, Knapsack.sized(graph)
    prices = price(graph, sack, start, _PRICE_STEPS * (1 if len(start) <= 400 else 2), deadline.share(0.4))
    if not len(start) or deadline.passed:
        return Found(start, prices)
    seed_kernels(options.seed % 2**32)
    kept = _shortlist(graph, sack, prices, start + prices.attempts)
    short = graph.subset(kept)
    best = max((_settled(short, sack, plan[kept]) for plan in (start, prices.attempts)), key=short.value)
    regret, slack = regrets(short, sack, prices.worth), max(prices.total - short.value(best), 1e-300)
    hopeful = np.flatnonzero((regret <= slack) | (best > 0))
    odds = np.exp(-regret[hopeful] / (_FOCUS * slack / graph.agents))
    attempts = graph.no_attempts()
    attempts[kept[hopeful]] = _anneal(
        short.subset(hopeful), best[hopeful], sack, odds, prices.bound, deadline, use_all_time
    )
    return Found(max(fill(graph, attempts), start, key=graph.value), prices)


def _settled(graph: PairGraph, sack: Knapsack, attempts: IntArray) -> IntArray:
    state = State.of(graph, attempts)
    settle(graph, state, sack, 10 * graph.agents)
    return state.attempts


def _shortlist(graph: PairGraph, sack: Knapsack, prices: Prices, used: IntArray) -> IntArray:
    """The pairs worth searching: in use, or near the top of their agent's by priced worth per cost."""
    if len(sack.drawn) <= _SHORTLIST:
        return np.arange(len(used))
    listed, rate = used > 0, credit(graph, prices.worth, np.arange(len(used)), np.ones_like(used)) / graph.cost
    _mark_best(graph, rate, _SHORTLIST + 2 * graph.most_attempts(), sack.heap, listed)
    return np.flatnonzero(listed)


@kernel
def _mark_best(graph: PairGraph, score: FloatArray, counts: IntArray, heap: Heap, marked: BoolArray) -> None:
    for agent in range(len(counts)):
        first = graph.first[agent]
        size = graph.first[agent + 1] - first
        for local in range(size):
            heap.key[local], heap.item[local] = score[first + local], first + local
        heapify(heap, size)
        for _ in range(min(size, counts[agent])):
            marked[heap.item[0]] = True
            size = drop_top(heap, size)


def _anneal(
    graph: PairGraph,
    start: IntArray,
    sack: Knapsack,
    odds: FloatArray,
    bound: float,
    deadline: Deadline,
    use_all_time: bool,
) -> IntArray:
    state, match, origin = State.of(graph, start), Matching.sized(graph), graph.value(start)
    walk = _Walk(np.cumsum(odds), start.copy(), np.zeros(1), np.zeros(1, np.int64))
    # A wide gap to the bound marks a rugged problem, which repays more work.
    ruggedness = (1 - origin / bound) / _USUAL_GAP * min(max(graph.agents / 10, 1.0), 10.0) ** 0.5
    responses = min(_RESPONSES_PER_AGENT, max(50, 0.8 * graph.agents * len(graph.reward)))
    effort = int(responses * graph.agents * min(max(ruggedness, 0.5), 3.0) ** 2)
    # Few agents can afford to wander; many must each be near their best at the same moment.
    heat = (bound - origin) / graph.agents * min(max(40 / graph.agents, 0.4), 4.0)
    stride = 1 + min(effort // 5, 20_000 * graph.agents // (len(graph.task) + 10 * int(start.sum())))
    rest, done = deadline.share(0.97), 0
    while origin + walk.best_gained[0] < bound * (1 - _CLOSED):
        progress = max(rest.elapsed / max(rest.seconds, 1e-9), 0 if rest.limited and use_all_time else done / effort)
        if progress >= 1:
            break
        done += _walk(graph, state, sack, match, walk, stride, heat * _COOLING**progress)
    return walk.best


@kernel
def _kick(graph: PairGraph, state: State, sack: Knapsack, walk: _Walk) -> int:
    """Force an attempt on an agent, let the others react while it is held, and then free it."""
    pair = min(np.searchsorted(walk.kicks, np.random.random() * walk.kicks[-1]), len(walk.kicks) - 1)
    agent = graph.agent[pair]
    if state.attempts[pair] >= graph.limit[pair] or (state.attempts[pair] + 1) * graph.cost[pair] > 1:
        return 0
    state.queued[agent] = True
    respond(graph, state, sack, agent, pair)
    responses = settle(graph, state, sack, _CHAIN + len(state.load))
    state.queued[agent] = False
    wake(state, agent)
    return responses


@kernel
def _walk(
    graph: PairGraph, state: State, sack: Knapsack, match: Matching, walk: _Walk, effort: int, heat: float
) -> int:
    done = 0
    while done < effort:
        before = state.gained[0]
        if walk.since_rematch[0] >= _RESPONSES_PER_REMATCH * len(state.load):
            walk.since_rematch[0], responses = 0, 0
            rematch(graph, state, match)
        else:
            responses = _kick(graph, state, sack, walk)
        responses += 1 + settle(graph, state, sack, _CHAIN + len(state.load))
        walk.since_rematch[0] += responses
        done += responses
        if state.gained[0] < before + heat * np.log(1 - np.random.random()):
            undo(graph, state)
            continue
        commit(state)
        if state.gained[0] > walk.best_gained[0]:
            walk.best_gained[0] = state.gained[0]
            for pair in range(len(walk.best)):
                walk.best[pair] = state.attempts[pair]
    return done
