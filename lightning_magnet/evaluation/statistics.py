"""How sure a comparison is. Each function takes a matrix with a row per problem and a column per seed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.datasets.example import FAILURE_GAP
from lightning_magnet.evaluation.measures import MEASURES

CONFIDENCE = 0.95
_TIE = 1e-9


@dataclass(frozen=True)
class Estimate:
    """A mean, the half-width of its confidence interval, and the two-sided p-value of its being zero."""

    mean: float
    margin: float
    p_value: float


@dataclass(frozen=True)
class PairedComparison:
    difference: Estimate  # the method's gap less the baseline's
    wilcoxon_p: float
    wins: int
    ties: int
    losses: int

    @property
    def win_rate(self) -> float:
        """The share of problems on which the method is strictly better."""
        return self.wins / (self.wins + self.ties + self.losses)


def problem_keys(records: pd.DataFrame) -> list[str]:
    return [column for column in ("dataset", "test", "problem") if column in records]


def training_seeds(records: pd.DataFrame) -> pd.Series:
    """A training's luck bears on all problems at once. That of an evaluation's own seeds differs from problem to
    problem, so the spread over problems holds it already."""
    return records["run_seed"].astype(float).fillna(0) if "run_seed" in records else records["seed"]


def with_failures_counted(records: pd.DataFrame, measure: str) -> pd.DataFrame:
    """A failure gets a gap that no plan for its problem exceeds, or failing on the hard problems would pay."""
    if not MEASURES[measure].is_gap:
        return records
    values = records[measure].astype(float)
    worst = values.groupby([records[key] for key in problem_keys(records)], sort=False).transform("max")
    return records.assign(**{measure: values.where(records["gap"].notna(), np.fmax(worst, FAILURE_GAP))})


def gaps_of(records: pd.DataFrame, measure: str = "gap") -> pd.DataFrame:
    """One method's values, by problem and training seed."""
    keys = [*(records[key] for key in problem_keys(records)), training_seeds(records).rename("seed")]
    return records[measure].astype(float).groupby(keys, sort=False).mean().dropna().unstack("seed")


def _variance_terms(means: FloatArray) -> list[tuple[float, int]]:
    """The variance of the mean of `means`, with its degrees of freedom."""
    return [(float(means.var(ddof=1)) / len(means), len(means) - 1)] if len(means) > 1 else []


def _estimate(by_problem: FloatArray, *by_seed: FloatArray) -> Estimate:
    """Student's t over problems. Where there are several seeds their spread is added, with Satterthwaite's freedom.

    All seeds meet the same problems, so taking each pair of the two as a sample would overstate what is known.
    """
    mean = float(by_problem.mean()) if len(by_problem) else np.nan
    terms = [term for means in (by_problem, *by_seed) for term in _variance_terms(means)]
    variance = sum(part for part, _ in terms)
    if len(by_problem) < 2:
        return Estimate(mean, np.nan, np.nan)
    if variance <= _TIE**2:
        return Estimate(mean, 0.0, float(abs(mean) <= _TIE))
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in terms)
    error = variance**0.5
    margin = error * stats.t.ppf((1 + CONFIDENCE) / 2, freedom)
    return Estimate(mean, float(margin), float(2 * stats.t.sf(abs(mean) / error, freedom)))


def mean_gap(gaps: pd.DataFrame) -> Estimate:
    return _estimate(gaps.mean(axis=1).to_numpy(), gaps.mean(axis=0).to_numpy())


def paired(gaps: pd.DataFrame, baseline: pd.DataFrame) -> PairedComparison:
    """The two methods on the problems that both were given, each problem by its mean over seeds."""
    differences = (gaps.mean(axis=1) - baseline.mean(axis=1)).dropna().to_numpy()
    differences = np.where(np.abs(differences) <= _TIE, 0.0, differences)
    return PairedComparison(
        difference=_estimate(differences, gaps.mean(axis=0).to_numpy(), baseline.mean(axis=0).to_numpy()),
        wilcoxon_p=float(stats.wilcoxon(differences[differences != 0]).pvalue) if differences.any() else 1.0,
        wins=int((differences < 0).sum()),
        ties=int((differences == 0).sum()),
        losses=int((differences > 0).sum()),
    )
