"""magnet-plus's decoder: commit the attempts that the network is surest of, score what is left, repeat."""

from collections.abc import Sequence

import numpy as np
from torch import nn

from lightning_magnet.assignment.learning.pairs import LEVELS, OpenPairs, join
from lightning_magnet.assignment.learning.plus import RandomPairScorer
from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import fill, take_once_each
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.decoding import OUT_OF_TIME, Draw, OutOfTime
from lightning_magnet.learning.model import Decoder, Model

_SECONDS_PER_ACTIVATION = 3e-8
_SECONDS_PER_PAIR = 3e-7  # to list the open pairs, and to fill and check the plan
_ROUNDS_SHARE = 0.7  # of a time limit; the rest is for filling what they leave
_PLAUSIBLE = -3.0  # a logit under which an attempt is never committed


class RoundsDecoder(Decoder[AssignmentProblem, Assignment]):
    """The first sample follows the scores, and further ones add noise to them."""

    settings = ("rounds", "commit_share", "commit_least", "commit_logit", "one_agent_a_round", "candidates")
    cpu_room = 16_000
    gpu_room = 2_000_000

    def size(self, draw: Draw[AssignmentProblem], config: ModelConfig) -> int:
        return len(draw.problem.pairs.task)

    def least_seconds(self, problem: AssignmentProblem, config: ModelConfig) -> float:
        """One round. If time runs out after that, marginal gain fills what is left."""
        pairs = len(problem.pairs.task)
        scored = pairs
        if config.candidates is not None:
            agents, tasks = problem.shape
            scored = min(pairs, config.candidates * (2 * agents + tasks) + 4 * int(problem.most_attempts.sum()))
        return _SECONDS_PER_PAIR * pairs + _SECONDS_PER_ACTIVATION * scored * config.hidden_size * config.depth

    def random_scorer(self) -> nn.Module:
        return RandomPairScorer()

    def decode(
        self,
        model: Model[AssignmentProblem, Assignment],
        draws: Sequence[Draw[AssignmentProblem]],
        options: Options[Assignment],
    ) -> list[Outcome[Assignment]]:
        by_problem = {problem: PairGraph.of(problem) for problem in {draw.problem for draw in draws}}
        graphs = [by_problem[draw.problem] for draw in draws]
        noise = [np.random.default_rng([options.seed, draw.sample]) if draw.sample else None for draw in draws]
        graph, sizes = join(graphs), [len(graph.task) for graph in graphs]
        attempts = graph.no_attempts()
        notes: tuple[str, ...] = ()
        for_rounds = options.deadline.share(_ROUNDS_SHARE)
        try:
            for made, rounds_left in enumerate(range(model.config.rounds, 0, -1)):
                if for_rounds.passed or (made and for_rounds.remaining < for_rounds.elapsed / made):
                    raise OutOfTime
                share = max(model.config.commit_share, 1 / rounds_left)
                if not _commit_round(model, graph, attempts, sizes, noise, share):
                    break
        except OutOfTime:
            notes = (f"{OUT_OF_TIME}, and the greedy rule made the rest of the plan",)
        fill(graph, attempts, options.deadline)
        if options.deadline.passed:
            notes += ("time ran out while the plan was filled, so capacity may be left unused",)
        parts = np.split(attempts, np.cumsum(sizes)[:-1])
        return [Outcome(graph.plan(part), notes=notes) for graph, part in zip(graphs, parts)]


def _commit_round(
    model: Model[AssignmentProblem, Assignment],
    graph: PairGraph,
    attempts: IntArray,
    sizes: list[int],
    noise: list[np.random.Generator | None],
    share: float,
) -> bool:
    """Add the surest `share` of the attempts still expected. Returns False if another round would add nothing."""
    pairs = OpenPairs.of(graph, attempts, model.config.candidates)
    if not len(pairs.source):
        return False
    source = pairs.source.numpy()
    problem_of_pair = np.repeat(np.arange(len(sizes)), sizes)
    owner = problem_of_pair[source]
    logits = model.scorer(pairs.to(model.device)).logits[-1].cpu().double()
    expected = np.bincount(owner, logits.sigmoid().sum(1).numpy(), len(sizes))
    scores = logits.numpy()
    if any(noise):
        drawn = [np.zeros(size) if rng is None else rng.logistic(size=size) for rng, size in zip(noise, sizes)]
        scores = scores + np.concatenate(drawn)[source, None]
    # The least quota is there to make small problems quick, so it shrinks as a plan grows past it.
    least = model.config.commit_least
    made = np.bincount(problem_of_pair, attempts, len(sizes))
    quota = np.maximum(np.ceil(expected * share), least**2 / np.maximum(made, least))
    chosen = source[_surest(scores, owner, quota, model.config.commit_logit) // LEVELS]
    holder = np.full(len(graph.reward), -1)
    take_once_each(graph, chosen, attempts, graph.load(attempts), holder, model.config.one_agent_a_round)
    return len(chosen) > 0 or any(noise)


def _surest(logits: FloatArray, owner: IntArray, quota: FloatArray, certain: float) -> IntArray:
    """The flat positions of each problem's `quota` highest logits, and of all over `certain`, surest first."""
    flat = logits.ravel()
    at = np.flatnonzero(flat > _PLAUSIBLE)
    at = at[np.lexsort((-flat[at], owner[at // LEVELS]))]
    problem = owner[at // LEVELS]
    rank = np.arange(len(at)) - np.searchsorted(problem, problem)
    return at[(rank < quota[problem]) | (flat[at] > certain)]
