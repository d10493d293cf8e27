"""Tangents to each task's reward, which is concave in the effort spent on it."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel


class Tangents(NamedTuple):
    """One agent's effort z is credited `slope * z` up to the tangent point, then `reward * success - intercept`."""

    point: FloatArray  # (tasks,) the effort at which the tangent touches
    slope: FloatArray  # (tasks,) the Lagrangian price of effort
    intercept: FloatArray  # (tasks,)
    reward: FloatArray  # (tasks,)

    @classmethod
    def at(cls, reward: FloatArray, point: FloatArray) -> "Tangents":
        slope = reward * np.exp(-point)
        return cls(point=point, slope=slope, intercept=-reward * np.expm1(-point) - slope * point, reward=reward)

    @classmethod
    def none(cls) -> "Tangents":
        """For a knapsack that has prices."""
        empty = np.empty(0)
        return cls(point=empty, slope=empty, intercept=empty, reward=empty)


@inlined
def move_tangent(tangents: Tangents, task: int, point: float) -> None:
    tangents.point[task] = point
    tangents.slope[task] = tangents.reward[task] * np.exp(-point)
    tangents.intercept[task] = -tangents.reward[task] * np.expm1(-point) - tangents.slope[task] * point


@inlined
def credit_effort(tangents: Tangents, task: int, effort: float, success: float) -> float:
    if effort <= tangents.point[task]:
        return tangents.slope[task] * effort
    return tangents.reward[task] * success - tangents.intercept[task]


@inlined
def credit_attempts(graph: PairGraph, tangents: Tangents, pair: int, attempts: int) -> float:
    effort = attempts * graph.effort[pair]
    success = graph.probability[pair] if attempts == 1 else -np.expm1(-effort)
    return credit_effort(tangents, graph.task[pair], effort, success)


def credit(graph: PairGraph, tangents: Tangents, pairs: IntArray, attempts: IntArray) -> FloatArray:
    """What so many attempts at each of `pairs` are credited."""
    values = np.empty(len(pairs))
    _credit(graph, tangents, pairs, attempts, values)
    return values


@kernel
def _credit(graph: PairGraph, tangents: Tangents, pairs: IntArray, attempts: IntArray, values: FloatArray) -> None:
    for at in range(len(values)):
        values[at] = credit_attempts(graph, tangents, pairs[at], attempts[at])
