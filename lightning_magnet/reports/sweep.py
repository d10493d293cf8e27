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

from lightning_magnet.reports.charts import look
from lightning_magnet.reports.report import Chart, Report
from lightning_magnet.reports.style import style
from lightning_magnet.reports.tables import SPREAD, ResultTable

_GAP, _TIME = "validation gap (%)", "time (ms)"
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
) -> Report:
    """`by_seed` holds the finalists' validation gaps, if they were trained again."""
    trials = study.get_trials(states=list(_STATES))
    headings = _headings({key for trial in trials for key in trial.params})
    rows = pd.DataFrame([_row(trial, headings) for trial in trials])
    complete = rows[rows["state"] == "complete"].sort_values(_GAP, kind="stable").drop(columns="state")
    counts = ", ".join(f"{count} {state}" for state, count in rows["state"].value_counts().items())
    scores = {
        "trial": winner,
        _GAP: 100 * metrics["val_gap"],
        "test gap (%)": 100 * (np.nan if metrics["test_gap"] is None else metrics["test_gap"]),
    }
    scored = [trial for trial in trials if "metrics" in trial.user_attrs]
    needed = trials_needed_for_importance(scored)
    too_few = f" Parameter importance is shown from {needed} trials on." if len(scored) < needed else ""
    tables = [
        ResultTable("winner", "The winner", pd.DataFrame([scores]), "The test split is scored for this trial alone."),
        ResultTable("best-trials", "Best trials", complete.head(_SHOWN), f"{len(rows)} trials: {counts}.{too_few}"),
    ]
    if by_seed:
        tables.insert(1, _finalists(by_seed))
    failed = [trial for trial in trials if trial.state is TrialState.FAIL]
    if failed:
        reasons = [{"trial": trial.number, "reason": trial.user_attrs.get("reason")} for trial in failed]
        tables.append(ResultTable("failures", "Failed trials", pd.DataFrame(reasons)))
    charts = [Chart("history", "History", _history(rows))]
    if any(trial.params for trial in scored):
        charts += _importance(scored)
        charts.append(Chart("parallel-coordinates", "Parallel coordinates", _parallel(scored), "A line per trial."))
    if len(study.directions) > 1:
        front = complete[complete["trial"].isin([trial.number for trial in study.best_trials])]
        tables.append(
            ResultTable("pareto", "Pareto front", front, "No other trial is both better and faster than these.")
        )
        charts.append(Chart("pareto", "Pareto front: gap against inference time", _pareto(study)))
    return Report(f"Sweep {study.study_name}", tables, charts, config, rows)


def _headings(keys: Collection[str]) -> dict[str, str]:
    """Each key's last part, or the whole key where that would be another column's heading too."""
    short = {key: key.rpartition(".")[2].replace("_", " ") for key in keys}
    uses = Counter(["trial", "state", *short.values()])
    return {key: name if uses[name] == 1 else key for key, name in short.items()}


def _text(value: object) -> str:
    return "none" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)


def _row(trial: FrozenTrial, headings: Mapping[str, str]) -> dict[str, object]:
    metrics = trial.user_attrs.get("metrics", {})
    scores = {_GAP: 100 * metrics.get("val_gap", np.nan), _TIME: 1000 * metrics.get("val_seconds", np.nan)}
    return {
        "trial": trial.number,
        "state": _STATES[trial.state],
        **scores,
        **{headings[key]: _text(value) for key, value in trial.params.items()},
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


def _finalists(by_seed: Mapping[int, Mapping[int, float]]) -> ResultTable:
    gaps = 100 * pd.DataFrame(by_seed).T
    means = pd.DataFrame({"trial": gaps.index, _GAP: gaps.mean(axis=1), _GAP + SPREAD: gaps.std(axis=1)})
    data = means.join(gaps.add_prefix("seed ")).sort_values(_GAP, kind="stable").reset_index(drop=True)
    return ResultTable("finalists", "Finalists", data, "Mean ± standard deviation over seeds. The least mean wins.")


def trials_needed_for_importance(trials: Sequence[FrozenTrial]) -> int:
    return max(_TRIALS_FOR_IMPORTANCE, _TRIALS_PER_PARAMETER * len({key for trial in trials for key in trial.params}))


def _importance_study(trials: Sequence[FrozenTrial]) -> optuna.Study:
    """All scored trials as complete ones, since those that were stopped early show which values are bad.

    fANOVA needs each parameter in every trial, so one that did not apply is given its first value.
    """
    distributions = {key: each for trial in trials for key, each in trial.distributions.items()}
    unused = {key: _marked_values(each)[0] for key, each in distributions.items()}
    study = optuna.create_study()
    for trial in trials:
        gap = trial.user_attrs["metrics"]["val_gap"]
        study.add_trial(optuna.trial.create_trial(params=unused | trial.params, distributions=distributions, value=gap))
    return study


def _importance(scored: Sequence[FrozenTrial]) -> list[Chart]:
    gaps = {trial.user_attrs["metrics"]["val_gap"] for trial in scored}
    if len(scored) < trials_needed_for_importance(scored) or len(gaps) < 2:
        return []
    # Optuna's default, PED-ANOVA, looks at the best trials alone, and misses a choice that is merely often bad.
    evaluator = optuna.importance.FanovaImportanceEvaluator(seed=0)
    figure = _from_optuna(lambda: optuna_plots.plot_param_importances(_importance_study(scored), evaluator))
    figure.axes[0].set(xlabel="share of the variance of the validation gap", ylabel="")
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
def _parallel(trials: list[FrozenTrial]) -> Figure:
    """Optuna's own leaves out every trial that lacks a conditional parameter."""
    distributions = {key: each for trial in trials for key, each in trial.distributions.items()}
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
        marks = [(_height(each, cast(float, value)), _text(value)) for value in _marked_values(each)]
        for height, text in marks + [(unused, "not used")] * any(key not in trial.params for trial in trials):
            axes.text(at + 0.05, height, text, size=8, va="center", bbox={"color": "white", "alpha": 0.8, "pad": 1})
    axes.set_xticks(range(len(distributions)), list(_headings(distributions).values()), size=9)
    axes.set(yticks=[], ylim=(unused - 0.07, 1.07), xlim=(-0.2, len(distributions) - 0.4), xlabel="parameter")
    axes.spines["left"].set_visible(False)
    figure.colorbar(shade, ax=axes, label=_GAP, extend="max")
    return figure


def _pareto(study: optuna.Study) -> Figure:
    def time_and_gap(trial: FrozenTrial) -> tuple[float, float]:
        return 1000 * trial.values[1], 100 * trial.values[0]

    names = ["inference time per problem (ms)", _GAP]
    return _from_optuna(lambda: optuna_plots.plot_pareto_front(study, targets=time_and_gap, target_names=names))
