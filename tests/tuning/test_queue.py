"""The sweep's logic, with a stand-in for the processes that train."""

from types import SimpleNamespace

import numpy as np
import optuna
import pytest
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import TrialState

import lightning_magnet as lm
from lightning_magnet.reports.sweep import sweep_report
from lightning_magnet.training.modules import build_module
from lightning_magnet.tuning.config import load_sweep
from lightning_magnet.tuning.space import grid, suggest
from lightning_magnet.tuning.trial_queue import TrialQueue
from lightning_magnet.tuning.trials import Trials
from lightning_magnet.tuning.workers.resources import divide
from lightning_magnet.tuning.workers.runner import Runner, TrainingFailed
from tests.support import ROOT, TINY

SWEEPS = ROOT / "sweeps"


def load(folder, *overrides, name="magnet"):
    return load_sweep(SWEEPS / f"{name}.yaml", [*TINY, f"output={folder}", *overrides])


def run_trials(sweep, run):
    queue, runner = TrialQueue(sweep), Runner([])
    runner.workers = [SimpleNamespace(run=run, kill=lambda: None)]
    Trials(queue, runner).run()
    return queue


@pytest.mark.parametrize("path", sorted(SWEEPS.glob("*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_space_gives_models_that_build(tmp_path, path):
    queue = TrialQueue(load_sweep(path, [f"output={tmp_path}"]))
    for _ in range(3):
        with queue.claim() as claim:
            assert build_module(queue.run_of(claim.trial, claim.values)).model.config.name
            claim.trial.study.tell(claim.trial, state=TrialState.FAIL)
    assert len({str(trial.params) for trial in queue.trials()}) == 3


def test_the_papers_grid_has_each_point_once(tmp_path):
    sweep = load(tmp_path, name="paper-grid")
    points = [str(point) for point in grid(sweep.space, sweep.base_settings)]
    assert len(set(points)) == len(points) == (1 + 1 + 3 + 3) * 2**4 * 3 == sweep.config.trials


def test_a_key_on_the_command_line_is_no_longer_tuned(tmp_path):
    sweep = load(tmp_path, "model.depth=1")
    assert sweep.base.model.depth == 1 and "model.depth" not in [parameter.key for parameter in sweep.space]


def test_tpe_begins_with_the_experiments_own_settings_moved_into_their_ranges(tmp_path):
    queue = TrialQueue(load(tmp_path, "space.model.hidden_size=[8]"))
    own = queue.sweep.base_settings | {"model.l1_weight": 0.0001, "model.hidden_size": 8}
    with queue.claim() as claim:
        assert len(claim.values) == 9 and claim.values == {key: own[key] for key in claim.values}


def test_a_held_trial_is_not_handed_out_again_but_an_abandoned_one_is(tmp_path):
    queue, other = TrialQueue(load(tmp_path, "trials=1")), TrialQueue(load(tmp_path, "trials=1"))
    with queue.claim() as first, other.claim() as second:
        assert second is None
    with other.claim() as adopted:
        assert (adopted.trial.number, adopted.values) == (0, first.values)


def test_a_study_refuses_other_settings(tmp_path):
    TrialQueue(load(tmp_path))
    with pytest.raises(lm.InputError, match=r"was begun with data\.seed=0, not 1"):
        TrialQueue(load(tmp_path, "data.seed=1"))


def test_weak_trials_are_stopped_early(tmp_path):
    epochs = {}

    def run(config, listener, *_):
        history = []
        while len(history) < 10 and not (history and listener(history)):
            history.append({"val/gap": config.model.dropout})
        epochs[int(config.output[-3:])] = len(history)
        return {"val_gap": config.model.dropout, "val_seconds": 1.0, "stopped_early": len(history) < 10}

    run_trials(load(tmp_path, "trials=14", "sampler=random"), run)
    pruned = TrialQueue(load(tmp_path, "sampler=random")).trials(TrialState.PRUNED)
    assert pruned and all(epochs[trial.number] < 10 for trial in pruned)


def test_the_sweep_stops_when_its_first_trials_all_fail(tmp_path):
    def run(config, listener, *_):
        raise TrainingFailed("OutOfMemoryError: CUDA out of memory")

    with pytest.raises(lm.InputError, match=r"all 3 trials so far failed.*CUDA out of memory"):
        run_trials(load(tmp_path), run)


def test_gpus_and_cores_are_divided_and_never_shared(monkeypatch):
    monkeypatch.setenv("SLURM_PROCID", "3")
    shares = divide(3, {"devices": 2}, 16, ["4", "5", "6", "7", "8"])
    assert [(each.environment["CUDA_VISIBLE_DEVICES"], each.environment["OMP_NUM_THREADS"]) for each in shares] == [
        ("4,5", "4"),
        ("6,7", "4"),
    ]
    assert "SLURM_PROCID" not in shares[0].environment and len(divide(8, {}, 2, [])) == 2
    with pytest.raises(lm.InputError, match="there are 1 GPUs"):
        divide(1, {"devices": 2}, 4, ["0"])


@pytest.mark.parametrize(
    "url", ["postgresql://me:hunter2@127.0.0.1:1/db", "postgresql://me:x@hunter2@127.0.0.1:1/db", "me:hunter2"]
)
def test_a_bad_storage_url_never_shows_its_password(tmp_path, url):
    with pytest.raises(lm.InputError, match="storage") as refusal:
        TrialQueue(load(tmp_path, f"storage={url}"))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("sampler", "planted"),
    [(RandomSampler, "model.pruning_factor"), (TPESampler, "model.pruning_factor"), (TPESampler, "model.dropout")],
)
def test_the_importance_chart_finds_the_parameter_that_decides_the_gap(tmp_path, sampler, planted):
    noise, sweep = np.random.default_rng(0), load(tmp_path)

    def gap(trial):
        value = suggest(sweep.space, trial, {})[planted]
        effect = (value or 1) < 0.9 if "pruning" in planted else abs(value - 0.2) * 2
        trial.set_user_attr("metrics", {"val_gap": 0.14 + 0.12 * effect + noise.normal(0, 0.01)})
        return trial.user_attrs["metrics"]["val_gap"]

    study = optuna.create_study(sampler=sampler(seed=0))
    study.optimize(gap, 40)
    report = sweep_report(study, 0, {"val_gap": 0.1, "test_gap": 0.1}, {}, "")
    (axes,) = next(chart for chart in report.charts if chart.name == "importance").figure.axes
    shares = {label.get_text(): bar.get_width() for label, bar in zip(axes.get_yticklabels(), axes.patches)}
    assert max(shares, key=shares.get) == planted, shares


def test_parameters_whose_keys_end_alike_each_keep_a_column():
    chosen = {"model.name": "glan", "optimizer.name": "SGD", "model.options.state": "on", "model.hidden_size": "8"}

    def gap(trial):
        for key, value in chosen.items():
            trial.suggest_categorical(key, [value])
        trial.set_user_attr("metrics", {"val_gap": 0.1})
        return 0.1

    study = optuna.create_study()
    study.optimize(gap, 1)
    (row,) = sweep_report(study, 0, {"val_gap": 0.1, "test_gap": 0.1}, {}, "").table("best-trials").to_dict("records")
    headings = ("model.name", "optimizer.name", "model.options.state", "hidden size")
    assert [row[heading] for heading in headings] == list(chosen.values())
