"""A study's report, from the tables and figures that its YAML asks for."""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated, Literal

import pandas as pd
from pydantic import AfterValidator

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.settings import Config
from lightning_magnet.reports import study_charts
from lightning_magnet.reports.comparison import MEASURES, marked_for_foresight, summary
from lightning_magnet.reports.paper_tables import across_table, paired_table
from lightning_magnet.reports.report import Chart, Report
from lightning_magnet.reports.tables import ResultTable

Label = Literal["method", "variant", "dataset", "test", "kind", "size"]


def _file_name(name: str) -> str:
    if not name.replace("-", "").replace("_", "").isalnum():
        raise InputError(f"the name {name!r} is used for files, so keep to letters, digits and dashes.")
    return name


def _one_of(what: str, known: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        require_known(what, name, known)
        return name

    return AfterValidator(check)


Measure = Annotated[str, _one_of("measure", MEASURES)]


class _Spec(Config):
    name: Annotated[str, AfterValidator(_file_name)] = "results"  # of its files
    title: str = ""
    note: str = ""
    where: dict[Label, object] = {}  # the value, or list of values, to keep of each label
    measures: list[Measure] = ["gap", "seconds"]

    def select(self, records: pd.DataFrame) -> pd.DataFrame:
        return records[_matches(records, self.where)]


class TableSpec(_Spec):
    by: list[Label] = ["method"]
    minus: str | None = None  # a variant: `gap_change` is each other variant's gap less this one's
    published: dict[str, str] = {}  # a paper's figure for each method
    across: Label | None = None  # a column of gaps for each of its values, with the best in bold
    baseline: str | None = None  # a method that each row is tested against


class FigureSpec(_Spec):
    kind: Annotated[str, _one_of("kind of figure", study_charts.KINDS)] = "lines"
    x: Label = "test"
    x_label: str = ""
    series: Label = "method"
    series_label: str = ""
    panel: Label | None = None


def _matches(records: pd.DataFrame, where: dict[Label, object]) -> pd.Series:
    kept = pd.Series(True, records.index)
    for label, values in where.items():
        kept &= records[label].isin(values if isinstance(values, list) else [values])
    return kept


def _table(spec: TableSpec, records: pd.DataFrame) -> ResultTable:
    if spec.minus is not None:
        keys, is_other = ["dataset", "test", "method", "seed", "problem"], records["variant"] == spec.minus
        records = records[~is_other].merge(records.loc[is_other, [*keys, "gap"]], on=keys, suffixes=("", "_other"))
        records["gap_change"] = records["gap"] - records["gap_other"]
    if spec.baseline is not None:
        require_known("baseline", spec.baseline, list(records["method"].unique()))
        table = paired_table(spec.name, records, spec.baseline, spec.by)
    elif spec.across is not None:
        table = across_table(spec.name, spec.title, records, spec.across, spec.by)
    else:
        table = summary(spec.name, spec.title, records, spec.by, spec.measures)
    if spec.published and len(table.data):
        table.data.insert(len(spec.by), "paper", table.data["method"].map(spec.published))
    table = marked_for_foresight(table, records)
    return replace(table, title=spec.title or table.title, note=f"{table.note} {spec.note}".strip())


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
        shown.append(ResultTable("settings", "Settings chosen on validation problems", chosen))
    charts = [
        Chart(spec.name, spec.title, study_charts.draw(spec, part), spec.note)
        for spec in figures
        if len(part := spec.select(records))
    ]
    return Report(title, shown, charts, config, records.drop(columns="incumbents", errors="ignore"))
