import copy

import pytest
import torch

import lightning_magnet as lm
from lightning_magnet.learning.config import OptimizerConfig
from lightning_magnet.learning.fitting.optimizers import build_optimizer
from lightning_magnet.learning.fitting.soap import Soap


def regression():
    """A linear fit whose inputs are nearly collinear, which Adam's one scale for each weight cannot undo."""
    torch.manual_seed(0)
    inputs = (torch.randn(64, 8) * torch.logspace(0, -2, 8)) @ torch.linalg.qr(torch.randn(8, 8)).Q
    return torch.nn.Linear(8, 3), inputs, inputs @ torch.randn(8, 3)


def descend(optimizer, layer, inputs, targets, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        loss = (layer(inputs) - targets).square().mean()
        loss.backward()
        optimizer.step()
    return loss.item()


def test_soap_fits_collinear_inputs_far_closer_than_adam():
    losses = {}
    for name in ("soap", "adam"):
        layer, inputs, targets = regression()
        optimizer = build_optimizer(OptimizerConfig(name=name, learning_rate=0.03), layer.parameters())
        losses[name] = descend(optimizer, layer, inputs, targets, 250)
    assert losses["soap"] < losses["adam"] / 10


def test_on_single_numbers_soap_is_adamw():
    found = []
    for kind in (Soap, torch.optim.AdamW):
        weights = [torch.tensor(start, requires_grad=True) for start in (1.0, -2.0, [0.5])]
        optimizer = kind(weights, lr=0.05, betas=(0.9, 0.99), weight_decay=0.1)
        for _ in range(12):
            optimizer.zero_grad()
            sum((weight - 3).pow(4).sum() for weight in weights).backward()
            optimizer.step()
        found.append(weights)
    torch.testing.assert_close(*found)


def test_soap_goes_on_from_its_stored_state_as_if_never_stopped():
    layer, inputs, targets = regression()
    optimizer = Soap(layer.parameters(), refresh=4)
    descend(optimizer, layer, inputs, targets, 6)
    twin = copy.deepcopy(layer)
    resumed = Soap(twin.parameters())
    resumed.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    assert descend(resumed, twin, inputs, targets, 9) == descend(optimizer, layer, inputs, targets, 9)


def test_soap_refuses_a_refresh_of_no_steps():
    with pytest.raises(lm.InputError, match="refresh must be at least 1"):
        build_optimizer(OptimizerConfig(name="soap", options={"refresh": 0}), regression()[0].parameters())
