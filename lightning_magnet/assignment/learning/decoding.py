"""The MAGNET paper's decoder: each copy names its best task, and each agent keeps those that fit."""

from collections.abc import Sequence

import numpy as np

from lightning_magnet.assignment.learning.expansion import Expansion
from lightning_magnet.assignment.learning.grid import PairGrid, Scores
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import take_in_order
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.learning.batching import batches
from lightning_magnet.learning.model import Model

_PAIRS_PER_BATCH = {"cpu": 30_000, "cuda": 1_000_000}


def decode(model: Model, problems: Sequence[AssignmentProblem], options: Options) -> list[Outcome]:
    """Each sample is one draw of the dropout, and the best plan is kept."""
    expansions = [Expansion.of(problem, model.config.expansion) for problem in problems]
    graphs = [PairGraph.of(problem) for problem in problems]
    best = [graph.no_attempts() for graph in graphs]
    room = _PAIRS_PER_BATCH.get(model.device.type, _PAIRS_PER_BATCH["cpu"])
    for sample in range(options.samples):
        # Padding is to the most copies and the most tasks, which different problems may have.
        for batch in batches([max(each.shape[0], 3 * each.shape[1]) ** 2 // 3 for each in expansions], room):
            grid = PairGrid.of([expansions[at] for at in batch], [options.seed, sample], model.device)
            logits = np.where(grid.live.cpu().numpy(), Scores.of(model.scorer(grid)).logits.cpu().numpy(), -np.inf)
            for at, scores in zip(batch, logits):
                attempts = choose(expansions[at], graphs[at], scores)
                best[at] = max(best[at], attempts, key=graphs[at].value) if sample else attempts
        if options.deadline.passed:
            break
    return [Outcome(graph.plan(attempts)) for graph, attempts in zip(graphs, best)]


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
