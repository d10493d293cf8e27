"""Why the tasks that a simulated day left undone were dropped, judged by where the robots really were."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray
from lightning_magnet.scheduling.arguments import Wait
from lightning_magnet.scheduling.history import Cause, Drop, Ending, Trip
from lightning_magnet.scheduling.online.state.reach import Reach
from lightning_magnet.scheduling.problem import SchedulingProblem

_REST = np.dtype(  # of a robot between two trips, however short
    [
        ("robot", "i8"),
        ("place", "i8"),
        ("set_out", "f8"),  # for this place
        ("arrived", "f8"),
        ("free", "f8"),
        ("left", "f8"),
    ]
)


def _rests(problem: SchedulingProblem, trips: Sequence[Sequence[Trip]]) -> np.ndarray:
    """Robot by robot, in order. A robot's way home is left out, as it was free for tasks until it had to go."""
    rests = []
    for robot, its_trips in enumerate(trips):
        available = float(problem.available[robot])
        rest = (robot, problem.shape[0] + robot, -np.inf, available, available)
        for trip in its_trips:
            if trip.task is not None or trip.charger is not None:
                rests.append((*rest, trip.leave))
                rest = (robot, trip.place(*problem.shape), trip.leave, trip.arrive, trip.end)
        rests.append((*rest, np.inf))
    return np.array(rests, _REST)


class Inquiry:
    """`known` has when the fleet heard of each task, and `lost` when each robot failed. Both may be infinite.

    `interrupted` has, by task, the robots whose failures took its team back.
    """

    def __init__(
        self,
        problem: SchedulingProblem,
        trips: Sequence[Sequence[Trip]],
        known: FloatArray,
        lost: FloatArray,
        interrupted: Mapping[int, Sequence[int]],
    ) -> None:
        self._problem = problem
        self._known = known
        self._lost = lost
        self._interrupted = interrupted
        self._rests = _rests(problem, trips)
        self._reach = Reach(problem)
        self._finish = {trip.task: trip.end for each in trips for trip in each if trip.ending is Ending.DONE}
        self._carrier = {trip.task: trip.robot for each in trips for trip in each if trip.ending is Ending.DONE}
        self._dropoffs = {shipment.dropoff for shipment in problem.shipments}
        self._waits: defaultdict[int, list[Wait]] = defaultdict(list)
        for wait in problem.waits:
            self._waits[wait.task].append(wait)

    def drops(self) -> dict[int, Drop]:
        return {task: self._drop(task) for task in range(self._problem.shape[0]) if task not in self._finish}

    def _drop(self, task: int) -> Drop:
        problem = self._problem
        if task in self._dropoffs:
            pickup = int(problem.partner[task])
            if pickup in self._finish:
                return Drop(Cause.ROBOTS_LOST, (self._carrier[pickup],))
            return Drop(Cause.PREDECESSOR, predecessor=pickup)
        if self._reach.team(task, np.flatnonzero(self._reach.duration[task] < np.inf)) is None:
            return Drop(Cause.NO_TEAM)
        for wait in self._waits[task]:
            if wait.after not in self._finish:
                return Drop(Cause.PREDECESSOR, predecessor=wait.after)
        known = self._known[task]
        last_finish = problem.deadline[task] + problem.tolerance / 2
        rests = self._rests[(self._rests["left"] >= known) & (self._rests["set_out"] <= last_finish)]
        whereabouts = self._rests[(self._rests["set_out"] < known) & (self._rests["left"] >= known)]
        finish = self._finishes(task, whereabouts, whereabouts["arrived"])
        ranked = np.argsort(finish, kind="stable")[: np.count_nonzero(finish < np.inf)]
        soonest = float(finish[self._reach.team(task, ranked)].max())
        if soonest > last_finish:
            return Drop(Cause.OUT_OF_REACH, soonest=soonest)
        able = whereabouts["robot"][self._in_time(task, whereabouts, finish)]
        if self._reach.team(task, able) is None:
            return Drop(Cause.SHIFTS)
        failed = self._lost[able] < np.minimum(last_finish, problem.shift_end[able])
        rests = rests[(rests["left"] > np.maximum(known, rests["free"])) & (rests["free"] < self._lost[rests["robot"]])]
        finish = self._finishes(task, rests, rests["free"])
        idle = np.unique(rests["robot"][self._in_time(task, rests, finish) & (finish <= self._lost[rests["robot"]])])
        if self._reach.team(task, able[~failed]) is None:
            return Drop(Cause.ROBOTS_LOST, tuple(able[failed].tolist()))
        if task in self._interrupted:
            return Drop(Cause.INTERRUPTED, tuple(self._interrupted[task]))
        if self._reach.team(task, idle) is not None:
            return Drop(Cause.PASSED_OVER, tuple(idle.tolist()))
        return Drop(Cause.BUSY, tuple(able[~failed].tolist()))

    def _finishes(self, task: int, rests: np.ndarray, free: FloatArray) -> FloatArray:
        """By going straight from each rest, at these times or once the task is known."""
        waits = [self._finish[wait.after] + wait.delay for wait in self._waits[task]]
        leg = self._problem.travel_time(rests["robot"], rests["place"], task)
        start = np.maximum(np.maximum(free, self._known[task]) + leg, max(waits, default=0.0))
        return start + self._reach.duration[task, rests["robot"]]

    def _in_time(self, task: int, rests: np.ndarray, finish: FloatArray) -> BoolArray:
        return (finish < np.inf) & (finish <= self._reach.last_finish(task, rests["robot"]))
