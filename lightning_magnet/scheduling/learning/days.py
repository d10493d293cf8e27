"""What the losses that train on whole days share: the days, their costs, and what the critic sees of them."""

from collections.abc import Sequence

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.datasets.example import Example
from lightning_magnet.scheduling.learning.critic import States
from lightning_magnet.scheduling.learning.stream import Stream
from lightning_magnet.scheduling.live.anticipating import require_dispatchable
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.pricing.columns import Standing
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.state import Partial

CONTEXT = 3
_HORIZON = 30  # arrivals before the end of a day, within which pending work is ever less likely to be dropped


def dispatchable(
    examples: Sequence[Example[SchedulingProblem, Schedule]],
) -> Sequence[Example[SchedulingProblem, Schedule]]:
    for example in examples:
        require_dispatchable(example.problem)
    return examples


def dropped_values(shop: Shop, partial: Partial, stream: Stream) -> FloatArray:
    """(samples,) in usual values."""
    return partial.ranks(shop)[1] / stream.usual.value


def states_of(streams: Sequence[Stream]) -> States:
    """All samples of a day meet the same arrivals, so they are compared just after each one."""
    arrivals = max(len(stream.coming) for stream in streams)
    measures = np.zeros((arrivals, len(streams), len(streams[0].now), len(Standing)))
    context = np.zeros((arrivals, len(streams), CONTEXT))
    known = np.zeros(measures.shape[:3], bool)
    for at, stream in enumerate(streams):
        count, robots = len(stream.coming), len(stream.planner.market.free)
        known[:count, at] = True
        measures[:count, at] = stream.standing.swapaxes(0, 1)
        context[:count, at, 0] = np.log(stream.planner.demand.rate * stream.usual.step / robots).clip(-2, 2)
        context[:count, at, 1] = np.exp(-np.arange(count)[::-1] / _HORIZON)
        context[:count, at, 2] = stream.standing[..., Standing.BOOKED].mean(0) / (2 * robots)
    return States(measures, context, known)
