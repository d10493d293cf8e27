from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.planning.reading import problem_from_dict
from tests.support import ROOT

CELLS = ["ridge", "river", "quarry"]
SEARCH = lm.AssignmentProblem([3], None, [[0.9, 0.9, 0.9]], agents=["drone"], tasks=CELLS, presence=[0.6, 0.3, 0.1])
TWICE = [{"agent": "drone", "task": "ridge", "attempts": 2}]


@pytest.mark.parametrize("method", ["auto", "exact", "greedy"])
def test_a_task_is_worth_its_reward_times_its_presence(method):
    result = lm.solve(replace(SEARCH, capacity=[1], reward=[1, 4, 10]), method)
    assert result.rows == [{"agent": "drone", "task": "river", "attempts": 1}]
    assert result.objective == approx(4 * 0.3 * 0.9)


def test_a_cell_searched_twice_at_ninety_percent_is_not_searched_again():
    result = lm.replan(SEARCH, TWICE)
    assert result.problem.presence == approx([6 / 406, 300 / 406, 100 / 406])
    assert result.rows == [{"agent": "drone", "task": "river", "attempts": 1}]
    assert result.objective == approx(0.9 * 300 / 406)


def test_without_presence_a_failed_task_keeps_its_whole_reward():
    result = lm.replan(replace(SEARCH, presence=None, reward=[0.6, 0.3, 0.1]), TWICE)
    assert result.rows == [{"agent": "drone", "task": "ridge", "attempts": 1}]


def test_the_example_sends_no_drone_back_to_the_shore_that_the_boat_searched_twice():
    problem = lm.read(ROOT / "examples/search-and-rescue.csv")
    made = [{"agent": "Boat", "task": "Lake shore", "attempts": 2}]
    result = lm.replan(problem, made)
    assert result.problem.presence == approx(np.array([3000, 2200, 1000, 2500, 32, 500]) / 9232)
    assert {row["task"] for row in result.rows} == set(problem.tasks) - {"Lake shore"}
    unlearning = replace(problem, reward=problem.presence, presence=None)
    assert "Lake shore" in {row["task"] for row in lm.replan(unlearning, made).rows}


def test_misses_make_somewhere_else_more_likely_too():
    result = lm.replan(replace(SEARCH, presence=[0.5, 0.2, 0.1]), TWICE)
    assert result.problem.presence == approx([5 / 505, 200 / 505, 100 / 505])


def test_the_misses_of_a_lost_agent_count_and_those_of_a_removed_one_are_noted():
    assert lm.replan(SEARCH, TWICE, lost=["drone"]).problem.presence[0] == approx(6 / 406)
    (note,) = lm.replan(replace(SEARCH, agents=["boat"]), TWICE).notes
    assert "'drone' are not counted" in note


def test_a_find_ends_the_search_and_two_finds_are_refused():
    result = lm.replan(SEARCH, TWICE, done=["ridge"])
    assert (result.rows, result.objective, result.status) == ([], 0, "optimal")
    assert "'ridge'" in result.notes[0]
    with pytest.raises(lm.InputError, match="'ridge' and task 'river' are both done"):
        lm.replan(SEARCH, TWICE, done=["ridge", "river"])


def test_certain_misses_everywhere_leave_nothing_to_search():
    problem = lm.AssignmentProblem([5], presence=[0.7, 0.2, 0.1])
    result = lm.replan(problem, [{"agent": 0, "task": task} for task in range(3)])
    assert result.rows == [] and "ruled out" in result.notes[0]


def test_hundreds_of_misses_do_not_underflow():
    made = [{"agent": "drone", "task": cell, "attempts": 400} for cell in CELLS]
    assert lm.replan(replace(SEARCH, capacity=[1201]), made).problem.presence == approx(SEARCH.presence)


def test_presence_survives_json_and_needs_no_reward():
    assert problem_from_dict(SEARCH.to_dict()).worth == approx([0.6, 0.3, 0.1])
    sparse = problem_from_dict({"capacity": [1], "presence": [0.2, 0.4], "pairs": [{"agent": 0, "task": 1}]})
    assert np.array_equal(sparse.reward, [1, 1]) and lm.solve(sparse).objective == approx(0.4)
    assert "presence" not in replace(SEARCH, presence=None).to_dict()


@pytest.mark.parametrize(
    ("presence", "message"),
    [([0.6, 0.6, 0], "sums to 1.2"), ([-0.1, 0, 0], "presence of task 'ridge'"), ([0.5], "one number per task")],
)
def test_impossible_presences_are_refused(presence, message):
    with pytest.raises(lm.InputError, match=message):
        replace(SEARCH, presence=presence)
