"""A market with its network and its plans, and one decision's search."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import kernel, seed_kernels, subroutine
from lightning_magnet.core.solver import Options
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.pricing.demand import Demand, Recent, all_of
from lightning_magnet.scheduling.pricing.insertions import BEST, Plans, build, stop_at
from lightning_magnet.scheduling.pricing.market import Market, open_market, origin
from lightning_magnet.scheduling.pricing.prices import Network, PriceWeights, set_prices
from lightning_magnet.scheduling.pricing.trials import search
from lightning_magnet.scheduling.references import by_reference
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.revision import those_in_time
from lightning_magnet.scheduling.state import Partial, Solution

_ROUNDS = 40  # per task
_MOST_WORK = 40_000  # rounds times the tasks and robots, since a round looks at each
_LEAST_ROUNDS = 100  # that this limit leaves
_PARTS = 8  # of a search, between which the clock is read


class Planner(NamedTuple):
    demand: Demand  # in the shop's ticks
    market: Market
    network: Network
    plans: Plans

    @classmethod
    def sized(cls, shop: Shop, demand: Demand, weights: PriceWeights, kept: int = 0) -> "Planner":
        market = Market.sized(shop, demand)
        return cls(demand, market, Network.sized(weights, market), Plans.sized(market, kept))


@subroutine
def price_market(shop: Shop, partial: Partial, row: int, now: float, recent: Recent, planner: Planner) -> None:
    open_market(shop, partial, row, now, planner.demand, recent, planner.market)
    set_prices(planner.market, recent, planner.network)


def best_plan(
    shop: Shop, now: float, demand: Demand, weights: PriceWeights, followed: Schedule, options: Options[Schedule]
) -> Solution:
    """Search from the plan being followed. `now` and the demand are in ticks.

    The search does not keep near tasks apart, so one that is held up by another past its deadline is left out.
    """
    planner = Planner.sized(shop, demand, weights)
    followed = followed.by_start()
    _begin(shop, Partial.empty(shop), now, planner, np.array(followed.task), np.array(followed.robot))
    tasks, robots = int(planner.market.size[0]), len(shop.available)
    rounds = min(_ROUNDS * tasks, max(_LEAST_ROUNDS, _MOST_WORK // (tasks + robots)))
    seed_kernels(options.seed % 2**32)
    for _ in range(_PARTS):
        if not options.deadline.passed:
            _search(planner.market, planner.plans, -(-rounds // _PARTS))
    start = np.full(tasks, np.inf)
    _time_stops(planner.market, planner.plans, start)
    planned = np.argsort(start, kind="stable")[: np.count_nonzero(start < np.inf)]
    order = planner.market.place[planned]
    robot = np.zeros(len(shop.site), np.int64)
    robot[order] = planner.plans.robot[BEST, planned]
    return those_in_time(shop, order, robot).best(shop)


@kernel
def _begin(shop: Shop, partial: Partial, now: float, planner: Planner, followed: IntArray, robots: IntArray) -> None:
    planner = by_reference(planner)
    price_market(by_reference(shop), by_reference(partial), 0, now, all_of(planner.demand), planner)
    build(planner.market, planner.plans, followed, robots)


@kernel
def _search(market: Market, plans: Plans, rounds: int) -> None:
    search(by_reference(market), by_reference(plans), rounds)


@kernel
def _time_stops(market: Market, plans: Plans, start: FloatArray) -> None:
    for robot in range(len(market.free)):
        place, time = origin(market, robot), market.free[robot]
        for position, task in enumerate(plans.route[BEST, robot, : plans.length[BEST, robot]]):
            stop = stop_at(market, task, robot, place, time)
            start[task] = stop.start + 1e-9 * position  # tasks that take no time keep their order
            place, time = task, stop.finish
