"""Small jobs that between them call every kernel of re-planning and the fleet, so that it can be compiled ahead."""

import numpy as np

from lightning_magnet.core.solver import Options
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule
from lightning_magnet.scheduling.exercises import drawn
from lightning_magnet.scheduling.online.prices.demand import Demand, all_of, usual_of
from lightning_magnet.scheduling.online.prices.network import PriceWeights
from lightning_magnet.scheduling.online.prices.planner import best_plan


def _price() -> None:
    _, data = drawn("arrivals")
    tasks = np.arange(len(data.site))
    demand = Demand(
        rate=1.0,
        quiet=0.0,
        duration=data.shortest,
        value=data.objective.value,
        able=data.duration < np.inf,
        distance=np.ascontiguousarray(data.travel.table()[:, tasks]),
        position=tasks,
    )
    nothing = PartialSchedule.empty(data).best(data).schedule(data)
    best_plan(data, 0.0, demand, PriceWeights.fixed(), nothing, Options())
    usual_of(demand.duration, demand.value, demand.distance, tasks, 1.0, all_of(demand))


EXERCISES = [_price]
