"""Moves that are overdue: how long a fleet waits for them, and what it plans without them.

A job is overdue once it should have started, or finished, and has not. The fleet waits until `Due.waited_out`, and
for no more than half of the time that the tasks which other robots could do can spare. The job is then stuck.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import IntArray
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
    takeovers = stakes.takeover_times()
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
        if name in takeovers:
            recall_times[name] = takeovers[name]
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

    Some robots of a team that has not arrived may be sound, so other teams may borrow them, though never all at once.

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
        self._state, self._due = state, ahead.due
        self._absent = {name: jobs[name].team for name in overdue if jobs[name].started is None}
        lent = [move for move in ahead.moves if len(self._absent.get(str(move.task), ())) > 1]
        self._lender = {at: str(move.task) for at, move in enumerate(lent, len(spare))}
        stalled = state.blocked_by([*overdue, *held]).union(overdue)
        self._others = [name for name in self._jobs if name not in stalled]
        self.next_free = min((at.free for at in spare.values() if is_later(at.free, now)), default=math.inf)
        self.at_stake = False
        self.any_last_chance = math.inf
        robots = spare | {move.robot: state.after_leg(move, now) for move in lent}
        if not (robots and self._jobs):
            self._absent = {}
            return
        finish = {name: time for name, time in ahead.finish.items() if name not in overdue and name not in held}
        self._reach = reach = Reach(state.part(self._jobs, robots).snapshot(finish, now).remaining_problem())
        blocked = state.blocked_by(overdue).union(overdue)
        others = [at for name, at in self._number.items() if name not in blocked]
        tasks = [task for task in others if reach.last_chance(task, np.arange(len(spare))) > -math.inf]
        self.at_stake = bool(tasks)
        if tasks:
            in_time = (reach.last_departure[tasks] > -np.inf) & (np.arange(len(robots)) < len(spare))
            first_to_close = reach.last_departure[tasks].min(1, initial=np.inf, where=in_time)
            work = (reach.leg + reach.duration)[tasks].min(1, initial=np.inf, where=in_time)
            order = np.argsort(first_to_close, kind="stable")
            work_before = np.cumsum(work[order]) - work[order]
            self.any_last_chance = float((first_to_close[order] - work_before).min())

    def takeover_times(self) -> dict[str, float]:
        """When to take back each job whose team has not arrived, if that lets an untried team do it, or another job."""
        times: dict[str, float] = {}
        for name, team, in_the_way in self._takeovers():
            task = self._number[name]
            recalled = in_the_way.union(self._lender[robot] for robot in team.tolist() if robot in self._lender)
            dues = [self._due[each] for each in recalled]
            chance = float(self._reach.last_departure[task, team].min())
            time = max(min(due.waited_out, due.halfway_to(chance)) for due in dues)
            if not in_the_way:
                time = max(time, self._reach.first_departure(task))
            times |= {each: min(time, times.get(each, math.inf)) for each in recalled}
        return times

    def _takeovers(self) -> Iterator[tuple[str, IntArray, set[str]]]:
        """Each is a job, a team for it, and the overdue job, if any, that is the same or keeps it out of its place."""
        free = list(self._free.values())
        everyone = [*free, *self._lender]
        for absent in self._absent.keys() & self._jobs.keys():
            near = filter(self._state.is_next_in_line, self._jobs.keys() & self._jobs[absent].near)
            for name in (absent, *near):
                for robots in (free, everyone):
                    if (team := self._untried_team(name, robots)) is not None:
                        yield name, team, {absent}
                        break
        for name in filter(self._state.is_next_in_line, self._others if self._lender else ()):
            if self._untried_team(name, free) is None and (team := self._untried_team(name, everyone)) is not None:
                yield name, team, set()

    def _untried_team(self, name: str, robots: list[int]) -> IntArray | None:
        task = self._number[name]
        ranked = self._reach.by_last_departure(task, np.array(robots, np.int64))
        return self._reach.team_avoiding(task, ranked, [*self._jobs[name].missed_by, *self._absent.values()])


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
