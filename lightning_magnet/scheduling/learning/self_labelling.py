"""Training without labels: the best of the network's own schedules for a problem is its label."""

import numpy as np
from torch import Tensor

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.learning.loss import Step
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.learning.experience import Experience, OwnSamples
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem


class SelfLabelling(OwnSamples):
    settings = ("samples", "gradient_batch")

    def judge(
        self, model: Model[SchedulingProblem, Schedule], experience: Experience, costs: FloatArray, step: Step
    ) -> Tensor:
        problem, sample = np.divmod(experience.sample, self.config.samples)
        of_the_best = sample == costs.argmin(1)[problem]
        replayed = experience.replay(model, of_the_best * experience.doubt, step)
        return -(replayed.weight * replayed.chosen).sum() / max(1, int(of_the_best.sum()))
