"""Two CPU ranks stand in for two GPUs."""

import json
import os
import signal
import subprocess
import sys

import pytest
import torch

import lightning_magnet as lm
from lightning_magnet.assignment.family import ASSIGNMENT
from lightning_magnet.datasets.splits import load_splits
from lightning_magnet.training.config import load_config
from tests.support import TINY, experiment, finish, interrupt, start, train, wait_until


def last_checkpoint(folder):
    return torch.load(folder / "checkpoints" / "last.ckpt", weights_only=True)


@pytest.mark.parametrize("launcher", ["lightning", "torchrun"])
def test_two_ranks_label_once_and_score_an_uneven_split_as_one_rank_does(tmp_path, launcher):
    name = "magnet-gprgnn" if launcher == "lightning" else "magnet-plus"
    words = [
        "train",
        str(experiment(name)),
        *TINY,
        "data.split=[0.6,0.2,0.2]",
        f"output={tmp_path / 'run'}",
        f"data.root={tmp_path / 'data'}",
    ]
    words += ["trainer.devices=2", "trainer.accelerator=cpu", "trainer.max_epochs=1", "wandb.mode=disabled"]
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        "--master-port=29731",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = (
        start(*words)
        if launcher == "lightning"
        else subprocess.Popen([*torchrun, "-m", "lightning_magnet.cli", *words], **pipes)
    )
    out, err = finish(process)
    assert err.count("Labelling") == 1 and out.count("Results on the test split") == 1
    examples = load_splits(ASSIGNMENT, load_config(tmp_path / "run" / "config.yaml").data).val
    alone = [
        1 - lm.solve(each.problem, "learned", model=tmp_path / "run").objective / each.objective for each in examples
    ]
    assert len(alone) == 5 and last_checkpoint(tmp_path / "run")["history"][0]["val/gap"] == pytest.approx(
        sum(alone) / 5, abs=1e-7
    )


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    settings = [*TINY, "trainer.max_epochs=40", "optimizer.schedule=cosine", "wandb.mode=disabled"]
    train(load_config(experiment("magnet-gcnii"), [*settings, f"output={tmp_path / 'whole'}"]))
    words, broken = (
        ["train", experiment("magnet-gcnii"), *settings, f"output={tmp_path / 'broken'}"],
        tmp_path / "broken",
    )
    process = start(*words)
    wait_until(
        lambda: (broken / "checkpoints" / "last.ckpt").exists() and last_checkpoint(broken)["epoch"] >= 2, process
    )
    interrupt(process, signal.SIGKILL)
    assert last_checkpoint(broken)["epoch"] < 39
    assert "epoch   1 " not in finish(start(*words))[1]
    for key in ("state_dict", "history"):
        torch.testing.assert_close(
            last_checkpoint(broken)[key], last_checkpoint(tmp_path / "whole")[key], rtol=0, atol=0
        )
    assert (broken / "model.safetensors").read_bytes() == (tmp_path / "whole" / "model.safetensors").read_bytes()
    assert json.loads((broken / "metrics.json").read_text())["epochs"] == 40


@pytest.mark.parametrize("ranks", [1, 2])
def test_sigterm_ends_every_rank_with_an_error_and_the_run_resumes_on_other_devices(tmp_path, ranks):
    settings = [*TINY, "trainer.accelerator=cpu", "wandb.mode=disabled", "report=false", f"output={tmp_path}"]
    process = start("train", experiment("magnet-gcn"), *settings, "trainer.max_epochs=40", f"trainer.devices={ranks}")
    wait_until((tmp_path / "checkpoints" / "last.ckpt").exists, process)
    assert len(interrupt(process, signal.SIGTERM)) >= ranks - 1
    assert process.returncode in (128 + signal.SIGTERM, -signal.SIGTERM) and not (tmp_path / "metrics.json").exists()
    before = last_checkpoint(tmp_path)["history"]
    assert train(load_config(experiment("magnet-gcn"), settings, "trainer.max_epochs=40"))["epochs"] == 40
    assert last_checkpoint(tmp_path)["history"][: len(before)] == before


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"SLURM_NTASKS": "1"}, "2 devices were asked for, but the launcher's world size is 1"),
        ({"SLURM_NTASKS": "4"}, "ntasks-per-node"),
    ],
)
def test_a_slurm_job_with_the_wrong_tasks_is_refused_in_one_line(tmp_path, variables, message):
    job = {"SLURM_JOB_NAME": "job", "SLURM_PROCID": "0", "SLURM_LOCALID": "0", "SLURM_NODEID": "0"}
    words = [*TINY, "trainer.devices=2", "trainer.accelerator=cpu", "wandb.mode=disabled", f"output={tmp_path / 'run'}"]
    process = start("train", experiment("magnet-gcn"), *words, env=os.environ | job | variables)
    _, err = process.communicate(timeout=200)
    assert (process.returncode, err.count("\n")) == (2, 1) and message in err and not (tmp_path / "run").exists()
