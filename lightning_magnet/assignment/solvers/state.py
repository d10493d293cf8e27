"""A partial plan: the one place that says what an attempt does to loads and to missed reward."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.problem import CERTAIN
from lightning_magnet.assignment.solvers.graph import BUDGET, PairGraph
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel


class PartialAssignment(NamedTuple):
    attempts: IntArray  # (pairs,)
    load: FloatArray  # (agents,) as a share of each capacity
    coverage: FloatArray  # (tasks,) the summed effort
    missed: FloatArray  # (tasks,) reward not yet expected
    gained: FloatArray  # (1,) the change in expected reward since the state was made

    @classmethod
    def of(cls, graph: PairGraph, attempts: IntArray) -> "PartialAssignment":
        """The state of `attempts`, which it goes on to change in place."""
        state = cls(
            attempts=attempts,
            load=graph.load(attempts),
            coverage=graph.coverage(attempts),
            missed=np.empty(len(graph.reward)),
            gained=np.zeros(1),
        )
        _set_missed(graph, state)
        return state


@inlined
def _missed(reward: float, coverage: float) -> float:
    return reward * np.exp(-coverage) if coverage < CERTAIN else 0.0


@kernel
def _set_missed(graph: PairGraph, state: PartialAssignment) -> None:
    for task in range(len(graph.reward)):
        state.missed[task] = _missed(graph.reward[task], state.coverage[task])


@inlined
def fits(graph: PairGraph, state: PartialAssignment, pair: int, load: float) -> bool:
    """Whether there is room for one more attempt at `pair`, whose agent has this `load`."""
    return load + graph.cost[pair] <= BUDGET and state.attempts[pair] < graph.limit[pair]


@inlined
def gain(graph: PairGraph, state: PartialAssignment, pair: int) -> float:
    """The expected reward that one more attempt at `pair` would add."""
    return state.missed[graph.task[pair]] * graph.probability[pair]


@inlined
def add_attempts(graph: PairGraph, state: PartialAssignment, pair: int, count: int) -> None:
    """Make `count` more attempts at `pair`, or take some back if it is negative."""
    task = graph.task[pair]
    state.attempts[pair] += count
    state.load[graph.agent[pair]] += count * graph.cost[pair]
    state.coverage[task] += count * graph.effort[pair]
    missed = _missed(graph.reward[task], state.coverage[task])
    state.gained[0] += state.missed[task] - missed
    state.missed[task] = missed
