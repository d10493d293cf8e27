"""ScheduleNet's training: the expert's action is worth its discounted return, and the others clearly less."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lightning_magnet.datasets.store import Example
from lightning_magnet.learning.datamodule import Batch
from lightning_magnet.learning.module import PlannerModule
from lightning_magnet.scheduling.learning.state_graph import State, StateBuilder, StateGraph
from lightning_magnet.scheduling.learning.temporal import TemporalNetwork

_DISCOUNT = 0.99
_UNFINISHED = 3.0  # what an unfinished schedule's makespan is divided by
_MARGIN = 5.0
_OTHERS_WEIGHT = 0.9
_UNITS_PER_MEAN_DURATION = 5.5  # so that the published margin means the same in any unit of time
_STEPS_PER_PROBLEM = 4


class Lesson(NamedTuple):
    state: State
    expert: int  # the position of the expert's task among the candidates
    worth: float  # its discounted return


def lessons(example: Example, steps: set[int]) -> list[Lesson]:
    """Replay the labelled schedule in order of start, and keep the states before the given steps."""
    problem, plan = example.problem, example.plan.by_start()
    builder, network = StateBuilder(problem), TemporalNetwork(problem)
    seen, makespans = {}, [0.0]
    for step, (task, robot) in enumerate(zip(plan.task, plan.robot)):
        if step in steps:
            candidates = np.flatnonzero((network.robot < 0) & (problem.duration[:, robot] < np.inf))
            seen[step] = builder.state(network, robot, candidates), int(np.searchsorted(candidates, task))
        network.place(task, robot)
        makespans.append(network.makespan / (1 if step == len(plan.task) - 1 else _UNFINISHED))
    rewards = -np.diff(makespans) * _UNITS_PER_MEAN_DURATION / builder.unit
    return [Lesson(*seen[step], float(rewards[step:] @ _DISCOUNT ** np.arange(len(rewards) - step))) for step in seen]


class ValueImitation(PlannerModule):
    def loss(self, batch: Batch) -> Tensor:
        drawn = [
            lesson
            for example in batch.examples
            for lesson in lessons(
                example, set(self.rng.permutation(example.problem.shape[0])[:_STEPS_PER_PROBLEM].tolist())
            )
        ]
        values = self.model.scorer(StateGraph.of([lesson.state for lesson in drawn], self.device)).float()
        counts = np.array([len(lesson.state.features[-1]) for lesson in drawn])
        expert = torch.as_tensor(np.cumsum(counts) - counts + [lesson.expert for lesson in drawn], device=self.device)
        worth = np.array([lesson.worth for lesson in drawn])
        ceiling, share = (
            values.new_tensor(np.repeat(each, counts)) for each in (worth - _MARGIN, 1 / np.maximum(1, counts - 1))
        )
        others = ((values - ceiling).relu().square() * share).index_fill(0, expert, 0).sum()
        return ((values[expert] - values.new_tensor(worth)).square().sum() + _OTHERS_WEIGHT * others) / len(drawn)
