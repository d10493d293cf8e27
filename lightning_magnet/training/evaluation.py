"""Scoring models and solvers on labelled problems, one record per method and problem."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.family import Family
from lightning_magnet.core.result import Result
from lightning_magnet.core.solving import solve
from lightning_magnet.core.terminal import say
from lightning_magnet.datasets.store import Example
from lightning_magnet.learning.model import Model
from lightning_magnet.training.folder import RunFolder


class Timed(NamedTuple):
    result: Result
    scoring_seconds: float  # in the network alone


@dataclass(frozen=True)
class Contestant:
    name: str
    method: str = "learned"
    model: Model | None = None
    samples: int = 1
    time_limit: float | None = None
    seed: int = 0

    def solve(self, examples: Sequence[Example], warm_up: bool = True) -> list[Timed]:
        """Solve one problem at a time.

        A result's time covers graph preparation and decoding. Decoding reads the scores back from the
        device, so the device is synchronised before the clock stops.
        """
        timed = []
        for example in [*examples[:warm_up], *examples]:
            with _scoring_clock(self.model) as laps:
                result = solve(
                    example.problem, self.method, self.time_limit, self.seed, model=self.model, samples=self.samples
                )
            timed.append(Timed(result, sum(laps[1::2]) - sum(laps[::2]) if laps else np.nan))
        return timed[warm_up:]


@contextmanager
def _scoring_clock(model: Model | None) -> Iterator[list[float]]:
    """The times at which the scorer was entered and left, in turn."""
    laps: list[float] = []

    def lap(*_: Any) -> None:
        if model is not None and model.device.type == "cuda":
            torch.cuda.synchronize()
        laps.append(time.perf_counter())

    with ExitStack() as hooks:
        if model is not None:
            hooks.enter_context(model.scorer.register_forward_pre_hook(lap))
            hooks.enter_context(model.scorer.register_forward_hook(lap))
        yield laps


def unseen(examples: list[Example], runs: Sequence[RunFolder], split: str = "test") -> list[Example]:
    """Leave out what the runs learned from, as a dataset of another size or split may well hold it."""
    seen = {digest for run in runs for used in ("train", "val") if used != split for digest in run.seen(used)}
    kept = [example for example in examples if example.digest not in seen]
    if not kept:
        raise InputError(
            f"the {split} split has no problem that the runs have not seen. Change data.seed or data.split."
        )
    if len(kept) < len(examples):
        say(f"{len(examples) - len(kept)} problems that a run learned from are left out.")
    return kept


def baselines(family: Family, models: Sequence[Model], seed: int = 0) -> list[Contestant]:
    """What every comparison includes: the family's rules, and random scores under each decoder in use."""
    by_decoder = {model.objective.decoder: model for model in reversed(models)}
    names = [
        "random scores" + (f" ({model.config.name})" if len(by_decoder) > 1 else "") for model in by_decoder.values()
    ]
    randoms = [Contestant(name, model=m.with_random_scores(), seed=seed) for name, m in zip(names, by_decoder.values())]
    return [Contestant(method, method, seed=seed) for method in family.baselines] + randoms


def _record(family: Family, example: Example, name: str, objective: float | None, seconds: float) -> dict[str, Any]:
    best, against = example.reference
    return {
        "method": name,
        "problem": example.index,
        "kind": example.kind,
        "size": "{}x{}".format(*example.problem.shape),
        "solved": objective is not None,
        "objective": np.nan if objective is None else objective,
        "reference": best,
        "against": against,
        "gap": np.nan if objective is None else family.rules.gap(objective, best),
        "seconds": seconds,
        **({} if objective is None else family.rules.measures(example.problem, objective, best)),
    }


def records_of(contestant: Contestant, examples: Sequence[Example], timed: Sequence[Timed]) -> pd.DataFrame:
    rows = []
    for example, (result, scoring_seconds) in zip(examples, timed):
        trace = [
            (seconds, result.family.rules.gap(value, example.reference[0])) for seconds, value in result.incumbents
        ]
        rows.append(
            _record(result.family, example, contestant.name, result.objective, result.seconds)
            | {"seed": contestant.seed, "steps": np.nan if result.steps is None else result.steps}
            | {"scoring_seconds": scoring_seconds, "incumbents": json.dumps(trace) if trace else None}
        )
    return pd.DataFrame(rows)


def label_records(family: Family, examples: Sequence[Example], method: str) -> pd.DataFrame:
    """The labelling solver as a contestant, with the times that it took when it labelled."""
    return pd.DataFrame(
        _record(family, example, _label_name(method, example.solver), example.objective, example.seconds) | {"seed": 0}
        for example in examples
        if example.solver != "given"
    )


def _label_name(method: str, solver: str) -> str:
    return f"{method} (labels)" if solver == method else f"{method} ({solver}, labels)"


def compare(contestants: Iterable[Contestant], examples: Sequence[Example], warm_each: bool = True) -> pd.DataFrame:
    """Without `warm_each`, the first contestant's warm-up serves for all."""
    parts = [
        records_of(each, examples, each.solve(examples, warm_each or not at)) for at, each in enumerate(contestants)
    ]
    return pd.concat(parts, ignore_index=True)
