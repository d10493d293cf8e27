"""When the moves under way will start and end, and where they will leave the robots."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from lightning_magnet.scheduling.online.records import Move
from lightning_magnet.scheduling.online.site import Site
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts, is_later
from lightning_magnet.scheduling.online.state.noise import SiteNoise

_STILL_TO_GO = 0.1  # the least share of its duration that a task is taken to need, once it has overrun
_DEVIATIONS_TO_GO = 0.6  # that a noisy task is taken to need at least, as one that is due now is not yet over
_PATIENCE = 2.0  # times its own length, for which an overdue move is waited for at most
_DEVIATIONS_LATE = 1.5  # after which a plan that counts on a move is looked at again
_DEVIATIONS_OVERDUE = 4.0  # after which it is more than noise


class Due(NamedTuple):
    """When a job under way should start or, if it has started, finish."""

    time: float
    length: float  # of its work, and until it has started also of the way there
    deviation: float  # of that time

    @property
    def late(self) -> float:
        return self.time + _DEVIATIONS_LATE * self.deviation

    @property
    def overdue(self) -> float:
        return self.time + _DEVIATIONS_OVERDUE * self.deviation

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
    first: dict[str, Move]  # by robot

    def held_by(self, names: Collection[str]) -> list[str]:
        """The jobs under way that cannot start until one of these has ended."""
        held: dict[str, None] = {}
        for move in self.moves if names else ():
            if any(name in names or name in held for name in move.after):
                held[str(move.task)] = None
        return list(held)


def earliest_start(job: OpenTask, near: Iterable[str], finish: Mapping[str, float]) -> float:
    """When the job could start if its team were there, after the jobs that have these finishes."""
    waits = [finish[name] + delay for name, delay in job.predecessors.items() if name in finish]
    return max([job.earliest, *waits, *(finish[name] for name in near if name in finish)])


def worked(job: OpenTask, position: Whereabouts, time: float, until: float) -> Whereabouts:
    """A robot that is at the job, once it has worked or charged there for so long."""
    if job.charger is None:
        return position.after(job.spot, until, work=time)
    pack = position.robot.pack
    return Whereabouts(position.robot, job.spot, until, min(pack.capacity, position.charge + pack.charge_rate * time))


def forecast(
    site: Site,
    noise: SiteNoise,
    positions: Mapping[str, Whereabouts],
    jobs: Iterable[OpenTask],
    near: Callable[[OpenTask], list[str]],
    now: float,
) -> MovesUnderWay:
    """A robot whose job has started is at that job, with the charge that it had then."""
    ahead = MovesUnderWay([], {}, dict(positions), {}, {})
    last_task: dict[str, str] = {}
    for job in sorted(jobs, key=lambda job: job.started is None):
        name = job.task.name
        team = [ahead.positions[robot] for robot in job.team]
        length = max(map(job.task.duration_on, job.team)) * (noise.work.pace if job.charger is None else 1.0)
        if job.started is None:
            leaves = tuple(max(position.free, job.sent) for position in team)
            legs = [site.leg(at.robot, at.spot, job.spot) * noise.legs.pace for at in team]
            team = [at.after(job.spot, leave + leg, travel=leg) for at, leave, leg in zip(team, leaves, legs)]
            others = near(job)
            ready = earliest_start(job, others, ahead.finish)
            start = max(now, ready, *(at.free for at in team))
            time = max(ready, *(job.excused.get(at.robot.name, at.free) for at in team))
            if job.expected is not None:
                start = max(now, ready, job.expected - length)
                if job.task.deadline is None or job.expected <= job.task.deadline:  # or it is no excuse
                    time = min(max(ready, job.expected - length), time + _PATIENCE * (max(legs) + length))
            whole_leg = max(legs) if job.way is None else job.way[1]
            due = Due(time, max(legs) + length, noise.deviation(whole_leg, 0.0))
            earlier = {last_task[robot] for robot in job.team if robot in last_task}
            after = tuple(sorted(earlier.union(each for each in (*job.predecessors, *others) if each in ahead.finish)))
            finish = start + length
        else:
            time = job.started + job.paused_for + length if job.expected is None else job.expected
            due = Due(time, length, noise.deviation(0.0, length if job.charger is None else 0.0))
            leaves, start, after = job.leaves, job.started, ()
            finish = max(time, now + _DEVIATIONS_TO_GO * due.deviation) if due.deviation else time
            if is_later(now, time):  # the longer it has overrun, the longer it is taken to go on
                beyond_noise = 1 + min((now - time) / due.deviation, _DEVIATIONS_OVERDUE) if due.deviation else 1.0
                long_overrun = min((now - time) * beyond_noise, _PATIENCE * length)
                finish = max(finish, now + max(_STILL_TO_GO * length, now - time, long_overrun))
        if not after:
            ahead.due[name] = due
        ahead.finish[name] = finish
        for robot, position, leave in zip(job.team, team, leaves):
            move = Move(robot, name, leave, start, finish, after, job.paths.get(robot, ()), job.charger)
            ahead.moves.append(move)
            ahead.first.setdefault(robot, move)
            ahead.positions[robot] = worked(job, position, finish - start - job.paused_for, finish)
            last_task[robot] = name
    return ahead
