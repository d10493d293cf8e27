import csv

import openpyxl
import pytest

import lightning_magnet as lm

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
        (PAIRS.replace("probability", "chance"), "no probability column, but 'chance' holds numbers"),
        (PAIRS.replace("capacity", "capcity"), "Should 'capcity' be 'capacity'"),
        (PAIRS.replace("0.85", "0,85"), "row 2 has more cells than the header"),
        ("agent;task;capacity;reward\na;b;1;1.200\n", "row 2: reward is 1.200, which could be thousands or decimals"),
        (PAIRS.encode("cp1252"), "line 3 is not UTF-8"),
        (TASKS.replace("deadline", "dedline"), "Did you mean 'deadline'"),
        (TASKS.replace("NA+0.5", "NB+0.5"), "row 3: unknown task to wait for 'NB'"),
        (TASKS.replace("1,2,3", "1,two,3"), "row 3: the duration on 'Drone' is 'two'"),
        (TASKS.replace("\n1,2", '\n"1,2').replace('"NA; 1"', ""), "row 3: a quote is left open"),
        (PAIRS.replace("probability", "chance").replace("0.2", "n/a"), "'chance' holds numbers"),
        (PAIRS.replace("probability", "probability (%)"), "headed %, but no value is above 1"),
        (PAIRS.replace("B,NA", "B,na"), "row 4: is 'na' the 'NA' of row 2"),
        (TASKS.replace("Drone", "Drone (min)").replace("deadline", "deadline (h)"), "different units"),
        (TASKS.replace("Drone", "Zone"), "'Zone' would be read as a robot"),
        (TASKS + "Total,3.5,4,,,,,\n", "row 5: 'Total' would be read as a task"),
        (TASKS.replace("NA; 1", "NA+5,1"), "could be decimal"),
        (TASKS + "NA,2,,,,,,\n", "row 5: task 'NA' has other values in row 2"),
    ],
)
def test_a_doubtful_table_is_refused_by_row_and_cause(tmp_path, text, message):
    with pytest.raises(lm.InputError, match=message):
        read(tmp_path, text)


AWKWARD = ["=1+1", "-5", "@home", "'quoted", "007", "$x^$ <b>", "a,b;c", "[red]"]


@pytest.mark.parametrize("suffix", [".json", ".csv", ".xlsx"])
@pytest.mark.parametrize(
    "problem",
    [
        lm.AssignmentProblem([8], [1] * 8, agents=["=cmd"], tasks=AWKWARD),
        lm.SchedulingProblem([[1 / 3]] * 8, tasks=AWKWARD),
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
