"""Shipments, batteries and chargers in a live fleet."""

import random
from dataclasses import replace

import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet import Task
from tests.scheduling.fleet_oracle import fleet_fields
from tests.scheduling.online.test_fleet import done, fleet_with, rover

DOCK = [{"name": "Dock", "location": (0, 0), "slots": 1}]


def with_battery(name="r", charge=100, home=(0, 0)):
    return rover(
        name, home, battery={"capacity": 100, "charge": charge, "reserve": 10, "per_time": 1, "charge_rate": 5}
    )


def with_a_load(**dropoff):
    fleet = fleet_with(robots=[rover(payload=1), rover("s", (20, 0), payload=1)])
    fleet.add_shipment(Task("fetch", 1, location=(1, 0)), Task("bring", 1, location=(19, 0), **dropoff), 1, now=0)
    assert [(move.robot, move.task) for move in fleet.decide(0).moves] == [("r", "fetch")]
    return fleet


def test_a_load_is_delivered_by_the_robot_that_has_it_even_late():
    decision = done(with_a_load(deadline=22), "fetch", 1, 30)
    assert [(move.robot, move.task) for move in decision.moves] == [("r", "bring")] and not decision.dropped


def test_a_lost_robots_load_is_fetched_by_another_or_once_on_board_stays_there():
    fleet = with_a_load()
    fleet.lose_robot("r", 0.5)
    assert [(move.robot, move.task) for move in fleet.decide(0.5).moves] == [("s", "fetch")]
    done(fleet, "fetch", 19.5, 20.5)
    fleet.lose_robot("s", 21)
    assert fleet.decide(21).dropped == ("bring",) and "its load is on robot 's'" in fleet.why("bring")


def test_cancelling_either_end_drops_the_other():
    for cancelled, other in (("fetch", "bring"), ("bring", "fetch")):
        fleet = with_a_load()
        fleet.cancel_task(cancelled, 0.5)
        assert fleet.decide(0.5).dropped == (other,) and not (fleet.pending or fleet.under_way)


def test_a_robot_tops_up_in_a_quiet_spell_and_leaves_the_charger_for_work():
    fleet = fleet_with(robots=[with_battery(charge=40, home=(5, 0))], chargers=DOCK)
    decision = fleet.decide(0)
    (stop,) = decision.moves
    assert (stop.charger, stop.start, stop.finish) == ("Dock", 5, 18) and "has no work now" in decision.reasons[0].text
    fleet.start_task(stop.task, 5)
    fleet.add_task(Task("a", 1, location=(3, 0)), 9)
    decision = fleet.decide(9)
    assert [move.task for move in (*decision.recalled, *decision.moves)] == [stop.task, "a"]
    assert fleet.charges == {"r": approx(55)}


def test_a_robot_charges_first_for_a_task_that_it_could_not_get_back_from_and_takes_the_slot_of_a_top_up():
    fleet = fleet_with(robots=[with_battery("idle", 60)], chargers=DOCK)
    fleet.start_task(fleet.decide(0).moves[0].task, 0)
    fleet.add_robot(with_battery(charge=100), 1)
    fleet.update_robot("r", 1, charge=30)
    fleet.add_task(Task("far", {"r": 10}, location=(30, 0)), 1)
    decision = fleet.decide(1)
    (stop,) = decision.moves
    assert [move.robot for move in decision.recalled] == ["idle"] and "too little for task 'far'" in str(
        decision.reasons
    )
    assert (stop.robot, stop.finish) == ("r", approx(1 + (10 + 30 + 10 + 30 - 30) / 5))
    assert [move.task for move in done(fleet, stop.task, 1, stop.finish).moves if move.robot == "r"] == ["far"]


def test_a_task_beyond_a_full_charge_waits_and_says_so():
    fleet = fleet_with(Task("far", 1, location=(50, 0)), robots=[with_battery()], chargers=DOCK)
    assert fleet.decide(0).next_time is None and "too little charge" in fleet.why("far")


@pytest.mark.parametrize(
    ("kind", "method", "noise"),
    [
        ("hospital:30x3", "auto", 0),
        ("hospital:30x3", "auto", 0.2),
        ("hospital:30x3", "nearest", 0.2),
        ("drones:25x3", "auto", 0),
        ("drones:25x3", "rule", 0.05),
    ],
)
def test_a_day_with_loads_or_batteries_is_done_in_full_and_no_robot_runs_flat(kind, method, noise):
    day = lm.simulate(kind, method, seed=1, noise=noise)
    assert day.tasks_done == day.problem.shape[0] and day.charging and day.lowest_charge > 0
    assert lm.check(day.problem, day).feasible


@pytest.mark.parametrize("seed", range(60))
def test_a_day_that_mixes_loads_and_batteries_with_the_rest_passes_the_checker(seed):
    """`simulate` itself raises an error if its checker finds a fault, and excuses none on an exact day."""
    rng = random.Random(seed)
    problem = lm.SchedulingProblem(**fleet_fields(seed))
    sizes = [1 if partner >= 0 else size for partner, size in zip(problem.partner, problem.cells("team_size"))]
    dropoffs = {shipment.dropoff for shipment in problem.shipments}
    waits = [wait for wait in problem.waits if wait.task not in dropoffs]
    problem = replace(problem, deliveries=None, team_size=sizes, waits=waits)
    disturbances = rng.choice([{}, {}, {"noise": 0.1}, {"failure_rate": 0.05}])
    day = lm.simulate(problem, rng.choice(["auto", "nearest", "priced"]), seed, do_what_fits=True, **disturbances)
    assert lm.check(day.problem, day).feasible if day.plan else "noise" in disturbances and "ran flat" in day.notes[0]


def test_a_robot_that_reports_too_little_charge_on_its_way_is_recalled_and_charges():
    fleet = fleet_with(Task("far", 1, location=(40, 0)), robots=[with_battery()], chargers=DOCK)
    fleet.decide(0)
    fleet.update_robot("r", 5, position=(5, 0), charge=25)
    decision = fleet.decide(5)
    assert [move.task for move in decision.recalled] == ["far"] and decision.moves[0].charger == "Dock"


def test_a_robot_keeps_the_charge_to_reach_a_charger_that_is_out_of_service_and_goes_when_it_is_back():
    fleet = fleet_with(Task("a", 1, location=(20, 0)), robots=[with_battery(charge=40)], chargers=DOCK)
    fleet.close_charger("Dock", 0)
    decision = fleet.decide(0)
    assert not decision.moves and "it can get to no charger" in decision.reasons[0].text
    fleet.open_charger("Dock", 5)
    assert fleet.decide(5).moves[0].charger == "Dock"


def test_a_paused_robot_keeps_its_slot_and_one_that_joins_under_its_reserve_may_use_it_afterwards():
    fleet = fleet_with(robots=[with_battery("s", 50)], chargers=DOCK)
    fleet.start_task(fleet.decide(0).moves[0].task, 0)
    fleet.pause(1, "s")
    fleet.add_robot(with_battery(charge=5, home=(2, 0)), 1)
    fleet.add_task(Task("a", {"r": 1}, location=(9, 0)), 1)
    assert not fleet.decide(1).moves
    fleet.resume(2, "s")
    assert [(move.robot, move.charger) for move in fleet.decide(2).moves] == [("r", "Dock")]


def test_a_robot_whose_drop_off_is_cut_off_does_other_work():
    fleet = lm.Fleet([lm.Robot("r", speed=1, node="A")], lanes=[("A", "B", 5), ("A", "C", 5)])
    fleet.add_shipment(Task("fetch", 1, node="A"), Task("bring", 1, node="B"), 1, now=0)
    fleet.decide(0)
    fleet.close_lane("A", "B", 0.5)
    fleet.add_task(Task("other", 1, node="C"), 0.5)
    assert [move.task for move in done(fleet, "fetch", 0.5, 1.5).moves] == ["other"]


def test_a_simulation_sends_the_smallest_team_where_any_will_do_and_names_a_delivery_that_it_refuses():
    skills = {"skills": [["a"], ["b"], ["c"]], "needs": [{"a": 1, "b": 1}], "team_size": "any"}
    assert {row["robot"] for row in lm.simulate(lm.SchedulingProblem([1], **skills)).rows} == {0, 1}
    with pytest.raises(lm.InputError, match="deliveries from home, such as task 'forms'"):
        lm.simulate(lm.SchedulingProblem([[1]], tasks=["forms"], deliveries=[{"task": 0, "load": 1}]))
