"""A sweep's report: its best trials, history, parameter importance, parallel coordinates and Pareto front."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import cast

import numpy as np
import optuna
import pandas as pd
from matplotlib import colormaps, colors, pyplot
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState
from optuna.visualization import matplotlib as optuna_plots

from lightning_magnet.learning.monitored import GAP, Monitored
from lightning_magnet.reports.charts import look
from lightning_magnet.reports.report import Chart, Report
from lightning_magnet.reports.style import style
from lightning_magnet.reports.tables import SPREAD, ResultTable

_TIME = "time (ms)"
_STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "stopped early", TrialState.FAIL: "failed"}
_SHOWN = 10
# With fewer trials than these, in all and for each parameter, the ranking of parameters is mostly chance.
_TRIALS_FOR_IMPORTANCE, _TRIALS_PER_PARAMETER = 20, 4


def sweep_report(
    study: optuna.Study,
    winner: int,
    metrics: Mapping[str, float],
    by_seed: Mapping[int, Mapping[int, float]],
    config: str,
    monitor: Monitored = GAP,
) -> Report:
    """`by_seed` holds the finalists' monitored figures, if they were trained again."""
    trials = study.get_trials(states=list(_STATES))
    headings = _headings({key for trial in trials for key in trial.params})
    rows = pd.DataFrame([_row(trial, headings, monitor) for trial in trials])
    complete = (
        rows[rows["state"] == "complete"]
        .sort_values(monitor.heading, ascending=not monitor.is_share_to_raise, kind="stable")
        .drop(columns="state")
    )
    counts = ", ".join(f"{count} {state}" for state, count in rows["state"].value_counts().items())
    tested = monitor.measure if f"test_{monitor.measure}" in metrics else "gap"
    on_test = metrics[f"test_{tested}"]
    scores = {
        "trial": winner,
        monitor.heading: monitor.factor * metrics[monitor.metric],
        f"test {tested.replace('_', ' ')} (%)": 100 * (np.nan if on_test is None else on_test),
    }
    scored = [trial for trial in trials if "metrics" in trial.user_attrs]
    needed = trials_needed_for_importance(scored)
    too_few = f" Parameter importance is shown from {needed} trials on." if len(scored) < needed else ""
    tables = [
        ResultTable("winner", "The winner", pd.DataFrame([scores]), "The test split is scored for this trial alone."),
        ResultTable("best-trials", "Best trials", complete.head(_SHOWN), f"{len(rows)} trials: {counts}.{too_few}"),
    ]
    if by_seed:
        tables.insert(1, _finalists(by_seed, monitor))
    failed = [trial for trial in trials if trial.state is TrialState.FAIL]
    if failed:
        reasons = [{"trial": trial.number, "reason": trial.user_attrs.get("reason")} for trial in failed]
        tables.append(ResultTable("failures", "Failed trials", pd.DataFrame(reasons)))
    charts = [Chart("history", "History", _history(rows, monitor))]
    if any(trial.params for trial in scored):
        charts += _importance(scored, monitor)
        charts.append(
            Chart("parallel-coordinates", "Parallel coordinates", _parallel(scored, monitor), "A line per trial.")
        )
    if len(study.directions) > 1:
        front = complete[complete["trial"].isin([trial.number for trial in study.best_trials])]
        tables.append(
            ResultTable("pareto", "Pareto front", front, "No other trial is both better and faster than these.")
        )
        charts.append(
            Chart(
                "pareto",
                f"Pareto front: {monitor.measure.replace('_', ' ')} against inference time",
                _pareto(study, monitor),
            )
        )
    return Report(f"Sweep {study.study_name}", tables, charts, config, rows)


def _headings(keys: Collection[str]) -> dict[str, str]:
    """Each key's last part, or the whole key where that would be another column's heading too."""
    short = {key: key.rpartition(".")[2].replace("_", " ") for key in keys}
    uses = Counter(["trial", "state", *short.values()])
    return {key: name if uses[name] == 1 else key for key, name in short.items()}


def _text(value: object) -> str:
    return "none" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)


def _row(trial: FrozenTrial, headings: Mapping[str, str], monitor: Monitored) -> dict[str, object]:
    metrics = trial.user_attrs.get("metrics", {})
    scores = {
        monitor.heading: monitor.factor * metrics.get(monitor.metric, np.nan),
        _TIME: 1000 * metrics.get("val_seconds", np.nan),
    }
    return {
        "trial": trial.number,
        "state": _STATES[trial.state],
        **scores,
        **{headings[key]: _text(value) for key, value in trial.params.items()},
    }


@style()
def _history(rows: pd.DataFrame, monitor: Monitored) -> Figure:
    figure = Figure(figsize=(7.5, 3.4))
    axes = figure.subplots(subplot_kw={"xlabel": "trial", "ylabel": monitor.heading})
    for position, state in enumerate(("complete", "stopped early")):
        if len(part := rows[rows["state"] == state]):
            axes.plot(part["trial"], part[monitor.heading], linestyle="", label=state, **look(position))
    complete = rows[monitor.heading].where(rows["state"] == "complete")
    best = (complete.cummax() if monitor.is_share_to_raise else complete.cummin()).ffill()
    axes.step(rows["trial"], best, where="post", color="black", linewidth=1, label="best so far")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside right center")
    return figure


def _finalists(by_seed: Mapping[int, Mapping[int, float]], monitor: Monitored) -> ResultTable:
    scores = monitor.factor * pd.DataFrame(by_seed).T
    means = pd.DataFrame(
        {"trial": scores.index, monitor.heading: scores.mean(axis=1), monitor.heading + SPREAD: scores.std(axis=1)}
    )
    data = (
        means.join(scores.add_prefix("seed "))
        .sort_values(monitor.heading, ascending=not monitor.is_share_to_raise, kind="stable")
        .reset_index(drop=True)
    )
    return ResultTable("finalists", "Finalists", data, "Mean ± standard deviation over seeds. The best mean wins.")


def trials_needed_for_importance(trials: Sequence[FrozenTrial]) -> int:
    return max(_TRIALS_FOR_IMPORTANCE, _TRIALS_PER_PARAMETER * len({key for trial in trials for key in trial.params}))


def _importance_study(trials: Sequence[FrozenTrial], monitor: Monitored) -> optuna.Study:
    """All scored trials as complete ones, since those that were stopped early show which values are bad.

    fANOVA needs each parameter in every trial, so one that did not apply is given its first value.
    """
    distributions = {key: each for trial in trials for key, each in trial.distributions.items()}
    unused = {key: _marked_values(each)[0] for key, each in distributions.items()}
    study = optuna.create_study()
    for trial in trials:
        score = trial.user_attrs["metrics"][monitor.metric]
        study.add_trial(
            optuna.trial.create_trial(params=unused | trial.params, distributions=distributions, value=score)
        )
    return study


def _importance(scored: Sequence[FrozenTrial], monitor: Monitored) -> list[Chart]:
    scores = {trial.user_attrs["metrics"][monitor.metric] for trial in scored}
    if len(scored) < trials_needed_for_importance(scored) or len(scores) < 2:
        return []
    # Optuna's default, PED-ANOVA, looks at the best trials alone, and misses a choice that is merely often bad.
    evaluator = optuna.importance.FanovaImportanceEvaluator(seed=0)
    figure = _from_optuna(lambda: optuna_plots.plot_param_importances(_importance_study(scored, monitor), evaluator))
    figure.axes[0].set(xlabel=f"share of the variance of the {monitor.words}", ylabel="")
    figure.axes[0].legend([], [])
    note = "fANOVA: how much each parameter explains alone, in a random forest that is fitted to the trials."
    return [Chart("importance", "Parameter importance", figure, note)]


def _from_optuna(plot: Callable[[], Axes]) -> Figure:
    """Optuna draws through pyplot, whose style it changes and whose list of figures it adds to."""
    with style():
        figure = cast(Figure, plot().figure)
    pyplot.close(figure)
    figure.set_size_inches(7.5, 3.8)
    figure.axes[0].set_title("")
    figure.axes[0].set_title("", loc="left")
    figure.set_layout_engine("constrained")
    return figure


def _height(distribution: BaseDistribution, value: float) -> float:
    """Where a value stands on its axis, from 0 to 1."""
    if distribution.single():
        return 0.5
    if isinstance(distribution, CategoricalDistribution):
        return distribution.to_internal_repr(value) / (len(distribution.choices) - 1)
    assert isinstance(distribution, FloatDistribution | IntDistribution)
    low, at, high = (np.log if distribution.log else np.array)([distribution.low, value, distribution.high])
    return float((at - low) / (high - low))


def _marked_values(distribution: BaseDistribution) -> Sequence[object]:
    if isinstance(distribution, FloatDistribution | IntDistribution):
        return distribution.low, distribution.high
    return cast(CategoricalDistribution, distribution).choices


@style()
def _parallel(trials: list[FrozenTrial], monitor: Monitored) -> Figure:
    """Optuna's own leaves out every trial that lacks a conditional parameter."""
    distributions = {key: each for trial in trials for key, each in trial.distributions.items()}
    figure = Figure(figsize=(max(7.5, 1.05 * len(distributions) + 2), 4))
    axes, unused = figure.subplots(), -0.15
    scores = [monitor.factor * trial.user_attrs["metrics"][monitor.metric] for trial in trials]
    shade = ScalarMappable(
        colors.Normalize(min(scores), max(float(np.percentile(scores, 90)), min(scores) + 0.1)), colormaps["viridis"]
    )
    for score, trial in sorted(zip(scores, trials), key=lambda pair: -monitor.shortfall(pair[0])):
        heights = [
            _height(each, trial.params[key]) if key in trial.params else unused for key, each in distributions.items()
        ]
        axes.plot(heights, color=shade.to_rgba(np.array(score)), linewidth=1.2, alpha=0.8, marker=".")
    for at, (key, each) in enumerate(distributions.items()):
        axes.axvline(at, color="black", linewidth=0.8)
        marks = [(_height(each, cast(float, value)), _text(value)) for value in _marked_values(each)]
        for height, text in marks + [(unused, "not used")] * any(key not in trial.params for trial in trials):
            axes.text(at + 0.05, height, text, size=8, va="center", bbox={"color": "white", "alpha": 0.8, "pad": 1})
    axes.set_xticks(range(len(distributions)), list(_headings(distributions).values()), size=9)
    axes.set(yticks=[], ylim=(unused - 0.07, 1.07), xlim=(-0.2, len(distributions) - 0.4), xlabel="parameter")
    axes.spines["left"].set_visible(False)
    figure.colorbar(shade, ax=axes, label=monitor.heading, extend="max")
    return figure


def _pareto(study: optuna.Study, monitor: Monitored) -> Figure:
    def time_and_score(trial: FrozenTrial) -> tuple[float, float]:
        return 1000 * trial.values[1], monitor.factor * monitor.shortfall(trial.values[0])

    names = ["inference time per problem (ms)", monitor.heading]
    return _from_optuna(lambda: optuna_plots.plot_pareto_front(study, targets=time_and_score, target_names=names))
