"""Plans with stops at chargers and with loads: in files, in tables and on the page."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.datasets.own_files import own_problems
from tests.scheduling.oracle import rows
from tests.scheduling.views.test_pages import steps_of, tables

DOCK = "=<b>Dock</b>"
# The lanes make an L, with the dock at its corner. Cart has to queue there until Tug leaves.
HALL = lm.SchedulingProblem(
    duration=[2, 2, 2],
    tasks=["fetch", "bring", "meal"],
    robots=["Cart", "Tug"],
    speed=[1, 1],
    lanes=[("Store", "Corner", 10), ("Corner", "Bend", 5), ("Bend", "Ward", 5)],
    nodes=[
        {"name": name, "location": location}
        for name, location in {"Store": [0, 0], "Corner": [10, 0], "Bend": [10, 5], "Ward": [15, 5]}.items()
    ],
    task_nodes=["Store", "Ward", "Ward"],
    home_nodes=["Store", "Store"],
    payload=[5, 5],
    shipments=[{"pickup": "fetch", "dropoff": "bring", "load": 4}],
    deliveries=[{"task": "meal", "load": 1}],
    batteries=[{"robot": robot, "capacity": 20, "charge": 12, "per_time": 1, "charge_rate": 2} for robot in (0, 1)],
    chargers=[{"name": DOCK, "node": "Corner", "slots": 1}],
)
STOPS = [
    {"robot": "Tug", "charger": DOCK, "start": 10, "finish": 15},
    {"robot": "Cart", "charger": DOCK, "start": 15, "finish": 28},
]
PLAN = [*rows(("fetch", "Cart", 0, 2), ("meal", "Tug", 25, 27), ("bring", "Cart", 38, 40)), *STOPS]


def followed(problem=HALL):
    result = lm.solve(problem, "dispatch")
    return replace(result, plan=result.family.formats.read_plan(problem, PLAN), objective=40.0)


@pytest.mark.parametrize("suffix", ["json", "csv", "xlsx"])
def test_stops_are_saved_and_read_back_and_the_file_is_known_for_a_plan(suffix, tmp_path):
    lm.save(followed(), path := tmp_path / f"plan.{suffix}")
    assert lm.check(HALL, path).feasible and not lm.check(HALL, PLAN[:3]).feasible
    assert lm.solve(HALL, "dispatch", start=path).objective <= 40
    assert lm.replan(HALL, path, 39, method="dispatch").charging == STOPS
    with pytest.raises(lm.InputError, match="this is a plan"):
        lm.read(path)


def test_the_printed_table_and_the_timetable_have_the_stops_in_their_turns(magnet, tmp_path):
    problem = replace(HALL, time_unit="min", time_origin="08:00:00")
    lm.save(problem, tmp_path / "hall.json")
    lm.save(result := followed(problem), tmp_path / "plan.json")
    lines = magnet("replan", tmp_path / "hall.json", tmp_path / "plan.json", "--now", "08:39", "--method", "dispatch")[
        1
    ]
    assert [line.split() for line in lines.splitlines()[1:5:3]] == [
        ["task", "robot", "start", "finish", "charger"],
        ["Tug", "08:10", "08:15", DOCK],
    ]
    fields = result.to_dict()
    assert [row["start"] for row in fields["charging_timetable"]] == ["08:10", "08:15"]
    assert lm.check(problem, fields["timetable"] + fields["charging_timetable"]).objective == 40


@pytest.mark.parametrize("seed", range(6))
def test_a_plan_on_the_clock_that_uses_all_of_its_charge_checks_as_feasible(seed, tmp_path):
    drawn = lm.SCHEDULING.generators[("hospital", "drones")[seed % 2]].draw((30, 4), np.random.default_rng(seed))
    problem = replace(drawn, time_origin="2027-03-01T23:50:00", time_unit="s" if seed > 3 else "min")
    result = lm.solve(problem, "dispatch")
    lm.save(result, path := tmp_path / ("plan.xlsx" if seed < 2 else "plan.csv"))
    assert result.charging and lm.check(problem, path).feasible


def test_a_stop_whose_times_were_changed_by_hand_lasts_as_they_say(tmp_path):
    problem = replace(HALL, time_unit="min", time_origin="08:00:00")
    lm.save(followed(problem), path := tmp_path / "plan.csv")
    path.write_text(path.read_text().replace("08:10,08:15", "08:10,08:14"))
    assert "the charge of robot 'Tug'" in lm.check(problem, path).violations[0]


def test_a_dataset_of_ones_own_has_its_stops(tmp_path):
    line = HALL.to_dict() | {"schedule": PLAN[:3], "charging": STOPS}
    (tmp_path / "days.jsonl").write_text(json.dumps(line))
    (own,) = own_problems(lm.SCHEDULING, tmp_path)
    assert own.plan.charging.finish.tolist() == [15, 28]


def test_the_workbook_tells_the_load_and_the_charge_after_each_task_and_stop():
    sheets = tables(followed())
    cart = [[row[name] for name in ("Task", "Wait", "Load after", "Charge after")] for row in sheets["Days"][:3]]
    assert cart == [["fetch", 0, 4, 10], [f"(charge at {DOCK})", 3, 4, 20], ["bring", 0, 0, 8]]
    names = ("Tasks", "Work", "Most load", "Stops", "Charging", "Least charge")
    assert [[row[name] for name in names] for row in sheets["Robots"]] == [[2, 4, 4, 1, 13, 0], [1, 2, 1, 1, 5, 0]]


def test_robots_move_along_the_lanes_and_a_lost_one_keeps_its_load(tmp_path):
    moves = [(step["start"], step["target"]) for step in steps_of(followed())["Cart"] if "goes" in step["doing"]]
    assert moves == [(2, [10, 0]), (28, [10, 5]), (33, [15, 5])]
    lost = lm.replan(HALL, PLAN, 35, lost="Cart", method="dispatch")
    assert steps_of(lost)["Cart"][-1]["target"] == approx([12, 5])
    assert tables(lost)["Days"][2]["Load after"] == 4
    assert tables(lost)["Dropped or late"][0]["Reason"] == "its load is on Cart, which was lost"
    lm.save(lost, tmp_path / "plan.svg")
    assert "=&lt;b&gt;Dock&lt;/b&gt;" in (tmp_path / "plan.svg").read_text()


def test_a_simulated_robot_keeps_to_lanes_whose_ends_have_only_their_tasks_locations():
    problem = lm.SchedulingProblem(
        [1, 1],
        tasks=["Ward", "Corner"],
        location=[[10, 5], [10, 0]],
        speed=[1],
        home=[[0, 0]],
        home_nodes=["Store"],
        lanes=[("Store", "Corner", 10), ("Corner", "Ward", 5)],
        releases=[{"task": "Corner", "time": 50}],
    )
    (steps,) = steps_of(lm.simulate(problem, "rule", overrun=0.1)).values()
    assert [step["target"] for step in steps if step["doing"] == "goes to Ward"] == [[10, 0], [10, 5]]
