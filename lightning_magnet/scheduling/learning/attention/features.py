"""What `attention` is told at each step: times that follow from the state, as differences in units of a usual task.

They are worked out on the network's device. A column that is None is 0, because no problem of the batch has what it
describes. Stored weights depend on the order of each list of columns, so a new one goes last.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from lightning_magnet.scheduling.envs.observation import OVERALL_COLUMNS, ROBOT_COLUMNS, TASK_COLUMNS, Problems, State
from lightning_magnet.scheduling.envs.tensors import move_times, rows_at
from lightning_magnet.scheduling.learning.attention.equipment import EQUIPMENT_FEATURES, Equipment
from lightning_magnet.scheduling.learning.attention.geometry import GEOMETRY_FEATURES, Geometry

MOVE_FEATURES, ROBOT_FEATURES, STATE_FEATURES = 19 + GEOMETRY_FEATURES + EQUIPMENT_FEATURES, 11, 5
_NEVER = 1e6  # usual tasks
_SQUASH = 8.0  # likewise, which no squashed difference exceeds


def usual_task(problems: Problems[Tensor]) -> Tensor:
    """(problems, 1, 1) in spans."""
    return problems.overall[:, OVERALL_COLUMNS.index("usual_task"), None, None].clamp(min=1e-6)


def squashed(differences: Tensor) -> Tensor:
    return differences.clamp(-_SQUASH, _SQUASH)


class Limit(NamedTuple):
    time: Tensor  # (problems, 1, tasks or robots)
    applies: Tensor  # likewise

    @classmethod
    def of(cls, table: Tensor, columns: Sequence[str], name: str, usual: Tensor) -> "Limit | None":
        applies = table[:, None, :, columns.index(f"has_{name}")]
        return cls(table[:, None, :, columns.index(name)] / usual, applies) if applies.any() else None


def _slack(limit: Limit | None, time: Tensor) -> Tensor | None:
    return None if limit is None else (limit.time - time) * limit.applies


class Tables(NamedTuple):
    """What the features need of the problems, with times in usual tasks."""

    usual: Tensor  # (problems, 1, 1) in spans
    problems: Problems[Tensor]  # with `duration` and `distance` in usual tasks
    robot_share: Tensor  # (problems, 1, robots) the weights of a mean over the robots
    way_home: Tensor  # (problems, robots, tasks)
    after: Tensor  # (problems, 1, robots, tasks) the least time from the task's finish to the schedule's end
    loads: Tensor  # (problems, tasks, robots) the work that a task is expected to give each robot
    chain: Tensor | None  # (problems, 1, tasks) the least time from the task's start to the end of those that wait
    geometry: Geometry | None
    rivalry: Tensor | None  # (problems, tasks, tasks) the row's duration, if the two conflict
    deadline: Limit | None
    soft_deadline: Limit | None
    shift_end: Limit | None
    has_teams: bool
    equipment: Equipment | None

    @classmethod
    def of(cls, problems: Problems[Tensor]) -> "Tables":
        usual, tasks = usual_task(problems), problems.is_task.shape[1]
        duration, distance = problems.duration / usual, problems.distance / usual
        shortest, tail = (
            problems.tasks[:, None, :, TASK_COLUMNS.index(name)] / usual for name in ("shortest_duration", "tail")
        )
        travels = problems.pace.any(1)[:, None, None]
        way_home = (distance[:, :tasks, tasks:].mT * problems.pace[..., None]).contiguous()
        robot_share = (problems.is_robot / problems.is_robot.sum(1, keepdim=True).clamp(min=1))[:, None]
        liking = problems.able / (duration + 0.25).square()  # a quicker robot is likelier to get the task
        share = liking / liking.sum(1, keepdim=True).clamp(min=1e-9) * problems.team_size[:, None]
        in_usual_tasks = problems._replace(duration=duration, distance=distance)
        return cls(
            usual=usual,
            problems=in_usual_tasks,
            robot_share=robot_share,
            way_home=way_home,
            after=(way_home + tail)[:, None],
            loads=(share * (duration + travels)).mT.contiguous(),
            chain=shortest + tail if (shortest + tail).any() else None,
            geometry=Geometry.of(problems, distance, robot_share) if travels.any() else None,
            rivalry=problems.conflicts * shortest.mT if problems.conflicts.any() else None,
            deadline=Limit.of(problems.tasks, TASK_COLUMNS, "deadline", usual),
            soft_deadline=Limit.of(problems.tasks, TASK_COLUMNS, "soft_deadline", usual),
            shift_end=Limit.of(problems.robots, ROBOT_COLUMNS, "shift_end", usual),
            has_teams=bool((problems.team_size > 1).any()),
            equipment=Equipment.of(in_usual_tasks, usual),
        )


class _Prospects(NamedTuple):
    """When the legal moves would start and end."""

    allowed: Tensor  # (problems, states, robots, tasks) 1 for a legal move
    travel: Tensor  # likewise
    start: Tensor  # likewise; never, for an illegal move
    end: Tensor  # likewise: the finish, and what must follow it
    first_start: Tensor  # (problems, states, tasks) on any robot
    first_finish: Tensor  # likewise
    first_end: Tensor  # likewise, but 0 for a task with no move
    now: Tensor  # (problems, states, 1) the first start of all
    bound: Tensor  # likewise: no schedule that follows is shorter, if it drops nothing
    of_equipment: list[Tensor]  # the columns of the moves, each like `allowed`

    @classmethod
    def of(cls, tables: Tables, state: State[Tensor]) -> "_Prospects":
        legal, travel, start, finish = move_times(tables.problems, state)
        allowed = legal.float()
        barred = (1 - allowed).mul_(_NEVER)
        of_equipment: list[Tensor] = []
        if tables.equipment is not None:
            delay, of_equipment = tables.equipment.outlook(tables.problems, state, allowed, travel)
            barred += (state.free[..., None] + travel + delay - start).relu()
        start, finish = start.add_(barred), finish.add_(barred)
        end, first_start = finish + tables.after, start.amin(2)
        first_end = end.amin(2) * (first_start < _NEVER / 2)
        now = first_start.amin(2, keepdim=True)
        bound = torch.maximum(first_end.amax(2, keepdim=True), state.makespan)
        return cls(
            allowed,
            travel,
            start,
            end,
            first_start,
            finish.amin(2),
            first_end,
            now * (now < _NEVER / 2),
            bound,
            of_equipment,
        )


class LegalMoves(NamedTuple):
    """Those of all states, end to end, so that the others cost nothing. Each field is an index into a flat tensor."""

    move: Tensor  # in (problems, states, robots, tasks)
    robot: Tensor  # in (problems, states, robots)
    task_now: Tensor  # in (problems, states, tasks)
    pair: Tensor  # in (problems, robots, tasks)
    task: Tensor  # in (problems, tasks)

    @classmethod
    def of(cls, allowed: Tensor) -> "LegalMoves":
        _, states, robots, tasks = allowed.shape
        owner, task = allowed.flatten(0, 2).nonzero().mT.contiguous()
        each = torch.arange(allowed.numel() // tasks, device=allowed.device)
        problem = each // (states * robots)
        firsts = each // robots, problem * robots + each % robots, problem
        return cls(owner * tasks + task, owner, *(_pick(first * tasks, owner) + task for first in firsts))


def _pick(values: Tensor, index: Tensor) -> Tensor:
    return values.flatten().index_select(0, index)


class StepFeatures(NamedTuple):
    legal: LegalMoves
    wait: Tensor  # (moves,) how much later it starts than the state's first
    moves: Tensor  # (moves, features)
    robots: Tensor  # (problems, states, robots, features)
    state: Tensor  # (problems, states, features)


def step_features(tables: Tables, state: State[Tensor]) -> StepFeatures:
    usual = tables.usual
    state = state._replace(ready=state.ready / usual, free=state.free / usual, makespan=state.makespan / usual)
    ahead, left = _Prospects.of(tables, state), state.left.float()
    legal = LegalMoves.of(ahead.allowed)
    of_tasks = _task_columns(tables, state, ahead, left)
    of_moves = _move_columns(tables, state, ahead, legal)
    of_moves += [None if column is None else _pick(column, legal.task_now) for column in of_tasks]
    of_moves += (
        [None] * GEOMETRY_FEATURES
        if tables.geometry is None
        else _geometry_columns(tables.geometry, state, left, legal)
    )
    of_moves += [_pick(column, legal.move) for column in ahead.of_equipment]

    expected = state.free + left @ tables.loads
    mean_expected = (expected * tables.robot_share).sum(2, keepdim=True)
    share_left = left.sum(2, keepdim=True) / tables.problems.is_task.sum(1).clamp(min=1)[:, None, None]
    in_spans = torch.cat([ahead.bound, state.makespan, mean_expected - ahead.bound], 2) * usual
    return StepFeatures(
        legal=legal,
        wait=_pick(ahead.start, legal.move) - _pick(ahead.now.expand_as(state.free), legal.robot),
        moves=_table(of_moves),
        robots=_table(_robot_columns(tables, state, ahead, expected - mean_expected)),
        state=squashed(torch.cat([share_left, in_spans, state.forming >= 0], 2)),
    )


def _table(columns: list[Tensor | None]) -> Tensor:
    """(..., columns)"""
    zero = torch.zeros_like(next(column for column in columns if column is not None))
    return squashed(torch.stack([zero if column is None else column for column in columns])).movedim(0, -1)


def _move_columns(tables: Tables, state: State[Tensor], ahead: _Prospects, legal: LegalMoves) -> list[Tensor | None]:
    start, travel = _pick(ahead.start, legal.move), _pick(ahead.travel, legal.move)
    duration = _pick(tables.problems.duration, legal.pair)
    mean_start = (ahead.start * ahead.allowed).sum(2) / ahead.allowed.sum(2).clamp(min=1)
    return [
        travel,
        duration,
        start - _pick(ahead.now.expand_as(state.free), legal.robot),
        start - _pick(ahead.first_start, legal.task_now),
        start - _pick(mean_start, legal.task_now),
        start + duration - _pick(ahead.first_finish, legal.task_now),
        start - travel - _pick(state.free, legal.robot),
        start - _pick(ahead.start.amin(3), legal.robot),
        _pick(ahead.end - ahead.bound[..., None], legal.move),
        _pick(tables.way_home, legal.pair),
        _pick(tables.problems.skills, legal.pair),
    ]


def _task_columns(tables: Tables, state: State[Tensor], ahead: _Prospects, left: Tensor) -> list[Tensor | None]:
    return [
        ahead.bound - ahead.first_end,
        ahead.now - state.ready,
        ahead.first_start - ahead.now,
        None if tables.chain is None else (tables.chain * left).amax(2, keepdim=True) - tables.chain,
        None if tables.rivalry is None else left @ tables.rivalry,
        _slack(tables.deadline, ahead.first_finish),
        _slack(tables.soft_deadline, ahead.first_finish),
        _team_waits(tables, state, ahead) if tables.has_teams else None,
    ]


def _geometry_columns(geometry: Geometry, state: State[Tensor], left: Tensor, legal: LegalMoves) -> list[Tensor]:
    of_tasks, of_moves = geometry.columns(state.place, left)
    return [_pick(each, legal.task_now) for each in of_tasks] + [_pick(each, legal.move) for each in of_moves]


def _team_waits(tables: Tables, state: State[Tensor], ahead: _Prospects) -> Tensor:
    """How long after the first robot enough of them could be there, whatever their skills."""
    lacking = tables.problems.team_size[:, None] - state.in_team.sum(2, keepdim=True)
    last = (lacking - 1).clamp(0, ahead.start.shape[2] - 1)
    return ahead.start.sort(2).values.gather(2, last[:, :, None])[:, :, 0] - ahead.first_start


def _robot_columns(tables: Tables, state: State[Tensor], ahead: _Prospects, excess: Tensor) -> list[Tensor | None]:
    problems, tasks = tables.problems, state.left.shape[2]
    to_homes = rows_at(problems.distance, state.place)[..., tasks:]
    way_home = to_homes.diagonal(dim1=2, dim2=3) * problems.pace[:, None]
    return [
        state.free - ahead.now,
        ahead.bound - state.free - way_home,
        way_home,
        excess,
        ahead.allowed.sum(3).log1p(),
        state.in_team.float(),
        (state.place >= tasks).float(),
        _slack(tables.shift_end, state.free),
        (state.place == state.last_task).float(),
        *(() if tables.equipment is None else (state.load, state.charge)),
    ]
