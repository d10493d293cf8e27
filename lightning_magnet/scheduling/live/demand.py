"""The tasks that have lately arrived, as a sample of those still to come."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray
from lightning_magnet.scheduling.live.board import Board
from lightning_magnet.scheduling.live.records import Robot, Task
from lightning_magnet.scheduling.live.site import Spot


@dataclass(frozen=True, kw_only=True)
class Demand:
    """Recent tasks, seen from a situation's problem."""

    rate: float  # of arrivals
    duration: FloatArray  # (recent,) on the quickest robot; 0 if none can do it
    value: FloatArray  # (recent,) infinite if it is required
    able: BoolArray  # (recent, robots)
    distance: FloatArray  # (tasks + robots, recent) from each pending task and each robot

    @classmethod
    def of(cls, board: Board, now: float, recent: Sequence[Task], rate: float) -> "Demand":
        positions = board.forecast(now).positions.values()
        spots = [Spot.of(job.task) for job in board.pending.values()] + [position.spot for position in positions]
        robots = [position.robot for position in positions]
        durations = np.array([_durations(task, robots) for task in recent]).reshape(len(recent), len(robots))
        distance = board.site.distances(spots, [Spot.of(task) for task in recent])
        row_of = {id(job.task): row for row, job in enumerate(board.pending.values())}
        usual = distance.mean()
        for column, task in enumerate(recent):
            if id(task) in row_of:  # a task is no sample for itself
                distance[row_of[id(task)], column] = usual
        return cls(
            rate=rate,
            duration=np.nan_to_num(durations.min(1), posinf=0.0),
            value=np.array([np.inf if task.value is None else task.value for task in recent]),
            able=durations < np.inf,
            distance=distance,
        )


def _durations(task: Task, robots: Sequence[Robot]) -> list[float]:
    needs = set(task.needs)
    return [task.duration_on(robot.name) if needs.issubset(robot.skills) else np.inf for robot in robots]
