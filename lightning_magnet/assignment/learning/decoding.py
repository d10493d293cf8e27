"""The MAGNET paper's decoder: each copy names its best task, and each agent keeps those that fit."""

from collections.abc import Sequence

import numpy as np
from torch import nn

from lightning_magnet.assignment.learning.grid import PairGrid, RandomScorer, Scores
from lightning_magnet.assignment.learning.inputs.expansion import Expansion
from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import take_in_order
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.decoding import Draw
from lightning_magnet.learning.model import Decoder, Model

_SECONDS_PER_ACTIVATION = 1e-8


class CopyDecoder(Decoder[AssignmentProblem, Assignment]):
    """Each sample is one draw of the dropout."""

    settings = ("expansion",)
    cpu_room = 30_000

    def size(self, draw: Draw[AssignmentProblem], config: ModelConfig) -> int:
        # Padding is to the most copies and the most tasks, which different problems may have.
        copies = draw.problem.most_attempts.sum() if config.expansion else draw.problem.shape[0]
        return max(int(copies), 3 * draw.problem.shape[1]) ** 2 // 3

    def least_seconds(self, problem: AssignmentProblem, config: ModelConfig) -> float:
        copies, tasks = Expansion.of(problem, config.expansion).shape
        return _SECONDS_PER_ACTIVATION * copies * tasks * config.hidden_size * config.depth

    def random_scorer(self) -> nn.Module:
        return RandomScorer()

    def decode(
        self,
        model: Model[AssignmentProblem, Assignment],
        draws: Sequence[Draw[AssignmentProblem]],
        options: Options[Assignment],
    ) -> list[Outcome[Assignment]]:
        expansions = [Expansion.of(draw.problem, model.config.expansion) for draw in draws]
        grid = PairGrid.of(expansions, [(options.seed, draw.sample) for draw in draws], model.device)
        logits = Scores.of(model.scorer(grid)).logits.masked_fill(~grid.live, -np.inf).cpu().numpy()
        graphs = {problem: PairGraph.of(problem) for problem in {draw.problem for draw in draws}}
        return [
            Outcome(graphs[each.problem].plan(choose(each, graphs[each.problem], scores)))
            for each, scores in zip(expansions, logits)
        ]


def choose(expansion: Expansion, graph: PairGraph, scores: FloatArray) -> IntArray:
    """Feasible attempts from (copies, tasks) scores, which may be padded."""
    attempts = graph.no_attempts()
    if not len(attempts):
        return attempts
    if expansion.expanded:
        copies, tasks = expansion.shape
        pair_at = np.full(expansion.problem.shape, -1)
        pair_at[graph.agent, graph.task] = np.arange(len(attempts))
        task = scores[:copies, :tasks].argmax(1)
        pairs, score, wanted = (pair_at[expansion.agent, task], scores[np.arange(copies), task], np.ones_like(attempts))
    else:
        pairs, score, wanted = np.arange(len(attempts)), scores[graph.agent, graph.task], graph.limit
    order = np.argsort(-score, kind="stable")
    candidates = pairs[order][(pairs[order] >= 0) & (score[order] > -np.inf)]
    take_in_order(graph, candidates, wanted, attempts, np.zeros(graph.agents))
    return attempts
