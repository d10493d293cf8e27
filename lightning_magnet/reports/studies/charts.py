"""The kinds of figure that a study can ask for."""

import json
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lightning_magnet.evaluation.measures import MEASURES
from lightning_magnet.reports.charts import SMALLEST_GAP, Look, logarithmic, look, shared_legend
from lightning_magnet.reports.studies.specs import FigureKind, FigureSpec
from lightning_magnet.reports.style import style


def _series(spec: FigureSpec, records: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, Look]]:
    """Each series keeps its look from panel to panel."""
    names = list(records[spec.series].cat.categories)
    for name, group in records.groupby(spec.series, observed=True):
        yield str(name), group, look(names.index(name))


def _values(records: pd.DataFrame, measure: str) -> pd.Series:
    return MEASURES[measure][1] * records[measure].astype(float)


def _lines(axes: Axes, spec: FigureSpec, records: pd.DataFrame, measure: str) -> None:
    places, series = list(records[spec.x].unique()), list(_series(spec, records))
    for at, (name, group, marks) in enumerate(series):
        stats = _values(group, measure).groupby(group[spec.x]).agg(["mean", "std"]).reindex(places)
        x = np.arange(len(places)) + 0.03 * (at - len(series) / 2)
        axes.errorbar(x, stats["mean"], stats["std"], label=name, capsize=2, elinewidth=0.8, markersize=5, **marks)
    axes.set_xticks(range(len(places)), places)
    axes.set(xlabel=spec.x_label or spec.x, ylabel=MEASURES[measure][0], xlim=(-0.4, len(places) - 0.6))
    axes.axhline(0, color="black", linewidth=0.6)


def _bars(axes: Axes, spec: FigureSpec, records: pd.DataFrame, measure: str) -> None:
    for at, (name, group, marks) in enumerate(_series(spec, records)):
        values = _values(group[group["solved"]], measure)
        bars = axes.bar(
            at, values.mean(), yerr=np.nan_to_num(values.std()), color=marks["color"], label=name, capsize=3
        )
        axes.bar_label(bars, [f"{values.mean():.1f}"], size=8, padding=2)
    shares = [f"{group['solved'].mean():.0%}" for _, group, _ in _series(spec, records)]
    axes.set_xticks(range(len(shares)), shares)
    axes.margins(y=0.12)
    axes.set(xlabel="share solved", ylabel=f"{MEASURES[measure][0]} of those solved", xlim=(-0.6, len(shares) - 0.4))


def _histogram(axes: Axes, spec: FigureSpec, records: pd.DataFrame, measure: str) -> None:
    """Failures have no objective, so they stand in a bar of their own."""
    series = list(_series(spec, records))
    edges = np.nan_to_num(np.linspace(records["least"].iloc[0], records["most"].iloc[0], 13))
    edges = np.floor(edges[0]) - 0.5 + np.ceil(edges[1] - edges[0] + 0.1) * np.arange(13)
    step = edges[1] - edges[0]
    for at, (name, group, marks) in enumerate(series):
        counts = np.histogram(_values(group, measure).dropna(), edges)[0]
        x = np.append(edges[:-1], edges[-1] + step) + step * (0.1 + 0.8 * (at + 0.5) / len(series))
        heights = 100 * np.append(counts, group[measure].isna().sum()) / len(group)
        axes.bar(x, heights, 0.8 * step / len(series), color=marks["color"], label=name)
    ticks = edges[:-1:2] + 0.5
    failed = bool(records["failures"].iloc[0])
    axes.set_xticks(
        [*ticks, *[edges[-1] + 1.5 * step] * failed], [*(f"{tick:g}" for tick in ticks), *["failed"] * failed]
    )
    axes.set(
        xlabel=MEASURES[measure][0], ylabel="share of rollouts (%)", xlim=(edges[0], edges[-1] + 2.2 * step * failed)
    )


def _scatter(axes: Axes, spec: FigureSpec, records: pd.DataFrame, measure: str) -> None:
    across = spec.measures[1]
    for name, group, marks in _series(spec, records):
        axes.scatter(_values(group, across), _values(group, measure), 26, label=name, alpha=0.55, linewidths=0, **marks)
    failed = int((~records["solved"]).sum())
    axes.set(
        xlabel=f"{MEASURES[across][0]} ({failed} of {len(records)} failed: not drawn)", ylabel=MEASURES[measure][0]
    )


def _incumbents(axes: Axes, spec: FigureSpec, records: pd.DataFrame, measure: str) -> None:
    """Solvers as their mean gap over time, and methods that answer once as a point."""
    for name, group, marks in _series(spec, records):
        if group["incumbents"].isna().any():
            point = 1000 * group["seconds"].mean(), 100 * group["gap"].mean()
            axes.plot(*point, label=name, linestyle="", markersize=7, **marks)
            axes.axhline(point[1], color=marks["color"], linestyle="--", linewidth=0.6)
            continue
        traces = [np.array(json.loads(trace)) for trace in group["incumbents"]]
        times = np.geomspace(max(trace[0, 0] for trace in traces), group["seconds"].max(), 200)
        gaps = 100 * np.array(
            [trace[np.searchsorted(trace[:, 0], times * (1 + 1e-9), "right") - 1, 1] for trace in traces]
        )
        axes.plot(1000 * times, gaps.mean(0), color=marks["color"], label=name)
        axes.fill_between(
            1000 * times, *np.percentile(gaps, [25, 75], axis=0), color=marks["color"], alpha=0.2, linewidth=0
        )
    logarithmic(axes, "x")
    logarithmic(axes, "y", linear_under=SMALLEST_GAP)
    axes.set(xlabel="time (ms)", ylabel="gap (%)", ylim=(-SMALLEST_GAP / 4, 100))


KINDS: dict[FigureKind, Callable[[Axes, FigureSpec, pd.DataFrame, str], None]] = {
    "lines": _lines,
    "bars": _bars,
    "histogram": _histogram,
    "scatter": _scatter,
    "incumbents": _incumbents,
}


@style()
def draw(spec: FigureSpec, records: pd.DataFrame) -> Figure:
    """A row of panels for each measure."""
    records = records.assign(**{spec.series: pd.Categorical(records[spec.series], records[spec.series].unique())})
    panels = list(records.groupby(spec.panel, sort=False)) if spec.panel else [("", records)]
    measures = spec.measures[:1] if spec.kind in ("scatter", "incumbents") else spec.measures
    panel_width = {1: 5.2, 2: 3.9}.get(len(panels), 2.5)  # inches
    figure = Figure(figsize=(2.2 + panel_width * len(panels), 0.8 + 3 * len(measures)))
    grid = figure.subplots(
        len(measures), len(panels), squeeze=False, sharex="row" if spec.kind == "scatter" else False, sharey="row"
    )
    for row, measure in zip(grid, measures):
        values = _values(records, measure)  # over all panels, so that histograms share their bins
        extent = {"least": values.min(), "most": values.max(), "failures": values.isna().any()}
        for at, (axes, (title, part)) in enumerate(zip(row, panels)):
            KINDS[spec.kind](axes, spec, part.assign(**extent), measure)
            axes.set(title=title, **({"ylabel": ""} if at else {}))
    shared_legend(figure, spec.series_label or None)
    return figure
