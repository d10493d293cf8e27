"""Where the robots have gone since their last tasks, and what of that the new plan must record for the next re-plan."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray, Names
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import Detour, Name, Replanned
from lightning_magnet.scheduling.past import Past
from lightning_magnet.scheduling.plan import Schedule, legs
from lightning_magnet.scheduling.problem import TIME_ROUNDING, SchedulingProblem
from lightning_magnet.scheduling.turn import Doing, RobotLegs, Stretch, positions

_TO_A_CHARGER = "charger"  # the kind under which a plan records such a trip


def require_no_earlier(problem: SchedulingProblem, now: float, earlier: Replanned | None) -> None:
    if earlier is not None and now < earlier.now - TIME_ROUNDING * abs(earlier.now):
        raise InputError(
            f"now is {problem.describe_time(now)}, but this plan was re-planned at {problem.describe_time(earlier.now)}"
            ". Give that time or a later one, or re-plan from an older plan."
        )


def is_deleted(names: Names, reference: object) -> bool:
    """As `Names.has_left`, and also where a problem has none of them any more."""
    return names.has_left(reference) or (not names.count and reference is not None)


class Courses:
    """Each robot sets out for its next task or stop as soon as it is free, and for home after its last.

    A robot is `parked` if it has been lost since an earlier re-plan, and `unknown` if its next task has been deleted.
    """

    def __init__(
        self,
        problem: SchedulingProblem,
        plan: Schedule,
        past: Past,
        now: float,
        earlier: Replanned | None,
        *,
        lost: BoolArray,
        parked: BoolArray,
        unknown: BoolArray,
    ) -> None:
        tasks, robots = problem.shape
        self._problem, self._now, self._lost = problem, now, lost
        self._home = tasks + np.arange(robots)
        self._origin = self._home.copy()
        self._origin[past.kept.robot] = past.kept.task
        self._finish = np.full(robots, -np.inf)
        np.maximum.at(self._finish, past.kept.robot, past.kept.finish)
        self._stops = past.kept.charging.by_start()
        if len(self._stops.robot):
            trips = legs(problem, past.kept)
            self._origin[trips.robot[trips.due == np.inf]] = trips.origin[trips.due == np.inf]
            np.maximum.at(self._finish, self._stops.robot, self._stops.finish)
        self._ready = np.where(self._origin == self._home, problem.available, self._finish)
        ahead = plan.select(~np.isin(plan.task, past.kept.task))
        self._targets = self._next_places(replace(ahead, charging=past.stops_ahead))
        self._began = {robot: (task, start) for task, robot, start, _ in past.interrupted.entries()}
        self._older: list[list[Stretch]] = [[] for _ in range(robots)]  # before each one's last task or stop
        self._recent: list[list[Stretch]] = [[] for _ in range(robots)]  # since then
        self._under_way: dict[int, Stretch] = {}  # the last of those, where the plan alone accounts for it
        self.astray = unknown & problem.travels
        self.lost_since = np.full(robots, np.inf)
        with located("the plan's detours"):
            for detour in sorted(earlier.detours if earlier else (), key=lambda each: (each.until, each.since)):
                self._take_in(detour)
        self.astray &= (self._origin != self._home) | problem.has_home
        for robot in range(robots):
            self._go_on(robot, bool(parked[robot]))
        self.legs = self._legs()

    def _next_places(self, ahead: Schedule) -> IntArray:
        """(robots,) where each goes next by these entries, or -1."""
        places = np.where(self._problem.return_home & self._problem.has_home, self._home, -1)
        stops = ahead.charging
        backwards = np.lexsort((np.append(stops.finish, ahead.finish), np.append(stops.start, ahead.start)))[::-1]
        targets = np.append(sum(self._problem.shape) + stops.charger, ahead.task)
        places[np.append(stops.robot, ahead.robot)[backwards]] = targets[backwards]
        return places

    def _take_in(self, detour: Detour) -> None:
        robots, tasks = self._problem.robot_names, self._problem.task_names
        if robots.has_left(detour.robot) or tasks.has_left(detour.after):
            return
        robot = robots.index(detour.robot)
        home = int(self._home[robot])
        first_charger, stops = sum(self._problem.shape), self._stops.select(self._stops.robot == robot)
        is_before = stops.finish <= detour.since + self._problem.tolerance + TIME_ROUNDING * abs(detour.since)
        origin = first_charger + int(stops.charger[is_before][-1]) if is_before.any() else home
        origin = origin if detour.after is None else tasks.index(detour.after)
        to_a_charger = detour.kind == _TO_A_CHARGER
        targets = self._problem.charger_names if to_a_charger else tasks
        stretch = Stretch(
            Doing.TRIP if to_a_charger else Doing(detour.kind), detour.since, detour.until, origin, origin
        )
        deleted = is_deleted(targets, detour.towards)
        if deleted:
            stretch = stretch._replace(doing=Doing.ASTRAY)
        elif stretch.doing is Doing.TRIP:
            target = home if detour.towards is None else targets.index(detour.towards) + first_charger * to_a_charger
            stretch = stretch._replace(target=target, began=detour.began)
        if origin != self._origin[robot] or (origin >= first_charger and not is_before.all()):
            self._older[robot].append(stretch)
            return
        # Its last task may have turned out longer, and a pause may have been due to last beyond now.
        since, until = max(stretch.since, float(self._finish[robot])), min(stretch.until, self._now)
        if since <= until:
            self._recent[robot].append(stretch._replace(since=since, until=until))
            self.astray[robot] |= deleted and self._problem.travels

    def _go_on(self, robot: int, parked: bool) -> None:
        """Add what the robot has done since the last detour that the plan records."""
        now, origin, recent = self._now, int(self._origin[robot]), self._recent[robot]
        since = max([float(self._ready[robot]), *(stretch.until for stretch in recent)])
        lost_since = now
        if parked:
            losses = [at for at, stretch in enumerate(recent) if stretch.doing is Doing.LOST]
            lost_since = recent.pop(losses[-1]).since if losses else min(since, now)
        elif since < now and not self.astray[robot]:
            target, began = self._began.get(robot, (int(self._targets[robot]), None))
            if target < 0:
                recent.append(Stretch(Doing.PAUSE, since, now, origin, origin))
            else:
                recent.append(Stretch(Doing.TRIP, since, now, origin, target, began))
            self._under_way[robot] = recent[-1]
        self.astray[robot] &= since < now or bool(recent)
        if self.astray[robot]:
            recent.append(Stretch(Doing.ASTRAY, min(since, lost_since), lost_since, origin, origin))
        if parked or self._lost[robot]:
            recent.append(Stretch(Doing.LOST, lost_since, now, origin, origin))
        if self._lost[robot]:
            self.lost_since[robot] = lost_since

    def _legs(self) -> RobotLegs:
        problem, now = self._problem, self._now
        origins = self._origin.tolist()
        ends = [positions(problem, robot, origins[robot], recent)[-1] for robot, recent in enumerate(self._recent)]
        owed = np.array([end.owed for end in ends])
        to_go = owed * (problem.distance is not None)
        return RobotLegs(
            free=np.maximum(np.maximum(self._ready, problem.available), now + owed - to_go),
            origin=self._origin,
            gone_for=np.maximum(0.0, now - self._ready),
            points=np.array([end.point for end in ends]),
            place=np.array([end.place for end in ends]),
            to_go=to_go,
        )

    @property
    def stretches(self) -> list[list[Stretch]]:
        """By robot, all that it has done between its tasks and stops and is not in the rows, up to now."""
        return [[*older, *recent] for older, recent in zip(self._older, self._recent)]

    def detours(self, planned: Schedule) -> list[list[Stretch]]:
        """By robot, the stretches that do not follow from a plan in which `planned` comes next."""
        problem = self._problem
        detours = []
        for robot, target in enumerate(self._next_places(planned).tolist()):
            recent = self._recent[robot]
            origin, available = int(self._origin[robot]), float(problem.available[robot])
            since = max(self._now, float(self._finish[robot]))
            is_held = problem.travels and available > since and not self._lost[robot]
            last = self._under_way.get(robot)
            if last is not None and last.began is None:
                keeps_course = target == self._targets[robot] and not is_held and not self._lost[robot]
                if keeps_course or not problem.travels:
                    recent = [stretch for stretch in recent if stretch is not last]
            held = [Stretch(Doing.PAUSE, since, available, origin, origin)] if is_held else []
            detours.append([*self._older[robot], *recent, *held])
        return detours


def as_recorded(
    problem: SchedulingProblem, now: float, detours: list[list[Stretch]], undelivered: Mapping[int, int]
) -> Replanned:
    first_charger = sum(problem.shape)

    def name(place: int) -> Name | None:
        if place >= first_charger:
            return problem.charger_names[place - first_charger]
        return problem.task_names[place] if place < problem.shape[0] else None

    named = tuple(
        Detour(
            robot=problem.robot_names[robot],
            kind=_TO_A_CHARGER
            if stretch.doing is Doing.TRIP and stretch.target >= first_charger
            else stretch.doing.value,
            since=stretch.since,
            until=stretch.until,
            after=name(stretch.origin) if stretch.origin < first_charger else None,
            towards=name(stretch.target) if stretch.doing is Doing.TRIP else None,
            began=stretch.began,
        )
        for robot, stretches in enumerate(detours)
        for stretch in stretches
    )
    loads = tuple((problem.task_names[task], problem.robot_names[robot]) for task, robot in undelivered.items())
    return Replanned(now, problem.time_unit, problem.time_origin, named, loads)
