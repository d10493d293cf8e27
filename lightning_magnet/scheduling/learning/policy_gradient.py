"""Training on the makespan itself: each sampled move is judged against the same problem's other samples."""

import numpy as np
import torch
from scipy.signal import lfilter
from torch import Tensor

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.learning.datamodule import Batch
from lightning_magnet.learning.module import PlannerModule
from lightning_magnet.scheduling.learning.frontier import Frontier
from lightning_magnet.scheduling.learning.plus import FrontierGraph
from lightning_magnet.scheduling.learning.sampling import Job, roll_out
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.state import Partial

_DISCOUNT = 0.95
_FAILURE = 6.0  # what a missed deadline costs, in time units, on top of its lateness
_ENTROPY = 0.03
_STATES_PER_STEP = 768


class PolicyGradient(PlannerModule):
    def loss(self, batch: Batch) -> Tensor:
        samples = self.model.config.samples
        if samples < 2:
            raise InputError("model.samples must be at least 2, since samples are judged against each other.")
        shops = [shop for example in batch.examples if (shop := Shop.of(example.problem)) and len(shop.site)]
        steps: list[tuple[list[int], Frontier, IntArray]] = []
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            partials = roll_out(
                self.model, [Job(shop, np.ones(samples), self.rng) for shop in shops], lambda *step: steps.append(step)
            )
        front = Frontier._make(map(np.concatenate, zip(*(front for _, front, _ in steps))))
        job, choice = (
            np.concatenate([np.repeat(active, samples) for active, _, _ in steps]),
            np.concatenate([c for _, _, c in steps]),
        )
        advantage = np.empty(len(job))
        for at, (shop, partial) in enumerate(zip(shops, partials)):
            advantage[job == at] = _advantages(shop, partial, front.estimate[job == at].reshape(-1, samples)).ravel()
        free = np.flatnonzero(front.allowed.sum(1) > 1)
        kept = self.rng.permutation(free)[:_STATES_PER_STEP] if len(free) else np.arange(1)
        log_odds = self.model.scorer(FrontierGraph.of(front.rows(kept), self.device)).log_softmax(1)
        chosen = log_odds.gather(1, torch.as_tensor(choice[kept, None], device=self.device))[:, 0]
        entropy = -(log_odds.exp() * log_odds).sum(1)
        return -(torch.as_tensor(advantage[kept], device=self.device).float() * chosen + _ENTROPY * entropy).mean()


def _advantages(shop: Shop, partial: Partial, estimates: FloatArray) -> FloatArray:
    """(steps, samples): how much less the lower bound rose after each move than it did in the other samples."""
    rises = np.diff(np.vstack([estimates, partial.makespan / shop.unit]), axis=0)
    to_come = lfilter([1], [1, -_DISCOUNT], rises[::-1], axis=0)[::-1]
    # Deadlines are lost early, where the mask has no safe move to offer, so the early moves bear that cost.
    late = partial.lateness / shop.unit
    to_come = to_come + (_FAILURE * (late > 0) + np.log1p(late)) * _DISCOUNT ** np.arange(len(rises))[:, None]
    advantage = to_come.mean(1, keepdims=True) - to_come
    return advantage / (advantage.std() + 0.3)
