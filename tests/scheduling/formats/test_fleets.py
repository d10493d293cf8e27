"""Transport jobs, payloads, batteries and chargers in workbooks."""

import random

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from tests.files.sheets import advised, rows_of, write_csv, write_workbook
from tests.support import ROOT

JOB = "Task,From,To,Load (kg),Loading time (min),Unloading time (s)\nLinen,Store,Ward,5,2,30"
SHEETS = {
    "Tasks": JOB,
    "Robots": "Robot,Speed (m/min),Home,Payload (kg)\nCart,10,Store,8",
    "Places": "Place,X (m),Y (m)\nStore,0,0\nWard,30,40\nLab,30,0",
}
LANES = "From,To,Distance (m)\nStore,Lab,30\nLab,Ward,40"
MATRIX = "From \\ To (m),Store,Lab,Ward\nStore,0,30,60\nLab,,0,40\nWard,,,0"


@pytest.fixture(params=["xlsx", "csv"])
def read(request, tmp_path):
    def read_sheets(as_written=(), **changed):
        sheets = {name: rows_of(text) for name, text in (SHEETS | changed).items() if text}
        if request.param == "xlsx":
            return lm.read(write_workbook(tmp_path / "a.xlsx", sheets), as_written=as_written)
        files = [write_csv(tmp_path / f"{name}.csv", rows) for name, rows in sheets.items()]
        return lm.read(files, as_written=as_written)

    return read_sheets


def with_battery(headings, cells):
    return {"Robots": f"Robot,Speed (m/min),Home,{headings}\nCart,10,Store,{cells}"}


@pytest.mark.parametrize(
    ("changed", "way"),
    [
        ({}, 50),
        ({"Ways": LANES}, 70),
        ({"Ways": LANES.replace("From", "ID,From").replace("\n", "\n7,"), "Places": None}, 70),
        ({"Ways": MATRIX, "Places": None}, 60),
        ({"Tasks": JOB.replace("From,To", "From X,From Y,To X,To Y").replace("Store,Ward", "0,0,0,20")}, 20),
        ({"Tasks": JOB.replace("From,To", "From,To X,To Y").replace("Ward", "0,20")}, 20),
    ],
)
def test_a_job_is_a_pickup_and_a_drop_off_on_any_kind_of_map(read, changed, way):
    problem = read(**changed)
    assert (problem.tasks, problem.shipments) == (("Linen pickup", "Linen drop-off"), ((0, 1, 5),))
    assert (problem.time_unit, problem.duration[:, 0].tolist(), problem.payload.tolist()) == ("s", [120, 30], [8])
    assert problem.travel_time(0, [2, 0], [0, 1]) == approx([0, 6 * way])


def test_each_cell_of_a_job_holds_for_the_end_that_it_is_about(read):
    problem = read(
        Tasks="Task,From,To,Load,Duration (min),Earliest start,Deadline,Soft deadline,After,Value,Assigned robot\n"
        "Meals,Store,Ward,2,,5,50,40,,6,Tug\nTrays,Ward,Store,1,,,,,Meals+10; Wipe,,\nWipe,,Lab,3,4,,,,,,",
        Robots="Robot,Speed (m/min),Home\nCart,10,Store\nTug,10,Store",
    )
    assert problem.tasks == ("Meals pickup", "Meals drop-off", "Trays pickup", "Trays drop-off", "Wipe")
    assert (problem.shipments, problem.deliveries) == (((0, 1, 2), (2, 3, 1)), ((4, 3),))
    assert problem.cells("release") == (5, 5, 0, 0, 0)
    assert problem.cells("deadline") == (None, 50, None, None, None)
    assert problem.cells("soft_deadline") == (None, 40, None, None, None)
    assert problem.cells("value") == (3, 3, None, None, None)
    assert problem.waits == ((2, 1, 10), (2, 4, 0))
    assert problem.duration.T.tolist() == [[np.inf, np.inf, 0, 0, 4], [0, 0, 0, 0, 4]]


def test_each_end_may_have_a_window_and_a_job_needs_no_time(read):
    problem = read(Tasks="Task,From,To,Load,Pickup window,Drop-off window\nA,Store,Ward,1,08:00-08:30,09:00-09:10")
    assert (problem.release.tolist(), problem.deadline.tolist(), problem.time_unit) == ([0, 60], [30, 70], "min")


@pytest.mark.parametrize(
    ("settings", "overlap"), [(None, True), ("Share locations,no", False), ("Radius (m),1", False)]
)
def test_jobs_from_one_station_overlap_unless_the_settings_say_otherwise(read, settings, overlap):
    problem = read(Tasks=f"{JOB}\nSoap,Store,Ward,1,2,30", Settings=settings and f"Setting,Value\n{settings}")
    assert problem.near(0, np.array([2]))[0] != overlap


def test_a_jobs_duration_is_asked_about_but_its_service_time_is_at_each_end(read):
    with pytest.raises(lm.InputError, match="could be spent at each end") as refusal:
        read(Tasks=(tasks := "Task,From,To,Load,Duration (min)\nA,Store,Ward,1,4"))
    vouched = read(advised(refusal.value, "--as-written"), Tasks=tasks)
    assert vouched.duration.tolist() == read(Tasks=tasks.replace("Duration", "Service time")).duration.tolist()
    assert vouched.duration.tolist() == [[4], [4]]


def test_loads_are_put_in_the_unit_of_the_payloads_and_an_empty_payload_has_no_limit(read):
    problem = read(Robots="Robot,Speed (m/min),Home,Capacity (t)\nCart,10,Store,1\nTug,10,Store,")
    assert (problem.shipments[0].load, problem.payload.tolist()) == (0.005, [1, np.inf])


def test_any_team_may_be_asked_for(read):
    problem = read(Tasks="Task,Duration (min),Location,Robots needed\nA,1,Lab,Any\nB,1,Ward,2\nC,1,Store,")
    assert problem.team_size == ("any", 2, None)


@pytest.mark.parametrize(
    ("headings", "cells", "expected"),  # capacity, charge, reserve, per metre, per minute, and gained per minute
    [
        (
            "Battery (Wh),Charge (%),Reserve,Power (W),Charge rate (kW)",
            "600,50,60 Wh,120,1.2",
            (600, 300, 60, 0, 2, 20),
        ),
        ("Battery (kWh),Use per distance (Wh/km),Charge time (h)", "2,500,0.5", (2, 2, 0, 0.0005, 0, 1 / 15)),
        ("Charge,Reserve,Use per time (%/h),Charge rate (%/min)", "80%,10%,30,2", (100, 80, 10, 0, 0.5, 2)),
        ("Flight time (h),Reserve (min),Charge time (s)", "0.5,3,90", (30, 30, 3, 0, 1, 20)),
        ("Battery (min of flight),Reserve (%)", "25,20", (25, 25, 5, 0, 1, 0)),
        (
            "Battery (mAh),Flight time (min),Reserve (min),Charge rate (A)",
            "5000,25,5,6",
            (5000, 5000, 1000, 0, 200, 100),
        ),
        ("BATTERY (WH),POWER (KW)", "600,0.3", (600, 600, 0, 0, 5, 0)),
        ("Range (km),Charge (%),Charge rate (%/min)", "4,25,5", (4, 1, 0, 0.001, 0, 0.2)),
    ],
)
def test_a_battery_in_any_of_its_units(read, headings, cells, expected):
    (battery,) = read(Tasks="Task,Duration (min),Location\nA,1,Lab", **with_battery(headings, cells)).batteries
    assert battery[1:] == approx(expected)


@pytest.mark.parametrize(
    ("changed", "way"),
    [
        ({"Chargers": "Charger,Location,Slots\nPlug,Lab,2"}, 30),
        ({"Chargers": "Name,X (m),Y (m),Slots\nPlug,0,10,2"}, 10),
        ({"Chargers": "Charger,Slots\nLab,2\nTotal,2"}, 30),
        ({"Chargers": "Charger,Location,Slots\nPlug,Ward,2", "Ways": LANES}, 70),
        ({"Chargers": "Charger,Slots\nCharger,2", "Ways": MATRIX.replace("Lab", "Charger"), "Places": None}, 30),
    ],
)
def test_a_charger_is_at_its_place_on_any_kind_of_map(read, changed, way):
    problem = read(**changed, **with_battery("Run time (h),Charge time (h)", "4,1"))
    assert (problem.chargers[0].slots, problem.travel_time(0, 2, 3)) == (2, approx(6 * way))


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"Tasks": JOB.replace("Ward", "")}, "row 2: 'From' is filled in, but 'Linen' has no To"),
        ({"Tasks": JOB.replace("Store", "")}, "has no From, and so no pickup"),
        ({"Tasks": JOB.replace("Ward", "Wrad")}, "row 2: the place 'Wrad' has no coordinates"),
        ({"Tasks": JOB.replace("Ward", "Wrad"), "Ways": LANES}, "row 2: no way .* at 'Wrad'"),
        ({"Tasks": JOB.replace("Store,Ward", "08:00,09:00")}, "must name a place"),
        ({"Tasks": JOB.replace(",5,", ",,")}, "the job 'Linen' has no 'Load'"),
        ({"Tasks": JOB.replace("(kg)", "(totes)")}, "is in totes, but other loads are in kg"),
        ({"Tasks": JOB.replace("(kg)", "(%)")}, "no unit of a load"),
        ({"Tasks": JOB.replace("To,", "To,Location,").replace("Ward", "Ward,Lab")}, "has a To, and so no other place"),
        ({"Tasks": JOB.replace("To,", "To,Duration (min),").replace("Ward", "Ward,3")}, "there is a duration as well"),
        ({"Tasks": f"{JOB}\nLinen pickup,,Lab,1,,"}, "names a task and a job's end"),
        ({"Tasks": "Task,From,To,Load,Deadline\nA,Store,Ward,1,45"}, "deadline is '45.*', with no unit"),
        (with_battery("Battery (Wh)", "600"), "is never used up"),
        (with_battery("Battery (%),Run time (h)", "80,4"), "a full one is 100%"),
        (with_battery("Battery (V),Run time (h)", "48,4"), "its unit must be"),
        (with_battery("Battery (Ah),Power (W)", "40,100"), "can be given only in Ah or %"),
        (with_battery("Battery (Wh),Charge,Power (W)", "600,80,100"), "'Charge' is 80 with no unit"),
        (with_battery("Battery,Use per time", "600,2"), "does not fit the durations"),
        (with_battery("Battery (Wh),Use per distance (W)", "600,2"), "does not fit the lengths"),
        (with_battery("Run time (h),Range (km)", "4,9"), "settles that already"),
        (with_battery("Run time (h),Charge (%),Reserve (%)", "4,10,20"), "must lie between the reserve"),
        (with_battery("Run time (h),Charge (%)", "4,0.8"), "Write a half as 50"),
        (with_battery("Run time (h)", "4") | {"Chargers": "Charger\nLab"}, "needs a 'Charge time' or a 'Charge rate'"),
        (
            with_battery("Run time (h)", "4") | {"Chargers": "Place,X,Y\nStore,0,0\nWard,1,1", "Places": None},
            "may list",
        ),
        ({"Chargers": "Charger,Slots\nPlug,1"}, "charger 'Plug' needs a place"),
        ({"Chargers": "Charger,Slots\nLab,0"}, "slots is 0"),
        ({"Chargers": "Charger,Slots,Power (W)\nLab,1,500"}, r"'Power \(W\)' is not understood"),
    ],
)
def test_what_is_unclear_is_refused_by_name(read, changed, message):
    with pytest.raises(lm.InputError, match=message):
        read(**changed)


def random_fleet(rng):
    tasks, robots, chargers = rng.randint(2, 6), rng.randint(1, 3), rng.randint(0, 2)
    ends = rng.sample(range(tasks), 2 * rng.randint(0, tasks // 2))
    kind = rng.choice(["none", "points", "matrix", "lanes"])

    def points(count):
        return [[rng.uniform(-9, 9), rng.uniform(-9, 9)] for _ in range(count)]

    def battery(robot):
        uses = {
            "per_time": rng.choice([0, rng.random()]),
            "per_distance": rng.choice([0, rng.random()]) * (kind != "none"),
        }
        levels = {"capacity": rng.uniform(50, 99), "charge": rng.uniform(9, 50), "reserve": rng.choice([0, 9])}
        return {"robot": robot, "charge_rate": rng.choice([0, rng.random()])} | uses | levels

    docks = [{"name": f"Dock {at}", "slots": rng.choice([None, 1, 2])} for at in range(chargers)]
    site = {} if kind == "none" else {"speed": [rng.choice([1, 1, 2.5]) for _ in range(robots)]}
    if kind == "points":
        site |= {"location": points(tasks), "home": points(robots)}
        docks = [dock | {"location": point} for dock, point in zip(docks, points(chargers))]
    elif kind == "matrix":
        size = tasks + rng.choice([0, robots]) + chargers
        site["distance"] = [[rng.uniform(1, 9) * (row != column) for column in range(size)] for row in range(size)]
    elif kind == "lanes":
        site["lanes"] = [(one, other, rng.uniform(1, 9)) for one, other in ("AB", "AC", "BC")]
        site |= {"task_nodes": rng.choices("ABC", k=tasks), "home_nodes": rng.choices("ABC", k=robots)}
        docks = [dock | {"node": rng.choice("ABC")} for dock in docks]
    return lm.SchedulingProblem(
        [rng.choice([0, rng.uniform(1, 9)]) for _ in range(tasks)],
        tasks=[f"Task {at}" for at in range(tasks)],
        robots=[f"Robot {at}" for at in range(robots)],
        team_size=[rng.choice([None, 1, "any"]) for _ in range(tasks - 1)] + ["any"],
        payload=[rng.choice([None, 0, rng.uniform(1, 9)]) for _ in range(robots)],
        shipments=[{"pickup": a, "dropoff": b, "load": rng.choice([0, 2.5])} for a, b in zip(ends[::2], ends[1::2])],
        deliveries=[{"task": task, "load": rng.random()} for task in range(tasks) if rng.random() < 0.3],
        batteries=[battery(robot) for robot in range(robots) if rng.random() < 0.7],
        chargers=docks,
        share_locations=rng.random() < 0.5,
        time_unit=rng.choice([None, "min"]),
        **site,
    )


@pytest.mark.parametrize("seed", range(40))
def test_any_fleet_survives_a_workbook_and_json(tmp_path, seed):
    def without_drawing(problem):
        return {key: value for key, value in problem.to_dict().items() if key != "nodes"}

    problem = random_fleet(random.Random(seed))
    for name in ("a.xlsx", "a.json"):
        lm.save(problem, tmp_path / name)
        assert without_drawing(lm.read(tmp_path / name)) == without_drawing(problem)


@pytest.mark.parametrize("name", ["hospital", "drones"])
def test_an_example_survives_a_workbook_and_cannot_be_done_without_charging(tmp_path, name):
    problem = lm.read(ROOT / "examples" / f"{name}.xlsx")
    lm.save(problem, tmp_path / "a.xlsx")
    assert lm.read(tmp_path / "a.xlsx").to_dict() == problem.to_dict()
    result = lm.solve(problem, "dispatch")
    assert result.plan is not None and result.charging
