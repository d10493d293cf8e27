"""The table of fields, and the subsets that are taken by it."""

import dataclasses
import random

import numpy as np
import pytest

import lightning_magnet as lm
from lightning_magnet.scheduling import fields
from lightning_magnet.scheduling.subset import BLANK, subset
from tests.scheduling.oracle import mixed_fields

PER_TASK = ("duration", "location", "safety_radius", "places", "needs", "team_size")
PER_ROBOT = ("speed", "home", "skills")


def part_of(form, tasks, robots):
    """The same subset, cut out of the JSON form."""
    count = len(form["duration"])
    number = {"task": tasks, "after": tasks, "robot": robots}
    part = {"tasks": list(map(str, tasks)), "robots": list(map(str, robots))}
    for key, given in form.items():
        if key in (*PER_TASK, *PER_ROBOT) and isinstance(given, list):
            part[key] = [given[at] for at in (tasks if key in PER_TASK else robots)]
        elif key == "distance":
            places = [*tasks, *(count + robot for robot in robots)]
            part[key] = [[given[origin][target] for target in places] for origin in places]
        elif isinstance(given, list):
            kept = [entry for entry in given if all(entry[who] in number[who] for who in number if who in entry)]
            part[key] = [entry | {who: str(entry[who]) for who in number if who in entry} for entry in kept]
        else:
            part[key] = given
    part["duration"] = [[row[robot] for robot in robots] for row in part["duration"]]
    return lm.SchedulingProblem(**part)


def test_a_subset_has_every_field_of_its_tasks_and_robots():
    for seed in range(150):
        form, rng = mixed_fields(seed, 6), random.Random(seed)
        problem = lm.SchedulingProblem(**form)
        tasks, robots = (rng.sample(range(count), rng.randint(1, count)) for count in problem.shape)
        expected = part_of(form, tasks, robots)
        found = subset(problem, tasks, robots, tasks=expected.tasks, robots=expected.robots)
        assert all(found.cells(field.name) == expected.cells(field.name) for field in fields.FIELDS)
        assert (found.waits, found.objective, found.return_home) == (
            expected.waits,
            expected.objective,
            expected.return_home,
        )
        assert np.array_equal(found.duration, expected.duration)
        assert np.array_equal(found.distance, expected.distance)


def test_a_subset_on_lanes_stays_on_them():
    lanes = [{"from": "Dock", "to": "A", "distance": 2}, {"from": "A", "to": "B", "distance": 3}]
    problem = lm.SchedulingProblem([1, 1], tasks=["A", "B"], speed=[1], lanes=lanes, home_nodes=["Dock"])
    part = subset(problem, [1])
    assert (part.tasks, part.lanes, part.distance.tolist()) == (("B",), problem.lanes, [[0, 5], [5, 0]])


def test_a_subset_takes_blank_tasks_and_changed_columns():
    problem = lm.SchedulingProblem([[4], [3]], deadlines=[{"task": 1, "time": 9}], places=["pit", "roof"])
    part = subset(problem, [1, BLANK], tasks=["old", "new"], release=np.array([2.0, 5.0]), value=[None, 1])
    assert part.to_dict() == {
        "version": 1,
        "duration": [[3], [None]],
        "tasks": ["old", "new"],
        "places": ["roof", None],
        "releases": [{"task": "old", "time": 2}, {"task": "new", "time": 5}],
        "requests": [{"task": "old", "time": 0}],
        "deadlines": [{"task": "old", "time": 9}],
        "values": [{"task": "new", "value": 1}],
    }


@pytest.mark.parametrize(("owner", "record"), [("task", lm.Task), ("robot", lm.Robot)])
def test_every_attribute_of_a_task_or_robot_is_a_field_with_the_same_default(owner, record):
    plain = record("one", 1) if owner == "task" else record("one")
    attributes = {each.name for each in dataclasses.fields(record)} - {"name", "duration", "node", "after"}
    defaults = {field.name: field.default for field in fields.fields_of(owner)}
    assert {name: getattr(plain, name) for name in attributes}.items() <= defaults.items()


def test_tasks_and_robots_become_the_arguments_of_a_problem():
    tasks = [lm.Task("a", 1, deadline=7, needs={"lift": 1}), lm.Task("b", 1, location=[1, 2], release=3)]
    columns = fields.columns_of("task", tasks) | fields.columns_of("robot", [lm.Robot("r", skills=["lift"])])
    assert lm.SchedulingProblem([[1], [1]], **fields.arguments_of(columns)).to_dict() == {
        "version": 1,
        "duration": [1, 1],
        "location": [None, [1, 2]],
        "needs": [{"lift": 1}, {}],
        "releases": [{"task": 1, "time": 3}],
        "deadlines": [{"task": 0, "time": 7}],
        "skills": [["lift"]],
    }
