"""Tasks and shipments of which no robot can do two, for their windows, the travel, the loads or the charge."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.bounds.distances import by_any_way, direct_distances

_MOST_ERRANDS = 500  # of those with the least slack
_TRIES = 8  # at a clique, each from another errand
_ROUNDING = 1e-12
# The orders in which a robot can do two errands if it begins with the first: each step is an errand and an end of it.
_ORDERS = (((0, 0), (0, 1), (1, 0), (1, 1)), ((0, 0), (1, 0), (0, 1), (1, 1)), ((0, 0), (1, 0), (1, 1), (0, 1)))


class _Ends(NamedTuple):
    """An errand is a shipment, or a task whose second end is the same place again, with nothing to do there."""

    task: IntArray  # (2, errands)
    length: FloatArray  # (2, errands)
    delivered: FloatArray  # (2, errands)
    change: FloatArray  # (2, errands) of the load on board
    robots: IntArray  # (errands,) that do all of it

    @classmethod
    def of(cls, data: ProblemData, first: IntArray) -> "_Ends":
        loads = data.loads.of
        is_shipment = loads["is_pickup"][first]
        task = np.array([first, np.where(is_shipment, loads["partner"][first], first)])
        counts = np.array([np.ones(len(first), bool), is_shipment])
        robots = np.where(is_shipment, 1, data.team_size[first])
        delivered = loads["delivered"][task] * counts * (robots == 1)  # of a team, only one has the load
        return cls(task, data.shortest[task] * counts, delivered, loads["change"][task] - delivered, robots)


def kept_apart(
    data: ProblemData, done: BoolArray, latest: FloatArray, to_beat: int, deadline: Deadline
) -> tuple[IntArray, int]:
    """Many such tasks and pickups among those that are done by their `latest`, and the robots that they take.

    There may be none if they would take no more robots than `to_beat`.
    """
    first = np.flatnonzero(done & ~data.loads.of["is_dropoff"])
    limited = min(latest.min(), data.shift_end.max(), data.loads.payload.max()) < np.inf
    if deadline.passed or len(first) < 2 or not (limited or data.batteries.of["limits"].all()):
        return first[:0], 0
    loads = data.loads.of[first]
    slack = (latest - data.head - data.shortest)[first]
    first = first[np.lexsort((-loads["delivered"] - loads["change"], slack))[:_MOST_ERRANDS]]
    clique = _clique_among(data, first, latest, deadline, is_sure=data.travel.straight)
    if _Ends.of(data, clique).robots.sum() <= to_beat:
        return first[:0], 0
    if not data.travel.straight:
        clique = _clique_among(data, clique, latest, deadline, is_sure=True)
    return np.sort(clique), int(_Ends.of(data, clique).robots.sum())


def _clique_among(
    data: ProblemData, first: IntArray, latest: FloatArray, deadline: Deadline, is_sure: bool
) -> IntArray:
    """Unless it `is_sure`, this takes the direct legs for the shortest."""
    ends = _Ends.of(data, first)
    has_shipments = bool((ends.task[0] != ends.task[1]).any())
    rows = [direct_distances(data.travel, task) for task in ends.task[: 1 + has_shipments]]
    homes = np.arange(len(data.site), data.batteries.first_charger)
    outward, homeward = (direct_distances(data.travel, homes, inward).min(0, keepdims=True) for inward in (False, True))
    if is_sure:
        outward = by_any_way(data.travel, outward, deadline)
        homeward = by_any_way(data.travel, homeward, deadline, inward=True)
        rows = [by_any_way(data.travel, each, deadline) for each in rows]
    between = [[each[:, task] for task in ends.task] for each in (rows[0], rows[-1])]
    together = np.eye(len(first), dtype=bool)
    for order in _ORDERS if has_shipments else _ORDERS[:1]:
        if deadline.passed:
            return first[:1]
        together |= _can_do(data, ends, order, between, outward[0], homeward[0], latest)
    return first[_heavy_clique(~(together | together.T), ends.robots, deadline)]


def _can_do(
    data: ProblemData,
    ends: _Ends,
    order: tuple[tuple[int, int], ...],
    between: list[list[FloatArray]],
    outward: FloatArray,
    homeward: FloatArray,
    latest: FloatArray,
) -> BoolArray:
    """(errands, errands) whether a robot with the best of all the robots' figures can do the two in this order."""

    def at(step: tuple[int, int], values: np.ndarray) -> np.ndarray:
        return np.expand_dims(values[step[1]], 1 - step[0])

    def leg(origin: tuple[int, int], target: tuple[int, int]) -> FloatArray:
        table = between[origin[1]][target[1]]
        if origin[0] == target[0]:
            return np.expand_dims(table.diagonal(), 1 - origin[0])
        return table.T if origin[0] else table

    pace = data.travel.pace.min()
    head = data.head[ends.task]
    due = np.minimum(latest, data.shift_end.max() - pace * homeward[: len(latest)])[ends.task]
    due = due + _ROUNDING * np.abs(due)
    load = sum(at(step, ends.delivered) for step in order)
    can = np.asarray(load <= data.loads.payload.max())
    time, way, work = at(order[0], head), np.zeros(()), np.zeros(())
    for before, step in zip((None, *order), order):
        if before is not None:
            way = way + leg(before, step)
            time = np.maximum(time + pace * leg(before, step), at(step, head))
        time = time + at(step, ends.length)
        work = work + at(step, ends.length)
        load = load + at(step, ends.change)
        can = can & (time <= at(step, due)) & (load <= data.loads.payload.max())
    if not data.batteries.of["limits"].all():
        return can
    whole_way = at(order[0], outward[ends.task]) + way + at(order[-1], homeward[ends.task])
    shift = (data.shift_end - data.available).max() * (1 + _ROUNDING)
    can = can & _has_time_to_charge(data, whole_way, work, "charge", shift)
    return can & _has_time_to_charge(data, way, work, "capacity", at(order[-1], due) - at(order[0], head))


def _has_time_to_charge(
    data: ProblemData, way: FloatArray, work: FloatArray, begins_with: str, time: FloatArray
) -> BoolArray:
    batteries, pace = data.batteries.of, data.travel.pace
    used = (batteries["travel_use"] * pace).min() * way + batteries["work_use"].min() * work
    lacking = used - (batteries[begins_with] + 100 * batteries["rounding"]).max()
    if not batteries["charges"].any():
        return np.asarray(lacking <= 0)
    return np.asarray(pace.min() * way + work + lacking / batteries["rate"][batteries["charges"]].max() <= time)


def _heavy_clique(apart: BoolArray, weight: IntArray, deadline: Deadline) -> IntArray:
    """Again and again, take the one that keeps the most others in play."""
    best = [int(weight.argmax())]
    for pick in np.argsort(-apart.sum(1), kind="stable")[:_TRIES].tolist():
        clique = [pick]
        left = np.flatnonzero(apart[pick])
        among = apart[left][:, left]
        while len(left) and not deadline.passed:
            at = (among @ weight[left] + weight[left]).argmax()
            clique.append(left[at])
            left, among = left[among[at]], among[among[at]][:, among[at]]
        best = max(best, clique, key=lambda members: weight[members].sum())
    return np.array(best)
