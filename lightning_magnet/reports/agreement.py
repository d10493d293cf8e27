"""The tables of a model that learns from past plans: how far it agrees with them, why, and what rules they broke."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from lightning_magnet.datasets.example import Example
from lightning_magnet.evaluation.importance import Importance
from lightning_magnet.evaluation.measures import MEASURES
from lightning_magnet.evaluation.statistics import gaps_of, mean_gap
from lightning_magnet.learning.monitored import AGREEMENTS
from lightning_magnet.reports.tables import SPREAD, ResultTable

TITLES = {
    "agreement": "Agreement with the planners",
    "features": "Which features matter",
    "breaches": "Shown plans that break rules",
}
_INTERVAL = "95% margin"


def agreement_table(records: pd.DataFrame) -> ResultTable:
    measures = [measure for measure in AGREEMENTS if measure in records]
    by = ["test", "method"] if "test" in records and records["test"].nunique() > 1 else ["method"]
    rows = []
    for key, group in records.dropna(subset="agreement").groupby(by, sort=False):
        row: dict[str, object] = dict(zip(by, key))
        for measure in measures:
            estimate, heading = mean_gap(gaps_of(group, measure)), MEASURES[measure].heading
            row |= {heading: 100 * estimate.mean, heading + SPREAD: 100 * estimate.margin}
        rows.append(row | {"problems": group["problem"].nunique()})
    note = (
        "Agreement is the share of tasks that go to the same robots or agents as in the shown plan, or to none in both."
    )
    if "leg_agreement" in measures:
        note += " Leg agreement is the share of the shown legs that any robot makes."
    note += " Mean over problems, ± its 95% confidence interval."
    return ResultTable("agreement", TITLES["agreement"], pd.DataFrame(rows), note, spread_name=_INTERVAL)


def feature_table(importances: Sequence[Importance], measure: str) -> ResultTable:
    heading = f"{measure.replace('_', ' ')} lost (points)"
    rows = [
        {
            "feature": each.feature,
            "of": each.owner,
            heading: 100 * each.lost.mean,
            heading + SPREAD: 100 * each.lost.margin,
        }
        for each in importances
    ]
    note = (
        f"Each feature in turn was shuffled in {importances[0].problems} problems, which were then planned again. "
        "Mean ± its 95% confidence interval. Of two features that say the same, either may seem not to matter."
    )
    return ResultTable("features", TITLES["features"], pd.DataFrame(rows), note, spread_name=_INTERVAL)


def breach_table(splits: Mapping[str, Sequence[Example]]) -> ResultTable:
    rows = [
        {
            "split": name,
            "plans": len(examples),
            "that break rules": sum(bool(each.breaches) for each in examples),
            "breaches": sum(len(each.breaches) for each in examples),
            "the first": next((f"problem {each.index}: {each.breaches[0]}" for each in examples if each.breaches), ""),
        }
        for name, examples in splits.items()
    ]
    note = "They count like the others. The model's own plans break no rule, so they cannot always agree with these."
    return ResultTable("breaches", TITLES["breaches"], pd.DataFrame(rows), note)


def stored_tables(folder: Path) -> list[ResultTable]:
    """Those of these tables that a report has left there."""
    tables = []
    for name, title in TITLES.items():
        if (path := folder / f"{name}.csv").exists():
            data = pd.read_csv(path).rename(columns=lambda heading: heading.replace(f" {_INTERVAL}", SPREAD))
            note = "" if name == "breaches" else "Mean over problems, ± its 95% confidence interval."
            tables.append(ResultTable(name, title, data, note, spread_name=_INTERVAL))
    return tables
