"""From scores to plans: what a decoder does, and the one loop that batches its samples and keeps the best."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Generic

from torch import nn

from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.problem import PlanT, ProblemT, Verdict
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.learning.config import ModelConfig

if TYPE_CHECKING:
    from lightning_magnet.learning.model import Model

OUT_OF_TIME = "the network was stopped before it had finished"
# A first plan may run over a time limit by this long, so that a small problem always gets one.
_GRACE_SECONDS = 0.15


class OutOfTime(Exception):
    """Ends a batch that cannot be finished before its deadline."""


@dataclass(frozen=True)
class Draw(Generic[ProblemT]):
    """Samples of one problem. Sample 0 should follow the scores, and the others add noise to them."""

    problem: ProblemT
    samples: range

    @property
    def sample(self) -> int:
        return self.samples.start


class Decoder(ABC, Generic[ProblemT, PlanT]):
    """Gives problems to a scorer, and turns its scores into feasible plans.

    Attributes:
        settings: The `model.*` keys that it reads.
        supports: The family's features that it honours, or None for all.
        live: Whether it plays a problem through time, and so decides without knowing what is still to come.
        samples_together: The most samples in one `Draw`.
        cpu_room: The most that a batch's draws times the largest `size` among them may be.
        gpu_room: The same on a GPU.
    """

    settings: ClassVar[Collection[str]] = ()
    supports: ClassVar[Collection[str] | None] = None
    live: ClassVar[bool] = False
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


def best_of_samples(
    model: "Model[ProblemT, PlanT]", problems: Sequence[ProblemT], options: Options[PlanT]
) -> list[Outcome[PlanT]]:
    """Draw `options.samples` plans of each problem, or as many as there is time for, and keep the best."""
    decoder, deadline = model.decoder, options.deadline
    on_cpu = model.device.type == "cpu"
    if deadline.limited and on_cpu:
        _require_time(model, problems, deadline.seconds)
    room = decoder.cpu_room if on_cpu else decoder.gpu_room
    best = _Best(model, problems, options)
    for stage, groups in enumerate(_stages(options, decoder.samples_together)):
        until = _with_grace(deadline) if stage == 0 else deadline
        stage_options = Options[PlanT](until, options.seed, options.samples, options.threads)
        work = [(at, Draw(problem, samples)) for samples in groups for at, problem in enumerate(problems)]
        sizes = [decoder.size(draw, model.config) for _, draw in work]
        for batch in _batches(sizes, room):
            if until.passed and all(work[job][0] in best for job in batch):
                continue
            try:
                with _interruptible(model.scorer, until) if sizes[batch[-1]] > room else nullcontext():
                    outcomes = decoder.decode(model, [work[job][1] for job in batch], stage_options)
            except OutOfTime:
                continue
            for job, outcome in zip(batch, outcomes, strict=True):
                best.offer(work[job][0], outcome)
    return best.outcomes()


def _require_time(model: "Model[ProblemT, PlanT]", problems: Sequence[ProblemT], seconds: float) -> None:
    for problem in problems:
        needed = model.decoder.least_seconds(problem, model.config)
        if needed > seconds + _GRACE_SECONDS:
            raise InputError(
                "the network needs about {:.2g} s for a first plan at {}x{}, but the time limit is {:g} s. "
                "Give it longer, or use the method 'auto'.".format(needed, *problem.shape, seconds)
            )


def _with_grace(deadline: Deadline) -> Deadline:
    return Deadline(deadline.remaining + _GRACE_SECONDS, deadline.monitor) if deadline.limited else deadline


def _stages(options: Options[PlanT], together: int) -> Iterator[list[range]]:
    """Groups of samples. Under a time limit the first sample goes alone, so that there is a plan early."""
    groups = [range(first, min(first + together, options.samples)) for first in range(0, options.samples, together)]
    if options.deadline.limited and options.samples > 1:
        yield [range(1)]
        yield [group for group in groups if group != range(1)]
    else:
        yield groups


def _batches(sizes: Sequence[int], room: int) -> Iterator[list[int]]:
    """Positions in `sizes`, grouped with others of like size so that count times largest stays in `room`."""
    batch: list[int] = []
    for at in sorted(range(len(sizes)), key=sizes.__getitem__):
        if batch and (len(batch) + 1) * sizes[at] > room:
            yield batch
            batch = []
        batch.append(at)
    if batch:
        yield batch


@contextmanager
def _interruptible(scorer: nn.Module, deadline: Deadline) -> Iterator[None]:
    """On a large problem one pass takes seconds, so the clock is read between layers."""
    thread = threading.get_ident()

    def check(*_: object) -> None:
        if threading.get_ident() == thread and deadline.passed:
            raise OutOfTime

    with ExitStack() as hooks:
        for layer in scorer.modules():
            hooks.enter_context(layer.register_forward_pre_hook(check))
        yield


class _Best(Generic[ProblemT, PlanT]):
    """Each problem's best outcome so far. Of equal ones, the first stays."""

    def __init__(self, model: "Model[ProblemT, PlanT]", problems: Sequence[ProblemT], options: Options[PlanT]) -> None:
        self._rules, self._problems, self._options = model.family.rules, problems, options
        self._outcomes: dict[int, Outcome[PlanT]] = {}
        self._verdicts: dict[int, Verdict] = {}

    def __contains__(self, at: int) -> bool:
        return at in self._outcomes

    def offer(self, at: int, outcome: Outcome[PlanT]) -> None:
        self._outcomes.setdefault(at, outcome)
        if outcome.plan is None or self._options.samples == 1:
            return
        verdict = self._rules.check(self._problems[at], outcome.plan)
        if at not in self._verdicts or self._rules.beats(verdict, self._verdicts[at]):
            self._outcomes[at], self._verdicts[at] = outcome, verdict
            if len(self._problems) == 1:
                self._options.monitor.found(verdict.objective, verdict.dropped_value or 0.0)

    def outcomes(self) -> list[Outcome[PlanT]]:
        return [self._outcomes.get(at, Outcome[PlanT](notes=(OUT_OF_TIME,))) for at in range(len(self._problems))]
