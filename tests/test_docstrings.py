"""The docstrings' examples, run as they are written but on tiny datasets."""

import dataclasses
import doctest
import importlib
from functools import partial
from types import SimpleNamespace

import pytest
import pytorch_lightning as pl

import lightning_magnet as lm
from lightning_magnet.files.starter_files import copy_to
from tests.support import ROOT, TINY

MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "lightning_magnet").rglob("*.py"))
    if b">>> " in path.read_bytes()
]
SMALL = [*TINY, "trainer.max_epochs=1", "wandb.mode=disabled"]


@pytest.fixture
def tiny_training(monkeypatch):
    """An example's own settings are checked as ever, and then outweighed. Gives what stands for `pl`."""
    train, sweep, evaluate, data_module = lm.train, lm.sweep, lm.evaluate, lm.ProblemDataModule

    def tiny_evaluate(run, *entrants, **settings):
        train("experiments/magnet-gprgnn.yaml", *SMALL, output=run, report=False)
        return evaluate(run, *entrants, **settings)

    def tiny_data_module(*family, **settings):
        data_module(*family, **settings)
        return data_module(*family, problems=["continuous:3-5x3-6"], size=25, solver="search", time_limit=None)

    tiny = {
        "train": lambda *given, **settings: train(*given, settings, *SMALL),
        "sweep": lambda *given, **settings: sweep(*given, settings, *SMALL, "trials=1", "workers=1"),
        "evaluate": tiny_evaluate,
        "ProblemDataModule": tiny_data_module,
    }
    for name, part in tiny.items():
        monkeypatch.setitem(vars(lm), name, part)
    silent = partial(pl.Trainer, enable_progress_bar=False, enable_model_summary=False, fast_dev_run=True)
    return SimpleNamespace(Trainer=silent)


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.removeprefix("lightning_magnet."))
def test_the_examples_give_what_they_show(module, tiny_training, tmp_path, monkeypatch):
    copy_to(tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {"lm": lm, "dataclasses": dataclasses, "pl": tiny_training}
    results = doctest.testmod(importlib.import_module(module), globs=names, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert results.attempted > 0
    assert results.failed == 0
