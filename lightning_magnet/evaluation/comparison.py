"""Solvers on the same problems, with one record for each method, seed and problem."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import torch

from lightning_magnet.core.problem import Problem, Verdict
from lightning_magnet.datasets.example import GIVEN, LABELS, SEES_FUTURE, UNLABELLED, Example
from lightning_magnet.learning.model import Model
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import LEARNED, family_of, solver_named
from lightning_magnet.planning.result import Result, Status
from lightning_magnet.planning.solving import Budget, run, run_many

Record = dict[str, object]


@dataclass(frozen=True)
class ComparedMethod:
    """A method with its budget. It is timed one problem at a time, after a warm-up, unless it is `batched`."""

    name: str
    method: str = LEARNED
    model: Model | None = None
    samples: int = 1
    time_limit: float | None = None
    seed: int = 0
    batched: bool = False
    warm_up: bool = True

    def enter(self, examples: Sequence[Example], family: Family | None = None) -> "MethodResults":
        """A result's time covers features and decoding, which reads back from the device and so waits for it."""
        problems = [example.problem for example in examples]
        solver = solver_named(family or family_of(problems[0]), self.method, self.model)
        budget = Budget.of(self.time_limit, self.seed, self.samples, threads=None)
        if self.warm_up:
            run(solver, self.method, problems[0], budget)
        if self.batched:
            return MethodResults(
                self, examples, run_many(solver, self.method, problems, budget), [np.nan] * len(problems)
            )
        results, scoring_seconds = [], []
        for problem in problems:
            with _scoring_clock(self.model) as laps:
                results.append(run(solver, self.method, problem, budget))
            scoring_seconds.append(sum(left - entered for entered, left in zip(laps[::2], laps[1::2])) or np.nan)
        return MethodResults(self, examples, results, scoring_seconds)


@dataclass(frozen=True)
class MethodResults:
    """What a method made of some problems."""

    compared_method: ComparedMethod
    examples: Sequence[Example]
    results: list[Result]
    scoring_seconds: list[float] = field(repr=False)  # in the network alone

    def records(self) -> pd.DataFrame:
        rows = []
        for example, result, scoring_seconds in zip(self.examples, self.results, self.scoring_seconds):
            rules = result.family.rules
            trace = [(seconds, rules.gap(value, example.reference[0])) for seconds, value in result.incumbents]
            measured = {
                "seed": self.compared_method.seed,
                "status": result.status.value,
                "certified_gap": np.nan if result.gap is None else result.gap,
                "steps": np.nan if result.steps is None else result.steps,
                "scoring_seconds": scoring_seconds,
                "incumbents": json.dumps(trace) if trace and result.bound is not None else None,
            }
            if self.compared_method.model is not None and self.compared_method.model.decoder.live:
                measured[SEES_FUTURE] = False
            rows.append(
                _record(example, self.compared_method.name, result.objective, result.seconds, result.dropped_value)
                | measured
            )
        return pd.DataFrame(rows)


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
        laps.append(time.perf_counter())

    with model.scorer.register_forward_pre_hook(lap), model.scorer.register_forward_hook(lap):
        yield laps


def _record(
    example: Example, name: str, objective: float | None, seconds: float, dropped_value: float | None = None
) -> Record:
    gap = example.gap_of(objective, dropped_value)
    family, (best, against) = family_of(example.problem), example.reference
    return {
        "method": name,
        "problem": example.index,
        "kind": example.kind,
        "size": "{}x{}".format(*example.problem.shape),
        "solved": gap is not None,
        "objective": np.nan if objective is None else objective,
        "reference": best,
        "against": against,
        "gap": np.nan if gap is None else gap,
        "seconds": seconds,
        SEES_FUTURE: family.has_arrivals(example.problem),
        **({} if dropped_value is None else {"dropped_value": dropped_value}),
        **({} if objective is None else family.rules.measures(example.problem, objective, best)),
    }


def baselines(family: Family, models: Sequence[Model], seeds: Sequence[int]) -> list[ComparedMethod]:
    """What every comparison includes: the family's rules, and random scores under each decoder in use."""
    compared_methods = [ComparedMethod(method, method, seed=seeds[0]) for method in family.baselines]
    by_decoder = {type(model.decoder): model for model in reversed(models)}
    for model in by_decoder.values():
        name = "random scores" + (f" ({model.config.name})" if len(by_decoder) > 1 else "")
        if (random := model.with_random_scores()) is not None:
            compared_methods += [ComparedMethod(name, model=random, seed=seed) for seed in seeds]
    return compared_methods


def label_records(examples: Sequence[Example], method: str) -> pd.DataFrame:
    """The labelling solver as a method, with the times that it took when it labelled."""
    rows = []
    for example in examples:
        name = f"{method} ({LABELS}" if example.solver == method else f"{method} ({example.solver}, {LABELS}"
        if example.solver not in (GIVEN, UNLABELLED):
            rows.append(_record(example, name, example.objective, example.seconds) | {"seed": 0})
    return pd.DataFrame(rows)


def compare(
    compared_methods: Iterable[ComparedMethod | MethodResults],
    examples: Sequence[Example],
    labelled_by: str | None = None,
    seeds: Sequence[int] = (),
    models: Sequence[Model] = (),
    family: Family | None = None,
) -> pd.DataFrame:
    """Every method's records on labelled problems.

    With `seeds`, the baselines are added, with random scores for the methods' models and for `models`.
    With `labelled_by`, so is the solver that made the labels. Methods are those of `family`, by default the problems'.
    """
    family = family or family_of(examples[0].problem)
    entries = [each if isinstance(each, MethodResults) else each.enter(examples, family) for each in compared_methods]
    if seeds:
        entered = [entry.compared_method for entry in entries]
        in_use = [*models, *(each.model for each in entered if each.model is not None)]
        added = baselines(family, in_use, seeds)
        names = {each.name for each in entered}
        entries += [each.enter(examples, family) for each in added if each.name not in names]
    parts = [entry.records() for entry in entries]
    if labelled_by is not None:
        parts.append(label_records(examples, labelled_by))
    return pd.concat(parts, ignore_index=True)


def compare_to_best(compared_methods: Iterable[ComparedMethod], problems: Sequence[Problem]) -> pd.DataFrame:
    """The same on problems with no labels. Gaps are to the best plan that any method found."""
    unlabelled = [Example(problem, index=at) for at, problem in enumerate(problems)]
    entries = [compared_method.enter(unlabelled) for compared_method in compared_methods]
    examples = [_with_best(example, [entry.results[at] for entry in entries]) for at, example in enumerate(unlabelled)]
    return compare([replace(entry, examples=examples) for entry in entries], examples)


def _verdict(result: Result) -> Verdict:
    return Verdict(result.objective or 0.0, dropped_value=result.dropped_value)


def _with_best(example: Example, results: Sequence[Result]) -> Example:
    rules, best = results[0].family.rules, None
    for result in results:
        if result.objective is not None and (best is None or rules.beats(_verdict(result), _verdict(best))):
            best = result
    if best is None:
        return example
    proved = any(result.status is Status.OPTIMAL for result in results)
    return replace(
        example, plan=best.plan, objective=best.objective, status=Status.OPTIMAL if proved else Status.FEASIBLE
    )
