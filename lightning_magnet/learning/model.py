"""A scorer with its decoder. This loads torch, but not Lightning."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Generic, cast

import torch
from threadpoolctl import ThreadpoolController
from torch import nn

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.family import Family
from lightning_magnet.core.problem import PlanT, ProblemT
from lightning_magnet.core.solver import Options, Outcome, Solver
from lightning_magnet.learning.architecture import Architecture
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.decoding import Decoder, best_of_samples

_PAIRS_PER_THREAD = 5000
# Unlike torch.set_num_threads, this affects the calling thread alone and rebuilds no pool.
_OPENMP = ThreadpoolController().select(user_api="openmp")


class Model(nn.Module, Generic[ProblemT, PlanT]):
    """A network that plans.

    Attributes:
        family: The family of its problems.
        config: Its settings.
        scorer: The network itself.
        decoder: What turns the network's scores into plans.
    """

    anchor: torch.Tensor  # gives even a scorer with no weights a device

    def __init__(self, family: Family[ProblemT, PlanT], config: ModelConfig, scorer: nn.Module | None = None) -> None:
        super().__init__()
        self.family = family
        self.architecture = Architecture.of(cast(Family, family), config)
        self.config = self.architecture.config
        self.decoder = cast("Decoder[ProblemT, PlanT]", self.architecture.decoder)
        self.scorer = self.architecture.scorer_type(self.config) if scorer is None else scorer
        self.decoder.adopt(self.scorer)
        self.register_buffer("anchor", torch.zeros(()), persistent=False)
        self._compiled: Callable[..., object] | None = None

    @property
    def device(self) -> torch.device:
        return self.anchor.device

    def forward(self, *inputs: object) -> object:
        """The scorer's output. With `compile`, training steps run compiled."""
        if not (self.config.compile and self.training and torch.is_grad_enabled()):
            return self.scorer(*inputs)
        if self._compiled is None:
            self._compiled = torch.compile(self.scorer.forward, dynamic=True)
        return self._compiled(*inputs)

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_compiled": None}

    def plan(self, problems: Sequence[ProblemT], options: Options[PlanT]) -> list[Outcome[PlanT]]:
        """Decode a plan for each problem. A batch gives what its problems give alone."""
        # Small tensors gain nothing from threads, and on a busy machine each call waits for the slowest.
        pairs = options.samples * sum(math.prod(problem.shape) for problem in problems)
        with self.planning(max(1, min(pairs // _PAIRS_PER_THREAD, options.threads, torch.get_num_threads()))):
            return best_of_samples(self, problems, options)

    @contextmanager
    def planning(self, threads: int) -> Iterator[None]:
        """No dropout, no gradients, full precision, and so many threads."""
        was_training = self.training
        if was_training:
            self.eval()
        mixed = torch.is_autocast_enabled(self.device.type)
        full_precision = torch.autocast(self.device.type, enabled=False) if mixed else nullcontext()
        try:
            with torch.inference_mode(), full_precision, _OPENMP.limit(limits=threads):
                yield
        finally:
            if was_training:
                self.train()

    @property
    def solver(self) -> Solver[ProblemT, PlanT]:
        return Solver(
            solve=lambda problem, options: self.plan([problem], options)[0],
            supports=self.decoder.supports,
            solve_batch=self.plan,
        )

    def with_settings(self, **changes: object) -> "Model[ProblemT, PlanT]":
        """The same weights under other inference settings, such as `pruning_factor`."""
        config = ModelConfig.of(self.config.model_dump() | changes, "model")
        for key in config.model_dump(include=set(changes), exclude_defaults=True):
            if key not in self.architecture.used_by_model:
                raise InputError(f"{self.architecture.title} does not use model.{key}. Remove it.")
        with torch.random.fork_rng(devices=[]):
            changed = Model(self.family, config)
        changed.load_state_dict(self.state_dict())
        return changed.to(self.device).eval()

    def with_random_scores(self) -> "Model[ProblemT, PlanT] | None":
        """The same decoder with nothing to go on: what the decoder alone is worth."""
        scorer = self.decoder.random_scorer()
        return None if scorer is None else Model(self.family, self.config, scorer).to(self.device).eval()
