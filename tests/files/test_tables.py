import csv

import openpyxl
import pytest

import lightning_magnet as lm
from lightning_magnet.files.plans.tables import PlanFile
from lightning_magnet.files.tables.hints import Hints

PAIRS = "agent,task,probability,cost,capacity,reward\n007,NA,0.85,1.5,3,1200\n007,Zoë,0.5,1,,4\nB,NA,0.2,1,1,\n"
MISSION = lm.AssignmentProblem(
    [3, 1], [1200, 4], [[0.85, 0.5], [0.2, 0]], [[1.5, 1], [1, 1]], ["007", "B"], ["NA", "Zoë"]
)
TASKS = 'task,Drone,007,deadline,x,y,wait,safety_radius\nNA,1.5,,4,0,0,,2\n1,2,3,,1,1,NA+0.5,\nZoë,,1,,,,"NA; 1",\n'
SHIFT = lm.SchedulingProblem(
    [[1.5, None], [2, 3], [None, 1]],
    [[0, 0], [1, 1], None],
    2,
    [{"task": "NA", "time": 4}],
    [{"task": "1", "after": "NA", "delay": 0.5}, {"task": "Zoë", "after": "NA"}, {"task": "Zoë", "after": "1"}],
    ["NA", "1", "Zoë"],
    ["Drone", "007"],
)
HABITS = {
    "clean": lambda text: text,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "letter case": lambda text: (
        text.replace("task", "TASK").replace("cost", " Cost (min)").replace("deadline", "Deadline")
    ),
    "empty rows": lambda text: text.replace("\n", "\n,,,\n\n"),
    "a title": lambda text: "Night shift, north side\n\nTask,north\n" + text,
    "other names for columns": lambda text: text.replace("deadline", "Due date").replace("wait", "Predecessors"),
    "a column of remarks": lambda text: "Remarks," + text.replace("\n", "\nchecked,").removesuffix("checked,"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "a row of dashes for units": lambda text: text.replace("\n", "\n,,-,-\n", 1),
    "a repeated header": lambda text: text + text.partition("\n")[0],
    "a footnote": lambda text: text + "Note: checked on Monday\n",
    "percent": lambda text: text.replace("0.85", "85%"),
    "thousands": lambda text: text.replace("1200", '"1,200"'),
    "spaces": lambda text: text.replace(",", ", "),
}


def read(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return lm.read(tmp_path / "table.csv")


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize(("text", "problem"), [(PAIRS, MISSION), (TASKS, SHIFT)], ids=["assignment", "scheduling"])
def test_a_table_as_people_save_it_is_the_clean_problem(tmp_path, habit, text, problem):
    assert read(tmp_path, HABITS[habit](text)).to_dict() == problem.to_dict()


def test_a_workbook_with_a_cover_sheet_and_formatted_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Cover"])
    sheet = book.create_sheet()
    header = ["Agent", "Task", "Probability (%)", "Cost", "Capacity", "Reward"]
    for row in (
        ["Title"],
        [],
        header,
        [7, "NA", 0.85, 1.5, 3, 1200],
        ["007", "Zoë", 50, 1, None, 4],
        ["B", "NA", "20%", 1, 1],
    ):
        sheet.append(row)
    sheet["A4"].number_format, sheet["C4"].number_format = "000", "0%"
    book.save(tmp_path / "table.xlsx")
    assert lm.read(tmp_path / "table.xlsx").to_dict() == MISSION.to_dict()
    sheet["E5"] = "=E4"
    book.save(tmp_path / "table.xlsx")
    with pytest.raises(lm.InputError, match=r"row 5: capacity .* no saved value"):
        lm.read(tmp_path / "table.xlsx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAIRS.replace("1,,4", "1,2,4"), "row 3: the capacity of '007' is 2, but row 2 gives 3"),
        (PAIRS + "B,NA,0.3,1,,\n", "row 5: 'B' and 'NA' have other values in row 4"),
        (PAIRS.replace("0.85", "85"), r"row 2: probability is 85, .* Write 0.85 or 85%"),
        (PAIRS.replace("0.85", ""), "row 2: probability is empty"),
        (PAIRS.replace("1,1,\n", "1,,\n"), "row 4: agent 'B' has no capacity"),
        (PAIRS.replace("probability", "probabilty"), "Did you mean 'probability'"),
        (PAIRS.replace("probability", "chance"), "'chance' is not understood.* --ignore chance"),
        (PAIRS.replace("capacity", "capcity"), "'capcity' is not understood. Did you mean 'capacity'"),
        (PAIRS.replace("0.85", "0,85"), "row 2 has more cells than the header"),
        ("agent;task;capacity;reward\na;b;1;1.200\n", "row 2: reward is 1.200, which could be thousands or decimals"),
        (PAIRS.encode() + b"\0\x81", "not text in UTF-8, UTF-16 or Windows-1252"),
        (PAIRS + "B,NA,0.2,1,,\n", "row 5: 'B' and 'NA' are also in row 4"),
        (PAIRS.replace("cost,", "cost,,").replace(",1.5,", ",1.5,7,"), "row 2: column E holds '7', but has no heading"),
        ("Safety radius: 50\n" + TASKS, "row 1: 'Safety radius: 50' stands above the header"),
        (TASKS.replace("deadline", "Drone"), "two columns 'Drone'"),
        ("task,A,B\nWeld,5,6\nPaint,3,4\nInsgesamt,8,10\n", "row 4: 'Insgesamt' may hold the sums"),
        (TASKS + "Lift (kg),5,9,,,,,\n", r"row 5: 'Lift \(kg\)' would be read as"),
        (TASKS.replace("task", "tsak"), "Should 'tsak' be 'task'"),
        (TASKS.replace("deadline", "dedline"), "Did you mean 'deadline'"),
        (TASKS.replace("NA+0.5", "NB+0.5"), "row 3: unknown task to wait for 'NB'"),
        (TASKS.replace("1,2,3", "1,two,3"), "row 3: the duration on 'Drone' is 'two'"),
        (TASKS.replace("\n1,2", '\n"1,2').replace('"NA; 1"', ""), "row 3: a quote is left open"),
        (PAIRS.replace("probability", "probability (%)"), "headed %, but no value is above 1"),
        (PAIRS.replace("B,NA", "B,na"), "row 4: is 'na' the 'NA' of row 2"),
        (TASKS.replace("deadline", "deadline (h)"), "no unit of time, which matters because deadline is in h"),
        (TASKS.replace("Drone", "Floor"), "'Floor' is not understood.* --ignore Floor.* --robots Floor"),
        (TASKS + "Total,3.5,5,,,,,\n", "row 5: 'Total' would be read as"),
        (TASKS.replace("NA; 1", "NA+5,1"), "could be decimal"),
        (TASKS + "NA,2,,,,,,\n", "row 5: task 'NA' has other values in row 2"),
    ],
)
def test_a_doubtful_table_is_refused_by_row_and_cause(tmp_path, text, message):
    with pytest.raises(lm.InputError, match=message):
        read(tmp_path, text)


AWKWARD = ["=1+1", "-5", "@home", "'quoted", "007", "$x^$ <b>", "a,b;c", "[red]", " a", "a ", "a", "\xa0b", " =2"]


@pytest.mark.parametrize("suffix", [".json", ".csv", ".xlsx"])
@pytest.mark.parametrize(
    "problem",
    [
        lm.AssignmentProblem([len(AWKWARD)], [1] * len(AWKWARD), agents=[" =cmd "], tasks=AWKWARD),
        lm.SchedulingProblem([[1 / 3]] * len(AWKWARD), tasks=AWKWARD),
        SHIFT,
    ],
)
def test_a_written_plan_reads_back_and_its_names_stay_text(tmp_path, suffix, problem):
    result, path = lm.solve(problem), tmp_path / f"plan{suffix}"
    lm.save(result, path)
    assert lm.check(problem, path) == lm.Verdict(pytest.approx(result.objective), ())
    if suffix == ".csv":
        assert not any(
            cell.startswith(tuple("=+-@")) for row in csv.reader(path.read_text().splitlines()) for cell in row
        )
    if suffix == ".xlsx":
        assert {cell.data_type for row in openpyxl.load_workbook(path).active for cell in row} == {"s", "n"}


@pytest.mark.parametrize(
    "headings",
    [
        "Drone,Rover",
        "AMR 2,Left arm",
        "M3,Thermal drone",
        "A,B",
        "Kuka 1,Kuka 2",
        "Robot A,robot_b",
        "Quad-1,UGV07",
        "1,2",
    ],
)
def test_a_plain_robots_name_needs_no_option(tmp_path, headings):
    assert read(tmp_path, f"task,{headings}\nWeld,1,2\n").robots == tuple(headings.split(","))


@pytest.mark.parametrize(
    "headings",
    ["Drone battery", "Needs drone", "Cost per robot", "Sensor 1,Sensor 2", "Rover (kg)", "W,H", "m3", "Alice", "2027"],
)
def test_any_other_heading_is_a_robot_only_when_named(tmp_path, headings):
    names = headings.split(",")
    with pytest.raises(lm.InputError, match="not understood"):
        read(tmp_path, f"task,Drone,{headings}\nWeld,1{',2' * len(names)}\n")
    assert lm.read(tmp_path / "table.csv", robots=names).robots == ("Drone", *names)
    assert lm.read(tmp_path / "table.csv", ignore=names).robots == ("Drone",)


@pytest.mark.parametrize("text", [PAIRS, TASKS], ids=["assignment", "scheduling"])
@pytest.mark.parametrize("option", ["robots", "ignore", "as_written"])
def test_an_option_that_matches_nothing_is_refused(tmp_path, text, option):
    read(tmp_path, text)
    with pytest.raises(lm.InputError, match=f"--{option.replace('_', '-')} .*'Nobody'"):
        lm.read(tmp_path / "table.csv", **{option: ["Nobody"]})


def test_presence_is_a_column_and_then_reward_may_be_left_out(tmp_path):
    problem = read(tmp_path, "agent,task,probability,capacity,Presence (%)\nA,North,0.5,2,70\nA,South,0.9,,30\n")
    assert problem.worth.tolist() == [0.7, 0.3]


def test_costs_are_put_in_the_unit_of_the_capacities(tmp_path):
    problem = read(tmp_path, "agent,task,probability,Cost (min),Capacity (h),reward\nA,North,0.5,45,2,1\n")
    assert (problem.capacity[0], problem.cost[0, 0]) == (2, 0.75)


def test_too_many_tasks_are_refused_before_the_rest_is_read(tmp_path):
    rows = "".join(f"T{task},1\n" for task in range(20_000))
    with pytest.raises(lm.InputError, match="past the limit of 5,000"):
        read(tmp_path, f'task,Drone\n{rows}"an open quote')


def test_a_plans_unknown_column_is_refused_until_it_is_ignored(tmp_path):
    path = tmp_path / "plan.csv"
    path.write_text("agent,task,Sorties,Notes\n007,NA,2,twice\n")
    with pytest.raises(lm.InputError, match=r"'Sorties' is not understood.* --ignore Sorties"):
        lm.check(MISSION, path)
    assert lm.check(MISSION, PlanFile(path, Hints(ignore=["Sorties"]))).objective == pytest.approx(0.85 * 1200)
