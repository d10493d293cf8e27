"""A method with its budget, and how it is run and timed on some problems."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
import torch

from lightning_magnet.core import clock
from lightning_magnet.core.errors import located
from lightning_magnet.core.problem import Problem, Verdict
from lightning_magnet.core.solver import Solver
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.model import Model
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import LEARNED, family_of, solver_named
from lightning_magnet.planning.result import Result
from lightning_magnet.planning.solving import Budget, run

_SAMPLE_GROWTH = 8  # from one round of sampling to the next, so that a wrong guess of their cost overruns little
_MOST_SAMPLES = 4096  # in a round


@dataclass(frozen=True)
class ComparedMethod:
    """A method with its budget. It is timed one problem at a time, after a warm-up.

    Attributes:
        equal_time: The name of another method. On each problem, this one gets the time that the other took.
        run_seed: The seed that trained its model, where a run has several.
        series: What it has in common with the same method under other budgets, if that is not its name.
    """

    name: str
    method: str = LEARNED
    model: Model | None = None
    samples: int = 1
    time_limit: float | None = None
    seed: int = 0
    warm_up: bool = True
    threads: int | None = None
    equal_time: str | None = None
    series: str | None = None
    run_seed: int | None = None

    @property
    def is_live(self) -> bool:
        """Whether it learns of a task only at its release."""
        return self.model is not None and self.model.decoder.live

    def enter(
        self,
        examples: Sequence[Example],
        family: Family | None = None,
        times: Sequence[float] | None = None,
        advance: Callable[[], None] = lambda: None,
    ) -> "MethodResults":
        """A result's time covers features and decoding, which reads back from the device and so waits for it.

        `times` has the seconds to spend on each problem, in place of the limit. `advance` is called after each.
        """
        problems = [example.problem for example in examples]
        solver = solver_named(family or family_of(problems[0]), self.method, self.model)
        budget = Budget.of(self.time_limit, self.seed, self.samples, self.threads)

        def solve(at: int) -> Result:
            with self._located(examples[at]):
                if times is None:
                    return run(solver, self.method, problems[at], budget)
                if self.model is not None and not (self.is_live or self.model.decoder.anytime):
                    return _sampled_for(times[at], solver, problems[at], budget)
                return run(solver, self.method, problems[at], replace(budget, time_limit=times[at]))

        if self.warm_up:
            solve(0)
        results, scoring_seconds = [], []
        for at in range(len(problems)):
            with _scoring_clock(self.model) as laps:
                results.append(solve(at))
            scoring_seconds.append(sum(left - entered for entered, left in zip(laps[::2], laps[1::2])) or np.nan)
            advance()
        return MethodResults(self, examples, results, scoring_seconds)

    def _located(self, example: Example) -> AbstractContextManager[None]:
        return located(f"{self.name}, on the {example.kind} problem {example.name or example.index}")

    def seconds_to_match(self, result: Result) -> float:
        """The time limit that gives a rival as long as this result took."""
        return result.seconds


@dataclass(frozen=True, kw_only=True)
class SimulatedMethod(ComparedMethod):
    """A method that plays each problem through time. Its limit is for each decision.

    Its seed and a problem's index decide the disturbances, so that all methods meet the same.
    """

    noise: float = 0.0
    long_overruns: float = 0.0
    overrun: float = 0.0
    failure_rate: float = 0.0
    do_what_fits: bool = False
    device: str | None = None

    @property
    def is_live(self) -> bool:
        return True

    def enter(
        self,
        examples: Sequence[Example],
        family: Family | None = None,
        times: Sequence[float] | None = None,
        advance: Callable[[], None] = lambda: None,
    ) -> "MethodResults":
        live = (family or family_of(examples[0].problem)).live
        assert live is not None
        simulate = live().simulate
        results = []
        for at, example in enumerate(examples):
            with self._located(example):
                day = simulate(
                    example.problem,
                    self.method,
                    _seed_for(self.seed, example.index),
                    noise=self.noise,
                    long_overruns=self.long_overruns,
                    overrun=self.overrun,
                    failure_rate=self.failure_rate,
                    do_what_fits=self.do_what_fits,
                    model=self.model,
                    device=self.device if self.method == LEARNED else None,
                    samples=self.samples,
                    time_limit=self.time_limit if times is None else times[at],
                )
            results.append(cast(Result, day))
            advance()
        return MethodResults(self, examples, results, [np.nan] * len(results))

    def seconds_to_match(self, result: Result) -> float:
        return result.figures["ms_per_decision"] / 1000


@dataclass(frozen=True)
class MethodResults:
    """What a method made of some problems."""

    compared_method: ComparedMethod
    examples: Sequence[Example]
    results: list[Result]
    scoring_seconds: list[float] = field(repr=False)  # in the network alone


def best_of(results: Sequence[Result]) -> Result:
    """The first of the best plans, or the first result if none has a plan."""

    def verdict(result: Result) -> Verdict:
        return Verdict(result.objective or 0.0, dropped_value=result.dropped_value)

    best = results[0]
    for result in (result for result in results if result.objective is not None):
        if best.objective is None or best.family.rules.beats(verdict(result), verdict(best)):
            best = result
    return best


def _seed_for(seed: int, part: int) -> int:
    """A seed of its own for each part of a job, such as a day or a round of samples."""
    return int(np.random.SeedSequence([seed, part]).generate_state(1)[0])


def _sampled_for(seconds: float, solver: Solver, problem: Problem, budget: Budget) -> Result:
    """A network spends time on samples. Its first pass is always finished, so that it has a plan to show."""
    results = [run(solver, LEARNED, problem, replace(budget, samples=1))]
    samples = 1
    while True:
        left = seconds - sum(result.seconds for result in results)
        samples = int(min(_SAMPLE_GROWTH * samples, samples * left / results[-1].seconds, _MOST_SAMPLES))
        if samples < 2:
            return replace(best_of(results), seconds=seconds - left, incumbents=())
        seed = _seed_for(budget.seed, len(results))
        results.append(run(solver, LEARNED, problem, replace(budget, samples=samples, seed=seed)))


@contextmanager
def _scoring_clock(model: Model | None) -> Iterator[list[float]]:
    """The times at which the scorer was entered and left, in turn."""
    laps: list[float] = []
    if model is None:
        yield laps
        return
    on_gpu = model.device.type == "cuda"

    def lap(*_: object) -> None:
        if on_gpu:
            torch.cuda.synchronize()
        laps.append(clock.wall())

    with model.scorer.register_forward_pre_hook(lap), model.scorer.register_forward_hook(lap):
        yield laps
