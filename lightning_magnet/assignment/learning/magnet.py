"""MAGNET as published: a GNN on the line graph of the expanded problem, with pruning at inference."""

from collections.abc import Collection

import torch
from torch import Tensor, nn

from lightning_magnet.assignment.learning.grid import TASK_AXIS, PairGrid, Scores
from lightning_magnet.assignment.learning.layers.backbones import Convolution, Graph, PageRank, backbone_settings
from lightning_magnet.assignment.learning.layers.line_graph import ImplicitLineGraph, Nodes, explicit_line_graph
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.scorer import Scorer


class Magnet(Scorer):
    objective = "balanced-bce"

    @classmethod
    def settings_used(cls, config: ModelConfig) -> Collection[str]:
        return {"hidden_size", "depth", "dropout", "pruning_factor", "explicit", *backbone_settings(config)}

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = nn.Linear(2, config.hidden_size)
        self.layers = nn.ModuleList(Convolution(config, depth) for depth in range(config.depth))
        self.page_rank = PageRank(config) if config.backbone == "gprgnn" else None
        self.head = nn.Linear(config.hidden_size, 1)

    def _graph(self, nodes: Nodes) -> Graph:
        return explicit_line_graph(nodes) if self.config.explicit else ImplicitLineGraph(nodes)

    def forward(self, grid: PairGrid) -> Scores:
        rate, factor = self.config.dropout, None if self.training else self.config.pruning_factor
        nodes, graph = Nodes(grid.live, None, grid.capacity, grid.reward), None
        hidden = first = self.encoder(torch.stack([grid.probability, grid.cost], -1)).relu()
        activation = hidden.new_zeros(())
        for depth, layer in enumerate(self.layers):
            if self.page_rank is None:
                graph = graph or self._graph(nodes)
            hidden = layer(grid.dropout(hidden, rate, nodes.live), first, graph).relu()
            if self.training:
                activation = activation + (hidden.mean(-1) * grid.live).sum() / max(1, len(grid.live_pair_index))
            if factor is not None:
                quota = torch.ceil(grid.live_tasks.sum(1).double() * factor / (depth + 1) - 1e-9).clamp(min=1)
                (nodes, hidden, first), graph = _prune(nodes, hidden, first, quota), None
        if self.page_rank is not None:
            hidden = self.page_rank(hidden, self._graph(nodes))
        logits = self.head(grid.dropout(hidden, rate, nodes.live))[..., 0].masked_fill(~nodes.live, -torch.inf)
        if nodes.task is not None:
            logits = logits.new_full(grid.live.shape, -torch.inf).scatter(TASK_AXIS, nodes.task, logits)
        return Scores(logits, activation / len(self.layers))


def _prune(nodes: Nodes, hidden: Tensor, first: Tensor, quota: Tensor) -> tuple[Nodes, Tensor, Tensor]:
    """Shorten each copy's row to its problem's `quota` of tasks with the largest activation norm."""
    norm = hidden.detach().norm(dim=-1).masked_fill(~nodes.live, -1)
    slots = norm.argsort(dim=TASK_AXIS, descending=True, stable=True)[..., : int(quota.max())]
    within_quota = torch.arange(slots.shape[TASK_AXIS], device=slots.device) < quota[:, None, None]
    live = nodes.live.gather(TASK_AXIS, slots) & within_quota
    task = slots if nodes.task is None else nodes.task.gather(TASK_AXIS, slots)
    row_start = torch.arange(0, norm.numel(), norm.shape[TASK_AXIS], device=slots.device).view(*norm.shape[:2], 1)
    kept = (slots + row_start).flatten()
    hidden, first = (part.flatten(end_dim=-2).index_select(0, kept).view(*slots.shape, -1) for part in (hidden, first))
    return nodes._replace(live=live, task=task), hidden, first
