"""Sweeps with real processes."""

import json
import os
import signal
from collections import Counter

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

import lightning_magnet as lm
from lightning_magnet.files.settings import flatten
from lightning_magnet.training.config import load_config
from lightning_magnet.tuning.config import load_sweep
from lightning_magnet.tuning.dashboards import workspaces
from tests.support import ROOT, TINY, experiment, finish, interrupt, start, wait_until, wandb_run

SWEEP = ROOT / "sweeps" / "magnet.yaml"


def trials_in(folder):
    return optuna.load_study(study_name=None, storage=f"sqlite:///{folder}/study.db").trials


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A sweep of three trials that was killed, then interrupted with Ctrl-C, and then finished."""
    folder = tmp_path_factory.mktemp("sweep")
    words, seen = (["sweep", SWEEP, *TINY, f"output={folder}", "trials=3", "workers=2", "trainer.max_epochs=25"], {})
    for signal_number, begun in (
        (signal.SIGKILL, "trials/*/checkpoints/last.ckpt"),
        (signal.SIGINT, "trials/002/trial.log"),
    ):
        # As in a notebook that has logged a run before, and so names its own W&B service.
        process = start(*words, env=os.environ | {"WANDB_SERVICE": "of the caller"})
        wait_until(lambda pattern=begun: any(folder.glob(pattern)), process)
        assert interrupt(process, signal_number)
        assert any(trial.state is TrialState.RUNNING for trial in trials_in(folder))
        seen = {trial.number: trial.params for trial in trials_in(folder)} | seen
    return folder, seen, *finish(start(*words))


def test_an_interrupted_sweep_finishes_with_exactly_its_trials(swept):
    folder, seen, _, _ = swept
    assert [trial.state for trial in trials_in(folder)] == [TrialState.COMPLETE] * 3
    assert {trial.number: trial.params for trial in trials_in(folder)} == seen


def test_only_the_winner_is_tested_and_best_yaml_is_its_config(swept):
    folder, winner = swept[0], min(trials_in(swept[0]), key=lambda trial: trial.value)
    tested = [
        path.parent.name for path in folder.glob("trials/*/metrics.json") if "test_gap" in json.loads(path.read_text())
    ]
    assert tested == [f"{winner.number:03d}"]
    best = load_config(folder / "best.yaml")
    assert (best.model.dropout, best.model.depth, best.test) == (
        winner.params["model.dropout"],
        winner.params["model.depth"],
        True,
    )


def test_the_sweep_is_quiet_and_its_report_is_whole(swept):
    folder, _, out, err = swept
    assert "Best trials" in out and all(line.startswith(("trial ", "Report: ")) for line in err.splitlines())
    assert all(title in (folder / "report.html").read_text() for title in ("History", "Parallel coordinates"))
    assert not (folder / "report" / "importance.png").exists() and "importance is shown from" in out


def test_optuna_dashboard_opens_the_study(swept):
    from wsgiref.util import setup_testing_defaults

    from optuna_dashboard import wsgi

    request = {"PATH_INFO": "/api/studies/1"}
    setup_testing_defaults(request)
    assert len(json.loads(b"".join(wsgi(f"sqlite:///{swept[0]}/study.db")(request, lambda *_: None)))["trials"]) == 3


@pytest.fixture(scope="module")
def logged(swept):
    """The last W&B record of each trial; an offline run that is resumed has one per attempt."""
    return [wandb_run(trial) for trial in sorted(swept[0].glob("trials/*"))]


def test_each_trial_is_one_wandb_run_with_its_config_curves_tables_pictures_and_model(swept, logged):
    assert len({path.name.rpartition("-")[2] for path in swept[0].glob("trials/*/wandb/offline-run-*")}) == 3
    for trial, run in zip(trials_in(swept[0]), logged):
        assert run["config"]["model"]["dropout"] == pytest.approx(trial.params["model.dropout"])
        assert run["history_keys"]["val/gap"]["count"] == 25 and run["summary"]["val_gap"] == pytest.approx(trial.value)
        is_winner = "test_gap" in run["summary"]
        assert bool(list(run["path"].glob("files/media/images/val/plans*.png"))) == is_winner
        assert (run["path"].parents[1] / "report.html").exists() == is_winner
        by_size = json.loads(next(run["path"].glob("files/media/table/val/by_size*.json")).read_text())
        assert by_size["columns"] == ["size", "gap", "seconds"]
        record, weights = (next(run["path"].glob("*.wandb")).read_bytes(), run["path"].parents[1] / "model.safetensors")
        assert swept[0].name.encode() in record and b"model.safetensors" in record
        assert weights.read_bytes() == (run["path"] / "files" / "model.safetensors").read_bytes()


def test_every_dashboard_panel_shows_something_that_was_logged(swept, logged):
    (winner,) = [run for run in logged if "test_gap" in run["summary"]]
    keys = {key.partition(".")[0] for key in [*winner["history_keys"], *winner["summary"]]} | set(
        flatten(winner["config"])
    )
    for view in workspaces("team", "project", load_sweep(SWEEP, "space.model.epsilon=null", f"output={swept[0]}")):
        assert (swept[0].name in view._to_model().model_dump_json()) == view.name.startswith("Sweep")
        for panel in (panel for section in view.sections for panel in section.panels):
            named = [
                getattr(panel, name, None)
                for name in ("x", "y", "metrics", "media_keys", "table_name", "with_respect_to")
            ]
            named += [column.metric for column in getattr(panel, "columns", ())]
            named += [getattr(panel, "query", {}).get("summaryTable", {}).get("tableKey")]
            names = {
                getattr(one, "name", one)
                for each in named
                if each
                for one in (each if isinstance(each, list) else [each])
            }
            assert names and names <= keys, panel


def test_a_failing_trial_fails_alone_and_ranks_share_one_trial(tmp_path):
    rates = "space.optimizer.learning_rate=[0.01,1e30]"
    settings = [
        "sampler=grid",
        "objectives=[gap,seconds]",
        "trainer.max_epochs=2",
        "trainer.devices=2",
        "trainer.accelerator=cpu",
    ]
    (tmp_path / "sweep.yaml").write_text("wandb: {mode: disabled}\n")
    finish(start("sweep", tmp_path / "sweep.yaml", *TINY, f"output={tmp_path}", rates, *settings))
    trials = {trial.params["optimizer.learning_rate"]: trial for trial in trials_in(tmp_path)}
    assert Counter(trial.state for trial in trials_in(tmp_path)) == {TrialState.COMPLETE: 1, TrialState.FAIL: 1}
    assert "Lower the learning rate" in trials[1e30].user_attrs["reason"]
    assert (tmp_path / "report" / "pareto.png").exists()


def test_grid_points_share_a_training_and_the_winner_is_best_on_the_mean_of_its_seeds(tmp_path):
    space = {"model.pruning_factor": [None, 0.9, 0.3], "model.depth": [1, 2]}
    sweep = {"experiment": experiment("magnet-gcnii"), "space": space, "sampler": "grid", "stop_early": False}
    settings = [*TINY, "trainer.max_epochs=3", "wandb.mode=disabled"]
    report = lm.sweep(sweep, settings, seeds=[0, 1, 2], finalists=2, workers=2, output=tmp_path)
    trained = [path for path in tmp_path.glob("trials/*/trial.log") if "Training on" in path.read_text()]
    assert len(trained) == 2 and report.records["validation gap (%)"].nunique() >= 4
    finalists = report.table("finalists").set_index("trial")
    gaps = [json.loads(path.read_text())["val_gap"] for path in sorted(tmp_path.glob("finalists/*/metrics.json"))]
    assert list(100 * np.array(gaps)) == pytest.approx(
        list(finalists.sort_index()[["seed 1", "seed 2"]].to_numpy().flat)
    )
    winner = report.table("winner").iloc[0]
    assert winner["trial"] == finalists[["seed 0", "seed 1", "seed 2"]].mean(axis=1).idxmin()
    again = lm.train(tmp_path / "best.yaml", report=False)
    assert 100 * again.metrics["val_gap"] == pytest.approx(winner["validation gap (%)"])
