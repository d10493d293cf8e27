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
