"""A transformer over a problem's tasks and robots, whose heads are told how each pair is related."""

import torch
from torch import Tensor, nn

from lightning_magnet.core.errors import InputError
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.growing import GrowingLinear
from lightning_magnet.scheduling.envs.observation import ROBOT_COLUMNS, TASK_COLUMNS, Problems
from lightning_magnet.scheduling.learning.attention.features import squashed, usual_task

_RELATIONS = 8
_MASKED = -1e4
_LEAST_VARIANCE = 1e-2


def relations(problems: Problems[Tensor]) -> Tensor:
    """(problems, places, places, relations) among the tasks and then the robots."""
    tasks, robots = problems.is_task.shape[1], problems.is_robot.shape[1]
    usual = usual_task(problems)

    def of_tasks(related: Tensor) -> Tensor:
        return nn.functional.pad(related.float(), (0, robots, 0, robots))

    def of_pairs(related: Tensor) -> Tensor:
        padded = nn.functional.pad(related.float(), (0, robots, tasks, 0))
        return padded + padded.mT

    distance = problems.distance / usual
    columns = [
        squashed(distance) / 4,
        (-distance).exp() * problems.pace.any(1)[:, None, None],
        of_tasks(problems.waits),
        of_tasks(problems.waits.mT),
        of_tasks(problems.conflicts),
        of_pairs(problems.able),
        of_pairs(squashed(problems.duration / usual)),
        of_pairs(problems.skills),
    ]
    return torch.stack(columns, 3)


def _normalised(nodes: Tensor, share: Tensor) -> Tensor:
    """Instance normalisation, with `share` as the weights of a mean. Under layer normalisation all nodes grow alike."""
    nodes = nodes.float()
    centred = nodes - (share * nodes).sum(1, keepdim=True)
    return centred * ((share * centred.square()).sum(1, keepdim=True) + _LEAST_VARIANCE).rsqrt()


class _EncoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width, self.heads = config.hidden_size, config.heads
        self.project = nn.Linear(width, 3 * width)
        self.preference = GrowingLinear(_RELATIONS, config.heads, bias=False)
        nn.init.normal_(self.preference.weight, std=1.5)
        self.merge = nn.Linear(width, width)
        self.update = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))

    def forward(self, nodes: Tensor, related: Tensor, share: Tensor) -> Tensor:
        query, key, value = self.project(nodes).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        bias = self.preference(related).permute(0, 3, 1, 2) + _MASKED * (share == 0).mT[:, None]
        heard = nn.functional.scaled_dot_product_attention(query, key, value, bias.to(query.dtype))
        nodes = _normalised(nodes + self.merge(heard.transpose(1, 2).flatten(2)), share)
        return _normalised(nodes + self.update(nodes), share)


class AttentionEncoder(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.hidden_size
        if width % config.heads:
            raise InputError(f"model.hidden_size ({width}) must be a multiple of model.heads ({config.heads}).")
        self.task = GrowingLinear(len(TASK_COLUMNS), width)
        self.robot = GrowingLinear(len(ROBOT_COLUMNS), width)
        self.location = nn.Linear(3, width, bias=False)
        self.layers = nn.ModuleList(_EncoderLayer(config) for _ in range(config.depth))

    def forward(self, problems: Problems[Tensor]) -> tuple[Tensor, Tensor]:
        nodes = torch.cat([self.task(problems.tasks), self.robot(problems.robots)], 1)
        nodes = nodes + self.location(problems.location)
        present = torch.cat([problems.is_task, problems.is_robot], 1)[..., None]
        share = present / present.sum(1, keepdim=True).clamp(min=1)
        related = relations(problems)
        for layer in self.layers:
            nodes = layer(nodes, related, share)
        return nodes.split([problems.is_task.shape[1], problems.is_robot.shape[1]], 1)
