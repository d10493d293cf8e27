import numpy as np
import pandas as pd
from pytest import approx
from scipy import stats

import lightning_magnet as lm
from lightning_magnet.evaluation.statistics import gaps_of, mean_gap, paired, with_failures_counted
from lightning_magnet.reports.paper_tables import across_table


def test_with_one_seed_the_interval_and_the_tests_are_scipys():
    ours, theirs = np.random.default_rng(0).random((2, 30))
    theirs[:4] = ours[:4]
    found, expected = paired(pd.DataFrame(ours), pd.DataFrame(theirs)), stats.ttest_rel(ours, theirs)
    difference = found.difference
    assert (difference.mean - difference.margin, difference.mean + difference.margin) == approx(
        expected.confidence_interval()
    )
    assert (difference.p_value, found.wilcoxon_p) == approx(
        (expected.pvalue, stats.wilcoxon(ours[4:], theirs[4:]).pvalue)
    )
    assert (found.wins, found.ties, found.win_rate) == ((ours < theirs).sum(), 4, (ours < theirs).mean())


def test_the_interval_covers_the_truth_when_seeds_differ():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        gaps = rng.normal(0, 1, (40, 1)) + rng.normal(0, 0.3, 5) + rng.normal(0, 0.3, (40, 5))
        estimate = mean_gap(pd.DataFrame(gaps))
        covered += abs(estimate.mean) <= estimate.margin
    assert 0.92 <= covered / 400 <= 0.98


def test_a_failure_counts_and_the_best_of_each_test_set_is_bold():
    records = pd.DataFrame(
        {
            "method": ["a"] * 4 + ["b"] * 4 + ["exact (labels)"] * 4,
            "test": ["x", "x", "y", "y"] * 3,
            "problem": [0, 1] * 6,
            "seed": 0,
            "gap": [0.1, 0.1, 0.0, np.nan, 0.2, 0.2, 0.3, 0.3, 0, 0, 0, 0],
        }
    )
    assert gaps_of(with_failures_counted(records, "gap")[2:4]).to_numpy().tolist() == [[0], [1]]
    rows = [line for line in across_table("t", "T", records, "test").latex().splitlines() if line[:3] in ("a &", "b &")]
    assert [["textbf" in cell for cell in row.split("&")] for row in rows] == [
        [False, True, False],
        [False, False, True],
    ]


def test_a_plan_that_drops_more_than_the_label_is_a_failure_however_short_it_is():
    problem = lm.SchedulingProblem([[2], [3]], values=[{"task": 1, "value": 5}])
    label = lm.Example(problem, lm.solve(problem).plan, objective=5)
    assert (label.gap_of(6, dropped_value=0), label.gap_of(2, dropped_value=5)) == (approx(0.2), None)
