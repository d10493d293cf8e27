"""Steady re-plans: what they keep, what they list as changed, and pins and freezes."""

import json
import random
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.scheduling.generators import tours
from lightning_magnet.scheduling.online.replanning.changes import changes
from tests.scheduling.oracle import best_of_fields, mixed_fields, rows

pytestmark = pytest.mark.bounds


def two_robots(durations, **more):
    return lm.SchedulingProblem(durations, tasks=list("abcde")[: len(durations)], robots=["r", "s"], **more)


def listed(result):
    return [(change.task, change.kind, change.before, change.after) for change in result.changes]


ALL_ON_R = rows(("a", "r", 0), ("b", "r", 10), ("c", "r", 20), ("d", "r", 30))


@given(st.permutations(range(7)))
def test_the_reordered_tasks_are_the_fewest_that_account_for_the_new_order(order):
    reordered = {change.task for change in changes([(t, 0) for t in range(7)], [(t, 0) for t in order])}
    rising = [part for size in range(8) for part in combinations(order, size) if list(part) == sorted(part)]
    assert tuple(task for task in order if task not in reordered) in rising
    assert len(reordered) == 7 - len(rising[-1])


@pytest.mark.parametrize("method", ["auto", "dispatch", "exact"])
def test_a_change_that_gains_little_is_not_made_and_the_plan_is_not_called_optimal(method):
    problem = two_robots([[1000, 999], [999, 1000]])
    old = rows(("a", "r", 0), ("b", "s", 0))
    steady, fresh = (lm.replan(problem, old, 0, method=method, fresh=fresh) for fresh in (False, True))
    assert (steady.objective, steady.status, steady.changes) == (1000, "feasible", ())
    assert fresh.objective == 999
    assert sorted(listed(fresh)) == [("a", "moved", ("r",), ("s",)), ("b", "moved", ("s",), ("r",))]


def test_changes_that_really_gain_are_made_and_no_others():
    result = lm.replan(two_robots([10] * 4), ALL_ON_R, 0)
    assert (result.objective, result.status) == (20, "optimal")
    assert [change.kind for change in result.changes] == ["moved", "moved"]


def test_a_more_valuable_task_displaces_a_planned_one_but_a_barely_better_one_does_not():
    def with_value(value):
        due = [{"task": task, "time": 10} for task in "ab"]
        values = [{"task": "a", "value": 100}, {"task": "b", "value": value}]
        return listed(lm.replan(two_robots([[10, None]] * 2, deadlines=due, values=values), rows(("a", "r", 0)), 0))

    assert with_value(150) == [("b", "added", (), ("r",)), ("a", "dropped", ("r",), ())]
    assert with_value(101) == []


def test_one_new_task_among_forty_changes_few_of_them_and_costs_little():
    whole = tours((41, 6), np.random.default_rng(0))
    old = lm.solve(replace(whole, duration=whole.duration[:40], location=whole.location[:40]))
    steady, fresh = (lm.replan(whole, old, 0, fresh=fresh) for fresh in (False, True))
    robot = {row["task"]: row["robot"] for row in old.rows}
    moved = {row["task"] for row in steady.rows if robot.get(row["task"], row["robot"]) != row["robot"]}
    assert moved == {change.task for change in steady.changes if change.kind == "moved"}
    assert len(steady.changes) <= 1 + 6 and steady.objective <= 1.05 * fresh.objective
    assert lm.replan(whole, old, 0).rows == steady.rows


@pytest.mark.parametrize("seed", range(40))
def test_from_any_old_plan_a_replan_is_feasible_and_claims_only_what_enumeration_confirms(seed):
    fields = mixed_fields(seed)
    problem = lm.SchedulingProblem(**fields)
    rng = random.Random(seed)
    old = rows(*((task, rng.randrange(problem.shape[1]), rng.random()) for task in range(problem.shape[0])))
    result, best = lm.replan(problem, old, 0), best_of_fields(fields)
    assert (result.plan is None) == (best is None)
    if result.status == "optimal":
        assert (result.dropped_value or 0, result.objective) == approx(best, abs=1e-5)


@pytest.mark.parametrize("fresh", [False, True])
def test_pinned_tasks_keep_their_robots_and_nothing_is_then_proved(fresh):
    result = lm.replan(two_robots([10] * 4), ALL_ON_R, 0, pinned=["a", "b", "d"], fresh=fresh)
    assert [row["task"] for row in result.rows if row["robot"] == "s"] == ["c"]
    assert (result.objective, result.status, result.bound) == (30, "feasible", None)


@pytest.mark.parametrize("fresh", [False, True])
def test_frozen_tasks_keep_their_starts_and_an_idle_robot_may_still_work(fresh):
    problem = two_robots([10] * 5, deadlines=[{"task": "e", "time": 15}], time_unit="min")
    result = lm.replan(problem, ALL_ON_R, 5, freeze="0.3 h", fresh=fresh)
    found = {row["task"]: (row["robot"], row["start"]) for row in result.rows}
    assert found == {"a": ("r", 0), "b": ("r", 10), "c": ("r", 20), "e": ("s", 5), "d": ("s", 15)}


@pytest.mark.parametrize("seed", range(40))
def test_with_any_features_held_tasks_stay_as_they_were(seed):
    first = lm.solve(lm.SchedulingProblem(**mixed_fields(seed, most_tasks=6)), "edf", do_what_fits=True)
    wanted = [row for row in first.rows if first.problem.value[row["task"]]]
    now, until = sorted(np.random.default_rng(seed).uniform(0, max((row["finish"] for row in wanted), default=0), 2))
    pinned = [row["task"] for row in wanted[-1:]]
    again = lm.replan(first.problem, first, now, fresh=seed % 4 == 0, pinned=pinned, freeze=until - now)
    starts = {(row["task"], row["robot"]): row["start"] for row in again.rows}
    for row in wanted:
        if row["start"] < until:
            assert starts[row["task"], row["robot"]] == approx(row["start"])
        assert row["task"] not in pinned or (row["task"], row["robot"]) in starts


def test_a_freeze_gives_way_to_an_overrun_and_to_a_lost_robot():
    late = lm.replan(two_robots([14, 10, 10, 10]), ALL_ON_R, 5, freeze=10)
    assert {"task": "b", "robot": "r", "start": 14, "finish": 24} in late.rows
    lost = lm.replan(two_robots([10] * 4), ALL_ON_R, 10, freeze=5, lost=["r"])
    assert lost.notes == ("task 'b' cannot be done as planned, so it is not frozen",)
    assert [change.kind for change in lost.changes] == ["moved"] * 3


def test_holds_that_rule_out_every_plan_are_named_in_the_conflict():
    problem = two_robots([10] * 4, deadlines=[{"task": task, "time": 10} for task in "ab"])
    assert "task 'b' is pinned to its robots" in lm.replan(problem, ALL_ON_R, 0, pinned=["a", "b"]).conflict


@pytest.mark.parametrize(
    "changes",
    [
        {"deadlines": [{"task": "d", "time": 20}], "places": [None, "bay", None, "bay"]},
        {"deadlines": [{"task": "d", "time": 25}], "waits": [{"task": "d", "after": "b"}]},
    ],
)
def test_a_conflict_calls_frozen_tasks_frozen_and_gives_them_no_deadline_or_release(changes):
    conflict = lm.replan(two_robots([10] * 4, **changes), ALL_ON_R, 5, freeze=10).conflict
    about_b = [line for line in conflict if line.startswith("task 'b'")]
    assert about_b == ["task 'b' is frozen from 10 to 20"]
    assert any(line.startswith("task 'd' must finish by") for line in conflict)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pinned": ["z"]}, "pinned: unknown task 'z'"),
        ({"pinned": ["e"]}, "task 'e' is pinned, but is not in the plan"),
        ({"pinned": ["b"], "lost": ["r"]}, "task 'b' is pinned to robot 'r', which can no longer do it"),
        ({"freeze": -1}, "freeze is -1"),
        ({"freeze": "10 min"}, "the durations have no unit"),
    ],
)
def test_a_hold_that_cannot_be_honoured_is_refused(settings, message):
    with pytest.raises(lm.InputError, match=message):
        lm.replan(two_robots([10] * 5), ALL_ON_R, 5, **settings)


def test_an_assignment_refuses_holds():
    with pytest.raises(lm.InputError, match="assignment plans cannot be pinned or frozen"):
        lm.replan(lm.AssignmentProblem(capacity=[1], reward=[4], probability=[[0.5]]), [], pinned=[0])


def test_the_command_lists_the_changes_and_its_output_is_still_a_plan(tmp_path, magnet):
    problem, old, new = tmp_path / "problem.json", tmp_path / "old.json", tmp_path / "new.json"
    problem.write_text(json.dumps(two_robots([10] * 4).to_dict()))
    old.write_text(json.dumps(ALL_ON_R))
    status, out, _ = magnet("replan", problem, old, "--now", 5, "--freeze", 10, "--pin", "d", "--output", new)
    assert status == 0 and "task 'c' is moved from robot 'r' to 's'" in out
    assert json.loads(new.read_text())["changes"] == [{"task": "c", "kind": "moved", "before": ["r"], "after": ["s"]}]
    assert magnet("check", problem, new)[0] == 0
