"""How a whole schedule stands: its cost, the features that all its moves share, and what the critic judges it by."""

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, subroutine
from lightning_magnet.scheduling.kernels import Features
from lightning_magnet.scheduling.learning.bounds import SOFTNESS, Now
from lightning_magnet.scheduling.learning.columns import Progress, Prospect
from lightning_magnet.scheduling.learning.forecast import Forecast, Totals
from lightning_magnet.scheduling.learning.shortlist import travel_share
from lightning_magnet.scheduling.learning.surroundings import Surroundings
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.state import NOBODY, Partial, home_of, is_left, is_open, travel_time
from lightning_magnet.scheduling.teams import team_size

# Plans are ranked by the time overdue, the value dropped and the objective. Training needs one number, in time units.
_FAILURE = 6.0  # for being overdue at all, on top of the logarithm of the time
_DROP = 15.0  # for a task of the usual value
_DROPS_PER_FAILURE = 4
_AMPLE = 30.0  # time units of a shift to spare


@inlined
def cost(shop: Shop, around: Surroundings, overdue: float, dropped_value: float, objective: float) -> float:
    weights = shop.goal.weights
    scale = shop.unit * (weights.makespan + weights.travel or weights.lateness or 1.0)
    failure = 0.0
    if overdue:
        failure = _FAILURE + np.log1p(min(overdue / shop.unit, 1e6))
        failure *= 1 + min(around.optional, _DROPS_PER_FAILURE) * _DROP / _FAILURE
    return objective / scale + failure + _DROP * min(dropped_value / around.usual_value, 1e6)


@subroutine
def _spare_for_optional(shop: Shop, partial: Partial, row: int, left: IntArray, ahead: Forecast) -> float:
    """The time per robot that the shifts would have left after the required tasks."""
    spare = 0.0
    for robot in range(len(shop.available)):
        spare += max(0.0, shop.shift_end[robot] - partial.robot_free[row, robot])
    for task in left:
        if shop.goal.value[task] == np.inf:
            spare -= ahead.length[task] * team_size(shop.teams, task)
    return min(_AMPLE, spare / (len(shop.available) * shop.unit))


@subroutine
def describe_whole(
    shop: Shop, partial: Partial, row: int, now: float, ahead: Forecast, totals: Totals, out: Features
) -> None:
    robots = len(shop.available)
    busy = spare = optional = pairs = 0.0
    for robot in range(robots):
        busy += ahead.busy[robot] / robots
        spare += min(_AMPLE, (shop.shift_end[robot] - ahead.finish[robot]) / shop.unit) / robots
    for task in ahead.left[: totals.left]:
        optional += shop.goal.value[task] < np.inf
        pairs += ahead.pairs.first[task + 1] - ahead.pairs.first[task]
    out[Prospect.MOVING.value] = 2 * shop.travel.moves
    out[Prospect.TRAVEL_SHARE.value] = 3 * travel_share(shop)
    out[Prospect.FLEXIBILITY.value] = min(6.0, pairs / totals.left) - 3
    out[Prospect.MEAN_BUSY.value] = 8 * (busy - 0.7)
    out[Prospect.CHAINS_OVER_ROBOTS.value] = 8 * (totals.chains_end - totals.robots_end) / (totals.end - now)
    out[Prospect.OPEN_TASKS.value] = min(12.0, totals.open / robots) - 2
    out[Prospect.TASKS_LEFT.value] = min(15.0, totals.left / robots) - 4
    out[Prospect.SPARE_SHIFT.value] = (spare - _AMPLE) / 8
    spare = _spare_for_optional(shop, partial, row, ahead.left[: totals.left], ahead)
    out[Prospect.SPARE_FOR_OPTIONAL.value] = 6 / (1 + max(0.0, spare) / 4) - 6 / (1 + _AMPLE / 4)
    out[Prospect.OPTIONAL_SHARE.value] = 3 * optional / totals.left


@inlined
def _smooth_maximum(odds: float, most: float, softness: float) -> float:
    return most + softness * np.log(max(odds, 1.0))


@subroutine
def measure_progress(
    shop: Shop, partial: Partial, row: int, now: Now, ahead: Forecast, totals: Totals, out: FloatArray
) -> None:
    """The measures of time."""
    unit, robots = shop.unit, len(shop.available)
    hard, soft = SOFTNESS * unit, 5 * SOFTNESS * unit
    last = late = mean = backlog = 0.0
    for robot in range(robots):
        odds = np.exp((ahead.finish[robot] - totals.robots_end) / soft)
        late += odds
        last += odds**5
        mean += ahead.finish[robot] / robots
        backlog += ahead.hunger[robot] / robots
    out[Progress.LAST_ROBOT.value] = _smooth_maximum(last, totals.robots_end, hard) / unit
    out[Progress.LATE_ROBOTS.value] = _smooth_maximum(late, totals.robots_end, soft) / unit
    out[Progress.MEAN_ROBOT.value] = mean / unit
    out[Progress.BACKLOG.value] = 10 * backlog
    late = 0.0
    for task in ahead.left[: totals.left]:
        if is_open(partial, row, task) and ahead.congested[task]:
            late += np.exp(
                (ahead.head[task] + ahead.length[task] + ahead.congested[task] - totals.congested_end) / soft
            )
    out[Progress.LAST_CHAIN.value] = totals.chains_end / unit
    out[Progress.LATE_CHAINS.value] = _smooth_maximum(late, totals.congested_end, soft) / unit
    out[Progress.MEAN_CHAIN.value] = totals.congested_mean / unit
    out[Progress.BOUND.value] = now.smooth_bound / unit
    out[Progress.ZONES.value] = now.smooth_zones / unit
    out[Progress.NOW.value] = now.time / unit
    out[Progress.MAKESPAN.value] = partial.makespan[row] / unit


@subroutine
def measure_costs(
    shop: Shop, partial: Partial, row: int, left: IntArray, ahead: Forecast, around: Surroundings, out: FloatArray
) -> None:
    """The measures of travel, lateness and value, and the estimate. Those of time must be there already."""
    unit, robots, goal = shop.unit, len(shop.available), shop.goal
    way_home = far = scatter = dropped = urgency = soft_urgency = optional = 0.0
    lateness = partial.lateness[row]
    overdue = partial.overdue[row]
    for task in left:
        finish = ahead.head[task] + shop.shortest[task]
        lateness += max(0.0, finish - goal.soft_deadline[task])
        soft_urgency += 1 / (1 + max(0.0, goal.soft_deadline[task] - finish) / (5 * unit))
        if goal.value[task] < np.inf:
            optional += goal.value[task] / around.usual_value
        else:
            overdue += max(0.0, finish - shop.deadline[task])
            urgency += 1 / (1 + max(0.0, shop.latest[task] - finish) / (3 * unit))
    if not shop.basic:
        for robot in range(robots):
            way_home += travel_time(shop, robot, partial.robot_place[row, robot], home_of(shop, robot))
        for task in left:
            far += travel_time(shop, 0, task, home_of(shop, 0))
            scatter += around.nearest[task] * around.usual_pace * team_size(shop.teams, task)
        for task in shop.topological:
            if not is_left(partial, row, task) and partial.robot[row, shop.teams.first_seat[task]] == NOBODY:
                dropped += goal.value[task]
    per_robot = unit * (1 + (robots - 1) * (1 - travel_share(shop)))
    out[Progress.TRAVEL.value] = partial.travel[row] / per_robot
    out[Progress.WAY_HOME.value] = way_home / per_robot
    out[Progress.FAR_TASKS.value] = far / (3 * per_robot)
    out[Progress.SCATTER.value] = scatter / per_robot
    out[Progress.LATENESS.value] = lateness * min(1.0, goal.weights.lateness) / unit
    out[Progress.OVERDUE.value] = cost(shop, around, overdue, 0.0, 0.0)
    out[Progress.DROPPED.value] = cost(shop, around, 0.0, dropped, 0.0)
    out[Progress.URGENCY.value] = urgency * (1 + min(around.optional, _DROPS_PER_FAILURE))
    out[Progress.SOFT_URGENCY.value] = 10 * soft_urgency * min(1.0, goal.weights.lateness)
    out[Progress.OPTIONAL_LEFT.value] = _DROP * optional
    out[Progress.SHIFT_RISK.value] = -10 * _spare_for_optional(shop, partial, row, left, ahead)
    makespan = unit * max(out[Progress.BOUND.value], out[Progress.LAST_ROBOT.value])
    travel = partial.travel[row] + way_home + scatter
    objective = goal.weights.makespan * makespan + goal.weights.travel * travel + goal.weights.lateness * lateness
    out[Progress.ESTIMATE.value] = cost(shop, around, overdue, dropped, objective)
