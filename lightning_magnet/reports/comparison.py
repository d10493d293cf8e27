"""Reports that compare methods, from one record per method, seed and problem."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import pandas as pd

from lightning_magnet.core.rules import Rules
from lightning_magnet.datasets.example import SEES_FUTURE
from lightning_magnet.evaluation.measures import MEASURES
from lightning_magnet.evaluation.statistics import training_seeds
from lightning_magnet.learning.monitored import Monitored
from lightning_magnet.reports import agreement, charts, comparison_charts, fleet_tables
from lightning_magnet.reports.paper_tables import across_table, drops_differ, paired_table, problem_table, with_sources
from lightning_magnet.reports.report import Chart, Report
from lightning_magnet.reports.tables import SPREAD, ResultTable

_TITLES = {"val": "Results on the validation split", "test": "Results on the test split", None: "Results"}
_MOST_GROUPS = 12
_NOTE = "Mean ± standard deviation over problems and seeds."
_AS_THEY_COME = "With simulate=true, any method learns of a task only at its release."
_GAP_WITH_DROPS = "Where a plan drops more value than the best one, its gap is in that value, or it has none."
_SOMETIMES_MADE = ("by-test", "by-kind", "by-size", "by-problem", "paired", "paired-by-test", "gap-against-size")
_USUAL = ("gap", "missed_excess", "dropped_value", "seconds")
_QUOTED = "A published row with nothing under 'measured against' is its paper's mean, against that paper's best values."


@dataclass(frozen=True)
class Findings:
    """A comparison's records, and how to show them.

    Attributes:
        rules: Those of the problems' family.
        baseline: The method that the others are tested against.
        measure: The column that is tested and drawn.
        measures: The columns of the summaries, if not the usual ones.
        quoted: Papers' mean gaps, by `method` and `test`, with their `source` and `date`.
        note: How the methods were run.
        leads_with_agreement: Whether the agreement with the problems' own plans comes first.
        beside_agreement: The tables that follow it.
    """

    records: pd.DataFrame
    rules: Rules
    baseline: str | None = None
    measure: str = "gap"
    measures: Sequence[str] = ()
    quoted: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["method", "test", "gap"]))
    note: str = ""
    leads_with_agreement: bool = False
    beside_agreement: Sequence[ResultTable] = ()


def summary(
    name: str, title: str, records: pd.DataFrame, by: Sequence[str] = ("method",), measures: Sequence[str] = _USUAL
) -> ResultTable:
    failures, seeds = (
        not records["solved"].all(),
        training_seeds(records).groupby([records[key] for key in by]).nunique().max() > 1,
    )
    measures = [measure for measure in measures if measure in records and records[measure].notna().any()]
    leading = next((measure for measure in measures if measure != "objective"), None)
    rows = []
    for key, group in records.groupby(list(by), sort=False):
        row: dict[str, object] = dict(zip(by, key))
        if failures:
            row["solved (%)"] = 100 * group["solved"].mean()
        for measure in measures:
            heading, values = MEASURES[measure].heading, MEASURES[measure].factor * group[measure].astype(float)
            row[heading] = values.mean()
            if measure not in ("objective", "proved"):  # the first differs by problem far more than by method
                row[heading + SPREAD] = values.std()
            if seeds and measure == leading:
                row["sd of seed means"] = values.groupby(training_seeds(group)).mean().std()
        counts = group.drop_duplicates(["problem", "size", "reference"])["against"].value_counts()
        rows.append(row | {"measured against": ", ".join(f"{what} ({count})" for what, count in counts.items())})
    note = _NOTE + (" A failure has no gap: it counts against the share solved." if failures else "")
    return ResultTable(name, title, pd.DataFrame(rows), note)


def comparison_report(
    title: str, split: str | None, findings: Findings, config: str, extra: Sequence[Chart] = ()
) -> Report:
    """`split` is None where all the problems of a source were scored."""
    records, measure, maximise = findings.records, findings.measure, findings.rules.maximise
    has_tests = "test" in records and records["test"].any()
    named = records["test"] if has_tests else records["kind"] + " " + records["size"]
    if not has_tests and (named.nunique() > _MOST_GROUPS or _are_named(records)):
        named = records["kind"]
    by_test = records.assign(test=named)
    quoted = findings.quoted if MEASURES[measure].is_gap else findings.quoted[:0]

    tables = _summaries(_TITLES[split], findings, has_tests)
    if _are_named(records):
        tables.append(problem_table("by-problem", by_test, maximise))
    tables += fleet_tables.robots_and_travel(by_test)
    if findings.baseline is not None:
        paired = partial(paired_table, baseline=findings.baseline, measure=measure, maximise=maximise)
        tables.append(paired("paired", records))
        if has_tests and named.nunique() > 1:
            by_each = paired("paired-by-test", records, by=["test", "method"])
            tables.append(replace(by_each, title=f"{by_each.title}, on each test set", printed=False))
    across = across_table(
        "by-test-set", "By test set", by_test, "test", measure=measure, maximise=maximise, quoted=quoted
    )
    tables.append(replace(with_sources(across, records, quoted), printed=named.nunique() > 1))
    note = f"{findings.note} {_GAP_WITH_DROPS}" if drops_differ(records) and measure == "gap" else findings.note
    tables = [replace(table, note=f"{table.note} {note}".strip()) for table in tables]
    tables = [marked_for_foresight(table, records) for table in tables]
    if findings.leads_with_agreement and "agreement" in records:
        tables = [agreement.agreement_table(records), *findings.beside_agreement, *tables]

    drawn = "gap" if measure == "objective" else measure  # raw objectives would show the problems, not the methods
    figures = comparison_charts.figures(
        by_test if has_tests else records.assign(test=""), drawn, quoted, findings.rules.size_names
    )
    records = records.drop(columns="incumbents", errors="ignore")
    outdates = (*_SOMETIMES_MADE, *fleet_tables.NAMES, *agreement.TITLES)
    return Report(title, tables, [*figures, *extra], config, records, outdates=outdates)


def _are_named(records: pd.DataFrame) -> bool:
    """Whether the problems came from files. Generated ones are numbered."""
    return not pd.api.types.is_integer_dtype(records["problem"])


def _summaries(title: str, findings: Findings, has_tests: bool) -> list[ResultTable]:
    records = findings.records
    several = has_tests and records["test"].nunique() > 1
    terms = [term for term in MEASURES if f"reference_{term}" in records]
    live = ["ms_per_decision"] if "ms_per_decision" in records else []
    usual = (
        ["dropped_value", "dropped_tasks", "objective", "seconds"]
        if findings.measure == "dropped_value"
        else ["objective", *terms, *_USUAL]
    )
    measures = findings.measures or [*usual, *live]

    def table(name: str, title: str, by: Sequence[str], with_quoted: bool = False) -> ResultTable:
        # A mean objective says nothing across unlike sets.
        shown = [each for each in measures if each != "objective" or len(by) > 1 or not several]
        made = summary(name, title, records, by, shown)
        quoted = findings.quoted if with_quoted and MEASURES["gap"].heading in made.data else findings.quoted[:0]
        if len(quoted):
            rows = quoted[list(by)].assign(**{MEASURES["gap"].heading: 100 * quoted["gap"]})
            data = pd.concat([made.data, rows], ignore_index=True)
            order = {test: at for at, test in enumerate(data[by[0]].unique())}
            data = data.sort_values(by[0], key=lambda tests: tests.map(order), kind="stable", ignore_index=True)
            made = replace(made, data=data, note=f"{made.note} {_QUOTED}")
        return with_sources(made, records, quoted)

    tables = [replace(table("results", title, ["method"], with_quoted=not several), printed=not several)]
    if several:
        tables.append(table("by-test", "Results on each test set", ["test", "method"], with_quoted=True))
    for column in ("kind", "size"):
        if 1 < records[column].nunique() <= _MOST_GROUPS and not _are_named(records):
            by_column = table(f"by-{column}", f"By {column} of problem", [column, "method"])
            tables.append(replace(by_column, printed=not several))
    return tables


def stored_results(folder: Path, split: str) -> Report:
    """The main tables of the report that is already in `folder`."""
    results = ResultTable("results", _TITLES[split], pd.read_csv(folder / "report" / "results.csv"), _NOTE)
    return Report("", [*agreement.stored_tables(folder / "report"), results], folder=folder)


def run_report(
    title: str, split: str, findings: Findings, history: pd.DataFrame, monitor: Monitored, config: str
) -> Report:
    note = "The marked validation is the one exported."
    curves = [Chart("training", "Training", charts.training_curves(history, monitor), note)] if len(history) else []
    return comparison_report(title, split, findings, config, curves)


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
