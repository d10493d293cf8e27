"""magnet-plus's losses: imitating labelled plans, or the best of its own."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from lightning_magnet.assignment.learning.pairs import LEVELS, OpenPairs, join
from lightning_magnet.assignment.learning.plus import PairScores
from lightning_magnet.assignment.learning.rounds import RoundsDecoder
from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.solver import Options
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.loss import Loss, OnHost, Step

if TYPE_CHECKING:
    from lightning_magnet.learning.model import Model

_SURENESS_NOISE = 0.5
# The shares of a plan that are made already. A draw under 0 leaves the problem whole.
_EARLY = (-0.15, 0.3)
_LATE = (0.3, 0.9)


class LabelledPairs(NamedTuple):
    """Each problem twice: as it is left early in the making of its plan, and late."""

    pairs: OpenPairs
    labels: Tensor  # (pairs, LEVELS) whether the plan makes so many more attempts
    agents: int  # in the problems, each counted once


def labelled_pairs(
    problems: Sequence[AssignmentProblem], plans: Sequence[Assignment], rng: np.random.Generator, candidates: int | None
) -> LabelledPairs:
    graphs = [PairGraph.of(problem) for problem in problems]
    target = np.concatenate([graph.attempts_of(plan) for graph, plan in zip(graphs, plans)] * 2)
    twice = join(graphs * 2)
    shares = np.concatenate([rng.uniform(*stage, len(graphs)) for stage in (_EARLY, _LATE)])
    made = _surest_part(twice, graphs * 2, target, shares, rng)
    pairs = OpenPairs.of(twice, made, candidates)
    to_make = (target - made)[pairs.source.numpy()]
    return LabelledPairs(pairs, torch.from_numpy(to_make[:, None] > np.arange(LEVELS)).float(), twice.agents // 2)


def _surest_part(
    graph: PairGraph, parts: list[PairGraph], target: IntArray, shares: FloatArray, rng: np.random.Generator
) -> IntArray:
    """That share of each plan. The decoder commits its surest attempts first, so those are taken first here.

    An attempt is the surer, the more it gains per cost than the best that its agent leaves out.
    """
    missed = np.log(graph.reward[graph.task]) - graph.coverage(target)[graph.task]
    rate = missed + np.log(graph.probability / graph.cost)
    best_left_out = np.full(graph.agents, -np.inf)
    np.maximum.at(best_left_out, graph.agent, rate)
    pair = np.repeat(np.arange(len(target)), target)
    nth = np.arange(len(pair)) - np.searchsorted(pair, pair)
    lead = rate[pair] + (target[pair] - nth) * graph.effort[pair] - best_left_out[graph.agent[pair]]
    owner = np.repeat(np.arange(len(parts)), [len(part.task) for part in parts])[pair]
    order = np.lexsort((-(lead + rng.normal(0, _SURENESS_NOISE, len(pair))), owner))
    rank = np.arange(len(pair)) - np.searchsorted(owner, owner)
    quota = np.floor(shares * np.bincount(owner, minlength=len(parts)))
    return np.bincount(pair[order][rank < quota[owner]], minlength=len(target))


def cross_entropy(model: "Model[AssignmentProblem, Assignment]", batch: LabelledPairs) -> Tensor:
    """BCE at every layer, with the last counting as much as all together, plus the L1 term."""
    if not len(batch.labels):
        return 0 * next(model.parameters()).sum()
    scores: PairScores = model(batch.pairs)
    logits = torch.stack(scores.logits)
    losses = binary_cross_entropy_with_logits(logits, batch.labels.expand_as(logits), reduction="none").sum((1, 2))
    loss = (losses[-1] + losses.mean()) / (2 * batch.agents)
    if model.config.l1_weight:
        loss = loss + 2 * model.config.l1_weight * torch.stack([each.abs().mean() for each in scores.hidden]).mean()
    return loss


def _candidates(config: ModelConfig) -> int | None:
    return config.training_candidates or config.candidates


class Imitation(Loss[AssignmentProblem, Assignment, LabelledPairs]):
    decoder = RoundsDecoder()
    settings = ("l1_weight", "training_candidates")

    def collate(
        self, examples: Sequence[Example[AssignmentProblem, Assignment]], rng: np.random.Generator
    ) -> LabelledPairs:
        problems = [example.problem for example in examples]
        return labelled_pairs(problems, [example.label for example in examples], rng, _candidates(self.config))

    def forward(self, model: "Model[AssignmentProblem, Assignment]", batch: LabelledPairs, step: Step) -> Tensor:
        return cross_entropy(model, batch)


class SelfImitation(Loss[AssignmentProblem, Assignment, OnHost[list[AssignmentProblem]]]):
    """Imitates the best of the model's own samples."""

    decoder = RoundsDecoder()
    settings = ("l1_weight", "training_candidates", "samples", "pruning_factor")
    needs_labels = False
    samples_plans = True

    def collate(
        self, examples: Sequence[Example[AssignmentProblem, Assignment]], rng: np.random.Generator
    ) -> OnHost[list[AssignmentProblem]]:
        return OnHost([example.problem for example in examples])

    def forward(
        self, model: "Model[AssignmentProblem, Assignment]", batch: OnHost[list[AssignmentProblem]], step: Step
    ) -> Tensor:
        seed = int(step.rng.integers(2**31))
        options = Options[Assignment](seed=seed, samples=self.config.samples, threads=torch.get_num_threads())
        plans = [outcome.plan for outcome in model.plan(batch.value, options) if outcome.plan is not None]
        pairs, labels, agents = labelled_pairs(batch.value, plans, step.rng, _candidates(self.config))
        return cross_entropy(model, LabelledPairs(pairs.to(model.device), labels.to(model.device), agents))


SelfLabelling = SelfImitation  # stored models and runs name it by this path
