"""The compiled day that a price network trains on.

The choices at an event are the plans that differ in what the idle robots do now. One is drawn by the softmax of their
profits. Profits are linear in the prices, so the gradient of its log-probability with respect to them is what it
uses, less what the choices use on average. That is written to a rollout buffer, with the features of each price.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel, subroutine
from lightning_magnet.core.jit.helpers import Features
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule, place
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.learning.dispatcher.arrival_process import (
    ArrivalProcess,
    idle_robots,
    measure,
    needs_a_plan,
    next_event,
    recent_tasks,
)
from lightning_magnet.scheduling.online.prices.columns import Pair, Usage
from lightning_magnet.scheduling.online.prices.decision_state import DecisionState, can_reach, origin
from lightning_magnet.scheduling.online.prices.description import describe_pair
from lightning_magnet.scheduling.online.prices.insertions import (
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
from lightning_magnet.scheduling.online.prices.network import correction_scale
from lightning_magnet.scheduling.online.prices.planner import Planner, price_state
from lightning_magnet.scheduling.online.prices.trials import keep_if_better, search, try_first, try_waiting
from lightning_magnet.scheduling.solvers.staffing import in_time

CHOICES = 6
_FIRST_CHOICE = TRIAL + 1  # among the plans
_NEGLIGIBLE = 0.004  # a choice's probability
_STOPS_PER_TASK = 20  # the room in a rollout buffer, of which a play takes under half


class RolloutBuffer(NamedTuple):
    """Stops of the plans that were in doubt, over all plays of a day."""

    size: IntArray  # (1,)
    features: Features  # (stops, Pair)
    gradient: Features  # (stops, Usage) with respect to the network's outputs
    row: IntArray  # (stops,)
    stage: IntArray  # (stops,) the last arrival before it

    @classmethod
    def sized(cls, data: ProblemData, rows: int) -> "RolloutBuffer":
        stops = _STOPS_PER_TASK * rows * len(data.site)
        return cls(
            size=np.zeros(1, np.int64),
            features=np.empty((stops, len(Pair)), np.float32),
            gradient=np.empty((stops, len(Usage)), np.float32),
            row=np.empty(stops, np.int64),
            stage=np.empty(stops, np.int64),
        )


class Play(NamedTuple):
    """How the choices are made, and room for them."""

    iterations: int  # of search per task, where a robot is idle
    inverse_temperature: float  # of the softmax, per usual value; infinite to take the best
    profit: FloatArray  # (CHOICES,)
    probability: FloatArray  # (CHOICES,)
    followed: IntArray  # (robots * LONGEST_ROUTE,) the tasks that are left of the last plan
    their_robots: IntArray

    @classmethod
    def sized(cls, data: ProblemData, iterations: int, inverse_temperature: float) -> "Play":
        stops = len(data.available) * LONGEST_ROUTE
        return cls(
            iterations=iterations,
            inverse_temperature=inverse_temperature,
            profit=np.zeros(CHOICES),
            probability=np.zeros(CHOICES),
            followed=np.zeros(stops, np.int64),
            their_robots=np.zeros(stops, np.int64),
        )


@inlined
def _begin_alike(state: DecisionState, plans: Plans, plan: int, other: int) -> bool:
    alike = True
    for robot in range(len(state.free)):
        alike &= state.free[robot] > 0 or first_task(plans, plan, robot) == first_task(plans, other, robot)
    return alike


@subroutine
def _offer(state: DecisionState, plans: Plans, play: Play, plan: int) -> None:
    """The plan takes the place of a worse choice that begins alike, or else of the worst."""
    rival = 0
    for choice in range(CHOICES):
        if play.profit[choice] > -np.inf and _begin_alike(state, plans, plan, _FIRST_CHOICE + choice):
            rival = choice
            break
        if play.profit[choice] < play.profit[rival]:
            rival = choice
    if profit_of(plans, plan) > play.profit[rival]:
        play.profit[rival] = profit_of(plans, plan)
        copy(state, plans, plan, _FIRST_CHOICE + rival)


@subroutine
def _find_choices(state: DecisionState, plans: Plans, play: Play) -> None:
    play.profit[:] = -np.inf
    _offer(state, plans, play, BEST)
    for robot in range(len(state.free)):
        if state.free[robot] > 0:
            continue
        for task in range(state.size[0]):
            if can_reach(state, task, robot):
                try_first(state, plans, task, robot)
                _offer(state, plans, play, TRIAL)
                keep_if_better(state, plans)
        if plans.length[BEST, robot]:
            try_waiting(state, plans, robot, robot + 1, np.inf)
            _offer(state, plans, play, TRIAL)
            keep_if_better(state, plans)


@inlined
def _drawn(play: Play, best_profit: float) -> int:
    total = 0.0
    for choice in range(CHOICES):
        play.probability[choice] = np.exp(play.inverse_temperature * (play.profit[choice] - best_profit))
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
def _record_route(planner: Planner, plan: int, robot: int, weight: float, buffer: RolloutBuffer) -> None:
    state, plans = planner.state, planner.plans
    at, time = origin(state, robot), state.free[robot]
    for task in plans.route[plan, robot, : plans.length[plan, robot]]:
        stop = stop_at(state, task, robot, at, time)
        describe_pair(state, planner.network.description, task, robot, buffer.features[buffer.size[0]])
        for usage in range(len(stop.usage)):
            buffer.gradient[buffer.size[0], usage] = weight * state.urgency[state.place[task]] * stop.usage[usage]
        buffer.size[0] += 1
        at, time = task, stop.finish


@subroutine
def _record(planner: Planner, play: Play, drawn: int, buffer: RolloutBuffer) -> None:
    """Routes that a choice shares with the drawn one cancel, and are left out."""
    plans, taken = planner.plans, _FIRST_CHOICE + drawn
    scale = play.inverse_temperature * correction_scale(planner.state)
    for robot in range(len(plans.leaves)):
        others = 0.0
        for choice in range(CHOICES):
            plan, probability = _FIRST_CHOICE + choice, play.probability[choice]
            if probability > _NEGLIGIBLE and plans.profit[plan, robot] != plans.profit[taken, robot]:
                _record_route(planner, plan, robot, -scale * probability, buffer)
                others += probability
        if others:
            _record_route(planner, taken, robot, scale * others, buffer)


@subroutine
def _choose(row: int, arrival_process: ArrivalProcess, play: Play, buffer: RolloutBuffer) -> int:
    """Returns the plan."""
    state, plans = arrival_process.planner.state, arrival_process.planner.plans
    _find_choices(state, plans, play)
    drawn = _drawn(play, profit_of(plans, BEST))
    first = buffer.size[0]
    if first + CHOICES * state.size[0] <= len(buffer.row):
        _record(arrival_process.planner, play, drawn, buffer)
        buffer.row[first : buffer.size[0]] = row
        buffer.stage[first : buffer.size[0]] = arrival_process.arrived[row] - 1
    return _FIRST_CHOICE + drawn


@subroutine
def _set_out(data: ProblemData, partial: PartialSchedule, row: int, planner: Planner, plan: int, play: Play) -> int:
    """Send each idle robot to its first task, and keep the rest of the plan. Returns how many tasks that has."""
    state, plans = planner.state, planner.plans
    count = 0
    for robot in range(len(state.free)):
        for position in range(plans.length[plan, robot]):
            task = state.place[plans.route[plan, robot, position]]
            play.followed[count] = task
            play.their_robots[count] = robot
            team = play.their_robots[count : count + 1]
            if position == 0 and state.free[robot] == 0 and in_time(data, partial, row, task, team):
                place(data, partial, row, task, team)
            else:
                count += 1
    return count


@kernel
def play_day(
    data: ProblemData, partial: PartialSchedule, arrival_process: ArrivalProcess, play: Play, buffer: RolloutBuffer
) -> None:
    """Play each row of `partial` to the end. The arrival process's planner must keep `CHOICES` plans."""
    data, partial, arrival_process = by_reference(data), by_reference(partial), by_reference(arrival_process)
    play, buffer = by_reference(play), by_reference(buffer)
    state, plans = arrival_process.planner.state, arrival_process.planner.plans
    for row in range(len(partial.placed)):
        followed = 0
        while next_event(data, partial, row, arrival_process):
            if not needs_a_plan(partial, row, arrival_process):
                continue
            price_state(
                data,
                partial,
                row,
                arrival_process.now[row],
                recent_tasks(data, row, arrival_process),
                arrival_process.planner,
            )
            build(state, plans, play.followed[:followed], play.their_robots[:followed])
            decides = idle_robots(partial, row, arrival_process.now[row]) > 0
            search(state, plans, (play.iterations if decides else 1) * state.size[0])
            measure(data, partial, row, arrival_process)
            explores = decides and play.inverse_temperature < np.inf
            plan = _choose(row, arrival_process, play, buffer) if explores else BEST
            followed = _set_out(data, partial, row, arrival_process.planner, plan, play)
