"""The figures of a comparison: its measure against time, and against the size of the problems."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lightning_magnet.datasets.example import SEES_FUTURE
from lightning_magnet.evaluation.measures import MEASURES
from lightning_magnet.evaluation.statistics import gaps_of, mean_gap, with_failures_counted
from lightning_magnet.reports.charts import SMALLEST_GAP, Look, logarithmic, look, shared_legend
from lightning_magnet.reports.report import Chart
from lightning_magnet.reports.style import shortened, style

_MOST_PANELS = 9
_MOST_SIZES = 8  # more are pooled into so many groups
_WIDE_RANGE = 50  # the ratio of means from which a gap's axis is logarithmic
_DASHES = ("--", ":", "-.")
_INTERVALS = "Means, with 95% confidence intervals over problems and seeds."


def figures(records: pd.DataFrame, measure: str, quoted: pd.DataFrame, size_names: tuple[str, str]) -> list[Chart]:
    records = with_failures_counted(records, measure)
    if SEES_FUTURE in records and (sees := records[SEES_FUTURE].eq(True)).any() and not sees.all():
        records = records.assign(
            method=records["method"].mask(
                sees.groupby(records["method"]).transform("any"), records["method"] + ", sees the future"
            )
        )
    # Matplotlib leaves a label that begins with an underscore out of the legend.
    records = records.assign(method=records["method"].str.replace(r"^_", " _", regex=True))
    what = MEASURES[measure].heading.removesuffix(" (%)").capitalize()
    notes = [_INTERVALS]
    if _has_budgets(records):
        notes.append("A line joins one method's budgets.")
    if "source" in records or len(quoted):
        notes.append("Broken lines are published results, whose times are not comparable.")
    made = [Chart("gap-against-time", f"{what} against time", against_time(records, measure, quoted), " ".join(notes))]
    if records["size"].nunique() > 1:
        note = f"{_INTERVALS} More than {_MOST_SIZES} sizes are pooled into groups, each drawn at its mean size."
        made.append(Chart("gap-against-size", f"{what} against size", against_size(records, measure, size_names), note))
    return made


def _has_budgets(records: pd.DataFrame) -> bool:
    return "series" in records and bool(records.groupby("series")["method"].nunique().max() > 1)


def _looks(*tables: pd.DataFrame) -> dict[str, Look]:
    methods = dict.fromkeys(method for table in tables for method in table["method"])
    return {method: look(position) for position, method in enumerate(methods)}


def _estimate(records: pd.DataFrame, measure: str) -> tuple[float, float]:
    """The mean and its margin, in the unit that is shown. One problem has no margin."""
    estimate, factor = mean_gap(gaps_of(records, measure)), MEASURES[measure].factor
    return factor * estimate.mean, 0.0 if math.isnan(estimate.margin) else factor * estimate.margin


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    columns = min(count, 2 if count == 4 else 3)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(7.5 if count == 1 else 3 + 3.1 * columns, 4 if rows == 1 else 3.2 * rows))
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def _scale(panels: list[Axes], measure: str, means: list[float]) -> None:
    """Gaps that lie orders apart get a logarithmic axis. An interval does not take the axis below all the means."""
    means = [mean for mean in means if math.isfinite(mean)] or [0.0]
    positive = [mean for mean in means if mean > SMALLEST_GAP]
    is_wide = MEASURES[measure].is_gap and bool(positive) and max(positive) > _WIDE_RANGE * min(positive)
    for axes in panels:
        axes.set_ylabel(MEASURES[measure].heading)
        if is_wide:
            linear = 10.0 ** math.ceil(math.log10(min(positive)))
            logarithmic(axes, "y", linear_under=linear)
            axes.set_ylim(min(-linear / 10, 2 * min(means)), 2 * max(means))
            axes.set_ylabel(f"{MEASURES[measure].heading}, logarithmic from {linear:g}")
        elif min(means) >= 0:
            axes.set_ylim(bottom=max(axes.get_ylim()[0], -0.03 * axes.get_ylim()[1]))


@style()
def against_time(records: pd.DataFrame, measure: str, quoted: pd.DataFrame) -> Figure:
    """A panel for each test set."""
    is_split = records["test"].nunique() <= _MOST_PANELS
    tests = list(records.groupby("test", sort=False)) if is_split else [("", records)]
    figure, panels = _panels(len(tests))
    looks = _looks(records, quoted)
    means = []
    for axes, (test, of_test) in zip(panels, tests):
        points: dict[str, list[tuple[float, float]]] = {}
        levels = {row.method: 100 * row.gap for row in quoted[quoted["test"] == test].itertuples()}
        for method, group in of_test.groupby("method", sort=False):
            mean, margin = _estimate(group, measure)
            if math.isnan(time := 1000 * group["seconds"].mean()):
                levels[method] = mean
                continue
            axes.errorbar(time, mean, margin, linestyle="", markersize=7, capsize=3, label=method, **looks[method])
            series = group["series"].iloc[0] if "series" in group else None
            points.setdefault(method if pd.isna(series) else str(series), []).append((time, mean))
        for budgets in points.values():
            axes.plot(*zip(*sorted(budgets)), color="0.6", linewidth=1, zorder=1)
        for method, level in levels.items():
            dashes = _DASHES[list(looks).index(method) % len(_DASHES)]
            axes.axhline(level, linestyle=dashes, linewidth=1.2, color=looks[method]["color"], label=method)
        logarithmic(axes, "x")
        means += [*levels.values(), *(mean for budgets in points.values() for _, mean in budgets)]
        axes.set(xlabel="time per problem (ms)", title=shortened(str(test)))
    _scale(panels, measure, means)
    shared_legend(figure)
    return figure


@style()
def against_size(records: pd.DataFrame, measure: str, size_names: tuple[str, str]) -> Figure:
    """Of a size's two numbers, the one that varies most is shown. Each kind whose sizes vary gets a panel."""
    shapes = records["size"].str.split("x", expand=True).astype(int)
    axis = int(shapes.nunique().to_numpy().argmax())
    records = records.assign(count=shapes[axis])
    varied = [(test, part) for test, part in records.groupby("kind", sort=False) if part["count"].nunique() > 1]
    tests = varied if 0 < len(varied) <= _MOST_PANELS else [("", records)]
    figure, panels = _panels(len(tests))
    looks = _looks(records)
    line = "-" if tests is varied else ""  # unlike kinds are not joined
    means = []
    for axes, (test, of_test) in zip(panels, tests):
        counts = of_test["count"]
        groups = counts if counts.nunique() <= _MOST_SIZES else pd.qcut(counts, _MOST_SIZES // 2, duplicates="drop")
        of_test = of_test.assign(count=counts.groupby(groups, observed=True).transform("mean"))
        for method, group in of_test.groupby("method", sort=False):
            points = np.array([(count, *_estimate(part, measure)) for count, part in group.groupby("count")])
            axes.errorbar(
                *points.T, linestyle=line, markersize=5, linewidth=1.2, capsize=3, label=method, **looks[method]
            )
            means += points[:, 1].tolist()
        if counts.max() > 10 * counts.min() > 0:
            logarithmic(axes, "x")
        axes.set(xlabel=size_names[axis], title=shortened(str(test)))
    _scale(panels, measure, means)
    shared_legend(figure)
    return figure
