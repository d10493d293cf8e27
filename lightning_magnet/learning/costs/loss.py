"""The perturbed Fenchel-Young loss (Berthet and others, 2020; Baty and others, 2024)."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.costs import Choices, CostTables
from lightning_magnet.core.problem import PlanT, ProblemT
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.costs import likelihood
from lightning_magnet.learning.costs.decoder import CostDecoder, on_threads
from lightning_magnet.learning.costs.search import CostSearch
from lightning_magnet.learning.costs.tables import CostInputs, Costs, Used
from lightning_magnet.learning.loss import Loss, OnHost, Step
from lightning_magnet.learning.model import Model

_MOST_KEPT = 100_000_000  # entries in a square over each kept problem's places, all together


class FenchelYoung(Loss[ProblemT, PlanT, OnHost[Sequence[Example[ProblemT, PlanT]]]]):
    """How much dearer the shown plan is than the search's, for each task, at the network's costs with noise added.

    Its gradient in the costs is what the shown plan uses, less the mean of what the search's plans use. With no noise
    it is the structured perceptron. A shown plan may break rules, and adds nothing once no feasible plan is cheaper.

    The first `likelihood_epochs` solve nothing. They train the likelihood of the shown plan among those that are one
    move away, which finds the costs' rough shape far sooner.
    """

    decoder: CostDecoder[ProblemT, PlanT]
    settings = ("noise", "perturbations", "training_iterations", "from_shown", "likelihood_epochs")
    samples_plans = True
    learns_any_plan = True

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self._searches: dict[str, CostSearch[ProblemT, PlanT]] = {}
        self._kept = 0

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_searches": {}, "_kept": 0}

    def collate(
        self, examples: Sequence[Example[ProblemT, PlanT]], rng: np.random.Generator
    ) -> OnHost[Sequence[Example[ProblemT, PlanT]]]:
        return OnHost(examples)

    def _search_for(self, example: Example[ProblemT, PlanT]) -> CostSearch[ProblemT, PlanT]:
        """Preparing a problem takes longer than a short search, so it is kept for the next epoch."""
        search = self._searches.get(example.digest)
        # A DataLoader of the user's own may show several plans of one problem.
        if search is None or (example.stored_digest is None and search.plan is not example.plan):
            search = self.decoder.search_type(example.problem, example.label, example.digest)
            if self._kept < _MOST_KEPT and example.digest not in self._searches:
                self._searches[example.digest] = search
                self._kept += sum(example.problem.shape) ** 2
        return search

    def forward(
        self, model: Model[ProblemT, PlanT], batch: OnHost[Sequence[Example[ProblemT, PlanT]]], step: Step
    ) -> Tensor:
        searches = cast("list[CostSearch]", [self._search_for(example) for example in batch.value])
        inputs = CostInputs(searches, model.device)
        costs = cast(Costs, model(inputs))
        tables = inputs.tables(costs)
        if step.epoch < self.config.likelihood_epochs:
            loss = likelihood.local_surprise(costs, inputs)
        else:
            loss = self._perturbed(costs, tables, inputs, step)
        step.log("fit", loss.detach())
        return loss if costs.own_loss is None else loss + costs.own_loss

    def _perturbed(self, costs: Costs, tables: list[CostTables], inputs: CostInputs, step: Step) -> Tensor:
        config = self.config
        jobs = [(at, rng) for at in range(len(tables)) for rng in step.rng.spawn(config.perturbations)]

        def solve(job: tuple[int, np.random.Generator]) -> tuple[Choices | None, float]:
            search, rng = inputs.searches[job[0]], job[1]
            noisy = _with_noise(tables[job[0]], config.noise, rng)
            rival = search.rival(noisy, config.training_iterations, int(rng.integers(2**32)), config.from_shown)
            return rival, 0.0 if rival is None else max(0.0, search.shown.cost(noisy) - rival.cost(noisy))

        differences: list[list[tuple[Choices, float]]] = [[] for _ in tables]
        total, share = 0.0, 1 / config.perturbations / max(1, int(inputs.is_task.sum()))
        for (at, _), (rival, regret) in zip(jobs, on_threads(solve, jobs, torch.get_num_threads())):
            if rival is not None and regret:
                differences[at] += [(inputs.searches[at].shown, share), (rival, -share)]
                total += share * regret
        linear = _cost_of(inputs.used(differences, with_legs=costs.legs is not None), costs, inputs)
        return linear - linear.detach() + total


def _with_noise(tables: CostTables, noise: float, rng: np.random.Generator) -> CostTables:
    def noisy(table: FloatArray | None) -> FloatArray | None:
        return None if table is None else table + noise * rng.standard_normal(table.shape)

    return CostTables(noisy(tables.prizes), noisy(tables.pairs), noisy(tables.legs), tables.objective)


def _cost_of(used: Used, costs: Costs, inputs: CostInputs) -> Tensor:
    total = (used.objective * costs.objective).sum()
    if costs.prizes is not None:
        total = total - (used.tasks * inputs.is_optional * costs.prizes).sum()
    if costs.pairs is not None:
        total = total + (used.pairs * costs.pairs).sum()
    if costs.legs is not None and used.legs is not None:
        total = total + (used.legs * costs.legs).sum()
    return total
