"""A task's start, finish and failure, whose messages may overtake each other or cross a recall."""

import math

from lightning_magnet.core.errors import InputError
from lightning_magnet.scheduling.online.deciding import LOG, DecisionMaker
from lightning_magnet.scheduling.online.repeats import attempt_named
from lightning_magnet.scheduling.online.state import checks
from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.jobs import OpenTask


def start(decider: DecisionMaker, name: str, now: float) -> None:
    state, job = decider.state, attempt_named(decider, name, now)
    if job is None or job.started is not None:
        return
    if job.last_attempt is not None and _is_from_a_recalled_team(job, now):
        job.last_attempt = job.last_attempt._replace(has_started=True)  # the recall holds, but it may yet finish
        return
    checks.require_sent(job, "started")
    decider.pass_time(now)
    if _is_queued(state, job):
        job.early_start = now if job.early_start is None else job.early_start
        return
    if job.stuck or job.yields or (state.no_shows and set(state.doubted).intersection(job.team)):
        decider.surprise(now)
    LOG.debug("%.12g: task %r has started", now, name)
    state.start(name, max(now, job.sent))


def finish(decider: DecisionMaker, name: str, now: float) -> None:
    state, job = decider.state, attempt_named(decider, name, now, is_end=True)
    if job is None:
        return
    has_gone_on = job.last_attempt is not None and job.last_attempt.has_started and job.started is None
    if has_gone_on or _is_from_a_recalled_team(job, now):
        _finish_after_a_recall(decider, job, now)
        return
    checks.require_sent(job, "finished")
    if _is_queued(state, job):
        decider.pass_time(now)
        job.early_finish = now if job.early_finish is None else job.early_finish
        return
    is_timed = job.started is not None
    if not is_timed:  # the message of its start is late, or lost
        forecast = next(move.start for move in state.forecast(job.sent).moves if move.task == name)
        state.start(name, max(job.sent, min(forecast, now)), is_timed=False)
    now = max(now, job.started or 0.0)
    (decider.pass_time if decider.is_as_planned(name, now) else decider.surprise)(now)
    LOG.debug("%.12g: task %r has finished", now, name)
    state.finish(name, now, is_timed)
    decider.note_end(job, now, "done")
    _take_early_messages(decider, now)


def _take_early_messages(decider: DecisionMaker, now: float) -> None:
    for name, job in list(decider.state.under_way.items()):
        if job.early_start is not None and job.started is None:
            start(decider, name, max(job.early_start, now))
        if job.early_finish is not None:
            finish(decider, name, max(job.early_finish, now))


def _is_queued(state: FleetState, job: OpenTask) -> bool:
    """Whether one of its robots has an earlier task that has not ended."""
    for earlier in state.under_way.values():
        if earlier is job:
            return False
        if not set(job.team).isdisjoint(earlier.team):
            return True
    return False


def _is_from_a_recalled_team(job: OpenTask, now: float) -> bool:
    """Whether a message cannot be from the team that the task has now, and could be from the one that it had."""
    return job.last_attempt is not None and (not job.team or now < job.sent)


def _finish_after_a_recall(decider: DecisionMaker, job: OpenTask, now: float) -> None:
    """The task is done, so any new team is recalled. A load is on the robot that fetched it."""
    assert job.last_attempt is not None
    state, name, team = decider.state, job.task.name, job.last_attempt.team
    decider.surprise(now)
    decider.recall([name], f"robot {team[0]!r} has done it after all")
    has_moves = state.forecast(decider.course.now).first
    for robot in team:
        if robot in state.positions and robot not in has_moves:
            since = min(now, state.paused.get(robot, now))  # or a paused one would seem to have a leg to end
            state.place(state.positions[robot].after(job.spot, since))
    dropoff = None if job.is_dropoff else job.partner
    for each in [job.partner, name] if job.is_dropoff and job.partner is not None else [name]:
        decider.recall([each], f"robot {team[0]!r} has done it after all")
        decider.note_end(state.jobs[each], now, "done")
        state.finish(each, now)
    if dropoff is not None and team[0] in state.positions:
        state.jobs[dropoff].carrier = team[0]
    elif dropoff is not None:
        decider.drop(dropoff, f"its load is on robot {team[0]!r}, which is lost")


def finish_by_hand(decider: DecisionMaker, name: str, now: float) -> None:
    state, job = decider.state, attempt_named(decider, name, now, is_end=True)
    if job is None:
        return
    if job.charger is not None:
        raise InputError(f"{name!r} is a stop at a charger. Cancel it, and report the robot's charge.")
    if job.partner is not None and not job.is_dropoff:
        raise InputError(f"task {name!r} is a pickup. If its load was carried by hand, name {job.partner!r}.")
    names = [name] if job.partner is None else [job.partner, name]
    decider.surprise(now)
    decider.recall(names, f"task {name!r} was done by hand", ends=True)
    for each in names:
        decider.note_end(state.jobs[each], now, "done")
        state.finish(each, now)


def fail(decider: DecisionMaker, name: str, now: float) -> None:
    state, job = decider.state, attempt_named(decider, name, now)
    if job is None or _is_from_a_recalled_team(job, now):
        return
    if job.last_ended > -math.inf and (now <= job.last_ended or not job.team):
        return
    checks.require_sent(job, "failed")
    decider.surprise(now)
    decider.recall([name], f"task {name!r} failed")
    if name in state.pending:
        state.pending[name].last_ended, state.pending[name].last_attempt = now, None
