"""What a policy sees of a day, beside the pending tasks as a problem of their own."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.scheduling.envs.observation import Array
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.problem import SchedulingProblem


class FleetFields(NamedTuple):
    """A problem's fields are scaled by its own tasks, and so anew at each decision. These keep the day's own units."""

    now: Array  # (1,)
    arrival_rate: Array  # (1,) tasks per unit of time, of late
    backlog: Array  # (1,) pending tasks that have no slot
    idle: Array  # (robots,) whether it could set out at once
    value: Array  # (tasks,) 0 for a required task
    point: Array  # (places, 3) of each task, and of where each robot is next free; 0 where there is none

    @classmethod
    def blank(cls, tasks: int, robots: int) -> "FleetFields":
        return cls(
            now=np.zeros(1, np.float32),
            arrival_rate=np.zeros(1, np.float32),
            backlog=np.zeros(1, np.float32),
            idle=np.zeros(robots, bool),
            value=np.zeros(tasks, np.float32),
            point=np.zeros((tasks + robots, 3), np.float32),
        )

    @classmethod
    def of(cls, situation: Situation, shown: SchedulingProblem, shape: tuple[int, int]) -> "FleetFields":
        """`shown` has those of the situation's tasks that have slots."""
        tasks, robots = shown.shape
        fields = cls.blank(*shape)
        fields.now[0] = situation.now
        fields.arrival_rate[0] = situation.arrival_rate
        fields.backlog[0] = situation.problem.shape[0] - tasks
        fields.idle[:robots] = situation.idle
        fields.value[:tasks] = np.where(shown.value < np.inf, shown.value, 0.0)
        points = np.where(np.isnan(shown.points), 0.0, shown.points)
        fields.point[:tasks] = points[:tasks]
        fields.point[shape[0] : shape[0] + robots] = points[tasks:]
        return fields
