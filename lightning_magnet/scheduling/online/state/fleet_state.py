"""What a live fleet holds: its robots, and the tasks that have not ended."""

import math
import random
from collections.abc import Collection, Iterable

from lightning_magnet.scheduling.online.records import Move, Robot
from lightning_magnet.scheduling.online.site import Site, Spot
from lightning_magnet.scheduling.online.state.forecast import MovesUnderWay, forecast, worked
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts, is_later
from lightning_magnet.scheduling.online.state.nearness import Nearness
from lightning_magnet.scheduling.online.state.noise import SiteNoise, Timings

_MOST_DEVIATIONS = 2.0  # by which a leg is taken to have been slow, where a wait hid its end


class FleetState:
    """It checks nothing: the fleet does, before it changes anything here.

    Attributes:
        positions: The robots before their moves under way, or at the job that they have started.
        jobs: All that have not ended. Each is also `pending` or `under_way`, the latter in the order of sending.
        no_shows: The teams that did not arrive, less the robots that have started a task since.
        in_use: The robots that have been sent to any task.
        paused: Since when each robot that stands still has done so.
        is_paused: Whether the whole fleet was told to.
        paused_by_name: The robots that were told to by themselves.
        heard: By robot and by topic, the time of the latest news, which a late message must not undo.
        site_heard: Likewise for the lanes, the chargers and the pause of the whole fleet.
    """

    def __init__(self, site: Site) -> None:
        self.site = site
        self.positions: dict[str, Whereabouts] = {}
        self.jobs: dict[str, OpenTask] = {}
        self.pending: dict[str, OpenTask] = {}
        self.under_way: dict[str, OpenTask] = {}
        self.no_shows: list[frozenset[str]] = []
        self.in_use: set[str] = set()
        self.paused: dict[str, float] = {}
        self.is_paused = False
        self.paused_by_name: set[str] = set()
        self.heard: dict[str, dict[str, float]] = {}
        self.site_heard: dict[str, float] = {}
        self.leg_timings = Timings()
        self.work_timings = Timings()
        self._successors: dict[str, dict[str, None]] = {}
        self._all = Nearness(site.share_locations)
        self._sent = Nearness(site.share_locations)
        self._last_forecast: tuple[float, MovesUnderWay] | None = None

    @property
    def noise(self) -> SiteNoise:
        return SiteNoise(self.leg_timings.spread, self.work_timings.spread)

    def leg(self, robot: Robot, origin: Spot, target: Spot) -> float:
        """How long the robot is expected to take."""
        return self.site.leg(robot, origin, target) * self.leg_timings.spread.pace

    def way_home(self, robot: Robot, origin: Spot) -> float:
        return self.leg(robot, origin, Spot.of(robot)) if self.site.return_home else 0.0

    def near(self, job: OpenTask) -> list[str]:
        """The jobs that it may not overlap."""
        return self._all.near(job)

    def near_under_way(self, job: OpenTask) -> list[str]:
        return self._sent.near(job)

    def forecast(self, now: float) -> MovesUnderWay:
        """Not to be changed. One decision asks many times, so the last is kept until something changes."""
        if self._last_forecast is None or self._last_forecast[0] != now:
            ahead = forecast(self.site, self.noise, self.positions, self.under_way.values(), self._sent.near, now)
            self._last_forecast = now, ahead
        return self._last_forecast[1]

    def changed(self) -> None:
        """Call it after setting anything by hand that the forecast rests on."""
        self._last_forecast = None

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
        job = self.jobs[name]
        return job.task.value != 0 and not any(each in self.pending for each in job.predecessors)

    def busy(self) -> set[str]:
        """The robots that have a move, but for a stop that yields."""
        return {robot for job in self.under_way.values() if not job.yields for robot in job.team}

    def resting(self, now: float) -> dict[str, Whereabouts]:
        """The robots that are neither busy nor paused. One that is topping up is where a recall would leave it."""
        busy = self.busy()
        found = {name: at for name, at in self.positions.items() if name not in busy and name not in self.paused}
        for job in self.under_way.values():
            if job.yields and (name := job.team[0]) in found:
                position = self.after_leg(self.forecast(now).first[name], now)
                found[name] = position if job.started is None else position._replace(free=job.started)
        return found

    def idle(self, now: float) -> list[str]:
        """The robots that could set out at once."""
        return [name for name, at in self.resting(now).items() if not is_later(at.free, now)]

    def cargo(self) -> dict[str, list[OpenTask]]:
        """By robot, the drop-offs of the loads that it has, or has been sent for."""
        found: dict[str, list[OpenTask]] = {}
        for job in self.jobs.values():
            if job.carrier is not None:
                found.setdefault(job.carrier, []).append(job)
        return found

    def place(self, position: Whereabouts) -> None:
        self.positions[position.robot.name] = position
        self.changed()

    def remove_robot(self, name: str) -> None:
        self.positions.pop(name, None)
        self.paused.pop(name, None)
        self.paused_by_name.discard(name)
        self.heard.pop(name, None)
        self.in_use.discard(name)
        self.no_shows = [team for team in self.no_shows if name not in team]  # it may have been the cause
        for job in self.jobs.values():
            if job.missed_by:
                job.missed_by = [team for team in job.missed_by if name not in team]
        self.changed()

    def add(self, job: OpenTask) -> None:
        """Under way if it has a team. It takes the place of any job of its name, in that one's turn."""
        name = job.task.name
        if name in self.jobs:
            self._unlink(self.jobs[name])
        self.jobs[name] = job
        (self.under_way if job.team else self.pending)[name] = job
        self._all.add(job)
        if job.team:
            self._sent.add(job)
        for predecessor in job.predecessors:
            self._successors.setdefault(predecessor, {})[name] = None
        self.changed()

    def remove(self, name: str) -> OpenTask:
        job = self.jobs.pop(name)
        del (self.under_way if job.team else self.pending)[name]
        self._unlink(job)
        self.changed()
        return job

    def _unlink(self, job: OpenTask) -> None:
        self._all.remove(job)
        if job.team:
            self._sent.remove(job)
        self._stop_waiting(job)

    def _stop_waiting(self, job: OpenTask) -> None:
        for predecessor in job.predecessors:
            del self._successors[predecessor][job.task.name]
            if not self._successors[predecessor]:
                del self._successors[predecessor]

    def send(self, name: str, team: list[Whereabouts], now: float) -> None:
        """The team is as its moves so far will leave it."""
        job = self.under_way[name] = self.pending.pop(name)
        job.team = tuple(at.robot.name for at in team)
        job.sent = now
        job.left_out = None
        if self.site.lanes is not None:
            job.paths = {at.robot.name: self.site.path(at.spot, job.spot) for at in team}
        robot, spot, free, *_ = team[0]
        if len(team) == 1 and not is_later(free, now):
            job.way = now, self.site.leg(robot, spot, job.spot)
        if job.partner is not None and not job.is_dropoff:
            self.jobs[job.partner].carrier = robot.name
        if job.charger is None:
            self.in_use.update(job.team)
        self._sent.add(job)
        self.changed()

    def start(self, name: str, now: float, is_timed: bool = True) -> None:
        job = self.under_way[name]
        has_waited = len(job.team) > 1 or not is_later(now, job.earliest) or bool(job.predecessors)
        if job.way is not None and is_timed and not (has_waited or job.stuck):
            self.leg_timings.add(job.way[1], job.way[0], now)
        job.leaves = tuple(max(self.positions[robot].free, job.sent) for robot in job.team)
        for robot, leave in zip(job.team, job.leaves):
            at = self.positions[robot]
            slow_leg = self.leg(at.robot, at.spot, job.spot) * (1 + _MOST_DEVIATIONS * self.noise.legs.deviation)
            travel = max(0.0, min(now - leave, slow_leg if has_waited or not slow_leg else math.inf))
            self.place(at.after(job.spot, now, travel))
            self.heard[robot]["task"] = now
        job.started = now
        job.stuck = False
        self._stop_waiting(job)
        job.predecessors.clear()
        self._trust(job.team)

    def finish(self, name: str, now: float, is_timed: bool = True) -> None:
        """Of a job that has started, or of a pending one that was done by hand."""
        job = self.jobs[name]
        if job.started is not None and job.charger is None and is_timed and not job.paused_for:
            self.work_timings.add(max(map(job.task.duration_on, job.team)), job.started, now)
        for robot in job.team:
            self.place(self._at_work(job, robot, now))
            self.heard[robot]["task"] = now
        for other in self._sent.near(job) if job.team else ():
            self.jobs[other].earliest = max(self.jobs[other].earliest, now)
        for other in self._successors.pop(name, ()):
            successor = self.jobs[other]
            successor.earliest = max(successor.earliest, now + successor.predecessors.pop(name))
        if job.partner is not None:
            self.jobs[job.partner].partner = None
        self.remove(name)

    def _at_work(self, job: OpenTask, robot: str, now: float) -> Whereabouts:
        assert job.started is not None
        until = min(now, self.paused.get(robot, now))
        return worked(job, self.positions[robot], max(0.0, until - job.started - job.paused_for), now)

    def _trust(self, robots: Collection[str]) -> None:
        """They work, so the blame falls on their former teammates. A team with none left in doubt starts afresh."""
        if not self.no_shows:
            return
        self.no_shows = list(dict.fromkeys(rest for team in self.no_shows if (rest := team.difference(robots))))
        doubted = self.doubted
        for job in self.jobs.values():
            if job.missed_by:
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
        near = (other for name in names for other in self.near(self.under_way[name]))
        return set(self.with_dependents([*names, *near])).difference(names) if names else set()

    def with_dependents(self, names: Iterable[str]) -> list[str]:
        """These jobs, and all that wait for them."""
        found = list(dict.fromkeys(names))
        seen = set(found)
        for name in found:
            more = sorted(self._successors.get(name, {}).keys() - seen)
            found += more
            seen.update(more)
        return found

    def recall(self, names: Iterable[str], now: float) -> list[Move]:
        """Make these jobs pending again, if they are under way. A stop is removed."""
        recalled = [name for name in names if name in self.under_way]
        if not recalled:
            return []
        ahead = self.forecast(now)
        left_at = [self.after_leg(move, now) for move in ahead.first.values() if move.task in recalled]
        for position in left_at:
            self.place(position)
        for move in ahead.moves:
            if set(move.after).intersection(recalled):
                job = self.under_way[str(move.task)]
                job.earliest = max(job.earliest, now)
        for name in recalled:
            job = self.under_way[name]
            if job.stuck and job.started is None:
                self._doubt(job)
            if job.partner is not None and not job.is_dropoff:
                self.jobs[job.partner].carrier = None
            self.remove(name)
            if job.charger is None:
                self.add(job.unsent(now))
        return [move for move in ahead.moves if move.task in recalled]

    def after_leg(self, move: Move, now: float) -> Whereabouts:
        """Where a robot would be left, and when, if this first move of its own were taken back."""
        position = self.positions[move.robot]
        job = self.under_way[str(move.task)]
        if job.started is not None:
            return self._at_work(job, move.robot, now)
        if move.leave >= now:
            return position._replace(free=max(now, position.free), is_reported=False)
        return self.along(move, now if position.is_reported else math.inf, now)

    def along(self, move: Move, until: float, now: float) -> Whereabouts:
        """A robot that is on the leg of its first move, at the first spot where it can turn from that time on."""
        position = self.positions[move.robot]
        target = self.under_way[str(move.task)].spot
        if position.robot.speed is None:
            return position.after(target, now)
        pace = self.noise.legs.pace / position.robot.speed
        spot, distance = self.site.along(position.spot, target, (until - move.leave) / pace)
        travel = self.leg(position.robot, position.spot, target) if spot == target else distance * pace
        behind = self.site.behind(position.spot, target, (now - move.leave) / pace, spot)
        return position.after(spot, max(now, move.leave + travel), travel)._replace(behind=behind)

    def charge(self, name: str, now: float) -> float:
        """What the robot is taken to have at this time."""
        position, move = self.positions[name], self.forecast(now).first.get(name)
        if move is None:
            return position.charge
        job = self.under_way[str(move.task)]
        if job.started is not None:
            return self._at_work(job, name, now).charge
        travel = min(max(0.0, now - move.leave), self.leg(position.robot, position.spot, job.spot))
        return position.after(job.spot, now, travel).charge
