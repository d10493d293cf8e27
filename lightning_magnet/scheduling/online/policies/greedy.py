"""Rules for a live fleet that only look at what idle robots could begin now."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.scheduling.online.state.reach import Reach
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.plan import Schedule


class NextMoves:
    """What each idle robot could do next, by going straight there.

    Attributes:
        start: (tasks, robots)
        finish: (tasks, robots)
        able: (tasks, robots) whether it is idle and would be in time. A robot that has loads on board can only
            deliver those, and one that has none can fetch a load only if it could then deliver that in time.
        done: (tasks, robots) the finish, or for a pickup that of its drop-off.
    """

    def __init__(self, situation: Situation) -> None:
        problem, data = situation.problem, situation.data
        assert data is not None
        self._situation = situation
        self.reach = reach = Reach(problem)
        task, robot = np.ogrid[: problem.shape[0], : problem.shape[1]]
        self.start = np.maximum(problem.available + reach.leg, problem.release[:, None])
        self.finish = self.start + problem.duration
        self.latest = reach.last_finish(task, robot)
        self.done = self.finish.copy()
        able = situation.idle & (data.duration < np.inf) & (self.finish <= self.latest)
        able[problem.wait_columns.task] = False
        able[data.objective.value == 0] &= np.diff(data.successors.first)[data.objective.value == 0, None] > 0
        if problem.shipments:
            pickup, dropoff = np.array([shipment[:2] for shipment in problem.shipments]).T
            arrival = self.finish[pickup] + problem.travel_time(robot, pickup[:, None], dropoff[:, None])
            self.done[pickup] = np.maximum(arrival, problem.release[dropoff, None]) + reach.duration[dropoff]
            able[pickup] &= self.done[pickup] <= self.latest[dropoff]
            able[dropoff] = False
        on_board = list(situation.on_board)
        self.able: BoolArray = able & ~(reach.duration[on_board] < np.inf).any(0)
        self.able[on_board] = able[on_board]

    def in_turn(self, preference: FloatArray, key: Callable[[int, IntArray, float], Any]) -> Schedule:
        """Again and again, send the team whose `key` of the task, the team and its finish is least.

        Each task is offered to the robots of least `preference`, which is (tasks, robots).
        """
        problem, able = self._situation.problem, self.able.copy()
        moves: list[tuple[int, list[int]]] = []
        while True:
            offers = []
            for task in np.flatnonzero(able.any(1)).tolist():
                ranked = np.flatnonzero(able[task])
                ranked = ranked[np.argsort(preference[task, ranked], kind="stable")]
                if (team := self.reach.team(task, ranked)) is not None:
                    end = self.start[task, team].max() + problem.duration[task, team].max()
                    if end <= self.latest[task, team].min():
                        offers.append((key(task, team, end), task, team.tolist()))
            if not offers:
                return self._situation.plan_of(moves)
            _, task, members = min(offers)
            moves.append((task, members))
            able[:, members] = False
            able[problem.near(task, np.arange(problem.shape[0]))] = False
            able[task] = False


def most_value_per_time(situation: Situation) -> Schedule:
    """The time runs from now to the finish. Required tasks go first, the soonest of them first.

    Where lateness costs, the task that is due first goes before others that give as much.
    """
    problem, data = situation.problem, situation.data
    assert data is not None
    choices = NextMoves(situation)
    counts_lateness = bool(problem.soft_deadlines and problem.objective.lateness)
    due = np.minimum(problem.soft_deadline, problem.deadline) if counts_lateness else np.zeros(problem.shape[0])

    def key(task: int, team: IntArray, end: float) -> tuple[float, float, float]:
        end = choices.done[task, team[0]] if problem.partner[task] >= 0 else end
        time = max(end - situation.now, 1e-9 * data.unit)
        return -data.objective.value[task] / time, due[task], time

    return choices.in_turn(choices.finish, key)
