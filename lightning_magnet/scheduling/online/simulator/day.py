"""A problem played through time: it tells a fleet of each event as it happens, and carries out the fleet's moves.

The robots know only their orders. How long things really take is kept here, and the fleet learns of it by events.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.history import DayRecord, Ending, Trip
from lightning_magnet.scheduling.online.fleet import Fleet
from lightning_magnet.scheduling.online.records import Decision, Move, Robot
from lightning_magnet.scheduling.online.replanning.changes import disruptions
from lightning_magnet.scheduling.online.simulator.disturbances import Disturbances, generators
from lightning_magnet.scheduling.online.simulator.drops import Inquiry
from lightning_magnet.scheduling.online.simulator.records import arrivals_of, robot_of, site_of, tasks_of
from lightning_magnet.scheduling.online.simulator.trips import TripLog
from lightning_magnet.scheduling.online.site import Site, Spot
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem


class Log(NamedTuple):
    """What happened."""

    history: DayRecord
    plan: Schedule
    stretch: FloatArray  # (tasks,) each one's true duration over its stated one
    seconds: list[float]  # of each decision for which the policy was asked
    changes: int
    has_exact_legs: bool
    lowest_charges: dict[int, float]  # by robot


@dataclass(eq=False)
class _Order:
    """The moves to one task or stop."""

    name: str
    task: int | None
    charger: int | None
    spot: Spot
    sent: float
    length: float  # of a stop
    after: set[str]  # the orders that must end first
    leg_stretch: float
    earliest: float = 0.0
    team: list["_Body"] = field(default_factory=list)
    start: float | None = None
    finish: float = math.inf


@dataclass(eq=False)
class _Body:
    """A robot as it really is, before its first order."""

    number: int
    robot: Robot
    spot: Spot
    free: float
    charge: float
    last_row: tuple[Spot, float]  # where and when its last task or stop ended
    spare_charge: list[float]  # above its reserve, before each of its trips and now
    lowest: float
    orders: deque[_Order] = field(default_factory=deque)
    leave: float = 0.0  # for the first of them
    arrive: float = 0.0


class SimulatedWorld:
    """Each task's noise is drawn as it arrives, so that it depends neither on the policy nor on later tasks."""

    def __init__(self, problem: SchedulingProblem, fleet: Fleet, disturbances: Disturbances, seed: int) -> None:
        self._problem = problem
        self._fleet = fleet
        self._disturbances = disturbances
        self._site = Site.checked(**site_of(problem))
        self._tasks = tasks_of(problem)
        self._arrivals = deque(arrivals_of(problem))
        *of_work, of_legs, self._of_stops = generators(seed, 5)
        self._losses = deque(sorted((time, at) for at, time in disturbances.losses(problem, of_work[0]).items()))
        in_order = [task for _, task in self._arrivals]
        self._stretch, self._leg_stretch = np.ones((2, problem.shape[0]))
        self._stretch[in_order] = disturbances.work_stretches(of_work, len(in_order))
        self._leg_stretch[in_order] = disturbances.leg_stretches(of_legs, len(in_order))
        self._numbers = {task.name: at for at, task in enumerate(self._tasks)}
        self._shipments = {shipment.pickup: shipment for shipment in problem.shipments}
        self._chargers = {dock.name: at for at, dock in enumerate(self._site.docks)}
        self._bodies = {body.robot.name: body for body in map(self._body, range(problem.shape[1]))}
        self._orders: dict[str, _Order] = {}
        self._finishes: dict[str, float] = {}
        self._known = np.full(problem.shape[0], np.inf)
        self._given_up: dict[int, float] = {}
        self._lost = np.full(problem.shape[1], np.inf)
        self._interrupted: defaultdict[int, list[int]] = defaultdict(list)  # the failed robots, by task
        self._trips = TripLog(problem.shape[1])
        self.entries: list[tuple[int, int, float, float]] = []  # the task, robot, start and finish, as each ends
        self._seconds: list[float] = []
        self._changes = 0
        self._wake_at: float | None = min(problem.available.tolist(), default=None)  # if nothing happens before

    def _body(self, number: int) -> _Body:
        robot = robot_of(self._problem, number)
        home, charge = Spot.of(robot), robot.pack.charge
        spare = [charge - robot.pack.reserve]
        return _Body(number, robot, home, robot.available, charge, (home, robot.available), spare, charge)

    def play(self) -> Log:
        while (now := self.next_decision()) is not None:
            self.carry_out(self._fleet.decide(now), now)
        return self.log()

    def next_decision(self) -> float | None:
        """Let time pass until something happens, tell the fleet, and return that time. None at the end of the day."""
        times = [self._next_event(order) for order in self._orders.values()]
        times += [self._arrivals[0][0]] if self._arrivals else []
        times += [] if self._wake_at is None else [self._wake_at]
        now = min(times, default=math.inf)
        if now == math.inf:
            return None
        now = min(now, self._losses[0][0]) if self._losses else now
        if not (self._tell_events(now) or now == self._wake_at):
            for order in [order for order in self._orders.values() if self._next_event(order) <= now]:
                self._start(order, now)
        return now

    def carry_out(self, decision: Decision, now: float) -> None:
        self._take_back((str(move.task) for move in decision.recalled), now)
        for move in decision.moves:
            self._give(move, now)
        self._given_up |= {self._numbers[name]: now for name in decision.dropped}
        self._changes += disruptions(decision.changes)
        if decision.replanned:
            self._seconds.append(decision.seconds)
        self._wake_at = decision.next_time

    def log(self) -> Log:
        bodies = list(self._bodies.values())
        drops = Inquiry(self._problem, self._trips.trips(), self._known, self._lost, self._interrupted).drops()
        self._trips.end_the_day(self._problem, [body.spare_charge for body in bodies])
        known = {task: time for task, time in enumerate(self._known.tolist()) if time < math.inf}
        history = DayRecord(self._trips.trips(), tuple(self._trips.failures), drops, known, self._given_up)
        task, robot, start, finish = np.reshape(self.entries, (-1, 4)).T
        columns = task.astype(np.int64), robot.astype(np.int64), start, finish
        plan = Schedule(*columns, history=history, charging=self._trips.charging())
        lowest = {body.number: body.lowest for body in bodies if body.robot.battery is not None}
        return Log(history, plan, self._stretch, self._seconds, self._changes, not self._disturbances.noise, lowest)

    def _give(self, move: Move, now: float) -> None:
        body = self._bodies[move.robot]
        if move.task is None:
            self._trips.add(Trip(body.number, None, None, move.leave, move.finish, None, move.finish, Ending.DONE))
            return
        if move.task not in self._orders:
            self._orders[move.task] = self._order(move, move.task, now)
        order = self._orders[move.task]
        order.team.append(body)
        body.orders.append(order)
        if len(body.orders) == 1:
            self._set_out(body)

    def _order(self, move: Move, name: str, now: float) -> _Order:
        after = set(move.after)
        if move.charger is not None:
            charger = self._chargers[move.charger]
            stretch = float(self._disturbances.leg_stretches(self._of_stops, 1)[0])
            spot = self._site.docks[charger].spot
            return _Order(name, None, charger, spot, now, move.finish - move.start, after, stretch)
        number = self._numbers[name]
        task = self._tasks[number]
        return _Order(name, number, None, Spot.of(task), now, 0.0, after, self._leg_stretch[number], task.release)

    def _set_out(self, body: _Body) -> None:
        """A plan does not show the detour of a recalled robot, so in a matrix that must not serve as a short cut."""
        order = body.orders[0]
        body.leave = max(body.free, order.sent)
        body.arrive = body.leave + self._site.leg(body.robot, body.spot, order.spot) * order.leg_stretch
        spot, free = body.last_row
        if spot != body.spot:
            body.arrive = max(body.arrive, free + self._site.leg(body.robot, spot, order.spot) * order.leg_stretch)

    def _next_event(self, order: _Order) -> float:
        if order.start is not None or order.after:
            return order.finish
        waits = () if order.task is None else self._tasks[order.task].after.items()
        earliest = max([order.earliest, *(self._finishes[name] + delay for name, delay in waits)])
        return max(earliest, *(body.arrive if body.orders[0] is order else math.inf for body in order.team))

    def _start(self, order: _Order, now: float) -> None:
        order.start = now
        if order.task is not None:
            order.length = max(map(self._tasks[order.task].duration_on, (body.robot.name for body in order.team)))
            order.length *= float(self._stretch[order.task])
        order.finish = now + order.length
        self._fleet.start_task(order.name, now)
        for body in order.team:
            self._use(body, body.robot.travel_use * (body.arrive - body.leave), now)

    def _use(self, body: _Body, charge: float, reported_at: float | None = None) -> None:
        if body.robot.battery is not None:
            body.charge = min(body.charge - charge, body.robot.pack.capacity)
            body.lowest = min(body.lowest, body.charge)
            if reported_at is not None:
                self._fleet.update_robot(body.robot.name, reported_at, charge=max(0.0, body.charge))

    def _tell_events(self, now: float) -> bool:
        """Returns whether there were any, besides starts."""
        finished = [order for order in self._orders.values() if order.finish <= now]
        told = bool(finished)
        for order in finished:
            self._finish(order, now)
        while self._losses and self._losses[0][0] <= now:
            self._lose(self._losses.popleft()[1], now)
            told = True
        while self._arrivals and self._arrivals[0][0] <= now:
            self._announce(self._arrivals.popleft()[1], now)
            told = True
        return told

    def _announce(self, task: int, now: float) -> None:
        self._known[task] = now
        if shipment := self._shipments.get(task):
            self._fleet.add_shipment(self._tasks[task], self._tasks[shipment.dropoff], shipment.load, now)
        elif self._problem.partner[task] < 0:
            self._fleet.add_task(self._tasks[task], now)

    def _finish(self, order: _Order, now: float) -> None:
        assert order.start is not None
        self._finishes[order.name] = now
        self._fleet.finish_task(order.name, now)
        for body in order.team:
            self._end_trip(body, now, Ending.DONE)
            if order.task is not None:
                self.entries.append((order.task, body.number, order.start, now))
        self._close([order], now)

    def _end_trip(self, body: _Body, now: float, ending: Ending) -> None:
        """That of its first order. A robot that is on its way ends its leg."""
        order, pack = body.orders[0], body.robot.pack
        if order.start is None:
            self._use(body, body.robot.travel_use * (body.arrive - body.leave))
        else:
            self._use(body, (now - order.start) * (pack.per_time if order.charger is None else -pack.charge_rate))
        body.spot, body.free = order.spot, max(now, body.arrive)
        if ending is Ending.DONE or order.charger is not None:
            body.last_row = body.spot, body.free
        times = body.leave, body.arrive, order.start, now
        self._trips.add(Trip(body.number, None, order.task, *times, ending, order.charger))
        body.spare_charge.append(body.charge - pack.reserve)

    def _close(self, orders: list[_Order], now: float) -> None:
        for order in orders:
            del self._orders[order.name]
        for other in self._orders.values():
            if not other.after.isdisjoint(order.name for order in orders):
                other.after.difference_update(order.name for order in orders)
                other.earliest = max(other.earliest, now)
        for body in dict.fromkeys(body for order in orders for body in order.team):
            first = body.orders[0]
            body.orders = deque(order for order in body.orders if order not in orders)
            if first in orders:
                body.free = max(body.free, now)
                if body.orders:
                    self._set_out(body)

    def _lose(self, robot: int, now: float) -> None:
        self._fleet.lose_robot(str(self._problem.robot_names[robot]), now)
        recalled = self._orders.keys() - {move.task for move in self._fleet.under_way}
        for order in self._take_back(sorted(recalled), now):
            if order.task is not None:
                self._interrupted[order.task].append(robot)
        self._lost[robot] = now
        self._trips.fail(robot, now)

    def _take_back(self, names: Iterable[str], now: float) -> list[_Order]:
        orders = [self._orders[name] for name in dict.fromkeys(names) if name in self._orders]
        for order in orders:
            for body in order.team:
                if body.orders[0] is order and (order.start is not None or body.leave < now):
                    self._end_trip(body, now, Ending.RECALLED)
        if orders:
            self._close(orders, now)
        return orders
