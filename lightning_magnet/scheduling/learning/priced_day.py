"""The compiled day that a price network trains on.

The choices at an event are the plans that differ in what the idle robots do now. One is drawn by the softmax of their
profits. Profits are linear in the prices, so the gradient of its log-probability with respect to them is what it
uses, less what the choices use on average. That is written to a tape, with the features of each price.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, kernel, subroutine
from lightning_magnet.scheduling.kernels import Features
from lightning_magnet.scheduling.learning.stream import (
    Stream,
    idle_robots,
    measure,
    needs_a_plan,
    next_event,
    recent_tasks,
)
from lightning_magnet.scheduling.pricing.columns import Pair, Usage
from lightning_magnet.scheduling.pricing.description import describe_pair
from lightning_magnet.scheduling.pricing.insertions import (
    BEST,
    LONGEST_ROUTE,
    TRIAL,
    Plans,
    build,
    copy,
    first_task,
    profit_of,
    stop_at,
)
from lightning_magnet.scheduling.pricing.market import Market, can_reach, origin
from lightning_magnet.scheduling.pricing.planner import Planner, price_market
from lightning_magnet.scheduling.pricing.prices import correction_scale
from lightning_magnet.scheduling.pricing.trials import keep_if_better, search, try_first, try_waiting
from lightning_magnet.scheduling.references import by_reference
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.staffing import in_time
from lightning_magnet.scheduling.state import Partial, place

CHOICES = 6
_FIRST_CHOICE = TRIAL + 1  # among the plans
_NEGLIGIBLE = 0.004  # a choice's probability
_STOPS_PER_TASK = 20  # the room on a tape, of which a play takes under half


class Tape(NamedTuple):
    """Stops of the plans that were in doubt, over all plays of a day."""

    size: IntArray  # (1,)
    features: Features  # (stops, Pair)
    gradient: Features  # (stops, Usage) with respect to the network's outputs
    row: IntArray  # (stops,)
    stage: IntArray  # (stops,) the last arrival before it

    @classmethod
    def sized(cls, shop: Shop, rows: int) -> "Tape":
        stops = _STOPS_PER_TASK * rows * len(shop.site)
        return cls(
            size=np.zeros(1, np.int64),
            features=np.empty((stops, len(Pair)), np.float32),
            gradient=np.empty((stops, len(Usage)), np.float32),
            row=np.empty(stops, np.int64),
            stage=np.empty(stops, np.int64),
        )


class Play(NamedTuple):
    """How the choices are made, and room for them."""

    rounds: int  # of search per task, where a robot is idle
    sharpness: float  # of the softmax, per usual value; infinite to take the best
    profit: FloatArray  # (CHOICES,)
    probability: FloatArray  # (CHOICES,)
    followed: IntArray  # (robots * LONGEST_ROUTE,) the tasks that are left of the last plan
    their_robots: IntArray

    @classmethod
    def sized(cls, shop: Shop, rounds: int, sharpness: float) -> "Play":
        stops = len(shop.available) * LONGEST_ROUTE
        return cls(
            rounds=rounds,
            sharpness=sharpness,
            profit=np.zeros(CHOICES),
            probability=np.zeros(CHOICES),
            followed=np.zeros(stops, np.int64),
            their_robots=np.zeros(stops, np.int64),
        )


@inlined
def _begin_alike(market: Market, plans: Plans, plan: int, other: int) -> bool:
    alike = True
    for robot in range(len(market.free)):
        alike &= market.free[robot] > 0 or first_task(plans, plan, robot) == first_task(plans, other, robot)
    return alike


@subroutine
def _offer(market: Market, plans: Plans, play: Play, plan: int) -> None:
    """The plan takes the place of a worse choice that begins alike, or else of the worst."""
    rival = 0
    for choice in range(CHOICES):
        if play.profit[choice] > -np.inf and _begin_alike(market, plans, plan, _FIRST_CHOICE + choice):
            rival = choice
            break
        if play.profit[choice] < play.profit[rival]:
            rival = choice
    if profit_of(plans, plan) > play.profit[rival]:
        play.profit[rival] = profit_of(plans, plan)
        copy(market, plans, plan, _FIRST_CHOICE + rival)


@subroutine
def _find_choices(market: Market, plans: Plans, play: Play) -> None:
    play.profit[:] = -np.inf
    _offer(market, plans, play, BEST)
    for robot in range(len(market.free)):
        if market.free[robot] > 0:
            continue
        for task in range(market.size[0]):
            if can_reach(market, task, robot):
                try_first(market, plans, task, robot)
                _offer(market, plans, play, TRIAL)
                keep_if_better(market, plans)
        if plans.length[BEST, robot]:
            try_waiting(market, plans, robot, robot + 1, np.inf)
            _offer(market, plans, play, TRIAL)
            keep_if_better(market, plans)


@inlined
def _drawn(play: Play, best_profit: float) -> int:
    total = 0.0
    for choice in range(CHOICES):
        play.probability[choice] = np.exp(play.sharpness * (play.profit[choice] - best_profit))
        total += play.probability[choice]
    mark = np.random.random()
    drawn = 0
    for choice in range(CHOICES):
        play.probability[choice] /= total
        if mark >= 0 and play.probability[choice]:
            drawn = choice
        mark -= play.probability[choice]
    return drawn


@subroutine
def _record_route(planner: Planner, plan: int, robot: int, weight: float, tape: Tape) -> None:
    market, plans = planner.market, planner.plans
    at, time = origin(market, robot), market.free[robot]
    for task in plans.route[plan, robot, : plans.length[plan, robot]]:
        stop = stop_at(market, task, robot, at, time)
        describe_pair(market, planner.network.description, task, robot, tape.features[tape.size[0]])
        for usage in range(len(stop.usage)):
            tape.gradient[tape.size[0], usage] = weight * market.urgency[market.place[task]] * stop.usage[usage]
        tape.size[0] += 1
        at, time = task, stop.finish


@subroutine
def _record(planner: Planner, play: Play, drawn: int, tape: Tape) -> None:
    """Routes that a choice shares with the drawn one cancel, and are left out."""
    plans, taken = planner.plans, _FIRST_CHOICE + drawn
    scale = play.sharpness * correction_scale(planner.market)
    for robot in range(len(plans.leaves)):
        others = 0.0
        for choice in range(CHOICES):
            plan, probability = _FIRST_CHOICE + choice, play.probability[choice]
            if probability > _NEGLIGIBLE and plans.profit[plan, robot] != plans.profit[taken, robot]:
                _record_route(planner, plan, robot, -scale * probability, tape)
                others += probability
        if others:
            _record_route(planner, taken, robot, scale * others, tape)


@subroutine
def _choose(row: int, stream: Stream, play: Play, tape: Tape) -> int:
    """Returns the plan."""
    market, plans = stream.planner.market, stream.planner.plans
    _find_choices(market, plans, play)
    drawn = _drawn(play, profit_of(plans, BEST))
    first = tape.size[0]
    if first + CHOICES * market.size[0] <= len(tape.row):
        _record(stream.planner, play, drawn, tape)
        tape.row[first : tape.size[0]] = row
        tape.stage[first : tape.size[0]] = stream.arrived[row] - 1
    return _FIRST_CHOICE + drawn


@subroutine
def _set_out(shop: Shop, partial: Partial, row: int, planner: Planner, plan: int, play: Play) -> int:
    """Send each idle robot to its first task, and keep the rest of the plan. Returns how many tasks that has."""
    market, plans = planner.market, planner.plans
    count = 0
    for robot in range(len(market.free)):
        for position in range(plans.length[plan, robot]):
            task = market.place[plans.route[plan, robot, position]]
            play.followed[count] = task
            play.their_robots[count] = robot
            team = play.their_robots[count : count + 1]
            if position == 0 and market.free[robot] == 0 and in_time(shop, partial, row, task, team):
                place(shop, partial, row, task, team)
            else:
                count += 1
    return count


@kernel
def play_day(shop: Shop, partial: Partial, stream: Stream, play: Play, tape: Tape) -> None:
    """Play each row of `partial` to the end. The stream's planner must keep `CHOICES` plans."""
    shop, partial, stream = by_reference(shop), by_reference(partial), by_reference(stream)
    play, tape = by_reference(play), by_reference(tape)
    market, plans = stream.planner.market, stream.planner.plans
    for row in range(len(partial.placed)):
        followed = 0
        while next_event(shop, partial, row, stream):
            if not needs_a_plan(partial, row, stream):
                continue
            price_market(shop, partial, row, stream.now[row], recent_tasks(shop, row, stream), stream.planner)
            build(market, plans, play.followed[:followed], play.their_robots[:followed])
            decides = idle_robots(partial, row, stream.now[row]) > 0
            search(market, plans, (play.rounds if decides else 1) * market.size[0])
            measure(shop, partial, row, stream)
            explores = decides and play.sharpness < np.inf
            plan = _choose(row, stream, play, tape) if explores else BEST
            followed = _set_out(shop, partial, row, stream.planner, plan, play)
