"""The one loop that batches a decoder's samples and keeps the best."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Generic

from torch import nn

from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.problem import PlanT, ProblemT, Verdict
from lightning_magnet.core.rules import Rules
from lightning_magnet.core.solver import Options, Outcome

OUT_OF_TIME = "the network was stopped before it had finished"
# A first plan may run over a time limit by this long, so that a small problem always gets one.
GRACE_SECONDS = 0.15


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


def best_of_samples(
    problems: Sequence[ProblemT],
    options: Options[PlanT],
    *,
    decode: Callable[[Sequence[Draw[ProblemT]], Options[PlanT]], list[Outcome[PlanT]]],
    size: Callable[[Draw[ProblemT]], int],
    room: int,
    together: int,
    scorer: nn.Module,
    rules: Rules[ProblemT, PlanT],
) -> list[Outcome[PlanT]]:
    """Draw `options.samples` plans of each problem, or as many as there is time for, and keep the best.

    A draw has at most `together` samples, and a batch's draws times the largest `size` among them fit in `room`.
    """
    deadline = options.deadline
    best = _Best(rules, problems, options)
    for stage, groups in enumerate(_stages(options, together)):
        until = _with_grace(deadline) if stage == 0 else deadline
        stage_options = Options[PlanT](until, options.seed, options.samples, options.threads)
        work = [(at, Draw(problem, samples)) for samples in groups for at, problem in enumerate(problems)]
        sizes = [size(draw) for _, draw in work]
        for batch in _batches(sizes, room):
            if until.passed and all(work[job][0] in best for job in batch):
                continue
            try:
                with _interruptible(scorer, until) if sizes[batch[-1]] > room else nullcontext():
                    outcomes = decode([work[job][1] for job in batch], stage_options)
            except OutOfTime:
                continue
            for job, outcome in zip(batch, outcomes, strict=True):
                best.offer(work[job][0], outcome)
    return best.outcomes()


def _with_grace(deadline: Deadline) -> Deadline:
    return Deadline(deadline.remaining + GRACE_SECONDS, deadline.monitor) if deadline.limited else deadline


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

    def __init__(self, rules: Rules[ProblemT, PlanT], problems: Sequence[ProblemT], options: Options[PlanT]) -> None:
        self._rules, self._problems, self._options = rules, problems, options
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
