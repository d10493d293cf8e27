"""Moves that are overdue: how long a fleet waits for them, and what it plans without them.

A job is overdue once it should have started, or finished, and has not. The fleet waits until `Due.waited_out`, and
for no more than half of the time that the tasks which other robots could do can spare. The job is then stuck.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.scheduling.online.state.fleet_state import (
    Due,
    FleetState,
    MovesUnderWay,
    OpenTask,
    Whereabouts,
    is_later,
    just_after,
)
from lightning_magnet.scheduling.online.state.reach import Reach
from lightning_magnet.scheduling.problem import SchedulingProblem


class Review(NamedTuple):
    stuck: list[str]  # the overdue jobs that are no longer counted on
    recalls: list[str]  # the jobs to take back
    next_time: float  # when that may change, if nothing happens


def review(state: FleetState, now: float) -> Review:
    ahead = state.forecast(now)
    overdue = [name for name, due in ahead.due.items() if is_later(now, due.time)]
    times = [just_after(ahead.due[name].time) for name in _watched(state) if name in ahead.due and name not in overdue]
    if not overdue:
        return Review([], [], min(times, default=math.inf))
    stuck, recalls = [], []
    stakes = _Stakes(state, ahead, overdue, now)
    for name in overdue:
        job, due = state.under_way[name], ahead.due[name]
        held = ahead.held_by([name])
        unstarted = held if job.started is not None else [name, *held]
        recall_times = {each: _given_up(state.under_way[each], due) for each in unstarted}
        stuck_time = now if job.stuck else due.waited_out
        if stakes.at_stake:
            stuck_time = min(stuck_time, due.halfway_to(stakes.any_last_chance))
            times.append(stuck_time)
            recall_times |= dict.fromkeys(held, stuck_time)
        if job.started is None and (chance := stakes.last_chance_to_take_over(name)) > -math.inf:
            recall_times[name] = min(due.waited_out, due.halfway_to(chance))
        if min(stuck_time, recall_times.get(name, math.inf)) <= now:
            stuck.append(name)
        recalls += [each for each, time in recall_times.items() if time <= now]
        times += [*recall_times.values(), stakes.next_free]
    next_time = min((time for time in times if time > now), default=math.inf)
    return Review(stuck, recalls, just_after(now) if recalls else next_time)


def _given_up(job: OpenTask, due: Due) -> float:
    """When a job that has not started is taken back as hopeless. A team that is a little late may still begin it."""
    if job.task.deadline is None:
        return math.inf
    return min(max(due.waited_out, job.lapse), just_after(job.task.deadline))


def _watched(state: FleetState) -> list[str]:
    """The jobs under way about which something might have to be done, if they became overdue."""
    unstarted = [job for job in state.jobs.values() if job.started is None]
    if any(job.task.deadline is not None for job in unstarted):
        return list(state.under_way)
    return [name for name, job in state.under_way.items() if unstarted and len(job.team) < len(state.positions)]


def _spare_robots(state: FleetState, ahead: MovesUnderWay, held: list[str], now: float) -> dict[str, Whereabouts]:
    """Those with no move, and those that are only waiting for an overdue job, from where a recall would leave them."""
    first = {move.robot: move for move in reversed(ahead.moves)}
    spare = {}
    for name, position in state.positions.items():
        move = first.get(name)
        if move is None:
            spare[name] = position
        elif move.task in held:
            spare[name] = state.after_leg(move, now)
    return spare


class _Stakes:
    """The tasks that have not started and that spare robots could do in time.

    Attributes:
        at_stake: Whether there are any, besides the overdue ones and those that must follow them.
        any_last_chance: The first time at which a spare robot could no longer do them all.
        next_free: When the next spare robot can set out.
    """

    def __init__(self, state: FleetState, ahead: MovesUnderWay, overdue: list[str], now: float) -> None:
        held = ahead.held_by(overdue)
        spare = _spare_robots(state, ahead, held, now)
        unstarted = [name for name in (*overdue, *held) if state.under_way[name].started is None]
        waiting = set(state.with_dependents(overdue)).difference(overdue)
        jobs = state.jobs
        self._jobs = {name: jobs[name] for name in (*unstarted, *state.pending) if name not in waiting}
        self._number = {name: at for at, name in enumerate(self._jobs)}
        self._free = {name: at for at, name in enumerate(spare) if not is_later(spare[name].free, now)}
        self._reach: Reach | None = None
        self.next_free = min((at.free for at in spare.values() if is_later(at.free, now)), default=math.inf)
        self.at_stake = False
        self.any_last_chance = math.inf
        if not (spare and self._jobs):
            return
        finish = {name: time for name, time in ahead.finish.items() if name not in overdue and name not in held}
        self._reach = reach = Reach(state.part(self._jobs, spare).snapshot(finish, now).remaining_problem())
        blocked = state.blocked_by(overdue).union(overdue)
        others = [at for name, at in self._number.items() if name not in blocked]
        tasks = [task for task in others if reach.last_chance(task, np.arange(len(spare))) > -math.inf]
        self.at_stake = bool(tasks)
        if tasks:
            in_time = reach.last_departure[tasks] > -np.inf
            first_to_close = reach.last_departure[tasks].min(1, initial=np.inf, where=in_time)
            work = (reach.leg + reach.duration)[tasks].min(1, initial=np.inf, where=in_time)
            order = np.argsort(first_to_close, kind="stable")
            work_before = np.cumsum(work[order]) - work[order]
            self.any_last_chance = float((first_to_close[order] - work_before).min())

    def last_chance_to_take_over(self, name: str) -> float:
        """For free robots to do an unstarted job, or one that it keeps out of its place. Minus infinity if none can."""
        if self._reach is None or name not in self._jobs:
            return -math.inf
        chances = []
        for each in self._jobs.keys() & {name, *self._jobs[name].near}:
            untried = [at for robot, at in self._free.items() if robot not in self._jobs[each].missed_by]
            chances.append(self._reach.last_chance(self._number[each], np.array(untried, np.int64)))
        return min((chance for chance in chances if chance > -math.inf), default=-math.inf)


def counted_on(state: FleetState, ahead: MovesUnderWay) -> FleetState:
    """What there is to plan: the robots as their moves will leave them, and the pending jobs, less what is stuck."""
    stuck = [name for name, job in state.under_way.items() if job.stuck]
    stalled = [*stuck, *ahead.held_by(stuck)]
    robots = {robot for name in stalled for robot in state.under_way[name].team}
    blocked = state.blocked_by(stalled)
    return state.part(
        {name: job for name, job in state.pending.items() if name not in blocked},
        {name: position for name, position in ahead.positions.items() if name not in robots},
    )


def doubted_last(problem: SchedulingProblem, state: FleetState, now: float) -> SchedulingProblem:
    """The state's problem, in which a robot that did not arrive is kept from the tasks that others can see to.

    Those are the ones that can be done in time by robots which are less in doubt, and the ones near them. A task with
    no deadline is kept from it only by robots that are idle, so that it gets the chance to show that it works.
    """
    if not state.doubted:
        return problem
    reach = Reach(problem)
    doubt = np.array([state.doubted.index(name) + 1 if name in state.doubted else 0 for name in state.positions])
    ranked = np.argsort(doubt, kind="stable")
    idle = np.array([not is_later(free, now) for free in problem.available])
    needed = {}  # by task, the most doubt that its team must have
    for task, (name, job) in enumerate(state.pending.items()):
        able = (reach.last_departure[task] > -np.inf) & (idle | (job.task.deadline is not None))
        team = reach.team(task, ranked[able[ranked]])
        needed[name] = math.inf if team is None else doubt[team].max()
    allowed = [min(needed.get(each, math.inf) for each in (name, *job.near)) for name, job in state.pending.items()]
    return replace(problem, duration=np.where(doubt > np.array(allowed)[:, None], np.inf, problem.duration))
