"""What a live fleet holds: its robots, the tasks that have not ended, and when the moves under way will end."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from lightning_magnet.scheduling.live.records import Move, Robot, Task
from lightning_magnet.scheduling.live.site import Site, Spot
from lightning_magnet.scheduling.problem import TIME_ROUNDING

_STILL_TO_GO = 0.1  # the share of its duration that a task is taken to need, once it has overrun


def is_later(time: float, than: float) -> bool:
    """By more than rounding."""
    return time > than * (1 + TIME_ROUNDING)


class Position(NamedTuple):
    """Where a robot can next set out from, and when."""

    robot: Robot
    spot: Spot
    free: float


@dataclass(eq=False)
class Job:
    """A task that has not ended. It is pending until a team is sent."""

    task: Task
    earliest: float  # the start that its release and the finished tasks allow
    awaited: dict[str, float]  # the delay after each unfinished task that it waits for
    near: set[str] = field(default_factory=set)  # the jobs that it may not overlap
    team: tuple[str, ...] = ()
    sent: float = math.nan
    started: float | None = None

    @property
    def shortest(self) -> float:
        duration = self.task.duration
        return duration if isinstance(duration, float | int) else min(duration.values(), default=0.0)

    @property
    def last_start(self) -> float:
        return math.inf if self.task.deadline is None else self.task.deadline - self.shortest

    def is_hopeless(self, now: float) -> bool:
        """Whether it would miss its deadline even if its quickest robot were there, or no team could ever do it."""
        team_size = self.task.team_size
        if self.task.duration == {} or (team_size and team_size < max(self.task.needs.values(), default=0)):
            return True
        deadline = self.task.deadline
        return deadline is not None and is_later(max(now, self.earliest) + self.shortest, deadline)


class Forecast(NamedTuple):
    moves: list[Move]  # each after those that it must follow
    finish: dict[str, float]  # of the jobs under way
    positions: dict[str, Position]  # once those are done


class Board:
    """It checks nothing: the fleet does, before it changes anything here."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.positions: dict[str, Position] = {}  # before the moves under way
        self.pending: dict[str, Job] = {}
        self.under_way: dict[str, Job] = {}  # in the order in which they were sent

    @property
    def jobs(self) -> dict[str, Job]:
        return self.under_way | self.pending

    def add(self, job: Job) -> None:
        for name, other in self.jobs.items():
            if job.task.is_near(other.task):
                job.near.add(name)
                other.near.add(job.task.name)
        self.pending[job.task.name] = job

    def send(self, name: str, team: Iterable[str], now: float) -> None:
        job = self.under_way[name] = self.pending.pop(name)
        job.team = tuple(team)
        job.sent = now

    def finish(self, name: str, now: float) -> None:
        job = self.under_way.pop(name)
        self._put(job.team, Spot.of(job.task), now)
        for other in self.jobs.values():
            other.near.discard(name)
            if name in other.awaited:
                other.earliest = max(other.earliest, now + other.awaited.pop(name))

    def _put(self, robots: Iterable[str], spot: Spot, free: float) -> None:
        for name in robots:
            self.positions[name] = Position(self.positions[name].robot, spot, free)

    def with_dependents(self, names: Iterable[str]) -> list[str]:
        """These jobs, and all that wait for them."""
        found = dict.fromkeys(names)
        jobs = self.jobs
        while found and (more := [n for n, job in jobs.items() if n not in found and found.keys() & job.awaited]):
            found |= dict.fromkeys(more)
        return list(found)

    def recall(self, names: Iterable[str], now: float) -> list[Move]:
        """Make these jobs pending again, if they are under way. A robot that has set out ends its leg."""
        recalled = [name for name in names if name in self.under_way]
        moves = self.forecast(now).moves if recalled else []
        first = {move.robot: move for move in reversed(moves)}
        for move in first.values():
            if move.task in recalled and (move.leave < now or self.under_way[move.task].started is not None):
                robot, spot, _ = self.positions[move.robot]
                job = self.under_way[move.task]
                arrival = now if job.started is not None else move.leave + self.site.leg(robot, spot, Spot.of(job.task))
                self._put([move.robot], Spot.of(job.task), max(now, arrival))
        for name in recalled:
            job = self.pending[name] = self.under_way.pop(name)
            job.team = ()
            job.started = None
        for robot_name, move in first.items():
            if move.task in recalled:  # it cannot have left for its next task before now
                position = self.positions[robot_name]
                self.positions[robot_name] = position._replace(free=max(position.free, now))
        return [move for move in moves if move.task in recalled]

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

    def earliest(self, job: Job, finish: dict[str, float]) -> float:
        """When the job could start if its team were there, after the jobs that have these finishes."""
        waits = [finish[name] + delay for name, delay in job.awaited.items() if name in finish]
        return max([job.earliest, *waits, *(finish[name] for name in job.near if name in finish)])

    def forecast(self, now: float) -> Forecast:
        ahead = Forecast([], {}, dict(self.positions))
        last_task: dict[str, str] = {}
        for job in sorted(self.under_way.values(), key=lambda job: job.started is None):
            name, target = job.task.name, Spot.of(job.task)
            team = [ahead.positions[robot] for robot in job.team]
            leaves = [max(position.free, job.sent) for position in team]
            length = max(map(job.task.duration_on, job.team))
            if job.started is None:
                arrivals = [leave + self.site.leg(at.robot, at.spot, target) for at, leave in zip(team, leaves)]
                start = max(now, self.earliest(job, ahead.finish), *arrivals)
                earlier = {last_task[robot] for robot in job.team if robot in last_task}
                after = tuple(sorted(earlier | (ahead.finish.keys() & {*job.awaited, *job.near})))
            else:
                start, after = job.started, ()
            finish = now + _STILL_TO_GO * length if is_later(now, start + length) else start + length
            ahead.finish[name] = finish
            for (robot, _, _), leave in zip(team, leaves):
                ahead.moves.append(Move(robot.name, name, leave, start, finish, after))
                ahead.positions[robot.name] = Position(robot, target, finish)
                last_task[robot.name] = name
        return ahead
