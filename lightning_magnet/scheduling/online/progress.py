"""A task's start, finish and failure, whose messages may overtake each other or cross a recall."""

import math

from lightning_magnet.core.errors import InputError
from lightning_magnet.scheduling.online.deciding import LOG, DecisionMaker
from lightning_magnet.scheduling.online.ledger import EarlyMessage
from lightning_magnet.scheduling.online.repeats import attempt_named, has_robot, slight_delay
from lightning_magnet.scheduling.online.state import checks
from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.jobs import OpenTask, RecalledAttempt

_QUICKEST = 0.5  # of their expected times, in less of which robots are not believed to have come and worked


def start(decider: DecisionMaker, name: str, now: float, robot: str | None) -> None:
    state, job = decider.state, attempt_named(decider, name, now)
    if job is None or _recalled_sender(decider, job, now, robot, is_finish=False) or job.started is not None:
        return
    checks.require_sent(job, "started")
    decider.pass_time(now)
    if _is_queued(state, job):
        _keep_for_later(decider, EarlyMessage(name, now, job.team[0], is_finish=False))
        return
    if job.stuck or job.yields or (state.no_shows and set(state.doubted).intersection(job.team)):
        decider.surprise(now)
    LOG.debug("%.12g: task %r has started", now, name)
    state.start(name, _not_before_it_was_free(state, job, now))


def finish(decider: DecisionMaker, name: str, now: float, robot: str | None) -> None:
    state, job = decider.state, attempt_named(decider, name, now, is_end=True)
    if job is None:
        _finish_after_the_end(decider, name, now)
        return
    if attempt := _recalled_sender(decider, job, now, robot, is_finish=True):
        _finish_after_a_recall(decider, job, attempt.team, now)
        return
    checks.require_sent(job, "finished")
    if _is_queued(state, job):
        decider.pass_time(now)
        _keep_for_later(decider, EarlyMessage(name, now, job.team[0], is_finish=True))
        return
    is_timed = job.started is not None
    if not is_timed:  # the message of its start is late, or lost
        forecast = next(move.start for move in state.forecast(job.sent).moves if move.task == name)
        state.start(name, _not_before_it_was_free(state, job, min(forecast, now)), is_timed=False)
    now = max(now, job.started or 0.0)
    (decider.pass_time if decider.is_as_planned(name, now) else decider.surprise)(now)
    LOG.debug("%.12g: task %r has finished", now, name)
    state.finish(name, now, is_timed)
    decider.note_end(job, now, "done")
    take_early_messages(decider)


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


def fail(decider: DecisionMaker, name: str, now: float, robot: str | None) -> None:
    state, job = decider.state, attempt_named(decider, name, now)
    if job is None or (job.last_ended > -math.inf and (now <= job.last_ended or not job.team)):
        return
    if _recalled_sender(decider, job, now, robot, is_finish=False):
        return
    checks.require_sent(job, "failed")
    decider.surprise(now)
    decider.recall([name], f"task {name!r} failed")
    if name in state.pending:
        state.pending[name].last_ended, state.pending[name].recalls = now, []


def _keep_for_later(decider: DecisionMaker, message: EarlyMessage) -> None:
    if message not in decider.course.early:
        decider.course.early.append(message)


def take_early_messages(decider: DecisionMaker) -> None:
    """Those that came before the end of their robot's earlier task. They are kept again if that is still open."""
    course = decider.course
    waiting, course.early = course.early, []
    for name, time, robot, is_finish in waiting:
        job = decider.state.jobs.get(name)
        if job is not None and any(robot in team for team in (job.team, *(each.team for each in job.recalls))):
            (finish if is_finish else start)(decider, name, time, robot)


def _is_queued(state: FleetState, job: OpenTask) -> bool:
    """Whether one of its robots has an earlier task that has not ended."""
    for earlier in state.under_way.values():
        if earlier is job:
            return False
        if not set(job.team).isdisjoint(earlier.team):
            return True
    return False


def _not_before_it_was_free(state: FleetState, job: OpenTask, time: float) -> float:
    return max(time, job.sent, *(state.heard[robot].get("task", 0.0) for robot in job.team))


def _recalled_sender(
    decider: DecisionMaker, job: OpenTask, now: float, robot: str | None, is_finish: bool
) -> RecalledAttempt | None:
    """The recalled team that a message is from, or None if it is from the team that the task has now."""
    attempts = [each for each in job.recalls if robot is None or robot in each.team]
    sent_by_then = [each for each in attempts if each.sent <= now] or attempts[:1]
    if robot is not None and robot not in job.team and not attempts:
        has_robot(decider, robot)
        raise InputError(f"robot {robot!r} was not sent to task {job.task.name!r}. If it did it anyway, say by_hand.")
    if not attempts:
        return None
    if not job.team or now < job.sent or (robot is not None and robot not in job.team):
        return sent_by_then[-1]
    if robot is not None or job.started is not None:
        return None
    move = next(move for move in decider.state.forecast(job.sent).moves if move.task == job.task.name)
    is_too_soon = now - job.sent < _QUICKEST * ((move.finish if is_finish else move.start) - job.sent)
    others = [each for each in attempts if set(each.team) != set(job.team)]
    is_recent = bool(others) and now <= others[-1].recalled + job.shortest + slight_delay(decider)
    return others[-1] if is_too_soon and is_recent else None


def _finish_after_a_recall(decider: DecisionMaker, job: OpenTask, team: tuple[str, ...], now: float) -> None:
    """The task is done, so any new team is recalled. A load is on the robot that fetched it."""
    state, name = decider.state, job.task.name
    dropoff = None if job.is_dropoff else job.partner
    names = [job.partner, name] if job.is_dropoff and job.partner is not None else [name]
    decider.surprise(now)
    decider.recall(names, f"robot {team[0]!r} has done it after all", ends=True)
    has_moves = state.forecast(decider.course.now).first
    for robot in team:
        if robot in state.positions and robot not in has_moves:
            since = min(now, state.paused.get(robot, now))  # or a paused one would seem to have a leg to end
            state.place(state.positions[robot].after(job.spot, since))
    for each in names:
        decider.note_end(state.jobs[each], now, "done")
        state.finish(each, now)
    if dropoff is not None and team[0] not in state.positions:
        decider.drop(dropoff, f"its load is on robot {team[0]!r}, which is lost")
    elif dropoff is not None:
        state.jobs[dropoff].carrier = team[0]
        loads, payload = state.cargo()[team[0]], state.positions[team[0]].robot.payload
        if payload is not None and sum(each.load for each in loads) > payload:
            pickups = [each.partner for each in loads if each.partner and state.jobs[each.partner].started is None]
            decider.recall(pickups, f"it has the load of task {name!r}, and no room for more")


def _finish_after_the_end(decider: DecisionMaker, name: str, now: float) -> None:
    """A drop that has been reported is not undone."""
    ended = decider.course.ended.get(name)
    if ended is None or ended.how != "dropped" or now < ended.arrived:
        return
    if ended.dropoff is not None:
        raise InputError(
            f"task {name!r} was dropped before its finish was told, and so was {ended.dropoff!r}. "
            "If the load is on board, add the drop-off as a task and pin it to that robot."
        )
    decider.course.ended[name] = ended._replace(how="done", time=now)
