"""schedulenet-plus's decoder: the best of some schedules that are sampled together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from torch import nn

from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.decoding import OUT_OF_TIME, Draw, OutOfTime
from lightning_magnet.learning.model import Decoder, Model
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.features import BASIC, COSTS, ROUTING
from lightning_magnet.scheduling.learning.plus.episode import Episode
from lightning_magnet.scheduling.learning.plus.network import RandomLogits
from lightning_magnet.scheduling.learning.rollout import Rollout, finish
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers.dispatch import hurried, outcome_of

_SECONDS_PER_STEP, _SECONDS_PER_PAIR = 6e-4, 4e-9
_COOLEST, _HOTTEST = 0.7, 2.5  # times `model.temperature`


class SamplingDecoder(Decoder[SchedulingProblem, Schedule]):
    """The first sample follows the scores, and the others are drawn ever more freely."""

    settings = ("shortlist", "temperature")
    supports = BASIC | ROUTING | COSTS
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
        problem_data = {problem: ProblemData.of(problem) for problem in {draw.problem for draw in draws}}
        jobs = {}
        for at, draw in enumerate(draws):
            if (data := problem_data[draw.problem]) is not None:
                temperatures = model.config.temperature * np.geomspace(_COOLEST, _HOTTEST, len(draw.samples))
                temperatures[0] *= draw.sample > 0
                episode = Episode.begun(data, len(draw.samples), model.config.shortlist, options.deadline)
                jobs[at] = Rollout(episode, temperatures, np.random.default_rng([options.seed, draw.sample]))
        try:
            finish(model, list(jobs.values()), options.deadline)
        except OutOfTime:
            if any(draw.samples != range(1) for draw in draws):  # only a first plan is worth finishing by the rule
                raise
        return [_outcome(jobs[at].episode) if at in jobs else Outcome() for at in range(len(draws))]


def _outcome(episode: Episode) -> Outcome[Schedule]:
    data, partial = episode.data, episode.partial
    if not (partial.blockers == 0).any():
        return outcome_of(data, partial.best(data))
    note = f"{OUT_OF_TIME}, and the tasks that were left went in order of urgency"
    return replace(outcome_of(data, hurried(data, partial)), notes=(note,))
