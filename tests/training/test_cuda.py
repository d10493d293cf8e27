"""Whole runs on a real GPU."""

import json

import pytest
import torch

import lightning_magnet as lm
from tests.support import ROOT, TINY, assignment, busy_day, experiment, finish, scheduling, start, tiny_config, train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device here")
EXPERIMENTS = [
    *(f"{name}-{each}" for name in ("magnet", "dot", "concat") for each in ("gcn", "gcnii", "fagcn", "gprgnn")),
    *("glan", "magnet-plus", "schedulenet", "schedulenet-plus", "dispatcher", "pricer", "attention", "attention-ppo"),
]
QUICK = ["data.workers=1", "optimizer.schedule=constant", "trainer.check_val_every_n_epoch=1", "report=false"]


@pytest.mark.parametrize("precision", ["32", "bf16-mixed", "16-mixed"])
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_run_resumes_to_the_same_weights_and_its_model_plans_alike_on_the_cpu(name, precision, tmp_path):
    is_assignment = tiny_config(name, tmp_path).family == "assignment"
    labels = [] if is_assignment else ["data.solver=dispatch", "data.time_limit=null"]

    def weights(folder, epochs):
        settings = [*QUICK, *labels, f"trainer.precision={precision}", f"trainer.max_epochs={epochs}"]
        train(tiny_config(name, tmp_path / folder, *settings))
        return torch.load(next((tmp_path / folder).rglob("last.ckpt")))["state_dict"]

    early, parted, whole = weights("parted", 1), weights("parted", 4), weights("whole", 4)
    assert any(each.is_cuda for each in whole.values())
    assert not all(early[key].equal(whole[key]) for key in whole)
    assert all(parted[key].equal(whole[key]) for key in whole)

    problem = assignment() if is_assignment else scheduling((8, 3))
    problem = busy_day(0, 20) if name in ("dispatcher", "pricer") else problem
    on_cpu, on_gpu = (lm.solve(problem, "learned", model=tmp_path / "whole", device=each) for each in ("cpu", "cuda"))
    assert on_gpu.objective == pytest.approx(on_cpu.objective, rel=0.05)


@pytest.mark.parametrize("name", ["magnet-plus", "schedulenet-plus", "dispatcher", "pricer", "attention-ppo"])
def test_loader_workers_feed_one_rank_of_ddp(name, tmp_path):
    settings = [*QUICK, "data.num_workers=2", "trainer.strategy=ddp", "wandb.mode=disabled", "trainer.max_epochs=1"]
    kind = {"magnet-plus": "continuous:20x20"}.get(name, "arrivals:40x4")
    data = [f"data.problems=['{kind}']", "data.size=20", "data.split=[0.6,0.2,0.2]", "data.time_limit=null"]
    data.append("data.solver=greedy" if name == "magnet-plus" else "data.solver=dispatch")
    _, said = finish(start("train", experiment(name), *settings, *data, f"output={tmp_path}"))
    assert torch.cuda.get_device_name() in said and "Compiling" not in said


@pytest.mark.parametrize("decoding", ["greedy", "sampled", "multi-start", "symmetric"])
def test_a_rollout_takes_the_actions_that_it_takes_on_the_cpu_and_has_gradients(decoding):
    policy = lm.PlannerModule("attention", seed=0).model.scorer
    problems, samples = [scheduling((8, 3)), scheduling((5, 2))], 1 if decoding == "greedy" else 3
    on_cpu = lm.rollout(policy, problems, decoding, samples, seed=0)
    on_gpu = lm.rollout(policy.cuda(), problems, decoding, samples, seed=0)
    assert on_gpu.actions.is_cuda and on_gpu.actions.cpu().equal(on_cpu.actions)
    on_gpu.log_probabilities.sum().backward()
    assert torch.nn.utils.get_total_norm([each.grad for each in policy.parameters() if each.grad is not None]) > 0


def test_a_sweeps_trials_train_on_the_gpu(tmp_path):
    settings = [*TINY, "trainer.max_epochs=2", "wandb.mode=disabled", f"output={tmp_path}"]
    finish(start("sweep", ROOT / "sweeps" / "magnet.yaml", "trials=2", *settings))
    checkpoints = list(tmp_path.rglob("last.ckpt"))
    assert checkpoints and all(json.loads(path.read_text())["val_solved"] for path in tmp_path.rglob("metrics.json"))
    assert all(any(each.is_cuda for each in torch.load(path)["state_dict"].values()) for path in checkpoints)
