"""Places, lanes and matrices of distances in tables."""

import random
from pathlib import Path

import numpy as np
import pytest
from geographiclib.geodesic import Geodesic

import lightning_magnet as lm
from tests.files.sheets import advised

CASES = Path(__file__).parents[2] / "files" / "cases" / "travel"
TASKS = "Task,Duration (min),Location\na,5,A\nb,5,B"
ROBOTS = "Robot,Speed (m/min),Home\nR,1,Dock"
LANES = "From,To,Distance (m),One way\nDock,J,1,\nJ,A,2,yes\nA,B,3,yes\nB,J,4,yes"
MATRIX = ",A,B,Dock\nA,0,3,8\nB,6,0,5\nDock,3,7,0"
DISTANCES = [[0, 3, 8], [6, 0, 5], [3, 7, 0]]


def read(folder, **tables):
    for name, text in ({"tasks": TASKS, "robots": ROBOTS} | tables).items():
        (folder / f"{name}.csv").write_text(text, encoding="utf-8")
    return lm.read(folder)


@pytest.mark.parametrize(
    ("case", "ignore", "makespan"),
    [
        ("to-from-matrix", [], 17),
        ("missing-way", [], 220),
        ("lanes", [], 18.03),
        ("durations-as-distances", ["Speed"], 660),
        ("far-first-place", [], 39.99),
    ],
)
def test_a_case_gives_its_right_makespan(case, ignore, makespan):
    assert lm.solve(lm.read(CASES / case, ignore=ignore)).objective == pytest.approx(makespan, abs=0.005)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("misspelt-place", "row 4: 'Pump2' may be 'Pump 2'"),
        ("durations-as-distances", r"'Speed \(m/s\)' cannot be used beside the travel times of the file 'duration_m"),
        ("zero-for-no-distance", "row 2: the 0 between 'Dock' and 'Rack' may stand for .* leave it out.* --as-written"),
    ],
)
def test_a_case_is_refused_for_its_cause(case, message):
    with pytest.raises(lm.InputError, match=message):
        lm.read(CASES / case)


def test_a_matrix_whose_zeros_are_left_out_as_advised_holds_both_ways(tmp_path):
    tables = {path.stem: path.read_text() for path in (CASES / "zero-for-no-distance").iterdir()}
    tables["distances"] = tables["distances"].replace(",0", ",")
    assert lm.solve(read(tmp_path, **tables)).objective == 25


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ({"ways": LANES}, [[0, 3, 8], [6, 0, 5], [3, 6, 0]]),
        (
            {"ways": "From,To,Distance\nDock,a,1\nA,b,2\nB,A,7\nb,dock,50", "tasks": "Task,Duration (min)\nA,5\nB,5"},
            [[0, 2, 1], [7, 0, 8], [1, 3, 0]],
        ),
        ({"ways": "From,To,Distance\nDock,A,0\nA,B,2"}, [[0, 2, 0], [2, 0, 2], [0, 2, 0]]),
        ({"ways": LANES + "\nJ,Store,9,", "places": "Place\nStore"}, [[0, 3, 8], [6, 0, 5], [3, 6, 0]]),
        ({"ways": LANES, "tasks": "Task,Duration (min),Node\na,5,A\nb,5,A"}, [[0, 0, 8], [0, 0, 8], [3, 3, 0]]),
        ({"distances": MATRIX}, DISTANCES),
        ({"ways": "From \\ To (m)" + MATRIX}, DISTANCES),
        ({"ways": "Origin/Destination (m)" + MATRIX}, DISTANCES),
        ({"ways": "To (m)" + MATRIX}, np.transpose(DISTANCES)),
        ({"ways": "Destination\\Origin (m)" + MATRIX}, np.transpose(DISTANCES)),
        ({"ways": "From (min)" + MATRIX, "robots": "Robot,Home\nR,Dock"}, DISTANCES),
        ({"distances": "From,A,B,Dock\nA,,3,1\nB,,,\nDock,,,"}, [[0, 3, 1], [3, 0, 4], [1, 4, 0]]),
        ({"distances": "From,A,B,Dock\nA,0,0,1\nB,0,0,1\nDock,1,1,0"}, [[0, 0, 1], [0, 0, 1], [1, 1, 0]]),
    ],
)
def test_ways_are_read_as_the_manual_says(tmp_path, tables, expected):
    np.testing.assert_array_equal(read(tmp_path, **tables).distance, expected)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"ways": LANES.replace("Dock", "Dok")}, "reaches the home of robot 'R', at 'Dock'. Did you mean 'Dok'"),
        ({"ways": LANES, "tasks": TASKS + "\nc,5,Attic"}, "row 4: no way .* reaches task 'c', at 'Attic'"),
        ({"ways": LANES + "\nDok,B,1,"}, "row 6: 'Dok' is no task, robot or place.* Did you mean 'Dock'"),
        ({"ways": LANES + "\nDo ck,B,1,\nDo ck,A,1,"}, "row 6: 'Do ck' may be 'Dock'"),
        ({"ways": LANES, "places": "Place,X,Y\nJj,0,0"}, "no lane reaches the place 'Jj'"),
        ({"ways": LANES.replace("B,J", "J,B")}, "no way leads from 'A' .* to 'Dock'|no way leads from 'B'"),
        ({"ways": LANES + "\nDock,B,,"}, "row 6: the lane from 'Dock' to 'B' has no length"),
        ({"ways": LANES + "\nDock,J,2,"}, "row 6: row 2 gives the lane from 'Dock' to 'J' otherwise"),
        ({"ways": LANES + "\nJ,Dock,0,"}, "row 6: the 0 between 'J' and 'Dock' may stand for"),
        ({"ways": LANES, "tasks": TASKS + "\nJ,5,B"}, "task 'J' may be at 'B' or at 'J'"),
        ({"tasks": "Task,Duration (min),Node\na,5,A", "robots": "Robot\nR"}, "'Node' needs a table of lanes"),
        ({"ways": "To/From (m)" + MATRIX}, "may lead from rows to columns, or from columns to rows"),
        ({"distances": ",From,,\n" + MATRIX}, "by 'From', the ways may lead from rows to columns"),
        ({"eta": "From" + MATRIX}, "may hold distances or travel times"),
        ({"ways": "Travel time (m)" + MATRIX}, "cannot be used beside the travel times"),
        ({"distances": MATRIX.replace("Dock", "Notes")}, "a column 'Notes' is taken for remarks"),
        ({"ways": "From (s)" + MATRIX}, "cannot be used beside the travel times"),
        ({"distances": MATRIX.replace("6", "-")}, "'-' under 'A' may mean the same as the way back, or .* closed"),
        ({"distances": MATRIX + "\nDok,1,1,1"}, "row 5: 'Dok' is no task, robot or place"),
        ({"distances": ",A,B,Dock\nA,0,0,8\nB,0,0,5\nDock,8,5,0"}, "the 0 between 'A' and 'B' may stand for"),
        ({"distances": ",A,B,Dock\nA,0,3,\nB,3,0,\nDock,,,0"}, "no way leads from 'A' to 'Dock'"),
        (
            {"tasks": "Task,Duration (min),Location,X,Y\na,5,Dock,0,0\nb,5,Dock,9,9"},
            "other rows put 'Dock' in several spots",
        ),
    ],
)
def test_ways_in_doubt_are_refused_by_name(tmp_path, tables, message):
    with pytest.raises(lm.InputError, match=message):
        read(tmp_path, **tables)


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ({"distances": "From,A,B,Dock\nA,0,3,0\nB,3,0,0\nDock,1,2,0"}, [[0, 3, 0], [3, 0, 0], [1, 2, 0]]),
        ({"ways": LANES + "\nJ,Store,9,"}, [[0, 3, 8], [6, 0, 5], [3, 6, 0]]),
        ({"ways": LANES + "\nDo ck,J,9,"}, [[0, 3, 8], [6, 0, 5], [3, 6, 0]]),
        ({"eta": "From" + MATRIX}, DISTANCES),
    ],
)
def test_what_is_doubted_is_read_once_it_is_vouched_for(tmp_path, tables, expected):
    with pytest.raises(lm.InputError) as refusal:
        read(tmp_path, **tables)
    problem = lm.read(tmp_path, as_written=advised(refusal.value, "--as-written"))
    np.testing.assert_array_equal(problem.distance, expected)


def shuffled(text, rng):
    header, *rows = [line.split(",") for line in text.strip().splitlines()]
    fixed = 1 if "\\" in header[0] else 0  # a matrix's corner
    order = [*range(fixed), *rng.sample(range(fixed, len(header)), len(header) - fixed)]
    return "\n".join(",".join(row[at] for at in order) for row in [header, *rng.sample(rows, len(rows))])


def legs_by_name(problem):
    names = [*problem.tasks, *problem.robots]
    stops = range(len(names))
    return {(names[a], names[b]): float(problem.travel_time(0, a, b)) for a in stops for b in stops}


@pytest.mark.parametrize("case", ["to-from-matrix", "missing-way", "lanes", "far-first-place"])
def test_the_order_of_rows_and_columns_changes_no_leg(tmp_path, case):
    problem = lm.read(CASES / case)
    for seed in range(5):
        rng = random.Random(seed)
        other = read(
            tmp_path, **{path.stem: shuffled(path.read_text(), rng) for path in sorted((CASES / case).iterdir())}
        )
        assert legs_by_name(other) == legs_by_name(problem)
        assert other.to_dict().get("lanes") == problem.to_dict().get("lanes")


def test_degrees_keep_their_distances_across_the_date_line_or_are_refused(tmp_path):
    points = [(-16.5, 179.9), (-16.8, -179.8), (-17.4, 178.5), (0, 0)]
    rows = [f"t{at},5,{north},{east}" for at, (north, east) in enumerate(points)]
    tables = {
        "tasks": "\n".join(["Task,Duration (min),Latitude,Longitude", *rows]),
        "robots": "Robot,Speed (m/min)\nR,1",
    }
    problem = read(tmp_path, **tables)
    for first, second in [(0, 1), (0, 2), (1, 2)]:
        true = Geodesic.WGS84.Inverse(*points[first], *points[second])["s12"]
        assert problem.travel_time(0, first, second) == pytest.approx(true, rel=1e-4)
    with pytest.raises(lm.InputError, match="'t3' and 'u' are both over 1,000 km"):
        read(tmp_path, **tables | {"tasks": tables["tasks"] + "\nu,5,1,1"})


def test_an_empty_safety_radius_is_0_whatever_the_other_rows_hold(tmp_path):
    problem = read(tmp_path, tasks="Task,Duration,X,Y,Safety radius\na,5,0,0,9\nb,5,1,1,\nc,5,2,2,3", robots="Robot\nR")
    assert problem.radius.tolist() == [9, 0, 3]
