import pickle
from dataclasses import FrozenInstanceError, fields, replace

import numpy as np
import pytest
from hypothesis import given

import lightning_magnet as lm
from lightning_magnet.planning.reading import problem_from_dict
from tests.scheduling.oracle import mixed_fields, rows, tiny_problems
from tests.support import scheduling

FIELDS = {
    "duration": [[4, 6], [3, None], [5, 2]],
    "location": [[1, 1], [1, 2], [3, 3]],
    "safety_radius": 1,
    "deadlines": [{"task": 1, "time": 8}],
    "waits": [{"task": 2, "after": 0, "delay": 3}],
}
PROBLEM = lm.SchedulingProblem(**FIELDS)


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


def test_one_huge_task_does_not_loosen_the_others_deadlines():
    problem = lm.SchedulingProblem([[1e10], [3], [3]], deadlines=[{"task": task, "time": 3} for task in (1, 2)])
    assert lm.solve(problem).status == "infeasible"


MOVING = {
    "duration": [[10, 10, 10], [20, 25, 20], [5, 5, 5]],
    "location": [[0, 30], [40, 30], [40, 0]],
    "speed": [2, 1, 0.5],
    "home": [[0, 0], [0, 0], [40, 5]],
    "return_home": True,
    "skills": [["camera"], ["camera", "lift"], ["lift"]],
    "needs": [{"camera": 1}, {"lift": 2}, {}],
    "shift_ends": [{"robot": 0, "time": 95}],
    "soft_deadlines": [{"task": 0, "time": 21}],
    "values": [{"task": 2, "value": 5}],
    "objective": {"makespan": 1, "travel": 0.1, "lateness": 5},
}
TEAM = [(1, 1, 50), (1, 2, 50)]


def test_the_objective_weighs_the_way_home_every_leg_and_the_lateness():
    verdict = lm.check(lm.SchedulingProblem(**MOVING), rows((0, 0, 15), *TEAM))
    assert verdict.terms == {"makespan": 125, "travel": 230, "lateness": 4}
    assert (verdict.objective, verdict.dropped, verdict.dropped_value, verdict.violations) == (168, (2,), 5, ())


@pytest.mark.parametrize(
    ("change", "plan", "broken"),
    [
        ({}, [(0, 0, 14), *TEAM], "robot 0 cannot travel from home to task 0 before 15"),
        ({}, [(0, 0, 15), (2, 0, 49), *TEAM], "robot 0 cannot travel from task 0 to task 2 before 50"),
        ({}, [(0, 0, 71), *TEAM], "robot 0 must be home by 95"),
        ({}, [(0, 0, 15), (1, 1, 50), (1, 2, 51)], "must start together"),
        ({}, [(0, 0, 15), (1, 1, 50), (1, 2, 50, 70)], "task 1 takes 25 on robot 2, but is given 20"),
        ({}, [(0, 2, 300), *TEAM], "task 0 needs 1 with the skill 'camera', but has 0"),
        ({"team_size": [1, 3, 1]}, [(0, 0, 15), *TEAM], "task 1 needs a team of 3 with 2 x 'lift', but has 2"),
        ({"needs": None, "team_size": [1, 2, 1]}, [(0, 0, 15), TEAM[0], TEAM[0]], "same robot twice"),
        ({"waits": [{"task": 0, "after": 2}]}, [(0, 0, 15), *TEAM], "waits for task 2, which is dropped"),
        ({"safety_radius": [0, 40, 0]}, [(0, 0, 55), *TEAM], "within the safety radius of 40"),
        ({"places": ["pit", "pit", None]}, [(0, 0, 55), *TEAM], "overlap in the place 'pit'"),
        ({"distance": np.triu(np.full((6, 6), 400))}, [(0, 0, 0), *TEAM], "robot 0 must be home by 95"),
    ],
)
def test_the_checker_names_what_moving_robots_break(change, plan, broken):
    assert broken in lm.check(lm.SchedulingProblem(**MOVING | change), rows(*plan)).violations[0]


def test_a_height_counts_in_travel_and_in_the_safety_radius():
    stacked = lm.SchedulingProblem([1, 1], [[3, 0, 4], [3, 0, -4]], 7, speed=[1, 1], home=[[0, 0, 0]] * 2)
    assert lm.solve(stacked).objective == 6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"speed": [2, 0, 1]}, "speed of robot 1 is 0, but must be more than 0"),
        ({"speed": [2, 1]}, "speed must be one number per robot"),
        ({"location": [[0, 0], None, [1, 1]]}, "task 1 has no location"),
        ({"home": None}, "no robot has a home"),
        ({"home": [[0, 0, 0]] * 3}, "Give both or neither"),
        ({"distance": np.ones((4, 4))}, "distance must be a square over the tasks and then the homes"),
        ({"distance": -np.eye(6)[::-1]}, "distance from task 0 to the home of robot 2 is -1"),
        ({"skills": ["camera", [], []]}, "skills of robot 0 must be a list"),
        ({"needs": [{"lift": 1.5}, {}, {}]}, "needs of task 0: .* whole number"),
        ({"team_size": [1, 0, 1]}, "team_size of task 1 is 0"),
        ({"objective": {"travle": 1}}, "Did you mean 'travel'"),
        ({"values": [{"task": 0, "value": 1}, {"task": 0, "value": 2}]}, "both 1 and 2"),
        ({"return_home": "no"}, "must be true or false"),
        ({"time_unit": "minutes"}, "Did you mean 'min'"),
        ({"time_origin": "eight"}, "must be written like 08:00:00"),
    ],
)
def test_replace_validates_what_it_is_given(change, message):
    with pytest.raises(lm.InputError, match=message):
        replace(lm.SchedulingProblem(**MOVING), **change)


@pytest.mark.parametrize("seed", range(40))
def test_replacing_any_argument_gives_the_problem_made_with_it(seed):
    given = mixed_fields(seed) | {"time_unit": "h", "time_origin": "08:00:00"}
    problem = lm.SchedulingProblem(**given)
    form = problem.to_dict()
    assert problem_from_dict(form).to_dict() == pickle.loads(pickle.dumps(problem)).to_dict() == form
    for key in given.keys() - {"duration", "location", "home", "distance"}:
        without = lm.SchedulingProblem(**{other: value for other, value in given.items() if other != key})
        assert replace(without, **{key: given[key]}).to_dict() == form
        assert replace(problem, **{key: None}).to_dict() == without.to_dict()


def test_a_problem_is_frozen_and_can_grow_by_replace():
    problem = lm.SchedulingProblem([[2]], deadlines=[{"task": 0, "time": 5}])
    grown = replace(problem, duration=[[2, 3], [4, 1]], deadlines=[*problem.deadlines, {"task": 1, "time": 1}])
    assert grown.deadline.tolist() == [5, 1] and problem.shape == (1, 1)
    for field in fields(problem):
        with pytest.raises(FrozenInstanceError):
            setattr(problem, field.name, None)
    with pytest.raises(ValueError, match="read-only"):
        problem.duration[0, 0] = 1


def test_the_features_say_where_places_and_soft_deadlines_have_no_effect_on_time_or_cost():
    features = lm.SCHEDULING.rules.features
    assert {"travel", "teams", "skills", "soft deadlines"} <= set(features(lm.SchedulingProblem(**MOVING)))
    idle = " ".join(features(lm.SchedulingProblem(**MOVING | {"speed": None, "objective": None})))
    assert "travel takes no time" in idle and "soft deadlines that cost nothing" in idle


def test_a_result_names_the_tasks_that_are_late_at_no_cost():
    (note,) = lm.solve(lm.SchedulingProblem(**MOVING | {"objective": None}), "dispatch").notes
    assert "task 0" in note and "`objective`" in note
    assert not lm.solve(lm.SchedulingProblem(**MOVING), "dispatch").notes
