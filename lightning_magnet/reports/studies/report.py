"""A study's report, from the tables and figures that its YAML asks for."""

from dataclasses import replace

import pandas as pd

from lightning_magnet.core.errors import require_known
from lightning_magnet.reports.comparison import MEASURES, marked_for_foresight, summary
from lightning_magnet.reports.paper_tables import across_table, paired_table
from lightning_magnet.reports.report import Chart, Report
from lightning_magnet.reports.studies.charts import draw
from lightning_magnet.reports.studies.specs import FigureSpec, TableSpec
from lightning_magnet.reports.tables import ResultTable


def _table(spec: TableSpec, records: pd.DataFrame) -> ResultTable:
    if spec.minus is not None:
        keys, is_other = ["dataset", "test", "method", "seed", "problem"], records["variant"] == spec.minus
        records = records[~is_other].merge(records.loc[is_other, [*keys, "gap"]], on=keys, suffixes=("", "_other"))
        records["gap_change"] = records["gap"] - records["gap_other"]
    if spec.baseline is not None:
        require_known("baseline", spec.baseline, list(records["method"].unique()))
        table = paired_table(spec.name, records, spec.baseline, spec.by)
    elif spec.across is not None:
        table = across_table(spec.name, spec.title, records, spec.across, spec.by, spec.measures[0])
    else:
        table = summary(spec.name, spec.title, records, spec.by, spec.measures)
    if spec.published and len(table.data):
        _add_published(spec, table.data)
    table = marked_for_foresight(table, records)
    return replace(table, title=spec.title or table.title, note=f"{table.note} {spec.note}".strip())


def _add_published(spec: TableSpec, data: pd.DataFrame) -> None:
    """Each of the paper's columns goes before that of its measure."""
    figures = {method: each if isinstance(each, list) else [each] for method, each in spec.published.items()}
    for at, measure in enumerate(spec.measures):
        heading = MEASURES[measure][0]
        if column := {method: each[at] for method, each in figures.items() if at < len(each)}:
            place = list(data).index(heading) if at and heading in data else len(spec.by)
            data.insert(place, f"paper's {heading}" if at else "paper", data["method"].map(column))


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
        Chart(spec.name, spec.title, draw(spec, part), spec.note)
        for spec in figures
        if len(part := spec.select(records))
    ]
    return Report(title, shown, charts, config, records.drop(columns="incumbents", errors="ignore"))
