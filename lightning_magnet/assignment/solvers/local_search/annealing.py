"""Simulated annealing over kicks and re-matchings, each followed by best responses."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.knapsack import WATCHED_SIZE, Knapsack
from lightning_magnet.assignment.solvers.local_search.rematch import Matching, rematch
from lightning_magnet.assignment.solvers.local_search.response import (
    BestResponses,
    ChangedPairs,
    commit,
    record,
    respond,
    settle,
    undo,
    wake,
)
from lightning_magnet.assignment.solvers.proof import is_proved
from lightning_magnet.assignment.solvers.work import UNLIMITED, exhausted
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import inlined, kernel, seed_kernels, subroutine

# Where there is no time limit, the responses to make: so many for each agent, but within these limits in all.
_RESPONSES_PER_AGENT = 400
_LEAST_RESPONSES = 13_000
_MOST_RESPONSES = 120_000
_MOST_RESPONSES_PER_PAIR = 30  # so that a small problem stays quick
_LEAST_RESPONSES_PER_AGENT = 15
_MOST_WORK = 1_000_000_000  # where there is no time limit
_RESPONSES_PER_REMATCH = 4  # per agent
_CHAIN = 60  # responses that one kick may set off
_COOLING = 0.07


class _Walk(NamedTuple):
    kicks: FloatArray  # (pairs,) the cumulative odds of forcing each pair
    best: IntArray  # (pairs,)
    best_gained: FloatArray  # (1,)
    since_best: ChangedPairs
    since_rematch: IntArray  # (1,) responses


def anneal(
    graph: PairGraph,
    start: IntArray,
    knapsack: Knapsack,
    *,
    odds: FloatArray,
    bound: float,
    gap: float,
    deadline: Deadline,
    seed: int,
    use_all_time: bool,
) -> IntArray:
    """The best plan on a walk from `start`, in which each pair is forced in proportion to its `odds`.

    The first temperature is in proportion to `gap`.
    """
    search = BestResponses.of(graph, start)
    match = Matching.sized(graph)
    walk = _Walk(
        kicks=np.cumsum(odds),
        best=start.copy(),
        best_gained=np.zeros(1),
        since_best=ChangedPairs.sized(len(start)),
        since_rematch=np.zeros(1, np.int64),
    )
    origin = graph.value(start)
    planned = _planned_responses(graph)
    # Few agents can afford to wander; many must each be near their best at the same moment.
    temperature = gap / graph.agents * min(max(5000 / graph.agents**2, 1.0), 25.0)
    stride = 1 + min(planned // 4, 20_000 * graph.agents // (len(graph.task) + 10 * int(start.sum())))
    deadline = deadline.share(0.97)
    timed = deadline.limited and use_all_time
    work = knapsack.work

    def cool() -> None:
        seed_kernels(seed % 2**32)
        responses = 0
        while not (is_proved(graph, origin + walk.best_gained[0], bound) or deadline.passed or work.exhausted):
            progress = deadline.elapsed / deadline.seconds
            if not timed:
                progress = max(progress, responses / planned, work.done / _MOST_WORK)
            if progress >= 1:
                break
            responses += _walk(graph, search, knapsack, match, walk, stride, temperature * _COOLING**progress)
            deadline.monitor.found(origin + walk.best_gained[0])

    work.run(cool, deadline, watched=graph.larger_than(WATCHED_SIZE), steps=UNLIMITED if timed else _MOST_WORK)
    return walk.best


def _planned_responses(graph: PairGraph) -> int:
    agents = graph.agents
    wanted = min(max(_RESPONSES_PER_AGENT * agents, _LEAST_RESPONSES), _MOST_RESPONSES)
    wanted = min(wanted, _MOST_RESPONSES_PER_PAIR * agents * len(graph.reward))
    return max(wanted, _LEAST_RESPONSES_PER_AGENT * agents)


@subroutine
def _kick(graph: PairGraph, search: BestResponses, knapsack: Knapsack, kicks: FloatArray) -> int:
    """Force an attempt on an agent, let the others react while it is held, and then free it."""
    pair = min(np.searchsorted(kicks, np.random.random() * kicks[-1]), len(kicks) - 1)
    agent = graph.agent[pair]
    wanted = search.state.attempts[pair] + 1
    if wanted > graph.limit[pair] or wanted * graph.cost[pair] > 1:
        return 0
    search.queue.holds[agent] = True
    respond(graph, search, knapsack, agent, pair)
    responses = settle(graph, search, knapsack, _CHAIN + len(graph.capacity))
    search.queue.holds[agent] = False
    wake(search, agent)
    return responses


@inlined
def _accept(search: BestResponses, walk: _Walk) -> None:
    for at in range(search.journal.size[0]):
        pair = search.journal.pairs[at]
        record(walk.since_best, pair, walk.best[pair])
    commit(search.journal)
    if search.state.gained[0] > walk.best_gained[0]:
        walk.best_gained[0] = search.state.gained[0]
        for at in range(walk.since_best.size[0]):
            pair = walk.since_best.pairs[at]
            walk.best[pair] = search.state.attempts[pair]
        commit(walk.since_best)


@kernel
def _walk(
    graph: PairGraph,
    search: BestResponses,
    knapsack: Knapsack,
    match: Matching,
    walk: _Walk,
    stride: int,
    temperature: float,
) -> int:
    """Make moves until they have taken `stride` responses. Returns how many they took."""
    agents = len(graph.capacity)
    done = 0
    while done < stride and not exhausted(knapsack.work):
        before = search.state.gained[0]
        responses = 1
        if walk.since_rematch[0] >= _RESPONSES_PER_REMATCH * agents:
            walk.since_rematch[0] = 0
            rematch(graph, search, match, knapsack.work)
        else:
            responses += _kick(graph, search, knapsack, walk.kicks)
        responses += settle(graph, search, knapsack, _CHAIN + agents)
        walk.since_rematch[0] += responses
        done += responses
        if search.state.gained[0] < before + temperature * np.log(1 - np.random.random()):
            undo(graph, search.state, search.journal)
        else:
            _accept(search, walk)
    return done
