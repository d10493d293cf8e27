"""A live fleet's reasons, in words."""

import numpy as np

from lightning_magnet.files.plans.presentation import with_decimals
from lightning_magnet.scheduling.online.records import Reason
from lightning_magnet.scheduling.online.state.charge_needs import within_range
from lightning_magnet.scheduling.online.state.charging import ChargerStop
from lightning_magnet.scheduling.online.state.current_plan import PlannedVisit
from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.jobs import OpenTask, is_later
from lightning_magnet.scheduling.online.state.part import Part

PASSED_OVER = "a robot could have been there in time, but the robots were wanted for other work"
OUT_OF_REACH = "no robot could be there in time after the work that it had"
OUT_OF_SHIFT = "no robot that was free had the time for it in its shift"
UNABLE = "the robots that could do it were short of charge, cut off or held up"


def _time(time: float) -> str:
    return with_decimals(time, 2)


def obstacle(state: FleetState, job: OpenTask, now: float) -> str | None:
    """What keeps every robot from a pending task, if anything does."""
    task = job.task
    able = [
        at
        for name, at in state.forecast(now).positions.items()
        if task.duration_on(name) < np.inf and name in (job.allowed or (name,))
    ]
    for skill, count in task.needs.items():
        if sum(skill in at.robot.skills for at in able) < count:
            return f"too few robots that may do it have the skill {skill!r}"
    if task.robots_needed == 1:
        able = [at for at in able if set(task.needs).issubset(at.robot.skills)]
    if len(able) < task.robots_needed:
        return "the fleet has too few robots that may do it"
    able = [at for at in able if at.robot.payload is None or job.load <= at.robot.payload]
    if not able:
        return f"no robot that may do it can carry {job.load:g}"
    able = [at for at in able if at.robot.name not in state.paused]
    if len(able) < task.robots_needed:
        return "the robots that could do it are paused"
    duration = Part(state, {task.name: job}, {at.robot.name: at for at in able}).durations()
    if np.count_nonzero(duration < np.inf) < task.robots_needed:
        return "closed lanes cut it off from the robots that could do it"
    if np.count_nonzero(within_range(state, [job], able, duration) < np.inf) < task.robots_needed:
        return "the robots that could do it have too little charge for it"
    return None


def hopeless(state: FleetState, job: OpenTask, now: float) -> str:
    if job.has_no_team:
        return "no team could ever do it"
    assert job.task.deadline is not None
    deadline = f"its deadline of {_time(job.task.deadline)}"
    if is_later(max(job.arrived, job.task.release) + job.shortest, job.task.deadline):
        return f"it takes too long for {deadline}"
    first = state.jobs[job.partner] if job.is_dropoff and job.partner is not None else job
    if is_later(job.earliest + job.shortest, job.task.deadline):
        cause = "it had to wait for other tasks"
    elif first.missed_by:
        cause = "the robots that were sent did not arrive"
    elif first is job and job.predecessors:
        cause = f"it still waits for task {next(iter(job.predecessors))!r}"
    else:
        cause = obstacle(state, first, now) or first.left_out or "no robot was free in time"
    return f"it can no longer meet {deadline}, as {cause}"


def pending(state: FleetState, job: OpenTask, visits: list[PlannedVisit], now: float) -> str:
    """Why no robot has been sent to a task yet."""
    name = job.task.name
    if own := [visit for visit in visits if visit.task == name]:
        team = " and ".join(repr(visit.robot) for visit in own)
        robots = {visit.robot for visit in own}
        before = [move.task for move in state.forecast(now).moves if move.robot in robots]
        before += [visit.task for visit in visits[: visits.index(own[0])] if visit.robot in robots]
        awaited = [*before[-1:], *job.predecessors]
        after = f", after {' and '.join(map(repr, dict.fromkeys(awaited)))}" if awaited else ""
        return f"task {name!r} is planned for robot {team} at {_time(own[0].start)}{after}"
    cause = obstacle(state, job, now) or job.left_out
    if job.predecessors and not cause:
        cause = f"it waits for task {next(iter(job.predecessors))!r}"
    return f"task {name!r} is not in the plan: {cause or 'it will be planned when a robot is free for it'}"


def waiting(state: FleetState, robot: str, departure: tuple[float, PlannedVisit] | None, shortage: str) -> Reason:
    """Why an idle robot has no move."""
    if departure is not None:
        leave, visit = departure
        job = state.pending[visit.task]
        if not is_later(visit.start, job.earliest):
            cause = "which is its earliest start"
        elif job.predecessors:
            cause = f"as it waits for task {next(iter(job.predecessors))!r}"
        else:
            cause = "as its team must gather" if job.task.robots_needed > 1 else "as it must keep clear of other work"
        text = f"need not leave until {_time(leave)}: task {visit.task!r} starts at {_time(visit.start)}, {cause}"
        return Reason("wait", f"robot {robot!r} {text}", visit.task, robot)
    if shortage:
        cause = shortage
    elif not state.pending:
        cause = "no task is pending"
    elif state.no_shows and robot in state.doubted:
        cause = "it did not arrive at its last task, so other robots go first"
    else:
        cause = "each pending task is beyond it, is better done by another robot, or is not worth its time"
    return Reason("wait", f"robot {robot!r} waits: {cause}", robot=robot)


def charging(robot: str, name: str, stop: ChargerStop) -> Reason:
    cause = f"has too little for task {stop.wanted_for!r}" if stop.wanted_for else "has no work now"
    text = f"robot {robot!r} charges at {stop.dock.name!r}: it has a charge of {stop.charge:.4g}, and {cause}"
    return Reason("charge", text, name, robot)
