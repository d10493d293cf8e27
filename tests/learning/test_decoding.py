"""The loop that draws samples and keeps the best, under a decoder whose plans are known."""

import pytest

import lightning_magnet as lm
from lightning_magnet.assignment.plan import Assignment
from tests.support import assignment, scheduling


class Scripted(lm.Decoder):
    """Sample k attempts task k, and every third sample finds no plan."""

    cpu_room = 20

    def decode(self, model, draws, options):
        return [lm.Outcome(Assignment.from_counts({(0, d.sample): 1}) if d.sample % 3 else None) for d in draws]


@pytest.mark.parametrize(("samples", "best"), [(1, None), (2, 5), (3, 5), (5, 7), (6, 7)])
def test_the_best_of_the_samples_is_kept_across_batches(samples, best):
    model = lm.PlannerModule("magnet").model
    model.decoder = Scripted()
    problem = lm.AssignmentProblem([1], [9, 5, 2, 9, 7, 3])
    assert [each.objective for each in lm.solve_many([problem] * 3, "learned", model=model, samples=samples)] == [
        best
    ] * 3


@pytest.mark.parametrize("problem", [assignment(shape=(1500, 1500)), scheduling((2000, 50))])
def test_a_limit_too_short_for_one_pass_is_refused_with_advice(problem):
    with pytest.raises(lm.InputError, match=r"needs about .* use the method 'auto'"):
        lm.solve(problem, "learned", time_limit=0.5, device="cpu")


def test_a_network_that_is_stopped_says_so():
    problem = assignment(shape=(300, 300))
    result = lm.solve(problem, "learned", progress=lambda _: True)
    assert result.status == "feasible" and "greedy rule made the rest" in result.notes[0]
    unfinished = lm.solve(scheduling((1500, 10)), "learned", progress=lambda _: True)
    assert unfinished.status == "feasible" and "order of urgency" in unfinished.notes[0]
