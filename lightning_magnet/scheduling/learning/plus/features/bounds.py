"""The features that measure moves and resources against lower bounds and deadlines, and the moves that are allowed."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import Features
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule, is_left, occupy, ready_time, team_times
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import team_size
from lightning_magnet.scheduling.learning.plus.columns import CliqueColumn, MoveColumn, RobotColumn, Whole
from lightning_magnet.scheduling.learning.plus.look_ahead import (
    NO_TASK,
    LookAhead,
    clique_look_ahead,
    copy_cliques,
    deadline_look_ahead,
)
from lightning_magnet.scheduling.learning.plus.observation import CLIQUES, ROBOTS, Observation
from lightning_magnet.scheduling.learning.plus.shortlist import Moves
from lightning_magnet.scheduling.solvers.dispatch import largest_load, task_load

SOFTNESS = 2.0  # of the maximum over lower bounds, in time units


class Bounds(NamedTuple):
    """Scratch space."""

    overdue: FloatArray  # (moves,)
    node_of: IntArray  # (CLIQUES + ROBOTS,) which clique or robot each node is
    rank: FloatArray  # (max(cliques, robots),)
    look_ahead: LookAhead

    @classmethod
    def sized(cls, data: ProblemData, moves: int, look_ahead: LookAhead) -> "Bounds":
        return cls(
            overdue=np.empty(moves),
            node_of=np.empty(CLIQUES + ROBOTS, np.int64),
            rank=np.empty(max(len(data.clique_work), len(data.available))),
            look_ahead=look_ahead,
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
    cliques: float  # the largest lower bound from a clique
    robots: float  # the lower bound from all robots' work
    smooth_cliques: float
    bound: float  # the largest of all
    smooth_bound: float


@inlined
def _robot_bound(robot_free: FloatArray, time: float, work: float) -> float:
    for free in robot_free:
        work += max(free, time)
    return work / len(robot_free)


@subroutine
def survey(data: ProblemData, partial: PartialSchedule, row: int, scratch: Bounds, moves: Moves, count: int) -> Now:
    time = np.inf
    for move in range(count):
        time = min(
            time,
            team_times(data, partial, row, moves.task[row, move], moves.team[row, move, : moves.size[row, move]])[0],
        )
    work = 0.0
    chain = partial.makespan[row]
    scratch.look_ahead.waiting[:] = 0
    for task in range(len(data.site)):
        if is_left(partial, row, task):
            work += data.shortest[task] * team_size(data.teams, task)
            chain = max(chain, max(time, partial.start[row, task]) + data.shortest[task] + data.tail[task])
            scratch.look_ahead.waiting[data.site[task]] += 1
    softness = SOFTNESS * data.unit
    copy_cliques(partial, row, scratch.look_ahead)
    cliques, smooth = clique_look_ahead(data, time, softness, scratch.look_ahead)
    robots = _robot_bound(partial.robot_free[row], time, work)
    bound = max(cliques, robots, chain)
    odds = 0.0
    for part in (smooth, robots, chain):
        odds += np.exp((part - bound) / softness)
    return Now(
        time=time,
        work=work,
        chain=chain,
        largest_load=largest_load(data, partial, row),
        cliques=cliques,
        robots=robots,
        smooth_cliques=smooth,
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
def describe_resources(
    data: ProblemData, partial: PartialSchedule, row: int, scratch: Bounds, now: Now, others: Features
) -> None:
    unit = data.unit
    cliques = len(data.clique_work)
    robots = len(data.available)
    for clique in range(cliques):
        scratch.rank[clique] = scratch.look_ahead.clique_bound[clique]
    for node in range(CLIQUES):
        clique = scratch.node_of[node] = _take_highest(scratch.rank, cliques)
        if clique >= 0:
            features = others[node]
            bound = scratch.look_ahead.clique_bound[clique]
            work = partial.clique_work[row, clique]
            features[CliqueColumn.PRESENT.value] = 1.0
            features[CliqueColumn.SLACK.value] = _squashed((now.bound - bound) / unit)
            features[CliqueColumn.WORK.value] = _squashed(work / unit) - 2
            features[CliqueColumn.FREE.value] = _squashed((partial.clique_free[row, clique] - now.time) / unit)
            features[CliqueColumn.NEXT_START.value] = _squashed((bound - work - now.time) / unit)
    for robot in range(robots):
        scratch.rank[robot] = -partial.robot_free[row, robot]
    for node in range(CLIQUES, CLIQUES + ROBOTS):
        robot = scratch.node_of[node] = _take_highest(scratch.rank, robots)
        if robot >= 0:
            features = others[node]
            features[RobotColumn.PRESENT.value] = 1.0
            features[RobotColumn.FREE.value] = _squashed((partial.robot_free[row, robot] - now.time) / unit)
    features = others[-1]
    features[Whole.PRESENT.value] = 1.0
    features[Whole.TIME_LEFT.value] = _squashed((now.bound - now.time) / unit) - 2
    features[Whole.CHAIN_SLACK.value] = _squashed((now.bound - now.chain) / unit)
    features[Whole.CLIQUES_OVER_ROBOTS.value] = _squashed((now.cliques - now.robots) / unit)
    features[Whole.ROBOTS.value] = np.log(min(robots, 20) / 5)


class _Effects(NamedTuple):
    """Of one move."""

    busiest: float  # before it, when the busiest of the task's cliques could be done
    cliques: float  # after it, the largest lower bound from a clique
    smooth_cliques: float
    rivals: int
    overdue: float
    slack: float


@inlined
def _try_move(
    data: ProblemData,
    partial: PartialSchedule,
    row: int,
    look: LookAhead,
    moves: Moves,
    now: Now,
    move: int,
    finish: float,
) -> _Effects:
    task = moves.task[row, move]
    site = data.site[task]
    busiest = now.time
    copy_cliques(partial, row, look)
    for clique in data.sites.cliques.item[data.sites.cliques.first[site] : data.sites.cliques.first[site + 1]]:
        busiest = max(busiest, look.clique_free[clique] + look.clique_work[clique])
        look.clique_free[clique] = finish
        look.clique_work[clique] -= data.shortest[task]
    occupy(data, look.site_free, task, finish)
    look.waiting[site] -= 1
    cliques, smooth_cliques = clique_look_ahead(data, now.time, SOFTNESS * data.unit, look)
    look.waiting[site] += 1
    rivals = 0
    for rival in moves.task[row]:
        rivals += rival != NO_TASK and rival != task and look.site_free[data.site[rival]] == finish
    overdue, slack = deadline_look_ahead(
        data, partial, row, task, moves.team[row, move, : moves.size[row, move]], finish, look
    )
    return _Effects(busiest, cliques, smooth_cliques, rivals, overdue, slack)


@subroutine
def describe_move(
    data: ProblemData,
    partial: PartialSchedule,
    row: int,
    scratch: Bounds,
    moves: Moves,
    now: Now,
    move: int,
    features: Features,
) -> None:
    task = moves.task[row, move]
    team = moves.team[row, move, : moves.size[row, move]]
    unit = data.unit
    site = data.site[task]
    ready = ready_time(data, partial, row, task)
    free = length = 0.0
    for robot in team:
        free = max(free, partial.robot_free[row, robot])
        length = max(length, data.duration[task, robot])
    start, finish = team_times(data, partial, row, task, team)
    effects = _try_move(data, partial, row, scratch.look_ahead, moves, now, move, finish)
    scratch.overdue[move] = effects.overdue / unit

    for column, time in (
        (MoveColumn.START, start - now.time),
        (MoveColumn.SLOWNESS, length - data.shortest[task]),
        (MoveColumn.ROBOT_IDLE, start - max(now.time, free)),
        (MoveColumn.TASK_KEPT_WAITING, start - ready),
        (MoveColumn.ROBOT_FREE, free - now.time),
        (MoveColumn.CLIQUE_SLACK, now.bound - effects.busiest),
        (MoveColumn.CLIQUE_BOUND_RISE, effects.cliques - now.bound),
        (MoveColumn.SMOOTH_CLIQUE_BOUND_RISE, 3 * (effects.smooth_cliques - now.smooth_cliques)),
        (MoveColumn.CHAIN_SLACK, now.bound - finish - data.tail[task]),
        (MoveColumn.TAIL, data.tail[task]),
        (MoveColumn.OVERDUE, effects.overdue),
        (MoveColumn.ROBOT_BOUND_SLACK, now.bound - now.robots),
    ):
        features[column.value] = _squashed(time / unit)
    features[MoveColumn.DURATION.value] = min(length / (3 * unit), 8.0) - 1.5
    features[MoveColumn.TIME_LEFT.value] = _squashed((now.bound - now.time) / unit) - 2
    features[MoveColumn.OWN_URGENCY.value] = 2 * np.exp(-max(0.0, data.latest[task] - finish) / (8 * unit))
    features[MoveColumn.OTHERS_URGENCY.value] = 2 * np.exp(-max(0.0, effects.slack) / (4 * unit))
    features[MoveColumn.HAS_DEADLINE.value] = data.latest[task] < np.inf
    features[MoveColumn.LOAD.value] = 3 * task_load(data, partial, row, task) / now.largest_load - 2
    features[MoveColumn.RIVALS.value] = 3 * effects.rivals / moves.task.shape[1]
    features[MoveColumn.TASKS_AT_SITE.value] = np.log(min(scratch.look_ahead.waiting[site], 20)) - 1
    features[MoveColumn.CLIQUES.value] = (
        data.sites.cliques.first[site + 1] - data.sites.cliques.first[site]
    ) ** 0.5 - 1.5
    features[MoveColumn.STARTS_NOW.value] = start == now.time


@subroutine
def weigh(scratch: Bounds, cost: FloatArray, unit: float, observation: Observation, at: int) -> None:
    """Where some move is known to keep every deadline within reach, allow only such moves."""
    least_cost = least_overdue = np.inf
    for move in range(len(cost)):
        least_overdue = min(least_overdue, scratch.overdue[move])
    for move in range(len(cost)):
        observation.present[at, move] = True
        observation.allowed[at, move] = least_overdue > 0 or scratch.overdue[move] == 0
        least_cost = min(least_cost, cost[move] if observation.allowed[at, move] else np.inf)
    for move in range(len(cost)):
        dearer = _squashed((cost[move] - least_cost) / unit)
        later = _squashed(scratch.overdue[move] - least_overdue)
        observation.moves[at, move, MoveColumn.RULE_COST.value] = dearer
        observation.moves[at, move, MoveColumn.EXTRA_OVERDUE.value] = later
        observation.prior[at, move] = -2 * dearer - 5 * later
