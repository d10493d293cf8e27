"""A journal played again, and the day that it records."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.scheduling import fields
from lightning_magnet.scheduling.energy import charges
from lightning_magnet.scheduling.history import DayRecord, Ending, Trip
from lightning_magnet.scheduling.lanes import Lanes
from lightning_magnet.scheduling.online.fleet import Fleet
from lightning_magnet.scheduling.online.records import Robot, Task
from lightning_magnet.scheduling.online.serving import journal as journals
from lightning_magnet.scheduling.online.serving.journal import JournalEntry
from lightning_magnet.scheduling.online.serving.server import heading_for
from lightning_magnet.scheduling.online.serving.session import Session
from lightning_magnet.scheduling.online.simulator.day import Log
from lightning_magnet.scheduling.online.simulator.drops import Inquiry
from lightning_magnet.scheduling.online.simulator.judging import Simulation, judged
from lightning_magnet.scheduling.online.simulator.trips import TripLog
from lightning_magnet.scheduling.online.site import Site, Spot
from lightning_magnet.scheduling.online.state.jobs import OpenTask, just_after
from lightning_magnet.scheduling.plan import Schedule, legs
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.subset import problem_of

if TYPE_CHECKING:
    from lightning_magnet.planning.networks import ModelSource

_MOST_NAMED = 10


class RecordedDay(Simulation):
    @property
    def figures(self) -> Mapping[str, float]:
        """A journal has no record of the plans, or of the time that they took."""
        unknown = ("changes", "decisions", "ms_per_decision", "ms_per_decision_p99")
        return {name: figure for name, figure in super().figures.items() if name not in unknown}


@dataclass(frozen=True, kw_only=True)
class Replay:
    """A journal, played again.

    Attributes:
        events: How many it has.
        first_difference: The number, from 1, of the first event whose answer is not the recorded one. None if all
            are the same.
        day: What the robots did by the journal, which `lm.save` draws like a simulated day.
    """

    events: int
    first_difference: int | None
    day: Simulation


def replay(
    journal: str | PathLike[str],
    *,
    method: str | None = None,
    model: "ModelSource | None" = None,
    device: str | None = None,
) -> Replay:
    """Tell a new fleet the events of a journal of `magnet serve`, and compare its answers with those recorded.

    The journal is only read, so it may be in use. A `method` or a `model` of your own must be given again.
    """
    path = Path(journal)
    journals.read_heading(path)
    heading = heading_for(path, method, None, model)
    session = Session(heading, model, device)
    differences = (at for at, entry in enumerate(journals.entries(path), 1) if not session.redo(entry))
    with located(path):
        first_difference = next(differences, None)
        session, diary = Session(heading, model, device), _Diary()
        for entry in journals.entries(path):
            diary.enter(session, entry)
        if session.fleet is None:
            raise InputError("the journal has no events yet.")
        day = diary.day(session.fleet, heading.method)
    return Replay(events=diary.events, first_difference=first_difference, day=day)


@dataclass(eq=False)
class _Life:
    """Of a task or a stop."""

    job: OpenTask
    end: float = math.inf
    outcome: str = "still open"
    team: tuple[int, ...] = ()
    start: float = math.inf
    pickup: "_Life | None" = None


@dataclass(eq=False)
class _Service:
    """A robot, from when it joined."""

    robot: Robot
    joined: float
    lost: float = math.inf
    lowest_charge: float = math.inf
    trips: list[tuple[_Life, float, float | None, float, Ending]] = field(default_factory=list)  # leave, start, end


class _Diary:
    """It watches a fleet's jobs come and go, so that it need not know which events were late or repeated."""

    def __init__(self) -> None:
        self.events = 0
        self._lives: list[_Life] = []
        self._services: list[_Service] = []
        self._open: dict[str, _Life] = {}
        self._numbers: dict[str, int] = {}  # of the robots that are there

    def enter(self, session: Session, entry: JournalEntry) -> None:
        self.events += 1
        before = dict(session.fleet._state.under_way) if session.fleet else {}
        session.tell(entry.event)
        self._look(session.existing(), before, entry.event["event"], bool(entry.event.get("by_hand")))
        before = dict(session.existing()._state.under_way)
        session.impose(entry)
        self._look(session.existing(), before, "decide", by_hand=False)

    def _look(self, fleet: Fleet, before: dict[str, OpenTask], event: str, by_hand: bool) -> None:
        state, course = fleet._state, fleet._decider.course
        for name, job in before.items():
            if name not in state.under_way or state.under_way[name].sent != job.sent:
                is_done = name not in state.jobs and job.started is not None and not by_hand
                is_done &= name in course.ended and course.ended[name].how == "done"
                is_done &= all(move.task != name for move in course.recalled)
                self._end_trips(self._open[name], job, course.ended[name].time if is_done else fleet.now, is_done)
        for name in [name for name in self._open if name not in state.jobs]:
            life = self._open.pop(name)
            if life.outcome != "done":
                life.end = fleet.now
                how = course.ended[name].how if name in course.ended else "dropped"
                life.outcome = how if how != "done" else "done by hand" if by_hand else "done after a recall"
        for name, job in state.jobs.items():
            if name not in self._open:
                self._open[name] = _Life(job, pickup=self._open.get(str(job.partner)) if job.is_dropoff else None)
                self._lives.append(self._open[name])
            self._open[name].job = job
        for name in [name for name in self._numbers if name not in state.positions]:
            service = self._services[self._numbers.pop(name)]
            service.lost = fleet.now if event == "lose_robot" else math.inf
        for name, position in state.positions.items():
            if name not in self._numbers:
                self._numbers[name] = len(self._services)
                self._services.append(_Service(position.robot, fleet.now))
            service = self._services[self._numbers[name]]
            if position.robot.battery is not None:
                service.lowest_charge = min(service.lowest_charge, max(0.0, state.charge(name, fleet.now)))

    def _end_trips(self, life: _Life, job: OpenTask, end: float, is_done: bool) -> None:
        team = tuple(self._numbers[robot] for robot in job.team)
        if is_done:
            life.outcome, life.team, life.start, life.end = "done", team, job.started or 0.0, end
        for robot in team:
            if is_done or job.started is not None or job.sent < end:
                ending = Ending.DONE if is_done else Ending.RECALLED
                self._services[robot].trips.append((life, job.sent, job.started, end, ending))

    def day(self, fleet: Fleet, method: str) -> Simulation:
        """Its problem has the times, the places, the deadlines and the values. Events may have broken anything else."""
        site = fleet._state.site.when_open
        tasks = [life for life in self._lives if life.job.charger is None]
        shown = [life for life in tasks if life.outcome in ("done", "dropped")]
        trips = self._trips(site, {life: at for at, life in enumerate(shown)})
        done = [trip for own in trips.trips() for trip in own if trip.task is not None and trip.ending is Ending.DONE]
        task, robot, start, finish = np.reshape([(t.task, t.robot, t.start, t.end) for t in done], (-1, 4)).T
        plan = Schedule(task.astype(np.int64), robot.astype(np.int64), start, finish, charging=trips.charging())
        problem = self._problem(site, shown, plan)
        known = np.array([life.job.arrived for life in shown])
        lost = np.array([service.lost for service in self._services])
        history = DayRecord(
            trips=trips.trips(),
            failures=tuple(trips.failures),
            drops=Inquiry(problem, trips.trips(), known, lost, {}).drops(),
            known=dict(enumerate(known.tolist())),
            given_up={at: life.end for at, life in enumerate(shown) if life.outcome == "dropped"},
        )
        notes = [
            f"{outcome}, and not shown: {_listed(names)}"
            for outcome in ("done by hand", "done after a recall", "cancelled", "still open")
            if (names := [life.job.task.name for life in tasks if life.outcome == outcome])
        ]
        if any(min(each.on_arrival, each.when_done) < 0 for each in charges(problem, legs(problem, plan))):
            unused = [battery._replace(per_distance=0.0, per_time=0.0) for battery in problem.batteries]
            problem = replace(problem, batteries=tuple(unused))
            notes.append("the batteries lasted longer than their stated use allows, so their charge is not shown")
        lowest = {each.robot: self._services[each.robot].lowest_charge for each in problem.batteries}
        log = Log(history, replace(plan, history=history), np.ones(len(shown)), [], 0, False, lowest)
        day = judged(problem, log, method, 0.0, do_what_fits=True)
        return replace(RecordedDay(**vars(day)), notes=(*day.notes, *notes))

    def _trips(self, site: Site, numbers: dict[_Life, int]) -> TripLog:
        """One after another, though late events may have made them overlap by a little."""
        log = TripLog(len(self._services))
        chargers = {dock.name: at for at, dock in enumerate(site.docks)}
        ordered = sorted(
            (end, start is None, at, robot)
            for robot, service in enumerate(self._services)
            for at, (_, _, start, end, _) in enumerate(service.trips)
        )
        where = [(Spot.of(service.robot), service.joined) for service in self._services]
        starts: dict[_Life, float] = {}
        for *_, at, robot in ordered:
            life, sent, start, end, ending = self._services[robot].trips[at]
            if life not in numbers and life.job.charger is None:
                continue
            if start is not None:
                team = life.team if ending is Ending.DONE else (robot,)
                earliest = max(start, *(just_after(where[member][1] * (1 + 1e-9)) for member in team))
                start = starts.setdefault(life, earliest) if ending is Ending.DONE else earliest
                end = max(end, start)
            spot, free = where[robot]
            leave = max(sent, free) if start is None else min(max(sent, free), start)
            arrive = leave + site.leg(self._services[robot].robot, spot, life.job.spot)
            if start is None:  # it ended its leg, unless it was at work again before it could have
                following = self._services[robot].trips[at + 1 : at + 2]
                limits = [began if began is not None else ended for _, _, began, ended, _ in following]
                end = arrive = max(just_after(leave * (1 + 1e-9)), min([arrive, *limits]))
            charger = None if life.job.charger is None else chargers[life.job.charger]
            log.add(Trip(robot, None, numbers.get(life), leave, arrive, start, end, ending, charger))
            where[robot] = life.job.spot, max(end, leave)
        for robot, service in enumerate(self._services):
            if service.lost < math.inf:
                log.fail(robot, max(service.lost, where[robot][1]))
        return log

    def _problem(self, site: Site, shown: list[_Life], plan: Schedule) -> SchedulingProblem:
        tasks, robots = [life.job.task for life in shown], [service.robot for service in self._services]
        duration = np.array([[task.duration_on(robot.name) for robot in robots] for task in tasks])
        duration = duration.reshape(len(tasks), len(robots))
        duration[plan.task, plan.robot] = plan.finish - plan.start
        number = {life: at for at, life in enumerate(shown)}
        given: dict[str, Any] = {
            **{key: [getattr(task, key) for task in tasks] for key in ("deadline", "soft_deadline", "value")},
            "soft_deadline_weight": [task.soft_deadline_weight for task in tasks],
            "release": [min(max(life.job.arrived, life.job.task.release), life.start) for life in shown],
            "team_size": [len(life.team) or life.job.task.robots_needed for life in shown],
            "speed": [robot.speed for robot in robots],
            "available": [service.joined for service in self._services],
            "battery": [robot.pack._replace(reserve=0.0) if robot.battery else None for robot in robots],
            "shipments": [
                {"pickup": number[life.pickup], "dropoff": at, "load": life.job.load}
                for life, at in number.items()
                if life.pickup in number and (life.outcome == "done" or life.pickup.outcome != "done")
            ],
        }
        given |= site.settings_for(has_soft_deadlines=True) | {"return_home": False, "share_locations": True}
        names = {"tasks": _each_its_own(tasks), "robots": _each_its_own(robots)}
        return problem_of(given | names | {"duration": duration} | _map(site, tasks, robots))


def _map(site: Site, tasks: list[Task], robots: list[Robot]) -> dict[str, Any]:
    at_tasks, at_homes = list(map(Spot.of, tasks)), list(map(Spot.of, robots))
    chargers = [{"name": dock.name, "location": dock.spot.point} for dock in site.docks]
    found = fields.columns_of("task", tasks) | fields.columns_of("robot", robots)
    points = {"location": found["location"], "home": found["home"], "chargers": chargers}
    if isinstance(site.ways, Lanes):
        nodes = {"task_nodes": [at.on_lanes for at in at_tasks], "home_nodes": [at.on_lanes for at in at_homes]}
        on_lanes = [charger | {"node": dock.spot.on_lanes} for charger, dock in zip(chargers, site.docks)]
        return points | nodes | {"lanes": site.ways, "chargers": on_lanes}
    spots = [*at_tasks, *at_homes, *(dock.spot for dock in site.docks)]
    return points | ({} if site.ways is None else {"distance": site.distances(spots, spots)})


def _each_its_own(records: Iterable[Task | Robot]) -> list[str]:
    """A name may have been used again."""
    names: dict[str, None] = {}
    uses: dict[str, int] = {}
    for record in records:
        name = record.name
        while name in names:
            uses[record.name] = uses.get(record.name, 1) + 1
            name = f"{record.name} ({uses[record.name]})"
        names[name] = None
    return list(names)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(repr, names[:_MOST_NAMED])) + more
