"""Diverting a robot that is on its way to a task, once it has said where it is."""

from lightning_magnet.scheduling.online.ledger import FleetLedger
from lightning_magnet.scheduling.online.records import Move
from lightning_magnet.scheduling.online.site import Spot
from lightning_magnet.scheduling.online.state.current_plan import (
    PlannedVisit,
)
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts

_MOST_DIVERTED = 16  # the nearest to the newest task, so that a rolling horizon has room for all their tasks


def take_back_the_divertible(ledger: FleetLedger) -> list[tuple[Move, OpenTask, Whereabouts]]:
    """For one plan, the moves of empty robots whose positions are known count as pending again."""
    state, course = ledger.state, ledger.course
    if not course.has_new_work or not any(at.is_reported for at in state.positions.values()):
        return []
    ahead, cargo = state.forecast(course.now), state.cargo()
    followed = {name for move in ahead.moves for name in move.after}
    found = []
    for robot, move in ahead.first.items():
        job = state.under_way[str(move.task)]
        is_empty = all(load.partner == move.task for load in cargo.get(robot, ()))
        is_alone = len(job.team) == 1 and move.task not in followed and not move.after
        is_on_its_way = job.started is None and job.charger is None and not job.stuck
        if state.positions[robot].is_reported and is_empty and is_alone and is_on_its_way:
            found.append((move, job, state.positions[robot]))
    if len(found) > _MOST_DIVERTED:
        newest = Spot.of(course.arrivals.recent[-1])
        found = sorted(found, key=lambda each: state.leg(each[2].robot, each[2].spot, newest))[:_MOST_DIVERTED]
    if found:
        ledger.surprise(course.now)
    state.recall([job.task.name for _, job, _ in found], course.now)
    now = course.now
    course.visits[:0] = [PlannedVisit(job.task.name, move.robot, now, now) for move, job, _ in found]
    return found


def keep_on_their_way(ledger: FleetLedger, diverted: list[tuple[Move, OpenTask, Whereabouts]]) -> None:
    """A robot whose first task is still the same hears nothing of it."""
    state, course = ledger.state, ledger.course
    first = {visit.robot: visit.task for visit in reversed(course.visits)} if diverted else {}
    beyond_the_horizon = {visit.task for visit in course.later} if diverted else set()
    for move, job, position in diverted:
        if first.get(move.robot) != move.task and move.task not in beyond_the_horizon:
            ledger.note_recalls([move], "new work has come, and it is better used otherwise")
            continue
        state.remove(job.task.name)
        state.add(job)
        state.place(position)
        if job.partner is not None:
            state.jobs[job.partner].carrier = move.robot
        course.visits = [visit for visit in course.visits if visit.task != move.task]
        course.later = [visit for visit in course.later if visit.task != move.task]
        course.assumed = course.assumed | {job.task.name: move.finish}
