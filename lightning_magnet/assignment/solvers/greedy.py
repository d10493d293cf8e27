"""The two greedy rules: marginal gain per cost, and the MAGNET paper's quiz rule."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.graph import BUDGET, PairGraph
from lightning_magnet.assignment.solvers.state import PartialAssignment, add_attempts, fits, gain
from lightning_magnet.assignment.solvers.work import Work, exhausted, time_to_solve, with_grace
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import inlined, kernel
from lightning_magnet.core.jit.heap import (
    Heap,
    heap_among,
    heap_append,
    heap_least,
    heap_pop,
    heap_replace,
    heap_top,
    heapify,
)
from lightning_magnet.core.solver import Options, Outcome

_WATCHED_SIZE = 100_000
# Past either of these, filling by task is quicker than filling by agent.
_MOST_SCANS_PER_PAIR = 80
_MOST_AGENTS_PER_TASK = 1000
_STALE_SCANS_PER_PAIR = 10
_FREE_SCANS = 100_000
_MOST_REQUEUES = 16
_QUIZ_BLOCK = 100_000  # pairs that are sorted between two looks at the clock
_QUIZ_SECONDS_PER_PAIR = 1e-7
_CUT_SHORT = ("The solve ended before its first plan was complete, so capacity is left unused. Give it more time.",)


class FirstPlan(NamedTuple):
    attempts: IntArray  # (pairs,)
    notes: tuple[str, ...]


class _TaskQueues(NamedTuple):
    """For each task, a heap of its pairs with the most probability per cost on top."""

    pairs: Heap
    first: IntArray  # (tasks + 1,) where each task's heap begins


def greedy(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    deadline = time_to_solve(problem, options.deadline)
    graph = PairGraph.of(problem)
    first = first_plan(graph, deadline)
    return Outcome(graph.plan(first.attempts), notes=first.notes)


def first_plan(graph: PairGraph, deadline: Deadline, start: Assignment | None = None) -> FirstPlan:
    """The greedy plan, or `start` with its spare capacity filled if that is as good."""
    deadline = with_grace(deadline)
    attempts = graph.no_attempts()
    complete = _fill(graph, attempts, deadline)
    if start is not None:
        attempts = max(fill(graph, graph.attempts_of(start), deadline), attempts, key=graph.value)
    deadline.monitor.found(graph.value(attempts))
    return FirstPlan(attempts=attempts, notes=() if complete else _CUT_SHORT)


def fill(graph: PairGraph, attempts: IntArray, deadline: Deadline | None = None) -> IntArray:
    """Add the attempt of highest marginal gain per cost to `attempts`, until none fits or the deadline passes."""
    _fill(graph, attempts, deadline)
    return attempts


def _fill(graph: PairGraph, attempts: IntArray, deadline: Deadline | None) -> bool:
    """Returns whether it finished.

    Scanning an agent's pairs for each of its attempts needs no preparation, and is usually quickest. It is quadratic
    where an agent makes many attempts or many agents want one task, and there queues by task take over.
    """
    pairs = len(graph.task)
    most = graph.most_attempts()
    watched = deadline is not None and pairs + int(most.sum()) > _WATCHED_SIZE
    state = PartialAssignment.of(graph, attempts)
    work = Work.unlimited()
    least_scans = int(most @ (graph.first[1:] - graph.first[:-1]))
    scans = _FREE_SCANS
    if least_scans <= _MOST_SCANS_PER_PAIR * pairs and graph.agents <= _MOST_AGENTS_PER_TASK * len(graph.reward):
        scans += 3 * least_scans + _STALE_SCANS_PER_PAIR * pairs

    def job() -> bool:
        return _fill_by_agent(graph, state, Heap.empty(graph.agents), work, scans) or _fill_by_task(graph, state, work)

    return work.run(job, deadline or Deadline(), watched=watched)


def _fill_by_task(graph: PairGraph, state: PartialAssignment, work: Work) -> bool:
    if work.exhausted:
        return False
    pairs = len(graph.task)
    tasks = len(graph.reward)
    first = np.append(0, np.cumsum(np.bincount(graph.task, minlength=tasks)))
    queues = _TaskQueues(pairs=Heap.empty(pairs, tasks), first=first)
    while not work.exhausted:
        # Once an agent is full, queueing afresh is quicker than dropping its pairs one by one.
        queues.pairs.size.fill(0)
        _queue_by_task(graph, state, queues, work)
        if _serve_queues(graph, state, queues, Heap.empty(tasks), work, pairs // _MOST_REQUEUES + 1):
            return True
    return False


@inlined
def _best_pair(graph: PairGraph, state: PartialAssignment, agent: int) -> tuple[int, float]:
    """The agent's best pair, or -1, and its gain per cost."""
    best = -1
    best_rate = 0.0
    load = state.load[agent]
    for pair in range(graph.first[agent], graph.first[agent + 1]):
        if gain(graph, state, pair) > best_rate * graph.cost[pair] and fits(graph, state, pair, load):
            best = pair
            best_rate = gain(graph, state, pair) / graph.cost[pair]
    return best, best_rate / graph.capacity[agent]


@kernel
def _fill_by_agent(graph: PairGraph, state: PartialAssignment, agents: Heap, work: Work, scans: int) -> bool:
    """Returns whether it finished within `scans` looks at a pair."""
    # Gains only fall, so an agent's stale rate is an upper bound and is refreshed when it comes on top.
    for agent in range(len(state.load)):
        heap_append(agents, agent, -_best_pair(graph, state, agent)[1])
    heapify(agents)
    while agents.size[0] and scans > 0 and not exhausted(work):
        agent = heap_top(agents)
        scans -= graph.first[agent + 1] - graph.first[agent]
        pair, rate = _best_pair(graph, state, agent)
        if pair < 0:
            heap_pop(agents)
        elif -rate > heap_least(agents):
            heap_replace(agents, agent, -rate)
        else:
            add_attempts(graph, state, pair, 1)
    return agents.size[0] == 0


@kernel
def _queue_by_task(graph: PairGraph, state: PartialAssignment, queues: _TaskQueues, work: Work) -> None:
    for pair in range(len(graph.task)):
        if exhausted(work):
            return
        agent = graph.agent[pair]
        task = graph.task[pair]
        if state.missed[task] > 0 and fits(graph, state, pair, state.load[agent]):
            rate = graph.probability[pair] / graph.cost[pair] / graph.capacity[agent]
            heap_append(heap_among(queues.pairs, queues.first, task), pair, -rate)


@kernel
def _serve_queues(
    graph: PairGraph, state: PartialAssignment, queues: _TaskQueues, tasks: Heap, work: Work, drops: int
) -> bool:
    """Returns whether it finished before it had met `drops` pairs that no longer fit."""
    # An attempt scales all of a task's gains alike, so its pairs keep their order, and each is dropped only once.
    for task in range(len(graph.reward)):
        if exhausted(work):
            return False
        queue = heap_among(queues.pairs, queues.first, task)
        if queue.size[0]:
            heapify(queue)
            heap_append(tasks, task, state.missed[task] * heap_least(queue))
    heapify(tasks)
    while tasks.size[0] and drops and not exhausted(work):
        task = heap_top(tasks)
        queue = heap_among(queues.pairs, queues.first, task)
        pair = heap_top(queue)
        if not fits(graph, state, pair, state.load[graph.agent[pair]]):
            heap_pop(queue)
            drops -= 1
        elif gain(graph, state, pair) > 0:
            add_attempts(graph, state, pair, 1)
        else:
            queue.size[0] = 0
        if queue.size[0]:
            heap_replace(tasks, task, state.missed[task] * heap_least(queue))
        else:
            heap_pop(tasks)
    return tasks.size[0] == 0


def quiz(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    """Each agent, blind to the others, takes all the attempts that fit in order of reward * p / (1 - p)."""
    sorting = _QUIZ_SECONDS_PER_PAIR * len(problem.pairs.task)
    deadline = with_grace(time_to_solve(problem, options.deadline, sorting))
    graph = PairGraph.of(problem)
    attempts = graph.no_attempts()
    load = np.zeros(graph.agents)
    # Each block holds whole agents.
    edges = np.append(np.unique(graph.first[graph.agent[::_QUIZ_BLOCK]]), len(attempts))
    for begin, end in pairwise(edges):
        if begin and deadline.passed:
            return Outcome(graph.plan(attempts), notes=_CUT_SHORT)
        block = slice(begin, end)
        value = graph.reward[graph.task[block]] * graph.probability[block] * np.exp(graph.effort[block])
        take_in_order(graph, begin + np.lexsort((-value, graph.agent[block])), graph.limit, attempts, load)
    return Outcome(graph.plan(attempts))


@kernel
def take_in_order(graph: PairGraph, pairs: IntArray, wanted: IntArray, attempts: IntArray, load: FloatArray) -> None:
    """Go through `pairs`, and add to each as many as fit of its `wanted` attempts."""
    for pair in pairs:
        take(graph, pair, wanted[pair], attempts, load)


@kernel
def take_once_each(
    graph: PairGraph, pairs: IntArray, attempts: IntArray, load: FloatArray, holder: IntArray, one_agent: bool
) -> None:
    """Add an attempt to each of `pairs` where it fits. With `one_agent`, the first agent at a task keeps others out."""
    for pair in pairs:
        agent = graph.agent[pair]
        task = graph.task[pair]
        is_open = not one_agent or holder[task] == -1 or holder[task] == agent
        if is_open and take(graph, pair, 1, attempts, load):
            holder[task] = agent


@inlined
def take(graph: PairGraph, pair: int, wanted: int, attempts: IntArray, load: FloatArray) -> int:
    """Add to `pair` as many as fit of the `wanted` attempts. Returns how many."""
    agent = graph.agent[pair]
    fit = (BUDGET - load[agent]) / graph.cost[pair]
    count = int(max(0.0, min(fit, wanted, graph.limit[pair] - attempts[pair])))
    attempts[pair] += count
    load[agent] += count * graph.cost[pair]
    return count
