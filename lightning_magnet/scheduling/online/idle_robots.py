"""The robots that a decision leaves without work: they go to charge, or it says why they wait."""

from itertools import islice

import numpy as np

from lightning_magnet.scheduling.online import reasons
from lightning_magnet.scheduling.online.ledger import FleetLedger
from lightning_magnet.scheduling.online.records import Reason, Task
from lightning_magnet.scheduling.online.site import Dock
from lightning_magnet.scheduling.online.state.charge_needs import can_charge, within_range
from lightning_magnet.scheduling.online.state.charging import (
    ChargerStop,
    needed_stop,
    slot_name,
    top_up,
    ways_to_charge,
)
from lightning_magnet.scheduling.online.state.current_plan import (
    PlannedVisit,
)
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts, is_later

_MOST_IN_SIGHT = 60
_FULL = 0.95  # of its capacity


def see_to_the_idle(ledger: FleetLedger, leaving: dict[str, tuple[float, PlannedVisit]]) -> list[str]:
    """Send them to charge, the emptiest first, or say why they wait. Returns the names of the new stops."""
    state, course, now = ledger.state, ledger.course, ledger.course.now
    resting = state.resting(now)
    idle = [name for name, at in resting.items() if not is_later(at.free, now)]
    # Until an event changes the plan, what was found of a robot's need to charge still holds.
    known = course.short_of_charge = course.short_of_charge or {}
    stops = []
    for name in sorted(idle, key=lambda name: resting[name].charge):
        position, departure = resting[name], leaving.get(name)
        if position.robot.battery is not None and name not in known:
            if state.site.docks and (stop := _stop_for(ledger, position, departure)):
                stops.append(_send_to_charge(ledger, name, stop))
                continue
            known[name] = _shortage(ledger, position)
        if name not in state.forecast(now).first:
            course.reasons.append(reasons.waiting(state, name, departure, known.get(name, "")))
    for name in state.paused:
        course.reasons.append(Reason("wait", f"robot {name!r} waits: it is paused", robot=name))
    return stops


def _within_sight(ledger: FleetLedger, robot: str) -> list[OpenTask]:
    """The pending jobs by which a robot's need of charge is judged: its own loads, and the oldest."""
    pending = ledger.state.pending.values()
    oldest = islice((job for job in pending if not job.is_dropoff), _MOST_IN_SIGHT)
    return [*(job for job in pending if job.carrier == robot), *oldest]


def _shortage(ledger: FleetLedger, position: Whereabouts) -> str:
    """Why a robot that does not go to charge lacks charge, if it does."""
    state, pack = ledger.state, position.robot.pack
    if can_charge(state, position) and not ways_to_charge(state, position, ledger.course.now):
        return "it can get to no charger"
    jobs = _within_sight(ledger, position.robot.name)
    if not jobs or not within_range(state, jobs, [position], np.zeros((len(jobs), 1))).all():
        return ""
    if position.charge > _FULL * pack.capacity:
        return "the pending work is beyond the range of its battery"
    return "it has too little charge for the pending work, and no stop that it could make now would change that"


def _stop_for(
    ledger: FleetLedger, position: Whereabouts, departure: tuple[float, PlannedVisit] | None
) -> ChargerStop | None:
    state, now, name = ledger.state, ledger.course.now, position.robot.name
    # One that did not arrive may never do so, and must not hold a slot that others queue for.
    jobs = _within_sight(ledger, name) if departure is None and name not in state.doubted else []
    if jobs and (stop := needed_stop(state, position, jobs, now)):
        return stop
    if name in state.forecast(now).first:
        return None
    next_visit = None if departure is None else (state.pending[departure[1].task].spot, departure[1].start)
    return top_up(state, position, next_visit, now)


def _send_to_charge(ledger: FleetLedger, robot: str, stop: ChargerStop) -> str:
    state, course, now = ledger.state, ledger.course, ledger.course.now
    ledger.end_top_ups([robot], "it must charge for longer")
    place = None if stop.slot is None else slot_name(stop.dock.name, stop.slot)
    in_the_slot = [job for job in state.under_way.values() if job.charger and place and job.task.place == place]
    ledger.end_top_ups([job.team[0] for job in in_the_slot], f"robot {robot!r} needs the charger")
    course.stops += 1
    while (name := f"Charging stop {course.stops}") in state.jobs or name in course.ended:
        course.stops += 1
    state.add(stop_job(name, stop.dock, stop.slot, stop.length, now, yields=stop.wanted_for is None))
    state.send(name, [state.positions[robot]], now)
    course.reasons.append(reasons.charging(robot, name, stop))
    if stop.wanted_for is not None:
        course.assumed = course.assumed | {name: state.forecast(now).finish[name]}
    return name


def stop_job(name: str, dock: Dock, slot: int | None, length: float, now: float, yields: bool) -> OpenTask:
    """Its slot is a named place, so that stops queue for it as near tasks do."""
    place = None if slot is None else slot_name(dock.name, slot)
    task = Task(name, length, location=dock.spot.point, node=dock.spot.node, place=place)
    return OpenTask(task, now, {}, now, charger=dock.name, yields=yields)
