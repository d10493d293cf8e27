import numpy as np

import lightning_magnet as lm
from tests.support import scheduling


def test_the_shipped_model_beats_the_rule_and_is_indifferent_to_units():
    optimal = [
        result for seed in range(900, 930) if (result := lm.solve(scheduling(seed=seed), "exact")).plan is not None
    ]
    problems = [result.problem for result in optimal]

    def ratio(method, samples):
        found = lm.solve_many(problems, method, samples=samples)
        return np.mean([(each.objective or 2 * best.objective) / best.objective for each, best in zip(found, optimal)])

    assert ratio("learned", 64) < 1.02 and ratio("learned", 1) < ratio("dispatch", 1)
    hours, seconds = (
        lm.SchedulingProblem(problems[0].duration * unit, problems[0].location, 1) for unit in (0.25, 900)
    )
    assert lm.solve(hours, "learned").objective * 3600 == lm.solve(seconds, "learned").objective
