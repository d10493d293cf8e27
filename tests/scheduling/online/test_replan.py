import math
import random
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.scheduling.fields import FIELD_NAMED
from lightning_magnet.scheduling.online.remaining import Snapshot
from tests.scheduling.oracle import mixed_fields, rows, tiny_problems

CASES = Path(__file__).parents[1] / "cases" / "replan"
NAMED = {"duration": [[4, 4], [4, 4], [2, 2], [3, 3]], "tasks": list("abcd"), "robots": ["r", "s"]}
PLAN = rows(("a", "r", 0, 4), ("c", "s", 0, 2), ("b", "s", 2, 6), ("d", "r", 4, 7))


def replanned(now, lost=(), **changes):
    return [
        tuple(row.values()) for row in lm.replan(lm.SchedulingProblem(**NAMED | changes), PLAN, now, lost=lost).rows
    ]


def test_an_overrun_keeps_its_start_and_holds_up_what_followed_it():
    expected = [("c", "s", 0, 2), ("a", "r", 0, 9), ("b", "s", 2, 6), ("d", "s", 6, 9)]
    assert replanned(5, duration=[[9, 4], [4, 4], [2, 2], [3, 3]]) == expected


def test_a_lost_robot_keeps_its_finished_work_and_gives_up_the_rest():
    for found in (replanned(3, lost=["s"]), replanned(3, robots=["r"], duration=[[4], [4], [2], [3]])):
        assert found[:2] == [("c", "s", 0, 2), ("a", "r", 0, 4)]
        assert {row[1] for row in found[2:]} == {"r"} and found[-1][3] == 11


def test_a_new_robot_and_task_start_no_earlier_than_now():
    duration = [[4, 4, None], [4, 4, None], [2, 2, None], [3, 3, None], [9, 9, 1]]
    assert ("e", "t", 3, 4) in replanned(3, duration=duration, tasks=list("abcde"), robots=list("rst"))


def test_a_deadline_that_a_started_task_misses_is_noted_and_the_rest_is_planned():
    result = lm.replan(lm.SchedulingProblem(**NAMED, deadlines=[{"task": "a", "time": 3}]), PLAN, 1)
    assert result.objective == 7 and "task 'a' must finish by 3" in result.notes[0]


def test_a_deadline_that_passed_before_its_task_began_is_noted_but_one_still_ahead_binds():
    missed = lm.replan(lm.SchedulingProblem(**NAMED, deadlines=[{"task": "d", "time": 2}]), PLAN, 3)
    assert missed.objective == 7 and missed.notes[0].startswith("already missed: task 'd' must finish by 2")
    ahead = lm.SchedulingProblem(**NAMED, deadlines=[{"task": "d", "time": 5}])
    assert lm.replan(ahead, PLAN, 3).conflict[0] == "task 'd' must finish by 5"
    assert lm.replan(ahead, PLAN, 3, do_what_fits=True).dropped == ("d",)


@given(tiny_problems(), st.floats(0, 1.1))
def test_replanning_an_optimal_schedule_keeps_its_past_and_its_makespan(problem, share):
    first = lm.solve(problem, "exact")
    if first.plan is not None:
        now = share * first.objective
        again = lm.replan(problem, first, now, method="exact")
        assert again.objective == pytest.approx(first.objective)
        assert [r["task"] for r in again.rows if r["start"] < now * (1 - 1e-9)] == [
            r["task"] for r in first.rows if r["start"] < now * (1 - 1e-9)
        ]


def test_new_availability_and_waits_do_not_undo_finished_work():
    late = {"available": [{"robot": "s", "time": 40}], "waits": [{"task": "c", "after": "d"}]}
    assert replanned(30, **late) == [("c", "s", 0, 2), ("a", "r", 0, 4), ("b", "s", 2, 6), ("d", "r", 4, 7)]


def test_a_name_in_another_case_is_a_slip_and_not_a_lost_robot():
    with pytest.raises(lm.InputError, match="unknown robot 's'"):
        replanned(3, robots=["r", "S"])


def starts(listed, before):
    return {(row["task"], row["robot"]): row["start"] for row in listed if row["start"] < before}


@pytest.mark.parametrize(
    ("name", "now", "clash"),
    [
        ("new-wait", 40, "task 'Tank roof' must start after task 'Pump 1' finishes"),
        ("cannot", 40, "robot 'Drone' cannot do task 'Tank roof'"),
        ("radius", 45, "overlap within the safety radius of 40"),
        ("overrun", 60, "task 'Close feed valve' must start after task 'Gas survey' finishes"),
        ("overrun", 40, "task 'Close feed valve' must start after task 'Gas survey' finishes"),
    ],
)
def test_started_work_stays_and_its_clashes_are_listed(name, now, clash):
    problem = lm.read(CASES / f"{name}.csv")
    followed = lm.SCHEDULING.formats.plan_rows(CASES / "shift.csv").values()
    result = lm.replan(problem, CASES / "shift.csv", now)
    assert len(result.rows) == problem.shape[0] and starts(result.rows, now) == starts(followed, now)
    assert any(clash in note for note in result.notes)


def test_a_task_whose_robot_was_busy_with_an_overrun_runs_from_now():
    result = lm.replan(lm.read(CASES / "late-changed.csv"), CASES / "late-plan.csv", 18)
    assert result.rows[-1] == {"task": "Pump 2", "robot": "Drone", "start": 18, "finish": 38}
    assert "task 'Gas survey' must finish by 15" in result.notes[0]


@pytest.mark.parametrize("seed", range(120))
def test_no_change_of_constraints_moves_started_work_or_loosens_the_rest(seed):
    rng = random.Random(seed)
    fields = mixed_fields(seed, most_tasks=6)
    first = lm.solve(lm.SchedulingProblem(**fields), "dispatch", do_what_fits=True)
    # Another problem of the same shape gives every constraint but the durations a new value.
    others = (mixed_fields(other, most_tasks=6) for other in range(1000 * seed, 10**9))
    shape = len(fields["duration"]), len(fields["duration"][0])
    changed = next(each for each in others if (len(each["duration"]), len(each["duration"][0])) == shape)
    changed["duration"] = [[None if rng.random() < 0.1 else time for time in row] for row in fields["duration"]]
    problem = lm.SchedulingProblem(**changed)
    now = rng.random() * max((row["finish"] for row in first.rows), default=0)
    result = lm.replan(problem, first, now, do_what_fits=True)
    assert starts(result.rows, now) == starts(first.rows, now)
    past = [f"task {task}" for task, _ in starts(first.rows, now)]
    for violation in lm.check(result.problem, result).violations:
        assert "shift" in violation or any(task in violation for task in past)


ROAD = lm.SchedulingProblem(
    [1, 1], location=[[10, 0], [0, 3]], speed=[1], home=[[0, 0]], tasks=["far", "urgent"], robots=["r"]
)
TO_FAR = rows(("far", "r", 10, 11))


def test_a_robot_turns_from_where_it_is_and_loses_nothing_if_it_goes_on():
    turned = lm.replan(replace(ROAD, deadlines=[{"task": "urgent", "time": 12}]), TO_FAR, 4)
    assert turned.rows[0]["start"] == approx(4 + math.dist((4, 0), (0, 3)))
    assert lm.replan(ROAD, TO_FAR, 9).rows[0] == TO_FAR[0]


def test_on_a_matrix_a_robot_ends_its_leg_before_it_turns():
    roads = replace(ROAD, distance=[[0, 11, 10], [11, 0, 3], [10, 3, 0]], releases=[{"task": "far", "time": 99}])
    assert lm.replan(roads, TO_FAR, 4).rows[0]["start"] == 21


def test_a_robot_on_its_way_home_is_sent_from_there_and_its_return_still_counts():
    result = lm.replan(replace(ROAD, return_home=True), TO_FAR, 17)
    assert (result.status, result.objective) == ("optimal", approx(17 + 5 + 1 + 3))


def test_a_robot_bound_for_a_cancelled_task_is_given_time_to_come_back():
    result = lm.replan(ROAD, rows(("gone", "r", 8, 9), ("far", "r", 20, 21)), 4)
    assert result.rows[0]["start"] == 4 + 4 + 3 and "no longer in the problem" in result.notes[0]


def test_a_task_cancelled_by_a_value_of_zero_still_tells_where_its_robot_is():
    result = lm.replan(replace(ROAD, values=[{"task": "far", "value": 0}]), TO_FAR, 4)
    assert result.dropped == ("far",) and result.rows[0]["start"] == approx(4 + 5)


def test_the_task_that_a_robot_was_last_at_cannot_be_deleted_but_earlier_ones_can():
    plan = rows(("gone", "r", 8, 9), ("far", "r", 20, 21))
    with pytest.raises(lm.InputError, match="robot 'r' was last at task 'gone'"):
        lm.replan(ROAD, plan, 10)
    assert lm.replan(ROAD, plan, 21).rows[1]["start"] == approx(21 + math.dist((10, 0), (0, 3)))


def test_a_finish_in_the_plan_that_the_problem_overrules_is_noted():
    result = lm.replan(lm.SchedulingProblem(**NAMED), rows(("a", "r", 0, 9), ("c", "s", 0, 2)), 5)
    assert result.notes == ("task 'a' ends at 4 by its duration in the problem, not at 9 as in the plan",)


def test_a_robot_is_not_stranded_if_a_task_lies_on_a_quicker_way_home():
    distance = [[0, 1, 50], [1, 0, 1], [1, 50, 0]]
    roads = replace(ROAD, distance=distance, return_home=True, shift_ends=[{"robot": "r", "time": 10}])
    result = lm.replan(roads, rows(("far", "r", 1, 2), ("urgent", "r", 3, 4)), 1.5)
    assert (result.objective, result.notes) == (5, ())


def test_a_team_that_loses_a_member_starts_its_task_again():
    problem = lm.SchedulingProblem([5], robots=["r", "s", "t"], team_size=[2], time_unit="min")
    result = lm.replan(problem, rows((0, "r", 0), (0, "s", 0)), 3, lost="s")
    assert starts(result.rows, 9) == {(0, "r"): 3, (0, "t"): 3} and result.problem.time_unit == "min"


@pytest.mark.parametrize("seed", range(60))
def test_replanning_an_optimal_schedule_with_any_features_loses_nothing(seed):
    first = lm.solve(lm.SchedulingProblem(**mixed_fields(seed)), do_what_fits=True)
    now = random.Random(seed).random() * max((row["finish"] for row in first.rows), default=0)
    again = lm.replan(first.problem, first, now)
    assert lm.check(first.problem, again).feasible and all("soft deadlines" in note for note in again.notes)
    assert (again.dropped_value, again.objective) == approx((first.dropped_value, first.objective), abs=1e-5)


@pytest.mark.parametrize("options", [{}, {"fresh": True}, {"method": "exact"}, {"freeze": 50}])
def test_a_value_of_zero_cancels_a_task_although_it_would_cost_nothing(options):
    problem = lm.read([CASES / "cancel/tasks-b-cancelled.csv", CASES / "cancel/robots.csv"])
    result = lm.replan(problem, CASES / "cancel/plan.csv", 2, **options)
    assert {row["task"] for row in result.rows} == {"a", "long"} and result.dropped == ("b",)


def test_a_robot_bound_for_a_task_that_is_cancelled_by_name_turns_from_where_it_is():
    result = lm.replan(ROAD, TO_FAR, 4, cancel="far")
    assert [(row["task"], row["start"]) for row in result.rows] == [("urgent", approx(4 + 5))]


def test_a_cancelled_task_takes_optional_followers_with_it_and_a_required_one_is_refused():
    chain = lm.SchedulingProblem(**NAMED, waits=[{"task": "d", "after": "b"}, {"task": "b", "after": "c"}])
    with pytest.raises(lm.InputError, match="task 'c' is cancelled, but task 'b' must wait for it"):
        lm.replan(chain, PLAN, 0, cancel="c")
    result = lm.replan(replace(chain, values=[{"task": task, "value": 2} for task in "bd"]), PLAN, 0, cancel="c")
    assert (result.dropped, result.dropped_value, result.status) == (("b", "c", "d"), 4, "optimal")
    assert "task 'd' is dropped, since it must wait for task 'c'" in result.notes[1]


def test_a_task_of_no_value_stays_as_a_step_towards_one_that_has_some():
    steps = lm.SchedulingProblem(**NAMED, waits=[{"task": "d", "after": "c"}], values=[{"task": "c", "value": 0}])
    assert lm.replan(steps, PLAN, 0).dropped == ()


def test_a_cancelled_task_that_has_started_stays_unless_its_robot_is_lost():
    problem = lm.SchedulingProblem(**NAMED)
    result = lm.replan(problem, PLAN, 1, cancel="a")
    assert result.dropped == () and "stays although it is cancelled" in result.notes[0]
    assert lm.replan(problem, result, 2, lost="r").dropped == ("a",)


def test_a_cancelled_task_cannot_be_pinned():
    with pytest.raises(lm.InputError, match="task 'd' is pinned, but is cancelled"):
        lm.replan(lm.SchedulingProblem(**NAMED), PLAN, 1, cancel="d", pinned="d")


def test_with_no_time_to_search_a_lost_robots_tasks_follow_the_others_which_stay():
    problem = lm.SchedulingProblem([[1 + (task * robot) % 5 for robot in range(6)] for task in range(60)])
    first = lm.solve(problem, "dispatch")
    result = lm.replan(problem, first, 0, lost=[0], time_limit=0)
    assert {change.before for change in result.changes} == {(0,)} and len(result.rows) == 60


@pytest.mark.parametrize("seed", range(20))
def test_a_replan_and_a_fleet_pass_every_field_on_to_the_remaining_problem(seed, monkeypatch):
    posed, pose = [], Snapshot.remaining_problem
    monkeypatch.setattr(Snapshot, "remaining_problem", lambda snapshot: posed.append(pose(snapshot)) or posed[-1])
    form = mixed_fields(seed) | {"deadlines": [], "releases": [], "waits": [], "team_size": None}
    form["duration"] = [[time or 1 for time in row] for row in form["duration"]]
    form["values"] = [{"task": task, "value": 1 + task} for task in range(len(form["duration"]))]
    problem = lm.SchedulingProblem(**form)
    lm.replan(problem, [], 0, method="dispatch")
    lm.simulate(problem, "rule")
    for remaining in posed[0], posed[1]:
        for name in FIELD_NAMED.keys() - {"home", "request", "release", "available"}:
            assert remaining.cells(name) == problem.cells(name)
