"""ScheduleNet's training: the expert's action is worth its discounted return, and the others clearly less."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.loss import Loss, Step
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.learning.schedulenet.event_rollout import startable
from lightning_magnet.scheduling.learning.schedulenet.state_graph import GraphState, StateBuilder, StateGraph
from lightning_magnet.scheduling.learning.schedulenet.temporal import TemporalNetwork
from lightning_magnet.scheduling.learning.stepping import SteppingDecoder
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_DISCOUNT = 0.99
_UNFINISHED = 3.0  # what an unfinished schedule's makespan is divided by
_MARGIN = 5.0
_OTHERS_WEIGHT = 0.9
_UNITS_PER_MEAN_DURATION = 5.5  # so that the published margin means the same in any unit of time
_STEPS_PER_PROBLEM = 4


class Demonstration(NamedTuple):
    state: GraphState
    expert: int  # the position of the expert's task among the candidates
    discounted_return: float


def demonstrations(
    example: Example[SchedulingProblem, Schedule], steps: set[int], config: ModelConfig
) -> list[Demonstration]:
    """Replay the labelled schedule in order of start, and keep the states before the given steps."""
    problem, plan = example.problem, example.label.by_start()
    builder, network = StateBuilder(problem, config), TemporalNetwork(problem)
    makespans = np.maximum.accumulate(plan.finish)
    makespans[:-1] /= _UNFINISHED
    rewards = -np.diff(makespans, prepend=0) * _UNITS_PER_MEAN_DURATION / builder.unit
    kept = []
    for step in range(max(steps, default=-1) + 1):
        task, robot = plan.task[step], plan.robot[step]
        if step in steps:
            offered = startable(network, plan.start[step]) if config.startable_only else network.robot < 0
            offered[task] = True  # a label may start a task early by the checker's tolerance
            candidates = np.flatnonzero(offered & (problem.duration[:, robot] < np.inf))
            state = builder.state(network, robot, candidates)
            discounts = _DISCOUNT ** np.arange(len(rewards) - step)
            kept.append(Demonstration(state, int(np.searchsorted(candidates, task)), float(rewards[step:] @ discounts)))
        network.place(task, robot)
    return kept


class DemonstrationBatch(NamedTuple):
    graph: StateGraph
    expert: Tensor  # (states,) the position of each expert's task among all candidates
    returns: Tensor  # (states,)
    ceiling: Tensor  # (candidates,) what a task other than the expert's should stay under
    weight: Tensor  # (candidates,) its share of its state's others, and 0 for the expert's


class ValueImitation(Loss[SchedulingProblem, Schedule, DemonstrationBatch]):
    decoder = SteppingDecoder()
    settings = ("startable_only",)

    def collate(
        self, examples: Sequence[Example[SchedulingProblem, Schedule]], rng: np.random.Generator
    ) -> DemonstrationBatch:
        drawn = []
        for example in examples:
            steps = rng.permutation(example.problem.shape[0])[:_STEPS_PER_PROBLEM]
            drawn += demonstrations(example, set(steps.tolist()), self.config)
        counts = np.array([len(each.state.features[-1]) for each in drawn])
        expert = np.cumsum(counts) - counts + [each.expert for each in drawn]
        returns = np.array([each.discounted_return for each in drawn], np.float32)
        weight = np.repeat(1 / np.maximum(1, counts - 1), counts).astype(np.float32)
        weight[expert] = 0
        return DemonstrationBatch(
            graph=StateGraph.of([each.state for each in drawn]),
            expert=torch.from_numpy(expert),
            returns=torch.from_numpy(returns),
            ceiling=torch.from_numpy(np.repeat(returns - _MARGIN, counts)),
            weight=torch.from_numpy(weight),
        )

    def forward(self, model: Model[SchedulingProblem, Schedule], batch: DemonstrationBatch, step: Step) -> Tensor:
        values = model(batch.graph).float()
        of_expert = (values[batch.expert] - batch.returns).square().sum()
        of_others = ((values - batch.ceiling).relu().square() * batch.weight).sum()
        return (of_expert + _OTHERS_WEIGHT * of_others) / len(batch.expert)
