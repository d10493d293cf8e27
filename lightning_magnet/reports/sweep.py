"""A sweep's report: its best trials, history, parameter importance, parallel coordinates and Pareto front."""

from typing import Any

import numpy as np
import optuna
import pandas as pd
from matplotlib import colormaps, colors
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from lightning_magnet.reports.charts import look
from lightning_magnet.reports.report import Chart, Report
from lightning_magnet.reports.style import style
from lightning_magnet.reports.tables import Table

_GAP, _TIME = "validation gap (%)", "time (ms)"
_STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "stopped early", TrialState.FAIL: "failed"}
_SHOWN = 10


def sweep_report(study: optuna.Study, winner: int, metrics: dict[str, Any], config: str) -> Report:
    trials = study.get_trials(states=list(_STATES))
    rows = pd.DataFrame(map(_row, trials))
    complete = rows[rows["state"] == "complete"].sort_values(_GAP, kind="stable").drop(columns="state")
    counts = ", ".join(f"{count} {state}" for state, count in rows["state"].value_counts().items())
    scores = {
        "trial": winner,
        _GAP: 100 * metrics["val_gap"],
        "test gap (%)": 100 * (np.nan if metrics["test_gap"] is None else metrics["test_gap"]),
    }
    tables = [
        Table("winner", "The winner", pd.DataFrame([scores]), "The test split is scored for this trial alone."),
        Table("best-trials", "Best trials", complete.head(_SHOWN), f"{len(rows)} trials: {counts}."),
    ]
    if failed := [
        {"trial": t.number, "reason": t.user_attrs.get("reason")} for t in trials if t.state is TrialState.FAIL
    ]:
        tables.append(Table("failures", "Failed trials", pd.DataFrame(failed)))
    scored = [trial for trial in trials if "metrics" in trial.user_attrs]
    charts = [Chart("history", "History", _history(rows))]
    if any(trial.params for trial in scored):
        note = "PED-ANOVA over the complete trials: how far each parameter's values among the best differ from all."
        charts.append(Chart("importance", "Parameter importance", _importance(study), note))
        charts.append(Chart("parallel-coordinates", "Parallel coordinates", _parallel(scored), "A line per trial."))
    if len(study.directions) > 1:
        front = complete[complete["trial"].isin([trial.number for trial in study.best_trials])]
        tables.append(Table("pareto", "Pareto front", front, "No other trial is both better and faster than these."))
        charts.append(Chart("pareto", "Pareto front: gap against inference time", _pareto(complete, front)))
    return Report(f"Sweep {study.study_name}", tables, charts, config, rows)


def _short(key: str) -> str:
    return key.rpartition(".")[2].replace("_", " ")


def _text(value: Any) -> str:
    return "none" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)


def _row(trial: FrozenTrial) -> dict[str, Any]:
    metrics = trial.user_attrs.get("metrics", {})
    scores = {_GAP: 100 * metrics.get("val_gap", np.nan), _TIME: 1000 * metrics.get("val_seconds", np.nan)}
    return {
        "trial": trial.number,
        "state": _STATES[trial.state],
        **scores,
        **{_short(k): _text(v) for k, v in trial.params.items()},
    }


@style()
def _history(rows: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(7.5, 3.4))
    axes = figure.subplots(subplot_kw={"xlabel": "trial", "ylabel": _GAP})
    for position, state in enumerate(("complete", "stopped early")):
        if len(part := rows[rows["state"] == state]):
            axes.plot(part["trial"], part[_GAP], linestyle="", label=state, **look(position))
    best = rows[_GAP].where(rows["state"] == "complete").cummin().ffill()
    axes.step(rows["trial"], best, where="post", color="black", linewidth=1, label="best so far")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside right center")
    return figure


@style()
def _importance(study: optuna.Study) -> Figure:
    figure = Figure(figsize=(7.5, 3))
    axes = figure.subplots(subplot_kw={"xlabel": "share of importance for the validation gap", "ylabel": "parameter"})
    if len(study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])) < 2:
        axes.text(0.5, 0.5, "Too few trials are complete.", ha="center", transform=axes.transAxes)
        return figure
    shares = optuna.importance.get_param_importances(study, target=lambda trial: trial.values[0])
    axes.bar_label(axes.barh([_short(key) for key in shares][::-1], list(shares.values())[::-1]), fmt="%.2f", padding=3)
    axes.margins(x=0.1)
    return figure


def _height(distribution: Any, value: Any) -> float:
    """Where a value stands on its axis, from 0 to 1."""
    if distribution.single():
        return 0.5
    if isinstance(distribution, CategoricalDistribution):
        return distribution.to_internal_repr(value) / (len(distribution.choices) - 1)
    low, at, high = (np.log if distribution.log else np.array)([distribution.low, value, distribution.high])
    return float((at - low) / (high - low))


@style()
def _parallel(trials: list[FrozenTrial]) -> Figure:
    distributions: dict[str, Any] = {key: each for trial in trials for key, each in trial.distributions.items()}
    figure = Figure(figsize=(max(7.5, 1.05 * len(distributions) + 2), 4))
    axes, unused = figure.subplots(), -0.15
    gaps = [100 * trial.user_attrs["metrics"]["val_gap"] for trial in trials]
    shade = ScalarMappable(
        colors.Normalize(min(gaps), max(float(np.percentile(gaps, 90)), min(gaps) + 0.1)), colormaps["viridis"]
    )
    for gap, trial in sorted(zip(gaps, trials), key=lambda pair: -pair[0]):
        heights = [
            _height(each, trial.params[key]) if key in trial.params else unused for key, each in distributions.items()
        ]
        axes.plot(heights, color=shade.to_rgba(np.array(gap)), linewidth=1.2, alpha=0.8, marker=".")
    for at, (key, each) in enumerate(distributions.items()):
        axes.axvline(at, color="black", linewidth=0.8)
        marks = [
            (_height(each, value), _text(value)) for value in getattr(each, "choices", None) or (each.low, each.high)
        ]
        for height, text in marks + [(unused, "not used")] * any(key not in trial.params for trial in trials):
            axes.text(at + 0.05, height, text, size=8, va="center", bbox={"color": "white", "alpha": 0.8, "pad": 1})
    axes.set_xticks(range(len(distributions)), [_short(key) for key in distributions], size=9)
    axes.set(yticks=[], xlim=(-0.2, len(distributions) - 0.4), xlabel="parameter")
    axes.spines["left"].set_visible(False)
    figure.colorbar(shade, ax=axes, label=_GAP, extend="max")
    return figure


@style()
def _pareto(complete: pd.DataFrame, front: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(7.5, 3.8))
    axes = figure.subplots(subplot_kw={"xlabel": "inference time per problem (ms)", "ylabel": _GAP})
    front = front.sort_values(_TIME)
    axes.plot(complete[_TIME], complete[_GAP], linestyle="", label="trial", **look(0))
    axes.step(front[_TIME], front[_GAP], where="post", label="Pareto front", **look(1))
    for number, time, gap in zip(front["trial"], front[_TIME], front[_GAP]):
        axes.annotate(str(number), (time, gap), (4, 4), textcoords="offset points", size=8)
    figure.legend(loc="outside right center")
    return figure
