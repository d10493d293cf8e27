"""How a move lies among the tasks that are left. A network would take far longer to learn this from coordinates."""

from typing import NamedTuple

import torch
from torch import Tensor

from lightning_magnet.scheduling.envs.observation import Problems
from lightning_magnet.scheduling.envs.tensors import rows_at

GEOMETRY_FEATURES = 6


class Geometry(NamedTuple):
    """Each table says how much the column's task has to do with the row's, and is 0 in a problem with no travel.

    "Home" is the mean of the robots' homes.
    """

    near: Tensor  # (problems, places, tasks)
    turn: Tensor  # (problems, places, tasks) the sine of the angle about home, from the row to the column
    before_home: Tensor  # (problems, tasks, tasks) the row's task is on the way home from the column's
    beyond: Tensor  # (problems, tasks, tasks) the column's task is on the way from home to the row's
    side: Tensor  # (problems, tasks, tasks) on which side of the line from home through the column's task the row's is

    @classmethod
    def of(cls, problems: Problems[Tensor], distance: Tensor, robot_share: Tensor) -> "Geometry":
        """`distance` is in usual tasks, and `robot_share` has the weights of a mean over the robots."""
        tasks = problems.is_task.shape[1]
        others = 1 - torch.eye(distance.shape[1], tasks, device=distance.device)
        counted = others * problems.pace.any(1)[:, None, None]
        between, from_home = distance[:, :tasks, :tasks], robot_share @ distance[:, tasks:, :tasks]
        further = from_home.mT - from_home
        offset = problems.location[..., :2] - robot_share @ problems.location[:, tasks:, :2]
        x, y = torch.nn.functional.normalize(offset, dim=2, eps=1e-3).split(1, 2)
        turn = (x * y[:, :tasks].mT - y * x[:, :tasks].mT) * counted
        return cls(
            near=(-distance[:, :, :tasks]).exp() * counted,
            turn=turn,
            before_home=(-(between + further).relu()).exp() * counted[:, :tasks],
            beyond=(-(between - further).relu()).exp() * counted[:, :tasks],
            side=(8 * turn[:, :tasks]).tanh() / problems.is_task.sum(1).clamp(min=1).sqrt()[:, None, None],
        )

    def columns(self, place: Tensor, left: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Those of the tasks, each (problems, states, tasks), and those of the moves, with robots before the tasks."""
        near = self.near[:, : left.shape[2]]
        counts = [(left @ table).log1p() * 2 for table in (near, self.before_home, self.beyond)]
        nearby = rows_at(self.near, place) * left[:, :, None]
        left_behind = (nearby.flatten(1, 2) @ (1 - near)).view_as(nearby) - nearby
        return [*counts, left @ self.side], [4 * left_behind, 4 * rows_at(self.turn, place)]
