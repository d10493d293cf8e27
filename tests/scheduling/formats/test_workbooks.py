"""What a workbook shows, beyond its cells' values."""

import re
import zipfile

import openpyxl
import pytest

import lightning_magnet as lm
from tests.files.sheets import rows_of, write_workbook


def test_a_heading_merged_over_the_robots_gives_them_its_unit(tmp_path):
    rows = [
        ["Night shift"],
        ["Task", "Duration (h)", None, "Deadline (min)"],
        [None, "Drone", "Rover"],
        ["Weld", 1, 2, 90],
    ]
    book = openpyxl.load_workbook(write_workbook(tmp_path / "a.xlsx", {"Tasks": rows}))
    for cells in ("A1:D1", "A2:A3", "B2:C2", "D2:D3"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    problem = lm.read(tmp_path / "a.xlsx")
    assert (problem.robots, problem.deadline[0]) == (("Drone", "Rover"), 1.5)


def test_an_error_cell_is_not_taken_for_an_empty_one(tmp_path):
    with pytest.raises(lm.InputError, match="row 2: deadline is '#REF!'"):
        lm.read(write_workbook(tmp_path / "a.xlsx", {"Tasks": rows_of("task,Drone,deadline\nWeld,1,#REF!")}))


def test_formats_are_found_in_a_sheet_whose_cells_have_no_addresses(tmp_path):
    book = openpyxl.load_workbook(write_workbook(tmp_path / "a.xlsx", {"Tasks": rows_of("task,Drone\n7,1\n8,2")}))
    book.active["A3"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as source, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(rb' r="\w+"', b"", source.read(name)))
    assert lm.read(tmp_path / "b.xlsx").tasks == ("7", "008")


def test_a_stray_cell_in_the_far_corner_is_refused_before_it_fills_the_memory(tmp_path):
    book = openpyxl.load_workbook(write_workbook(tmp_path / "a.xlsx", {"Tasks": rows_of("task,Drone\nWeld,1")}))
    book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(lm.InputError, match="past the limit"):
        lm.read(tmp_path / "a.xlsx")


def test_a_cut_off_workbook_is_called_so(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", {"Tasks": rows_of("task,Drone\nWeld,1")})
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(lm.InputError, match="cut off"):
        lm.read(path)


TASKS = "Task,Duration (min),Location\nSeal,10,Pump house\nRoof,20,Tank"
ROBOTS = "Robot,Speed (m/min),Home\nAnn,1,Dock"
PLACES = "Place,X (m),Y (m)\nDock,0,0\nPump house,0,3\nTank,4,3"
WAYS = ",Dock,Pump house,Tank\nDock,-,3,5\nPump house,,-,4\nTank,,,-"


def read(tmp_path, **sheets):
    tables = {name.replace("_", " "): rows_of(text) for name, text in sheets.items()}
    return lm.read(write_workbook(tmp_path / "a.xlsx", tables))


@pytest.mark.parametrize(
    "sheets",
    [
        {"Robots": ROBOTS, "Places": PLACES},
        {"Robots": ROBOTS, "Distances": WAYS},
        {"Robots": "Robot,Home\nAnn,Dock", "Travel_times": WAYS},
        {
            "Robots": ROBOTS,
            "Places": PLACES,
            "Roads": "From,To,Distance (m)\nDock,Tank,50\nDock,Pump house,3\nPump house,Tank,4",
        },
    ],
)
def test_named_places_are_reached_by_coordinates_distances_or_times(tmp_path, sheets):
    assert lm.solve(read(tmp_path, Tasks=TASKS, **sheets)).objective == pytest.approx(3 + 10 + 4 + 20)


def test_a_minute_of_latitude_is_a_nautical_mile(tmp_path):
    problem = read(tmp_path, Tasks="Task,Drone,Lat,Lon\nA,1,45,-4\nB,1,45°01'N,4°W")
    assert problem.location[1] - problem.location[0] == pytest.approx([0, 1852], abs=0.5)


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"Robots": "Robot,Speed,Home\nAnn,1,Dock"}, "speed is '1', with no unit"),
        ({"Robots": ROBOTS.replace("Dock", "Dok")}, "'Dok' has no coordinates. Did you mean 'dock'"),
        ({"Tasks": TASKS.replace(" (min)", "")}, "no unit of time, which matters because speed is in m/min"),
        ({"Setup": ",Seal,Roof\nSeal,0,5\nRoof,3,0"}, "'Setup' is not understood"),
        ({"Rules": "Seal must be done first"}, "'Rules' is not understood"),
        ({"Done": "Task\nSeal"}, "'Done' lists some tasks"),
        ({"Order": "Task,Predecessor (SS)\nSeal,Roof"}, r"'Predecessor \(SS\)' is not understood"),
        ({"Needs": "Task,Skill\nSeal,weld"}, "no table of robots says which robot has which skills"),
        ({"Settings": "Setting,Value\nBattery,5"}, "the setting 'Battery' is not understood"),
    ],
)
def test_what_a_workbook_leaves_in_doubt_is_refused_by_name(tmp_path, sheets, message):
    with pytest.raises(lm.InputError, match=message):
        read(tmp_path, **({"Tasks": TASKS, "Robots": ROBOTS, "Places": PLACES} | sheets))


def test_several_csv_files_are_one_problem_and_ignore_reaches_the_plan(tmp_path, magnet):
    files = [tmp_path / f"{name}.csv" for name in ("places", "tasks", "robots")]
    for path, text in zip(files, (PLACES, TASKS, ROBOTS)):
        path.write_text(text)
    assert "makespan 37" in magnet("solve", tmp_path)[1]
    assert "would overwrite the input" in magnet("solve", tmp_path, "--output", files[1])[2]
    (tmp_path / "plan.csv").write_text("task,robot,start,Driver\nSeal,Ann,3,Jo\nRoof,Ann,17,Jo\n")
    assert magnet("check", *files, tmp_path / "plan.csv")[0] == 2
    status, _, err = magnet("check", *files, tmp_path / "plan.csv", "--ignore", "Driver")
    assert (status, "column 'Driver' of" in err) == (0, True)
