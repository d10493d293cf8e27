"""The CP-SAT model: a no-overlap constraint per robot and per zone, and a circuit per robot that travels."""

from dataclasses import dataclass

import numpy as np
from ortools.sat.python.cp_model import CpModel, CpSolver, Domain, IntervalVar, IntVar, LinearExpr, LinearExprT

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.grid import Grid
from lightning_magnet.scheduling.state import NOBODY, Solution, respecting_waits

_HOME = -1


class OutOfTime(Exception):
    """The deadline passed while the model was being built."""


@dataclass(frozen=True)
class _Task:
    start: IntVar
    length: IntVar
    end: IntVar
    span: IntervalVar
    done: IntVar
    robots: dict[int, IntVar]  # whether each that can is in its team


class Model:
    """The schedules of some of a shop's tasks, which must include all that those wait for."""

    def __init__(self, shop: Shop, tasks: IntArray, grid: Grid, deadline: Deadline) -> None:
        self.shop = shop
        self.grid = grid
        self.model = CpModel()
        self._deadline = deadline
        self._last = max(0, grid.latest(grid.end))
        self.makespan = self.model.new_int_var(0, self._last, "")
        self._spans: list[list[IntervalVar]] = [[] for _ in shop.available]
        self._busy: list[list[LinearExprT]] = [[] for _ in shop.available]
        self._arcs: list[dict[tuple[int, int], IntVar]] = []
        self._travel: list[LinearExprT] = []
        self.tasks = {task: self._add_task(task) for task in tasks.tolist()}
        self._add_waits()
        self._add_zones()
        for robot, spans in enumerate(self._spans):
            self.model.add_no_overlap(spans)
            if shop.travel.moves:
                self._add_route(robot)

    def _watch_the_clock(self) -> None:
        if self._deadline.passed:
            raise OutOfTime

    def _add_task(self, task: int) -> _Task:
        self._watch_the_clock()
        model, shop, grid = self.model, self.shop, self.grid
        usable = np.flatnonzero(shop.duration[task] <= (grid.end - grid.origin) * (1 + 1e-12) + grid.times.step)
        durations = {robot: grid.span(shop.duration[task, robot]) for robot in usable.tolist()}
        size = int(shop.teams.first_seat[task + 1] - shop.teams.first_seat[task])
        required = shop.goal.value[task] == np.inf
        done = model.new_constant(1) if required else model.new_bool_var("")
        when_done = [] if required else [done]
        start = model.new_int_var(0, self._last, "")
        end = model.new_int_var(0, self._last, "")
        lengths = {*durations.values(), *([] if required and durations else [0])}
        length = model.new_int_var_from_domain(Domain.from_values(sorted(lengths)), "")
        robots = {robot: model.new_bool_var("") for robot in durations}
        model.add(start >= grid.earliest(shop.release[task])).only_enforce_if(when_done)
        model.add(end <= grid.latest(shop.deadline[task])).only_enforce_if(when_done)
        model.add(LinearExpr.sum(list(robots.values())) == size * done)
        if size == 1:
            model.add(length == LinearExpr.weighted_sum(list(robots.values()), list(durations.values())))
        elif durations:
            model.add_max_equality(length, [time * robots[robot] for robot, time in durations.items()])
        for bit, count in enumerate(shop.teams.needs.of(task).tolist()):
            if count:
                holders = [chosen for robot, chosen in robots.items() if shop.teams.holds[task, robot] >> bit & 1]
                model.add(LinearExpr.sum(holders) >= count * done)
        for robot, time in durations.items():
            chosen = robots[robot]
            if size == 1 or time == max(lengths):
                self._spans[robot].append(model.new_optional_fixed_size_interval_var(start, time, chosen, ""))
            else:
                self._spans[robot].append(model.new_optional_interval_var(start, length, end, chosen, ""))
            self._busy[robot].append(time * chosen)
            if shop.available[robot] > shop.release[task]:
                model.add(start >= grid.earliest(shop.available[robot])).only_enforce_if(chosen)
            if shop.shift_end[robot] < shop.deadline[task]:
                model.add(end <= grid.latest(shop.shift_end[robot])).only_enforce_if(chosen)
        return _Task(start, length, end, model.new_optional_interval_var(start, length, end, done, ""), done, robots)

    def _add_waits(self) -> None:
        links = self.shop.awaited
        for task, waiting in self.tasks.items():
            self._watch_the_clock()
            for at in range(links.first[task], links.first[task + 1]):
                awaited = self.tasks[links.task[at]]
                wait = self.model.add(waiting.start >= awaited.end + self.grid.span(links.delay[at]))
                if self.shop.goal.value[task] < np.inf:
                    wait.only_enforce_if(waiting.done)
                    self.model.add_implication(waiting.done, awaited.done)

    def _add_zones(self) -> None:
        shop = self.shop
        self._zones = []
        for members in shop.zone_tasks().each():
            self._watch_the_clock()
            zone = [self.tasks[task] for task in members.tolist() if task in self.tasks]
            if len(zone) > 1:
                self._zones.append(zone)
                self.model.add_no_overlap(task.span for task in zone)
        if shop.sites.covered:
            return
        for task, variables in self.tasks.items():
            self._watch_the_clock()
            site = shop.site[task]
            near = shop.sites.near[shop.sites.near_first[site] : shop.sites.near_first[site + 1]]
            for other in np.flatnonzero(np.isin(shop.site, near[near > site])).tolist():
                if other in self.tasks:
                    self.model.add_no_overlap([variables.span, self.tasks[other].span])

    def _add_route(self, robot: int) -> None:
        model, shop, grid = self.model, self.shop, self.grid
        if not self._arcs:
            self._distances = shop.travel.table()
        legs = self._distances * shop.travel.pace[robot]
        home = len(shop.site) + robot
        mine = {task: variables for task, variables in self.tasks.items() if robot in variables.robots}
        arcs = {(_HOME, _HOME): model.new_bool_var("")}
        travel: list[LinearExprT] = []

        def add_leg(origin: int, target: int, time: float) -> IntVar:
            arcs[origin, target] = taken = model.new_bool_var("")
            travel.append(grid.span(time) * taken)
            return taken

        for task, here in mine.items():
            self._watch_the_clock()
            model.add_implication(arcs[_HOME, _HOME], ~here.robots[robot])
            if shop.available[robot] + legs[home, task] <= grid.end * (1 + 1e-12):
                first = add_leg(_HOME, task, legs[home, task])
                model.add(here.start >= grid.earliest(shop.available[robot] + legs[home, task])).only_enforce_if(first)
            if legs[task, home] <= grid.end:
                last = add_leg(task, _HOME, legs[task, home])
                back = here.end + grid.span(legs[task, home])
                model.add(back <= self.makespan).only_enforce_if(last)
                model.add(back <= grid.latest(shop.shift_end[robot])).only_enforce_if(last)
            soonest = shop.head[task] + shop.shortest[task] + legs[task, : len(shop.site)] + shop.shortest
            in_time = soonest <= np.minimum(shop.deadline, grid.end) * (1 + 1e-12)
            for other, there in mine.items():
                if other != task and in_time[other]:
                    taken = add_leg(task, other, legs[task, other])
                    model.add(there.start >= here.end + grid.span(legs[task, other])).only_enforce_if(taken)
        skipped = [(task + 1, task + 1, ~here.robots[robot]) for task, here in mine.items()]
        model.add_circuit([*((origin + 1, target + 1, taken) for (origin, target), taken in arcs.items()), *skipped])
        self._arcs.append(arcs)
        self._travel += travel
        if shop.available[robot] >= grid.origin - (grid.end - grid.origin):
            self._busy[robot] += [*travel, min(0, grid.earliest(shop.available[robot]))]

    def bound_the_makespan(self) -> None:
        for task in self.tasks.values():
            self.model.add(self.makespan >= task.end).only_enforce_if(task.done)
        # Implied by the no-overlaps, but these are what give the search its bounds.
        for robot, busy in enumerate(self._busy):
            self.model.add(LinearExpr.sum(busy) <= self.makespan)
            self.model.add(LinearExpr.sum(busy) <= max(0, self.grid.latest(self.shop.shift_end[robot])))
        for zone in self._zones:
            self.model.add(LinearExpr.sum([task.length for task in zone]) <= self.makespan)

    def dropped_value(self) -> LinearExpr:
        """In the grid's steps, of the model's own tasks."""
        value = self.shop.goal.value
        optional = [task for task in self.tasks if value[task] < np.inf]
        return LinearExpr.sum([self.grid.values.down(value[task]) * (1 - self.tasks[task].done) for task in optional])

    def objective(self) -> tuple[LinearExpr, float]:
        """The objective in the product of the grid's steps of time and weight, and what to add to it in ticks."""
        weights = self.shop.goal.weights
        grid = self.grid
        terms = [grid.weights.down(weights.makespan) * self.makespan]
        offset = weights.makespan * grid.origin
        if weights.travel and self._travel:
            travel = self.model.new_int_var(0, len(self._arcs) * (grid.span(grid.end) + 1), "")
            self.model.add(travel == LinearExpr.sum(self._travel))
            terms.append(grid.weights.down(weights.travel) * travel)
        for task, variables in self.tasks.items() if weights.lateness else ():
            due = self.shop.goal.soft_deadline[task]
            if due < grid.end:
                late = self.model.new_int_var(0, self._last, "")
                self.model.add(late >= variables.end - max(0, grid.latest(due))).only_enforce_if(variables.done)
                terms.append(grid.weights.down(weights.lateness) * late)
                if due < grid.origin and self.shop.goal.value[task] == np.inf:
                    offset += weights.lateness * (grid.origin - due)
                elif due < grid.origin:
                    terms.append(grid.weights.down(weights.lateness) * grid.span(grid.origin - due) * variables.done)
        return LinearExpr.sum(terms), offset

    def hint(self, solution: Solution) -> None:
        seats = self.shop.teams.first_seat
        for task, variables in self.tasks.items():
            team = solution.robot[seats[task] : seats[task + 1]].tolist()
            if NOBODY not in team:
                self.model.add_hint(variables.start, self.grid.earliest(solution.start[task]))
            for robot, chosen in variables.robots.items():
                self.model.add_hint(chosen, robot in team)

    def read(self, solver: CpSolver) -> tuple[IntArray, IntArray]:
        """The order of the tasks that are done, and the robot in each seat."""
        seats = self.shop.teams.first_seat
        robot = np.full(seats[-1], NOBODY)
        stop = dict.fromkeys(self.tasks, 0)
        for arcs in self._arcs:
            following = dict(ends for ends, taken in arcs.items() if solver.boolean_value(taken))
            task = following[_HOME]
            for position in range(len(following) - 1):
                stop[task] = max(stop[task], position)
                task = following[task]
        times = {}
        for task, variables in self.tasks.items():
            if solver.boolean_value(variables.done):
                team = [member for member, chosen in variables.robots.items() if solver.boolean_value(chosen)]
                robot[seats[task] : seats[task + 1]] = team
                times[task] = solver.value(variables.start), solver.value(variables.end), stop[task]
        return respecting_waits(self.shop, np.array(sorted(times, key=times.__getitem__), np.int64)), robot
