"""The assignment family's training objectives."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from lightning_magnet.assignment.learning.expansion import Expansion
from lightning_magnet.assignment.learning.grid import PairGrid, Scores
from lightning_magnet.assignment.learning.pairs import LEVELS, OpenPairs, join
from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options
from lightning_magnet.datasets.store import Example
from lightning_magnet.learning.datamodule import Batch
from lightning_magnet.learning.module import PlannerModule


class BalancedBce(PlannerModule):
    """The MAGNET paper's loss, for MAGNET and its baselines: balanced BCE per copy, plus L1."""

    def collate(self, examples: list[Example]) -> Batch:
        expansions = [Expansion.of(example.problem, self.model.config.expansion) for example in examples]
        grid = PairGrid.of(expansions)
        labels = torch.zeros_like(grid.cost)
        for padded, expansion, example in zip(labels, expansions, examples):
            padded[: expansion.shape[0], : expansion.shape[1]] = torch.from_numpy(expansion.labels(example.plan))
        return Batch(examples, (grid, labels))

    def loss(self, batch: Batch) -> Tensor:
        grid, labels = batch.tensors
        scores = Scores.of(self.model.scorer(grid))
        counted = grid.live & labels.bool().any(2, keepdim=True)  # spare copies have no label
        positive_weight = (grid.live_tasks.sum(1) - 1).clamp(min=1)[:, None, None]
        logits = scores.logits.float().masked_fill(~counted, 0)
        losses = binary_cross_entropy_with_logits(logits, labels, pos_weight=positive_weight, reduction="none")
        return (losses * counted).sum() / counted.sum().clamp(min=1) + self.model.config.l1_weight * scores.activation


class Imitation(PlannerModule):
    """BCE at every layer, on the whole problem and again on what is left once part of the label is made."""

    def teacher(self, examples: list[Example]) -> Sequence[Assignment]:
        return [example.plan for example in examples]

    def loss(self, batch: Batch) -> Tensor:
        graphs = [PairGraph.of(example.problem) for example in batch.examples]
        graph = join(graphs)
        target = np.concatenate([part.attempts_of(plan) for part, plan in zip(graphs, self.teacher(batch.examples))])
        whole, logit = self._pass(graph, graph.no_attempts(), target)
        # The decoder commits its surest attempts first, so the network must be good at what those leave.
        threshold = np.repeat(self.rng.uniform(-1.5, 3, len(graphs)), [len(part.task) for part in graphs])
        sure = logit + self.rng.normal(0, 0.7, logit.shape) > threshold[:, None]
        return whole + self._pass(graph, np.minimum(sure.sum(1), target), target)[0]

    def _pass(self, graph: PairGraph, made: IntArray, target: IntArray) -> tuple[Tensor, np.ndarray]:
        pairs, last = OpenPairs.of(graph, made, self.device), np.full((len(made), LEVELS), -np.inf)
        if not len(pairs.source):
            return 0 * next(self.parameters()).sum(), last
        scores = self.model.scorer(pairs)
        to_make = torch.as_tensor(target - made, device=self.device)[pairs.source]
        labels = (to_make[:, None] > torch.arange(LEVELS, device=self.device)).float()
        losses = [binary_cross_entropy_with_logits(logits, labels, reduction="sum") for logits in scores.logits]
        loss = (losses[-1] + torch.stack(losses).mean()) / (2 * graph.agents)
        last[pairs.source.cpu().numpy()] = scores.logits[-1].detach().cpu().numpy()
        return loss + self.model.config.l1_weight * scores.activation, last


class SelfLabelling(Imitation):
    """Imitates the best of the model's own samples, so the training labels go unused."""

    def teacher(self, examples: list[Example]) -> Sequence[Assignment]:
        seed = int(self.rng.integers(2**31))
        options = Options(Deadline(None), seed, self.model.config.samples, torch.get_num_threads())
        return [outcome.plan for outcome in self.model.plan([example.problem for example in examples], options)]
