"""Some of a live fleet's jobs and robots, as the problem that a policy is shown."""

import math
from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling import fields
from lightning_magnet.scheduling.arguments import Wait
from lightning_magnet.scheduling.equipment import Shipment
from lightning_magnet.scheduling.online.remaining import Snapshot
from lightning_magnet.scheduling.online.site import Spot
from lightning_magnet.scheduling.online.state.charge_needs import within_range
from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.forecast import earliest_start
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts, durations, is_later, just_after
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.subset import Parts

_MOST_PERMUTED = 4  # loads on one robot. More are taken in order of deadline


class Part(NamedTuple):
    """The robots are as their moves under way will leave them.

    What no policy need know of is written into the durations, so that it binds them all: a pin, the robot that has
    a load, a closed lane, and how far a robot's charge will take it.
    """

    state: FleetState
    jobs: dict[str, OpenTask]
    positions: dict[str, Whereabouts]

    @property
    def spots(self) -> list[Spot]:
        """Where the jobs are, and then the robots."""
        return [job.spot for job in self.jobs.values()] + [at.spot for at in self.positions.values()]

    def durations(self) -> FloatArray:
        """(jobs, robots) as they are expected, whatever the robots' charge."""
        jobs, positions = list(self.jobs.values()), self.positions.values()
        found = durations([job.task for job in jobs], [at.robot for at in positions]) * self.state.noise.work.pace
        for at, job in enumerate(jobs):
            if job.allowed:
                found[at, [name not in job.allowed for name in self.positions]] = np.inf
        if self.state.site.closed:
            found[~self.state.site.joined([job.spot for job in jobs], [at.spot for at in positions])] = np.inf
        return found

    def problem(self, finish: Mapping[str, float], now: float) -> SchedulingProblem:
        """In this part's order, after the jobs that have these finishes."""
        state, jobs, positions = self.state, list(self.jobs.values()), list(self.positions.values())
        robots = [at.robot for at in positions]
        number = {name: at for at, name in enumerate(self.jobs)}
        earliest = [earliest_start(job, state.near_under_way(job), finish) for job in jobs]
        given: Parts = fields.columns_of("task", [job.task for job in jobs]) | fields.columns_of("robot", robots)
        given["tasks"], given["robots"], given["battery"] = list(self.jobs), list(self.positions), None
        given["speed"] = [robot.speed and robot.speed / state.noise.legs.pace for robot in robots]
        given["duration"] = within_range(state, jobs, positions, self.durations())
        given["waits"] = [
            Wait(at, number[name], delay)
            for at, job in enumerate(jobs)
            for name, delay in job.predecessors.items()
            if name in number and name != job.partner
        ]
        if any(job.partner is not None or job.is_dropoff for job in jobs):
            self._add_loads(given, number, earliest, now)
        given |= state.site.settings_for(any(time is not None for time in given["soft_deadline"]))
        return Snapshot(
            now,
            given,
            earliest=earliest,
            free=[at.free for at in positions],
            points=[at.spot.point for at in positions],
            in_use=[name in state.in_use for name in self.positions],
            straight=state.site.ways is None,
            distances=lambda: state.site.distances(self.spots, [*(job.spot for job in jobs), *map(Spot.of, robots)]),
        ).remaining_problem()

    def _add_loads(self, given: Parts, number: Mapping[str, int], earliest: Sequence[float], now: float) -> None:
        """A load on board is a required delivery. The ends of a shipment share its value, so that each can pay."""
        given["shipments"] = []
        for at, job in enumerate(self.jobs.values()):
            if job.is_dropoff and job.partner in number:
                pickup = number[str(job.partner)]
                given["shipments"].append(Shipment(pickup, at, job.load))
                values = given["value"][pickup], given["value"][at]
                given["value"][pickup] = given["value"][at] = None if None in values else sum(values) / 2
        cargo = self.state.cargo()
        for robot, (name, position) in enumerate(self.positions.items()):
            on_board = [job for job in cargo.get(name, ()) if not job.team]
            shown = {number[job.task.name]: job for job in on_board if job.task.name in number}
            if (given["duration"][list(shown), robot] == np.inf).any():  # it must charge first
                given["duration"][:, robot] = np.inf
                continue
            if given["payload"][robot] is not None:
                hidden = sum(job.load for job in on_board if job.task.name not in number)
                given["payload"][robot] = max(given["payload"][robot] - hidden, sum(j.load for j in shown.values()))
            for at, job in shown.items():
                given["delivery"][at], given["value"][at] = job.load, None
            if shown:
                self._make_room(given, robot, position._replace(free=max(now, position.free)), shown, earliest)

    def _make_room(
        self, given: Parts, robot: int, position: Whereabouts, loads: dict[int, OpenTask], earliest: Sequence[float]
    ) -> None:
        """Loads are delivered even late. So the fewest deadlines become soft, and the shift grows if it must."""

        def delivered(order: Sequence[int]) -> tuple[int, float, list[int]]:
            spot, time, late = position.spot, position.free, []
            for at in order:
                job = loads[at]
                time = max(time + self.state.leg(position.robot, spot, job.spot), earliest[at])
                spot, time = job.spot, time + given["duration"][at, robot]
                late += [at] if job.task.deadline is not None and is_later(time, job.task.deadline) else []
            return len(late), time + self.state.way_home(position.robot, spot), late

        by_deadline = sorted(loads, key=lambda at: loads[at].lapse)
        _, end, late = min(map(delivered, permutations(loads) if len(loads) <= _MOST_PERMUTED else [by_deadline]))
        for at in late:
            given["soft_deadline"][at] = min(given["deadline"][at], given["soft_deadline"][at] or math.inf)
            given["deadline"][at] = None
        if given["shift_end"][robot] is not None and is_later(end, given["shift_end"][robot]):
            given["shift_end"][robot] = just_after(end)
