"""The policy `attention`: a wide encoder that runs once, and a narrow decoder that runs at each step."""

from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from lightning_magnet.core.errors import InputError
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.growing import GrowingLinear
from lightning_magnet.scheduling.envs.observation import Problems, State
from lightning_magnet.scheduling.envs.tensors import rows_at
from lightning_magnet.scheduling.learning.attention.encoder import AttentionEncoder
from lightning_magnet.scheduling.learning.attention.features import (
    MOVE_FEATURES,
    ROBOT_FEATURES,
    STATE_FEATURES,
    Tables,
    step_features,
)
from lightning_magnet.scheduling.learning.constructive.policy import ConstructivePolicy

_LEAST_WIDTH = 16
_MASKED = -1e4
_HASTE = 0.5  # the logit that an untrained policy takes off for starting a usual task later than it could
_RELUCTANCE = 8.0  # likewise, for stopping


class Encoded(NamedTuple):
    tables: Tables
    keys: Tensor  # (problems, tasks, width) that a robot's query is matched with
    summands: Tensor  # (problems, tasks, width) whose mean over the tasks that are left describes those
    tasks: Tensor  # (problems, tasks, narrow) a task's part in a move
    places: Tensor  # (problems, places, width)
    robots: Tensor  # (problems, robots, width)


class AttentionPolicy(ConstructivePolicy):
    """The model `attention`. Each robot points at the tasks, and a small network weighs each legal move's times.

    Attributes:
        encoder_type: Set this in a subclass to replace the encoder. It is built from the `ModelConfig`, is given the
            `lm.Problems`, and returns the tasks' and the robots' embeddings, each (problems, count, hidden_size).
    """

    settings = ("hidden_size", "depth", "heads")
    encoder_type: ClassVar[type[nn.Module]] = AttentionEncoder

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.encoder = self.encoder_type(config)
        self.hidden_size = hidden = config.hidden_size
        width, narrow = max(_LEAST_WIDTH, hidden // 2), max(_LEAST_WIDTH, hidden // 4)
        self.task_parts = [width, width, narrow]
        self.of_task = nn.Linear(hidden, sum(self.task_parts))
        self.of_place = nn.Linear(hidden, width, bias=False)
        self.of_robot = nn.Linear(hidden, width, bias=False)
        self.robot_state = GrowingLinear(ROBOT_FEATURES, width)
        self.whole_state = GrowingLinear(STATE_FEATURES, width)
        self.of_fleet = nn.Linear(width, width, bias=False)
        self.of_whole = nn.Linear(width, width, bias=False)
        self.robot_update = nn.Linear(width, width)
        self.glimpse = nn.Linear(width, width, bias=False)
        self.query = nn.Linear(width, width, bias=False)
        self.robot_in_move = nn.Linear(width, narrow, bias=False)
        self.move = GrowingLinear(MOVE_FEATURES, narrow, bias=False)
        self.move_head = nn.Sequential(nn.ReLU(), nn.Linear(narrow, narrow), nn.ReLU(), nn.Linear(narrow, 1))
        self.whole_head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 2))

    def encode(self, problems: Problems[Tensor]) -> Encoded:
        tasks, robots = self.encoder(problems)
        wanted = [(*present.shape, self.hidden_size) for present in (problems.is_task, problems.is_robot)]
        if (shapes := [tuple(tasks.shape), tuple(robots.shape)]) != wanted:
            raise InputError(f"the encoder must give embeddings of the shapes {wanted}, but gave {shapes}.")
        keys, summands, in_move = (part.contiguous() for part in self.of_task(tasks).split(self.task_parts, 2))
        places = self.of_place(torch.cat([tasks, robots], 1))
        return Encoded(Tables.of(problems), keys, summands, in_move, places, self.of_robot(robots))

    def score(self, encoded: Encoded, problems: Problems[Tensor], state: State[Tensor]) -> tuple[Tensor, Tensor]:
        with torch.no_grad(), torch.autocast(state.left.device.type, enabled=False):
            features = step_features(encoded.tables, state)
            left = state.left / state.left.sum(2, keepdim=True).clamp(min=1)
            absent = _MASKED * ~state.left[:, :, None]

        robots = self.robot_state(features.robots) + rows_at(encoded.places, state.place) + encoded.robots[:, None]
        robots = robots.relu()
        glimpse = (self._matches(self.glimpse, robots, encoded) + absent).softmax(3)
        robots = robots + (glimpse.flatten(1, 2) @ encoded.summands).view_as(robots)
        fleet = (robots * encoded.tables.robot_share[..., None]).sum(2)
        whole = (self.whole_state(features.state) + left @ encoded.summands + self.of_fleet(fleet)).relu()
        robots = robots + (self.robot_update(robots) + self.of_whole(whole)[:, :, None]).relu()

        pointed = self._matches(self.query, robots, encoded)
        moves = self.move(features.moves)
        moves = moves + self.robot_in_move(robots).flatten(0, 2).index_select(0, features.legal.robot)
        moves = moves + encoded.tasks.flatten(0, 1).index_select(0, features.legal.task)
        weighed = 4 * self.move_head(moves)[:, 0].float() - _HASTE * features.wait
        logits = pointed.float().flatten().index_add(0, features.legal.move, weighed).view(*state.mask.shape[:2], -1)
        stop, value = self.whole_head(whole).float().unbind(2)
        return torch.cat([logits, stop[..., None] - _RELUCTANCE], 2), value

    def _matches(self, query: nn.Module, robots: Tensor, encoded: Encoded) -> Tensor:
        """(problems, states, robots, tasks) how well each task's key answers each robot's query."""
        matches = query(robots).flatten(1, 2) @ encoded.keys.mT * encoded.keys.shape[2] ** -0.5
        return matches.unflatten(1, robots.shape[1:3])
