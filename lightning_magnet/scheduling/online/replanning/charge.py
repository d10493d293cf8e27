"""Batteries at a re-plan: the charge that the past has left, and the stops that go on through it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray
from lightning_magnet.scheduling.energy import charges
from lightning_magnet.scheduling.equipment import Battery
from lightning_magnet.scheduling.levels import charge_levels
from lightning_magnet.scheduling.plan import Charging, Schedule, legs
from lightning_magnet.scheduling.problem import TIME_ROUNDING, TOLERANCE, SchedulingProblem
from lightning_magnet.scheduling.turn import RobotLegs, distances_between
from lightning_magnet.scheduling.visits import Visit


class ChargeLeft(NamedTuple):
    whole: SchedulingProblem  # with any reserve lowered that can no longer be kept
    batteries: list[Battery]  # of the problem that is left
    legs: RobotLegs
    flat: BoolArray  # (robots,) which can get nowhere
    notes: list[str]


def charge_left(
    problem: SchedulingProblem, so_far: Schedule, visits: Sequence[Sequence[Visit]], lost: BoolArray, ahead: Charging
) -> ChargeLeft:
    """A robot may draw on its reserve, as far as it must to get to a charger or home.

    `so_far` is the past with its turn, and `ahead` has the stops that the old plan had yet to make.
    """
    turn = so_far.turn
    assert turn is not None
    flat = np.zeros(len(lost), bool)
    if not problem.batteries:
        return ChargeLeft(problem, [], turn.robots, flat, [])
    levels = charge_levels(problem, so_far, visits)
    by_the_rows = _after_last_rows(problem, so_far)
    charge, gone_for = {}, turn.robots.gone_for.copy()
    for battery in problem.batteries:
        robot, use = battery.robot, _travel_use(problem, battery)
        # In a matrix, the last trip goes on to the end of its leg, which is a part of the next plan's first.
        beyond = max(0.0, visits[robot][-1].arrive - turn.now) if visits[robot] else 0.0
        charge[robot] = min(levels[robot].amounts[-1] + use * beyond, by_the_rows[robot])
        if use:  # the checker, which sees no detours, must never find less charge than there is
            gone_for[robot] = min(gone_for[robot], (by_the_rows[robot] - charge[robot]) / use)
    turn = turn._replace(robots=turn.robots._replace(gone_for=gone_for))

    times = turn.times_to_places(problem)
    if problem.distance is not None and problem.lanes is None and problem.speed is not None:
        times = _by_any_tasks(problem, times * problem.speed[:, None], so_far) / problem.speed[:, None]
    whole, rest, notes = [], [], []
    for battery in problem.batteries:
        robot, name = battery.robot, problem.robot_names.describe(battery.robot)
        rounding = TOLERANCE * battery.capacity / 2
        ways = times[robot, sum(problem.shape) :].tolist() if battery.charge_rate else []
        returns = problem.return_home and problem.has_home[robot]
        ways += [times[robot, problem.shape[0] + robot]] if returns else []
        least = charge[robot] - _travel_use(problem, battery) * min(ways, default=0.0)
        if not returns and charge[robot] >= battery.reserve - rounding and (least < 0 or robot not in ahead.robot):
            least = charge[robot]  # it may stay where it is
        if least < battery.reserve - rounding and not lost[robot]:
            flat[robot] = least < 0
            what = f"already missed: {name} has a charge of {charge[robot]:.6g}"
            if flat[robot]:
                notes.append(f"{what}, with which it can get nowhere, and is given no more work")
            else:
                notes.append(f"{what}, so its reserve is lowered from {battery.reserve:.12g} to {least:.6g}")
                battery = battery._replace(reserve=least)
        whole.append(battery)
        rest.append(battery._replace(charge=min(max(charge[robot], battery.reserve), battery.capacity)))
    return ChargeLeft(replace(problem, batteries=tuple(whole)) if notes else problem, rest, turn.robots, flat, notes)


def _by_any_tasks(problem: SchedulingProblem, distances: FloatArray, so_far: Schedule) -> FloatArray:
    """(robots, places) in a matrix, the way through tasks that are left may be shorter than the direct one."""
    distances = distances.copy()
    pending = np.setdiff1d(np.arange(problem.shape[0]), so_far.task)
    onward = distances_between(problem, pending, np.arange(len(problem.points)))
    for battery in problem.batteries:
        own = distances[battery.robot]
        while ((shorter := (own[pending, None] + onward).min(0, initial=np.inf)) < own).any():
            np.minimum(own, shorter, out=own)
    return distances


def _travel_use(problem: SchedulingProblem, battery: Battery) -> float:
    """Per unit of time."""
    speed = 0.0 if problem.speed is None else float(problem.speed[battery.robot])
    return battery.per_time + battery.per_distance * speed


def _after_last_rows(problem: SchedulingProblem, so_far: Schedule) -> dict[int, float]:
    trips = legs(problem, so_far)
    found = {battery.robot: battery.charge for battery in problem.batteries}
    for charge in charges(problem, trips):
        if trips.due[charge.leg] < np.inf:
            found[int(trips.robot[charge.leg])] = charge.when_done
    return found


def joined_stops(past: Charging, ahead: Charging, now: float) -> Charging:
    """A stop that was cut at the re-plan, and with which the new plan goes on, is one stop again."""
    rounding = TIME_ROUNDING * abs(now)
    finish = past.finish.copy()
    is_new = np.ones(len(ahead.robot), bool)
    for at in np.flatnonzero(ahead.start <= now + rounding).tolist():
        same = (past.robot == ahead.robot[at]) & (past.charger == ahead.charger[at]) & (finish == now)
        for cut in np.flatnonzero(same)[-1:]:
            finish[cut], is_new[at] = ahead.finish[at], False
    new = ahead.select(is_new)
    return Charging(
        robot=np.append(past.robot, new.robot),
        charger=np.append(past.charger, new.charger),
        start=np.append(past.start, new.start),
        finish=np.append(finish, new.finish),
    )
