"""A decision state with its network and its plans, and one decision's search."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import kernel, seed_kernels, subroutine
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.core.solver import Options
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule, Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.online.prices.decision_state import DecisionState, open_state, origin
from lightning_magnet.scheduling.online.prices.demand import Demand, Recent, all_of
from lightning_magnet.scheduling.online.prices.insertions import BEST, Plans, build, stop_at
from lightning_magnet.scheduling.online.prices.network import Network, PriceWeights, set_prices
from lightning_magnet.scheduling.online.prices.trials import search
from lightning_magnet.scheduling.online.revision.short_search import those_in_time
from lightning_magnet.scheduling.plan import Schedule

_ITERATIONS = 40  # per task
_MOST_WORK = 40_000  # iterations times the tasks and robots, since an iteration looks at each
_LEAST_ITERATIONS = 100  # that this limit leaves
_PARTS = 8  # of a search, between which the clock is read


class Planner(NamedTuple):
    demand: Demand  # in ticks
    state: DecisionState
    network: Network
    plans: Plans

    @classmethod
    def sized(cls, data: ProblemData, demand: Demand, weights: PriceWeights, kept: int = 0) -> "Planner":
        state = DecisionState.sized(data, demand)
        return cls(demand, state, Network.sized(weights, state), Plans.sized(state, kept))


@subroutine
def price_state(
    data: ProblemData, partial: PartialSchedule, row: int, now: float, recent: Recent, planner: Planner
) -> None:
    open_state(data, partial, row, now, planner.demand, recent, planner.state)
    set_prices(planner.state, recent, planner.network)


def best_plan(
    data: ProblemData, now: float, demand: Demand, weights: PriceWeights, followed: Schedule, options: Options[Schedule]
) -> Solution:
    """Search from the plan being followed. `now` and the demand are in ticks.

    The search does not keep near tasks apart, so one that is held up by another past its deadline is left out.
    """
    planner = Planner.sized(data, demand, weights)
    followed = followed.by_start()
    _begin(data, PartialSchedule.empty(data), now, planner, np.array(followed.task), np.array(followed.robot))
    tasks, robots = int(planner.state.size[0]), len(data.available)
    iterations = min(_ITERATIONS * tasks, max(_LEAST_ITERATIONS, _MOST_WORK // (tasks + robots)))
    seed_kernels(options.seed % 2**32)
    for _ in range(_PARTS):
        if not options.deadline.passed:
            _search(planner.state, planner.plans, -(-iterations // _PARTS))
    start = np.full(tasks, np.inf)
    _time_stops(planner.state, planner.plans, start)
    planned = np.argsort(start, kind="stable")[: np.count_nonzero(start < np.inf)]
    order = planner.state.place[planned]
    robot = np.zeros(len(data.site), np.int64)
    robot[order] = planner.plans.robot[BEST, planned]
    return those_in_time(data, order, robot).best(data)


@kernel
def _begin(
    data: ProblemData, partial: PartialSchedule, now: float, planner: Planner, followed: IntArray, robots: IntArray
) -> None:
    planner = by_reference(planner)
    price_state(by_reference(data), by_reference(partial), 0, now, all_of(planner.demand), planner)
    build(planner.state, planner.plans, followed, robots)


@kernel
def _search(state: DecisionState, plans: Plans, iterations: int) -> None:
    search(by_reference(state), by_reference(plans), iterations)


@kernel
def _time_stops(state: DecisionState, plans: Plans, start: FloatArray) -> None:
    for robot in range(len(state.free)):
        place, time = origin(state, robot), state.free[robot]
        for position, task in enumerate(plans.route[BEST, robot, : plans.length[BEST, robot]]):
            stop = stop_at(state, task, robot, place, time)
            start[task] = stop.start + 1e-9 * position  # tasks that take no time keep their order
            place, time = task, stop.finish
