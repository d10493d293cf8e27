"""Reports that compare methods, from one record per method, seed and problem."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from lightning_magnet.datasets.example import SEES_FUTURE
from lightning_magnet.reports import charts
from lightning_magnet.reports.paper_tables import across_table, paired_table
from lightning_magnet.reports.report import Chart, Report
from lightning_magnet.reports.tables import SPREAD, ResultTable

# Each record column that can be shown: its heading, and the factor into the heading's unit.
MEASURES = {
    "gap": ("gap (%)", 100),
    "gap_change": ("gap change (points)", 100),
    "missed_excess": ("excess missed reward (%)", 100),
    "objective": ("objective", 1),
    "makespan": ("makespan", 1),
    "dropped_value": ("value dropped", 1),
    "steps": ("decision steps", 1),
    "seconds": ("time (ms)", 1000),
    "scoring_seconds": ("scoring time (ms)", 1000),
}
_TITLES = {"val": "Results on the validation split", "test": "Results on the test split"}
_MOST_GROUPS = 12
_NOTE = "Mean ± standard deviation over problems and seeds."
_AS_THEY_COME = "`magnet simulate` tells any method of a task only at its release."


def summary(
    name: str,
    title: str,
    records: pd.DataFrame,
    by: Sequence[str] = ("method",),
    measures: Sequence[str] = ("gap", "missed_excess", "dropped_value", "seconds"),
) -> ResultTable:
    failures, seeds = not records["solved"].all(), records.groupby(list(by))["seed"].nunique().max() > 1
    rows = []
    for key, group in records.groupby(list(by), sort=False):
        row: dict[str, object] = dict(zip(by, key))
        if failures:
            row["solved (%)"] = 100 * group["solved"].mean()
        for measure in (measure for measure in measures if measure in records and records[measure].notna().any()):
            heading, factor = MEASURES[measure]
            values = factor * group[measure].astype(float)
            row |= {heading: values.mean(), heading + SPREAD: values.std()}
            if seeds and measure == measures[0]:
                row["sd of seed means"] = values.groupby(group["seed"]).mean().std()
        counts = group.drop_duplicates(["problem", "size", "reference"])["against"].value_counts()
        rows.append(row | {"measured against": ", ".join(f"{what} ({count})" for what, count in counts.items())})
    note = _NOTE + (" A failure has no gap: it counts against the share solved." if failures else "")
    return ResultTable(name, title, pd.DataFrame(rows), note)


def comparison_report(
    title: str, split: str, records: pd.DataFrame, config: str, baseline: str | None = None, extra: Sequence[Chart] = ()
) -> Report:
    tables = [summary("results", _TITLES[split], records)]
    for column in ("kind", "size"):
        if 1 < records[column].nunique() <= _MOST_GROUPS:
            tables.append(summary(f"by-{column}", f"By {column} of problem", records, (column, "method")))
    if baseline is not None:
        tables.append(paired_table("paired", records, baseline))
    named = records["test"] if "test" in records and records["test"].any() else records["kind"] + " " + records["size"]
    test_sets = records.assign(test=named if named.nunique() <= _MOST_GROUPS else records["kind"])
    across = across_table("by-test-set", "Gap by test set", test_sets, "test")
    tables.append(replace(across, printed=test_sets["test"].nunique() > 1))
    tables = [marked_for_foresight(table, records) for table in tables]
    trade_off = Chart("gap-against-time", "Gap against time", charts.trade_off(records), "Means. Lower left is better.")
    return Report(title, tables, [trade_off, *extra], config, records.drop(columns="incumbents", errors="ignore"))


def stored_results(folder: Path, split: str) -> Report:
    """The main table of the report that is already in `folder`."""
    return Report(
        "",
        [ResultTable("results", _TITLES[split], pd.read_csv(folder / "report" / "results.csv"), _NOTE)],
        folder=folder,
    )


def run_report(
    title: str, split: str, records: pd.DataFrame, history: pd.DataFrame, config: str, baseline: str | None
) -> Report:
    curves = (
        [Chart("training", "Training", charts.training_curves(history), "The marked validation is the one exported.")]
        if len(history)
        else []
    )
    return comparison_report(title, split, records, config, baseline, curves)


def marked_for_foresight(table: ResultTable, records: pd.DataFrame) -> ResultTable:
    """Where tasks arrive, say which of a table's methods knew of them beforehand."""
    if SEES_FUTURE not in records or "method" not in table.data:
        return table
    sees = records[SEES_FUTURE].eq(True).groupby(records["method"]).any()
    of_rows = table.data["method"].map(sees)
    if not of_rows.any():
        return table
    if of_rows.all():
        return replace(table, note=f"{table.note} Every method knew of every task before its release. {_AS_THEY_COME}")
    data = table.data.copy()
    data.insert(list(data).index("method") + 1, "sees the future", of_rows.map({True: "yes", False: "no"}))
    note = f"{table.note} A method that sees the future knew of every task before its release. {_AS_THEY_COME}"
    return replace(table, data=data, note=note)
