"""Every example in the manual's page on cells reads as the page says, and a workbook reads as it looks."""

import datetime
import re

import numpy as np
import openpyxl
import pytest

import lightning_magnet as lm
from lightning_magnet.files.cells import headings
from lightning_magnet.files.tables import totals
from lightning_magnet.scheduling.formats.tables import robot_rows
from tests.files.sheets import advised, rows_of, write_csv, write_workbook
from tests.support import ROOT

PAGE = (ROOT / "docs/reference/cells.md").read_text()
EXAMPLES = re.findall(r"^\| `([^`]+)` \| `([^`]+)` \| (.+) \|$", PAGE, re.MULTILINE)
ROBOTS = [["Robot", "Skills"], ["Drone", "camera; lift"], ["Rover", "camera; lift"]]


def sheets_with(heading, cell):
    """The cell stands in the last row."""
    if heading.startswith("Probability"):
        return {"Pairs": [["Agent", "Task", "Capacity", "Reward", heading], ["A", "T", 1, 1, cell]]}
    if heading.startswith("Duration"):
        return {"Tasks": [["Task", heading], ["Weld", cell]], "Robots": ROBOTS}
    columns = {
        "ID": [1, 2, 3],
        "Task": ["Close valve", "Gas survey", "Weld"],
        "Drone (min)": [5, 6, 7],
        "Rover (min)": [4, 9, 8],
    }
    columns[heading] = [*columns.get(heading, [None] * 3)[:2], cell]
    return {"Tasks": [list(columns), *zip(*columns.values())], "Robots": ROBOTS}


def reading(problem, heading):
    """What the last task has under the heading, in the page's words."""
    kind = heading.split()[0]
    if kind == "Probability":
        return f"{problem.probability[0, 0]:g}"
    able = [robot for robot, time in zip(problem.robots, problem.duration[-1]) if np.isfinite(time)]
    if kind in ("Assigned", "Allowed"):
        return (" and " if problem.team_size else " or ").join(able)
    if kind in ("Earliest", "Deadline", "Window"):
        times = [time for time in (problem.release[-1], problem.deadline[-1]) if 0 < time < np.inf]
        return " to ".join(f"{problem.clock.moment_of(time):%Y-%m-%d %H:%M}" for time in times)
    return {
        "Task": problem.tasks[-1],
        "Rover": "can" if "Rover" in able else "cannot",
        "Value": f"{problem.value[-1]:g}",
        "Optional": "yes" if np.isfinite(problem.value[-1]) else "no",
        "Duration": f"{problem.duration[-1, 0] * {'min': 1, 'h': 60}[problem.time_unit]:g} min",
        "Skills": ", ".join(
            f"{count} {skill}" for skill, count in dict(problem.needs_of(problem.shape[0] - 1)).items()
        ),
        "After": "; ".join(
            problem.tasks[wait.after] + (f" and {wait.delay:g} min" if wait.delay else "") for wait in problem.waits
        ),
    }[kind]


@pytest.mark.parametrize(("heading", "cell", "expected"), EXAMPLES)
def test_an_example_reads_as_the_page_says(tmp_path, heading, cell, expected):
    options = {} if heading.startswith("Probability") else {"shift_start": "2027-03-01 08:00"}
    typed = float(cell) if re.fullmatch(r"(0|[1-9]\d*)(\.\d*[1-9])?", cell) else cell
    files = [write_csv(tmp_path / f"{name}.csv", rows) for name, rows in sheets_with(heading, cell).items()]
    for source in (files, write_workbook(tmp_path / "a.xlsx", sheets_with(heading, typed))):
        if expected not in ("refused", "asked about"):
            assert reading(lm.read(source, **options), heading) == expected
            continue
        with pytest.raises(lm.InputError) as refusal:
            lm.read(source, **options)
        assert ("--as-written" in str(refusal.value)) == (expected == "asked about")
        if expected == "asked about":
            lm.read(source, as_written=advised(refusal.value, "--as-written"), **options)


def test_the_page_has_examples_and_every_word_that_decides_what_a_name_is():
    assert len(EXAMPLES) > 80
    lists = (headings.ROBOT_KINDS, headings.GENERAL_KINDS, headings.ADJECTIVES, headings.COUNTED, headings.REMARKS)
    words = {word for each in (*lists, totals.SUMS, robot_rows.FIGURES) for word in each}
    assert words <= set(re.findall(r"\w+", PAGE))


@pytest.mark.parametrize(
    ("heading", "value", "number_format", "shown"),
    [
        ("Duration (mm:ss)", datetime.time(0, 45), "h:mm", "0:45"),
        ("Duration (mm:ss)", datetime.time(0, 2), "mm:ss", "02:00"),
        ("Duration (mm:ss)", datetime.time(0, 45), "h:mm:ss", "0:45:00"),
        ("Duration (min)", datetime.time(1, 30), "h:mm", "1:30"),
        ("Duration", datetime.timedelta(hours=26), "[h]:mm", "26:00"),
        ("Duration", datetime.time(1, 30), "h:mm AM/PM", "1:30"),
        ("Deadline", datetime.time(17), "h:mm AM/PM", "5:00 PM"),
        ("Deadline", 1, "hh:mm", "24:00"),
        ("Deadline", 1.25, "hh:mm", "06:00 +1d"),
        ("Deadline", 9.3, "00.00", "09.30"),
        ("Earliest start", datetime.time(5), "h:mm", "5:00"),
        ("Earliest start", datetime.time(5), "hh:mm", "05:00"),
        ("Task", 1.1, "0.00", "1.10"),
        ("Value", 2.5, "0.000", "2.500"),
    ],
)
def test_a_formatted_cell_reads_as_the_text_that_it_shows(tmp_path, heading, value, number_format, shown):
    def outcome(source):
        try:
            return lm.read(source, shift_start="08:00").to_dict()
        except lm.InputError as refusal:
            return str(refusal).partition(", row ")[2]

    sheets = sheets_with(heading, value)
    book = openpyxl.load_workbook(write_workbook(tmp_path / "a.xlsx", sheets))
    book["Tasks"].cell(len(sheets["Tasks"]), sheets["Tasks"][0].index(heading) + 1).number_format = number_format
    book.save(tmp_path / "a.xlsx")
    files = [write_csv(tmp_path / f"{name}.csv", rows) for name, rows in sheets_with(heading, shown).items()]
    assert outcome(tmp_path / "a.xlsx") == outcome(files) != ""


@pytest.mark.parametrize(
    ("header", "row", "neighbour"),
    [
        ("Task,Duration,Value,Optional", "A,1,5,", "B,1,,yes"),
        ("Task,Duration,Ann,Bo", "A,1,x,", "B,1,,x"),
        ("Task,Duration,X,Y,Safety radius", "A,1,0,0,", "B,1,90,0,5\nC,1,9,0,6"),
        ("Task,Duration,Assigned robot", "A,1,", "B,1,Ann"),
    ],
)
def test_a_blank_means_the_same_whatever_the_next_row_holds(tmp_path, header, row, neighbour):
    def first_task(*rows):
        problem = lm.read(write_csv(tmp_path / "a.csv", rows_of("\n".join(rows))), robots=["Ann", "Bo"])
        return problem.duration[0].tolist(), problem.value[0], problem.radius[0]

    assert first_task(header, row) == first_task(header, row, neighbour)
