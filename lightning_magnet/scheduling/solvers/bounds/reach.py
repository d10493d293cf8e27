"""The tasks that are beyond the batteries' reach, even for a robot that does nothing else."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.bounds.distances import by_any_way, direct_distances


class ChargeReach(NamedTuple):
    """Charge is counted from the reserve up."""

    beyond: BoolArray  # (tasks,) for which too few robots are left
    spare: FloatArray  # (tasks, robots) the most charge that could be left over, so negative where the robot cannot
    needed: FloatArray  # (tasks, robots) the charge for the trip on which that is so


def reach_of(data: ProblemData, deadline: Deadline) -> ChargeReach:
    """A pickup's trip has its drop-off too, if the robot does the pickup alone and cannot charge between them."""
    reach = _reach(data, None, deadline)
    return _reach(data, reach.beyond, deadline) if reach.beyond.any() and not data.travel.straight else reach


def _reach(data: ProblemData, doubted: BoolArray | None, deadline: Deadline) -> ChargeReach:
    """By direct legs, or to make sure of the `doubted` tasks by any way."""
    travel, tasks = data.travel, len(data.site)
    depots = np.arange(tasks, len(travel.points))  # the homes and the chargers
    outward, inward = direct_distances(travel, depots), direct_distances(travel, depots, inward=True)
    pickups = np.flatnonzero(
        data.loads.of["is_pickup"] & (data.visit_count == 1) & (True if doubted is None else doubted)
    )
    if data.batteries.of["charges"].all():
        pickups = pickups[:0]
    dropoffs = data.loads.of["partner"][pickups]
    onward = direct_distances(travel, pickups)
    if doubted is not None:
        outward, inward = by_any_way(travel, outward, deadline), by_any_way(travel, inward, deadline, inward=True)
        onward = by_any_way(travel, onward, deadline)
    carried = onward[np.arange(len(pickups)), dropoffs]

    spare, needed = np.full(data.duration.shape, np.inf), np.zeros(data.duration.shape)
    able = data.duration < np.inf
    for robot in np.flatnonzero(data.batteries.of["limits"]).tolist():
        battery = data.batteries.of[robot]
        use = battery["travel_use"] * travel.pace[robot]
        charge, way_there, way_on = _nearest_depots(data, robot, outward, inward)
        work = battery["work_use"] * np.where(able[:, robot], np.maximum(data.duration[:, robot], data.shortest), 0)
        need = use * (way_there + way_on) + work
        if not battery["charges"]:
            need[pickups] = use * (way_there[pickups] + carried + way_on[dropoffs]) + work[pickups] + work[dropoffs]
        needed[:, robot] = need
        spare[:, robot] = charge - need + 100 * battery["rounding"]
    return ChargeReach(_understaffed(data, able, able & (spare >= 0)), spare, needed)


def _nearest_depots(
    data: ProblemData, robot: int, outward: FloatArray, inward: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """For each task: the charge at the best place to come from, the distance from there, and on to a safe place."""
    tasks, robots = data.duration.shape
    battery = data.batteries.of[robot]
    charge, way_there, way_on = np.full(tasks, battery["charge"]), outward[robot, :tasks], inward[robot, :tasks]
    if not battery["charges"]:
        return charge, way_there, way_on
    use = battery["travel_use"] * data.travel.pace[robot]
    first = data.batteries.first_charger
    full, initial = (battery[name] + 100 * battery["rounding"] for name in ("capacity", "charge"))
    hops = use * outward[robots:, first:] <= full
    reached = robots + _linked(use * outward[robot, first:] <= initial, hops)
    safe = robots + _linked(use * inward[robot, first:] <= full, hops.T)
    way_on = np.minimum(way_on, inward[safe, :tasks].min(0, initial=np.inf))
    if not len(reached):
        return charge, way_there, way_on
    from_a_charger = outward[reached, :tasks].min(0)
    is_better = battery["capacity"] - use * from_a_charger > charge - use * way_there
    return np.where(is_better, battery["capacity"], charge), np.where(is_better, from_a_charger, way_there), way_on


def _linked(first: BoolArray, hops: BoolArray) -> IntArray:
    """These chargers, and those that hops lead to from them."""
    while not np.array_equal(more := first | hops[first].any(0), first):
        first = more
    return np.flatnonzero(first)


def _understaffed(data: ProblemData, able: BoolArray, left: BoolArray) -> BoolArray:
    short = left.sum(1) < data.team_size
    if data.loads.apply:
        short |= data.loads.of["carries"] & ~data.loads.could_carry(np.where(left, 0.0, np.inf)).any(1)
    for task in np.flatnonzero((data.teams.most_held > 0) & (able != left).any(1)).tolist():
        holds = data.teams.holds[task, left[task]]
        needs = enumerate(data.teams.needs.of(task).tolist())
        short[task] |= any(np.count_nonzero(holds >> bit & 1) < count for bit, count in needs)
    return np.asarray(short & data.objective.possible)
