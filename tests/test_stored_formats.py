"""Files as each released format version wrote them. They are never rewritten: a new version adds its own."""

import io
import json
import shutil
from functools import partial
from pathlib import Path

import pytest
import pytorch_lightning as pl
import torch

import lightning_magnet as lm
from lightning_magnet.datasets import store
from lightning_magnet.learning.stored.models import load_model
from lightning_magnet.planning.registry import family_named
from lightning_magnet.studies.config import load_study
from lightning_magnet.studies.models import run_of
from lightning_magnet.training.config import RunConfig
from lightning_magnet.training.folder import RunFolder
from lightning_magnet.tuning.config import load_sweep
from lightning_magnet.tuning.trial_queue import TrialQueue

V1 = Path(__file__).parent / "fixtures" / "v1"
RELEASE_2 = V1.with_name("v1-release-0.2.0")
LIVE = V1.with_name("v1-live")


@pytest.mark.parametrize(("family", "objective"), [("assignment", 9.7), ("scheduling", 9)])
def test_problems_and_plans_of_version_1_open(family, objective):
    verdict = lm.check(lm.read(V1 / f"{family}.json"), V1 / f"{family}.plan.json")
    assert verdict == lm.Verdict(pytest.approx(objective), ())


@pytest.mark.parametrize("name", ["assignment", "scheduling"])
def test_datasets_runs_and_models_of_version_1_open_and_score_as_they_did(name):
    family, run = family_named(name), RunFolder(V1 / f"{name}-run")
    examples = store.load(V1 / f"{name}.parquet", family)
    assert (family.name, len(examples), run.config().family) == (name, 5, name)
    (tested,) = [example for example in examples if example.digest not in run.seen()["train"] + run.seen()["val"]]
    result = lm.solve(tested.problem, "learned", model=run.path)
    assert family.rules.gap(result.objective, tested.objective) == pytest.approx(run.metrics()["test_gap"], abs=1e-9)


def fitted(data, name, epochs, checkpoint=None, **settings):
    trainer = pl.Trainer(max_epochs=epochs, accelerator="cpu", logger=False, enable_checkpointing=False)
    trainer.fit(lm.PlannerModule(name, **settings), data, ckpt_path=checkpoint)
    return trainer


def test_a_checkpoint_of_magnet_plus_with_version_1s_fewer_inputs_trains_on(tmp_path):
    data = lm.ProblemDataModule("assignment", problems=["continuous:4x4"], size=10, solver="greedy", root=tmp_path)

    fit = partial(fitted, data, "magnet-plus", hidden_size=4, depth=2)
    fit(1).save_checkpoint(tmp_path / "old.ckpt")
    stored = torch.load(tmp_path / "old.ckpt")
    name = next(name for name in stored["state_dict"] if name.endswith("encoder.weight"))
    moments = stored["optimizer_states"][0]["state"][0]
    for holder, key in ((stored["state_dict"], name), (moments, "exp_avg"), (moments, "exp_avg_sq")):
        holder[key] = holder[key][:, :11]
    torch.save(stored, tmp_path / "old.ckpt")
    assert fit(2, tmp_path / "old.ckpt").lightning_module.state_dict()[name][:, 11:].any()


def test_a_checkpoint_with_version_1s_inputs_and_no_critic_trains_on(tmp_path):
    data = lm.ProblemDataModule("scheduling", problems=["standard:6x2"], size=10, solver="edf", root=tmp_path)

    fit = partial(fitted, data, "schedulenet-plus", hidden_size=4, samples=4)
    fit(1).save_checkpoint(tmp_path / "old.ckpt")
    stored = torch.load(tmp_path / "old.ckpt")
    weights, optimizer = stored["state_dict"], stored["optimizer_states"][0]
    for name in [name for name in weights if "critic" in name]:
        del weights[name], optimizer["state"][optimizer["param_groups"][0]["params"].pop()]
    first = "model.scorer.move.0.weight"
    for holder, key in ((weights, first), (optimizer["state"][0], "exp_avg"), (optimizer["state"][0], "exp_avg_sq")):
        holder[key] = holder[key][:, :24]
    torch.save(stored, tmp_path / "old.ckpt")
    assert fit(2, tmp_path / "old.ckpt").lightning_module.state_dict()[first][:, 24:].any()


def test_a_study_of_version_1_can_be_joined(tmp_path):
    shutil.copy(V1 / "study.db", tmp_path)
    assert TrialQueue(load_sweep(V1 / "sweep.yaml", [f"output={tmp_path}"])).finished


def test_a_later_version_is_refused_with_advice(tmp_path):
    store.write(tmp_path / "later.parquet", {"version": 99}, [])
    with pytest.raises(lm.InputError, match=r"version is 99.*Upgrade"):
        store.load(tmp_path / "later.parquet", lm.ASSIGNMENT)


def test_a_new_setting_counts_in_a_runs_identity_only_once_it_is_changed():
    class Later(RunConfig):
        warm_start: bool = False

    assert Later().identity() == RunConfig().identity()
    assert Later(warm_start=True).identity() == RunConfig().identity() | {"warm_start": True}


def test_a_model_that_was_stored_before_a_setting_existed_plans_without_it(tmp_path):
    shutil.copytree(lm.ASSIGNMENT.learning().shipped_model, tmp_path, dirs_exist_ok=True)
    assert load_model(tmp_path).config.one_agent_a_round
    stored = json.loads((tmp_path / "model.json").read_text())
    del stored["model"]["one_agent_a_round"]
    (tmp_path / "model.json").write_text(json.dumps(stored))
    assert not load_model(tmp_path).config.one_agent_a_round


def test_a_studys_runs_keep_the_folder_names_that_they_had_in_version_1():
    experiment = V1.parents[2] / "experiments" / "magnet-gprgnn.yaml"
    study = load_study({"entries": [{"experiment": str(experiment)}]})
    run = run_of(study, study.entries[0], "", {"model.dropout": 0.3}, seed=1)
    assert Path(run.output).name == "magnet-3c550594b2ab3b6f"


@pytest.mark.parametrize(("name", "objective"), json.loads((RELEASE_2 / "objectives.json").read_text()).items())
@pytest.mark.parametrize("ending", ["json", "csv", "xlsx"])
def test_problems_and_plans_of_release_2_open_whole(name, objective, ending):
    problem = lm.read(RELEASE_2 / f"{name}.json")
    verdict = lm.check(problem, RELEASE_2 / f"{name}.plan.{ending}")
    assert (verdict.violations, verdict.objective) == ((), pytest.approx(objective))
    assert json.loads(json.dumps(problem.to_dict())) == json.loads((RELEASE_2 / f"{name}.json").read_text())


@pytest.mark.parametrize("name", ["magnet-plus", "schedulenet-plus", "dispatcher", "pricer"])
def test_runs_of_release_2_score_as_they_did_and_train_on(name, tmp_path):
    run = RunFolder(shutil.copytree(RELEASE_2 / f"{name}-run", tmp_path / "run"))
    family = family_named(run.config().family)
    examples = store.load(RELEASE_2 / f"{name.replace('pricer', 'dispatcher')}.parquet", family)
    (tested,) = [example for example in examples if example.digest not in run.seen()["train"] + run.seen()["val"]]
    for model in (run.path, run.best_checkpoint):
        result = lm.solve(tested.problem, "learned", model=model)
        assert tested.gap_of(result.objective, result.dropped_value) == pytest.approx(run.metrics()["test_gap"])
    longer = lm.train(run.config_file, "trainer.max_epochs=2", output=run.path, data={"root": tmp_path})
    assert longer.metrics["epochs"] == 2


def test_a_study_of_release_2_is_joined_where_it_now_is(tmp_path):
    shutil.copytree(RELEASE_2 / "sweep", tmp_path, dirs_exist_ok=True)
    queue = TrialQueue(load_sweep(RELEASE_2 / "sweep.yaml", [f"output={tmp_path}"]))
    (trial,) = queue.trials()
    assert queue.finished and RunFolder(queue.folder_of(trial)).metrics()["val_gap"] == trial.value


@pytest.mark.parametrize("separator", [":", "."])
def test_a_model_that_names_a_loss_by_its_earlier_name_loads_and_trains_with_it(separator, tmp_path):
    earlier = f"lightning_magnet.assignment.learning.imitation{separator}SelfLabelling"
    shutil.copytree(lm.ASSIGNMENT.learning().shipped_model, tmp_path, dirs_exist_ok=True)
    stored = json.loads((tmp_path / "model.json").read_text())
    stored["model"]["objective"] = earlier
    (tmp_path / "model.json").write_text(json.dumps(stored))
    assert load_model(tmp_path).architecture.loss_type is lm.ASSIGNMENT.learning().losses["self-labelling"]
    assert not lm.PlannerModule("magnet-plus", objective=earlier).loss.needs_labels


def test_a_live_fleet_of_version_1_opens_whole_and_goes_on(tmp_path):
    stored = json.loads((LIVE / "fleet.json").read_text())
    fleet = lm.Fleet.load(LIVE / "fleet.json")
    assert {*fleet.pending, *(move.task for move in fleet.under_way)} == {job["task"]["name"] for job in stored["jobs"]}
    assert fleet.noise.is_seen and fleet.charges and fleet.under_way
    fleet.save(tmp_path / "again.json")
    assert lm.Fleet.load(tmp_path / "again.json").decide(fleet.now).moves == fleet.decide(fleet.now).moves


@pytest.mark.parametrize("files", [["day.jsonl"], ["day.jsonl", "day.jsonl.checkpoint"]])
def test_a_journal_of_version_1_goes_on_with_the_orders_that_it_gave_and_draws(files, tmp_path):
    for name in files:
        shutil.copy(LIVE / name, tmp_path)
    lm.serve(tmp_path / "day.jsonl", io.BytesIO(b'{"event": "status"}'), sink := io.BytesIO())
    orders = {(move["robot"], move["task"]) for move in json.loads(sink.getvalue())["under_way"]}
    assert orders == {(move.robot, move.task) for move in lm.Fleet.load(LIVE / "fleet.json").under_way}
    assert lm.replay(tmp_path / "day.jsonl").day.tasks_done
