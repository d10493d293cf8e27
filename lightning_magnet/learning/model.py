"""A scorer with its decoder. This loads torch, but not Lightning."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import ClassVar, Generic, cast

import torch
from threadpoolctl import ThreadpoolController
from torch import nn

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.problem import PlanT, ProblemT
from lightning_magnet.core.solver import Options, Outcome, Solver
from lightning_magnet.learning.architecture import Architecture
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.decoding import GRACE_SECONDS, Draw, best_of_samples
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.networks import DecoderTraits

_PAIRS_PER_THREAD = 5000
# Unlike torch.set_num_threads, this affects the calling thread alone and rebuilds no pool.
_OPENMP = ThreadpoolController().select(user_api="openmp")


class Decoder(DecoderTraits, ABC, Generic[ProblemT, PlanT]):
    """Gives problems to a scorer, and turns its scores into feasible plans.

    Attributes:
        settings: The `model.*` keys that it reads.
        supports: The family's features that it honours, or None for all.
        live: Whether it plays a problem through time, and so decides without knowing what is still to come.
        has_own_costs: Whether it aims at the network's costs, and not at the problem's objective.
        anytime: Whether it has a plan at once and searches until the deadline. It is then given all samples together.
        samples_together: The most samples in one `Draw`.
        cpu_room: The most that a batch's draws times the largest `size` among them may be.
        gpu_room: The same on a GPU.
    """

    has_own_costs: ClassVar[bool] = False
    anytime: ClassVar[bool] = False
    samples_together: ClassVar[int] = 1
    cpu_room: ClassVar[int] = 20_000
    gpu_room: ClassVar[int] = 1_000_000

    @abstractmethod
    def decode(
        self, model: "Model[ProblemT, PlanT]", draws: Sequence[Draw[ProblemT]], options: Options[PlanT]
    ) -> list[Outcome[PlanT]]:
        """The best plan of each draw, which depends on `options.seed` and not on the rest of the batch."""

    def adopt(self, scorer: nn.Module) -> None:
        """Called as each model is made. A decoder may give the scorer buffers, which are then stored with it."""

    def size(self, draw: Draw[ProblemT], config: ModelConfig) -> int:
        """How much room a draw takes in a batch."""
        rows, columns = draw.problem.shape
        return rows * columns

    def least_seconds(self, problem: ProblemT, config: ModelConfig) -> float:
        """About how long a CPU takes to a first plan. A shorter time limit is refused."""
        return 0.0

    def random_scorer(self) -> nn.Module | None:
        """A scorer with nothing to go on, which shows in comparisons what the decoder alone is worth."""
        return None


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
        decoder, on_cpu = self.decoder, self.device.type == "cpu"
        if options.deadline.limited and on_cpu:
            self._require_time(problems, options.deadline.seconds)
        # Small tensors gain nothing from threads, and on a busy machine each call waits for the slowest.
        pairs = options.samples * sum(math.prod(problem.shape) for problem in problems)
        with self.planning(max(1, min(pairs // _PAIRS_PER_THREAD, options.threads, torch.get_num_threads()))):
            if decoder.anytime:
                return decoder.decode(self, [Draw(problem, range(options.samples)) for problem in problems], options)
            return best_of_samples(
                problems,
                options,
                decode=partial(decoder.decode, self),
                size=lambda draw: decoder.size(draw, self.config),
                room=decoder.cpu_room if on_cpu else decoder.gpu_room,
                together=decoder.samples_together,
                scorer=self.scorer,
                rules=self.family.rules,
            )

    def _require_time(self, problems: Sequence[ProblemT], seconds: float) -> None:
        for problem in problems:
            needed = self.decoder.least_seconds(problem, self.config)
            if needed > seconds + GRACE_SECONDS:
                raise InputError(
                    "the network needs about {:.2g} s for a first plan at {}x{}, but the time limit is {:g} s. "
                    "Give it longer, or use the method 'auto'.".format(needed, *problem.shape, seconds)
                )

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
            has_own_costs=self.decoder.has_own_costs,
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
