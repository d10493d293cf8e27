"""What a page says that each robot is doing, against the plan."""

import json
import math
import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.reports.plans.saving import report_tables
from lightning_magnet.scheduling.views.day import Day
from lightning_magnet.scheduling.views.plot import draw
from lightning_magnet.scheduling.views.statuses import statuses
from tests.scheduling.oracle import mixed_fields, rows

# Only Drone can reach the roof. All lies on one line, so a place is one number.
SITE = lm.SchedulingProblem(
    duration=[[5, 5], [None, 20], [5, 5], [5, 5]],
    tasks=["gate", "roof", "pump", "tank"],
    robots=["Rover", "Drone"],
    location=[[10, 0], [-10, 0], [20, 0], [30, 0]],
    speed=[1, 1],
    home=[[0, 0], [0, 0]],
    return_home=True,
    releases=[{"task": "tank", "time": 100}],
    deadlines=[{"task": "roof", "time": 60}],
    values=[{"task": "roof", "value": 1}],
)
PLAN = rows(
    ("gate", "Rover", 10, 15), ("roof", "Drone", 10, 30), ("pump", "Rover", 25, 30), ("tank", "Rover", 100, 105)
)


def followed():
    return lm.solve(SITE, "dispatch", time_limit=0, start=PLAN)


def replanned():
    return lm.replan(SITE, PLAN, 20, lost="Drone", cancel="pump")


def simulated():
    duration = [[5, None], [None, 20], [5, None], [5, None]]
    day = replace(SITE, duration=duration, waits=[{"task": "pump", "after": "gate"}])
    return lm.simulate(day, "replan", lost={"Drone": 20})


def tables(result):
    return {table.title: [dict(zip(table.headings, row)) for row in table.rows] for table in report_tables(result)}


def test_idle_time_counts_as_waiting_and_a_lost_robot_is_not_done():
    rover, drone = tables(simulated())["Robots"]
    assert [rover[name] for name in ("Tasks", "Work", "Travel", "Wait", "Done", "Lost")] == [3, 15, 60, 70, 145, None]
    assert [drone[name] for name in ("Tasks", "Work", "Travel", "Done", "Lost")] == [0, 10, 10, None, 20]


def test_a_task_lost_with_the_only_able_robot_is_said_to_be():
    (roof,) = tables(simulated())["Dropped or late"]
    assert roof["Reason"] == "Drone was lost at 20, and no other robot could do it in time"
    roof, pump = tables(replanned())["Dropped or late"]
    assert roof["Reason"] == "Drone was lost, and no other robot can take it over"
    assert pump["What"] == "cancelled"


def steps_of(result):
    playback = result.family.formats.presentation.charts(result.problem, result.plan).playback
    json.dumps(playback, allow_nan=False)
    day = Day(result.problem, result.plan)
    names = result.problem.robot_names.labels()
    return {name: [step._asdict() for step in statuses(day, robot, 0)] for robot, name in enumerate(names)}


def test_a_robot_that_is_back_was_lost_until_then_and_sets_out_from_its_last_task():
    lost = lm.replan(SITE, PLAN, 30, lost="Drone")
    steps = steps_of(lm.replan(SITE, lost, 70, back="Drone", pinned="tank"))["Drone"]
    assert [(step["start"], step["doing"]) for step in steps[-3:]] == [
        (30, "is lost"),
        (70, "goes home"),
        (80, "is done"),
    ]


def disturbed(seed):
    rng = random.Random(seed)
    problem = lm.SchedulingProblem(**mixed_fields(seed, most_tasks=6))
    first = lm.solve(problem, "dispatch", do_what_fits=True)
    now = rng.random() * max((row["finish"] for row in first.rows), default=0)
    robot = rng.randrange(problem.shape[1])
    if seed % 2:
        return lm.simulate(problem, "rule", lost={robot: now}, overrun=0.2, do_what_fits=True), robot, now
    cancelled = rng.randrange(problem.shape[0])
    return lm.replan(problem, first, now, lost=[robot], cancel=[cancelled], do_what_fits=True), robot, now


@pytest.mark.parametrize("seed", [*range(60), 91, 445])
def test_after_any_loss_robots_work_just_when_the_plan_says_and_never_jump(seed):
    result, lost, now = disturbed(seed)
    assert all(row["Reason"] for row in tables(result)["Dropped or late"])
    for robot, steps in enumerate(steps_of(result).values()):
        ends = [*(step["start"] for step in steps[1:]), np.inf]
        assert all(step["start"] <= end + 1e-9 for step, end in zip(steps, ends))
        worked = [(step["label"], step["start"], end) for step, end in zip(steps, ends) if "works" in step["doing"]]
        planned = [
            (f"task {row['task']}", row["start"], approx(row["finish"], abs=1e-4))
            for row in result.rows
            if row["robot"] == robot
        ]
        # Any other work was broken off by the loss.
        assert [work for work in worked if work in planned or work[2] != approx(now)] == planned
        if robot == lost and now < max((row["finish"] for row in result.rows), default=0):
            assert (steps[-1]["start"], steps[-1]["doing"]) == (approx(now), "is lost")
        if result.problem.travels and result.problem.distance is None:
            for step, following in pairwise(steps):
                assert following["origin"] == approx(step["target"])
                if step["origin"] and step["end"] > step["start"]:
                    reach = result.problem.speed[robot] * (step["end"] - step["start"])
                    assert math.dist(step["origin"], step["target"]) <= reach + 1e-6


def test_a_pictures_map_has_its_unit_and_one_label_for_tasks_that_lie_close_together():
    problem = lm.SchedulingProblem(
        [1, 1, 1], tasks=["wall", "roof", "gate"], location=[[0, 0], [1, 1], [100, 0]], speed=[1], length_unit="m"
    )
    routes = draw(problem, lm.solve(problem, "dispatch").plan).axes[-1]
    assert [text.get_text() for text in routes.texts] == ["roof\nwall", "gate"]
    assert routes.get_xlabel() == "x (m)"
