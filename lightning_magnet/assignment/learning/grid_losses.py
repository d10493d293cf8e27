"""The losses of MAGNET and its baselines, whose scorers rate each task for each copy of an agent."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from lightning_magnet.assignment.learning.decoding import CopyDecoder
from lightning_magnet.assignment.learning.grid import COPY_AXIS, TASK_AXIS, PairGrid, Scores
from lightning_magnet.assignment.learning.inputs.expansion import Expansion
from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.loss import Loss, Step

if TYPE_CHECKING:
    from lightning_magnet.learning.model import Model

RULED_OUT = -1e4
_INVERSE_TEMPERATURE = 5.0  # the decoder takes each copy's best task, which sharper odds come closer to
# A stored problem comes back in every epoch, so its expansion and labels are kept for as long as it is.
_EXPANDED: defaultdict[tuple[bool, bool], WeakKeyDictionary[object, tuple[Expansion, FloatArray | float]]] = (
    defaultdict(WeakKeyDictionary)
)


class GridBatch(NamedTuple):
    """A training batch, padded to its largest problem."""

    grid: PairGrid
    labels: Tensor  # (problems, copies, tasks) 1 at each labelled attempt; all 0 for a loss that needs no labels
    agent: Tensor  # (problems, copies) whose copy each row is
    expanded: Tensor  # (problems,) whether a row picks one task; where every attempt succeeds, it may pick many


class GridLoss(Loss[AssignmentProblem, Assignment, GridBatch]):
    """A loss on the logits of MAGNET or one of its baselines. Define `of_logits`; the L1 term is added to it."""

    decoder = CopyDecoder()
    settings: ClassVar[Collection[str]] = ("l1_weight",)

    def of_logits(self, logits: Tensor, batch: GridBatch) -> Tensor:
        """The loss of (problems, copies, tasks) logits, which are hugely negative where `batch.grid.live` is not."""
        raise NotImplementedError

    def _expanded(self, example: Example[AssignmentProblem, Assignment]) -> tuple[Expansion, FloatArray | float]:
        known = _EXPANDED[self.config.expansion, self.needs_labels]
        if example not in known:
            expansion = Expansion.of(example.problem, self.config.expansion)
            known[example] = expansion, expansion.labels(example.label) if self.needs_labels else 0.0
        return known[example]

    def collate(
        self, examples: Sequence[Example[AssignmentProblem, Assignment]], rng: np.random.Generator
    ) -> GridBatch:
        expansions, labelled = zip(*map(self._expanded, examples))
        grid = PairGrid.of(expansions)
        labels = np.zeros(grid.live.shape, np.float32)
        agent = np.zeros(grid.capacity.shape, np.int64)
        for at, (expansion, label) in enumerate(zip(expansions, labelled)):
            copies, tasks = expansion.shape
            agent[at, :copies] = expansion.agent
            labels[at, :copies, :tasks] = label
        expanded = torch.from_numpy(np.array([expansion.expanded for expansion in expansions]))
        return GridBatch(grid, torch.from_numpy(labels), torch.from_numpy(agent), expanded)

    def forward(self, model: "Model[AssignmentProblem, Assignment]", batch: GridBatch, step: Step) -> Tensor:
        scores = Scores.of(model(batch.grid))
        loss = self.of_logits(scores.logits.float().masked_fill(~batch.grid.live, RULED_OUT), batch)
        return loss + self.config.l1_weight * scores.activation if self.config.l1_weight else loss


class BalancedBce(GridLoss):
    """The MAGNET paper's loss: BCE per copy, with its one right task weighted as much as all the others."""

    settings = ("l1_weight",)

    def of_logits(self, logits: Tensor, batch: GridBatch) -> Tensor:
        counted = batch.grid.live & batch.labels.bool().any(TASK_AXIS, keepdim=True)  # spare copies have no label
        positive_weight = (batch.grid.live_tasks.sum(1) - 1).clamp(min=1)[:, None, None]
        losses = binary_cross_entropy_with_logits(logits, batch.labels, pos_weight=positive_weight, reduction="none")
        return (losses * counted).sum() / counted.sum().clamp(min=1)


class ExpectedReward(GridLoss):
    """The share of the reward that is missed if each copy draws its task from its scores. It needs no labels."""

    needs_labels = False
    settings = ("l1_weight",)

    def of_logits(self, logits: Tensor, batch: GridBatch) -> Tensor:
        grid, logits = batch.grid, _INVERSE_TEMPERATURE * logits
        chosen = torch.where(batch.expanded[:, None, None], logits.softmax(TASK_AXIS), logits.sigmoid()) * grid.live
        # An agent whose copies together would overspend makes only as much of each attempt as it can pay for.
        spent = (chosen * grid.cost).sum(TASK_AXIS)
        load = torch.zeros_like(spent).scatter_add(1, batch.agent, spent).gather(1, batch.agent)
        made = chosen * (grid.capacity / load.clamp(min=1e-9)).clamp(max=1)[..., None]
        failure = torch.log1p(-(made * grid.probability).clamp(max=1 - 1e-6)).sum(COPY_AXIS).exp()
        return ((grid.reward * failure).sum(1) / grid.reward.sum(1).clamp(min=1e-30)).mean()
