"""A study's report, from the tables and figures that its YAML asks for."""

from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.reports import study_charts
from lightning_magnet.reports.comparison import MEASURES, summary
from lightning_magnet.reports.report import Chart, Report
from lightning_magnet.reports.tables import Table

LABELS = ("method", "variant", "dataset", "test", "kind", "size")


@dataclass
class _Spec:
    name: str = "results"  # of its files
    title: str = ""
    note: str = ""
    where: dict[str, Any] = field(default_factory=dict)  # the value, or list of values, to keep of each label
    measures: list[str] = field(default_factory=lambda: ["gap", "seconds"])

    def _validate(self, labels: list[str]) -> None:
        if not self.name.replace("-", "").replace("_", "").isalnum():
            raise InputError(f"the name {self.name!r} is used for files, so keep to letters, digits and dashes.")
        for label in (*labels, *self.where):
            require_known("label", label, LABELS)
        for measure in self.measures:
            require_known("measure", measure, MEASURES)

    def select(self, records: pd.DataFrame) -> pd.DataFrame:
        return records[_matches(records, self.where)]


@dataclass
class TableSpec(_Spec):
    by: list[str] = field(default_factory=lambda: ["method"])
    minus: str | None = None  # a variant: `gap_change` is each other variant's gap less this one's
    published: dict[str, str] = field(default_factory=dict)  # a paper's figure for each method

    def validate(self) -> None:
        self._validate(self.by)


@dataclass
class FigureSpec(_Spec):
    kind: str = "lines"
    x: str = "test"
    x_label: str = ""
    series: str = "method"
    series_label: str = ""
    panel: str | None = None

    def validate(self) -> None:
        require_known("kind of figure", self.kind, study_charts.KINDS)
        self._validate([self.x, self.series, self.panel or "method"])


def _matches(records: pd.DataFrame, where: dict[str, Any]) -> pd.Series:
    kept = pd.Series(True, records.index)
    for label, values in where.items():
        kept &= records[label].isin(values if isinstance(values, list) else [values])
    return kept


def _table(spec: TableSpec, records: pd.DataFrame) -> Table:
    if spec.minus is not None:
        keys, is_other = ["dataset", "test", "method", "seed", "problem"], records["variant"] == spec.minus
        records = records[~is_other].merge(records.loc[is_other, [*keys, "gap"]], on=keys, suffixes=("", "_other"))
        records["gap_change"] = records["gap"] - records["gap_other"]
    table = summary(spec.name, spec.title, records, spec.by, spec.measures)
    if spec.published and len(table.data):
        table.data.insert(len(spec.by), "paper", table.data["method"].map(spec.published))
    return replace(table, note=f"{table.note} {spec.note}".strip())


def study_report(
    title: str,
    records: pd.DataFrame,
    tables: list[TableSpec],
    figures: list[FigureSpec],
    chosen: pd.DataFrame,
    config: str,
) -> Report:
    shown = [_table(spec, part) for spec in tables if len(part := spec.select(records))]
    if len(chosen):
        shown.append(Table("settings", "Settings chosen on validation problems", chosen))
    charts = [
        Chart(spec.name, spec.title, study_charts.draw(spec, part), spec.note)
        for spec in figures
        if len(part := spec.select(records))
    ]
    return Report(title, shown, charts, config, records.drop(columns="incumbents", errors="ignore"))
