"""Training on the makespan itself: each sampled move is judged against the same problem's other samples."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.errors import InputError
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.loss import Loss, OnHost, Step
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.learning.frontier import Frontier
from lightning_magnet.scheduling.learning.plus import FrontierGraph
from lightning_magnet.scheduling.learning.sampling import Job, SamplingDecoder, roll_out
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.state import Partial

_DISCOUNT = 0.95
_FAILURE = 6.0  # what a missed deadline costs, in time units, on top of its lateness
_ENTROPY = 0.03
_STATES_PER_STEP = 768


class PolicyGradient(Loss[SchedulingProblem, Schedule, OnHost[list[Shop]]]):
    decoder = SamplingDecoder()
    settings = ("samples",)
    needs_labels = False
    samples_plans = True

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        if config.samples < 2:
            raise InputError("model.samples must be at least 2, since samples are judged against each other.")

    def collate(
        self, examples: Sequence[Example[SchedulingProblem, Schedule]], rng: np.random.Generator
    ) -> OnHost[list[Shop]]:
        shops = [Shop.of(example.problem) for example in examples if example.problem.shape[0]]
        return OnHost([shop for shop in shops if shop is not None])

    def forward(self, model: Model[SchedulingProblem, Schedule], batch: OnHost[list[Shop]], step: Step) -> Tensor:
        shops, samples = batch.value, self.config.samples
        if not shops:
            return 0 * next(model.parameters()).sum()
        taken: list[tuple[list[int], Frontier, IntArray]] = []
        jobs = [Job(shop, np.ones(samples), step.rng) for shop in shops]
        with torch.no_grad(), torch.autocast(model.device.type, enabled=False):
            partials = roll_out(model, jobs, Deadline(), lambda *made: taken.append(made))
        actives, fronts, choices = zip(*taken)
        front = Frontier.joined(fronts)
        job = np.concatenate([np.repeat(active, samples) for active in actives])
        advantage = np.empty(len(job), np.float32)
        for at, (shop, partial) in enumerate(zip(shops, partials)):
            advantage[job == at] = _advantages(shop, partial, front.estimate[job == at].reshape(-1, samples)).ravel()
        free = np.flatnonzero(front.allowed.sum(1) > 1)
        kept = step.rng.permutation(free)[:_STATES_PER_STEP] if len(free) else np.arange(1)
        log_odds = model(FrontierGraph.of(front.rows(kept), model.device)).log_softmax(1)
        chosen = log_odds.gather(1, torch.as_tensor(np.concatenate(choices)[kept, None], device=model.device))[:, 0]
        entropy = -(log_odds.exp() * log_odds).sum(1).mean()
        step.log("entropy", entropy.detach())
        step.log(
            "reward", -float(np.mean([shop.scale.to_time(partial.makespan) for shop, partial in zip(shops, partials)]))
        )
        return -(torch.as_tensor(advantage[kept], device=model.device) * chosen).mean() - _ENTROPY * entropy


def _advantages(shop: Shop, partial: Partial, estimates: FloatArray) -> FloatArray:
    """(steps, samples): how much less the lower bound rose after each move than it did in the other samples."""
    rises = np.diff(np.vstack([estimates, partial.makespan / shop.unit]), axis=0)
    to_come = rises.copy()
    for step in range(len(rises) - 2, -1, -1):
        to_come[step] += _DISCOUNT * to_come[step + 1]
    # Deadlines are lost early, where the mask has no safe move to offer, so the early moves bear that cost.
    late = partial.overdue / shop.unit
    to_come = to_come + (_FAILURE * (late > 0) + np.log1p(late)) * _DISCOUNT ** np.arange(len(rises))[:, None]
    advantage = to_come.mean(1, keepdims=True) - to_come
    return advantage / (advantage.std() + 0.3)
