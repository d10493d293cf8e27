"""The features that a basic problem has no use for: a move's team, its way, the tasks around it, and its value."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, subroutine
from lightning_magnet.scheduling.kernels import Features
from lightning_magnet.scheduling.learning.columns import Prospect
from lightning_magnet.scheduling.learning.forecast import Totals
from lightning_magnet.scheduling.learning.prospects import FAR, Timed
from lightning_magnet.scheduling.learning.relations import is_among
from lightning_magnet.scheduling.learning.shortlist import detour
from lightning_magnet.scheduling.shop import USUAL_DURATION, Shop
from lightning_magnet.scheduling.solvers.staffing import overrun
from lightning_magnet.scheduling.state import Partial, arrival, home_of, ready_time, travel_time
from lightning_magnet.scheduling.teams import skills_held, team_size
from lightning_magnet.scheduling.travel import distance, nearest_legs


class Surroundings(NamedTuple):
    nearest: FloatArray  # (tasks,) the distance from the nearest other place
    takers: FloatArray  # (tasks,) robots that could still do it in time; kept only for optional tasks
    usual_leg: float  # a distance
    usual_pace: float
    usual_value: float
    optional: int  # tasks

    @classmethod
    def of(cls, shop: Shop) -> "Surroundings":
        tasks, robots = shop.duration.shape
        inward, outward = np.full((2, tasks + robots), np.inf if shop.travel.moves else 0.0)
        if shop.travel.moves:
            nearest_legs(shop.travel._replace(leaves=np.arange(tasks + robots) < tasks), inward, outward)
        nearest = np.nan_to_num(inward[:tasks], posinf=0.0)
        values = shop.goal.value[shop.goal.value < np.inf]
        return cls(
            nearest=nearest,
            takers=np.ones(tasks),
            usual_leg=2 * float(nearest.sum() / max(1, tasks)),
            usual_pace=float(shop.travel.pace.sum() / max(1, robots)),
            usual_value=float(values.sum() / max(1, len(values))) or 1.0,
            optional=len(values),
        )


@inlined
def can_finish(shop: Shop, task: int, robot: int, start: float) -> bool:
    finish = start + shop.duration[task, robot]
    return finish < np.inf and finish <= shop.latest[task] and not overrun(shop, task, robot, finish)


@subroutine
def count_takers(shop: Shop, partial: Partial, row: int, left: IntArray, around: Surroundings) -> None:
    for task in left:
        if shop.goal.value[task] < np.inf:
            ready = ready_time(shop, partial, row, task)
            takers = 0
            for robot in range(len(shop.available)):
                takers += can_finish(shop, task, robot, max(ready, arrival(shop, partial, row, task, robot)))
            around.takers[task] = takers


@subroutine
def describe_team(
    shop: Shop,
    partial: Partial,
    row: int,
    usual_pace: float,
    totals: Totals,
    move: Timed,
    team: IntArray,
    out: Features,
) -> None:
    task, unit, size, place = move.task, shop.unit, len(team), partial.robot_place[row]
    legs = waits = detours = fresh = pace = home = origins = 0.0
    shift_slack = np.inf
    for seat, robot in enumerate(team):
        legs += travel_time(shop, robot, place[robot], task)
        waits += move.start - arrival(shop, partial, row, task, robot)
        detours += detour(shop, partial, row, task, robot)
        fresh += place[robot] == home_of(shop, robot)
        pace += shop.travel.pace[robot]
        way_home = travel_time(shop, robot, task, home_of(shop, robot))
        home = max(home, way_home)
        shift_slack = min(shift_slack, shop.shift_end[robot] - move.finish - way_home)
        origins += not _stands_with(place, robot, team[:seat])
    left_behind = 0
    other_leg = company = np.inf
    for robot in range(len(place)):
        if not is_among(robot, team):
            leg = travel_time(shop, robot, place[robot], task)
            left_behind += _stands_with(place, robot, team)
            company = min(company, leg + abs(partial.robot_free[row, robot] - move.finish))
            if shop.duration[task, robot] < np.inf:
                other_leg = min(other_leg, leg)
    out[Prospect.LEG.value] = legs / (size * unit)
    out[Prospect.TEAM_WAIT.value] = waits / (size * unit)
    out[Prospect.TEAM_SIZE.value] = size - 1
    out[Prospect.FLEET_TIME_LOST.value] = 5 * (legs + waits) / (len(place) * unit)
    out[Prospect.ORIGINS.value] = origins - 1
    out[Prospect.LEFT_BEHIND.value] = left_behind
    out[Prospect.FRESH.value] = 2 * fresh / size
    out[Prospect.PACE.value] = 3 * (pace / (size * usual_pace) - 1) if usual_pace else 0.0
    out[Prospect.OTHER_LEG.value] = min(FAR, (other_leg - legs / size) / unit)
    out[Prospect.COMPANY.value] = min(FAR, company / unit) - 4
    out[Prospect.DETOUR.value] = detours / (size * unit)
    out[Prospect.HOME_LEG.value] = home / (2 * unit)
    out[Prospect.HOME_SLACK.value] = (totals.end - move.finish - home) / (2 * unit)
    out[Prospect.SHIFT_SLACK.value] = 4 * _urgency(shift_slack, unit)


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
    shop: Shop, partial: Partial, row: int, left: IntArray, move: Timed, team: IntArray, out: Features
) -> None:
    task, robot, unit, travel = move.task, move.robot, shop.unit, shop.travel
    origin, home, pace = partial.robot_place[row, robot], home_of(shop, robot), travel.pace[robot]
    nearest = second = from_origin = gap = gap_leg = like = FAR * unit
    outward = way_home = seats = 0.0
    for other in left:
        if other == task:
            continue
        leg = pace * distance(travel, task, other)
        direct = pace * distance(travel, origin, other)
        outward += leg - direct
        way_home += pace * distance(travel, other, home)
        size = team_size(shop.teams, other)
        seats += size
        second = min(second, max(nearest, leg))
        nearest = min(nearest, leg)
        if shop.duration[other, robot] < np.inf:
            from_origin = min(from_origin, direct)
        if leg < max(gap, like):
            start = max(move.finish + leg, ready_time(shop, partial, row, other))
            if can_finish(shop, other, robot, start):
                if start - move.finish < gap:
                    gap, gap_leg = start - move.finish, leg
                like = min(like, leg + 1.5 * unit * _mismatch(shop, other, size, team))
    others = max(1, len(left) - 1)
    out[Prospect.NEAREST.value] = nearest / unit - 1
    out[Prospect.SECOND_NEAREST.value] = second / unit - 2
    out[Prospect.OUTWARD.value] = outward / (others * unit)
    out[Prospect.STRANDED.value] = (pace * distance(travel, origin, task) - from_origin) / unit
    out[Prospect.FOLLOW_UP_GAP.value] = gap / unit - 2
    out[Prospect.FOLLOW_UP_LEG.value] = gap_leg / unit - 2
    out[Prospect.LIKE_FOLLOW_UP.value] = like / unit - 2
    out[Prospect.REMOTENESS.value] = (pace * distance(travel, task, home) - way_home / others) / unit
    out[Prospect.TEAM_OVER_USUAL.value] = len(team) - seats / others


@inlined
def _mismatch(shop: Shop, task: int, size: int, team: IntArray) -> int:
    """How many robots would have to leave or join the team for it to do this task."""
    useful = 0
    for robot in team:
        has_a_skill = not shop.teams.most_held[task] or skills_held(shop.teams, task, robot) > 0
        useful += has_a_skill and shop.duration[task, robot] < np.inf
    return len(team) + size - 2 * min(useful, size)


@subroutine
def describe_limits(
    shop: Shop, partial: Partial, row: int, left: IntArray, around: Surroundings, move: Timed, out: Features
) -> None:
    task, robot, unit, goal = move.task, move.robot, shop.unit, shop.goal
    usual_rate = around.usual_value / (USUAL_DURATION * unit)
    forgone = best_rate = soft_urgency = 0.0
    for other in left:
        is_optional = goal.value[other] < np.inf
        if other == task or not (is_optional or goal.soft_deadline[other] < np.inf):
            continue
        ready = ready_time(shop, partial, row, other)
        start = max(ready, move.finish + travel_time(shop, robot, task, other))
        finish = start + shop.duration[other, robot]
        if finish < np.inf:
            soft_urgency = max(soft_urgency, _urgency(goal.soft_deadline[other] - finish, unit))
        if is_optional and can_finish(shop, other, robot, start):
            best_rate = max(best_rate, goal.value[other] / (finish - move.finish + 0.5 * unit))
        elif is_optional and can_finish(shop, other, robot, max(ready, arrival(shop, partial, row, other, robot))):
            forgone += goal.value[other] / max(1.0, around.takers[other]) ** 2
    out[Prospect.SLACK.value] = 6 * _urgency(2 * (shop.latest[task] - move.finish), unit)
    out[Prospect.FORGONE.value] = 3 * forgone / around.usual_value
    out[Prospect.FOLLOW_UP_VALUE.value] = 2 * best_rate / usual_rate
    if goal.weights.lateness:
        out[Prospect.SOFT_URGENCY.value] = 4 * _urgency(goal.soft_deadline[task] - move.finish, unit)
        out[Prospect.LATENESS.value] = max(0.0, move.finish - goal.soft_deadline[task]) / unit
        out[Prospect.OTHERS_SOFT_URGENCY.value] = 4 * soft_urgency
    if goal.value[task] < np.inf:
        taken = move.finish - partial.robot_free[row, robot] + 0.5 * unit
        out[Prospect.OPTIONAL.value] = 2.0
        out[Prospect.VALUE.value] = 3 * goal.value[task] / around.usual_value
        out[Prospect.VALUE_RATE.value] = 3 * goal.value[task] / (taken * usual_rate)
        out[Prospect.TAKERS.value] = 4 / max(1.0, around.takers[task])
