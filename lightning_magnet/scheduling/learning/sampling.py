"""schedulenet-plus's rollout: all samples of all problems take each step together."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from torch import nn

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.decoding import Decoder, Draw, OutOfTime
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.features import BASIC
from lightning_magnet.scheduling.learning.frontier import MOVES, Frontier, Scratch, advance, observe
from lightning_magnet.scheduling.learning.plus import FrontierGraph, RandomLogits
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.rules import outcome_of
from lightning_magnet.scheduling.state import Partial

_SECONDS_PER_STEP, _SECONDS_PER_PAIR = 6e-4, 1.2e-9
_COOLEST, _HOTTEST = 0.7, 2.5


class Job(NamedTuple):
    shop: Shop
    temperatures: FloatArray  # (samples,) 0 follows the scores
    rng: np.random.Generator


def roll_out(
    model: Model[SchedulingProblem, Schedule],
    jobs: Sequence[Job],
    deadline: Deadline,
    on_step: Callable[[list[int], Frontier, IntArray], None] | None = None,
) -> list[Partial]:
    """Build every job's schedules. `on_step` is shown each step's unfinished jobs, frontier and choices."""
    partials = [Partial.empty(job.shop, len(job.temperatures)) for job in jobs]
    scratches = [Scratch.sized(job.shop, deadline) for job in jobs]
    for step in range(max((len(job.shop.site) for job in jobs), default=0)):
        if deadline.passed:
            raise OutOfTime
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
        if on_step is not None:
            on_step(active, front, choice)
    return partials


class SamplingDecoder(Decoder[SchedulingProblem, Schedule]):
    """The first sample follows the scores, and the others are drawn ever more freely."""

    supports = BASIC
    samples_together = 64
    cpu_room = 128
    gpu_room = 8192

    def size(self, draw: Draw[SchedulingProblem], config: ModelConfig) -> int:
        return len(draw.samples)

    def least_seconds(self, problem: SchedulingProblem, config: ModelConfig) -> float:
        tasks, robots = problem.shape
        return tasks * (_SECONDS_PER_STEP + _SECONDS_PER_PAIR * tasks * robots)

    def random_scorer(self) -> nn.Module:
        return RandomLogits()

    def decode(
        self,
        model: Model[SchedulingProblem, Schedule],
        draws: Sequence[Draw[SchedulingProblem]],
        options: Options[Schedule],
    ) -> list[Outcome[Schedule]]:
        shops = {problem: Shop.of(problem) for problem in {draw.problem for draw in draws}}
        jobs = {}
        for at, draw in enumerate(draws):
            if (shop := shops[draw.problem]) is not None:
                temperatures = np.geomspace(_COOLEST, _HOTTEST, len(draw.samples))
                temperatures[0] *= draw.sample > 0
                jobs[at] = Job(shop, temperatures, np.random.default_rng([options.seed, draw.sample]))
        partials = dict(zip(jobs, roll_out(model, list(jobs.values()), options.deadline)))
        return [
            outcome_of(jobs[at].shop, partials[at].best(jobs[at].shop)) if at in jobs else Outcome()
            for at in range(len(draws))
        ]
