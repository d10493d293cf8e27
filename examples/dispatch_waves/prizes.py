"""The network that gives each waiting request a prize, and its training on plans that were made in hindsight."""

import math
from collections.abc import Iterator

import numpy as np
import pytorch_lightning as pl
import torch
from days import Day, Trip, waves_of
from features import CORRECTED, FEATURES
from routing import rows_of, wave_problem
from torch import Tensor, nn
from torch.utils.data import DataLoader

import lightning_magnet as lm

USUAL_PRIZE = 650.0  # seconds of driving
SPREAD = 0.5  # of the noise on the logarithm of a prize, in training
FIRST_FACTOR = 2.0  # on the prizes, with which the correction begins


class Prizes(lm.Scorer):
    """A request's prize is the driving that it is expected to cost if it waits."""

    objective = "fenchel-young"
    settings = ("hidden_size",)

    def __init__(self, config: lm.ModelConfig) -> None:
        super().__init__()
        width = config.hidden_size
        self.layers = nn.Sequential(
            nn.Linear(FEATURES, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, 1)
        )
        nn.init.zeros_(self.layers[-1].weight)
        nn.init.zeros_(self.layers[-1].bias)
        # Outside training, the weights of `corrected_columns` in what is added to the logarithm of a prize.
        self.register_buffer("correction", torch.tensor([math.log(FIRST_FACTOR), 0.0, *[0.0] * len(CORRECTED)]))

    def log_prizes(self, features: Tensor) -> Tensor:
        """It begins as a guess from the first two: the drive from the depot, and that to the company it may expect."""
        return self.layers(features)[..., 0] + 0.35 * features[..., 0] + 0.45 * features[..., 1]

    def corrected_columns(self, features: Tensor) -> Tensor:
        log_prizes = self.log_prizes(features)[..., None]
        return torch.cat([torch.ones_like(log_prizes), log_prizes, features[..., CORRECTED]], -1)

    def forward(self, inputs: lm.CostInputs) -> lm.Costs:
        log_prizes = self.log_prizes(inputs.task_features)
        if not self.training:
            correction = self.corrected_columns(inputs.task_features) @ self.correction
            return lm.Costs(prizes=USUAL_PRIZE * (log_prizes + correction).exp())
        # Hindsight knew what waiting would cost, which is mostly little and sometimes much. So the noise is skewed too.
        luck = SPREAD * torch.randn_like(log_prizes) - SPREAD**2 / 2
        return lm.Costs(prizes=USUAL_PRIZE * (log_prizes + luck).exp())


def examples_of(day: Day, plan: list[Trip]) -> Iterator[lm.Example]:
    """Each wave of the plan at which there was a choice, with the routes that left then."""
    for wave, numbers in waves_of(day, plan):
        if wave.must_go.any() and not wave.must_go.all():
            routes = [np.searchsorted(numbers, trip.route).tolist() for trip in plan if trip.wave == wave.number]
            problem = wave_problem(wave, len(routes))
            rows = rows_of(problem, dict(enumerate(routes)))
            yield lm.Example(problem, lm.SCHEDULING.formats.read_plan(problem, rows))


def train(examples: list[lm.Example], epochs: int) -> lm.PlannerModule:
    module = lm.PlannerModule(
        Prizes,
        family="scheduling",
        seed=0,
        hidden_size=32,
        noise=0.0,  # the network adds its own
        training_iterations=7,
        learning_rate=8e-3,
        weight_decay=0.05,
        schedule="cosine",
    )
    order = torch.Generator().manual_seed(0)
    loader = DataLoader(examples, batch_size=4, shuffle=True, collate_fn=list, generator=order)
    trainer = pl.Trainer(
        max_epochs=epochs,
        limit_val_batches=0,
        accelerator="cpu",
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(module, loader)
    return module.eval()
