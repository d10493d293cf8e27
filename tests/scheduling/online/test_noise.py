"""What a fleet learns of noise and does about it, and how a given plan fares under it."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.stats import norm

import lightning_magnet as lm
from lightning_magnet import Task
from tests.scheduling.fleet_oracle import fleet_fields
from tests.scheduling.online.test_fleet import done, fleet_with, rover


def taught(legs, work, robots=("r",), count=60, **settings):
    """A fleet that has seen its first robot go to and fro, at these true times over stated ones, and the time."""
    fleet, now = fleet_with(robots=robots, **settings), 0.0
    for number in range(count):
        fleet.add_task(Task(str(number), {"r": 10}, location=(10 - 10 * (number % 2), 0)), now)
        fleet.decide(now)
        start = now + 10 * legs()
        now = start + 10 * work()
        done(fleet, str(number), start, now)
    return fleet, now


def test_it_learns_the_pace_and_the_spread_of_legs_and_work_apart_and_a_long_overrun_moves_neither():
    rng = np.random.default_rng(0)
    long = iter([1] * 50 + [6] + [1] * 99)
    fleet, now = taught(lambda: 1.5 * rng.lognormal(0, 0.1), lambda: next(long) * rng.lognormal(0, 0.25), count=150)
    legs, work = fleet.noise
    assert (legs.pace, legs.deviation, work.pace, work.deviation) == approx((1.5, 0.1, 1, 0.25), rel=0.15)
    fleet.add_task(Task("next", 10, location=(10, 0)), now)
    assert fleet.decide(now).moves[0].start == approx(now + 10 * legs.pace) and work.longest > 4


def test_an_exact_site_is_seen_as_exact_however_late_its_clock():
    fleet = lm.Fleet([rover(available=1.8e9)])
    fleet.add_task(Task("a", 0.1, location=(0.3, 0)), 1.8e9)
    (move,) = fleet.decide(1.8e9).moves
    done(fleet, "a", move.start, move.finish)
    assert not fleet.noise.is_seen


@pytest.mark.parametrize(("deviation", "first"), [(0.0, "on the way"), (0.2, "tight")])
def test_under_noise_a_required_task_is_not_held_back_for_a_small_gain(deviation, first):
    rng = np.random.default_rng(1)
    draw = lambda: rng.lognormal(0, deviation)  # noqa: E731
    fleet, now = taught(draw, draw, objective={"travel": 1})
    fleet.add_task(Task("on the way", 5, location=(5, 0), value=1, deadline=now + 500), now)
    fleet.add_task(Task("tight", 10, location=(10, 0), deadline=now + 28), now)
    assert fleet.decide(now).moves[0].task == first


def test_a_robot_that_is_late_within_the_noise_is_not_recalled():
    rng = np.random.default_rng(2)
    draw = lambda: rng.lognormal(0, 0.2)  # noqa: E731
    fleet, now = taught(draw, draw, [rover(), rover("s", (10, 11))])
    fleet.add_task(Task("cart", 2, location=(10, 0), deadline=now + 26), now)
    assert fleet.decide(now).moves[0].robot == "r"
    assert not fleet.decide(now + 14).recalled and not fleet.stuck


def test_simulated_legs_and_work_have_the_stated_noise_and_the_figures_count_the_true_times():
    day = lm.simulate("tours:120x4", "nearest", noise=0.2)
    exact = lm.simulate("tours:120x4", "nearest").problem
    trips = [trip for own in day.history.trips for trip in own if trip.task is not None and trip.origin is not None]
    logs = [
        math.log((each.arrive - each.leave) / exact.travel_time(each.robot, each.origin, each.task)) for each in trips
    ]
    assert (np.mean(logs), np.std(logs)) == approx((0, 0.2), abs=0.05)
    assert day.travel == approx(sum(trip.arrive - trip.leave for own in day.history.trips for trip in own))
    long = lm.simulate(lm.SchedulingProblem(np.ones((200, 1))), "rule", long_overruns=0.25).problem.duration
    assert set(long.flat) == {1, 4} and (long == 4).mean() == approx(0.25, abs=0.08)


def test_the_nearest_rule_sends_the_nearest_idle_robot_to_the_urgent_task_first_and_skips_the_hopeless():
    tasks = [
        Task("near", 1, location=(1, 0), value=1, deadline=99),
        Task("urgent", 1, location=(8, 0), value=9, deadline=99),
        Task("hopeless", 1, location=(0, 50), deadline=9),
    ]
    fleet = fleet_with(*tasks, robots=[rover(home=(2, 0)), rover("s", (-9, 0))], method="nearest")
    assert {move.task: move.robot for move in fleet.decide(0).moves} == {"urgent": "r", "near": "s"}


def test_a_stress_test_gives_the_chances_that_the_distributions_do():
    problem = lm.SchedulingProblem(
        [[10, None], [None, 0]],
        deadlines=[{"task": 0, "time": 12}, {"task": 1, "time": 12}],
        waits=[{"task": 1, "after": 0, "delay": 1}],
        shift_ends=[{"robot": 0, "time": 13}],
        batteries=[{"robot": 0, "capacity": 14, "per_time": 1}],
    )
    test = lm.stress(problem, lm.solve(problem), noise=0.2, runs=40_000)
    by = [norm.cdf(math.log(limit / 10) / 0.2) for limit in (12, 11, 13, 14)]
    found = [*(row["on_time"] for row in test.tasks), test.robots[0]["in_shift"], test.robots[0]["above_reserve"]]
    assert found == approx(by, abs=0.01) and test.holds == found[1]


@pytest.mark.parametrize("shared", [{"places": ["bay", "bay"]}, {}])
def test_a_stress_test_passes_an_overrun_on_to_a_task_in_the_same_place(shared):
    problem = lm.SchedulingProblem([[10, None], [None, 1]], deadlines=[{"task": 1, "time": 14}], **shared)
    plan = [{"task": 0, "robot": 0, "start": 0}, {"task": 1, "robot": 1, "start": 10}]
    assert lm.stress(problem, plan, noise=0, long_overruns=0.5).holds == approx(0.5 if shared else 1, abs=0.05)


@pytest.mark.parametrize("seed", range(25))
def test_without_noise_any_plan_holds_at_its_own_times(seed):
    problem = replace(lm.SchedulingProblem(**fleet_fields(seed)), soft_deadlines=None)
    result = lm.solve(problem, "dispatch", do_what_fits=True)
    test = lm.stress(problem, result, noise=0, runs=2)
    assert test.holds == 1 and [row["mean_finish"] for row in test.tasks] == approx(
        [row["finish"] for row in test.tasks]
    )


def test_the_command_gives_each_tasks_chance_and_refuses_an_infeasible_plan(tmp_path, magnet):
    problem, plan = tmp_path / "problem.json", tmp_path / "plan.csv"
    problem.write_text(json.dumps({"duration": [[10]], "tasks": ["weld"], "deadlines": [{"task": 0, "time": 10}]}))
    plan.write_text("task,robot,start\nweld,0,0\n")
    status, out, _ = magnet("stress", problem, plan, "--runs", "20000")
    assert status == 0 and "holds in 50% of 20,000 runs" in out and "weld" in out
    plan.write_text("task,robot,start\nweld,0,1\n")
    assert "infeasible even without noise" in magnet("stress", problem, plan)[2]


def test_the_command_names_a_task_that_is_late_even_as_planned(tmp_path, magnet):
    problem, plan = tmp_path / "problem.json", tmp_path / "plan.csv"
    due = [{"task": "weld", "time": 10}, {"task": "paint", "time": 11}]
    problem.write_text(json.dumps({"duration": [[10], [10]], "tasks": ["weld", "paint"], "soft_deadlines": due}))
    plan.write_text("task,robot,start\nweld,0,0\npaint,0,10\n")
    out = magnet("stress", problem, plan)[1]
    assert "'paint' is late even as planned" in out
    assert "'weld' is late" not in out
