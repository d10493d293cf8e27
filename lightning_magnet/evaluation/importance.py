"""Which of the user's features a model relies on: how much agreement it loses when one is shuffled (Breiman, 2001)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.solver import Options
from lightning_magnet.datasets.example import Example
from lightning_magnet.evaluation.statistics import Estimate, mean_gap
from lightning_magnet.learning.costs.columns import names_of
from lightning_magnet.learning.costs.search import GivenFeatures
from lightning_magnet.learning.model import Model

_OWNERS = ("task", "robot", "agent")
_SOLVES, _FEWEST_PROBLEMS = 120, 10


class Importance(NamedTuple):
    owner: str
    feature: str
    lost: Estimate  # agreement
    problems: int


def importances(model: Model, examples: Sequence[Example], measure: str, seed: int, threads: int) -> list[Importance]:
    """The greatest first. The columns of one category, such as "Kind=linen" and "Kind=meals", go together."""
    columns = {owner: [_columns(example.problem, owner) for example in examples] for owner in _OWNERS}
    features = list(
        dict.fromkeys((owner, _feature(name)) for owner in _OWNERS for each in columns[owner] for name in each)
    )
    if not features:
        return []
    scored = examples[: max(_FEWEST_PROBLEMS, _SOLVES // len(features))]

    def agreements(problems: list[Any]) -> FloatArray:
        outcomes = model.plan(problems, Options(seed=seed, threads=threads))
        return np.array([each.agreement(found.plan).get(measure, np.nan) for each, found in zip(scored, outcomes)])

    before, rng = agreements([example.problem for example in scored]), np.random.default_rng(seed)
    found = []
    for owner, feature in features:
        pool = pd.concat([pd.DataFrame(each) for each in columns[owner]], ignore_index=True)
        pool = pool[[name for name in pool if _feature(name) == feature]]
        pool = pool.fillna({name: 0.0 for name in pool if name != feature})
        problems = [_shuffled(each.problem, owner, own, pool, rng) for each, own in zip(scored, columns[owner])]
        lost = pd.DataFrame(before - agreements(problems)).dropna()
        found.append(Importance(owner, feature, mean_gap(lost), len(lost)))
    return sorted(found, key=lambda each: -each.lost.mean)


def _feature(column: str) -> str:
    return column.partition("=")[0]


def _columns(problem: object, owner: str) -> dict[str, FloatArray]:
    rows = getattr(problem, f"{owner}_features", None)
    if rows is None:
        return {}
    return dict(zip(names_of(GivenFeatures(rows, getattr(problem, f"{owner}_feature_names", None))), rows.T))


def _shuffled(
    problem: Any, owner: str, own: dict[str, FloatArray], pool: pd.DataFrame, rng: np.random.Generator
) -> Any:
    """With values that are drawn from all the problems, since one such as the weekday is the same within each."""
    if not own:
        return problem
    drawn = pool.iloc[rng.integers(len(pool), size=len(next(iter(own.values()))))]
    columns = own | {name: drawn[name].to_numpy() for name in drawn}
    changes: dict[str, object] = {f"{owner}_features": np.stack(list(columns.values()), 1)}
    if getattr(problem, f"{owner}_feature_names", None) is not None:
        changes[f"{owner}_feature_names"] = list(columns)
    return replace(problem, **changes)
