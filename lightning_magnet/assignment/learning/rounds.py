"""magnet-plus's decoder: commit the attempts that the network is surest of, score what is left, repeat."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from lightning_magnet.assignment.learning.pairs import LEVELS, OpenPairs, join
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import fill, take_in_order
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.learning.batching import batches
from lightning_magnet.learning.model import Model

_PAIRS_PER_BATCH = {"cpu": 16_000, "cuda": 2_000_000}
_CERTAIN = 4.0  # a logit past which an attempt is committed in any round
_PLAUSIBLE = -3.0  # and one under which it never is
_TEMPERATURE = 1.0
_SHARE = 0.3  # of the attempts still expected, committed in each round


def decode(model: Model, problems: Sequence[AssignmentProblem], options: Options) -> list[Outcome]:
    """The first sample follows the scores. Further ones add noise to them, and the best plan is kept."""
    graphs = [PairGraph.of(problem) for problem in problems]
    work = [(at, sample) for sample in range(options.samples) for at in range(len(graphs))]
    best: dict[int, IntArray] = {}
    room = _PAIRS_PER_BATCH.get(model.device.type, _PAIRS_PER_BATCH["cpu"])
    for batch in batches([len(graphs[at].task) for at, _ in work], room):
        jobs = [work[job] for job in batch if work[job][0] not in best or not options.deadline.passed]
        noise = [np.random.default_rng([options.seed, sample]) if sample else None for _, sample in jobs]
        for (at, _), attempts in zip(
            jobs, _decode_together(model, [graphs[at] for at, _ in jobs], noise) if jobs else ()
        ):
            best[at] = max(best.get(at, attempts), attempts, key=graphs[at].value)
    return [Outcome(graph.plan(best[at])) for at, graph in enumerate(graphs)]


def _decode_together(model: Model, graphs: list[PairGraph], noise: list[np.random.Generator | None]) -> list[IntArray]:
    graph, sizes = join(graphs), [len(graph.task) for graph in graphs]
    owner, attempts = np.repeat(np.arange(len(graphs)), sizes), graph.no_attempts()
    for left in range(model.config.rounds, 0, -1):
        pairs = OpenPairs.of(graph, attempts, model.device)
        if not len(pairs.source):
            break
        source, logits = pairs.source.cpu().numpy(), model.scorer(pairs).logits[-1].double().cpu().numpy()
        expected = np.bincount(owner[source], expit(logits).sum(1), len(graphs))
        if any(noise):
            draws = [np.zeros(size) if rng is None else rng.logistic(size=size) for rng, size in zip(noise, sizes)]
            logits = logits + _TEMPERATURE * np.concatenate(draws)[source, None]
        chosen = source[_surest(logits, owner[source], np.ceil(expected * max(_SHARE, 1 / left))) // LEVELS]
        take_in_order(graph, chosen, np.ones_like(attempts), attempts, graph.load(attempts))
    return np.split(fill(graph, attempts), np.cumsum(sizes)[:-1])


def _surest(logits: FloatArray, owner: IntArray, quota: FloatArray) -> IntArray:
    """The flat positions of each problem's `quota` highest logits, and of all certain ones, surest first."""
    flat = logits.ravel()
    at = np.flatnonzero(flat > _PLAUSIBLE)
    at = at[np.lexsort((-flat[at], owner[at // LEVELS]))]
    problem = owner[at // LEVELS]
    rank = np.arange(len(at)) - np.searchsorted(problem, problem)
    return at[(rank < quota[problem]) | (flat[at] > _CERTAIN)]
