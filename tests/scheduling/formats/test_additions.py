"""Whatever is added to a valid table, it is never read as a different problem."""

import random
import string

import pytest

import lightning_magnet as lm
from lightning_magnet.files.tables.hints import Hints
from lightning_magnet.planning.reading import read_with
from tests.files.sheets import advised, rows_of, write_csv, write_workbook
from tests.support import ROOT

TABLES = [
    rows_of((ROOT / "examples/plant-inspection.csv").read_text()),
    rows_of("task,A,B\nWeld,5,6\nPaint,3,4\nSand,7,2\n"),
    rows_of("Task,AMR 1,AMR 2,Deadline\nPallet A,20,22,90\nPallet B,30,28,\nPallet C,25,25,60\n"),
    rows_of("agent,task,probability,cost,capacity,reward\nA,North,0.5,2,5,3\nA,South,0.4,1,,4\nB,North,0.9,1,2,\n"),
    rows_of("Agent,C1,C2,Capacity\nDrone 1,0.6,0.5,2\nDrone 2,0.4,0.3,1\nReward,4,5,\n"),
]
HEADINGS = [
    *("Floor", "Payload (kg)", "Ticket", "Shelf", "Temperature", "Owner", "Status", "Weight", "Quantity", "Level 2"),
    *("Drone battery", "Rover speed", "Robot count", "Arm reach (m)", "Setup", "Charge %", "Q3", "Spare parts", "K"),
]
ROWS = [
    *("Total", "Total:", "TOTAL TIME", "Sum", "Average", "Subtotal", "Available", "Available from", "Speed (m/s)"),
    *("Battery (Wh)", "Max payload", "Shift end", "Cost per hour", "Range (km)", "Lift (kg)"),
]


def word(rng):
    return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(7, 10))).title()


def cells(rng, count):
    draw = rng.choice([lambda: rng.randint(1, 9), rng.random, lambda: word(rng), lambda: f"{rng.randint(1, 60)} min"])
    return [draw(), *(draw() if rng.random() < 0.8 else None for _ in range(count - 1))]


def add_column(rng, sheets):
    rows = sheets["Plan"]
    at = rng.randint(1, len(rows[0]))
    # Under a figure in the row of rewards, a matrix's new column would be a task like any other.
    filled = cells(rng, len(rows) - 1) if rows[-1][0] != "Reward" else [*cells(rng, len(rows) - 2), None]
    column = [rng.choice([rng.choice(HEADINGS), word(rng), None]), *filled]
    sheets["Plan"] = [[*row[:at], cell, *row[at:]] for row, cell in zip(rows, column)]


def add_row(rng, sheets):
    rows = sheets["Plan"]
    figures = [rng.choice(ROWS), rng.randint(1, 9), rng.randint(1, 9)]
    lone = [word(rng)]
    sheets["Plan"] = list(rows)
    sheets["Plan"].insert(rng.randint(0, len(rows)), rng.choice([figures, lone]))


def add_sheet(rng, sheets):
    width = rng.randint(2, 4)
    rows = [[word(rng) for _ in range(width)], *([word(rng), *cells(rng, width - 1)] for _ in range(3))]
    sheets[word(rng)] = rng.choice([rows, sheets["Plan"]])


@pytest.mark.parametrize("add", [add_column, add_row, add_sheet])
@pytest.mark.parametrize("table", range(len(TABLES)))
def test_an_addition_is_passed_over_aloud_or_refused_with_advice_that_works(tmp_path, table, add):
    clean = lm.read(write_csv(tmp_path / "clean.csv", TABLES[table])).to_dict()
    for seed in range(12 if add is add_sheet else 40):
        rng = random.Random(seed)
        sheets = {"Plan": TABLES[table]}
        add(rng, sheets)
        if len(sheets) > 1 or seed % 8 == 0:
            path = write_workbook(tmp_path / "a.xlsx", sheets)
        else:
            path = write_csv(tmp_path / "a.csv", sheets["Plan"])
        try:
            reading = read_with(path, Hints())
        except lm.InputError as refusal:
            assert "--ignore" in str(refusal), sheets
            hints = Hints(ignore=advised(refusal, "--ignore"))
            reading = read_with(path, hints)
            hints.require_all_matched()
        assert reading.problem.to_dict() == clean, sheets
        assert reading.passed_over
