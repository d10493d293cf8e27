"""The two greedy rules: marginal gain per cost, and the MAGNET paper's quiz rule."""

import numpy as np

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.graph import BUDGET, PairGraph
from lightning_magnet.assignment.solvers.heap import Heap, drop_top, heapify, replace_top
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, kernel
from lightning_magnet.core.solver import Options, Outcome


def greedy(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    graph = PairGraph.of(problem)
    return Outcome(graph.plan(fill(graph, graph.no_attempts())))


def fill(graph: PairGraph, attempts: IntArray) -> IntArray:
    """Add the attempt of highest marginal gain per cost to `attempts`, until none fits."""
    missed = graph.reward * np.exp(-graph.coverage(attempts))
    _fill(graph, attempts, missed, graph.load(attempts), Heap.sized(graph.agents))
    return attempts


@inlined
def _best_pair(graph: PairGraph, agent: int, attempts: IntArray, missed: FloatArray, load: float) -> tuple[int, float]:
    best, best_rate = -1, 0.0
    for pair in range(graph.first[agent], graph.first[agent + 1]):
        gain = missed[graph.task[pair]] * graph.chance[pair]
        fits = load + graph.cost[pair] <= BUDGET and attempts[pair] < graph.limit[pair]
        if fits and gain > best_rate * graph.cost[pair]:
            best, best_rate = pair, gain / graph.cost[pair]
    return best, best_rate / graph.capacity[agent]


@kernel
def _fill(graph: PairGraph, attempts: IntArray, missed: FloatArray, load: FloatArray, heap: Heap) -> None:
    # Gains only fall, so an agent's stale rate is an upper bound and is refreshed when it comes on top.
    size = len(load)
    for agent in range(size):
        heap.key[agent], heap.item[agent] = _best_pair(graph, agent, attempts, missed, load[agent])[1], agent
    heapify(heap, size)
    while size:
        agent = heap.item[0]
        pair, rate = _best_pair(graph, agent, attempts, missed, load[agent])
        if pair < 0:
            size = drop_top(heap, size)
        elif rate < heap.key[0]:
            replace_top(heap, size, rate)
        else:
            attempts[pair] += 1
            load[agent] += graph.cost[pair]
            missed[graph.task[pair]] *= 1 - graph.chance[pair]


def quiz(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    """Each agent, blind to the others, takes all the attempts that fit in order of reward * p / (1 - p)."""
    graph = PairGraph.of(problem)
    value = graph.reward[graph.task] * graph.chance * np.exp(graph.effort)
    attempts = graph.no_attempts()
    take_in_order(graph, np.lexsort((-value, graph.agent)), graph.limit, attempts, np.zeros(graph.agents))
    return Outcome(graph.plan(attempts))


@kernel
def take_in_order(graph: PairGraph, pairs: IntArray, wanted: IntArray, attempts: IntArray, load: FloatArray) -> None:
    """Go through `pairs`, and add to each as many as fit of its `wanted` attempts."""
    for pair in pairs:
        agent = graph.agent[pair]
        fit = (BUDGET - load[agent]) / graph.cost[pair]
        count = int(max(0.0, min(fit, wanted[pair], graph.limit[pair] - attempts[pair])))
        attempts[pair] += count
        load[agent] += count * graph.cost[pair]
