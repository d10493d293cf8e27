"""Re-planning with loads, batteries and teams of any size."""

import random
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from tests.scheduling.fleet_oracle import fleet_fields
from tests.scheduling.oracle import rows

# All lies on one line. Cart takes the linen from 10 to 30, and Tug has a meal for 20 on board from the start.
WARD = lm.SchedulingProblem(
    duration=[1, 1, 1, 1],
    tasks=["fetch", "bring", "meal", "wipe"],
    robots=["Cart", "Tug"],
    location=[[10, 0], [30, 0], [20, 0], [25, 0]],
    speed=[1, 1],
    home=[[0, 0], [0, 0]],
    payload=[2, 2],
    shipments=[{"pickup": "fetch", "dropoff": "bring", "load": 2}],
    deliveries=[{"task": "meal", "load": 1}],
)
ROUND = rows(("fetch", "Cart", 10, 11), ("wipe", "Cart", 26, 27), ("bring", "Cart", 32, 33), ("meal", "Tug", 20, 21))

# Drone reaches the dock with 2, and needs 20 to get to the mast.
MAST = lm.SchedulingProblem(
    duration=[[1, 1], [1, 1]],
    tasks=["mast", "shed"],
    robots=["Drone", "Kite"],
    location=[[30, 0], [10, 1]],
    speed=[1, 1],
    home=[[0, 0], [10, 0]],
    batteries=[
        {"robot": "Drone", "capacity": 40, "charge": 12, "per_distance": 1, "charge_rate": 2},
        {"robot": "Kite", "capacity": 5, "charge": 0, "per_distance": 1, "charge_rate": 1},
    ],
    chargers=[{"name": "Dock", "location": [10, 0], "slots": 1}],
)


def stop(robot, start, finish):
    return {"robot": robot, "charger": "Dock", "start": start, "finish": finish}


FLIGHT = [*rows(("mast", "Drone", 39, 40), ("shed", "Kite", 21, 22)), stop("Drone", 10, 19), stop("Kite", 19, 20)]


def robots_of(result):
    return {row["task"]: row["robot"] for row in result.rows}


@pytest.mark.parametrize("suffix", ["json", "csv", "xlsx"])
def test_a_lost_robot_keeps_its_load_through_saved_re_plans_and_brings_it_when_it_is_back(suffix, tmp_path):
    lost = lm.replan(WARD, ROUND, 15, lost="Cart")
    assert robots_of(lost) == {"fetch": "Cart", "meal": "Tug", "wipe": "Tug"} and lost.dropped == ("bring",)
    assert lost.notes == ("task 'bring' is not done, and its load stays on robot 'Cart', which is lost",)
    assert {(change.task, change.kind) for change in lost.changes} == {("wipe", "moved"), ("bring", "dropped")}
    lm.save(lost, path := tmp_path / f"plan.{suffix}")
    assert lm.check(WARD, path).feasible and not lm.check(WARD, lost.rows).feasible
    assert lm.replan(WARD, path, 18).dropped == ("bring",)
    assert lm.replan(WARD, path, 50, back="Cart").rows[-1] == rows(("bring", "Cart", 66, 67))[0]


def test_a_pickup_that_a_loss_breaks_off_leaves_the_load_to_another_robot():
    assert robots_of(lm.replan(WARD, ROUND, 10.5, lost="Cart")) == dict.fromkeys(WARD.tasks, "Tug")


def test_a_delivery_is_on_board_from_when_its_robot_leaves_home():
    assert robots_of(lm.replan(WARD, ROUND, 0, lost="Tug"))["meal"] == "Cart"
    spare = replace(WARD, available=[{"robot": "Cart", "time": 99}])
    lost = lm.replan(spare, ROUND[3:], 1, lost="Tug")
    assert lost.dropped == lm.replan(spare, lost, 2).dropped == ("meal",)
    more = replace(WARD, deliveries=[*WARD.deliveries, {"task": "wipe", "load": 1}])
    late = lm.replan(more, [ROUND[0], *ROUND[2:]], 1)
    assert late.plan is None and "the load of task 'wipe' is at home" in late.notes[0]


@pytest.mark.parametrize("end", ["fetch", "bring"])
def test_cancelling_either_end_cancels_a_shipment_that_has_not_begun(end):
    result = lm.replan(WARD, ROUND, 5, cancel=end)
    assert result.dropped == ("fetch", "bring") and lm.check(WARD, result).feasible


def test_a_load_whose_drop_off_is_cancelled_still_takes_its_room():
    problem = replace(
        WARD,
        duration=[[1, 1], [1, 1], [1, 9], [1, 9]],
        shipments=[*WARD.shipments, {"pickup": "meal", "dropoff": "wipe", "load": 1}],
        deliveries=None,
    )
    result = lm.replan(problem, [ROUND[0], ROUND[2]], 12, cancel="bring")
    assert robots_of(result) == {"fetch": "Cart", "meal": "Tug", "wipe": "Tug"}
    assert result.notes == ("task 'bring' is not done, and its load stays on robot 'Cart'",)
    assert "bring" in robots_of(lm.replan(WARD, ROUND, 12, cancel="fetch"))


def test_an_optional_load_that_cannot_be_in_time_stays_on_board():
    result = lm.replan(replace(WARD, deadlines=[{"task": "bring", "time": 20}]), ROUND, 15, do_what_fits=True)
    assert result.dropped == ("bring",) and "its load stays on robot 'Cart'" in result.notes[0]


def test_the_carrier_stays_in_the_team_that_drops_its_load_off():
    problem = lm.SchedulingProblem(
        [[1, 1, 1], [9, 1, 1]], team_size=[1, 2], shipments=[{"pickup": 0, "dropoff": 1, "load": 1}]
    )
    result = lm.replan(problem, rows((0, 0, 0, 1), (1, 0, 1, 10), (1, 1, 1, 10)), 0.5, fresh=True)
    assert {"task": 1, "robot": 0, "start": 1, "finish": 10} in result.rows


@pytest.mark.parametrize("now", [5, 10, 14, 19.5, 30])
def test_a_steady_re_plan_keeps_the_stops_also_one_that_is_under_way(now):
    late = replace(MAST, releases=[{"task": "shed", "time": 21}])
    result = lm.replan(late, FLIGHT, now, freeze=99)
    assert result.changes == () and result.objective == approx(40)
    assert [each for each in result.charging if each["robot"] == "Drone"] == [approx(stop("Drone", 10, 19))]


def test_the_charge_that_a_detour_took_is_made_up_for_in_later_re_plans():
    problem = replace(MAST, duration=[[1, None], [1, None]], location=[[30, 0], [-5, 0]])
    turned = lm.replan(problem, rows(("shed", "Drone", 5, 6)), 1, cancel="shed")
    # It goes 1 out, and 11 to the dock, which it reaches empty.
    assert turned.charging == [approx(stop("Drone", 12, 22))]
    for now in (6, 15):
        turned = lm.replan(problem, turned, now, fresh=True)
        assert turned.charging == [approx(stop("Drone", 12, 22))] and turned.objective == approx(43)


def test_an_overrun_puts_off_the_stop_after_it():
    problem = replace(MAST, duration=[[1, None], [6, None]], location=[[30, 0], [9, 0]])
    plan = [*rows(("shed", "Drone", 9, 10), ("mast", "Drone", 40, 41)), stop("Drone", 11, 20)]
    assert lm.replan(problem, plan, 21).charging == [approx(stop("Drone", 16, 25))]


def test_a_robot_that_has_run_low_draws_on_its_reserve_to_reach_a_charger():
    drone, kite = MAST.batteries
    result = lm.replan(replace(MAST, batteries=[drone._replace(reserve=3), kite]), FLIGHT, 5)
    assert result.notes == ("already missed: robot 'Drone' has a charge of 7, so its reserve is lowered from 3 to 2",)
    flat = lm.replan(replace(MAST, batteries=[drone._replace(charge=4), kite]), FLIGHT, 5, do_what_fits=True)
    assert flat.dropped == ("mast",) and "it can get nowhere" in flat.notes[0]


def test_a_past_from_which_the_charge_cannot_be_told_is_refused_by_name():
    moved = replace(MAST, chargers=[{"name": "Pad", "location": [1, 0]}])
    with pytest.raises(lm.InputError, match="charger 'Dock' is no longer in the problem"):
        lm.replan(moved, FLIGHT, 12)
    assert {each["charger"] for each in lm.replan(moved, FLIGHT, 1, do_what_fits=True).charging} == {"Pad"}
    with pytest.raises(lm.InputError, match="the charge of robot 'Kite' is unknown"):
        lm.replan(replace(MAST, tasks=["mast", "barn"]), FLIGHT, 30)


def planned(seed):
    rng = random.Random(seed)
    if seed % 10 < 2:
        kind = ("hospital", "drones")[seed % 10]
        problem = lm.SCHEDULING.generators[kind].draw((14, 3), np.random.default_rng(seed))
    else:
        problem = lm.SchedulingProblem(**fleet_fields(seed, most_tasks=7))
    first = lm.solve(problem, "dispatch", do_what_fits=True)
    times = [row[key] for row in first.all_rows() for key in ("start", "finish")] or [0]
    return first, sorted(rng.choice([rng.random() * max(times), rng.choice(times)]) for _ in range(2)), rng


@pytest.mark.parametrize("seed", range(50))
def test_with_nothing_changed_a_re_plan_is_feasible_and_no_worse(seed):
    old, times, _ = planned(seed)
    if any(value == 0 for _, value in old.problem.values):  # such a task counts as cancelled
        old = lm.solve(
            replace(old.problem, values=[each._replace(value=each.value or 1) for each in old.problem.values]),
            "dispatch",
        )
    new = lm.replan(old.problem, old, times[0])
    assert new.plan is not None and lm.check(old.problem, new).feasible
    assert (round(new.dropped_value or 0, 9), new.objective) <= (round(old.dropped_value or 0, 9), old.objective + 1e-6)
    assert lm.check(old.problem, lm.replan(old.problem, new, times[1])).feasible


@pytest.mark.parametrize("seed", range(60))
def test_with_a_lost_robot_no_load_moves_to_another(seed):
    old, times, rng = planned(seed)
    problem, robot = old.problem, rng.randrange(old.problem.shape[1])
    lost = lm.replan(problem, old, times[0], lost=[robot])
    back = lm.replan(problem, lost, times[1], back=[robot], fresh=seed % 2 == 0, method="dispatch")

    def team(result, task, before=np.inf):
        return {row["robot"] for row in result.rows if row["task"] == task and row["finish"] < before}

    for result in (lost, back):
        assert lm.check(problem, result).feasible
        for pickup, dropoff, _ in problem.shipments:
            if (carriers := team(old, pickup, times[0])) and team(result, dropoff):
                assert carriers & team(result, dropoff)
        for task, _ in problem.deliveries:
            begun = {row["robot"] for row in old.rows if row["finish"] < times[0]}
            if team(old, task) and team(old, task) <= begun and team(result, task):
                assert team(old, task) & team(result, task)
