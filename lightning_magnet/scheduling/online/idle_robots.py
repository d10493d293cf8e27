"""The robots that a decision leaves without work: they go to charge, or it says why they wait."""

from itertools import islice

import numpy as np

from lightning_magnet.scheduling.online import reasons
from lightning_magnet.scheduling.online.ledger import FleetLedger
from lightning_magnet.scheduling.online.records import Reason, Task
from lightning_magnet.scheduling.online.site import Dock
from lightning_magnet.scheduling.online.state.charge_needs import within_range
from lightning_magnet.scheduling.online.state.charging import (
    ChargerStop,
    needed_stop,
    slot_name,
    top_up,
)
from lightning_magnet.scheduling.online.state.current_plan import (
    PlannedVisit,
)
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts, is_later

_MOST_IN_SIGHT = 120


def see_to_the_idle(ledger: FleetLedger, leaving: dict[str, tuple[float, PlannedVisit]]) -> list[str]:
    """Send them to charge, the emptiest first, or say why they wait. Returns the names of the new stops."""
    state, course, now = ledger.state, ledger.course, ledger.course.now
    resting = state.resting(now)
    idle = [name for name, at in resting.items() if not is_later(at.free, now)]
    stops = []
    for name in sorted(idle, key=lambda name: resting[name].charge):
        position, departure = resting[name], leaving.get(name)
        stop = None
        if position.robot.battery is not None and state.site.docks:
            stop = _stop_for(ledger, position, departure)
        if stop is not None:
            stops.append(_send_to_charge(ledger, name, stop))
        elif name not in state.forecast(now).first:
            course.reasons.append(reasons.waiting(state, name, departure, _lacks_charge(ledger, position)))
    for name in state.paused:
        course.reasons.append(Reason("wait", f"robot {name!r} waits: it is paused", robot=name))
    return stops


def _within_sight(ledger: FleetLedger, robot: str) -> list[OpenTask]:
    """The pending jobs by which a robot's need of charge is judged: its own loads, or else the oldest."""
    state = ledger.state
    if loads := state.cargo().get(robot):
        return loads
    return list(islice((job for job in state.pending.values() if not job.is_dropoff), _MOST_IN_SIGHT))


def _lacks_charge(ledger: FleetLedger, position: Whereabouts) -> bool:
    jobs = [] if position.robot.battery is None else _within_sight(ledger, position.robot.name)
    return bool(jobs) and bool(within_range(ledger.state, jobs, [position], np.zeros((len(jobs), 1))).all())


def _stop_for(
    ledger: FleetLedger, position: Whereabouts, departure: tuple[float, PlannedVisit] | None
) -> ChargerStop | None:
    state, now, name = ledger.state, ledger.course.now, position.robot.name
    jobs = _within_sight(ledger, name) if departure is None else []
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
