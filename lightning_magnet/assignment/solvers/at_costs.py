"""Ruin and recreate at costs that are laid over an assignment.

The other searches use all capacity, since one more attempt never lowers the expected reward. Here an attempt has a
cost, and is made only where it gains more than that.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import TOLERANCE, AssignmentProblem
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.costs import CostTables
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import inlined, kernel, seed_kernels, subroutine

_MOST_REMOVED = 6  # tasks, in an iteration
_BLINK = 0.1  # the chance that a pair is passed over as a task is put back
_HEAT, _COOLING = 0.3, 0.01  # the first temperature over a usual choice's gain, and the last over the first
_STEPS = 20
_MOST_ITERATIONS_PER_STEP = 2000


class CostedPairs(NamedTuple):
    """The possible pairs, sorted by agent and then task."""

    agent: IntArray  # (pairs,)
    task: IntArray  # (pairs,)
    probability: FloatArray  # (pairs,)
    takes: FloatArray  # (pairs,) of its agent's capacity
    limit: IntArray  # (pairs,) attempts
    by_task: IntArray  # (pairs,)
    task_first: IntArray  # (tasks + 1,) in `by_task`
    agent_first: IntArray  # (agents + 1,)
    capacity: FloatArray  # (agents,)
    worth: FloatArray  # (tasks,) with the weight of the objective
    prize: FloatArray  # (tasks,) for a first attempt
    cost: FloatArray  # (pairs,) of each attempt

    @classmethod
    def of(cls, problem: AssignmentProblem) -> "CostedPairs":
        agents, tasks = problem.shape
        agent, task = problem.pairs.agent.copy(), problem.pairs.task.copy()
        by_task = np.argsort(task, kind="stable")
        return cls(
            agent=agent,
            task=task,
            probability=problem.pairs.probability.copy(),
            takes=problem.pairs.cost.copy(),
            limit=problem.attempt_limits.astype(np.int64),
            by_task=by_task,
            task_first=np.searchsorted(task[by_task], np.arange(tasks + 1)),
            agent_first=np.searchsorted(agent, np.arange(agents + 1)),
            capacity=problem.capacity * (1 + TOLERANCE / 2),
            worth=problem.worth.copy(),
            prize=np.zeros(tasks),
            cost=np.zeros(len(task)),
        )

    def at(self, tables: CostTables) -> "CostedPairs":
        return self._replace(
            worth=tables.objective * self.worth,
            prize=self.prize if tables.prizes is None else tables.prizes.copy(),
            cost=self.cost if tables.pairs is None else tables.pairs[self.task, self.agent],
        )


class _AttemptState(NamedTuple):
    made: IntArray  # (pairs,)
    before: IntArray  # (pairs,) as this iteration found those of the removed tasks
    load: FloatArray  # (agents,)
    removed: IntArray  # (_MOST_REMOVED,) tasks


@inlined
def _set(pairs: CostedPairs, state: _AttemptState, pair: int, count: int) -> None:
    state.load[pairs.agent[pair]] += (count - state.made[pair]) * pairs.takes[pair]
    state.made[pair] = count


@inlined
def _fits(pairs: CostedPairs, state: _AttemptState, pair: int) -> bool:
    has_room = state.load[pairs.agent[pair]] + pairs.takes[pair] <= pairs.capacity[pairs.agent[pair]]
    return bool(has_room and state.made[pair] < pairs.limit[pair])


@subroutine
def _gain_of(pairs: CostedPairs, state: _AttemptState, task: int) -> tuple[float, float, int]:
    """What the task's attempts gain, the probability that they all fail, and their number."""
    failure, cost, count = 1.0, 0.0, 0
    for pair in pairs.by_task[pairs.task_first[task] : pairs.task_first[task + 1]]:
        if state.made[pair]:
            failure *= (1 - pairs.probability[pair]) ** state.made[pair]
            cost += pairs.cost[pair] * state.made[pair]
            count += state.made[pair]
    return pairs.worth[task] * (1 - failure) + (pairs.prize[task] if count else 0.0) - cost, failure, count


@subroutine
def _recreate(pairs: CostedPairs, state: _AttemptState, task: int, blink: float) -> float:
    """Add the task's best attempts while they gain, and return the gain of all that it has."""
    total, failure, count = _gain_of(pairs, state, task)
    while True:
        best, most = -1, 0.0
        for pair in pairs.by_task[pairs.task_first[task] : pairs.task_first[task + 1]]:
            gain = pairs.worth[task] * failure * pairs.probability[pair] - pairs.cost[pair]
            gain += 0.0 if count else pairs.prize[task]
            if gain > most and _fits(pairs, state, pair) and np.random.random() >= blink:
                best, most = pair, gain
        if best < 0:
            return total
        _set(pairs, state, best, state.made[best] + 1)
        total += most
        failure *= 1 - pairs.probability[best]
        count += 1


@subroutine
def _choose_removal(pairs: CostedPairs, state: _AttemptState, first: int) -> int:
    """The task of a pair, and then tasks that compete with those for an agent. Returns their number."""
    state.removed[0] = pairs.task[first]
    count, agent = 1, pairs.agent[first]
    for _ in range(np.random.randint(0, _MOST_REMOVED)):
        begin, degree = pairs.agent_first[agent], pairs.agent_first[agent + 1] - pairs.agent_first[agent]
        pair = begin + np.random.randint(0, degree)
        if np.random.random() < 0.6:  # one that it attempts, which makes room
            for _step in range(degree):
                if state.made[pair]:
                    break
                pair = begin + (pair - begin + 1) % degree
        task = pairs.task[pair]
        is_new = True
        for other in state.removed[:count]:
            is_new = is_new and other != task
        if is_new:
            state.removed[count] = task
            count += 1
        if np.random.random() < 0.4:
            agent = pairs.agent[pairs.by_task[np.random.randint(pairs.task_first[task], pairs.task_first[task + 1])]]
    return count


@kernel
def _iterate(pairs: CostedPairs, state: _AttemptState, iterations: int, temperature: float, fills: bool) -> None:
    for _ in range(iterations):
        first = np.random.randint(0, len(pairs.task))
        count = _choose_removal(pairs, state, first)
        gain = 0.0
        for task in state.removed[:count]:
            gain -= _gain_of(pairs, state, task)[0]
            for pair in pairs.by_task[pairs.task_first[task] : pairs.task_first[task + 1]]:
                state.before[pair] = state.made[pair]
                _set(pairs, state, pair, 0)
        if np.random.random() < 0.3 and _fits(pairs, state, first):
            _set(pairs, state, first, 1)
        for at in range(count):
            other = np.random.randint(at, count)
            state.removed[at], state.removed[other] = state.removed[other], state.removed[at]
            gain += _recreate(pairs, state, state.removed[at], _BLINK)
        if gain < -temperature * np.random.exponential():
            for task in state.removed[:count]:
                for pair in pairs.by_task[pairs.task_first[task] : pairs.task_first[task + 1]]:
                    _set(pairs, state, pair, state.before[pair])
    for task in range(len(pairs.worth) if fills else 0):
        _recreate(pairs, state, task, 0.0)


def anneal_attempts(
    pairs: CostedPairs, start: IntArray | None, iterations: int, seed: int, deadline: Deadline
) -> Assignment:
    """Search until the deadline if there is one, and else for so many iterations for each task.

    `start` has the attempts at each pair, within the capacities.
    """
    seed_kernels(seed % 2**32)
    made = np.zeros(len(pairs.task), np.int64) if start is None else start.copy()
    load = np.bincount(pairs.agent, made * pairs.takes, len(pairs.capacity)).astype(np.float64)
    state = _AttemptState(made, np.zeros_like(made), load, np.zeros(_MOST_REMOVED, np.int64))
    first_gains = pairs.worth[pairs.task] * pairs.probability + pairs.prize[pairs.task] - pairs.cost
    if len(made) and first_gains.max() > 0:
        temperature = _HEAT * float(np.median(first_gains[first_gains > 0]))
        total, done = iterations * len(pairs.worth), 0
        step = min(1 + total // _STEPS, _MOST_ITERATIONS_PER_STEP)
        _iterate(pairs, state, 0, 0.0, True)
        while not deadline.passed:
            progress = deadline.elapsed / deadline.seconds if deadline.limited else done / total
            if progress >= 1:
                break
            _iterate(pairs, state, step, temperature * _COOLING**progress if progress < 0.9 else 0.0, False)
            done += step
        _iterate(pairs, state, 0, 0.0, True)
    else:
        made[:] = 0
    return Assignment.of(pairs.agent, pairs.task, made)
