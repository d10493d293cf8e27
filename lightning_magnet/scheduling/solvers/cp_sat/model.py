"""The CP-SAT model: a no-overlap constraint per robot and per clique, and a circuit per robot that travels."""

from dataclasses import dataclass

import numpy as np
from ortools.sat.python.cp_model import CpModel, CpSolver, Domain, IntervalVar, IntVar, LinearExpr, LinearExprT

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.data.partial_schedule import NOBODY, Solution, respecting_waits
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.cp_sat.grid import Grid

_HOME = -1


class BuildInterrupted(Exception):
    """The deadline passed while the model was being built."""


@dataclass(frozen=True)
class _Task:
    start: IntVar
    length: IntVar
    end: IntVar
    span: IntervalVar
    done: IntVar
    robots: dict[int, IntVar]  # whether each that can is in its team


class CpSatModel:
    """The schedules of some of a problem's tasks, which must include all that those wait for."""

    def __init__(self, data: ProblemData, tasks: IntArray, grid: Grid, deadline: Deadline) -> None:
        self.data = data
        self.grid = grid
        self.model = CpModel()
        self._deadline = deadline
        self._last = max(0, grid.latest(grid.end))
        self.makespan = self.model.new_int_var(0, self._last, "")
        self._spans: list[list[IntervalVar]] = [[] for _ in data.available]
        self._busy: list[list[LinearExprT]] = [[] for _ in data.available]
        self._arcs: list[dict[tuple[int, int], IntVar]] = []
        self._travel: list[LinearExprT] = []
        self.tasks = {task: self._add_task(task) for task in tasks.tolist()}
        self._add_waits()
        self._add_cliques()
        for robot, spans in enumerate(self._spans):
            self.model.add_no_overlap(spans)
            if data.travel.moves:
                self._add_route(robot)

    def _watch_the_clock(self) -> None:
        if self._deadline.passed:
            raise BuildInterrupted

    def _add_task(self, task: int) -> _Task:
        self._watch_the_clock()
        model, data, grid = self.model, self.data, self.grid
        usable = np.flatnonzero(data.duration[task] <= (grid.end - grid.origin) * (1 + 1e-12) + grid.times.step)
        durations = {robot: grid.span(data.duration[task, robot]) for robot in usable.tolist()}
        size = int(data.teams.first_visit[task + 1] - data.teams.first_visit[task])
        required = data.objective.value[task] == np.inf
        done = model.new_constant(1) if required else model.new_bool_var("")
        when_done = [] if required else [done]
        start = model.new_int_var(0, self._last, "")
        end = model.new_int_var(0, self._last, "")
        lengths = {*durations.values(), *([] if required and durations else [0])}
        length = model.new_int_var_from_domain(Domain.from_values(sorted(lengths)), "")
        robots = {robot: model.new_bool_var("") for robot in durations}
        model.add(start >= grid.earliest(data.release[task])).only_enforce_if(when_done)
        model.add(end <= grid.latest(data.deadline[task])).only_enforce_if(when_done)
        model.add(LinearExpr.sum(list(robots.values())) == size * done)
        if size == 1:
            model.add(length == LinearExpr.weighted_sum(list(robots.values()), list(durations.values())))
        elif durations:
            model.add_max_equality(length, [time * robots[robot] for robot, time in durations.items()])
        for bit, count in enumerate(data.teams.needs.of(task).tolist()):
            if count:
                holders = [chosen for robot, chosen in robots.items() if data.teams.holds[task, robot] >> bit & 1]
                model.add(LinearExpr.sum(holders) >= count * done)
        for robot, time in durations.items():
            chosen = robots[robot]
            if size == 1 or time == max(lengths):
                self._spans[robot].append(model.new_optional_fixed_size_interval_var(start, time, chosen, ""))
            else:
                self._spans[robot].append(model.new_optional_interval_var(start, length, end, chosen, ""))
            self._busy[robot].append(time * chosen)
            if data.available[robot] > data.release[task]:
                model.add(start >= grid.earliest(data.available[robot])).only_enforce_if(chosen)
            if data.shift_end[robot] < data.deadline[task]:
                model.add(end <= grid.latest(data.shift_end[robot])).only_enforce_if(chosen)
        return _Task(start, length, end, model.new_optional_interval_var(start, length, end, done, ""), done, robots)

    def _add_waits(self) -> None:
        links = self.data.predecessors
        for task, successor in self.tasks.items():
            self._watch_the_clock()
            for at in range(links.first[task], links.first[task + 1]):
                predecessor = self.tasks[links.task[at]]
                wait = self.model.add(successor.start >= predecessor.end + self.grid.span(links.delay[at]))
                if self.data.objective.value[task] < np.inf:
                    wait.only_enforce_if(successor.done)
                    self.model.add_implication(successor.done, predecessor.done)

    def _add_cliques(self) -> None:
        data = self.data
        self._cliques = []
        for members in data.clique_tasks().each():
            self._watch_the_clock()
            clique = [self.tasks[task] for task in members.tolist() if task in self.tasks]
            if len(clique) > 1:
                self._cliques.append(clique)
                self.model.add_no_overlap(task.span for task in clique)
        if data.sites.covered:
            return
        for task, variables in self.tasks.items():
            self._watch_the_clock()
            site = data.site[task]
            conflicts = data.sites.conflicts[data.sites.first_conflict[site] : data.sites.first_conflict[site + 1]]
            for other in np.flatnonzero(np.isin(data.site, conflicts[conflicts > site])).tolist():
                if other in self.tasks:
                    self.model.add_no_overlap([variables.span, self.tasks[other].span])

    def _add_route(self, robot: int) -> None:
        model, data, grid = self.model, self.data, self.grid
        if not self._arcs:
            self._distances = data.travel.table()
        legs = self._distances * data.travel.pace[robot]
        home = len(data.site) + robot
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
            if data.available[robot] + legs[home, task] <= grid.end * (1 + 1e-12):
                first = add_leg(_HOME, task, legs[home, task])
                model.add(here.start >= grid.earliest(data.available[robot] + legs[home, task])).only_enforce_if(first)
            if legs[task, home] <= grid.end:
                last = add_leg(task, _HOME, legs[task, home])
                back = here.end + grid.span(legs[task, home])
                model.add(back <= self.makespan).only_enforce_if(last)
                model.add(back <= grid.latest(data.shift_end[robot])).only_enforce_if(last)
            soonest = data.head[task] + data.shortest[task] + legs[task, : len(data.site)] + data.shortest
            in_time = soonest <= np.minimum(data.deadline, grid.end) * (1 + 1e-12)
            for other, there in mine.items():
                if other != task and in_time[other]:
                    taken = add_leg(task, other, legs[task, other])
                    model.add(there.start >= here.end + grid.span(legs[task, other])).only_enforce_if(taken)
        skipped = [(task + 1, task + 1, ~here.robots[robot]) for task, here in mine.items()]
        model.add_circuit([*((origin + 1, target + 1, taken) for (origin, target), taken in arcs.items()), *skipped])
        self._arcs.append(arcs)
        self._travel += travel
        if data.available[robot] >= grid.origin - (grid.end - grid.origin):
            self._busy[robot] += [*travel, min(0, grid.earliest(data.available[robot]))]

    def bound_the_makespan(self) -> None:
        for task in self.tasks.values():
            self.model.add(self.makespan >= task.end).only_enforce_if(task.done)
        # Implied by the no-overlaps, but these are what give the search its bounds.
        for robot, busy in enumerate(self._busy):
            self.model.add(LinearExpr.sum(busy) <= self.makespan)
            self.model.add(LinearExpr.sum(busy) <= max(0, self.grid.latest(self.data.shift_end[robot])))
        for clique in self._cliques:
            self.model.add(LinearExpr.sum([task.length for task in clique]) <= self.makespan)

    def dropped_value(self) -> LinearExpr:
        """In the grid's steps, of the model's own tasks."""
        value = self.data.objective.value
        optional = [task for task in self.tasks if value[task] < np.inf]
        return LinearExpr.sum([self.grid.values.down(value[task]) * (1 - self.tasks[task].done) for task in optional])

    def objective(self) -> tuple[LinearExpr, float]:
        """The objective in the product of the grid's steps of time and weight, and what to add to it in ticks."""
        weights = self.data.objective.weights
        grid = self.grid
        terms = [grid.weights.down(weights.makespan) * self.makespan]
        offset = weights.makespan * grid.origin
        if weights.travel and self._travel:
            travel = self.model.new_int_var(0, len(self._arcs) * (grid.span(grid.end) + 1), "")
            self.model.add(travel == LinearExpr.sum(self._travel))
            terms.append(grid.weights.down(weights.travel) * travel)
        for task, variables in self.tasks.items() if weights.lateness else ():
            due = self.data.objective.soft_deadline[task]
            if due < grid.end:
                late = self.model.new_int_var(0, self._last, "")
                self.model.add(late >= variables.end - max(0, grid.latest(due))).only_enforce_if(variables.done)
                terms.append(grid.weights.down(weights.lateness) * late)
                if due < grid.origin and self.data.objective.value[task] == np.inf:
                    offset += weights.lateness * (grid.origin - due)
                elif due < grid.origin:
                    terms.append(grid.weights.down(weights.lateness) * grid.span(grid.origin - due) * variables.done)
        return LinearExpr.sum(terms), offset

    def hint(self, solution: Solution) -> None:
        visits = self.data.teams.first_visit
        for task, variables in self.tasks.items():
            team = solution.robot[visits[task] : visits[task + 1]].tolist()
            if NOBODY not in team:
                self.model.add_hint(variables.start, self.grid.earliest(solution.start[task]))
            for robot, chosen in variables.robots.items():
                self.model.add_hint(chosen, robot in team)

    def read(self, solver: CpSolver) -> tuple[IntArray, IntArray]:
        """The order of the tasks that are done, and the robot in each visit."""
        visits = self.data.teams.first_visit
        robot = np.full(visits[-1], NOBODY)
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
                robot[visits[task] : visits[task + 1]] = team
                times[task] = solver.value(variables.start), solver.value(variables.end), stop[task]
        return respecting_waits(self.data, np.array(sorted(times, key=times.__getitem__), np.int64)), robot
