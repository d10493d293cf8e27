"""The figures of runs and evaluations, and the parts that other figures share."""

import textwrap
from typing import TypedDict

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from lightning_magnet.learning.monitored import Monitored
from lightning_magnet.reports.style import COLOURS, MARKERS, shortened, style

SMALLEST_GAP = 0.01  # percent, under which a gap axis is linear


class Look(TypedDict):
    color: str
    marker: str


def look(position: int) -> Look:
    """The colour and marker of the series at `position`."""
    turn, place = divmod(position, len(COLOURS))
    return {"color": COLOURS[place], "marker": MARKERS[(place + 3 * turn) % len(MARKERS)]}


def logarithmic(axes: Axes, which: str, linear_under: float | None = None) -> None:
    """A log scale with plain numbers on it. Set it after plotting."""
    axis = getattr(axes, f"{which}axis")
    if linear_under is None:
        getattr(axes, f"set_{which}scale")("log")
        least, most = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if most < 100 * least else (1,)))
    else:
        getattr(axes, f"set_{which}scale")("symlog", linthresh=linear_under, linscale=0.5)
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def shared_legend(figure: Figure, title: str | None = None) -> None:
    entries = {label: line for axes in figure.axes for line, label in zip(*axes.get_legend_handles_labels())}
    figure.legend(
        list(entries.values()),
        [textwrap.fill(shortened(label, 90), 36) for label in entries],
        loc="outside right center",
        title=title,
    )


@style()
def training_curves(history: pd.DataFrame, monitor: Monitored) -> Figure:
    figure = Figure(figsize=(7.5, 3))
    loss, score = figure.subplots(1, 2)
    epoch, best = history["epoch"] + 1, history[monitor.key].map(monitor.shortfall).idxmin()
    scores = monitor.factor * history[monitor.key]
    if "step" in history and history["step"].notna().all() and history["step"].max() > 0:
        epoch = history["step"] / history["step"].max() * epoch.max()  # there may be several validations in an epoch
    loss.plot(epoch, history["train/loss"], marker=".")
    score.plot(epoch, scores, marker=".")
    score.plot(epoch[best], scores[best], markersize=8, **look(1))
    for axes, label in ((loss, "training loss"), (score, monitor.heading)):
        axes.set(xlabel="epoch", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure
