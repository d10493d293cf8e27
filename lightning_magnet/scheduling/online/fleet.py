"""A live fleet: it is told what happens, and answers with the next moves."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from numpy.typing import ArrayLike

from lightning_magnet.core.arrays import as_count, as_number
from lightning_magnet.core.errors import InputError, located, require_known
from lightning_magnet.core.problem import Row
from lightning_magnet.planning.solving import Budget
from lightning_magnet.scheduling import arguments
from lightning_magnet.scheduling.lanes import LaneEntries, Lanes
from lightning_magnet.scheduling.online import progress, reasons, repeats
from lightning_magnet.scheduling.online.deciding import LOG, DecisionMaker
from lightning_magnet.scheduling.online.policies.methods import Method, PolicyChoice, policy_named
from lightning_magnet.scheduling.online.records import Decision, Move, Robot, Task, checked_node
from lightning_magnet.scheduling.online.site import Site, Spot
from lightning_magnet.scheduling.online.state import checks, reports
from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts
from lightning_magnet.scheduling.online.state.noise import SiteNoise
from lightning_magnet.scheduling.online.state.part import Part

if TYPE_CHECKING:
    from lightning_magnet.planning.networks import ModelSource

_FULLEST = 1.02  # times its capacity, that a sensor may read of a full battery


class Fleet:
    """Robots at work while tasks keep arriving. Tell it of each event, and then ask it to `decide`.

    It holds only what has not ended, so neither its memory nor its time per decision grows as it runs. An event
    that it refuses raises `InputError` and changes nothing. Telling an event twice changes nothing either. Times are
    numbers in one unit. An event may be told late, by as much as the longest of the last hundred tasks takes, or by a
    minute if the fleet has a `time_unit`.

    Args:
        robots: Those that are there from the outset.
        method: "auto", "hedged", "learned-prices", "priced", "steady", "replan", "nearest" or "rule"; any method of
            `solve`, which then plans the pending tasks at each decision; or your own, as "module:name", a function
            or an `lm.Policy`.
        seed: Without a time limit, the same seed and events give the same moves.
        objective: Weights on its terms, as in a problem. By default the makespan counts.
            Lateness has a weight of 1 unless it is given another.
        distance: A matrix over the nodes that tasks and robots name. By default legs are straight lines.
        lanes: In place of `distance`, as in a problem. Tasks and robots then name the lanes' ends as their nodes.
        chargers: Each has a `name`, a `location` or a `node`, and perhaps a number of `slots`.
        return_home: Whether robots must be home by the end of their shifts.
        share_locations: Whether tasks at one location may overlap.
        time_unit: As in a problem, like `time_origin`.
        model: For "learned", as for `solve`, like `device` and `samples`.
        time_limit: Seconds for each decision. By default its work is counted.
        remember: How many ended tasks, and robots that have left, a new task may still name.

    Example:
        >>> fleet = lm.Fleet([lm.Robot("Rover", speed=1, home=(0, 0))])
        >>> fleet.add_task(lm.Task("valve", 5, location=(3, 4)), now=2)
        >>> fleet.decide(now=2).moves
        (Move(robot='Rover', task='valve', leave=2.0, start=7.0, finish=12.0, after=()),)
    """

    _policy_named = staticmethod(policy_named)

    def __init__(
        self,
        robots: Iterable[Robot] = (),
        method: Method = "auto",
        seed: int = 0,
        *,
        objective: Mapping[str, float] | arguments.Weights | None = None,
        distance: ArrayLike | None = None,
        lanes: "LaneEntries | None" = None,
        chargers: arguments.Entries = None,
        return_home: bool = False,
        share_locations: bool = False,
        time_unit: str | None = None,
        time_origin: str | None = None,
        model: "ModelSource | None" = None,
        device: str | None = None,
        samples: int = 1,
        time_limit: float | None = None,
        remember: int = 200,
    ) -> None:
        site = Site.checked(
            objective=objective,
            distance=distance,
            lanes=lanes,
            chargers=chargers,
            return_home=return_home,
            share_locations=share_locations,
            time_unit=time_unit,
            time_origin=time_origin,
        )
        state = FleetState(site)
        for dock in site.docks:
            checks.require_on_the_map(state, f"charger {dock.name!r}", dock.spot)
        budget = Budget.of(time_limit, seed, samples, threads=1)
        policy = self._policy_named(method, model, device)
        self._choice = PolicyChoice.of(method, model)
        self._decider = DecisionMaker(state, policy, budget, as_count("remember", remember))
        for robot in robots:
            self.add_robot(robot, 0)

    @property
    def _state(self) -> FleetState:
        return self._decider.state

    @property
    def now(self) -> float:
        """The latest time that it has been told."""
        return self._decider.course.now

    @property
    def robots(self) -> tuple[str, ...]:
        """The names of those that are neither lost nor past their shifts."""
        return tuple(self._state.positions)

    @property
    def pending(self) -> tuple[str, ...]:
        """The names of the tasks that no robot has been sent to."""
        return tuple(self._state.pending)

    @property
    def under_way(self) -> tuple[Move, ...]:
        """The moves whose tasks have not ended, with their times as forecast at the last event."""
        return tuple(self._state.forecast(self.now).moves)

    @property
    def stuck(self) -> tuple[str, ...]:
        """The names of the robots that the fleet has stopped counting on, as they did not arrive or did not finish."""
        state = self._state
        stuck = set(state.doubted).union(*(job.team for job in state.under_way.values() if job.stuck))
        return tuple(name for name in state.positions if name in stuck)

    @property
    def charges(self) -> dict[str, float]:
        """What each robot that has a battery is taken to have now."""
        state = self._state
        return {name: state.charge(name, self.now) for name, at in state.positions.items() if at.robot.battery}

    @property
    def noise(self) -> SiteNoise:
        """What it has learned: for `legs` and `work`, the `pace`, `deviation` and `longest` of their times."""
        return self._state.noise

    def decide(self, now: float) -> Decision:
        """The moves to begin now. Call it after the events of each moment, and at the last decision's `next_time`."""
        now = self._checked(now)
        progress.take_early_messages(self._decider)
        return self._decider.decide(now)

    def plan(self, now: float) -> list[Row]:
        """The rows of the plan for the pending tasks, which may yet change. Of a large backlog, it is the next part."""
        self._decider.catch_up(self._checked(now))
        self._decider.replan()
        return [entry._asdict() for entry in self._decider.course.visits]

    def why(self, name: str) -> str:
        """A sentence on how a task stands. For a pending one, it says why no robot has been sent yet."""
        course = self._decider.course
        job = repeats.job_named(self._decider, name)
        if job is None:
            ended = course.ended[name]
            return f"task {name!r} was {ended.how}" + (f": {ended.why}" if ended.how == "dropped" else "")
        if job.team:
            team = " and ".join(map(repr, job.team))
            return f"task {name!r} has been {'sent to' if job.started is None else 'started by'} robot {team}"
        pending, robots = self._state.pending, self._state.positions
        visits = [visit for visit in (*course.visits, *course.later) if visit.task in pending and visit.robot in robots]
        visits = [visit for visit in visits if visit.robot in (pending[visit.task].allowed or robots)]
        return reasons.pending(self._state, job, visits, self.now)

    def save(self, path: str | PathLike[str]) -> None:
        """Write all that it knows to a JSON file, in one step."""
        from lightning_magnet.scheduling.online import storage

        storage.write(Path(path), storage.StoredFleet.of(self._decider, self._choice))

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        method: Method | None = None,
        *,
        model: "ModelSource | None" = None,
        device: str | None = None,
    ) -> Self:
        """The fleet that was saved, which then decides just as that one would have.

        Loading runs no code from the file. So a fleet that had a method or a model of your own must be given it again.
        """
        from lightning_magnet.scheduling.online import storage

        with located(path):
            stored = storage.read(Path(path), storage.StoredFleet)
            fleet = cls((), stored.choice.method_given(method, model), model=model, device=device, **stored.arguments())
            stored.restore(fleet._decider)
        return fleet

    def add_task(self, task: Task, now: float) -> None:
        """A task has arrived. One that waits for a task that was dropped or cancelled is dropped too."""
        checks.require_task(task)
        now = self._checked(now, task)
        if not repeats.has_heard_of(self._decider, task, now):
            self._add([self._opened(task, now)], now)

    def add_shipment(self, pickup: Task, dropoff: Task, load: float, now: float) -> None:
        """A load is to be carried. One robot does both tasks, or nobody does either.

        Once a robot has been sent for the load, it delivers it even if that is late. Both ends need a `value` for the
        shipment to be optional.
        """
        for task in (pickup, dropoff):
            checks.require_task(task)
        load, now = as_number("load", load), self._checked(now, pickup)
        checks.require_shipment(pickup, dropoff)
        known = self._state.jobs.get(dropoff.name)
        is_same = known is None or (known.is_dropoff and known.load == load)
        if (
            is_same
            and repeats.has_heard_of(self._decider, dropoff, now)
            and (known is not None or repeats.has_heard_of(self._decider, pickup, now))
        ):
            return
        first = replace(self._opened(pickup, now), partner=dropoff.name, load=load)
        checks.require_on_the_map(self._state, f"task {dropoff.name!r}", Spot.of(dropoff), [first.spot])
        last = replace(self._opened(replace(dropoff, after={}), now), task=dropoff, partner=pickup.name, load=load)
        last.is_dropoff, last.predecessors, last.pickup_value = True, {pickup.name: 0.0}, pickup.value
        self._add([first, last], now)

    def start_task(self, name: str, now: float, *, robot: str | None = None) -> None:
        """The team that was sent to a task has begun it.

        Here and at the task's end, give the `robot` that says so if you can. It tells a message that has crossed a
        recall from one of the next team's, which the fleet must otherwise judge by its time.
        """
        progress.start(self._decider, name, self._checked(now), _robot_name(robot))

    def finish_task(self, name: str, now: float, *, robot: str | None = None, by_hand: bool = False) -> None:
        """A task is done, however long it took.

        If it was done `by_hand`, any robots that were sent are recalled. To say that of a shipment, name its drop-off.
        """
        if not arguments.switch("by_hand", by_hand):
            progress.finish(self._decider, name, self._checked(now), _robot_name(robot))
        elif robot is None:
            progress.finish_by_hand(self._decider, name, self._checked(now))
        else:
            raise InputError(f"task {name!r} is said to be done both by hand and by a robot. Keep one.")

    def fail_task(self, name: str, now: float, *, robot: str | None = None) -> None:
        """An attempt has failed. Its move is recalled, its robots are free where they are, and it is pending again.

        The same robot may well be sent again. To have another try, pin the task. To give it up, cancel it.
        """
        progress.fail(self._decider, name, self._checked(now), _robot_name(robot))

    def change_task(self, task: Task, now: float) -> None:
        """An open task is now as given, whole. Robots that were sent are recalled if they no longer suit it."""
        checks.require_task(task)
        state, now = self._state, self._checked(now)
        job = repeats.job_named(self._decider, task.name)
        if job is None or now < max(job.changed_at, job.arrived):
            return
        if job.task == task:
            job.changed_at = now
            return
        checks.require_changeable(state, job, task)
        opened = self._opened(replace(task, after={}) if job.is_dropoff else task, job.arrived)
        with located(f"task {task.name!r}"):
            self._require_supported([opened], state.positions, now)
        self._decider.surprise(now)
        self._decider.course.has_new_work = True
        if job.team and job.started is None and not reports.still_suits(state, job, opened, self.now):
            self._decider.recall([task.name], f"task {task.name!r} has changed")
        job = replace(state.jobs[task.name], task=task, changed_at=now, left_out=None)
        if job.started is None:
            job.earliest = max(opened.earliest, self.now if job.team else 0.0)
            job.predecessors = job.predecessors if job.is_dropoff else opened.predecessors
        state.add(job)
        self._drop_if_it_waits_in_vain(job)

    def pin_task(self, name: str, robots: str | Sequence[str] | None, now: float) -> None:
        """Only this robot, or this team, may do the task or its shipment. With None, any may again."""
        state, now = self._state, self._checked(now)
        if not (robots is None or isinstance(robots, str) or arguments.is_list(robots)):
            raise InputError(f"robots is {robots!r}, but must be a robot's name, a list of names or None.")
        team = (robots,) if isinstance(robots, str) else tuple(dict.fromkeys(map(str, robots or ())))
        job = repeats.job_named(self._decider, name)
        if job is None or now < job.pinned_at:
            return
        if job.pinned == team:
            job.pinned_at = now
            return
        ends = [job] if job.partner is None else [job, state.jobs[job.partner]]
        for end in ends:
            checks.require_pinnable(state, end, team)
        self._decider.surprise(now)
        self._decider.course.has_new_work = True
        for end in ends:
            end.pinned, end.pinned_at, end.left_out = team, now, None
        others = [end.task.name for end in ends if team and set(end.team) != set(team)]
        self._decider.recall(others, f"task {name!r} is pinned to another robot")

    def cancel_task(self, name: str, now: float) -> None:
        """A task is no longer wanted, even if it has started. Those that wait for it are dropped.

        So is the other end of a shipment. A load that was on board is taken to have been removed.
        """
        now = self._checked(now)
        if repeats.attempt_named(self._decider, name, now) is not None:
            self._decider.surprise(now)
            self._decider.drop(name, "it was cancelled", is_news=False)

    def add_robot(self, robot: Robot, now: float) -> None:
        """A robot has joined, or is back under its old name."""
        if not isinstance(robot, Robot):
            raise InputError(f"expected an lm.Robot, but got a {type(robot).__name__}.")
        state, course, now = self._state, self._decider.course, self._checked(now)
        known, left = state.positions.get(robot.name), course.left.get(robot.name)
        if known is not None and known.robot == robot:
            reports.is_latest(state.heard[robot.name], "joined", now)
            return
        if left is not None and left.was_lost and now < left.time:
            return
        checks.require_new_robot(state, robot)
        position = Whereabouts(robot, Spot.of(robot), max(now, robot.available), robot.pack.charge)
        with located(f"robot {robot.name!r}"):
            self._require_supported(list(state.jobs.values()), {robot.name: position}, now)
        self._decider.surprise(now)
        course.left.pop(robot.name, None)
        state.place(position)
        state.heard[robot.name] = {"joined": now}
        if state.is_paused:
            state.paused[robot.name] = self.now

    def update_robot(
        self,
        name: str,
        now: float,
        *,
        position: Sequence[float] | None = None,
        node: int | str | None = None,
        charge: float | None = None,
        finish: float | None = None,
    ) -> None:
        """A robot reports how it stands. A report that is older than the fleet's last news of it is passed over.

        Args:
            name: The robot's.
            now: When it was so.
            position: Where it is. If it is empty and on its way to a task, it may then be diverted.
            node: The same on a matrix or on lanes, where it is the node that the robot last reached.
            charge: What its battery holds.
            finish: When it expects to finish its task, or to be free if it has none.
        """
        state, now = self._state, self._checked(now)
        if not repeats.has_robot(self._decider, name):
            return
        robot = state.positions[name].robot
        with located(f"robot {name!r}"):
            spot = Spot(arguments.point("position", position), checked_node(node))
            if charge is not None and robot.battery is None:
                raise InputError("it reports a charge, but has no battery. Give it one when it joins.")
            charge = None if charge is None else as_number("charge", charge, most=_FULLEST * robot.pack.capacity)
            charge = None if charge is None else min(charge, robot.pack.capacity)
            finish = None if finish is None else as_number("finish", finish)
        is_located = position is not None or node is not None
        if is_located:
            checks.require_position(state, robot, spot)
        self._decider.pass_time(now)
        if reports.take(state, name, now, self.now, spot if is_located else None, charge, finish):
            self._decider.surprise(now)
        if charge is not None and (too_far := reports.beyond_its_charge(state, name, self.now)):
            self._decider.surprise(now)
            self._decider.recall(too_far, "it has too little charge")
        if is_located and state.site.closed and (cut_off := reports.cut_off(state, name, self.now)):
            self._decider.surprise(now)
            self._decider.recall(cut_off, "closed lanes are in its way")

    def lose_robot(self, name: str, now: float) -> None:
        """A robot can do no more. What it had not finished is pending again, and starts from the beginning.

        A load that it has on board stays there, so that its drop-off is dropped.
        """
        state, decider, now = self._state, self._decider, self._checked(now)
        if not repeats.has_robot(self._decider, name) or now < state.heard[name]["joined"]:
            return
        decider.surprise(now)
        decider.recall([task for task, job in state.under_way.items() if name in job.team], f"{name!r} is lost")
        for job in state.cargo().get(name, ()):
            if job.task.name in state.jobs:
                decider.drop(job.task.name, f"its load is on robot {name!r}, which is lost")
        decider.dismiss(name, now, was_lost=True)

    def pause(self, now: float, robot: str | None = None) -> None:
        """A robot stands still until `resume`, or by default all do.

        It keeps its loads and a task that it has started. Its other moves are recalled, so that others can take them.
        """
        state, decider = self._state, self._decider
        names = self._switched(robot, self._checked(now), is_paused=True)
        theirs = {name: job for name, job in state.under_way.items() if not set(job.team).isdisjoint(names)}
        held = state.forecast(self.now).held_by(theirs)
        reports.locate(state, names, self.now)
        decider.recall([*(name for name, job in theirs.items() if job.started is None), *held], "a robot is paused")
        state.paused |= dict.fromkeys(names, self.now)

    def resume(self, now: float, robot: str | None = None) -> None:
        """End the pause of a robot, or by default that of the fleet. A robot that is under both needs both ended."""
        for name in self._switched(robot, self._checked(now), is_paused=False):
            reports.resume(self._state, name, self.now)

    def _switched(self, robot: str | None, now: float, is_paused: bool) -> list[str]:
        """The robots for which a pause, or its end, is news."""
        state = self._state
        if robot is None:
            state.is_paused = is_paused if reports.is_latest(state.site_heard, "pause", now) else state.is_paused
        elif repeats.has_robot(self._decider, robot) and reports.is_latest(state.heard[robot], "pause", now):
            (state.paused_by_name.add if is_paused else state.paused_by_name.discard)(robot)
        still = set(state.positions) if state.is_paused else state.paused_by_name
        if names := [name for name in state.positions if (name in still) != (name in state.paused)]:
            self._decider.surprise(now)
        return names

    def close_lane(self, origin: str, target: str, now: float) -> None:
        """The lane between these nodes cannot be used, in either direction, until `open_lane`.

        A robot that had yet to pass it is recalled, stops at its next node, and is sent anew. A task that is cut off
        waits for the lane to open.
        """
        self._switch_lane(origin, target, now, is_closed=True)

    def open_lane(self, origin: str, target: str, now: float) -> None:
        """A lane that was closed can be used again."""
        self._switch_lane(origin, target, now, is_closed=False)

    def _switch_lane(self, origin: str, target: str, now: float, is_closed: bool) -> None:
        state, now, lanes = self._state, self._checked(now), self._state.site.ways
        if not isinstance(lanes, Lanes):
            raise InputError("the fleet has no lanes to close or open.")
        for node in (origin, target):
            require_known("node", node, lanes.regions)
        if not lanes.has_lane(origin, target):
            raise InputError(f"no lane joins {origin!r} and {target!r}. Name the two ends of one lane.")
        one, other = sorted((origin, target))
        is_latest = reports.is_latest(state.site_heard, f"lane {one!r} {other!r}", now)
        if not is_latest or ((one, other) in state.site.closed) == is_closed:
            return
        self._decider.surprise(now)
        blocked = reports.before_a_lane_changes(state, (one, other) if is_closed else None, self.now)
        self._decider.recall(blocked, f"the lane between {origin!r} and {target!r} is closed")
        state.site = replace(state.site, closed=tuple(sorted({(one, other)} ^ set(state.site.closed))))
        state.changed()

    def close_charger(self, name: str, now: float) -> None:
        """A charger is out of service until `open_charger`. The stops at it are recalled."""
        self._switch_charger(name, now, is_closed=True)

    def open_charger(self, name: str, now: float) -> None:
        """A charger that was out of service can be used again."""
        self._switch_charger(name, now, is_closed=False)

    def _switch_charger(self, name: str, now: float, is_closed: bool) -> None:
        state, now = self._state, self._checked(now)
        require_known("charger", name, [dock.name for dock in state.site.docks])
        closed = set(state.site.closed_docks)
        if reports.is_latest(state.site_heard, f"charger {name!r}", now) and (name in closed) != is_closed:
            self._decider.surprise(now)
            stops = [stop for stop, job in state.under_way.items() if job.charger == name]
            self._decider.recall(stops, f"charger {name!r} is out of service")
            state.site = replace(state.site, closed_docks=tuple(sorted(closed ^ {name})))

    def _checked(self, now: float, *new: Task) -> float:
        return repeats.event_time(self._decider, now, *new)

    def _opened(self, task: Task, now: float) -> OpenTask:
        """A job for it, which is checked but not yet added."""
        state, course = self._state, self._decider.course
        checks.require_sound_task(state, task, course.ended, course.left, self._decider.remember)
        predecessors = {name: delay for name, delay in task.after.items() if name in state.jobs}
        waits = [course.ended[name].time + delay for name, delay in task.after.items() if name not in predecessors]
        namesake = course.ended.get(task.name)
        last_ended = -math.inf if namesake is None else namesake.time
        return OpenTask(task, max([task.release, *waits]), predecessors, now, last_ended=last_ended)

    def _add(self, jobs: list[OpenTask], now: float) -> None:
        state, course, name = self._state, self._decider.course, jobs[0].task.name
        checks.require_room_for(state, [job.task for job in jobs])
        with located(f"task {name!r}"):
            self._require_supported(jobs, state.positions, now)
        self._decider.surprise(now)
        course.has_new_work = True
        in_vain = self._awaited_in_vain(jobs[0])
        for job in jobs:
            LOG.debug("%.12g: task %r has arrived", now, job.task.name)
            course.arrivals.add(job.task, self.now)
            course.ended.pop(job.task.name, None)
            state.add(job)
        if in_vain:
            self._decider.drop(name, in_vain)

    def _awaited_in_vain(self, job: OpenTask) -> str | None:
        ended = self._decider.course.ended
        for name in job.task.after if job.started is None and not job.is_dropoff else ():
            if name not in job.predecessors and ended[name].how != "done":
                return f"it waits for task {name!r}, which will not be done"
        return None

    def _drop_if_it_waits_in_vain(self, job: OpenTask) -> None:
        if why := self._awaited_in_vain(job):
            self._decider.drop(job.task.name, why)

    def _require_supported(self, jobs: list[OpenTask], positions: dict[str, Whereabouts], now: float) -> None:
        """Show the policy these jobs, the pending ones that they wait for, and these robots, with no batteries."""
        require_supported = self._decider.policy.require_supported
        if require_supported is None or not (jobs and positions):
            return
        pending = self._state.pending
        predecessors = [pending[name] for job in jobs for name in job.predecessors if name in pending]
        sample = {job.task.name: job for job in [*predecessors, *jobs] if job.charger is None}
        robots = {name: at._replace(robot=replace(at.robot, battery=None)) for name, at in positions.items()}
        if sample:
            require_supported(Part(self._state, sample, robots).problem({}, now))


def _robot_name(given: object) -> str | None:
    if given is not None and not isinstance(given, str):
        raise InputError(f"robot is {given!r}, but must be a robot's name.")
    return given
