import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lightning_magnet as lm
from lightning_magnet.files.reading import problem_from_dict
from tests.scheduling.oracle import tiny_problems
from tests.support import scheduling

FIELDS = {
    "duration": [[4, 6], [3, None], [5, 2]],
    "location": [[1, 1], [1, 2], [3, 3]],
    "safety_radius": 1,
    "deadlines": [{"task": 1, "time": 8}],
    "waits": [{"task": 2, "after": 0, "delay": 3}],
}
PROBLEM = lm.SchedulingProblem(**FIELDS)


def rows(*entries):
    return [dict(zip(("task", "robot", "start", "finish"), entry)) for entry in entries]


@pytest.mark.parametrize(
    ("plan", "broken"),
    [
        (rows((0, 0, 0), (1, 0, 4), (2, 1, 7)), []),
        (rows((0, 0, 0), (1, 0, 4)), ["task 2 is not scheduled"]),
        (rows((0, 0, 0), (1, 1, 4), (2, 1, 7)), ["robot 1 cannot do task 1"]),
        (rows((0, 0, 0), (1, 0, 6), (2, 1, 7)), ["must finish by 8"]),
        (rows((0, 0, 0), (1, 0, 4), (2, 1, 6.5)), ["at least 3 after task 0"]),
        (rows((0, 1, 0), (1, 0, 0), (2, 1, 9)), ["within the safety radius"]),
        (rows((0, 0, 0), (1, 0, 5), (2, 0, 7)), ["overlap on robot 0"]),
        (rows((0, 0, -1), (1, 0, 4, 6), (2, 1, 7)), ["before 0", "takes 3 on robot 0, but is given 2"]),
    ],
)
def test_the_checker_names_each_broken_constraint(plan, broken):
    violations = lm.check(PROBLEM, plan).violations
    assert len(violations) == len(broken) and all(part in found for part, found in zip(broken, violations))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"duration": [[1, 2], [3]]}, "rows of different lengths"),
        ({"duration": [[1], [-2], [3]]}, "duration of task 1 on robot 0 is -2"),
        ({"duration": [[1], [np.nan], [3]]}, "duration of task 1 on robot 0 is nan"),
        ({"location": [[1, 1]]}, "location must be an x and a y per task"),
        ({"deadlines": [{"task": 9, "time": 1}]}, r"deadlines\[0\]: there is no task 9"),
        ({"waits": [{"task": 1, "afer": 0}]}, "Did you mean 'after'"),
        ({"duration": np.ones((6000, 1))}, "past the limit"),
    ],
)
def test_bad_fields_are_refused_by_place_and_cause(change, message):
    with pytest.raises(lm.InputError, match=message):
        problem_from_dict(FIELDS | change)


@given(tiny_problems())
def test_the_json_form_round_trips(problem):
    again = problem_from_dict(problem.to_dict())
    for name in ("duration", "location", "deadline", "release", "available", "waits", "safety_radius"):
        np.testing.assert_array_equal(getattr(again, name), getattr(problem, name))


def test_the_generator_draws_the_published_rates():
    problem = scheduling((2000, 10))
    assert (problem.duration.min(), problem.duration.max(), problem.location.max()) == (1, 10, 5)
    assert 430 < np.isfinite(problem.deadline).sum() < 570 and 430 < len(problem.waits) < 570


def test_the_four_files_are_one_based_and_the_first_task_waits(tmp_path):
    for part, text in {"dur": "4 6\n3 5\n", "ddl": "2 8\n", "wait": "2 1 3\n", "loc": "1 1\n1 2\n"}.items():
        (tmp_path / f"a_{part}.txt").write_text(text)
    problem = lm.read(tmp_path / "a_wait.txt")
    assert (problem.waits, problem.deadline.tolist(), problem.safety_radius) == (((1, 0, 3),), [np.inf, 8], 1)
    (tmp_path / "a_ddl.txt").unlink()
    with pytest.raises(lm.InputError, match=r"a_ddl\.txt: there is no such file"):
        lm.read(tmp_path / "a_dur.txt")


@pytest.mark.parametrize("text", ["2 2\n2 1 0 3 2 0 1 1 2\n1 1 1 4\n", "2 2 1.3\n2 1 1 3 2 1 1 2 2\n1 1 2 4\n\n"])
def test_job_shop_files_may_count_machines_from_0_or_1(tmp_path, text):
    (tmp_path / "shop.fjs").write_text(text)
    expected = lm.SchedulingProblem([[3, None], [1, 2], [None, 4]], waits=[{"task": 1, "after": 0}])
    assert lm.read(tmp_path / "shop.fjs").to_dict() | {"robots": None} == expected.to_dict() | {"robots": None}
    (tmp_path / "shop.fjs").write_text(text.strip()[:-2])
    with pytest.raises(lm.InputError, match=r"line 3: .* cut off"):
        lm.read(tmp_path / "shop.fjs")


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


def test_a_deadline_that_a_started_task_will_miss_is_the_conflict():
    result = lm.replan(lm.SchedulingProblem(**NAMED, deadlines=[{"task": "a", "time": 3}]), PLAN, 1)
    assert result.status == "infeasible" and "task 'a' must finish by 3" in result.conflict[0]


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


def test_one_huge_task_does_not_loosen_the_others_deadlines():
    problem = lm.SchedulingProblem([[1e10], [3], [3]], deadlines=[{"task": task, "time": 3} for task in (1, 2)])
    assert lm.solve(problem).status == "infeasible"
