"""The tables that a paper needs: paired tests against a baseline, methods by test sets, and problems by methods."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lightning_magnet.datasets.example import LABELS
from lightning_magnet.evaluation.measures import MEASURES
from lightning_magnet.evaluation.statistics import gaps_of, mean_gap, paired, with_failures_counted
from lightning_magnet.reports.tables import SPREAD, ResultTable

_MOST_PRINTED = 20  # problems
_TIE = 1e-9
_PAIRING = (
    "A difference is over the problems that both methods have. "
    "The p-values are two-sided, and not corrected for the number of methods."
)


def _intervals(measure: str) -> str:
    failure = "counts as the problem's worst gap, and at least 100%" if MEASURES[measure].is_gap else "is left out"
    return f"± is a 95% confidence interval over problems and seeds. A failure {failure}."


def _compared_methods(records: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The labels are the yardstick of a gap, and have none by definition."""
    compared = records[~records["method"].str.endswith(LABELS)] if MEASURES[measure].is_gap else records
    return with_failures_counted(compared, measure)


def drops_differ(records: pd.DataFrame) -> bool:
    """Whether any plan leaves out more or less value than the one that it is held against."""
    if "reference_dropped" not in records:
        return False
    return not np.allclose(records["dropped_value"], records["reference_dropped"], equal_nan=True)


def _more_is_better(measure: str, maximise: bool) -> bool:
    return measure in ("proved", "agreement", "leg_agreement") or (measure == "objective" and maximise)


def paired_table(
    name: str,
    records: pd.DataFrame,
    baseline: str,
    by: Sequence[str] = ("method",),
    measure: str = "gap",
    maximise: bool = False,
) -> ResultTable:
    records = _compared_methods(records, measure)
    heading, factor, is_gap = MEASURES[measure]
    difference = "difference (points)" if is_gap else "difference"
    of_baseline = gaps_of(records[records["method"] == baseline], measure)
    rows = []
    for key, group in records.groupby(list(by), sort=False):
        values = gaps_of(group, measure)
        mean = mean_gap(values)
        row: dict[str, object] = dict(zip(by, key))
        row |= {"problems": len(values), heading: factor * mean.mean, heading + SPREAD: factor * mean.margin}
        shared = values.index.intersection(of_baseline.index)
        if (group["method"] != baseline).any() and len(shared):
            test = paired(values.loc[shared], of_baseline.loc[shared])
            if _more_is_better(measure, maximise):
                test = replace(test, wins=test.losses, losses=test.wins)
            row |= {difference: factor * test.difference.mean, difference + SPREAD: factor * test.difference.margin}
            if not is_gap:
                percent = 100 / (abs(mean_gap(of_baseline.loc[shared]).mean) or np.nan)
                row["difference (%)"] = percent * test.difference.mean
                row["difference (%)" + SPREAD] = percent * test.difference.margin
            row |= {
                "p (paired t)": test.difference.p_value,
                "p (Wilcoxon)": test.wilcoxon_p,
                "win rate (%)": 100 * test.win_rate,
                "wins / ties / losses": f"{test.wins} / {test.ties} / {test.losses}",
            }
        rows.append(row)
    data = pd.DataFrame(rows)
    if data["problems"].nunique() == 1:
        del data["problems"]
    note = f"{_intervals(measure)} {_PAIRING}"
    return ResultTable(name, f"Paired against {baseline}", data, note, spread_name="ci95")


def across_table(
    name: str,
    title: str,
    records: pd.DataFrame,
    across: str,
    by: Sequence[str] = ("method",),
    measure: str = "gap",
    maximise: bool = False,
    quoted: pd.DataFrame | None = None,
) -> ResultTable:
    """The mean of each method on each test set, with the best of each set in bold. `quoted` has papers' mean gaps."""
    records = _compared_methods(records.assign(failed=records["gap"].isna()), measure)
    heading, factor, is_gap = MEASURES[measure]
    rows: list[dict[str, object]] = []
    problems = records.dropna(subset=measure).groupby(across)["problem"].nunique()
    partial = set()  # the cells that leave problems out or have no plan, and so cannot be the best
    for key, group in records.groupby(list(by), sort=False):
        row: dict[str, object] = dict(zip(by, key))
        for test, part in group.groupby(across, sort=False):
            mean = mean_gap(gaps_of(part, measure))
            row_failed = is_gap and part["failed"].all()
            if part.dropna(subset=measure)["problem"].nunique() < problems.get(test, 0) or row_failed:
                partial.add((len(rows), str(test)))
            row |= {str(test): factor * mean.mean, str(test) + SPREAD: factor * mean.margin}
        rows.append(row)
    for method, group in () if quoted is None else quoted.groupby("method", sort=False):
        rows.append({"method": method, **dict(zip(group["test"], factor * group["gap"]))})
    data = pd.DataFrame(rows)
    sign = -1 if _more_is_better(measure, maximise) else 1
    best = set()
    for test in map(str, records[across].unique()):
        means = sign * data[test].drop([at for at, column in partial if column == test])
        best |= {(at, test) for at in means.index[means <= means.min() + _TIE]}
    note = f"The mean {heading}, with the best in bold. {_intervals(measure)}"
    digits = 4 if measure == "objective" else 3
    return ResultTable(name, title, data, note, frozenset(best), spread_name="ci95", digits=digits)


def problem_table(name: str, records: pd.DataFrame, maximise: bool) -> ResultTable:
    """Each method's objective on each problem, or what it drops where that decides, with the best in bold."""
    measure, reference = ("dropped_value", "reference_dropped") if drops_differ(records) else ("objective", "reference")
    keys = ["test", "problem"] if records["test"].nunique() > 1 else ["problem"]
    taken = {*keys, "size", "reference", "against", *records["against"]}
    methods = records["method"].map(lambda method: f"{method} (method)" if method in taken else method)
    rows = []
    for key, group in records.groupby(keys, sort=False):
        row = dict(zip(keys, key)) | {"size": group["size"].iloc[0], "reference": group[reference].max()}
        rows.append(
            row | {"against": group["against"].iloc[0]} | group[measure].groupby(methods, sort=False).mean().to_dict()
        )
    data = pd.DataFrame(rows)
    if data["against"].nunique() == 1:
        against = data.pop("against").iloc[0]
        data = data.rename(columns={"reference": against})
    values = (-1 if _more_is_better(measure, maximise) else 1) * data[list(methods.unique())]
    is_best = values.le(values.min(axis=1) + _TIE, axis=0)
    best = frozenset((at, method) for method in values for at in data.index[is_best[method]])
    note = f"The {MEASURES[measure].heading}, as its mean over seeds, with the best in bold."
    return ResultTable(name, "By problem", data, note, best, printed=len(data) <= _MOST_PRINTED, digits=6)


def with_sources(table: ResultTable, records: pd.DataFrame, quoted: pd.DataFrame) -> ResultTable:
    """Say of each published row where and when it was published."""
    cited = pd.concat([records, quoted], ignore_index=True)
    if "source" not in cited or (cited := cited.dropna(subset="source")).empty:
        return table
    keys = [key for key in ("test", "method") if key in table.data]
    cited = cited.drop_duplicates([*keys, "source", "date"])
    texts = cited["source"] + cited["date"].map(lambda date: "" if pd.isna(date) else f" ({date})")
    sources = texts.groupby([cited[key] for key in keys]).agg("; ".join).rename("source").reset_index()
    data = table.data.merge(sources, on=keys, how="left")
    return replace(table, data=data) if data["source"].notna().any() else table
