"""A transformer over a problem's tasks and robots, whose heads are told how each pair is related."""

import torch
from torch import Tensor, nn

from lightning_magnet.core.errors import InputError
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.growing import GrowingLinear
from lightning_magnet.scheduling.envs.observation import OVERALL_COLUMNS, ROBOT_COLUMNS, TASK_COLUMNS, Problems
from lightning_magnet.scheduling.learning.attention.features import squashed, usual_task

_RELATIONS = 8
_MASKED = -1e4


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
        squashed(distance),
        (-distance).exp() * problems.pace.any(1)[:, None, None],
        of_tasks(problems.waits),
        of_tasks(problems.waits.mT),
        of_tasks(problems.conflicts),
        of_pairs(problems.able),
        of_pairs(squashed(problems.duration / usual)),
        of_pairs(problems.skills),
    ]
    return torch.stack(columns, 3)


class _EncoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width, self.heads = config.hidden_size, config.heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width, bias=False))
        self.preference = GrowingLinear(_RELATIONS, config.heads, bias=False)
        nn.init.normal_(self.preference.weight, std=1.5)
        self.merge = nn.Linear(width, width)
        self.update = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, nodes: Tensor, related: Tensor, absent: Tensor) -> Tensor:
        query, key, value = self.project(nodes).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        bias = self.preference(related).permute(0, 3, 1, 2) + absent
        heard = nn.functional.scaled_dot_product_attention(query, key, value, bias.to(query.dtype))
        nodes = nodes + self.merge(heard.transpose(1, 2).flatten(2))
        return nodes + self.update(nodes)


class AttentionEncoder(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.hidden_size
        if width % config.heads:
            raise InputError(f"model.hidden_size ({width}) must be a multiple of model.heads ({config.heads}).")
        self.task = GrowingLinear(len(TASK_COLUMNS), width)
        self.robot = GrowingLinear(len(ROBOT_COLUMNS), width)
        self.overall = GrowingLinear(len(OVERALL_COLUMNS), width, bias=False)
        self.location = nn.Linear(3, width, bias=False)
        self.layers = nn.ModuleList(_EncoderLayer(config) for _ in range(config.depth))
        self.norm = nn.LayerNorm(width)

    def forward(self, problems: Problems[Tensor]) -> tuple[Tensor, Tensor]:
        nodes = torch.cat([self.task(problems.tasks), self.robot(problems.robots)], 1)
        nodes = nodes + self.location(problems.location) + self.overall(problems.overall)[:, None]
        absent = _MASKED * ~torch.cat([problems.is_task, problems.is_robot], 1)[:, None, None]
        related = relations(problems)
        for layer in self.layers:
            nodes = layer(nodes, related, absent)
        return self.norm(nodes).split([problems.is_task.shape[1], problems.is_robot.shape[1]], 1)
