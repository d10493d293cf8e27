"""Moves that are overdue: how long a fleet waits for them, and what it plans without them.

A job is overdue once it should have started, or finished, and has not, by more than the site's noise explains. The
fleet waits until `Due.waited_out`, and for no more than half of the time that the tasks which other robots could do
can spare. The job is then stuck.
"""

import heapq
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.forecast import Due, MovesUnderWay
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts, is_later, just_after
from lightning_magnet.scheduling.online.state.part import Part
from lightning_magnet.scheduling.online.state.reach import Reach

_MOST_AT_STAKE = 100  # pending tasks that are looked at, the most urgent first


class Review(NamedTuple):
    stuck: list[str]  # the overdue jobs that are no longer counted on
    recalls: list[str]  # the jobs to take back
    next_time: float  # when that may change, if nothing happens


def review(state: FleetState, now: float) -> Review:
    ahead = state.forecast(now)
    jobs = state.under_way
    awaited = [name for name in ahead.due if not jobs[name].yields and state.paused.keys().isdisjoint(jobs[name].team)]
    overdue = [name for name in awaited if is_later(now, ahead.due[name].overdue)]
    times = []
    for name in _watched(state, awaited):
        due = ahead.due[name]
        times += [just_after(time) for time in (due.late, due.overdue) if not is_later(now, time)]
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
    if job.charger is not None:
        return due.waited_out
    if job.task.deadline is None or job.carrier is not None:
        return math.inf
    return min(max(due.waited_out, job.lapse), just_after(job.task.deadline))


def _watched(state: FleetState, names: list[str]) -> list[str]:
    """Those of these jobs under way about which something might have to be done, if they became overdue."""
    if all(job.started is not None for job in state.jobs.values()):
        return []
    with_others = [name for name in names if len(state.under_way[name].team) < len(state.positions)]
    if len(with_others) == len(names):
        return names
    has_deadlines = any(job.started is None and job.task.deadline is not None for job in state.jobs.values())
    return names if has_deadlines else with_others


def _spare_robots(state: FleetState, ahead: MovesUnderWay, held: list[str], now: float) -> dict[str, Whereabouts]:
    """Those with no move, and those that are only waiting for an overdue job, from where a recall would leave them."""
    resting = state.resting(now)
    spare = {}
    for name in state.positions:
        if name in resting:
            spare[name] = resting[name]
        elif name in ahead.first and ahead.first[name].task in held:
            spare[name] = state.after_leg(ahead.first[name], now)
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
        urgent = heapq.nsmallest(_MOST_AT_STAKE, state.pending, key=lambda name: jobs[name].lapse)
        names = [name for name in (*unstarted, *urgent) if name not in waiting]
        self._jobs = {name: jobs[name] for name in names if jobs[name].charger is None}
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
        self._reach = reach = Reach(Part(state, self._jobs, robots).problem(finish, now))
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
        for absent in filter(self._jobs.__contains__, self._absent):
            near = filter(self._state.is_next_in_line, self._jobs.keys() & self._state.near(self._jobs[absent]))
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


def counted_on(state: FleetState, now: float) -> Part:
    """What there is to plan: the robots as their moves will leave them, and the pending jobs.

    Robots that are stuck or paused are left out, with the jobs that must wait for them and the loads that they have.
    So is a load whose drop-off is cut off.
    """
    ahead = state.forecast(now)
    jobs = state.under_way
    stuck = [name for name, job in jobs.items() if job.stuck or not state.paused.keys().isdisjoint(job.team)]
    stalled = [*stuck, *ahead.held_by(stuck)]
    robots = {robot for name in stalled for robot in jobs[name].team}.union(state.paused)
    positions = ahead.positions | state.resting(now)
    if not (robots or state.site.closed):
        return Part(state, state.pending, positions)
    their_loads = [
        job.task.name
        for robot, loads in state.cargo().items()
        for job in loads
        if robot in robots or not state.site.joined([positions[robot].spot], [job.spot]).all()
    ]
    blocked = state.blocked_by(stalled).union(state.with_dependents(their_loads))
    while pickups := {state.jobs[name].partner for name in blocked} & (state.pending.keys() - blocked):
        blocked.update(state.with_dependents(map(str, pickups)))
    return Part(
        state,
        {name: job for name, job in state.pending.items() if name not in blocked},
        {name: position for name, position in positions.items() if name not in robots},
    )
