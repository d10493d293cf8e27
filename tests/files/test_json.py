"""The format's own keys may be in any case. Keys that are users' names stay as they are written."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

import lightning_magnet as lm
from lightning_magnet.learning.stored.models import load_model, save_model
from lightning_magnet.planning.reading import problem_from_dict


def written(path, value):
    path.write_text(json.dumps(value))
    return path


def test_a_skill_with_a_capital_is_still_held_after_a_round_trip(tmp_path):
    problem = lm.SchedulingProblem([3], skills=[["Lift"], ["lift"]], needs=[{"Lift": 1}])
    assert lm.read(written(tmp_path / "a.json", problem.to_dict())).to_dict() == problem.to_dict()


@pytest.mark.parametrize(
    ("problem", "plan", "objective"),
    [
        (
            {"Version": 1, "CAPACITY": [1], "Reward": [4], "Pairs": [{"Agent": 0, "Task ": 0, "Probability": 0.5}]},
            {"Assignment": [{"Agent": 0, "Task": 0}]},
            2,
        ),
        (
            {"Duration": [[3]], "Deadlines": [{"Task": 0, "Time": 5}], "Objective": {"Makespan": 2}},
            [{"Task": 0, "Robot": 0, "Start": 1}],
            8,
        ),
    ],
)
def test_the_keys_of_problems_and_plans_may_be_in_any_case(tmp_path, problem, plan, objective):
    verdict = lm.check(lm.read(written(tmp_path / "a.json", problem)), written(tmp_path / "plan.json", plan))
    assert (verdict.feasible, verdict.objective) == (True, objective)


def test_a_key_in_two_spellings_is_refused(tmp_path):
    with pytest.raises(lm.InputError, match="'reward' is given twice"):
        lm.read(written(tmp_path / "a.json", {"capacity": [1], "reward": [1], "Reward": [2]}))


def test_a_family_gets_its_keys_as_it_spells_them(tmp_path):
    layout = lm.Layout(required=("Job", "dueDate"))
    formats = replace(lm.ASSIGNMENT.formats, json_keys=("A", "a", "B"), from_dict=dict, plan_layout=layout)
    family = SimpleNamespace(formats=formats)
    assert problem_from_dict({"A": 1, "a": 2, "b": {"Alice": 3}}, family) == {"A": 1, "a": 2, "B": {"Alice": 3}}
    (tmp_path / "plan.csv").write_text("Job,dueDate\n0,5\n")
    for path in (tmp_path / "plan.csv", written(tmp_path / "plan.json", [{"Job": 0, "dueDate": 5}])):
        assert list(formats.plan_rows(path).values()) == [{"Job": 0, "dueDate": 5}]


def test_a_stored_model_keeps_the_names_of_its_options(tmp_path, examples):
    save_model(lm.PlannerModule("row_column_scorer:RowColumnScorer", options={"K": 3}).model, tmp_path)
    assert load_model(tmp_path, "cpu").config.options == {"K": 3}
