"""Every model's loss and decoder on a GPU: a pretended one anywhere, and a real one where there is one."""

import numpy as np
import pytest
import torch

import lightning_magnet as lm
from lightning_magnet.assignment.learning.noise import Noise
from lightning_magnet.learning.loading import Batch
from tests.learning.pretend_gpu import GPU, PretendGpu, put_there
from tests.support import assignment, scheduling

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
    examples = [lm.Example(problem, lm.solve(problem).plan) for problem in problems]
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
