"""What a live fleet holds: its robots, the tasks that have not ended, and when the moves under way will end."""

import math
import random
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.scheduling import fields
from lightning_magnet.scheduling.arguments import Wait
from lightning_magnet.scheduling.online.records import Move, Robot, Task
from lightning_magnet.scheduling.online.remaining import Snapshot
from lightning_magnet.scheduling.online.site import Site, Spot
from lightning_magnet.scheduling.problem import TIME_ROUNDING

_STILL_TO_GO = 0.1  # the least share of its duration that a task is taken to need, once it has overrun
_PATIENCE = 2.0  # times its own length, for which an overdue move is waited for at most


def is_later(time: float, than: float) -> bool:
    """By more than rounding."""
    return time > than * (1 + TIME_ROUNDING)


def just_after(time: float) -> float:
    return time * (1 + 10 * TIME_ROUNDING) + 1e-9


class Whereabouts(NamedTuple):
    """Where a robot can next set out from, and when."""

    robot: Robot
    spot: Spot
    free: float


@dataclass(eq=False)
class OpenTask:
    """A task that has not ended. It is pending until a team is sent."""

    task: Task
    earliest: float  # the start that its release and the finished tasks allow
    predecessors: dict[str, float]  # the delay after each unfinished task that it waits for
    near: set[str] = field(default_factory=set)  # the jobs that it may not overlap
    team: tuple[str, ...] = ()
    sent: float = math.nan
    started: float | None = None
    stuck: bool = False  # whether it is so overdue that plans no longer count on its end
    missed_by: list[frozenset[str]] = field(default_factory=list)  # the teams that were sent to it and did not arrive

    @property
    def shortest(self) -> float:
        duration = self.task.duration
        return duration if isinstance(duration, float | int) else min(duration.values(), default=0.0)

    @property
    def lapse(self) -> float:
        """When it is hopeless, unless it has started."""
        return math.inf if self.task.deadline is None else just_after(self.task.deadline) - self.shortest

    def is_hopeless(self, now: float) -> bool:
        """Whether it would miss its deadline even if its quickest robot were there, or no team could ever do it."""
        team_size = self.task.team_size
        if self.task.duration == {} or (team_size and team_size < max(self.task.needs.values(), default=0)):
            return True
        deadline = self.task.deadline
        return deadline is not None and is_later(max(now, self.earliest) + self.shortest, deadline)


class Due(NamedTuple):
    """When a job under way should start or, if it has started, finish."""

    time: float
    length: float  # of its work, and until it has started also of the way there

    @property
    def waited_out(self) -> float:
        return self.time + _PATIENCE * self.length

    def halfway_to(self, time: float) -> float:
        return (self.time + time) / 2


class MovesUnderWay(NamedTuple):
    moves: list[Move]  # each after those that it must follow
    finish: dict[str, float]  # of the jobs under way
    positions: dict[str, Whereabouts]  # once those are done
    due: dict[str, Due]  # of the jobs under way that wait for no other

    def held_by(self, names: Collection[str]) -> list[str]:
        """The jobs under way that cannot start until one of these has ended."""
        held: dict[str, None] = {}
        for move in self.moves if names else ():
            if any(name in names or name in held for name in move.after):
                held[str(move.task)] = None
        return list(held)


@dataclass(eq=False)
class FleetState:
    """It checks nothing: the fleet does, before it changes anything here."""

    site: Site
    positions: dict[str, Whereabouts] = field(default_factory=dict)  # before the moves under way
    pending: dict[str, OpenTask] = field(default_factory=dict)
    under_way: dict[str, OpenTask] = field(default_factory=dict)  # in the order in which they were sent
    no_shows: list[frozenset[str]] = field(default_factory=list)  # teams that did not arrive, less who started since
    in_use: set[str] = field(default_factory=set)  # robots that have been sent to any task
    _last_forecast: tuple[object, MovesUnderWay] | None = field(default=None, init=False, repr=False)

    @property
    def jobs(self) -> dict[str, OpenTask]:
        return self.under_way | self.pending

    @property
    def doubted(self) -> list[str]:
        """The robots of the no-shows, least doubted first. A team shares its blame.

        Ties are shuffled anew after each no-show, or two halves of a fleet would take turns and hardly mix. Of robots
        that bear a blame alone, the latest is last.
        """
        if not self.no_shows:
            return []
        names = sorted(set().union(*self.no_shows))
        random.Random(len(self.no_shows)).shuffle(names)
        blame = dict.fromkeys(names, 0.0)
        for team in self.no_shows:
            for name in team:
                blame[name] = (blame.pop(name) if len(team) == 1 else blame[name]) + 1 / len(team)
        return sorted(blame, key=blame.__getitem__)

    def is_next_in_line(self, name: str) -> bool:
        """Whether a job is worth doing, and waits for none that is pending."""
        job = self.pending.get(name) or self.under_way[name]
        return job.task.value != 0 and not self.pending.keys() & job.predecessors

    def part(self, pending: dict[str, OpenTask], positions: dict[str, Whereabouts]) -> "FleetState":
        """A state to look at, with just these jobs and robots, and nothing under way."""
        return replace(self, pending=pending, positions=positions, under_way={})

    @property
    def spots(self) -> list[Spot]:
        """Where the pending tasks are, and then the robots."""
        return [Spot.of(job.task) for job in self.pending.values()] + [at.spot for at in self.positions.values()]

    def snapshot(self, finish: Mapping[str, float], now: float) -> Snapshot:
        """Of a `part`, in its order, after the jobs that have these finishes."""
        site, jobs, positions = self.site, self.pending.values(), self.positions.values()
        tasks, robots = [job.task for job in jobs], [at.robot for at in positions]
        number = {name: at for at, name in enumerate(self.pending)}
        given = fields.columns_of("task", tasks) | fields.columns_of("robot", robots) | site.settings_for(tasks)
        given["tasks"], given["robots"] = list(self.pending), list(self.positions)
        given["duration"] = np.array([[task.duration_on(robot.name) for robot in robots] for task in tasks])
        given["waits"] = [
            Wait(at, number[name], delay)
            for at, job in enumerate(jobs)
            for name, delay in job.predecessors.items()
            if name in number
        ]
        return Snapshot(
            now,
            given,
            earliest=[self.earliest(job, finish) for job in jobs],
            free=[at.free for at in positions],
            points=[at.spot.point for at in positions],
            in_use=[name in self.in_use for name in self.positions],
            straight=site.distance is None,
            distances=lambda: site.distances(self.spots, [*map(Spot.of, tasks), *map(Spot.of, robots)]),
        )

    def add(self, job: OpenTask) -> None:
        for name, other in self.jobs.items():
            if job.task.is_near(other.task):
                job.near.add(name)
                other.near.add(job.task.name)
        self.pending[job.task.name] = job

    def send(self, name: str, team: Iterable[str], now: float) -> None:
        job = self.under_way[name] = self.pending.pop(name)
        job.team = tuple(team)
        job.sent = now
        self.in_use.update(job.team)

    def start(self, name: str, now: float) -> None:
        job = self.under_way[name]
        job.started = now
        job.stuck = False
        job.predecessors.clear()
        self._trust(job.team)

    def finish(self, name: str, now: float) -> None:
        job = self.under_way.pop(name)
        for robot in job.team:
            self.positions[robot] = Whereabouts(self.positions[robot].robot, Spot.of(job.task), now)
        for other in self.jobs.values():
            if other.team and name in other.near:
                other.earliest = max(other.earliest, now)
            other.near.discard(name)
            if name in other.predecessors:
                other.earliest = max(other.earliest, now + other.predecessors.pop(name))

    def remove_robot(self, name: str) -> None:
        self.positions.pop(name, None)
        self.in_use.discard(name)
        self.no_shows = [team for team in self.no_shows if name not in team]  # it may have been the cause
        for job in self.jobs.values():
            job.missed_by = [team for team in job.missed_by if name not in team]

    def _trust(self, robots: Collection[str]) -> None:
        """They work, so the blame falls on their former teammates. A team with none left in doubt starts afresh."""
        if not self.no_shows:
            return
        self.no_shows = list(dict.fromkeys(rest for team in self.no_shows if (rest := team.difference(robots))))
        doubted = self.doubted
        for job in self.jobs.values():
            job.missed_by = [team for team in job.missed_by if not team.isdisjoint(doubted)]

    def _doubt(self, job: OpenTask) -> None:
        """Its team did not arrive. They go last, so that a policy which takes the first idle robot takes another."""
        team = frozenset(job.team)
        for teams in (job.missed_by, self.no_shows):
            teams[:] = [*(other for other in teams if other != team), team]
        for name in job.team:
            self.positions[name] = self.positions.pop(name)

    def blocked_by(self, names: Collection[str]) -> set[str]:
        """The jobs that wait for one of these under way, or may not overlap it, and all that wait for those."""
        near = (other for name in names for other in self.under_way[name].near)
        return set(self.with_dependents([*names, *near])).difference(names) if names else set()

    def with_dependents(self, names: Iterable[str]) -> list[str]:
        """These jobs, and all that wait for them."""
        found = dict.fromkeys(names)
        jobs = self.jobs
        while found and (more := [n for n, job in jobs.items() if n not in found and found.keys() & job.predecessors]):
            found |= dict.fromkeys(more)
        return list(found)

    def recall(self, names: Iterable[str], now: float) -> list[Move]:
        """Make these jobs pending again, if they are under way. A robot that has set out ends its leg."""
        recalled = [name for name in names if name in self.under_way]
        moves = self.forecast(now).moves if recalled else []
        first = {move.robot: move for move in reversed(moves)}
        for move in first.values():
            if move.task in recalled:
                self.positions[move.robot] = self.after_leg(move, now)
        for move in moves:
            if set(move.after).intersection(recalled):
                job = self.under_way[str(move.task)]
                job.earliest = max(job.earliest, now)
        for name in recalled:
            job = self.pending[name] = self.under_way.pop(name)
            if job.stuck and job.started is None:
                self._doubt(job)
            job.team = ()
            job.started = None
            job.stuck = False
        return [move for move in moves if move.task in recalled]

    def after_leg(self, move: Move, now: float) -> Whereabouts:
        """Where a robot would be left, and when, if this first move of its own were taken back."""
        robot, spot, free = self.positions[move.robot]
        job = self.under_way[str(move.task)]
        target = Spot.of(job.task)
        if job.started is not None:
            return Whereabouts(robot, target, now)
        if move.leave < now:
            return Whereabouts(robot, target, max(now, move.leave + self.site.leg(robot, spot, target)))
        return Whereabouts(robot, spot, max(now, free))

    def remove(self, name: str) -> None:
        """Of a pending job."""
        near = self.pending.pop(name).near
        jobs = self.jobs
        for other in near:
            jobs[other].near.discard(name)

    def idle(self, now: float) -> list[str]:
        """The robots that could set out at once."""
        busy = {robot for job in self.under_way.values() for robot in job.team}
        return [name for name, at in self.positions.items() if name not in busy and not is_later(at.free, now)]

    def earliest(self, job: OpenTask, finish: Mapping[str, float]) -> float:
        """When the job could start if its team were there, after the jobs that have these finishes."""
        waits = [finish[name] + delay for name, delay in job.predecessors.items() if name in finish]
        return max([job.earliest, *waits, *(finish[name] for name in job.near if name in finish)])

    def forecast(self, now: float) -> MovesUnderWay:
        """Not to be changed. One decision asks many times, so the last is kept for as long as what it rests on."""
        jobs = [
            (job, job.team, job.sent, job.started, job.earliest, len(job.predecessors))
            for job in self.under_way.values()
        ]
        basis = now, jobs, list(self.positions.values())
        if self._last_forecast is None or self._last_forecast[0] != basis:
            self._last_forecast = basis, self._forecast(now)
        return self._last_forecast[1]

    def _forecast(self, now: float) -> MovesUnderWay:
        ahead = MovesUnderWay([], {}, dict(self.positions), {})
        last_task: dict[str, str] = {}
        for job in sorted(self.under_way.values(), key=lambda job: job.started is None):
            name, target = job.task.name, Spot.of(job.task)
            team = [ahead.positions[robot] for robot in job.team]
            leaves = [max(position.free, job.sent) for position in team]
            length = max(map(job.task.duration_on, job.team))
            if job.started is None:
                legs = [self.site.leg(at.robot, at.spot, target) for at in team]
                arrivals = [leave + leg for leave, leg in zip(leaves, legs)]
                due = Due(max(self.earliest(job, ahead.finish), *arrivals), max(legs) + length)
                earlier = {last_task[robot] for robot in job.team if robot in last_task}
                after = tuple(sorted(earlier | (ahead.finish.keys() & {*job.predecessors, *job.near})))
                start = max(now, due.time)
                finish = start + length
            else:
                due = Due(job.started + length, length)
                start, finish, after = job.started, due.time, ()
                if is_later(now, due.time):  # the longer it has overrun, the longer it is taken to go on
                    finish = now + max(_STILL_TO_GO * length, now - due.time)
            if not after:
                ahead.due[name] = due
            ahead.finish[name] = finish
            for (robot, _, _), leave in zip(team, leaves):
                ahead.moves.append(Move(robot.name, name, leave, start, finish, after))
                ahead.positions[robot.name] = Whereabouts(robot, target, finish)
                last_task[robot.name] = name
        return ahead
