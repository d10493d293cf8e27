"""The workbook and the page of a plan."""

import datetime
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import openpyxl
import pytest

import lightning_magnet as lm
from tests.files.sheets import CASES
from tests.support import ROOT


def sheets(result, tmp_path):
    lm.save(result, tmp_path / "plan.xlsx")
    tables = {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(tmp_path / "plan.xlsx")}
    return {title: [dict(zip(header, row)) for row in rows] for title, (header, *rows) in tables.items()}


def minutes(time):
    return time.hour * 60 + time.minute + time.second / 60


def test_an_operators_workbook_becomes_a_plan_with_travel_that_meets_every_deadline(tmp_path, magnet):
    source = CASES / "workbooks/shift.xlsx"
    status, _, err = magnet("solve", source, "--output", tmp_path / "plan.xlsx", "--plot", tmp_path / "plan.html")
    assert status == 0, err
    assert magnet("check", source, tmp_path / "plan.xlsx")[0] == 0
    book = openpyxl.load_workbook(source)
    robots = {name: figures for name, *figures in list(book["Robots"].values)[1:]}
    tasks = {name: figures for name, *figures in list(book["Tasks"].values)[1:]}
    at = {name: (figures[2], figures[3], 8 * 60) for name, figures in robots.items()}
    for task, robot, start, finish in list(openpyxl.load_workbook(tmp_path / "plan.xlsx")["Plan"].values)[1:]:
        skill, duration, x, y, release, deadline, *_ = tasks.pop(task)
        last_x, last_y, free = at[robot]
        assert skill in robots[robot][1].split(";")
        assert minutes(start) + 1 / 60 >= free + np.hypot(x - last_x, y - last_y) / robots[robot][0] / 60
        assert minutes(finish) == pytest.approx(minutes(start) + duration)
        assert (release or start) <= start and finish <= (deadline or datetime.time(16))
        at[robot] = (x, y, minutes(finish))
    assert not tasks


@pytest.mark.parametrize("family", ["scheduling", "assignment"])
def test_the_workbooks_of_init_solve_as_they_are(tmp_path, family):
    problem = lm.read(ROOT / "examples" / f"{family}.xlsx")
    lm.save(lm.solve(problem), tmp_path / "plan.xlsx")
    assert lm.check(problem, tmp_path / "plan.xlsx").feasible


def test_a_robots_day_has_its_travel_wait_and_slack(tmp_path):
    problem = lm.SchedulingProblem(
        [5, 5],
        location=[[0, 3], [4, 3]],
        speed=[1],
        home=[[0, 0]],
        return_home=True,
        tasks=["A", "B"],
        releases=[{"task": "B", "time": 20}],
        deadlines=[{"task": "A", "time": 10}],
    )
    days = sheets(lm.solve(problem), tmp_path)["Days"]
    assert [[row[name] for name in ("Task", "Travel", "Wait", "Finish", "Slack")] for row in days] == [
        ["A", 3, 0, 8, 2],
        ["B", 4, 8, 25, None],
        ["(home)", 5, 0, 30, None],
    ]


def test_dropped_and_late_tasks_have_their_reasons(tmp_path):
    names = ["Weld", "Grind", "Long", "Cheap", "Dear", "Late"]
    problem = lm.SchedulingProblem(
        [5, 5, 50, 10, 10, 5],
        tasks=names,
        robots=["R"],
        skills=[["camera"]],
        needs=[{"torch": 1}, {}, {}, {}, {}, {}],
        waits=[{"task": "Grind", "after": "Weld"}],
        deadlines=[{"task": task, "time": 10} for task in ("Long", "Cheap", "Dear")],
        soft_deadlines=[{"task": "Late", "time": 6}],
        values=[{"task": task, "value": value} for task, value in zip(names, (1, 1, 1, 1, 9))],
    )
    reasons = {row["Task"]: row["Reason"] for row in sheets(lm.solve(problem), tmp_path)["Dropped or late"]}
    expected = {
        "Weld": "'torch'",
        "Grind": "waits for Weld",
        "Long": "at 50",
        "Cheap": "no room",
        "Late": "busy with Dear",
    }
    assert reasons.keys() == expected.keys()
    assert all(expected[task] in reason for task, reason in reasons.items()), reasons


def test_what_a_unit_of_capacity_buys_is_the_rise_of_the_optimum(tmp_path):
    problem = lm.read(CASES / "workbooks/matrix.csv")
    result = lm.solve(problem, "exact")
    tables = sheets(result, tmp_path)
    assert sum(row["Chance of success"] * row["Reward"] for row in tables["Tasks"]) == pytest.approx(result.objective)
    for row, one_more in zip(tables["Agents"], np.eye(3), strict=True):
        richer = lm.solve(replace(problem, capacity=problem.capacity + one_more), "exact")
        assert row["Load"] == 2
        assert row["One more unit of capacity buys"] == pytest.approx(richer.objective - result.objective, rel=1e-3)


def test_with_many_agents_a_unit_buys_the_best_attempt_that_can_be_added(tmp_path):
    problem = lm.AssignmentProblem([1] * 30, [8] * 30, np.eye(30) / 2)
    assert {row["One more unit of capacity buys"] for row in sheets(lm.solve(problem), tmp_path)["Agents"]} == {2}


NAMES = ["</script><script>document.title='ran'</script>", "<b>bold</b> & <img src=x>"]
MARKED_UP = [
    lm.SchedulingProblem([5, 5], location=[[0, 3], [4, 3]], speed=[1], home=[[0, 0]], tasks=NAMES, robots=NAMES[1:]),
    lm.AssignmentProblem([2], [1, 1], tasks=NAMES, agents=NAMES[1:]),
]


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


@pytest.mark.parametrize("problem", MARKED_UP, ids=["scheduling", "assignment"])
def test_the_page_loads_nothing_and_names_stay_text(tmp_path, problem):
    lm.save(lm.solve(problem), tmp_path / "plan.html")
    page = (tmp_path / "plan.html").read_text()
    tags = Tags(page).found
    scripts = 3 if isinstance(problem, lm.SchedulingProblem) else 0
    assert [tag for tag, _ in tags if tag in ("script", "img", "b")] == ["script"] * scripts
    assert not any({"src", "href"} & attributes.keys() for _, attributes in tags)
    assert "&lt;img src=x&gt;" in page and "<img" not in page


def test_the_page_of_ten_tasks_is_small_and_has_the_licence_of_its_library(tmp_path):
    problem = lm.read(ROOT / "examples" / "scheduling.xlsx")
    lm.save(lm.solve(problem, "dispatch", do_what_fits=True), tmp_path / "plan.html")
    assert problem.shape[0] == 10 and (tmp_path / "plan.html").stat().st_size < 500_000
    assert "Permission to use, copy, modify" in (tmp_path / "plan.html").read_text()


def test_a_workbooks_summary_leads_with_the_counts_and_says_what_its_terms_mean(tmp_path):
    summary = sheets(lm.solve(MARKED_UP[0]), tmp_path)["Summary"]
    counts = [("Tasks planned", "2 of 2"), ("Tasks late", 0), ("Tasks left out", 0), ("All done at", 17)]
    assert [(row["What"], row["Value"]) for row in summary[:4]] == counts
    assert {"Status", "Makespan", "Bound", "Gap"} <= {row["What"] for row in summary if row["Meaning"]}
