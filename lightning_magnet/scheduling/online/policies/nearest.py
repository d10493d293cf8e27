"""The rule that most fleets run today: send the nearest idle robot, to the urgent tasks first."""

from dataclasses import dataclass

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.scheduling.online.policies.greedy import Choices
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.plan import Schedule


@dataclass(frozen=True)
class NearestRobot:
    """The policy "nearest". Required tasks go first, and then those of the greatest value or weight.

    It skips a task that could no longer meet its deadline, and leaves to the last one that is past its soft deadline.

    Attributes:
        ageing: How much further a robot will go for a task that is due one unit of time sooner. At 0 the nearest
            pair goes first, and at a large number the task that is due first.
        batches: Whether a robot with a load fetches another that is nearer than its drop-off, if all stay in time.
    """

    ageing: float = 0.1
    batches: bool = True

    def __call__(self, situation: Situation) -> Schedule:
        problem = situation.problem
        choices = Choices(situation)
        leg = choices.reach.leg
        last = np.where(problem.shipment_change > 0, problem.partner, np.arange(problem.shape[0]))
        due = np.minimum(problem.soft_deadline, problem.deadline)[last]
        weight = problem.numbers("soft_deadline_weight")[last]
        if self.batches and situation.on_board:
            _allow_further_loads(situation, choices)

        def key(task: int, team: IntArray, end: float) -> tuple[float, ...]:
            if task in situation.on_board:  # last, since any load that the robot may fetch is on its way
                return 2, due[task]
            is_late = max(end, choices.done[task, team[0]]) > problem.soft_deadline[last[task]]
            can_wait = due[task] == np.inf
            distance = leg[task, team].max() + (0.0 if can_wait else self.ageing * due[task])
            return is_late, -problem.value[task], can_wait, -weight[task], distance

        return choices.in_turn(leg, key)


def _allow_further_loads(situation: Situation, choices: Choices) -> None:
    problem, leg = situation.problem, choices.reach.leg
    due = np.minimum(problem.soft_deadline, problem.deadline)
    delivery, payload = problem.numbers("delivery"), problem.numbers("payload")
    for robot in np.flatnonzero(situation.idle).tolist():
        loads = [task for task in situation.on_board if choices.reach.duration[task, robot] < np.inf]
        for pickup, dropoff, load in problem.shipments if loads else ():
            has_room = delivery[loads].sum() + load <= payload[robot]
            if has_room and choices.if_empty[pickup, robot] and leg[pickup, robot] <= leg[loads, robot].min():
                place, time, in_time = pickup, choices.finish[pickup, robot], True
                for task in sorted([*loads, dropoff], key=due.__getitem__):
                    time += problem.travel_time(robot, place, task) + problem.duration[task, robot]
                    place, in_time = task, in_time and time <= due[task]
                choices.able[pickup, robot] = in_time
