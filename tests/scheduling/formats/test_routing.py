"""The public files of vehicle routing mean what their authors meant."""

import math
import shutil

import pytest
import vrplib
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.datasets.benchmarks import read_benchmark
from lightning_magnet.datasets.own_files import own_problems

LOADS = """NAME : tiny
TYPE : CVRP
DIMENSION : 4
EDGE_WEIGHT_TYPE : EUC_2D
CAPACITY : 10
NODE_COORD_SECTION
1 0 0
2 2 2
3 2 2
4 0 -7
DEMAND_SECTION
1 0
2 6
3 6
4 4
DEPOT_SECTION
1
-1
EOF
"""
WINDOWS = LOADS.replace("CVRP", "VRPTW\nVEHICLES : 2\nSERVICE_TIME : 5").replace(
    "DEPOT", "TIME_WINDOW_SECTION\n1 0 40\n2 3 4\n3 3 4\n4 0 30\nDEPOT"
)
SOLOMON = """tiny

VEHICLE
NUMBER     CAPACITY
  2         10

CUSTOMER
CUST NO.  XCOORD.   YCOORD.    DEMAND   READY TIME  DUE DATE   SERVICE   TIME

    0      0     0     0     0    40     0
    1      2     2     6     3     4     5
    2      2     2     6     3     4     5
    3      0    -7     4     0    30     5
"""
LI_LIM = """2 10 0
0 0 0 0 0 100 0 0 0
1 1 1 -7 0 50 2 2 0
2 3 4 7 5 5 2 0 1
"""
SCHNEIDER = """StringID Type x y demand ReadyTime DueDate ServiceTime
D0 d 0.0 0.0 0.0 0.0 200.0 0.0
S1 f 0.0 30.0 0.0 0.0 200.0 0.0
C7 c 0.0 40.0 5.0 0.0 80.0 10.0

Q Vehicle fuel tank capacity /50.0/
C Vehicle load capacity /200.0/
r fuel consumption rate /1.0/
g inverse refueling rate /2.0/
v average Velocity /1.0/
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "a.txt").write_text(text)
        return lm.read(tmp_path / "a.txt")

    return read_text


def rows_of(problem, routes):
    """Each route on a robot of its own, with the stops numbered from 1 and served as early as they can be."""
    rows = []
    for robot, route in enumerate(routes):
        place, now = problem.shape[0] + robot, 0.0
        for task in (stop - 1 for stop in route):
            start = max(now + float(problem.travel_time(robot, place, task)), problem.release[task])
            rows.append({"task": task, "robot": robot, "start": start})
            place, now = task, start + problem.duration[task, robot]
    return rows


def test_legs_are_rounded_to_whole_numbers_and_loads_count(read):
    problem = read(LOADS)
    assert lm.check(problem, rows_of(problem, [[1, 3], [2]])).objective == (3 + 9 + 7) + (3 + 3)
    assert lm.check(problem, rows_of(problem, [[1, 2], [3]])).violations


@pytest.mark.parametrize("text", [WINDOWS, SOLOMON])
def test_with_windows_legs_are_cut_to_a_decimal_and_stops_at_one_place_overlap_past_their_windows(read, text):
    problem = read(text)
    verdict = lm.check(problem, rows_of(problem, [[1, 3], [2]]))
    assert (problem.shape, verdict.violations) == ((3, 2), ())
    assert verdict.objective == approx((2.8 + 9.2 + 7) + (2.8 + 2.8))
    assert lm.check(problem, rows_of(problem, [[3, 1], [2]])).violations


def test_the_way_home_must_be_over_when_the_depot_closes(read):
    early = read(WINDOWS.replace("1 0 40", "1 0 29"))
    assert "must be home by 29" in str(lm.check(early, rows_of(early, [[1, 3], [2]])).violations[0])


def test_fractional_coordinates_are_not_rounded(read):
    problem = read(LOADS.replace("4 0 -7", "4 0 -7.5"))
    assert lm.check(problem, rows_of(problem, [[1], [2], [3]])).objective == approx(4 * math.sqrt(8) + 15)


def test_a_matrix_holds_as_given_wherever_the_depot_is(read):
    head = "TYPE : ACVRP\nDIMENSION : 3\nCAPACITY : 9\nEDGE_WEIGHT_TYPE : EXPLICIT\nEDGE_WEIGHT_FORMAT : FULL_MATRIX\n"
    sections = "EDGE_WEIGHT_SECTION\n0 1 2\n4 0 8\n16 32 0\nDEMAND_SECTION\n1 1\n2 0\n3 1\nDEPOT_SECTION\n2\n-1\n"
    problem = read(head + sections)
    assert lm.check(problem, rows_of(problem, [[1, 2]])).objective == 4 + 2 + 32


def test_li_and_lim_rank_robots_before_any_travel(read):
    problem = read(LI_LIM)
    verdict = lm.check(problem, rows_of(problem, [[2, 1]]))
    travel = 5 + math.sqrt(13) + math.sqrt(2)
    assert (problem.shipments, verdict.violations) == (((1, 0, 7),), ())
    assert verdict.objective == approx(problem.objective.robots + travel)
    assert 2 * 5 + 2 * math.sqrt(2) < problem.objective.robots == 20


def test_schneiders_g_is_the_time_for_a_unit_of_charge(read):
    def verdict(charging):
        """There is 20 left at the charger on the way out, and 0 on the way back, from where home is 30."""
        stop = {"robot": 0, "charger": "S1", "start": 60, "finish": 60 + charging}
        return lm.check(problem, {"schedule": [{"task": "C7", "robot": 0, "start": 40}], "charging": [stop]})

    problem = read(SCHNEIDER)
    assert (verdict(60).violations, verdict(60).objective) == ((), problem.objective.robots + 80)
    assert verdict(59).violations


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (LOADS, "CAPACITY", "DISTANCE : 50\nCAPACITY", "line 5: DISTANCE cannot be planned"),
        (LOADS, "DEPOT", "PRIZE_SECTION\n1 0\nDEPOT", "PRIZE_SECTION cannot be planned"),
        (LOADS, "CVRP", "VRPB", "TYPE is VRPB"),
        (LOADS, "CVRP", "VRPTW", "TIME_WINDOW_SECTION is missing"),
        (LOADS, "EUC_2D", "GEO", "EDGE_WEIGHT_TYPE is GEO"),
        (LOADS, "NAME : tiny", "CAPACITY : 3", "CAPACITY is given twice"),
        (LOADS, "3 6\n4 4", "4 4\n3 6", "line 14: expected stop 3"),
        (LOADS, "4 4\n", "", "DEMAND_SECTION must have one number for each of the 4 stops"),
        (LOADS, "1\n-1", "1\n2\n-1", "must name one depot"),
        (LOADS, "1 0\n2 6", "1 1\n2 6", "the depot has a demand"),
        (SOLOMON, "-7", "", "line 13: .* found 6 numbers"),
        (SOLOMON, "XCOORD.", "EAST", "line 8: .* Solomon file"),
        (LI_LIM, "-7", "-6", "line 3: stop 2 must name stop 1 too, and have the opposite load"),
        (LI_LIM, "2 3 4 7 5 5 2 0 1\n", "", "cut off"),
        (SCHNEIDER, "S1 f", "S1 x", "line 3: the type is 'x'"),
        (SCHNEIDER, "30.0 0.0 0.0", "30.0 0.0 9.0", "charger 'S1' has .* its own hours"),
        (SCHNEIDER, "v average", "w average", "w is not one of"),
        (SCHNEIDER, "v average Velocity /1.0/", "", "gives v is missing"),
    ],
    ids=lambda value: value[:12],
)
def test_what_cannot_be_planned_is_refused_by_name(read, text, old, new, message):
    with pytest.raises(lm.InputError, match=message):
        read(text.replace(old, new))


def test_a_folder_leaves_out_solutions_but_not_a_damaged_problem(tmp_path):
    for name, text in {"a.vrp": LOADS, "a.sol": "Route #1: 1\nCost 3\n", "b.txt": SCHNEIDER}.items():
        (tmp_path / name).write_text(text)
    assert [own.name for own in own_problems(lm.SCHEDULING, tmp_path)] == ["a", "b"]
    (tmp_path / "b.txt").write_text(SCHNEIDER[:-30])
    with pytest.raises(lm.InputError, match=r"b\.txt"):
        list(own_problems(lm.SCHEDULING, tmp_path))


@pytest.mark.parametrize("name", ["X-n101-k25", "X-n401-k29", "R1_10_1", "RC2_10_1"])
def test_published_routes_have_their_published_values(public, name):
    problem = lm.read(public / "vrplib" / f"{name}.vrp")
    published = vrplib.read_solution(public / "vrplib" / f"{name}.sol")
    verdict = lm.check(problem, rows_of(problem, published["routes"]))
    assert (verdict.violations, verdict.objective) == ((), approx(published["cost"], abs=1e-6))


@pytest.mark.parametrize(
    ("file", "robots", "travel"), [("li-lim/lc101.txt", 10, 828.94), ("batteries/r101_21.txt", 17, 1624.89)]
)
def test_a_copy_of_a_public_file_has_its_best_known_terms(public, tmp_path, file, robots, travel):
    (example,) = read_benchmark(lm.SCHEDULING, tmp_path / shutil.copy(public / file, tmp_path)).examples
    assert (example.kind, example.known.terms) == (file.partition("/")[0], {"robots": robots, "travel": travel})
    assert example.known.objective == robots * example.problem.objective.robots + travel
    assert example.problem.shape[1] > 1.5 * robots


def test_a_report_sums_the_robots_and_has_a_gap_in_travel_only_where_they_match(tmp_path):
    (tmp_path / "set").mkdir()
    for name in ("a", "b", "unknown"):
        (tmp_path / "set" / f"{name}.txt").write_text(LI_LIM)
    (tmp_path / "set" / "best-known.csv").write_text("problem,robots,travel\na,1,10\nb,2,5\n")
    report = lm.evaluate("dispatch", f"data.source={tmp_path / 'set'}", "wandb.mode=disabled", output=tmp_path / "out")
    (row,) = report.table("robots-and-travel").to_dict("records")  # edf plans no loads, and is left out
    assert (row["problems"], row["robots"], row["best known"], row["problems that match"]) == (2, 2, 3, 1)
    assert row["travel gap there (%)"] == approx(10 * (5 + math.sqrt(13) + math.sqrt(2)) - 100, abs=1e-3)
    assert report.table("robots-and-travel-by-problem")["dispatch"].tolist() == ["1 / 10.02"] * 2
