"""How a whole schedule stands: its cost, the features that all its moves share, and what the critic judges it by."""

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import Features
from lightning_magnet.scheduling.data.partial_schedule import (
    NOBODY,
    PartialSchedule,
    home_of,
    is_left,
    is_open,
    travel_time,
)
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import team_size
from lightning_magnet.scheduling.learning.plus.columns import ForecastColumn, ProgressColumn
from lightning_magnet.scheduling.learning.plus.features.bounds import SOFTNESS, Now
from lightning_magnet.scheduling.learning.plus.features.forecast import ForecastTotals, WorkForecast
from lightning_magnet.scheduling.learning.plus.features.spatial_features import SpatialFeatures
from lightning_magnet.scheduling.learning.plus.shortlist import travel_share

# Plans are ranked by the time overdue, the value dropped and the objective. Training needs one number, in time units.
_FAILURE = 6.0  # for being overdue at all, on top of the logarithm of the time
_DROP = 15.0  # for a task of the usual value
_DROPS_PER_FAILURE = 4
_AMPLE = 30.0  # time units of a shift to spare


@inlined
def cost(data: ProblemData, around: SpatialFeatures, overdue: float, dropped_value: float, objective: float) -> float:
    weights = data.objective.weights
    scale = data.unit * (weights.makespan + weights.travel or weights.lateness or 1.0)
    failure = 0.0
    if overdue:
        failure = _FAILURE + np.log1p(min(overdue / data.unit, 1e6))
        failure *= 1 + min(around.optional, _DROPS_PER_FAILURE) * _DROP / _FAILURE
    return objective / scale + failure + _DROP * min(dropped_value / around.usual_value, 1e6)


@subroutine
def _spare_for_optional(
    data: ProblemData, partial: PartialSchedule, row: int, left: IntArray, ahead: WorkForecast
) -> float:
    """The time per robot that the shifts would have left after the required tasks."""
    spare = 0.0
    for robot in range(len(data.available)):
        spare += max(0.0, data.shift_end[robot] - partial.robot_free[row, robot])
    for task in left:
        if data.objective.value[task] == np.inf:
            spare -= ahead.length[task] * team_size(data.teams, task)
    return min(_AMPLE, spare / (len(data.available) * data.unit))


@subroutine
def describe_whole(
    data: ProblemData,
    partial: PartialSchedule,
    row: int,
    now: float,
    ahead: WorkForecast,
    totals: ForecastTotals,
    out: Features,
) -> None:
    robots = len(data.available)
    busy = spare = optional = pairs = 0.0
    for robot in range(robots):
        busy += ahead.busy[robot] / robots
        spare += min(_AMPLE, (data.shift_end[robot] - ahead.finish[robot]) / data.unit) / robots
    for task in ahead.left[: totals.left]:
        optional += data.objective.value[task] < np.inf
        pairs += ahead.pairs.first[task + 1] - ahead.pairs.first[task]
    out[ForecastColumn.MOVING.value] = 2 * data.travel.moves
    out[ForecastColumn.TRAVEL_SHARE.value] = 3 * travel_share(data)
    out[ForecastColumn.FLEXIBILITY.value] = min(6.0, pairs / totals.left) - 3
    out[ForecastColumn.MEAN_BUSY.value] = 8 * (busy - 0.7)
    out[ForecastColumn.CHAINS_OVER_ROBOTS.value] = 8 * (totals.chains_end - totals.robots_end) / (totals.end - now)
    out[ForecastColumn.OPEN_TASKS.value] = min(12.0, totals.open / robots) - 2
    out[ForecastColumn.TASKS_LEFT.value] = min(15.0, totals.left / robots) - 4
    out[ForecastColumn.SPARE_SHIFT.value] = (spare - _AMPLE) / 8
    spare = _spare_for_optional(data, partial, row, ahead.left[: totals.left], ahead)
    out[ForecastColumn.SPARE_FOR_OPTIONAL.value] = 6 / (1 + max(0.0, spare) / 4) - 6 / (1 + _AMPLE / 4)
    out[ForecastColumn.OPTIONAL_SHARE.value] = 3 * optional / totals.left


@inlined
def _smooth_maximum(odds: float, most: float, softness: float) -> float:
    return most + softness * np.log(max(odds, 1.0))


@subroutine
def measure_progress(
    data: ProblemData,
    partial: PartialSchedule,
    row: int,
    now: Now,
    ahead: WorkForecast,
    totals: ForecastTotals,
    out: FloatArray,
) -> None:
    """The measures of time."""
    unit, robots = data.unit, len(data.available)
    hard, soft = SOFTNESS * unit, 5 * SOFTNESS * unit
    last = late = mean = backlog = 0.0
    for robot in range(robots):
        odds = np.exp((ahead.finish[robot] - totals.robots_end) / soft)
        late += odds
        last += odds**5
        mean += ahead.finish[robot] / robots
        backlog += ahead.starvation[robot] / robots
    out[ProgressColumn.LAST_ROBOT.value] = _smooth_maximum(last, totals.robots_end, hard) / unit
    out[ProgressColumn.LATE_ROBOTS.value] = _smooth_maximum(late, totals.robots_end, soft) / unit
    out[ProgressColumn.MEAN_ROBOT.value] = mean / unit
    out[ProgressColumn.BACKLOG.value] = 10 * backlog
    late = 0.0
    for task in ahead.left[: totals.left]:
        if is_open(partial, row, task) and ahead.congested[task]:
            late += np.exp(
                (ahead.head[task] + ahead.length[task] + ahead.congested[task] - totals.congested_end) / soft
            )
    out[ProgressColumn.LAST_CHAIN.value] = totals.chains_end / unit
    out[ProgressColumn.LATE_CHAINS.value] = _smooth_maximum(late, totals.congested_end, soft) / unit
    out[ProgressColumn.MEAN_CHAIN.value] = totals.congested_mean / unit
    out[ProgressColumn.BOUND.value] = now.smooth_bound / unit
    out[ProgressColumn.CLIQUES.value] = now.smooth_cliques / unit
    out[ProgressColumn.NOW.value] = now.time / unit
    out[ProgressColumn.MAKESPAN.value] = partial.makespan[row] / unit


@subroutine
def measure_costs(
    data: ProblemData,
    partial: PartialSchedule,
    row: int,
    left: IntArray,
    ahead: WorkForecast,
    around: SpatialFeatures,
    out: FloatArray,
) -> None:
    """The measures of travel, lateness and value, and the estimate. Those of time must be there already."""
    unit, robots, ranking = data.unit, len(data.available), data.objective
    way_home = far = scatter = dropped = urgency = soft_urgency = optional = 0.0
    lateness = partial.lateness[row]
    overdue = partial.overdue[row]
    for task in left:
        finish = ahead.head[task] + data.shortest[task]
        lateness += max(0.0, finish - ranking.soft_deadline[task])
        soft_urgency += 1 / (1 + max(0.0, ranking.soft_deadline[task] - finish) / (5 * unit))
        if ranking.value[task] < np.inf:
            optional += ranking.value[task] / around.usual_value
        else:
            overdue += max(0.0, finish - data.deadline[task])
            urgency += 1 / (1 + max(0.0, data.latest[task] - finish) / (3 * unit))
    if not data.basic:
        for robot in range(robots):
            way_home += travel_time(data, robot, partial.robot_place[row, robot], home_of(data, robot))
        for task in left:
            far += travel_time(data, 0, task, home_of(data, 0))
            scatter += around.nearest[task] * around.usual_pace * team_size(data.teams, task)
        for task in data.topological:
            if not is_left(partial, row, task) and partial.robot[row, data.teams.first_visit[task]] == NOBODY:
                dropped += ranking.value[task]
    per_robot = unit * (1 + (robots - 1) * (1 - travel_share(data)))
    out[ProgressColumn.TRAVEL.value] = partial.travel[row] / per_robot
    out[ProgressColumn.WAY_HOME.value] = way_home / per_robot
    out[ProgressColumn.FAR_TASKS.value] = far / (3 * per_robot)
    out[ProgressColumn.SCATTER.value] = scatter / per_robot
    out[ProgressColumn.LATENESS.value] = lateness * min(1.0, ranking.weights.lateness) / unit
    out[ProgressColumn.OVERDUE.value] = cost(data, around, overdue, 0.0, 0.0)
    out[ProgressColumn.DROPPED.value] = cost(data, around, 0.0, dropped, 0.0)
    out[ProgressColumn.URGENCY.value] = urgency * (1 + min(around.optional, _DROPS_PER_FAILURE))
    out[ProgressColumn.SOFT_URGENCY.value] = 10 * soft_urgency * min(1.0, ranking.weights.lateness)
    out[ProgressColumn.OPTIONAL_LEFT.value] = _DROP * optional
    out[ProgressColumn.SHIFT_RISK.value] = -10 * _spare_for_optional(data, partial, row, left, ahead)
    makespan = unit * max(out[ProgressColumn.BOUND.value], out[ProgressColumn.LAST_ROBOT.value])
    travel = partial.travel[row] + way_home + scatter
    objective = (
        ranking.weights.makespan * makespan + ranking.weights.travel * travel + ranking.weights.lateness * lateness
    )
    out[ProgressColumn.ESTIMATE.value] = cost(data, around, overdue, dropped, objective)
