"""The plan that the local search works on, with an undo journal and a queue of agents to look at again."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import BUDGET, PairGraph
from lightning_magnet.assignment.solvers.knapsack import TAKEN, Knapsack, Worth, best_bundle
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, kernel

_JOURNALLED, _HEAD, _WAITING = 0, 1, 2
_PATIENCE = 600
# An agent looks again at a task that was left only if it pays nearly as well as its worst attempt.
_TEMPTING = 0.9


class State(NamedTuple):
    attempts: IntArray  # (pairs,)
    coverage: FloatArray  # (tasks,)
    missed: FloatArray  # (tasks,) reward not yet expected
    load: FloatArray  # (agents,)
    gained: FloatArray  # (1,) the change in value since the start
    zero: FloatArray  # (tasks,)
    task_first: IntArray  # (tasks + 1,)
    task_pairs: IntArray  # (pairs,) grouped by task
    least_rate: FloatArray  # (agents,) the gain per cost of each agent's worst attempt
    before: IntArray  # (degree,) the responding agent's old bundle
    kept: IntArray  # (pairs,) attempts at the last commit, or -1 if unchanged since
    journal: IntArray  # (pairs,) the pairs changed since then
    queue: IntArray  # (agents,) a ring
    queued: BoolArray  # (agents,)
    sizes: IntArray  # (3,) journal length, queue head, queue length

    @classmethod
    def of(cls, graph: PairGraph, attempts: IntArray) -> "State":
        """A state in which every agent is queued."""
        tasks, pairs, agents = len(graph.reward), len(graph.task), graph.agents
        coverage, by_task = graph.coverage(attempts), np.argsort(graph.task, kind="stable")
        return cls(
            attempts.copy(), coverage, graph.reward * np.exp(-coverage), graph.load(attempts), np.zeros(1),
            np.zeros(tasks), np.searchsorted(graph.task[by_task], np.arange(tasks + 1)), by_task,
            np.zeros(agents), np.empty(tasks, np.int64), np.full(pairs, -1), np.empty(pairs, np.int64),
            np.arange(agents), np.ones(agents, np.bool_), np.array([0, 0, agents]),
        )  # fmt: skip


@inlined
def change(graph: PairGraph, state: State, pair: int, by: int) -> None:
    if state.kept[pair] < 0:
        state.kept[pair] = state.attempts[pair]
        state.journal[state.sizes[_JOURNALLED]] = pair
        state.sizes[_JOURNALLED] += 1
    task = graph.task[pair]
    state.attempts[pair] += by
    state.load[graph.agent[pair]] += by * graph.cost[pair]
    state.coverage[task] += by * graph.effort[pair]
    missed = graph.reward[task] * np.exp(-state.coverage[task])
    state.gained[0] += state.missed[task] - missed
    state.missed[task] = missed


@inlined
def commit(state: State) -> None:
    for at in range(state.sizes[_JOURNALLED]):
        state.kept[state.journal[at]] = -1
    state.sizes[_JOURNALLED] = 0


@kernel
def undo(graph: PairGraph, state: State) -> None:
    for at in range(state.sizes[_JOURNALLED]):
        pair = state.journal[at]
        if state.kept[pair] != state.attempts[pair]:
            change(graph, state, pair, state.kept[pair] - state.attempts[pair])
    commit(state)


@inlined
def wake(state: State, agent: int) -> None:
    if not state.queued[agent]:
        state.queued[agent] = True
        state.queue[(state.sizes[_HEAD] + state.sizes[_WAITING]) % len(state.queue)] = agent
        state.sizes[_WAITING] += 1


@inlined
def wake_rivals(graph: PairGraph, state: State, pair: int, added: bool) -> None:
    """Queue the agents whose best bundle may have changed with the attempts at `pair`."""
    task = graph.task[pair]
    for at in range(state.task_first[task], state.task_first[task + 1]):
        other = state.task_pairs[at]
        gain, agent = state.missed[task] * graph.chance[other], graph.agent[other]
        tempted = gain > _TEMPTING * state.least_rate[agent] * graph.cost[other]
        if other != pair and (state.attempts[other] > 0 if added else tempted):
            wake(state, agent)


@kernel
def respond(graph: PairGraph, state: State, sack: Knapsack, agent: int, forced: int) -> None:
    """Give the agent its best bundle against the others'. With `forced`, that pair gains an attempt."""
    first, last = graph.first[agent], graph.first[agent + 1]
    held = state.gained[0]
    for pair in range(first, last):
        state.before[pair - first] = state.attempts[pair]
        wanted = state.attempts[pair] + 1 if pair == forced else 0
        if wanted != state.attempts[pair]:
            change(graph, state, pair, wanted - state.attempts[pair])
    to_beat = 0.0 if forced >= 0 else max(0.0, held - state.gained[0]) * (1 + 1e-9)
    worth = Worth(state.zero, state.missed, state.zero, state.missed)
    found = best_bundle(graph, worth, sack, agent, BUDGET - state.load[agent], to_beat, _PATIENCE)[0]
    for at in range(sack.sizes[TAKEN]):
        if state.attempts[sack.bundle[at]] < graph.limit[sack.bundle[at]]:
            change(graph, state, sack.bundle[at], np.int64(1))  # type: ignore[arg-type]
    least_rate = np.inf
    for pair in range(first, last):
        before = state.before[pair - first]
        if before and forced < 0 and found <= to_beat:
            change(graph, state, pair, before)
        if state.attempts[pair] != before:
            wake_rivals(graph, state, pair, state.attempts[pair] > before)
        if state.attempts[pair]:
            loss = state.missed[graph.task[pair]] * graph.chance[pair] / max(1 - graph.chance[pair], 1e-16)
            least_rate = min(least_rate, loss / graph.cost[pair])
    state.least_rate[agent] = least_rate if least_rate < np.inf else 0.0


@kernel
def settle(graph: PairGraph, state: State, sack: Knapsack, most: int) -> int:
    """Let queued agents respond until none wants to change, or `most` have. Returns how many did."""
    responses = 0
    while state.sizes[_WAITING]:
        agent = state.queue[state.sizes[_HEAD]]
        state.sizes[_HEAD] = (state.sizes[_HEAD] + 1) % len(state.queue)
        state.sizes[_WAITING] -= 1
        state.queued[agent] = False
        if responses < most:
            respond(graph, state, sack, agent, np.int64(-1))  # type: ignore[arg-type]
            responses += 1
    return responses
