"""Times on the clock, in problems, plans and `--now`."""

import csv
import json
import re

import pytest

import lightning_magnet as lm
from tests.files.sheets import CASES, rows_of, write_workbook

NIGHT = {
    "Robots": "Robot,Speed (km/h),Home X (m),Home Y (m),Shift\nAnn,1.7,0,0,22:00-06:00\nBo,2.3,90,5,23:30-05:00",
    "Tasks": (
        "Task,Duration (min),X (m),Y (m),Safety radius (m),Window,After\n"
        "A,50,13,71,40,,\nB,70,31,17,0,23:45-01:30,A+7.3\n"
        "C,20,33,19,0,01:00-02:00,\nD,35,131,57,0,,B"
    ),
}


def night(tmp_path, **changed):
    return write_workbook(tmp_path / "night.xlsx", {name: rows_of(text) for name, text in (NIGHT | changed).items()})


def timetable(result):
    return {row["task"]: (row["robot"], row["start"], row["finish"]) for row in result.to_dict()["timetable"]}


def test_clock_times_need_the_unit_of_the_durations_and_come_back_as_clock_times(magnet):
    status, _, err = magnet("solve", CASES / "workbooks/clock.csv")
    assert (status, "--time-unit" in err) == (2, True)
    status, out, _ = magnet("solve", CASES / "workbooks/clock.csv", "--time-unit", "min")
    assert status == 0
    assert re.search(r"Pump 2 +Drone +08:00 +08:30\s+Pump 1 +Drone +08:30 +08:50", out)


def test_a_window_holds_the_whole_task():
    result = lm.solve(lm.read(CASES / "workbooks/window.csv", time_unit="min"))
    assert timetable(result)["Pump 2"] == ("Drone", "13:00", "13:30")


def test_a_shift_crosses_midnight(tmp_path):
    problem = lm.read(night(tmp_path))
    assert (problem.time_origin, problem.available.tolist(), problem.shift_end.tolist()) == (
        "22:00:00",
        [0, 90],
        [480, 420],
    )
    assert (problem.release[1:3].tolist(), problem.deadline[1:3].tolist()) == ([105, 180], [210, 240])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".json"])
def test_a_plan_that_is_cut_to_seconds_checks_as_the_exact_one_does(tmp_path, suffix):
    problem = lm.read(night(tmp_path))
    result = lm.solve(problem)
    assert any(row["start"] * 60 % 1 > 0.01 for row in result.rows)
    lm.save(result, tmp_path / f"plan{suffix}")
    verdict = lm.check(problem, tmp_path / f"plan{suffix}")
    assert (verdict.violations, verdict.objective) == ((), pytest.approx(result.objective, abs=1 / 60))


def test_a_clock_time_that_is_two_seconds_early_is_a_violation(tmp_path):
    (tmp_path / "a.csv").write_text("task,Drone (min),release\nA,10,08:00\nB,10,08:00\n")
    (tmp_path / "plan.csv").write_text("task,robot,start\nA,Drone,08:00\nB,Drone,08:09:58\n")
    assert "overlap" in lm.check(lm.read(tmp_path / "a.csv"), tmp_path / "plan.csv").violations[0]


def test_a_missed_deadline_is_told_on_the_clock(tmp_path):
    (tmp_path / "a.csv").write_text("task,Drone (min),window\nA,50,08:00-08:30\n")
    problem = lm.read(tmp_path / "a.csv")
    (violation,) = lm.check(problem, [{"task": "A", "robot": "Drone", "start": "08:00"}]).violations
    assert re.search("finish by 08:30.* finishes at 08:50", violation)


def test_a_plan_of_several_days_says_which_day(tmp_path):
    (tmp_path / "a.csv").write_text("task,Drone (h),after\nA,25,\nB,1,A\n")
    problem = lm.read(tmp_path / "a.csv", shift_start="08:00")
    lm.save(lm.solve(problem), tmp_path / "plan.csv")
    assert list(csv.reader((tmp_path / "plan.csv").read_text().splitlines()))[2] == [
        "B",
        "Drone",
        "09:00 +1d",
        "10:00 +1d",
    ]
    assert lm.check(problem, tmp_path / "plan.csv").objective == 26


@pytest.mark.parametrize("suffix", [".xlsx", ".json"])
@pytest.mark.parametrize("now", ["00:10", "12:10 am"])
def test_replanning_on_the_clock_keeps_the_past_though_time_0_has_moved(tmp_path, magnet, suffix, now):
    first = lm.solve(lm.read(night(tmp_path)))
    lm.save(first, tmp_path / f"plan{suffix}")
    changed = night(tmp_path, Robots=NIGHT["Robots"] + "\nCy,1,0,0,21:00-23:00")
    status, out, err = magnet("replan", changed, tmp_path / f"plan{suffix}", "--now", now, "--json")
    assert status == 0, err
    rows = {row["task"]: (row["robot"], row["start"], row["finish"]) for row in json.loads(out)["timetable"]}
    assert [rows[task] for task in "AB"] == [timetable(first)[task] for task in "AB"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("release,deadline\nA,1,03/04/2027 08:00,03/04/2027 10:00", "could be day 3 of month 4"),
        ("deadline\nA,1,10:00", "nothing says when work can start.* --shift-start"),
        ("window\nA,1,01:00-02:00\nB,1,22:00-23:00", "either side of midnight"),
        ("release,deadline\nA,1,08:00,10", "deadline is '10', which may be a clock time"),
        ("release,deadline\nA,1,08:00,07:00", "before work starts at 08:00"),
        ("release,deadline\nA,1,46447.3541666667,46447.5", "has lost its format"),
        ("release,deadline\nA,1,2027-03-01T08:00Z,2027-03-01T12:00+02:00", "several time zones"),
        ("release\nA,1:30,08:00", "could be hours or minutes"),
    ],
)
def test_a_time_that_can_be_read_two_ways_is_refused(tmp_path, table, message):
    (tmp_path / "a.csv").write_text(f"task,Drone (min),{table}")
    with pytest.raises(lm.InputError, match=message):
        lm.read(tmp_path / "a.csv")
