"""The rule that most fleets run today: send the nearest idle robot, to the urgent tasks first."""

from dataclasses import dataclass

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.scheduling.online.policies.greedy import NextMoves
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.plan import Schedule


@dataclass(frozen=True)
class NearestRobot:
    """The policy "nearest". Required tasks go first, and then those of the greatest value or weight.

    It skips a task that could no longer meet its deadline, and leaves to the last one that is past its soft deadline.
    It carries one load at a time: fetching more on the way, if all could stay in time, missed more jobs.

    Attributes:
        ageing: How much further a robot will go for a task that is due one unit of time sooner. At 0 the nearest
            pair goes first, and at a large number the task that is due first.
    """

    ageing: float = 0.4

    def __call__(self, situation: Situation) -> Schedule:
        problem = situation.problem
        choices = NextMoves(situation)
        leg = choices.reach.leg
        last = np.where(problem.shipment_change > 0, problem.partner, np.arange(problem.shape[0]))
        due = np.minimum(problem.soft_deadline, problem.deadline)[last]
        weight = problem.numbers("soft_deadline_weight")[last]

        def key(task: int, team: IntArray, end: float) -> tuple[float, ...]:
            is_late = max(end, choices.done[task, team[0]]) > problem.soft_deadline[last[task]]
            can_wait = due[task] == np.inf
            distance = leg[task, team].max() + (0.0 if can_wait else self.ageing * due[task])
            return is_late, -problem.value[task], can_wait, -weight[task], distance

        return choices.in_turn(leg, key)
