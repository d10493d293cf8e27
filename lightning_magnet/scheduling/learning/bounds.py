"""The features that measure moves and resources against lower bounds and deadlines, and the moves that are allowed."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, subroutine
from lightning_magnet.scheduling.kernels import Features
from lightning_magnet.scheduling.learning.columns import Move, Robot, Whole, Zone
from lightning_magnet.scheduling.learning.frontier import ROBOTS, ZONES, Frontier
from lightning_magnet.scheduling.learning.outlook import NO_TASK, Outlook, copy_zones, deadline_outlook, zone_outlook
from lightning_magnet.scheduling.learning.shortlist import Moves
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.rules import largest_load, task_load
from lightning_magnet.scheduling.state import Partial, is_left, occupy, ready_time, team_times
from lightning_magnet.scheduling.teams import team_size

SOFTNESS = 2.0  # of the maximum over lower bounds, in time units


class Bounds(NamedTuple):
    """Scratch space."""

    overdue: FloatArray  # (moves,)
    node_of: IntArray  # (ZONES + ROBOTS,) which zone or robot each node is
    rank: FloatArray  # (max(zones, robots),)
    outlook: Outlook

    @classmethod
    def sized(cls, shop: Shop, moves: int, outlook: Outlook) -> "Bounds":
        return cls(
            overdue=np.empty(moves),
            node_of=np.empty(ZONES + ROBOTS, np.int64),
            rank=np.empty(max(len(shop.zone_work), len(shop.available))),
            outlook=outlook,
        )


@inlined
def _squashed(time: float) -> float:
    """Keeps small differences apart, and large ones finite."""
    return np.sign(time) * np.log1p(min(abs(time), 100.0))


class Now(NamedTuple):
    time: float  # the earliest start on the shortlist
    work: float  # still to place
    chain: float  # the latest finish that the waits alone imply
    largest_load: float
    zones: float  # the largest lower bound from a zone
    robots: float  # the lower bound from all robots' work
    smooth_zones: float
    bound: float  # the largest of all
    smooth_bound: float


@inlined
def _robot_bound(robot_free: FloatArray, time: float, work: float) -> float:
    for free in robot_free:
        work += max(free, time)
    return work / len(robot_free)


@subroutine
def survey(shop: Shop, partial: Partial, row: int, scratch: Bounds, moves: Moves, count: int) -> Now:
    time = np.inf
    for move in range(count):
        time = min(
            time,
            team_times(shop, partial, row, moves.task[row, move], moves.team[row, move, : moves.size[row, move]])[0],
        )
    work = 0.0
    chain = partial.makespan[row]
    scratch.outlook.waiting[:] = 0
    for task in range(len(shop.site)):
        if is_left(partial, row, task):
            work += shop.shortest[task] * team_size(shop.teams, task)
            chain = max(chain, max(time, partial.start[row, task]) + shop.shortest[task] + shop.tail[task])
            scratch.outlook.waiting[shop.site[task]] += 1
    softness = SOFTNESS * shop.unit
    copy_zones(partial, row, scratch.outlook)
    zones, smooth = zone_outlook(shop, time, softness, scratch.outlook)
    robots = _robot_bound(partial.robot_free[row], time, work)
    bound = max(zones, robots, chain)
    odds = 0.0
    for part in (smooth, robots, chain):
        odds += np.exp((part - bound) / softness)
    return Now(
        time=time,
        work=work,
        chain=chain,
        largest_load=largest_load(shop, partial, row),
        zones=zones,
        robots=robots,
        smooth_zones=smooth,
        bound=bound,
        smooth_bound=bound + softness * np.log(odds),
    )


@inlined
def _take_highest(rank: FloatArray, count: int) -> int:
    best = -1
    for at in range(count):
        if rank[at] > -np.inf and (best < 0 or rank[at] > rank[best]):
            best = at
    if best >= 0:
        rank[best] = -np.inf
    return best


@subroutine
def describe_resources(shop: Shop, partial: Partial, row: int, scratch: Bounds, now: Now, others: Features) -> None:
    unit = shop.unit
    zones = len(shop.zone_work)
    robots = len(shop.available)
    for zone in range(zones):
        scratch.rank[zone] = scratch.outlook.zone_bound[zone]
    for node in range(ZONES):
        zone = scratch.node_of[node] = _take_highest(scratch.rank, zones)
        if zone >= 0:
            features = others[node]
            bound = scratch.outlook.zone_bound[zone]
            work = partial.zone_work[row, zone]
            features[Zone.PRESENT.value] = 1.0
            features[Zone.SLACK.value] = _squashed((now.bound - bound) / unit)
            features[Zone.WORK.value] = _squashed(work / unit) - 2
            features[Zone.FREE.value] = _squashed((partial.zone_free[row, zone] - now.time) / unit)
            features[Zone.NEXT_START.value] = _squashed((bound - work - now.time) / unit)
    for robot in range(robots):
        scratch.rank[robot] = -partial.robot_free[row, robot]
    for node in range(ZONES, ZONES + ROBOTS):
        robot = scratch.node_of[node] = _take_highest(scratch.rank, robots)
        if robot >= 0:
            features = others[node]
            features[Robot.PRESENT.value] = 1.0
            features[Robot.FREE.value] = _squashed((partial.robot_free[row, robot] - now.time) / unit)
    features = others[-1]
    features[Whole.PRESENT.value] = 1.0
    features[Whole.TIME_LEFT.value] = _squashed((now.bound - now.time) / unit) - 2
    features[Whole.CHAIN_SLACK.value] = _squashed((now.bound - now.chain) / unit)
    features[Whole.ZONES_OVER_ROBOTS.value] = _squashed((now.zones - now.robots) / unit)
    features[Whole.ROBOTS.value] = np.log(min(robots, 20) / 5)


class _Effects(NamedTuple):
    """Of one move."""

    busiest: float  # before it, when the busiest of the task's zones could be done
    zones: float  # after it, the largest lower bound from a zone
    smooth_zones: float
    rivals: int
    overdue: float
    slack: float


@inlined
def _try_move(
    shop: Shop, partial: Partial, row: int, look: Outlook, moves: Moves, now: Now, move: int, finish: float
) -> _Effects:
    task = moves.task[row, move]
    site = shop.site[task]
    busiest = now.time
    copy_zones(partial, row, look)
    for zone in shop.sites.zones.item[shop.sites.zones.first[site] : shop.sites.zones.first[site + 1]]:
        busiest = max(busiest, look.zone_free[zone] + look.zone_work[zone])
        look.zone_free[zone] = finish
        look.zone_work[zone] -= shop.shortest[task]
    occupy(shop, look.site_free, task, finish)
    look.waiting[site] -= 1
    zones, smooth_zones = zone_outlook(shop, now.time, SOFTNESS * shop.unit, look)
    look.waiting[site] += 1
    rivals = 0
    for rival in moves.task[row]:
        rivals += rival != NO_TASK and rival != task and look.site_free[shop.site[rival]] == finish
    overdue, slack = deadline_outlook(
        shop, partial, row, task, moves.team[row, move, : moves.size[row, move]], finish, look
    )
    return _Effects(busiest, zones, smooth_zones, rivals, overdue, slack)


@subroutine
def describe_move(
    shop: Shop, partial: Partial, row: int, scratch: Bounds, moves: Moves, now: Now, move: int, features: Features
) -> None:
    task = moves.task[row, move]
    team = moves.team[row, move, : moves.size[row, move]]
    unit = shop.unit
    site = shop.site[task]
    ready = ready_time(shop, partial, row, task)
    free = length = 0.0
    for robot in team:
        free = max(free, partial.robot_free[row, robot])
        length = max(length, shop.duration[task, robot])
    start, finish = team_times(shop, partial, row, task, team)
    effects = _try_move(shop, partial, row, scratch.outlook, moves, now, move, finish)
    scratch.overdue[move] = effects.overdue / unit

    for column, time in (
        (Move.START, start - now.time),
        (Move.SLOWNESS, length - shop.shortest[task]),
        (Move.ROBOT_IDLE, start - max(now.time, free)),
        (Move.TASK_KEPT_WAITING, start - ready),
        (Move.ROBOT_FREE, free - now.time),
        (Move.ZONE_SLACK, now.bound - effects.busiest),
        (Move.ZONE_BOUND_RISE, effects.zones - now.bound),
        (Move.SMOOTH_ZONE_BOUND_RISE, 3 * (effects.smooth_zones - now.smooth_zones)),
        (Move.CHAIN_SLACK, now.bound - finish - shop.tail[task]),
        (Move.TAIL, shop.tail[task]),
        (Move.OVERDUE, effects.overdue),
        (Move.ROBOT_BOUND_SLACK, now.bound - now.robots),
    ):
        features[column.value] = _squashed(time / unit)
    features[Move.DURATION.value] = min(length / (3 * unit), 8.0) - 1.5
    features[Move.TIME_LEFT.value] = _squashed((now.bound - now.time) / unit) - 2
    features[Move.OWN_URGENCY.value] = 2 * np.exp(-max(0.0, shop.latest[task] - finish) / (8 * unit))
    features[Move.OTHERS_URGENCY.value] = 2 * np.exp(-max(0.0, effects.slack) / (4 * unit))
    features[Move.HAS_DEADLINE.value] = shop.latest[task] < np.inf
    features[Move.LOAD.value] = 3 * task_load(shop, partial, row, task) / now.largest_load - 2
    features[Move.RIVALS.value] = 3 * effects.rivals / moves.task.shape[1]
    features[Move.TASKS_AT_SITE.value] = np.log(min(scratch.outlook.waiting[site], 20)) - 1
    features[Move.ZONES.value] = (shop.sites.zones.first[site + 1] - shop.sites.zones.first[site]) ** 0.5 - 1.5
    features[Move.STARTS_NOW.value] = start == now.time


@subroutine
def weigh(scratch: Bounds, cost: FloatArray, unit: float, front: Frontier, at: int) -> None:
    """Where some move is known to keep every deadline within reach, allow only such moves."""
    least_cost = least_overdue = np.inf
    for move in range(len(cost)):
        least_overdue = min(least_overdue, scratch.overdue[move])
    for move in range(len(cost)):
        front.present[at, move] = True
        front.allowed[at, move] = least_overdue > 0 or scratch.overdue[move] == 0
        least_cost = min(least_cost, cost[move] if front.allowed[at, move] else np.inf)
    for move in range(len(cost)):
        dearer = _squashed((cost[move] - least_cost) / unit)
        later = _squashed(scratch.overdue[move] - least_overdue)
        front.moves[at, move, Move.RULE_COST.value] = dearer
        front.moves[at, move, Move.EXTRA_OVERDUE.value] = later
        front.prior[at, move] = -2 * dearer - 5 * later
