"""Scoring models and solvers on labelled problems, one record per method and problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lightning_magnet.datasets.store import Example
from lightning_magnet.family import Family
from lightning_magnet.result import Result
from lightning_magnet.solving import solve

if TYPE_CHECKING:
    from lightning_magnet.learning.model import Model


@dataclass(frozen=True)
class Contestant:
    name: str
    method: str = "learned"
    model: "Model | None" = None
    samples: int = 1
    time_limit: float | None = None
    seed: int = 0

    def solve(self, examples: Sequence[Example]) -> list[Result]:
        """Solve one problem at a time, after a warm-up.

        A result's time covers graph preparation and decoding. Decoding reads the scores back from the
        device, so the device is synchronised before the clock stops.
        """
        results = [
            solve(example.problem, self.method, self.time_limit, self.seed, model=self.model, samples=self.samples)
            for example in [*examples[:1], *examples]
        ]
        return results[1:]


def baselines(family: Family, models: Sequence["Model"], seed: int = 0) -> list[Contestant]:
    """What every comparison includes: the family's rules, and random scores under each decoder in use."""
    by_decoder = {model.objective.decoder: model for model in reversed(models)}
    names = ["random scores" + (f" ({model.config.name})" if len(by_decoder) > 1 else "") for model in by_decoder.values()]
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
        "gap": np.nan if objective is None else family.gap(objective, best),
        "seconds": seconds,
        **({} if objective is None else family.extra_metrics(example.problem, objective, best)),
    }


def records_of(contestant: Contestant, examples: Sequence[Example], results: Sequence[Result]) -> pd.DataFrame:
    return pd.DataFrame(
        _record(result.family, example, contestant.name, result.objective, result.seconds)
        | {"seed": contestant.seed, "steps": np.nan if result.steps is None else result.steps}
        for example, result in zip(examples, results)
    )


def label_records(family: Family, examples: Sequence[Example], method: str) -> pd.DataFrame:
    """The labelling solver as a contestant, with the times that it took when it labelled."""
    return pd.DataFrame(
        _record(family, example, _label_name(method, example.solver), example.objective, example.seconds) | {"seed": 0}
        for example in examples
        if example.solver != "given"
    )


def _label_name(method: str, solver: str) -> str:
    return f"{method} (labels)" if solver == method else f"{method} ({solver}, labels)"


def compare(contestants: Sequence[Contestant], examples: Sequence[Example]) -> pd.DataFrame:
    return pd.concat([records_of(each, examples, each.solve(examples)) for each in contestants], ignore_index=True)
