"""Offline runs, read back by W&B's own tool and from their records."""

import shutil
import subprocess
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import torch
import wandb

import lightning_magnet as lm
from lightning_magnet.training.config import WandbConfig
from lightning_magnet.training.run import Extras, Training
from lightning_magnet.training.tracking.wandb_settings import resolve_mode
from tests.support import tiny_config, wandb_run

SECRET = "hunter2"


def record_of(run):
    return next(run["path"].glob("*.wandb")).read_bytes()


def test_a_run_holds_its_curves_names_and_origins_but_no_secret_and_no_staged_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WANDB_PROJECT", "from-the-environment")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "Begin"]):
        subprocess.run([*git, *words], check=True)
    commit = subprocess.run([*git, "rev-parse", "HEAD"], capture_output=True, text=True).stdout.strip()
    own = {
        "model.name": "tests.training.tracking.test_wandb:Plain",
        "model.options": {"api_key": SECRET, "url": f"s3://me:{SECRET}@x"},
    }
    names = ["wandb.mode=offline", "wandb.name=first-try", "wandb.tags=[night-shift]", "trainer.log_every_n_steps=1"]
    config = tiny_config("magnet-gcn", tmp_path / "run", own, *names, "trainer.max_epochs=5")
    Training(config, Extras(pruner=lambda validations: len(validations) == 2)).run()
    run = wandb_run(shutil.move(tmp_path / "run", tmp_path / "moved"))
    counts = {key: value["count"] for key, value in run["history_keys"].items()}
    assert [counts[f"train/{key}"] for key in ("loss", "learning_rate", "gradient_norm", "problems_per_second")] == [
        8
    ] * 4
    assert [counts[f"val/{key}"] for key in ("gap", "solved", "loss")] == [2] * 3
    assert run["config"]["commit"] == commit and len(run["config"]["dataset"]) == 16 and run["summary"]["stopped_early"]
    record = record_of(run)
    assert all(word in record for word in (b"first-try", b"night-shift", b"stopped-early", b"from-the-environment"))
    assert SECRET.encode() not in record + (tmp_path / "moved" / "report.html").read_bytes()
    assert b"staging" not in record and not [path for path in run["path"].rglob("files/**/*") if path.is_symlink()]
    assert (run["path"] / "files" / "model.safetensors").stat().st_size and list(
        run["path"].glob("files/media/table/test/*")
    )


class Plain(lm.Scorer):
    settings = ("options", "hidden_size", "dropout")

    def __init__(self, config):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))

    def forward(self, grid):
        return self.weight * grid.probability


def test_policy_gradient_logs_its_reward_and_entropy_and_a_longer_run_keeps_its_whole_history(tmp_path):
    settings = ["wandb.mode=offline", "report=false", "trainer.log_every_n_steps=1", "model.samples=2"]
    for epochs in (1, 2):
        Training(tiny_config("schedulenet-plus", tmp_path, *settings, f"trainer.max_epochs={epochs}")).run()
    run = wandb_run(tmp_path)
    assert len(list(tmp_path.glob("wandb/offline-run-*"))) == 1, "the manual's `wandb sync` takes them all"
    assert [run["history_keys"][f"train/{key}"]["count"] for key in ("reward", "entropy")] == [6, 6]
    assert run["summary"]["train/reward"] < 0 < run["summary"]["train/entropy"]


def test_a_login_to_ones_own_server_counts_as_a_key(tmp_path, monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY", raising=False)
    monkeypatch.setenv("WANDB_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    (tmp_path / "netrc").write_text(f"machine 127.0.0.1:8080\n  login user\n  password {'a' * 40}\n")
    wandb.teardown()  # so that it reads its settings again
    with pytest.raises(lm.InputError, match="has no key"):
        resolve_mode(WandbConfig(mode="online"))
    (tmp_path / "settings").write_text("[default]\nbase_url = http://127.0.0.1:8080\n")
    wandb.teardown()
    assert resolve_mode(WandbConfig(mode="online")) == "online"
    wandb.teardown()


@pytest.fixture
def server(monkeypatch):
    """A mock of online W&B, whose faults a test chooses. Offline runs are W&B's own."""
    mock, offline = SimpleNamespace(deleted=set(), fails=None, runs=[]), wandb.init

    def init(**given):
        if given["settings"].mode == "offline":
            if mock.fails == "everything":
                raise ConnectionResetError("the service is gone")
            return offline(**given)
        if given["id"] in mock.deleted:
            raise wandb.errors.CommError(f"run {given['id']} was previously created and deleted; try a new run id")
        if mock.fails in ("init", "everything"):
            raise wandb.errors.CommError("Run initialization has timed out")
        run = MagicMock(id=given["id"], resumed=False, dir=str(given["dir"]))
        if mock.fails == "log":
            run.log.side_effect = [None, None, BrokenPipeError("the service is gone")]
        if mock.fails == "finish":
            run.finish.side_effect = TimeoutError("the upload did not end")
        mock.runs.append(run)
        return run

    monkeypatch.setenv("WANDB_API_KEY", "a" * 40)
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setattr(wandb, "init", init)
    return mock


def train_online(folder, *more):
    settings = ["wandb.mode=online", "report=false", "trainer.log_every_n_steps=1", *more]
    return Training(tiny_config("magnet-gcn", folder, *settings)).run()


def assert_one_whole_record(folder, metrics):
    (only,) = folder.glob("wandb/offline-run-*")
    run = wandb_run(folder)
    assert (run["history_keys"]["train/loss"]["count"], run["history_keys"]["val/gap"]["count"]) == (8, 2)
    assert run["summary"]["test_gap"] == pytest.approx(metrics["test_gap"])
    assert (only / "files" / "model.safetensors").exists() and list(only.glob("files/media/table/test/*"))


@pytest.mark.parametrize("fault", ["init", "log", "finish"])
def test_a_fault_of_wandb_is_named_and_leaves_one_whole_record_to_sync(server, tmp_path, capsys, fault):
    server.fails = fault
    assert_one_whole_record(tmp_path, train_online(tmp_path))
    assert f"wandb sync {tmp_path}/wandb/offline-run-*" in capsys.readouterr().err
    assert (tmp_path / "wandb-id").read_text() not in [run.id for run in server.runs]


def test_a_run_that_was_deleted_on_the_server_goes_on_as_a_new_one_with_its_whole_history(server, tmp_path):
    train_online(tmp_path, "trainer.max_epochs=1")
    server.deleted.add(server.runs[0].id)
    train_online(tmp_path)
    first, second = server.runs
    assert first.id != second.id and sum("train/loss" in call.args[0] for call in second.log.call_args_list) == 8


def test_where_not_even_an_offline_record_opens_the_same_command_logs_it_later(server, tmp_path, capsys):
    server.fails = "everything"
    metrics = train_online(tmp_path)
    assert "To log them later, run: magnet train" in capsys.readouterr().err
    server.fails = None
    train_online(tmp_path, "wandb.mode=offline")
    assert_one_whole_record(tmp_path, metrics)
