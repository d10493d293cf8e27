"""A comparison's records: a row for each method, seed and problem."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lightning_magnet.datasets.benchmarks import Published
from lightning_magnet.datasets.example import GIVEN, LABELS, SEES_FUTURE, UNLABELLED, Example
from lightning_magnet.evaluation.methods import MethodResults
from lightning_magnet.planning.registry import family_of
from lightning_magnet.planning.result import Result, Status

Record = dict[str, object]


def method_records(entry: MethodResults) -> pd.DataFrame:
    method, rows = entry.compared_method, []
    for example, result, scoring_seconds in zip(entry.examples, entry.results, entry.scoring_seconds):
        row = _record(example, method.name, result.objective, result.seconds, result.dropped_value)
        row |= {"seed": method.seed, "scoring_seconds": scoring_seconds, **_measured(example, result)}
        if method.is_live:
            row[SEES_FUTURE] = False
        if method.series is not None:
            row |= {"series": method.series, "run_seed": method.run_seed}
        rows.append(row)
    return pd.DataFrame(rows)


def _measured(example: Example, result: Result) -> Record:
    trace = [(seconds, result.family.rules.gap(value, example.reference[0])) for seconds, value in result.incumbents]
    measured: Record = {
        "status": result.status.value,
        "proved": result.status is Status.OPTIMAL,
        "certified_gap": np.nan if result.gap is None else result.gap,
        "steps": np.nan if result.steps is None else result.steps,
        "incumbents": json.dumps(trace) if trace and result.bound is not None else None,
    }
    if result.missed_gap is not None:
        measured["certified_missed"] = result.missed_gap
    if result.dropped_value is not None:
        measured["dropped_tasks"] = len(result.dropped)
    return {**result.terms, **result.figures, **measured, **example.agreement(result.plan)}


def _record(
    example: Example, name: str, objective: float | None, seconds: float, dropped_value: float | None = None
) -> Record:
    gap = example.gap_of(objective, dropped_value)
    family, (best, against) = family_of(example.problem), example.reference
    return {
        "method": name,
        "problem": example.name or example.index,
        "kind": example.kind,
        "size": "{}x{}".format(*example.problem.shape),
        "solved": gap is not None,
        "objective": np.nan if objective is None else objective,
        "reference": best,
        "against": against,
        "gap": np.nan if gap is None else gap,
        "seconds": seconds,
        SEES_FUTURE: family.has_arrivals(example.problem),
        **(
            {}
            if dropped_value is None
            else {"dropped_value": dropped_value, "reference_dropped": example.dropped_value}
        ),
        **({} if objective is None else family.rules.measures(example.problem, objective, best)),
        **({f"reference_{term}": value for term, value in example.known.terms.items()} if example.known else {}),
    }


def label_records(examples: Sequence[Example], method: str) -> pd.DataFrame:
    """The labelling solver as a method, with the times that it took when it labelled."""
    rows = []
    for example in (example for example in examples if example.solver not in (GIVEN, UNLABELLED)):
        name = f"{method} ({LABELS}" if example.solver == method else f"{method} ({example.solver}, {LABELS}"
        has_options = family_of(example.problem).rules.offered(example.problem) < np.inf or example.dropped_value
        dropped_value = example.dropped_value if has_options and example.plan is not None else None
        rows.append(_record(example, name, example.objective, example.seconds, dropped_value) | {"seed": 0})
    return pd.DataFrame(rows)


def published_records(examples: Sequence[Example], published: Sequence[Published]) -> pd.DataFrame:
    """What papers report on single problems. Their times were taken on other machines, and are left out."""
    rows = []
    for each in published:
        cited = {"seed": 0, "source": each.citation.source or "not stated", "date": each.citation.date or None}
        for example in (example for example in examples if example.name in each.objectives):
            rows.append(_record(example, each.name, each.objectives[example.name], np.nan) | cited)
    return pd.DataFrame(rows)


def published_means(published: Sequence[Published]) -> pd.DataFrame:
    """The same for papers that give only a mean gap. These are of no one problem, so they are kept apart."""
    columns = ["method", "kind", "gap", "source", "date"]
    rows = [
        (
            each.name,
            each.kind,
            each.citation.gap / 100,
            each.citation.source or "not stated",
            each.citation.date or None,
        )
        for each in published
        if not each.objectives and each.citation.gap is not None
    ]
    return pd.DataFrame(rows, columns=columns)
