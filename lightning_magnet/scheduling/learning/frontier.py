"""What schedulenet-plus sees at each step: a small typed graph of the decisions that matter now.

Its nodes are a shortlist of (task, robot) moves, the busiest zones, the robots that are free soonest and
the state as a whole. So the network's cost per step does not grow with the problem.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, kernel
from lightning_magnet.scheduling.learning.outlook import Outlook, deadline_outlook, first_urgent_move, zone_outlook
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.rules import largest_load, pair_cost, task_load, task_priority
from lightning_magnet.scheduling.state import Partial, is_open, occupy, place, ready_time, site_free

MOVES, ZONES, ROBOTS = 14, 5, 4
NODES = MOVES + ZONES + ROBOTS + 1
MOVE_FEATURES, NODE_FEATURES = 24, 5
RELATIONS = ("none", "self", "same task", "same robot", "near", "near on the same robot", "in zone", "on robot")
_HASTE = 0.25  # the network, and not the rule's urgency, looks after most deadlines
_SOFTNESS = 2.0  # of the maximum over lower bounds, in time units
_REPEAT = 1.0  # handicaps in the shortlist: a task's second robot, and a site's further tasks


class Frontier(NamedTuple):
    """A row per schedule being built."""

    task: IntArray  # (rows, MOVES) -1 where the shortlist is shorter
    robot: IntArray  # (rows, MOVES)
    allowed: BoolArray  # (rows, MOVES)
    prior: NDArray[np.float32]  # (rows, MOVES) the logits that the network corrects
    moves: NDArray[np.float32]  # (rows, MOVES, MOVE_FEATURES)
    others: NDArray[np.float32]  # (rows, NODES - MOVES, NODE_FEATURES)
    relation: NDArray[np.uint8]  # (rows, NODES, NODES)
    estimate: FloatArray  # (rows,) a smooth lower bound on the makespan, in time units

    @classmethod
    def blank(cls, rows: int) -> "Frontier":
        return cls(
            np.full((rows, MOVES), -1), np.zeros((rows, MOVES), np.int64), np.zeros((rows, MOVES), np.bool_),
            np.zeros((rows, MOVES), np.float32), np.zeros((rows, MOVES, MOVE_FEATURES), np.float32),
            np.zeros((rows, NODES - MOVES, NODE_FEATURES), np.float32), np.zeros((rows, NODES, NODES), np.uint8),
            np.zeros(rows),
        )  # fmt: skip

    def rows(self, rows: slice | IntArray) -> "Frontier":
        return Frontier._make(field[rows] for field in self)


class Scratch(NamedTuple):
    cost: FloatArray  # (2 * tasks,) of each task on its best two robots
    robot: IntArray  # (2 * tasks,)
    move_cost: FloatArray  # (MOVES,)
    lateness: FloatArray  # (MOVES,)
    node_of: IntArray  # (ZONES + ROBOTS,) which zone or robot each node is
    rank: FloatArray  # (max(zones, robots),)
    outlook: Outlook

    @classmethod
    def sized(cls, shop: Shop) -> "Scratch":
        tasks, robots = shop.duration.shape
        return cls(
            np.empty(2 * tasks), np.zeros(2 * tasks, np.int64), np.empty(MOVES), np.empty(MOVES),
            np.empty(ZONES + ROBOTS, np.int64), np.empty(max(len(shop.zone_work), robots)), Outlook.sized(shop),
        )  # fmt: skip


@kernel
def _rate_moves(shop: Shop, partial: Partial, row: int, scratch: Scratch) -> None:
    largest = largest_load(shop, partial, row)
    scratch.cost[:] = np.inf
    for task in range(len(shop.site)):
        if not is_open(partial, row, task):
            continue
        ready, best, second = ready_time(shop, partial, row, task), 2 * task, 2 * task + 1
        priority = task_priority(shop, partial, row, task, ready, largest, _HASTE)
        for robot in range(len(shop.available)):
            # Of equal robots, the one that has been idle least leaves the others free for other tasks.
            idle = max(0.0, ready - partial.robot_free[row, robot])
            cost = pair_cost(shop, partial, row, task, robot, ready) - priority + 0.01 * idle
            if cost < scratch.cost[best]:
                scratch.cost[second], scratch.robot[second] = scratch.cost[best], scratch.robot[best]
                scratch.cost[best], scratch.robot[best] = cost, robot
            elif cost < scratch.cost[second]:
                scratch.cost[second], scratch.robot[second] = cost, robot
        scratch.cost[second] += _REPEAT * shop.unit


@kernel
def _shortlist(shop: Shop, partial: Partial, row: int, scratch: Scratch, front: Frontier) -> int:
    """The rule's favourites, spread over the sites, and the move that earliest-deadline-first would make."""
    _rate_moves(shop, partial, row, scratch)
    urgent_task, urgent_robot = first_urgent_move(shop, partial, row, scratch.outlook)
    count = 0
    while count < MOVES - (urgent_task >= 0):
        best = 0
        for at in range(len(scratch.cost)):
            best = at if scratch.cost[at] < scratch.cost[best] else best
        if scratch.cost[best] == np.inf:
            break
        task, robot = best // 2, scratch.robot[best]
        front.task[row, count], front.robot[row, count], scratch.cost[best] = task, robot, np.inf
        if task == urgent_task and robot == urgent_robot:
            urgent_task = -1
        for other in range(len(scratch.cost)):
            if shop.site[other // 2] == shop.site[task]:
                scratch.cost[other] += _REPEAT * shop.unit / 3
        count += 1
    if urgent_task >= 0:
        front.task[row, count], front.robot[row, count] = urgent_task, urgent_robot
    return count + (urgent_task >= 0)


@inlined
def _squashed(time: float) -> float:
    """Keeps small differences apart, and large ones finite."""
    return np.sign(time) * np.log1p(min(abs(time), 100.0))


@inlined
def _start(shop: Shop, partial: Partial, row: int, task: int, robot: int) -> float:
    return max(ready_time(shop, partial, row, task), partial.robot_free[row, robot])


class _Now(NamedTuple):
    time: float  # the earliest start on the shortlist
    work: float  # still to place
    chain: float  # the latest finish that the waits alone imply
    largest_load: float
    zones: float  # the largest lower bound from a zone
    robots: float  # the lower bound from all robots' work
    smooth_zones: float
    bound: float  # the largest of all


@inlined
def _robot_bound(robot_free: FloatArray, time: float, work: float) -> float:
    for free in robot_free:
        work += max(free, time)
    return work / len(robot_free)


@kernel
def _survey(shop: Shop, partial: Partial, row: int, scratch: Scratch, front: Frontier, count: int) -> _Now:
    time, work, chain = np.inf, 0.0, partial.makespan[row]
    for move in range(count):
        time = min(time, _start(shop, partial, row, front.task[row, move], front.robot[row, move]))
    scratch.outlook.waiting[:] = 0
    for task in range(len(shop.site)):
        if partial.robot[row, task] < 0:
            work += shop.shortest[task]
            chain = max(chain, max(time, partial.start[row, task]) + shop.shortest[task] + shop.tail[task])
            scratch.outlook.waiting[shop.site[task]] += 1
    softness = _SOFTNESS * shop.unit
    zones, smooth = zone_outlook(shop, partial.zone_free[row], partial.zone_work[row], time, softness, scratch.outlook)
    robots = _robot_bound(partial.robot_free[row], time, work)
    bound = max(zones, robots, chain)
    odds = (
        np.exp((smooth - bound) / softness) + np.exp((robots - bound) / softness) + np.exp((chain - bound) / softness)
    )
    front.estimate[row] = (bound + softness * np.log(odds)) / shop.unit
    return _Now(time, work, chain, largest_load(shop, partial, row), zones, robots, smooth, bound)


@inlined
def _take_highest(rank: FloatArray, count: int) -> int:
    best = -1
    for at in range(count):
        if rank[at] > -np.inf and (best < 0 or rank[at] > rank[best]):
            best = at
    if best >= 0:
        rank[best] = -np.inf
    return best


@kernel
def _describe_resources(shop: Shop, partial: Partial, row: int, scratch: Scratch, front: Frontier, now: _Now) -> None:
    unit, zones, robots = shop.unit, len(shop.zone_work), len(shop.available)
    for zone in range(zones):
        scratch.rank[zone] = scratch.outlook.zone_bound[zone]
    for node in range(ZONES):
        zone = scratch.node_of[node] = _take_highest(scratch.rank, zones)
        if zone >= 0:
            features, bound, work = (
                front.others[row, node],
                scratch.outlook.zone_bound[zone],
                partial.zone_work[row, zone],
            )
            features[0], features[1], features[2] = (
                1.0,
                _squashed((now.bound - bound) / unit),
                _squashed(work / unit) - 2,
            )
            features[3] = _squashed((partial.zone_free[row, zone] - now.time) / unit)
            features[4] = _squashed((bound - work - now.time) / unit)
    for robot in range(robots):
        scratch.rank[robot] = -partial.robot_free[row, robot]
    for node in range(ZONES, ZONES + ROBOTS):
        robot = scratch.node_of[node] = _take_highest(scratch.rank, robots)
        if robot >= 0:
            front.others[row, node, 0] = 1.0
            front.others[row, node, 1] = _squashed((partial.robot_free[row, robot] - now.time) / unit)
    state = front.others[row, -1]
    state[0], state[1], state[2] = (
        1.0,
        _squashed((now.bound - now.time) / unit) - 2,
        _squashed((now.bound - now.chain) / unit),
    )
    state[3], state[4] = _squashed((now.zones - now.robots) / unit), np.log(min(robots, 20) / 5)


@kernel
def _describe_move(
    shop: Shop, partial: Partial, row: int, scratch: Scratch, front: Frontier, now: _Now, move: int
) -> None:
    task, robot, unit, look = front.task[row, move], front.robot[row, move], shop.unit, scratch.outlook
    site, ready, length = shop.site[task], ready_time(shop, partial, row, task), shop.duration[task, robot]
    start = max(ready, partial.robot_free[row, robot])
    finish, slower, busiest = start + length, length - shop.shortest[task], now.time
    for zone in range(len(look.zone_free)):
        look.zone_free[zone], look.zone_work[zone] = (partial.zone_free[row, zone], partial.zone_work[row, zone])
    for at in range(shop.zone_first[site], shop.zone_first[site + 1]):
        busiest = max(busiest, partial.zone_free[row, shop.zone[at]] + look.zone_work[shop.zone[at]])
        look.zone_work[shop.zone[at]] -= shop.shortest[task]
    occupy(shop, look.zone_free, site, finish)
    look.waiting[site] -= 1
    zones, smooth = zone_outlook(shop, look.zone_free, look.zone_work, now.time, _SOFTNESS * unit, look)
    look.waiting[site] += 1
    rivals = 0
    for other in range(MOVES):
        rival = front.task[row, other]
        rivals += rival >= 0 and rival != task and site_free(shop, look.zone_free, shop.site[rival]) == finish
    lateness, slack = deadline_outlook(shop, partial, row, task, robot, finish, look)
    priority = task_priority(shop, partial, row, task, ready, now.largest_load, _HASTE)
    scratch.move_cost[move], scratch.lateness[move] = (
        (pair_cost(shop, partial, row, task, robot, ready) - priority) / unit,
        lateness / unit,
    )
    wasted = start - max(now.time, partial.robot_free[row, robot])
    times = (
        start - now.time, slower, wasted, start - ready, partial.robot_free[row, robot] - now.time,
        now.bound - busiest, zones - now.bound, 3 * (smooth - now.smooth_zones),
        now.bound - finish - shop.tail[task], shop.tail[task], lateness, now.bound - now.robots,
    )  # fmt: skip
    features = front.moves[row, move]
    for at in range(len(times)):
        features[at] = _squashed(times[at] / unit)
    features[12], features[13] = (min(length / (3 * unit), 8.0) - 1.5, _squashed((now.bound - now.time) / unit) - 2)
    features[14] = 2 * np.exp(-max(0.0, shop.latest[task] - finish) / (8 * unit))
    features[15], features[16] = 2 * np.exp(-max(0.0, slack) / (4 * unit)), shop.latest[task] < np.inf
    features[17] = 3 * task_load(shop, partial, row, task) / now.largest_load - 2
    features[18], features[19] = 3 * rivals / MOVES, np.log(min(look.waiting[site], 20)) - 1
    features[20], features[21] = ((shop.zone_first[site + 1] - shop.zone_first[site]) ** 0.5 - 1.5, start == now.time)


@inlined
def _in_zone(shop: Shop, site: int, zone: int) -> bool:
    found = False
    for at in range(shop.zone_first[site], shop.zone_first[site + 1]):
        found |= shop.zone[at] == zone
    return found


@kernel
def _relate(shop: Shop, row: int, scratch: Scratch, front: Frontier, count: int) -> None:
    relation, marks = front.relation[row], scratch.outlook.zone_free
    marks[:] = 0.0
    for move in range(count):
        task, robot = front.task[row, move], front.robot[row, move]
        occupy(shop, marks, shop.site[task], move + 1.0)
        for other in range(move):
            near = site_free(shop, marks, shop.site[front.task[row, other]]) == move + 1
            same_robot = robot == front.robot[row, other]
            kind = 2 if task == front.task[row, other] else 4 + same_robot if near else 3 * same_robot
            relation[move, other] = relation[other, move] = kind
        for node in range(ZONES + ROBOTS):
            if (
                _in_zone(shop, shop.site[task], scratch.node_of[node])
                if node < ZONES
                else robot == scratch.node_of[node]
            ):
                relation[move, MOVES + node] = relation[MOVES + node, move] = 6 if node < ZONES else 7
    for node in range(NODES):
        relation[node, node] = 1


@kernel
def _weigh(row: int, scratch: Scratch, front: Frontier, count: int) -> None:
    """Where some move is known to keep every deadline within reach, allow only such moves."""
    least_cost = least_late = np.inf
    for move in range(count):
        least_late = min(least_late, scratch.lateness[move])
    for move in range(count):
        front.allowed[row, move] = least_late > 0 or scratch.lateness[move] == 0
        least_cost = min(least_cost, scratch.move_cost[move] if front.allowed[row, move] else np.inf)
    for move in range(count):
        dearer, later = scratch.move_cost[move] - least_cost, _squashed(scratch.lateness[move] - least_late)
        front.moves[row, move, 22], front.moves[row, move, 23] = _squashed(dearer), later
        front.prior[row, move] = -2 * _squashed(dearer) - 5 * later


@kernel
def observe(shop: Shop, partial: Partial, scratch: Scratch, front: Frontier) -> None:
    """Fill a blank frontier from the partial schedules."""
    for row in range(len(partial.placed)):
        count = _shortlist(shop, partial, row, scratch, front)
        now = _survey(shop, partial, row, scratch, front, count)
        _describe_resources(shop, partial, row, scratch, front, now)
        for move in range(count):
            _describe_move(shop, partial, row, scratch, front, now, move)
        _relate(shop, row, scratch, front, count)
        _weigh(row, scratch, front, count)


@kernel
def advance(shop: Shop, partial: Partial, front: Frontier, choice: IntArray) -> None:
    for row in range(len(choice)):
        place(shop, partial, row, front.task[row, choice[row]], front.robot[row, choice[row]])
