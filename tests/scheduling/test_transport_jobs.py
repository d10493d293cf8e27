"""A sheet of transport jobs from end to end: how it is read or refused, and what is said of the jobs left out."""

from dataclasses import replace

import openpyxl
import pytest

import lightning_magnet as lm
from lightning_magnet.scheduling.views.charts import charts
from tests.files.sheets import rows_of, write_workbook
from tests.scheduling.views.test_pages import tables

SITE = {
    "Robots": "Robot,Speed (m/min),Home,Payload (kg)\nCart,10,Dock,50\nTug,10,Dock,90",
    "Places": "Place,X (m),Y (m)\nDock,0,0\nStore,10,0\nWard,40,0",
}
HEADINGS = "Task,From,To,Load (kg),Loading time (min),Unloading time (min),Earliest start,Deadline,Value"
# From the dock, a job takes 1 + 5 + 3 + 5 = 14 minutes.
SOUP = "Soup,Store,Ward,10,5,5,08:00,08:12,"
LINEN = "Linen,Store,Ward,10,5,5,08:00,10:00,"


@pytest.fixture
def read(tmp_path):
    def read_sheets(*rows, as_written=(), **changed):
        sheets = {name: rows_of(text) for name, text in ({"Jobs": "\n".join(rows)} | SITE | changed).items()}
        return lm.read(write_workbook(tmp_path / "day.xlsx", sheets), as_written=as_written)

    return read_sheets


def reasons(result):
    return {row["Task"]: row["Reason"] for row in tables(result)["Dropped or late"]}


@pytest.mark.parametrize("service", [[""] * 6, [1, 2, 3, 2, 2, 4]])
def test_jobs_are_no_subtotals_whatever_their_durations(read, service):
    names = ["Soup", "Linen", "Pills", "Glass", "Post", "Towels"]
    rows = [f"{name},Store,Ward,1,{time}" for name, time in zip(names, service)]
    assert len(read("Task,From,To,Load (kg),Service time (min)", *rows).shipments) == 6


def test_tasks_of_no_length_are_neither_subtotals_nor_totals(read):
    names = ["Soup", "Linen", "Pills", "Glass", "Post", "Towels"]
    assert read("Task,Place,Duration (min)", *(f"{name},Ward,0" for name in names)).shape[0] == 6
    with pytest.raises(lm.InputError, match="may head totals"):
        read("Task,Place,Duration (min)", *(f"{name},Ward,0" for name in [*names, "Read the meter total"]))


@pytest.mark.parametrize(("heading", "window"), [("Loading time", "Pickup"), ("Unloading time (h:mm)", "Drop-off")])
def test_a_clock_time_for_handling_is_asked_about(read, heading, window):
    top = f"Task,From,To,Load (kg),{heading}"
    with pytest.raises(lm.InputError, match=f"may be a clock time.*'{window} window'"):
        read(top, "Soup,Store,Ward,1,08:00")
    assert read(top, "Soup,Store,Ward,1,08:00", as_written=[heading]).duration.max() == 480
    assert read(top, "Soup,Store,Ward,1,0:05").duration.max() == 5


@pytest.mark.parametrize(
    ("rows", "changed", "advice"),
    [
        ("Task,From,To,Weight (kg)\nSoup,Store,Ward,1", {}, "goes under 'Load'"),
        ("From,To,Load (kg)\nStore,Ward,1", {}, "Add a column 'Task'"),
        ("Task,From,To,Load,Pickup time\nSoup,Store,Ward,1,08:00", {}, "'Pickup window'"),
        ("Task,From,To,Load,Delivery time\nSoup,Store,Ward,1,08:00", {}, "'Drop-off window'"),
        ("Task,Duration\nScan,1", {"Robots": "Robot,Capacity (mAh)\nCart,900"}, "head it 'Battery'"),
    ],
)
def test_a_refusal_names_the_heading_that_is_meant(read, rows, changed, advice):
    with pytest.raises(lm.InputError, match=advice):
        read(rows, **changed)


def test_a_job_that_is_late_by_itself_is_explained_once_with_its_pickup_counted(read):
    result = lm.solve(read(HEADINGS, f"{SOUP}1", LINEN), "dispatch")
    (found,) = result.explain()
    assert (found.task, [each.text for each in found.remedies]) == ("Soup", ["a deadline 2 min later, at 08:14"])
    assert found.reason == "it is due by 08:12, but going straight to its pickup and on would finish it at 08:14"
    assert [each.reason for each in result.explain("Soup")] == [found.reason]
    assert result.explain("Soup pickup")[0].task == "Soup pickup"
    with pytest.raises(lm.InputError, match="job 'Linen' is neither dropped nor late"):
        result.explain("Linen")


def test_the_conflict_of_such_a_job_says_how_long_it_needs_and_names_no_other(read):
    conflict = lm.solve(read(HEADINGS, LINEN, SOUP)).conflict
    assert "that needs at least 14 minutes from 08:00, with the travel" in conflict
    assert "Linen" not in str(conflict)
    assert lm.solve(read(HEADINGS, SOUP.replace("08:12", "08:14"))).objective == 14


def test_a_lost_robot_is_blamed_only_for_what_it_could_have_done(read):
    bins, crate = "Bins,Store,Ward,150,1,1,09:00,10:00,1", "Crate,Store,Ward,80,1,1,09:00,10:00,1"
    problem = read(HEADINGS, LINEN, bins, crate, f"{SOUP}1")
    found = reasons(lm.replan(problem, lm.solve(problem, "dispatch"), "08:30", lost=["Tug"]))
    assert found["Bins"].startswith("no robot can carry the load of 150")
    assert found["Crate"].startswith("Tug was lost; with the robots that are left, no robot can carry the load of 80")
    assert found["Soup"].startswith("it is due by 08:12")


def test_a_job_is_cancelled_and_pinned_by_its_own_name(read):
    problem = read(HEADINGS, LINEN)
    old = lm.solve(problem, "dispatch")
    assert lm.replan(problem, old, 0, cancel=["Linen"]).dropped == ("Linen pickup", "Linen drop-off")
    with pytest.raises(lm.InputError, match=r"'Linen pickup' is pinned to robot .* which can no longer do it"):
        lm.replan(problem, old, 0, pinned=["Linen"], lost=[old.rows[0]["robot"]])


def test_a_method_that_finds_no_plan_suggests_doing_what_fits(read, magnet, tmp_path):
    read(HEADINGS, SOUP)
    _, printed, said = magnet("solve", tmp_path / "day.xlsx", "--method", "dispatch")
    assert printed.startswith("unknown")
    assert "--do-what-fits" in said


def test_every_task_beyond_the_batteries_or_the_payloads_is_named():
    masts = lm.SchedulingProblem(
        [1, 1, 1],
        tasks=["near", "east", "west"],
        robots=["Kite"],
        location=[[1, 0], [30, 0], [-30, 0]],
        speed=[1],
        home=[[0, 0]],
    )
    battery = {"robot": 0, "capacity": 25, "per_time": 1, "charge_rate": 25 / 3}
    said = str(lm.solve(replace(masts, batteries=[battery], chargers=[{"name": "Van", "location": [0, 0]}])).conflict)
    assert ("'east'" in said, "'west'" in said, "'near'" in said) == (True, True, False)
    assert "rate of 8.33333," in said
    deliveries = [{"task": task, "load": 9} for task in ("east", "west")]
    assert lm.solve(replace(masts, payload=5, deliveries=deliveries)).conflict[-1].startswith("task 'west' cannot")


def test_a_stop_is_shown_rounded_and_with_its_charger_and_is_read_back_exactly(tmp_path):
    problem = lm.SchedulingProblem(
        [1],
        robots=["Cart"],
        location=[[9, 0]],
        home=[[0, 0]],
        speed=[1],
        time_unit="min",
        time_origin="08:00",
        batteries=[{"robot": 0, "capacity": 20, "charge": 0, "per_time": 1, "charge_rate": 3}],
        chargers=[{"name": "Plug", "location": [0, 0]}],
    )
    result = lm.solve(problem, "dispatch")
    for name in ("plan.xlsx", "plan.csv", "plan.html"):
        lm.save(result, tmp_path / name)
    cell = openpyxl.load_workbook(tmp_path / "plan.xlsx")["Plan"]["F2"]
    assert (cell.value, cell.number_format) == (pytest.approx(10 / 3), '0.00 "min"')
    assert lm.check(problem, tmp_path / "plan.xlsx").feasible
    assert lm.check(problem, tmp_path / "plan.csv").feasible
    assert "<td>3.33 min</td>" in (tmp_path / "plan.html").read_text()
    (robot,) = charts(problem, result.plan).playback["robots"]
    assert [bar["label"] for bar in robot["bars"] if bar["kind"] == "charge"] == ["Plug"]
