"""A sweep's workers on GPUs, on a disk that fills, and after a move."""

import json
import os
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest
import sqlalchemy
from optuna.trial import TrialState

import lightning_magnet as lm
from lightning_magnet.tuning.config import load_sweep
from lightning_magnet.tuning.trial_queue import TrialQueue
from lightning_magnet.tuning.workers.resources import divide
from lightning_magnet.tuning.workers.runner import Runner
from tests.support import assignment, tiny_config

PLUG_IN = """
import os, pathlib, resource
from row_column_scorer import RowColumnScorer

HERE = pathlib.Path(__file__).parent
with (HERE / "importers").open("a") as file:  # where a plug-in would start CUDA
    print(os.getpid(), os.getppid(), os.environ.get("CUDA_VISIBLE_DEVICES"), file=file)

class Scorer(RowColumnScorer):
    def forward(self, grid):
        if self.training and (HERE / "disk-is-full").exists():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
        return super().forward(grid)
"""


@pytest.fixture
def plug_in(examples, tmp_path, monkeypatch, request):
    name = f"plug_in_{request.node.name}"
    (tmp_path / f"{name}.py").write_text(PLUG_IN)
    monkeypatch.syspath_prepend(tmp_path)
    return f"{name}:Scorer"


def test_a_worker_with_gpus_forks_before_anything_can_start_cuda(plug_in, tmp_path):
    config = tiny_config("magnet-gcn", tmp_path / "run", f"model.name={plug_in}", "trainer.accelerator=cpu")
    with Runner(divide(1, {}, cores=1, gpus=["5"])) as runner:
        assert runner.workers[0].run(config.updated({"report": False}))["epochs"] == 2
        (line,) = (tmp_path / "importers").read_text().splitlines()
        rank, worker, gpus = line.split()
        assert "libtorch" not in Path(f"/proc/{worker}/maps").read_text()
    assert gpus == "5" and os.getpid() not in (int(rank), int(worker))


def test_a_workers_training_does_not_start_mpi(tmp_path, monkeypatch):
    (tmp_path / "mpi4py").mkdir()
    (tmp_path / "mpi4py" / "__init__.py").touch()
    (tmp_path / "mpi4py" / "MPI.py").write_text("import os; os._exit(1)")  # as a real one does if it cannot start
    (tmp_path / "mpi4py-4.0.dist-info").mkdir()
    (tmp_path / "mpi4py-4.0.dist-info" / "METADATA").write_text("Name: mpi4py\nVersion: 4.0\n")
    with monkeypatch.context() as patched:
        patched.setattr("sys.path", [str(tmp_path), *sys.path])
        with Runner(divide(1, {}, cores=1, gpus=[])) as runner:
            assert runner.workers[0].run(tiny_config("magnet-gcn", tmp_path / "run", "report=false"))["epochs"] == 2


def test_a_worker_that_forks_from_its_imports_can_see_no_gpu():
    (share,) = divide(1, {"accelerator": "cpu"}, cores=1, gpus=["0", "1"])
    assert share.environment["CUDA_VISIBLE_DEVICES"] == ""


def test_a_full_disk_uses_up_no_trial_and_the_study_goes_on_after_a_move_with_its_data(plug_in, tmp_path):
    def settings(home):
        return {
            "trials": 2,
            "output": home / "sweep",
            "data": {"source": home / "problems", "root": home / "data", "solver": "greedy", "workers": 1},
            "model": {"name": plug_in},
            "trainer": {"max_epochs": 1},
            "wandb": {"mode": "disabled"},
            "space": {"optimizer.learning_rate": {"low": 0.001, "high": 0.1}},
        }

    old, new = tmp_path / "old", tmp_path / "new"
    (old / "problems").mkdir(parents=True)
    for seed in range(5):
        (old / "problems" / f"{seed}.json").write_text(json.dumps(assignment(seed=seed).to_dict()))
    (tmp_path / "disk-is-full").touch()
    with pytest.raises(OSError, match=r"best\.ckpt: cannot be written \(File too large\)"):
        lm.sweep(settings(old))
    assert [trial.state for trial in TrialQueue(load_sweep(settings(old))).trials()] == [TrialState.RUNNING]
    (tmp_path / "disk-is-full").unlink()
    shutil.move(old, new)
    assert list(lm.sweep(settings(new)).records["state"]) == ["complete"] * 2 and not old.exists()


def test_a_database_file_that_fails_is_named_at_once(monkeypatch, tmp_path):
    def full(queue):
        raise sqlalchemy.exc.OperationalError("INSERT", {}, sqlite3.OperationalError("database or disk is full"))

    monkeypatch.setattr(TrialQueue, "claim", full)
    data = {"size": 5, "solver": "greedy", "workers": 1}
    with pytest.raises(OSError, match="the database failed: database or disk is full"):
        lm.sweep({"space": {"model.depth": [1, 2]}}, data=data, output=tmp_path, wandb={"mode": "disabled"})
