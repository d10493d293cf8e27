"""A large backlog, of which a decision plans only a part."""

import random
from dataclasses import replace
from itertools import combinations

import pytest

import lightning_magnet as lm
from lightning_magnet import Robot, Task
from lightning_magnet.scheduling.online.policies.methods import POLICIES
from lightning_magnet.scheduling.online.simulation import day_of
from lightning_magnet.scheduling.online.state import window
from lightning_magnet.scheduling.online.state.jobs import OpenTask
from lightning_magnet.scheduling.online.state.nearness import Nearness


@pytest.fixture
def tiny_windows(monkeypatch):
    for name, size in {
        "_SMALL_TASKS": 4,
        "_MOST_PAIRS": 0,
        "_ROBOTS": 1,
        "_PLANNED": 3,
        "_URGENT": 1,
        "_NEAR": 1,
    }.items():
        monkeypatch.setattr(window, name, size)


def watched(sizes):
    auto = POLICIES["hedged"]
    return replace(auto, decide=lambda situation: sizes.append(situation.problem.shape) or auto.decide(situation))


def test_a_policy_that_takes_parts_sees_a_bounded_problem_and_one_that_does_not_sees_all():
    seen = []
    for policy in (watched(seen), lm.Policy(lambda situation: seen.append(situation.problem.shape) or [])):
        fleet = lm.Fleet([Robot(str(at), available=at) for at in range(100)], policy)
        for at in range(1600):
            fleet.add_task(Task(str(at), 1 + at % 7), 0)
        fleet.decide(0)
    assert seen[0][0] < 100 and seen[0][1] < 20 and seen[1] == (1600, 100)


def test_a_large_plan_that_goes_as_planned_is_seldom_made_anew(monkeypatch):
    monkeypatch.setattr(window, "_SMALL_TASKS", 10)
    sizes = []
    day = lm.simulate("tours:150x3", watched(sizes))
    assert day.tasks_done == 150 and sum(tasks for tasks, _ in sizes) < 10 * 150


@pytest.mark.usefixtures("tiny_windows")
@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("kind", ["teams:25x8", "job-shop:24x4", "hospital:24x3", "plant:25x5", "tours:25x6"])
def test_in_parts_every_task_without_a_deadline_is_done(kind, noise):
    problem = replace(day_of(kind, 0), deadlines=None, releases=None, shift_ends=None)
    assert lm.simulate(problem, noise=noise).tasks_done == problem.shape[0]


@pytest.mark.usefixtures("tiny_windows")
def test_an_urgent_task_and_one_for_a_rare_skill_are_found_behind_a_backlog_of_impossible_ones():
    fleet = lm.Fleet([Robot("r", speed=1, home=(0, 0)), Robot("s", speed=1, home=(0, 0), skills=["arm"])])
    for at in range(12):
        fleet.add_task(Task(str(at), 1, location=(at, 1), needs={"crane": 2}), 0)
    fleet.add_task(Task("urgent", {"r": 1}, location=(50, 0), deadline=52), 0)
    fleet.add_task(Task("rare", 1, location=(60, 0), needs={"arm": 1}), 0)
    decision = fleet.decide(0)
    while len(fleet.under_way) < 2:
        assert decision.next_time < 0.001
        decision = fleet.decide(decision.next_time)
    assert {move.task for move in fleet.under_way} == {"urgent", "rare"}


@pytest.mark.parametrize("seed", range(5))
def test_the_index_finds_the_near_tasks_that_a_problem_does(seed):
    rng = random.Random(seed)
    cells = {
        "location": [(rng.randint(-9, 9), rng.randint(-9, 9)) for _ in range(60)],
        "safety_radius": sorted(rng.choice([0, 0, seed, 2.5 * seed]) for _ in range(60)),
        "places": [rng.choice([None, None, "a", "b"]) for _ in range(60)],
    }
    problem, index, jobs = lm.SchedulingProblem([[1]] * 60, **cells), Nearness(share_locations=False), []
    for at, (location, radius, place) in enumerate(zip(*cells.values())):
        jobs.append(OpenTask(Task(str(at), 1, location=location, safety_radius=radius, place=place), 0, {}, 0))
        index.add(jobs[-1])
    for one, other in combinations(range(0, 60, 2), 2):
        assert (str(other) in index.near(jobs[one])) == problem.near(one, other)


@pytest.mark.usefixtures("tiny_windows")
def test_a_task_is_urgent_for_the_sake_of_one_that_waits_for_it():
    fleet = lm.Fleet([Robot("r", speed=1, home=(0, 0))])
    for at in range(12):
        fleet.add_task(Task(str(at), 5, location=(at / 10, 1)), 0)
    fleet.add_task(Task("prepare", 1, location=(20, 0)), 0)
    fleet.add_task(Task("urgent", 1, location=(21, 0), deadline=24, after={"prepare": 0}), 0)
    assert fleet.decide(0).moves[0].task == "prepare"


@pytest.mark.usefixtures("tiny_windows")
def test_new_work_recalls_no_robot_merely_because_its_task_is_outside_the_horizon():
    fleet = lm.Fleet([Robot(str(at), speed=1, home=(100 * at, 0)) for at in range(6)], objective={"travel": 1})
    for at in range(18):
        fleet.add_task(Task(str(at), 5, location=(100 * (at % 6), 10 + 10 * (at // 6)), deadline=90), 0)
    decision = fleet.decide(0)
    while len(fleet.under_way) < 6:
        decision = fleet.decide(decision.next_time)
    for at in range(6):
        fleet.update_robot(str(at), 5, position=(100 * at, 5))
    fleet.add_task(Task("trifle", 1, location=(0, 50), value=0.01), 5)
    assert not fleet.decide(5).recalled
