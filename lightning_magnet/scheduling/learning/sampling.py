"""schedulenet-plus's rollout: all samples of all problems take each step together."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.learning.frontier import MOVES, Frontier, Scratch, advance, observe
from lightning_magnet.scheduling.learning.plus import FrontierGraph
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.rules import outcome_of
from lightning_magnet.scheduling.state import Partial, Solution

_ROWS_PER_BATCH = {"cpu": 128, "cuda": 8192}
_SAMPLES_TOGETHER = 64
_COOLEST, _HOTTEST = 0.7, 2.5


class Job(NamedTuple):
    shop: Shop
    temperatures: FloatArray  # (samples,) 0 follows the scores
    rng: np.random.Generator


def roll_out(
    model: Model, jobs: Sequence[Job], witness: Callable[[list[int], Frontier, IntArray], None] | None = None
) -> list[Partial]:
    """Build every job's schedules. `witness` is shown each step's unfinished jobs, frontier and choices."""
    partials = [Partial.empty(job.shop, len(job.temperatures)) for job in jobs]
    scratches = [Scratch.sized(job.shop) for job in jobs]
    for step in range(max((len(job.shop.site) for job in jobs), default=0)):
        active = [at for at, job in enumerate(jobs) if step < len(job.shop.site)]
        ends = np.cumsum([0] + [len(jobs[at].temperatures) for at in active])
        front = Frontier.blank(ends[-1])
        parts = [front.rows(slice(begin, end)) for begin, end in itertools.pairwise(ends)]
        for at, part in zip(active, parts):
            observe(jobs[at].shop, partials[at], scratches[at], part)
        logits = model.scorer(FrontierGraph.of(front, model.device)).float().cpu().numpy()
        noise = [
            job.temperatures[:, None] * job.rng.gumbel(size=(len(job.temperatures), MOVES))
            for job in (jobs[at] for at in active)
        ]
        choice = np.where(front.allowed, np.nan_to_num(logits) + np.concatenate(noise), -np.inf).argmax(1)
        for at, part, chosen in zip(active, parts, np.split(choice, ends[1:-1])):
            advance(jobs[at].shop, partials[at], part, chosen)
        if witness is not None:
            witness(active, front, choice)
    return partials


def decode(model: Model, problems: Sequence[SchedulingProblem], options: Options) -> list[Outcome]:
    """The first sample follows the scores. The others are drawn ever more freely, and the best is kept."""
    shops = [Shop.of(problem) for problem in problems]
    solvable = [(at, shop) for at, shop in enumerate(shops) if shop is not None]
    best: dict[int, Solution] = {}
    for first in range(0, options.samples, _SAMPLES_TOGETHER):
        temperatures = np.geomspace(_COOLEST, _HOTTEST, min(_SAMPLES_TOGETHER, options.samples - first))
        temperatures[0] *= first > 0
        together = max(1, _ROWS_PER_BATCH.get(model.device.type, _ROWS_PER_BATCH["cpu"]) // len(temperatures))
        for begin in range(0, len(solvable), together):
            batch = solvable[begin : begin + together]
            jobs = [Job(shop, temperatures, np.random.default_rng([options.seed, first])) for _, shop in batch]
            for (at, _), partial in zip(batch, roll_out(model, jobs)):
                best[at] = min(best.get(at) or partial.best(), partial.best(), key=lambda solution: solution.rank)
        if options.deadline.passed:
            break
    return [Outcome() if shop is None else outcome_of(shop, best[at]) for at, shop in enumerate(shops)]
