"""The CP-SAT variables on which the constraints and the objective are written. Importing this loads OR-Tools."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from ortools.sat.python.cp_model import CpModel, Domain, IntervalVar, IntVar, LinearExprT

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.constraints.grid import Grid
from lightning_magnet.scheduling.constraints.ways import Slots, Station, Way, stations_of
from lightning_magnet.scheduling.data.problem_data import ProblemData


class BuildInterrupted(Exception):
    """The deadline passed while the model was being built."""


@dataclass(frozen=True)
class TaskVariables:
    start: IntVar
    length: IntVar
    end: IntVar
    span: IntervalVar
    done: IntVar
    when_done: list[IntVar]  # the condition of its constraints, which is empty if it is required
    robots: dict[int, IntVar]  # whether each that can is in its team
    durations: dict[int, int]  # on each of those
    size: int  # of its team, at least
    most: int  # which is more only where any team will do


@dataclass(eq=False)
class Halt:
    """When a robot with a battery comes to a place and goes, and its charge at those times."""

    come: IntVar
    go: IntVar
    arriving: IntVar
    charge: IntVar


@dataclass(eq=False)
class Stay(Halt):
    """At a station on one leg. The robot need not have a slot for all of it."""

    robot: int
    station: Station
    made: IntVar
    plugged: IntVar  # the time for which it has one
    shares: list[tuple[IntVar, IntVar, IntVar]] = field(default_factory=list)  # a period's start and length, and that
    outings: list["Stay"] = field(default_factory=list)  # at other stations, from which it comes back to this one


class LegsFrom(NamedTuple):
    """How a robot with a battery could go on from one task, or from home."""

    leave: IntVar
    charging: IntVar  # the time at chargers
    gain: int  # the units of charge in a step of that
    ways: list[tuple[int, Way, IntVar]]  # each with its target, and whether it is taken
    stays: dict[Station, Stay]  # none where slots are ignored


class Variables:
    """The schedules of some of a problem's tasks, which must include all that those wait for. Times are on the grid.

    Attributes:
        spans: For each robot, the intervals that it may work.
        busy: For each robot, the times that add up to no more than its end.
        cliques: Tasks that may not overlap, once `conflicts` has found them.
        arcs: For each robot, whether it takes each leg, once `travel` has made them.
        legs: The time of each of those, if it is taken.
        leg_costs: What is given as the cost of each, likewise, in the objective's steps.
        carriers: For each task with a load, whether each robot carries it, once `load` has made them.
        legs_from: For each robot with a battery and each origin, once `battery` has made them.
        stays: All that those have.
    """

    def __init__(self, data: ProblemData, tasks: IntArray, grid: Grid, deadline: Deadline, slots: Slots) -> None:
        self.data = data
        self.grid = grid
        self.model = CpModel()
        self._deadline = deadline
        self.last = max(0, grid.latest(grid.end))
        self.makespan = self.model.new_int_var(0, self.last, "")
        self.spans: list[list[IntervalVar]] = [[] for _ in data.available]
        self.busy: list[list[LinearExprT]] = [[] for _ in data.available]
        self.cliques: list[list[TaskVariables]] = []
        self.arcs: list[dict[tuple[int, int], IntVar]] = []
        self.legs: list[LinearExprT] = []
        self.leg_costs: list[LinearExprT] = []
        self.slots = slots
        self.stations = stations_of(data)
        self.carriers: dict[int, dict[int, IntVar]] = {}
        self.legs_from: dict[tuple[int, int], LegsFrom] = {}
        self.stays: list[Stay] = []
        sizes, most = data.team_size.tolist(), data.visit_count.tolist()
        self.tasks = {task: self._add_task(task, sizes[task], most[task]) for task in tasks.tolist()}

    def watch_the_clock(self) -> None:
        if self._deadline.passed:
            raise BuildInterrupted

    def each_task(self) -> Iterator[tuple[int, TaskVariables]]:
        """The items of `tasks`, for as long as there is time."""
        for item in self.tasks.items():
            self.watch_the_clock()
            yield item

    def add_leg_cost(self, cost: float, taken: IntVar) -> None:
        """The cost is as it is given, with no weight."""
        if cost:
            self.leg_costs.append(self.grid.fixed_cost(self.data.objective.weights.leg_costs * cost) * taken)

    def _add_task(self, task: int, size: int, most: int) -> TaskVariables:
        self.watch_the_clock()
        model, data, grid = self.model, self.data, self.grid
        usable = np.flatnonzero(data.duration[task] <= (grid.end - grid.origin) * (1 + 1e-12) + grid.times.step)
        durations = {robot: grid.span(data.duration[task, robot]) for robot in usable.tolist()}
        required = data.objective.value[task] == np.inf
        done = model.new_constant(1) if required else model.new_bool_var("")
        start = model.new_int_var(0, self.last, "")
        end = model.new_int_var(0, self.last, "")
        lengths = {*durations.values(), *([] if required and durations else [0])}
        length = model.new_int_var_from_domain(Domain.from_values(sorted(lengths)), "")
        robots = {robot: model.new_bool_var("") for robot in durations}
        for robot, time in durations.items():
            chosen = robots[robot]
            if most == 1 or time == max(lengths):
                self.spans[robot].append(model.new_optional_fixed_size_interval_var(start, time, chosen, ""))
            else:
                self.spans[robot].append(model.new_optional_interval_var(start, length, end, chosen, ""))
            self.busy[robot].append(time * chosen)
        span = model.new_optional_interval_var(start, length, end, done, "")
        return TaskVariables(start, length, end, span, done, [] if required else [done], robots, durations, size, most)
