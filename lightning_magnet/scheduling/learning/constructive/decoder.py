"""The decoder of any constructive policy: the best of some rollouts."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.decoding import Draw, OutOfTime
from lightning_magnet.learning.model import Decoder, Model
from lightning_magnet.scheduling.envs.batch import ScheduleBatch
from lightning_magnet.scheduling.envs.prepared import SUPPORTED, PreparedProblem
from lightning_magnet.scheduling.envs.tensors import problems_on
from lightning_magnet.scheduling.learning.constructive.choosing import Sampled
from lightning_magnet.scheduling.learning.constructive.policy import RandomPolicy
from lightning_magnet.scheduling.learning.constructive.rollout import NOT_NUMBERS, decoded, policy_of
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_SECONDS_PER_STEP, _SECONDS_PER_PAIR = 8e-4, 3e-8
_TASK_PAIRS_PER_MOVE = 8  # that take as much room in the encoder as a move does in a step


class RolloutDecoder(Decoder[SchedulingProblem, Schedule]):
    """The first sample is greedy, and `model.decoding` says how the others differ."""

    settings = ("decoding", "temperature")
    supports = SUPPORTED
    samples_together = 64
    cpu_room = 100_000
    gpu_room = 8_000_000

    def size(self, draw: Draw[SchedulingProblem], config: ModelConfig) -> int:
        tasks, robots = draw.problem.shape
        encoded = len(draw.samples) if config.decoding == "symmetric" else 1
        return len(draw.samples) * tasks * robots + encoded * (tasks + robots) ** 2 // _TASK_PAIRS_PER_MOVE

    def least_seconds(self, problem: SchedulingProblem, config: ModelConfig) -> float:
        tasks, robots = problem.shape
        return float(problem.robots_needed.sum()) * (_SECONDS_PER_STEP + _SECONDS_PER_PAIR * tasks * robots)

    def random_scorer(self) -> nn.Module:
        return RandomPolicy()

    def decode(
        self,
        model: Model[SchedulingProblem, Schedule],
        draws: Sequence[Draw[SchedulingProblem]],
        options: Options[Schedule],
    ) -> list[Outcome[Schedule]]:
        prepared = {problem: PreparedProblem(problem) for problem in {draw.problem for draw in draws}}
        outcomes: dict[int, Outcome[Schedule]] = {}
        for samples in dict.fromkeys(draw.samples for draw in draws):
            together = [at for at, draw in enumerate(draws) if draw.samples == samples]
            problems = [prepared[draws[at].problem] for at in together]
            outcomes |= dict(zip(together, _best_of(model, problems, samples, options)))
        return [outcomes[at] for at in range(len(draws))]


def _best_of(
    model: Model[SchedulingProblem, Schedule],
    problems: list[PreparedProblem],
    samples: range,
    options: Options[Schedule],
) -> list[Outcome[Schedule]]:
    config, device = model.config, model.device
    batch = ScheduleBatch(problems, len(samples), threads=min(options.threads, torch.get_num_threads()))
    temperatures = np.where(np.array([samples]) > 0, config.temperature, 0.0)
    sampled = Sampled(temperatures, np.random.default_rng([options.seed, samples.start]), device)
    blind = torch.zeros(len(problems), dtype=torch.bool, device=device)
    for step in decoded(policy_of(model), batch, problems_on(batch, device), config.decoding, samples, sampled):
        blind |= step.is_blind.any(1)
        if options.deadline.passed and not batch.rows.state.done.all():
            raise OutOfTime
    outcomes = map(batch.endings().outcome, batch.best_rows())
    return [
        Outcome(notes=(NOT_NUMBERS,)) if is_blind else outcome for outcome, is_blind in zip(outcomes, blind.tolist())
    ]
