"""The features that a basic problem has no use for: a move's team, its way, the tasks around it, and its value."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import Features
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule, arrival, home_of, ready_time, travel_time
from lightning_magnet.scheduling.data.problem_data import USUAL_DURATION, ProblemData
from lightning_magnet.scheduling.data.teams import skills_held, team_size
from lightning_magnet.scheduling.data.travel import distance, nearest_legs
from lightning_magnet.scheduling.learning.plus.columns import ForecastColumn
from lightning_magnet.scheduling.learning.plus.features.forecast import ForecastTotals
from lightning_magnet.scheduling.learning.plus.features.move_features import FAR, Timed
from lightning_magnet.scheduling.learning.plus.features.relations import is_among
from lightning_magnet.scheduling.learning.plus.shortlist import detour
from lightning_magnet.scheduling.solvers.staffing import overrun


class SpatialFeatures(NamedTuple):
    nearest: FloatArray  # (tasks,) the distance from the nearest other place
    takers: FloatArray  # (tasks,) robots that could still do it in time; kept only for optional tasks
    usual_leg: float  # a distance
    usual_pace: float
    usual_value: float
    optional: int  # tasks

    @classmethod
    def of(cls, data: ProblemData) -> "SpatialFeatures":
        tasks, robots = data.duration.shape
        inward, outward = np.full((2, tasks + robots), np.inf if data.travel.moves else 0.0)
        if data.travel.moves:
            nearest_legs(data.travel._replace(leaves=np.arange(tasks + robots) < tasks), inward, outward)
        nearest = np.nan_to_num(inward[:tasks], posinf=0.0)
        values = data.objective.value[data.objective.value < np.inf]
        return cls(
            nearest=nearest,
            takers=np.ones(tasks),
            usual_leg=2 * float(nearest.sum() / max(1, tasks)),
            usual_pace=float(data.travel.pace.sum() / max(1, robots)),
            usual_value=float(values.sum() / max(1, len(values))) or 1.0,
            optional=len(values),
        )


@inlined
def can_finish(data: ProblemData, task: int, robot: int, start: float) -> bool:
    finish = start + data.duration[task, robot]
    return finish < np.inf and finish <= data.latest[task] and not overrun(data, task, robot, finish)


@subroutine
def count_takers(
    data: ProblemData, partial: PartialSchedule, row: int, left: IntArray, around: SpatialFeatures
) -> None:
    for task in left:
        if data.objective.value[task] < np.inf:
            ready = ready_time(data, partial, row, task)
            takers = 0
            for robot in range(len(data.available)):
                takers += can_finish(data, task, robot, max(ready, arrival(data, partial, row, task, robot)))
            around.takers[task] = takers


@subroutine
def describe_team(
    data: ProblemData,
    partial: PartialSchedule,
    row: int,
    usual_pace: float,
    totals: ForecastTotals,
    move: Timed,
    team: IntArray,
    out: Features,
) -> None:
    task, unit, size, place = move.task, data.unit, len(team), partial.robot_place[row]
    legs = waits = detours = fresh = pace = home = origins = 0.0
    shift_slack = np.inf
    for visit, robot in enumerate(team):
        legs += travel_time(data, robot, place[robot], task)
        waits += move.start - arrival(data, partial, row, task, robot)
        detours += detour(data, partial, row, task, robot)
        fresh += place[robot] == home_of(data, robot)
        pace += data.travel.pace[robot]
        way_home = travel_time(data, robot, task, home_of(data, robot))
        home = max(home, way_home)
        shift_slack = min(shift_slack, data.shift_end[robot] - move.finish - way_home)
        origins += not _stands_with(place, robot, team[:visit])
    left_behind = 0
    other_leg = company = np.inf
    for robot in range(len(place)):
        if not is_among(robot, team):
            leg = travel_time(data, robot, place[robot], task)
            left_behind += _stands_with(place, robot, team)
            company = min(company, leg + abs(partial.robot_free[row, robot] - move.finish))
            if data.duration[task, robot] < np.inf:
                other_leg = min(other_leg, leg)
    out[ForecastColumn.LEG.value] = legs / (size * unit)
    out[ForecastColumn.TEAM_WAIT.value] = waits / (size * unit)
    out[ForecastColumn.TEAM_SIZE.value] = size - 1
    out[ForecastColumn.FLEET_TIME_LOST.value] = 5 * (legs + waits) / (len(place) * unit)
    out[ForecastColumn.ORIGINS.value] = origins - 1
    out[ForecastColumn.LEFT_BEHIND.value] = left_behind
    out[ForecastColumn.FRESH.value] = 2 * fresh / size
    out[ForecastColumn.PACE.value] = 3 * (pace / (size * usual_pace) - 1) if usual_pace else 0.0
    out[ForecastColumn.OTHER_LEG.value] = min(FAR, (other_leg - legs / size) / unit)
    out[ForecastColumn.COMPANY.value] = min(FAR, company / unit) - 4
    out[ForecastColumn.DETOUR.value] = detours / (size * unit)
    out[ForecastColumn.HOME_LEG.value] = home / (2 * unit)
    out[ForecastColumn.HOME_SLACK.value] = (totals.end - move.finish - home) / (2 * unit)
    out[ForecastColumn.SHIFT_SLACK.value] = 4 * _urgency(shift_slack, unit)


@inlined
def _stands_with(place: IntArray, robot: int, others: IntArray) -> bool:
    found = False
    for other in others:
        found |= place[other] == place[robot]
    return found


@inlined
def _urgency(slack: float, unit: float) -> float:
    """1 with no slack, and 0 with no limit."""
    return 1 / (1 + max(0.0, slack) / (2 * USUAL_DURATION * unit))


@subroutine
def describe_neighbours(
    data: ProblemData, partial: PartialSchedule, row: int, left: IntArray, move: Timed, team: IntArray, out: Features
) -> None:
    task, robot, unit, travel = move.task, move.robot, data.unit, data.travel
    origin, home, pace = partial.robot_place[row, robot], home_of(data, robot), travel.pace[robot]
    nearest = second = from_origin = gap = gap_leg = like = FAR * unit
    outward = way_home = visits = 0.0
    for other in left:
        if other == task:
            continue
        leg = pace * distance(travel, task, other)
        direct = pace * distance(travel, origin, other)
        outward += leg - direct
        way_home += pace * distance(travel, other, home)
        size = team_size(data.teams, other)
        visits += size
        second = min(second, max(nearest, leg))
        nearest = min(nearest, leg)
        if data.duration[other, robot] < np.inf:
            from_origin = min(from_origin, direct)
        if leg < max(gap, like):
            start = max(move.finish + leg, ready_time(data, partial, row, other))
            if can_finish(data, other, robot, start):
                if start - move.finish < gap:
                    gap, gap_leg = start - move.finish, leg
                like = min(like, leg + 1.5 * unit * _mismatch(data, other, size, team))
    others = max(1, len(left) - 1)
    out[ForecastColumn.NEAREST.value] = nearest / unit - 1
    out[ForecastColumn.SECOND_NEAREST.value] = second / unit - 2
    out[ForecastColumn.OUTWARD.value] = outward / (others * unit)
    out[ForecastColumn.STRANDED.value] = (pace * distance(travel, origin, task) - from_origin) / unit
    out[ForecastColumn.FOLLOW_UP_GAP.value] = gap / unit - 2
    out[ForecastColumn.FOLLOW_UP_LEG.value] = gap_leg / unit - 2
    out[ForecastColumn.LIKE_FOLLOW_UP.value] = like / unit - 2
    out[ForecastColumn.REMOTENESS.value] = (pace * distance(travel, task, home) - way_home / others) / unit
    out[ForecastColumn.TEAM_OVER_USUAL.value] = len(team) - visits / others


@inlined
def _mismatch(data: ProblemData, task: int, size: int, team: IntArray) -> int:
    """How many robots would have to leave or join the team for it to do this task."""
    useful = 0
    for robot in team:
        has_a_skill = not data.teams.most_held[task] or skills_held(data.teams, task, robot) > 0
        useful += has_a_skill and data.duration[task, robot] < np.inf
    return len(team) + size - 2 * min(useful, size)


@subroutine
def describe_limits(
    data: ProblemData,
    partial: PartialSchedule,
    row: int,
    left: IntArray,
    around: SpatialFeatures,
    move: Timed,
    out: Features,
) -> None:
    task, robot, unit, objective = move.task, move.robot, data.unit, data.objective
    usual_rate = around.usual_value / (USUAL_DURATION * unit)
    forgone = best_rate = soft_urgency = 0.0
    for other in left:
        is_optional = objective.value[other] < np.inf
        if other == task or not (is_optional or objective.soft_deadline[other] < np.inf):
            continue
        ready = ready_time(data, partial, row, other)
        start = max(ready, move.finish + travel_time(data, robot, task, other))
        finish = start + data.duration[other, robot]
        if finish < np.inf:
            soft_urgency = max(soft_urgency, _urgency(objective.soft_deadline[other] - finish, unit))
        if is_optional and can_finish(data, other, robot, start):
            best_rate = max(best_rate, objective.value[other] / (finish - move.finish + 0.5 * unit))
        elif is_optional and can_finish(data, other, robot, max(ready, arrival(data, partial, row, other, robot))):
            forgone += objective.value[other] / max(1.0, around.takers[other]) ** 2
    out[ForecastColumn.SLACK.value] = 6 * _urgency(2 * (data.latest[task] - move.finish), unit)
    out[ForecastColumn.FORGONE.value] = 3 * forgone / around.usual_value
    out[ForecastColumn.FOLLOW_UP_VALUE.value] = 2 * best_rate / usual_rate
    if objective.weights.lateness:
        out[ForecastColumn.SOFT_URGENCY.value] = 4 * _urgency(objective.soft_deadline[task] - move.finish, unit)
        out[ForecastColumn.LATENESS.value] = max(0.0, move.finish - objective.soft_deadline[task]) / unit
        out[ForecastColumn.OTHERS_SOFT_URGENCY.value] = 4 * soft_urgency
    if objective.value[task] < np.inf:
        taken = move.finish - partial.robot_free[row, robot] + 0.5 * unit
        out[ForecastColumn.OPTIONAL.value] = 2.0
        out[ForecastColumn.VALUE.value] = 3 * objective.value[task] / around.usual_value
        out[ForecastColumn.VALUE_RATE.value] = 3 * objective.value[task] / (taken * usual_rate)
        out[ForecastColumn.TAKERS.value] = 4 / max(1.0, around.takers[task])
