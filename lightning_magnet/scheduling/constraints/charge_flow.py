"""A robot's charge along its route in CP-SAT, and the way that it takes on each leg."""

import math
from typing import Any

import numpy as np
from ortools.sat.python.cp_model import IntVar, LinearExpr, LinearExprT

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.constraints.travel import HOME
from lightning_magnet.scheduling.constraints.variables import Halt, LegsFrom, Stay, Variables
from lightning_magnet.scheduling.constraints.ways import RobotWays, Slots, Station, Way

_FEWEST_UNITS, _MOST_UNITS = 2**26, 2**40  # in a full battery


class ChargeFlow:
    """A unit of charge is what a step of time at a charger gives, unless that is too coarse or too fine.

    Charge is rounded up and its use down. Rounding may cost a stop some steps of time, which it is given free.
    """

    def __init__(self, variables: Variables, robot: int, times: FloatArray, least_times: FloatArray) -> None:
        self._variables = variables
        self._model = variables.model
        self._robot = robot
        self._times = times
        self._least_times = least_times  # which `travel` has counted
        data, grid = variables.data, variables.grid
        self._battery = battery = data.batteries.of[robot]
        capacity = battery["capacity"] + 100 * battery["rounding"] or 1.0
        self._fill = max(1.0, capacity / battery["rate"] / grid.times.step)  # in steps
        self._gain = math.ceil(_FEWEST_UNITS / self._fill) if battery["charges"] else 0  # in each step
        self._unit = capacity / min(_MOST_UNITS, self._fill * self._gain or _MOST_UNITS)
        self._full = math.ceil(capacity / self._unit)
        self._has_stays = variables.slots is not Slots.IGNORED and self._gain > 0
        legs = np.count_nonzero(data.batteries.of["charges"]) * (len(variables.tasks) + 1)
        most_events = 2 * legs * len(variables.stations) ** 2
        self._free_steps = 1 + int(most_events) * (variables.slots is Slots.SHARED)
        self._ways = RobotWays(data, robot, variables.stations, times)
        self._empty_times: dict[tuple[int, bool], IntVar] = {}
        self._balance: list[LinearExprT] = []  # all that it gains and uses

    def constrain(self) -> None:
        variables, robot = self._variables, self._robot
        halts = {HOME: self._at_home()}
        halts |= {task: self._at_task(task) for task, each in variables.tasks.items() if robot in each.robots}
        targets: dict[int, dict[int, IntVar]] = {}
        for (origin, target), taken in variables.arcs[robot].items():
            if origin != target:
                targets.setdefault(origin, {})[target] = taken
        for origin, arcs in targets.items():
            self._add_legs(halts, origin, arcs)
        # Implied, but it tells how long the robot must charge for.
        self._model.add(halts[HOME].charge + LinearExpr.sum(self._balance) >= 0)

    def _used(self, time: float, use: str = "travel_use") -> int:
        return min(math.floor(time * self._battery[use] / self._unit), self._full + 1)

    def _new_charge(self) -> IntVar:
        return self._model.new_int_var(0, self._full, "")

    def _new_time(self) -> IntVar:
        return self._model.new_int_var(0, self._variables.last, "")

    def _at_home(self) -> Halt:
        """It is left first, and come to last."""
        model, data, grid = self._model, self._variables.data, self._variables.grid
        back = self._new_time()
        model.add(back <= self._variables.makespan)
        model.add(back <= max(0, grid.latest(data.shift_end[self._robot])))
        leave = model.new_constant(max(0, grid.earliest(data.available[self._robot])))
        charge = model.new_constant(math.ceil((self._battery["charge"] + 100 * self._battery["rounding"]) / self._unit))
        return Halt(come=back, go=leave, arriving=model.new_constant(0), charge=charge)

    def _at_task(self, task: int) -> Halt:
        """It works for as long as the slowest of the team."""
        each, durations = self._variables.tasks[task], self._variables.data.duration[task]
        halt = Halt(each.start, each.end, self._new_charge(), self._new_charge())
        mine = each.robots[self._robot]
        self._balance.append(-self._used(durations[self._robot], "work_use") * mine)
        for member, chosen in each.robots.items():
            if member == self._robot or (each.most > 1 and durations[member] > durations[self._robot]):
                used = self._used(durations[member], "work_use")
                self._model.add(halt.charge <= halt.arriving - used).only_enforce_if([mine, chosen])
                if self._gain == 1:
                    later = self._empty_time(halt, leaving=False) + each.durations[member] + used
                    self._model.add(self._empty_time(halt, leaving=True) >= later).only_enforce_if([mine, chosen])
        return halt

    def _empty_time(self, halt: Halt, leaving: bool) -> IntVar:
        """When charging from nothing would have had to begin, to have this charge by this time.

        No stop changes it, so its bounds pass along a route however the charging is split among the stops.
        """
        if (id(halt), leaving) not in self._empty_times:
            self._empty_times[id(halt), leaving] = time = self._model.new_int_var(
                -self._full, self._variables.last + 1, ""
            )
            self._model.add(time == (halt.go - halt.charge if leaving else halt.come - halt.arriving))
        return self._empty_times[id(halt), leaving]

    def _place(self, end: int) -> int:
        return len(self._variables.data.site) + self._robot if end == HOME else end

    def _ways_between(self, origin: int, target: int) -> list[Way]:
        data, grid, slots = self._variables.data, self._variables.grid, self._variables.slots
        leave = data.available[self._robot] if origin == HOME else data.head[origin] + data.shortest[origin]
        due = min(grid.end, data.shift_end[self._robot])
        if target != HOME:
            due = min(due, data.deadline[target]) - data.shortest[target]
        leg = self._place(origin), self._place(target), due - leave + 1e-12 * grid.end
        if not self._has_stays:
            return self._ways.best(*leg)
        if slots is Slots.SHARED:
            return self._ways.every(*leg, most_stations=len(self._variables.stations))
        return list(dict.fromkeys([*self._ways.best(*leg), *self._ways.every(*leg, most_stations=1)]))

    def _add_legs(self, halts: dict[int, Halt], origin: int, arcs: dict[int, IntVar]) -> None:
        variables, model = self._variables, self._model
        chosen: list[tuple[int, Way, IntVar]] = []
        for target, taken in arcs.items():
            variables.watch_the_clock()
            ways = self._ways_between(origin, target)
            literals = [taken] if len(ways) == 1 else [model.new_bool_var("") for _ in ways]
            model.add(LinearExpr.sum(literals) == taken)
            chosen += [(target, way, literal) for way, literal in zip(ways, literals)]
        most_stops = max((len(way.stations) for _, way, _ in chosen), default=0)
        most = min(variables.last, most_stops * math.ceil(self._fill + 1)) if self._gain else 0
        # Leaving a station for another and coming back can take any number of fills.
        most = variables.last // self._gain + most if most and variables.slots is Slots.SHARED else most
        charging = model.new_int_var(0, most, "")
        model.add(charging == 0).only_enforce_if([~taken for _, way, taken in chosen if way.stations])
        variables.busy[self._robot].append(charging)
        self._balance.append(self._gain * (charging + most_stops * self._free_steps))
        stays = self._add_stays(chosen, charging, most) if self._has_stays else {}
        variables.legs_from[self._robot, origin] = LegsFrom(halts[origin].go, charging, self._gain, chosen, stays)
        for target, way, taken in chosen:
            variables.watch_the_clock()
            detour = max(0.0, sum(way.hops) - self._least_times[self._place(origin), self._place(target)])
            self._add_travel(variables.grid.span(detour), taken)
            variables.add_leg_cost(way.cost, taken)
            self._balance.append(-sum(map(self._used, way.hops)) * taken)
            self._add_way(halts[origin], halts[target], way, charging, taken)
            if stays and way.stations:
                path = [halts[origin], *(stays[station] for station in way.stations), halts[target]]
                for here, there, hop in zip(path, path[1:], way.hops):
                    model.add(there.come >= here.go + variables.grid.span(hop)).only_enforce_if(taken)
                    model.add(there.arriving <= here.charge - self._used(hop)).only_enforce_if(taken)

    def _add_travel(self, time: int, taken: IntVar) -> None:
        if time:
            self._variables.legs.append(time * taken)
            self._variables.busy[self._robot].append(time * taken)

    def _add_way(self, here: Halt, there: Halt, way: Way, charging: IntVar, taken: IntVar) -> None:
        """With the first and the last hop in range, only the whole time at the chargers matters."""
        time = sum(map(self._variables.grid.span, way.hops))
        used = sum(map(self._used, way.hops)) - self._gain * self._free_steps * len(way.stations)
        plugged = charging if way.stations else 0
        rules: list[Any] = [
            there.come >= here.go + time + plugged,
            there.arriving <= here.charge - used + self._gain * plugged,
        ]
        if way.stations:
            rules += [here.charge >= self._used(way.hops[0]), there.arriving <= self._full - self._used(way.hops[-1])]
        if self._gain == 1:
            rules.append(self._empty_time(there, leaving=False) >= self._empty_time(here, leaving=True) + time + used)
        for rule in rules:
            self._model.add(rule).only_enforce_if(taken)

    def _add_stays(self, chosen: list[tuple[int, Way, IntVar]], charging: IntVar, most: int) -> dict[Station, Stay]:
        """One at each station on any of these ways, of which at most one way is taken."""
        model = self._model
        stays = {}
        lengths = []
        for station in dict.fromkeys(station for _, way, _ in chosen for station in way.stations):
            times = self._new_time(), self._new_time()
            length = model.new_int_var(0, most, "")
            stay = Stay(
                *times, self._new_charge(), self._new_charge(), self._robot, station, model.new_bool_var(""), length
            )
            model.add(stay.made == LinearExpr.sum([taken for _, way, taken in chosen if station in way.stations]))
            model.add(stay.go == 0).only_enforce_if(~stay.made)
            time, used = self._allow_an_outing(stay, length, most)
            model.add(stay.go >= stay.come + length + time)
            model.add(stay.charge <= stay.arriving - used + self._gain * (length + self._free_steps))
            stays[station] = stay
            lengths.append(length)
        model.add(charging == LinearExpr.sum(lengths))
        self._variables.stays += stays.values()
        return stays

    def _allow_an_outing(self, stay: Stay, length: IntVar, most: int) -> tuple[LinearExpr | int, LinearExpr | int]:
        """The time and the charge for leaving a contested station to charge at others, and coming back on one leg.

        However many such loops a schedule has, they take at least the shortest hop out and the shortest back, cost at
        least the cheapest, and share the other stations' slots between those. So no schedule is cut off, though not
        all that is left is one.
        """
        variables, model, here = self._variables, self._model, stay.station.place
        others = [station for station in variables.stations if station.place != here]
        if not (variables.slots is Slots.SHARED and stay.station.is_contested and others):
            return 0, 0
        places = [station.place for station in others]
        out, back = self._times[here, places].min(), self._times[places, here].min()
        leaves, come, go = model.new_bool_var(""), self._new_time(), self._new_time()
        stay.plugged = model.new_int_var(0, most, "")
        for station in others:
            plugged = model.new_int_var(0, most, "")
            stay.outings.append(Stay(come, go, stay.arriving, stay.charge, self._robot, station, leaves, plugged))
        away = LinearExpr.sum([outing.plugged for outing in stay.outings])
        variables.stays += stay.outings
        model.add(length == stay.plugged + away)
        model.add(go >= come + away)
        model.add(go == 0).only_enforce_if(~leaves)
        model.add_implication(leaves, stay.made)
        gained_here = self._gain * (stay.plugged + self._free_steps)
        model.add(come >= stay.come + variables.grid.span(out)).only_enforce_if(leaves)
        model.add(stay.go >= go + variables.grid.span(back)).only_enforce_if(leaves)
        model.add(stay.arriving + gained_here >= self._used(out)).only_enforce_if(leaves)
        model.add(stay.charge <= self._full - self._used(back) + gained_here).only_enforce_if(leaves)
        time = variables.grid.span(out) + variables.grid.span(back)
        self._add_travel(time, leaves)
        variables.add_leg_cost(self._ways.costs[here, places].min() + self._ways.costs[places, here].min(), leaves)
        return time * leaves, (self._used(out) + self._used(back)) * leaves
