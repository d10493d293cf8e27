"""A dispatcher's choices: the idle robots' moves and waiting, each with the profit of the plan that follows from it."""

import numpy as np

from lightning_magnet.core.compiled import subroutine
from lightning_magnet.scheduling.kernels import Features, insert_sorted
from lightning_magnet.scheduling.learning.columns import Prospect
from lightning_magnet.scheduling.learning.outlook import NO_TASK
from lightning_magnet.scheduling.learning.shortlist import Candidates, Moves
from lightning_magnet.scheduling.learning.stream import Stream, idle_robots, measure, needs_a_plan, recent_tasks
from lightning_magnet.scheduling.pricing.insertions import BEST, build, first_task, profit_of
from lightning_magnet.scheduling.pricing.market import USUAL_LOAD, Level, can_reach, direct_start, origin
from lightning_magnet.scheduling.pricing.planner import price_market
from lightning_magnet.scheduling.pricing.trials import keep_if_better, try_first, try_waiting
from lightning_magnet.scheduling.shop import USUAL_DURATION, Shop
from lightning_magnet.scheduling.state import Partial

_LEAST_LOAD = 0.3
_COST = 30.0  # time units of a move's cost, per usual value of profit that it forgoes
_WAIT = 0.7 / USUAL_DURATION  # steps, for about which a robot waits for the next event


@subroutine
def idle_moves(shop: Shop, partial: Partial, row: int, stream: Stream, found: Candidates, moves: Moves) -> int:
    """Shortlist the idle robots' moves, with their costs and then that of waiting. Returns the number of moves."""
    if not needs_a_plan(partial, row, stream):
        return 0
    market, plans, robots = stream.planner.market, stream.planner.plans, len(shop.available)
    price_market(shop, partial, row, stream.now[row], recent_tasks(shop, row, stream), stream.planner)
    build(market, plans, stream.coming[:0], stream.coming[:0])
    measure(shop, partial, row, stream)
    pairs = found.best_tasks[:-1]
    count = 0
    for task in range(market.size[0]):
        for robot in range(robots):
            if market.free[robot] == 0 and can_reach(market, task, robot):
                finish = direct_start(market, task, robot) + market.pairs[robot, task].duration
                key = -1.0 if first_task(plans, BEST, robot) == task else finish / market.value[task]
                count = insert_sorted(pairs, found.best_costs, count, task * robots + robot, key)
    moves.task[row] = NO_TASK
    for move in range(count):
        task, robot = divmod(pairs[move], robots)
        profit = try_first(market, plans, task, robot)
        keep_if_better(market, plans)
        if first_task(plans, BEST, robot) == task:
            profit = profit_of(plans, BEST)
        moves.task[row, move] = market.place[task]
        moves.team[row, move, 0] = robot
        moves.size[row, move] = 1
        moves.cost[row, move] = -_COST * shop.unit * profit
    if count:
        moves.cost[row, count] = -_COST * shop.unit * try_waiting(market, plans, 0, robots, _WAIT)
    return count


@subroutine
def describe_stream(shop: Shop, partial: Partial, row: int, stream: Stream, out: Features) -> None:
    now = stream.now[row]
    next_free = np.inf
    for free in partial.robot_free[row]:
        next_free = min(next_free, free if free > now else np.inf)
    out[Prospect.LOAD.value] = 6 * np.log(max(_LEAST_LOAD, stream.planner.market.levels[Level.LOAD.value]) / USUAL_LOAD)
    out[Prospect.IDLE_ROBOTS.value] = 8 * idle_robots(partial, row, now) / len(shop.available) - 2
    out[Prospect.NEXT_FREE.value] = min(10.0, (next_free - now) / shop.unit)


@subroutine
def describe_demand(stream: Stream, task: int, robot: int, out: Features) -> None:
    market = stream.planner.market
    there = market.closeness[market.number[task], robot]
    out[Prospect.DEMAND_THERE.value] = 20 * (there - 0.2)
    out[Prospect.DEMAND_GAIN.value] = 20 * (there - market.closeness[origin(market, robot), robot])
    out[Prospect.ROBOT_WANTED.value] = 3 * (market.wanted[robot] - 1)
