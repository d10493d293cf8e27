"""The observations as a PyG graph."""

import warnings

import torch
from torch import Tensor

from lightning_magnet.core.errors import InputError
from lightning_magnet.scheduling.envs.observation import Problems, State
from lightning_magnet.scheduling.envs.tensors import move_times

with warnings.catch_warnings():
    # As PyG is imported, torch warns of a call in it that no user can change.
    warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")
    from torch_geometric.data import HeteroData


def to_graph(problems: Problems[Tensor], state: State[Tensor] | None = None, neighbours: int = 8) -> HeteroData:
    """The whole batch as one graph, with no padding. Its nodes are in the order of `is_task` and `is_robot`.

    The nodes `task` and `robot` have `x`, `pos` and `batch`. The edges, each with an `edge_attr`, are
    `(task, before, task)`, `(task, after, task)`, `(task, conflicts, task)`, `(task, near, task)`,
    `(robot, can_do, task)` and `(task, done_by, robot)`.

    Args:
        problems: As tensors.
        state: One state of each problem. It adds a `state` to the nodes, the edges `(task, holds, robot)` from where
            each robot is, and the edges `(robot, move, task)` of the legal moves, each with its `action`.
        neighbours: How many of the nearest tasks lead to each by `near`, where travel takes time.
    """
    tasks = problems.is_task.shape[1]
    graph = HeteroData()
    number = {}
    for kind, present, features, places in (
        ("task", problems.is_task, problems.tasks, slice(tasks)),
        ("robot", problems.is_robot, problems.robots, slice(tasks, None)),
    ):
        graph[kind].x = features[present]
        graph[kind].pos = problems.location[:, places][present]
        graph[kind].batch = present.nonzero()[:, 0]
        number[kind] = present.flatten().cumsum(0).view_as(present) - 1

    def link(edge: tuple[str, str, str], linked: Tensor, *attributes: Tensor) -> None:
        problem, source, target = linked.nonzero(as_tuple=True)
        graph[edge].edge_index = torch.stack([number[edge[0]][problem, source], number[edge[2]][problem, target]])
        graph[edge].edge_attr = torch.stack([each[linked] for each in attributes], 1)

    between = problems.distance[:, :tasks, :tasks]
    of_pairs = problems.duration, problems.distance[:, tasks:, :tasks] * problems.pace[..., None], problems.skills
    link(("task", "before", "task"), problems.waits.mT, problems.delay.mT)
    link(("task", "after", "task"), problems.waits, problems.delay)
    link(("task", "conflicts", "task"), problems.conflicts, between)
    link(("task", "near", "task"), _nearest(problems, neighbours), between)
    link(("robot", "can_do", "task"), problems.able, *of_pairs)
    link(("task", "done_by", "robot"), problems.able.mT, *(each.mT for each in of_pairs))
    if state is None:
        return graph

    if state.left.shape[1] != 1:
        raise InputError(f"a graph takes one state of each problem, but got {state.left.shape[1]}.")
    index = torch.arange(tasks, device=state.left.device)
    graph["task"].state = torch.stack([state.left, state.ready, state.forming == index], 3)[:, 0][problems.is_task]
    graph["robot"].state = torch.stack([state.free, state.in_team], 3)[:, 0][problems.is_robot]
    holds = (state.place == index[:, None]) & problems.is_robot[:, None]
    link(("task", "holds", "robot"), holds, state.free.expand_as(holds))
    legal, *times = (field[:, 0] for field in move_times(problems, state))
    link(("robot", "move", "task"), legal, *times)
    graph["robot", "move", "task"].action = legal.flatten(1).nonzero()[:, 1]
    return graph


def _nearest(problems: Problems[Tensor], neighbours: int) -> Tensor:
    """(problems, tasks, tasks) whether the row's task is one of the nearest to the column's."""
    tasks = problems.is_task.shape[1]
    others = ~torch.eye(tasks, dtype=torch.bool, device=problems.pace.device)
    pairs = problems.is_task[:, None] & problems.is_task[..., None] & others & problems.pace.any(1)[:, None, None]
    nearest = problems.distance[:, :tasks, :tasks].masked_fill(~pairs, torch.inf).topk(min(neighbours, tasks), 1, False)
    return torch.zeros_like(pairs).scatter(1, nearest.indices, True) & pairs
