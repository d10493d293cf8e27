"""Files as people keep them, each with an answer that was worked out by hand."""

import shutil

import pytest

import lightning_magnet as lm
from lightning_magnet.datasets.own_files import own_problems
from lightning_magnet.files.tables.hints import Hints
from lightning_magnet.planning.reading import read_with
from tests.files.sheets import CASES, advised

MAKESPANS = {
    "doubtful/assigned-robot.csv": 70,
    "doubtful/dependencies.csv": 18,
    "doubtful/feet.csv": 20,
    "doubtful/latitude.csv": 45,
    "doubtful/prerequisites.csv": 15,
    "doubtful/row-per-operation.csv": 50,
    "doubtful/safety-distance.csv": 20,
    "doubtful/three-sheets.xlsx": 60,
    "doubtful/totals.csv": 5,
    "doubtful/robots-needed.csv": 50,
    "doubtful/two-arms.csv": 50,
    "doubtful/zone.csv": 20,
    "doubtful/window-columns.csv": 210,
    "misread/day-then-night": 90,
    "misread/ordinary-names.csv": 9,
    "misread/shift-end-24-00.xlsx": 20,
    "misread/shifts-order-a": 30,
    "misread/shifts-order-b": 30,
    "misread/stray-space.xlsx": 5,
    "misread/wrong-cause": 11,
    "ordinary/classic-job-shop.txt": 14,
    "ordinary/from-one.fjs": 10,
    "ordinary/hidden-sheet.xlsx": 12,
    "ordinary/huge-for-cannot.csv": 7.51,
    "ordinary/unix-times.json": 1798765579,
    "ordinary/utf-16.txt": 12,
    "ordinary/windows-1252.csv": 12.5,
    "workbooks/hours-minutes.csv": 90,
    "workbooks/place-names.csv": 40,
    "workbooks/radii.csv": 70,
    "workbooks/z.csv": 30,
    "workbooks/units-in-cells.csv": 60,
}


@pytest.mark.parametrize("name", MAKESPANS)
def test_a_file_that_leaves_no_doubt_gives_its_makespan(name):
    assert lm.solve(lm.read(CASES / name)).objective == pytest.approx(MAKESPANS[name], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "cause", "objective"),
    [
        ("floor-and-payload.csv", r"'Floor' and 'Payload \(kg\)' are not understood", 45),
        ("rows-about-robots.csv", r"row 2: 'Available' and 'Speed \(m/s\)'", 50),
        ("twice.csv", "row 4: task 'Charge' is also in row 2", 15),
        ("battery.csv", "'battery' is not understood", 5),
    ],
)
def test_a_doubtful_file_is_refused_by_name_and_the_advice_works(name, cause, objective):
    with pytest.raises(lm.InputError, match=cause) as refusal:
        lm.read(CASES / "doubtful" / name)
    reading = read_with(CASES / "doubtful" / name, Hints(ignore=advised(refusal.value, "--ignore")))
    assert reading.passed_over
    assert lm.solve(reading.problem).objective == pytest.approx(objective)


@pytest.mark.parametrize(
    ("name", "cause", "as_written"),
    [
        ("one-radius", "row 2: the one value under 'Safety radius' could be for every task, or only", 10),
        ("after-1-plus-2.xlsx", r"row 4: '1\+2' could be two tasks.*'1; 2'.*'1\+2 min'", 50),
        ("min-head-time.xlsx", "row 2: duration is '1:30:00'.*'1 h 30 min' or '1 min 30 s'", 95),
        ("side-by-side.xlsx", "'Robot' may head a second table", 5),
        ("hidden-precedence.xlsx", "'Precedence' is hidden", 10),
        ("zero-cannot", "row 2: the duration under 'Drone' is 0.* cannot", 0),
        ("clock-change", "the clocks change in Europe/Berlin", 7.5),
    ],
)
def test_a_file_with_two_readings_is_refused_until_it_is_taken_as_written(name, cause, as_written):
    with pytest.raises(lm.InputError, match=cause) as refusal:
        lm.read(CASES / "misread" / name)
    problem = lm.read(CASES / "misread" / name, as_written=advised(refusal.value, "--as-written"))
    assert lm.solve(problem).objective == pytest.approx(as_written)


def test_the_command_takes_the_option_that_its_refusal_quotes(magnet):
    status, _, err = magnet("solve", CASES / "misread/zero-cannot")
    assert (status, "add --as-written Drone,Rover." in err) == (2, True)
    assert magnet("solve", CASES / "misread/zero-cannot", "--as-written", "Drone,Rover")[0] == 0


def test_a_clock_time_under_after_is_no_task():
    with pytest.raises(lm.InputError, match=r"row 12: '10:30:00' is a time.* 'Earliest start'"):
        lm.read(CASES / "misread/after-clock-time.xlsx")


def test_an_id_is_the_one_that_its_cell_shows():
    assert lm.read(CASES / "misread/id-1-10.xlsx").to_dict()["waits"] == [{"task": "c", "after": "b", "delay": 0}]


@pytest.mark.parametrize(
    ("name", "origin", "deadlines"),
    [
        ("shifts-order-a", "06:00:00", [420]),
        ("shifts-order-b", "06:00:00", [420]),
        ("day-then-night", "06:00:00", [420, 1020]),
        ("shift-end-24-00.xlsx", "16:00:00", [480, 420]),
    ],
)
def test_time_0_is_the_start_of_the_days_first_shift(name, origin, deadlines):
    problem = lm.read(CASES / "misread" / name)
    assert (problem.time_origin, problem.deadline.tolist()) == (origin, deadlines)


def test_a_name_that_looks_like_an_escape_of_xlsx_survives_a_plan(tmp_path):
    problem = lm.read(CASES / "misread/name-x0012.xlsx")
    lm.save(lm.solve(problem), tmp_path / "plan.xlsx")
    assert problem.tasks == ("bay_x0012_y0034",)
    assert lm.check(problem, tmp_path / "plan.xlsx") == lm.Verdict(5)


def test_a_battery_headed_as_the_cost_pays_for_two_attempts(tmp_path):
    (tmp_path / "a.csv").write_text((CASES / "doubtful/battery.csv").read_text().replace("battery", "cost"))
    assert lm.solve(lm.read(tmp_path / "a.csv")).rows == [{"agent": "A", "task": "T", "attempts": 2}]


def test_one_duration_column_asks_for_the_robots():
    with pytest.raises(lm.InputError, match=r"no robot is named.* --robots"):
        lm.read(CASES / "doubtful/one-duration.csv")
    assert lm.solve(lm.read(CASES / "doubtful/one-duration.csv", robots=["Alice", "Bob"])).objective == 45


def test_a_matrix_of_percentages_asks_for_capacities_and_rewards_and_is_read_with_them(tmp_path):
    with pytest.raises(lm.InputError, match=r"'61%'.* 'Reward'.* 'Capacity'"):
        lm.read(CASES / "doubtful/percent-matrix.csv")
    header, *rows = (CASES / "doubtful/percent-matrix.csv").read_text().splitlines()
    rows = [f"{row},{reward}" for row, reward in zip(rows, (0.004, 0.012, 0.024, 0.033))]
    (tmp_path / "a.csv").write_text("\n".join([f"{header},Reward", *rows, "Capacity,2,2,2,"]))
    assert lm.read(tmp_path / "a.csv").to_dict() == lm.read(CASES / "workbooks/matrix.csv").to_dict()


def test_a_delay_is_written_as_the_durations_are():
    problem = lm.read(CASES / "doubtful/german.csv")
    assert (problem.duration[0].tolist(), problem.waits[0].delay) == ([1500, 2.5], 1500)


@pytest.mark.parametrize("name", ["utf-16.txt", "windows-1252.csv"])
def test_names_survive_the_encoding(name):
    assert lm.read(CASES / "ordinary" / name).tasks == ("Kühlturm", "Förderband")


def test_a_merged_deadline_covers_all_its_tasks():
    assert lm.solve(lm.read(CASES / "ordinary/merged-deadline.xlsx")).status == "infeasible"


def test_one_radius_under_the_json_key_is_for_every_task(tmp_path):
    (tmp_path / "a.csv").write_text("task,Drone,x,y,safety_radius\na,1,0,0,12\nb,1,5,5,\n")
    assert lm.read(tmp_path / "a.csv").radius.tolist() == [12, 12]


def test_the_summary_names_a_hidden_sheet():
    assert "Passed over: sheet 'Draft' (hidden)" in read_with(CASES / "ordinary/hidden-sheet.xlsx", Hints()).summary()


def test_machines_are_named_as_the_file_numbers_them_and_bare_indices_still_check(tmp_path):
    problem = lm.read(CASES / "ordinary/from-one.fjs")
    assert {row["task"]: row["robot"] for row in lm.solve(problem).rows} == {0: "M1", 1: "M3", 2: "M2"}
    (tmp_path / "plan.csv").write_text("task,robot,start,finish\n0,0,0,4\n1,2,4,10\n2,1,0,5\n")
    assert lm.check(problem, tmp_path / "plan.csv") == lm.Verdict(10)
    assert lm.replan(problem, tmp_path / "plan.csv", now=1).objective == 10


@pytest.mark.parametrize(
    ("text", "cut_off"),
    [("2 3\n1 2 3 4 5\n6 7 8 9 1\n", False), ("1 2\n3 4\n5 6\n7 8\n", False), ("2 2\n0 1 1 2\n1 3 0", True)],
)
def test_only_a_file_that_ends_early_is_called_cut_off(tmp_path, text, cut_off):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(lm.InputError) as refusal:
        lm.read(tmp_path / "a.txt")
    assert ("cut off" in str(refusal.value)) == cut_off


def test_a_datasets_side_files_are_passed_over_aloud_but_a_damaged_problem_is_not(tmp_path, capsys):
    folder = shutil.copytree(CASES / "ordinary/hdf5-folder", tmp_path / "data")
    (folder / "settings.json").write_text('{"seed": 7, "tasks": 20}')
    (folder / "README.txt").write_text("Made on Monday.\n1. Unpack it\n")
    (folder / "timings.csv").write_text("name,seconds\nfirst,3\n")
    examples = list(own_problems(lm.ASSIGNMENT, folder))
    assert [lm.ASSIGNMENT.rules.check(own.problem, own.plan).objective for own in examples] == [2, 4]
    assert capsys.readouterr().err.count("Passed over") == 4
    (folder / "more.csv").write_text("agent,tsak,capacity,reward\nA,T,1,1\n")
    with pytest.raises(lm.InputError, match=r"more\.csv"):
        list(own_problems(lm.ASSIGNMENT, folder))


def test_a_search_reads_the_same_from_three_sheets_as_from_a_row_per_pair():
    problem = lm.read(CASES / "workbooks/search.xlsx")
    assert (problem.agents, problem.capacity.tolist()) == (("Drone 1", "Drone 2"), [40, 40])
    assert problem.reward.tolist() == [0.004, 0.012, 0.024, 0.033]
    assert problem.probability.tolist() == [[0.61, 0.52, 0.64, 0.41]] * 2
    assert problem.cost.tolist() == [[8.8, 9.2, 9.9, 10.8]] * 2


def test_a_matrix_has_its_rewards_in_a_row_and_its_capacities_in_a_column():
    problem = lm.read(CASES / "workbooks/matrix.csv")
    assert (problem.capacity.tolist(), problem.reward.tolist()) == ([2, 2, 2], [0.004, 0.012, 0.024, 0.033])
    assert problem.probability[2].tolist() == [0.43, 0.37, 0.45, 0.29]
