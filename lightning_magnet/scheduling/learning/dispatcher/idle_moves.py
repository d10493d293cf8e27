"""A dispatcher's choices: the idle robots' moves and waiting, each with the profit of the plan that follows from it."""

import numpy as np

from lightning_magnet.core.jit.decorators import subroutine
from lightning_magnet.core.jit.helpers import Features, insert_sorted
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule
from lightning_magnet.scheduling.data.problem_data import USUAL_DURATION, ProblemData
from lightning_magnet.scheduling.learning.dispatcher.arrival_process import (
    ArrivalProcess,
    idle_robots,
    measure,
    needs_a_plan,
    recent_tasks,
)
from lightning_magnet.scheduling.learning.plus.columns import ForecastColumn
from lightning_magnet.scheduling.learning.plus.look_ahead import NO_TASK
from lightning_magnet.scheduling.learning.plus.shortlist import CandidateMoves, Moves
from lightning_magnet.scheduling.online.prices.decision_state import USUAL_LOAD, Scale, can_reach, direct_start, origin
from lightning_magnet.scheduling.online.prices.insertions import BEST, build, first_task, profit_of
from lightning_magnet.scheduling.online.prices.planner import price_state
from lightning_magnet.scheduling.online.prices.trials import keep_if_better, try_first, try_waiting

_LEAST_LOAD = 0.3
_COST = 30.0  # time units of a move's cost, per usual value of profit that it forgoes
_WAIT = 0.7 / USUAL_DURATION  # steps, for about which a robot waits for the next event


@subroutine
def idle_moves(
    data: ProblemData,
    partial: PartialSchedule,
    row: int,
    arrival_process: ArrivalProcess,
    found: CandidateMoves,
    moves: Moves,
) -> int:
    """Shortlist the idle robots' moves, with their costs and then that of waiting. Returns the number of moves."""
    if not needs_a_plan(partial, row, arrival_process):
        return 0
    state, plans, robots = arrival_process.planner.state, arrival_process.planner.plans, len(data.available)
    price_state(
        data, partial, row, arrival_process.now[row], recent_tasks(data, row, arrival_process), arrival_process.planner
    )
    build(state, plans, arrival_process.coming[:0], arrival_process.coming[:0])
    measure(data, partial, row, arrival_process)
    pairs = found.best_tasks[:-1]
    count = 0
    for task in range(state.size[0]):
        for robot in range(robots):
            if state.free[robot] == 0 and can_reach(state, task, robot):
                finish = direct_start(state, task, robot) + state.pairs[robot, task].duration
                key = -1.0 if first_task(plans, BEST, robot) == task else finish / state.value[task]
                count = insert_sorted(pairs, found.best_costs, count, task * robots + robot, key)
    moves.task[row] = NO_TASK
    for move in range(count):
        task, robot = divmod(pairs[move], robots)
        profit = try_first(state, plans, task, robot)
        keep_if_better(state, plans)
        if first_task(plans, BEST, robot) == task:
            profit = profit_of(plans, BEST)
        moves.task[row, move] = state.place[task]
        moves.team[row, move, 0] = robot
        moves.size[row, move] = 1
        moves.cost[row, move] = -_COST * data.unit * profit
    if count:
        moves.cost[row, count] = -_COST * data.unit * try_waiting(state, plans, 0, robots, _WAIT)
    return count


@subroutine
def describe_arrival_process(
    data: ProblemData, partial: PartialSchedule, row: int, arrival_process: ArrivalProcess, out: Features
) -> None:
    now = arrival_process.now[row]
    next_free = np.inf
    for free in partial.robot_free[row]:
        next_free = min(next_free, free if free > now else np.inf)
    out[ForecastColumn.LOAD.value] = 6 * np.log(
        max(_LEAST_LOAD, arrival_process.planner.state.scales[Scale.LOAD.value]) / USUAL_LOAD
    )
    out[ForecastColumn.IDLE_ROBOTS.value] = 8 * idle_robots(partial, row, now) / len(data.available) - 2
    out[ForecastColumn.NEXT_FREE.value] = min(10.0, (next_free - now) / data.unit)


@subroutine
def describe_demand(arrival_process: ArrivalProcess, task: int, robot: int, out: Features) -> None:
    state = arrival_process.planner.state
    there = state.closeness[state.number[task], robot]
    out[ForecastColumn.DEMAND_THERE.value] = 20 * (there - 0.2)
    out[ForecastColumn.DEMAND_GAIN.value] = 20 * (there - state.closeness[origin(state, robot), robot])
    out[ForecastColumn.ROBOT_WANTED.value] = 3 * (state.wanted[robot] - 1)
