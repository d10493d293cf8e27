"""The sweep's logic, with a stand-in for the processes that train."""

import pytest
from optuna.trial import TrialState

import lightning_magnet as lm
from lightning_magnet.tuning import sweep as sweeping
from lightning_magnet.tuning.config import load_sweep
from lightning_magnet.tuning.launcher import Launcher, TrialFailed
from lightning_magnet.tuning.ledger import Ledger
from lightning_magnet.tuning.resources import divide
from lightning_magnet.tuning.space import grid
from tests.support import ROOT, TINY

SWEEPS = ROOT / "sweeps"


def load(folder, *overrides, name="magnet"):
    return load_sweep(SWEEPS / f"{name}.yaml", [*TINY, f"output={folder}", *overrides])


@pytest.mark.parametrize("path", sorted(SWEEPS.glob("*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_space_gives_models_that_build(tmp_path, path):
    ledger = Ledger(load_sweep(path, [f"output={tmp_path}"]))
    for _ in range(3):
        with ledger.claim() as claim:
            assert sweeping.build_module(ledger.run_of(claim.trial, claim.values)).model.config.name
            claim.trial.study.tell(claim.trial, state=TrialState.FAIL)
    assert len({str(trial.params) for trial in ledger.trials()}) == 3


def test_the_papers_grid_has_each_point_once(tmp_path):
    sweep = load(tmp_path, name="paper-grid")
    points = [str(point) for point in grid(sweep.space, sweep.base_settings)]
    assert len(set(points)) == len(points) == (1 + 1 + 3 + 3) * 2**4 * 3 == sweep.config.trials


def test_a_key_on_the_command_line_is_no_longer_tuned(tmp_path):
    sweep = load(tmp_path, "model.depth=1")
    assert sweep.base.model.depth == 1 and "model.depth" not in [parameter.key for parameter in sweep.space]


def test_tpe_begins_with_the_experiments_own_settings_moved_into_their_ranges(tmp_path):
    ledger = Ledger(load(tmp_path, "space.model.hidden_size=[8]"))
    own = ledger.sweep.base_settings | {"model.l1_weight": 0.0001, "model.hidden_size": 8}
    with ledger.claim() as claim:
        assert len(claim.values) == 9 and claim.values == {key: own[key] for key in claim.values}


def test_a_held_trial_is_not_handed_out_again_but_an_abandoned_one_is(tmp_path):
    ledger, other = Ledger(load(tmp_path, "trials=1")), Ledger(load(tmp_path, "trials=1"))
    with ledger.claim() as first, other.claim() as second:
        assert second is None
    with other.claim() as adopted:
        assert (adopted.trial.number, adopted.values) == (0, first.values)


def test_a_study_refuses_other_settings(tmp_path):
    Ledger(load(tmp_path))
    with pytest.raises(lm.InputError, match=r"was begun with data\.seed=0, not 1"):
        Ledger(load(tmp_path, "data.seed=1"))


def test_weak_trials_are_stopped_early(tmp_path, monkeypatch):
    epochs = {}

    def run(self, config, environment, listener):
        history = []
        while len(history) < 10 and not (history and listener(history)):
            history.append({"val/gap": config.model.dropout})
        epochs[config.output] = len(history)
        return {"val_gap": config.model.dropout, "val_seconds": 1.0}

    monkeypatch.setattr(Launcher, "run", run)
    monkeypatch.setattr(sweeping, "_test_winner", lambda *_: None)
    sweeping.run_sweep(load(tmp_path, "trials=14", "sampler=random"))
    pruned = Ledger(load(tmp_path, "sampler=random")).trials(TrialState.PRUNED)
    assert pruned and all(epochs[trial.user_attrs["folder"]] < 10 for trial in pruned)


def test_the_sweep_stops_when_its_first_trials_all_fail(tmp_path, monkeypatch):
    def run(self, config, environment, listener):
        raise TrialFailed("OutOfMemoryError: CUDA out of memory")

    monkeypatch.setattr(Launcher, "run", run)
    with pytest.raises(lm.InputError, match=r"all 3 trials so far failed.*CUDA out of memory"):
        sweeping.run_sweep(load(tmp_path))


def test_gpus_and_cores_are_divided_and_never_shared(monkeypatch):
    monkeypatch.setenv("SLURM_PROCID", "3")
    shares = divide(3, {"devices": 2}, 16, ["4", "5", "6", "7", "8"])
    assert [(each["CUDA_VISIBLE_DEVICES"], each["OMP_NUM_THREADS"]) for each in shares] == [("4,5", "4"), ("6,7", "4")]
    assert "SLURM_PROCID" not in shares[0] and len(divide(8, {}, 2, [])) == 2
    with pytest.raises(lm.InputError, match="there are 1 GPUs"):
        divide(1, {"devices": 2}, 4, ["0"])


@pytest.mark.parametrize(
    "url", ["postgresql://me:hunter2@127.0.0.1:1/db", "postgresql://me:x@hunter2@127.0.0.1:1/db", "me:hunter2"]
)
def test_a_bad_storage_url_never_shows_its_password(tmp_path, url):
    with pytest.raises(lm.InputError, match="storage") as refusal:
        Ledger(load(tmp_path, f"storage={url}"))
    assert "hunter2" not in str(refusal.value)
