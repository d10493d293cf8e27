"""A scorer from outside the package. Name it in a config as `row_column_scorer:RowColumnScorer`."""

import torch
from torch import Tensor, nn

from lightning_magnet.assignment.learning.grid import PairGrid
from lightning_magnet.learning.config import ModelConfig


class RowColumnScorer(nn.Module):
    """Scores a pair from its own numbers, and from how they compare with its agent's and its task's best."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.dropout = config.dropout
        self.encoder = nn.Linear(5, config.hidden_size)
        self.head = nn.Linear(config.hidden_size, 1)

    def forward(self, grid: PairGrid) -> Tensor:
        rate = grid.probability * grid.reward[:, None, :] / grid.cost.clamp(min=1e-6)
        of_agent = rate / rate.amax(2, keepdim=True).clamp(min=1e-9)
        of_task = rate / rate.amax(1, keepdim=True).clamp(min=1e-9)
        features = torch.stack([grid.probability, grid.cost, rate.log1p(), of_agent, of_task], -1)
        # The grid's dropout stays on at inference, which is what tells an agent's copies apart.
        hidden = grid.dropout(self.encoder(features).relu(), self.dropout)
        return self.head(hidden)[..., 0]
