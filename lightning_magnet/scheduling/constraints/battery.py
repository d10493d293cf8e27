"""A battery never falls under its reserve, and a stop at a charger takes its place in the route."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lightning_magnet.scheduling.constraints.inspection import Inspection
from lightning_magnet.scheduling.constraints.suspects import Suspects
from lightning_magnet.scheduling.energy import charges
from lightning_magnet.scheduling.problem import TIME_ROUNDING, TOLERANCE, SchedulingProblem

if TYPE_CHECKING:
    from lightning_magnet.scheduling.constraints.variables import Variables


def violations(seen: Inspection) -> Iterator[str]:
    yield from _stops(seen)
    yield from _reserves(seen)


def _stops(seen: Inspection) -> Iterator[str]:
    problem, stops = seen.problem, seen.plan.charging
    if not len(stops.robot):
        return
    for robot, charger, start, finish in stops.select(stops.start >= seen.judged_since).entries():
        where = problem.charger_names.describe(charger)
        if problem.cells("battery")[robot] is None:
            yield f"{seen.robot(robot)} stops at {where}, but has no battery"
        if finish < start - seen.slack:
            leaves = seen.against(finish, start)
            yield f"{seen.robot(robot)} leaves {where} at {leaves}, before it starts at {seen.time(start)}"
    # The check of travel has the legs that take time.
    legs = seen.legs
    at_charger = np.maximum(legs.origin, legs.target) >= sum(problem.shape)
    too_soon = (legs.time == 0) & (legs.due < legs.leave - seen.slack)
    for at in np.flatnonzero(at_charger & too_soon & seen.judged_legs):
        starts = f"{seen.robot(legs.robot[at])} starts at {problem.describe_place(legs.target[at])}"
        free = seen.against(legs.leave[at], legs.due[at])
        yield f"{starts} at {seen.time(legs.due[at])}, but is not free until {free}"


def _reserves(seen: Inspection) -> Iterator[str]:
    """Only the first time that each robot runs low, as the rest follows from it."""
    problem = seen.problem
    run_low = set()
    time_rounding = TIME_ROUNDING * seen.plan.finish.max(initial=0)
    for charge in charges(problem, seen.legs) if problem.batteries else ():
        robot, target = int(seen.legs.robot[charge.leg]), int(seen.legs.target[charge.leg])
        going_home = seen.legs.due[charge.leg] == np.inf
        judged = seen.judged_legs[charge.leg] and (seen.complete or not going_home)
        battery = problem.cells("battery")[robot]
        rounding = (battery.charge_rate + battery.per_time) * time_rounding
        least = battery.reserve - TOLERANCE * battery.capacity - rounding
        if judged and robot not in run_low and min(charge.on_arrival, charge.when_done) < least:
            run_low.add(robot)
            if charge.on_arrival < least:
                left = f"{charge.on_arrival:.6g} when it reaches {problem.describe_place(target)}"
            else:
                left = f"{charge.when_done:.6g} after {problem.describe_place(target)}"
            yield f"the charge of {seen.robot(robot)} must not fall under {battery.reserve:.12g}, but is {left}"


def constrain(variables: "Variables") -> None:
    from lightning_magnet.scheduling.constraints.charge_flow import ChargeFlow

    travel, batteries = variables.data.travel, variables.data.batteries
    if batteries.apply:
        direct, least = travel.table(), travel.by_any_chargers().table()
        for robot in np.flatnonzero(batteries.of["limits"]).tolist():
            ChargeFlow(variables, robot, direct * travel.pace[robot], least * travel.pace[robot]).constrain()


def describe_battery(problem: SchedulingProblem, robot: int) -> str:
    battery = problem.cells("battery")[robot]
    amounts = battery.charge, battery.reserve, battery.charge_rate, battery.capacity
    charge, reserve, rate, capacity = (f"{float(f'{amount:.6g}'):.12g}" for amount in amounts)
    text = f"{problem.robot_names.describe(robot)} starts with a charge of {charge}"
    if battery.reserve:
        text += f", must keep {reserve}"
    if not (problem.chargers and battery.charge_rate):
        return f"{text} and cannot charge"
    return f"{text} and charges at a rate of {rate}, up to {capacity}"


def suspects(problem: SchedulingProblem) -> list[Suspects]:
    """In a matrix a battery that is given up stays and is never used, since a charger may be a short cut."""
    has_short_cuts = bool(problem.chargers) and problem.distance is not None and problem.lanes is None

    def keeping(kept: Sequence[int]) -> dict[str, Any]:
        batteries = [each for each in problem.batteries if each.robot in kept or has_short_cuts]
        return {
            "batteries": [
                each if each.robot in kept else each._replace(per_distance=0, per_time=0) for each in batteries
            ]
        }

    robots = [battery.robot for battery in problem.batteries]
    return [Suspects(0.6, robots, keeping, lambda kept: [describe_battery(problem, robot) for robot in kept])]
