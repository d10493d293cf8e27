"""A battery never falls under its reserve, and no more robots charge at once than a charger has slots."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from lightning_magnet.scheduling.constraints.inspection import Inspection
from lightning_magnet.scheduling.constraints.suspects import Suspects
from lightning_magnet.scheduling.energy import charges
from lightning_magnet.scheduling.problem import TIME_ROUNDING, TOLERANCE, SchedulingProblem

if TYPE_CHECKING:
    from lightning_magnet.scheduling.constraints.variables import Variables


def violations(seen: Inspection) -> Iterator[str]:
    yield from _stops(seen)
    yield from _slots(seen)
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
            yield f"{seen.robot(robot)} leaves {where} at {seen.time(finish)}, before it starts at {seen.time(start)}"
    # The check of travel has the legs that take time.
    legs = seen.legs
    at_charger = np.maximum(legs.origin, legs.target) >= sum(problem.shape)
    too_soon = (legs.time == 0) & (legs.due < legs.leave - seen.slack)
    for at in np.flatnonzero(at_charger & too_soon & seen.judged_legs):
        start = f"{seen.robot(legs.robot[at])} starts at {problem.describe_place(legs.target[at])}"
        yield f"{start} at {seen.time(legs.due[at])}, but is not free until {seen.time(legs.leave[at])}"


def _slots(seen: Inspection) -> Iterator[str]:
    stops = seen.plan.charging
    for number, charger in enumerate(seen.problem.chargers):
        if charger.slots is None:
            continue
        here = stops.select((stops.charger == number) & (stops.finish > stops.start + seen.slack))
        starts = np.sort(here.start)
        left = np.searchsorted(np.sort(here.finish), starts + seen.slack, side="right")
        at_once = np.arange(1, len(starts) + 1) - left
        for at in np.flatnonzero((at_once > charger.slots) & (starts >= seen.judged_since))[:1]:
            yield f"{seen.problem.describe_slots(number)}, but has {at_once[at]} at {seen.time(starts[at])}"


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
    pass


def suspects(problem: SchedulingProblem) -> list[Suspects]:
    return []
