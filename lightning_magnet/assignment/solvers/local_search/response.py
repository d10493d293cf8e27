"""Best responses on a plan, with an undo journal and a queue of agents to look at again."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import BUDGET, PairGraph, PairsByTask
from lightning_magnet.assignment.solvers.knapsack import TAKEN, Knapsack, best_bundle
from lightning_magnet.assignment.solvers.state import PartialAssignment, add_attempts, gain
from lightning_magnet.assignment.solvers.tangents import Tangents
from lightning_magnet.assignment.solvers.work import exhausted, spend
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel, subroutine

_HEAD, _WAITING = 0, 1
_KNAPSACK_STEPS = 600
# An agent looks again at a task that was left only if it pays nearly as well as its worst attempt.
_TEMPTING = 0.9


class ChangedPairs(NamedTuple):
    """The pairs that have changed since some moment."""

    before: IntArray  # (pairs,) the attempts at that moment, or -1 if unchanged since
    pairs: IntArray  # (pairs,)
    size: IntArray  # (1,)

    @classmethod
    def sized(cls, pairs: int) -> "ChangedPairs":
        return cls(before=np.full(pairs, -1), pairs=np.empty(pairs, np.int64), size=np.zeros(1, np.int64))


class _Queue(NamedTuple):
    ring: IntArray  # (agents,)
    holds: BoolArray  # (agents,)
    sizes: IntArray  # (2,) the head, and how many wait


class BestResponses(NamedTuple):
    state: PartialAssignment
    journal: ChangedPairs  # since the last commit
    queue: _Queue
    by_task: PairsByTask
    least_rate: FloatArray  # (agents,) the gain per cost of each agent's worst attempt
    old_bundle: IntArray  # (degree,) of the responding agent
    zero: FloatArray  # (tasks,)

    @classmethod
    def of(cls, graph: PairGraph, attempts: IntArray) -> "BestResponses":
        """A search from a copy of `attempts`, in which every agent is queued."""
        agents = graph.agents
        return cls(
            state=PartialAssignment.of(graph, attempts.copy()),
            journal=ChangedPairs.sized(len(attempts)),
            queue=_Queue(ring=np.arange(agents), holds=np.ones(agents, np.bool_), sizes=np.array([0, agents])),
            by_task=graph.by_task(),
            least_rate=np.zeros(agents),
            old_bundle=np.empty(len(graph.reward), np.int64),
            zero=np.zeros(len(graph.reward)),
        )


@inlined
def record(journal: ChangedPairs, pair: int, before: int) -> None:
    if journal.before[pair] < 0:
        journal.before[pair] = before
        journal.pairs[journal.size[0]] = pair
        journal.size[0] += 1


@inlined
def commit(journal: ChangedPairs) -> None:
    for at in range(journal.size[0]):
        journal.before[journal.pairs[at]] = -1
    journal.size[0] = 0


@inlined
def change(graph: PairGraph, search: BestResponses, pair: int, by: int) -> None:
    record(search.journal, pair, search.state.attempts[pair])
    add_attempts(graph, search.state, pair, by)


@subroutine
def undo(graph: PairGraph, state: PartialAssignment, journal: ChangedPairs) -> None:
    for at in range(journal.size[0]):
        pair = journal.pairs[at]
        if journal.before[pair] != state.attempts[pair]:
            add_attempts(graph, state, pair, journal.before[pair] - state.attempts[pair])
    commit(journal)


@inlined
def wake(search: BestResponses, agent: int) -> None:
    queue = search.queue
    if not queue.holds[agent]:
        queue.holds[agent] = True
        queue.ring[(queue.sizes[_HEAD] + queue.sizes[_WAITING]) % len(queue.ring)] = agent
        queue.sizes[_WAITING] += 1


@inlined
def wake_rivals(graph: PairGraph, search: BestResponses, pair: int, before: int) -> int:
    """Queue the agents whose best bundle may have changed since `pair` had `before` attempts. Returns the steps."""
    state = search.state
    added = state.attempts[pair] > before
    begin = search.by_task.first[graph.task[pair]]
    end = search.by_task.first[graph.task[pair] + 1]
    missed = state.missed[graph.task[pair]]
    for at in range(begin, end):
        other = search.by_task.pair[at]
        agent = graph.agent[other]
        if added:
            affected = state.attempts[other] > 0
        else:
            affected = missed * graph.probability[other] > _TEMPTING * search.least_rate[agent] * graph.cost[other]
        if affected and other != pair:
            wake(search, agent)
    return end - begin


@subroutine
def respond(graph: PairGraph, search: BestResponses, knapsack: Knapsack, agent: int, forced: int) -> None:
    """Give the agent its best bundle against the others'. The pair `forced`, unless it is -1, gains an attempt."""
    state = search.state
    first = graph.first[agent]
    last = graph.first[agent + 1]
    held = state.gained[0]
    for pair in range(first, last):
        search.old_bundle[pair - first] = state.attempts[pair]
        wanted = state.attempts[pair] + 1 if pair == forced else 0
        if wanted != state.attempts[pair]:
            change(graph, search, pair, wanted - state.attempts[pair])
    to_beat = 0.0 if forced != -1 else max(0.0, held - state.gained[0]) * (1 + 1e-9)
    # Tangents at no effort credit a bundle with its true gain.
    true_gain = Tangents(point=search.zero, slope=state.missed, intercept=search.zero, reward=state.missed)
    found = best_bundle(graph, true_gain, knapsack, agent, BUDGET - state.load[agent], to_beat, _KNAPSACK_STEPS)[0]
    for at in range(knapsack.sizes[TAKEN]):
        if state.attempts[knapsack.bundle[at]] < graph.limit[knapsack.bundle[at]]:
            change(graph, search, knapsack.bundle[at], 1)
    least_rate = np.inf
    for pair in range(first, last):
        before = search.old_bundle[pair - first]
        if before and forced == -1 and found <= to_beat:
            change(graph, search, pair, before)
        if state.attempts[pair] != before:
            spend(knapsack.work, wake_rivals(graph, search, pair, before))
        if state.attempts[pair]:
            loss = gain(graph, state, pair) / max(1 - graph.probability[pair], 1e-16)
            least_rate = min(least_rate, loss / graph.cost[pair])
    search.least_rate[agent] = least_rate if least_rate < np.inf else 0.0


@kernel
def settle(graph: PairGraph, search: BestResponses, knapsack: Knapsack, most: int) -> int:
    """Let queued agents respond until none wants to change, or `most` have. Returns how many did."""
    queue = search.queue
    responses = 0
    while queue.sizes[_WAITING]:
        agent = queue.ring[queue.sizes[_HEAD]]
        queue.sizes[_HEAD] = (queue.sizes[_HEAD] + 1) % len(queue.ring)
        queue.sizes[_WAITING] -= 1
        queue.holds[agent] = False
        if responses < most and not exhausted(knapsack.work):
            respond(graph, search, knapsack, agent, -1)
            responses += 1
    return responses
