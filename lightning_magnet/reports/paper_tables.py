"""The tables that a paper needs: paired tests against a baseline, and methods by test sets."""

from collections.abc import Sequence

import pandas as pd

from lightning_magnet.datasets.example import LABELS
from lightning_magnet.evaluation.statistics import gaps_of, mean_gap, paired
from lightning_magnet.reports.tables import SPREAD, ResultTable

_INTERVALS = "± is a 95% confidence interval over problems and seeds. A failure counts as a gap of 100%."


def _compared_methods(records: pd.DataFrame) -> pd.DataFrame:
    """The labels are the yardstick, with a gap of zero by definition."""
    return records[~records["method"].str.endswith(LABELS)]


def paired_table(name: str, records: pd.DataFrame, baseline: str, by: Sequence[str] = ("method",)) -> ResultTable:
    records = _compared_methods(records)
    of_baseline = gaps_of(records[records["method"] == baseline])
    rows = []
    for key, group in records.groupby(list(by), sort=False):
        gaps = gaps_of(group)
        gap = mean_gap(gaps)
        row: dict[str, object] = dict(zip(by, key))
        row |= {"gap (%)": 100 * gap.mean, "gap (%)" + SPREAD: 100 * gap.margin}
        if (group["method"] != baseline).any():
            test = paired(gaps, of_baseline)
            row |= {
                "difference (points)": 100 * test.difference.mean,
                "difference (points)" + SPREAD: 100 * test.difference.margin,
                "p (paired t)": test.difference.p_value,
                "p (Wilcoxon)": test.wilcoxon_p,
                "win rate (%)": 100 * test.win_rate,
                "wins / ties / losses": f"{test.wins} / {test.ties} / {test.losses}",
            }
        rows.append(row)
    note = f"{_INTERVALS} The p-values are two-sided, and not corrected for the number of methods."
    return ResultTable(name, f"Paired against {baseline}", pd.DataFrame(rows), note, spread_name="ci95")


def across_table(
    name: str, title: str, records: pd.DataFrame, across: str, by: Sequence[str] = ("method",)
) -> ResultTable:
    """The mean gap of each method on each test set, with the best of each set in bold."""
    records = _compared_methods(records)
    rows = []
    for key, group in records.groupby(list(by), sort=False):
        row: dict[str, object] = dict(zip(by, key))
        for test, part in group.groupby(across, sort=False):
            gap = mean_gap(gaps_of(part))
            row |= {str(test): 100 * gap.mean, str(test) + SPREAD: 100 * gap.margin}
        rows.append(row)
    data = pd.DataFrame(rows)
    best = {
        (at, test)
        for test in map(str, records[across].unique())
        for at in data.index[data[test] <= data[test].min() + 1e-9]
    }
    return ResultTable(name, title, data, f"The mean gap in percent. {_INTERVALS}", frozenset(best), spread_name="ci95")
