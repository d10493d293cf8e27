"""Every model's loss and decoder on a GPU: a pretended one anywhere, and a real one where there is one."""

import pickle
from contextlib import nullcontext
from multiprocessing.reduction import ForkingPickler

import numba
import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import lightning_magnet as lm
from lightning_magnet.assignment.learning.inputs.noise import Noise
from lightning_magnet.learning.devices import require_working
from lightning_magnet.learning.fitting.loading import Batch
from lightning_magnet.learning.stored.models import model_for
from lightning_magnet.training.run import Training
from tests.learning.pretend_gpu import GPU, PretendGpu, put_there
from tests.support import assignment, busy_day, experiment, scheduling, tiny_config

TASKS, ROUNDS = 6, 8
# Each model and loss, with the most reads from the device that one training step may make.
MODELS = [
    *(
        (name, {"backbone": each}, 0)
        for name in ("magnet", "dot", "concat")
        for each in ("gcn", "gcnii", "fagcn", "gprgnn")
    ),
    ("glan", {}, 0),
    ("magnet", {"objective": "expected-reward"}, 0),
    ("magnet-plus", {}, 0),
    ("magnet-plus", {"objective": "self-labelling", "samples": 2}, ROUNDS),  # it decodes its own labels
    ("schedulenet", {}, 0),
    ("schedulenet-plus", {"samples": 2}, TASKS + 1),  # one for each step of the rollout, and the critic's
    ("schedulenet-plus", {"objective": "self-labelling", "samples": 2}, TASKS),
    ("schedulenet-plus", {"objective": "imitation"}, 0),
]
each_model = pytest.mark.parametrize(("name", "settings", "most_reads"), MODELS)
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device here")


def built(name, settings):
    module = lm.PlannerModule(name, seed=0, dropout=0.2, **settings)
    problems = [scheduling((TASKS, 2), seed) if "schedule" in name else assignment(seed=seed) for seed in (1, 2)]
    rule = "dispatch" if "schedule" in name else "greedy"
    examples = [lm.Example(problem, lm.solve(problem, rule).plan) for problem in problems]
    return module, problems, Batch(examples, module.loss.collate(examples, np.random.default_rng(0)))


def rows_of(module, problems):
    return [result.rows for result in lm.solve_many(problems, "learned", model=module, samples=2)]


def loss_of(module, batch):
    torch.manual_seed(0)
    return module.loss(module.model, batch.tensors, lm.Step(np.random.default_rng(0)))


@each_model
def test_a_step_and_a_decoding_keep_to_the_device_and_seldom_read_from_it(name, settings, most_reads):
    module, problems, batch = built(name, settings)
    rows = rows_of(module, problems)
    with PretendGpu(module) as gpu:
        there = loss_of(module, batch.to(GPU))
        reads = list(gpu.reads)
        assert there.device == GPU and rows_of(module, problems) == rows
    assert len(reads) <= most_reads, reads
    assert there.isfinite()


@pytest.mark.parametrize("name", ["schedulenet-plus", "dispatcher", "pricer", "attention"])
def test_problems_come_from_a_loaders_worker_with_the_types_that_the_kernels_are_compiled_for(name):
    def types_in(batch):
        return [numba.typeof(getattr(each, "rules", each)) for each in batch.value]

    batch = lm.PlannerModule(name).loss.collate([lm.Example(busy_day(0))], np.random.default_rng(0))
    assert types_in(pickle.loads(ForkingPickler.dumps(batch))) == types_in(batch) != []


def test_the_pretence_notices_what_a_gpu_would():
    with PretendGpu(torch.nn.Identity()) as gpu:
        there = torch.ones(3, device="cuda")
        float(there[there > 0].sum())
        assert gpu.reads == ["__getitem__", "__float__"]
        for wrong in (there.numpy, lambda: there + torch.ones(3)):
            with pytest.raises(AssertionError):
                wrong()


def test_dropout_masks_are_made_on_the_device_with_the_same_bits():
    problems, live = [assignment(seed=seed) for seed in range(3)], torch.rand(3, 5, 7) < 0.6
    on_host, on_device = (Noise.seeded(problems, [[1, 0], [1, 0], [1, 4]]) for _ in range(2))
    for shape in ((3, 5, 7, 16), (int(live.sum()), 9), (3, 5, 7, 4096)):
        expected = on_host.dropout_mask(live, shape, 0.3)
        with PretendGpu(torch.nn.Identity()) as gpu:
            mask = on_device.dropout_mask(put_there(live.clone()), shape, 0.3)
        assert mask.equal(expected) and gpu.largest_copy <= 3 and not gpu.reads


@needs_cuda
@each_model
def test_a_real_gpu_trains_each_model_and_decodes_as_the_cpu_does(name, settings, most_reads):
    module, problems, batch = built(name, settings)
    on_cpu = [result.objective for result in lm.solve_many(problems, "learned", model=module)]
    on_gpu = [result.objective for result in lm.solve_many(problems, "learned", model=module.cuda())]
    assert on_gpu == pytest.approx(on_cpu, rel=0.05)
    loss_of(module, batch.to(GPU)).backward()
    assert torch.nn.utils.get_total_norm([each.grad for each in module.parameters() if each.grad is not None]) > 0


@pytest.fixture
def gpus(monkeypatch):
    """Two pretended GPUs, of which the first is full. Gives those that were tried."""
    tried, ones = [], torch.ones

    def on_a_gpu(*shape, device=None, **more):
        if device is not None and torch.device(device).type == "cuda":
            tried.append(str(device))
            if not torch.device(device).index:
                raise torch.OutOfMemoryError("CUDA out of memory.\nMore advice.")
        return ones(*shape, **more)

    monkeypatch.setattr(torch, "ones", on_a_gpu)
    monkeypatch.setattr(torch.cuda, "device", lambda device: nullcontext())
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    return tried


def test_a_run_tries_its_own_gpu_alone_and_never_falls_back_to_the_cpu(gpus, tmp_path):
    training = Training(tiny_config("glan", tmp_path, "trainer.devices=[0]"))
    with pytest.raises(OSError, match=r"cuda:0 cannot be used: CUDA out of memory\. To train without"):
        training.run()
    require_working(Training(tiny_config("glan", tmp_path, "trainer.devices=[1]")).trainer.strategy.root_device)
    assert gpus == ["cuda:0", "cuda:1"] and not list(tmp_path.iterdir())


@pytest.mark.skipif(torch.backends.cuda.is_built(), reason="this build of torch has CUDA")
def test_a_run_that_was_given_a_gpu_says_why_torch_cannot_use_it(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    with pytest.raises(OSError, match="this build of torch has no CUDA"):
        lm.train(experiment("glan"), output=tmp_path)


def test_a_model_on_one_gpu_is_moved_to_the_other(gpus, monkeypatch):
    model, moves = lm.PlannerModule("glan").model, []
    monkeypatch.setattr(lm.Model, "device", torch.device("cuda:0"))
    monkeypatch.setattr(lm.Model, "to", lambda model, device: moves.append(str(device)) or model)
    model_for(lm.ASSIGNMENT, model, "cuda:1")
    assert moves[-1] == "cuda:1"


@pytest.mark.parametrize("shape", [(6, 7), (1, 1), (5, 1)])
def test_magnet_makes_no_product_that_cuda_would_need_a_compiler_for(shape):
    class InnerSizes(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
            if operation is torch.ops.aten.bmm.default:
                assert arguments[0].shape[2] > 1
            return operation(*arguments, **keywords or {})

    module = lm.PlannerModule("magnet", backbone="fagcn", pruning_factor=0.1, depth=4, seed=0)
    with InnerSizes():
        assert lm.solve(assignment(shape=shape), "learned", model=module, device="cpu").plan is not None
