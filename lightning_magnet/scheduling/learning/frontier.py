"""What schedulenet-plus sees at each step: a small typed graph of the decisions that matter now.

Its nodes are a shortlist of (task, robot) moves, the busiest zones, the robots that are free soonest and
the state as a whole. So the network's cost per step does not grow with the problem.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.compiled import kernel
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.kernels import inlined, subroutine
from lightning_magnet.scheduling.learning.columns import Move, Relation, Robot, Whole, Zone
from lightning_magnet.scheduling.learning.outlook import (
    NO_TASK,
    Outlook,
    copy_zones,
    deadline_outlook,
    first_urgent_move,
    zone_outlook,
)
from lightning_magnet.scheduling.references import by_reference
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.rules import largest_load, pair_cost, task_load, task_priority
from lightning_magnet.scheduling.state import NOBODY, Partial, is_open, occupy, place, ready_time, team_times

MOVES, ZONES, ROBOTS = 14, 5, 4
NODES = MOVES + ZONES + ROBOTS + 1
MOVE_FEATURES = len(Move)
NODE_FEATURES = max(len(Zone), len(Robot), len(Whole))
_HASTE = 0.25  # the network, and not the rule's urgency, looks after most deadlines
_SOFTNESS = 2.0  # of the maximum over lower bounds, in time units
_REPEAT = 1.0  # handicaps in the shortlist: a task's second robot, and a site's further tasks


class Frontier(NamedTuple):
    """A row per schedule being built."""

    task: IntArray  # (rows, MOVES) NO_TASK where the shortlist is shorter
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
            task=np.full((rows, MOVES), NO_TASK),
            robot=np.zeros((rows, MOVES), np.int64),
            allowed=np.zeros((rows, MOVES), np.bool_),
            prior=np.zeros((rows, MOVES), np.float32),
            moves=np.zeros((rows, MOVES, MOVE_FEATURES), np.float32),
            others=np.zeros((rows, NODES - MOVES, NODE_FEATURES), np.float32),
            relation=np.zeros((rows, NODES, NODES), np.uint8),
            estimate=np.zeros(rows),
        )

    @classmethod
    def joined(cls, fronts: Sequence["Frontier"]) -> "Frontier":
        return cls(**{name: np.concatenate([getattr(front, name) for front in fronts]) for name in cls._fields})

    def rows(self, rows: slice | IntArray) -> "Frontier":
        return Frontier(**{name: values[rows] for name, values in self._asdict().items()})


class Scratch(NamedTuple):
    cost: FloatArray  # (2 * tasks,) of each task on its best two robots
    robot: IntArray  # (2 * tasks,)
    move_cost: FloatArray  # (MOVES,)
    overdue: FloatArray  # (MOVES,)
    node_of: IntArray  # (ZONES + ROBOTS,) which zone or robot each node is
    rank: FloatArray  # (max(zones, robots),)
    outlook: Outlook

    @classmethod
    def sized(cls, shop: Shop, deadline: Deadline) -> "Scratch":
        tasks, robots = shop.duration.shape
        return cls(
            cost=np.empty(2 * tasks),
            robot=np.zeros(2 * tasks, np.int64),
            move_cost=np.empty(MOVES),
            overdue=np.empty(MOVES),
            node_of=np.empty(ZONES + ROBOTS, np.int64),
            rank=np.empty(max(len(shop.zone_work), robots)),
            outlook=Outlook.sized(shop, deadline),
        )


@inlined
def _rate_moves(shop: Shop, partial: Partial, row: int, scratch: Scratch) -> None:
    largest = largest_load(shop, partial, row)
    scratch.cost[:] = np.inf
    for task in range(len(shop.site)):
        if not is_open(partial, row, task):
            continue
        best = 2 * task
        second = best + 1
        ready = ready_time(shop, partial, row, task)
        priority = task_priority(shop, partial, row, task, ready, largest, _HASTE)
        for robot in range(len(shop.available)):
            # Of equal robots, the one that has been idle least leaves the others free for other tasks.
            idle = max(0.0, ready - partial.robot_free[row, robot])
            cost = pair_cost(shop, partial, row, task, robot, ready) - priority + 0.01 * idle
            if cost < scratch.cost[best]:
                scratch.cost[second] = scratch.cost[best]
                scratch.robot[second] = scratch.robot[best]
                scratch.cost[best] = cost
                scratch.robot[best] = robot
            elif cost < scratch.cost[second]:
                scratch.cost[second] = cost
                scratch.robot[second] = robot
        scratch.cost[second] += _REPEAT * shop.unit


@subroutine
def _shortlist(shop: Shop, partial: Partial, row: int, scratch: Scratch, front: Frontier) -> int:
    """The rule's favourites, spread over the sites, and the move that earliest-deadline-first would make."""
    _rate_moves(shop, partial, row, scratch)
    urgent_task, urgent_robot = first_urgent_move(shop, partial, row, scratch.outlook)
    count = 0
    while count < MOVES - (urgent_task != NO_TASK):
        best = 0
        for at in range(len(scratch.cost)):
            best = at if scratch.cost[at] < scratch.cost[best] else best
        if scratch.cost[best] == np.inf:
            break
        task = front.task[row, count] = best // 2
        robot = front.robot[row, count] = scratch.robot[best]
        scratch.cost[best] = np.inf
        if task == urgent_task and robot == urgent_robot:
            urgent_task = NO_TASK
        for other in range(len(scratch.cost)):
            if shop.site[other // 2] == shop.site[task]:
                scratch.cost[other] += _REPEAT * shop.unit / 3
        count += 1
    if urgent_task != NO_TASK:
        front.task[row, count] = urgent_task
        front.robot[row, count] = urgent_robot
        count += 1
    return count


@inlined
def _squashed(time: float) -> float:
    """Keeps small differences apart, and large ones finite."""
    return np.sign(time) * np.log1p(min(abs(time), 100.0))


@inlined
def _move_times(shop: Shop, partial: Partial, row: int, front: Frontier, move: int) -> tuple[float, float]:
    return team_times(shop, partial, row, front.task[row, move], front.robot[row, move : move + 1])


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


@subroutine
def _survey(shop: Shop, partial: Partial, row: int, scratch: Scratch, front: Frontier, count: int) -> _Now:
    time = np.inf
    for move in range(count):
        time = min(time, _move_times(shop, partial, row, front, move)[0])
    work = 0.0
    chain = partial.makespan[row]
    scratch.outlook.waiting[:] = 0
    for task in range(len(shop.site)):
        if partial.robot[row, task] == NOBODY:
            work += shop.shortest[task]
            chain = max(chain, max(time, partial.start[row, task]) + shop.shortest[task] + shop.tail[task])
            scratch.outlook.waiting[shop.site[task]] += 1
    softness = _SOFTNESS * shop.unit
    copy_zones(partial, row, scratch.outlook)
    zones, smooth = zone_outlook(shop, time, softness, scratch.outlook)
    robots = _robot_bound(partial.robot_free[row], time, work)
    bound = max(zones, robots, chain)
    odds = 0.0
    for part in (smooth, robots, chain):
        odds += np.exp((part - bound) / softness)
    front.estimate[row] = (bound + softness * np.log(odds)) / shop.unit
    return _Now(
        time=time,
        work=work,
        chain=chain,
        largest_load=largest_load(shop, partial, row),
        zones=zones,
        robots=robots,
        smooth_zones=smooth,
        bound=bound,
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
def _describe_resources(shop: Shop, partial: Partial, row: int, scratch: Scratch, front: Frontier, now: _Now) -> None:
    unit = shop.unit
    zones = len(shop.zone_work)
    robots = len(shop.available)
    for zone in range(zones):
        scratch.rank[zone] = scratch.outlook.zone_bound[zone]
    for node in range(ZONES):
        zone = scratch.node_of[node] = _take_highest(scratch.rank, zones)
        if zone >= 0:
            features = front.others[row, node]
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
            features = front.others[row, node]
            features[Robot.PRESENT.value] = 1.0
            features[Robot.FREE.value] = _squashed((partial.robot_free[row, robot] - now.time) / unit)
    features = front.others[row, -1]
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
    shop: Shop, partial: Partial, row: int, look: Outlook, front: Frontier, now: _Now, move: int, finish: float
) -> _Effects:
    task = front.task[row, move]
    site = shop.site[task]
    busiest = now.time
    copy_zones(partial, row, look)
    for zone in shop.sites.zones.item[shop.sites.zones.first[site] : shop.sites.zones.first[site + 1]]:
        busiest = max(busiest, look.zone_free[zone] + look.zone_work[zone])
        look.zone_free[zone] = finish
        look.zone_work[zone] -= shop.shortest[task]
    occupy(shop, look.site_free, task, finish)
    look.waiting[site] -= 1
    zones, smooth_zones = zone_outlook(shop, now.time, _SOFTNESS * shop.unit, look)
    look.waiting[site] += 1
    rivals = 0
    for rival in front.task[row]:
        rivals += rival != NO_TASK and rival != task and look.site_free[shop.site[rival]] == finish
    overdue, slack = deadline_outlook(shop, partial, row, task, front.robot[row, move], finish, look)
    return _Effects(busiest, zones, smooth_zones, rivals, overdue, slack)


@subroutine
def _describe_move(
    shop: Shop, partial: Partial, row: int, scratch: Scratch, front: Frontier, now: _Now, move: int
) -> None:
    task = front.task[row, move]
    robot = front.robot[row, move]
    unit = shop.unit
    site = shop.site[task]
    ready = ready_time(shop, partial, row, task)
    free = partial.robot_free[row, robot]
    length = shop.duration[task, robot]
    start, finish = _move_times(shop, partial, row, front, move)
    effects = _try_move(shop, partial, row, scratch.outlook, front, now, move, finish)
    priority = task_priority(shop, partial, row, task, ready, now.largest_load, _HASTE)
    scratch.move_cost[move] = (pair_cost(shop, partial, row, task, robot, ready) - priority) / unit
    scratch.overdue[move] = effects.overdue / unit

    features = front.moves[row, move]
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
    features[Move.RIVALS.value] = 3 * effects.rivals / MOVES
    features[Move.TASKS_AT_SITE.value] = np.log(min(scratch.outlook.waiting[site], 20)) - 1
    features[Move.ZONES.value] = (shop.sites.zones.first[site + 1] - shop.sites.zones.first[site]) ** 0.5 - 1.5
    features[Move.STARTS_NOW.value] = start == now.time


@inlined
def _in_zone(shop: Shop, task: int, zone: int) -> bool:
    zones = shop.sites.zones
    found = False
    for at in range(zones.first[shop.site[task]], zones.first[shop.site[task] + 1]):
        found |= zones.item[at] == zone
    return found


@inlined
def _between_moves(same_task: bool, same_robot: bool, near: bool) -> Relation:
    if same_task:
        return Relation.SAME_TASK
    if near:
        return Relation.NEAR_ON_THE_SAME_ROBOT if same_robot else Relation.NEAR
    return Relation.SAME_ROBOT if same_robot else Relation.NONE


@subroutine
def _relate(shop: Shop, row: int, scratch: Scratch, front: Frontier, count: int) -> None:
    relation = front.relation[row]
    last_near = scratch.outlook.site_free  # for each site, the last move so far that is near it
    last_near[:] = -1.0
    for move in range(count):
        task = front.task[row, move]
        robot = front.robot[row, move]
        occupy(shop, last_near, task, float(move))
        for other in range(move):
            near = last_near[shop.site[front.task[row, other]]] == move
            kind = _between_moves(task == front.task[row, other], robot == front.robot[row, other], near)
            relation[move, other] = relation[other, move] = kind.value
        for node in range(ZONES):
            if _in_zone(shop, task, scratch.node_of[node]):
                relation[move, MOVES + node] = relation[MOVES + node, move] = Relation.IN_ZONE.value
        for node in range(ZONES, ZONES + ROBOTS):
            if robot == scratch.node_of[node]:
                relation[move, MOVES + node] = relation[MOVES + node, move] = Relation.ON_ROBOT.value
    for node in range(NODES):
        relation[node, node] = Relation.SELF.value


@subroutine
def _weigh(row: int, scratch: Scratch, front: Frontier, count: int) -> None:
    """Where some move is known to keep every deadline within reach, allow only such moves."""
    least_cost = least_overdue = np.inf
    for move in range(count):
        least_overdue = min(least_overdue, scratch.overdue[move])
    for move in range(count):
        front.allowed[row, move] = least_overdue > 0 or scratch.overdue[move] == 0
        least_cost = min(least_cost, scratch.move_cost[move] if front.allowed[row, move] else np.inf)
    for move in range(count):
        dearer = _squashed(scratch.move_cost[move] - least_cost)
        later = _squashed(scratch.overdue[move] - least_overdue)
        front.moves[row, move, Move.RULE_COST.value] = dearer
        front.moves[row, move, Move.EXTRA_OVERDUE.value] = later
        front.prior[row, move] = -2 * dearer - 5 * later


@kernel
def observe(shop: Shop, partial: Partial, scratch: Scratch, front: Frontier) -> None:
    """Fill a blank frontier from the partial schedules."""
    shop = by_reference(shop)
    partial = by_reference(partial)
    scratch = by_reference(scratch)
    front = by_reference(front)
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
    shop = by_reference(shop)
    partial = by_reference(partial)
    front = by_reference(front)
    for row in range(len(choice)):
        place(shop, partial, row, front.task[row, choice[row]], front.robot[row, choice[row] : choice[row] + 1])
