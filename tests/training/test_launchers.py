"""However a run's ranks are started or stopped, it exports the model of a plain run."""

import dataclasses
import json
import os
import signal
import subprocess
import sys

import pytest
import pytorch_lightning as pl
import torch

import lightning_magnet as lm
from tests.support import ROOT, TINY, experiment, finish, start

SETTINGS = [*TINY, "trainer.max_epochs=6", "optimizer.learning_rate=0.1", "wandb.mode=disabled", "report=false"]
TWO_RANKS = [*SETTINGS, "trainer.devices=2", "trainer.accelerator=cpu", "trainer.check_val_every_n_epoch=4"]
SCORER = "row_column_scorer:RowColumnScorer"


def outcome(folder):
    metrics = json.loads((folder / "metrics.json").read_text())
    untimed = {key: value for key, value in metrics.items() if not key.endswith("_seconds")}
    return untimed, (folder / "model.safetensors").read_bytes()


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    words = [experiment("magnet-gcn"), *TWO_RANKS, f"model.name={SCORER}", f"output={folder}"]
    path = os.pathsep.join([str(ROOT / "examples"), *sys.path])
    finish(start("train", *words, env=os.environ | {"PYTHONPATH": path}))
    return outcome(folder)


def test_ddp_spawn_exports_the_model_of_a_plain_run(plain, examples, tmp_path):
    lm.train(experiment("magnet-gcn"), TWO_RANKS, f"model.name={SCORER}", "trainer.strategy=ddp_spawn", output=tmp_path)
    assert outcome(tmp_path) == plain and plain[0]["epochs"] == 6


def test_a_notebook_on_two_ranks_with_its_own_scorer_and_callback_does_too(plain, tmp_path):
    cell = f"""
import sys
sys.ps1 = ">>> "
{(ROOT / "examples" / "row_column_scorer.py").read_text()}
import pathlib
import pytorch_lightning as pl
import lightning_magnet as lm

class Mark(pl.Callback):
    def on_train_end(self, trainer, module):
        pathlib.Path(f"rank-{{trainer.global_rank}}").touch()

words = {str(experiment("magnet-gcn"))!r}, {TWO_RANKS}
run = lm.train(*words, model={{"name": RowColumnScorer}}, callbacks=[Mark()], output="run")
print(run.model.config.name)
"""
    ended = subprocess.run([sys.executable, "-c", cell], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0 and "epoch   4" in ended.stderr and "changed" not in ended.stderr, ended.stderr
    assert outcome(tmp_path / "run") == plain and len(list(tmp_path.glob("rank-*"))) == 2


def test_what_a_launcher_cannot_do_is_refused_before_any_work(tmp_path, monkeypatch):
    class Holding(pl.Callback):
        def __init__(self):
            self.generator = (each for each in "ab")

    spawned = [experiment("magnet-gcn"), TWO_RANKS, "trainer.strategy=ddp_spawn", f"data.root={tmp_path}"]
    with pytest.raises(lm.InputError, match="Holding is needed in other processes, and cannot be copied"):
        lm.train(*spawned, callbacks=[Holding()], output=tmp_path)
    with pytest.raises(lm.InputError, match="several nodes need SLURM"):
        lm.train(*spawned, "trainer.num_nodes=2", output=tmp_path)
    variant = dataclasses.replace(lm.ASSIGNMENT, baselines=("search",))
    monkeypatch.setattr(sys.modules["__main__"], "VARIANT", variant, raising=False)
    with pytest.raises(lm.InputError, match="the family __main__:VARIANT is needed in other processes"):
        lm.train(*spawned, family=variant, output=tmp_path)
    assert not list(tmp_path.iterdir())


def test_slurms_requeue_signal_asks_for_the_job_again_and_changes_no_weight(tmp_path, monkeypatch):
    # The last weights are validated after the fit, which is when Lightning would load its own checkpoint.
    words = [experiment("magnet-gcn"), *SETTINGS, "trainer.check_val_every_n_epoch=7", "optimizer.learning_rate=0.01"]
    lm.train(*words, output=tmp_path / "plain")
    (tmp_path / "scontrol").write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/asked\n')
    (tmp_path / "scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    job = {"NTASKS": "1", "JOB_NAME": "job", "JOB_ID": "77", "PROCID": "0", "LOCALID": "0", "NODEID": "0"}
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)

    class Signal(pl.Callback):
        def on_train_batch_end(self, trainer, *_):
            if trainer.global_step == 2:
                os.kill(os.getpid(), signal.SIGUSR1)

    (tmp_path / "requeued").mkdir()
    torch.save({"left": "by Lightning's own handler"}, tmp_path / "requeued" / "hpc_ckpt_1.ckpt")
    lm.train(*words, callbacks=[Signal()], output=tmp_path / "requeued")
    assert (tmp_path / "asked").read_text() == "requeue 77\n"
    assert outcome(tmp_path / "requeued") == outcome(tmp_path / "plain")


def test_a_validation_with_no_history_of_the_fit_leaves_the_best_checkpoint(tmp_path):
    (tmp_path / "best.ckpt").write_text("of a fit in other processes")
    history = lm.History()
    data = lm.ProblemDataModule(problems=["continuous:3x3"], size=5, solver="greedy", workers=1)
    trainer = pl.Trainer(accelerator="cpu", logger=False, callbacks=[history, lm.BestAndLast(tmp_path, history)])
    trainer.validate(lm.PlannerModule("glan"), data, verbose=False)
    assert len(history.validations) == 1 and (tmp_path / "best.ckpt").read_text() == "of a fit in other processes"
