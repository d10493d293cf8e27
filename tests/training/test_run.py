import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import pytorch_lightning as pl
import torch

import lightning_magnet as lm
from lightning_magnet.assignment.family import ASSIGNMENT
from lightning_magnet.datasets.splits import load_splits
from lightning_magnet.learning.fitting import callbacks
from lightning_magnet.learning.stored.models import load_model
from lightning_magnet.training.config import load_config
from lightning_magnet.training.modules import build_module
from tests.support import ROOT, TINY, assignment, experiment, finish, scheduling, start, tiny_config, train

EXPERIMENTS = sorted(path.stem for path in (ROOT / "experiments").glob("*.yaml"))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(tiny_config("magnet-gprgnn", folder, "trainer.max_epochs=6", "optimizer.learning_rate=0.05"))
    return folder


LABEL_FREE = ("schedulenet-plus", "dispatcher", "pricer", "pricer-diverse", "magnet-plus-self-labelling")
LABEL_FREE += ("attention", "attention-ppo")


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_experiment_trains_and_reloads_anywhere(tmp_path, name):
    config = tiny_config(name, tmp_path / "run", "trainer.max_epochs=1", "model.samples=2", "start_from=null")
    metrics = train(config)
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    model = load_model(moved)
    examples = load_splits(model.family, config.data, training_labels=False).test
    results = lm.solve_many([example.problem for example in examples], "learned", model=moved)
    gaps = [e.gap_of(r.objective, r.dropped_value) for r, e in zip(results, examples) if r.plan is not None]
    assert metrics["test_gap"] == pytest.approx(sum(gaps) / len(gaps), abs=1e-9)


@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if name not in LABEL_FREE])
def test_every_supervised_model_can_fit_a_tiny_dataset(name):
    settings = ["model.dropout=0", "model.depth=2", "model.hidden_size=32", "start_from=null"]
    module = build_module(load_config(experiment(name), settings))
    chances = [[0.9, 0.1, 0.2], [0.1, 0.3, 0.8], [0.2, 0.7, 0.1]]
    problem = scheduling((4, 2)) if "schedule" in name else lm.AssignmentProblem([1, 1.4, 1.9], [3, 5, 8], chances)
    best = lm.solve(problem, "exact")
    module.prepare([lm.Example(problem, best.plan)])
    batch, losses = module.loss.collate([lm.Example(problem, best.plan)], np.random.default_rng(0)), []
    optimizer, rng = torch.optim.Adam(module.parameters(), 0.01), np.random.default_rng(0)
    while len(losses) < 1500 and (not losses or losses[-1] > losses[0] / 10):
        optimizer.zero_grad()
        loss = module.loss(module.model, batch, lm.Step(rng))
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] <= losses[0] / 10
    assert "schedule" in name or lm.solve(problem, "learned", model=module.model).rows == best.rows


def test_policy_gradient_shortens_the_schedules_that_it_trains_on():
    module = build_module(load_config(experiment("schedulenet-plus")))
    problems = [
        lm.SchedulingProblem(p.duration, p.location, 1) for p in (scheduling((24, 6), seed) for seed in range(4))
    ]
    batch, optimizer = (
        module.loss.collate([lm.Example(p) for p in problems], None),
        torch.optim.Adam(module.parameters(), 0.003),
    )
    rng = np.random.default_rng(0)
    before = sum(result.objective for result in lm.solve_many(problems, "learned", model=module.model))
    for _ in range(40):
        optimizer.zero_grad()
        module.loss(module.model, batch, lm.Step(rng)).backward()
        optimizer.step()
    assert sum(result.objective for result in lm.solve_many(problems, "learned", model=module.model)) < before


def test_the_exported_model_is_the_epoch_of_least_validation_gap(run):
    gaps = [epoch["val/gap"] for epoch in torch.load(run / "checkpoints" / "last.ckpt", weights_only=True)["history"]]
    assert len(gaps) == 6 and min(gaps) < gaps[-1]
    assert json.loads((run / "metrics.json").read_text())["val_gap"] == pytest.approx(min(gaps))


def test_another_config_is_refused_and_changes_nothing(run):
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    with pytest.raises(lm.InputError, match=r"was made with optimizer\.learning_rate=0\.05, not 0\.003"):
        train(tiny_config("magnet-gprgnn", run, "trainer.max_epochs=6", "optimizer.learning_rate=0.003"))
    assert train(load_config(run / "config.yaml"))["epochs"] == 6
    assert before == {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.hiden_size=8", "Did you mean 'model.hidden_size'"),
        ("trainer.max_epoch=1", "Did you mean 'trainer.max_epochs'"),
        ("model.depth=deep", "model.depth is 'deep', but must be a valid integer"),
        ("model.dropout=1.5", "model.dropout is 1.5"),
        ("model.backbone=gcn2", "Did you mean 'gcn"),
        ("model=magnet", "model is a section"),
        ("data.problems=[contnuous]", "Did you mean 'continuous'"),
        ("data.size=1", "too few"),
        ("trainer.precision=7", "trainer: Precision"),
        ("wandb.mode=online", "has no key"),
        ("wandb.mode=onlin", "Did you mean 'online'"),
        ("trainer.precision=64-true", "Choose from: 32-true"),
        ("trainer.max_epochs=many", "trainer.max_epochs is 'many'"),
        ("trainer.accelerator=mps", "no 64-bit floats"),
        ("trainer.callbacks=[EarlyStoping]", "Did you mean 'EarlyStopping'"),
        ("trainer.callbacks=[EarlyStopping]", "missing 1 required positional argument: 'monitor'"),
        ("optimizer.name=Adamm", "Did you mean 'Adam"),
        ("optimizer.schedule=StepLR", "step_size"),
        ("trainer.accumulate_grad_batches=0", "accumulate_grad_batches is 0"),
        ("trainer.limit_test_batches=0", "set by the run itself"),
        ("trainer.callbacks=[{class_path: EarlyStopping, init_args: {monitor: val_gap}}]", "Did you mean 'val/gap'"),
        ("model.heads=8", "does not use model.heads"),
        ("baseline=nowhere:rule", "cannot import"),
    ],
)
def test_a_bad_setting_is_refused_before_the_folder_is_made(tmp_path, monkeypatch, override, message):
    monkeypatch.delenv("WANDB_API_KEY", raising=False)
    monkeypatch.setenv("NETRC", str(tmp_path / "none"))
    with pytest.raises(lm.InputError, match=message):
        lm.train(experiment("magnet-gprgnn"), TINY, "wandb.mode=disabled", override, output=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "name", ["magnet-fagcn", "magnet-gcnii", "dot-gprgnn", "glan", "magnet-plus", "schedulenet", "schedulenet-plus"]
)
def test_mixed_precision_learns_as_full_precision_does(tmp_path, name):
    steady = ["optimizer.schedule=constant", "model.dropout=0"]  # a GPU draws other masks for another precision

    def learned(*settings):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        train(tiny_config(name, folder, "test=false", "report=false", *steady, *settings))
        return torch.cat([weight.flatten() for weight in load_model(folder).parameters()]).detach()

    start = learned("optimizer.learning_rate=0")
    full, mixed = learned() - start, learned("trainer.precision=bf16-mixed") - start
    assert not mixed.equal(full) and torch.cosine_similarity(full, mixed, 0) > 0.5


def test_evaluation_never_scores_a_run_on_what_it_learned_from(run, tmp_path):
    report = lm.evaluate(run, "auto", "data.split=[0,0,1]", "data.size=30", output=tmp_path)
    assert set(report.records.groupby("method").size()) == {30 - 15 - 5}
    assert {"greedy", "random scores", "auto"} < set(report.records["method"])


def test_loading_never_runs_code_that_came_with_the_model(run, tmp_path, monkeypatch):
    copy = shutil.copytree(run, tmp_path / "copy")
    (copy / "planted.py").write_text("class Scorer: ...")
    monkeypatch.syspath_prepend(tmp_path)
    stored = json.loads((copy / "model.json").read_text())
    for name in ("copy.planted:Scorer", "os:getcwd"):
        monkeypatch.syspath_prepend(copy)
        stored["model"]["name"] = name.removeprefix("copy.")
        (copy / "model.json").write_text(json.dumps(stored))
        with pytest.raises(lm.InputError, match=r"never run from a model|not a subclass"):
            lm.solve(assignment(), "learned", model=copy)
    assert "planted" not in sys.modules


def test_a_damaged_or_foreign_model_is_refused(run, tmp_path):
    with pytest.raises(lm.InputError, match="is for assignment problems"):
        lm.solve(scheduling(), "learned", model=run)
    weights = shutil.copytree(run, tmp_path / "copy") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:100])
    with pytest.raises(lm.InputError, match="cut off"):
        load_model(weights.parent)


def test_fine_tuning_is_not_scored_on_what_the_earlier_run_learned_from(run, tmp_path):
    config = tiny_config("magnet-gprgnn", tmp_path, f"start_from={run}", "data.size=60", "trainer.max_epochs=1")
    train(config)
    tested = set(pd.read_csv(tmp_path / "report" / "records.csv")["problem"])
    earlier = load_splits(ASSIGNMENT, load_config(run / "config.yaml").data)
    assert tested == {each.index for each in load_splits(ASSIGNMENT, config.data).test} - {
        each.index for each in earlier.train + earlier.val
    }
    assert len(tested) < 12


def test_a_run_on_own_files_ignores_repeats_and_notices_changes(tmp_path):
    source = tmp_path / "mine.jsonl"
    lines = [json.dumps(assignment(shape=(2, 3), seed=seed).to_dict()) + "\n" for seed in range(6)]
    source.write_text("".join(lines[:5] * 3))
    config = tiny_config("magnet-gcn", tmp_path / "run", "trainer.max_epochs=1").updated({"data.source": source})
    train(config)
    assert list(map(len, load_splits(ASSIGNMENT, config.data)[:3])) == [3, 1, 1]
    source.write_text("".join(lines))
    with pytest.raises(lm.InputError, match="has changed"):
        train(config)


CASES = ROOT / "tests" / "fixtures" / "runs"


def history_of(folder):
    return torch.load(folder / "checkpoints" / "last.ckpt", weights_only=True)["history"]


@pytest.mark.parametrize(("name", "validations"), [("validate-often", 9), ("validate-never", 1)])
def test_the_best_model_validated_is_exported_at_any_interval(tmp_path, name, validations):
    metrics = lm.train(CASES / f"{name}.yaml", output=tmp_path, report=False).metrics
    gaps = [each["val/gap"] for each in history_of(tmp_path)]
    assert (metrics["epochs"], len(gaps), metrics["val_gap"]) == (3, validations, pytest.approx(min(gaps)))


@pytest.mark.parametrize(
    ("name", "cause", "mended"),
    [
        ("slash-in-project", "wandb.project", "wandb.mode=disabled"),
        ("interval-too-long", "only 3 batches", "trainer.val_check_interval=2"),
    ],
)
def test_a_late_failure_is_refused_before_any_work(tmp_path, magnet, name, cause, mended):
    words = ["train", CASES / f"{name}.yaml", f"output={tmp_path / 'run'}", f"data.root={tmp_path / 'data'}"]
    status, _, err = magnet(*words)
    assert (status, err.count("\n"), list(tmp_path.iterdir())) == (2, 1, []) and cause in err
    assert magnet(*words, mended, "report=false")[0] == 0


def test_quoted_numbers_train(tmp_path):
    run = lm.train(CASES / "quoted-numbers.yaml", TINY, "wandb.mode=disabled", output=tmp_path, report=False)
    assert run.metrics["epochs"] == 12


def test_a_folder_in_which_nothing_was_learned_takes_other_settings(tmp_path):
    with pytest.raises(FloatingPointError, match="Lower the learning rate"):
        train(tiny_config("magnet-gprgnn", tmp_path, "optimizer.learning_rate=1e30"))
    assert train(tiny_config("magnet-gprgnn", tmp_path, "report=false"))["epochs"] == 2


def test_a_moved_run_that_is_given_more_epochs_ends_as_one_that_had_them_all_along(run, tmp_path):
    settings = ["optimizer.learning_rate=0.05", "report=false"]
    train(tiny_config("magnet-gprgnn", tmp_path / "short", "trainer.max_epochs=5", *settings))
    moved = shutil.move(tmp_path / "short", tmp_path / "moved")
    longer = tiny_config("magnet-gprgnn", moved, "trainer.max_epochs=6", "trainer.accelerator=auto", *settings)
    assert train(longer)["epochs"] == 6 and history_of(moved) == history_of(run)
    assert (moved / "model.safetensors").read_bytes() == (run / "model.safetensors").read_bytes()
    with pytest.raises(lm.InputError, match=r"was made with trainer\.max_epochs=6, not 4"):
        train(tiny_config("magnet-gprgnn", moved, "trainer.max_epochs=4", *settings))


@pytest.mark.parametrize(("seconds", "saved"), [(1e9, [3, 6, 7]), (-1, [1, 2, 3, 4, 5, 6, 7])])
def test_quick_epochs_are_saved_if_validated_or_last_and_slow_ones_all(tmp_path, monkeypatch, seconds, saved):
    epochs = []

    class Watch(pl.Callback):
        def on_train_epoch_end(self, trainer, module):
            self.ended = trainer.current_epoch + 1

        def on_validation_start(self, trainer, module):
            self.ended = None

        def on_save_checkpoint(self, trainer, module, checkpoint):
            epochs.extend([self.ended] if self.ended else [])

    monkeypatch.setattr(callbacks, "_SECONDS_UNSAVED", seconds)
    settings = [*TINY, "trainer.max_epochs=7", "trainer.check_val_every_n_epoch=3", "wandb.mode=disabled"]
    lm.train(experiment("magnet-gcn"), settings, callbacks=[Watch()], output=tmp_path, report=False)
    assert epochs == saved


def test_a_config_names_callbacks_loggers_and_a_profiler(tmp_path):
    stopping = "{class_path: EarlyStopping, init_args: {monitor: val/gap, patience: 1, min_delta: 1}}"
    own = [f"trainer.callbacks=[{stopping}]", "trainer.logger=CSVLogger", "trainer.profiler=simple"]
    words = [*TINY, *own, "wandb.mode=disabled", "report=false", f"output={tmp_path}"]
    out, err = finish(start("train", experiment("magnet-gprgnn"), *words))
    assert json.loads(out)["epochs"] == 2 and "training_step" in err
    assert pd.read_csv(next(tmp_path.rglob("metrics.csv")))["train/loss"].count() == 2


def test_a_setting_for_a_model_that_was_replaced_is_named_and_not_refused(tmp_path, capsys):
    lm.train(
        experiment("magnet-gprgnn"),
        TINY,
        "model.name=glan",
        "wandb.mode=disabled",
        output=tmp_path,
        report=False,
        trainer={"max_epochs": 1},
    )
    assert "glan does not use model.alpha" in capsys.readouterr().err


def test_the_expected_reward_beats_the_published_loss(tmp_path):
    def gap(objective):
        settings = ["data.size=100", "data.solver=search", "wandb.mode=disabled", f"model.objective={objective}"]
        run = lm.train(
            experiment("magnet-gprgnn"),
            settings,
            "optimizer.learning_rate=0.01",
            output=tmp_path / objective,
            report=False,
        )
        return run.metrics["val_gap"]

    assert gap("expected-reward") < 0.9 * gap("balanced-bce")


def test_several_seeds_are_one_method_in_the_report(tmp_path):
    settings = [*TINY, "trainer.max_epochs=1", "wandb.mode=disabled"]
    run = lm.train(experiment("magnet-gcn"), settings, seeds=[3, 4], baseline="quiz", output=tmp_path / "both")
    alone = lm.train(experiment("magnet-gcn"), settings, seed=4, output=tmp_path / "alone", report=False)
    gaps = run.report.records.query(f"method == '{run.folder}'").groupby("seed")["gap"].mean()
    assert list(gaps.index) == [3, 4] and gaps[4] == pytest.approx(alone.metrics["test_gap"])
    assert run.metrics["test_gap"] == pytest.approx(gaps.mean())
    with pytest.raises(lm.InputError, match=r"seed-3 was made with model\.depth=2"):
        lm.train(experiment("magnet-gcn"), settings, "model.depth=1", seeds=[5], output=run)
    assert "Paired against quiz" in (run.folder / "report" / "paired.tex").read_text()


def test_an_evaluation_on_named_test_sets_has_a_column_for_each(run, tmp_path):
    tests = {name: {"data.problems": [f"continuous:{name}"], "data.seed": 5} for name in ("3x3", "4x6")}
    report = lm.evaluate(run, tests=tests, baseline=run, output=tmp_path)
    assert list(report.table("by-test-set").columns) == ["method", "3x3", "3x3 ci95", "4x6", "4x6 ci95"]
    assert report.table("paired").set_index("method")["win rate (%)"]["greedy"] > 50


def test_a_finished_run_keeps_no_result_of_what_has_since_changed(run, tmp_path):
    def trained(*settings, patience=5):
        stopping = pl.callbacks.EarlyStopping("val/gap", patience=patience)
        own = [*TINY, "wandb.mode=disabled", "report=false", "trainer.max_epochs=1", f"start_from={parent}", *settings]
        return lm.train(experiment("magnet-gprgnn"), own, callbacks=[stopping], output=tmp_path / "child")

    parent = shutil.copytree(run, tmp_path / "parent")
    trained()
    with pytest.raises(lm.InputError, match="the list of callbacks has changed"):
        trained(patience=9)
    train(tiny_config("magnet-gprgnn", parent, "trainer.max_epochs=7", "optimizer.learning_rate=0.05", "report=false"))
    assert not (parent / "report.html").exists() and not (parent / "report").exists()
    shutil.copy(tmp_path / "child" / "model.safetensors", parent)
    with pytest.raises(lm.InputError, match="the model in start_from has changed"):
        trained()


def test_a_schedule_that_cannot_be_stretched_is_refused_and_the_run_stays_finished(tmp_path):
    settings = ["optimizer.schedule=OneCycleLR", "report=false"]
    metrics = train(tiny_config("magnet-gcn", tmp_path, *settings))
    with pytest.raises(lm.InputError, match="cannot be stretched"):
        train(tiny_config("magnet-gcn", tmp_path, *settings, "trainer.max_epochs=4"))
    assert train(tiny_config("magnet-gcn", tmp_path, *settings)) == metrics


def test_an_evaluations_inference_settings_reach_runs_and_the_shipped_model(run, tmp_path):
    def gaps(*words):
        return lm.evaluate(run, "learned", *words, output=tmp_path).records.groupby("method")["gap"].mean()

    plain, pruned = gaps(), gaps("model.pruning_factor=0.05")
    assert pruned[str(run)] != plain[str(run)]
    assert pruned["greedy"] == plain["greedy"]
    with pytest.raises(lm.InputError, match=r"magnet-plus does not use model\.shortlist"):
        lm.evaluate("learned", "model.shortlist=3", output=tmp_path)


@pytest.mark.parametrize(
    ("word", "message"),
    [("model.depth=3", "unknown config key 'model.depth'"), ("model.rounds=0", "model.rounds is 0")],
)
def test_an_evaluation_refuses_a_model_setting_that_is_wrong_or_not_for_inference(tmp_path, word, message):
    with pytest.raises(lm.InputError, match=message):
        lm.evaluate("greedy", word, output=tmp_path)
