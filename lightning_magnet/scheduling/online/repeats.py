"""Telling news from a message that comes late or twice."""

import math

from lightning_magnet.core.arrays import as_number
from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.scheduling.online.ledger import FleetLedger
from lightning_magnet.scheduling.online.records import Task
from lightning_magnet.scheduling.online.state.jobs import OpenTask

# A clock that is this far on does not multiply so, but for a time in milliseconds among seconds.
_LONG_RUNNING, _OTHER_UNIT = 1e6, 50.0
_MINUTE = {"s": 60.0, "min": 1.0, "h": 1 / 60, "d": 1 / 1440}


def slight_delay(ledger: FleetLedger, *new: Task) -> float:
    """The most by which a message may be late."""
    tasks = [*new, *ledger.course.arrivals.recent]
    longest = max((OpenTask(task, 0.0, {}, 0.0).shortest for task in tasks), default=0.0)
    return max(longest, _MINUTE.get(ledger.state.site.time_unit or "", 0.0))


def event_time(ledger: FleetLedger, now: float, *new: Task) -> float:
    now = as_number("now", now)
    if now > _OTHER_UNIT * ledger.course.now > _OTHER_UNIT * _LONG_RUNNING:
        raise InputError(f"now is {now:.13g}, but the fleet is at {ledger.course.now:.13g}. Use one unit of time.")
    if now < ledger.course.now and ledger.course.now - now > (slight := slight_delay(ledger, *new)):
        raise InputError(
            f"now is {now:.12g}, but the fleet is at {ledger.course.now:.12g} already. It takes an event "
            f"that is late by {slight:.6g} at most. Unless it is a repeat, tell it with the present time."
        )
    return now


def job_named(ledger: FleetLedger, name: str) -> OpenTask | None:
    """None for one that has ended."""
    if isinstance(name, str) and name not in ledger.state.jobs and name in ledger.course.ended:
        return None
    require_known("task", name, ledger.state.jobs)
    return ledger.state.jobs[name]


def attempt_named(ledger: FleetLedger, name: str, now: float, is_end: bool = False) -> OpenTask | None:
    """None also where a message is about an attempt, or a task of that name, that has ended."""
    job = job_named(ledger, name)
    if job is None or now < job.last_ended:
        return None
    return None if now == job.last_ended and (now < job.arrived or (is_end and job.shortest)) else job


def has_robot(ledger: FleetLedger, name: str) -> bool:
    """False for one that has left."""
    if not (isinstance(name, str) and name in ledger.course.left):
        require_known("robot", name, ledger.state.positions)
    return name in ledger.state.positions


def has_heard_of(ledger: FleetLedger, task: Task, now: float) -> bool:
    """Whether this arrival is one that it has been told of. A name may be used again once its task has ended."""
    if job := ledger.state.jobs.get(task.name):
        return job.task == task or (job.changed_at > -math.inf and now <= job.arrived)
    ended = ledger.course.ended.get(task.name)
    if ended is None or now > ended.arrived or (now >= ended.time and ended.how != "dropped"):
        return False
    return ended.was_changed or ended.task == task
