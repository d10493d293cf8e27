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
from lightning_magnet.scheduling.online import reasons
from lightning_magnet.scheduling.online.dispatcher import LOG, Dispatcher
from lightning_magnet.scheduling.online.policies.methods import Method, PolicyChoice, policy_named
from lightning_magnet.scheduling.online.records import Decision, Move, Robot, Task, checked_node
from lightning_magnet.scheduling.online.site import Site, Spot
from lightning_magnet.scheduling.online.state import checks, reports
from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts
from lightning_magnet.scheduling.online.state.noise import Noise
from lightning_magnet.scheduling.online.state.part import Part

if TYPE_CHECKING:
    from lightning_magnet.planning.networks import ModelSource

_MINUTE = {"s": 60.0, "min": 1.0, "h": 1 / 60, "d": 1 / 1440}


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
        self._dispatcher = Dispatcher(state, policy, budget, as_count("remember", remember))
        for robot in robots:
            self.add_robot(robot, 0)

    @property
    def _state(self) -> FleetState:
        return self._dispatcher.state

    @property
    def now(self) -> float:
        """The latest time that it has been told."""
        return self._dispatcher.course.now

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
    def noise(self) -> Noise:
        """What it has learned: for `legs` and `work`, the `pace`, `deviation` and `longest` of their times."""
        return self._state.noise

    def decide(self, now: float) -> Decision:
        """The moves to begin now. Call it after the events of each moment, and at the last decision's `next_time`."""
        return self._dispatcher.decide(self._checked(now))

    def plan(self, now: float) -> list[Row]:
        """The rows of the plan for the pending tasks, which may yet change. Of a large backlog, it is the next part."""
        self._dispatcher.catch_up(self._checked(now))
        self._dispatcher.replan()
        return [entry._asdict() for entry in self._dispatcher.course.visits]

    def why(self, name: str) -> str:
        """A sentence on how a task stands. For a pending one, it says why no robot has been sent yet."""
        course = self._dispatcher.course
        job = self._job(name)
        if job is None:
            ended = course.ended[name]
            return f"task {name!r} was {ended.how}" + (f": {ended.why}" if ended.how == "dropped" else "")
        if job.team:
            team = " and ".join(map(repr, job.team))
            return f"task {name!r} has been {'sent to' if job.started is None else 'started by'} robot {team}"
        visits = [visit for visit in (*course.visits, *course.later) if visit.task in self._state.pending]
        return reasons.pending(self._state, job, visits, self.now)

    def save(self, path: str | PathLike[str]) -> None:
        """Write all that it knows to a JSON file, in one step."""
        from lightning_magnet.scheduling.online import storage

        storage.write(Path(path), storage.StoredFleet.of(self._dispatcher, self._choice))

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
            stored.restore(fleet._dispatcher)
        return fleet

    def add_task(self, task: Task, now: float) -> None:
        """A task has arrived. One that waits for a task that was dropped or cancelled is dropped too."""
        checks.require_task(task)
        now = self._checked(now, task)
        if not self._has_heard_of(task, now):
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
        if is_same and self._has_heard_of(dropoff, now) and (known is not None or self._has_heard_of(pickup, now)):
            return
        first = replace(self._opened(pickup, now), partner=dropoff.name, load=load)
        checks.require_on_the_map(self._state, f"task {dropoff.name!r}", Spot.of(dropoff), [first.spot])
        last = replace(self._opened(replace(dropoff, after={}), now), task=dropoff, partner=pickup.name, load=load)
        last.is_dropoff, last.predecessors, last.pickup_value = True, {pickup.name: 0.0}, pickup.value
        self._add([first, last], now)

    def start_task(self, name: str, now: float) -> None:
        """The team that was sent to a task has begun it."""
        now = self._checked(now)
        job = self._attempt(name, now)
        if job is None or job.started is not None:
            return
        checks.require_can_start(self._state, job)
        if job.stuck or job.yields or (self._state.no_shows and set(self._state.doubted).intersection(job.team)):
            self._dispatcher.surprise(now)
        self._dispatcher.pass_time(now)
        LOG.debug("%.12g: task %r has started", now, name)
        self._state.start(name, max(now, job.sent))

    def finish_task(self, name: str, now: float, *, by_hand: bool = False) -> None:
        """A task is done, however long it took.

        If it was done `by_hand`, any robots that were sent are recalled. To say that of a shipment, name its drop-off.
        """
        state, dispatcher = self._state, self._dispatcher
        now, by_hand = self._checked(now), arguments.switch("by_hand", by_hand)
        job = self._attempt(name, now, is_end=True)
        if job is None:
            return
        if by_hand:
            self._finish_by_hand(job, now)
            return
        is_timed = job.started is not None
        if not is_timed:  # the message of its start is late, or lost
            checks.require_can_start(state, job, "finished")
            forecast = next(move.start for move in state.forecast(job.sent).moves if move.task == name)
            state.start(name, max(job.sent, min(forecast, now)), is_timed=False)
        now = max(now, job.started or 0.0)
        (dispatcher.pass_time if dispatcher.is_as_planned(name, now) else dispatcher.surprise)(now)
        LOG.debug("%.12g: task %r has finished", now, name)
        state.finish(name, now, is_timed)
        dispatcher.note_end(job, now, "done")

    def _finish_by_hand(self, job: OpenTask, now: float) -> None:
        state, dispatcher, name = self._state, self._dispatcher, job.task.name
        if job.charger is not None:
            raise InputError(f"{name!r} is a stop at a charger. Cancel it, and report the robot's charge.")
        if job.partner is not None and not job.is_dropoff:
            raise InputError(f"task {name!r} is a pickup. If its load was carried by hand, name {job.partner!r}.")
        names = [name] if job.partner is None else [job.partner, name]
        dispatcher.surprise(now)
        dispatcher.recall(names, f"task {name!r} was done by hand")
        for each in names:
            dispatcher.note_end(state.jobs[each], now, "done")
            state.finish(each, now)

    def fail_task(self, name: str, now: float) -> None:
        """An attempt has failed. Its robots are free where they are, and the task is pending again.

        To have another robot try, pin it. To give it up, cancel it.
        """
        state, now = self._state, self._checked(now)
        job = self._attempt(name, now)
        if job is None or (job.last_ended > -math.inf and (now <= job.last_ended or not job.team)):
            return
        checks.require_can_start(state, job, "failed")
        self._dispatcher.surprise(now)
        self._dispatcher.recall([name], f"task {name!r} failed")
        if name in state.pending:
            state.pending[name].last_ended = now

    def change_task(self, task: Task, now: float) -> None:
        """An open task is now as given, whole. Robots that were sent are recalled if they no longer suit it."""
        checks.require_task(task)
        state, now = self._state, self._checked(now)
        job = self._job(task.name)
        if job is None or job.task == task or now < max(job.changed_at, job.arrived):
            return
        checks.require_changeable(state, job, task)
        opened = self._opened(replace(task, after={}) if job.is_dropoff else task, job.arrived)
        with located(f"task {task.name!r}"):
            self._require_supported([opened], state.positions, now)
        self._dispatcher.surprise(now)
        self._dispatcher.course.has_new_work = True
        if job.team and job.started is None and not reports.still_suits(state, job, opened, self.now):
            self._dispatcher.recall([task.name], f"task {task.name!r} has changed")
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
        job = self._job(name)
        if job is None or job.pinned == team or now < job.pinned_at:
            return
        ends = [job] if job.partner is None else [job, state.jobs[job.partner]]
        for end in ends:
            checks.require_pinnable(state, end, team)
        self._dispatcher.surprise(now)
        self._dispatcher.course.has_new_work = True
        for end in ends:
            end.pinned, end.pinned_at, end.left_out = team, now, None
        others = [end.task.name for end in ends if team and set(end.team) != set(team)]
        self._dispatcher.recall(others, f"task {name!r} is pinned to another robot")

    def cancel_task(self, name: str, now: float) -> None:
        """A task is no longer wanted, even if it has started. Those that wait for it are dropped.

        So is the other end of a shipment. A load that was on board is taken to have been removed.
        """
        now = self._checked(now)
        if self._attempt(name, now) is not None:
            self._dispatcher.surprise(now)
            self._dispatcher.drop(name, "it was cancelled", is_news=False)

    def add_robot(self, robot: Robot, now: float) -> None:
        """A robot has joined, or is back under its old name."""
        if not isinstance(robot, Robot):
            raise InputError(f"expected an lm.Robot, but got a {type(robot).__name__}.")
        state, course, now = self._state, self._dispatcher.course, self._checked(now)
        known, left = state.positions.get(robot.name), course.left.get(robot.name)
        if (known is not None and known.robot == robot) or (left is not None and left.was_lost and now < left.time):
            return
        checks.require_new_robot(state, robot)
        position = Whereabouts(robot, Spot.of(robot), max(now, robot.available), robot.pack.charge)
        with located(f"robot {robot.name!r}"):
            self._require_supported(list(state.jobs.values()), {robot.name: position}, now)
        self._dispatcher.surprise(now)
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
        if not self._has_robot(name):
            return
        robot = state.positions[name].robot
        with located(f"robot {name!r}"):
            spot = Spot(arguments.point("position", position), checked_node(node))
            if charge is not None and robot.battery is None:
                raise InputError("it reports a charge, but has no battery. Give it one when it joins.")
            charge = None if charge is None else as_number("charge", charge, most=robot.pack.capacity)
            finish = None if finish is None else as_number("finish", finish)
        is_located = position is not None or node is not None
        if is_located:
            checks.require_position(state, robot, spot)
        self._dispatcher.pass_time(now)
        if reports.take(state, name, now, self.now, spot if is_located else None, charge, finish):
            self._dispatcher.surprise(now)
        if is_located and state.site.closed:
            self._dispatcher.recall(reports.cut_off(state, name, self.now), "closed lanes are in its way")

    def lose_robot(self, name: str, now: float) -> None:
        """A robot can do no more. What it had not finished is pending again, and starts from the beginning.

        A load that it has on board stays there, so that its drop-off is dropped.
        """
        state, dispatcher, now = self._state, self._dispatcher, self._checked(now)
        if not self._has_robot(name) or now < state.heard[name]["joined"]:
            return
        dispatcher.surprise(now)
        dispatcher.recall([task for task, job in state.under_way.items() if name in job.team], f"{name!r} is lost")
        for job in state.cargo().get(name, ()):
            if job.task.name in state.jobs:
                dispatcher.drop(job.task.name, f"its load is on robot {name!r}, which is lost")
        dispatcher.dismiss(name, now, was_lost=True)

    def pause(self, now: float, robot: str | None = None) -> None:
        """A robot stands still until `resume`, or by default all do.

        It keeps its loads and a task that it has started. Its other moves are recalled, so that others can take them.
        """
        state, dispatcher = self._state, self._dispatcher
        names = self._switched(robot, self._checked(now), is_paused=True)
        started = [name for name, job in state.under_way.items() if job.started is not None and not job.yields]
        theirs = [name for name, job in state.under_way.items() if not set(job.team).isdisjoint(names)]
        held = state.forecast(self.now).held_by([name for name in theirs if name in started])
        reports.locate(state, names, self.now)
        dispatcher.recall([*(name for name in theirs if name not in started), *held], "a robot is paused")
        state.paused |= dict.fromkeys(names, self.now)

    def resume(self, now: float, robot: str | None = None) -> None:
        """A robot that was paused goes on, or by default all do."""
        for name in self._switched(robot, self._checked(now), is_paused=False):
            reports.resume(self._state, name, self.now)

    def _switched(self, robot: str | None, now: float, is_paused: bool) -> list[str]:
        """The robots for which a pause, or its end, is news."""
        state = self._state
        if robot is None and now >= state.paused_at:
            state.is_paused, state.paused_at = is_paused, now
        names = list(state.positions) if robot is None else [robot] * self._has_robot(robot)
        names = [name for name in names if reports.is_latest(state.heard[name], "pause", now)]
        if names := [name for name in names if (name in state.paused) != is_paused]:
            self._dispatcher.surprise(now)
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
        is_latest = reports.is_latest(state.lanes_heard.setdefault(one, {}), other, now)
        if not is_latest or ((one, other) in state.site.closed) == is_closed:
            return
        self._dispatcher.surprise(now)
        blocked = reports.before_a_lane_changes(state, (one, other) if is_closed else None, self.now)
        self._dispatcher.recall(blocked, f"the lane between {origin!r} and {target!r} is closed")
        state.site = replace(state.site, closed=tuple(sorted({(one, other)} ^ set(state.site.closed))))
        state.changed()

    def _checked(self, now: float, *new: Task) -> float:
        now = as_number("now", now)
        if now < self.now:
            tasks = [*new, *self._dispatcher.course.arrivals.recent]
            longest = max((OpenTask(task, 0.0, {}, 0.0).shortest for task in tasks), default=0.0)
            if self.now - now > (slight := max(longest, _MINUTE.get(self._state.site.time_unit or "", 0.0))):
                raise InputError(
                    f"now is {now:.12g}, but the fleet is at {self.now:.12g} already, and takes an event that is late "
                    f"by {slight:.12g} at most. If it holds still, tell it with the present time."
                )
        return now

    def _job(self, name: str) -> OpenTask | None:
        """None for one that has ended."""
        if isinstance(name, str) and name not in self._state.jobs and name in self._dispatcher.course.ended:
            return None
        require_known("task", name, self._state.jobs)
        return self._state.jobs[name]

    def _attempt(self, name: str, now: float, is_end: bool = False) -> OpenTask | None:
        """None also where a message is about an attempt, or a task of that name, that has ended."""
        job = self._job(name)
        if job is None or now < job.last_ended:
            return None
        return None if now == job.last_ended and (now < job.arrived or (is_end and job.shortest)) else job

    def _has_robot(self, name: str) -> bool:
        """False for one that has left."""
        if not (isinstance(name, str) and name in self._dispatcher.course.left):
            require_known("robot", name, self._state.positions)
        return name in self._state.positions

    def _has_heard_of(self, task: Task, now: float) -> bool:
        """Whether this arrival is one that it has been told of. A name may be used again once its task has ended."""
        if job := self._state.jobs.get(task.name):
            return job.task == task or (job.changed_at > -math.inf and now <= job.arrived)
        ended = self._dispatcher.course.ended.get(task.name)
        if ended is None or now > ended.arrived or (now >= ended.time and ended.how != "dropped"):
            return False
        return ended.was_changed or ended.task == task

    def _opened(self, task: Task, now: float) -> OpenTask:
        """A job for it, which is checked but not yet added."""
        state, course = self._state, self._dispatcher.course
        checks.require_sound_task(state, task, course.ended, course.left, self._dispatcher.remember)
        predecessors = {name: delay for name, delay in task.after.items() if name in state.jobs}
        waits = [course.ended[name].time + delay for name, delay in task.after.items() if name not in predecessors]
        namesake = course.ended.get(task.name)
        last_ended = -math.inf if namesake is None else namesake.time
        return OpenTask(task, max([task.release, *waits]), predecessors, now, last_ended=last_ended)

    def _add(self, jobs: list[OpenTask], now: float) -> None:
        state, course, name = self._state, self._dispatcher.course, jobs[0].task.name
        checks.require_room_for(state, [job.task for job in jobs])
        with located(f"task {name!r}"):
            self._require_supported(jobs, state.positions, now)
        self._dispatcher.surprise(now)
        course.has_new_work = True
        in_vain = self._awaited_in_vain(jobs[0])
        for job in jobs:
            LOG.debug("%.12g: task %r has arrived", now, job.task.name)
            course.arrivals.add(job.task, self.now)
            course.ended.pop(job.task.name, None)
            state.add(job)
        if in_vain:
            self._dispatcher.drop(name, in_vain)

    def _awaited_in_vain(self, job: OpenTask) -> str | None:
        ended = self._dispatcher.course.ended
        for name in job.task.after if job.started is None and not job.is_dropoff else ():
            if name not in job.predecessors and ended[name].how != "done":
                return f"it waits for task {name!r}, which will not be done"
        return None

    def _drop_if_it_waits_in_vain(self, job: OpenTask) -> None:
        if why := self._awaited_in_vain(job):
            self._dispatcher.drop(job.task.name, why)

    def _require_supported(self, jobs: list[OpenTask], positions: dict[str, Whereabouts], now: float) -> None:
        """Show the policy these jobs, the pending ones that they wait for, and these robots, with no batteries."""
        require_supported = self._dispatcher.policy.require_supported
        if require_supported is None or not (jobs and positions):
            return
        pending = self._state.pending
        predecessors = [pending[name] for job in jobs for name in job.predecessors if name in pending]
        sample = {job.task.name: job for job in [*predecessors, *jobs] if job.charger is None}
        robots = {name: at._replace(robot=replace(at.robot, battery=None)) for name, at in positions.items()}
        if sample:
            require_supported(Part(self._state, sample, robots).problem({}, now))
