"""The examples of users' own parts, and what happens when such a part is edited."""

import importlib
import json
import runpy
import sys

import pytest

import lightning_magnet as lm
from tests.support import TINY, experiment, finish, start

QUICK = ["trainer.max_epochs=1", "wandb.mode=disabled"]


@pytest.mark.parametrize(
    ("name", "most_lines"),
    [
        ("own_trainer", 19),
        ("focal_loss", 24),
        ("docks", 24),
        ("row_column_scorer", 29),
        ("generalised_assignment", 149),
    ],
)
def test_each_example_is_as_short_as_the_manual_says(examples, name, most_lines):
    assert len((examples / f"{name}.py").read_text().splitlines()) <= most_lines


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
def test_the_trainer_example_learns(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert 0 < runpy.run_path(str(examples / "own_trainer.py"))["scores"]["test/gap"] < 0.2


def test_a_generator_a_loss_and_a_solver_work_in_labelling_processes_and_on_two_ranks(examples, tmp_path):
    own = ["data.problems=[docks:docks:4x5]", "data.solver=docks:nearest", "model.objective=focal_loss:FocalLoss"]
    ranks = ["trainer.devices=2", "trainer.accelerator=cpu", "data.workers=2", "data.num_workers=1"]
    words = [*TINY, *QUICK, *own, *ranks, "model.options.focus=1", "baseline=docks:nearest", f"output={tmp_path}"]
    out, err = finish(start("train", experiment("magnet-gcn"), *words))
    assert "docks:nearest (labels)" in out and "Training on 2 x cpu, world size 2." in err
    recorded = {part["name"] for part in json.loads((tmp_path / "code.json").read_text())["parts"]}
    assert {"docks:docks", "docks:nearest", "focal_loss:FocalLoss"} <= recorded


def test_a_third_family_trains_sweeps_reports_and_solves(examples, tmp_path, magnet):
    settings = ["data.size=60", "data.problems=[uniform:8x3]", "wandb.mode=disabled"]
    sweep = {"experiment": examples / "generalised-assignment.yaml", "space": {"model.hidden_size": [4, 16]}}
    report = lm.sweep(sweep, settings, sampler="grid", output=tmp_path / "sweep")
    assert list(report.records["state"]) == ["complete"] * 2
    run = lm.train(report.folder / "best.yaml", "wandb.mode=offline")
    gaps = lm.evaluate(run, output=tmp_path / "evaluation").table("paired").set_index("method")["gap (%)"]
    untrained = lm.train(report.folder / "best.yaml", "optimizer.learning_rate=0", output=tmp_path / "untrained")
    assert set(gaps.index) == {str(run.folder), "cheapest"} and run.metrics["val_gap"] < untrained.metrics["val_gap"]
    (tmp_path / "jobs.json").write_text('{"price": [[1, 5], [2, 3]], "use": [[2, 2], [2, 2]], "room": [2, 2]}')
    words = [tmp_path / "jobs.json", "--family", "generalised_assignment:FAMILY"]
    assert magnet("solve", *words, "--output", tmp_path / "plan.csv")[1].startswith("optimal: cost 4 ")
    assert magnet("check", *words, tmp_path / "plan.csv")[:2] == (0, "feasible: cost 4\n")


@pytest.fixture
def edit(examples, tmp_path, monkeypatch):
    """Puts a scorer and a generator in the module `changing`, and gives a function that edits it."""
    file = tmp_path / "code" / "changing.py"
    file.parent.mkdir()
    file.write_text((examples / "row_column_scorer.py").read_text() + (examples / "docks.py").read_text())
    monkeypatch.syspath_prepend(file.parent)

    def edit(old, new):
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
        importlib.reload(sys.modules["changing"])

    yield edit
    del sys.modules["changing"]


def test_no_stored_result_is_shown_as_that_of_an_edited_scorer(edit, tmp_path, capsys):
    own = [*TINY, *QUICK, "model.name=changing:RowColumnScorer"]
    study = {"entries": [{"name": "mine", "experiment": experiment("magnet-gcn")}], "seeds": [0], "workers": 1}

    def studied():
        records = lm.reproduce(study, own, output=tmp_path / "study").records
        return list(records.query("method == 'mine'")["gap"])

    run, before = lm.train(experiment("magnet-gcn"), own, output=tmp_path / "run"), studied()
    edit("def nearest(", "def cheapest(")
    assert lm.train(experiment("magnet-gcn"), own, output=run).metrics == run.metrics
    edit("return self.head(hidden)[..., 0]", "return 0 * self.head(hidden)[..., 0]")
    with pytest.raises(lm.InputError, match="the code of changing:RowColumnScorer has changed"):
        lm.train(experiment("magnet-gcn"), own, output=run)
    report = lm.evaluate(run, output=tmp_path / "evaluation")
    assert "code changed" in report.records["method"][0] and "has changed since" in capsys.readouterr().err
    assert studied() != before


def test_an_edited_generator_gets_a_new_dataset(edit):
    def first_problem():
        data = lm.ProblemDataModule(problems=["changing:docks:2x3"], size=5, solver="greedy", workers=1)
        return data.splits.train[0].problem

    assert first_problem().reward.max() < 10
    edit("rng.uniform(1, 10, berths)", "rng.uniform(100, 200, berths)")
    assert first_problem().reward.min() >= 100


def test_a_family_a_generator_and_a_solver_can_be_given_as_objects(examples, tmp_path):
    jobs = importlib.import_module("generalised_assignment")
    data = {"size": 10, "problems": [lm.Generator(jobs.draw, (4, 2))], "solver": lm.Solver(jobs.exact)}
    run = lm.train({"family": jobs.FAMILY, "data": data}, QUICK, output=tmp_path / "run", report=False)
    records = lm.evaluate(run, lm.Solver(jobs.exact), output=tmp_path / "evaluation").records
    assert set(records["size"]) == {"4x2"} and records["method"].nunique() == 4
