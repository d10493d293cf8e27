"""Why a robot waits, in plans that were made by hand so that each wait has one cause."""

from dataclasses import replace

import numpy as np
import pytest

import lightning_magnet as lm
from tests.scheduling.oracle import rows
from tests.scheduling.views.test_pages import steps_of, tables

PLANT = lm.SchedulingProblem(
    duration=[15, 30, 20, 20, 20, 10, 5],
    tasks=["Close feed valve", "Tank wall", "Lift hatch", "Roof", "Flare", "Gauges", "Fence"],
    robots=["Rover", "Crawler", "Drone"],
    location=[[5, 0], [0, 10], [0, 15], [-5, 0], [-10, 0], [-10, -5], [20, 20]],
    speed=[1, 1, 1],
    home=[[0, 0]] * 3,
    team_size=[1, 1, 2, 1, 1, 1, 1],
    waits=[{"task": "Tank wall", "after": "Close feed valve", "delay": 10}],
    deadlines=[{"task": "Roof", "time": 35}, {"task": "Fence", "time": 1}],
    soft_deadlines=[{"task": "Lift hatch", "time": 80}],
    values=[{"task": "Fence", "value": 1}],
    time_unit="min",
    time_origin="08:00:00",
)
PLAN = rows(
    ("Close feed valve", "Rover", 5, 20),
    ("Tank wall", "Crawler", 30, 60),
    ("Lift hatch", "Rover", 65, 85),
    ("Lift hatch", "Crawler", 65, 85),
    ("Roof", "Drone", 5, 25),
    ("Flare", "Drone", 30, 50),
    ("Gauges", "Drone", 60, 70),
)


def plant(problem=PLANT):
    assert lm.check(problem, PLAN).feasible
    return replace(lm.solve(problem, "dispatch"), plan=lm.SCHEDULING.formats.read_plan(problem, PLAN), notes=())


def reasons(result):
    return {(row["Robot"], row["Task"]): row["Why it waits"] for row in tables(result)["Days"] if row["Why it waits"]}


def test_each_wait_names_what_ends_it_and_one_with_no_cause_claims_none():
    assert reasons(plant()) == {
        ("Crawler", "Tank wall"): "after Close feed valve, plus 10 min",
        ("Rover", "Lift hatch"): "for Crawler",
        ("Drone", "Gauges"): "for its planned start at 09:00",
    }


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"releases": [{"task": "Gauges", "time": 60}]}, "for its earliest start at 09:00"),
        ({"places": [None, "Yard", None, None, None, "Yard", None]}, "for Tank wall to end there"),
        ({"safety_radius": [0, 0, 0, 0, 0, 19, 0]}, "for Tank wall to end nearby"),
        (
            {"releases": [{"task": "Gauges", "time": 57}]},
            "for its earliest start at 08:57, and then for its planned start at 09:00",
        ),
    ],
)
def test_a_release_a_place_and_a_safety_radius_are_told_apart(change, reason):
    assert reasons(plant(replace(PLANT, **change)))["Drone", "Gauges"] == reason


@pytest.mark.parametrize("kind", ["teams", "hospital"])
def test_a_plan_that_starts_all_as_early_as_it_can_has_a_cause_for_every_wait(kind):
    result = lm.solve(lm.SCHEDULING.generators[kind].draw((40, 5), np.random.default_rng(0)), "dispatch")
    waits = [step["label"] for steps in steps_of(result).values() for step in steps if step["kind"] == "wait"]
    assert waits and not [reason for reason in waits if "planned start" in reason]
