"""Learning from a folder of past workbooks, each with its plan."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
import torch

import lightning_magnet as lm
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.splits import load_splits
from lightning_magnet.learning.monitored import MONITORED
from lightning_magnet.learning.stored.checkpoints import read_checkpoint
from lightning_magnet.training.config import load_config
from tests.support import ROOT, experiment

QUICK = {
    "data.split": [0.6, 0.2, 0.2],
    "data.batch_size": 2,
    "data.workers": 1,
    "model.planning_iterations": 5,
    "model.training_iterations": 1,
    "model.likelihood_epochs": 3,
    "trainer.max_epochs": 4,
    "trainer.check_val_every_n_epoch": 2,
    "wandb.mode": "disabled",
}


def write_day(path, rng, early=0.0):
    """The planners give linen to the robot with a cart, and meals to the other."""
    kinds = ["linen", "meals", *rng.choice(["linen", "meals"], 3)]
    carts = ["yes", "no"] if path.stem.startswith("north") else ["no", "yes"]
    robots = [["Ada", "Bo"][carts.index("yes" if kind == "linen" else "no")] for kind in kinds]
    sheets = {
        "Tasks": [["Task", "Duration", "Kind", "Floor", "Billing"]]
        + [
            [f"{path.stem} {at}", int(rng.integers(2, 9)), str(kind), int(rng.integers(9)), "x"]
            for at, kind in enumerate(kinds)
        ],
        "Robots": [["Robot", "Cart"], *zip(["Ada", "Bo"], carts)],
        "Plan": [
            ["Task", "Robot", "Start"],
            *([f"{path.stem} {at}", robot, 10 * at - early] for at, robot in enumerate(robots)),
        ],
    }
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(path)
    return robots


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("days"), np.random.default_rng(0)
    for day in range(1, 16):
        write_day(folder / f"{'north' if day % 2 else 'east'} 2027-03-{day:02d}.xlsx", rng, early=0.05 * (day == 2))
    return {"source": str(folder), "features": ["Kind", "Floor", "Cart"], "ignore": ["Billing"], "split_by": "date"}


@pytest.fixture(scope="module")
def run(days, tmp_path_factory):
    longer = {"model.likelihood_epochs": 7, "trainer.max_epochs": 8, "trainer.check_val_every_n_epoch": 4}
    return lm.train(experiment("past-plans"), QUICK, longer, data=days, output=tmp_path_factory.mktemp("run"))


def test_a_new_day_is_planned_as_the_planners_would(run, days, tmp_path):
    robots = write_day(tmp_path / "today.xlsx", np.random.default_rng(1))
    problem = lm.read(tmp_path / "today.xlsx", features=days["features"], ignore=["Billing", "Plan"])
    result = lm.solve(problem, "learned", model=run)
    assert [row["robot"] for row in sorted(result.rows, key=lambda row: row["task"])] == robots
    assert result.objective == lm.check(problem, result).objective
    with pytest.raises(lm.InputError, match="learned from the feature 'Floor'"):
        without = lm.read(tmp_path / "today.xlsx", features=["Kind", "Cart"], ignore=["Billing", "Plan", "Floor"])
        lm.solve(without, "learned", model=run)


def test_the_report_leads_with_agreement_and_names_the_features_that_matter_and_the_breaches(run):
    assert [table.name for table in run.report.tables][:3] == ["agreement", "features", "breaches"]
    agreement = run.report.table("agreement").set_index("method")["agreement (%)"]
    assert agreement["costs"] == 100 == 100 * run.metrics["test_agreement"]
    assert max(agreement["plain search"], agreement["counts of past choices"]) < 90
    lost = run.report.table("features").set_index("feature")["agreement lost (points)"]
    assert lost["Floor"] == 0 < min(lost["Kind"], lost["Cart"])
    assert run.report.table("breaches")["that break rules"].tolist() == [1, 0, 0]
    assert run.metrics["plans_with_breaches"] == 1


def test_a_split_by_date_tests_on_the_latest_days_and_a_breach_needs_leave(days, tmp_path):
    data = DataConfig.of(days | {"allow_breaches": True, "solver": "auto", "workers": 1}, "data")
    latest = [path for day in (13, 14, 15) for path in tmp_path.joinpath(days["source"]).glob(f"*-{day}.xlsx")]
    expected = [lm.read(path, features=days["features"], ignore=["Billing", "Plan"]).to_dict() for path in latest]
    assert [example.problem.to_dict() for example in load_splits(lm.SCHEDULING, data).test] == expected
    with pytest.raises(lm.InputError, match=r"03-02\.xlsx: the plan is infeasible.*allow_breaches"):
        load_splits(lm.SCHEDULING, data.changed(allow_breaches=False))
    with pytest.raises(lm.InputError, match=r"'Billing' is not understood.*data\.ignore="):
        load_splits(lm.SCHEDULING, data.changed(ignore=[]))


def test_an_assignment_run_resumes_to_the_same_weights_and_keeps_its_best_by_the_monitor(tmp_path):
    rng, lines = np.random.default_rng(0), []
    for _ in range(15):
        wanted = rng.integers(2, size=4).tolist()
        problem = lm.AssignmentProblem([9], rng.random(4), task_features=[[each] for each in wanted])
        rows = [{"agent": 0, "task": task} for task in range(4) if wanted[task]]
        lines.append(json.dumps(problem.to_dict() | {"assignment": rows}))
    (tmp_path / "past.jsonl").write_text("\n".join(lines))
    settings = QUICK | {"data.source": tmp_path / "past.jsonl", "report": False, "optimizer.schedule": "constant"}
    whole = lm.train(experiment("past-plans"), settings, output=tmp_path / "whole")
    for epochs in (2, 4):
        lm.train(experiment("past-plans"), settings, {"trainer.max_epochs": epochs}, output=tmp_path / "parts")
    first, second = (read_checkpoint(tmp_path / name / "checkpoints" / "last.ckpt") for name in ("whole", "parts"))
    assert all(torch.equal(weights, second["state_dict"][name]) for name, weights in first["state_dict"].items())
    history = pd.DataFrame(first["history"])
    assert whole.metrics["best_epoch"] == history["epoch"][history["val/agreement"][::-1].idxmax()]
    assert whole.metrics["test_agreement"] == 1


def test_a_sweep_on_two_ranks_keeps_the_trial_that_agrees_most_and_its_model_does_as_well_alone(days, tmp_path):
    ranks = {"trainer.devices": 2, "trainer.max_epochs": 2, "model.likelihood_epochs": 1}
    data = days | {"root": tmp_path / "data"}
    lm.sweep(ROOT / "sweeps" / "past-plans.yaml", QUICK, ranks, data=data, trials=2, output=tmp_path)
    metrics = {path.parent: json.loads(path.read_text()) for path in tmp_path.glob("trials/*/metrics.json")}
    (winner,) = [folder for folder, each in metrics.items() if "test_agreement" in each]
    assert len(metrics) == 2 and "world size 2" in (winner / "trial.log").read_text()
    assert metrics[winner]["val_agreement"] == max(each["val_agreement"] for each in metrics.values())
    examples = load_splits(lm.SCHEDULING, load_config(tmp_path / "best.yaml").data).val
    alone = [each.agreement(lm.solve(each.problem, "learned", model=winner).plan)["agreement"] for each in examples]
    assert read_checkpoint(winner / "checkpoints" / "last.ckpt")["history"][-1]["val/agreement"] == pytest.approx(
        np.mean(alone)
    )


def test_a_monitor_takes_the_best_and_names_what_is_not_logged():
    history = [{"val/gap": 0.0, "val/agreement": 0.6}, *[{"val/gap": 0.2, "val/agreement": 0.9}] * 2]
    assert (MONITORED["val/gap"].best_of(history), MONITORED["val/agreement"].best_of(history)) == (0, 2)
    with pytest.raises(lm.InputError, match="Choose from: val/gap, val/agreement"):
        MONITORED["val/leg_agreement"].best_of(history)


@pytest.mark.parametrize("owner", ["robot", "agent"])
def test_features_are_written_to_a_workbook_and_read_back(tmp_path, owner):
    features = {"task_features": [[1, None], [-2.5, 4]], "task_feature_names": ["Weight", "Kind=linen"]}
    features |= {f"{owner}_features": [[3]], f"{owner}_feature_names": ["Age"], f"{owner}s": ["Ada"]}
    if owner == "robot":
        problem = lm.SchedulingProblem([1, 2], tasks=["a", "b"], **features)
    else:
        problem = lm.AssignmentProblem([1], [2, 3], tasks=["a", "b"], **features)
    lm.save(problem, tmp_path / "day.xlsx")
    assert lm.read(tmp_path / "day.xlsx").to_dict() == problem.to_dict()
