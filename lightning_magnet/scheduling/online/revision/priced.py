"""The priced search, for days on which more tasks will come: robots' time has a price, which grows further ahead."""

from dataclasses import dataclass

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.online.revision.short_search import Effort, Revision, with_weights

_WORK_UNITS = 5000  # per task
_TEMPERATURE = 0.1  # at first, as a share of the mean value


@dataclass(frozen=True)
class ShadowPrices:
    """What a plan pays, in the problem's units of value and time.

    A task's lag is the time from its release to its start.

    Attributes:
        robot_time: (robots,) the price of a unit of each robot's travel and work.
        travel: Added to that price for travel.
        price_growth: Added to it for each unit of the task's lag.
        objective: The price of a unit of the problem's own objective, less its makespan.
    """

    robot_time: FloatArray
    travel: float = 0.0
    price_growth: float = 0.0
    objective: float = 0.0


def priced(
    revision: Revision,
    shadow_prices: ShadowPrices,
    deadline: Deadline,
    usual_value: float | None = None,
    turns_away: bool = True,
) -> Solution | None:
    """The plan that earns most. Negative prices of time count as 0. None if a required task finds no room.

    Unless it `turns_away` tasks that are not worth their price, the least dropped value comes first.
    """
    data = revision.data
    tick = float(data.scale.to_time(1.0))
    mean_value = 0.0 if data.required.all() else float(data.objective.value[~data.required].mean())
    penalties = revision.penalties(change=0.0)._replace(
        trades_value=turns_away,
        robot_time=np.maximum(shadow_prices.robot_time, 0.0).astype(np.float64) * tick,
        price_growth=shadow_prices.price_growth * tick**2,
        delay=shadow_prices.price_growth * float(data.shortest.mean()) * tick * tick,
    )
    valued = with_weights(data, shadow_prices.objective * tick)
    # The makespan counts from the clock's zero, so late in a fleet's life no task would pay for a robot's setting out.
    weights = valued.objective.weights._replace(
        makespan=0.0, travel=valued.objective.weights.travel + shadow_prices.travel * tick
    )
    valued = valued._replace(objective=valued.objective._replace(weights=weights))
    effort = Effort(_WORK_UNITS, _TEMPERATURE * (usual_value or mean_value), persists=False)
    return revision.search(valued, penalties, revision.start, effort, deadline)
