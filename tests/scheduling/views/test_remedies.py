"""What would let a task in: each remedy is applied, and the checker must accept its plan."""

import json
from dataclasses import replace

import openpyxl
import pytest

import lightning_magnet as lm
from tests.scheduling.fleet_oracle import fleet_fields

SHORT_DAY = lm.SchedulingProblem(
    [[6], [5]],
    tasks=["weld", "paint"],
    robots=["Arm"],
    deadlines=[{"task": "weld", "time": 6}, {"task": "paint", "time": 8}],
    values=[{"task": "paint", "value": 1}],
)


def texts(problem, task, **settings):
    return [remedy.text for remedy in lm.solve(problem, **settings).explain(task)[0].remedies]


def test_every_remedy_has_a_feasible_plan_with_the_task_in_time_and_no_other_lost():
    kinds = set()
    for seed in range(45):
        result = lm.solve(lm.SchedulingProblem(**fleet_fields(seed)), "dispatch", do_what_fits=True)
        for found in result.explain() if result.plan else ():
            for remedy in found.remedies:
                verdict = lm.check(remedy.problem, remedy.rows)
                assert verdict.feasible
                finish = max(row["finish"] for row in remedy.rows if row.get("task") == found.task)
                assert found.what == "dropped" or finish <= remedy.problem.soft_deadline[found.task] + 1e-6
                assert all(f"task {task}" in remedy.text for task in set(verdict.dropped) - set(result.dropped))
                kinds.add(" ".join(remedy.text.split()[:2]))
    assert kinds >= {"a deadline", "a soft", "a shift", "a battery", "one more", "dropping task"}


def test_a_dropped_task_gets_a_later_deadline_a_robot_or_the_place_of_another():
    assert texts(SHORT_DAY, "paint") == ["a deadline 3 later, at 11", "one more robot like Arm", "dropping weld"]
    later = replace(SHORT_DAY, deadlines=[{"task": "weld", "time": 6}, {"task": "paint", "time": 11}])
    assert lm.solve(later).dropped == ()


def test_limits_that_block_a_task_together_are_raised_together():
    problem = lm.SchedulingProblem(
        [1, 1],
        tasks=["Store", "Ward"],
        robots=["Cart"],
        location=[[3, 0], [10, 0]],
        home=[[0, 0]],
        speed=[1],
        payload=30,
        shipments=[{"pickup": "Store", "dropoff": "Ward", "load": 40}],
        batteries=[{"robot": "Cart", "capacity": 8, "per_distance": 1}],
    )
    found = lm.solve(problem, do_what_fits=True).explain("Ward")[0]
    assert found.reason.endswith("the largest payload is 30")
    assert [remedy.text for remedy in found.remedies] == ["a payload of 40 for Cart and a battery of 10 for Cart"]


def test_a_late_task_is_made_punctual_without_making_another_late():
    due = [{"task": "weld", "time": 6}, {"task": "paint", "time": 8}]
    problem = replace(SHORT_DAY, deadlines=None, values=None, soft_deadlines=due, objective={"lateness": 1})
    assert texts(problem, "paint") == ["one more robot like Arm", "dropping weld", "a soft deadline 3 later, at 11"]


def test_a_task_that_is_done_in_time_is_refused():
    with pytest.raises(lm.InputError, match="task 'weld' is neither dropped nor late"):
        lm.solve(SHORT_DAY).explain("weld")


def test_the_command_the_workbook_and_the_page_give_the_remedies(magnet, tmp_path):
    lm.save(SHORT_DAY, tmp_path / "day.json")
    files = "--output", tmp_path / "plan.xlsx", "--plot", tmp_path / "plan.html"
    assert "  - one more robot like Arm\n" in magnet("solve", tmp_path / "day.json", "--explain", *files)[1]
    found = json.loads(magnet("solve", tmp_path / "day.json", "--explain", "--json")[1])["explanations"]
    cell = "; or ".join(found[0]["remedies"])
    assert list(openpyxl.load_workbook(tmp_path / "plan.xlsx")["Dropped or late"].values)[1][-1] == cell
    assert cell in (tmp_path / "plan.html").read_text()


def test_a_pickup_is_dropped_for_the_reason_of_its_drop_off():
    shipments = [{"pickup": "weld", "dropoff": "paint", "load": 1}]
    problem = replace(SHORT_DAY, shipments=shipments, deadlines=[{"task": "paint", "time": 4}])
    found = lm.solve(problem, do_what_fits=True).explain("weld")[0]
    reason = "it is due by 4, but going straight to its pickup and on would finish it at 11"
    assert found.reason == f"its drop-off paint is dropped: {reason}"
    assert [remedy.text for remedy in found.remedies] == ["a deadline 7 later for paint, at 11"]
