"""Tables that could be read as another problem are understood or refused, and their ordinary neighbours still read."""

import datetime

import openpyxl
import pytest
from openpyxl.comments import Comment
from openpyxl.styles import Font

import lightning_magnet as lm
from tests.files.sheets import advised, rows_of, write_workbook

JOB = "Task,Duration (min)\nA,10"
LISTS = {"Agents": "Agent,Capacity\nD,2", "Tasks": "Task,Reward\nA,5\nB,3"}
CHANCES = "Agent,A,B\nD,0.1,0.4"
MATRIX = "Agent,A,Capacity\nD,0.2,2\nReward,1,"
SITE = {"Robots": "Robot,Home\nR1,D", "Tasks": "Task,Duration,Location\nA,1,P"}


def written(tmp_path, source):
    if isinstance(source, dict):
        return write_workbook(tmp_path / "a.xlsx", {name: rows_of(text) for name, text in source.items()})
    (tmp_path / "a.csv").write_text(source, encoding="utf-8")
    return tmp_path / "a.csv"


def edited(tmp_path, text, edit):
    path = written(tmp_path, {"Tasks": text})
    book = openpyxl.load_workbook(path)
    edit(book.active)
    book.save(path)
    return path


def with_shift(shift, heading, cell):
    return {"Robots": f"Robot,Shift\nR1,{shift}", "Tasks": f"Task,Duration (min),{heading}\nA,10,{cell}"}


@pytest.mark.parametrize(
    ("source", "key", "expected"),
    [
        ("Task,Drone\nA,5\nB,7\nNorth Total,12\nC,3\nSouth Total,3\nGrand total,15", "tasks", ["A", "B", "C"]),
        ("Task,Drone\nTotal East,12\nA,5\nB,7\nTotal West,7\nC,3\nD,4", "tasks", ["A", "B", "C", "D"]),
        ("Task,Drone\nA,5\nTotal station,9\nCycle count,9", "tasks", ["A", "Total station", "Cycle count"]),
        ("Task,D1,D2,Total,Reward\nA,0.2,0.4,0.6,2\nCapacity,1,1,2,", "agents", ["D1", "D2"]),
        ("Agent,A,B,Average,Capacity\nD,0.2,0.4,0.3,2\nReward,4,12,8,", "tasks", ["A", "B"]),
        (LISTS | {"Sheet3": CHANCES}, "probability", [[0.1, 0.4]]),
        (LISTS | {"Night detection": CHANCES}, "probability", [[0.1, 0.4]]),
        (LISTS | {"North": CHANCES.replace("Agent", "Success probability")}, "probability", [[0.1, 0.4]]),
        ({"Robots": "Robot,Skills\nR1,lift\nSpot,\nR2,", "Tasks": JOB}, "robots", ["R1", "Spot", "R2"]),
        ("Next 2 hours\nTeam,A,Capacity\nD,0.2,2\nReward,1,", "probability", [[0.2]]),
        ("Task,Drone (min),Release\nA,30,600\nB,30,90", "releases.time", [600, 90]),
        ("Task,Robot,Duration\nA,r1,10\nB,R1,12", "robots", ["R1"]),
        ({"Fleet": "AMR\nBig Bertha\nR1\nRobot dog", "Tasks": JOB}, "robots", ["Big Bertha", "R1", "Robot dog"]),
        ("Task,Robot,Duration\nA,R1,10\nA,R2,12", "duration", [[10, 12]]),
        (
            "Job,Operation,Machine,Duration\nJ1,1,M1,5\nJ2,1,M2,3\nJ1,2,M2,5",
            "waits",
            [{"task": "J1 2", "after": "J1 1", "delay": 0}],
        ),
        ("Job,Operation,Machine,Duration\nJ1,2,M1,5\nJ1,1,M2,5\nJ2,1,M2,3", "waits.after", ["J1 1"]),
        ("Job,Task,Step,Drone\nJ1,Paint,2,5\nJ1,Sand,1,5", "waits.after", ["Sand"]),
        ("Task,Drone (min),After,Delay (mm:ss)\nA,5,,\nB,5,A,0:45", "waits.delay", [0.75]),
        ({"Tasks": "Task,Drone,Rover\nA,0,5", "Settings": "Setting,Value\nAs written,Drone"}, "duration", [[0, 5]]),
        ("Task,Drone (min),Release,Deadline\nA,30,540,720", "releases.time", [540]),
        ("Task,Drone (min),Release (min),Deadline (min)\nA,30,1300,1415", "releases.time", [1300]),
        ("All durations in hours\nTask,Drone,Deadline (min)\nA,5,600", "deadlines.time", [10]),
        ("Task,Drone,Deadline (min)\nA,5,600\nNote: durations are in hours", "deadlines.time", [10]),
        ("Weekly plan (minutes)\nTask,Drone,Deadline\nA,5,90", "deadlines.time", [90]),
        (",Time (h),\nTask,Drone,Rover,Deadline (min)\nA,5,6,600", "deadlines.time", [10]),
        ({"Robots": "Robot,Available\nR1,0\nR2,30", "Tasks": JOB}, "available.time", [30]),
        (with_shift("08:00-20:00", "Window", "00:00-23:59"), "releases.time", []),
        (with_shift("14:00-22:00", "Earliest start", "05:30"), "releases.time", []),
        (with_shift("22:00-06:00", "Earliest start", "05:30"), "releases.time", [450]),
        (with_shift("4:00-12:00", "Earliest start", "4:30"), "releases.time", [30]),
        (with_shift("14:00-22:00", "Deadline", "05:30 +1d"), "deadlines.time", [930]),
        ("Team,Sector,POD,Capacity,POA\nDog,A,0.7,2,0.5\nFoot,A,0.4,3,", "agents", ["Dog", "Foot"]),
        (f"Probabilities for Tuesday\n{MATRIX}", "probability", [[0.2]]),
        ("Task,Drone,Zone\nA,5,none\nB,5,none\nC,5,NA", "places", [None, None, "NA"]),
        ("Job,Task,Robot,Duration\nJ,A,R1,1\nJ,B,R1,1\nn/a,C,R1,1\nn/a,D,R1,1", "waits.after", ["A"]),
        ("Job,Step,Machine,Duration,Due\nJ,1,M1,1,\nJ,2,M1,1,9", "deadlines.time", [9]),
        ("ID,Task,Drone,After\nT1,A,1,\nT2,B,1,t1", "waits.after", ["A"]),
        (SITE | {"Lanes": "From,To,Time\nD,J,1\nJ,P,2\nTotal,,3"}, "lanes.distance", [1, 2]),
    ],
)
def test_a_table_that_leaves_no_doubt_is_understood(tmp_path, source, key, expected):
    key, _, part = key.partition(".")
    found = lm.read(written(tmp_path, source)).to_dict().get(key, [])
    assert ([entry[part] for entry in found if entry[part]] if part else found) == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (LISTS | {"Failure rate": CHANCES}, "matrix of 'Failure rate'"),
        (LISTS | {"Probability of collision": CHANCES}, "matrix of 'Probability of collision'"),
        (LISTS | {"No detection": CHANCES}, "matrix of 'No detection'"),
        (LISTS | {"Battery use": CHANCES}, "matrix of 'Battery use'"),
        ("Distance (km),A,Capacity\nD,0.5,2\nReward,4,", "matrix of 'Distance"),
        ("Agent,Task,Probability,Capacity (min),Reward\nD,A,0.5,25,5", r"'Cost \(min\)'"),
        ("ID,Task,Robot,Duration\n1,Linen,R1,10\n2,Linen,R2,12", "two tasks"),
        ("Task,Assigned robot,Duration\nLinen,R1,10\nLinen,R2,12", "two tasks"),
        ("Job,Task,Machine,Duration\nJ1,Wash,M1,5\nJ1,Paint,M2,5\nJ1,Wash,M3,3", "two tasks"),
        ("Job,Operation,Machine,Duration\nJ1,2,M1,5\nJ1,1,M2,5\nJ2,3,M2,3", "Sort the rows"),
        ({"Tasks": JOB, "Crew": "Fitter,Skills,Shift\nK1,pump,08:00-16:00"}, "If 'Fitter' names its rows.*'Robot'"),
        ("Task,Drone,After,Delay\nA,5,,\nB,5,A+3,4", "the delays 3 and 4"),
        ("Task,Drone,Rover,Assigned robot,Robots needed\nA,5,5,Drone + Rover,1", "a team of 2"),
        ({"Robots": "Robot,Shift\nR1,22:00-08:00\nR2,06:00-10:00", "Tasks": JOB}, "--shift-start 06:00.*22:00"),
        ("Task,Drone (min),Earliest start,Deadline\nA,30,1300,1400", "may be a clock time"),
        ("Task,Drone (min),Deadline\nA,30,1030\nB,30,1200", "may be a clock time"),
        ("Task;Drone (min);Deadline\nA;30;09.00", "may be a clock time"),
        (with_shift("6-14", "Deadline", ""), "may be a clock time"),
        (with_shift("8:00-5:00", "Deadline", ""), "afternoon"),
        ("Task,Drone (min),Window\nA,30,9:00-11:00\nB,30,1:00-3:00", "row 3.*afternoon"),
        (with_shift("14:00-22:00", "Deadline", "05:30"), "before work starts"),
        (with_shift("22:00-06:00", "Window", "00:00-23:59"), "again the next day"),
        ("Task,Drone (min),Window\nA,30,05:00-06:00\nB,30,22:00-23:00", "one day, add --shift-start 05:00"),
        ("Task,Drone (h),Earliest start (UTC),Deadline (CET)\nA,3,08:00,12:00", "several time zones"),
        ("Deadlines in hours\nTask,Drone (min),Deadline\nA,5,6", "'Deadlines in hours' speaks of h"),
        ("Coordinates in feet\nTask,Drone,X,Y,Radius (m)\nA,5,0,0,3\nB,5,9,0,", "speaks of ft"),
        (",Energy (Wh),\nTask,Drone,Rover\nA,3,4", "in Wh"),
        ("Task,Step 1,Step 2\nA,10,12", "'Step 1' and 'Step 2' are not understood"),
        ("Task,Day 1,Day 2\nA,10,12", "'Day 1' and 'Day 2' are not understood"),
        ({"Robots": "Robot,Available\nR1,1\nR2,0", "Tasks": JOB}, "'Available from'"),
        ({"Robots": "Robot,Available (h)\nR1,8\nR2,6", "Tasks": JOB}, "'Available from'"),
        ({"Robots": "Robot,Speed,X,Y\nR1,1,0,0\nR2,1,,", "Tasks": "Task,Duration,X,Y\nA,1,9,0"}, "'R2' has no home"),
        ("Task,Drone,Zone\nA,5,North\nB,5,North; South", "lists several zones"),
        ("Task,Drone,Latest start\nA,5,10", "'Deadline', which is its latest finish"),
        ("Tâche;Durée (min);Robot\nA;5;R1", "English headings"),
        ("Aufgabe;Dauer\nA;5", "in English"),
        ("Task,Duration\nA,5\n\nRobot,Speed,X\nR1,1,0", "row 4 may head a second table"),
        ("Robot,Skills\nR1,lift\n\nTask,Duration,X,Y\nA,5,0,0", "row 1 may head a second table"),
        ("Job,Task,Machine,Duration\nJ1,Cut,M1,1\n,Drill,M2,1\nJ2,Cut,M3,1", "row 3: job is empty"),
        ("Job,Op,Machine,Time (min)\nJ1,1,M1,5", "head it 'Duration'.$"),
        ("Task,Drone,Due date,Due time\nA,5,2027-03-02,10:00", "'Due time' means what 'Due date' does"),
        ("Team,A,Sorties\nD,0.2,2\nValue,1,", "'Sorties' is not understood.*go under 'capacity'"),
        (LISTS | {"Pairs": "Party,Task,Probability\nD,A,1\nE,A,1"}, "head the agents 'Agent'"),
        ({"A": "Agent,Capacity\n1,2", "T": "Task,Reward\n1,5", "Probability": ",1\n1,0.5"}, "agents or the tasks"),
        ({"Robots": "Robot,Speed\nR1,50%", "Tasks": JOB}, "'Speed' is in %"),
        ("Task,Drone (min),Deadline\nA,5,2:00", "a time from the start as '90 min'"),
        (with_shift("22:00-06:00", "Deadline", "2027-03-02 02:00"), "YYYY-MM-DD HH:MM"),
    ],
)
def test_a_table_that_leaves_a_doubt_is_refused_by_its_cause(tmp_path, source, message):
    with pytest.raises(lm.InputError, match=message):
        lm.read(written(tmp_path, source))


@pytest.mark.parametrize(
    ("source", "shape"),
    [
        ("Task,Drone\nA,5\nB,7\nNorth total,13", (2, 1)),
        ("Task,Drone\nA,5\nB,7\nTotal North,13\nC,3\nD,4\nTotal South,8", (4, 1)),
        ("Task,Drone,Rover\nA,5,6\nB,7,9\nAisle 1,12,15\nC,3,2\nD,4,8\nAisle 2,7,10", (4, 2)),
        ("Agent,A,B,Max,Capacity\nD,0.2,0.3,0.3,2\nReward,1,2,2,", (1, 2)),
        ({"Robots": "Robot\nR1\nNight shift\nR2\n\nchecked", "Tasks": JOB}, (1, 2)),
        ("Task,Drone\nA,5\nB,7\nNord,12\nC,3\nD,4\nSud,7", (4, 1)),
        ("Agent,A,B,All,Capacity\nD,0.2,0.3,0.5,2\nE,0.4,0.3,0.7,1\nReward,4,12,16,", (2, 2)),
        ({"Robots": "Robot,Skills\nR1,lift\n\nUpdated by Jo 3 March,", "Tasks": JOB}, (1, 1)),
        ({"Robots": "Robot,Skills\nDay fleet,\nR1,lift\nDrones,\nD1,camera", "Tasks": JOB}, (1, 2)),
        ({"Robots": "Robot\nR1\nR2\n2 robots in total", "Tasks": JOB}, (1, 2)),
        ({"Robots": "Robot\nR1\nR2", "Tasks": JOB, "Yesterday": "Task,Robot\nA,R1"}, (1, 2)),
    ],
)
def test_what_may_be_no_part_of_the_problem_is_refused_with_advice_that_works(tmp_path, source, shape):
    path = written(tmp_path, source)
    with pytest.raises(lm.InputError) as refusal:
        lm.read(path)
    assert lm.read(path, ignore=advised(refusal.value, "--ignore")).shape == shape


@pytest.mark.parametrize(
    ("edit", "duration"),
    [
        (lambda sheet: setattr(sheet.row_dimensions[3], "hidden", True), [[1, 2]]),
        (lambda sheet: setattr(sheet["A3"], "font", Font(strike=True)), [[1, 2]]),
        (lambda sheet: setattr(sheet.column_dimensions["C"], "hidden", True), [[1], [3]]),
    ],
)
def test_what_is_hidden_or_struck_out_is_asked_about(tmp_path, edit, duration):
    path = edited(tmp_path, "Task,Drone,Rover\nA,1,2\nB,3,4", edit)
    with pytest.raises(lm.InputError, match=r"hidden|struck") as refusal:
        lm.read(path)
    assert lm.read(path, ignore=advised(refusal.value, "--ignore")).duration.tolist() == duration
    assert lm.read(path, as_written=advised(refusal.value, "--as-written")).duration.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("source", "shape"),
    [
        ("Task,Drone\nA,5\nB,7\nNorth total,13", (3, 1)),
        ("Task,Drone\nA,5\nB,7\nAisle 1,12\nC,3\nD,4\nAisle 2,7", (6, 1)),
        ("Task,Drone\nAisle 1,12\nA,5\nB,7\nAisle 2,7\nC,3\nD,4", (6, 1)),
        ("Task,Drone,Rover\nEverything,8,10\nA,5,6\nB,3,4", (3, 2)),
        ("Task,Drone,Rover\nA,5,6\nBattery,80,90", (2, 2)),
        ("Task,Drone (min),Release\nA,30,600\nB,30,", (2, 1)),
        ("Task,Drone (min),Window\nA,30,5:00-6:00", (1, 1)),
        ("Task,Drone (min),Release\nA,30,46447.5", (1, 1)),
        ("Task,Drone,After\nWash,1,\nDry,1,\nWash and dry,1,\nFold,1,Wash and dry", (4, 1)),
        ("Task,Drone,Predecessor (strict)\nA,1,\nB,1,A", (2, 1)),
        ("Job,Task,Drone\nJ1,A,1\nJ1,B,1", (2, 1)),
        ("Task,Duration,Drone,Rover\nA,1,x,no\nB,1,x,", (2, 2)),
        ("Deadlines in hours\nTask,Drone (min),Deadline\nA,5,60", (1, 1)),
        ("ID,Task,Robot,Duration\n1,Linen,R1,10\n2,Linen,R2,12", (1, 2)),
        ("Agent,A,B,Max,Capacity\nD,0.2,0.3,0.3,2\nReward,1,2,2,", (1, 3)),
        ("Agent,Task,Capacity,Reward\nD,a,1,1\nD,A,1,2", (1, 2)),
        (with_shift("8:00-5:00", "Deadline", ""), (1, 1)),
        (with_shift("8:00-16:00", "Earliest start", "2:00"), (1, 1)),
        ("Task,Drone\nA,10\nB,20\nC,30\nTotal workload,65", (4, 1)),
        ({"Robots": "Robot,Skills\nR1,all\nR2,lift", "Tasks": "Task,Duration,Skills\nA,1,lift"}, (1, 2)),
        (LISTS | {"Sweep width": CHANCES}, (1, 2)),
        (f"Probability of missing the target\n{MATRIX}", (1, 1)),
        (f"Crash probabilities\n{MATRIX}", (1, 1)),
        ({"Failure rates": "Agent,Task,Probability,Capacity,Reward\nD,A,0.1,2,5"}, (1, 1)),
        ("Job,Machine,Duration\nJ1,M1,3\nJ1,M2,4", (1, 2)),
        ("Job,Operation,Machine,Duration\nJ1,Cut,M1,1\n,Drill,M2,7", (2, 2)),
        ("Job,Step,Machine,Duration,Due\nJ,2,M1,1,\nJ,1,M1,1,9", (2, 1)),
        ('Task,Drone,Location\nA,5,Hall\nB,5,""""', (2, 1)),
        ("Task,Drone,Zone\nA,5,Ward 3\nB,5,Ward3", (2, 1)),
        ("Task,Machine,Duration\nA,M1,3\nB,M 1,4", (2, 2)),
        (SITE | {"One-way aisles": "From,To,Time\nD,P,1"}, (1, 1)),
        (SITE | {"Dependencies": "From,To,Time\nD,P,1"}, (1, 1)),
        (LISTS | {"Pairs": "Agent,Task,Probability\nD,A,0.5"}, (1, 2)),
        ({"Robots": "Robot,Available\nR1,1\nR2,0", "Tasks": JOB}, (1, 2)),
        ({"Robots": "Robot,Skills\nR1,lift\nThe yellow one,", "Tasks": JOB}, (1, 2)),
        ({"Robots": "Robot,Skills\nR1,lift/tow\nR2,lift", "Tasks": "Task,Duration,Skills\nA,1,lift"}, (1, 2)),
        ({"Robots": "Robot\nR1\nR2", "Tasks": JOB, "Yesterday": "Task,Robot\nA,R1"}, (1, 2)),
    ],
)
def test_a_refusal_on_suspicion_quotes_the_option_that_takes_it_as_written(tmp_path, source, shape):
    path = written(tmp_path, source)
    with pytest.raises(lm.InputError) as refusal:
        lm.read(path)
    assert lm.read(path, as_written=advised(refusal.value, "--as-written")).shape == shape


@pytest.mark.parametrize("hidden", ["Task,Duration (min)\nB,5", "From,A\nR1,5", "Setting,Value\nReturn home,yes"])
def test_a_hidden_sheet_that_would_add_to_the_problem_is_asked_about(tmp_path, hidden):
    path = written(tmp_path, {"Tasks": JOB, "Robots": "Robot\nR1", "More": hidden, "Lists": "Skills\nlift\ntow"})
    book = openpyxl.load_workbook(path)
    book["More"].sheet_state = book["Lists"].sheet_state = "hidden"
    book.save(path)
    with pytest.raises(lm.InputError, match="'More' is hidden"):
        lm.read(path)
    assert lm.read(path, ignore=["More"]).shape == (1, 1)


def test_one_radius_is_for_every_task_where_the_workbook_says_so(tmp_path):
    comment = Comment("No other task may run this near. A single value holds for every task.", "")
    text = "Task,Drone,X,Y,Safety radius\nA,1,0,0,20\nB,1,5,5,"
    path = edited(tmp_path, text, lambda sheet: setattr(sheet["E1"], "comment", comment))
    assert lm.read(path).radius.tolist() == [20, 20]


def test_a_filtered_plan_is_still_the_whole_plan(tmp_path):
    problem = lm.read(written(tmp_path, "Task,Drone\nA,1\nB,3"))
    text = "task,robot,start\nA,Drone,0\nB,Drone,1"
    plan = edited(tmp_path, text, lambda sheet: setattr(sheet.row_dimensions[2], "hidden", True))
    assert lm.check(problem, plan).feasible


def test_a_unit_that_a_number_format_shows_is_the_cells_unit(tmp_path):
    def show_units(sheet):
        sheet["B2"].number_format = '0.000 "h"'
        sheet["B3"].number_format = r"0\ \m\i\n"

    problem = lm.read(edited(tmp_path, "Task,Drone\nA,1.125\nB,30", show_units))
    assert (problem.time_unit, problem.duration.tolist()) == ("min", [[67.5], [30]])


def test_minutes_and_seconds_that_a_spreadsheet_took_for_hours_are_refused(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", {"Tasks": [["Task", "Drone (mm:ss)"], ["A", datetime.time(1, 30)]]})
    with pytest.raises(lm.InputError, match="which is hours"):
        lm.read(path)


def test_now_without_its_colon_is_refused_on_the_clock(tmp_path):
    problem = lm.read(written(tmp_path, "Task,Drone (min),Earliest start\nA,60,08:00"))
    with pytest.raises(lm.InputError, match="may be a clock time"):
        lm.replan(problem, [{"task": "A", "robot": "Drone", "start": "08:00"}], "1030")


@pytest.mark.parametrize("name", ["plan.csv", "plan.xlsx", "typed.csv"])
def test_a_plan_keeps_its_unit_when_the_problem_changes_to_another(tmp_path, name):
    in_minutes = lm.read(written(tmp_path, "Task,Drone (min),After\nA,60,\nB,30,A"))
    lm.save(lm.solve(in_minutes, "edf"), tmp_path / name)
    (tmp_path / "typed.csv").write_text("task,robot,start (min)\nA,Drone,0\nB,Drone,60")
    in_hours = lm.read(written(tmp_path, "Task,Drone (h),After\nA,1,\nB,0.5,A"))
    verdict = lm.check(in_hours, tmp_path / name)
    assert (verdict.feasible, verdict.objective) == (True, 1.5)


def test_check_says_when_a_plan_only_leaves_tasks_out(tmp_path, magnet):
    (tmp_path / "plan.csv").write_text("task,robot,start\nA,Drone,0")
    status, _, err = magnet("check", written(tmp_path, "Task,Drone,Deadline\nA,10,10\nB,10,15"), tmp_path / "plan.csv")
    assert (status, "--do-what-fits" in err) == (1, True)
