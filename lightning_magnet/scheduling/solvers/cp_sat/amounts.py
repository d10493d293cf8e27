"""How long each stop of a CP-SAT solution lasts.

Amounts of charge are continuous, and those on the grid are rounded the lenient way. So a linear program finds the best
ones for the same teams, routes and order, and with them the schedule is feasible without any allowance for the grid.
"""

from typing import Any

import numpy as np
from ortools.linear_solver import pywraplp

from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.scheduling.constraints.ways import Station
from lightning_magnet.scheduling.data.batteries import STOP
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.cp_sat.steps import RouteStep

# Deadlines have room for rounding. The program keeps out of some of it, so that the times can be added up again.
_MARGIN_OF_A_TASK, _MARGIN_OF_A_TIME = 2e-10, 2e-15


def timed_stops(data: ProblemData, steps: list[RouteStep], origin: float) -> Records | None:
    """None if no amounts make these steps feasible. None of them need start before `origin`."""
    program = _Program(data, origin)
    for step in steps:
        program.add(step)
    lengths = program.solve()
    if lengths is None:
        return None
    stops = []
    turn = 0
    for step in _without_needless_stops(data, steps, lengths, program.distances):
        if step.station is None:
            turn += 1
        else:
            stops.append((step.team[0], program.chargers[step], turn, 0.0, lengths[step]))
    return np.array(stops, STOP)


def _without_needless_stops(
    data: ProblemData, steps: list[RouteStep], lengths: dict[RouteStep, float], distances: np.ndarray
) -> list[RouteStep]:
    """One that gives no charge stays only as a short cut, in distance or in cost."""
    kept = list(steps)
    tables = [table for table in (distances, data.objective.given.legs) if table.size]
    for stop in (step for step, length in lengths.items() if not length):
        home = len(data.site) + stop.team[0]
        route = [step for step in kept if stop.team[0] in step.team]
        places = [home, *(step.place for step in route), home]
        before, here, after = places[route.index(stop) :][:3]
        if all(table[before, after] <= (table[before, here] + table[here, after]) * (1 + 1e-15) for table in tables):
            kept.remove(stop)
    return kept


class _Program:
    """Times count from the origin in the problem's usual unit, and charge is a share of the robot's capacity."""

    def __init__(self, data: ProblemData, origin: float) -> None:
        self._data = data
        self._origin = origin
        self._solver = pywraplp.Solver.CreateSolver("GLOP")
        self._solver.SetSolverSpecificParametersAsString("primal_feasibility_tolerance: 1e-12 use_preprocessing: false")
        self.distances = data.travel.table()
        self.chargers: dict[RouteStep, int] = {}
        batteries = data.batteries.of
        self._capacity = np.where(batteries["capacity"] > 0, batteries["capacity"], 1.0)
        self._place = list(range(len(data.site), len(data.site) + len(batteries)))
        self._free: list[Any] = np.maximum(0, self._moment(data.available)).tolist()
        self._charge: list[Any] = (batteries["charge"] / self._capacity).tolist()
        self._finish: dict[int, Any] = {}
        self._amounts: dict[RouteStep, Any] = {}
        self._last_start: dict[Station, Any] = {}
        self._last_in_slot: dict[tuple[Station, int], tuple[RouteStep, Any]] = {}  # and when it ends
        self._makespan = self._new()
        self._costs = [data.objective.weights.makespan * self._makespan]
        self._margin = _MARGIN_OF_A_TASK * data.duration.min(initial=data.unit, where=data.duration > 0)

    def _new(self, least: float = 0.0, most: float = np.inf) -> Any:
        return self._solver.NumVar(least, most, "")

    def _moment(self, time: Any) -> Any:
        return (time - self._origin) / self._data.unit

    def _finish_by(self, finish: Any, due: float) -> None:
        self._solver.Add(self._makespan >= finish)
        if due < np.inf:
            self._solver.Add(finish <= float(self._moment(due * (1 - _MARGIN_OF_A_TIME) - self._margin)))

    def _go(self, robot: int, target: int, start: Any, work: float = 0.0) -> None:
        data, battery = self._data, self._data.batteries.of[robot]
        time = float(self.distances[self._place[robot], target] * data.travel.pace[robot])
        self._solver.Add(start >= self._free[robot] + time / data.unit)
        self._place[robot] = target
        if battery["limits"]:
            used = float((battery["travel_use"] * time + battery["work_use"] * work) / self._capacity[robot])
            left = self._new(-battery["rounding"] / self._capacity[robot] / 100)
            self._solver.Add(left == self._charge[robot] - used)
            self._charge[robot] = left

    def add(self, step: RouteStep) -> None:
        finish = self._add_task(step) if step.station is None else self._add_stop(step, step.station)
        for robot in step.team:
            self._free[robot] = finish

    def _add_task(self, step: RouteStep) -> Any:
        data, task = self._data, step.place
        length = float(data.duration[task, step.team].max())
        start = self._new(self._moment(data.release[task]))
        for robot in step.team:
            self._go(robot, task, start, length)
        links = data.predecessors
        for at in range(links.first[task], links.first[task + 1]):
            self._solver.Add(start >= self._finish[links.task[at]] + float(links.delay[at]) / data.unit)
        near = set(data.sites.conflicts[slice(*data.sites.first_conflict[data.site[task] :][:2])].tolist())
        for other, until in self._finish.items():
            if data.site[other] in near:
                self._solver.Add(start >= until)
        self._finish[task] = finish = start + length / data.unit
        self._finish_by(finish, data.deadline[task])
        ramps = data.objective.ramps[task]
        for due, rate in zip(ramps["due"].tolist(), data.objective.weighted(ramps).tolist()):
            if due < np.inf:
                late = self._new()
                self._solver.Add(late >= finish - max(0.0, self._moment(due)))
                self._costs.append(rate * late)
        return finish

    def _add_stop(self, step: RouteStep, station: Station) -> Any:
        data, robot = self._data, step.team[0]
        battery = data.batteries.of[robot]
        start = self._new()
        self._go(robot, station.place, start)
        self._amounts[step] = amount = self._new(most=float(step.charges))
        self._charge[robot] += amount
        self._solver.Add(self._charge[robot] <= float(battery["capacity"] > 0))
        finish = start + amount * float(self._capacity[robot] / battery["rate"] / data.unit)
        self.chargers[step] = station.place - data.batteries.first_charger
        if station.slots and step.charges:
            self.chargers[step] = station.slots[self._take_a_slot(step, station, start, finish)]
        return finish

    def _take_a_slot(self, step: RouteStep, station: Station, start: Any, finish: Any) -> int:
        """The one that is free first on the grid. Stops start in their order, as slots are dealt out so."""
        if not station.is_contested:
            return int(np.count_nonzero(self._data.batteries.of["charges"][: step.team[0]]))
        last = [self._last_in_slot.get((station, slot)) for slot in range(len(station.slots))]
        slot = int(np.argmin([-1 if each is None else each[0].end for each in last]))
        if (previous := last[slot]) is not None:
            self._solver.Add(start >= previous[1])
        self._solver.Add(start >= self._last_start.get(station, 0.0))
        self._last_start[station] = start
        self._last_in_slot[station, slot] = step, finish
        return slot

    def solve(self) -> dict[RouteStep, float] | None:
        """The length of each stop. Charge that is never used helps no term, so any weight keeps it at the least."""
        data, solver = self._data, self._solver
        for robot, place in enumerate(self._place):
            if place != (home := len(data.site) + robot):
                back = self._new()
                self._go(robot, home, back)
                self._finish_by(back, data.shift_end[robot])
        scale = data.objective.weights.makespan + float(data.objective.usual_rates().sum()) or 1.0
        solver.Minimize(solver.Sum(self._costs) / scale + solver.Sum(self._amounts.values()))
        if solver.Solve() != solver.OPTIMAL:
            return None
        lengths = {}
        for step, amount in self._amounts.items():
            battery = data.batteries.of[step.team[0]]
            charge = amount.solution_value() * self._capacity[step.team[0]]
            lengths[step] = float(charge / battery["rate"]) if charge > battery["rounding"] / 10 else 0.0
        return lengths
