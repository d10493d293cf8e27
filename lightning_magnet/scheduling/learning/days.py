"""What the losses that train on whole days share: the days, their costs, and what the critic sees of them."""

from collections.abc import Sequence

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.datasets.example import Example
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.learning.critic import States
from lightning_magnet.scheduling.learning.dispatcher.arrival_process import ArrivalProcess
from lightning_magnet.scheduling.online.policies.learned_prices import require_dispatchable
from lightning_magnet.scheduling.online.prices.columns import CriticFeature
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

CONTEXT = 3
_HORIZON = 30  # arrivals before the end of a day, within which pending work is ever less likely to be dropped


def dispatchable(
    examples: Sequence[Example[SchedulingProblem, Schedule]],
) -> Sequence[Example[SchedulingProblem, Schedule]]:
    for example in examples:
        require_dispatchable(example.problem)
    return examples


def dropped_values(data: ProblemData, partial: PartialSchedule, arrival_process: ArrivalProcess) -> FloatArray:
    """(samples,) in usual values."""
    return partial.ranks(data)[1] / arrival_process.usual.value


def states_of(processes: Sequence[ArrivalProcess]) -> States:
    """All samples of a day meet the same arrivals, so they are compared just after each one."""
    arrivals = max(len(arrival_process.coming) for arrival_process in processes)
    measures = np.zeros((arrivals, len(processes), len(processes[0].now), len(CriticFeature)))
    context = np.zeros((arrivals, len(processes), CONTEXT))
    known = np.zeros(measures.shape[:3], bool)
    for at, arrival_process in enumerate(processes):
        count, robots = len(arrival_process.coming), len(arrival_process.planner.state.free)
        known[:count, at] = True
        measures[:count, at] = arrival_process.critic_features.swapaxes(0, 1)
        context[:count, at, 0] = np.log(arrival_process.planner.demand.rate * arrival_process.usual.step / robots).clip(
            -2, 2
        )
        context[:count, at, 1] = np.exp(-np.arange(count)[::-1] / _HORIZON)
        context[:count, at, 2] = arrival_process.critic_features[..., CriticFeature.BOOKED].mean(0) / (2 * robots)
    return States(measures, context, known)
